"""Stored runs as text: a finished experiment's file, and an unfinished one's journal."""

import csv
import hashlib
import io
import json
import zlib
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
Row = dict[str, Any]


def to_json(value: Any, sort_keys: bool = False) -> str:
    """One line of JSON, with NumPy's values as plain ones and floats in full."""
    return json.dumps(value, separators=(",", ":"), sort_keys=sort_keys, default=_plain)


def _plain(value: Any) -> Any:
    if not isinstance(value, np.ndarray | np.generic):
        raise TypeError(f"only numbers, text, lists, dicts and arrays can be stored: {value!r}")
    return value.tolist()


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def encode(rows: list[Row], about: Row) -> str:
    """A checksum line, a line of JSON that says what produced the rows, and the rows as CSV."""
    columns = {name: [row.get(name) for row in rows] for name in names(rows)}
    bare = [name for name, cells in columns.items() if all(map(_is_bare, cells))]
    table = io.StringIO()
    writer = csv.writer(table, lineterminator="\n")
    writer.writerow(columns)
    texts = (cells if name in bare else map(to_json, cells) for name, cells in columns.items())
    writer.writerows(zip(*texts, strict=True))
    return _signed(f"# {to_json({**about, 'text_columns': bare})}\n{table.getvalue()}")


def load(path: Path) -> tuple[Row, list[Row]]:
    """What a file says of its rows, and the rows. A ValueError unless the file is whole."""
    text = path.read_text(encoding="utf-8", errors="replace")
    body = text.partition("\n")[2]
    if not text.startswith(f"# paperlib record, format {FORMAT},"):
        raise ValueError(f"{path} is not a paperlib record of format {FORMAT}")
    if text != _signed(body):
        raise ValueError(f"{path} was edited or damaged: it does not match its checksum")
    first, _, table = body.partition("\n")
    about = json.loads(first.removeprefix("# "))
    csv.field_size_limit(max(csv.field_size_limit(), len(table)))
    columns = {
        name: cells if name in about["text_columns"] else json.loads(f"[{','.join(cells)}]")
        for name, *cells in zip(*csv.reader(io.StringIO(table)), strict=True)
    }
    rows = zip(*columns.values(), strict=True)
    return about, [dict(zip(columns, cells, strict=True)) for cells in rows]


def read(path: Path, key: str) -> list[Row] | None:
    """The rows in a file, or None unless it is whole, in this format and made for this key."""
    with suppress(OSError, ValueError):
        about, rows = load(path)
        if about["key"] == key:
            return rows
    return None


def header(path: Path) -> Row:
    """What a file says of its rows, unchecked and without reading them; empty if it is damaged."""
    with suppress(OSError, ValueError), path.open(encoding="utf-8") as file:
        file.readline()
        return dict(json.loads(file.readline().removeprefix("# ")))
    return {}


def as_table(rows: list[Row]) -> "pd.DataFrame":
    """Rows of JSON values as a table, the same whether they were computed or read."""
    import pandas as pd

    columns = {name: [row.get(name) for row in rows] for name in names(rows)}
    for name in list(columns)[list(columns).index("run") :]:
        columns[name] = [np.array(c) if isinstance(c, list) else c for c in columns[name]]
    return pd.DataFrame(columns)


def names(rows: list[Row]) -> list[str]:
    """Every name that any row has, in order of first appearance."""
    return list(dict.fromkeys(name for row in rows for name in row))


def _signed(body: str) -> str:
    return f"# paperlib record, format {FORMAT}, sha256 {sha256(body)}\n{body}"


def _is_bare(cell: Any) -> bool:
    """Whether a cell is text that neither a spreadsheet nor a change of line ends would alter."""
    return isinstance(cell, str) and cell.isprintable() and cell[:1].isalnum()


def journal_line(cell: str, run: int, outcome: str) -> bytes:
    """One finished run of an unfinished experiment, with its own checksum."""
    entry = f'["{cell}",{run},{outcome}]'.encode()
    return b"%08x %b\n" % (zlib.crc32(entry), entry)


def read_journal(path: Path) -> list[tuple[str, int, Row]]:
    """The cell, run and outcome on each of a journal's undamaged lines."""
    with suppress(FileNotFoundError):  # another process may just have finished the experiment
        lines = path.read_bytes().splitlines()
        return [json.loads(s[9:]) for s in lines if s[:9] == b"%08x " % zlib.crc32(s[9:])]
    return []
