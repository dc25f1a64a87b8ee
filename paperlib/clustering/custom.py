"""A user's own model: checked, so that a slip is an error, and compiled afresh when it changes."""

from functools import cache
from itertools import count
from typing import Any

import numpy as np
from numba.core.errors import NumbaError

from paperlib.checks import number
from paperlib.clustering.compiling import Model, compile_methods
from paperlib.clustering.equations import cost, weight
from paperlib.clustering.rows import Data
from paperlib.compiled import Array, rule

MAX_FIELDS = 8
SPAN = 1e30  # a user's model works in the data's units, where products of D must stay in range
_serial = count()


def check_form(given: Any, c: int) -> None:
    """Refuse a class or an instance that is not laid out as a model."""
    kind = given if isinstance(given, type) else type(given)
    name, fields = kind.__name__, [*getattr(kind, "_fields", [])]
    if "m" not in fields or len(fields) > MAX_FIELDS:
        raise ValueError(
            f"a model must be a NamedTuple with a field m, and at most {MAX_FIELDS} fields; "
            f"{name} is not"
        )
    values = kind._field_defaults if given is kind else given._asdict()
    if unset := sorted({*fields} - {"m", "sigma", *values}):
        raise ValueError(f"{name} needs a value for {unset[0]}: pass {name}(...), not the class")
    for field, value in values.items():
        for_each_cluster = field == fields[-1] != "m" and np.shape(value) == (c,)
        for entry in value if for_each_cluster else [value]:
            number(f"{name}.{field}", entry)
    if "sigma" in values and not np.all(np.greater(values["sigma"], 0)):
        raise ValueError(f"{name}.sigma must be positive, not {values['sigma']}")


def adopted(model: Model, X: Data) -> Model:
    """The model as the engine runs it, once its equations have been tried on this data's scale."""
    name = type(model).__name__
    extent = float((X.max(axis=0).astype(float) - X.min(axis=0)).max()) or 1.0
    if not 1 / SPAN < extent < SPAN:
        raise ValueError(f"{name} needs data that span {1 / SPAN:g} to {SPAN:g}: rescale them")
    for method in ("dissimilarity", "pull"):
        if not callable(getattr(model, method, None)):
            raise ValueError(f"{name} needs a method {method}(self, ...), as in models.Cauchy")
    r2 = X.shape[1] * extent**2 * np.append(0, np.geomspace(1e-16, 1, 50))
    expected = _checked_equations(model, r2)
    try:
        if (abs(_tabulate(_twin(model), r2) - expected) > 1e-7 * abs(expected).max(axis=0)).any():
            _twin_class.cache_clear()  # a global that the equations read has changed since
            _tabulate(_twin(model), r2)
    except NumbaError as error:
        raise ValueError(
            f"{name} runs in Python, but numba cannot compile it (its reasons are above). Keep to "
            "arithmetic and NumPy's functions, and put @rule on any function that it calls"
        ) from error
    return _twin(model)


def _checked_equations(model: Model, r2: Array) -> Array:
    """What `_tabulate` should give, from Python."""
    name = type(model).__name__
    D = _values(model, "dissimilarity", r2)
    pull = _values(model, "pull", D)
    if (np.diff(D) < -1e-12 * D.max()).any() or D[-1] <= D[0]:
        raise ValueError(f"{name}.dissimilarity must grow with the squared distance")
    rise = _values(model, "dissimilarity", r2 * 1.0001) - _values(
        model, "dissimilarity", r2 * 0.9999
    )
    clear = rise > 1e-7 * D.max()  # of rounding
    ratio = pull[clear] / (rise[clear] / r2[clear])
    if clear.any() and not ratio.min() > 0.99 * ratio.max():
        raise ValueError(
            f"{name}.pull(D) must be the slope of the dissimilarity in r2, up to a constant factor "
            "and written in terms of D. It is not, so the centres would not minimise J"
        )
    return np.array([(d, cost(model, 0.5, d, 0), weight(model, 0.5, d, 0)) for d in D])


def _values(model: Model, method: str, arguments: Array) -> Array:
    values = []
    for argument in arguments:
        call = f"{type(model).__name__}.{method}({argument:.3g})"
        try:
            with np.errstate(all="ignore"):
                value = getattr(model, method)(argument)
        except Exception as error:
            raise ValueError(f"{call} failed: {error!r}") from error
        values.append(number(call, value, -1e-12))
    return np.array(values)


@rule
def _tabulate(model: Model, r2: Array) -> Array:
    table = np.empty((len(r2), 3))
    for i in range(len(r2)):
        D = model.dissimilarity(r2[i])
        table[i, 0], table[i, 1], table[i, 2] = D, cost(model, 0.5, D, 0), weight(model, 0.5, D, 0)
    return table


def _twin(model: Model) -> Model:
    kind: Any = type(model)
    return _twin_class(kind)(*model)


@cache
def _twin_class(kind: type) -> type:
    """A subclass with a name of its own: numba tells NamedTuples apart by their names alone."""
    compile_methods(kind)
    members = {
        "__slots__": (),
        "__module__": kind.__module__,
        "__reduce__": lambda self: (_twin, (kind(*self),)),
    }
    return type(f"{kind.__name__}_{next(_serial)}", (kind,), members)
