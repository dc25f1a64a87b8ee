"""Fuzzy c-means and kernel fuzzy c-means as scikit-learn estimators."""

import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array

from paperlib.checks import Seed, choice, generator, number, whole_number
from paperlib.clustering.base import FuzzyClusterer, check_m
from paperlib.clustering.compiling import Model
from paperlib.clustering.iteration import (
    Problem,
    State,
    converge,
    random_partition_centres,
    squared_spread,
)
from paperlib.clustering.models import KERNELS, Euclidean
from paperlib.clustering.outliers import FEW
from paperlib.clustering.rows import Data, Labels, to_blocks
from paperlib.clustering.sampling import coreset, spread_out
from paperlib.clustering.strays import DIFFUSE, medians, widened
from paperlib.clustering.swaps import search_swaps, settle, survey
from paperlib.compiled import Array

LEAST_M = 1 + 1 / 128
HARD_M = 1.13  # as good as hard clusters
APART = 0.1  # centres coincide when closer than this share of the data's spread around them
SAMPLE = 10_000  # rows to search on, or 200 for each cluster if that is more


class FuzzyCMeans(FuzzyClusterer):
    """Fuzzy c-means that searches for the best optimum and keeps its centres apart.

    The textbook algorithm is `m=2, swaps=0, init="random"`.

    Parameters
    ----------
    n_clusters : the number of clusters, c.
    m : the fuzzifier, above 1. "auto" starts at 2, or lower for many features. It halves m - 1
        while two centres coincide, or hard clusters would fit clearly better.
    swaps : the search ends when this many swaps in a row have failed; 0 turns it off.
        "auto" is 16 + 2c, or 0 when `init` gives the centres.
    init : "k-means++", "random" (a random membership matrix), or c × d centres.
    max_iter, tol : the last run of updates stops after `max_iter`, or when no centre moves as
        much as `tol` times the data's spread around the centres.
    random_state : a seed or a generator. NumPy's global generator is never used.
    set_aside : whether lone, far rows are left out of the fit. They are labelled all the same, and
        marked in outliers_ either way. "auto" is True, unless swaps is 0 or `init` gives centres.

    Attributes
    ----------
    labels_, membership_ (n × c), cluster_centers_, objective_ (J), m_, outliers_,
    n_iter_ (updates in the last run), n_passes_ (all the start's, search's and last run's work, in
    passes over the data).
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
        set_aside: bool | str = "auto",
    ) -> None:
        self.n_clusters = n_clusters
        self.m = m
        self.swaps = swaps
        self.init = init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.set_aside = set_aside

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X. A row of weight 2 counts as two copies of it."""
        every, rows, w, c = self._training_rows(X, sample_weight)
        self._model, state, coincide = self._optimize(self._models(rows, w), rows, w, c)
        self._report(self._model)
        if coincide:
            warnings.warn(
                f"centres coincide at m={self.m_:g}, so there are fewer than {c} real clusters: "
                'lower m (m="auto" does) or n_clusters',
                ConvergenceWarning,
                stacklevel=2,
            )
        self.cluster_centers_ = self._units.original(state.V)
        self.objective_ = self._in_data_units(state.J, self._model)
        self.n_iter_ = state.steps
        self.labels_, self.membership_ = self._assign(every)
        return self

    def _models(self, X: Data, w: Array | None) -> list[Model]:
        """The models to try in turn."""
        return [Euclidean(m) for m in fuzzifiers(self.m, X, w)]

    def _tuned(
        self, problem: Problem, V: Array, X: Data, w: Array | None, searched: bool
    ) -> tuple[Model, Array]:
        """The model and the centres that the last run starts with."""
        return problem.model, V

    def _optimize(
        self, models: list[Model], X: Data, w: Array | None, c: int
    ) -> tuple[Model, State, bool]:
        """The first model that suits the rows, its last state, and whether its centres coincide."""
        init = self._checked_init(c, X.shape[1])
        init_is_spread_out = isinstance(init, str) and init == "k-means++"
        usual = 16 + 2 * c if isinstance(init, str) else 0
        swaps = usual if self.swaps == "auto" else self.swaps
        patience = whole_number('swaps, unless "auto",', swaps, 0, 1_000_000)
        stop = whole_number("max_iter", self.max_iter, 0, 10**9), number("tol", self.tol, 0)
        rng = generator("random_state", self.random_state)

        some, weights, size = X, w, max(SAMPLE, 200 * c)
        if len(X) > 2 * size and (patience or init_is_spread_out):
            kept, weights = coreset(X, w, self._units, c, size, rng)
            some = X[kept]
        blocks = to_blocks(X, w, self._units)
        few = blocks if some is X else to_blocks(some, weights, self._units)
        self.n_passes_ = float(some is not X)
        for tried, model in enumerate(models, 1):
            sample = Problem(few, model)
            if not isinstance(init, str):
                V = init
            elif init_is_spread_out:
                V = spread_out(self._units.standard(some), weights, c, rng)
                sample.passes += 2 + int(np.log(c))  # k-means++ tries so many rows for a centre
            else:
                V = random_partition_centres(sample, c, rng)
            if patience:
                V = search_swaps(sample, V, patience, rng).V
            model, V = self._tuned(sample, V, some, weights, patience > 0)
            sample.model = model
            state, whole = converge(sample, V, *stop), Problem(blocks, model)
            coincide = centres_coincide(sample, state.V)
            suits = tried == len(models) or not (
                coincide or (patience and too_soft(sample, state.V))
            )
            if suits and some is not X:
                state = converge(whole, state.V, *stop)
                coincide = centres_coincide(sample, state.V)
            self.n_passes_ += whole.passes + sample.passes * len(some) / len(X)
            if suits and not coincide:
                break
        return model, state, coincide

    def _checked_init(self, c: int, d: int) -> str | Array:
        if isinstance(self.init, str):
            return choice("init, unless it gives centres,", self.init, ("k-means++", "random"))
        return self._units.standard(check_centres(self.init, c, d))


