"""Table 3's statistics, the rules behind its verdicts, and the design of the controls."""

import statistics
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paperlib import benchmark, minimize
from paperlib.experiments.runner import Results, RunSeed, recorded, run
from paperlib.papers import controls
from paperlib.papers.everything import every_claim
from paperlib.papers.ledger import ledger
from paperlib.papers.paper_b_functions import claims as study
from paperlib.papers.paper_b_functions import scoring
from paperlib.papers.paper_b_functions.protocol import CHAOTIC, VARIANTS, curve_points, table3
from paperlib.papers.paper_b_functions.readings import other_readings

MIXINGS = ("faded", "added", "replaced")


def made(functions, methods, factors=None, runs=30):
    """Runs that end at 100, 101, ..., times a factor for some methods."""
    rows = [
        (f, method, r, (100.0 + r) * (factors or {}).get(method, 1))
        for f, method, r in product(functions, methods, range(runs))
    ]
    return pd.DataFrame(rows, columns=["function", "method", "run", "best"])


def judged(runs, twins=None, large=None, fewer=None):
    """The ledger. Every reading gives `runs`, but for `large` chaos and `fewer` whales."""
    others = [
        runs.assign(mixing="added", whales=1.0).query("method != 'WOA'"),
        (runs if large is None else large)
        .assign(mixing="replaced", whales=1.0)
        .query("method != 'WOA'"),
        (runs if fewer is None else fewer)
        .assign(mixing="faded", whales=0.6)
        .query("method == 'WOA'"),
    ]
    if twins is not None:
        twins = pd.concat(twins.assign(mixing=mixing) for mixing in MIXINGS)
    return ledger(study.claims(runs, pd.concat(others), twins))


HALVED = dict.fromkeys(CHAOTIC, 0.5)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.integers(-1000, 1000), min_size=2, max_size=30), st.integers(-300, 300))
def test_spread_is_right_at_any_scale(values, power):
    scaled = np.array(values) * 10.0**power
    assert scoring.spread(scaled) / 10.0**power == pytest.approx(statistics.stdev(values), abs=1e-9)


def test_summary_by_hand_in_any_row_order():
    runs = made(["F1"], ["WOA", "CWOA1"], runs=6)
    runs["best"] = [5.0, 5, 6, 9, 6, 8, 4, 7, 3, 5, 1, 2]
    table = scoring.summary(runs.sample(frac=1, random_state=0)).loc["F1"]
    assert table.loc["CWOA1", ["mean", "sd", "p"]].tolist() == pytest.approx(
        [11 / 3, (14 / 3) ** 0.5, 6 / 64]
    )
    assert not table.gain["CWOA1"] and not table.better["CWOA1"]  # its sd is the larger
    assert np.isnan(table.p["WOA"])


def test_a_better_mean_with_worse_ranks_is_no_gain():
    runs = made(["F2"], VARIANTS, dict.fromkeys(CHAOTIC, 2))
    runs.loc[0, "best"] = 1e9
    row = judged(runs).loc["B F2"]
    assert row.verdict == "not reproduced" and "0 beat it significantly and 10 lose" in row.measured
    assert scoring.rank_sums(runs).loses.all() and (scoring.rank_sums(runs).delta < 0).all()


@pytest.mark.parametrize(
    ("function", "factors", "first"),
    [
        ("F1", HALVED, "reproduced"),
        ("F1", {"CWOA3": 0.5}, "partly"),
        ("F1", {}, "not reproduced"),
        ("F7", {"CWOA4": 0.5}, "reproduced"),
        ("F7", {"CWOA3": 0.5}, "not reproduced"),  # the paper's significant gain is CWOA4's
        ("F12", {"CWOA3": 0.5}, "reproduced"),  # one difference in ten is luck
        ("F12", HALVED, "not reproduced"),  # none should be significant
    ],
)
def test_first_verdict_needs_no_controls(function, factors, first):
    row = judged(made([function], VARIANTS, factors)).loc[f"B {function}"]
    assert (row.verdict, row.controls) == (first, "")


