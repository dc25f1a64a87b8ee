"""A row of totals would pass for one more observation, far from all the others."""

from collections.abc import Collection

import numpy as np
import pandas as pd

_WORDS = "total,totals,grand total,subtotal,sub-total,sum,summe,gesamt,insgesamt,totale,totaal"
_LABELS = {
    case(word) + colon + space
    for word in _WORDS.split(",")
    for case in (str.lower, str.upper, str.title, str.capitalize)
    for colon in ("", ":")
    for space in ("", " ")
}


def refuse_totals(table: pd.DataFrame, text: Collection[str]) -> None:
    """Refuse a lone row that is labelled as a total, and rows that add up all the others."""
    numbers = table.select_dtypes("number")
    labels = [name for name in table if name not in numbers]
    for name in labels:
        rows = table.index[table[name].isin(_LABELS)]
        if name not in text and (len(rows) == 1 or _sums(numbers, rows)):
            raise _error(rows, name, f"is labelled {table[name][rows[0]]!r}")
    if labels and labels[0] not in text and len(table) > 5 and numbers.shape[1] > 1:
        largest = table.index[[numbers.abs().sum(axis=1).argmax()]]
        if _sums(numbers, largest) > max(1, numbers.shape[1] / 2):
            raise _error(largest, labels[0], "is the sum of the other rows")


def _sums(numbers: pd.DataFrame, rows: pd.Index) -> int:
    """In how many columns `rows` add up to the same as several other rows."""
    if rows.empty:
        return 0
    with np.errstate(all="ignore"):
        own = numbers.loc[rows].sum()
        same = np.isclose(numbers.sum() - own, own, rtol=1e-3, atol=0) & (own != 0)
    filled = (numbers.loc[:, same].fillna(0) != 0).sum()
    return int((filled >= 2 * len(rows) + 2).sum())


def _error(rows: pd.Index, name: str, reason: str) -> ValueError:
    return ValueError(
        f"row {rows[0]} {reason}. Pass skip_rows={rows.tolist()} to leave "
        f"{'it' if len(rows) == 1 else 'such rows'} out, or text=[{name!r}] if it is data"
    )
