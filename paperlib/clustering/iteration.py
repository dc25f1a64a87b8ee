"""The alternating iteration that every model shares, on blocks in standard units."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from paperlib.clustering.acceleration import blank_memory, leap
from paperlib.clustering.arithmetic import add_moments
from paperlib.clustering.compiling import Model, as_floats
from paperlib.clustering.equations import (
    centre,
    cost,
    fill_distances,
    memberships,
    to_dissimilarities,
    weight,
)
from paperlib.clustering.rows import Labels, Units, to_blocks
from paperlib.clustering.shortcuts import shares
from paperlib.clustering.threads import GRAIN, in_pieces
from paperlib.compiled import Array, kernel, rule
from paperlib.compiled.lanes import matrix


class State(NamedTuple):
    """Centres V after `steps` updates, with their objective J."""

    V: Array
    J: float
    steps: int
    moved: float  # the longest move of the latest plain update worked out, squared
    usual_D: float  # before that update: J for each unit of the rows' weight on the centres

    def spread(self, model: Model) -> float:
        """About the root mean square distance of the rows from their centres."""
        return squared_spread(model, self.usual_D) ** 0.5


@dataclass
class Problem:
    """The objective J of some rows under a model, and a count of the work spent on it."""

    blocks: Array
    model: Model
    passes: float = 0  # over the rows, each finding their distances to c centres

    @classmethod
    def of(cls, X: ArrayLike, model: Model, w: Array | None = None) -> "Problem":
        """The problem of the rows of X, in their own units, under one of the package's models."""
        rows = np.asarray(X, float)
        return cls(to_blocks(rows, w, Units(np.zeros(rows.shape[1]), 1.0)), as_floats(model))

    @property
    def weights(self) -> Array:
        """Each row's weight. A few rows of weight 0 may follow the real ones."""
        return self.blocks[:, -1].ravel()

    def rows(self, numbers: Labels) -> Array:
        block, place = np.divmod(numbers, self.blocks.shape[2])
        return self.blocks[block, :-1, place]


def iterate(problem: Problem, V: Array) -> Iterator[State]:
    """The start, then the state after each plain update, without end."""
    V, moved, usual_D = np.ascontiguousarray(V, float), np.inf, 0.0
    for steps in itertools.count():
        following, J, move, usual = advance(V, sweep(problem, V))
        yield State(V, J, steps, moved, usual_D)
        V, moved, usual_D = following, move, usual


def accelerate(problem: Problem, V: Array) -> Iterator[State]:
    """Like `iterate`, but by leaps. One that would raise J is shortened, or else not taken."""
    V = np.ascontiguousarray(V, float)
    memory, remembered, totals = blank_memory(V.size), 0, sweep(problem, V)
    plain, J, moved, usual_D = advance(V, totals)
    tries: Iterable[Array] = [plain]
    yield State(V, J, 0, moved, usual_D)
    for steps in itertools.count(1):
        V0, totals0, J0 = V, totals, J
        for V in tries:
            totals = sweep(problem, V)
            plain, J, moved, usual_D = advance(V, totals)
            if J <= J0:
                break
            remembered = 0
        yield State(V, J, steps, moved, usual_D)
        target = np.empty(V.shape)
        remembered = leap(target, memory, remembered, V0, totals0, V, totals)
        tries = _fallbacks(V, target, plain) if remembered else [plain]


def _fallbacks(V: Array, target: Array, plain: Array) -> Iterator[Array]:
    yield target
    yield V + 0.3 * (target - V)
    yield plain


def converge(
    problem: Problem, V: Array, max_iter: int, tol: float = 0, leaps: bool = False
) -> State:
    """Update `max_iter` times, or until no centre moves `tol` times the spread around them."""
    for state in accelerate(problem, V) if leaps else iterate(problem, V):
        at_rest = tol > 0 and state.moved**0.5 <= tol * state.spread(problem.model)
        if at_rest or state.steps >= max_iter:
            break
    return state


