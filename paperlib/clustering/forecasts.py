"""What J would do without one of its centres, or with one more, while the others stand still."""

from typing import NamedTuple

import numpy as np

from paperlib.clustering.arithmetic import add_moments, column_max, raised_to, two_nearest
from paperlib.clustering.compiling import Model
from paperlib.clustering.equations import memberships, weight
from paperlib.clustering.iteration import Problem, advance, measure, summed
from paperlib.clustering.rows import Labels
from paperlib.compiled import Array, kernel
from paperlib.compiled.lanes import least, load, matrix, most, store, stretches, total, zeros

HARD_M = 1 + 2.0**-52  # the nearest number to 1


class Cells(NamedTuple):
    """The hard clusters of centres V, in which each row belongs to the nearest alone."""

    hard: Problem
    V: Array
    need: Array  # of each centre, as in `survey`
    labels: Labels
    errors: Array  # each row's dissimilarity from its centre

    @classmethod
    def of(cls, problem: Problem, V: Array) -> "Cells":
        hard = Problem(problem.blocks, problem.model._replace(m=HARD_M))
        return cls(hard, V, *survey(hard, V))

    def totals(self, values: Array | float) -> Array:
        """The weighted sum of the rows' values in each cluster."""
        return np.bincount(self.labels, values * self.hard.weights, len(self.V)).astype(float)

    def mean_error(self) -> float:
        w = self.hard.weights
        return float(self.errors @ w / w.sum())


def survey(problem: Problem, V: Array) -> tuple[Array, Labels, Array]:
    """How much J would rise without each centre; each row's nearest centre and its term of J."""
    problem.passes += 1
    V = np.ascontiguousarray(V, float)
    with np.errstate(divide="ignore", invalid="ignore"):  # for a run without the compiler
        need, labels, terms = _survey(problem.blocks, V, problem.model)
    return need, labels.astype(np.int64).ravel(), terms.ravel()


@kernel
def _survey(blocks: Array, V: Array, model: Model) -> tuple[Array, Array, Array]:
    count, _, n = blocks.shape
    (c, d), m = V.shape, model.m
    need, labels, J = np.zeros(c), matrix(count, n), matrix(count, n)
    for b in range(count):
        D = measure(model, blocks[b][:d], V)
        found, U = two_nearest(D), memberships(D, m)
        discount = raised_to(column_max(U), m - 1)
        for j in stretches(n):
            store(labels, (b, j), load(found, (0, j)))
            store(J, (b, j), load(found, (1, j)) * load(discount, (0, j)))
            for k in range(c):
                store(U, (k, j), most(1.0 - load(U, (k, j)), 0.0))
        rest = raised_to(U, m - 1)  # without centre k, a row's term is divided by this
        for k in range(c):
            rise = zeros()
            for j in stretches(n):
                term = load(J, (b, j))
                without = least(term / load(rest, (k, j)), load(found, (2, j)))
                rise = rise + load(blocks, (b, d, j)) * (without - term)
            need[k] += total(rise)
    return need, labels, J


def audition(problem: Problem, sites: Array, terms: Array) -> tuple[Array, Array]:
    """Try each site as one more centre: where an update would take it, and how much J falls."""
    sites = np.ascontiguousarray(sites, float)
    totals = summed(_site_sums, problem, sites, terms.reshape(len(problem.blocks), -1))
    return advance(sites, totals)[0], totals[:, -1]


@kernel
def _site_sums(blocks: Array, sites: Array, model: Model, J: Array) -> Array:
    """To a row, all the present centres act as one whose dissimilarity is the row's term of J."""
    (c, d), n = sites.shape, blocks.shape[2]
    totals = np.zeros((c, d + 2))
    ratio, nearer = matrix(1, n), matrix(1, n)  # of the two: the lesser D over the greater; its u
    for b in range(len(blocks)):
        D, w = measure(model, blocks[b][:d], sites), blocks[b, d]
        for k in range(c):
            for j in range(n):
                ratio[0, j] = min(D[k, j], J[b, j]) / max(D[k, j], J[b, j], 1e-300)
            odds = raised_to(ratio, 1 / (model.m - 1))
            for j in range(n):
                nearer[0, j] = 1 / (1 + odds[0, j])
            discount, fall = raised_to(nearer, model.m - 1), 0.0
            for j in range(n):
                new, old = D[k, j], J[b, j]
                fall += w[j] * (old - min(new, old) * discount[0, j])
                u = 1 - nearer[0, j] if old < new else nearer[0, j]
                D[k, j] = w[j] * weight(model, u * u, new, k)  # u² whatever m is: rough will do
            totals[k, -1] += fall
        add_moments(totals, D, blocks[b][:d])  # D now holds the weights
    return totals
