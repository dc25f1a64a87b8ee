"""From runs on the benchmark functions to Table 3, and to the tests that control it."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from paperlib.papers.ledger import ALPHA
from paperlib.statistics import holm, rank_sum, signed_rank

CANCELLING = ("F9", "F10", "F11")  # near 0, their formulas subtract nearly equal numbers
ROUNDING = 1e-12  # which leaves values up to about this that are only rounding error
NEGLIGIBLE = 1e-8  # the customary level below which an error counts as solved


def spread(values: ArrayLike) -> float:
    """The sample standard deviation, rescaled first because the square of 1e-170 underflows."""
    scale = np.abs(values).max() or 1.0
    return float(scale * pd.Series(np.divide(values, scale)).std())


def without_rounding(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs, with 0 for each value that is only rounding error."""
    noise = runs.function.isin(CANCELLING) & (runs.best.abs() < ROUNDING)
    return runs.assign(best=runs.best.mask(noise, 0.0))


def samples(runs: pd.DataFrame) -> dict[tuple[str, str], np.ndarray]:
    """The best values of each function and method, in the order of the runs."""
    groups = runs.groupby(["function", "method"], sort=False).indices
    best, run = runs.best.to_numpy(), runs.run.to_numpy()
    return {key: best[rows[np.argsort(run[rows])]] for key, rows in groups.items()}


def summary(runs: pd.DataFrame) -> pd.DataFrame:
    """Table 3: mean, sd and the signed-rank p against WOA, by function and method.

    `better` is the paper's word for a lower mean and sd than WOA's; of F4 it asks only the mean.
    The test is two-sided: a `gain` or a `loss` is a significant result, by the side that the ranks
    favour. It is `negligible` if the two medians differ by less than NEGLIGIBLE.
    """
    best, rows = samples(runs), {}
    for (f, method), x in best.items():
        woa = best[f, "WOA"]
        W, p = signed_rank(x, woa) if method != "WOA" else (np.nan, np.nan)
        better = x.mean() < woa.mean() and (f == "F4" or spread(x) < spread(woa))
        gain = p < ALPHA and signed_rank(woa, x).statistic > W
        negligible = abs(np.median(x) - np.median(woa)) < NEGLIGIBLE
        rows[f, method] = x.mean(), spread(x), p, better, gain, p < ALPHA and not gain, negligible
    return _frame(rows, ["mean", "sd", "p", "better", "gain", "loss", "negligible"])


def rank_sums(
    runs: pd.DataFrame, baseline: str | pd.DataFrame = "WOA", floor: float = 0.0
) -> pd.DataFrame:
    """Each method against a baseline on each function, with Holm's correction over them all.

    The baseline is one of the methods, or a second table with a rival for each method.
    `delta` is Cliff's, positive when the method is better.
    """
    best = samples(runs)
    if isinstance(baseline, str):
        rivals = {(f, method): best[f, baseline] for f, method in best if method != baseline}
    else:
        rivals = {cell: x for cell, x in samples(baseline).items() if cell in best}
    rows = {cell: rank_sum(rival, best[cell], floor)[1:] for cell, rival in rivals.items()}
    tests = _frame(rows, ["p", "delta"]).assign(holm=lambda tests: holm(tests.p))
    differs = tests.holm < ALPHA
    return tests.assign(wins=differs & (tests.delta > 0), loses=differs & (tests.delta < 0))


def _frame(rows: dict, columns: list[str]) -> pd.DataFrame:
    index = pd.MultiIndex.from_tuples(rows, names=["function", "method"])
    return pd.DataFrame(rows.values(), index, columns)
