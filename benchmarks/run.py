"""Time paperlib's public calls beside its peers, and print Markdown tables. See `make bench`."""

import argparse
import json
import subprocess
import sys
import warnings
from functools import cache, partial
from pathlib import Path
from statistics import geometric_mean, mean

import alone
import features
import numba
import numpy as np
from common import OBJECTIVES, blobs, per_iteration
from common import warm_seconds as seconds
from sklearn.datasets import load_sample_image

import paperlib
from paperlib import benchmark, load_dataset, minimize

METHODS = ("woa", "pso", "gwo", "ga", "tlbo", "sca", "alo")
PAPER_B = ("iris", "balance_scale", "user_knowledge", "breast_cancer", "seeds", "fertility")


@numba.njit
def looped_sphere(x):
    total = 0.0
    for coordinate in x:
        total += coordinate**2
    return total


def row(work, ours, theirs, target=None):
    ratio = theirs / ours
    verdict = "" if target is None else f"{target}×" + (" **missed**" if ratio < target else "")
    print(f"| {work} | {ours * 1e3:,.2f} | {theirs * 1e3:,.1f} | {ratio:,.1f}× | {verdict} |")
    return ours, theirs


def geometric(pairs, target):
    row("geometric mean", *map(geometric_mean, zip(*pairs, strict=True)), target)


def optimizers(peer):
    """Optimisers on built-in functions (30 dimensions, 50 × 1000), beside mealpy"""
    pairs = []
    for function in ("F1", "F5", "F10"):
        for method in METHODS:
            ours = seconds(partial(minimize, benchmark(function), method=method, rng=1))
            theirs = peer("with_mealpy", method, function, 30, 50, 1000)
            pairs.append(row(f"{method}, {function}", ours, theirs, 100))
    geometric(pairs, 400)


def python_objective(peer):
    """F1, as the Python objective that mealpy is given"""
    for method in METHODS:
        run = partial(minimize, OBJECTIVES["F1"][0], [(-100, 100)] * 30, method=method, rng=1)
        row(method, seconds(run), peer("with_mealpy", method, "F1", 30, 50, 1000), 10)


def own_code(peer):
    """A user's compiled code on F1, beside mealpy's WOA"""
    box, theirs = [(-100, 100)] * 30, peer("with_mealpy", "woa", "F1", 30, 50, 1000)
    for work, fun, method in (
        ("built-in objective and method", benchmark("F1"), "woa"),
        ("`numba.njit` objective, as a loop", looped_sphere, "woa"),
        ("`numba.njit` objective, `np.sum(x**2)`", numba.njit(lambda x: np.sum(x**2)), "woa"),
        ("`@rule` method", benchmark("F1"), features.my_whales),
    ):
        row(work, seconds(partial(minimize, fun, box, method=method, rng=1)), theirs)


def other_sizes(peer):
    """Other sizes, beside mealpy"""
    for function, dim, N, T in (("F9", 5, 20, 200), ("F5", 300, 100, 30)):
        for method in METHODS:
            f = benchmark(function, dim)
            ours = seconds(partial(minimize, f, method=method, population=N, iterations=T, rng=1))
            theirs = peer("with_mealpy", method, function, dim, N, T)
            row(f"{method}, {function} in {dim} dimensions, {N} × {T}", ours, theirs)


def cpp(peer):
    """GWO and PSO (30 dimensions, 50 × 1000), beside pygmo's C++"""
    for method in ("gwo", "pso"):
        for function in ("F5", "F9"):
            ours = seconds(partial(minimize, benchmark(function), method=method, rng=1))
            row(f"{method}, {function}", ours, peer("with_pygmo", method, function), 2)


def hybrids(peer):
    """FCM-WOA (50 × 1000), beside mealpy with a NumPy objective"""
    pairs = []
    for name in PAPER_B:
        data = load_dataset(name)
        c = len(data.target_names)
        ours = seconds(partial(paperlib.MetaheuristicFCM(c, "woa", random_state=1).fit, data.data))
        pairs.append(row(name, ours, peer("hybrid", data.data, c)))
    geometric(pairs, 120)


