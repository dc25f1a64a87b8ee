"""An experiment's progress bar, shown only where a person is watching."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from typing import Any


@contextmanager
def progress_bar(name: str, total: int, kept: int) -> Iterator[Callable[[], Any]]:
    """A bar in a terminal or a live notebook, which leaves nothing behind."""
    from tqdm import tqdm

    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    kernel = getattr(shell, "kernel", None)
    # Only a front end with a person at it offers to answer input(): papermill and nbval do not.
    watched = kernel.get_parent()["content"].get("allow_stdin") if kernel else sys.stderr.isatty()
    if kept == total or not watched or os.environ.get("PAPERLIB_PROGRESS") == "0":
        yield lambda: None
        return
    with ExitStack() as stack:
        file: Any = sys.stderr
        if kernel:
            from IPython.display import display

            area = display({}, raw=True, display_id=True)
            stack.callback(area.update, {}, raw=True)
            show = lambda text: area.update({"text/plain": text.strip()}, raw=True)  # noqa: E731
            file = SimpleNamespace(write=show, flush=lambda: None, encoding="utf-8")
        bar = tqdm(desc=name, total=total, initial=kept, unit="run", leave=False, file=file)
        yield stack.enter_context(bar).update
