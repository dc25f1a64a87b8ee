"""From a user's table to the numbers to cluster, and from memberships back to the table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.impute import KNNImputer
from sklearn.utils.validation import check_is_fitted

from paperlib.checks import choice, require_known
from paperlib.compiled import Array
from paperlib.tables.columns import why_left_out

SCALINGS = ("standard", "range", "rows", "none")
DONORS = 1000  # rows among which a row with a gap looks for its neighbours
MAX_CATEGORIES = 100
FARTHEST = 1e100  # a value beyond it is as good as infinitely far, and its square would overflow


@dataclass(frozen=True, eq=False)
class Features:
    """What became of a table. Unless rows were scaled, `X * scale + origin` is in its units."""

    X: np.ndarray  # scaled and without gaps, a row for each true entry of `kept`
    columns: list[str]  # the measurements; after them, X has a column for each category
    left_out: dict[str, str]  # the unused columns, each with its reason
    origin: np.ndarray
    scale: np.ndarray
    gaps: np.ndarray  # how many values each of the table's rows lacks
    kept: np.ndarray  # whether it has enough to be clustered
    transformer: "TableFeatures"


class TableFeatures(TransformerMixin, BaseEstimator):
    """Choose a table's columns, scale them and fill their gaps; then treat later tables alike.

    Parameters
    ----------
    columns : the measurements to use, by name. By default, all but ids, labels and the like.
    label : a column that must not be used.
    scaling : "standard" or "range" for each column; "rows" to standardise each row, so that only
        the shape of a time course counts; or "none".
    categorical : columns whose values are only equal or different. A mismatch counts as much as one
        scaled column does. Each may have 100 categories.

    A gap, or an infinite value, takes the mean of the five most similar rows seen in `fit`
    (among up to 1,000). Wild values have no say in a column's scale: those that lie three times
    the range of the rest beyond it, where the rest lack the two lowest and highest (or 0.5%).

    Unless named in `columns`, these are left out: true or false; more than half gaps; named like an
    id (`userId`, `zip`, `Sample Number`) or a label (`class`, `target`, `cluster`); and counters,
    which are whole numbers with too few ties for their spacing, or that count up and start again.
    Text and constants always are. `columns_` and `left_out_` tell what was chosen, and why.
    """

    def __init__(
        self,
        columns: str | Sequence[str] = (),
        label: str = "",
        scaling: str = "standard",
        categorical: str | Sequence[str] = (),
    ) -> None:
        self.columns = columns
        self.label = label
        self.scaling = scaling
        self.categorical = categorical

    def fit(self, X: Any, y: None = None) -> Self:
        """Learn the columns, their scales and their categories from a DataFrame."""
        table = _as_table(X)
        self.scaling_ = choice("scaling", self.scaling, SCALINGS)
        self._choose_columns(table)
        if self.scaling_ == "rows" and len(self.columns_) < 3:
            raise ValueError(f"scaling rows needs 3 columns of measurements, not {self.columns_}")
        values = self.measurements(table)
        self.origin_, self.scale_ = np.zeros(len(self.columns_)), np.ones(len(self.columns_))
        for j, column in enumerate(values.T if self.scaling_ != "rows" else []):
            tame = without_wild_values(column[~np.isnan(column)])
            self.origin_[j] = tame.mean()
            if self.scaling_ != "none":
                spread = tame.std() if self.scaling_ == "standard" else np.ptp(tame)
                self.scale_[j] = spread or 1
        scaled, _, kept = self._scaled(table)
        if kept.sum() < 3:
            raise ValueError(f"clustering needs 3 rows with half of their values, not {kept.sum()}")
        donors = np.random.default_rng(0).permutation(np.flatnonzero(kept))[:DONORS]
        self.imputer_ = KNNImputer(keep_empty_features=True).fit(scaled[donors])
        return self

    def transform(self, X: Any) -> Array:
        """The numbers for every row. Columns are found by name, and others are ignored."""
        return self._filled(self._scaled(_as_table(X))[0])

    def features(self, table: pd.DataFrame) -> Features:
        """Like `transform`, less the rows that lack over half of their values or have no shape."""
        scaled, gaps, kept = self._scaled(_as_table(table))
        X = self._filled(scaled[kept])
        return Features(
            X, self.columns_, self.left_out_, self.origin_, self.scale_, gaps, kept, self
        )

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The measurements' names, then one such as `colour=red` for each category."""
        kinds = [f"{name}={kind}" for name, known in self.categories_.items() for kind in known]
        return np.array([*self.columns_, *kinds], object)

    def measurements(self, table: pd.DataFrame) -> Array:
        """The numeric columns in their own units, with NaN for every gap."""
        for name in self.columns_:
            if table[name].dtype.kind not in "biuf" and table[name].notna().any():
                raise ValueError(
                    f"column {name!r} must hold numbers, not {why_left_out(table[name])}"
                )
        values = table[self.columns_].astype(float).to_numpy()
        return np.where(np.isinf(values), np.nan, values.clip(-FARTHEST, FARTHEST))

    def _choose_columns(self, table: pd.DataFrame) -> None:
        chosen, categorical = _names(self.columns, table), _names(self.categorical, table)
        if self.label:
            require_known("column", self.label, table.columns)
        self.left_out_: dict[str, str] = {}
        self.categories_: dict[str, list[str]] = {}
        for name, column in table.items():
            if name == self.label:
                self.left_out_[name] = "the label"
            elif name in categorical:
                self.categories_[name] = sorted(as_categories(column).dropna().unique())
                if not 2 <= (count := len(self.categories_[name])) <= MAX_CATEGORIES:
                    raise ValueError(
                        f"a categorical column needs from 2 to {MAX_CATEGORIES} different values; "
                        f"{name!r} has {count:,}"
                    )
            elif chosen and name not in chosen:
                self.left_out_[name] = "not among the chosen columns"
            elif reason := why_left_out(column, named=bool(chosen)):
                self.left_out_[name] = reason
        used = [name for name in table if name not in self.left_out_]
        self.columns_ = [name for name in used if name not in self.categories_]
        refused = [name for name in chosen + categorical if name in self.left_out_]
        if refused or not used:
            reasons = "; ".join(f"{n!r} ({self.left_out_[n]})" for n in (refused or [*table])[:20])
            raise ValueError(
                f"cannot cluster on {reasons}. Name numeric columns that vary in the parameter "
                "columns, or columns of categories in categorical"
            )

    def _scaled(self, table: pd.DataFrame) -> tuple[Array, np.ndarray, np.ndarray]:
        """The numbers with their gaps, each row's count of gaps, and whether it is usable."""
        check_is_fitted(self, "origin_")
        used = [*self.columns_, *self.categories_]
        for name in used:
            require_known("column", name, table.columns)
        values = self.measurements(table)
        gaps, has_shape = np.isnan(values).sum(axis=1), np.ones(len(table), bool)
        if self.scaling_ == "rows":
            rows = pd.DataFrame(values)
            has_shape = (rows.max(axis=1) > rows.min(axis=1)).to_numpy()
            spread = rows.std(axis=1, ddof=0).where(has_shape, 1)
            values = rows.sub(rows.mean(axis=1), axis=0).div(spread, axis=0).to_numpy()
        parts = [((values - self.origin_) / self.scale_).clip(-FARTHEST, FARTHEST)]
        # A mismatch adds 2 to a squared distance, as a standardised column does on average; or 1.
        weight = 1 if self.scaling_ in ("standard", "rows") else np.sqrt(0.5)
        for name, known in self.categories_.items():
            kinds = as_categories(table[name])
            marks = weight * (pd.Index(known).get_indexer(kinds)[:, None] == np.arange(len(known)))
            parts.append(np.where(kinds.isna().to_numpy()[:, None], np.nan, marks))
            gaps += kinds.isna().to_numpy()
        return np.hstack(parts), gaps, has_shape & (2 * gaps <= len(used))

    def _filled(self, X: Array) -> Array:
        if (gapped := np.isnan(X).any(axis=1)).any():
            with config_context(working_memory=64, transform_output="default"):
                X[gapped] = self.imputer_.transform(X[gapped])
        return np.ascontiguousarray(X)


