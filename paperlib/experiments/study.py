"""A study is an experiment that tries every method on every task, and survives a failed run."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any

from paperlib.checks import number, whole_number
from paperlib.experiments import record
from paperlib.experiments.record import Row
from paperlib.experiments.runner import Experiment, Folder, RunSeed, run_and_store
from paperlib.optimizers import MAX_EVALUATIONS

if TYPE_CHECKING:
    from paperlib.experiments.report import Comparison

OPTIMIZERS, CLUSTERERS = ("optimizer", "problem"), ("clusterer", "dataset")


class Study:
    """Calls `attempt(row, method, task, common, seed)`, which fills in the row of one run."""

    def __init__(
        self,
        attempt: Callable[..., None],
        columns: tuple[str, str],
        methods: Mapping[str, Any],
        tasks: Mapping[str, Any],
        common: Any,
    ) -> None:
        self.attempt, self.columns = attempt, columns
        self.methods, self.tasks, self.common = methods, tasks, common

    def parts(self, case: Row) -> tuple[Any, ...]:
        """All that one case uses."""
        method, task = (case[column] for column in self.columns)
        return self.attempt, self.methods[method], self.tasks[task], self.common

    def __call__(self, case: Row, seed: RunSeed) -> Row:
        attempt, *arguments = self.parts(case)
        row: Row = {}
        error = None
        with _stopwatch() as watch:
            try:
                attempt(row, *arguments, seed.own)
            except (Exception, SystemExit) as failure:
                error = f"{type(failure).__name__}: {failure}"
        return row | {"seed": seed.own, "error": error, "seconds": round(sum(watch), 6)}

    def run(
        self,
        notes: Row,
        *,
        runs: int,
        seed: int,
        n_jobs: int | None,
        floor: float,
        alpha: float,
        out: Folder | None,
        name: str,
        recompute: bool,
    ) -> "Comparison":
        """Run the study. `notes` are what its report needs beside the runs."""
        from paperlib.experiments.report import Comparison
        from paperlib.statistics import level

        floor, alpha = number("floor", floor, 0), level(alpha)
        first, second = self.columns
        cases = [{first: method, second: task} for task in self.tasks for method in self.methods]
        experiment = Experiment(name, self, cases, runs, seed, user_code=self.parts, notes=notes)
        table, provenance, file = run_and_store(experiment, out, recompute, n_jobs)
        result = Comparison.of(table, notes, provenance, file, floor, alpha)
        if len(failed := result.failures):
            one = failed.iloc[0]
            warnings.warn(
                f"{len(failed)} of {len(table)} runs failed and rank worst; .failures lists them. "
                f"The first: {one[first]} on {one[second]}, seed {one.seed}: {one.error}",
                stacklevel=3,
            )
        return result


def load_study(
    path: Folder, *, floor: float = 0.0, alpha: float = 0.05, max_evaluations: int | None = None
) -> "Comparison":
    """The study in a file that `compare` or `compare_clusterers` wrote. Nothing is run.

    `floor` and `alpha` are as in `compare`, and are not stored. A file of version 0.1.0 has no `x`,
    `seconds`, `improvements` or minima, and does not state its budget. That is then
    `max_evaluations`, or else the most that any run spent.
    """
    from paperlib.experiments.report import Comparison
    from paperlib.statistics import level

    file = Path(path).expanduser()
    if file.is_dir():
        inside = sorted(str(one) for one in (*file.glob("*.csv"), *file.glob("results/*.csv")))
        raise ValueError(f"{file} is a folder; name a file: {', '.join(inside) or 'it has none'}")
    about, rows = record.load(file)
    table = record.as_table(rows).drop(columns="files_read", errors="ignore")
    if tuple(table.columns[:2]) not in (OPTIMIZERS, CLUSTERERS) or "error" not in table:
        raise ValueError(
            f"{file.name} holds an experiment, but not one of compare or compare_clusterers: "
            "read it with pandas.read_csv(path, skiprows=2)"
        )
    notes = about.get("notes", {})
    if "curve" in table:  # such a file holds each curve's excess over its final value
        table["curve"] = [row.best + row.curve for row in table.itertuples()]
        spent = table.evaluations.max()
        budget = spent if max_evaluations is None else max_evaluations
        notes = {"budget": whole_number("max_evaluations", budget, spent, MAX_EVALUATIONS)}
    provenance = f"Loaded {len(table):,} runs of {about['name']} from {file.name}."
    return Comparison.of(table, notes, provenance, file, number("floor", floor, 0), level(alpha))


def labelled(what: str, methods: Any) -> Mapping[str, Any]:
    """`methods`, if it is a dict of label: method."""
    if not isinstance(methods, Mapping) or not methods:
        raise TypeError(f"{what} must be a dict with at least one entry, of label: method")
    return by_name(what, list(methods.items()))


def by_name(what: str, pairs: list[tuple[Any, Any]]) -> dict[str, Any]:
    """(name, value) pairs as a dict, if each has a name of its own."""
    if not pairs:
        raise ValueError(f"{what} is empty")
    for name, count in Counter(name for name, _ in pairs).items():
        if not isinstance(name, str) or count > 1:
            raise ValueError(f"each of the {what} needs its own name, as text; not so {name!r}")
    return dict(pairs)


@contextmanager
def _stopwatch() -> Iterator[list[float]]:
    """Afterwards, a list that sums to the block's time, without the time spent compiling."""
    from numba.core.event import install_timer

    times = [-perf_counter()]
    with install_timer("numba:compiler_lock", lambda compiling: times.append(-compiling)):
        yield times
    times.append(perf_counter())
