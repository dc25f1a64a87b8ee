"""The one figure style, one colour per algorithm, and the plots that several lessons share."""

import io
import re
import zlib
from collections.abc import Callable, Iterable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from PIL import Image

# Okabe and Ito's and Paul Tol's colour-blind safe colours. A label takes the first family that it
# names, so the optimisers come before the clusterers that they tune.
_FAMILIES = {
    "cwoa|chaotic woa": "#D55E00",
    "woa": "#0072B2",
    "tlbo": "#009E73",
    "pso": "#E69F00",
    "ga": "#CC79A7",
    "gwo": "#56B4E9",
    "sca": "#882255",
    "alo": "#999933",
    "de|differential evolution": "#332288",
    "l ?shade": "#332288",
    "cma ?es": "#AA4499",
    "auto": "#000000",
    "random": "#999999",
    "kfcm": "#5B2C8D",
    "fcm": "#222222",
    "k ?means": "#8C6D4F",
}
_OTHERS = ["#EE3377", "#117733", "#663333", "#225555", "#6699CC", "#EE8866", "#44AA99", "#666633"]
CLUSTERS = [
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9"),
    *("#D55E00", "#332288", "#999933", "#882255", "#44AA99"),
]
WIDTH = 8.0  # inches: a figure this wide fills a page, and its text matches the prose

STYLE: dict[Any, Any] = {
    "figure.figsize": (WIDTH, 3.6),
    "figure.dpi": 100,
    "figure.constrained_layout.use": True,
    "font.size": 10,
    "axes.titlesize": 11,
    "axes.prop_cycle": plt.cycler(color=CLUSTERS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#E5E5E5",
    "legend.frameon": False,
    "legend.fontsize": 9,
    "image.cmap": "viridis",
}


def use_style() -> None:
    """Give every later figure the course's style."""
    plt.rcParams.update(STYLE)


def png(fig: Figure) -> bytes:
    """Render and close a figure. A palette of 256 colours makes the file a third of the size."""
    # Matplotlib's tight box would cut off an axis label that is longer than its axis.
    labels = [axis.label for ax in fig.axes if ax.axison for axis in (ax.xaxis, ax.yaxis)]
    whole = [*fig.get_default_bbox_extra_artists(), *labels]
    full, small = io.BytesIO(), io.BytesIO()
    fig.savefig(
        full, format="png", dpi=110, bbox_inches="tight", bbox_extra_artists=whole, facecolor="w"
    )
    plt.close(fig)
    picture = Image.open(full).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1)
    picture.save(small, format="png")
    return small.getvalue()


def color(label: str) -> str:
    """An algorithm's colour: "woa" and "FCM-WOA" share one, and any other label keeps its own."""
    words = " ".join(re.findall("[a-z]+", label.lower()))
    for family, shade in _FAMILIES.items():
        if re.search(rf"\b({family})\b", words):
            return shade
    return _OTHERS[zlib.crc32(label.encode()) % len(_OTHERS)]


def panels(
    draw: Callable[[Axes, Any], object],
    names: Iterable[Any],
    xlabel: str = "",
    ylabel: str = "",
    *,
    columns: int = 3,
    height: float = 2.1,
    **sharing: Any,
) -> Figure:
    """A panel `draw(ax, name)` for each name, in rows `height` inches high, under one legend."""
    names = list(names)
    rows, columns = -(-len(names) // columns), min(columns, len(names))
    size = (WIDTH, 0.8 + height * rows)
    fig, axes = plt.subplots(rows, columns, figsize=size, squeeze=False, **sharing)
    entries: dict[str, Any] = {}
    for ax, name in zip(axes.flat, names, strict=False):
        ax.set_title(str(name).replace("_", " "), size=10)
        ax.tick_params(which="both", labelsize=8)
        draw(ax, name)
        entries |= {
            label: mark for mark, label in zip(*ax.get_legend_handles_labels(), strict=True)
        }
    plt.setp(axes.flat[len(names) :], visible=False)
    if entries:
        fig.legend(entries.values(), entries, loc="outside upper center", ncols=5)
    fig.supxlabel(xlabel, size=10)
    fig.supylabel(ylabel, size=10)
    return fig


def median_band(ax: Axes, x: ArrayLike, curves: ArrayLike, label: str, **line: Any) -> None:
    """The median of `curves` (one row per run) against `x`, in a band between the quartiles."""
    low, median, high = np.percentile(np.asarray(curves, dtype=float), [25, 50, 75], axis=0)
    line = {"color": color(label), **line}
    ax.plot(x, median, label=label, **line)
    ax.fill_between(x, low, high, color=line["color"], alpha=0.18, linewidth=0)


def fuzzy_scatter(
    ax: Axes, X: ArrayLike, membership: ArrayLike, centers: ArrayLike | None = None, **dots: Any
) -> None:
    """The first two columns of `X`, each row in its cluster's colour and greyer the less sure.

    `membership` is n × c, or one whole-number label per row.
    """
    U = np.asarray(membership)
    labels, sureness = U, np.ones((len(U), 1))
    if U.ndim == 2:
        labels, c = U.argmax(axis=1), U.shape[1]
        if c > 1:
            sureness = np.clip((c * U.max(axis=1, keepdims=True) - 1) / (c - 1), 0, 1)
    palette = to_rgba_array(CLUSTERS)[:, :3]
    shades = sureness * palette[labels % len(palette)] + (1 - sureness) * 0.82
    x, y = np.asarray(X).T[:2]
    ax.scatter(x, y, c=shades, **{"s": 18, "linewidths": 0, **dots})
    if centers is not None:
        x, y = np.asarray(centers).T[:2]
        ax.scatter(x, y, marker="X", s=110, c="black", edgecolors="white", label="centres")


def landscape(
    ax: Axes, fun: Callable[..., float], bounds: ArrayLike | None = None, points: int = 120
) -> Any:
    """Filled contours of a function of a 2-D point, darker where lower; returns them.

    Each band covers about the same area, so valleys show whatever the range of the values.
    """
    box = np.asarray(fun.bounds if bounds is None else bounds)  # type: ignore[attr-defined]
    xs, ys = (np.linspace(low, high, points) for low, high in box)
    Z = np.array([[fun(np.array([x, y])) for x in xs] for y in ys])
    levels = np.unique(np.quantile(Z[np.isfinite(Z)], np.linspace(0, 1, 13)))
    shades = plt.get_cmap("bone")(np.linspace(0.45, 0.97, len(levels) - 1))
    ax.set(xlabel="$x_1$", ylabel="$x_2$")
    return ax.contourf(xs, ys, Z, levels=levels, colors=shades)
