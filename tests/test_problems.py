import json
import math
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paperlib import benchmark, chaotic_map
from paperlib.chaos import MAPS, schedule
from paperlib.compiled import elementary

REFERENCE = Path(__file__).with_name("reference")
VALUES = json.loads((REFERENCE / "functions.json").read_text())["functions"]
TERMS = json.loads((REFERENCE / "maps.json").read_text())["maps"]


def noiseless(f, x):
    noise = np.random.default_rng(0).random() if f.function == "F7" else 0
    return f(x, np.random.default_rng(0)) - noise


@pytest.mark.parametrize("name", VALUES)
def test_functions_equal_the_original_programs(name):
    f, i, upper = benchmark(name), np.arange(1, 31), VALUES[name]["upper"]
    points = i / 10 - 1.55, 0.9 * upper * np.sin(i), upper * (-1.0) ** i * i / 31
    assert [noiseless(f, x) for x in points] == pytest.approx(VALUES[name]["values"], rel=1e-12)
    assert f.bounds.tolist() == [[-upper, upper]] * 30


@pytest.mark.parametrize("name", VALUES)
@pytest.mark.parametrize("dim", [1, 2, 47])
def test_the_minimum_is_at_the_shifted_optimum(name, dim):
    rng = np.random.default_rng(dim)
    shift = rng.uniform(-0.04, 0.04, dim) * VALUES[name]["upper"]
    plain, moved = benchmark(name, dim), pickle.loads(pickle.dumps(benchmark(name, dim, shift)))
    assert moved.optimum == pytest.approx(plain.optimum + shift)
    assert noiseless(moved, moved.optimum) == pytest.approx(moved.minimum, abs=1e-9)
    for x in rng.uniform(*plain.bounds.T, (20, dim)):
        assert noiseless(moved, x) == noiseless(plain, x - shift) >= moved.minimum


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["F14"], "F1, F2"),
        (["F1", 0], "dim"),
        (["F1", 10**9], "limit"),
        (["F1", 2, [1, 2, 3]], "shift"),
        (["F1", 2, 101], "out of its box"),
        (["F8", 2, 50], "below its minimum"),
        (["F8", 2, None, 1], "cannot be rotated"),
        (["F1", 2, None, [[1, 1], [0, 1]]], "orthogonal"),
        (["F1", 10**5, None, 1], "limit"),
    ],
)
def test_bad_benchmarks_name_the_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        benchmark(*arguments)


def test_maps_equal_the_original_programs_in_the_papers_order():
    assert list(MAPS) == list(TERMS)
    for name, terms in TERMS.items():
        assert chaotic_map(name, len(terms)) == pytest.approx(terms, abs=1e-9)


def test_the_pieces_of_the_piecewise_map_that_the_reference_orbit_skips():
    assert chaotic_map("piecewise", 2, start=0.43)[1] == pytest.approx(0.3)
    assert chaotic_map("piecewise", 2, start=0.53)[1] == pytest.approx(0.7)


@pytest.mark.parametrize("name", MAPS)
def test_normalized_terms_lie_in_the_unit_interval(name):
    z = chaotic_map(name, 20_000, normalized=True)
    assert z.min() >= 0 and z.max() <= 1


def test_an_orbit_that_escapes_is_an_error():
    with pytest.raises(ValueError, match="outside"):
        chaotic_map("tent", 100, start=0.7)


