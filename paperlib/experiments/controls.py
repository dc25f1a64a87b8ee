"""Two controls for a claimed gain: move the optimum, and replace the chaos with a placebo."""

import inspect
from collections.abc import Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import Generator

from paperlib.chaos import chaotic_map, schedule
from paperlib.checks import choice, generator, whole_number
from paperlib.compiled import Array
from paperlib.experiments.comparison import EachRun, compare
from paperlib.experiments.record import Row
from paperlib.optimizers import MAX_EVALUATIONS, minimize
from paperlib.problems import benchmark

if TYPE_CHECKING:
    import pandas as pd

    from paperlib.experiments.report import Comparison

PLACEBOS = ("shuffled", "noise", "constant")
CENTRED = ("F1", "F2", "F3", "F4", "F9", "F10", "F11")  # whose optimum is the origin itself
SOLVED = 1e-8  # a smaller error counts as this one: doubles are finer near 0 than elsewhere


def scattered(bound: float, dim: int, rng: Generator) -> Array:
    """A shift to a random place in the inner half of the box ±bound, off its diagonal."""
    return rng.uniform(-0.5, 0.5, dim) * bound


def placebo(kind: str, orbit: Array, rng: Generator) -> Array:
    """Terms to use in place of a normalised chaotic orbit."""
    match choice("the placebo", kind, PLACEBOS):
        case "shuffled":  # the same values, without their order
            return rng.permutation(orbit)
        case "noise":  # the same range, without the map
            return rng.random(len(orbit))
        case _:  # the same mean, without any variation
            return np.full(len(orbit), orbit.mean())


def center_bias(
    method: Any, functions: Iterable[str] = CENTRED, *, dim: int = 30, seed: int = 0, **options: Any
) -> "pd.DataFrame":
    """Whether a method does worse once each function's optimum leaves the centre of the box.

    `method` and `options` are as in `compare`. Each row has the median errors and their ratio,
    Cliff's delta (positive when the centre is easier) and Holm's p. A method is `biased` on a
    function if the shift makes it significantly worse, and its median error ten times as large.

    The optimum moves to a random place in the inner half of the box. Errors are floored at 1e-8, so
    a method that reaches that in both places shows no bias: give it a smaller budget.
    """
    import pandas as pd

    from paperlib import statistics

    names = [functions] if isinstance(functions, str) else functions
    plain = [benchmark(name, dim) for name in names]
    for f in plain:
        if f.minimum is None or f.optimum is None or abs(f.optimum[0]) > f.bounds[0, 1] / 2:
            raise ValueError(f"{f.name} has no known optimum near the centre of its box")
    direction = scattered(1.0, plain[0].dim if plain else 1, generator("seed", seed))
    moved = [benchmark(f.name, dim, direction * f.bounds[0, 1]) for f in plain]
    options = {"name": "center_bias", "floor": SOLVED, "seed": seed, **options}
    study = compare({"method": method}, plain + moved, **options)
    if len(study.failures):
        raise RuntimeError(f"no verdict, as a run failed: {study.failures.error.iloc[0]}")
    errors = {
        name: np.maximum(runs.best - study.minima[name], study.floor)
        for name, runs in study.runs.groupby("problem")
    }
    rows = {}
    for f, g in zip(plain, moved, strict=True):
        before, after = errors[f.name], errors[g.name]
        _, p, effect = statistics.rank_sum(after, before)
        rows[f.name] = before.median(), after.median(), effect, p
    table = pd.DataFrame.from_dict(rows, "index", columns=["centred", "shifted", "effect", "p"])
    table.insert(2, "ratio", table.shifted / table.centred)
    table["p_holm"] = statistics.holm(table.pop("p"))
    table["biased"] = (table.p_holm <= study.alpha) & (table.ratio >= 10)
    return table.rename_axis("function")


def chaos_placebo(
    method: Any,
    chaos: Any = "logistic",
    problems: Iterable[Any] | None = None,
    *,
    max_evaluations: int = 50_000,
    **options: Any,
) -> "Comparison":
    """Compare a method driven by a chaotic map with the same method driven by placebos.

    `method` is "woa", "gwo", "sca", a rule that takes their `a`, or a function or rule with a
    parameter `chaos`, which gets a term in [0, 1] for each evaluation; or a dict with one of those.
    The map is the reference, so it has earned its place only if it wins against every placebo:
    its terms `shuffled`, uniform `noise`, and their `constant` mean. `problems` and `options` are
    as in `compare`; by default, the seven benchmarks whose optimum is the origin.
    """
    keywords = dict(method) if isinstance(method, Mapping) else {"method": method}
    if "chaos" in keywords or "schedule" in keywords:
        raise ValueError("give the map as the argument chaos, and the method without it")
    length = whole_number("max_evaluations", max_evaluations, 1, MAX_EVALUATIONS)
    function = keywords.get("method")
    takes_terms = callable(function) and "chaos" in inspect.signature(function).parameters
    if not takes_terms:
        if callable(function) and "a" not in inspect.signature(function).parameters:
            raise TypeError("the method needs a parameter called chaos, to receive the terms")
        if not keywords.get("normalized", True):
            raise ValueError("the placebos stand in for a normalised map: leave normalized out")
        population = keywords.get(
            "population", inspect.signature(minimize).parameters["population"].default
        )
        length = max(length // whole_number("population", population, 1, MAX_EVALUATIONS), 1)
    orbit = chaotic_map(chaos, length, normalized=True)
    arms = {
        arm: EachRun(partial(_driven, keywords, takes_terms, orbit, arm))
        for arm in ("chaos", *PLACEBOS)
    }
    problems = [benchmark(name) for name in CENTRED] if problems is None else problems
    options = {"name": "chaos_placebo", "max_evaluations": max_evaluations, **options}
    return compare(arms, problems, **options)


def _driven(keywords: Row, takes_terms: bool, orbit: Array, arm: str, rng: Generator) -> Row:
    """The keywords for `minimize` of one run of an arm."""
    terms = orbit.copy() if arm == "chaos" else placebo(arm, orbit, rng)
    if takes_terms:
        return keywords | {"chaos": terms}
    return keywords | {"schedule": schedule(len(terms), terms, mixing=keywords.get("mixing"))}
