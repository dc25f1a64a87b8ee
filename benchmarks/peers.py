"""Times the peers, in their own environment: a JSON request a line in, the seconds out."""

import json
import subprocess
import sys
import tempfile
from functools import partial

import fcmeans
import mealpy
import numpy as np
import pygmo
import skfuzzy
from common import OBJECTIVES, blobs, per_iteration, picture, seconds
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score
from sklearn.mixture import GaussianMixture

MEALPY = {
    "woa": mealpy.WOA.OriginalWOA,
    "pso": mealpy.PSO.OriginalPSO,
    "gwo": mealpy.GWO.OriginalGWO,
    "ga": mealpy.GA.BaseGA,
    "tlbo": mealpy.TLO.OriginalTLO,
    "sca": mealpy.SCA.OriginalSCA,
    "alo": mealpy.ALO.OriginalALO,
}


def _solve(method, fun, lower, upper, N=50, T=1000):
    bounds = mealpy.FloatVar(lb=lower, ub=upper)
    problem = {"obj_func": fun, "bounds": bounds, "minmax": "min", "log_to": None}
    return seconds(lambda: MEALPY[method](epoch=T, pop_size=N).solve(problem, seed=1))


def with_mealpy(method, function, dim, N, T):
    fun, bound = OBJECTIVES[function]
    return _solve(method, fun, [-bound] * dim, [bound] * dim, N, T)


def with_pygmo(method, function, dim=30, T=1000):
    problem = {"F5": pygmo.rosenbrock, "F9": pygmo.rastrigin}[function](dim)
    to_the_end = {"ftol": 0, "xtol": 0} if method in ("cmaes", "sade") else {}
    algorithm = pygmo.algorithm(getattr(pygmo, method)(gen=T, seed=1, **to_the_end))
    return seconds(lambda: algorithm.evolve(pygmo.population(problem, 50, seed=1)))


def hybrid(rows, c):
    X = np.array(rows)

    def J(x):
        D = cdist(x.reshape(c, -1), X, "sqeuclidean") + 1e-300
        return (1 / (1 / D).sum(axis=0)).sum()

    return _solve("woa", J, np.tile(X.min(axis=0), c), np.tile(X.max(axis=0), c))


def iteration(n, d, c, m):
    """For scikit-fuzzy, and for fuzzy-c-means."""
    X = blobs(n, d, c)
    fits = (
        lambda T: skfuzzy.cmeans(X.T, c, m, 0, T + 1, seed=0),
        lambda T: fcmeans.FCM(n_clusters=c, m=m, max_iter=T, error=1e-9, random_state=0).fit(X),
    )
    return [per_iteration(fit, 1, 6) for fit in fits]


def _choose(X, c):
    """The usual way: k-means for each number, here to twice the true one, and its silhouette."""
    fits = [KMeans(k, random_state=0).fit_predict(X) for k in range(2, max(2 * c, 10) + 1)]
    return max(fits, key=lambda labels: silhouette_score(X, labels, sample_size=2000))


FITS = {
    "scikit-fuzzy": lambda X, c, seed: skfuzzy.cmeans(X.T, c, 2, 0.005, 1000, seed=seed),
    "KMeans(n_init=10)": lambda X, c, seed: KMeans(c, n_init=10, random_state=seed).fit(X),
    "GaussianMixture": lambda X, c, seed: GaussianMixture(c, random_state=seed).fit_predict(X),
    "KMeans and silhouettes": lambda X, c, _: _choose(X, c),
}
SCRIPT = """
import sys, pandas as pd, matplotlib.pyplot as plt
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_score
table = pd.read_csv("table.csv")
X = ((table - table.mean()) / table.std()).to_numpy()
most = max(2 * int(sys.argv[1]), 10)
fits = [KMeans(k, random_state=0).fit_predict(X) for k in range(2, most + 1)]
table["cluster"] = max(fits, key=lambda labels: silhouette_score(X, labels, sample_size=2000))
plt.scatter(*PCA(2).fit_transform(X)[:5000].T, c=table["cluster"][:5000])
plt.savefig("clusters.png")
table.to_csv("clusters.csv")
"""


def whole_fit(rival, rows, c):
    """The mean of three, since the number of iterations depends on the start."""
    X = np.array(rows)
    return np.mean([seconds(partial(FITS[rival], X, c, seed), 3, 0.3) for seed in range(3)])


def feature(rival, n, d, c):
    if rival in FITS:
        return seconds(partial(FITS[rival], blobs(n, d, c), c, 0), 3)
    if rival == "KMeans on the pixels":
        image = picture(n, d, c)
        return seconds(partial(KMeans(c, random_state=0).fit, image.reshape(-1, image.shape[2])), 3)
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(f"{folder}/table.csv", blobs(n, d, c), "%.4f", ",", header="," * (d - 1))
        command = [sys.executable, "-c", SCRIPT, str(c)]
        return seconds(partial(subprocess.run, command, cwd=folder, check=True), 2, 5)


if __name__ == "__main__":
    for line in sys.stdin:
        job, *arguments = json.loads(line)
        print(json.dumps(globals()[job](*arguments)), flush=True)
