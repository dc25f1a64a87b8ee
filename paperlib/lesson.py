"""What every lesson needs: checked parameters, real source, saved figures and tables, controls."""

import inspect
import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from importlib.metadata import version
from pathlib import Path
from textwrap import dedent, fill, shorten
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from paperlib import __version__
from paperlib.checks import require_known
from paperlib.course.parameters import (
    Rule,
    changes,
    checked,
    coerce,
    declares,
    injection,
    output_folder,
    published_defaults,
)
from paperlib.export import to_csv, to_html, to_latex
from paperlib.outputs import save
from paperlib.plots import png, use_style
from paperlib.widgets import explore as explore

if TYPE_CHECKING:
    from paperlib.papers.ledger import Claim

QUICK = "Quick run: reduced protocol"
_LIBRARIES = ("numpy", "scipy", "numba", "pandas", "scikit-learn", "matplotlib")


@dataclass
class _Run:
    out: Path = Path("build")
    quick: bool = False
    changes: str = ""  # how this run departs from the default one
    history: Sequence[str] = ()  # the kernel's own list of the cells that it has run
    begun: int = 0  # how many of those came before the end of `begin`

    @property
    def note(self) -> str:
        """What the run's figures and tables say of it."""
        if any(map(declares, self.history[self.begun :])):
            return "Parameters were set after lesson.begin: run that cell again"
        return self.changes

    def file(self, folder: str, name: str, extension: str) -> Path:
        return self.out / folder / f"{name}{'_quick' * self.quick}.{extension}"


_run = _Run()


def begin(
    namespace: dict[str, Any],
    quick: Mapping[str, Any] | None = None,
    *,
    number: int | None = None,
    **rules: Rule,
) -> Path:
    """Settle a lesson's parameters in `namespace`, its `globals()`; returns the output folder.

    Parameters that papermill injected get their defaults' types, and misspelt ones are refused.
    If the parameter `quick` is true, the others take their reduced values from `quick`.

    Each further keyword is the rule for the parameter of that name: `(low, high)`, the names that
    it (or each of its items) may take, or a function that returns the checked value.

    Parameters that differ from their defaults are named here and in every figure and table.
    With the lesson's `number`, that includes edits to the parameters cell itself.
    """
    _run.history = history = namespace.get("In", [])
    _run.begun = len(history)
    declared, injected = injection(history)
    for name in injected:
        require_known("parameter", name, declared)
        namespace[name] = coerce(name, namespace[name], declared[name])
    _run.out = output_folder(coerce("out", namespace["out"], "build"))
    _run.quick = coerce("quick", namespace.get("quick", False), False)
    if _run.quick and quick:
        namespace.update({name: quick[name] for name in quick if name not in injected})
    defaults = declared if number is None else published_defaults(number)
    for name, rule in rules.items():
        namespace[name] = checked(name, namespace[name], rule, defaults.get(name, namespace[name]))

    changed = changes(namespace, defaults)
    if _run.quick:
        _run.changes = f"{QUICK}, {changed}" if changed else QUICK
        print(f"{_run.note}. Do not quote these results.")
    else:
        _run.changes = f"Changed parameters: {changed}" if changed else ""
        if changed:
            print(f"{_run.note}. What the text finds at the default settings may not hold here.")
    use_style()
    return _run.out


def source(*functions: Any) -> None:
    """Show the source that the package runs for each function, compiled or not."""
    plain = [getattr(function, "py_func", function) for function in functions]
    homes = ", ".join(dict.fromkeys(f"`{function.__module__}`" for function in plain))
    code = "\n\n".join(dedent(inspect.getsource(function)) for function in plain)
    display({"text/markdown": f"From {homes}:\n\n```python\n{code}```"}, raw=True)


def figure(fig: Figure, name: str, alt: str | None = None) -> None:
    """Save a figure as figures/`name`.png in the output folder, show it and close it.

    `alt` describes it to readers who cannot see it.
    """
    if _run.note:
        _stamp(fig, _run.note)
    picture = png(fig)
    save(_run.file("figures", name, "png"), picture)
    bundle = {"image/png": picture, "text/plain": f"Figure {name}"}
    display(bundle, metadata={"image/png": {"alt": alt or name.replace("_", " ")}}, raw=True)


