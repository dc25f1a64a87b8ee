"""Which of some fixed rows, the *nodes*, lie nearest to other rows."""

import numpy as np
from scipy.spatial import KDTree

from paperlib.clustering.arithmetic import fill_euclidean
from paperlib.clustering.rows import Labels, Units, to_blocks
from paperlib.clustering.threads import in_pieces, thread_limit
from paperlib.compiled import Array, in_place, kernel
from paperlib.compiled.lanes import below, least, load, matrix, store, stretches, total, zeros

FAR = 1e140  # where the padding lies. No coordinate may be beyond 1e100.
GROUP = 8  # rows that are measured together
BISECTIONS = 16


class Nodes:
    """The rows Z, laid out for measuring distances to them."""

    def __init__(self, Z: Array) -> None:
        self.Z = Z
        self._blocks = to_blocks(Z, None, Units(np.zeros(Z.shape[1]), 1.0))
        last = self._blocks[-1]
        last[0, last[-1] == 0] = FAR
        n, d = Z.shape
        tree_is_quicker = d <= 15 and n > min(100 * 4**d, 50_000)  # than trying every node
        self._tree = KDTree(Z) if tree_is_quicker else None

    def squared_distances(self, rows: Array) -> Array:
        """From each row to each node, and then to a few far nodes that pad the matrix."""
        r2 = np.empty((len(rows), self._blocks[:, 0].size))
        _measure(r2, self._blocks, np.ascontiguousarray(rows))
        return r2

    def nearest(self, rows: Array, k: int) -> tuple[Array, Labels]:
        """The distances and the numbers of each row's k nearest nodes (or of all), in order."""
        rows, k = np.ascontiguousarray(rows), min(k, len(self.Z))
        if self._tree is not None:
            threads = thread_limit() if len(rows) >= 1000 else 1
            return self._tree.query(rows, range(1, k + 1), workers=threads)
        r2, numbers = np.empty((len(rows), k)), np.zeros((len(rows), k), np.int64)

        def fill(part: slice) -> None:
            _fill_nearest(r2[part], numbers[part], self._blocks, rows[part])

        in_pieces(fill, len(rows), self._blocks.size)
        return np.sqrt(r2), numbers


@kernel
def _measure(r2: Array, blocks: Array, rows: Array) -> None:
    n = blocks.shape[2]
    some = matrix(len(rows), n)
    for b in range(len(blocks)):
        fill_euclidean(some, blocks[b][: rows.shape[1]], rows)
        for i in range(len(rows)):
            for j in stretches(n):
                store(r2, (i, b * n + j), load(some, (i, j)))


@kernel
def _fill_nearest(r2: Array, numbers: Labels, blocks: Array, rows: Array) -> None:
    """With the blocks stacked, the nodes lie in piles. Only the best piles are looked into."""
    count, _, n = blocks.shape
    every, lows = matrix(GROUP, count * n), matrix(1, n)[0]
    for i in range(len(rows)):
        if i % GROUP == 0:
            _measure(every, blocks, rows[i : i + GROUP])
        own = every[i % GROUP]
        for j in stretches(n):
            low = load(own, (j,))
            for b in range(1, count):
                low = least(low, load(own, (b * n + j,)))
            store(lows, (j,), low)
        bound = _bound(lows, r2.shape[1], r2[i - 1, -1] if i else lows[0])
        kept = 0
        for pile in range(n):
            if lows[pile] < bound:
                for b in range(count):
                    if own[b * n + pile] < bound:
                        kept = _insert(r2[i], numbers[i], kept, own[b * n + pile], b * n + pile)


@in_place
def _bound(values: Array, k: int, guess: float) -> float:
    """A number that at least k of the values are below, and few more; or infinity."""
    low, high = 0.0, np.inf
    for _ in range(BISECTIONS):
        under = zeros()
        for j in stretches(len(values)):
            under = under + below(load(values, (j,)), guess)
        low, high = (guess, high) if total(under) < k else (low, guess)
        if k <= total(under) <= k + 4:
            break
        guess = (low + high) / 2 if high < np.inf else 2 * guess + 1e-300
    return high


@in_place
def _insert(values: Array, numbers: Labels, kept: int, value: float, number: int) -> int:
    """Put a value in a sorted list of `kept`, and count them again. If full, it drops the last."""
    if kept == len(values) and value >= values[kept - 1]:
        return kept
    place = last = min(kept, len(values) - 1)
    while place > 0 and value < values[place - 1]:
        values[place], numbers[place] = values[place - 1], numbers[place - 1]
        place -= 1
    values[place], numbers[place] = value, number
    return last + 1
