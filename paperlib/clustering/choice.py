"""How many clusters there are, if any, of what shape, and how stable."""

import math
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.utils import check_array

from paperlib.checks import Seed, generator, whole_number
from paperlib.clustering.base import MAX_CLUSTERS, FuzzyClusterer, count_distinct
from paperlib.clustering.elliptical import EllipticalFuzzyCMeans
from paperlib.clustering.fcm import FuzzyCMeans
from paperlib.clustering.partitions import compact_partitions
from paperlib.clustering.rows import Data, Labels
from paperlib.clustering.spectral import SpectralFuzzyCMeans
from paperlib.clustering.structure import Proposal, Sample, best_proposal, survey
from paperlib.clustering.validity import index_table
from paperlib.clustering.valleys import means
from paperlib.compiled import Array

SHAPES = {  # the simplest first
    "compact": FuzzyCMeans,
    "elliptical": EllipticalFuzzyCMeans,
    "curved": SpectralFuzzyCMeans,
}
MOST = 60  # clusters, unless the candidates say otherwise
ELLIPTICAL_FEATURES = 100
FIRM_M = 1.1  # at which a large cluster does not draw a small one's centre away
FEWEST = 3  # rows in a cluster, unless fewer were proposed
REFITS = 8
REFIT_ROWS = 4000


@dataclass(frozen=True, eq=False, repr=False)
class Choice:
    """What `choose_n_clusters` found. Print it for a summary.

    Attributes
    ----------
    n_clusters : 1 if there is no sign of separate groups.
    model : fitted to all the rows, with the fuzzifier `m`.
    shape : "compact", "elliptical" or "curved", for `FuzzyCMeans`, `EllipticalFuzzyCMeans` or
        `SpectralFuzzyCMeans`.
    separation : each cluster's shallowest valley, in standard errors. Over 3.3 is clear, and under
        1.7 doubtful.
    stability : each cluster's mean Jaccard overlap with its best match in eight fresh fits, each to
        80% of the rows (at most 4,000). Over 0.85 is firm, but so is a cut through a long cloud.
    is_cut : whether the clusters are only parts of one cloud, with no valleys between them.
    split : if n_clusters is 1, the best cut, if there is anything to cut. Otherwise None.
    """

    model: FuzzyClusterer
    stability: Array
    separation: Array
    is_cut: bool
    split: "Choice | None"
    _rows: Data
    _compared: list[int]  # the numbers in `table`

    @property
    def n_clusters(self) -> int:
        return self.model.n_clusters

    @property
    def shape(self) -> str:
        return _shape(self.model)

    @property
    def m(self) -> float:
        return self.model.m_

    @cached_property
    def table(self) -> pd.DataFrame:
        """A second opinion, computed on first use: classical indices for each number, at one m.

        They suit compact clusters only. By default the numbers are 2 to 10, or to n_clusters + 2.
        """
        template = clone(self.model).set_params(m=self.m)
        return index_table(self._rows, _unstarted(template), self._compared)

    @property
    def votes(self) -> dict[str, int]:
        """The number that each index prefers. None of them can say 1."""
        return {
            "the partition coefficient": int(self.table["rescaled coefficient"].idxmax()),
            "Xie-Beni": int(self.table["Xie-Beni"].idxmin()),
            "the silhouette": int(self.table["silhouette"].fillna(-1).idxmax()),
        }

    @property
    def agree(self) -> bool:
        """Do all three indices prefer n_clusters?"""
        return self.n_clusters > 1 and set(self.votes.values()) == {self.n_clusters}

    def __repr__(self) -> str:
        if self.n_clusters == 1:
            offer = f" Its best split is {self.split}" if self.split else ""
            return f"1 cluster: no sign of separate groups.{offer}"
        low, high = f"{self.stability.min():.2f}", f"{self.stability.max():.2f}"
        stability = f"stability {low}" if low == high else f"stability {low} to {high}"
        if self.is_cut:
            return f"a cut through one cloud, into {self.n_clusters} parts; {stability}."
        return f"{self.n_clusters} {self.shape} clusters; {stability}."


def choose_n_clusters(
    X: ArrayLike,
    candidates: Iterable[int] | None = None,
    *,
    estimator: FuzzyClusterer | None = None,
    m: float | str | None = None,
    random_state: Seed = 0,
) -> Choice:
    """Find the clusters that valleys in the data's density part, and fit a model of their shape.

    Parameters
    ----------
    candidates : the numbers to choose among; 1 to 60 by default. Without 1 among them, data with
        no groups gets its best cut, marked `is_cut`. [4] fixes the number, and still gives the
        shape and the stability.
    estimator : the model to fit, whatever the clusters' shape. Its n_clusters and random_state are
        replaced.
    m : the fuzzifier; by default the estimator's own.
    """
    rng = generator("random_state", random_state)
    settings: dict[str, Any] = {"random_state": int(rng.integers(2**32))} | (
        {} if m is None else {"m": m}
    )
    template = clone(FuzzyCMeans() if estimator is None else estimator).set_params(**settings)
    whole = _unstarted(clone(template)).set_params(n_clusters=1).fit(X)  # which also checks X
    rows = check_array(X)
    asked = range(1, MOST + 1) if candidates is None else candidates
    wanted = sorted({whole_number("a candidate", c, 1, MAX_CLUSTERS) for c in asked})
    distinct = count_distinct(rows, max(wanted, default=0) + 1)
    counts = [c for c in wanted if 1 < c <= min(distinct, len(rows) - 1)]
    if not counts and 1 not in wanted:
        raise ValueError(f"no candidate number of clusters suits {distinct} distinct rows")

    split, compared = None, list[int]()
    if counts:
        sample = survey(rows, whole.outliers_, min(counts), rng)
        shapes = SHAPES if estimator is None else [_shape(estimator)]
        found = best_proposal(sample.land, counts, shapes, rng)
        c = len(found.separation)
        if estimator is None:
            model = _simplest(X, sample, found, settings)
        else:
            model = _unstarted(template).set_params(n_clusters=c).fit(X)
        stability = _stability(model, sample, rng)
        separation = _in_order_of(model.labels_[sample.numbers], found)
        compared = [k for k in counts if candidates is not None or k <= max(10, c + 2)]
        split = Choice(model, stability, separation, not found.is_real, None, rows, compared)
        if found.is_real or 1 not in wanted:
            return split
    return Choice(whole, np.ones(1), np.zeros(1), False, split, rows, compared)


