"""A run's files. None replaces a file of the user's, and none outlives its run unmarked."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from paperlib.files import write_atomically

OUTDATED = "OUTDATED_"


class Outputs:
    """The files of one report. A hidden list of their hashes tells them from the user's own."""

    def __init__(self, folder: Path, stem: str, inputs: Sequence[Path]) -> None:
        self.folder, self.inputs = folder, [path for path in inputs if path.exists()]
        self.list = folder / f".{stem}_report.sha256"

    def retire(self) -> None:
        """Mark the last run's files as outdated, in case this one fails."""
        ours = self._ours(self.list)
        for name in [name for name in ours if not name.startswith(OUTDATED)]:
            marked = self.folder / (OUTDATED + name)
            while marked.exists() and marked.name not in ours:
                marked = marked.with_name(OUTDATED + marked.name)
            (self.folder / name).replace(marked)
            ours[marked.name] = ours.pop(name)
            write_atomically(self.list, json.dumps(ours))

    def write(self, files: Mapping[str, bytes]) -> None:
        """Write the files in their order, and remove the outdated ones."""
        # Another report may have left a file of the same name, through --apply.
        ours = {name for path in self.folder.glob(".*_report.sha256") for name in self._ours(path)}
        for name in files:
            path = self.folder / name
            if name not in ours and (path.exists() or path.is_symlink()):
                raise ValueError(
                    f"{path} is your own file, or was edited, so nothing was written. Move it, or "
                    "choose another folder with --out"
                )
        outdated = self._ours(self.list)
        hashes = {name: _hash(content) for name, content in files.items()}
        write_atomically(self.list, json.dumps(outdated | hashes))
        for name, content in files.items():
            write_atomically(self.folder / name, content)
        for name in outdated.keys() - files.keys():
            (self.folder / name).unlink()

    def _ours(self, listing: Path) -> dict[str, str]:
        """The listed files that are still as they were written, and are not this run's input."""
        listed = json.loads(listing.read_bytes()) if listing.exists() else {}
        return {
            path.name: listed[path.name]
            for path in self.folder.iterdir()
            if path.name in listed
            and path.is_file()
            and not path.is_symlink()
            and not any(map(path.samefile, self.inputs))
            and _hash(path.read_bytes()) == listed[path.name]
        }


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
