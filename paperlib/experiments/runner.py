"""The one experiment runner: read the record if it applies, else compute what is not yet kept."""

import json
import os
import re
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from uuid import uuid4

import numpy as np
from numpy.typing import ArrayLike, NDArray

from paperlib.checks import flag, whole_number
from paperlib.experiments import record
from paperlib.experiments.identity import Identity
from paperlib.experiments.progress import progress_bar
from paperlib.experiments.reach import optimizers_in, reach
from paperlib.experiments.record import Row, as_table, to_json
from paperlib.experiments.store import Store
from paperlib.experiments.workers import Workers
from paperlib.files import RECORD

if TYPE_CHECKING:
    import pandas as pd

MAX_RUNS = 1_000_000  # in one experiment, over all its cases
CHECKPOINTS = 50
Folder = str | os.PathLike[str]


class RunSeed(NamedTuple):
    """The source of one run's seeds: ints that NumPy and scikit-learn both accept."""

    experiment: int
    case: Row
    run: int

    @property
    def own(self) -> int:
        """This run's seed, from the experiment's seed, the whole case and the run's number."""
        return self._from("own", self.case)

    def shared_by(self, *entries: str) -> int:
        """A seed common to this run of all the cases that agree in `entries`, such as "problem"."""
        return self._from("shared", {entry: self.case[entry] for entry in entries})

    def _from(self, use: str, identity: Row) -> int:
        text = to_json([use, self.experiment, identity, self.run], sort_keys=True)
        return int(record.sha256(text)[:8], 16)


@dataclass(frozen=True, eq=False)
class Experiment:
    """`runs` calls of `function(settings | case, seed)` for each case, each giving a dict.

    A case says which problem and method; its entries become columns and decide its seeds.
    `settings` is common to all cases. `data` holds whatever else the results depend on, such as
    the arrays that `function` loads. `modules` names paperlib modules that it reaches without
    naming them. `user_code(case)` gives the user's own objects that one case runs, or None.
    `notes` are stored with the runs, and do not affect them.
    """

    name: str
    function: Callable[[Row, RunSeed], Row]
    cases: Sequence[Row]
    runs: int = 30
    seed: int = 0
    settings: Row = field(default_factory=dict)
    data: Mapping[str, Any] = field(default_factory=dict)
    modules: Sequence[str] = ()
    user_code: Callable[[Row], Any] = lambda case: None
    notes: Row = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w-]{0,99}", self.name):
            raise ValueError(f"name must be up to 100 letters, digits, _ and -, not {self.name!r}")
        runs = whole_number("runs", self.runs, 1, MAX_RUNS)
        whole_number("runs × cases", runs * len(self.cases), 1, MAX_RUNS)
        seed = whole_number("seed", self.seed, 0, 2**128)
        cases, settings = json.loads(to_json([list(self.cases), self.settings]))
        if len({to_json(case, sort_keys=True) for case in cases}) < len(cases):
            raise ValueError(f"{self.name} has the same case twice, which would repeat its runs")
        vars(self).update(runs=runs, seed=seed, cases=cases, settings=settings)

    def describe(self) -> Row:
        """Everything that the results depend on, and `key`, its hash."""
        return _plan(self).about


class _Plan(NamedTuple):
    about: Row  # a stored file's header, whose `cells` has a hash for each case
    library: set[str]  # the paperlib definitions from which all that the runs use is reached
    modules: set[Any]  # the user's modules
    to_replay: list[int]  # the cases that run a user's code


