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
from paperlib.papers.paper_b_functions.protocol import VARIANTS, curve_points, table3

ARMS = ["WOA", "CWOA4", "CWOA8", "CWOA5", *controls.PLACEBOS]


def made(functions, methods, factors=None, runs=30):
    """Runs that end at 100, 101, ..., times a factor for some methods."""
    rows = [
        (f, method, r, (100.0 + r) * (factors or {}).get(method, 1))
        for f, method, r in product(functions, methods, range(runs))
    ]
    return pd.DataFrame(rows, columns=["function", "method", "run", "best"])


def judged(functions, factors, arms=None):
    shifts = made(["F1"], ["woa", "CWOA4", "CWOA8"]).assign(optimum="shifted")
    tables = made(functions, VARIANTS, factors), made(controls.GAINS, ARMS, arms), shifts
    return ledger(study.claims(*tables))


HALVED = dict.fromkeys(study.CHAOTIC, 0.5)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.integers(-1000, 1000), min_size=2, max_size=30), st.integers(-300, 300))
def test_spread_is_right_at_any_scale(values, power):
    scaled = np.array(values) * 10.0**power
    assert study.spread(scaled) / 10.0**power == pytest.approx(statistics.stdev(values), abs=1e-9)


def test_summary_by_hand_in_any_row_order():
    runs = made(["F1"], ["WOA", "CWOA1"], runs=6)
    runs["best"] = [5.0, 5, 6, 9, 6, 8, 4, 7, 3, 5, 1, 2]
    table = study.summary(runs.sample(frac=1, random_state=0)).loc["F1"]
    assert table.loc["CWOA1", ["mean", "sd", "p"]].tolist() == pytest.approx(
        [11 / 3, (14 / 3) ** 0.5, 6 / 64]
    )
    assert table.ahead["CWOA1"] and not table.better["CWOA1"]  # its sd is the larger
    assert np.isnan(table.p["WOA"])


def test_one_outlier_gives_a_better_mean_with_worse_ranks():
    runs = made(["F2"], VARIANTS, dict.fromkeys(study.CHAOTIC, 2))
    runs.loc[0, "best"] = 1e9
    assert study.claims(runs)[0].measured.endswith("10 significantly, but 10 of those rank worse")
    assert study.rank_sums(runs).loses.all()


@pytest.mark.parametrize(
    ("function", "factors", "first"),
    [
        ("F1", HALVED, "reproduced"),
        ("F1", {"CWOA3": 0.5}, "partly"),
        ("F1", {}, "not reproduced"),
        ("F1", dict.fromkeys(study.CHAOTIC, 2), "not reproduced"),
        ("F7", HALVED, "partly"),  # only CWOA4 should be significant
        ("F8", HALVED, "not reproduced"),  # none should be
    ],
)
def test_first_verdict_needs_no_controls(function, factors, first):
    claim = study.claims(made([function], VARIANTS, factors))[0]
    assert (claim.id, claim.verdict, claim.controls) == (f"B {function}", first, "")


def test_a_gain_must_beat_noise_to_survive():
    real = judged(["F1"], HALVED, HALVED).controls
    placebo = judged(["F1"], HALVED, HALVED | {"noise": 0.5}).controls
    assert real["B F1"] == real["B exploitation"] == "survives"
    assert (placebo["B F1"], placebo["B exploitation"]) == ("partly survives", "does not survive")


def test_no_difference_survives_only_if_there_is_none():
    assert judged(["F8"], {}).controls["B F8"] == "survives"
    assert judged(["F8"], HALVED).controls["B F8"] == "does not survive"
    assert judged(["F8"], {}).verdict["B exploitation"] == "not testable"


def test_best_maps_must_lead_alone():
    columns = ["verdict", "controls"]
    ahead = judged(study.CLAIMED, {"CWOA4": 0.5, "CWOA8": 0.6}).loc["B best maps", columns]
    tied = judged(study.CLAIMED, {}).loc["B best maps", columns]
    assert ahead.tolist() == ["reproduced", "survives"]
    assert tied.tolist() == ["not reproduced", "does not survive"]


def test_printed_cells_agree_with_the_prose():
    means = study.printed()["mean"]
    for (function, method), mean in means.drop("WOA", level="method").items():
        assert (mean < means[function, "WOA"]) == (method in study.named_maps(function)[0])


def test_table3_runs_the_named_map():
    experiment = table3(["F8"], runs=1, population=5, iterations=30)
    row = run(experiment, n_jobs=1).table.set_index("method").loc["CWOA8"]
    seed = RunSeed(0, {"function": "F8", "method": "CWOA8"}, 0).own
    f = benchmark("F8")
    assert row.best == minimize(f, population=5, iterations=30, chaos="singer", rng=seed).fun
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
    assert (table[["verdict", "controls"]] != "").all(axis=None)
    assert len(set(found.provenance)) == len(found.tables) == 5
