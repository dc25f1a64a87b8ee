"""What the estimators share: checks of their input, and prediction from centres."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from paperlib.checks import choice, flag, number, whole_number
from paperlib.clustering.compiling import Model, as_floats
from paperlib.clustering.custom import adopted, check_form
from paperlib.clustering.models import MODELS
from paperlib.clustering.outliers import find_outliers
from paperlib.clustering.rows import Data, Labels, Units, assign
from paperlib.clustering.silhouette import mean_silhouette
from paperlib.clustering.strays import typical_squared_distance
from paperlib.compiled import Array

MAX_CLUSTERS = 10_000
MAX_MEMBERSHIPS = 2_000_000_000  # rows × clusters: 16 GB
MAX_M = 50  # beyond it, u^m underflows


class FuzzyClusterer(ClusterMixin, BaseEstimator):
    """A clusterer that predicts from `cluster_centers_` and a model."""

    n_clusters: int
    sigma: float | str
    set_aside: bool | str
    swaps: int | str
    init: Any
    cluster_centers_: Array
    m_: float
    _units: Units
    _model: Model  # in standard units

    def predict(self, X: ArrayLike) -> Labels:
        """The cluster of each row."""
        return self._assign(self._new_rows(X), soft=False)[0]

    def predict_proba(self, X: ArrayLike) -> Array:
        """Each row's membership of each cluster (n × c). A row's memberships sum to 1."""
        return self._assign(self._new_rows(X))[1]

    def score(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """The mean silhouette of the rows' predicted clusters, from -1 to 1; 0 if they are all one.

        It is not -J, which falls as n_clusters or m grows, so a search would pick their largest.
        """
        rows = self._new_rows(X)
        w = None if sample_weight is None else check_weights(sample_weight, len(rows))
        return self._score(rows, w) if w is None else self._score(rows[w > 0], w[w > 0])

    def _score(self, X: Data, w: Array | None) -> float:
        labels = self._assign(X, soft=False)[0]
        return float(np.nan_to_num(mean_silhouette(X, labels, np.random.default_rng(0), w=w)))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "labels_")

    def _assign(self, X: Data, soft: bool = True) -> tuple[Labels, Array]:
        V = self._units.standard(self.cluster_centers_)
        return assign(X, self._units, V, self._model, soft)

    def _new_rows(self, X: ArrayLike) -> Data:
        check_is_fitted(self)
        return self._checked_rows(X, reset=False)

    def _checked_rows(self, X: ArrayLike, reset: bool) -> Data:
        rows = validate_data(self, X, reset=reset, ensure_all_finite=False)
        if np.ma.is_masked(X):
            self._refuse_cells(np.ma.asarray(X).mask, "masked")
        with np.errstate(over="ignore", invalid="ignore"):
            if not np.isfinite(rows.sum()):
                self._refuse_cells(np.isnan(rows), "NaN")
                self._refuse_cells(np.isinf(rows), "infinity")
        return rows

    def _refuse_cells(self, bad: Any, what: str) -> None:
        if bad.any():
            row, column = divmod(int(bad.argmax()), bad.shape[1])
            name = (
                f" ({self.feature_names_in_[column]!r})"
                if hasattr(self, "feature_names_in_")
                else ""
            )
            raise ValueError(
                f"X is {what} at row {row}, column {column}{name}, counting from 0 "
                f"({bad.sum():,} such in all): fill those cells in, or drop their rows"
            )

    def _sets_aside_by_default(self) -> bool:
        """Not where the settings ask for an algorithm as published."""
        return self.swaps != 0 and isinstance(self.init, str)

    def _searches(self) -> bool:
        """Whether there are swaps. Without them, every step is the published update."""
        return isinstance(self.init, str) if self.swaps == "auto" else self.swaps != 0

    def _training_rows(self, X: ArrayLike, weights: Any) -> tuple[Data, Data, Array | None, int]:
        """All the rows, checked; those to fit, and their weights; and the number of clusters.

        Sets outliers_ and the standard units.
        """
        self.__dict__.pop("labels_", None)  # so that a failed fit leaves no mixture of two models
        c = whole_number("n_clusters", self.n_clusters, 1, MAX_CLUSTERS)
        every = rows = self._checked_rows(X, reset=True)
        whole_number("rows × n_clusters", len(rows) * c, 1, MAX_MEMBERSHIPS)
        w = None if weights is None else check_weights(weights, len(rows))
        self.outliers_ = aside = find_outliers(rows, w)
        wanted = self._sets_aside_by_default() if self.set_aside == "auto" else self.set_aside
        if not flag('set_aside, unless "auto",', wanted):
            aside = aside & (False if w is None else w == 0)
        if aside.any() and count_distinct(rows[~aside if w is None else ~aside & (w > 0)], c) >= c:
            rows, w = rows[~aside], None if w is None else w[~aside]
        counted = rows if w is None or w.all() else rows[w > 0]
        if (distinct := count_distinct(counted, c)) < c:
            raise ValueError(
                f"n_clusters={c} is more than the {distinct} distinct rows"
                f"{'' if counted is rows else ' of non-zero weight'} (n_samples={len(rows)})"
            )
        self._units = Units.of(counted)
        return every, rows, w, c

    def _chosen_model(
        self, parameter: str, given: Any, names: list[str], X: Data, w: Array | None
    ) -> Model:
        """The model that a parameter gives as one of `names`, a class or an instance.

        A name or a class takes the estimator's sigma, and m = 2 until the caller sets it.
        """
        if not isinstance(given, type | tuple):
            given = MODELS[choice(f"{parameter}, unless it is a model,", given, names)]
        kind = given if isinstance(given, type) else type(given)
        if not (built_in := kind in MODELS.values()):
            self._units = self._units._replace(scale=1.0)  # its equations are in the data's units
        check_form(given, int(self.n_clusters))
        if given is not kind:
            self._refuse_overruled(given)
            model = rescaled(given, 1 / self._units.scale)
        elif "sigma" in kind._fields:
            model = kind(m=2.0, sigma=self._standard_sigma(self.sigma, X, w))
        else:
            model = kind(m=2.0)
        return as_floats(model) if built_in else adopted(as_floats(model), X)

    def _report(self, model: Model) -> None:
        """Set m_, and sigma_ for a kernel."""
        self.m_ = model.m
        if "sigma" in model._fields:
            self.sigma_ = model.sigma * self._units.scale * self._units.scale

    def _refuse_overruled(self, model: Model) -> None:
        defaults = type(self)().get_params()
        for name in ("m", "sigma"):
            if getattr(self, name) not in (defaults[name], getattr(model, name, None)):
                raise ValueError(
                    f"{name}={getattr(self, name)!r} would have no effect, since {model} brings "
                    f"its own numbers: set it there, or pass the class {type(model).__name__}"
                )

    def _standard_sigma(self, sigma: float | str, X: Data, w: Array | None) -> float:
        if isinstance(sigma, str) and sigma == "auto":
            return 2 * typical_squared_distance(X, w, self._units) or 1.0
        standard = number('sigma, unless "auto",', sigma) / self._units.scale / self._units.scale
        if not 1e-300 < standard < 1e300:
            raise ValueError(f"sigma must be positive, and on the data's scale; not {sigma}")
        return standard

    def _in_data_units(self, J: Any, model: Model) -> Any:
        """A kernel objective has no unit; any other is a squared distance."""
        return J if "sigma" in model._fields else J * self._units.scale * self._units.scale


def rescaled(model: Model, factor: float) -> Model:
    """The model for data multiplied by `factor`: sigma and gamma are squared distances."""
    lengths = {"sigma", "gamma"}.intersection(model._fields)
    return model._replace(**{n: np.multiply(getattr(model, n), factor) * factor for n in lengths})


def check_m(m: Any) -> float:
    if not 1 < number("m", m) <= MAX_M:
        raise ValueError(f"m must be greater than 1, and at most the limit of {MAX_M}; not {m}")
    return float(m)


def check_weights(weights: ArrayLike, n: int) -> Array:
    w = check_array(weights, ensure_2d=False, dtype=float, input_name="sample_weight")
    if w.shape != (n,):
        raise ValueError(f"sample_weight needs one number for each of {n} rows, not {w.shape}")
    if (w < 0).any() or not w.any():
        raise ValueError("sample_weight must have no negative weight, and not be all zero")
    return w


def count_distinct(X: Data, enough: int) -> int:
    """The number of distinct rows, counted only until there are `enough`."""
    seen: set[bytes] = set()
    start, size = 0, 4 * enough
    while len(seen) < enough and start < len(X):
        seen.update(as_bytes(X[start : start + size]).tolist())
        start, size = start + size, min(2 * size, 2**16)
    return len(seen)


def as_bytes(X: Data) -> Data:
    """Each row as one value, which is quick to compare."""
    rows = np.ascontiguousarray(X + 0.0, dtype=float)  # -0.0 becomes 0.0
    return rows.view(f"V{rows[0].nbytes}").ravel()
