"""The report's tables."""

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from paperlib.course.report.findings import Findings, Placed
from paperlib.course.report.words import in_units
from paperlib.features import as_categories

MOST_ROWS, MOST_COLUMNS = 10, 40


def profile(found: Findings) -> pd.DataFrame:
    """Each cluster's mean of each feature, in standard deviations from the mean of all rows."""
    X = pd.DataFrame(found.features.X, columns=found.features.transformer.get_feature_names_out())
    X, labels = X[~found.placed.outlier], found.placed.labels[~found.placed.outlier]
    means = X.groupby(labels + 1).mean().reindex(range(1, found.shown.n_clusters + 1))
    scores = ((means - X.mean()) / X.std(ddof=0)).fillna(0).T
    return scores.iloc[np.argsort(-np.ptp(scores.to_numpy(), axis=1), kind="stable")]


def typical(found: Findings) -> pd.DataFrame:
    """The clusters' medians in the file's units, for the columns in which they differ most."""
    names = [name for name in profile(found).index if name in found.values][:MOST_COLUMNS]
    values = found.values[[name for name in found.values if name in names]]
    medians = {
        f"{found.noun.title()} {k + 1}": values[found.members(k)].median()
        for k in range(found.shown.n_clusters)
    }
    stored = found.placed.source.table[values.columns]
    medians |= {"All rows": values.median(), "Least": stored.min(), "Most": stored.max()}
    rows = {n: [in_units(found, n, v) for v in row] for n, row in pd.DataFrame(medians).iterrows()}
    return pd.DataFrame(list(rows.values()), list(rows), list(medians)).rename_axis("Column")


def centres(found: Findings) -> pd.DataFrame:
    """The centres in the file's units, or in each row's own if the rows were scaled."""
    features = found.features
    V = found.shown.model.cluster_centers_[found.order, : len(features.columns)]
    sizes = np.bincount(found.placed.labels, minlength=len(V))
    noun = "part" if found.placed.one_cloud else "cluster"
    names = [f"{noun} {k} (n = {n:,})" for k, n in enumerate(sizes, 1)]
    return pd.DataFrame(V * features.scale + features.origin, names, features.columns).T


def columns(found: Findings) -> pd.DataFrame:
    """Each measurement's extremes, gaps, and share of the variance before and after scaling."""
    values = found.values
    summary = pd.DataFrame({"min": values.min(), "median": values.median(), "max": values.max()})
    summary["gaps"] = values.isna().sum()
    scaled = found.features.X.var(axis=0)
    summary["say, unscaled"] = values.var() / values.var().sum()
    summary["say, as clustered"] = scaled[: len(summary)] / scaled.sum()
    return summary


def ambiguous(placed: Placed) -> pd.DataFrame:
    """The rows that are most evenly shared."""
    rows = np.flatnonzero(placed.ambiguous)
    rows = rows[np.argsort(-placed.doubt[rows], kind="stable")[:MOST_ROWS]]
    between = [
        " and ".join(f"{k + 1} ({u[k]:.0%})" for k in np.argsort(-u)[:2])
        for u in placed.membership[rows]
    ]
    return _named(placed, rows, "Lies between", between)


def outlying(found: Findings, placed: Placed) -> pd.DataFrame:
    """The farthest rows, each with the value that is most to blame."""
    features, rows = placed.source.features, np.flatnonzero(placed.outlier)
    distances = found.distances(features.X[rows], placed.labels[rows])
    rows = rows[np.argsort(-distances, kind="stable")[:MOST_ROWS]]
    middle = np.median(found.features.X, axis=0)
    reasons = []
    for row, line in zip(rows, np.flatnonzero(features.kept)[rows], strict=True):
        j = abs(features.X[row] - middle).argmax()
        name = features.transformer.get_feature_names_out()[j]
        if j < len(features.columns):
            own, usual = (
                placed.source.table[name].iloc[line],
                found.values[name].quantile([0.1, 0.9], "nearest"),
            )
            name += f" is {in_units(found, name, own)}; most are {in_units(found, name, *usual)}"
        reasons.append(name)
    return _named(placed, rows, "Most unusual", reasons)


def against_label(found: Findings) -> tuple[pd.DataFrame, float]:
    """The label's 20 commonest values counted in each cluster, and the adjusted Rand index."""
    known = as_categories(found.placed.source.table[found.options.label])[found.features.kept]
    classes, labels = known.dropna().to_numpy(), found.placed.labels[known.notna()]
    if not len(classes):
        return pd.DataFrame(), np.nan
    common = pd.Series(classes).isin(pd.Series(classes).value_counts().index[:20])
    counts = pd.crosstab(classes[common], labels[common] + 1).add_prefix(f"{found.noun} ")
    counts = counts.rename_axis(index=found.options.label, columns=None)
    return counts, adjusted_rand_score(pd.factorize(classes)[0], labels)


def _named(placed: Placed, rows: np.ndarray, title: str, notes: list[str]) -> pd.DataFrame:
    """Some clustered rows, under their numbers and the two columns that best identify them."""
    source = placed.source
    unused = source.typed[[name for name in source.features.left_out if name in source.typed]]
    names = unused.head(1000).nunique().nlargest(2).index if unused.shape[1] else []
    lines = np.flatnonzero(source.features.kept)[rows]
    listing = unused.iloc[lines][names].fillna("").set_axis(pd.Index(lines + 1, name="Row of data"))
    listing.insert(len(names), title, notes, allow_duplicates=True)
    return listing