@settings(derandomize=True, deadline=None, max_examples=5)
@given(st.integers(0, 1000), st.sampled_from(["F9", "F10", "F11"]))
def test_rounding_error_changes_no_row(seed, function):
    exact = made([function], VARIANTS).assign(best=0.0)
    noise = np.random.default_rng(seed).choice([0, 5.7e-14, 1.1e-13], len(exact))
    assert judged(exact.assign(best=noise * (exact.method == "WOA"))).equals(judged(exact))


def test_losses_between_tiny_errors_are_called_negligible():
    runs = made(["F1"], VARIANTS, dict.fromkeys(CHAOTIC, 2))
    assert "too little to matter" not in judged(runs).measured["B F1"]
    assert "too little to matter" in judged(runs.assign(best=runs.best * 1e-170)).measured["B F1"]


@pytest.mark.parametrize(("runs", "expected"), [(5, "not testable"), (6, "reproduced")])
def test_five_runs_cannot_test_a_gain(runs, expected):
    rows = judged(made(["F1"], VARIANTS, HALVED, runs), made(["F1"], CHAOTIC, runs=runs))
    assert set(rows.verdict[["B F1", "B exploitation"]]) == {expected}
    assert ("no p-value is below 0.062" in rows.measured["B F1"]) == (runs == 5)


def test_a_gain_must_beat_its_shuffled_twin_to_survive():
    runs = made(["F1"], VARIANTS, HALVED)
    real, placebo = (judged(runs, made(["F1"], CHAOTIC, twin)).controls for twin in ({}, HALVED))
    assert real["B F1"] == real["B exploitation"] == "survives"
    assert placebo["B F1"] == placebo["B exploitation"] == "does not survive"


def test_gains_over_a_smaller_baseline_depend_on_the_reading_and_do_not_survive():
    runs, weak = made(["F1"], VARIANTS), made(["F1"], VARIANTS, {"WOA": 2})
    row = judged(runs, runs, fewer=weak).loc["B exploitation"]
    assert (row.verdict, row.controls) == ("depends on the reading", "does not survive")
    assert row.readings.startswith("It holds under 3 of 6 readings. It holds with a 30-whale WOA.")
    row = judged(runs, runs, large=made(["F1"], VARIANTS, HALVED)).loc["B exploitation"]
    assert row.controls == "depends on the reading" and "holds with large chaos" in row.readings


def test_a_claim_of_no_difference_has_no_controls():
    runs = made(["F8"], VARIANTS)
    rows = judged(runs, made(["F1"], CHAOTIC))
    assert rows.loc["B F8", ["verdict", "controls"]].tolist() == ["reproduced", "not testable"]
    assert set(rows.verdict[["B exploitation", "B best maps"]]) == {"not testable"}


def test_best_maps_must_lead_alone():
    for factors, expected in (
        ({"CWOA4": 0.5, "CWOA8": 0.6}, ["reproduced", "survives"]),
        ({}, ["not reproduced", "does not survive"]),
    ):
        runs = made(study.CLAIMED, VARIANTS, factors, runs=6)
        assert judged(runs, runs).loc["B best maps", ["verdict", "controls"]].tolist() == expected


def test_added_functions_and_methods_never_enter_the_claims():
    more = made(["F1", "F14"], [*VARIANTS, "CWOA halve", "mine:search"], {"CWOA halve": 0.1})
    runs = made(["F1"], VARIANTS)
    assert judged(more, runs).equals(judged(runs, runs))
    assert judged(more[more.function == "F14"]).empty


def test_printed_cells_agree_with_the_prose():
    printed = study.printed().sort_index()
    for (function, method), mean in printed["mean"].drop("F2").drop("WOA", level="method").items():
        assert (mean < printed["mean"][function, "WOA"]) == (
            method in study.named_maps(function)[0]
        )
    f2 = printed.loc["F2"]  # its exponents are mended: 30 positive values have sd < √30 × mean
    assert set(f2.index) == set(CHAOTIC) and (f2.p < 0.05).all()
    assert (f2.sd / f2["mean"]).between(1, 5.5).all()


