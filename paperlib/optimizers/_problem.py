"""What a user asks to minimise: the objective and its box, checked."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core.errors import TypingError
from numba.extending import is_jitted
from numpy.typing import ArrayLike, NDArray

from paperlib.compiled import NO_CONTEXT, Array, Context
from paperlib.problems import Benchmark

MAX_BOUND = 1e150  # so that no step overflows


class Compiled(NamedTuple):
    """A function that needs no Python: formula((x - shift)/scale, context), maybe with noise."""

    formula: Callable[[Array, Context], float]
    context: Context = NO_CONTEXT
    shift: Array | None = None
    scale: float = 1.0
    noisy: bool = False


Objective = Compiled | Callable[[Array], float]


def check_objective(fun: Any) -> Objective:
    """`fun` as compiled code if it can be, or else as it is."""
    if isinstance(fun, Benchmark):
        return Compiled(*fun.program(), shift=fun.shift, noisy=fun.definition.noisy)
    if is_jitted(fun):
        return _compiled_objective(fun)
    if not callable(fun) and not isinstance(fun, Compiled):
        raise TypeError(f"fun must be a function or a benchmark such as benchmark('F1'): {fun!r}")
    return fun


def as_number(value: Any) -> float:
    """What a Python objective returned, as a float. A masked value is NaN."""
    if np.size(value) != 1 or value is None or np.iscomplexobj(value) or isinstance(value, str):
        raise TypeError(f"the objective must return one real number, not {value!r}")
    return np.nan if np.ma.is_masked(value) else float(np.asarray(value).item())


def check_bounds(fun: object, bounds: Any) -> Array:
    """The box, as a (low, high) row for each coordinate."""
    if bounds is None:
        if isinstance(fun, Benchmark):
            return fun.bounds
        raise ValueError("bounds is needed: a (low, high) pair for each coordinate")
    box = np.array(np.c_[bounds.lb, bounds.ub] if hasattr(bounds, "lb") else bounds, dtype=float)
    if box.ndim != 2 or box.shape[1] != 2 or len(box) == 0:
        raise ValueError(f"bounds must be (low, high) pairs, not an array of shape {box.shape}")
    if isinstance(fun, Benchmark) and len(box) != fun.dim:
        raise ValueError(f"bounds has {len(box)} pairs, but {fun.name} has {fun.dim} dimensions")
    if not (abs(box) <= MAX_BOUND).all():
        raise ValueError(f"bounds must be finite, and within the limit of ±{MAX_BOUND:g}")
    if (backwards := np.flatnonzero(box[:, 0] > box[:, 1])).size:
        raise ValueError(f"bounds[{backwards[0]}] has its low end above its high end")
    return box


def check_integrality(integrality: ArrayLike | None, box: Array) -> tuple[NDArray[np.int64], Array]:
    """The whole-number coordinates, and a box in which each of their values has an equal share."""
    if integrality is None:
        return np.empty(0, np.int64), box
    flags = np.asarray(integrality)
    if flags.shape not in ((), (len(box),)) or not np.isin(flags, (0, 1)).all():
        raise ValueError(f"integrality must be True or False for each of {len(box)} coordinates")
    whole, box = np.flatnonzero(np.broadcast_to(flags, len(box))), box.copy()
    first, last = np.ceil(box[whole, 0]), np.floor(box[whole, 1])
    if (first > last).any():
        raise ValueError(f"bounds[{whole[first > last][0]}] holds no whole number")
    box[whole] = np.c_[np.nextafter(first - 0.5, last), np.nextafter(last + 0.5, first)]
    return whole, box


@lru_cache(64)
def _compiled_objective(fun: Any) -> Compiled:
    if not isinstance(kind := result_type(fun), numba.types.Float | numba.types.Integer):
        raise TypeError(f"the objective must return one real number, not {kind}")
    return Compiled(numba.njit(lambda x, _: float(fun(x))))


def result_type(function: Any) -> Any:
    """What a user's compiled function returns for a point."""
    try:
        signature = numba.typeof(function).get_call_type(
            function.typingctx, (numba.float64[::1],), {}
        )
    except (TypeError, TypingError) as error:
        raise TypeError(f"numba cannot compile {function.__name__}(x): {error}") from None
    if signature is None:
        raise TypeError(f"{function.__name__} must take one argument, a vector of float64")
    return numba.types.unliteral(signature.return_type)
