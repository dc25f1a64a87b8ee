"""Which of many partitions the valleys in the data support, if any."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from sklearn.metrics.cluster import contingency_matrix

from paperlib.clustering.partitions import compact_partitions, curved_partitions
from paperlib.clustering.rows import Data, Labels
from paperlib.clustering.valleys import Landscape, curved_separation, straight_separation
from paperlib.compiled import Array

SAMPLE = 10_000  # rows to judge by
CURVED_SAMPLE = 5000
CURVED_MOST = 12  # clusters
CURVED_DIMENSION = 4.5  # in more, a ball holds too few rows to show a valley
LONELY = 5  # times as far from their neighbours as 95% of rows

# Depths of valleys, in standard errors.
DOUBTFUL = 1.7  # a cluster that is less separate counts against its partition
CLEAR = 3.3  # one such cluster shows that there are groups
NEEDED_BY_TWO = 2.2  # chance makes one valley more easily than the several that more clusters need


class Proposal(NamedTuple):
    """A partition of a landscape's rows, and how separate each of its clusters is."""

    shape: str
    labels: Labels
    separation: Array
    links: int = 0  # of each row in the graph behind a curved one

    @property
    def score(self) -> float:
        """It rises with every separate cluster, and no one deep valley can outweigh the rest."""
        return float(np.clip(self.separation - DOUBTFUL, -2, CLEAR - DOUBTFUL).sum())

    @property
    def is_real(self) -> bool:
        needed = NEEDED_BY_TWO if len(self.separation) == 2 else DOUBTFUL
        return bool(self.separation.min() >= needed or self.separation.max() >= CLEAR)


def survey(X: Data, rng: Generator) -> tuple[Labels, Landscape]:
    """A sample of the rows in random order, without lonely ones: their numbers and landscape."""
    kept = rng.permutation(len(X))[:SAMPLE]
    Z = X[kept] / 2 - np.quantile(X[kept] / 2, 0.5, axis=0, method="lower")  # halves never overflow
    sizes = abs(Z).max(axis=1).astype(float)
    scale = np.quantile(sizes[sizes > 0], 0.5, method="lower")
    with np.errstate(over="ignore"):
        Z = unrounded(np.clip(Z.astype(float) / scale, -1e12, 1e12), rng)
    land = Landscape(Z)
    usual = land.reach(3) <= LONELY * np.quantile(land.reach(3), 0.95, method="lower")
    if usual.all() or not np.ptp(Z[usual], axis=0).any():
        return kept, land
    return kept[usual], Landscape(Z[usual])


def unrounded(Z: Array, rng: Generator) -> Array:
    """Spread counts and ratings over their rounding intervals, whose gaps are no valleys.

    A few rows that recur, such as an image's flat colours, are left as they are.
    """
    distinct, spread = len(np.unique(Z, axis=0)), Z.copy()
    for column in spread.T:
        steps = np.diff(np.unique(column))
        if not 0 < len(steps) < len(Z) / 2:
            continue
        step = np.quantile(steps, 0.5, method="lower")
        even = np.isclose(steps, step, rtol=0.01).sum()
        if (even >= 3 or distinct > 2 * (len(steps) + 1)) and even > len(steps) / 2:
            column += step * rng.uniform(-0.5, 0.5, len(Z))
    return spread


def best_proposal(
    land: Landscape, counts: Collection[int], shapes: Collection[str], rng: Generator
) -> Proposal | None:
    """The best supported partition into one of `counts` clusters, even if it is only a cut."""

    def best(proposals: Iterator[Proposal]) -> Proposal | None:
        allowed = [p for p in proposals if len(p.separation) in counts]
        return max(allowed, key=lambda p: (p.is_real, p.score), default=None)

    straight = best(_straight(land, counts, rng))
    if "curved" not in shapes or land.Z.shape[1] == 1 or land.dimension() > CURVED_DIMENSION:
        return straight
    curved = best(_curved(land, counts, rng))
    if curved is None or not curved.is_real:
        return straight
    if straight is None or not straight.is_real or len(shapes) == 1:
        return curved
    # Straight borders may add to the gaps that the graph found, but not run across them.
    shared = contingency_matrix(straight.labels[:CURVED_SAMPLE], curved.labels)
    across = shared.max(axis=1).sum() < 0.9 * shared.sum()
    return curved if curved.score * (3 if across else 1) > straight.score else straight


def _straight(land: Landscape, counts: Collection[int], rng: Generator) -> Iterator[Proposal]:
    most = min(max(counts), max(len(land.Z) // 5, min(counts)))
    for labels in compact_partitions(land.Z, most, rng):
        if labels.max() + 1 in counts:
            yield Proposal("compact", labels, straight_separation(land, labels))


def _curved(land: Landscape, counts: Collection[int], rng: Generator) -> Iterator[Proposal]:
    if len(land.Z) > CURVED_SAMPLE:
        land = Landscape(land.Z[:CURVED_SAMPLE])
    most = min(max(counts), max(CURVED_MOST, min(counts)))
    for links in (15, 6) if len(land.Z) <= 2000 else (15,):
        for labels in curved_partitions(land.Z, most, links, rng):
            if labels.max() + 1 in counts:
                yield Proposal("curved", labels, curved_separation(land, labels), links)
