"""What a comparison found: its tables, tests and figures."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from paperlib import statistics
from paperlib.checks import choice, number
from paperlib.experiments.record import Row
from paperlib.experiments.runner import Folder, checkpoints
from paperlib.experiments.targets import TARGETS, best_after, first_hits

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The result of `compare` or `compare_clusterers`. A failed run ranks below every other.

    `reference` is everywhere the label to compare with the rest: by default the first.

    Attributes
    ----------
    runs : a row per run: `optimizer`, `problem`, `run`, `best` (the objective's own value),
        `evaluations`, `outside`, `curve`, `seed`, `error`, `x`, `seconds` (without compiling) and
        `improvements`. For clusterers: `clusterer`, `dataset`, `run`, `score` or a column for each
        score, `seed`, `error` and `seconds`.
    checkpoints, minima : the evaluations at each entry of a `curve`; the known minima, by problem.
    provenance, file : whether the runs were computed, resumed or reused; where they are stored.
    """

    runs: pd.DataFrame  # its first four columns are the method, the task, the run and the value
    provenance: str
    floor: float
    alpha: float
    higher_is_better: bool
    checkpoints: Any = None
    minima: dict[str, float] = field(default_factory=dict)
    scores: Sequence[str] = ()  # the columns that `by` accepts
    file: Path | None = None

    @classmethod
    def of(
        cls,
        runs: pd.DataFrame,
        notes: Row,
        provenance: str,
        file: Path | None,
        floor: float,
        alpha: float,
    ) -> "Comparison":
        """The report on a study's table, and the notes that are stored with it."""
        if "budget" not in notes:
            scores = notes.get("scores", ["score"])
            return cls(runs, provenance, floor, alpha, True, scores=scores, file=file)
        marks = checkpoints(notes["budget"]) + 1
        runs["problem"] = [notes.get("titles", {}).get(name, name) for name in runs.problem]
        if "improvements" in runs:
            curves = [best_after(improvements, marks) for improvements in runs.improvements]
            runs.insert(6, "curve", pd.Series(curves))
            runs = runs[[*runs.columns[:7], "seed", "error", "x", "seconds", "improvements"]]
        return cls(runs, provenance, floor, alpha, False, marks, notes.get("minima", {}), file=file)

    def __repr__(self) -> str:
        return self.summary().to_string(float_format="{:.4g}".format)

    @property
    def failures(self) -> pd.DataFrame:
        """The runs that failed, with their seeds and errors."""
        return self.runs.loc[self.runs.error.notna(), [*self.runs.columns[:3], "seed", "error"]]

    def by(self, score: str) -> "Comparison":
        """The same clusterings, judged by another of their scores."""
        if not self.scores:
            raise ValueError("only a comparison of clusterers has scores to choose from")
        front = [*self.runs.columns[:3], choice("score", score, self.scores)]
        return replace(self, runs=self.runs[[*front, *self.runs.columns.drop(front)]])

    def summary(self) -> pd.DataFrame:
        """The mean, standard deviation, median, best and worst of each method on each task.

        Where a problem's minimum is known, these are errors: distances above that minimum.
        """
        errors = {cell: x - self.minima.get(cell[0], 0) for cell, x in self._losses().items()}
        with np.errstate(invalid="ignore"):
            rows = {
                cell: {
                    "mean": self._sign * x.mean(),
                    "sd": _deviation(x),
                    "median": self._sign * np.median(x),
                    "best": self._sign * x.min(),
                    "worst": self._sign * x.max(),
                    "failed": int(np.isinf(x).sum()),
                }
                for cell, x in errors.items()
            }
        index = pd.MultiIndex.from_tuples(list(rows), names=[self._task, self._method])
        return pd.DataFrame(list(rows.values()), index=index)

    def tests(self, reference: str | None = None) -> pd.DataFrame:
        """Rank-sum tests of the reference against each rival on each task, as one Holm family.

        `effect` is Cliff's delta, positive when the reference is better; `outcome` is its too.
        """
        reference, losses = self._reference(reference), self._losses()
        rows = [
            (task, rival, *statistics.rank_sum(x, losses[task, reference], self.floor)[1:])
            for (task, rival), x in losses.items()
            if rival != reference
        ]
        table = pd.DataFrame(rows, columns=[self._task, "rival", "p", "effect"])
        table["p_holm"] = statistics.holm(table.p) if rows else []
        decided = np.where(table.effect > 0, "win", "loss")
        table["outcome"] = np.where(table.p_holm <= self.alpha, decided, "tie")
        return table.set_index([self._task, "rival"])[["effect", "p", "p_holm", "outcome"]]

    def wins(self, reference: str | None = None) -> pd.DataFrame:
        """On how many tasks the reference wins, ties and loses against each rival."""
        outcome = self.tests(reference).outcome
        counts = {"wins": outcome == "win", "ties": outcome == "tie", "losses": outcome == "loss"}
        return pd.DataFrame(counts).groupby("rival", sort=False).sum()

    def medians(self) -> pd.DataFrame:
        """The median run, with a row per task and a column per method."""
        return self._wide(self.summary()["median"])

    def hitting_times(self, targets: ArrayLike = TARGETS) -> pd.DataFrame:
        """The evaluation at which each run's error first fell to each target; infinity if never.

        Where no minimum is known, errors are measured from the best value that any run found.

        A run's `improvements` are rows of (evaluation, value). Of more than 300, it keeps the first
        to reach each error 10^(k/5) from 1e-20 to 1e20, and the one standing at each checkpoint, so
        a target between those levels may read as late as the next. Where no minimum is known, the
        levels are measured from the run's own best value.
        """
        if "improvements" not in self.runs:
            raise ValueError("these runs hold no improvements: they are of clusterers, or of 0.1.0")
        levels = [number("a target", target) for target in np.ravel(targets)]
        lowest = self.runs.groupby("problem").best.min().to_dict() | self.minima
        hits = [
            first_hits(r.improvements, lowest[r.problem], levels) for r in self.runs.itertuples()
        ]
        index = pd.MultiIndex.from_frame(self.runs.iloc[:, :3])
        return pd.DataFrame(np.array(hits), index, pd.Index(levels, name="target"))

    def expected_running_times(self, target: float = 1e-8) -> pd.DataFrame:
        """The evaluations that all runs spent short of a target error, for each that reached it.

        A failed run counts as the whole budget.
        """
        hits = self.hitting_times([target]).to_numpy()[:, 0]
        in_all = self.runs.evaluations.where(self.runs.error.isna(), self.checkpoints[-1])
        runs = self.runs.assign(spent=np.minimum(hits, in_all), reached=np.isfinite(hits))
        totals = runs.groupby([self._task, self._method])[["spent", "reached"]].sum()
        return self._wide(totals.spent / totals.reached)

    def friedman(self) -> statistics.Friedman:
        """Friedman's test of the medians over the tasks; `.ranks` is a Series by method.

        Its chi-squared p-value is rough with few tasks. `critical_difference` is Nemenyi's.
        """
        medians = self._median_losses()
        test = statistics.friedman(medians, self.floor, self.alpha)
        return test._replace(ranks=pd.Series(test.ranks, medians.columns, name="mean rank"))

    def to_latex(self, reference: str | None = None) -> str:
        """The medians, marked with the outcomes of `tests`, in tables that fit a page."""
        from paperlib.export import to_latex

        reference, medians = self._reference(reference), self.medians().rename_axis(columns=None)
        cells = medians.map(lambda value: "−" * (value < 0) + f"{abs(value):.4g}")
        for cell, outcome in self.tests(reference).outcome.items():
            cells.loc[cell] += {"win": " (+)", "tie": " (=)", "loss": " (−)"}[outcome]
        for cell, failed in self.summary().query("failed > 0").failed.items():
            cells.loc[cell] += f", {failed} failed"
        ranks = np.array(
            [statistics.ranks(row, self.floor) for row in self._median_losses().values]
        )
        best, k = ranks == ranks.min(axis=1, keepdims=True), len(medians.columns)
        budget = "" if self.checkpoints is None else f" of {self.checkpoints[-1]:,} evaluations"
        caption = (
            f"Median of {self.runs.run.nunique()} runs{budget}, the best of all {k} methods in "
            f"bold. {reference} is better (+), worse (−) or not shown to differ (=) by rank-sum "
            f"tests with Holm's correction at level {self.alpha:g}."
        )
        if self.floor:
            caption += f" Differences below {self.floor:g} are ties."
        if self.minima:
            which = "" if len(self.minima) == len(medians) else f" for {', '.join(self.minima)}"
            caption += f" Entries{which} are errors: distances above the minimum."
        parts = np.array_split(range(k), -(-k // 4))
        return "".join(to_latex(cells.iloc[:, p], bold=best[:, p], caption=caption) for p in parts)

    def save(self, folder: Folder, reference: str | None = None) -> None:
        """Write runs.csv, summary.csv, tests.csv, wins.csv, table.tex and any progress.csv.

        They replace those of an earlier `save`, but no file that you wrote or edited.
        """
        from paperlib.export import to_csv
        from paperlib.outputs import Outputs

        files = {"table.tex": self.to_latex(reference).encode()}
        runs = self.runs.drop(columns=["curve", "improvements"], errors="ignore")
        if "improvements" in self.runs:
            runs["x"] = [None if x is None else str(x.tolist()) for x in runs.x]
            steps = [
                (*run[:3], int(evaluation), value)
                for run in self.runs.itertuples(index=False)
                for evaluation, value in run.improvements
            ]
            progress = pd.DataFrame(steps, columns=[*runs.columns[:3], "evaluation", "best"])
            files["progress.csv"] = to_csv(progress)
        files["runs.csv"] = to_csv(runs)
        files["summary.csv"] = to_csv(self.summary(), index=True)
        files["tests.csv"] = to_csv(self.tests(reference), index=True)
        files["wins.csv"] = to_csv(self.wins(reference), index=True)
        Outputs(Path(folder), "comparison").write(files)

    def plot_convergence(self, methods: Sequence[str] | None = None) -> "Figure":
        """The median best value against evaluations on each problem, for all or some methods."""
        from paperlib.experiments.figures import convergence

        if self.checkpoints is None:
            raise ValueError("clusterers have no evaluations to plot against")
        chosen = self._labels if methods is None else [self._reference(one) for one in methods]
        return convergence(self.runs, chosen, self.checkpoints, self.minima, self.floor)

    def plot_ecdf(self, targets: ArrayLike = TARGETS) -> "Figure":
        """The share of all (run, target error) pairs that are reached, against evaluations."""
        from paperlib.experiments.figures import ecdf

        hits = self.hitting_times(targets).groupby(self._method, sort=False)
        return ecdf({str(k): own.to_numpy().ravel() for k, own in hits}, self.checkpoints[-1])

    def plot_ranks(self) -> "Figure":
        """The critical-difference diagram: a bar joins methods that are not shown to differ."""
        from paperlib.experiments.figures import critical_difference

        return critical_difference(self.friedman(), self.alpha)

    @property
    def _labels(self) -> list[str]:
        return list(self.runs[self._method].unique())

    @property
    def _method(self) -> str:
        return self.runs.columns[0]

    @property
    def _task(self) -> str:
        return self.runs.columns[1]

    @property
    def _sign(self) -> int:
        return -1 if self.higher_is_better else 1

    def _losses(self) -> dict[Any, Any]:
        """The values of each (task, method), turned so that lower is better."""
        loss = (self._sign * self.runs.iloc[:, 3]).fillna(np.inf)
        cells = loss.groupby([self.runs[self._task], self.runs[self._method]], sort=False)
        return {cell: values.to_numpy() for cell, values in cells}

    def _median_losses(self) -> pd.DataFrame:
        """Medians for ranking. Taking the minimum away would turn rounding into differences."""
        return self._wide(pd.Series({cell: np.median(x) for cell, x in self._losses().items()}))

    def _wide(self, cells: pd.Series) -> pd.DataFrame:
        """A value for each (task, method), with a row per task and a column per method."""
        wide = cells.rename_axis([self._task, self._method]).unstack()
        return wide.loc[self.runs[self._task].unique(), self._labels]

    def _reference(self, label: str | None) -> str:
        labels = self._labels
        if label is not None and label not in labels:
            raise ValueError(f"the method must be one of {', '.join(labels)}; not {label!r}")
        return labels[0] if label is None else label


def _deviation(x: Any) -> float:
    """The sample standard deviation, scaled first so that squares of 1e-200 do not vanish."""
    scale = abs(x).max() or 1.0
    return scale * (x / scale).std(ddof=1) if len(x) > 1 else np.nan
