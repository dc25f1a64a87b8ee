"""How many clusters there are, if any, of what shape, and how stable."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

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
from paperlib.clustering.rows import Data, Labels
from paperlib.clustering.spectral import SpectralFuzzyCMeans
from paperlib.clustering.structure import Proposal, best_proposal, survey
from paperlib.clustering.validity import index_table
from paperlib.clustering.valleys import Landscape, means
from paperlib.compiled import Array

SHAPES = {  # the simplest first
    "compact": FuzzyCMeans,
    "elliptical": EllipticalFuzzyCMeans,
    "curved": SpectralFuzzyCMeans,
}
MOST = 60  # clusters, unless the candidates say otherwise
REFITS = 8
REFIT_ROWS = 2000


@dataclass(frozen=True)
class Choice:
    """What `choose_n_clusters` found. Print it for a summary."""

    n_clusters: int
    shape: str  # "compact", "elliptical" or "curved"
    model: FuzzyClusterer  # of that shape, fitted with n_clusters
    stability: Array  # for each cluster, from 0 to 1: how much of it a refit finds again
    separation: Array  # for each cluster, its shallowest valley's depth in standard errors
    is_cut: bool  # the clusters are only parts of one cloud
    split: "Choice | None"  # if n_clusters is 1, the best cut
    _rows: Data = field(repr=False)
    _compared: list[int] = field(repr=False)

    @property
    def m(self) -> float:
        return self.model.m_

    @cached_property
    def table(self) -> pd.DataFrame:
        """A second opinion, computed on first use: classical indices for each number, at one m."""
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

    def __str__(self) -> str:
        if self.n_clusters == 1:
            offer = f" The best split is {self.split}" if self.split else ""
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
        no groups gets its best cut, marked `is_cut`.
    estimator : the model to fit, whatever the clusters' shape.
    m : the fuzzifier; by default the estimator's own.
    """
    rng = generator("random_state", random_state)
    settings = {"random_state": int(rng.integers(2**32))} | ({} if m is None else {"m": m})
    given = [kind() for kind in SHAPES.values()] if estimator is None else [clone(estimator)]
    templates = {_shape(each): each.set_params(**settings) for each in given}
    whole = FuzzyCMeans(1).fit(X)  # which also checks X
    rows = check_array(X)
    asked = range(1, MOST + 1) if candidates is None else candidates
    wanted = sorted({whole_number("a candidate", c, 1, MAX_CLUSTERS) for c in asked})
    distinct = count_distinct(rows, max(wanted, default=0) + 1)
    counts = [c for c in wanted if 1 < c <= min(distinct, len(rows) - 1)]
    if not counts and 1 not in wanted:
        raise ValueError(f"no candidate number of clusters suits {distinct} distinct rows")

    split = None
    if counts:
        kept, land = survey(rows, rng)
        found = best_proposal(land, counts, templates, rng)
        model = _fitted(X, rows[kept], kept, land, found, templates, estimator is None)
        c = model.n_clusters
        compared = [k for k in counts if candidates is not None or k <= max(10, c + 2)]
        stability = _stability(model, rows[kept], model.labels_[kept], rng)
        separation = _in_order_of(model.labels_[kept], found)
        split = Choice(
            c, _shape(model), model, stability, separation, not found.is_real, None, rows, compared
        )
        if found.is_real or 1 not in wanted:
            return split
    if estimator is not None or m is not None:
        whole = _unstarted(clone(given[0])).set_params(n_clusters=1).fit(X)
    compared = split._compared if split else []
    return Choice(1, _shape(whole), whole, np.ones(1), np.zeros(1), False, split, rows, compared)


def _fitted(
    X: ArrayLike,
    some: Data,
    kept: Labels,
    land: Landscape,
    found: Proposal,
    templates: dict[str, FuzzyClusterer],
    free: bool,
) -> FuzzyClusterer:
    """The simplest model that finds the proposed clusters and keeps neighbours together."""
    c, judged = len(found.separation), len(found.labels)
    if not free:
        return next(iter(templates.values())).set_params(n_clusters=c).fit(X)
    centres = means(some[:judged].astype(float), found.labels)
    models = [templates["compact"].set_params(n_clusters=c, init=centres)]
    if found.is_real and len(some) >= 5 * c * some.shape[1] and some.shape[1] <= 100:
        models.append(templates["elliptical"].set_params(n_clusters=c, init=centres))
    if found.shape == "curved":
        models.append(templates["curved"].set_params(n_clusters=c, n_neighbors=found.links))
    best, least = models[0], np.inf
    for model in models:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            labels = model.fit(X).labels_[kept]
        cut = land.links_cut(labels)
        if adjusted_rand_score(found.labels, labels[:judged]) > 0.5 and cut < 0.8 * least - 0.001:
            best, least = model, cut
        if least < 0.001:
            break
    return best


def _stability(model: FuzzyClusterer, rows: Data, labels: Labels, rng: Generator) -> Array:
    """Each cluster's mean Jaccard overlap with its best match, in fresh fits to resampled rows."""
    c, overlaps = model.n_clusters, np.zeros((REFITS, model.n_clusters))
    size = min(-(-2 * len(rows) // 3), max(REFIT_ROWS, 40 * c))
    refit = _unstarted(clone(model)).set_params(m=model.m_)
    for overlap in overlaps:
        some = rng.permutation(len(rows))[:size]
        refit.set_params(n_clusters=min(c, count_distinct(rows[some], c)), random_state=rng)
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
