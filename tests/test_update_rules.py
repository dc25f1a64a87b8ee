"""One step of each optimiser, against a hand calculation or the equations in plain NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import kstest

from paperlib import minimize
from paperlib.optimizers import alo, ga, gwo, pso, sca, tlbo, woa
from paperlib.optimizers._draws import distinct, uniform, walk_fractions
from paperlib.optimizers._search import ranking

START = np.array([[1.0, 2.0], [-3.0, 1.0], [4.0, -4.0], [0.5, -1.0]])  # values 5, 10, 32, 1.25
BEST = START[3]


def twins(seed=0):
    return np.random.default_rng(seed), np.random.default_rng(seed)


def evaluated(method, rng, iterations, bound=100, **options):
    """Every point that a run from START evaluates after START."""
    points = []
    minimize(
        lambda x: points.append(x) or x @ x,
        [(-bound, bound)] * 2,
        method=method,
        population=4,
        iterations=iterations,
        init=START,
        rng=rng,
        **options,
    )
    return np.array(points[4:])


def test_scalar_rules_by_hand():
    assert woa.encircle(1.0, 3.0, 0.5, 2.0) == 3 - 0.5 * 5
    assert woa.spiral(1.0, 3.0, 0.5) == approx(3 - 2 * 1.6487212707)
    assert tlbo.teacher_step(1.0, 5.0, 2.0, 2, 0.5) == 1.5
    assert tlbo.learner_step(1.0, 5.0, True, 0.25) == 2
    assert tlbo.learner_step(1.0, 5.0, False, 0.25) == 0
    assert pso.velocity(2.0, 1.0, 3.0, -1.0, 0.5, 1.5, 0.25) == 1 + 3 - 0.5
    ratios = [alo.shrinkage(s) for s in (0.1, 0.5, 0.6, 0.8, 0.92, 1.0)]
    assert ratios == approx([1, 51, 601, 8001, 92_001, 1_000_001])
    assert [ga.offspring(N) for N in (50, 20, 5)] == [(18, 15), (7, 6), (2, 2)]


def splitmix(state, count):
    """SplitMix64 in Python's integers, one word after another."""
    words = []
    for _ in range(count):
        z = state = (int(state) + 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        words.append(z ^ z >> 31)
    return np.array(words, np.uint64)


def test_uniform_draws_are_splitmix64_seeded_by_the_generator():
    assert splitmix(1234567, 2).tolist() == [6457827717110365317, 3203168211198807973]  # published
    rng, twin = twins()
    for rows, columns in (1, 1), (2, 3), (7, 37):
        bits = splitmix(twin.bit_generator.random_raw(), rows * columns).view(np.int32)
        assert (uniform(rng, rows, columns).ravel() == 0.5 + bits[: rows * columns] / 2**32).all()


def test_uniform_draws_are_uniform_and_independent_within_and_between_batches():
    rng = np.random.default_rng(0)
    U = np.vstack([uniform(rng, 1, 30) for _ in range(20_000)])
    assert kstest(U.ravel(), "uniform").pvalue > 1e-3
    correlations = np.corrcoef(np.c_[U[1:], U[:-1]].T) - np.eye(60)
    assert abs(correlations).max() < 5 / np.sqrt(len(U))


@given(st.lists(st.sampled_from([-1.0, 0.0, 0.5, 2.0, np.inf]), max_size=70))
@settings(deadline=None, derandomize=True)
def test_ranking_is_a_stable_sort(values):
    f = np.array(values, float)
    assert (ranking(f) == f.argsort(kind="stable")).all()


@pytest.mark.parametrize("seed", range(8))
def test_woa_step(seed):
    rng, twin = twins(seed)
    X, points = START.copy(), evaluated("woa", rng, 3)
    best = BEST
    for t, a in enumerate([2, 4 / 3]):
        for x, (r1, r2, r3, p) in zip(X, uniform(twin, 4, 4), strict=True):
            A, C, l = 2 * a * r1 - a, 2 * r2, (-2 - t / 3) * r3 + 1
            if p >= 0.5:
                x[:] = abs(best - x) * np.exp(l) * np.cos(2 * np.pi * l) + best
            else:
                target = best if abs(A) < 1 else X[(4 * uniform(twin, 1, 2)[0]).astype(int), [0, 1]]
                x[:] = target - A * abs(C * target - x)
        assert points[4 * t : 4 * t + 4] == approx(X)
        best = min([best, *X.copy()], key=np.linalg.norm)


def test_gwo_step():
    rng, twin = twins()
    leaders, draws = START[[3, 0, 1]], [uniform(twin, 6, 2) for _ in START]
    expected = [
        (leaders - (4 * U[:3] - 2) * abs(2 * U[3:] * leaders - x)).mean(axis=0)
        for x, U in zip(START, draws, strict=True)
    ]
    assert evaluated("gwo", rng, 2) == approx(np.array(expected))


def test_a_displaced_leader_is_dropped_and_ties_change_nothing():
    leaders, scores = np.array([[10.0], [20], [30]]), np.array([10.0, 20, 30])
    f = np.array([5.0, 20, 25, 5])
    gwo.update_leaders(leaders, scores, f[:, None].copy(), f)
    assert scores.tolist() == leaders.ravel().tolist() == [5, 20, 25]


def test_sca_step():
    rng, twin = twins()
    r2, r3, r4 = (uniform(twin, 4, 2) for _ in range(3))
    wave = np.where(r4 < 0.5, np.sin(2 * np.pi * r2), np.cos(2 * np.pi * r2))
    assert evaluated("sca", rng, 8)[:4] == approx(START + 1.5 * wave * abs(2 * r3 * BEST - START))
    X = START.copy()
    sca.oscillate(X, BEST, 0.0, rng)
    assert (X == START).all()


@pytest.mark.parametrize("replace_worst", [False, True])
def test_tlbo_generations(replace_worst):
    rng, twin = twins(3)
    X, trials, norm = START.copy(), [], np.linalg.norm

    def attempt(i, trial):
        trials.append(trial)
        X[i] = trial if norm(trial) < norm(X[i]) else X[i]

    for _ in range(2):
        teacher, mean = min(X.copy(), key=norm), X.mean(axis=0)
        r, factor = uniform(twin, 4, 2), np.round(1 + uniform(twin, 4, 1))
        for i in range(4):
            attempt(i, X[i] + r[i] * (teacher - factor[i] * mean))
        r, u = uniform(twin, 4, 2), uniform(twin, 4, 1)
        for i in range(4):
            y = np.roll(X, -i, axis=0)[1:][int(3 * u[i, 0])]
            attempt(i, X[i] + r[i] * (X[i] - y) * (-1 if norm(y) < norm(X[i]) else 1))
        if replace_worst:
            X[norm(X, axis=1).argmax()] = min(X, key=norm)
    assert evaluated("tlbo", rng, 2, replace_worst=replace_worst) == approx(np.array(trials))


def test_pso_steps_with_the_speed_limit_and_a_bounce():
    rng, twin = twins()
    X, P, V, points = START.copy(), START.copy(), np.zeros((4, 2)), []
    for t in range(12):
        for x, p, v, U in zip(X, P, V, uniform(twin, 4, 4), strict=True):
            best = min(P, key=np.linalg.norm)
            v[:] = (0.99**t * v + 1.5 * U[:2] * (p - x) + 2 * U[2:] * (best - x)).clip(-0.8, 0.8)
            x += v
            v[abs(x) > 4] *= -1
            x[:] = x.clip(-4, 4)
            points.append(x.copy())
            p[:] = x if x @ x < p @ p else p
    assert evaluated("pso", rng, 12, bound=4) == approx(np.array(points))
    path = []  # drawn to the wall at 1, a particle that merely stopped there would never leave it
    minimize(lambda x: path.append(x[0]) or -x[0], [(0, 1)], method="pso", iterations=30, rng=0)
    path = np.reshape(path, (31, 50))
    assert ((path[:-1] == 1) & (path[1:] < 1)).any()


def test_ga_step():
    rng, twin = twins()
    ranked = START[[3, 0, 1, 2]]
    x, y = ranked[distinct(uniform(twin, 2, 3), 4).min(axis=1)]
    alpha = 1.8 * uniform(twin, 1, 2)[0] - 0.4
    gene, parent = distinct(uniform(twin, 1, 1), 2)[0, 0], int(4 * uniform(twin, 1, 1)[0, 0])
    mutant = ranked[parent] + 20 * twin.standard_normal() * np.eye(2)[gene]
    expected = [y + alpha * (x - y), x + alpha * (y - x), mutant]
    assert evaluated("ga", rng, 1) == approx(np.array(expected))


def test_picks_are_distinct_and_even():
    picks = distinct(uniform(np.random.default_rng(0), 6000, 3), 5)
    assert (np.diff(np.sort(picks)) > 0).all()
    assert np.bincount(picks.min(axis=1)) / 6000 == approx([0.6, 0.3, 0.1], abs=0.02)


def test_roulette_by_hand():
    f, U = np.array([1.0, 2, 2]), np.array([0.49, 0.51, 0.74, 0.76])  # chances 1/2, 1/4, 1/4
    assert alo.roulette(f, U).tolist() == [0, 1, 1, 2]
    assert alo.roulette(f - 1, U).tolist() == [0, 0, 0, 0]


@pytest.mark.parametrize(("t", "T"), [(1, 2), (16, 32), (21, 100)])
def test_walks_equal_a_cumulative_sum_of_the_same_bits(t, T):
    rng, twin = twins()

    def steps(count):
        words = [splitmix(seed, 5) for seed in twin.bit_generator.random_raw(-(-count // 8))]
        bits = np.unpackbits(np.array(words, np.uint64).reshape(-1, 5).view(np.uint8), axis=0)
        return 2.0 * bits[:count] - 1

    W = np.vstack([np.zeros(40), steps(t), steps(T - t)]).cumsum(axis=0)
    assert walk_fractions(rng, 5, 8, t, T).ravel() == approx((W[t] - W.min(0)) / np.ptp(W, axis=0))


def test_alo_step():
    rng, twin = twins()
    ranked, f = START[[3, 0, 1, 2]], np.array([1.25, 5, 10, 32])
    chosen = np.searchsorted(np.cumsum(1 / f) / np.sum(1 / f), uniform(twin, 1, 4)[0])
    walks = []
    for z in (ranked[chosen], BEST):
        signs, W = np.sign(uniform(twin, 4, 2) - 0.5), walk_fractions(twin, 4, 2, 1, 10)
        c, d = z - 100 * signs[:, :1] / 21, z + 100 * signs[:, 1:] / 21  # I = 1 + 100·2/10
        walks.append(c + (d - c) * W)
    assert evaluated("alo", rng, 10)[:4] == approx(np.mean(walks, axis=0))