def without_wild_values(values: Array) -> Array:
    """The values less a few that lie so far out that they would set the scale for all the rest."""
    few = max(min(2, len(values) // 10), len(values) // 200)
    low, high = np.partition(values, [few, -1 - few])[[few, -1 - few]]
    reach = 3 * (high - low)
    return values[(values >= low - reach) & (values <= high + reach)] if reach else values


def as_categories(column: pd.Series) -> pd.Series:
    """The values as text, in which 1 and 1.0 are the same. Gaps stay gaps."""
    names = {v: f"{v:.15g}" if isinstance(v, float) else str(v) for v in column.dropna().unique()}
    return column.astype(object).map(names).astype(object)


def _as_table(X: Any) -> pd.DataFrame:
    table = (X if isinstance(X, pd.DataFrame) else pd.DataFrame(X)).rename(columns=str)
    if table.columns.has_duplicates:
        raise ValueError(f"two columns are named {table.columns[table.columns.duplicated()][0]!r}")
    return table


def _names(given: str | Sequence[str], table: pd.DataFrame) -> list[str]:
    """Columns of the table, given as a list, as one name, or as text such as "len, wid"."""
    if isinstance(given, str):
        given = [given] if given in table else [n.strip() for n in given.split(",") if n.strip()]
    names = [str(name) for name in given]
    for name in names:
        require_known("column", name, table.columns)
    return names


def prepare(
    table: pd.DataFrame,
    columns: str | Sequence[str] = (),
    label: str = "",
    scaling: str = "standard",
    categorical: str | Sequence[str] = (),
) -> Features:
    """Fit `TableFeatures` to a table, and give the table's own features."""
    return TableFeatures(columns, label, scaling, categorical).fit(table).features(table)


def with_clusters(
    table: pd.DataFrame, features: Features, membership: np.ndarray, **marks: np.ndarray
) -> pd.DataFrame:
    """Every row of the table, then its cluster (from 1), memberships, `marks` and gaps."""
    added = pd.DataFrame(membership, table.index[features.kept])
    added.columns = [f"membership_{k + 1}" for k in added]
    added.insert(0, "cluster", pd.array(membership.argmax(axis=1) + 1))
    added = added.assign(**{name: pd.array(mark) for name, mark in marks.items()})
    added = added.reindex(table.index)
    d = len(features.columns) + len(features.transformer.categories_)
    notes = [
        f"{'estimated' if 2 * k <= d else 'not clustered'}: {k} of {d} values missing" if k else ""
        for k in range(d + 1)
    ]
    flat = ~features.kept & (2 * features.gaps <= d)
    added["gaps"] = np.where(flat, "not clustered: flat", np.array(notes, object)[features.gaps])
    while set(added) & {str(name).lower() for name in table}:
        added = added.add_prefix("new_")
    return pd.concat([table, added], axis=1)
