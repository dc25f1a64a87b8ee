"""Possibilistic fuzzy c-means (Pal, Pal, Keller and Bezdek, 2005) as a scikit-learn estimator."""

import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning

from paperlib.checks import Seed, number
from paperlib.clustering.base import FuzzyClusterer, rescaled
from paperlib.clustering.compiling import as_floats
from paperlib.clustering.fcm import KernelFuzzyCMeans
from paperlib.clustering.iteration import Problem, State, converge
from paperlib.clustering.models import Possibilistic
from paperlib.clustering.rows import Data, Labels, nearest, nearest_others, to_blocks
from paperlib.clustering.sampling import stand_ins
from paperlib.clustering.strays import DIFFUSE, medians
from paperlib.compiled import Array

AUTO_A = 0.1 * 4.0 ** np.arange(6)
WILD = 100  # median distances
REACH = 4  # γ, in median squared distances
KEPT_APART = 0.7  # the share of its starting distance that a centre keeps from its neighbour
NARROW = 8  # median squared distances: the σ of a second start, and its centres' least gap
BATCH = 2**14  # rows


class PossibilisticFuzzyCMeans(FuzzyClusterer):
    """Fuzzy c-means that also says how typical each row is of each cluster, and ignores noise.

    It minimises J = Σ (a·u^m + b·t^η)·D + γ_k·(1 - t)^η from the centres of `KernelFuzzyCMeans`.
    Unlike its memberships u, a row's typicalities t need not sum to 1: those of noise are all low.

    Parameters
    ----------
    m, swaps, init, random_state : as in `KernelFuzzyCMeans`, which finds the start. The search is
        not repeated on J, whose lowest value can have every centre in the densest cluster.
    max_iter, tol, set_aside : as in `FuzzyCMeans`, for the start and for the run on J.
    a, b : the weights of membership and typicality. Through `a`, distant rows drag the centres;
        without it, close centres merge. "auto" starts at 0.1, less if rows lie far away, and grows
        fourfold until each centre keeps 70% of its starting distance from its neighbour; rows
        beyond 100 median distances then pull on none.
    eta : η, above 1, is to typicality what m is to membership. "auto" is 1 + 2/(d + 2) for d
        features, at which typicality fades faster than the room for noise grows.
    gamma : a squared distance, or one for each cluster: t is a half at D = γ / b. "auto" is four
        times the median squared distance of a cluster's rows from its starting centre.

    Attributes
    ----------
    labels_, membership_, cluster_centers_, objective_, m_ and n_iter_, as in `FuzzyCMeans`;
    typicality_ (n × c); a_, eta_ and gamma_; model_, the same objective as a `metric` for
    `MetaheuristicFCM`.
    """

    def __init__(
        self,
        n_clusters: int = 2,
        m: float | str = "auto",
        swaps: int | str = "auto",
        init: str | ArrayLike = "k-means++",
        max_iter: int = 1000,
        tol: float = 1e-4,
        random_state: Seed = None,
        *,
        a: float | str = "auto",
        b: float = 4,
        eta: float | str = "auto",
        gamma: ArrayLike | str = "auto",
        set_aside: bool | str = "auto",
    ) -> None:
        self.n_clusters = n_clusters
        self.m = m
        self.swaps = swaps
        self.init = init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.a = a
        self.b = b
        self.eta = eta
        self.gamma = gamma
        self.set_aside = set_aside

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X. A row of weight 2 counts as two copies of it."""
        every, rows, weights, c = self._training_rows(X, sample_weight)
        w = np.ones(len(rows)) if weights is None else weights
        automatic = self.a == "auto"
        a = 0 if automatic else number('a, unless "auto",', self.a, 0)
        b, gamma = number("b", self.b, 1e-9), self._checked_gamma(c)
        eta = 1 + 2 / (rows.shape[1] + 2)
        eta = eta if self.eta == "auto" else number('eta, unless "auto",', self.eta, 1.000001)

        m, V = self._start(rows, w)
        labels, r2 = nearest(rows, self._units, V)
        usual = _usual(labels, r2, w, c)
        gamma = REACH * usual if gamma is None else gamma
        model = as_floats(Possibilistic(m, a, b, eta, gamma))
        problem = Problem(to_blocks(rows, w, self._units), model)
        if automatic:
            state = self._run_choosing_a(problem, V, rows, w, np.sqrt(r2 / usual[labels]))
        else:
            state = self._run(problem, V)

        self._model = problem.model
        self.model_ = rescaled(self._model, self._units.scale)
        self.m_, self.a_, _, self.eta_, self.gamma_ = self.model_
        self.n_iter_ = state.steps
        self.cluster_centers_ = self._units.original(state.V)
        self.objective_ = self._in_data_units(state.J, self._model)
        self.typicality_ = self._typicality(every)
        self.labels_, self.membership_ = self._assign(every)
        return self

    def predict_typicality(self, X: ArrayLike) -> Array:
        """How typical each row is of each cluster (n × c), from 0 to 1."""
        return self._typicality(self._new_rows(X))

    def _run_choosing_a(self, problem: Problem, V: Array, X: Data, w: Array, far: Array) -> State:
        """Set the problem's a, and run from V. `far` is each row's distance, in medians.

        Through a, a row drags every centre in proportion to its distance. So a starts lower the
        further the rows lie, and wild rows are left out.
        """
        tame = np.where(far > WILD, 0, w)
        some, weights = stand_ins(X, tame, self._units, len(V), np.random.default_rng(0))
        few, runs = to_blocks(some, weights, self._units), []
        for a in AUTO_A / max(np.average(far, weights=tame), 1):
            model = problem.model._replace(a=float(a))
            runs.append((model, self._run(Problem(few, model), V)))
            if (nearest_others(runs[-1][1].V)[0] >= KEPT_APART * nearest_others(V)[0]).all():
                runs = runs[-1:]
                break
        problem.model, state = min(runs, key=lambda run: abs(run[1].V - V).max())
        if some is not X:
            tamed = to_blocks(X, tame, self._units) if (tame != w).any() else problem.blocks
            state = self._run(Problem(tamed, problem.model), state.V)
        return state._replace(J=converge(problem, state.V, 0).J)

    def _run(self, problem: Problem, V: Array) -> State:
        return converge(problem, V, self.max_iter, self.tol, leaps=self._searches())

    def _start(self, X: Data, w: Array) -> tuple[float, Array]:
        """m, and centres in standard units."""
        shared = self.get_params().keys() & KernelFuzzyCMeans().get_params()
        start = KernelFuzzyCMeans(**{name: getattr(self, name) for name in shared})
        start.set_params(set_aside=False)  # they already are
        V = self._units.standard(start.fit(X, sample_weight=w).cluster_centers_)
        labels, r2 = nearest(X, self._units, V)
        m, overall = start.m_, medians(r2, np.zeros_like(labels), w)[0]
        widest = _usual(labels, r2, w, len(V)).max()
        if isinstance(self.init, str) and widest > DIFFUSE * overall > 0:
            # A centre may be sitting on widespread noise, which a narrower kernel would not see.
            start.set_params(sigma=NARROW * overall)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                other = start.fit(self._units.standard(X), sample_weight=w).cluster_centers_
            if nearest_others(other)[0].min() ** 2 > NARROW * self._overall_spread(X, w, other):
                return start.m_, other  # it found separate clusters, not halves of one
        return m, V

    def _overall_spread(self, X: Data, w: Array, V: Array) -> float:
        """The median squared distance to the nearest centre."""
        return medians(nearest(X, self._units, V)[1], np.zeros(len(X), int), w)[0]

    def _checked_gamma(self, c: int) -> Array | None:
        if isinstance(self.gamma, str) and self.gamma == "auto":
            return None
        if np.shape(self.gamma) not in ((), (c,)):
            raise ValueError(f"gamma must be one number or {c}, not shape {np.shape(self.gamma)}")
        given = np.array(
            [number('gamma, unless "auto",', g) for g in np.broadcast_to(self.gamma, c)]
        )
        gamma = given / self._units.scale / self._units.scale
        if not ((gamma > 1e-300) & (gamma < 1e300)).all():
            raise ValueError(f"gamma must be positive, and on the data's scale; not {given}")
        return gamma

    def _typicality(self, X: Data) -> Array:
        V = self._units.standard(self.cluster_centers_)
        T = np.empty((len(X), len(V)))
        for start in range(0, len(X), BATCH):
            with np.errstate(over="ignore"):
                D = cdist(self._units.standard(X[start : start + BATCH]), V, "sqeuclidean")
                T[start : start + BATCH] = self._model.typicality(D, np.arange(len(V)))
        return T


def _usual(labels: Labels, r2: Array, w: Array, c: int) -> Array:
    """Each cluster's median squared distance, with a floor for one that is mostly one point."""
    usual = medians(r2, labels, w, c)
    return np.maximum(usual, 0.01 * (np.median(usual) or np.average(r2, weights=w)) or 1e-30)
