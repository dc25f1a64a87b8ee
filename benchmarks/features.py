"""Each feature beside its fastest peer, at a usual size and at ten times each of its sizes."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from common import blobs, picture, seconds, warm_seconds
from genieclust import Genie

import paperlib as pl
from paperlib.compiled import rule
from paperlib.optimizers._search import evaluate_all
from paperlib.optimizers.woa import move_whales

SIZES = ((10_000, 5, 4), (100_000, 5, 4), (10_000, 50, 4), (10_000, 5, 40))


@rule
def my_whales(search, X, T):
    for t in range(T):
        evaluate_all(search, X)
        move_whales(X, search.best, 2 * (1 - t / T), t / T, search.rng)


def line(work, pairs):
    cells = [f"{ours * 1e3:,.0f} ({theirs / ours:.2g}×)" for ours, theirs in pairs]
    print(f"| {work} | {' | '.join(cells)} |")


def _fit(kind, **options):
    def timed(n, d, c):
        return warm_seconds(partial(kind(c, random_state=0, **options).fit, blobs(n, d, c)), 3)

    return timed


def _choose(n, d, c):
    return warm_seconds(partial(pl.choose_n_clusters, blobs(n, d, c)), 1)


def _segment(n, d, c):
    return warm_seconds(partial(pl.segment, picture(n, d, c), c, channel_axis=-1), 3)


def _command(n, d, c):
    with tempfile.TemporaryDirectory() as folder:
        table, names = Path(folder, "table.csv"), ",".join(f"x{f}" for f in range(d))
        np.savetxt(table, blobs(n, d, c), "%.4f", ",", header=names, comments="")
        command = [sys.executable, "-m", "paperlib", "cluster", table, "--out", folder]
        return seconds(partial(subprocess.run, command, check=True, capture_output=True), 2, 10)


def features(peer):
    """Our ms (and the peer's time over ours) on 10,000 × 5 with 4 clusters, and at ten times"""

    def rival(name, n, d, c):
        if name == "Genie":  # which needs NumPy 2, unlike the other peers
            X = blobs(n, d, c)
            return seconds(lambda: Genie(c).fit(X), 3)  # a used one would keep its spanning tree
        return peer("feature", name, n, d, c)

    print("| Ours | Peer | Usual | Rows | Features | Clusters |\n|---|---|--:|--:|--:|--:|")
    for work, ours, theirs in (
        ("`FuzzyCMeans`", _fit(pl.FuzzyCMeans), "KMeans(n_init=10)"),
        ("`KernelFuzzyCMeans`", _fit(pl.KernelFuzzyCMeans), "scikit-fuzzy"),
        ("The same, Cauchy", _fit(pl.KernelFuzzyCMeans, kernel="cauchy"), "scikit-fuzzy"),
        ("`PossibilisticFuzzyCMeans`", _fit(pl.PossibilisticFuzzyCMeans), "scikit-fuzzy"),
        ("`EllipticalFuzzyCMeans`", _fit(pl.EllipticalFuzzyCMeans), "GaussianMixture"),
        ("`SpectralFuzzyCMeans`", _fit(pl.SpectralFuzzyCMeans), "Genie"),
        ("`choose_n_clusters`", _choose, "KMeans and silhouettes"),
        ("`segment`", _segment, "KMeans on the pixels"),
        ("`paperlib cluster`", _command, "a script"),
    ):
        line(f"{work} | {theirs}", [(ours(*size), rival(theirs, *size)) for size in SIZES])


def strong_optimizers(peer):
    """Our ms (and the peer's time over ours) on F9 in 10 dimensions, 50 × 200, and at ten times"""
    print("| Ours | pygmo's C++ | Usual | Iterations | Dimensions |\n|---|---|--:|--:|--:|")
    for work, method, theirs in (
        ('`"auto"`', "auto", "cmaes"),
        ('`"cmaes"`', "cmaes", "cmaes"),
        ('`"lshade"`', "lshade", "sade"),
        ("A user's WOA, as a `@rule`", my_whales, "gwo"),
    ):
        pairs = []
        for dim, T in ((10, 200), (10, 2000), (100, 200)):
            run = partial(pl.minimize, pl.benchmark("F9", dim), method=method, iterations=T, rng=1)
            pairs.append((warm_seconds(run), peer("with_pygmo", theirs, "F9", dim, T)))
        line(f"{work} | {theirs}", pairs)


def processors(_):
    """An FCM iteration in ms, compiled for this processor and for older ones"""
    script = """
from common import blobs, per_iteration
from paperlib import FuzzyCMeans
for n, d, c, m in (200_000, 3, 8, 2), (20_000, 200, 10, 2), (200_000, 10, 8, 1.7):
    X = blobs(n, d, c)
    fit = lambda T: FuzzyCMeans(c, m=m, init=X[:c], max_iter=T, tol=0).fit(X)
    fit(1)
    print(f" {per_iteration(fit, 1, 41) * 1e3:.1f} |", end="")
"""
    print("| Target | 200,000 × 3, 8 clusters | 20,000 × 200, 10 | 200,000 × 10, 8, m = 1.7 |")
    print("|---|--:|--:|--:|")
    for name, variables in (
        ("This processor", {}),
        ("AVX2 (Haswell)", {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma"}),
        ("Generic, with NEON's width", {"NUMBA_CPU_NAME": "generic"}),
    ):
        command, env = [sys.executable, "-W", "ignore", "-c", script], os.environ | variables
        cells = subprocess.check_output(command, cwd=Path(__file__).parent, env=env, text=True)
        print(f"| {name} |{cells}")


SECTIONS = (features, strong_optimizers, processors)
