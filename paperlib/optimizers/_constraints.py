"""A user's constraints, as one number: the sum of the amounts by which a point misses them."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numba
import numpy as np
from numba.extending import is_jitted
from numpy.typing import NDArray
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint

from paperlib.compiled import Array, Context
from paperlib.optimizers._books import LARGEST
from paperlib.optimizers._problem import Compiled, result_type

EQUAL = 1e-6  # an equality holds within this share of its right-hand side, or of 1
NEWTON_STEPS = 12


class Between:
    """One constraint: low ≤ fun(x) ≤ high."""

    def __init__(self, fun: Callable[[Array], Any], low: Any, high: Any) -> None:
        self.fun, self.low, self.high = fun, np.asarray(low), np.asarray(high)
        self.equal = self.low == self.high
        self.slack = EQUAL * np.where(self.equal, np.maximum(abs(self.high), 1), 0)

    def values(self, x: Array) -> Array:
        values = np.asanyarray(found := self.fun(x.copy()))
        if values.dtype.kind not in "fiu":  # True or False would not say which side is allowed
            raise TypeError(
                f"a constraint must return numbers that are <= 0 if it holds: {found!r}"
            )
        return np.ma.filled(values.astype(float), np.nan).ravel()

    def violation(self, x: Array) -> float:
        values = self.values(x).clip(-LARGEST, LARGEST)  # infinity minus itself would be NaN
        return np.maximum(np.maximum(self.low - values, values - self.high) - self.slack, 0).sum()

    def misses(self, x: Array) -> Array:
        """How far x is from each equality, in units of the slack."""
        miss = self.values(x) - self.high
        return np.divide(miss, self.slack, out=np.zeros_like(miss), where=self.equal)


class Constraints:
    """Constraints in Python. No random point meets an equality, so `repair` moves it there."""

    def __init__(self, parts: list[Between], box: Array, whole: NDArray[np.int64]) -> None:
        self.parts, self.equalities = parts, [one for one in parts if one.equal.any()]
        self.free = np.setdiff1d(np.flatnonzero(box[:, 0] < box[:, 1]), whole)
        self.lower, self.upper = box[self.free].T

    def violation(self, x: Array) -> float:
        return float(sum(one.violation(x) for one in self.parts))

    def repair(self, x: Array) -> None:
        """Move x onto the equalities, in place, by Broyden's form of Newton's method."""
        if not self.equalities or not len(self.free):
            return
        miss, slopes = self._misses(x), None
        for _ in range(NEWTON_STEPS):
            if not 0.01 < abs(miss).max() < np.inf:
                break
            slopes = self._slopes(x, miss) if slopes is None else slopes
            if not np.isfinite(slopes).all():
                break
            start, before = x[self.free], miss
            x[self.free] = (start - np.linalg.lstsq(slopes, miss)[0]).clip(self.lower, self.upper)
            step, miss = x[self.free] - start, self._misses(x)
            if not step @ step:
                break
            slopes += np.outer(miss - before - slopes @ step, step / (step @ step))

    def _misses(self, x: Array) -> Array:
        return np.concatenate([one.misses(x) for one in self.equalities])

    def _slopes(self, x: Array, miss: Array) -> Array:
        columns = []
        for j, lower, upper in zip(self.free, self.lower, self.upper, strict=True):
            nudged = x.copy()
            nudged[j] += np.copysign(1e-7 * (upper - lower), (lower + upper) / 2 - x[j])
            columns.append((self._misses(nudged) - miss) / (nudged[j] - x[j]))
        return np.transpose(columns)


def check_constraints(
    constraints: Any, box: Array, whole: NDArray[np.int64]
) -> Constraints | Compiled | None:
    """A function g(x) ≤ 0, one of SciPy's constraints, or a list of those."""
    if is_jitted(constraints):
        return _compiled_violation(constraints)
    listed = constraints if isinstance(constraints, list | tuple) else [constraints]
    if constraints is None or not listed:
        return None
    return Constraints([_between(one) for one in listed], box, whole)


def _between(constraint: Any) -> Between:
    match constraint:
        case Bounds(lb=low, ub=high):
            return Between(lambda x: x, low, high)
        case LinearConstraint(A=A, lb=low, ub=high):
            return Between(lambda x: A @ x, low, high)
        case NonlinearConstraint(fun=fun, lb=low, ub=high):
            return Between(fun, low, high)
        case {"type": "eq" | "ineq" as kind, "fun": fun}:
            arguments = constraint.get("args", ())
            return Between(lambda x: fun(x, *arguments), 0, 0 if kind == "eq" else np.inf)
    if not callable(constraint):
        raise TypeError(f"a constraint is a function g(x) <= 0, or one of SciPy's: {constraint!r}")
    return Between(constraint, -np.inf, 0)


@lru_cache(64)
def _compiled_violation(g: Any) -> Compiled:
    kind = result_type(g)
    if getattr(kind, "dtype", kind) == numba.boolean:
        raise TypeError(f"a constraint must return numbers that are <= 0 if it holds, not {kind}")

    def violation(x: Array, _: Context) -> float:
        total = 0.0
        for amount in np.asarray(g(x.copy())).flat:
            total += 0.0 if amount <= 0 else amount
        return total

    return Compiled(numba.njit(violation))
