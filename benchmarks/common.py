"""Inputs and the stopwatch, shared by both environments. Needs only NumPy."""

from time import perf_counter

import numpy as np

LEAST = 0.25
OBJECTIVES = {
    "F1": (lambda x: x @ x, 100),
    "F5": (lambda x: np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (x[:-1] - 1) ** 2), 30),
    "F9": (lambda x: np.sum(x * x - 10 * np.cos(2 * np.pi * x)) + 10 * len(x), 5.12),
    "F10": (
        lambda x: (
            20
            + np.e
            - 20 * np.exp(-0.2 * np.sqrt(x @ x / len(x)))
            - np.exp(np.cos(2 * np.pi * x).sum() / len(x))
        ),
        32,
    ),
}


def blobs(n, d, c, gap=4.0, uneven=0.0):
    """n rows around c centres, which lie about `gap` standard deviations apart."""
    rng = np.random.default_rng([n, d, c])
    centres = rng.uniform(0, gap * c ** (1 / d), (c, d))
    shares = rng.lognormal(0, uneven, c)
    X = rng.standard_normal((n, d))
    X += centres[rng.choice(c, n, p=shares / shares.sum())]
    return X


def picture(n, d, c):
    """A noisy square of about 10·n pixels and 0.6·d channels, in patches of c colours."""
    rng, side = np.random.default_rng([n, d, c]), round((10 * n) ** 0.5 / 20)
    patches = rng.integers(c, size=(20, 20)).repeat(side, axis=0).repeat(side, axis=1)
    clean = rng.uniform(0, 255, (c, d * 3 // 5))[patches]
    return clean + rng.normal(0, 10, clean.shape)


def seconds(task, repeats=7, patience=1.5):
    """The least time of `repeats` calls, or of as many as start within `patience` seconds.

    Short calls go on for LEAST seconds, to outlast the other side's idle threads, which spin.
    """
    times = []
    while (len(times) < repeats and sum(times) < patience) or sum(times) < LEAST:
        start = perf_counter()
        task()
        times.append(perf_counter() - start)
    return min(times)


def per_iteration(fit, few, many):
    """The time of one iteration, free of set-up: the difference of two fits' times."""
    return (seconds(lambda: fit(many)) - seconds(lambda: fit(few))) / (many - few)


def warm_seconds(task, repeats=7):
    """`seconds` after a first call, which may have had to compile."""
    task()
    return seconds(task, repeats)
