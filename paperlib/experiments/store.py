"""The runs kept in an output folder. A study adds to them, and none is ever deleted."""

import platform
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any
from uuid import uuid4

import paperlib
from paperlib.experiments import record
from paperlib.experiments.record import Row
from paperlib.files import write_atomically


class Store:
    """What `out` holds for an experiment: finished files, and the journals of unfinished ones.

    A *cell* names the runs of one case. Without a folder, nothing is found and nothing is kept.
    """

    def __init__(self, out: Any, about: Row, recompute: bool) -> None:
        self.out = None if out is None else Path(out).expanduser().resolve()
        self.about, self.stem = about, f"{about['name']}-{about['key']}"
        self.runs: dict[str, dict[int, Row]] = defaultdict(dict)  # by cell, the newest first
        self._versions: dict[str, list[str]] = defaultdict(list)
        self._own_journals = f"unfinished/{self.stem}.*.journal"
        self._wanted = set(about["cells"])
        any_key = f"{about['name']}-{'?' * len(about['key'])}"
        patterns = [f"unfinished/{any_key}.*.journal", f"results/{any_key}*.csv"]
        for path in self._files(*([self._own_journals] if recompute else patterns)):
            if path.suffix == ".csv":
                self._read(path)
            else:
                for entry in record.read_journal(path):
                    self._add(*entry)

    def versions(self, case: str) -> list[str]:
        """The stored cells of the case that has this hash, the newest first."""
        return self._versions[case]

    @contextmanager
    def journal(self, needed: bool) -> Iterator[Callable[[str, int, str], None]]:
        """A function that notes a finished run, in a file that only this process writes."""
        if self.out is None or not needed:
            yield lambda *_: None
            return
        try:
            for folder in ("results", "unfinished"):
                (self.out / folder).mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=self.out / "results").close()
            file = (self.out / "unfinished" / f"{self.stem}.{uuid4().hex}.journal").open("xb")
        except OSError as error:
            message = f"cannot write to the output folder {self.out}: {error.strerror}"
            raise type(error)(message) from None

        def note(cell: str, run: int, outcome: str) -> None:
            file.write(record.journal_line(cell, run, outcome))
            file.flush()

        with file:
            yield note

    def finish(self, cells: list[str], rows: list[Row]) -> Path | None:
        """Write the experiment's file, and remove the journals whose every run it holds."""
        if self.out is None:
            return None
        path = self.out / "results" / f"{self.stem}.csv"
        if cells != self.about["cells"] and record.header(path).get("cells") != cells:
            try:
                path.touch(exist_ok=False)
            except FileExistsError:  # it holds another behaviour of the user's code
                path = path.with_stem(f"{self.stem}-{record.sha256(str(cells))[:8]}")
        if record.read(path, self.about["key"]) != rows:
            used = {name: version(name) for name in ("numpy", "scipy", "numba", "scikit-learn")}
            used |= {"paperlib": paperlib.__version__, "python": platform.python_version()}
            about = self.about | {"cells": cells, "versions": used}
            write_atomically(path, record.encode(rows, about))
        for journal in self._files(self._own_journals):
            if {cell for cell, _, _ in record.read_journal(journal)} <= set(cells):
                with suppress(OSError):
                    journal.unlink()
        return path

    def _files(self, *patterns: str) -> list[Path]:
        """Matching files, the newest first."""
        dated = []
        for path in [p for pattern in patterns for p in self.out.glob(pattern)] if self.out else []:
            with suppress(FileNotFoundError):
                dated.append((path.stat().st_mtime_ns, path))
        return [path for _, path in sorted(dated, reverse=True)]

    def _read(self, path: Path) -> None:
        about = record.header(path)
        cells = [cell for cell in about.get("cells", []) if cell.partition("-")[0] in self._wanted]
        if all(run in self.runs.get(c, {}) for c in cells for run in range(about["runs"])):
            return  # it has nothing to add
        with suppress(OSError, ValueError):
            about, rows = record.load(path)
            not_outcomes = {"run", *record.names(about["cases"])}
            for index, row in enumerate(rows):
                if not row.get("error"):
                    outcome = {name: row[name] for name in row if name not in not_outcomes}
                    self._add(about["cells"][index // about["runs"]], row["run"], outcome)

    def _add(self, cell: str, run: int, outcome: Row) -> None:
        if (case := cell.partition("-")[0]) in self._wanted:
            if cell not in self.runs:
                self._versions[case].append(cell)
            self.runs[cell].setdefault(run, outcome)