def _plan(experiment: Experiment) -> _Plan:
    function, home = experiment.function, getattr(experiment.function, "__module__", "")
    ours = home.startswith("paperlib.")
    if ours and "<" in getattr(function, "__qualname__", ""):  # its source does not show its state
        raise ValueError(f"{function} must be a module-level function: pass it settings")
    code, data = Identity(function), {k: Identity(v) for k, v in experiment.data.items()}
    common = {
        "seed": experiment.seed,
        "settings": experiment.settings,
        "data": {name: identity.digest for name, identity in data.items()},
        "function": f"{home}.{getattr(function, '__qualname__', '')}" if ours else code.digest,
    }
    shared = {f"{__name__}.RunSeed", *experiment.modules, *optimizers_in(to_json(common))}
    shared = shared.union(code.library, *(identity.library for identity in data.values()))
    library, modules, cells, to_replay = set(shared), set(code.modules), [], []
    sources: dict[frozenset[str], str] = {}
    for number, case in enumerate(experiment.cases):
        own = Identity(users := experiment.user_code(case))
        uses = frozenset(shared | own.library | optimizers_in(to_json(case)))
        if uses not in sources:
            sources[uses] = reach(uses)[0]
        cells.append(_hash([common, case, own.digest, sources[uses]]))
        library |= uses
        modules |= own.modules
        if users is not None or not ours:
            to_replay.append(number)
    source, homes = reach(library)
    about = {
        "key": _hash([experiment.name, experiment.runs, cells, record.FORMAT]),
        **{"name": experiment.name, "runs": experiment.runs, "cases": experiment.cases, **common},
        **{"modules": homes, "source": source, "format": record.FORMAT, "cells": cells},
        "notes": experiment.notes,
    }
    return _Plan(about, library, modules, to_replay)


def _hash(value: Any) -> str:
    return record.sha256(to_json(value, sort_keys=True))[:16]


class Results(NamedTuple):
    table: "pd.DataFrame"  # one row per run: the case's entries, `run`, then the function's
    provenance: str  # a sentence: read, reused, resumed or computed


def run(
    experiment: Experiment,
    *,
    out: Folder | None = None,
    recompute: bool = False,
    n_jobs: int | None = None,
) -> Results:
    """An experiment's runs, from the committed record, from `out`, or computed and kept in `out`.

    `recompute` ignores finished results, but still resumes unfinished ones. `n_jobs` defaults to
    that of an enclosing `joblib.parallel_config`, or else to all cores.
    """
    return Results(*run_and_store(experiment, out, recompute, n_jobs)[:2])


