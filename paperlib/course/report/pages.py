"""The report as one HTML file, which holds its figures and loads nothing."""

import io
import warnings
from base64 import b64encode
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from paperlib import __version__, plots
from paperlib.course.report import figures, listings, words
from paperlib.course.report.findings import Findings, Placed
from paperlib.course.report.segments import Segments
from paperlib.pictures import to_png

_TEMPLATES = Environment(
    loader=PackageLoader("paperlib.course.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
)


def table_page(found: Findings, applied: Placed | None, files: Sequence[str]) -> bytes:
    c = found.shown.n_clusters
    return _render(
        "table.html",
        file=found.placed.source.file,
        options=found.options,
        found=found,
        sizes=np.bincount(found.placed.labels, minlength=c),
        applied=applied,
        applied_sizes=None if applied is None else np.bincount(applied.labels, minlength=c),
        map=_drawn(figures.cluster_map, found),
        profiles=_drawn(figures.profiles, found),
        files=files,
    )


def picture_page(found: Segments, files: Sequence[str]) -> bytes:
    picture, result, c = found.picture, found.result, len(found.result.centers)
    step = 1 + max(picture.plane(picture.opacity).shape) // 700

    def thinned(array: np.ndarray) -> np.ndarray:
        return picture.plane(array)[::step, ::step]

    def image(colours: np.ndarray) -> str:
        pixels = np.dstack([np.uint8(colours), thinned(picture.opacity)])
        return _address("image/png", to_png(pixels))

    palette = 255 * to_rgba_array([figures.colour(k) for k in range(c)])[:, :3]
    visible, largest = result.labels >= 0, result.membership.max(axis=-1)
    return _render(
        "picture.html",
        file=found.file,
        options=found.options,
        found=found,
        shares=np.bincount(result.labels[visible], minlength=c) / visible.sum(),
        sure=(largest[visible] > 0.8).mean(),
        hidden=int((~visible).sum()),
        spread=np.ptp(result.centers),
        original=image(picture.colours(thinned(picture.values))),
        segments=image(palette[thinned(result.labels)]),
        certainty=image(np.dstack([255 * thinned(largest)] * 3)),
        files=files,
    )


def _render(template: str, **values: Any) -> bytes:
    page = _TEMPLATES.get_template(template).render(
        words=words,
        listings=listings,
        colour=figures.colour,
        version=__version__,
        now=datetime.now(),
        **values,
    )
    return page.encode(errors="replace")


def _drawn(draw: Callable[[Findings], Figure], found: Findings) -> str:
    """A figure whose text the browser sets, so that names in any script show."""
    svg = io.BytesIO()
    with rc_context(plots.STYLE | {"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        draw(found).savefig(svg, format="svg", dpi=170)
    return _address("image/svg+xml", svg.getvalue())


def _address(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{b64encode(content).decode()}"
