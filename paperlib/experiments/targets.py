"""A run's progress, as its improvements: rows of (evaluation, value)."""

import numpy as np
from numpy.typing import ArrayLike

from paperlib.compiled import Array
from paperlib.experiments.runner import checkpoints

MAX_KEPT = 300
LEVELS = np.array([10 ** (k / 5) for k in range(-100, 101)])  # errors, five to a power of ten
TARGETS = LEVELS[(LEVELS >= 1e-8) & (LEVELS <= 1e2)]  # the 51 of the BBOB benchmarks


def worth_keeping(improvements: Array, minimum: float | None, budget: int) -> Array:
    """Every improvement or, of many, the first to reach each level and the last at a checkpoint."""
    if len(improvements) <= MAX_KEPT:
        return improvements
    when, values = improvements.T
    errors = values - (values[-1] if minimum is None else minimum)
    firsts = np.unique(np.searchsorted(LEVELS, errors), return_index=True)[1]
    standing = np.searchsorted(when, checkpoints(budget) + 1, side="right") - 1
    return improvements[np.union1d(firsts, standing[standing >= 0])]


def best_after(improvements: ArrayLike, evaluations: ArrayLike) -> Array:
    """The best value after each of these numbers of evaluations."""
    when, values = np.reshape(improvements, (-1, 2)).T
    return np.append(np.inf, values)[np.searchsorted(when, evaluations, side="right")]


def first_hits(improvements: ArrayLike, minimum: float, targets: ArrayLike) -> Array:
    """The evaluation at which the error first fell to each target, or infinity."""
    when, values = np.reshape(improvements, (-1, 2)).T
    return np.append(when, np.inf)[np.searchsorted(minimum - values, np.negative(targets))]
