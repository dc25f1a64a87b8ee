"""Recompute every notebook from nothing, and report the verdicts that differ from the committed."""

import os
import pkgutil
import shutil
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

import joblib
import pandas as pd

from paperlib import papers
from paperlib.course.execution import parameters, run_one
from paperlib.course.notebooks import lessons, read_notebook
from paperlib.experiments.runner import Experiment, run
from paperlib.files import RECORD, ROOT
from paperlib.outputs import Outputs

OUT = ROOT / "build" / "reproduction"
FINISHED = OUT / "finished"
LEDGER = OUT / "tables" / "ledger.csv"


def reproduce() -> int:
    """Start afresh, or resume an interrupted reproduction; returns the exit status."""
    if FINISHED.exists():
        discarded = OUT.with_name("reproduction.old")  # a half-deleted folder must not be resumed
        shutil.rmtree(discarded, ignore_errors=True)
        shutil.rmtree(OUT.rename(discarded))
    elif OUT.exists():
        print(f"Resuming the reproduction in {OUT}")
    os.environ["PAPERLIB_RECORD"] = "0"
    if not recompute():
        return 1
    FINISHED.touch()
    print(f"The notebooks, their figures and their tables are in {OUT}")
    if (committed := RECORD / LEDGER.name).exists():
        print("\n".join(differences(committed, LEDGER)) or "Every verdict is as committed.")
    else:
        print("There is no committed ledger to compare the verdicts with.")
    return 0


def recompute() -> bool:
    """Keep every core busy: the lessons that need no experiment, the experiments, and the rest."""
    waiting = [path for path in lessons() if "recompute" in parameters(read_notebook(path))]
    if not side_by_side(save_lesson, [path for path in lessons() if path not in waiting]):
        return False
    for experiment in experiments():
        print(run(experiment, out=OUT).provenance, flush=True)
    return side_by_side(save_lesson, waiting[::-1])  # the last is the longest


def save_lesson(path: Path) -> None:
    outputs, pages = Outputs(OUT, f"run {path.name}"), {lesson.stem for lesson in lessons()}
    run_one(path, read_notebook(path), {"out": str(OUT)}, outputs, pages)


def side_by_side(job: Callable[[Path], None], notebooks: list[Path]) -> bool:
    """Do a job on each notebook, up to four at a time. Did all succeed?"""
    workers, waiting, errors = min(joblib.cpu_count(), 4), notebooks[::-1], []
    running: dict[Future[None], Path] = {}
    with ProcessPoolExecutor(workers, get_context("spawn"), _without_bars) as pool:
        while waiting or running:
            while waiting and len(running) < workers:  # a queued job would start despite Ctrl-C
                path = waiting.pop()
                running[pool.submit(job, path)] = path
            for done in wait(running, return_when=FIRST_COMPLETED).done:
                path, error = running.pop(done), done.exception()
                errors.append(error)
                print(f"FAILED: {error}" if error else f"Finished {path.stem}", flush=True)
    return not any(errors)


def _without_bars() -> None:
    os.environ["PAPERLIB_PROGRESS"] = "0"


def experiments() -> list[Experiment]:
    """Every experiment that the record holds."""
    modules = pkgutil.walk_packages(papers.__path__, "paperlib.papers.")
    lists = [getattr(import_module(module.name), "EXPERIMENTS", ()) for module in modules]
    return [build() for builders in lists for build in builders]


def differences(committed: Path, reproduced: Path) -> list[str]:
    """A line for each verdict that two ledgers do not share."""
    old, new = (
        pd.read_csv(path, dtype=str, keep_default_na=False)
        .set_index("id")[["verdict", "controls"]]
        .stack()
        .to_dict()
        for path in (committed, reproduced)
    )
    return [
        f"DIFFERS {key[0]}, {key[1]}: committed {old.get(key)!r}, reproduced {new.get(key)!r}"
        for key in old | new
        if old.get(key) != new.get(key)
    ]


if __name__ == "__main__":
    try:
        raise SystemExit(reproduce())
    except KeyboardInterrupt:
        raise SystemExit("Interrupted. Run it again to resume.") from None
