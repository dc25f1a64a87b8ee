"""Leave a local optimum by moving one centre at a time (after Fränti's random swap, 2018)."""

from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist

from paperlib.clustering.forecasts import audition, survey
from paperlib.clustering.iteration import Problem, State, accelerate, converge
from paperlib.clustering.rows import Labels, nearest_others
from paperlib.clustering.sampling import coarser, draw
from paperlib.compiled import Array

GAIN = 1e-4  # a swap must lower J by this share to count as a better optimum
MAX_STEPS = 200  # updates of one trial
HORIZON = 3  # a trial ends once this many more updates at its present rate would not do
PROMISE = 0.5  # if no site's benefit is this share of a centre's need, only a few swaps are tried,
HOPE = 0.25  # and below this share, none
REFINEMENTS = 3  # updates of a proposed site before it is judged
SHORTLIST = 64  # of centres, and of sites
NEAR_MISS = 0.25  # a failed swap that is within so much of J / c is worth a detour
RECHECKED = 5  # near misses on fewer rows that are tried again on all
BRIEFLY = 3  # swaps: the patience of a detour, and of any other long shot
JERKY_M = 1.1  # below it, J falls in jerks and has many shallow optima, so forecasts count for less
RIVAL = 1.3  # huddled centres are searched from if their J is within this factor of the best


def search_swaps(
    problem: Problem, V: Array, patience: int, rng: Generator, room: float = 0
) -> Array:
    """The centres at the lowest optimum that swaps find from V, or from the middle of the data.

    It spares the long shots if two centres are closer than `room` times the spread of the rows.
    """
    coarse = coarser(problem, V, rng)
    failures: list[State] = []
    best = descend(coarse, settle(coarse, V), patience, rng, failures)
    if len(V) > 1 and nearest_others(best.V)[0].min() >= room * best.spread(coarse.model):
        if rival := _from_huddle(coarse, best, rng):
            its_failures: list[State] = []
            rival = descend(coarse, rival, patience, rng, its_failures)
            if rival.J < best.J * (1 - GAIN):
                best, failures = rival, its_failures
        best = explore(coarse, best, failures, patience, rng)
    if coarse is not problem:
        problem.passes += coarse.passes * coarse.blocks.size / problem.blocks.size
        if near := _near_misses(best, failures):  # fewer rows may have misjudged them
            best = settle(problem, best.V)
            for state in near[:RECHECKED]:  # to the end, since a slow one was given up once before
                best = min(best, settle(problem, state.V), key=lambda end: end.J)
    return best.V


def _from_huddle(problem: Problem, best: State, rng: Generator) -> State | None:
    """A rival optimum from huddled centres, if any. With many features, swaps may not reach it."""
    huddled = 0.9 * best.V.mean(axis=0) + 0.1 * best.V
    if problem.model.m > JERKY_M and converge(problem, huddled, 0).J > RIVAL * best.J:
        return None
    rival = settle(problem, huddled)
    if abs(rival.J - best.J) > GAIN * best.J:
        rival = descend(problem, rival, BRIEFLY, rng)
    excess, close = rival.J - best.J, 2 * NEAR_MISS / len(best.V) * best.J
    return rival if abs(excess) > GAIN * best.J and excess < close else None


def explore(
    problem: Problem, best: State, failures: list[State], patience: int, rng: Generator
) -> State:
    """Follow swaps that failed narrowly with a second, since two may succeed where one fails."""
    detours = _near_misses(best, failures)[: max(patience - 8, 0)]
    to_beat = best.J * (1 - GAIN)
    for uphill in detours:
        for V in islice(proposals(problem, uphill.V, rng), BRIEFLY):
            if to_beat > (trial := settle(problem, V, to_beat)).J:
                best = descend(problem, trial, patience, rng, failures)
                return explore(problem, best, failures, patience, rng)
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
        for V in islice(proposals(problem, best.V, rng, failures), patience):
            trial = settle(problem, V, to_beat)
            if to_beat > trial.J:
                best = trial
                break
            failures.append(trial)
        else:
            break
    return best