class KernelFuzzyCMeans(FuzzyCMeans):
    """Fuzzy c-means with a kernel dissimilarity, in which distant rows barely count.

    Parameters
    ----------
    kernel : "gaussian", "cauchy", "hypertangent", "log", or a model of your own. Its class takes
        `m` and `sigma` from here; an instance brings its own.
    sigma : σ, as in K = exp(-squared distance / σ). "auto" searches at twice the mean squared
        distance to the data's mean, and then widens the kernel as far as stray rows allow: on
        clean data, until it is all but FCM. The value is kept in `sigma_`.

    Everything else is as in `FuzzyCMeans`.
    """

    def __init__(
        self,
        n_clusters: int = 2,
        m: float | str = "auto",
        sigma: float | str = "auto",
        swaps: int | str = "auto",
        init: str | ArrayLike = "k-means++",
        max_iter: int = 1000,
        tol: float = 1e-4,
        random_state: Seed = None,
        *,
        kernel: str | Model = "gaussian",
        set_aside: bool | str = "auto",
    ) -> None:
        super().__init__(
            n_clusters, m, swaps, init, max_iter, tol, random_state, set_aside=set_aside
        )
        self.sigma = sigma
        self.kernel = kernel

    def _models(self, X: Data, w: Array | None) -> list[Model]:
        model = self._chosen_model("kernel", self.kernel, KERNELS, X, w)
        if not hasattr(model, "pull"):
            raise ValueError(f"{model} has no pull to move centres by: use MetaheuristicFCM")
        ms = fuzzifiers(model.m if isinstance(self.kernel, tuple) else self.m, X, w)
        return [model._replace(m=m) for m in ms]

    def _tuned(
        self, problem: Problem, V: Array, X: Data, w: Array | None, searched: bool
    ) -> tuple[Model, Array]:
        given = isinstance(self.kernel, tuple) or not isinstance(self.sigma, str)
        if given or "sigma" not in problem.model._fields:
            return problem.model, V
        return widened(problem, V, X, w, self._units, searched)


