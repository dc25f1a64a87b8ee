"""The report's figures."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from sklearn.decomposition import PCA

from paperlib import plots
from paperlib.course.report.findings import Findings
from paperlib.course.report.listings import profile

WIDTH = 5.6  # inches: still legible on a phone
DOTS, LINES = 5000, 300


def colour(k: int) -> str:
    return plots.CLUSTERS[k % len(plots.CLUSTERS)]


def short(name: str) -> str:
    """A name as one short line, in which a $ starts no formula."""
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    return (name if len(name) <= 28 else f"{name[:27]}…").replace("$", r"\$")


def cluster_map(found: Findings) -> Figure:
    """The rows in two dimensions, less the outliers, which would squeeze the rest into a corner."""
    features, placed = found.features, found.placed
    rows = _sample(~placed.outlier, DOTS)
    points, U, labels = features.X[rows], placed.membership[rows], placed.labels[rows]
    if points.shape[1] > 2 or features.transformer.categories_:
        pca = PCA(2, random_state=0).fit(points)
        points, shares = pca.transform(points), pca.explained_variance_ratio_
        names = [
            f"blend {i} of the columns ({s:.0%} of variation)" for i, s in enumerate(shares, 1)
        ]
    else:
        points, names = points * features.scale + features.origin, [*map(short, features.columns)]
    if len(names) == 1:
        points, names = np.c_[points, U.max(axis=1)], [*names, "largest membership"]
    fig = Figure((WIDTH, 4.2), layout="constrained")
    ax = fig.subplots()
    plots.fuzzy_scatter(ax, points, U, s=22 if len(rows) < 1000 else 7, rasterized=True)
    for k in np.unique(labels):
        own = points[labels == k]  # the number sits on a member, as a ring's centre is outside it
        x, y = own[np.linalg.norm(own - own.mean(axis=0), axis=1).argmin()]
        ring = {"boxstyle": "circle", "facecolor": "white", "edgecolor": colour(k), "alpha": 0.9}
        ax.text(x, y, str(k + 1), ha="center", va="center", weight="bold", bbox=ring)
    ax.set(xlabel=names[0], ylabel=names[1])
    return fig


def profiles(found: Findings) -> Figure:
    """What each cluster is like: its time courses if rows were scaled, or else a heat map."""
    if found.options.scaling == "rows":
        return _courses(found)
    scores = profile(found).head(15)
    reach = max(abs(scores.to_numpy()).max(), 1)
    fig = Figure((WIDTH, max(2.2, 0.8 + 0.26 * len(scores))), layout="constrained")
    ax = fig.subplots()
    cells = ax.imshow(scores, "RdBu_r", vmin=-reach, vmax=reach, aspect="auto")
    ticks = range(0, scores.shape[1], 1 + scores.shape[1] // 16)
    ax.set_xticks(ticks, [str(k + 1) for k in ticks])
    ax.set_yticks(range(len(scores)), [*map(short, scores.index)])
    ax.set_xlabel(found.noun)
    fig.colorbar(cells, label="standard deviations\nfrom the mean")
    return fig


def _courses(found: Findings) -> Figure:
    """A panel for each cluster, with a line for each row: the larger its membership, the darker."""
    names, c = found.features.columns, found.shown.n_clusters
    X, U = found.features.X[:, : len(names)], found.placed.membership
    across = 1 if c == 1 else 2 if c <= 8 else 3
    down = -(-c // across)
    fig = Figure((WIDTH, 1.4 + (2.1 if across < 3 else 1.6) * down), layout="constrained")
    axes = fig.subplots(down, across, sharey=True, squeeze=False).ravel()
    steps = np.arange(len(names))
    ticks = np.unique(np.linspace(0, len(names) - 1, 5).round().astype(int))
    for k, ax in enumerate(axes[:c]):
        rows = _sample(found.placed.labels == k, LINES)
        rows = rows[np.argsort(U[rows, k])]
        lines = LineCollection([np.c_[steps, X[j]] for j in rows], cmap="YlGnBu", linewidths=0.7)
        lines.set(array=U[rows, k], clim=(0, 1), rasterized=True)
        ax.add_collection(lines)
        ax.plot(found.shown.model.cluster_centers_[found.order[k], : len(names)], color="#D55E00")
        ax.set_title(f"{found.noun} {k + 1}")
        ax.set_xticks(ticks, [short(names[j]) for j in ticks], rotation=40, ha="right", size=8)
    for ax in axes[c:]:
        ax.set_axis_off()
    fig.supylabel("standard deviations from the row's own mean", fontsize="medium")
    fig.colorbar(lines, ax=axes, label="membership", location="top", shrink=0.5, aspect=30)
    return fig


def _sample(wanted: np.ndarray, size: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(np.flatnonzero(wanted))[:size])
