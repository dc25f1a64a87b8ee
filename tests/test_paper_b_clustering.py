"""Paper B's clustering protocol, and the rules that judge its claims."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from paperlib import MetaheuristicFCM, load_dataset
from paperlib.experiments.runner import RunSeed
from paperlib.files import DATA
from paperlib.papers.ledger import ledger
from paperlib.papers.paper_b_clustering.claims import claims
from paperlib.papers.paper_b_clustering.protocol import (
    ALGORITHMS,
    CHEBYSHEV,
    DATASETS,
    HYBRIDS,
    NORMALIZED,
    UNNORMALIZED,
    chebyshev_controls,
    clustering,
    one_run,
)
from paperlib.papers.paper_b_clustering.readings import other_readings
from paperlib.papers.paper_b_clustering.scoring import BEST, J, best_run_pvalue, winners

IRIS = load_dataset("iris")


def outcome(algorithm, dataset="iris", iterations=5, **reading):
    case = {"dataset": dataset, "algorithm": algorithm, **reading}
    settings = {"m": 2.0, "population": 6, "iterations": iterations}
    return one_run(case | settings, RunSeed(0, case, 0))


def seed(algorithm):
    return RunSeed(0, {"dataset": "iris", "algorithm": algorithm}, 0).own


def objective(V, metric):
    return (1 / (1 / cdist(V, IRIS.data, metric) ** 2).sum(axis=0)).sum()


def test_the_defaults_are_the_papers_protocol():
    experiment = clustering()
    assert (len(experiment.cases), experiment.runs) == (6 * 37, 30)
    assert experiment.settings == {"population": 50, "iterations": 1000, "m": 2, "table": None}
    assert [HYBRIDS[name]["chaos"] for name in ("FCM-CWOA5", "FCWOA10-c")] == ["logistic", "tent"]
    assert len(other_readings().cases) == 6 * 30
    controls = chebyshev_controls(datasets=["iris"])
    assert [case["algorithm"] for case in controls.cases] == ["FCWOA-c", "FCPSO-c"]


def test_a_chebyshev_run_records_both_objectives_of_its_centres():
    model = MetaheuristicFCM(3, "woa", "logistic", "chebyshev", 2, 6, 5, seed("FCWOA5-c")).fit(
        IRIS.data
    )
    V, row = model.cluster_centers_, outcome("FCWOA5-c")
    assert row["objective"] == pytest.approx(objective(V, "chebyshev"))
    assert row["euclidean"] == pytest.approx(objective(V, "euclidean"))
    radius = np.sqrt(np.mean(cdist(IRIS.data, [IRIS.data.mean(axis=0)]) ** 2))
    assert row["gap"] == pytest.approx(pdist(V).min() / radius, rel=5e-3)
    together, truly = (pdist(labels[:, None]) == 0 for labels in (model.labels_, IRIS.target))
    assert row["rand"] == pytest.approx(np.mean(together == truly), abs=1e-6)


def test_euclidean_labels_are_those_of_the_librarys_option():
    model = MetaheuristicFCM(3, "woa", "logistic", "chebyshev", 2, 6, 5, seed("FCWOA5-c"))
    labels = model.set_params(labels_by="euclidean").fit(IRIS.data).labels_
    expected = adjusted_rand_score(IRIS.target, labels)
    assert outcome("FCWOA5-c")["ari_euclidean"] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("algorithm", "reading", "a"),
    [
        ("FCM-CWOA5*", {}, [0.7, 0.84, 0.5376]),
        ("FCM-CWOA5*", {"mixing": "added"}, [2.7, 4 / 3 + 0.84, 2 / 3 + 0.5376]),
        ("FCM-CWOA5", {"mixing": "replaced"}, [1.4, 1.68, 1.0752]),
    ],
)
def test_a_reading_changes_the_schedule_and_not_the_seed(algorithm, reading, a):
    by_hand = {"population": 6, "iterations": 3, "options": {"schedule": a}}
    model = MetaheuristicFCM(3, "woa", random_state=seed(algorithm), **by_hand).fit(IRIS.data)
    assert outcome(algorithm, iterations=3, **reading)["objective"] == pytest.approx(
        model.objective_
    )


def test_k_means_is_scored_by_the_fuzzy_objective_too():
    model = KMeans(3, init="random", n_init=1, tol=0, random_state=seed("k-means")).fit(IRIS.data)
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
    runs = pd.concat(frames, ignore_index=True)
    return runs.assign(ari_euclidean=runs.ari, rand_euclidean=runs.rand)


def rows(runs, others=None):
    """The ledger, where the other readings give the runs `others`, by default the same."""
    others = runs if others is None else others
    mixing = np.where(others.algorithm.isin(list(UNNORMALIZED)), "added", "replaced")
    return ledger(claims(runs, others.assign(mixing=mixing)))


def verdicts(runs, name):
    return tuple(rows(runs).loc[name, ["verdict", "controls"]])


BETTER = {"ari": 0.1, "rand": 0.1}
DUEL = {"FCM-WOA": ["FCM"]}


def wins(runs, contests=DUEL, **options):
    """By the paper's test, and significantly."""
    return [winners(runs, contests, significantly=s, **options).all() for s in (False, True)]


def test_objectives_of_different_distances_are_not_put_to_the_controls():
    row = rows(table({name: {"objective": -40} for name in CHEBYSHEV})).loc["B iris -c J"]
    assert (row.verdict, row.controls) == ("reproduced", "not testable")
    assert row.measured.startswith("10 of the 10 are ahead. The mean objective is 60, against 100")


