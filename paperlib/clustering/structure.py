"""Which of many partitions the valleys in the data support, if any."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from sklearn.metrics.cluster import contingency_matrix

from paperlib.clustering.base import count_distinct
from paperlib.clustering.outliers import Flags
from paperlib.clustering.partitions import compact_partitions, curved_partitions, stretched
from paperlib.clustering.rows import Data, Labels
from paperlib.clustering.valleys import Landscape, curved_separation, straight_separation
from paperlib.compiled import Array

SAMPLE = 10_000  # rows to judge by
CURVED_SAMPLE = 5000
CURVED_MOST = 12  # clusters
CURVED_DIMENSION = 4.5  # in more, a ball holds too few rows to show a valley
MANY_LINKS, FEW_LINKS = 15, 6  # of each row in a graph
LONELY = 5  # times as far from their neighbours as 95% of rows
STRETCHED_MOST = 8  # clusters

# Depths of valleys, in standard errors.
DOUBTFUL = 1.7  # a cluster that is less separate counts against its partition
FAIR = 2.7  # more than this adds little to its partition's score
CLEAR = 3.3
NEEDED = 1.9  # by each of three or more clusters, to show that there are groups
NEEDED_BY_TWO = 2.5  # chance makes one valley more easily than several
NEEDED_ON_A_BAND = 3.8  # which offers many places for a chance neck


class Proposal(NamedTuple):
    """A partition of a landscape's rows, and how separate each of its clusters is."""

    shape: str
    labels: Labels
    separation: Array
    links: int = 0  # of each row in the graph behind a curved one
    ruling: bool | None = None  # whether it is real, if other evidence has settled that

    @property
    def score(self) -> float:
        """It rises with every separate cluster, and one deep valley cannot outweigh the rest."""
        gains = np.clip(self.separation - DOUBTFUL, -2, FAIR - DOUBTFUL)
        return float((gains + np.log(np.maximum(self.separation / FAIR, 1)) / 2).sum())

    @property
    def is_real(self) -> bool:
        """Are all the valleys deeper than chance makes them, or some of them far deeper?"""
        if self.ruling is not None:
            return self.ruling
        depths = self.separation
        needed = NEEDED_BY_TWO if len(depths) == 2 else NEEDED
        return bool(depths.min() >= needed or (depths.max() >= CLEAR and depths.mean() >= NEEDED))


class Sample(NamedTuple):
    """Some of the data's rows, in random order."""

    numbers: Labels
    rows: Array
    land: Landscape


def survey(X: Data, outliers: Flags, fewest: int, rng: Generator) -> Sample:
    """A sample without lonely rows, unless the `fewest` clusters cannot be had without them."""
    kept = rng.permutation(len(X))[: max(SAMPLE, 5 * fewest)]
    if count_distinct(X[kept], fewest) < fewest:  # all but a few rows are copies
        kept = np.r_[np.unique(X, axis=0, return_index=True)[1][:fewest], kept]
    rows = X[kept].astype(float)
    Z = rows / 2 - np.quantile(rows / 2, 0.5, axis=0, method="lower")  # halves never overflow
    sizes = abs(Z).max(axis=1)
    with np.errstate(over="ignore"):
        Z /= np.quantile(sizes[sizes > 0], 0.5, method="lower")
    land = Landscape(Z := unrounded(Z.clip(-1e100, 1e100), rng))
    usual = land.reach(3) <= LONELY * np.quantile(land.reach(3), 0.95, method="lower")
    usual &= ~outliers[kept]
    if usual.all() or count_distinct(Z[usual], fewest) < fewest:
        return Sample(kept, rows, land)
    return Sample(kept[usual], rows[usual], Landscape(Z[usual]))


def unrounded(Z: Array, rng: Generator) -> Array:
    """Spread counts and ratings over their rounding intervals, whose gaps are no valleys.

    A few rows that recur, such as an image's flat colours, are left as they are.
    """
    spread = Z.copy()
    for column in spread.T:
        steps = np.diff(np.unique(column))
        if not 0 < len(steps) < len(Z) / 2:
            continue
        step = np.quantile(steps, 0.5, method="lower")
        even = np.isclose(steps, step, rtol=0.01).sum()
        is_grid = even > len(steps) / 2 and step < 2.5 * column.std()  # not a rare value
        few = 2 * (len(steps) + 1)  # distinct rows
        if is_grid and (even >= 3 or count_distinct(Z, few + 1) > few):
            column += step * rng.uniform(-0.5, 0.5, len(Z))
    return spread


def best_proposal(
    land: Landscape, counts: Collection[int], shapes: Collection[str], rng: Generator
) -> Proposal:
    """The best supported partition into one of `counts` clusters, even if it is only a cut."""
    best = _best_of_any_shape(land, counts, shapes, rng)
    if best.is_real and best.separation.max() < NEEDED_ON_A_BAND:
        if len(best.labels) < len(land.Z):  # a curved partition of the first rows
            land = Landscape(land.Z[: len(best.labels)])
        if land.is_band() and len(land.touching(best.labels)) == len(best.separation):
            return best._replace(ruling=False)
    return best


