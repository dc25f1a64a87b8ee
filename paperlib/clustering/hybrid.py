"""The papers' hybrids: a clustering objective handed to `minimize`."""

import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy.spatial.distance import pdist
from sklearn.exceptions import ConvergenceWarning

from paperlib.checks import Seed, choice, flag, generator
from paperlib.clustering.base import FuzzyClusterer, check_m
from paperlib.clustering.compiling import Model
from paperlib.clustering.fcm import FuzzyCMeans
from paperlib.clustering.fitness import objective
from paperlib.clustering.forecasts import Cells
from paperlib.clustering.fuzzifier import APART, FIRM_M, too_soft
from paperlib.clustering.iteration import Problem, State, converge
from paperlib.clustering.models import MODELS, Euclidean
from paperlib.clustering.possibilistic import PossibilisticFuzzyCMeans
from paperlib.clustering.rows import Data, nearest, to_blocks
from paperlib.compiled import Array
from paperlib.optimizers import check_population, method_name, minimize
from paperlib.optimizers._problem import Compiled

START_UPDATES = 3


class MetaheuristicFCM(FuzzyClusterer):
    """Fuzzy clustering whose centres a metaheuristic searches for, within each feature's range.

    Paper B's FCM-WOA is `method="woa"`. Paper A's TLBO-KFCM is `method="tlbo", metric="gaussian",
    fitness="hard", init="fcm", iterations=150, options={"replace_worst": True}`.
    As published, the search runs in the data's own coordinates, so most of the papers' methods
    depend on the origin.

    Parameters
    ----------
    method, population, iterations, max_evaluations : as in `minimize`, so `method` may be your own
        function.
    chaos, normalized : a chaotic map for the method. `options` holds any other option of it.
    metric : "euclidean", "chebyshev", "possibilistic", or any `kernel` of `KernelFuzzyCMeans`.
    m : "auto" is 2 for a named method, as published, and otherwise what `FuzzyCMeans` chooses,
        or lower if J would write a small cluster off.
    sigma : a kernel's σ. "auto" is twice the mean squared distance to the data's mean, without
        gross outliers.
    fitness : "fuzzy" is J; "hard" sums each row's dissimilarity to its nearest centre.
    labels_by : "metric", or "euclidean" for labels and memberships by Euclidean distance.
    init : "uniform" in the box, or "fcm": each member is three of the model's updates
        (FCM's, for "chebyshev") from its own random rows.
    set_aside : as in `FuzzyCMeans`. "auto" is False for a named method, which runs as published.
    init_random_state : seeds that "fcm" start apart from the search, so that methods can share it.

    Attributes
    ----------
    Those of `FuzzyCMeans`, with objective_ the fitness; euclidean_objective_, the plain J of the
    same centres; history_ and evaluations_, the best fitness and the work after each iteration;
    start_objective_, the best fitness in the first population.
    """

    def __init__(
        self,
        n_clusters: int = 2,
        method: str | Callable[..., Any] = "auto",
        chaos: str | Callable[[float], float] | None = None,
        metric: str | Model = "euclidean",
        m: float | str = "auto",
        population: int = 50,
        iterations: int = 1000,
        random_state: Seed = None,
        *,
        normalized: bool = True,
        sigma: float | str = "auto",
        fitness: str = "fuzzy",
        labels_by: str = "metric",
        init: str = "uniform",
        init_random_state: Seed = None,
        max_evaluations: int | None = None,
        options: dict[str, Any] | None = None,
        set_aside: bool | str = "auto",
    ) -> None:
        self.n_clusters = n_clusters
        self.method = method
        self.chaos = chaos
        self.metric = metric
        self.m = m
        self.population = population
        self.iterations = iterations
        self.random_state = random_state
        self.normalized = normalized
        self.sigma = sigma
        self.fitness = fitness
        self.labels_by = labels_by
        self.init = init
        self.init_random_state = init_random_state
        self.max_evaluations = max_evaluations
        self.options = options
        self.set_aside = set_aside

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X. A row of weight 2 counts as two copies of it."""
        every, rows, weights, c = self._training_rows(X, sample_weight)
        hard = choice("fitness", self.fitness, ("fuzzy", "hard")) == "hard"
        euclidean = choice("labels_by", self.labels_by, ("metric", "euclidean")) == "euclidean"
        warm = choice("init", self.init, ("uniform", "fcm")) == "fcm"
        N = check_population(self.population, c * rows.shape[1])

        distinct, w = _merge_duplicates(rows, weights)
        rng = generator("random_state", self.random_state)
        model = self._metric(distinct, w, rng)
        self._report(model)
        units, plain = self._units, Euclidean(model.m)
        blocks = to_blocks(distinct, w, units)
        start = Problem(blocks, model if hasattr(model, "pull") else plain)
        result = minimize(
            Compiled(*objective(model, hard, blocks, c), np.tile(units.origin, c), units.scale),
            np.tile(np.c_[distinct.min(axis=0), distinct.max(axis=0)], (c, 1)),
            method=self.method,
            population=N,
            iterations=self.iterations,
            max_evaluations=self.max_evaluations,
            init=self._warm_start(start, distinct, w, N, rng) if warm else None,
            rng=rng,
            **self._options(),
        )

        self.cluster_centers_ = result.x.reshape(c, -1)
        plain_fitness, context = objective(plain, False, blocks, c)
        J = plain_fitness(units.standard(self.cluster_centers_).ravel(), context)
        self.objective_ = self._in_data_units(result.fun, model)
        self.euclidean_objective_ = self._in_data_units(J, plain)
        self.history_ = self._in_data_units(result.history, model)
        in_start = result.improvements[result.improvements[:, 0] <= N, 1]
        self.start_objective_ = self._in_data_units(in_start.min(initial=np.inf), model)
        self.evaluations_, self.n_iter_ = result.evaluations, result.nit
        self._model = plain if euclidean else model
        self.labels_, self.membership_ = self._assign(every)
        self._warn_of_lost_clusters(distinct, w)
        return self

    def _sets_aside_by_default(self) -> bool:
        return self._method_is_default()

    def _options(self) -> dict[str, Any]:
        options = dict(self.options or {})
        if self.chaos is not None:
            options |= {"chaos": self.chaos, "normalized": flag("normalized", self.normalized)}
        return options

    def _method_is_default(self) -> bool:
        return not callable(self.method) and method_name(self.method, self._options()) == "auto"

    def _fuzzifier(self, X: Array, w: Array, rng: Generator) -> float:
        if not (isinstance(self.m, str) and self.m == "auto"):
            return check_m(self.m)
        if not self._method_is_default():
            return 2.0
        first = _AtLowestJ(self.n_clusters, random_state=rng, set_aside=False)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return first.fit(X, sample_weight=w).m_

    def _warn_of_lost_clusters(self, X: Array, w: Array) -> None:
        V = self._units.standard(self.cluster_centers_)
        labels, r2 = nearest(X, self._units, V)
        mass, errors = np.bincount(labels, w, len(V)), np.bincount(labels, w * r2, len(V))
        pairs = np.triu_indices(len(V), 1)
        spreads = np.add.outer(errors, errors) / np.maximum(np.add.outer(mass, mass), 1e-300)
        if empty := len(V) - len(np.unique(self.labels_)):
            fault = f"clusters are empty: {empty} of {len(V)}"
        elif (pdist(V, "sqeuclidean") <= APART**2 * spreads[pairs]).any():
            fault = "centres coincide"
        else:
            return
        advice = 'try method="auto", a larger budget, centred data, or a lower m or n_clusters'
        warnings.warn(f"{fault}; {advice}", ConvergenceWarning, stacklevel=3)

    def _metric(self, X: Array, w: Array, rng: Generator) -> Model:
        given = self.metric
        if isinstance(given, str) and given.lower() == "possibilistic":  # γ comes from a first fit
            m = self._fuzzifier(X, w, rng)
            first = PossibilisticFuzzyCMeans(self.n_clusters, m, random_state=rng)
            given = first.fit(X, sample_weight=w).model_
        model = self._chosen_model("metric", given, list(MODELS), X, w)
        if hasattr(model, "cost") and self.fitness.lower() == "hard":
            raise ValueError('fitness="hard" would leave out the cost that this metric defines')
        m = check_m(model.m) if isinstance(given, tuple) else self._fuzzifier(X, w, rng)
        return model._replace(m=m)

    def _warm_start(self, problem: Problem, X: Array, w: Array, N: int, rng: Generator) -> Array:
        if self.init_random_state is not None:
            rng = generator("init_random_state", self.init_random_state)
        members = []
        for _ in range(N):
            picks = rng.choice(len(X), int(self.n_clusters), replace=False, p=w / w.sum())
            V = self._units.standard(X[picks])
            V = converge(problem, V, START_UPDATES).V
            members.append(self._units.original(V).ravel())
        return np.array(members)


class _AtLowestJ(FuzzyCMeans):
    """A search can only lower J. So where J writes a small cluster off, it is m that must fall."""

    def _reviewed(
        self, problem: Problem, state: State, cells: Cells, X: Data, w: Array | None
    ) -> tuple[State, bool]:
        if problem.model.m <= FIRM_M:
            return state, False
        return state, self._rehomed(cells, X, w) is not cells.V or too_soft(cells)


def _merge_duplicates(X: Data, w: Array | None) -> tuple[Array, Array]:
    """The distinct rows that count, each with the weight of all its copies."""
    distinct, copies = np.unique(X.astype(float), axis=0, return_inverse=True)
    weights = np.bincount(copies.ravel(), w).astype(float)
    return distinct[weights > 0], weights[weights > 0]
