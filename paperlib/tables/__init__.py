"""Read a table as people save it: CSV, TSV, aligned text or a workbook."""

import io
import os
import re
from collections.abc import Collection
from itertools import count, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from paperlib.checks import whole_number
from paperlib.tables.cells import (
    GAPS,
    convert,
    decimal_mark,
    gap_codes,
    mostly_numbers,
    trimmed,
    without_unit,
)
from paperlib.tables.layout import find_header, find_separator, first_rows, records, usual_width
from paperlib.tables.names import is_second_header
from paperlib.tables.source import MAX_BYTES, read_text
from paperlib.tables.totals import refuse_totals
from paperlib.tables.units import split_unit

MAX_COLUMNS = 20_000


def read_table(
    path: str | os.PathLike[str],
    *,
    sep: str | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    header: int | bool | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    missing: str | Collection[str] = (),
    text: str | Collection[str] = (),
    skip_rows: int | Collection[int] = (),
) -> pd.DataFrame:
    """The table in a file. What the file leaves ambiguous is a ValueError that names a keyword.

    Rows are numbered from 1, as in a spreadsheet. The result's `attrs` hold the file's `sep`,
    `decimal` and `sheet`, and the columns' `units`.

    Parameters
    ----------
    sep : the character between cells; " " stands for any run of spaces and tabs.
    decimal, thousands : the marks in numbers, if nothing shows whether 1,234 is a fraction. 1.234
        is doubted too if semicolons or tabs separate the cells.
    header : the number of the row of names, or False for none.
    encoding : unless it is UTF-8, Windows-1252, or UTF-16 or UTF-32 with a byte-order mark.
    sheet : a name, or a position from 0, if several visible sheets hold tables. Those with no
        column of numbers, or named like "Read me" or "Notes", are passed over.
    missing : further words or codes that mean a gap. A code matches by value: -999 covers -999.00.
    text : columns to leave as typed. Only their empty cells are gaps.
    skip_rows : the numbers of rows to leave out, such as units, totals or notes.
    """
    if sep is not None and (not isinstance(sep, str) or len(sep.encode()) != 1):
        raise ValueError(f"sep must be one character, such as ';' or ' ', not {sep!r}")
    if decimal not in (None, ".", ",") or thousands not in (None, ".", ",", " ", "'"):
        raise ValueError("decimal must be '.' or ',', and thousands one of those, ' ' or \"'\"")
    if decimal and decimal == thousands:
        raise ValueError("decimal and thousands must differ")
    if header is not None and not isinstance(header, bool):
        header = whole_number("header", header, 1, MAX_BYTES)
    decimal = decimal or {",": ".", ".": ","}.get(thousands or "")
    skipped = {whole_number("skip_rows", n, 1, MAX_BYTES) for n in _several(skip_rows)}
    missing, text = set(map(str, _several(missing))), set(map(str, _several(text)))
    file = Path(path).expanduser()
    try:
        content, sheet = read_text(file, encoding, sheet)
        sep = "," if sheet else sep or find_separator(content, skipped, GAPS | missing)
        table = _parse(content, sep, decimal, header, missing, text, skipped)
    except ValueError as error:
        raise ValueError(f"{file.name}: {error}") from None
    table.attrs["sheet"] = sheet
    return table


def _several(value: Any) -> Collection[Any]:
    return [value] if np.isscalar(value) else value


