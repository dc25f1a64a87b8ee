"""`minimize`: one entry point for every optimiser.

Each public module of this package is a method. Its `run(search, X, T, ...)` improves the
population X for T iterations. If an iteration does not cost N evaluations, its `cost(N)` gives the
number spent before the first iteration and in each one.
"""

import inspect
import pkgutil
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult

from paperlib.chaos import schedule as chaotic_schedule
from paperlib.checks import Seed, choice, flag, generator, number, whole_number
from paperlib.compiled import Array
from paperlib.optimizers._constraints import check_constraints
from paperlib.optimizers._plain import search_plainly
from paperlib.optimizers._problem import (
    Objective,
    check_bounds,
    check_integrality,
    check_objective,
)
from paperlib.optimizers._run import Callback, Run

METHODS = tuple(module.name for module in pkgutil.iter_modules(__path__) if module.name[0] != "_")
SCHEDULE_OPTIONS = ("chaos", "normalized", "mixing", "schedule")  # of any `run` that takes `a`
MAX_POPULATION = 1_000_000
MAX_COORDINATES = 50_000_000  # population × dimensions
MAX_ITERATIONS = 10_000_000
MAX_EVALUATIONS = 1_000_000_000  # of a plain method, which has no iterations


def minimize(
    fun: Objective,
    bounds: ArrayLike | None = None,
    *,
    method: str | Callable[..., Any] = "auto",
    x0: ArrayLike | None = None,
    constraints: Any = None,
    integrality: ArrayLike | None = None,
    target: float | None = None,
    callback: Callback | None = None,
    population: int = 50,
    iterations: int = 1000,
    max_evaluations: int | None = None,
    init: ArrayLike | None = None,
    rng: Seed = None,
    **options: Any,
) -> OptimizeResult:
    """Search a box for the lowest value of `fun`, a benchmark or any function of one point.

    Parameters
    ----------
    fun : under `numba.njit`, it runs without Python.
    bounds : a (low, high) pair for each coordinate. A benchmark brings its own.
    method : a name, a plain function (fun, bounds, max_evaluations, rng), or a `@rule` function
        (search, X, T). "auto" is the strongest; given an option of WOA's, it is WOA.
    x0 : a point to start from. It is evaluated first; "auto" and "cmaes" also descend from it.
    constraints : a function g(x) whose results must all be <= 0, one of SciPy's constraints
        (`LinearConstraint`, `NonlinearConstraint`, `Bounds` or a dict), or a list of those. `fun`
        is called only where they hold. One `numba.njit` function runs without Python.
    integrality : whether each coordinate must be a whole number.
    target : the run ends at a value this low.
    callback : called after each iteration with the result so far, and `population` and
        `population_energies`, the last N points tried. If it returns True, the run ends.
    population, iterations : N and T, which set the budget unless `max_evaluations` does. The
        papers' methods spend the whole iterations that it pays for, and their schedules follow.
    init : the first population (N × dimensions), by default uniform in the box.
    rng : a seed or a generator.
    options : for the method, such as `chaos="logistic"` for "woa".

    Returns
    -------
    SciPy's `OptimizeResult`, with `x`, `fun`, `violation` (of the constraints), `success`,
    `message`, `nfev`, `nit`, `history` (the best value after each iteration), `evaluations` (the
    number spent by then), `improvements` (the evaluation and value of each) and `outside` (a plain
    method's points outside the box). `success` is false if no feasible point had a finite value or
    `target` was not reached; true is no proof of a global minimum. An objective that is always NaN
    or masked is an error, and its exceptions reach the caller.
    """
    objective, stated = check_objective(fun), check_bounds(fun, bounds)
    whole, box = check_integrality(integrality, stated)
    N = check_population(population, len(box))
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be a function of the result so far, not {callback!r}")
    name, search, module = _find(method, options)
    plain = module is None and not _takes_search(search)
    cost = module.cost(N) if hasattr(module, "cost") else (0, N)
    T, budget = _budget(module, cost, plain, iterations, max_evaluations)
    start = None if x0 is None else _check_start(x0, stated)
    settings = [] if plain else _settings(name, search, T, start, options)

    rng = generator("rng", rng)
    X = _first_population(init, 0 if plain and init is None else N, box, rng)
    if start is not None:
        X = np.vstack([start, X[1:]])
    run = Run(
        objective,
        check_constraints(constraints, box, whole),
        box,
        whole,
        rng,
        budget=budget,
        cost=cost,
        target=-np.inf if target is None else number("target", target),
        callback=callback,
        population=N,
    )
    if plain:
        return run.perform(lambda: search_plainly(run, search, box, X, options))
    return run.perform(lambda: search(run.search, X, T, *settings))


