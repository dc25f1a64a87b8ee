"""SpectralFuzzyCMeans at its defaults beside Genie and scikit-learn, on labelled data sets.

    pip install -e ".[bench]"
    python benchmarks/shapes.py FOLDER

FOLDER, or any folder inside it, holds NAME.data.gz and NAME.labels0.gz as in Gagolewski's
collection (SoftwareX 20:101270, 2022). Every method is told the number of classes. Sets with over
three features are standardised. Rows labelled 0 are noise: they are clustered, but not scored.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from genieclust import Genie
from scipy import stats
from sklearn.base import clone
from sklearn.cluster import SpectralClustering
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from paperlib import SpectralFuzzyCMeans

SEEDS = range(3)
OURS = "SpectralFuzzyCMeans"
METHODS = {OURS: SpectralFuzzyCMeans()}
METHODS |= {f"Genie, threshold {gini}": Genie(gini_threshold=gini) for gini in (0.1, 0.3, 0.5)}
METHODS |= {
    f"scikit-learn, {k} neighbours, {labels}": SpectralClustering(
        affinity="nearest_neighbors", n_neighbors=k, assign_labels=labels
    )
    for k in (10, 15, 30)
    for labels in ("kmeans", "cluster_qr")
}


def mean_ari(method, X, y):
    """The adjusted Rand index, averaged over the seeds if the method takes one."""
    model, scored = clone(method).set_params(n_clusters=len(set(y) - {0})), y > 0
    fits = [model]
    if "random_state" in model.get_params():
        fits = [clone(model).set_params(random_state=seed) for seed in SEEDS]
    return np.mean([adjusted_rand_score(y[scored], fit.fit_predict(X)[scored]) for fit in fits])


def scores(file):
    """Every method's score on one set."""
    X = np.loadtxt(file, ndmin=2)
    y = np.loadtxt(file.with_name(file.name.replace(".data.", ".labels0.")), dtype=int)
    X = scale(X) if X.shape[1] > 3 else X
    with warnings.catch_warnings(action="ignore"):  # that a graph has several pieces
        return {name: mean_ari(method, X, y) for name, method in METHODS.items()}


def paired(ours, theirs):
    """Our lead over the sets: its mean, a 95% bootstrap interval, and the signed-rank test."""
    lead = (ours - theirs).to_numpy()
    low, high = stats.bootstrap([lead], np.mean, rng=0).confidence_interval
    return {
        "mean ARI": theirs.mean(),
        "our lead": lead.mean(),
        "from": low,
        "to": high,
        "p": stats.wilcoxon(lead).pvalue,
        "won by 0.01": (lead > 0.01).sum(),
        "lost by 0.01": (lead < -0.01).sum(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    if len(files := sorted(folder.rglob("*.data.gz"))) < 2:
        parser.error(f"{folder} must hold at least two files named NAME.data.gz")
    print("Columns:", "; ".join(METHODS))
    rows = []
    for file in files:
        rows.append(scores(file))
        print(f"{file.name:28}", *(f"{ari:6.3f}" for ari in rows[-1].values()), flush=True)
    table = pd.DataFrame(rows)
    ours = table.pop(OURS)
    print(f"\n{OURS}: mean ARI {ours.mean():.3f} on {len(files)} sets")
    leads = pd.DataFrame([paired(ours, table[name]) for name in table], table.columns)
    print(leads.round(3).to_string())


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
