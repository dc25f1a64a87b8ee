"""Who beats whom in the runs of Paper B's clustering study."""

from collections.abc import Collection, Iterable
from math import comb
from typing import NamedTuple

import numpy as np
import pandas as pd

from paperlib.papers.ledger import ALPHA
from paperlib.statistics import holm, rank_sum

FLOOR = 1e-6  # a smaller difference is a tie: as a share of J, or in an index
DECIMALS = 4  # as in the paper's Table 3
Contests = dict[str, list[str]]  # each algorithm's rivals


class Measure(NamedTuple):
    name: str
    summary: str  # of the runs
    columns: list[str]  # which must all be ahead; the controls test the first
    sign: int  # 1 if higher is better


J = Measure("mean objective", "mean", ["objective"], -1)
MEAN = Measure("mean Rand indices", "mean", ["ari", "rand"], 1)
BEST = Measure("best run's Rand indices", "max", ["ari", "rand"], 1)


def with_excess(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs, with how far each one's Euclidean J is above its data set's lowest, as a share."""
    lowest = runs.groupby("dataset").euclidean.transform("min")
    return runs.assign(excess=runs.euclidean / lowest - 1)


def against(algorithms: Iterable[str], rivals: Collection[str]) -> Contests:
    """Each algorithm against all the rivals."""
    return {name: [rival for rival in rivals if rival != name] for name in algorithms}


def by_map(algorithms: Iterable[str], rivals: Iterable[str]) -> Contests:
    """Each algorithm against the rival with the same chaotic map."""
    return {name: [rival] for name, rival in zip(algorithms, rivals, strict=True)}


def best_run_pvalue(x: np.ndarray, y: np.ndarray, floor: float = 0.0) -> float:
    """Two-sided: the chance that, among equals, so many of the highest values would all be x's."""
    above = int(np.sum(x > y.max() + floor))
    return min(1.0, 2 * comb(len(x), above) / comb(len(x) + len(y), above))


def winners(
    runs: pd.DataFrame, contests: Contests, measure: Measure = MEAN, significantly: bool = False
) -> "pd.Series[bool]":
    """Whether each algorithm is ahead of all its rivals, in the runs on one data set.

    The paper's test compares at four decimals. To beat them all `significantly` is one claim, so
    its p-value is that of the hardest rival, and is corrected only for the number of algorithms.
    """
    _, summary, columns, sign = measure
    cells, numbers = runs.groupby("algorithm").indices, sign * runs[columns].to_numpy()
    involved = set(contests).union(*contests.values())
    scores = {k: getattr(numbers[cells[k]], summary)(axis=0).round(DECIMALS) for k in involved}
    ahead = pd.Series(
        {k: all((scores[k] > scores[rival]).all() for rival in contests[k]) for k in contests}
    )
    if not significantly or not ahead.any():
        return ahead
    test = best_run_pvalue if measure is BEST else _lead_pvalue
    floor = FLOOR * (runs.objective.min() if measure is J else 1)
    p = [
        max(test(numbers[cells[name], 0], numbers[cells[rival], 0], floor) for rival in rivals)
        if ahead[name]
        else 1.0
        for name, rivals in contests.items()
    ]
    return ahead & (holm(p) < ALPHA)


def _lead_pvalue(x: np.ndarray, y: np.ndarray, floor: float) -> float:
    test = rank_sum(x, y, floor)
    return test.pvalue if test.effect > 0 else 1.0
