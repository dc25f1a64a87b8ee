import numpy as np
import pytest
from sklearn.cluster import DBSCAN, KMeans
from sklearn.metrics import rand_score, silhouette_score
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from paperlib import compare_clusterers, load_study
from paperlib.experiments.report import Comparison

PAIRS = np.array([[0.0], [1], [9], [10]])
SILHOUETTE = 1 - (1 / 9.5 + 1 / 8.5) / 2  # each row is 1 from its partner


def test_clusterers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X = np.random.default_rng(0).normal(size=(40, 2)) + np.repeat([0, 20], 20)[:, None]
    methods = {
        "k-means": KMeans,
        "scaled": lambda c: make_pipeline(StandardScaler(), KMeans(c + 3, n_init=1)),
        "one lump": DBSCAN(eps=100),
    }
    arguments = methods, [("blobs", X, ["a"] * 20 + ["b"] * 20), "iris"]
    result = compare_clusterers(*arguments, runs=8, n_jobs=1)
    assert isinstance(result, Comparison) and not list(tmp_path.iterdir())
    assert result.medians().loc["blobs", ["k-means", "one lump"]].tolist() == [1, 0]
    assert result.wins().loc["one lump"].tolist() == [2, 0, 0]
    assert result.friedman().ranks.idxmin() == "k-means"
    for word in ("Computed", "Reused"):
        again = compare_clusterers(*arguments, runs=8, n_jobs=1, out="out")
        assert again.provenance.startswith(word)
        assert again.runs.score.tolist() == result.runs.score.tolist()


def test_a_class_gets_the_number_of_clusters_by_its_own_name_or_not_at_all():
    methods = {"mixture": GaussianMixture, "density": DBSCAN}
    sets = [("pairs", PAIRS, [0, 0, 1, 1])]
    assert compare_clusterers(methods, sets, runs=2, n_jobs=1).medians().values.tolist() == [[1, 0]]


def test_several_scores_are_kept(tmp_path):
    scores = {"Rand": rand_score, "silhouette": silhouette_score}
    sets = [("pairs", PAIRS, [0, 1, 1, 1])]
    result = compare_clusterers({"k": KMeans}, sets, score=scores, runs=2, n_jobs=1, out=tmp_path)
    for study in (result, load_study(result.file)):
        assert study.medians().iloc[0, 0] == 3 / 6  # of the six pairs of rows, three agree
        assert study.by("silhouette").medians().iloc[0, 0] == pytest.approx(SILHOUETTE)


def test_other_data_or_parameters_are_run_again_even_if_the_score_is_the_same(tmp_path):
    def study(X, tol):
        sets = [("pairs", X, [0, 0, 1, 1])]
        return compare_clusterers({"k": KMeans(2, tol=tol)}, sets, runs=2, n_jobs=1, out=tmp_path)

    calls = [(PAIRS, 0.1), (PAIRS, 0.1), (PAIRS + 1, 0.1), (PAIRS, 0.2)]
    words = [study(*call).provenance.split()[0] for call in calls]
    assert words == ["Computed", "Reused", "Computed", "Computed"]


def test_data_without_labels_is_scored_by_the_silhouette():
    result = compare_clusterers({"k": KMeans}, [("pairs", PAIRS)], n_clusters=2, runs=2, n_jobs=1)
    assert result.runs.score.tolist() == pytest.approx([SILHOUETTE] * 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs n_clusters"),
        ({"score": rand_score}, "has no classes"),
        ({"score": {"seed": silhouette_score}}, "another column"),
        ({"n_clusters": 5}, "limit of 4"),
    ],
)
def test_bad_requests_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        compare_clusterers({"k": KMeans}, [("pairs", PAIRS)], **options)
