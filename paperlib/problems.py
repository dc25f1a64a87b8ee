"""The thirteen benchmark functions of Paper B's Table 2, in any dimension.

Each is a compiled function of a point and a context, which these functions have no use for.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from math import e, exp, pi, sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from paperlib.checks import choice, whole_number
from paperlib.compiled import NO_CONTEXT, Array, Context, kernel, rule
from paperlib.compiled.elementary import cos_2pi, sin_pi

MAX_DIM = 1_000_000
MAX_ROTATED_DIM = 5000
Formula = Callable[[Array, Context], float]


class Definition(NamedTuple):
    formula: Formula
    bound: float  # the box is ±bound in every coordinate
    optimum: float | None  # every coordinate of the minimiser, if it is known
    minimum_per_coordinate: float | None
    noisy: bool  # a uniform draw from [0, 1) is added to every value


FUNCTIONS: dict[str, Definition] = {}


def _define(
    name: str,
    bound: float,
    optimum: float | None = None,
    minimum: float | None = None,
    noisy: bool = False,
) -> Callable[[Formula], Formula]:
    def register(formula: Formula) -> Formula:
        FUNCTIONS[name] = Definition(kernel(formula), bound, optimum, minimum, noisy)
        return FUNCTIONS[name].formula

    return register


@_define("F1", bound=100, optimum=0, minimum=0)
def sphere(x: Array, _: Context) -> float:
    total = 0.0
    for i in range(len(x)):
        total += x[i] ** 2
    return total


@_define("F2", bound=10, optimum=0, minimum=0)
def schwefel_2_22(x: Array, _: Context) -> float:
    total, product = 0.0, 1.0
    for i in range(len(x)):
        total += abs(x[i])
        product *= abs(x[i])
    return total + (product if product > 0 else 0.0)  # an overflow times 0 would be NaN


@_define("F3", bound=100, optimum=0, minimum=0)
def schwefel_1_2(x: Array, _: Context) -> float:
    total = partial = 0.0
    for i in range(len(x)):
        partial += x[i]
        total += partial**2
    return total


@_define("F4", bound=100, optimum=0, minimum=0)
def schwefel_2_21(x: Array, _: Context) -> float:
    largest = 0.0
    for i in range(len(x)):
        largest = np.maximum(largest, abs(x[i]))
    return largest


@_define("F5", bound=30, optimum=1, minimum=0)
def rosenbrock(x: Array, _: Context) -> float:
    total = 0.0
    for i in range(len(x) - 1):
        total += 100 * (x[i + 1] - x[i] ** 2) ** 2 + (x[i] - 1) ** 2
    return total


@_define("F6", bound=100, optimum=-0.5, minimum=0)
def step(x: Array, _: Context) -> float:
    total = 0.0
    for i in range(len(x)):
        total += (x[i] + 0.5) ** 2  # no floor, as in the program behind Paper B's numbers
    return total


@_define("F7", bound=1.28, optimum=0, minimum=0, noisy=True)
def quartic(x: Array, _: Context) -> float:
    total = 0.0
    for i in range(len(x)):
        total += (i + 1) * x[i] ** 4
    return total


@_define("F8", bound=500, optimum=420.968746359982, minimum=-418.9828872724338)
def schwefel(x: Array, _: Context) -> float:
    total = 0.0
    for i in range(len(x)):
        total -= x[i] * sin_pi(sqrt(abs(x[i])) * (1 / pi))
    return total


@_define("F9", bound=5.12, optimum=0, minimum=0)
def rastrigin(x: Array, _: Context) -> float:
    total = 0.0
    for i in range(len(x)):
        total += x[i] ** 2 - 10 * cos_2pi(x[i])
    return _rastrigin(total, len(x))


# The last steps of F9 to F11 cancel, and their rounding is what Paper B's Table 3 prints near the
# optimum. As rules, they keep the order of the published program.
@rule
def _rastrigin(total: float, n: int) -> float:
    return total + 10 * n


@_define("F10", bound=32, optimum=0, minimum=0)
def ackley(x: Array, _: Context) -> float:
    squares = cosines = 0.0
    for i in range(len(x)):
        squares += x[i] ** 2
        cosines += cos_2pi(x[i])
    return _ackley(squares / len(x), cosines / len(x))


@rule
def _ackley(mean_square: float, mean_cosine: float) -> float:
    return -20 * exp(-0.2 * sqrt(mean_square)) - exp(mean_cosine) + 20 + e


@_define("F11", bound=600, optimum=0, minimum=0)
def griewank(x: Array, _: Context) -> float:
    squares, product = 0.0, 1.0
    for i in range(len(x)):
        squares += x[i] ** 2
        product *= cos_2pi(x[i] / (2 * pi * sqrt(i + 1)))
    return _griewank(squares, product)


@rule
def _griewank(squares: float, product: float) -> float:
    return squares / 4000 - product + 1


@rule
def _penalty(x: float, a: float) -> float:
    return 100 * max(abs(x) - a, 0.0) ** 4


@_define("F12", bound=50, optimum=-1, minimum=0)
def penalized_1(x: Array, _: Context) -> float:
    n = len(x)  # with y = 1 + (x + 1)/4, sin²πy = sin²π(y - 1)
    total = 10 * sin_pi((x[0] + 1) / 4) ** 2 + ((x[n - 1] + 1) / 4) ** 2
    for i in range(n - 1):
        total += ((x[i] + 1) / 4) ** 2 * (1 + 10 * sin_pi((x[i + 1] + 1) / 4) ** 2)
    total *= pi / n
    for i in range(n):
        total += _penalty(x[i], 10.0)
    return total


@_define("F13", bound=50, optimum=1, minimum=0)
def penalized_2(x: Array, _: Context) -> float:
    n = len(x)
    total = sin_pi(3 * x[0]) ** 2 + (x[n - 1] - 1) ** 2 * (1 + sin_pi(2 * x[n - 1]) ** 2)
    for i in range(n - 1):
        total += (x[i] - 1) ** 2 * (1 + sin_pi(3 * x[i + 1]) ** 2)
    total *= 0.1
    for i in range(n):
        total += _penalty(x[i], 5.0)
    return total


@dataclass(frozen=True, eq=False)
class Benchmark:
    """A test function with its box. Call it on a point; `benchmark` makes one."""

    function: str
    dim: int
    shift: Array | None = None
    rotation: Array | None = None

    @property
    def definition(self) -> Definition:
        return FUNCTIONS[self.function]

    @property
    def name(self) -> str:
        shifted = "" if self.shift is None else " shifted"
        return self.function + shifted + ("" if self.rotation is None else " rotated")

    @property
    def title(self) -> str:
        """The function's name in the literature."""
        return self.definition.formula.__name__.replace("_", " ", 1).replace("_", ".").title()

    @property
    def bounds(self) -> Array:
        return np.tile([-1.0, 1.0], (self.dim, 1)) * self.definition.bound

    @property
    def optimum(self) -> Array | None:
        """The lowest point, or None if the definition does not state it."""
        if (coordinate := self.definition.optimum) is None:
            return None
        return np.zeros(self.dim) + coordinate + (0 if self.shift is None else self.shift)

    @property
    def minimum(self) -> float | None:
        """The lowest value, or None if the definition does not state it."""
        share = self.definition.minimum_per_coordinate
        return None if share is None else float(share * self.dim)

    def program(self) -> tuple[Formula, Context]:
        """The compiled function of x - shift, and its context."""
        formula = self.definition.formula
        _try_in_python(formula, min(self.dim, 64))
        if self.rotation is None:
            return formula, NO_CONTEXT
        pivot = np.array([self.definition.optimum or 0.0], dtype=float)
        return _rotated(formula), (NO_CONTEXT[0], pivot, self.rotation)

    def __call__(self, x: ArrayLike, rng: np.random.Generator | None = None) -> float:
        """The value at `x`. F7 draws its noise from `rng`, or afresh without one."""
        point = np.array(x, dtype=float)
        if point.shape != (self.dim,):
            raise ValueError(f"{self.name} takes {self.dim} coordinates, not shape {point.shape}")
        if self.shift is not None:
            point -= self.shift
        formula, context = self.program()
        value = formula(point, context)
        return value + np.random.default_rng(rng).random() if self.definition.noisy else value

    def __repr__(self) -> str:
        moves = {"shift": self.shift, "rotation": self.rotation}
        given = "".join(f", {k}={v.tolist()}" for k, v in moves.items() if v is not None)
        return f"benchmark({self.function!r}, dim={self.dim}{given})"