def _simplest(
    X: ArrayLike, sample: Sample, found: Proposal, settings: dict[str, Any]
) -> FuzzyClusterer:
    """The simplest model that finds the proposed clusters and keeps neighbours together."""
    (n, d), c, judged = sample.rows.shape, len(found.separation), len(found.labels)
    centres = means(sample.rows[:judged], found.labels)
    started: dict[str, Any] = {"init": centres, "set_aside": True} | settings
    models: list[FuzzyClusterer] = [FuzzyCMeans(c, **started)]
    if found.is_real and settings.get("m", "auto") == "auto":
        models.append(FuzzyCMeans(c, **started).set_params(m=FIRM_M))
    if found.is_real and n >= max(10, 3 * c) * d and d <= ELLIPTICAL_FEATURES:
        models.append(EllipticalFuzzyCMeans(c, **started))
    if found.shape == "elliptical":  # the rows nearest to such centres may be a poor start
        models.append(EllipticalFuzzyCMeans(c, **settings))
    if found.shape == "curved":
        models.append(SpectralFuzzyCMeans(c, n_neighbors=found.links, **settings))

    fits = []
    for model in models:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            labels = model.fit(X).labels_[sample.numbers]
        agreement = adjusted_rand_score(found.labels, labels[:judged])
        if np.bincount(labels, minlength=c).min() < min(FEWEST, np.bincount(found.labels).min()):
            agreement -= 1  # a cluster has shrunk to a stray row, which cuts few links
        cut = sample.land.links_cut(labels)
        # A spectral model is fitted to cut few links, so it has more to prove.
        fits.append((model, agreement, 2 * cut if _shape(model) == "curved" else cut))
        if agreement > 0.99 and cut < 0.005:
            break  # nothing is left to gain
    closest = max(agreement for _, agreement, _ in fits)
    cuts = {model: cut for model, agreement, cut in fits if agreement >= closest - 0.25}
    return next(model for model, cut in cuts.items() if cut <= 1.25 * min(cuts.values()) + 0.001)


def _stability(model: FuzzyClusterer, sample: Sample, rng: Generator) -> Array:
    """Each cluster's mean Jaccard overlap with its best match, in fresh fits to 80% of the rows."""
    rows, labels, c = sample.rows, model.labels_[sample.numbers], model.n_clusters
    size = min(math.ceil(0.8 * len(rows)), max(REFIT_ROWS, 40 * c))
    overlaps = np.zeros((REFITS, c))
    for overlap in overlaps:
        order = rng.permutation(len(rows))
        some, rest = order[:size], order[size:]
        lacking = FEWEST - np.bincount(labels[some], minlength=c)  # any fewer pass for outliers
        some = np.concatenate(
            [some, *(rest[labels[rest] == k][: max(lacking[k], 0)] for k in range(c))]
        )
        count = min(c, count_distinct(rows[some], c))
        refit = _unstarted(clone(model)).set_params(n_clusters=count, m=model.m_, random_state=rng)
        if type(model) is FuzzyCMeans and count > 1:  # started as the model was, but afresh
            start = next(compact_partitions(sample.land.Z[some], count, rng))
            refit.set_params(init=means(rows[some], start), tol=1e-3, set_aside=True)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            both = contingency_matrix(labels, refit.fit(rows[some]).predict(rows))
        either = both.sum(axis=1, keepdims=True) + both.sum(axis=0) - both
        overlap[np.unique(labels)] = (both / either).max(axis=1)
    return overlaps.mean(axis=0)


def _in_order_of(labels: Labels, found: Proposal) -> Array:
    """For each of a model's clusters, the separation of the proposed one that it shares most of."""
    shared = np.zeros((len(found.separation),) * 2)
    np.add.at(shared, (labels[: len(found.labels)], found.labels), 1)
    return found.separation[shared.argmax(axis=1)]


def _shape(model: FuzzyClusterer) -> str:
    return next((name for name, kind in SHAPES.items() if isinstance(model, kind)), "compact")


def _unstarted(model: FuzzyClusterer) -> FuzzyClusterer:
    """The model without given centres, which suit only one number of clusters."""
    if not isinstance(getattr(model, "init", None), str | None):
        model.set_params(init="k-means++")
    return model