def iterations(peer):
    """One FCM iteration, beside the faster of scikit-fuzzy and fuzzy-c-means"""
    plain, kernel = paperlib.FuzzyCMeans, paperlib.KernelFuzzyCMeans
    for estimator, n, d, c, m, target in (
        (plain, 1_000_000, 3, 8, 2, 50),
        (plain, 200_000, 32, 16, 2, 15),
        (plain, 5_000, 2, 15, 2, 10),
        (plain, 300_000, 11, 5, 2, 10),
        (plain, 50_000, 7, 60, 2, 10),
        (plain, 60_000, 65, 3, 2, 10),
        (plain, 20_000, 200, 10, 2, 6),
        (plain, 5_000, 1000, 25, 2, 5),
        (plain, 200_000, 10, 8, 1.7, 10),
        (kernel, 200_000, 10, 8, 2, 10),
    ):
        X = blobs(n, d, c)

        def fit(T, X=X, estimator=estimator, c=c, m=m):
            estimator(c, m=m, init=X[:c], max_iter=T, tol=0).fit(X)

        fit(1)
        work = f"{'K' * (estimator is kernel)}FCM, {n:,} × {d}, {c} clusters, m = {m}"
        ours, theirs = per_iteration(fit, 1, 61), peer("iteration", n, d, c, m)
        row(f"{work} (scikit-fuzzy: {theirs[0] / ours:.0f}×)", ours, min(theirs), target)


def whole_fits(peer):
    """A default fit beside one scikit-fuzzy run and KMeans(n_init=10): means over three seeds"""
    sets = {
        f"{n:,} × {d} blobs, {c} clusters": (blobs(n, d, c, gap, uneven), c)
        for n, d, c, gap, uneven in (
            (400, 5, 4, 4, 0.7),
            (3000, 2, 15, 8, 0),
            (7500, 2, 45, 10, 0),
            (30_000, 10, 8, 4, 0.7),
        )
    }
    pixels = load_sample_image("china.jpg")[::2, ::2].reshape(-1, 3).astype(float)
    sets[f"a photograph's {len(pixels):,} pixels, 6 clusters"] = pixels, 6
    sets["Breast Cancer, 2 clusters"] = load_dataset("breast_cancer").data, 2
    for rival, each, overall in (("scikit-fuzzy", 3, 20), ("KMeans(n_init=10)", None, 5)):
        pairs = []
        for name, (X, c) in sets.items():
            fits = [partial(paperlib.FuzzyCMeans(c, random_state=s).fit, X) for s in range(3)]
            ours = mean(seconds(fit, 3) for fit in fits)
            pairs.append(row(f"{name} ({rival})", ours, peer("whole_fit", rival, X, c), each))
        geometric(pairs, overall)


PAIRED = (optimizers, python_objective, own_code, other_sizes, cpp, hybrids, iterations, whole_fits)


def main():
    sections = {
        section.__name__: section for section in (*PAIRED, *features.SECTIONS, *alone.SECTIONS)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True, help="the Python that has peers.txt installed")
    parser.add_argument("--only", nargs="+", choices=sections, default=list(sections))
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "centres coincide")
    sys.stdout.reconfigure(line_buffering=True)
    command = [arguments.peers, "-W", "ignore", Path(__file__).with_name("peers.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as p:

        @cache
        def ask(request):
            print(request, file=p.stdin, flush=True)
            return json.loads(p.stdout.readline())

        def peer(*request):
            return ask(json.dumps(request, default=lambda array: array.tolist()))

        peer("with_pygmo", "pso", "F5")  # returns once the peers have finished importing
        for section in map(sections.get, arguments.only):
            print(f"\n### {section.__doc__}\n")
            if section in PAIRED:
                print("| Work | Ours, ms | Peer, ms | Ratio | Target |\n|---|--:|--:|--:|---|")
                section(peer)
            elif section in features.SECTIONS:
                section(peer)
            else:
                section()


if __name__ == "__main__":
    main()