def benchmark(
    name: str, dim: int = 30, shift: ArrayLike | None = None, rotation: ArrayLike | None = None
) -> Benchmark:
    """The function "F1" to "F13": a callable with `bounds`, `minimum`, `optimum` and `title`.

    `shift`, a vector or one number, moves its optimum in the box. `rotation`, a seed or an
    orthogonal matrix, turns it about its optimum, so that no coordinate can be solved alone.
    """
    name, dim = choice("name", name, FUNCTIONS), whole_number("dim", dim, 1, MAX_DIM)
    if name == "F8" and rotation is not None:
        raise ValueError("F8 falls below its minimum outside its box, so it cannot be rotated")
    matrix = None if rotation is None else _orthogonal(rotation, dim)
    if shift is None:
        return Benchmark(name, dim, None, matrix)
    vector = np.array(shift, dtype=float)
    if vector.shape not in ((), (dim,)) or not np.isfinite(vector).all():
        raise ValueError(f"shift must be one finite number, or {dim} of them")
    moved, bound = Benchmark(name, dim, np.zeros(dim) + vector, matrix), FUNCTIONS[name].bound
    if moved.optimum is not None and (abs(moved.optimum) > bound).any():
        raise ValueError(f"shift moves the optimum of {name} out of its box, ±{bound}")
    if name == "F8" and ((vector < -166) | (vector > 25)).any():
        raise ValueError("F8 falls below its minimum outside its box: shift it by -166 to 25 only")
    return moved


