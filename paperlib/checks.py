"""Checks of the numbers, names and seeds that users pass."""

from collections.abc import Collection
from difflib import get_close_matches
from math import isfinite
from numbers import Integral, Real
from typing import Any

import numpy as np

Seed = int | np.random.SeedSequence | np.random.Generator | np.random.RandomState | None


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    """`value` as an int, if it is a whole number from `low` to the limit `high`."""
    if not _is_number(value) or value != int(value) or value < low:
        raise ValueError(f"{name} must be a whole number of at least {low}, not {value!r}")
    if value > high:
        raise ValueError(f"{name}={int(value):,} is over the limit of {high:,}")
    return int(value)


def number(name: str, value: Any, low: float = -np.inf) -> float:
    """`value` as a float, if it is a finite number of at least `low`."""
    if not _is_number(value) or value < low:
        bound = f" of at least {low:g}" if isfinite(low) else ""
        raise ValueError(f"{name} must be a finite number{bound}, not {value!r}")
    return float(value)


def flag(name: str, value: Any) -> bool:
    """`value` as a bool, if it is one."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def choice(name: str, value: Any, allowed: Collection[str]) -> str:
    """The member of `allowed` that `value` spells, in any letter case."""
    for member in allowed:
        if isinstance(value, str) and value.lower() == member.lower():
            return member
    raise ValueError(f"{name} must be one of {', '.join(allowed)}; not {value!r}")


def require_known(kind: str, name: str, known: Collection[str]) -> None:
    """Refuse a name that is not in `known`, suggesting the nearest."""
    if name not in known:
        hint = "".join(f" Did you mean {near!r}?" for near in get_close_matches(name, known, 1))
        raise ValueError(f"unknown {kind} {name!r}.{hint} Choose from: {', '.join(known)}")


def generator(name: str, seed: Seed) -> np.random.Generator:
    """A Generator as it is; from anything else, one on SFC64, the fastest that NumPy has."""
    if isinstance(seed, np.random.Generator):
        return seed
    if isinstance(seed, np.random.RandomState):
        seed = seed.randint(2**31 - 1)
    try:
        return np.random.Generator(np.random.SFC64(seed))
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a seed of 0 or more or a Generator: {seed!r}") from None


def _is_number(value: Any) -> bool:
    finite = isinstance(value, Integral) or (isinstance(value, Real) and isfinite(value))
    return finite and not isinstance(value, bool)
