"""How Python becomes machine code here: the numba flags, and a cache that cannot go stale.

A *rule* states an equation and keeps IEEE arithmetic. A *kernel* does bulk work for the rules,
and may reorder its sums so that they vectorise. Both compile on first use.
"""

from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from paperlib.compiled.sources import fingerprint

Array = NDArray[np.float64]
Function = TypeVar("Function", bound=Callable[..., Any])

# What an objective may need beside the point: blocks of data, constants, and room to work in.
Context = tuple[Array, Array, Array]
NO_CONTEXT: Context = (np.empty((0, 0, 0)), np.empty(0), np.empty((0, 0)))
_OBJECTIVE = numba.float64(numba.float64[::1], numba.typeof(NO_CONTEXT))

_COMMON = {"cache": True, "error_model": "numpy"}  # 1/0 is infinity, not an exception
_REORDER = {"reassoc", "contract", "nsz"}  # full fastmath would delete the checks for NaN
_fingerprint = cache(fingerprint)


def rule(function: Function) -> Function:
    """Compile a function with its arithmetic as written."""
    return _compile(function, fastmath=False)


def kernel(function: Function) -> Function:
    """Compile a function whose sums may be reordered."""
    return _compile(function, fastmath=_REORDER)


def formula(function: Function) -> Function:
    """Compile a polynomial or the like: products may fuse with sums, but nothing is reordered."""
    return _compile(function, fastmath={"contract"}, forceinline=True)


def in_place(function: Function) -> Function:
    """Compile a hot function that creates no array, and so need not count references."""
    return _compile(function, fastmath=False, _nrt=False, forceinline=True)


@cache
def as_objective(function: Any) -> Any:
    """A compiled function of (point, context) that creates no array, as a pointer to call."""
    pointer = _renamed(function.py_func, "pointer")
    flags: dict[str, Any] = {"fastmath": _REORDER, "_nrt": False, **_COMMON}
    return numba.cfunc(_OBJECTIVE, **flags)(pointer)


def _compile(function: Function, **flags: Any) -> Function:
    # numba names a cache file after the function and watches only the function's own file.
    # With the fingerprint in the name, an edit to any helper it imports misses the cache too.
    keyed = _renamed(function, _fingerprint(function.__module__))
    return cast(Function, numba.njit(nogil=True, **{"_nrt": True, **_COMMON, **flags})(keyed))


def _renamed(function: Any, suffix: str) -> Any:
    copy = FunctionType(function.__code__, function.__globals__, None, function.__defaults__)
    copy.__qualname__ = f"{function.__qualname__}_{suffix}"
    return copy
