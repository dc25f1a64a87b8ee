"""The clusters of a table, and the placing of another table's rows in them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from paperlib.clustering.choice import Choice, choose_n_clusters
from paperlib.clustering.elliptical import EllipticalFuzzyCMeans
from paperlib.clustering.fcm import FuzzyCMeans, KernelFuzzyCMeans
from paperlib.clustering.spectral import SpectralFuzzyCMeans
from paperlib.compiled import Array
from paperlib.course.report.options import Options
from paperlib.course.table_options import read_with_parameters
from paperlib.features import Features, prepare, with_clusters

ESTIMATORS: dict[str, Any] = {
    "fcm": FuzzyCMeans,
    "kernel": KernelFuzzyCMeans,
    "elliptical": EllipticalFuzzyCMeans,
    "spectral": SpectralFuzzyCMeans,
}


@dataclass(frozen=True, eq=False)
class Source:
    """A file's table, and the same with every column but the plain measurements as typed."""

    file: Path
    table: pd.DataFrame
    typed: pd.DataFrame
    features: Features


@dataclass(frozen=True, eq=False)
class Placed:
    """A table's usable rows in the clusters, or in the parts of a cut through one cloud."""

    source: Source
    membership: Array
    outlier: np.ndarray
    one_cloud: bool

    @cached_property
    def labels(self) -> np.ndarray:
        return self.membership.argmax(axis=1)

    @cached_property
    def doubt(self) -> Array:
        """The second largest membership, as a share of the largest."""
        second, first = np.sort(np.pad(self.membership, [(0, 0), (1, 0)]), axis=1)[:, -2:].T
        return second / first

    @property
    def ambiguous(self) -> np.ndarray:
        return (self.doubt > 2 / 3) & ~self.outlier

    def rows(self) -> pd.DataFrame:
        """Every row of the file with its results. A cut does not pass for clusters."""
        U, marks = self.membership, {"ambiguous": self.ambiguous, "outlier": self.outlier}
        if self.one_cloud:
            U = np.ones((len(U), 1))
            marks |= {"ambiguous": np.zeros(len(U), bool), "cut": self.labels + 1}
        return with_clusters(self.source.typed, self.source.features, U, **marks)


@dataclass(frozen=True, eq=False)
class Findings:
    """What a table holds. Clusters are numbered from the largest."""

    options: Options
    choice: Choice
    shown: Choice  # the choice, or its best split if there are no clusters
    order: np.ndarray  # of the model's clusters
    placed: Placed

    @property
    def features(self) -> Features:
        return self.placed.source.features

    @property
    def noun(self) -> str:
        return "part" if self.shown.is_cut else "group"

    @cached_property
    def values(self) -> pd.DataFrame:
        """The clustered rows' measurements, in the file's units."""
        values = self.features.transformer.measurements(self.placed.source.table)
        return pd.DataFrame(values[self.features.kept], columns=self.features.columns)

    def members(self, k: int) -> np.ndarray:
        """Which rows speak for cluster k: its own, less the outliers."""
        return (self.placed.labels == k) & ~self.placed.outlier

    def distances(self, X: Array, labels: np.ndarray) -> Array:
        """From each row to its cluster's centre."""
        return np.linalg.norm(X - self.shown.model.cluster_centers_[self.order][labels], axis=1)


def choose(X: Array, options: Options, method: str) -> Choice:
    """`choose_n_clusters`, as the options ask."""
    automatic = options.n_clusters == "auto"
    return choose_n_clusters(
        X,
        range(1, options.max_clusters + 1) if automatic else [int(options.n_clusters)],
        estimator=None if method == "auto" else ESTIMATORS[method](),
        m=None if options.m == "auto" else options.m,
        random_state=options.seed,
    )


def cluster_table(file: Path, options: Options, flag: str = "-p {} ") -> Findings:
    """Read a table and find its clusters. An error's advice spells an option as `flag` does."""
    table = read_with_parameters(file, flag, **options.reading)
    features = prepare(table, options.columns, options.label, options.scaling, options.categorical)
    choice = choose(features.X, options, options.method)
    shown = choice.split or choice
    sizes = np.bincount(shown.model.labels_, minlength=shown.n_clusters)
    order = np.argsort(-sizes, kind="stable")
    source = _source(file, table, features, options.reading)
    U = shown.model.membership_[:, order]
    placed = Placed(source, U, choice.model.outliers_, choice.split is not None)
    return Findings(options, choice, shown, order, placed)


def place_table(found: Findings, file: Path, skip_rows: list[str], flag: str) -> Placed:
    """Put another file's rows into the clusters, with the same columns and scaling."""
    reading = found.options.reading | {"skip_rows": skip_rows}
    table = read_with_parameters(file, flag, **reading)
    try:
        for name, unit in found.placed.source.table.attrs["units"].items():
            if name in found.features.columns:
                own = table.attrs["units"].get(name, unit)
                if own.removesuffix("s") != unit.removesuffix("s"):
                    raise ValueError(f"column {name!r} is in {own}, but was in {unit}")
        features = found.features.transformer.features(table)
        if not features.kept.any():
            raise ValueError("no row has half of the values that the clusters rest on")
    except ValueError as error:
        raise ValueError(f"{file.name}: {error}") from None
    U = found.shown.model.predict_proba(features.X)[:, found.order]
    reach = found.distances(found.features.X, found.placed.labels)[~found.placed.outlier].max()
    outlier = found.distances(features.X, U.argmax(axis=1)) > 2 * reach + 1e-9
    return Placed(_source(file, table, features, reading), U, outlier, found.placed.one_cloud)


def _source(file: Path, table: pd.DataFrame, features: Features, reading: dict[str, Any]) -> Source:
    plain = set(features.columns) - set(table.attrs["units"])
    typed = table.copy(deep=False)
    if others := [name for name in table if name not in plain]:
        typed[others] = read_with_parameters(file, **reading | {"text": list(table)})[others]
    return Source(file, table, typed, features)
