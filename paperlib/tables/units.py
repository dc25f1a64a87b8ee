"""Numbers that are written with a unit: 12%, $5, 171.5 cm."""

import re
from collections import Counter
from collections.abc import Iterable

_CURRENCY = r"[A-Z]{0,2}[$€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|Rs\.?|kr\.?"
_QUANTITY = re.compile(
    rf"(?P<sign>[-+−]?)(?P<before>{_CURRENCY})?\s*"
    r"(?P<number>[-+−]?[.,]?\d(?:[\d.,'’\s]*\d)?(?:[eE][-+]?\d+)?)"
    r"(?!(?:st|nd|rd|th|[A-Z]|\s*[AaPp][Mm])$)"  # a rank, a seat or an hour
    r"\s*(?P<after>(?:[%‰°$€£¥₹₩₽₺₪℃]|/?[^\W\d_])(?:[^\W\d_]|[/·°%.]|(?<=m)[23]|(?<=°) )*)?"
)


def split_unit(cell: str) -> tuple[str, str]:
    """A cell's number and its unit; the cell and "" if it is no such pair."""
    owed = cell.startswith("(") and cell.endswith(")")  # as accountants write a negative sum
    found = _QUANTITY.fullmatch(cell[1:-1] if owed else cell)
    if not found or not (found["before"] or (found["after"] and not owed)):
        return cell, ""
    unit = (found["before"] or "") + (found["after"] or "")
    return "-" * owed + found["sign"] + found["number"], unit


def shared_unit(cells: Iterable[str]) -> str:
    """The unit that over half of the cells have, if no cell has another."""
    units = Counter(split_unit(cell)[1] for cell in cells)
    if units.pop("", 0) >= units.total():
        return ""
    singulars = {unit.removesuffix("s") if len(unit) > 3 else unit for unit in units}
    return max(units, key=len) if len(singulars) == 1 else ""