def run_and_store(
    experiment: Experiment, out: Folder | None, recompute: bool, n_jobs: int | None
) -> tuple["pd.DataFrame", str, Path | None]:
    """As `run`, and also the file that holds the runs, if any does."""
    plan, runs = _plan(experiment), experiment.runs
    workers, total = _workers(experiment, plan, n_jobs), runs * len(experiment.cases)
    what = f"{total:,} run{'s' * (total > 1)} of {experiment.name}"
    use_record = not flag("recompute", recompute) and os.environ.get("PAPERLIB_RECORD") != "0"
    if use_record and (rows := record.read(path := _in_record(plan.about), plan.about["key"])):
        return as_table(rows), f"Read {what} from the committed record.", path

    store = Store(out, plan.about, recompute)
    cells, changed = _choose_cells(experiment, plan, store, workers)
    done = {
        number * runs + run: outcome
        for number, cell in enumerate(cells)
        for run, outcome in store.runs.get(cell, {}).items()
        if run < runs
    }
    kept = len(done)
    # Run by run across the cases, so that joblib's batches mix quick runs with slow ones.
    todo = sorted(set(range(total)) - done.keys(), key=lambda i: (i % runs, i))
    with (
        store.journal(needed=bool(todo)) as note,
        progress_bar(experiment.name, total, kept) as advance,
        closing(_compute(experiment, workers, todo)) as outcomes,
    ):
        for index, text in outcomes:
            done[index] = json.loads(text)
            if not done[index].get("error"):
                note(cells[index // runs], index % runs, text)
            advance()

    rows = _rows(experiment, done)
    if kept == total:
        sentence = f"Reused {what}, computed earlier in the output folder."
    elif kept:
        sentence = f"Resumed {what}: {kept:,} kept from earlier, {total - kept:,} computed now."
    else:
        sentence = f"Computed {what}."
    if changed:
        sentence += f" In {changed:,} of {len(cells):,} cases a stored run did not repeat."
    return as_table(rows), sentence, store.finish(cells, rows)


def _choose_cells(
    experiment: Experiment, plan: _Plan, store: Store, workers: Workers
) -> tuple[list[str], int]:
    """The name under which each case's runs are kept, and how many cases have changed.

    A user's code may depend on anything, so each behaviour of it gets a cell of its own,
    HASH-VERSION. A stored cell is continued only if its first run comes out the same today.
    """
    cells = list(plan.about["cells"])
    stored = {number: store.versions(cells[number]) for number in plan.to_replay}
    firsts = {(n, min(store.runs[cell])) for n, versions in stored.items() for cell in versions}
    tasks = [((n, run), RunSeed(experiment.seed, experiment.cases[n], run)) for n, run in firsts]
    today = {key: _behaviour(json.loads(text)) for key, text in workers.compute(sorted(tasks))}
    changed = 0
    for number, versions in stored.items():
        cells[number] += f"-{uuid4().hex[:8]}"
        for cell in versions:
            run = min(store.runs[cell])
            if _behaviour(store.runs[cell][run]) == today[number, run]:
                cells[number] = cell
                break
        else:
            changed += bool(versions)
    return cells, changed


def _behaviour(outcome: Row) -> str:
    """What a replay must repeat. A stored row has None for whatever its run did not return."""
    return _hash({k: v for k, v in outcome.items() if k != "seconds" and v is not None})


def recorded(experiment: Experiment) -> "pd.DataFrame":
    """The committed runs of an experiment. Never computes: a stale record is a LookupError."""
    about = experiment.describe()
    if rows := record.read(_in_record(about), about["key"]):
        return as_table(rows)
    raise LookupError(
        f"data/results/{_in_record(about).name} is missing or damaged. If the parameters, data or "
        f"source of {experiment.name} have changed, refresh the record with `make publish`."
    )


def rerun(experiment: Experiment, index: Iterable[int], n_jobs: int | None = 1) -> "pd.DataFrame":
    """Compute afresh the rows of an experiment's table that have these row numbers."""
    last = experiment.runs * len(experiment.cases) - 1
    todo = sorted({whole_number("index", i, 0, last) for i in index})
    workers = _workers(experiment, _plan(experiment), n_jobs)
    done = {i: json.loads(text) for i, text in _compute(experiment, workers, todo)}
    # The case columns take their types from all the cases, as in the whole table.
    firsts: dict[int, Row] = {i: {} for i in range(0, last + 1, experiment.runs)}
    cases = as_table(_rows(experiment, firsts)).drop(columns="run")
    chosen = cases.iloc[[i // experiment.runs for i in todo]].set_axis(todo)
    return as_table(_rows(experiment, done)).set_axis(todo).assign(**chosen)


def checkpoints(length: int) -> NDArray[np.int64]:
    """Where `curve` samples a history of this length: evenly, with the first and last entries."""
    return np.linspace(0, length - 1, min(length, CHECKPOINTS)).round().astype(np.int64)


def curve(history: ArrayLike, digits: int = 3) -> NDArray[np.float64]:
    """A history made small enough to store: at most 50 checkpoints, of a few digits each."""
    values = np.asarray(history)
    return rounded(values[checkpoints(len(values))], digits)


def rounded(values: ArrayLike, digits: int = 6) -> NDArray[np.float64]:
    """An array, such as centres, to so many significant digits."""
    short = [float(f"{value:.{digits}g}") for value in np.ravel(values).tolist()]
    return np.reshape(short, np.shape(values))


def _in_record(about: Row) -> Path:
    return RECORD / f"{about['name']}-{about['key']}.csv"


def _workers(experiment: Experiment, plan: _Plan, n_jobs: int | None) -> Workers:
    return Workers(experiment.function, experiment.settings, plan.library, plan.modules, n_jobs)


def _compute(
    experiment: Experiment, workers: Workers, todo: list[int]
) -> Generator[tuple[int, str], None, None]:
    """The row number and the outcome of each run in `todo`."""
    seed, cases, runs = experiment.seed, experiment.cases, experiment.runs
    return workers.compute([(i, RunSeed(seed, cases[i // runs], i % runs)) for i in todo])


def _rows(experiment: Experiment, done: dict[int, Row]) -> list[Row]:
    blank = dict.fromkeys(record.names(list(experiment.cases)))
    return [
        {**blank, **experiment.cases[i // experiment.runs], "run": i % experiment.runs, **done[i]}
        for i in sorted(done)
    ]