def table(
    frame: pd.DataFrame,
    name: str | None = None,
    *,
    caption: str | None = None,
    formats: str | Mapping[Any, str] = ".4g",
    bold: Any = None,
    underline: Any = None,
    index: bool = True,
    show: bool = True,
    split: bool = False,
) -> None:
    """Show all of a table and, if it has a name, save it as tables/`name`.csv and .tex.

    `formats` is a format for floats, or one for each of some columns; the CSV keeps every digit.
    `bold` and `underline` are Boolean frames over any of the table's rows and columns.
    `split` shows a table that is too wide as a small one for each group of rows, transposed;
    `formats` then names those tables' columns.
    """
    if _run.note:
        caption = f"{caption} ({_run.note})" if caption else _run.note
    text = frame.astype(object)
    for j, column in enumerate(frame.columns):
        keys = frame.index.get_level_values(-1) if split else [column] * len(frame)
        specs = [formats if isinstance(formats, str) else formats.get(key, ".4g") for key in keys]
        text.iloc[:, j] = [*map(_cell, text.iloc[:, j], specs)]
    bold, underline = _mask(bold, frame), _mask(underline, frame)
    if name:
        labelled = frame.assign(protocol=_run.note) if _run.note else frame
        save(_run.file("tables", name, "csv"), to_csv(labelled, index))
        latex = to_latex(text, bold=bold, underline=underline, caption=caption, index=index)
        save(_run.file("tables", name, "tex"), latex)

    if not show:
        return
    if not split:
        return _show(to_html(text, bold, underline, index), caption)
    parts = []
    for group in frame.index.unique(0):
        cells, *marks = (whole.loc[group].T for whole in (text, bold, underline))
        html = to_html(cells.rename_axis(columns=group), *marks)
        parts.append(f'<div style="display:inline-block;margin-right:1em">{html}</div>')
    return _show("".join(parts), caption)


def verdicts(claims: "Sequence[Claim]", name: str) -> None:
    """Show the headline claims with the others folded beneath, and save them all as a table."""
    from paperlib.papers.ledger import as_html, ledger

    table(ledger(claims), name, show=False)
    nothing = "<p>No verdicts: these runs are not on the paper's own problems.</p>"
    _show(as_html(claims) or nothing, _run.note)


def versions() -> None:
    """Print the versions that produced the outputs."""
    libraries = ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)
    print(f"Python {platform.python_version()}, paperlib {__version__}\n{libraries}")


def _stamp(fig: Figure, note: str) -> None:
    """Write a note above a figure, whose legends are first pinned so that none rises into it."""
    fig.draw_without_rendering()
    fig.set_layout_engine("none")
    for legend in fig.legends:
        box = legend.get_bbox_to_anchor().transformed(fig.transFigure.inverted())
        legend.set_bbox_to_anchor(box.frozen(), fig.transFigure)
    text = fill(shorten(note, 200), int(12 * fig.get_figwidth()))
    fig.text(1, 1.01, text, ha="right", va="bottom", color="#D55E00", size=9, parse_math=False)


def _show(html: str, caption: str | None) -> None:
    title = f"<p><i>{escape(caption)}</i></p>" if caption else ""
    # The classes keep a dollar sign in the text from starting a formula.
    box = f'<div class="tex2jax_ignore mathjax_ignore">{title}<div style="overflow-x:auto">'
    display({"text/html": f"{box}{html}</div></div>"}, raw=True)


def _cell(value: Any, spec: str) -> str:
    if pd.isna(value) is True:
        return ""
    return format(value, spec) if isinstance(value, float | np.floating) else str(value)


def _mask(mask: Any, frame: pd.DataFrame) -> pd.DataFrame:
    mask = pd.DataFrame(False if mask is None else mask, index=frame.index, columns=frame.columns)
    return mask.astype(object).eq(True)
