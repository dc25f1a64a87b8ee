"""Data as the engine takes it: in standard units, cut into blocks, shared among threads."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from math import frexp, isqrt, prod
from typing import Any, NamedTuple, TypeVar

import numba
import numpy as np
from numpy.typing import NDArray

from paperlib.clustering.arithmetic import two_nearest
from paperlib.clustering.compiling import Model
from paperlib.clustering.equations import fill_distances, memberships, to_dissimilarities
from paperlib.clustering.models import Euclidean
from paperlib.compiled import Array, kernel
from paperlib.compiled.lanes import matrix

Data = NDArray[Any]  # n × d, of any real type
Labels = NDArray[np.int64]
Result = TypeVar("Result")
BLOCK = 256  # rows: enough to vectorise, few enough to stay in the processor's cache
_GRAIN = 2**23  # operations, about half a millisecond: less is not worth a thread


class Units(NamedTuple):
    """An origin amid the data and a power of two, which make results independent of both."""

    origin: Array
    scale: float

    @classmethod
    def of(cls, X: Data) -> "Units":
        some = np.sort(X[:: max(1, len(X) // 100)], axis=0)
        _, exponent = frexp(max(-float(X.min()), float(X.max())))
        return cls(some[len(some) // 2].astype(float), 2.0 ** min(max(exponent, -1000), 1000))

    def standard(self, X: Data) -> Array:
        return np.ascontiguousarray((X - self.origin) / self.scale, dtype=float)

    def original(self, V: Array) -> Array:
        return self.origin + V * self.scale


def in_pieces(task: Callable[[slice], Result], count: int, cost: int) -> list[Result]:
    """Run `task` on slices of `count` items, each item of about `cost` operations.

    The slices never depend on the number of threads, and so neither do sums over the results.
    """
    pieces = min(count, 2 ** isqrt(count * cost // _GRAIN).bit_length())
    if pieces <= 1:
        return [task(slice(0, count))]
    cuts = [count * i // pieces for i in range(pieces + 1)]
    return list(_threads(os.getpid()).map(task, map(slice, cuts, cuts[1:])))


@cache
def _threads(_process: int) -> ThreadPoolExecutor:
    """One pool for each process, since a forked child inherits no threads."""
    return ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


def aligned(*shape: int) -> Array:
    """An empty array that starts on a cache line."""
    room = np.empty(prod(shape) + 8)
    return room[-room.ctypes.data % 64 // 8 :][: prod(shape)].reshape(shape)


def to_blocks(X: Data, w: Array | None, units: Units, longest: int = BLOCK) -> Array:
    """Blocks of (d + 1) × length: the features, then the weights. Padding has weight 0."""
    n, d = X.shape
    count = -(-n // (longest if d < 150 else 96))
    length = 32 * -(-n // (32 * count))
    blocks = aligned(-(-n // length), d + 1, length)

    def fill(part: slice) -> None:
        rows = slice(part.start * length, part.stop * length)
        some = _floats(X[rows])
        _fill(blocks[part], some, np.ones(len(some)) if w is None else _floats(w[rows]), *units)

    in_pieces(fill, len(blocks), 16 * blocks[0].size)
    return blocks


def assign(
    X: Data, units: Units, V: Array, model: Model, soft: bool = True
) -> tuple[Labels, Array]:
    """Each row's nearest centre and, if `soft`, its memberships (n × c). V is standard."""
    labels, U = np.empty(len(X), np.int64), np.empty((len(X), len(V) if soft else 0))
    in_pieces(
        lambda part: _assign(labels[part], U[part], _floats(X[part]), *units, V, model),
        len(X),
        (len(V) + 8) * (X.shape[1] + 16),
    )
    return labels, U


def nearest(X: Data, units: Units, V: Array) -> tuple[Labels, Array]:
    """Each row's nearest centre, and the squared distance to it in standard units."""
    labels, squared = assign(X, units, V, Euclidean(2.0), soft=False)[0], np.empty(len(X))

    def measure(part: slice) -> None:
        offset = units.standard(X[part]) - V[labels[part]]
        squared[part] = np.einsum("ij,ij->i", offset, offset)

    in_pieces(measure, len(X), 64 * X.shape[1])
    return labels, squared


def _floats(X: Data) -> Array:
    return np.require(X, float, ["C", "W", "A"])


@kernel
def _transpose(block: Array, X: Array, origin: Array, scale: float) -> None:
    for j in range(len(X)):
        for f in range(X.shape[1]):
            block[f, j] = (X[j, f] - origin[f]) * (1 / scale)


@kernel
def _fill(blocks: Array, X: Array, w: Array, origin: Array, scale: float) -> None:
    count, height, length = blocks.shape
    for b in range(count):
        start = b * length
        used = min(length, len(X) - start)
        _transpose(blocks[b], X[start : start + used], origin, scale)
        for j in range(used):
            blocks[b, height - 1, j] = w[start + j]
        for f in range(height):
            for j in range(used, length):
                blocks[b, f, j] = 0.0


@kernel
def _assign(
    labels: Labels,
    U: Array,
    X: Array,
    origin: Array,
    scale: float,
    V: Array,
    model: Model,
) -> None:
    block, squared = matrix(X.shape[1], BLOCK), matrix(len(V), BLOCK)
    block.fill(0.0)
    for start in range(0, len(X), BLOCK):
        used = min(BLOCK, len(X) - start)
        _transpose(block, X[start : start + used], origin, scale)
        fill_distances(model, squared, block, V)
        closest = two_nearest(squared)[0]  # not from the kernel, which saturates far away
        for j in range(used):
            labels[start + j] = closest[j]
        if U.size:
            to_dissimilarities(model, squared)
            shares = memberships(squared, model.m)
            for j in range(used):
                for k in range(len(V)):
                    U[start + j, k] = shares[k, j]