def check_population(population: int, dim: int) -> int:
    """`population` as an int, if that many points of `dim` coordinates are within the limits."""
    N = whole_number("population", population, 3, MAX_POPULATION)
    whole_number("population × dimensions", N * dim, 1, MAX_COORDINATES)
    return N


def method_name(method: str, options: dict[str, Any]) -> str:
    """The built-in method that will run. Chaos or a schedule makes "auto" the published WOA."""
    name = choice("method, unless it is a function,", method, METHODS)
    return "woa" if name == "auto" and options.keys() & SCHEDULE_OPTIONS else name


def _find(method: Any, options: dict[str, Any]) -> tuple[str, Any, Any]:
    """A method's name, its function, and its module if it is built in."""
    if callable(method):
        return getattr(method, "__name__", "the method"), method, None
    name = method_name(method, options)
    module = import_module(f"{__name__}.{name}")
    return name, module.run, module


def _budget(
    module: Any, cost: tuple[int, int], plain: bool, iterations: int, max_evaluations: int | None
) -> tuple[int, int]:
    """The iterations and the evaluations of a run, given one of them."""
    before, each = cost
    longest = getattr(module, "MAX_ITERATIONS", MAX_ITERATIONS)
    if max_evaluations is None:
        T = whole_number("iterations", iterations, 1, longest)
        return T, before + each * T
    # A compiled method of ours that counts iterations needs a whole one.
    least = before + each if hasattr(getattr(module, "run", None), "py_func") else 1
    most = MAX_EVALUATIONS if plain else before + each * longest
    budget = whole_number("max_evaluations", max_evaluations, least, most)
    return max((budget - before) // each, 1), budget


def _takes_search(method: Any) -> bool:
    """Whether a user's method is a rule. It stays one when `@rule` is removed to debug it."""
    return hasattr(method, "py_func") or [*inspect.signature(method).parameters][:1] == ["search"]


def _first_population(init: Any, N: int, box: Array, rng: np.random.Generator) -> Array:
    if init is None:
        return box[:, 0] + (box[:, 1] - box[:, 0]) * rng.random((N, len(box)))
    X = np.array(init, dtype=float, order="C")
    if X.shape != (N, len(box)) or not np.isfinite(X).all():
        raise ValueError(f"init must be {N} × {len(box)} finite numbers, a row per member")
    return X


def _check_start(x0: ArrayLike, box: Array) -> Array:
    start = np.array(x0, dtype=float, ndmin=1)
    if start.shape != (len(box),):
        raise ValueError(f"x0 must have {len(box)} coordinates, not shape {start.shape}")
    if (outside := np.flatnonzero(~((box[:, 0] <= start) & (start <= box[:, 1])))).size:
        raise ValueError(f"x0[{outside[0]}] is outside bounds[{outside[0]}]")
    return start


def _settings(name: str, run: Any, T: int, x0: Array | None, options: dict[str, Any]) -> list[Any]:
    """The arguments of `run` after (search, X, T): `a`, `x0` and the checked options."""
    parameters = list(inspect.signature(getattr(run, "py_func", run)).parameters.values())
    if len(parameters) < 3:
        raise TypeError(f"{name} must take (search, X, T), and then any options")
    defaults = {parameter.name: parameter.default for parameter in parameters[3:]}
    supplied: dict[str, Any] = {"x0": x0} if "x0" in defaults else {}
    if defaults.get("a") is inspect.Parameter.empty:
        supplied["a"] = _schedule(T, **{k: options[k] for k in SCHEDULE_OPTIONS if k in options})
    known = [
        *(SCHEDULE_OPTIONS if "a" in supplied else ()),
        *(k for k in defaults if k not in supplied),
    ]
    if unknown := sorted(options.keys() - known):
        choices = ", ".join(known) or "none"
        raise TypeError(f"{name} has no option {unknown[0]!r}; its options: {choices}")
    checks: dict[type, Callable[[str, Any], Any]] = {bool: flag, float: number}
    settings = []
    for key, default in (defaults | supplied).items():
        if (value := options.get(key, default)) is inspect.Parameter.empty:
            raise TypeError(f"{name} needs a value for its option {key!r}")
        settings.append(checks[type(default)](key, value) if type(default) in checks else value)
    return settings


def _schedule(
    T: int, chaos: Any = None, normalized: Any = True, mixing: Any = None, schedule: Any = None
) -> Array:
    """The T values of `a`: from a map, or as `schedule` gives them."""
    if chaos is not None and not (schedule is None and (isinstance(chaos, str) or callable(chaos))):
        raise ValueError("give either chaos, a map's name or function, or schedule, a's values")
    normalized = flag("normalized", normalized)
    if schedule is None:
        return chaotic_schedule(T, chaos, normalized, mixing)
    a = np.array(schedule, dtype=float)
    if a.shape != (T,) or not np.isfinite(a).all():
        raise ValueError(f"schedule must hold {T} finite numbers, one for each iteration")
    return a
