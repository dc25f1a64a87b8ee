"""A table's separator and header, judged from its first rows."""

import csv
import re
from collections.abc import Collection, Iterator
from itertools import islice, zip_longest
from statistics import multimode

from paperlib.tables.cells import is_number, mostly_numbers
from paperlib.tables.names import signs_of_names
from paperlib.tables.units import shared_unit, split_unit

Rows = dict[int, list[str]]  # by the file's row number, from 1


def records(text: str, sep: str, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    """Each row's number and cells."""
    lines = (line[0] for line in re.finditer(r".*\n|.+", text))
    if sep == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    number = 0
    try:
        reader = csv.reader(lines, delimiter=sep, skipinitialspace=True, strict=strict)
        for number, row in enumerate(reader, 1):
            yield number, row
    except csv.Error as error:
        raise ValueError(
            f"row {number + 1} has an unmatched quote or a huge cell: {error}"
        ) from None


def first_rows(text: str, sep: str, skipped: Collection[int]) -> Rows:
    """Up to 100 rows that hold something, with their cells stripped."""
    rows = (
        (n, [cell.strip() for cell in row]) for n, row in records(text, sep) if n not in skipped
    )
    return dict(islice(((n, row) for n, row in rows if any(row)), 100))


def usual_width(rows: Rows) -> int:
    """The commonest number of cells in the later rows, which are clear of any title."""
    return max(multimode([len(row) for row in rows.values()][(len(rows) - 1) // 2 :]), default=0)


def find_separator(text: str, skipped: Collection[int], gaps: Collection[str]) -> str:
    """The separator that gives the most rows of one width, and the most numbers in them."""

    def merit(sep: str) -> float:
        try:
            rows = first_rows(text, sep, skipped)
        except ValueError:
            return 0
        width = usual_width(rows)
        even = [row[:50] for row in rows.values() if len(row) == width > 1]
        return sum(1 + sum(c in gaps or is_number(c) for c in row) / len(row) for row in even)

    return max("\t;,| ", key=merit)


def find_header(rows: Rows, gaps: Collection[str]) -> int:
    """The number of the row that names the columns, or 0 if the data start at once."""
    width = usual_width(rows)
    used = max(sum(map(bool, row)) for row in rows.values() if len(row) == width)

    def is_title(row: list[str]) -> bool:
        filled = sum(map(bool, row))
        return len(row) < used or any(row[width:]) or (2 * filled <= used and not row[-1])

    start = next((n for n, row in rows.items() if not is_title(row)), min(rows))
    first, *below = (row for n, row in rows.items() if n >= start)
    columns = [_bare(column, gaps) for column in zip_longest(first, *below, fillvalue="")]
    tops = [top for top, *rest in columns if mostly_numbers(rest or [top], gaps)]
    numbers = [top for top in tops if is_number(top)]
    words = [top for top in tops if top not in gaps and not is_number(top)]
    if words and not numbers:
        return start
    signs = signs_of_names(columns, gaps) if numbers and below else 0
    if signs > 1:
        return start
    if start == min(rows):
        if not tops:
            return start
        if numbers and not words and not signs:
            return 0
    raise ValueError(
        f"cannot tell whether row {start}, {first[:6]}, names the columns. Pass header= with the "
        "number of the row that does, or header=False (and skip_rows= for a title). If the cells "
        "are split wrongly, pass sep="
    )


def _bare(column: tuple[str, ...], gaps: Collection[str]) -> list[str]:
    """The cells less the unit of those below the first."""
    if is_number(column[-1]):
        return list(column)
    unit = shared_unit(cell for cell in column[1:] if cell not in gaps)
    pairs = zip(column, map(split_unit, column), strict=True)
    return [number if own == unit else cell for cell, (number, own) in pairs]
