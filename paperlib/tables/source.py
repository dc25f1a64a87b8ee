"""A text file or one sheet of a workbook, as delimited text."""

import csv
import io
import re
import unicodedata
import zipfile
from functools import partial
from math import inf
from pathlib import Path

from charset_normalizer import from_bytes
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from paperlib.tables.cells import GAPS, mostly_numbers
from paperlib.tables.units import split_unit

MAX_BYTES = 500_000_000  # of a file, and of a workbook once unpacked
MAX_SHEET_CELLS = 50_000_000
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_NOTES = re.compile(
    r"(?i)\W*(read.?me.*|notes?|about|info(rmation)?|instructions|meta.?data|legend|code.?book"
    r"|(data )?dictionary|description|cover|contents|sources?)\W*"
)
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]+)(\d+)"[^<>]*(?<!/)>(?!</)')
_NOT_A_TABLE = "not a CSV, TSV or xlsx table. If it is one, pass its encoding, as encoding='cp1251'"


def read_text(path: Path, encoding: str | None, sheet: str | int | None) -> tuple[str, str]:
    """The file's text with \\n line ends, or a workbook's sheet as CSV and the sheet's name."""
    if path.exists() and not path.is_file():
        raise ValueError("this is a folder or a device, not a file")
    _check_size(path.stat().st_size)
    raw = path.read_bytes()
    if raw.startswith((b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")):
        raise ValueError("not a CSV, TSV or xlsx table, but an image: end its name in its format")
    if raw.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        try:
            text, name = _sheet_as_csv(raw, sheet)
        except (CalamineError, zipfile.BadZipFile) as error:
            raise ValueError(f"not a readable workbook ({error}); save it as xlsx or CSV") from None
    else:
        text, name = _decode(raw, encoding), ""
    if "\0" in text or re.match(r'\s*(\{\s*"|\[\s*[\[{]|<[?!]|<html|<table|%PDF|\{\\rtf)', text):
        raise ValueError(_NOT_A_TABLE)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", text.rstrip("\n\x1a")), name


def _decode(raw: bytes, encoding: str | None) -> str:
    # A few accents cannot tell one code page from another, so only the commonest is on offer.
    # With no threshold, every encoding in which the bytes are valid is a match.
    offered = [re.sub("(?i)[-_]sig$", "", encoding)] if encoding else _ENCODINGS
    matches = from_bytes(raw, cp_isolation=offered, threshold=inf, preemptive_behaviour=False)
    match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if match is None or (not encoding and match.encoding == "cp1252" and match.chaos >= 0.5):
        raise ValueError(f"it is not in the encoding {encoding!r}" if encoding else _NOT_A_TABLE)
    return str(match).removeprefix("\ufeff")


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"{size:,} bytes is over the limit of {MAX_BYTES:,}")


def _check_extent(archive: zipfile.ZipFile) -> None:
    """Refuse an xlsx file that would fill the memory: calamine stores the cells between values."""
    _check_size(sum(member.file_size for member in archive.infolist()))
    for member in archive.infolist():
        with archive.open(member) as part:
            corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4096))
        if corner and _column_number(corner[1]) * int(corner[2]) > MAX_SHEET_CELLS:
            columns = rows = 0  # the stated corner counts cells that are only formatted
            for cell in _FILLED_CELL.finditer(archive.read(member)):
                columns, rows = max(columns, _column_number(cell[1])), max(rows, int(cell[2]))
            if columns * rows > MAX_SHEET_CELLS:
                raise ValueError(
                    f"a sheet's values span {rows:,} rows and {columns:,} columns, over the limit "
                    f"of {MAX_SHEET_CELLS:,} cells; save the table as CSV"
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**k for k, letter in enumerate(letters[::-1]))


def _has_numbers(sheet: CalamineSheet) -> bool:
    """Whether a column of the sheet is mostly numbers, as one of prose is not."""
    columns = zip(*sheet.to_python(nrows=100), strict=True)
    return any(mostly_numbers((split_unit(str(c))[0] for c in cells), GAPS) for cells in columns)


def _sheet_as_csv(raw: bytes, sheet: str | int | None) -> tuple[str, str]:
    if raw.startswith(b"PK"):
        _check_extent(zipfile.ZipFile(io.BytesIO(raw)))
    book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
    names = book.sheet_names
    load = partial(book.get_sheet_by_name, load_merged_cells=False)
    if sheet is None:
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        sheets = [s for s in map(load, shown) if s.height]
        sheets = [s for s in sheets if _has_numbers(s)] or sheets
        sheets = [s for s in sheets if not _NOTES.fullmatch(s.name)] or sheets
        if not sheets:
            raise ValueError("the file is empty")
        if len(sheets) > 1:
            raise ValueError(f"choose one of {[s.name for s in sheets]} with sheet=")
    elif name := ({str(i): n for i, n in enumerate(names)} | {n: n for n in names}).get(str(sheet)):
        sheets = [load(name)]
    else:
        raise ValueError(f"sheet={sheet!r} is not one of {names}")
    text = io.StringIO()
    csv.writer(text).writerows(
        [repr(cell).removesuffix(".0") if isinstance(cell, float) else cell for cell in row]
        for row in sheets[0].to_python(skip_empty_area=False)
    )
    return text.getvalue(), sheets[0].name
