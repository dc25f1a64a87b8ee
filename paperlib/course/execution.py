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
from paperlib.course.book import lessons, read_notebook, tagged, to_html
from paperlib.course.parameters import coerce, literals, output_folder
from paperlib.files import write_atomically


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
    defaults = {
        path: literals("\n".join(cell.source for cell in nb.cells if tagged(cell, "parameters")))
        for path, nb in notebooks.items()
    }
    for name in given:
        require_known("parameter", name, sorted(set().union(*defaults.values())))
    out = out or Path(given.get("out", "build"))
    wanted = {**switches, **given, "out": out}
    settings = {
        path: {name: coerce(name, wanted[name], own[name]) for name in wanted if name in own}
        for path, own in defaults.items()
    }
    out = output_folder(out)
    for path in notebooks:
        copy = out / path.name
        if copy.exists() and (
            copy.samefile(path) or "papermill" not in read_notebook(copy).metadata
        ):
            raise ValueError(f"the run would replace your notebook {copy}: choose another --out")

    pages = {path.stem for path in notebooks}
    for count, (path, notebook) in enumerate(notebooks.items(), 1):
        print(f"[{count}/{len(notebooks)}] {path.stem}", flush=True)
        copy = out / path.name
        copy.with_suffix(".html").unlink(missing_ok=True)  # after a failure it would look current
        execute(notebook, settings[path], copy)
        page = to_html(read_notebook(copy), path, pages)
        write_atomically(copy.with_suffix(".html"), page)
        print(f"      wrote {copy} and {copy.with_suffix('.html')}", flush=True)
    print(f"The notebooks, their figures and their tables are in {out.resolve()}")


def find(name: str) -> Path:
    """The notebook that a number (4), a name (tlbo_kfcm, 04_tlbo_kfcm) or a file name means."""
    if name.endswith(".ipynb") and Path(name).is_file():
        return Path(name)
    known = {path.stem: path for path in lessons()}
    for stem, path in known.items():
        if name.zfill(2) in (path.name, *stem.split("_", 1)):
            return path
    require_known("notebook", name, known)
    return known[name]


def execute(notebook: NotebookNode, settings: dict[str, Any], copy: Path) -> None:
    """Execute a notebook in the current folder, and save it as `copy` even if a cell fails."""
    notebook = load_notebook_node(notebook)
    if settings:
        notebook = parameterize_notebook(notebook, settings, language="python")
    bar = {"bar_format": "      cell {n}/{total}{postfix}", "leave": False, "disable": None}
    manager = NotebookExecutionManager(notebook, progress_bar=bar)
    manager.notebook_start()
    try:
        _Client(
            manager, kernel_name="python3", kernel_manager_class=_ThisPython, coalesce_streams=True
        ).execute()
    except DeadKernelError:
        raise RuntimeError(f"{copy.stem}: the kernel died, perhaps for lack of memory") from None
    finally:
        manager.cleanup_pbar()
    manager.notebook_complete()
    write_atomically(copy, nbformat.writes(notebook))
    for cell in notebook.cells:
        if cell.metadata.papermill.get("exception"):
            source = cell.source.splitlines()
            excerpt = "\n".join(source[:4] + ["..."] * (len(source) > 4))
            error = cell.outputs[-1]
            raise RuntimeError(
                f"{copy.stem} failed in cell [{cell.execution_count}]:\n{indent(excerpt, '    ')}\n"
                f"{error.ename}: {error.evalue}\nThe traceback is in {copy}"
            )
