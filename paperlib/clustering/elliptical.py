"""Fuzzy clusters of any elliptical shape and size, as a scikit-learn estimator."""

import warnings
from typing import Self

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from paperlib.checks import Seed, generator, number, whole_number
from paperlib.clustering.base import FuzzyClusterer, check_m
from paperlib.clustering.ellipses import Ellipses, Elliptical, collect, update
from paperlib.clustering.fcm import FuzzyCMeans, check_centres
from paperlib.clustering.proximity import Nodes
from paperlib.clustering.rows import Data, Units, to_blocks
from paperlib.clustering.sampling import SAMPLE, stand_ins
from paperlib.clustering.strays import rehomed
from paperlib.compiled import Array

MAX_COVARIANCES = 20_000_000  # clusters × features²
HORIZON = 300  # a start is given up if so many updates at its present rate would not win
PILOT = 500  # rows that show the clusters' shape
START_M = 1.25  # low enough to keep the centres apart in many dimensions


class EllipticalFuzzyCMeans(FuzzyClusterer):
    """Gath and Geva's fuzzy clustering, in which each cluster has its own shape, size and share.

    It starts from `FuzzyCMeans` on the features as they are, standardised, and with the clusters
    made round, and keeps the lowest objective. A run stops before it would empty a cluster.
    The updates weigh rows by u^m, so one need not lower the objective. A constant feature is left
    out. A pass takes time in proportion to n·c·d².

    Parameters
    ----------
    m : the fuzzifier. "auto" is 2, where memberships are a Gaussian mixture's probabilities.
    swaps, init, random_state : as in `FuzzyCMeans`, for the starts. Given centres are used alone.
    max_iter, tol : a run stops after `max_iter` updates, or when the objective for each row changes
        by less than `tol`.
    set_aside : as in `FuzzyCMeans`.
    shrinkage : each covariance is estimated as if it had this many more rows, shaped like the
        average cluster. "auto" is 1 + d/4 for d features. Beside it, weights that average less
        than 1 are scaled to average 1.

    Attributes
    ----------
    labels_, membership_, cluster_centers_, m_ and n_iter_, as in `FuzzyCMeans`; covariances_
    (c × d × d); weights_, the clusters' proportions; objective_, which at m = 2 is minus the
    mixture's log-likelihood.
    """

    def __init__(
        self,
        n_clusters: int = 2,
        m: float | str = "auto",
        swaps: int | str = "auto",
        init: str | ArrayLike = "k-means++",
        max_iter: int = 1000,
        tol: float = 1e-5,
        random_state: Seed = None,
        *,
        shrinkage: float | str = "auto",
        set_aside: bool | str = "auto",
    ) -> None:
        self.n_clusters = n_clusters
        self.m = m
        self.swaps = swaps
        self.init = init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.shrinkage = shrinkage
        self.set_aside = set_aside

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X. A row of weight 2 counts as two copies of it."""
        every, rows, weights, c = self._training_rows(X, sample_weight)
        (n, d), units = rows.shape, self._units
        whole_number("n_clusters × features²", c * d * d, 1, MAX_COVARIANCES)
        self.m_ = 2.0 if self.m == "auto" else check_m(self.m)
        rng = generator("random_state", self.random_state)
        shrinkage = 1 + d / 4 if self.shrinkage == "auto" else self.shrinkage
        self.shrinkage_ = number('shrinkage, unless "auto",', shrinkage, 1e-6)
        w = np.ones(n) if weights is None else weights
        unit_weight = min(w[w > 0].mean(), 1)  # weights that are shares still stand for whole rows
        w = w / unit_weight

        blocks = few = to_blocks(rows, w, units)
        variances = _variances(blocks)
        some, their_weights = rows, w
        if isinstance(self.init, str):
            some, their_weights = stand_ins(rows, w, units, c, rng, max(SAMPLE, 20 * c * d))
        if some is not rows:
            few = to_blocks(some, their_weights, units)
        starts = self._starts(some, their_weights, variances, rng)
        runs = [self._run(few, starts[0], variances)]
        for start in starts[1:]:
            runs.append(self._run(few, start, variances, min(J for J, _, _ in runs)))
        good_enough = min(J for J, _, _ in runs) + 10 * self.tol * w.sum()  # given where runs stop
        J, self.n_iter_, best = next(run for run in runs if run[0] <= good_enough)
        if few is not blocks:
            J, self.n_iter_, best = self._run(blocks, best, variances)

        self._model, self.weights_ = best.model, best.proportions
        self._log_unit = np.count_nonzero(variances) * (np.log(units.scale) + np.log(2 * np.pi) / 2)
        self.cluster_centers_ = units.original(best.V)
        self.covariances_ = best.covariances * units.scale * units.scale
        self.objective_ = (J + w.sum() * self._log_unit) * unit_weight
        self.labels_, self.membership_ = self._assign(every)
        return self

    def score(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """The mean over the rows of log(proportion × density) of each row's own cluster.

        Unlike the mixture's likelihood, it falls when one cluster is cut in two.
        """
        return super().score(X, y, sample_weight)

    def _score(self, X: Data, w: Array | None) -> float:
        V, hard = self._units.standard(self.cluster_centers_), self._model._replace(m=1 + 1e-9)
        sums = collect(to_blocks(X, w, self._units), V, hard)
        return float(-sums.J.sum() / sums.size.sum() - self._log_unit)

    def _starts(self, X: Data, w: Array, variances: Array, rng: Generator) -> list[Ellipses]:
        """The ellipses of FCM's clusters, in each of three views of the rows."""
        blocks, Z = to_blocks(X, w, self._units), self._units.standard(X)
        views = [np.eye(len(variances))]
        if not isinstance(self.init, str):
            V = self._units.standard(check_centres(self.init, int(self.n_clusters), Z.shape[1]))
            return [self._around(blocks, V, views[0], variances)]
        if len(variances) > 1:
            own = np.sqrt(np.where(variances > 0, variances, 1))
            some = Z[w > 0][rng.permutation(np.count_nonzero(w))[:PILOT]] / own
            views += [np.diag(1 / own), _local_whitener(some, int(self.n_clusters)) / own]
        fcm = FuzzyCMeans(self.n_clusters, START_M, self.swaps, self.init, random_state=rng)
        starts = []
        for view in views:
            seen, back = Z @ view.T, np.linalg.inv(view).T
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                V = fcm.fit(seen, None, w).cluster_centers_
            starts.append(self._around(blocks, V @ back, view, variances))
            if (other := rehomed(V, seen, w, Units(np.zeros(len(view)), 1.0))) is not V:
                starts.append(self._around(blocks, other @ back, view, variances))
        return starts

    def _around(self, blocks: Array, V: Array, view: Array, variances: Array) -> Ellipses:
        """The ellipses of the rows that are nearest to each centre, in a view."""
        sharp = 1e50 * view  # so that every membership is 0 or 1
        model = Elliptical(2.0, np.tile(sharp, (len(V), 1, 1)), np.zeros(len(V)))
        return update(V, collect(blocks, V, model), self.m_, self.shrinkage_, variances)

    def _run(
        self, blocks: Array, state: Ellipses, variances: Array, to_beat: float = np.inf
    ) -> tuple[float, int, Ellipses]:
        """The final objective, the number of updates, and the final state."""
        max_iter, tol = (
            whole_number("max_iter", self.max_iter, 0, 10**9),
            number("tol", self.tol, 0),
        )
        sums, steps, change = collect(blocks, state.V, state.model), 0, np.inf
        while steps < max_iter and change >= tol:
            following = update(state.V, sums, self.m_, self.shrinkage_, variances)
            after = collect(blocks, following.V, following.model)
            if np.count_nonzero(after.owned) < np.count_nonzero(sums.owned):
                break
            change = abs(after.J.sum() - sums.J.sum()) / sums.size.sum()
            state, sums, steps = following, after, steps + 1
            if sums.J.sum() - HORIZON * change * sums.size.sum() > to_beat:
                break
        return sums.J.sum(), steps, state


def _local_whitener(Z: Array, c: int) -> Array:
    """The view in which neighbouring rows differ alike in all directions, so clusters are round.

    Neighbours mostly share a cluster, so their differences have its shape. Each view finds better
    neighbours for the next.
    """
    identity, C = np.eye(Z.shape[1]), np.cov(Z.T, bias=True)
    k = min(max(len(Z) // (4 * c), 2), 30, len(Z))
    for _ in range(10):
        view = np.linalg.inv(np.linalg.cholesky(C + 1e-6 * identity))
        seen = Z @ view.T
        neighbours = Nodes(seen).nearest(seen, k)[1]
        differences = (Z[neighbours] - Z[:, None]).reshape(-1, Z.shape[1])
        C = differences.T @ differences / len(differences)
    return view


def _variances(blocks: Array) -> Array:
    """Each feature's weighted variance. The origin is amid the data, so little cancels."""
    X, w = blocks[:, :-1], blocks[:, -1]
    means = np.einsum("bfj,bj->f", X, w) / w.sum()
    return np.maximum(np.einsum("bfj,bfj,bj->f", X, X, w) / w.sum() - means**2, 0)
