"""The one experiment runner: read the record if it applies, else compute, resumably."""

import json
import os
import platform
import re
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any, NamedTuple
from uuid import uuid4

import numpy as np
from numpy.typing import ArrayLike, NDArray

import paperlib
from paperlib.checks import flag, whole_number
from paperlib.compiled.sources import PACKAGE, fingerprint
from paperlib.experiments import record
from paperlib.experiments.digests import Digest, file_digest
from paperlib.experiments.progress import progress_bar
from paperlib.experiments.record import Row, to_json
from paperlib.files import RECORD, write_atomically

if TYPE_CHECKING:
    import pandas as pd

MAX_RUNS = 1_000_000  # in one experiment, over all its cases
MAX_JOBS = 1024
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
    the arrays that `function` loads. `modules` names paperlib modules that it reaches other than
    by importing them; optimisers named in a case or a setting are found without it.
    """

    name: str
    function: Callable[[Row, RunSeed], Row]
    cases: Sequence[Row]
    runs: int = 30
    seed: int = 0
    settings: Row = field(default_factory=dict)
    data: Mapping[str, Any] = field(default_factory=dict)
    modules: Sequence[str] = ()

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
        parameters = {k: getattr(self, k) for k in ("name", "runs", "seed", "settings", "cases")}
        words = to_json(parameters).lower()
        methods = [path.stem for path in (PACKAGE / "optimizers").glob("[!._]*.py")]
        modules = [f"paperlib.optimizers.{name}" for name in methods if f'"{name}"' in words]
        if (home := getattr(self.function, "__module__", "")).startswith("paperlib."):
            modules.append(home)
            function = f"{home}.{getattr(self.function, '__qualname__', '')}"
        else:
            function = _digest("function", self.function)
        if "<" in function:  # the source does not show what a closure holds
            raise ValueError(f"{function} must be a module-level function: pass it settings")
        modules = sorted({__name__, *modules, *self.modules})
        about = parameters | {
            "data": {name: _digest(name, value) for name, value in self.data.items()},
            "function": function,
            "modules": modules,
            "source": fingerprint(*modules),
            "format": record.FORMAT,
        }
        return {"key": record.sha256(to_json(about, sort_keys=True))[:16], **about}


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
    if n_jobs is not None and whole_number("n_jobs", n_jobs, -MAX_JOBS, MAX_JOBS) == 0:
        raise ValueError("n_jobs must be a number of workers, or -1 for all cores, not 0")
    about = experiment.describe()
    stem, total = _stem(about), experiment.runs * len(experiment.cases)
    what = f"{total:,} run{'s' * (total > 1)} of {experiment.name}"
    places = []
    if os.environ.get("PAPERLIB_RECORD") != "0":
        places.append((RECORD, f"Read {what} from the committed record."))
    if out is not None:
        out = Path(out).expanduser().resolve()
        places.append((out / "results", f"Reused {what}, computed earlier in the output folder."))
    for folder, sentence in [] if flag("recompute", recompute) else places:
        if (rows := record.read(folder / f"{stem}.csv", about["key"])) and _inputs_hold(rows):
            return Results(_table(rows), sentence)

    done: dict[int, Row] = {}
    with ExitStack() as stack:
        if out is not None:
            done, journal = _resume(out, stem)
            stack.enter_context(journal)
        kept = len(done)
        # Run by run across the cases, so that joblib's batches mix quick runs with slow ones.
        todo = sorted(set(range(total)) - done.keys(), key=lambda i: (i % experiment.runs, i))
        advance = stack.enter_context(progress_bar(experiment.name, total, kept))
        for index, text in stack.enter_context(closing(_compute(experiment, about, todo, n_jobs))):
            done[index] = json.loads(text)
            if out is not None and not done[index].get("error"):
                journal.write(record.journal_line(index, text))
                journal.flush()
            advance()

    rows = _rows(experiment, done)
    if out is not None and not any(row.get("error") for row in rows):
        versions = {name: version(name) for name in ("numpy", "scipy", "numba", "scikit-learn")}
        versions |= {"paperlib": paperlib.__version__, "python": platform.python_version()}
        text = record.encode(rows, about | {"versions": versions})
        write_atomically(out / "results" / f"{stem}.csv", text)
        _discard(_journals(out, stem))
    resumed = f"Resumed {what}: {kept:,} kept from earlier, {total - kept:,} computed now."
    return Results(_table(rows), resumed if kept else f"Computed {what}.")


def recorded(experiment: Experiment) -> "pd.DataFrame":
    """The committed runs of an experiment. Never computes: a stale record is a LookupError."""
    about = experiment.describe()
    if rows := record.read(RECORD / f"{_stem(about)}.csv", about["key"]):
        return _table(rows)
    raise LookupError(
        f"data/results/{_stem(about)}.csv is missing or damaged. If the parameters, data or source "
        f"of {experiment.name} have changed, refresh the record with `make publish`."
    )


def rerun(experiment: Experiment, index: Iterable[int], n_jobs: int | None = 1) -> "pd.DataFrame":
    """Compute afresh the rows of an experiment's table that have these row numbers."""
    last = experiment.runs * len(experiment.cases) - 1
    todo = sorted({whole_number("index", i, 0, last) for i in index})
    done = {i: json.loads(t) for i, t in _compute(experiment, experiment.describe(), todo, n_jobs)}
    # The case columns take their types from all the cases, as in the whole table.
    firsts: dict[int, Row] = {i: {} for i in range(0, last + 1, experiment.runs)}
    cases = _table(_rows(experiment, firsts)).drop(columns="run")
    chosen = cases.iloc[[i // experiment.runs for i in todo]].set_axis(todo)
    return _table(_rows(experiment, done)).set_axis(todo).assign(**chosen)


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


def _stem(about: Row) -> str:
    return f"{about['name']}-{about['key']}"


def _digest(name: str, value: Any) -> str:
    digest = value if isinstance(value, Digest) else Digest(value)
    if digest.opaque:
        raise TypeError(
            f"runs cannot be stored: {name} uses a {digest.opaque[0]} object, in which a change "
            "could not be noticed. Create that object inside the function that uses it."
        )
    return digest.text


def _inputs_hold(rows: Iterable[Row]) -> bool:
    """Whether the files that the runs say they read are unchanged."""
    files = {pair for row in rows for pair in (row.get("files_read") or {}).items()}
    return all(file_digest(path) == digest for path, digest in files)


def _journals(out: Path, stem: str) -> list[Path]:
    return sorted((out / "unfinished").glob(f"{stem}.*"))


def _discard(journals: list[Path]) -> None:
    for path in journals:
        with suppress(OSError):
            path.unlink()


def _resume(out: Path, stem: str) -> tuple[dict[int, Row], Any]:
    """The runs finished so far, and a journal that only this process writes."""
    journals = _journals(out, stem)
    done = {i: row for path in journals for i, row in record.read_journal(path).items()}
    if not _inputs_hold(done.values()):
        done = {}
        _discard(journals)
    try:
        for folder in ("results", "unfinished"):
            (out / folder).mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=out / "results").close()
        return done, (out / "unfinished" / f"{stem}.{uuid4().hex}").open("xb")
    except OSError as error:
        raise type(error)(f"cannot write to the output folder {out}: {error.strerror}") from None


def _rows(experiment: Experiment, done: dict[int, Row]) -> list[Row]:
    blank = dict.fromkeys(record.names(list(experiment.cases)))
    return [
        {**blank, **experiment.cases[i // experiment.runs], "run": i % experiment.runs, **done[i]}
        for i in sorted(done)
    ]


def _table(rows: list[Row]) -> "pd.DataFrame":
    """Rows of JSON values as a table, the same whether they were computed or read."""
    import pandas as pd

    columns = {name: [row.get(name) for row in rows] for name in record.names(rows)}
    for name in list(columns)[list(columns).index("run") :]:
        columns[name] = [np.array(c) if isinstance(c, list) else c for c in columns[name]]
    return pd.DataFrame(columns)


def _compute(experiment: Experiment, about: Row, todo: list[int], n_jobs: int | None) -> Any:
    """A generator of (row number, outcome as JSON), in the order in which they finish."""
    from joblib import Parallel, delayed
    from joblib.parallel import get_active_backend

    if n_jobs is None:
        n_jobs = get_active_backend()[1] or -1
    parallel = Parallel(
        int(n_jobs),
        "sequential" if n_jobs == 1 else None,
        return_as="generator_unordered",
        initializer=_follow,
        initargs=(os.getpid(), os.getcwd()),  # joblib replaces its workers when these change
    )
    job = experiment.function, experiment.settings, tuple(about["modules"]), about["source"]
    runs, one = experiment.runs, delayed(_one_run)
    seeds = ((i, RunSeed(experiment.seed, experiment.cases[i // runs], i % runs)) for i in todo)
    return parallel(one(job, i, seed) for i, seed in seeds)


_source = cache(fingerprint)


def _one_run(job: tuple[Any, ...], index: int, seed: RunSeed) -> tuple[int, str]:
    function, settings, modules, source = job
    if _source(*modules) != source:
        raise RuntimeError("a worker has different paperlib source: update and restart the workers")
    try:
        outcome = function(settings | seed.case, seed)
        if clash := outcome.keys() & {"run", *seed.case}:
            raise ValueError(f"a run's result may not reuse the column name {min(clash)!r}")
        return index, to_json(outcome)
    except Exception as error:
        error.add_note(f"In run {seed.run} of {seed.case}, with seed {seed.own}.")
        raise


def _follow(parent: int, _folder: str) -> None:
    """End this worker process if its parent is killed, which joblib would take minutes to do."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
