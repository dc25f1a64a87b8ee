"""The values that m="auto" tries, and the signs that one is too high for the data."""

from math import log, log2

import numpy as np

from paperlib.clustering.base import check_m
from paperlib.clustering.forecasts import Cells
from paperlib.clustering.iteration import squared_spread
from paperlib.clustering.outliers import FEW
from paperlib.clustering.rows import Data, nearest_others
from paperlib.clustering.sampling import draw
from paperlib.clustering.strays import DIFFUSE, medians
from paperlib.clustering.swaps import settle
from paperlib.compiled import Array

HALVINGS = 7  # of m - 1, from 1
FIRM_M = 1.125  # as good as hard clusters
APART = 0.1  # centres coincide when closer than this share of the data's spread around them


def fuzzifiers(m: float | str, X: Data, w: Array | None) -> list[float]:
    """The values of m to try in turn.

    "auto" starts at 2, or near the m at which shuffled data of this size lose their clusters
    (Schwämmle and Jensen, 2010). Above it, real clusters blur too. It keeps to 1 + 1/2^k, whose
    powers are squares and square roots.
    """
    if not (isinstance(m, str) and m == "auto"):
        return [check_m(m)]
    n, d = len(X) if w is None else max(w.sum(), np.count_nonzero(w)), X.shape[1]
    excess = (1418 / n + 22.05) / d**2 + (12.33 / n + 0.243) * d ** (-0.0406 * log(n) - 0.1134)
    first = min(max(round(-log2(excess)), 0), HALVINGS - 1)
    return [1 + 0.5**k for k in range(first, HALVINGS + 1)]


def centres_coincide(cells: Cells) -> bool:
    """Is a centre nearer to another than APART times the spread of the two's rows around them?"""
    if len(cells.V) == 1:
        return False
    gaps, others = nearest_others(cells.V)
    errors, masses = cells.totals(cells.errors), cells.totals(1.0) + 1e-300
    usual = (errors + errors[others]) / (masses + masses[others])
    model = cells.hard.model
    return any(
        gap**2 <= APART**2 * squared_spread(model, D) for gap, D in zip(gaps, usual, strict=True)
    )


def too_soft(cells: Cells) -> bool:
    """Would hard clusters fit clearly better? At a large m, a small cluster loses its centre.

    They are sought from V, and with the least needed centre moved to three badly served rows.
    """
    hard, V, need, labels, errors = cells
    clearly = min(max(1 + 0.4 / V.shape[1], 1.1), 1.2)  # with few features, any cut gains more
    each = cells.totals(errors)
    to_beat = each.sum() / clearly
    picks = draw(errors**2 * hard.weights, np.array([0.2, 0.5, 0.8]))
    stakes = each[labels[picks]] - need.min() / 2  # neighbours may make up half of a centre's loss
    picks = picks[stakes > (each.sum() - to_beat) / 2]
    trials = np.tile(V, (1 + len(picks), 1, 1))
    trials[1:, need.argmin()] = hard.rows(picks)
    ends = (settle(hard, trial, to_beat) for trial in trials)
    return any(to_beat > end.J and not _holds_noise(Cells.of(hard, end.V)) for end in ends)


def _holds_noise(cells: Cells) -> bool:
    """Is a cluster a lone row, or far more diffuse than most? Hard centres chase noise."""
    labels, errors, w = cells.labels, cells.errors, cells.hard.weights
    overall = medians(errors, np.zeros_like(labels), w)[0]
    diffuse = medians(errors, labels, w).max() > DIFFUSE * overall > 0
    return bool(diffuse or np.bincount(labels, w > 0).min() <= FEW)
