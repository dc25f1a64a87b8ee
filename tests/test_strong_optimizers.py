"""L-SHADE, CMA-ES and the default, against peers, hand calculations and known optima."""

import json
from math import pi, sqrt
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import mannwhitneyu

from paperlib import MetaheuristicFCM, benchmark, minimize
from paperlib.compiled.algebra import cholesky
from paperlib.optimizers import cmaes, lshade

PEERS = json.loads((Path(__file__).parent / "reference/strong_optimizers.json").read_text())
LEVEL = 0.01 / 10  # Bonferroni, over two methods and five functions
quick = settings(derandomize=True, deadline=None, max_examples=30)


@pytest.mark.parametrize("name", PEERS["lshade"])
def test_lshade_is_distributed_as_minionpys(name):
    run = {"method": "lshade", "population": 30, "max_evaluations": 2000}
    ours = [minimize(benchmark(name, 6), rng=seed, **run).fun for seed in range(100)]
    assert mannwhitneyu(ours, PEERS["lshade"][name]).pvalue > LEVEL


@pytest.mark.parametrize("name", PEERS["cmaes"])
def test_cmaes_is_distributed_as_pycmas(name):
    f = benchmark(name, 6)
    run = {"x0": 0.3 * f.bounds[:, 1], "sigma": 0.05, "population": 3, "max_evaluations": 453}
    ours = [minimize(f, method="cmaes", rng=seed, **run).fun for seed in range(100)]
    assert mannwhitneyu(ours, PEERS["cmaes"][name]).pvalue > LEVEL


def test_lshades_rules_by_hand():
    assert lshade.mutant(1.0, 5.0, 3.0, 2.0, 0.5) == 1 + 2 + 0.5
    assert lshade.lehmer_mean(np.array([0.2, 0.8, 1]), np.array([3.0, 1, 0])) == approx(0.76 / 1.4)


@quick
@given(st.integers(1, 12), st.integers(0, 2**32))
def test_the_shape_update_and_its_root_equal_the_matrix_equations(n, seed):
    rng, r = np.random.default_rng(seed), cmaes.rates(n, 8)
    root = np.tril(rng.normal(size=(n, n))) + 4 * np.eye(n)
    C, path, Z, w = root @ root.T, rng.normal(size=n), rng.normal(size=(8, n)), r.weights
    Y, scaled = Z @ root.T, np.where(w > 0, w, w * n / (Z**2).sum(axis=1))
    expected = (1 - r.c_one - r.c_mu * w.sum()) * C + r.c_one * np.outer(path, path)
    expected += r.c_mu * (Y.T * scaled) @ Y
    cmaes.adapt_shape(C, path, Y, Z, w, r)
    A = np.zeros((n, n))
    assert cholesky(C, A) and approx(np.linalg.cholesky(expected)) == A
    assert not cholesky(np.ones((2, 2)), np.zeros((2, 2)))


@quick
@given(st.floats(-50, 50))
def test_the_walls_mirror(x):
    inside = cmaes.into_box(x, 1.0, 3.0)
    assert 1 <= inside <= 3 and (inside == x or not 1.01 < x < 2.99)
    assert cmaes.into_box(2 * 3.004 - x, 1.0, 3.0) == approx(inside)


@pytest.mark.parametrize("seed", range(3))
def test_the_default_fits_a_decay_far_from_the_origin(seed):
    t = np.linspace(0, 10, 30)

    def misfit(p):
        return np.sum((p[0] * np.exp(-p[1] * t) + p[2] - 3 * np.exp(-0.4 * t) - 50) ** 2)

    assert minimize(misfit, [(0, 10), (0, 2), (0, 100)], rng=seed).x == approx([3, 0.4, 50])


