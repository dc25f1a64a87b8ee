"""How Python becomes machine code here: four decorators, each a set of numba's flags.

A *rule* states an equation and keeps IEEE arithmetic. A *kernel* does bulk work for the rules,
and may reorder its sums so that they vectorise. All compile on first use. With NUMBA_DISABLE_JIT=1
they stay Python, for a debugger.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Function = TypeVar("Function", bound=Callable[..., Any])

# What an objective may need beside the point: blocks of data, constants, and room to work in.
Context = tuple[Array, Array, Array]
NO_CONTEXT: Context = (np.empty((0, 0, 0)), np.empty(0), np.empty((0, 0)))


def rule(function: Function) -> Function:
    """Compile a function with its arithmetic as written."""
    return _compile(function, fastmath=False)


def kernel(function: Function) -> Function:
    """Compile a function whose sums may be reordered. (Full fastmath would delete NaN checks.)"""
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})


def formula(function: Function) -> Function:
    """Compile a polynomial or the like: products may fuse with sums, but nothing is reordered."""
    return _compile(function, fastmath={"contract"}, forceinline=True)


def in_place(function: Function) -> Function:
    """Compile a hot function that creates no array, and so need not count references."""
    return _compile(function, fastmath=False, _nrt=False, forceinline=True)


def _compile(function: Any, **flags: Any) -> Any:
    import numba  # here, so that reading a table does not wait for it

    from paperlib.compiled import cache, drafts, interrupts  # noqa: F401 (it acts on import)

    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        function.py_func = function
        return function
    # With NumPy's error model 1/0 is infinity. Nothing calls these functions from C.
    flags = {"_nrt": True, "error_model": "numpy", "no_cfunc_wrapper": True, **flags}
    if not cache.is_ours(function):  # in a user's own function, a bad index is an IndexError
        return numba.njit(nogil=True, boundscheck=True, **flags)(function)
    return cache.attach(drafts.Dispatcher(function, flags))