def test_schedules_by_hand():
    assert schedule(4) == pytest.approx([2, 1.5, 1, 0.5])
    assert schedule(2, "logistic") == pytest.approx([2.035, 1.021])  # terms 0.7 and 0.84
    assert schedule(2, "logistic", normalized=False) == pytest.approx([2.7, 1.84])
    assert schedule(3, "chebyshev")[2] == pytest.approx((2 + 0.05 * 0.49) / 3)  # term -0.02


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.floats(-1000, 1000), st.floats(-700, 0), st.floats(1e-300, 1), st.floats(0.02, 50))
def test_polynomials_agree_with_the_maths_library(x, y, u, p):
    turn = math.remainder(x, 2)
    assert elementary.sin_pi(x) == pytest.approx(math.sin(math.pi * turn), rel=0, abs=2e-15)
    assert elementary.cos_2pi(x) == pytest.approx(math.cos(2 * math.pi * turn), rel=0, abs=2e-15)
    assert elementary.exp(y) == pytest.approx(math.exp(y), rel=1e-15, abs=0)
    assert elementary.expm1(y) == pytest.approx(math.expm1(y), rel=1e-15, abs=0)
    slack = 1e-15 * (1 + p * abs(math.log(u)))  # the rounding of p·log u is magnified
    assert elementary.power(u, p) == pytest.approx(u**p, rel=slack, abs=1e-300)


def test_polynomials_at_their_ends():
    assert (elementary.exp(-np.inf), elementary.expm1(-np.inf)) == (0, -1)
    assert (elementary.power(0.0, 0.02), elementary.power(1.0, 1e4)) == (0, 1)
    assert (elementary.cos_2pi(3.0), elementary.sin_pi(3.0)) == (1, 0)


@pytest.mark.parametrize("x", [-800, 1e-9, 3, 700, 709.7, 709.8, 800, np.inf, np.nan])
def test_exponentials_are_right_for_any_argument(x):
    with np.errstate(over="ignore"):
        expected = np.exp(x), np.expm1(x)
    found = elementary.exp(float(x)), elementary.expm1(float(x))
    assert found == pytest.approx(expected, rel=1e-14, nan_ok=True)


@pytest.mark.parametrize("x", [-2.0, 0.0, 0.3, 1.0, 7.0, 1e200, np.inf, np.nan])
@pytest.mark.parametrize("p", [-2.5, 0.5, 3.5])
def test_powers_are_right_for_any_argument(x, p):
    with np.errstate(all="ignore"):
        assert elementary.power(x, p) == pytest.approx(np.power(x, p), rel=1e-13, nan_ok=True)


def test_a_rotation_turns_a_function_about_its_optimum():
    quarter_turn = [[0, -1], [1, 0]]  # (3, 5) is (1, 2) from the optimum, and turns to (-2, 1)
    f = benchmark("F5", 2, shift=[1, 2], rotation=quarter_turn)
    assert f([3, 5]) == 100 * (2 - 1) ** 2 + (-1 - 1) ** 2 and f(f.optimum) == f.minimum
    seeded, x = benchmark("F1", 6, rotation=3), np.arange(6.0)
    assert seeded(x) == pytest.approx(x @ x) and seeded.name == "F1 rotated"
    assert benchmark("F4", 6, rotation=3)(x) == pytest.approx(abs(seeded.rotation @ x).max())


def test_a_users_map_is_normalised_from_the_range_that_it_keeps():
    assert chaotic_map(lambda x: 4 * x * (1 - x), 9).tolist() == chaotic_map("logistic", 9).tolist()
    assert chaotic_map(lambda x: -x, 2, normalized=True) == pytest.approx([0.85, 0.15])
    assert chaotic_map(lambda x: x + 2, 3, normalized=True) == pytest.approx([0, 0.5, 1])
    with pytest.raises(ValueError, match="term 3 of the map is inf"):
        chaotic_map(lambda x: 1e300 * x, 5)


@pytest.mark.parametrize(
    ("mixing", "normalized", "raw"),
    [("faded", 1.021, 1.42), ("added", 1.042, 1.84), ("replaced", 1.68, 0.84)],
)
def test_every_mixing_by_hand(mixing, normalized, raw):  # the second term is 0.84, at t/T = 1/2
    found = [schedule(2, "logistic", flag, mixing)[1] for flag in (True, False)]
    assert found == pytest.approx([normalized, raw])