def check_centres(init: ArrayLike, c: int, d: int) -> Array:
    V = check_array(init, input_name="init")
    if V.shape != (c, d):
        raise ValueError(f"init must hold {c} centres of {d} features, not shape {V.shape}")
    return V


def fuzzifiers(m: float | str, X: Data, w: Array | None) -> list[float]:
    """The values of m to try in turn.

    "auto" starts at 2, or near the m at which shuffled data of this size lose their clusters
    (Schwämmle and Jensen, 2010). Above it, real clusters blur too.
    """
    if not (isinstance(m, str) and m == "auto"):
        return [check_m(m)]
    n, d = len(X) if w is None else max(w.sum(), np.count_nonzero(w)), X.shape[1]
    excess = (1418 / n + 22.05) / d**2 + (12.33 / n + 0.243) * d ** (-0.0406 * np.log(n) - 0.1134)
    if excess > 0.35:  # few features, where the limit is not sharp: 2 and 1.5 need no slow powers
        excess = 1 if excess > 0.7 else 0.5
    ms = [round(1 + float(np.clip(excess, 0.02, 1)), 2)]
    while ms[-1] > LEAST_M:
        ms.append((1 + ms[-1]) / 2)
    return ms


def too_soft(problem: Problem, V: Array) -> bool:
    """Would hard clusters fit clearly better? At a large m, a small cluster loses its centre.

    They are sought from V, and with the least needed centre moved to three badly served rows.
    """
    if problem.model.m <= HARD_M or len(V) == 1:
        return False
    hard = Problem(problem.blocks, problem.model._replace(m=1.001))
    need, _, errors = survey(hard, V)
    clearly = np.clip(1 + 0.4 / V.shape[1], 1.1, 1.2)  # with few features, any cut gains more
    to_beat, cumulative = errors @ hard.weights / clearly, (errors**2 * hard.weights).cumsum()
    trials = np.tile(V, (4, 1, 1))
    picks = cumulative.searchsorted(np.array([0.2, 0.5, 0.8]) * cumulative[-1])
    trials[1:, need.argmin()] = hard.rows(picks)
    ends = (settle(hard, trial, to_beat) for trial in trials)
    found = any(to_beat > end.J and not _holds_noise(hard, end.V) for end in ends)
    problem.passes += 1 + hard.passes
    return found


def _holds_noise(hard: Problem, V: Array) -> bool:
    """Is a cluster a lone row, or far more diffuse than most? Hard centres chase noise."""
    _, labels, errors = survey(hard, V)
    overall = medians(errors, np.zeros_like(labels), hard.weights)[0]
    diffuse = medians(errors, labels, hard.weights).max() > DIFFUSE * overall > 0
    return bool(diffuse or np.bincount(labels, hard.weights > 0).min() <= FEW)


def centres_coincide(problem: Problem, V: Array) -> bool:
    """Is a centre nearer to another than APART times the spread of the two's rows around them?"""
    if len(V) == 1:
        return False
    gaps, pairs = KDTree(V).query(V, k=2)  # each centre, and its nearest neighbour
    return bool((gaps[:, 1] <= APART * _spreads(problem, V, pairs)).any())


def _spreads(problem: Problem, V: Array, pairs: Labels) -> Array:
    """For each pair of clusters, the root mean square distance of their rows from their centres."""
    model, w = problem.model, problem.weights
    all_but_hard = Problem(problem.blocks, model._replace(m=1.001))
    _, labels, least_D = survey(all_but_hard, V)
    errors, masses = np.bincount(labels, w * least_D, len(V)), np.bincount(labels, w, len(V))
    usual_D = errors[pairs].sum(axis=1) / np.maximum(masses[pairs].sum(axis=1), 1e-300)
    return np.sqrt([squared_spread(model, D) for D in usual_D])
