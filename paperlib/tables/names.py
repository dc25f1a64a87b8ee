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
_AXIS = re.compile(
    r"(?i)(t|time ?(point)?|second|minute|hour|day|week|month|year|dose|conc(entration)?"
    r"|temp(erature)?|wave(length|number)|frequency|depth|age|replicate)s?([\W_].*)?"
)


def signs_of_names(columns: list[list[str]], gaps: Collection[str]) -> int:
    """How many things set the first cells apart from data: one raises a doubt, two settle it."""
    first, below = _numbers(columns, gaps)
    if not len(first):
        return 0
    headed = _has_blank_corner(columns) or any(_is_heading(top, rest) for top, *rest in columns)
    return 2 * headed + _signs(first, below, len(columns)) if _in_order(first) else int(headed)


def is_second_header(columns: list[list[str]], gaps: Collection[str]) -> bool:
    """Whether the first cells under a header tell more of the columns, as their times do."""
    first, below = _numbers(columns, gaps)
    if len(set(first)) < 2:
        return False
    corner, *labels = columns[0]
    alike = [label for label in labels if _AXIS.fullmatch(label)]  # as in day 1, day 2, ...
    named = _AXIS.fullmatch(corner) and 2 * len(alike) < len(labels)
    signs = _signs(first, below, len(columns))
    if named or _has_blank_corner(columns) or _is_heading(corner, labels):
        return signs > 0
    return bool(signs > 2 and len(first) > 3 and _in_order(first))


def _numbers(columns: list[list[str]], gaps: Collection[str]) -> tuple[Array, Array]:
    """The first row, and those below it, of up to 50 columns that begin with a number."""
    numeric = [c for c in columns if is_number(c[0]) and mostly_numbers(c[1:], gaps)][:50]
    if not numeric:
        return np.empty(0), np.empty(0)
    rows = np.array([[_number(cell) for cell in column] for column in numeric]).T
    return rows[0], rows[1:]


def _signs(first: Array, below: Array, width: int) -> int:
    """In how many ways the first row's numbers are unlike the others."""

    def stands_out(first_has_it: bool, rows_have_it: Array) -> bool:
        return bool(first_has_it and rows_have_it.mean() < 0.05)

    low, high = np.fmin.reduce(below), np.fmax.reduce(below)
    with np.errstate(all="ignore"):
        remote = (first < 2 * low - high) | (first > 2 * high - low)
    enough = len(first) > 2 or (len(first) == 2 and width > 2)
    signs = [
        stands_out(_are_years(first), _are_years(below)),
        stands_out(_is_whole(first), _is_whole(below)) and enough and len(below) > 2,
        remote.mean() > 0.5 and enough and len(below) > 4,
        stands_out(len(first) > 6 and len(set(first)) > 3 and _in_order(first), _in_order(below)),
        _counts_up(first) and not _counts_up(below[0]),
    ]
    return sum(map(bool, signs))


def _has_blank_corner(columns: list[list[str]]) -> bool:
    corner, *labels = columns[0]
    return not corner and all(labels) and len(set(labels)) == len(labels) > 1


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
