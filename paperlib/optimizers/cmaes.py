"""CMA-ES (Hansen 2016), restarted with a doubled population (Auger and Hansen 2005).

It samples points from a normal distribution, and moves its mean, its shape C and its size σ toward
the better ones. The worse ones shrink C in their directions. C's square root is its Cholesky
factor (Krause, Arbonès and Igel 2016), which is far quicker to find than its eigenvectors.
"""

from math import exp, log, sqrt
from typing import NamedTuple

import numpy as np

from paperlib.compiled import Array, rule
from paperlib.compiled.algebra import add_outer, cholesky, dot, mix, normal_steps, weighted_sum
from paperlib.optimizers._search import Search, evaluate_all, ranking, remaining, settled

WIDEST = 2000  # dimensions in which C may be learnt, at a cost of n² for each evaluation
WIDE = 0.3  # the largest standard deviation, as a share of the box
MARGIN = 0.002  # the share of the box, at each wall, in which `into_box` bends


class Rates(NamedTuple):
    """Hansen's default weights and learning rates."""

    weights: Array  # by rank: positive for the better half, and negative for the rest
    mu: float  # how many points the positive weights amount to
    c_sigma: float
    damping: float
    c_path: float
    c_one: float
    c_mu: float


def rates(n: int, size: int, haste: float = 1.0) -> Rates:
    """The rates for n dimensions and `size` points in a generation. `haste` speeds up C's."""
    w = np.log((size + 1) / 2) - np.log(np.arange(1, size + 1))
    good, bad = w[: size // 2], w[size // 2 :]
    mu, mu_bad = good.sum() ** 2 / (good @ good), bad.sum() ** 2 / (bad @ bad)
    c_sigma, c_path = (mu + 2) / (n + mu + 5), (4 + mu / n) / (n + 4 + 2 * mu / n)
    damping = 1 + c_sigma + 2 * max(0, sqrt((mu - 1) / (n + 1)) - 1)
    c_one = haste * 2 / ((n + 1.3) ** 2 + mu)
    c_mu = min(1 - c_one, haste * 2 * (mu + 1 / mu - 1.75) / ((n + 2) ** 2 + mu))
    limit = min(1 + c_one / c_mu, 1 + 2 * mu_bad / (mu + 2), (1 - c_one - c_mu) / (n * c_mu))
    weights = np.append(good / good.sum(), limit * bad / -bad.sum())
    return Rates(weights, mu, c_sigma, damping, c_path, c_one, c_mu)


@rule
def into_box(x: float, lower: float, upper: float) -> float:
    """Mirror x at the walls, and round the corner off, so that an optimum there is smooth."""
    margin = MARGIN * (upper - lower)
    if lower + margin <= x <= upper - margin:
        return x
    span = upper - lower + 2 * margin
    folded = abs((x - lower + margin + span) % (2 * span) - span)  # from 0 to span
    if folded < 2 * margin:
        return lower + folded**2 / (4 * margin)
    if folded > span - 2 * margin:
        return upper - (span - folded) ** 2 / (4 * margin)
    return lower - margin + folded


@rule
def adapt_size(sigma: float, path: Array, r: Rates) -> float:
    """Grow σ if recent steps add up to a longer path than random ones would, or else shrink it."""
    n = len(path)
    random_length = sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n * n))
    return sigma * exp(
        min(r.c_sigma / r.damping * (sqrt(dot(path, path)) / random_length - 1), 1.0)
    )


@rule
def adapt_shape(C: Array, path: Array, Y: Array, Z: Array, w: Array, r: Rates) -> None:
    """C ← (1 - c_one - c_mu·Σw)·C + c_one·path·pathᵀ + c_mu·Σ w·y·yᵀ."""
    add_outer(C, 1 - r.c_one - r.c_mu * w.sum(), r.c_one, path)
    for i in range(len(Y)):
        shortened = 1.0 if w[i] > 0 else len(C) / dot(Z[i], Z[i])  # keeps C positive
        add_outer(C, 1.0, r.c_mu * w[i] * shortened, Y[i])


@rule
def descend(
    search: Search, mean: Array, sigma: float, r: Rates, budget: int, record: float
) -> float:
    """One search, until it settles or stalls; returns its best value. σ is a share of the box."""
    n, size, lower, upper = len(mean), len(r.weights), search.lower, search.upper
    X, w, smallest = (
        np.empty((size, n)),
        np.empty(size),
        1e-30 / max(upper.max() - lower.min(), 1.0),
    )
    learnt = n if n <= 100 or n * n <= min(budget, WIDEST**2) else 0  # learning takes n² points
    C, A = np.zeros((learnt, learnt)), np.zeros((learnt, learnt))
    for j in range(learnt):
        C[j, j] = 1.0
    size_path, shape_path = np.zeros(n), np.zeros(n)
    best = median = np.inf
    improved_at, patience = 0, 40 + 60 * n // size
    for t in range(budget // size + 1):
        if t % (1 + n // size) == 0 and not cholesky(C, A):
            break
        Z, Y = normal_steps(search.rng, A, size, n)  # y = A·z has covariance C
        for i in range(size):
            for j in range(n):
                x = mean[j] + sigma * (upper[j] - lower[j]) * Y[i, j]
                X[i, j] = into_box(x, lower[j], upper[j])
        f = evaluate_all(search, X)
        order = ranking(f)
        for rank in range(size):
            w[order[rank]] = r.weights[rank]

        step = weighted_sum(w, Y)
        for j in range(n):
            mean[j] += sigma * (upper[j] - lower[j]) * step[j]
        mix(size_path, r.c_sigma, r.mu, weighted_sum(w, Z))
        growing = dot(size_path, size_path) > (2 + 4 / (n + 1)) * n  # then σ does the work
        mix(shape_path, r.c_path, 0.0 if growing else r.mu, step)
        adapt_shape(C, shape_path, Y, Z, w, r)
        sigma = adapt_size(sigma, size_path, r)
        for j in range(learnt):  # wider steps would only be folded back
            sigma = min(sigma, WIDE / sqrt(C[j, j]))

        low, middle, high = f[order[0]], f[order[size // 2]], f[order[size - 1]]
        if low < best or middle < median:
            best, median, improved_at = min(best, low), min(median, middle), t
        if settled(best, high, record) or t - improved_at > patience or sigma < smallest:
            break
    return best


def usual_size(dim: int) -> int:
    """Hansen's number of points in a generation."""
    return 4 + int(3 * log(dim))


def run(search: Search, X: Array, T: int, sigma: float = 0.2, x0: Array | None = None) -> None:
    """Start at x0 or the best of X, and restart anywhere. `sigma` is a share of the box."""
    dim = X.shape[1]
    if sigma <= 0:
        raise ValueError(f"sigma must be positive, not {sigma}")
    record = evaluate_all(search, X).min()
    mean, size = (search.best if x0 is None else x0).copy(), usual_size(dim)
    while budget := remaining(search):
        record = min(record, descend(search, mean, sigma, rates(dim, size), budget, record))
        mean, size = search.rng.uniform(search.lower, search.upper), min(2 * size, 10_000)