def test_the_default_solves_the_welded_beam():
    def limits(x):
        h, l, t, b = x
        P, L, E, G = 6000, 14, 30e6, 12e6
        R = sqrt(l * l / 4 + (h + t) ** 2 / 4)
        direct = P / (sqrt(2) * h * l)
        twist = P * (L + l / 2) * R / (2 * sqrt(2) * h * l * (l * l / 12 + (h + t) ** 2 / 4))
        shear = sqrt(direct**2 + direct * twist * l / R + twist**2)
        buckling = 4.013 * E * t * b**3 / (6 * L**2) * (1 - t / (2 * L) * sqrt(E / (4 * G)))
        bending, sag = 6 * P * L / (b * t * t), 4 * P * L**3 / (E * t**3 * b)
        return shear - 13_600, bending - 30_000, h - b, 0.125 - h, sag - 0.25, P - buckling

    def cost(x):
        return 1.10471 * x[0] ** 2 * x[1] + 0.04811 * x[2] * x[3] * (14 + x[1])

    result = minimize(cost, [(0.1, 2), (0.1, 10), (0.1, 10), (0.1, 2)], constraints=limits, rng=0)
    assert result.success and result.fun == approx(1.72485, abs=5e-6)


@pytest.mark.parametrize(("plate", "best"), [(1, 5885.333), (0.0625, 6059.714)])
def test_the_default_solves_the_pressure_vessel(plate, best):
    """With plates of any thickness, or in whole sixteenths of an inch."""

    def cost(x):
        shell, head, R, L = x * [plate, plate, 1, 1]
        return 0.6224 * shell * R * L + 1.7781 * head * R**2 + shell**2 * (3.1661 * L + 19.84 * R)

    def limits(x):
        shell, head, R, L = x * [plate, plate, 1, 1]
        return 0.0193 * R - shell, 0.00954 * R - head, 1_296_000 - pi * R**2 * (L + 4 / 3 * R)

    box, whole = [(0, 99)] * 2 + [(10, 200)] * 2, [plate < 1] * 2 + [False] * 2
    result = minimize(cost, box, constraints=limits, integrality=whole, rng=0)
    assert result.fun == approx(best, abs=1e-3) and result.nfev == 50_000


@pytest.mark.parametrize("method", ["auto", "cmaes", "lshade"])
def test_the_origin_makes_no_difference(method):
    f, run = benchmark("F5", 4), {"method": method, "max_evaluations": 300, "rng": 0}
    moved = minimize(lambda x: f(x - 1024), f.bounds + 1024, **run)
    assert moved.x - 1024 == approx(minimize(f, **run).x, abs=1e-6)


@pytest.mark.parametrize(
    ("f", "box"),
    [
        (benchmark("F3", 10, shift=30, rotation=1), None),
        (benchmark("F9", 5, shift=2), None),
        (benchmark("F1", 200, shift=30), None),
        (lambda x: np.sum((x - 3) ** 2), [(-1e30, 1e30)] * 2),
        (lambda x: np.sum(x - 3), [(3, 3), (3, 9), (3, 4)]),
    ],
)
def test_the_default_finds_the_minimum_of_zero(f, box):
    assert minimize(f, box, target=1e-8, rng=0).success


def test_the_default_descends_the_valley_of_x0():
    def needle(x):  # a narrow well at 7, whose rim is higher than most of the wide bowl
        depth = np.sum((x - 7) ** 2)
        return min(x @ x + 1, 1e4 * depth)

    assert minimize(needle, [(-10, 10)] * 5, x0=[7.06] * 5, iterations=50, rng=0).fun < 1e-8


def test_an_option_of_woa_makes_the_default_woa():
    def run(**options):
        return minimize(benchmark("F5"), iterations=9, rng=0, **options).fun

    assert run(chaos="sine") == run(chaos="sine", method="woa")
    assert run(chaos=None) == run(method="woa") != run() == run(method="auto")


def test_the_default_hybrid_finds_tight_clusters_far_from_the_origin():
    rng = np.random.default_rng(0)
    centres = 1000 + rng.uniform(0, 20, (5, 2))
    X = centres.repeat(30, axis=0) + rng.normal(0, 0.1, (150, 2))
    labels = MetaheuristicFCM(5, random_state=0).fit_predict(X).reshape(5, 30)
    assert (labels == labels[:, :1]).all() and len(set(labels[:, 0])) == 5
