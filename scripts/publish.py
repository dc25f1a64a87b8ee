"""Replace the committed record, notebooks and figures with those of the finished reproduction."""

import json
import os
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from reproduce import FINISHED, LEDGER, OUT

from paperlib.compiled.sources import fingerprint
from paperlib.course.book import lessons, read_notebook, without_widgets
from paperlib.course.execution import execute
from paperlib.files import RECORD, ROOT, write_atomically

METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}


def publish() -> None:
    """The record goes first, so that the stored outputs are those of a run that reads it."""
    if not FINISHED.exists():
        raise SystemExit("There is no finished reproduction: run `make publish`.")
    mirror([*filter(is_current, files(OUT / "results")), LEDGER], RECORD)
    os.environ.pop("PAPERLIB_RECORD", None)
    with TemporaryDirectory() as folder, chdir(folder):
        stored = {path: with_outputs(path) for path in lessons()}
        if missing := [path.name for path in files(Path("build/results"))]:
            raise SystemExit(f"The notebooks computed what the record should hold: {missing}")
        for path, text in stored.items():
            write_atomically(path, text)
        mirror(files(Path("build/figures")), ROOT / "figures")
    print("Replaced notebooks/, figures/ and data/results/.")


def is_current(result: Path) -> bool:
    """Whether today's source made a result: a resumed reproduction may hold older ones."""
    about = json.loads(result.read_text("utf-8").splitlines()[1].removeprefix("# "))
    return about["source"] == fingerprint(*about["modules"])


def with_outputs(path: Path) -> str:
    """A notebook executed at its defaults in the current folder, with no trace of the machine."""
    print(f"Storing {path.stem}", flush=True)
    os.environ["PAPERLIB_PROGRESS"] = "0"
    copy = Path("build") / path.name
    execute(read_notebook(path), {}, copy)
    notebook = without_widgets(read_notebook(copy))
    notebook.metadata = nbformat.from_dict(METADATA)
    for cell in notebook.cells:
        tags = cell.metadata.get("tags")
        cell.metadata = nbformat.from_dict({"tags": tags} if tags else {})
    text = nbformat.writes(notebook) + "\n"
    for place in (ROOT, Path.cwd(), Path(sys.prefix)):
        if f"{place}/" in text:
            raise RuntimeError(f"{path.name} shows a path of this machine, {place}")
    return text


def files(folder: Path) -> list[Path]:
    """The files directly in a folder, without hidden ones."""
    return [path for path in folder.glob("[!.]*") if path.is_file()]


def mirror(sources: list[Path], folder: Path) -> None:
    """Make `folder` hold copies of `sources`, and nothing else but its README."""
    for source in sources:
        write_atomically(folder / source.name, source.read_bytes())
    keep = {"README.md", *(source.name for source in sources)}
    for path in files(folder):
        if path.name not in keep:
            path.unlink()


if __name__ == "__main__":
    publish()