def _parse(
    content: str,
    sep: str,
    decimal: str | None,
    header: int | None,
    missing: set[str],
    text: set[str],
    skipped: set[int],
) -> pd.DataFrame:
    gaps = GAPS | missing
    if sep == " ":
        content = "\n".join(map(str.strip, content.replace("\t", " ").split("\n")))
    if not (rows := first_rows(content, sep, skipped)):
        raise ValueError("the file is empty")
    if usual_width(rows) > MAX_COLUMNS:
        raise ValueError(f"{usual_width(rows):,} columns is over the limit of {MAX_COLUMNS:,}")
    guessed, asked = header is None, skipped
    header = find_header(rows, gaps) if header is None else min(rows) if header is True else header
    last = content.count("\n") + 1
    skipped = skipped | set(range(1, min(header or min(rows), last + 1)))
    rows = first_rows(content, sep, skipped)
    if header and header not in rows:
        raise ValueError(f"header={header} is an empty or skipped row")
    titles = rows.pop(header, [])
    if not rows:
        raise ValueError("there are no rows of data below the header")
    skipped |= set(range(1, min(rows)))
    room = max(map(len, [titles, *rows.values()]))
    width = len(titles) or usual_width(rows)
    needed = max(j + 1 for row in [titles or rows[min(rows)]] for j, c in enumerate(row) if c)

    def check(number: int, row: list[str]) -> None:
        if len(row) < needed or len(row) > room or "".join(row[width:]).strip():
            raise ValueError(
                f"row {number} has {len(row)} cells, not {width}, with sep={sep!r}: {row[:6]}. "
                f"Correct it, or pass skip_rows=[{number}], sep= or header="
            )

    for number, row in rows.items():
        check(number, row)
    sample = list(zip_longest(*rows.values(), [""] * room, fillvalue=""))
    if guessed and header and is_second_header([list(cells[:-1]) for cells in sample], gaps):
        raise ValueError(
            f"row {min(rows)}, {rows[min(rows)][:6]}, seems to describe the columns. Pass "
            f"skip_rows={sorted({*asked, min(rows)})} to leave it out, "
            f"or header={header} if it is data"
        )
    names = _unique(titles + [""] * (room - len(titles)))
    if unknown := text - set(names):
        raise ValueError(f"text= names {sorted(unknown)}, but the columns are {names}")
    numeric = {j for j in range(room) if names[j] not in text and mostly_numbers(sample[j], gaps)}
    bare = {j: [split_unit(c)[0] for c in sample[j]] for j in range(room) if j not in numeric}
    usual = decimal or decimal_mark(cell for j in numeric for cell in sample[j])
    usual = usual or decimal_mark(c for j in bare if mostly_numbers(bare[j], gaps) for c in bare[j])
    point = sep not in ";\t"  # spreadsheets that write 1.234 for 1234 separate with these
    mark = "," if usual == "," != sep else "."
    raw = content.encode()
    numbers = np.delete(np.arange(1, last + 1), [n - 1 for n in skipped if n <= last])
    among_words = GAPS - {"NA"} | missing  # there, NA is Namibia or North America
    blanks = {
        j: {""} if name in text else gaps if j in numeric else among_words
        for j, name in enumerate(names)
    }

    def read(**options: Any) -> pd.DataFrame:
        cells = pd.read_csv(
            io.BytesIO(raw), sep=sep, decimal=mark, names=range(room), index_col=False,
            skiprows={n - 1 for n in skipped}, skip_blank_lines=False, skipinitialspace=True,
            na_values=blanks, keep_default_na=False, low_memory=False, **options,
        )  # fmt: skip
        return cells.set_axis(numbers[: len(cells)])

    try:
        frame = read(dtype=dict.fromkeys(set(range(room)) - numeric, str))
    except pd.errors.ParserError:
        for number, row in records(content, sep, strict=True):
            if number not in skipped and (len(row) > room or "".join(row).strip()):
                check(number, row)
        raise

    # pandas pads short rows, and cannot tell an empty row from one of NAs: look at those again.
    empty = []
    doubtful = frame[needed - 1].isna() | frame.iloc[:, width:].notna().any(axis=1)
    spans_lines = len(frame) < len(numbers) and '"' in content  # or a stray quote swallowed rows
    if spans_lines or doubtful.any():
        doubts = set(frame.index[doubtful])
        for number, row in records(content, sep, strict=spans_lines):
            if number in doubts and "".join(row).strip():
                check(number, row)
            elif number in doubts:
                empty.append(number)
    frame = frame.drop(empty) if empty else frame
    refuse_totals(frame.set_axis(names, axis=1), text)

    # Take again as text whatever pandas may have misread: 007, 20 digits, 1.234 for 1234.
    parsed = {j for j in numeric if frame[j].dtype.kind in "if"}
    whole = {j for j in parsed if not (frame[j] > np.floor(frame[j])).any()}
    has_zeros = whole and re.search(rf"0(?<![-+:/0-9{mark}]0)[0-9]".encode(), raw)
    again = numeric - parsed | {
        j for j in whole if empty or has_zeros or frame[j].abs().max() >= 1e15
    }
    if f"{mark}00000000" in content:  # before 3.1, pandas counts leading zeros among its 17 digits
        again |= {j for j in parsed if frame[j].dtype.kind == "f" and frame[j].abs().min() < 1e-8}
    if usual != mark and (usual or not point):
        again |= {j for j in parsed if frame[j].dtype.kind == "f"}
    as_text = read(usecols=sorted(again), dtype=str).drop(empty) if again else frame
    columns, units, codes = {}, {}, gap_codes(missing)
    for j, name in enumerate(names):
        column = (as_text if j in again else frame)[j].rename(name)
        if j in again or j not in numeric:
            column = trimmed(column, blanks[j])
            if name not in text:
                column, units[name] = without_unit(column, gaps)
                column = convert(column, gaps, decimal, usual, point)
        if codes and column.dtype.kind in "if":
            column = column.mask(column.isin(codes))
        if any(titles[j : j + 1]) or column.notna().any():
            columns[name] = column
    table = pd.DataFrame(columns, copy=False).reset_index(drop=True)
    units = {name: unit for name, unit in units.items() if unit}
    table.attrs = {"sep": sep, "decimal": usual or ("," if sep == ";" else "."), "units": units}
    return table


def _unique(titles: list[str]) -> list[str]:
    """Names for the columns: a blank third one is column_3, and a second x is x_2."""
    names: dict[str, None] = {}
    taken = set(titles)
    for position, title in enumerate(titles, 1):
        name = stem = title or f"column_{position}"
        suffixes = count(2)
        while name in names or (name != title and name in taken):
            name = f"{stem}_{next(suffixes)}"
        names[name] = None
    return list(names)
