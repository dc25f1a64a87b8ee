"""Paper A's protocol, and the rules that judge its claims."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paperlib import load_dataset
from paperlib.experiments.runner import run
from paperlib.files import DATA
from paperlib.papers.ledger import ledger
from paperlib.papers.paper_a import claims as paper_a
from paperlib.papers.paper_a import scoring
from paperlib.papers.paper_a.protocol import (
    CONDITIONS,
    TOLERANCES,
    experiment,
    kernel_width,
    sampled_generations,
)


@pytest.fixture(scope="module")
def real():
    return run(experiment(["iris"], runs=2, population=10, iterations=20), n_jobs=1).table


def made_up(changes=None, dataset="iris", runs=12):
    """Runs that all go from 10% above a fitness of 1 to 1 in generation 2, but for `changes`."""
    rows = []
    for start, factor, budget, methods in CONDITIONS:
        for method in methods:
            for r in range(runs):
                row = {"dataset": dataset, "method": method, "start": start, "budget": budget}
                row |= {"sigma_factor": factor, "run": r, "fitness": 1.0, "ari": 0.9}
                row |= {
                    "settled": [30] * 4,
                    "updates": 9,
                    "generations": 3,
                    "evaluations": 40,
                    "cost": 10,
                }
                row |= {"excess": np.array([100_000, 100_000, 0, 0])}
                rows.append(row | ((changes and changes(row)) or {}))
    return pd.DataFrame(rows)


def grades(runs, claim):
    return tuple(ledger(paper_a.claims(runs)).loc[claim, ["verdict", "controls"]])


def test_kernel_width_by_hand():
    assert kernel_width(np.array([[0.0, 0.0], [6.0, 8.0]])) == 50  # each is 5 from the mean


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 100_000))
def test_progress_is_sampled_from_start_to_end(last):
    t = sampled_generations(last)
    assert (t[0], t[-1]) == (0, last) and len(t) <= 50 and (np.diff(t) > 0).all()


def test_fitness_and_euclidean_objective_are_those_of_the_centres(real):
    X = load_dataset("iris").data
    for row in real[real.run == 0].itertuples():
        squared = ((X[:, None] - row.centres) ** 2).sum(axis=2)
        sigma = row.sigma_factor * 2 * ((X - X.mean(axis=0)) ** 2).sum(axis=1).mean()
        D = squared if row.method == "TLBO-FCM" else 2 - 2 * np.exp(-squared / sigma)
        assert row.fitness == pytest.approx(D.min(axis=1).sum(), rel=1e-4)
        assert row.euclidean_J == pytest.approx((1 / (1 / squared).sum(axis=1)).sum(), rel=1e-4)


def test_optimisers_share_a_start_and_runs_do_not(real):
    rows = real.query("start == 'fcm' and sigma_factor == 1 and method not in ['KFCM', 'TLBO-FCM']")
    starts = rows.assign(first=[scoring.progress(row)[2][0] for row in rows.itertuples()])
    one, other = (some["first"].to_numpy() for _, some in starts.groupby("run"))
    assert len(one) == 7 and one == pytest.approx(one[0], rel=5e-4)
    assert other == pytest.approx(other[0], rel=5e-4) and other[0] != pytest.approx(one[0])


def test_budgets(real):
    spent = real.pivot_table("evaluations", "method", "budget")
    assert spent.generations["TLBO-KFCM"] == 10 + 2 * 10 * 20
    assert spent.generations["PSO-KFCM"] == 10 + 10 * 20
    assert spent.evaluations.dropna().between(400, 410).sum() == 4


def test_progress_starts_at_the_population_and_never_rises(real):
    for row in real[real.method != "KFCM"].itertuples():
        t, spent, fitness = scoring.progress(row)
        assert (spent[0], spent[-1], fitness[-1]) == (10, row.evaluations, row.fitness)
        assert (np.diff(fitness) <= 0).all()
        for tolerance, settled in zip(TOLERANCES, row.settled, strict=True):
            assert (row.excess[t < settled] >= round(1e6 * tolerance)).all()
            assert (row.excess[t >= settled] <= round(1e6 * tolerance)).all()


def test_arrival_is_measured_against_the_best_run_on_the_same_objective():
    ends = {"PSO-KFCM": 1.0009, "GA-KFCM": 1.0011, "TLBO-FCM": 50.0}
    runs = scoring.scored(
        made_up(lambda row: {"fitness": ends.get(row["method"], 1.0)}, runs=1), 1e-3
    )
    needed = runs[runs.setting == "paper"].set_index("method").evaluations_needed.dropna()
    assert dict(needed) == {"TLBO-KFCM": 30, "PSO-KFCM": 30, "GA-KFCM": np.inf, "TLBO-FCM": 30}


@pytest.mark.parametrize(
    ("pso", "ga", "expected"),
    [
        (1.01, 1.01, ("reproduced", "survives")),
        (0.99, 1.01, ("partly", "partly survives")),
        (1 + 1e-9, 1 + 1e-9, ("not reproduced", "does not survive")),  # rounding is a tie
    ],
)
def test_fitness_verdicts(pso, ga, expected):
    ends = {"PSO-KFCM": pso, "GA-KFCM": ga}
    runs = made_up(lambda row: {"fitness": ends.get(row["method"], 1.0)})
    assert grades(runs, "A fitness") == expected


@pytest.mark.parametrize(
    "ours",
    [
        lambda row: 0.9 if row["budget"] == "generations" else 1.0,
        lambda row: 0.5 if row["run"] == 0 else 1.0,
    ],
    ids=["bought with evaluations", "one lucky run"],
)
def test_a_lead_that_the_controls_undo(ours):
    runs = made_up(lambda row: row["method"] == "TLBO-KFCM" and {"fitness": ours(row)})
    assert grades(runs, "A fitness") == ("reproduced", "does not survive")


def test_a_lead_reversed_at_another_width_depends_on_the_reading():
    def ours(row):
        return row["method"] == "TLBO-KFCM" and {
            "fitness": 1.1 if row["sigma_factor"] == 10 else 0.9
        }

    row = ledger(paper_a.claims(made_up(ours))).loc["A fitness"]
    assert row.verdict == row.controls == "depends on the reading"
    assert (
        row.readings
        == "It holds under 2 of 3 readings. It holds with σ; and with σ/10. It fails with 10σ."
    )


def test_cost_depends_on_the_tolerance_when_the_curves_cross():
    def progress(row):  # the rivals are within 0.05% at once, and go no further until the end
        excess = [5000, 5000, 0, 0] if row["method"] == "TLBO-KFCM" else [500, 500, 500, 0]
        return {"excess": np.array(excess)}

    row = ledger(paper_a.claims(made_up(progress))).loc["A cost"]
    assert row.verdict == row.controls == "depends on the reading"
    assert "It holds with a tolerance of 0.01%. It fails with a tolerance of 0.1%." in row.readings
    costs = scoring.costs(made_up(progress), [1e-3, 1e-4])
    assert costs.to_numpy().tolist() == [[30, 10, 10], [30, 40, 40]]


def test_kfcm_is_not_scored_on_an_objective_that_it_does_not_minimise():
    runs = made_up(lambda row: row["method"] == "KFCM" and {"fitness": 2.0})
    assert grades(runs, "A beats KFCM") == ("no", "no")
    runs = made_up(lambda row: row["method"] == "KFCM" and {"ari": 0.5})
    assert grades(runs, "A beats KFCM") == ("yes", "yes")


def test_too_few_runs_leave_the_controls_untestable():
    runs = made_up(lambda row: row["method"] == "TLBO-KFCM" and {"fitness": 0.9}, runs=5)
    row = ledger(paper_a.claims(runs)).loc["A fitness"]
    assert (row.verdict, row.controls) == ("reproduced", "not testable")
    assert row.evidence.startswith("Too few runs: with 5")


def test_fewer_but_dearer_iterations_are_not_less_work():
    quick = {"settled": [10] * 4, "excess": np.array([100_000, 0, 0, 0]), "cost": 20}
    runs = made_up(lambda row: row["method"] == "TLBO-KFCM" and quick | {"evaluations": 70})
    assert grades(runs, "A iterations") == ("reproduced", "survives")
    assert grades(runs, "A cost") == ("not reproduced", "does not survive")


def test_shared_starts_are_tested_in_pairs_with_holms_correction():
    runs = made_up(lambda row: {"fitness": 2 + row["run"] - 0.01 * (row["method"] == "TLBO-KFCM")})
    tests = scoring.duels(scoring.scored(runs), "fitness", ["PSO-KFCM"], ["paper", "uniform"])
    assert list(tests.outcome) == ["ahead", "level"]
    assert list(tests.effect) == pytest.approx([1, 12 / 144])
    assert tests.p[0] == pytest.approx(2 * 2 / 2**12)  # two tests, two sides, 12 signs alike


def test_classes_and_printed_values():
    assert grades(made_up(), "A iris clusters") == ("reproduced", "survives")
    runs = made_up(lambda row: row["start"] == "uniform" and {"ari": 0.1})
    assert grades(runs, "A iris clusters") == ("reproduced", "depends on the reading")
    row = ledger(paper_a.claims(made_up(lambda row: {"fitness": 2 * 0.5409}))).loc["A FCM values"]
    assert row.verdict == row.controls == "not testable" and "is 2 on iris" in row.measured


def test_only_the_papers_data_get_verdicts():
    assert paper_a.claims(made_up(dataset="seeds", runs=1)) == []
    iris, other = made_up(), made_up(lambda row: {"fitness": len(row["method"])}, "your table")
    alone = paper_a.claims(iris)
    assert paper_a.claims(pd.concat([iris, other], ignore_index=True)) == alone
    assert ledger(alone).verdict["A crescent clusters"] == "not testable"


def test_the_ledger_counts_the_printed_tables_correctly():
    words, tables = ledger(paper_a.claims(made_up(runs=1))).printed, paper_a.printed()
    for claim, table, column in [
        ("A fitness", 2, "fitness"),
        ("A iterations", 2, "iterations"),
        ("A kernel iterations", 3, "iterations"),
    ]:
        values = tables.loc[table, column].unstack()
        assert f" {values.gt(values['TLBO-KFCM'], axis=0).sum().sum()} of " in words[claim]


def test_table_1_describes_our_data_but_for_zoos_two_extra_columns():
    for row in pd.read_csv(DATA / "printed" / "paper_a_table1.csv").itertuples():
        ours = load_dataset(row.dataset)
        assert ours.data.shape == (row.rows, row.features - 2 * (row.dataset == "zoo"))
        assert len(ours.target_names) == row.clusters