def test_other_readings_keep_the_seeds_of_table_3():
    rows = run(other_readings(["F5"], runs=1, population=10, iterations=3), n_jobs=1).table
    best = rows.set_index(["method", "mixing"]).best

    def by_hand(method, **options):
        seed = RunSeed(0, {"function": "F5", "method": method}, 0).own
        return minimize(benchmark("F5"), method="woa", iterations=3, rng=seed, **options).fun

    assert len(best) == 21 and best["WOA", "faded"] == by_hand("WOA", population=6)
    large = by_hand("CWOA5", population=10, schedule=[1.4, 1.68, 1.0752])
    assert best["CWOA5", "replaced"] == pytest.approx(large)


def test_table3_runs_the_named_map():
    experiment = table3(["F8"], runs=1, population=5, iterations=30)
    row = run(experiment, n_jobs=1).table.set_index("method").loc["CWOA8"]
    seed = RunSeed(0, {"function": "F8", "method": "CWOA8"}, 0).own
    f = benchmark("F8")
    assert (
        row.best
        == minimize(f, method="woa", population=5, iterations=30, chaos="singer", rng=seed).fun
    )
    assert len(row.curve) == len(curve_points(30))
    assert row.curve[-1] == pytest.approx(row.best - f.minimum, rel=5e-3)


def test_placebos_match_the_orbit_in_size():
    def terms(arm):
        a = controls.arm_schedule(arm, 200, np.random.default_rng(0))
        return (a / (1 - np.arange(200) / 200) - 2) / 0.05

    orbit = terms("CWOA5")
    assert orbit[:3] == pytest.approx([0.7, 0.84, 0.5376])
    assert np.sort(terms("shuffled")) == pytest.approx(np.sort(orbit))
    assert terms("shuffled") != pytest.approx(orbit)
    assert terms("constant") == pytest.approx(np.full(200, orbit.mean()))
    assert 0 <= terms("noise").min() < 0.05 < 0.95 < terms("noise").max() <= 1
    assert controls.arm_schedule("CWOA5*", 4, None)[:2] == pytest.approx([2.7, 2.34])


def test_optima_move_as_stated_and_f8_stays():
    rng = np.random.default_rng(0)
    assert controls.placed("F5", "shifted", rng).optimum == pytest.approx(np.full(30, 1 + 6))
    assert 30 < abs(controls.placed("F1", "scattered", rng).optimum).max() <= 50
    assert {c["optimum"] for c in controls.shifts().cases if c["function"] == "F8"} == {"plain"}


def test_differential_evolution_spends_the_common_budget():
    class Counted(type(benchmark("F1"))):
        def __call__(self, x, rng):
            values.append(super().__call__(x, rng))
            return values[-1]

    values = []
    assert controls.evolve(Counted("F1", 30), 6, 9, np.random.default_rng(0)) == min(values)
    assert len(values) == 6 * 9


@pytest.mark.parametrize("origin", ["centred", "raw", "far"])
def test_moving_the_data_leaves_the_minimum_of_j(origin):
    case = {"dataset": "iris", "origin": origin, "method": "fcm", "population": 5}
    found = controls.origin_run(case, RunSeed(0, case, 0))
    assert found["objective"] == pytest.approx(60.576, abs=1e-3)  # FCM's optimum on Iris


def test_every_claim_refuses_a_protocol_that_some_study_cannot_run():
    with pytest.raises(ValueError, match="iterations must be a whole number of at least 3"):
        every_claim(iterations=2)


def test_every_claim_has_its_own_id_and_both_verdicts(monkeypatch):
    def read(experiment, **_):  # so that a stale record fails at once instead of being computed
        return Results(recorded(experiment), experiment.name)

    monkeypatch.setattr("paperlib.papers.everything.run", read)
    found = every_claim()
    table = ledger(found.claims)
    assert table.index.is_unique and {"A cost", "B F13", "B clustering chaos"} <= set(table.index)
    assert (table[["measured", "verdict", "controls", "evidence"]] != "").all(axis=None)
    assert table.headline.nunique() == 8 and set(table.headline) <= set(table.index)
    assert len(set(found.provenance)) == len(found.tables) == 6
