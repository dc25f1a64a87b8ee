"""Whether a first row of numbers names the columns, as hours, years or wavelengths do."""

import re
from collections.abc import Collection
from itertools import pairwise
from typing import Any

import numpy as np

from paperlib.compiled import Array
from paperlib.tables.cells import decimal_mark, is_number, mostly_numbers, value

_HEADING = re.compile(
    r"(?i)(.*[\W_])?(id|name|code|label|symbol)|(class|group|type|category|gene|protein|probe"
    r"|sample|subject|patient|species|country|land|pays|region|state|city|site|station|product"
    r"|item|customer|company|date|time|year|month|wavelength)(s|id|name)?"
)


def signs_of_names(columns: list[list[str]], gaps: Collection[str]) -> int:
    """How many things set the first cells apart from data: one raises a doubt, two settle it."""
    numeric = [c for c in columns if is_number(c[0]) and mostly_numbers(c[1:], gaps)][:50]
    if not numeric:
        return 0
    first, *others = np.array([[_number(cell) for cell in column] for column in numeric]).T
    below = np.array(others)

    corner, *labels = columns[0]
    blank_corner = not corner and all(labels) and len(set(labels)) == len(labels) > 1
    headed = blank_corner or any(_is_heading(top, rest) for top, *rest in columns)
    if not _in_order(first):
        return int(headed)

    def stands_out(first_has_it: bool, rows_have_it: Array) -> bool:
        return bool(first_has_it and rows_have_it.mean() < 0.05)

    low, high = np.fmin.reduce(below), np.fmax.reduce(below)
    with np.errstate(all="ignore"):
        remote = (first < 2 * low - high) | (first > 2 * high - low)
    enough = len(first) > 2 or (len(first) == 2 and len(columns) > 2)
    signs = [
        stands_out(_are_years(first), _are_years(below)),
        stands_out(_is_whole(first), _is_whole(below)) and enough and len(below) > 2,
        remote.mean() > 0.5 and enough and len(below) > 4,
        stands_out(len(first) > 6 and len(set(first)) > 3, _in_order(below)),
        _counts_up(first) and not _counts_up(below[0]),
    ]
    return 2 * headed + sum(map(bool, signs))


def _number(cell: str) -> float:
    return float(value(cell, decimal_mark([cell]) or ".")) if is_number(cell) else np.nan


def _is_heading(top: str, rest: list[str]) -> bool:
    """Whether a cell is a word such as "gene", and the cells below are not."""
    return bool(_HEADING.fullmatch(top)) and not any(map(_HEADING.fullmatch, rest))


def _in_order(rows: Array) -> Any:
    later, earlier = rows[..., 1:], rows[..., :-1]
    monotone = (later >= earlier).all(axis=-1) | (later <= earlier).all(axis=-1)
    return monotone & ((later != earlier).any(axis=-1) | (rows.shape[-1] == 1))


def _is_whole(rows: Array) -> Any:
    return ~(rows > np.floor(rows)).any(axis=-1)


def _are_years(rows: Array) -> Any:
    return _is_whole(rows) & ((rows >= 1800) & (rows <= 2100)).all(axis=-1)


def _counts_up(row: Array) -> bool:
    """Whether the numbers rise in equal whole steps: 0, 1 or 2023, 2024 or 400, 410, 420."""
    steps = {b - a for a, b in pairwise(row.tolist())}
    if len(steps) != 1 or not min(steps) >= 1 or not _is_whole(row):
        return False
    return len(row) > 2 or (steps == {1} and (row[0] == 0 or row[0] >= 1900))
