"""Rank tests, effect sizes and corrections for comparing the results of runs.

Numbers that are equal but for rounding always tie, so 0.89 and 89% give the same answers.
"""

import gc
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

from paperlib.checks import number, whole_number

Array = NDArray[np.float64]


class SignedRank(NamedTuple):
    statistic: float  # the sum of the positive differences' ranks
    pvalue: float


class RankSum(NamedTuple):
    statistic: float  # Mann and Whitney's U: the pairs with x above y, a tie counting a half
    pvalue: float
    effect: float  # Cliff's delta, P(x > y) - P(x < y): -1 when every x is below every y


class Shift(NamedTuple):
    estimate: float
    low: float
    high: float


class Friedman(NamedTuple):
    statistic: float
    pvalue: float
    ranks: Array  # each method's mean rank; 1 is the lowest value
    critical_difference: float  # Nemenyi's: mean ranks further apart than this differ


def signed_rank(x: ArrayLike, y: ArrayLike) -> SignedRank:
    """Wilcoxon's two-sided test of paired values, by MATLAB's `signrank` rule, as in Paper B.

    Pairs equal to within rounding are dropped, and differences equal to within rounding tie.
    Up to 15 are tested exactly, and more by the normal approximation with no continuity correction.
    The result has `statistic`, the sum of the positive differences' ranks, and `pvalue`.
    """
    a, b = _sample("x", x), _sample("y", y)
    if len(a) != len(b):
        raise ValueError(f"x and y must be pairs, but have {len(a)} and {len(b)} values")
    a, b = a[a != b], b[a != b]
    d, error = a - b, _rounding(a) + _rounding(b)
    d, error = d[abs(d) > error], error[abs(d) > error]
    ranks = _tied_ranks(abs(d), error)
    W = float(ranks[d > 0].sum())
    if len(d) > 15:
        test = stats.wilcoxon(np.sign(d) * ranks, correction=False, method="asymptotic")
        return SignedRank(W, float(test.pvalue))
    # SciPy's exact distribution ignores ties. These are the sums of all 2ⁿ choices of signs.
    sums = np.zeros(1)
    for rank in ranks:
        sums = np.concatenate([sums, sums + rank])
    return SignedRank(W, min(1.0, 2 * float(min(np.mean(sums <= W), np.mean(sums >= W)))))


def rank_sum(x: ArrayLike, y: ArrayLike, floor: float = 0.0) -> RankSum:
    """The two-sided rank-sum test of independent runs. Differences below `floor` are ties."""
    a, b = _sample("x", x), _sample("y", y)
    pooled = ranks(np.concatenate([a, b]), floor)
    U, p = stats.mannwhitneyu(pooled[: len(a)], pooled[len(a) :])
    return RankSum(
        float(U), float(p) if np.ptp(pooled) else 1.0, float(2 * U / len(a) / len(b) - 1)
    )


def ranks(values: ArrayLike, floor: float = 0.0) -> Array:
    """Ranks from 1, averaged over ties. A value ties with a neighbour less than `floor` away."""
    sample = _sample("values", values)
    return _tied_ranks(sample, _rounding(sample), number("floor", floor, 0))


def holm(pvalues: ArrayLike) -> Array:
    """Holm's adjusted p-values, in the order and shape given."""
    from statsmodels.stats.multitest import multipletests

    p = _sample("pvalues", np.ravel(pvalues))
    if ((p < 0) | (p > 1)).any():
        raise ValueError("pvalues must lie between 0 and 1")
    gc.freeze()  # statsmodels collects garbage on every call, which takes 0.1 s in a notebook
    try:
        return multipletests(p, method="holm")[1].reshape(np.shape(pvalues))
    finally:
        gc.unfreeze()


def hodges_lehmann(x: ArrayLike, y: ArrayLike, alpha: float = 0.05) -> Shift:
    """The median of all differences x - y of independent runs, with its 1 - alpha interval."""
    a, b = _sample("x", x), _sample("y", y)
    pairs = whole_number("len(x) × len(y)", len(a) * len(b), 1, 100_000_000)
    if not (np.isfinite(a).all() and np.isfinite(b).all()):
        raise ValueError("x and y must be finite")
    spread = stats.norm.isf(level(alpha) / 2) * np.sqrt(pairs * (len(a) + len(b) + 1) / 12)
    k = int(np.floor(pairs / 2 - 0.5 - spread))  # the largest U that the rank-sum test rejects
    d = np.subtract.outer(a, b).ravel()
    d.sort()
    low, high = (d[k], d[-1 - k]) if k >= 0 else (-np.inf, np.inf)
    return Shift(float(d[(pairs - 1) // 2] + d[pairs // 2]) / 2, float(low), float(high))


def friedman(table: ArrayLike, floor: float = 0.0, alpha: float = 0.05) -> Friedman:
    """Friedman's test of a table with a row per problem and a column per method."""
    values = np.asarray(table, dtype=float)
    if values.ndim != 2 or len(values) < 1 or values.shape[1] < 2:
        raise ValueError("Friedman's test needs a row per problem, of two or more methods")
    n, k = values.shape
    R = np.array([ranks(row, floor) for row in values])
    # SciPy's statistic, which it declines to give for two methods or when everything ties.
    centred = R - (k + 1) / 2
    Q = (k - 1) * (centred.sum(axis=0) ** 2).sum() / (centred**2).sum() if centred.any() else 0.0
    q = stats.studentized_range.isf(level(alpha), k, np.inf)
    difference = float(q * np.sqrt(k * (k + 1) / (12 * n)))
    return Friedman(float(Q), float(stats.chi2.sf(Q, k - 1)), R.mean(axis=0), difference)


def level(alpha: float) -> float:
    """`alpha`, if it is a significance level."""
    if not 0 < number("alpha", alpha) < 1:
        raise ValueError(f"alpha must lie between 0 and 1, not {alpha!r}")
    return alpha


def _rounding(values: Array) -> Array:
    """How far rounding may have moved each value."""
    return np.spacing(np.where(np.isfinite(values), abs(values), 0))


def _tied_ranks(values: Array, error: Array, floor: float = 0.0) -> Array:
    """Ranks, where neighbours tie if their errors touch, or they are surely within `floor`."""
    distinct, position = np.unique(values, return_inverse=True)
    largest = np.zeros(len(distinct))
    np.maximum.at(largest, position, error)
    gap, slack = np.diff(distinct), largest[:-1] + largest[1:]
    apart = (gap > slack) & (gap + slack >= floor)
    return stats.rankdata(np.cumsum(np.append(True, apart))[position])


def _sample(name: str, values: ArrayLike) -> Array:
    sample = np.asarray(values, dtype=float)
    if sample.ndim != 1 or not len(sample):
        raise ValueError(f"{name} must be a list of numbers, not of shape {sample.shape}")
    if np.isnan(sample).any():
        raise ValueError(f"{name} holds NaN, which has no rank: use inf for a run that failed")
    return sample
