"""What the bookkeeping gives every method: constraints, whole numbers, x0, target, callback."""

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint

from paperlib import benchmark, minimize
from paperlib.optimizers import METHODS

BOX = [(-2, 2)] * 2


def guess(fun, bounds, max_evaluations, rng):
    while True:
        fun(rng.uniform(*bounds.T))


def bowl(x):
    return x @ x


@pytest.mark.parametrize("method", [*METHODS, guess])
class TestEveryMethod:
    @settings(derandomize=True, deadline=None, max_examples=10)
    @given(st.integers(0, 2**32), st.floats(-3, 5), st.sampled_from([1e-200, 1, 1e150]))
    def test_feasible_beats_infeasible_and_a_small_violation_a_large(
        self, method, seed, edge, unit
    ):
        tried, valued = [], []
        result = minimize(
            lambda x: valued.append(x) or unit * bowl(x),
            BOX,
            method=method,
            constraints=lambda x: tried.append(x) or [(edge - x.sum()) / unit, -1],
            iterations=4,
            rng=seed,
        )
        feasible = [x for x in tried if x.sum() >= edge]
        assert np.array_equal(valued, feasible) and result.nfev == len(tried)
        assert result.success == bool(feasible) == (result.violation == 0)
        if feasible:
            assert result.fun == min(unit * bowl(x) for x in feasible)
        else:
            assert result.x.sum() == pytest.approx(max(map(sum, tried)))
            assert result.violation == (edge - result.x.sum()) / unit

    def test_whole_numbers(self, method):
        tried = []
        result = minimize(
            lambda x: tried.append(x) or bowl(x - [7.3, 0.5]),
            [(-1.5, 3.9), (0, 1)],
            method=method,
            integrality=[True, False],
            iterations=10,
            rng=0,
        )
        assert {x[0] for x in tried} == {-1, 0, 1, 2, 3}
        assert result.x[0] == 3 and result.fun == bowl(result.x - [7.3, 0.5])

    def test_the_starting_point_is_tried_first(self, method):
        result = minimize(
            lambda x: float(any(x != 1.25)), BOX, method=method, x0=[1.25, 1.25], iterations=2
        )
        assert result.improvements.tolist() == [[1, 0]] and result.x.tolist() == [1.25, 1.25]

    def test_the_run_ends_at_the_target(self, method):
        values = []
        run = {"method": method, "rng": 0, "iterations": 100}
        result = minimize(lambda x: values.append(bowl(x)) or values[-1], BOX, target=0.01, **run)
        assert result.success and result.nfev == len(values) == result.evaluations[-1]
        assert result.fun == values[-1] <= 0.01 < min(values[:-1])
        assert not minimize(bowl, BOX, target=-1, **run).success

    def test_a_callback_sees_the_population_and_can_stop_the_run(self, method):
        tried, seen = [], []

        def callback(state):
            assert np.array_equal(state.population, tried[-10:]) and state.nfev == len(tried)
            assert state.population_energies.tolist() == [*map(bowl, tried[-10:])]
            assert state.fun == bowl(state.x) == min(map(bowl, tried))
            seen.append(state.nit)
            return state.nit == 3

        fun = lambda x: tried.append(x) or bowl(x)  # noqa: E731
        result = minimize(fun, BOX, method=method, population=10, callback=callback)
        assert seen == [1, 2, 3] and result.nit == 3 and result.nfev == len(tried)
        assert "callback" in result.message


def test_a_callback_may_raise():
    def raising(error):
        def callback(state):
            raise error

        return minimize(benchmark("F1"), callback=callback)

    assert raising(StopIteration).nfev == 50
    with pytest.raises(KeyError):
        raising(KeyError)


@pytest.mark.parametrize(
    "constraints",
    [
        lambda x: 1 - x.sum(),
        numba.njit(lambda x: 1 - x.sum()),
        numba.njit(lambda x: (1 - x.sum(), x[0] - 9)),
        numba.njit(lambda x: np.array([1 - x.sum(), x[0] - 9])),
        [lambda x: 1 - x.sum(), lambda x: x - 9],
        LinearConstraint([[1, 1]], 1, np.inf),
        LinearConstraint([[1, 1]], 1, 1),
        NonlinearConstraint(np.sum, 1, 3),
        Bounds(0.5, 2),
        {"type": "ineq", "fun": lambda x, edge: x.sum() - edge, "args": (1,)},
        {"type": "eq", "fun": lambda x: x.sum() - 1},
    ],
)
def test_every_form_of_constraint(constraints):  # the line's nearest point to 0 is (1/2, 1/2)
    result = minimize(benchmark("F1", 2), constraints=constraints, max_evaluations=2500, rng=0)
    assert result.success and result.x == pytest.approx([0.5, 0.5], abs=1e-3)


def test_infinite_nan_and_masked_values_are_no_success():
    run = {"bounds": BOX, "iterations": 10, "rng": 0}
    assert not minimize(lambda x: np.inf, **run).success
    for unknown in (np.nan, np.ma.masked):
        assert not minimize(bowl, constraints=lambda x, g=unknown: g, **run).success
    partly = minimize(lambda x: np.ma.sqrt(np.ma.array(x[:1] - 1)).sum() + 5, **run)
    assert 5 <= partly.fun < 5.5 and partly.x[0] >= 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"constraints": lambda x: x[0] > 0}, "<= 0 if it holds"),
        ({"constraints": numba.njit(lambda x: x > 0)}, "<= 0 if it holds"),
        ({"constraints": "x > 0"}, "a constraint is"),
        ({"integrality": [True] * 3}, "each of 2"),
        ({"integrality": True, "bounds": [(0, 1), (0.2, 0.8)]}, r"bounds\[1\] holds no whole"),
        ({"x0": [0]}, "2 coordinates"),
        ({"x0": [0, 3]}, r"x0\[1\] is outside"),
        ({"target": "low"}, "target"),
        ({"callback": 1}, "callback"),
    ],
)
def test_bad_arguments_name_the_cause(arguments, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        minimize(**{"fun": bowl, "bounds": BOX} | arguments)


def test_a_curved_equality_is_met_and_followed():  # Σx on the unit sphere is least at -√5
    sphere = NonlinearConstraint(lambda x: [x @ x, x[0]], [1, -np.inf], [1, 2])
    result = minimize(np.sum, [(-3, 3)] * 5, constraints=sphere, max_evaluations=1500, rng=0)
    assert result.fun == result.x.sum() == pytest.approx(-(5**0.5), abs=1e-4)
    assert result.success and result.x @ result.x == pytest.approx(1, abs=1e-6)