def _orthogonal(rotation: ArrayLike, dim: int) -> Array:
    whole_number("dim, for a rotation,", dim, 1, MAX_ROTATED_DIM)
    if np.ndim(rotation) == 0:
        rng = np.random.default_rng(whole_number("rotation, unless a matrix,", rotation, 0, 2**128))
        Q, R = np.linalg.qr(rng.standard_normal((dim, dim)))
        rotation = Q * np.sign(np.diag(R))  # the signs make every orientation equally likely
    matrix = np.array(rotation, dtype=float, order="C")
    if matrix.shape != (dim, dim) or not np.allclose(matrix @ matrix.T, np.eye(dim), atol=1e-6):
        raise ValueError(f"rotation must be a seed, or an orthogonal {dim} × {dim} matrix")
    return matrix


@cache
def _rotated(formula: Formula) -> Formula:
    @kernel
    def rotated(x: Array, context: Context) -> float:
        _, pivot, R = context
        return formula(_turn(x, pivot[0], R), context)

    return rotated


@kernel
def _turn(x: Array, pivot: float, R: Array) -> Array:
    offset, turned = np.empty(len(x)), np.empty(len(x))
    for j in range(len(x)):
        offset[j] = x[j] - pivot
    for i in range(len(x)):
        total = 0.0
        for j in range(len(x)):
            total += R[i, j] * offset[j]
        turned[i] = pivot + total
    return turned


@cache
def _try_in_python(formula: Any, dim: int) -> None:
    """Compiled code does not check indices, so let Python find a bad one in a new formula."""
    with np.errstate(all="ignore"), suppress(ArithmeticError, ValueError):
        formula.py_func(np.full(dim, 0.5), NO_CONTEXT)
