"""The files that a command or a lesson writes. None of them replaces a file of the user's.

A file is ours only while it is as we wrote it: the hidden folder `.paperlib` lists the hashes.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from paperlib.files import write_atomically

OUTDATED = "OUTDATED_"
Entry = tuple[str, str]  # a file's name within the folder, and the hash of its content


def save(path: Path, content: str | bytes) -> None:
    """Write one file, unless the user's own or edited file has its name."""
    Outputs(path.parent, path.name).write({path.name: content})


class Outputs:
    """The files of one job in a folder. Its `inputs` are the user's, whoever wrote them."""

    def __init__(self, folder: Path, job: str, inputs: Iterable[Path] = ()) -> None:
        self.folder, self.inputs = folder.expanduser(), [path for path in inputs if path.exists()]
        # Each job has its own list, so that several can write into one folder at once.
        self.list = self.folder / ".paperlib" / f"{_hash(job.encode())[:16]}.json"

    def taken(self, files: Mapping[str, str | bytes | None]) -> list[str]:
        """The names under which writing these contents (None if unknown) would lose something."""
        harmless = {entry for path in self.list.parent.glob("*.json") for entry in _read(path)}
        harmless |= _entries({name: new for name, new in files.items() if new is not None})
        return [
            name
            for name in files
            if ((self.folder / name).exists() or (self.folder / name).is_symlink())
            and self._entry(name) not in harmless
        ]

    def require_free(self, files: Mapping[str, str | bytes | None]) -> None:
        """Refuse if any of the names is taken."""
        if taken := self.taken(files):
            others = f" (as are {len(taken) - 1} more, such as {taken[1]})" if taken[1:] else ""
            raise ValueError(
                f"{self.folder / taken[0]} is your own file, or was edited{others}, so it was not "
                "replaced. Move it, or choose another output folder"
            )

    def write(self, files: Mapping[str, str | bytes]) -> None:
        """Write all the files, in their order, or none. Remove the job's earlier files."""
        self.require_free(files)
        old, new = self._intact(), _entries(files)
        self._note(old | new)  # both, in case this is interrupted
        for name, content in files.items():
            write_atomically(self.folder / name, content)
        for name, digest in old:
            if name not in files and self._entry(name) == (name, digest):
                (self.folder / name).unlink()
        self._note(new)

    def retire(self) -> None:
        """Mark the job's earlier files as outdated, in case this run fails."""
        listed = self._intact()
        for name, digest in sorted(listed):
            if not name.startswith(OUTDATED):
                marked = OUTDATED + name
                while self.taken({marked: None}):
                    marked = OUTDATED + marked
                listed.add((marked, digest))
                self._note(listed)
                (self.folder / name).replace(self.folder / marked)

    def _intact(self) -> set[Entry]:
        return {entry for entry in _read(self.list) if self._entry(entry[0]) == entry}

    def _entry(self, name: str) -> Entry | None:
        """The file as it is now; None if it cannot be one of ours."""
        path = self.folder / name
        inside = not Path(name).anchor and ".." not in Path(name).parts
        if not inside or path.is_symlink() or not path.is_file():
            return None
        return None if any(map(path.samefile, self.inputs)) else (name, _hash(path.read_bytes()))

    def _note(self, entries: set[Entry]) -> None:
        write_atomically(self.list, json.dumps(sorted(entries)))


def _read(listing: Path) -> set[Entry]:
    try:
        return {(name, digest) for name, digest in json.loads(listing.read_bytes())}
    except (FileNotFoundError, ValueError):  # with no list, every file counts as the user's
        return set()


def _entries(files: Mapping[str, str | bytes]) -> set[Entry]:
    return {
        (name, _hash(content.encode() if isinstance(content, str) else content))
        for name, content in files.items()
    }


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
