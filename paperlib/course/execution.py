"""Finding notebooks and executing them through papermill."""

import sys
from pathlib import Path
from subprocess import DEVNULL
from textwrap import indent
from typing import Any

import nbformat
import zmq
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from papermill.clientwrap import PapermillNotebookClient
from papermill.engines import NotebookExecutionManager
from papermill.iorw import load_notebook_node
from papermill.parameterize import parameterize_notebook

from paperlib.checks import require_known
from paperlib.course.notebooks import lessons, read_notebook, tagged
from paperlib.course.page import to_html
from paperlib.course.parameters import coerce, literals, output_folder
from paperlib.outputs import Outputs


class _ThisPython(AsyncKernelManager):
    """Looks in no kernel folder, so that `python3` means the interpreter that is running."""

    def __init__(self, **options: Any) -> None:
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)
        if zmq.has("curve"):
            self.transport_encryption = "auto"

    async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
        # A cell's errors reach the notebook. These streams add only stopped workers' noise.
        await super().start_kernel(stdout=DEVNULL, stderr=DEVNULL, **options)


class _Client(PapermillNotebookClient):
    """In a terminal, shows a running experiment's progress beside the count of cells."""

    def execute_cell(self, cell: NotebookNode, *args: Any, **options: Any) -> NotebookNode:
        # The runner draws its bar only for a front end that offers input, as a person's does.
        self.kc.allow_stdin = sys.stderr.isatty() and "input(" not in cell.source
        return super().execute_cell(cell, *args, **options)

    def process_message(self, message: dict[str, Any], *args: Any) -> NotebookNode | None:
        if message["msg_type"] == "update_display_data":
            self.nb_man.pbar.set_postfix_str(message["content"]["data"].get("text/plain", ""))
        return super().process_message(message, *args)


def run(
    names: list[str], given: dict[str, str], switches: dict[str, bool], out: Path | None
) -> None:
    """Check the whole request, then execute each notebook and save it with an HTML copy.

    Each of `given` and `switches` goes to the notebooks that have it; some notebook must have
    each of `given`.
    """
    notebooks = {path: read_notebook(path) for path in [*map(find, names)] or lessons()}
    defaults = {path: parameters(notebook) for path, notebook in notebooks.items()}
    for name in given:
        require_known("parameter", name, sorted(set().union(*defaults.values())))
    out = out or Path(given.get("out", "build"))
    wanted = {**switches, **given, "out": out}
    settings = {
        path: {name: coerce(name, wanted[name], own[name]) for name in wanted if name in own}
        for path, own in defaults.items()
    }
    out = output_folder(out)
    stems = [path.stem.casefold() for path in notebooks]
    if twins := [str(path) for path in notebooks if stems.count(path.stem.casefold()) > 1]:
        raise ValueError(
            f"the outputs of {' and '.join(twins)} would have the same name. Rename one, or run "
            "each with its own --out"
        )
    outputs = {path: Outputs(out, f"run {path.name}", notebooks) for path in notebooks}
    for path in notebooks:
        outputs[path].require_free({path.name: None, f"{path.stem}.html": None})

    pages = {path.stem for path in notebooks}
    for count, (path, notebook) in enumerate(notebooks.items(), 1):
        print(f"[{count}/{len(notebooks)}] {path.stem}", flush=True)
        files = run_one(path, notebook, settings[path], outputs[path], pages)
        print("      wrote", " and ".join(str(out / name) for name in files), flush=True)
    print(f"The notebooks, their figures and their tables are in {out.resolve()}")


def run_one(
    path: Path, notebook: NotebookNode, settings: dict[str, Any], outputs: Outputs, pages: set[str]
) -> list[str]:
    """Execute a notebook, and name the files saved. Its HTML copy links to those of `pages`."""
    outputs.retire()
    executed = execute(notebook, settings, path.stem)
    files = {path.name: nbformat.writes(executed)}
    if error := failure(executed):
        outputs.write(files)
        raise RuntimeError(f"{path.stem} {error}\nThe traceback is in {outputs.folder / path.name}")
    files[f"{path.stem}.html"] = to_html(executed, path, pages)
    outputs.write(files)
    return list(files)


def parameters(notebook: NotebookNode) -> dict[str, Any]:
    """The values in a notebook's parameters cell."""
    return literals("\n".join(cell.source for cell in notebook.cells if tagged(cell, "parameters")))


def find(name: str) -> Path:
    """The notebook that a number (4), a name (tlbo_kfcm, 04_tlbo_kfcm) or a file name means."""
    if name.endswith(".ipynb") and Path(name).is_file():
        return Path(name).parent.resolve() / Path(name).name
    known = {path.stem: path for path in lessons()}
    for stem, path in known.items():
        if name.zfill(2) in (path.name, *stem.split("_", 1)):
            return path
    require_known("notebook", name, known)
    return known[name]


def execute(notebook: NotebookNode, settings: dict[str, Any], name: str) -> NotebookNode:
    """The notebook executed in the current folder, as far as its first `failure`."""
    notebook = load_notebook_node(notebook)
    if settings:
        notebook = parameterize_notebook(
            notebook, settings, kernel_name="python3", language="python"
        )
    bar = {"bar_format": "      cell {n}/{total}{postfix}", "leave": False, "disable": None}
    manager = NotebookExecutionManager(notebook, progress_bar=bar)
    manager.notebook_start()
    try:
        _Client(
            manager, kernel_name="python3", kernel_manager_class=_ThisPython, coalesce_streams=True
        ).execute()
    except DeadKernelError:
        raise RuntimeError(f"{name}: the kernel died, perhaps for lack of memory") from None
    finally:
        manager.cleanup_pbar()
    manager.notebook_complete()
    return notebook


def failure(notebook: NotebookNode) -> str | None:
    """Where and why an executed notebook failed, if it did."""
    for cell in notebook.cells:
        if cell.metadata.papermill.get("exception"):
            source = cell.source.splitlines()
            excerpt = "\n".join(source[:4] + ["..."] * (len(source) > 4))
            error = cell.outputs[-1]
            return (
                f"failed in cell [{cell.execution_count}]:\n{indent(excerpt, '    ')}\n"
                f"{error.ename}: {error.evalue}"
            )
    return None
