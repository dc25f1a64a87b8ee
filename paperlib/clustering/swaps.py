"""Leave a local optimum by moving one centre at a time (after Fränti's random swap, 2018)."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist, pdist

from paperlib.clustering.arithmetic import add_moments, raised_to, two_nearest
from paperlib.clustering.compiling import Model
from paperlib.clustering.equations import memberships, weight
from paperlib.clustering.iteration import Problem, State, accelerate, advance, measure, summed
from paperlib.clustering.rows import Labels
from paperlib.clustering.sampling import draw, merged
from paperlib.compiled import Array, kernel
from paperlib.compiled.lanes import matrix

GAIN = 1e-4  # a swap must lower J by this share to count as a better optimum
MAX_STEPS = 200  # updates of one trial
HORIZON = 3  # a trial ends once this many more updates at its present rate would not do
PROMISE = 0.5  # if no site's benefit is this share of a centre's need, only a few swaps are tried,
HOPE = 0.25  # and below this share, none
REFINEMENTS = 3  # updates of a proposed site before it is judged
SHORTLIST = 64  # of centres, and of sites
NEAR_MISS = 0.25  # a failed swap that is within so much of J / c is worth a detour
BRIEFLY = 4  # swaps: the patience of a detour, and of any other long shot
RIVAL = 1.05  # huddled centres are searched from if their J settles within this factor of the best


def search_swaps(
    problem: Problem, V: Array, patience: int, rng: Generator, room: float = 0
) -> State:
    """The lowest optimum that swaps find from V, or from the middle of the data.

    It takes no detours if two centres are closer than `room` times the spread of the rows.
    """
    start = settle(problem, V, slow=100 * GAIN)
    coarse = merged(problem, start)
    failures: list[State] = []
    best = descend(coarse, settle(coarse, start.V, slow=10 * GAIN), patience, rng, failures)
    if failures and pdist(best.V).min() >= room * best.spread(coarse.model):
        best = explore(coarse, best, failures, patience // 2 - 2, rng)
    # In many dimensions J can be lower with the centres huddled, many uphill swaps away.
    huddled = 0.9 * best.V.mean(axis=0) + 0.1 * best.V
    rival = settle(coarse, huddled, to_beat=RIVAL * best.J)
    if rival.J < RIVAL * best.J and abs(rival.J - best.J) > GAIN * best.J:
        rival = descend(coarse, rival, BRIEFLY, rng)
    best = rival if rival.J < best.J * (1 - GAIN) else best
    if coarse is problem:
        return best
    problem.passes += coarse.passes * coarse.blocks.size / problem.blocks.size
    return descend(problem, settle(problem, best.V, slow=GAIN), min(patience, BRIEFLY), rng)


def explore(
    problem: Problem, best: State, failures: list[State], patience: int, rng: Generator
) -> State:
    """Descend again from swaps that failed narrowly, until `patience` such detours have failed."""
    detours = 0
    while detours < patience:
        if not (near := _near_misses(best, failures)):
            break
        uphill, *failures = near
        more: list[State] = []
        end = descend(problem, settle(problem, uphill.V, slow=GAIN), BRIEFLY, rng, more)
        detours += 1
        if end.J < best.J * (1 - GAIN):
            best, failures, detours = end, failures + more, 0
    return best


def _near_misses(best: State, failures: list[State]) -> list[State]:
    """The trials that ended at another optimum, little above the best. The lowest come first."""
    low, high = best.J * (1 + GAIN), best.J * (1 + NEAR_MISS / len(best.V))
    return sorted((state for state in failures if low < state.J < high), key=lambda state: state.J)


def descend(
    problem: Problem,
    best: State,
    patience: int,
    rng: Generator,
    failures: list[State] | None = None,
) -> State:
    """Try swaps and keep each that lowers J, until `patience` in a row have failed.

    Those last trials are left in `failures`.
    """
    failures = [] if failures is None else failures
    while len(best.V) > 1 and best.J > 0:
        to_beat = best.J * (1 - GAIN)
        failures.clear()
        for V in islice(proposals(problem, best.V, rng), patience):
            trial = settle(problem, V, to_beat)
            if to_beat > trial.J:
                best = trial
                break
            failures.append(trial)
        else:
            break
    return best


def settle(problem: Problem, V: Array, to_beat: float = np.inf, slow: float = GAIN / 5) -> State:
    """Iterate until J falls by less than the share `slow`, or it is clear how it compares."""
    previous = np.inf
    for state in accelerate(problem, V):
        fall, previous = previous - state.J, state.J
        lost = state.J - HORIZON * fall > to_beat
        won = state.J + 30 * fall < to_beat < np.inf
        if lost or won or fall <= slow * state.J or state.steps == MAX_STEPS:
            break
    return state


def proposals(problem: Problem, V: Array, rng: Generator) -> Iterator[Array]:
    """Copies of V, each with a little-needed centre moved to where J would fall most."""
    need, _, terms = survey(problem, V)
    spare = need.argsort()[:SHORTLIST]
    promising = True
    while promising:
        sites, benefit = _sites(problem, len(V), terms, rng)
        promise = benefit / (need[spare, None] + 1e-15 * benefit.max() + 1e-300)  # of each pair
        if not promise.max() >= HOPE:
            return
        promising = promise.max() >= PROMISE
        cells, next_cells = cdist(sites, V).argsort(axis=1).T[:2]
        if np.count_nonzero(promise.max(axis=1) > 1) > 1:
            yield _all_sure_swaps(V, spare, sites, cells, promise.copy())
        # A site next door would take over some of the centre's rows, so that it is missed less.
        promise[spare[:, None] == next_cells] *= 1.15
        for _ in range(len(V) // 2 + 6 if promising else BRIEFLY):
            k, site = divmod(int(promise.argmax()), len(sites))
            swapped = V.astype(float)
            swapped[spare[k]] = sites[site]
            yield swapped
            # It failed, so look elsewhere: this centre and this neighbourhood drop down the list.
            nearby = cells == cells[site]
            promise[k] *= 0.85
            promise[:, nearby] *= 0.85
            promise[k, nearby] = 0
            if not promise.any():
                return


def _all_sure_swaps(V: Array, spare: Labels, sites: Array, cells: Labels, promise: Array) -> Array:
    """V after every swap whose benefit exceeds its need, but only one in a neighbourhood."""
    swapped, between, to_sites = V.astype(float), cdist(V[spare], V), cdist(sites, sites)
    while promise.max() > 1:
        k, site = divmod(int(promise.argmax()), len(sites))
        swapped[spare[k]] = sites[site]
        reach = np.linalg.norm(sites[site] - V[cells[site]])
        promise[between[k, spare] <= 1.25 * np.sort(between[k])[1]] = 0
        promise[:, (cells == cells[site]) | (to_sites[site] < reach)] = 0
    return swapped


def _sites(problem: Problem, c: int, terms: Array, rng: Generator) -> tuple[Array, Array]:
    """Places for one more centre, and the benefit of each.

    Rows are drawn in proportion to their term of J, and move toward the rows that they would serve.
    """
    count = 3 * c // 2 + 8
    quantiles = (np.arange(count) + rng.random(count)) / count  # evenly, so that none is left out
    sites = problem.rows(draw(terms * problem.weights, quantiles))
    sites, benefit = audition(problem, sites, terms)
    problem.passes += count / c
    for _ in range(REFINEMENTS - 1):
        count = min(max(2 * count // 3, 8), SHORTLIST)
        sites, benefit = audition(problem, sites[benefit.argsort()[-count:]], terms)
        problem.passes += count / c
    return sites, benefit


def survey(problem: Problem, V: Array) -> tuple[Array, Labels, Array]:
    """How much J would rise without each centre; each row's nearest centre and its term of J."""
    problem.passes += 1
    need, labels, terms = _survey(problem.blocks, np.ascontiguousarray(V, float), problem.model)
    return need, labels, terms.ravel()


@kernel
def _survey(blocks: Array, V: Array, model: Model) -> tuple[Array, Labels, Array]:
    count, _, n = blocks.shape
    (c, d), m = V.shape, model.m
    need, labels, J = np.zeros(c), np.empty(count * n, np.int64), matrix(count, n)
    largest = matrix(1, n)  # of each row's memberships
    for b in range(count):
        D, w = measure(model, blocks[b][:d], V), blocks[b, d]
        (label, first, second), U = two_nearest(D), memberships(D, m)
        for j in range(n):
            labels[b * n + j], largest[0, j] = label[j], U[label[j], j]
        discount = raised_to(largest, m - 1)
        for j in range(n):
            J[b, j] = first[j] * discount[0, j]
        for k in range(c):
            for j in range(n):
                U[k, j] = max(1 - U[k, j], 0.0)
        rest = raised_to(U, m - 1)  # without centre k, a row's term is divided by this
        for k in range(c):
            rise = 0.0
            for j in range(n):
                term = J[b, j]
                without = term / rest[k, j] if term < second[j] * rest[k, j] else second[j]
                rise += w[j] * (without - term)
            need[k] += rise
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
