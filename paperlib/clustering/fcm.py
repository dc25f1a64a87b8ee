"""Fuzzy c-means and kernel fuzzy c-means as scikit-learn estimators."""

import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array

from paperlib.checks import Seed, choice, generator, number, whole_number
from paperlib.clustering.base import FuzzyClusterer
from paperlib.clustering.compiling import Model
from paperlib.clustering.forecasts import Cells
from paperlib.clustering.fuzzifier import (
    APART,
    FIRM_M,
    centres_coincide,
    fuzzifiers,
    too_soft,
)
from paperlib.clustering.iteration import Problem, State, converge, random_partition_centres
from paperlib.clustering.models import KERNELS, Euclidean
from paperlib.clustering.rows import Data, to_blocks
from paperlib.clustering.sampling import pilot, spread_out, stand_ins, tries
from paperlib.clustering.strays import DIFFUSE, GROUP, rehomed, widened
from paperlib.clustering.swaps import search_swaps
from paperlib.compiled import Array

ROUGHLY = 20  # times `tol`: how closely a sample is fitted before all the rows are


class FuzzyCMeans(FuzzyClusterer):
    """Fuzzy c-means that searches for the best optimum and keeps its centres apart.

    The textbook algorithm is `m=2, swaps=0, init="random"`.

    Parameters
    ----------
    n_clusters : the number of clusters, c.
    m : the fuzzifier, above 1. "auto" starts at 2, or lower for many features. It halves m - 1
        while two centres coincide, or hard clusters would fit clearly better. It also gives a
        small, far cluster a centre that only halves a cloud, even if J is then higher.
    swaps : the search ends when this many swaps in a row have failed, and then up to eight fewer
        detours uphill; sooner if none is promising. "auto" is 3√c, or 0 when `init` gives the
        centres. At 0 there is no search, and every step is the plain update, with no leaps.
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
        usual = int(3 * c**0.5) if isinstance(init, str) else 0
        swaps = usual if self.swaps == "auto" else self.swaps
        patience = whole_number('swaps, unless "auto",', swaps, 0, 1_000_000)
        whole_number("max_iter", self.max_iter, 0, 10**9)
        number("tol", self.tol, 0)
        rng = generator("random_state", self.random_state)

        some, weights = X, w
        if patience or init_is_spread_out:
            some, weights = stand_ins(X, w, self._units, c, rng)
        blocks = to_blocks(X, w, self._units)
        few = blocks if some is X else to_blocks(some, weights, self._units)
        self.n_passes_ = float(some is not X)
        for tried, model in enumerate(models, 1):
            sample = Problem(few, model)
            if not isinstance(init, str):
                V = init
            elif init_is_spread_out:
                rows, shares = pilot(some, weights, c, rng) if patience else (some, weights)
                V = spread_out(self._units.standard(rows), shares, c, rng)
                sample.passes += tries(c) * len(rows) / len(some)
            else:
                V = random_partition_centres(sample, c, rng)
            if patience:
                room = 3 * APART if tried < len(models) else 0  # spare an m that will be dropped
                V = search_swaps(sample, V, patience, rng, room)
            sample.model, V = self._tuned(sample, V, some, weights, patience > 0)
            state = self._run(sample, V, 1 if some is X else ROUGHLY)
            whole = Problem(blocks, sample.model)
            cells = Cells.of(sample, state.V)
            coincide = blurred = centres_coincide(cells)
            if patience and len(models) > 1 and c > 1 and not coincide:
                state, blurred = self._reviewed(sample, state, cells, some, weights)
            suits = tried == len(models) or not blurred
            if suits and some is not X:
                state = self._run(whole, state.V)
                coincide = centres_coincide(Cells.of(sample, state.V))
            searching = (sample.passes + cells.hard.passes) * len(some) / len(X)
            self.n_passes_ += searching + whole.passes
            if suits and not coincide:
                break
        return sample.model, state, coincide

    def _reviewed(
        self, problem: Problem, state: State, cells: Cells, X: Data, w: Array | None
    ) -> tuple[State, bool]:
        """The state, with a centre for any small cluster that J wrote off; and if m is too high."""
        if (V := self._rehomed(cells, X, w)) is cells.V:
            return state, problem.model.m > FIRM_M and too_soft(cells)
        state = self._run(problem, V)
        return state, rehomed(state.V, X, w, self._units) is not state.V  # lost again

    def _rehomed(self, cells: Cells, X: Data, w: Array | None) -> Array:
        """As `rehomed`, after a quick look for rows that are far enough."""
        usual = cells.mean_error()
        far = np.count_nonzero(cells.errors[: len(X)] > DIFFUSE * usual)
        return cells.V if far < GROUP else rehomed(cells.V, X, w, self._units)

    def _run(self, problem: Problem, V: Array, slack: float = 1) -> State:
        return converge(problem, V, self.max_iter, slack * self.tol, leaps=self._searches())

    def _checked_init(self, c: int, d: int) -> str | Array:
        if isinstance(self.init, str):
            return choice("init, unless it gives centres,", self.init, ("k-means++", "random"))
        return self._units.standard(check_centres(self.init, c, d))


class KernelFuzzyCMeans(FuzzyCMeans):
    """Fuzzy c-means with a kernel dissimilarity, in which distant rows barely count.

    Parameters
    ----------
    kernel : with s the squared distance over σ, the dissimilarity is 2(1 - exp(-s)) for "gaussian",
        2s/(1 + s) for "cauchy", 2 tanh s for "hypertangent" and 2 log(1 + s) for "log". Paper A
        names all four, but only the first form is its own. Or a model of yours: its class takes
        `m` and `sigma` from here, and an instance brings its own.
    sigma : σ. "auto" searches at twice the mean squared distance to the data's mean. A kernel also
        discounts the far side of a broad cluster, so the last run widens σ 256, 16 or 4 times, if
        stray rows then make up at most a tenth of J and capture no centre. On clean data it is all
        but FCM. The value is kept in `sigma_`.

    Everything else is as in `FuzzyCMeans`. A centre that no row pulls on stays where it is. Noise
    that fills ten times the clusters' width can take a centre: use `PossibilisticFuzzyCMeans`.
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
