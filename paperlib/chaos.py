"""The ten chaotic maps of Paper B's Table 1, and the schedules of `a` made from them."""

from collections.abc import Callable
from functools import lru_cache
from math import acos, cos, pi, sin
from typing import Any, NamedTuple

import numpy as np

from paperlib.checks import choice, flag, number, whole_number
from paperlib.compiled import Array

MAX_TERMS = 10_000_000
Step = Callable[[float, int], float]  # the term after x, which is term number i = 1, 2, ...


class ChaoticMap(NamedTuple):
    step: Step
    low: float  # the terms lie in [low, 1]
    start: float


MAPS: dict[str, ChaoticMap] = {}  # in the order of CWOA1 to CWOA10


def _map(low: float = 0.0, start: float = 0.7) -> Callable[[Step], Step]:
    def register(step: Step) -> Step:
        MAPS[step.__name__] = ChaoticMap(step, low, start)
        return step

    return register


@_map(low=-1)
def chebyshev(x: float, i: int) -> float:
    return cos(i * acos(x))


@_map()
def circle(x: float, i: int) -> float:
    return (x + 0.2 - 0.5 / (2 * pi) * sin(2 * pi * x)) % 1


@_map()
def gauss(x: float, i: int) -> float:
    return (1 / x) % 1 if x else 0.0


@_map(low=-1)
def iterative(x: float, i: int) -> float:
    return sin((0.7 * pi) / x)


@_map()
def logistic(x: float, i: int) -> float:
    return 4 * x * (1 - x)


@_map()
def piecewise(x: float, i: int) -> float:
    P = 0.4
    if x < P:
        return x / P
    if x < 0.5:
        return (x - P) / (0.5 - P)
    if x < 1 - P:
        return (1 - P - x) / (0.5 - P)
    return (1 - x) / P


@_map()
def sine(x: float, i: int) -> float:
    return sin(pi * x)


@_map()
def singer(x: float, i: int) -> float:
    return 1.07 * (7.86 * x - 23.31 * x**2 + 28.75 * x**3 - 13.302875 * x**4)


@_map()
def sinusoidal(x: float, i: int) -> float:
    return 2.3 * x**2 * sin(pi * x)


@_map(start=0.6)  # from 0.7, rounding throws it out of [0, 1]
def tent(x: float, i: int) -> float:
    return x / 0.7 if x < 0.7 else 10 / 3 * (1 - x)


def chaotic_map(
    name: str | Callable[[float], float],
    n: int,
    *,
    normalized: bool = False,
    start: float | None = None,
) -> Array:
    """The first `n` terms of a map, its start value first; `normalized` rescales them to [0, 1].

    CWOA1 to CWOA10 use "chebyshev", "circle", "gauss", "iterative", "logistic", "piecewise",
    "sine", "singer", "sinusoidal" and "tent". `name` may also be your own function of the last
    term. It starts from 0.7, and its range is taken to be [0, 1], or [-1, 1] if a term is negative,
    or else that of its terms.
    """
    n = whole_number("n", n, 0, MAX_TERMS)
    first = None if start is None else number("start", start)
    if callable(name):
        terms = _orbit(lambda x, i: name(x), "the map", 0.7 if first is None else first, n)
        low, high = _range_of(terms)
    else:
        label = choice("the chaotic map, unless it is a function,", name, MAPS)
        (step, low, usual), high = MAPS[label], 1.0
        terms = _known_orbit(step, label, usual if first is None else first, n, low, high).copy()
    return (terms - low) / (high - low) if flag("normalized", normalized) else terms


def _orbit(
    step: Step, label: str, first: float, n: int, low: float = -np.inf, high: float = np.inf
) -> Array:
    x, terms = first, np.empty(n)
    for i in range(n):
        try:
            terms[i] = x = step(x, i) if i else x
        except (ZeroDivisionError, OverflowError):
            terms[i] = np.nan
        if not low - 1e-9 < terms[i] < high + 1e-9:
            raise ValueError(
                f"from {first}, term {i + 1} of {label} is {terms[i]}, outside [{low:g}, {high:g}]"
            )
    return terms


_known_orbit = lru_cache(1)(_orbit)  # a study asks for the same terms in run after run


def _range_of(terms: Array) -> tuple[float, float]:
    if (abs(terms) <= 1 + 1e-9).all():
        return -1.0 if (terms < -1e-9).any() else 0.0, 1.0
    return terms.min(), terms.max() if np.ptp(terms) else terms.max() + 1


def schedule(
    T: int, chaos: Any = None, normalized: bool = True, mixing: str | None = None
) -> Array:
    """WOA's `a` at each of T iterations. `chaos` is a map, or terms in its place."""
    remaining = 1 - np.arange(T) / T
    if chaos is None:
        return 2 * remaining
    is_map = isinstance(chaos, str) or callable(chaos)
    z = chaotic_map(chaos, T, normalized=normalized) if is_map else np.asarray(chaos)
    ripple = 0.05 * z if normalized else z
    readings = {
        "faded": (2 + ripple) * remaining,  # the chaos fades as `a` does
        "added": 2 * remaining + ripple,
        "replaced": 2 * z if normalized else z,
    }
    usual = "faded" if normalized else "added"
    return readings[choice("mixing", usual if mixing is None else mixing, readings)]
