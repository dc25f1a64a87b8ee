"""Bring the committed record up to date, then store the notebooks' outputs and figures.

With arguments, such as `7 11`, store only those notebooks, and leave the record's runs alone.
"""

import json
import os
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from reproduce import FINISHED, LEDGER, OUT, experiments, side_by_side

from paperlib.course.execution import execute, failure, find, parameters
from paperlib.course.notebooks import FOLDED, lessons, read_notebook, tagged, without_widgets
from paperlib.course.parameters import DEFAULTS
from paperlib.experiments.runner import Experiment, run_and_store
from paperlib.files import RECORD, ROOT, write_atomically

FIGURES = ROOT / "figures"
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}


def publish(names: list[str]) -> int:
    """The record goes first, so that the stored outputs are those of a run that reads it."""
    notebooks = [find(name).resolve() for name in names] or lessons()
    os.environ.pop("PAPERLIB_RECORD", None)
    defaults = {
        int(path.name.partition("_")[0]): parameters(read_notebook(path)) for path in lessons()
    }
    write_atomically(DEFAULTS, json.dumps(defaults, indent=1) + "\n")
    if not names:
        refresh(experiments(), OUT if FINISHED.exists() else ROOT / "build" / "publication")
    return int(not side_by_side(store, list(dict.fromkeys(notebooks))))


def refresh(wanted: list[Experiment], out: Path) -> None:
    """Make the record hold these experiments. Stale ones are computed, resumably, in `out`."""
    current = {LEDGER.name, "README.md"}
    for experiment in wanted:
        _, provenance, file = run_and_store(experiment, out, recompute=False, n_jobs=None)
        assert file is not None
        print(provenance, flush=True)
        write_atomically(RECORD / file.name, file.read_bytes())
        current.add(file.name)
    for path in files(RECORD):
        if path.name not in current:
            path.unlink()


def store(path: Path) -> None:
    """Replace a notebook's outputs and its figures, and the ledger if it writes that."""
    with TemporaryDirectory() as folder, chdir(folder):
        text = with_outputs(path)
        if missing := [result.name for result in files(Path("build/results"))]:
            raise RuntimeError(f"{path.name} computed what the record should hold: {missing}")
        write_atomically(path, text)
        drawn = {figure.name: figure for figure in files(Path("build/figures"))}
        for name, figure in drawn.items():
            write_atomically(FIGURES / name, figure.read_bytes())
        for old in FIGURES.glob(f"{path.name.partition('_')[0]}_*"):
            if old.name not in drawn:
                old.unlink()
        if (ledger := Path("build/tables", LEDGER.name)).exists():
            write_atomically(RECORD / ledger.name, ledger.read_bytes())


def with_outputs(path: Path) -> str:
    """A notebook executed at its defaults in the current folder, with no trace of the machine."""
    notebook = without_widgets(execute(read_notebook(path), {}, path.stem))
    if error := failure(notebook):
        raise RuntimeError(f"{path.stem} {error}")
    notebook.metadata = nbformat.from_dict(METADATA)
    for cell in notebook.cells:
        tags = cell.metadata.get("tags")
        cell.metadata = nbformat.from_dict({"tags": tags} if tags else {})
        if any(tagged(cell, tag) for tag in FOLDED):
            cell.metadata.jupyter = {"source_hidden": True}
    text = nbformat.writes(notebook) + "\n"
    for place in (ROOT, Path.cwd(), Path(sys.prefix)):
        if json.dumps(f"{place}{os.sep}", ensure_ascii=False)[1:-1] in text:
            raise RuntimeError(f"{path.name} shows a path of this machine, {place}")
    return text


def files(folder: Path) -> list[Path]:
    """The files directly in a folder, without hidden ones."""
    return [path for path in folder.glob("[!.]*") if path.is_file()]


if __name__ == "__main__":
    raise SystemExit(publish(sys.argv[1:]))
