"""How one text serves twice: as NumPy when Python calls it, and as machine code in the engine."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, cast

import numba
import numpy as np
from numba.extending import overload, overload_method

from paperlib.compiled import Function, elementary, formula, rule

Model = Any  # a NamedTuple of numbers and equations, like those of models.py
_FORMS: dict[str, inspect.Signature] = {}  # numba knows one form for each method's name
_INLINE: dict[str, Any] = {
    "strict": False,
    "jit_options": {"forceinline": True, "error_model": "numpy", "fastmath": {"contract"}},
}


def compiled_as(fast: Any) -> Callable[[Function], Function]:
    """Let compiled code call `fast` wherever it names the decorated NumPy function."""

    def attach(plain: Any) -> Any:
        plain.compiled, plain._numba_type_ = fast, numba.extending.typeof_impl(fast, None)
        return plain

    return attach


def equation(function: Function) -> Function:
    """A function that runs on any NumPy arrays, and that the engine compiles as it is written."""
    return compiled_as(rule(function))(function)


def replaceable(default: Function) -> Function:
    """A function of (model, ...) that gives way to the model's own method of the same name."""

    def chosen(kind: type) -> Any:
        return getattr(kind, default.__name__, default)

    @wraps(default)
    def call(model: Model, *arguments: Any, **named: Any) -> Any:
        return chosen(type(model))(model, *arguments, **named)

    overload(call, **_INLINE)(lambda model, *_: chosen(model.instance_class))
    return cast(Function, call)


def as_floats(model: Model) -> Model:
    """The model with numbers of one type, so that it compiles once."""
    return model._make(
        np.array(value, float) if np.ndim(value) else float(value) for value in model
    )


def compile_methods(kind: Any) -> None:
    """Let compiled code call the methods of a NamedTuple class."""
    for name, method in inspect.getmembers(kind, inspect.isfunction):
        if name.startswith("__") or name in ("_asdict", "_replace"):
            continue
        form = inspect.signature(method)
        if name not in _FORMS:
            _FORMS[name] = form
            _compile_methods_named(name, form)
        if len(form.parameters) != len(_FORMS[name].parameters):
            raise ValueError(
                f"{kind.__name__}.{name} must take ({', '.join(_FORMS[name].parameters)}), as an "
                "earlier model's method of that name does; or else give it another name"
            )


def _compile_methods_named(name: str, form: inspect.Signature) -> None:
    def method(model: Any, *_: Any) -> Any:
        return getattr(model.instance_class, name, None)

    method.__signature__ = form  # type: ignore[attr-defined]
    overload_method(numba.types.BaseNamedTuple, name, **_INLINE)(method)


# For a model's equations. NumPy's own functions work there too, but one number at a time.


@compiled_as(elementary.exp)
def exp(x: Any) -> Any:
    with np.errstate(over="ignore"):
        return np.exp(x)


@compiled_as(elementary.expm1)
def expm1(x: Any) -> Any:
    return np.expm1(x)


@formula
def _tanh(x: float) -> float:
    rest = elementary.expm1(-2 * abs(x))
    return np.copysign(rest / (2 + rest), x)


@compiled_as(_tanh)
def tanh(x: Any) -> Any:
    return np.tanh(x)


@formula
def _power(x: float, p: float) -> float:
    return x if p == 1 else elementary.power(x, p)


@compiled_as(_power)
def power(x: Any, p: float) -> Any:
    return np.float_power(x, p)
