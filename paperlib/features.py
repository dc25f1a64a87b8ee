"""From a user's table to the numbers to cluster, and from memberships back to the table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.impute import KNNImputer

from paperlib.checks import choice, require_known

SCALINGS = ("standard", "range", "none")
DONORS = 1000  # rows among which a row with a gap looks for its neighbours
_ID = re.compile(
    r"id .*|(.* )?((customer|user|patient|sample|subject|order|row|record)?id|uuid|identifier"
    r"|zip|(zip|post)?code|phone)( \d+)?"
)
_PERHAPS_ID = re.compile(r"index|row|unnamed 0|.* (no|nr|num|number|key)|nr|key|serial")
_LABEL = re.compile(r"class|label|target|(new )*(cluster|membership \d+)")


@dataclass(frozen=True, eq=False)
class Features:
    """What `prepare` made of a table. `X * scale + origin` is in the table's units."""

    X: np.ndarray  # scaled and without gaps, a row for each true entry of `kept`
    columns: list[str]
    left_out: dict[str, str]  # the other columns, each with its reason
    origin: np.ndarray
    scale: np.ndarray
    gaps: np.ndarray  # how many values each of the table's rows lacks
    kept: np.ndarray  # whether it has enough to be clustered


def is_counter(values: np.ndarray) -> bool:
    """Whether whole numbers are packed too closely, for so few ties, to be measurements."""
    n, steps = len(values), np.diff(np.unique(values))
    ties, rising = n - 1 - len(steps), (np.diff(values) > 0).all()
    if n < 3 or ties > n / 50:
        return False
    if (steps == steps[0]).all() and (n >= 6 or (rising and steps[0] == 1)):
        return True
    step = np.sort(steps)[: 1 + 9 * len(steps) // 10].mean()  # a few jumps do not count
    if rising and n >= 6 and step <= 2:
        return True
    expected = (n - 1) / (2 * step)  # ties among n measurements that lie so closely
    return bool(expected >= 7 + 5 * ties and (rising or step <= 10))


def why_left_out(column: pd.Series, named: bool = False) -> str:
    """Why a column is no measurement, or "". One that the user `named` need only vary."""
    if column.dtype.kind not in "biuf" and column.notna().any():
        return f"text, such as {str(column.dropna().iloc[0])[:30]!r}"
    values = column.to_numpy(float)
    values = values[np.isfinite(values)]
    if not len(values) or values.min() == values.max():
        return "constant" if len(values) else "empty"
    if named:
        return ""
    words = " ".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", str(column.name))))
    name, whole = words.lower(), (values == np.floor(values)).all()
    if _ID.fullmatch(name) or (
        whole and _PERHAPS_ID.fullmatch(name) and len(np.unique(values)) > 0.9 * len(values)
    ):
        return "named like an id"
    if _LABEL.fullmatch(name):
        return "named like a label"
    if column.dtype.kind == "b":
        return "true or false"
    if 2 * len(values) < len(column):
        return "more than half gaps"
    return "a counter, like an id" if whole and is_counter(values) else ""


def prepare(
    table: pd.DataFrame, columns: Sequence[str] = (), label: str = "", scaling: str = "standard"
) -> Features:
    """Choose the columns (unless `columns` does), scale them and fill their gaps.

    A gap takes the mean of the five most similar rows. A row that lacks more than half of its
    values is not clustered. An infinite value counts as a gap.
    """
    scaling = choice("scaling", scaling, SCALINGS)
    for name in [*columns, label] if label else columns:
        require_known("column", name, table.columns)
    left_out = {}
    for name, column in table.items():
        if name == label or (columns and name not in columns):
            left_out[name] = "the label" if name == label else "not among the chosen columns"
        elif reason := why_left_out(column, named=bool(columns)):
            left_out[name] = reason
    used = [name for name in table if name not in left_out]
    if refused := [name for name in columns if name in left_out] or ([] if used else [*table]):
        reasons = "; ".join(f"{name!r} ({left_out[name]})" for name in refused[:20])
        raise ValueError(
            f"cannot cluster on {reasons}. Name numeric columns that vary in the parameter columns"
        )
    X = table[used].to_numpy(float, copy=True)
    X[np.isinf(X)] = np.nan
    origin, scale = np.nanmean(X, axis=0), np.ones(len(used))
    if scaling != "none":
        scale = np.nanstd(X, axis=0) if scaling == "standard" else np.nanmax(X, 0) - np.nanmin(X, 0)
    gaps = np.isnan(X).sum(axis=1)
    kept = 2 * gaps <= len(used)
    if kept.sum() < 3:
        raise ValueError(f"clustering needs 3 rows with half of their values, not {kept.sum()}")
    X, gapped = (X[kept] - origin) / scale, gaps[kept] > 0
    if gapped.any():
        donors = X[np.random.default_rng(0).permutation(len(X))[:DONORS]]
        with config_context(working_memory=64):
            X[gapped] = KNNImputer(keep_empty_features=True).fit(donors).transform(X[gapped])
    return Features(np.ascontiguousarray(X), used, left_out, origin, scale, gaps, kept)


def with_clusters(
    table: pd.DataFrame, features: Features, membership: np.ndarray, ambiguous: np.ndarray
) -> pd.DataFrame:
    """Every row of the table, then its cluster (from 1), memberships and what to beware of."""
    added = pd.DataFrame(membership, table.index[features.kept])
    added.columns = [f"membership_{k + 1}" for k in added]
    added.insert(0, "cluster", pd.array(membership.argmax(axis=1) + 1))
    added = added.assign(ambiguous=pd.array(ambiguous)).reindex(table.index)
    d = len(features.columns)
    notes = [
        f"{'estimated' if 2 * k <= d else 'not clustered'}: {k} of {d} values missing" if k else ""
        for k in range(d + 1)
    ]
    added["gaps"] = np.array(notes, object)[features.gaps]
    while set(added) & {str(name).lower() for name in table}:
        added = added.add_prefix("new_")
    return pd.concat([table, added], axis=1)
