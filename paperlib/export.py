"""Tables for spreadsheets, web pages and LaTeX, in which text stays text."""

import os
import re
import unicodedata
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from paperlib.files import write_atomically

_NEGATIVE = re.compile(r"-(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?%?")
_SIGNED = re.compile(r"[-+]?[\d.]+e[-+]\d+|(?<!\w)[-+]\d[\d.]*")
_PROSE = 30  # a cell with more characters may take several lines
_HARMLESS = re.compile(rf"{_NEGATIVE.pattern}|-[\d.,]*")  # also -2,5, and a dash for a gap


def write_table(frame: pd.DataFrame, path: str | os.PathLike[str], index: bool = False) -> None:
    """Save `frame` as CSV. Text that a spreadsheet would run as a formula gets a leading '."""
    write_atomically(path, to_csv(frame, index))


def to_csv(frame: pd.DataFrame, index: bool = False, sep: str = ",", decimal: str = ".") -> bytes:
    """What `write_table` saves, with any separator and decimal mark."""

    def inert_labels(labels: pd.Index) -> pd.Index:
        mapped = labels.map(_inert) if len(labels) else labels
        return mapped.set_names([_inert(name) for name in labels.names])

    safe = frame.copy(deep=False)
    for j, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufmM":
            safe.isetitem(j, np.fromiter(map(_inert, frame.iloc[:, j]), dtype=object))
    safe.columns = inert_labels(frame.columns)
    if index:
        safe.index = inert_labels(frame.index)
    # Excel reads a file as UTF-8 only if it starts with a byte-order mark.
    text = safe.to_csv(index=index, sep=sep, decimal=decimal, lineterminator="\n")
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def _inert(value: Any) -> Any:
    if isinstance(value, tuple):  # a MultiIndex label
        return tuple(map(_inert, value))
    if not isinstance(value, str):
        return value
    text = value.replace("\r\n", "\n").replace("\r", "\n")  # a bare \r would start a new row
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not _HARMLESS.fullmatch(text)
    return f"'{text}" if is_formula else text


def to_html(text: pd.DataFrame, bold: Any = None, underline: Any = None, index: bool = True) -> str:
    """A frame of strings as an HTML table, where only prose wraps. Marks are as in `to_latex`."""

    def label(name: Any) -> str | None:
        return None if name is None else _as_cell(str(name))

    cells = text.map(_as_cell)
    for tag, mask in (("b", bold), ("u", underline)):
        for i, j in _marked(mask, text):
            cells.iat[i, j] = f"<{tag}>{cells.iat[i, j]}</{tag}>"
    cells = cells.rename(index=label, columns=label).rename_axis(
        index=[*map(label, text.index.names)], columns=[*map(label, text.columns.names)]
    )
    with pd.option_context("display.max_colwidth", None):
        html = cells.to_html(escape=False, index=index, border=0)
    return "".join(line.strip() for line in html.splitlines()).replace("</tr>", "</tr>\n")


def unbroken(text: str) -> str:
    """Text as HTML, where no line can break at the sign of a number or of its exponent."""
    return _SIGNED.sub(r'<span style="white-space:nowrap">\g<0></span>', escape(text, quote=False))


def _as_cell(text: str) -> str:
    # Styles are inline, since JupyterLab removes a style sheet from a notebook not yet trusted.
    if len(text) > _PROSE:
        return f'<div style="min-width:13em;text-align:left">{unbroken(text)}</div>'
    if re.fullmatch(r"[\w.]*", text):
        return text
    return f'<span style="white-space:nowrap">{escape(text)}</span>'


