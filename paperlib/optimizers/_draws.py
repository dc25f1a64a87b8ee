"""Random numbers for the rules, drawn in bulk from the run's NumPy generator."""

import numpy as np
from numba.np.random import generator_core
from numpy.random import Generator
from numpy.typing import NDArray

from paperlib.compiled import Array, kernel
from paperlib.compiled.pointers import INTERPRETED


def _next_in_python(source: np.random.BitGenerator) -> np.uint64:
    return np.uint64(source.ctypes.next_uint64(source.ctypes.state))


next_uint64 = _next_in_python if INTERPRETED else generator_core.next_uint64


@kernel
def _words(rng: Generator, count: int) -> NDArray[np.uint64]:
    words, source = np.empty(count, np.uint64), rng.bit_generator
    for i in range(count):
        words[i] = next_uint64(source)
    return words


@kernel
def uniform(rng: Generator, rows: int, columns: int) -> Array:
    """A matrix of uniform draws on [0, 1), of 32 random bits each."""
    U, source = np.empty(rows * columns + 1), rng.bit_generator
    for i in range((rows * columns + 1) // 2):
        word = next_uint64(source)
        U[2 * i] = np.uint32(word) * 2.0**-32
        U[2 * i + 1] = np.uint32(word >> np.uint64(32)) * 2.0**-32
    return U[:-1].reshape(rows, columns)


@kernel
def distinct(U: Array, n: int) -> NDArray[np.int64]:
    """Turn each row of uniform draws into as many different integers below n."""
    pool, picks = np.arange(n), np.empty(U.shape, np.int64)
    for i in range(len(U)):
        for k in range(U.shape[1]):  # the first steps of a shuffle
            other = k + int(U[i, k] * (n - k))
            pool[k], pool[other] = pool[other], pool[k]
            picks[i, k] = pool[k]
    return picks


@kernel
def walk_fractions(rng: Generator, rows: int, columns: int, t: int, T: int) -> Array:
    """(W_t - min W)/(max W - min W) for a matrix of independent ±1 walks W of T steps from 0."""
    n = rows * columns  # 16 bits hold ten standard deviations of the longest walk allowed
    position, low, high = np.zeros(n, np.int16), np.zeros(n, np.int16), np.zeros(n, np.int16)
    _walk(rng, position, low, high, t)
    at_t = position.copy()
    _walk(rng, position, low, high, T - t)
    fractions = np.empty(n)
    for i in range(n):
        fractions[i] = (at_t[i] - low[i]) / (high[i] - low[i])
    return fractions.reshape(rows, columns)


@kernel
def _walk(
    rng: Generator,
    position: NDArray[np.int16],
    low: NDArray[np.int16],
    high: NDArray[np.int16],
    steps: int,
) -> None:
    """Advance all walks side by side, one random bit a step, noting each one's extremes."""
    for remaining in range(steps, 0, -16):
        bits = _words(rng, (len(position) + 3) // 4).view(np.uint16)
        for i in range(len(position)):
            moved = least = most = np.int16(0)
            for s in range(16):
                step = np.int16(s < remaining)
                moved = np.int16(moved + (step if np.int16(bits[i] << s) < 0 else np.int16(-step)))
                least, most = min(least, moved), max(most, moved)
            low[i] = min(low[i], np.int16(position[i] + least))
            high[i] = max(high[i], np.int16(position[i] + most))
            position[i] += moved
