import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from paperlib.statistics import friedman, hodges_lehmann, holm, rank_sum, ranks, signed_rank

samples = st.lists(st.integers(-4, 4), min_size=2, max_size=8)
quick = settings(derandomize=True, max_examples=30, deadline=None, database=None)


@pytest.mark.parametrize(
    ("differences", "statistic", "p"),
    [
        ([*range(-23, 0), *range(24, 31)], 189, 0.3709),  # printed in Paper B
        ([1, -1, -2] + [0] * 27, 1.5, 0.75),  # printed in Paper B
        ([1] * 4 + [0] * 26, 10, 0.125),
        ([0] * 30, 0, 1),
        (range(1, 16), 120, 2 / 2**15),  # the last exact size
        (range(1, 17), 136, 2 * stats.norm.sf(68 / 374**0.5)),
        ([np.inf, 1], 3, 0.5),
    ],
)
def test_signed_rank_follows_matlab(differences, statistic, p):
    result = signed_rank(list(differences), np.zeros(len(differences)))
    assert result == pytest.approx((statistic, p), rel=2e-4)


def test_signed_rank_drops_pairs_equal_but_for_rounding():
    assert signed_rank([0.1 + 0.2] * 30 + [np.inf], [0.3] * 30 + [np.inf]).pvalue == 1


@pytest.mark.parametrize("unit", [1, 100])
def test_signed_rank_ties_differences_that_are_equal_but_for_rounding(unit):
    x = np.array([89, 93, 87, 88, 95, 91, 88, 93, 90, 86]) / unit
    y = np.array([86, 94, 86, 87, 94, 91, 88, 94, 87, 85]) / unit
    assert signed_rank(x, y) == (29, 44 / 256)  # six differences share rank 3.5, and two 7.5


@quick
@given(st.lists(st.tuples(st.integers(80, 99), st.integers(80, 99)), min_size=2, max_size=40))
def test_no_test_depends_on_rounding(pairs):
    whole = np.array(pairs, dtype=float)
    x, y = whole.T
    a, b = x / 100, y * 0.01  # the same per cent can round differently in the two
    assert signed_rank(x / 100, y / 100) == signed_rank(a, b) == signed_rank(x, y)
    assert rank_sum(a, b) == rank_sum(x, y)
    assert rank_sum(a, b, floor=0.01) == rank_sum(x, y, floor=1)
    assert friedman(np.c_[a, b])[:2] == friedman(whole)[:2]
    assert hodges_lehmann(a, b) == pytest.approx(np.divide(hodges_lehmann(x, y), 100))


@quick
@given(samples.filter(all))
def test_exact_signed_rank_is_the_permutation_test(d):
    expected = stats.wilcoxon(d, method=stats.PermutationMethod()).pvalue
    assert signed_rank(d, np.zeros(len(d))).pvalue == pytest.approx(expected)


@quick
@given(samples, samples)
def test_the_effect_counts_pairs(x, y):
    result = rank_sum(x, y)
    assert result.effect == pytest.approx(np.sign(np.subtract.outer(x, y)).mean())
    assert 0 < result.pvalue == pytest.approx(rank_sum(y, x).pvalue)


def test_rank_sum_by_hand():
    assert rank_sum([1, 2, 3], [4, 5, np.inf]) == pytest.approx((0, 2 / 20, -1))


def test_differences_below_the_floor_are_ties():
    tiny, tinier = np.arange(1, 31) * 1e-20, np.arange(1, 31) * 1e-90
    assert rank_sum(tiny, tinier).pvalue < 1e-9
    assert rank_sum(tiny, tinier, floor=1e-8)[1:] == (1, 0)
    assert ranks([5 + 1e-9, 5, 1, np.inf, np.inf], 1e-8).tolist() == [2.5, 2.5, 1, 4.5, 4.5]


def test_holm_by_hand():
    assert holm([[0.04, 0.01], [0.03, 0.5]]) == pytest.approx(np.array([[0.09, 0.04], [0.09, 0.5]]))


def test_hodges_lehmann_uses_the_tabulated_critical_value():
    x, y = np.random.default_rng(0).normal(size=(2, 10))
    d = np.sort(np.subtract.outer(x, y), axis=None)
    assert hodges_lehmann(x, y) == (np.median(d), d[23], d[-24])  # U ≤ 23 for 10 and 10, at 5%
    assert hodges_lehmann([3], [1]) == (2, -np.inf, np.inf)


def test_friedman_agrees_with_scipy_and_demsar():
    table = np.random.default_rng(0).integers(5, size=(14, 4))
    result = friedman(table)
    assert result[:2] == pytest.approx(tuple(stats.friedmanchisquare(*table.T)))
    assert result.critical_difference == pytest.approx(2.569 * (4 * 5 / 6 / 14) ** 0.5, rel=1e-3)
    assert friedman([[1, 2]] * 9).statistic == 9
    assert friedman(np.ones((3, 3))).pvalue == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: signed_rank([1, 2], [1]), "pairs"),
        (lambda: signed_rank([np.nan], [1]), "NaN"),
        (lambda: rank_sum([], [1]), "list of numbers"),
        (lambda: holm([2]), "between 0 and 1"),
        (lambda: friedman([[1, 2]], alpha=5), "alpha"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