def settle(problem: Problem, V: Array, to_beat: float = np.inf) -> State:
    """Iterate until J hardly falls, or clearly will not come below `to_beat`."""
    horizon = HORIZON if problem.model.m > JERKY_M else 4 * HORIZON
    for before, state in pairwise(accelerate(problem, V)):
        # The fall in J shrinks about as the squared moves do.
        next_fall = (before.J - state.J) * min(2 * state.moved / (before.moved + 1e-300), 1)
        lost = state.J - horizon * next_fall > to_beat
        if lost or next_fall <= GAIN / 5 * state.J or state.steps == MAX_STEPS:
            break
    return state


def proposals(
    problem: Problem, V: Array, rng: Generator, failures: Sequence[State] = ()
) -> Iterator[Array]:
    """Copies of V, each with a little-needed centre moved to where J would fall most.

    If the caller adds each trial to `failures`, the next ones vary the swap that came closest.
    """
    need, _, terms = survey(problem, V)
    spare, J = need.argsort()[:SHORTLIST], terms @ problem.weights
    promising = True
    while promising:
        sites, benefit = _sites(problem, V, terms, rng)
        promise = benefit / (need[spare, None] + 1e-15 * benefit.max() + 1e-300)  # of each pair
        if not promise.max() >= HOPE:
            return
        promising = promise.max() >= PROMISE
        cells, next_cells = cdist(sites, V).argsort(axis=1).T[:2]
        if np.count_nonzero(promise.max(axis=1) > 1) > 1:
            yield _all_sure_swaps(V, spare, sites, cells, promise.copy())
        # A site next door would take over some of the centre's rows, so that it is missed less.
        promise[spare[:, None] == next_cells] *= 1.15
        closest, its_J = None, np.inf
        for turn in range(len(V) // 2 + 6 if promising else BRIEFLY):
            k, site = _next_swap(promise, closest, turn)
            swapped = V.astype(float)
            swapped[spare[k]] = sites[site]
            yield swapped
            if failures and J * (1 + GAIN) < failures[-1].J < its_J:  # not merely back at V
                closest, its_J = (k, site), failures[-1].J
            # It failed, so look elsewhere: this centre and this neighbourhood drop down the list.
            nearby = cells == cells[site]
            promise[k] *= 0.85
            promise[:, nearby] *= 0.9
            promise[k, nearby] = 0
            if not promise.any():
                return


def _next_swap(promise: Array, closest: tuple[int, int] | None, turn: int) -> tuple[int, int]:
    """The most promising centre and site, keeping by turns the site or the centre of `closest`.

    A centre's loss and a site's gain about add up, so the best of each can be sought apart.
    """
    if closest:
        k, site = closest
        if turn % 2 == 0 and promise[:, site].any():
            return int(promise[:, site].argmax()), site
        if turn % 2 == 1 and promise[k].any():
            return k, int(promise[k].argmax())
    return divmod(int(promise.argmax()), promise.shape[1])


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


def _sites(problem: Problem, V: Array, terms: Array, rng: Generator) -> tuple[Array, Array]:
    """Places for one more centre, and the benefit of each.

    Rows are drawn in proportion to their term of J, and move toward the rows that they would serve.
    """
    c, count = len(V), 3 * len(V) // 2 + 8
    quantiles = (np.arange(count) + rng.random(count)) / count  # evenly, so that none is left out
    sites = problem.rows(draw(terms * problem.weights, quantiles))
    sites[0] = V.mean(axis=0)  # with many features, a good place although no row is near it
    sites, benefit = audition(problem, sites, terms)
    problem.passes += count / c
    for _ in range(REFINEMENTS - 1):
        count = min(max(2 * count // 3, 8), SHORTLIST)
        sites, benefit = audition(problem, sites[benefit.argsort()[-count:]], terms)
        problem.passes += count / c
    return sites, benefit