def random_partition_centres(problem: Problem, c: int, rng: np.random.Generator) -> Array:
    """The textbook start: the centres of a random membership matrix."""
    d = problem.blocks.shape[1] - 1
    totals = np.zeros((c, d + 2))
    for block in problem.blocks:
        U = 1 - rng.random((c, block.shape[1]))
        add_moments(totals, (U / U.sum(axis=0)) ** problem.model.m * block[d], block[:d])
    return advance(np.zeros((c, d)), totals)[0]


def sweep(problem: Problem, V: Array) -> Array:
    """One pass over the rows, for the totals of `_sweep`."""
    problem.passes += 1
    return summed(_sweep, problem, V)


def summed(totals: Callable[..., Array], problem: Problem, V: Array, *each_block: Array) -> Array:
    """Call `totals(blocks, V, model, *each_block)` on threads, if that pays, and add them up."""
    blocks, model = problem.blocks, problem.model
    count, height, length = blocks.shape
    work = len(V) * length * (height + 16)
    if count * work < GRAIN:  # one piece, without the cost of cutting it
        return totals(blocks, V, model, *each_block)
    parts = in_pieces(
        lambda part: totals(blocks[part], V, model, *(each[part] for each in each_block)),
        count,
        work,
    )
    return sum(parts[1:], parts[0])


@rule
def measure(model: Model, X: Array, V: Array) -> Array:
    """The dissimilarity between each centre (row of V) and each column of X."""
    D = matrix(len(V), X.shape[1])
    fill_distances(model, D, X, V)
    to_dissimilarities(model, D)
    return D


@kernel
def weigh(totals: Array, model: Model, D: Array, w: Array) -> Array:
    """Each row's weight on each centre. Adds each centre's part of J to the last of its totals."""
    squaring = model.m == 2  # which is quicker done in passing
    U = memberships(D, model.m)
    W = U if squaring else shares(U, D, model.m)
    for k in range(len(D)):
        J = 0.0
        for j in range(len(w)):
            share = W[k, j] * W[k, j] if squaring else W[k, j]
            J += w[j] * cost(model, share, D[k, j], k)
            W[k, j] = w[j] * weight(model, share, D[k, j], k)
        totals[k, -1] += J
    return W


@kernel
def _sweep(blocks: Array, V: Array, model: Model) -> Array:
    """Each centre's totals: Σ weight·x for each feature, Σ weight, and its part of J."""
    c, d = V.shape
    totals = np.zeros((c, d + 2))
    for b in range(len(blocks)):
        X, w = blocks[b][:d], blocks[b, d]
        add_moments(totals, weigh(totals, model, measure(model, X, V), w), X)
    return totals


@kernel
def advance(V: Array, totals: Array) -> tuple[Array, float, float, float]:
    """From a sweep's totals: the next centres, J, and the `moved` and `usual_D` of a State."""
    c, d = V.shape
    following = np.empty((c, d))
    J = total_weight = longest = 0.0
    for k in range(c):
        move = size = 0.0
        for f in range(d):
            following[k, f] = centre(V[k, f], totals[k, f], totals[k, d])
            move += (following[k, f] - V[k, f]) ** 2
            size += V[k, f] ** 2
        if move > 1e-28 * size:  # more than rounding
            longest = max(longest, move)
        J, total_weight = J + totals[k, -1], total_weight + totals[k, d]
    return following, J, longest, J / total_weight


@rule
def squared_spread(model: Model, D: float) -> float:
    """A dissimilarity as a squared distance, at the rate at which D grows close to a centre."""
    r2, least = 1e80, model.dissimilarity(0.0)
    rise = min(D, model.dissimilarity(r2)) - least
    while r2 > 1e-300 and model.dissimilarity(r2 * 1e-3) - least > 1e-9 * rise:
        r2 *= 1e-3
    return rise * (r2 / (model.dissimilarity(r2) - least)) if rise > 0 else 0.0