def _best_of_any_shape(
    land: Landscape, counts: Collection[int], shapes: Collection[str], rng: Generator
) -> Proposal:
    ranked = sorted(_straight(land, counts, "elliptical" in shapes, rng), key=_merit, reverse=True)
    straight = _best_confirmed(land, ranked)
    dimension = land.dimensions(np.zeros(len(land.Z), np.int64))[0]
    if "curved" not in shapes or land.Z.shape[1] == 1 or dimension > CURVED_DIMENSION:
        return straight
    rivals = (rival for rival in _curved(land, counts, rng) if not _chips(rival, straight))
    curved = max(rivals, key=_merit, default=None)
    if curved is None:
        return straight
    if not curved.is_real:
        # Slices of two sparse rings have valleys between them, through the hole, yet cut both.
        # So have those of one ring, which are not confirmed: then it takes a far cleaner cut.
        slices, times = (straight, 2) if straight.is_real else (ranked[0], 12)
        sliced = slices.is_real and curved.separation.min() > 0 and _crosses(slices, curved)
        if sliced and times * land.links_cut(curved.labels) < land.links_cut(slices.labels):
            return curved._replace(ruling=True)
        return straight
    if not straight.is_real or len(shapes) == 1:
        return curved
    return curved if _follows_better(curved, straight) else straight


def _merit(proposal: Proposal) -> tuple[bool, float]:
    return proposal.is_real, proposal.score


def _best_confirmed(land: Landscape, ranked: list[Proposal]) -> Proposal:
    """The best straight proposal once confirmed, which is slow and can only lower its merit."""
    best = _confirmed(land, ranked[0])
    for proposal in ranked[1:]:
        if _merit(proposal) > _merit(best):
            best = max(best, _confirmed(land, proposal), key=_merit)
    return best


def _confirmed(land: Landscape, straight: Proposal) -> Proposal:
    """The proposal without the valleys that the rows on its borders do not bear out.

    A straight tube leaves a curved surface, and finds few rows however evenly they cover it.
    """
    labels, separation = straight.labels, straight.separation.copy()
    if not straight.is_real or not (land.is_flat(labels) or land.is_bent(labels)):
        return straight
    touching, on_border = land.touching(labels), curved_separation(land, labels).clip(0)
    separation[touching] = np.minimum(separation, on_border)[touching]
    return straight._replace(separation=separation)


def _chips(curved: Proposal, straight: Proposal) -> bool:
    """Does it only split clear clusters further, at necks that a sparse graph has by chance?"""
    return bool(
        curved.links == FEW_LINKS
        and curved.separation.min() < CLEAR <= straight.separation.min()
        and len(curved.separation) > len(straight.separation)
        and not _crosses(curved, straight)
    )


def _follows_better(curved: Proposal, straight: Proposal) -> bool:
    """Straight borders can gather a score by slicing curved clusters, so they need more proof."""
    if len(curved.separation) < CURVED_MOST - 2:  # or else the graph may have run out of clusters
        if (straight.separation < CLEAR).sum() > max(3, len(straight.separation) / 4):
            return True
        if _crosses(straight, curved):
            return 3 * curved.score > straight.score
    return curved.score > straight.score


def _crosses(one: Proposal, other: Proposal) -> bool:
    """Do the clusters of one reach across the borders of the other's?"""
    shared = contingency_matrix(one.labels[:CURVED_SAMPLE], other.labels[:CURVED_SAMPLE])
    return bool(shared.max(axis=1).sum() < 0.9 * shared.sum())


def _straight(
    land: Landscape, counts: Collection[int], stretch: bool, rng: Generator
) -> Iterator[Proposal]:
    n, d = land.Z.shape
    for labels in compact_partitions(land.Z, min(max(counts), max(n // 5, min(counts))), rng):
        if (c := labels.max() + 1) not in counts:
            continue
        yield Proposal("compact", labels, straight_separation(land, labels))
        if stretch and c <= STRETCHED_MOST and 1 < d <= n / 10:
            view, settled = stretched(land.Z, labels)
            if settled.max() + 1 == c:
                overfit = 5 * np.sqrt(d / n)  # the view was fitted to the rows that judge it
                yield Proposal(
                    "elliptical", settled, straight_separation(land, settled, view) - overfit
                )


def _curved(land: Landscape, counts: Collection[int], rng: Generator) -> Iterator[Proposal]:
    if len(land.Z) > CURVED_SAMPLE:
        land = Landscape(land.Z[:CURVED_SAMPLE])
    most = min(max(counts), max(CURVED_MOST, min(counts)))
    for links in (MANY_LINKS, FEW_LINKS) if len(land.Z) <= 2000 else (MANY_LINKS,):
        for labels, jump in curved_partitions(land.Z, most, links, rng):
            if labels.max() + 1 in counts:
                # A narrow neck parts clusters too. The fewer the links, the likelier one by chance.
                neck = np.clip(np.log(jump / 2), 0, np.log(links))
                yield Proposal("curved", labels, curved_separation(land, labels) + neck, links)