def test_a_lower_objective_than_fcms_is_our_question():
    row = rows(table()).loc["B clustering local optima"]
    assert (row.section, row.verdict, row.controls) == ("our question", "no", "no")


def test_normalising_depends_on_what_a_raw_map_does():
    worse = table({name: {"ari": -0.1, "rand": -0.1} for name in UNNORMALIZED})
    row = rows(worse, table()).loc["B clustering normalising"]
    assert row.verdict == row.controls == "depends on the reading"
    assert row.readings == (
        "It holds under 2 of 4 readings. It holds with the raw map in place of a. "
        "It fails with the raw map added to a."
    )


def test_labels_bear_only_on_the_chebyshev_variants_indices():
    runs = table()
    runs.loc[runs.algorithm.isin(list(CHEBYSHEV)), ["ari_euclidean", "rand_euclidean"]] += 0.1
    found = rows(runs)
    assert "It holds with Euclidean labels." in found.readings["B clustering distance"]
    assert not found.readings[["B iris -c J", "B clustering FCM"]].str.contains("labels").any()


@pytest.mark.parametrize(
    ("ahead", "expected"),
    [
        (0, ("not reproduced", "does not survive")),
        (4, ("partly", "partly survives")),
        (5, ("reproduced", "survives")),
    ],
)
def test_any_five_maps_meet_a_claim_about_five(ahead, expected):
    runs = table(dict.fromkeys(list(NORMALIZED)[::-1][:ahead], BETTER))
    assert verdicts(runs, "B iris CWOA") == expected


def test_both_indices_and_every_rival_must_be_beaten():
    assert wins(table({"FCM-WOA": BETTER})) == [True, True]
    assert wins(table({"FCM-WOA": {"ari": 0.1}})) == [False, False]
    runs = table({"FCM-WOA": BETTER, "k-means": {"ari": 0.2, "rand": 0.2}})
    assert wins(runs, {"FCM-WOA": ["FCM", "k-means"]}) == [False, False]


@pytest.mark.parametrize(("lucky", "survives"), [(1, False), (6, True)])
def test_a_best_run_is_tested_on_the_best_runs(lucky, survives):
    steps = np.where(np.arange(30) < lucky, 0.1, -0.3)  # most runs are far worse than FCM's
    runs = table({"FCM-WOA": dict.fromkeys(BETTER, steps)}, runs=30)
    assert wins(runs, measure=BEST) == [True, survives]


def test_the_best_runs_pvalue_by_hand():
    p = best_run_pvalue(np.array([9, 8, 7, 1]), np.array([6, 5, 4, 3]))
    assert p == pytest.approx(2 * 4 / 8 * 3 / 7 * 2 / 6)


def test_rounding_level_differences_are_ties():
    assert wins(table({"FCM-WOA": {"objective": -9e-5}}), measure=J) == [True, False]


def test_holm_corrects_for_the_number_of_algorithms():
    steps = np.arange(5) / 1000
    changes = {name: dict.fromkeys(BETTER, 0.1 + steps) for name in NORMALIZED}
    runs = table(changes | {"FCM": dict.fromkeys(BETTER, steps)}, runs=5)
    assert wins(runs, {"FCM-CWOA1": ["FCM"]}) == [True, True]  # p = 2/252
    assert wins(runs, {name: ["FCM"] for name in NORMALIZED}) == [True, False]
    assert verdicts(runs, "B iris CWOA") == ("reproduced", "not testable")


def test_a_denial_holds_until_the_algorithms_win():
    assert verdicts(table(datasets=["seeds"]), "B seeds CWOA") == ("reproduced", "not testable")
    runs = table(dict.fromkeys(NORMALIZED, BETTER), ["seeds"])
    assert verdicts(runs, "B seeds CWOA")[0] == "not reproduced"


def test_only_the_papers_data_and_algorithms_get_verdicts():
    assert rows(table(datasets=["your table", "wine"])).empty
    iris, yours = table(), table(dict.fromkeys(NORMALIZED, BETTER), ["your table"])
    mine = iris[iris.algorithm == "FCM"].assign(algorithm="mine:search", ari=1.0, objective=1.0)
    assert rows(pd.concat([iris, yours, mine], ignore_index=True)).equals(rows(iris))


def test_a_conclusion_needs_most_maps_on_most_data_sets():
    six, five = (dict.fromkeys(list(CHEBYSHEV)[:k], BETTER) for k in (6, 5))
    for second, expected in ((six, "reproduced"), (five, "partly")):
        runs = pd.concat(
            [table(six, ["iris"]), table(second, ["seeds"]), table(five, ["fertility"])]
        )
        assert verdicts(runs, "B clustering distance")[0] == expected


def test_every_data_set_has_claims_with_distinct_ids_even_from_one_run():
    found = rows(table(datasets=DATASETS, runs=1))
    assert found.index.is_unique and set(found.headline) <= set(found.index)
    assert {name.split()[1] for name in found.index} == {*DATASETS, "clustering"}
    assert not found.map(lambda cell: "nan" in cell).any(axis=None)


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.lists(st.integers(-3, 3), min_size=12, max_size=12))
def test_two_algorithms_never_beat_each_other(steps):
    runs = table({"FCM-WOA": dict.fromkeys(BETTER, np.array(steps) / 100)})
    one, other = wins(runs)[0], wins(runs, {"FCM": ["FCM-WOA"]})[0]
    assert (one, other) == (sum(steps) > 0, sum(steps) < 0)


def test_misprints_are_whole_rows():
    misprints = pd.read_csv(DATA / "printed" / "paper_b_misprints.csv")
    assert list(misprints) == ["where", "printed", "correction"]
    assert misprints.notna().all(axis=None)
