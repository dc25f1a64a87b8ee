"""Which cells are numbers, and what they are worth."""

import re
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from paperlib.tables.units import shared_unit, split_unit

GAPS = {"", *"?-–—.", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"}
GAPS |= {  # a spreadsheet's errors, in English, German, French and Spanish
    *("#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!"),
    *("#NV", "#WERT!", "#BEZUG!", "#ZAHL!", "#VALEUR!", "#NOMBRE!", "#NOM?"),
    *("#N/D", "#¡DIV/0!", "#¡VALOR!", "#¡REF!", "#¡NUM!"),
}
_GROUPING = " '’\u00a0\u202f"
# For each decimal mark, a number whose thousands may be grouped by the other mark.
_NUMBER = {
    mark: re.compile(
        rf"[-+−]?(?:(?:(?:[1-9]\d{{0,2}}(?:[{other}{_GROUPING}]\d{{3}})+|\d+)(?:[{mark}]\d*)?"
        rf"|[{mark}]\d+)(?:e[-+]?\d+)?|inf|infinity)",
        re.ASCII | re.IGNORECASE,
    )
    for mark, other in (".,", ",.")
}
_PLAIN = {mark: str.maketrans(mark + "−", ".-", _GROUPING + other) for mark, other in (".,", ",.")}
_IDENTIFIER = re.compile(r"0\d+|\d{16,}")  # as a number it would lose zeros or digits


def is_number(cell: str) -> bool:
    return bool(_NUMBER["."].fullmatch(cell) or _NUMBER[","].fullmatch(cell))


def mostly_numbers(cells: Iterable[str], gaps: Collection[str]) -> bool:
    """Whether at least half of the cells that hold something are numbers."""
    kinds = [is_number(cell) for cell in cells if cell not in gaps]
    return any(kinds) and 2 * sum(kinds) >= len(kinds)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark under which more of the cells are numbers. 1,234 and 1.234 fit both."""
    lead = sum(bool(_NUMBER["."].fullmatch(c)) - bool(_NUMBER[","].fullmatch(c)) for c in cells)
    return "." if lead > 0 else "," if lead < 0 else None


def value(cell: str, mark: str) -> int | float:
    """What a number is worth, given its decimal mark."""
    plain = cell.translate(_PLAIN[mark])
    return int(plain) if len(plain) < 19 and plain.lstrip("+-").isdecimal() else float(plain)


def gap_codes(gaps: Collection[str]) -> list[float]:
    """The numbers among the gaps, which a file can spell in many ways: -999, -999.00."""
    return [value(gap, decimal_mark([gap]) or ".") for gap in gaps if is_number(gap)]


def trimmed(column: pd.Series, blanks: Collection[str]) -> pd.Series:
    """A column of text without outer spaces, and with gaps for the blanks."""
    codes, distinct = column.factorize()  # most columns of text repeat a few words
    words = distinct.str.strip()
    cells = words.where(~words.isin(blanks)).array.take(codes, allow_fill=True)
    return pd.Series(cells, column.index, name=column.name)


def _filled(column: pd.Series, gaps: Collection[str]) -> pd.Series:
    return column[~column.isin(gaps)].dropna()


def _probe(column: pd.Series, gaps: Collection[str]) -> list[str]:
    """Up to a thousand filled cells from all over a column. Only a sparse one is read whole."""
    some = _filled(column.iloc[:: 1 + len(column) // 1000], gaps)
    some = some if len(some) > 100 else _filled(column, gaps)
    return some.iloc[:: 1 + len(some) // 1001].tolist()


def without_unit(column: pd.Series, gaps: Collection[str]) -> tuple[pd.Series, str]:
    """A column of text less the unit that its numbers share, and that unit, or ""."""
    if not shared_unit(_probe(column, gaps)):
        return column, ""
    filled = _filled(column, gaps)
    if not (unit := shared_unit(filled)):
        return column, ""
    numbers, harmless = {}, [0, *gap_codes(gaps)]
    for cell in filled.unique():
        if is_number(cell) and value(cell, decimal_mark([cell]) or ".") not in harmless:
            return column, ""  # beside 12%, a bare 0.5 could be either 0.5% or 50%
        numbers[cell] = split_unit(cell)[0]
    bare = filled.map(numbers).reindex(column.index)
    is_code = any(map(_IDENTIFIER.fullmatch, numbers.values()))
    return (bare, unit) if mostly_numbers(numbers.values(), gaps) and not is_code else (column, "")


def convert(
    column: pd.Series, gaps: Collection[str], decimal: str | None, usual: str | None, point: bool
) -> pd.Series:
    """A column of text, indexed by the file's rows, as numbers if that is what it holds.

    The decimal mark is `decimal`, else what the column shows, else the file's `usual` one.
    Failing all three, `point` says whether 1.234 can be taken at face value.
    """
    if not (probe := _probe(column, gaps)):
        return pd.Series(np.nan, column.index)
    if not mostly_numbers(probe, gaps):
        truth = {"true", "false"}
        if probe[0].lower() in truth and column.str.lower().isin(truth).all():
            return column.str.lower() == "true"
        return column
    filled = _filled(column, gaps)
    codes, distinct = pd.factorize(filled)
    cells = distinct.tolist()

    def place(cell: str) -> str:
        return f"column {column.name!r} has {cell!r} in row {(filled == cell).idxmax()}"

    if any(map(_IDENTIFIER.fullmatch, cells)) and not re.search("[.,]", "".join(cells)):
        return filled.reindex(column.index)
    mark = decimal or decimal_mark(cells) or usual
    for cell in cells:
        if not is_number(cell):
            raise ValueError(
                f"{place(cell)} among numbers. Pass missing=[{cell!r}] to read it as a gap, "
                f"text=[{column.name!r}] to keep the column as text, or skip_rows= to drop the row"
            )
        if not mark and ("," in cell or ("." in cell and not point)):
            raise ValueError(f"{place(cell)}, which is ambiguous. Pass decimal='.' or decimal=','")
        if mark and not _NUMBER[mark].fullmatch(cell):
            raise ValueError(
                f"{place(cell)}, which does not fit decimal={mark!r}. Correct the cell, or pass "
                f"text=[{column.name!r}]"
            )
    values = np.array([value(cell, mark or ".") for cell in cells])
    return pd.Series(values[codes], filled.index).reindex(column.index)
