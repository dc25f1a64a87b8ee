"""Random numbers for the rules, drawn in bulk.

The run's NumPy generator gives one number a call. So it only seeds each batch, which comes from
SplitMix64 (Steele, Lea and Flood 2014), whose numbers the processor can work out side by side.
"""

import numpy as np
from numba.np.random import generator_core
from numpy.random import Generator
from numpy.typing import NDArray

from paperlib.compiled import Array, kernel
from paperlib.compiled.pointers import INTERPRETED

Bytes = NDArray[np.int8]


def _next_in_python(source: np.random.BitGenerator) -> np.uint64:
    return np.uint64(source.ctypes.next_uint64(source.ctypes.state))


next_uint64 = _next_in_python if INTERPRETED else generator_core.next_uint64


@kernel
def _word(seed: np.uint64, i: int) -> np.uint64:
    """The 64 random bits at place i of a seed's sequence. The arithmetic wraps around."""
    z = np.add(seed, np.multiply(np.uint64(i + 1), np.uint64(0x9E3779B97F4A7C15)))
    z = np.multiply(z ^ (z >> np.uint64(30)), np.uint64(0xBF58476D1CE4E5B9))
    z = np.multiply(z ^ (z >> np.uint64(27)), np.uint64(0x94D049BB133111EB))
    return z ^ (z >> np.uint64(31))


@kernel
def uniform(rng: Generator, rows: int, columns: int) -> Array:
    """A matrix of uniform draws on [0, 1), of 32 random bits each."""
    half = (rows * columns + 1) // 2
    U, seed = np.empty(2 * half), next_uint64(rng.bit_generator)
    for i in range(half):
        word = _word(seed, i)
        U[2 * i] = 0.5 + np.int32(word) * 2.0**-32
        U[2 * i + 1] = 0.5 + np.int32(word >> np.uint64(32)) * 2.0**-32
    return U[: rows * columns].reshape(rows, columns)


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
    n = len(position)
    words, leg = np.empty((n + 7) // 8, np.uint64), np.zeros((3, n), np.int8)
    for done in range(0, steps, 8):
        seed = next_uint64(rng.bit_generator)
        for i in range(len(words)):
            words[i] = _word(seed, i)
        _eight_steps(words.view(np.int8), leg[0], leg[1], leg[2], steps - done)
        if done % 120 == 112 or done + 8 >= steps:  # a leg ends before its bytes can overflow
            for i in range(n):
                low[i] = min(low[i], np.int16(position[i] + leg[1, i]))
                high[i] = max(high[i], np.int16(position[i] + leg[2, i]))
                position[i] += leg[0, i]
            leg.fill(0)


@kernel
def _eight_steps(bits: Bytes, position: Bytes, low: Bytes, high: Bytes, remaining: int) -> None:
    for i in range(len(position)):
        at, least, most = position[i], low[i], high[i]
        for s in range(8):
            step = np.int8(s < remaining)
            at = np.int8(at + (step if np.int8(bits[i] << s) < 0 else np.int8(-step)))
            least, most = min(least, at), max(most, at)
        position[i], low[i], high[i] = at, least, most
