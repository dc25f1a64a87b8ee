"""A model's objective in the form that every optimiser is compiled for."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from paperlib.clustering.compiling import Model
from paperlib.clustering.custom import MAX_FIELDS
from paperlib.clustering.equations import (
    fill_distances,
    fuzzy_fitness,
    hard_fitness,
    to_dissimilarities,
)
from paperlib.clustering.rows import aligned
from paperlib.clustering.shortcuts import harmonic_total, is_harmonic
from paperlib.compiled import Array, Context, in_place

Objective = Callable[[Array, Context], float]


def objective(model: Model, hard: bool, blocks: Array, c: int) -> tuple[Objective, Context]:
    """The fitness of c centres, in standard units and laid end to end, and what it needs."""
    numbers = np.zeros(MAX_FIELDS + c)
    count = len(model) - np.ndim(model[-1])  # the last field may hold a number for each cluster
    numbers[:count], numbers[MAX_FIELDS:] = model[:count], model[-1]
    kind: Any = type(model)
    formula = _formula(kind, count, hard, not hard and is_harmonic(model, c))
    return formula, (blocks, numbers, aligned(c, blocks.shape[2]))


@cache
def _formula(kind: Any, count: int, hard: bool, harmonic: bool) -> Objective:
    arrays = len(kind._fields) - count

    @in_place
    def fitness(x: Array, context: Context) -> float:
        blocks, p, r2 = context
        scalars = (p[0], p[1], p[2], p[3], p[4], p[5], p[6], p[7])[:count]  # MAX_FIELDS of them
        model = kind(*(scalars + (p[MAX_FIELDS:],)[:arrays]))
        d = blocks.shape[1] - 1
        V, total = x.reshape(len(r2), d), 0.0
        for b in range(len(blocks)):
            fill_distances(model, r2, blocks[b][:d], V)
            if hard:
                total += hard_fitness(model, r2, blocks[b, d])
            elif harmonic:
                to_dissimilarities(model, r2)
                total += harmonic_total(r2, blocks[b, d])
            else:
                total += fuzzy_fitness(model, r2, blocks[b, d])
        return total

    return fitness
