"""Data as the engine takes it: in standard units, and cut into blocks."""

from math import frexp, prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from paperlib.clustering.arithmetic import two_nearest
from paperlib.clustering.compiling import Model
from paperlib.clustering.equations import fill_distances, memberships, to_dissimilarities
from paperlib.clustering.models import Euclidean
from paperlib.clustering.threads import in_pieces
from paperlib.compiled import Array, in_place, kernel
from paperlib.compiled.lanes import PADDING, matrix

Data = NDArray[Any]  # n × d, of any real type
Labels = NDArray[np.int64]
BLOCK = 240  # rows: enough to vectorise, few enough to stay in the processor's cache
WIDE, SHORT_BLOCK = 250, 112  # beyond so many features, so many rows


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


def aligned(*shape: int) -> Array:
    """An empty array that starts on a cache line."""
    room = np.empty(prod(shape) + 8)
    return room[-room.ctypes.data % 64 // 8 :][: prod(shape)].reshape(shape)


def to_blocks(X: Data, w: Array | None, units: Units) -> Array:
    """Blocks of (d + 1) × length: the features, then the weights. Padding has weight 0."""
    n, d = X.shape
    count = -(-n // (BLOCK if d <= WIDE else SHORT_BLOCK))
    length = PADDING * -(-n // (PADDING * count))
    length += PADDING * (length % 64 == 0)  # or a column would crowd into one corner of the cache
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
    labels, _, U = _classify(X, units, V, model, 0, len(V) if soft else 0)
    return labels, U


def nearest(X: Data, units: Units, V: Array) -> tuple[Labels, Array]:
    """Each row's nearest centre, and the squared distance to it in standard units."""
    labels, r2, _ = _classify(X, units, V, Euclidean(2.0), 1, 0)
    return labels, r2.ravel()


def nearest_others(V: Array) -> tuple[Array, Labels]:
    """Each centre's distance from the nearest other, and the number of that other."""
    gaps = cdist(V, V)
    np.fill_diagonal(gaps, np.inf)
    return gaps.min(axis=1), gaps.argmin(axis=1)


def _classify(
    X: Data, units: Units, V: Array, model: Model, *columns: int
) -> tuple[Labels, Array, Array]:
    """Labels, least squared distances and memberships. What has no `columns` is not computed."""
    labels, (r2, U) = np.empty(len(X), np.int64), (np.empty((len(X), k)) for k in columns)

    def fill(part: slice) -> None:
        _assign(labels[part], r2[part], U[part], _floats(X[part]), *units, V, model)

    in_pieces(fill, len(X), (len(V) + 8) * (X.shape[1] + 16))
    return labels, r2, U


def _floats(X: Data) -> Array:
    return np.require(X, float, ["C", "W", "A"])


@in_place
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
    r2: Array,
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
        found = two_nearest(squared)  # not from the kernel, which saturates far away
        for j in range(used):
            labels[start + j] = found[0, j]
        for j in range(used if r2.size else 0):
            r2[start + j, 0] = found[1, j]
        if U.size:
            to_dissimilarities(model, squared)
            shares = memberships(squared, model.m)
            part = U[start : start + used]
            for j in range(used):
                for k in range(len(V)):
                    part[j, k] = shares[k, j]
