"""Measurements that have no peer: growth, the first result, memory, the swap search's success."""

import os
import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import blobs, seconds, warm_seconds
from sklearn.datasets import load_digits, make_moons

import paperlib as pl


def _jobs(scale, folder):
    X = blobs(100_000 * scale, 5, 8)
    model = pl.FuzzyCMeans(8, random_state=0).fit(X)
    U, csv = model.membership_, Path(folder, "table.csv")
    pd.DataFrame(X.round(6), columns=[*"abcde"]).assign(kind="word").to_csv(csv, index=False)
    moons = make_moons(len(X), noise=0.08, random_state=0)[0]
    methods, problems = {m: m for m in ("woa", "pso", "gwo")}, [*map(pl.benchmark, ("F1", "F9"))]
    return {
        "`FuzzyCMeans.fit`": partial(pl.FuzzyCMeans(8, random_state=0).fit, X),
        "`KernelFuzzyCMeans.fit`": partial(pl.KernelFuzzyCMeans(8, random_state=0).fit, X),
        "`PossibilisticFuzzyCMeans.fit`": partial(
            pl.PossibilisticFuzzyCMeans(8, random_state=0).fit, X
        ),
        "`EllipticalFuzzyCMeans.fit`": partial(pl.EllipticalFuzzyCMeans(8, random_state=0).fit, X),
        "`SpectralFuzzyCMeans.fit`, two moons": partial(pl.SpectralFuzzyCMeans().fit, moons),
        "`predict_proba`": partial(model.predict_proba, X),
        "`partition_coefficient`": partial(pl.partition_coefficient, U),
        "`xie_beni`": partial(pl.xie_beni, X, model.cluster_centers_, U),
        "`sampled_silhouette`": partial(pl.sampled_silhouette, X, model.labels_),
        "`choose_n_clusters`": partial(pl.choose_n_clusters, X),
        "`read_table`": partial(pl.read_table, csv),
        "`pandas.read_csv`, for scale": partial(pd.read_csv, csv),
        "`compare`, 3 methods × 2 functions × 30 runs": partial(
            pl.compare, methods, problems, runs=30 * scale
        ),
    }


def growth():
    """Defaults on 100,000 × 5 with 8 clusters, and on ten times the rows or runs"""
    print("| Call | Usual, ms | Ten times, ms |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        times = [{k: warm_seconds(job, 3) for k, job in _jobs(s, folder).items()} for s in (1, 10)]
    for name in times[0]:
        print(f"| {name} | {times[0][name] * 1e3:,.1f} | {times[1][name] * 1e3:,.1f} |")


def small_calls():
    """Default fits on small data"""
    iris = pl.load_dataset("iris").data
    print("| Call | ms |\n|---|--:|")
    for name, estimator, X in (
        ("`FuzzyCMeans(3)`, Iris", pl.FuzzyCMeans(3, random_state=0), iris),
        ("`KernelFuzzyCMeans(3)`, Iris", pl.KernelFuzzyCMeans(3, random_state=0), iris),
        ("`SpectralFuzzyCMeans(3)`, Iris", pl.SpectralFuzzyCMeans(3, random_state=0), iris),
        ("`FuzzyCMeans(10)`, digits", pl.FuzzyCMeans(10, random_state=0), load_digits().data),
    ):
        print(f"| {name} | {warm_seconds(partial(estimator.fit, X)) * 1e3:.1f} |")


def first_result():
    """From starting Python to the first result"""
    print("| Call | Nothing compiled, s | Later processes, s |\n|---|--:|--:|")
    for call in (
        "minimize(benchmark('F1'))",
        "minimize(benchmark('F1'), method='woa')",
        "FuzzyCMeans(3).fit(load_dataset('iris').data)",
        "MetaheuristicFCM(3).fit(load_dataset('iris').data)",
        "MetaheuristicFCM(3, 'woa').fit(load_dataset('iris').data)",
    ):
        names = ", ".join(name for name in pl.__all__ if f"{name}(" in call)
        command = [sys.executable, "-c", f"from paperlib import {names}; {call}"]
        with tempfile.TemporaryDirectory() as cache:
            env = os.environ | {"NUMBA_CACHE_DIR": cache}
            run = partial(subprocess.run, command, env=env, check=True)
            print(f"| `{call}` | {seconds(run, 1):.1f} | {seconds(run, 2):.1f} |")


def memory():
    """A default fit of 10,000,000 × 3 with 8 clusters"""
    X, model = blobs(10_000_000, 3, 8), pl.FuzzyCMeans(8, random_state=0)
    elapsed = warm_seconds(partial(model.fit, X), 1)
    tracemalloc.start()
    model = pl.FuzzyCMeans(8, random_state=0).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    outputs = model.membership_.nbytes + model.labels_.nbytes
    print("| Seconds | Data, MB | Outputs, MB | Peak beyond the data, MB |\n|--:|--:|--:|--:|")
    print(f"| {elapsed:.1f} | {X.nbytes / 1e6:.0f} | {outputs / 1e6:.0f} | {peak / 1e6:.0f} |")


def best_optimum():
    """Default fits at m = 2 that end within 0.1% of the lowest J known, on 400 random layouts"""
    rng, fits = np.random.default_rng(20270102), []
    for _ in range(400):
        d, c, n = rng.choice([2, 2, 3, 5, 8, 16]), rng.integers(5, 61), rng.integers(1500, 6000)
        gap, uneven = rng.uniform(5, 14), rng.choice([0, 0.6, 1.3])
        centres, shares = rng.uniform(0, gap * c ** (1 / d), (c, d)), rng.lognormal(0, uneven, c)
        y = rng.choice(c, n, p=shares / shares.sum())
        X = centres[y] + rng.standard_normal((n, d)) * rng.uniform(0.6, 1.3, c)[y, None]
        J = [pl.FuzzyCMeans(c, m=2, random_state=seed).fit(X).objective_ for seed in range(10)]
        informed = pl.FuzzyCMeans(c, m=2, init=centres, swaps=150, random_state=0).fit(X)
        fits += [(c, value / min(informed.objective_, *J) - 1) for value in J]
    clusters, excess = np.transpose(fits)
    print("| Clusters | Fits | Within 0.1% | Worst excess | Target |\n|---|--:|--:|--:|---|")
    for low, high in ((5, 30), (31, 60), (5, 60)):
        some = excess[(low <= clusters) & (clusters <= high)]
        share = np.mean(some < 1e-3)
        target = "99%" + " **missed**" * bool(share < 0.99)
        print(f"| {low} to {high} | {len(some)} | {share:.1%} | {some.max():.2%} | {target} |")


SECTIONS = (growth, small_calls, first_result, memory, best_optimum)
