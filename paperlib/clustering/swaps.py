"""Leave a local optimum by moving one centre at a time (after Fränti's random swap, 2018)."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.random import Generator

from paperlib.clustering.iteration import Problem, State, iterate
from paperlib.clustering.kernels import add_moments, raise_to, squared_distances, two_nearest
from paperlib.clustering.rows import in_pieces
from paperlib.clustering.rules import dissimilarities, memberships, move_centres
from paperlib.compiled import Array, formula, kernel
from paperlib.compiled.elementary import power
from paperlib.compiled.lanes import (
    WIDTH,
    below,
    gap,
    least,
    load,
    matrix,
    most,
    store,
    total,
    zeros,
)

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
    blocks, m, sigma = problem.blocks, problem.m, problem.sigma
    need, labels, terms = survey(blocks, V, m, sigma)
    problem.passes += 1
    least_need = need.min()
    cumulative, length = (terms * blocks[:, -1]).cumsum(), blocks.shape[2]
    promising = True
    while promising:
        # Sites: rows drawn in proportion to their term of J, then drawn toward what they serve.
        picks = cumulative.searchsorted(rng.random(2 * len(V) + 16) * cumulative[-1])
        sites = blocks[picks // length, :-1, picks % length]
        for _ in range(REFINEMENTS):
            sites, benefit = audition(blocks, sites, terms, m, sigma)
            problem.passes += len(sites) / len(V)
        promising, cells = benefit.max() > PROMISE * least_need, labels[picks]
        for _ in range(len(V) + 8 if promising else LONG_SHOTS):
            k, site = need.argmin(), benefit.argmax()
            swapped = V.copy()
            swapped[k] = sites[site]
            yield swapped
            # It failed, so look elsewhere: this centre and this neighbourhood drop down the list.
            need[k] *= rng.uniform(1, 1.6)
            benefit[cells == cells[site]] *= rng.uniform(0.5, 1)


@kernel
def survey(blocks: Array, V: Array, m: float, sigma: float) -> tuple[Array, Array, Array]:
    """How much J would rise without each centre; each row's nearest centre and its term of J."""
    count, _, n = blocks.shape
    c, d = V.shape
    need, labels, J = np.zeros(c), np.empty(count * n, np.int64), np.empty((count, n))
    for b in range(count):
        D, w = dissimilarities(squared_distances(blocks[b][:d], V), sigma), blocks[b, d]
        (label, first, second), U = two_nearest(D), memberships(D, m)
        for j in range(n):
            labels[b * n + j], J[b, j] = label[j], first[j] * _to(U[label[j], j], m - 1)
        for k in range(c):
            rise = 0.0
            for j in range(n):
                rest = _to(max(1 - U[k, j], 0.0), m - 1)
                without = J[b, j] / rest if J[b, j] < second[j] * rest else second[j]
                rise += w[j] * (without - J[b, j])
            need[k] += rise
    return need, labels, J


def audition(blocks: Array, sites: Array, J: Array, m: float, sigma: float) -> tuple[Array, Array]:
    """Try each site as one more centre: where an update would take it, and how much J falls."""
    cost = len(sites) * blocks.shape[2] * (blocks.shape[1] + 16)
    parts = in_pieces(lambda b: _site_sums(blocks[b], sites, J[b], m, sigma), len(blocks), cost)
    totals = sum(parts[1:], parts[0])
    return move_centres(sites, totals), totals[:, -1]


@kernel
def _site_sums(blocks: Array, sites: Array, J: Array, m: float, sigma: float) -> Array:
    """To a row, all the present centres act as one whose dissimilarity is the row's term of J."""
    (c, d), n = sites.shape, blocks.shape[2]
    totals = np.zeros((c, d + 2))
    share = matrix(1, n)  # the membership of the nearer: the site, or the present centres
    for b in range(len(blocks)):
        D = dissimilarities(squared_distances(blocks[b][:d], sites), sigma)
        W, w = matrix(c, n), blocks[b, d]
        for k in range(c):
            for j in range(0, n, WIDTH):
                new, old = load(D, (k, j)), load(J, (b, j))
                store(share, (0, j), least(least(new, old) / most(new, old), 1.0))
            raise_to(share, 1 / (m - 1))
            for j in range(0, n, WIDTH):
                new, nearer = load(D, (k, j)), 1.0 / (1.0 + load(share, (0, j)))
                u, K = gap(below(load(J, (b, j)), new), nearer), 1.0 - new * (0.5 if sigma else 0.0)
                store(W, (k, j), load(w, (j,)) * u * u * K)  # u² whatever m is: rough will do
                store(share, (0, j), nearer)
            raise_to(share, m - 1)
            fall = zeros()
            for j in range(0, n, WIDTH):
                old = load(J, (b, j))
                after = least(load(D, (k, j)), old) * load(share, (0, j))
                fall = fall + load(w, (j,)) * (old - after)
            totals[k, -1] += total(fall)
        add_moments(totals, W, blocks[b][:d])
    return totals


@formula
def _to(x: float, p: float) -> float:
    return x if p == 1 else power(x, p)