def to_latex(
    frame: pd.DataFrame,
    *,
    bold: Any = None,
    underline: Any = None,
    caption: str | None = None,
    index: bool = True,
    float_format: str = ".4g",
) -> str:
    """`frame` as a booktabs tabular, inside a table environment if it has a caption.

    `bold` and `underline` are Boolean frames over any of the table's rows and columns.
    `index` prints the row labels. The outer labels of a MultiIndex are merged.
    """

    def show(value: Any) -> str:
        if pd.isna(value) is True:
            return ""
        text = format(value, float_format) if isinstance(value, float | np.floating) else str(value)
        return f"$-${_escape(text[1:])}" if _NEGATIVE.fullmatch(text) else _escape(text)

    def label(name: Any) -> str | None:
        return None if name is None else show(name)

    cells = pd.DataFrame([[show(value) for value in row] for row in frame.to_numpy(object)])
    cells = cells.reindex(columns=range(frame.shape[1]))
    for command, mask in (("textbf", bold), ("underline", underline)):
        for i, j in _marked(mask, frame):
            cells.iat[i, j] = rf"\{command}{{{cells.iat[i, j]}}}"
    cells.index = frame.index.set_names([*map(label, frame.index.names)])
    cells.columns = frame.columns.set_names([*map(label, frame.columns.names)])
    if index and cells.index.nlevels == 1 and list(cells.columns.names) == [None]:
        # In the corner, the name of the rows needs no line of its own.
        cells = cells.rename_axis(index=None, columns=cells.index.name)

    is_numeric = [
        pd.to_numeric(c.astype(str), errors="coerce").notna().any() for _, c in frame.items()
    ]
    align = "l" * frame.index.nlevels * index + "".join("r" if n else "l" for n in is_numeric)
    style = cells.style.format_index(show).format_index(show, axis="columns")
    tabular = (style if index else style.hide()).to_latex(
        column_format=align or "l",
        hrules=True,
        sparse_index=True,
        sparse_columns=True,
        multicol_align="c",
        multirow_align="naive",  # the others need the multirow package
    )
    if not caption:
        return tabular
    return (
        f"\\begin{{table}}\n\\centering\n\\caption{{{_escape(caption)}}}\n{tabular}\\end{{table}}\n"
    )


def _marked(mask: Any, frame: pd.DataFrame) -> np.ndarray:
    """The (row, column) positions in `frame` at which `mask` is true."""
    if mask is None:
        return np.empty((0, 2), int)
    if not isinstance(mask, pd.DataFrame):
        mask = pd.DataFrame(mask, index=frame.index, columns=frame.columns)
    if not (mask.index.isin(frame.index).all() and mask.columns.isin(frame.columns).all()):
        raise ValueError("bold and underline must use the table's own row and column labels")
    return np.argwhere(mask.reindex_like(frame).to_numpy(object, na_value=False))


_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
_SIGNS = "pm times div cdot leq geq neq approx infty leftarrow rightarrow uparrow downarrow in surd"
_MATH = zip(
    "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ±×÷·≤≥≠≈∞←→↑↓∈√", f"{_GREEK} {_SIGNS}".split(), strict=True
)
_WORDS = (
    "textbackslash textasciitilde textasciicircum textless textgreater textbar textasciigrave "
    "textendash textemdash textdegree dag ddag pounds texteuro ss ae AE oe OE o O l L i"
)
_TEXT = zip("\\~^<>|`–—°†‡£€ßæÆœŒøØłŁı", _WORDS.split(), strict=True)
_LATEX = {
    **{char: rf"$\{name}$" for char, name in _MATH},
    **{char: rf"\{name}{{}}" for char, name in _TEXT},
    **{char: rf"\{char}" for char in "&%$#_{}"},
    # After \\ or a rule, LaTeX would take these for the start of an option.
    **{char: f"{{{char}}}" for char in "[]*"},
    **{"−": "$-$", "‘": "`", "’": "'", "“": "``", "”": "''", "⁄": "/"},
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)


def _escape(text: str) -> str:
    """`text` in ASCII that pdflatex prints with no extra package."""
    text = unicodedata.normalize("NFC", re.sub(r"\s+", " ", text))
    return re.sub("-(?=-)", "-{}", "".join(map(_character, text)))


def _character(char: str) -> str:
    if char in _LATEX or " " <= char <= "~":
        return _LATEX.get(char, char)
    kind, parts = unicodedata.decomposition(char), unicodedata.normalize("NFKD", char)
    if kind.startswith(("<super>", "<sub>")):
        return rf"\text{kind[1 : kind.index('>')]}script{{{_escape(parts)}}}"
    if len(parts) == 2 and parts[0].isascii() and parts[1] in _ACCENTS:
        return rf"\{_ACCENTS[parts[1]]}{{{parts[0]}}}"
    if kind.startswith("<"):  # another form of plainer characters, such as … or µ
        return _escape(parts)
    return f"{{[U+{ord(char):04X}]}}"
