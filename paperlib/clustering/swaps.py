"""Leave a local optimum by moving one centre at a time (after Fränti's random swap, 2018)."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.random import Generator

from paperlib.clustering.arithmetic import add_moments, raised_to, two_nearest
from paperlib.clustering.compiling import Model, power
from paperlib.clustering.equations import memberships, weight
from paperlib.clustering.iteration import Problem, State, advance, iterate, measure
from paperlib.clustering.rows import Labels
from paperlib.clustering.threads import in_pieces
from paperlib.compiled import Array, kernel
from paperlib.compiled.lanes import matrix

GAIN = 1e-4  # a swap must lower J by this share to count as a better optimum
MAX_STEPS = 200  # updates of one trial
PROMISE = 0.6  # if no site's benefit reaches this share of a centre's need, only try ...
LONG_SHOTS = 16  # ... this many swaps
RIVAL = 1.05  # a second start is searched from if its J is within this factor of the best
REFINEMENTS = 4  # updates of a proposed site before it is judged
HORIZON = 20  # a trial ends once this many more updates at its present rate would not do


def search_swaps(problem: Problem, V: Array, patience: int, rng: Generator) -> State:
    """The lowest optimum that swaps find from V, or from the middle of the data."""
    best = descend(problem, settle(problem, V), patience, rng)
    # In many dimensions J can be lower with the centres huddled, many uphill swaps away.
    huddled = 0.9 * best.V.mean(axis=0) + 0.1 * best.V
    rival = settle(problem, huddled, to_beat=RIVAL * best.J)
    if rival.J < RIVAL * best.J and abs(rival.J - best.J) > GAIN * best.J:
        rival = descend(problem, rival, patience, rng)
    return rival if rival.J < best.J * (1 - GAIN) else best


def descend(problem: Problem, best: State, patience: int, rng: Generator) -> State:
    """Try swaps and keep each that lowers J, until `patience` in a row have failed."""
    while len(best.V) > 1 and best.J > 0:
        to_beat = best.J * (1 - GAIN)
        swapped = islice(proposals(problem, best.V, rng), patience)
        trials = (settle(problem, V, to_beat) for V in swapped)
        if (better := next((trial for trial in trials if to_beat > trial.J), None)) is None:
            break
        best = better
    return best


def settle(problem: Problem, V: Array, to_beat: float = np.inf) -> State:
    """Iterate until J all but stops falling, or falls too slowly to get below `to_beat`."""
    previous = np.inf
    for state in iterate(problem, V):
        fall, previous = previous - state.J, state.J
        hopeless = state.J - HORIZON * fall > to_beat
        if hopeless or fall <= 0.1 * GAIN * state.J or state.steps == MAX_STEPS:
            break
    return state


def proposals(problem: Problem, V: Array, rng: Generator) -> Iterator[Array]:
    """Copies of V, each with a little-needed centre moved to where J would fall most."""
    need, labels, terms = survey(problem, V)
    problem.passes += 1
    least_need, cumulative = need.min(), (terms * problem.weights).cumsum()
    promising = True
    while promising:
        # Sites: rows drawn in proportion to their term of J, then drawn toward what they serve.
        picks = cumulative.searchsorted(rng.random(2 * len(V) + 16) * cumulative[-1])
        sites = problem.rows(picks)
        for _ in range(REFINEMENTS):
            sites, benefit = audition(problem, sites, terms)
            problem.passes += len(sites) / len(V)
        promising, cells = benefit.max() > PROMISE * least_need, labels[picks]
        for _ in range(len(V) + 8 if promising else LONG_SHOTS):
            k, site = need.argmin(), benefit.argmax()
            swapped = V.astype(float)
            swapped[k] = sites[site]
            yield swapped
            # It failed, so look elsewhere: this centre and this neighbourhood drop down the list.
            need[k] *= rng.uniform(1, 1.6)
            benefit[cells == cells[site]] *= rng.uniform(0.5, 1)


def survey(problem: Problem, V: Array) -> tuple[Array, Labels, Array]:
    """How much J would rise without each centre; each row's nearest centre and its term of J."""
    need, labels, terms = _survey(problem.blocks, np.ascontiguousarray(V, float), problem.model)
    return need, labels, terms.ravel()


@kernel
def _survey(blocks: Array, V: Array, model: Model) -> tuple[Array, Labels, Array]:
    count, _, n = blocks.shape
    (c, d), m = V.shape, model.m
    need, labels, J = np.zeros(c), np.empty(count * n, np.int64), np.empty((count, n))
    for b in range(count):
        D, w = measure(model, blocks[b][:d], V), blocks[b, d]
        (label, first, second), U = two_nearest(D), memberships(D, m)
        for j in range(n):
            labels[b * n + j], J[b, j] = label[j], first[j] * power(U[label[j], j], m - 1)
        for k in range(c):
            rise = 0.0
            for j in range(n):
                rest = power(max(1 - U[k, j], 0.0), m - 1)
                without = J[b, j] / rest if J[b, j] < second[j] * rest else second[j]
                rise += w[j] * (without - J[b, j])
            need[k] += rise
    return need, labels, J


def audition(problem: Problem, sites: Array, terms: Array) -> tuple[Array, Array]:
    """Try each site as one more centre: where an update would take it, and how much J falls."""
    blocks, model, sites = problem.blocks, problem.model, np.ascontiguousarray(sites, float)
    J = terms.reshape(len(blocks), -1)
    cost = len(sites) * blocks.shape[2] * (blocks.shape[1] + 16)
    parts = in_pieces(lambda b: _site_sums(blocks[b], sites, J[b], model), len(blocks), cost)
    totals = sum(parts[1:], parts[0])
    return advance(sites, totals)[0], totals[:, -1]


@kernel
def _site_sums(blocks: Array, sites: Array, J: Array, model: Model) -> Array:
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
