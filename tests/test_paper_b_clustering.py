"""Paper B's clustering protocol, and the rules that judge its claims."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import KMeans

from paperlib import MetaheuristicFCM, load_dataset
from paperlib.experiments.runner import RunSeed
from paperlib.files import DATA
from paperlib.papers.ledger import ledger
from paperlib.papers.paper_b_clustering.claims import BEST, J, Statement, claims, judge
from paperlib.papers.paper_b_clustering.protocol import (
    ALGORITHMS,
    CHEBYSHEV,
    DATASETS,
    HYBRIDS,
    NORMALIZED,
    chebyshev_controls,
    clustering,
    one_run,
)

SEED = RunSeed(0, {}, 0)
IRIS = load_dataset("iris")


def outcome(algorithm, dataset="iris", iterations=5):
    case = {"dataset": dataset, "algorithm": algorithm}
    return one_run(case | {"m": 2.0, "population": 6, "iterations": iterations}, SEED)


def objective(V, metric):
    return (1 / (1 / cdist(V, IRIS.data, metric) ** 2).sum(axis=0)).sum()


def test_the_defaults_are_the_papers_protocol():
    experiment = clustering()
    assert (len(experiment.cases), experiment.runs) == (6 * 37, 30)
    assert experiment.settings == {"population": 50, "iterations": 1000, "m": 2}
    assert HYBRIDS["FCM-CWOA5"] == {"method": "woa", "chaos": "logistic"}
    assert HYBRIDS["FCM-CWOA1*"] == {"method": "woa", "chaos": "chebyshev", "normalized": False}
    assert HYBRIDS["FCWOA10-c"] == {"method": "woa", "chaos": "tent", "metric": "chebyshev"}
    controls = chebyshev_controls(datasets=["iris"])
    assert [case["algorithm"] for case in controls.cases] == ["FCWOA-c", "FCPSO-c"]


def test_a_chebyshev_run_records_both_objectives_of_its_centres():
    model = MetaheuristicFCM(3, "woa", "logistic", "chebyshev", 2, 6, 5, SEED.own).fit(IRIS.data)
    V, row = model.cluster_centers_, outcome("FCWOA5-c")
    assert row["objective"] == pytest.approx(objective(V, "chebyshev"))
    assert row["euclidean"] == pytest.approx(objective(V, "euclidean"))
    radius = np.sqrt(np.mean(cdist(IRIS.data, [IRIS.data.mean(axis=0)]) ** 2))
    assert row["gap"] == pytest.approx(pdist(V).min() / radius, rel=5e-3)
    together, truly = (pdist(labels[:, None]) == 0 for labels in (model.labels_, IRIS.target))
    assert row["rand"] == pytest.approx(np.mean(together == truly), abs=1e-6)


def test_k_means_is_scored_by_the_fuzzy_objective_too():
    model = KMeans(3, init="random", n_init=1, tol=0, random_state=SEED.own).fit(IRIS.data)
    row = outcome("k-means", iterations=300)
    assert row["objective"] == pytest.approx(model.inertia_)
    assert row["euclidean"] == pytest.approx(objective(model.cluster_centers_, "euclidean"))


@pytest.mark.filterwarnings("error")
def test_fcm_collapses_on_balance_scale_and_the_gap_shows_it():
    row = outcome("FCM", "balance_scale", iterations=1000)
    assert row["objective"] == pytest.approx(625 * 4 * 2 / 3)  # three centres on the mean
    assert row["gap"] < 0.05


def test_only_plain_hybrids_keep_a_curve():
    row = outcome("FCM-WOA")
    assert row["curve"][-1] == pytest.approx(row["objective"], rel=1e-5)
    assert outcome("FCM-CWOA1")["curve"] is None


def table(changes=(), datasets=("iris",), runs=12):
    """Runs in which all algorithms tie, but for `changes`: {algorithm: {column: shift}}."""
    base = {"objective": 100.0, "euclidean": 100.0, "rand": 0.8, "ari": 0.5}
    frames = []
    for dataset in datasets:
        for algorithm in ALGORITHMS:
            shifts = dict(changes).get(algorithm, {})
            values = {k: np.full(runs, v) + shifts.get(k, 0) for k, v in base.items()}
            frames.append(pd.DataFrame({"dataset": dataset, "algorithm": algorithm, **values}))
    return pd.concat(frames, ignore_index=True)


def verdicts(runs, name):
    return tuple(ledger(claims(runs)).loc[name, ["verdict", "controls"]])


BETTER = {"ari": 0.1, "rand": 0.1}
DUEL = Statement("", "", {"FCM-WOA": ["FCM"]})


def test_a_chebyshev_objective_wins_only_by_the_papers_test():
    runs = table({name: {"objective": -40, "euclidean": 5} for name in CHEBYSHEV})
    row = ledger(claims(runs)).loc["B iris -c J"]
    assert (row.verdict, row.controls) == ("reproduced", "does not survive")
    assert row.measured == "10 of 10; J 60 (sd 0.000) against 100 (sd 0.000)"
    assert row.evidence == "0 of 10 on Euclidean J; median δ -1.00"


@pytest.mark.parametrize(
    ("winners", "expected"),
    [
        (0, ("not reproduced", "does not survive")),
        (4, ("partly", "partly survives")),
        (5, ("reproduced", "survives")),
    ],
)
def test_any_five_maps_meet_a_claim_about_five(winners, expected):
    runs = table(dict.fromkeys(list(NORMALIZED)[::-1][:winners], BETTER))
    assert verdicts(runs, "B iris CWOA") == expected


def test_both_indices_and_every_rival_must_be_beaten():
    assert judge(table({"FCM-WOA": BETTER}), DUEL).loc["FCM-WOA", "controls"]
    assert not judge(table({"FCM-WOA": {"ari": 0.1}}), DUEL)[["paper", "controls"]].any(axis=None)
    runs = table({"FCM-WOA": BETTER, "k-means": {"ari": 0.2, "rand": 0.2}})
    row = judge(runs, DUEL._replace(contests={"FCM-WOA": ["FCM", "k-means"]})).iloc[0]
    assert (row.paper, row.p, row.effect) == (False, 1, -1)


def test_one_lucky_run_does_not_survive():
    lucky = np.eye(12)[0] * 0.1
    row = judge(table({"FCM-WOA": {"ari": lucky, "rand": lucky}}), DUEL._replace(measure=BEST))
    assert row["paper"].item() and not row["controls"].item()
    assert row["effect"].item() == pytest.approx(1 / 12)


def test_rounding_level_differences_are_ties():
    runs = table({"FCM-WOA": {"objective": -9e-5, "euclidean": -9e-5}})
    row = judge(runs, DUEL._replace(measure=J)).iloc[0]
    assert (row.paper, row.controls, row.effect) == (True, False, 0)


def test_holm_corrects_for_the_number_of_algorithms():
    steps = np.arange(5) / 1000
    changes = {name: dict.fromkeys(BETTER, 0.1 + steps) for name in NORMALIZED}
    runs = table(changes | {"FCM": dict.fromkeys(BETTER, steps)}, runs=5)
    alone = judge(runs, DUEL._replace(contests={"FCM-CWOA1": ["FCM"]}))
    assert alone["p"].item() == pytest.approx(2 / 252)  # two of the ways to choose 5 from 10
    together = judge(runs, DUEL._replace(contests={name: ["FCM"] for name in NORMALIZED}))
    assert together["p"].tolist() == pytest.approx([20 / 252] * 10)


def test_a_denial_holds_until_the_algorithms_win():
    assert verdicts(table(datasets=["seeds"]), "B seeds CWOA") == ("reproduced", "survives")
    runs = table(dict.fromkeys(NORMALIZED, BETTER), ["seeds"])
    assert verdicts(runs, "B seeds CWOA") == ("not reproduced", "does not survive")


def test_a_conclusion_needs_most_maps_on_most_data_sets():
    six, five = (dict.fromkeys(list(CHEBYSHEV)[:k], BETTER) for k in (6, 5))
    for second, expected in ((six, "reproduced"), (five, "partly")):
        runs = pd.concat([table(six, ["a"]), table(second, ["b"]), table(five, ["c"])])
        assert verdicts(runs, "B clustering distance")[0] == expected


def test_every_data_set_has_claims_with_distinct_ids_even_from_one_run():
    rows = ledger(claims(table(datasets=DATASETS, runs=1)))
    assert rows.index.is_unique
    assert {name.split()[1] for name in rows.index} == {*DATASETS, "clustering"}
    assert not rows.map(lambda cell: "nan" in cell).any(axis=None)


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.lists(st.integers(-3, 3), min_size=12, max_size=12))
def test_two_algorithms_never_beat_each_other(steps):
    runs = table({"FCM-WOA": dict.fromkeys(BETTER, np.array(steps) / 100)})
    one = judge(runs, DUEL).iloc[0]
    other = judge(runs, DUEL._replace(contests={"FCM": ["FCM-WOA"]})).iloc[0]
    assert one.effect == pytest.approx(np.sign(steps).mean()) == -other.effect
    assert (one.paper, other.paper) == (sum(steps) > 0, sum(steps) < 0)


def test_misprints_are_whole_rows():
    misprints = pd.read_csv(DATA / "printed" / "paper_b_misprints.csv")
    assert list(misprints) == ["where", "printed", "correction"]
    assert misprints.notna().all(axis=None)
