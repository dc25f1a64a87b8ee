"""Evidence that clusters are separate: fewer rows between them than in either.

A cut through one cloud, whether round, flat or skewed, leaves no such valley.
"""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from paperlib.clustering.arithmetic import two_nearest
from paperlib.clustering.proximity import Nodes
from paperlib.clustering.rows import Labels
from paperlib.compiled import Array, kernel, rule

STEPS = 24  # bins from one centre to the other
WINDOWS = (12, 8, 4, 2)  # their widths, in bins
SHALLOW = 0.7  # of the density near the centres: a higher valley is none, however sure
HOLLOW = 2  # a centre is off its cluster if its rows are this much further than their neighbours
SHELL = 1.1  # ... and the centres lie inside a curved surface, if they typically are this much
PEAKED = 0.75  # ... and on peaks, if they are this much nearer
EVEN = 0.45  # the most that an even cloud's log density varies; chance alone gives 0.32
EVEN_BAND = 0.62  # ... and a band's, which may fade at its sides
SLENDER = 0.2  # the least slenderness of a band
BALLS = (2, 6, 18, 54)  # rows in a ball on a border
HANDICAP = 1.5  # standard errors, by which the densest of many such balls looks too dense
THREAD = 2.2  # standard errors that chance adds to a valley across a thread
BAND = 1.2  # ... and across a wider band
LINKS = 30  # neighbours of a row
NEIGHBOURS = 3  # of a cluster: those that it shares its longest borders with
PROBES = 40  # rows of a cluster at which its density is measured
CONTACTS = 60  # places on a border at which its density is measured


@rule
def depth(peak: float, valley: float) -> float:
    """By how many standard errors one count exceeds another: the root of the binomial deviance."""
    mean, deviance = (peak + valley) / 2, 0.0
    for count in (peak, valley):
        deviance += 2 * count * np.log(count / mean) if count > 0 else 0.0
    return np.sign(peak - valley) * np.sqrt(max(deviance, 0.0))


class Landscape:
    """Rows with their nearest neighbours. A row is its own first neighbour."""

    def __init__(self, Z: Array) -> None:
        self.Z, self.nodes = Z, Nodes(Z)
        self.distances, self.links = self.nodes.nearest(Z, LINKS + 1)

    def reach(self, rank: int) -> Array:
        """Each row's distance from its neighbour of that rank: short where rows are dense."""
        return self.distances[:, min(rank, self.distances.shape[1] - 1)]

    def dimensions(self, labels: Labels) -> Array:
        """In how many directions each cluster's neighbours spread, after Levina and Bickel."""
        furthest = self.distances[:, -1:] + 1e-300
        logs = -np.log(np.maximum(self.distances[:, 1:] / furthest, 1e-3)).mean(axis=1)
        return np.bincount(labels) / (np.bincount(labels, logs) * LINKS / (LINKS - 1) + 1e-9)

    def is_flat(self, labels: Labels) -> bool:
        """Are the clusters patches of a shell or an even cloud, with no peaks in them?"""
        to_rows = self.nodes.nearest(means(self.Z, labels), 10)[0].mean(axis=1)
        spacing = self.distances[:, 1:11].mean(axis=1)
        usual = np.array([np.median(spacing[labels == k]) for k in range(len(to_rows))])
        remoteness = np.median(to_rows / (usual + 1e-100))
        return bool(remoteness > (PEAKED if self.unevenness() < EVEN else SHELL))

    def is_band(self) -> bool:
        """Do the rows lie evenly along a strip or a ring?"""
        slender = self.Z.shape[1] > 1 and _slenderness(cdist(self.Z[:200], self.Z)) > SLENDER
        return slender and self.unevenness() < EVEN_BAND

    def unevenness(self) -> float:
        """The standard deviation of the log density at the rows."""
        dimension = self.dimensions(np.zeros(len(self.Z), np.int64))
        return float((dimension * np.log(self.reach(10) + 1e-100)).std())

    def is_bent(self, labels: Labels) -> bool:
        """Do most rows on a border lie to one side of the line between its two centres?"""
        V, near = means(self.Z, labels), labels[self.links[:, :11]]
        beyond = near[np.arange(len(near)), (near != labels[:, None]).argmax(axis=1)]
        borders = np.sort([labels, beyond], axis=0).T[labels != beyond]
        rows, aside = self.Z[labels != beyond], 0
        for a, b in np.unique(borders, axis=0):
            offsets, line = rows[(borders == (a, b)).all(axis=1)] - V[a], V[b] - V[a]
            offsets -= np.outer(offsets @ line, line) / (line @ line + 1e-100)
            if len(offsets) >= 10 and (offsets.mean(axis=0) ** 2).sum() > offsets.var(axis=0).sum():
                aside += len(offsets)
        return aside > len(rows) / 2

    def touching(self, labels: Labels) -> Labels:
        """The clusters that are joined to another by a link to a row's five nearest neighbours."""
        near = labels[self.links[:, :6]]
        return np.unique(near[(near != labels[:, None]).any(axis=1)])

    def links_cut(self, labels: Labels) -> float:
        """The share of links to the ten nearest neighbours that cross a border.

        The labels may be those of the first rows only.
        """
        ends = self.links[: len(labels), 1:11]
        return float((labels.take(ends, mode="clip") != labels[:, None])[ends < len(labels)].mean())


def straight_separation(land: Landscape, labels: Labels, Z: Array | None = None) -> Array:
    """For each cluster, the shallowest valley on the lines from its centre to its neighbours'.

    Each row is measured from a centre that was computed without it, or many features would part
    any two halves of a cloud. Z gives the rows in other coordinates.
    """
    nodes = land.nodes if Z is None else Nodes(Z)
    sizes, V, rows = np.bincount(labels), means(nodes.Z, labels), np.arange(len(labels))
    members = np.split(labels.astype(np.int16).argsort(kind="stable"), sizes.cumsum()[:-1])
    D, lengths = nodes.squared_distances(V), cdist(V, V, "sqeuclidean")
    own = D[labels, rows] * (sizes / np.maximum(sizes - 1, 1))[labels] ** 2
    D[labels, rows] = np.inf
    seconds = np.zeros((len(V), len(V)))  # how many rows of each cluster lean towards each other
    np.add.at(seconds, (labels, two_nearest(D)[0, rows].astype(int)), 1.0)
    neighbours = (seconds > 0) & (np.argsort(-seconds).argsort() < NEIGHBOURS)
    D[labels, rows] = own
    depths = np.full((len(V), len(V)), np.inf)
    for a, b in np.argwhere(np.triu(neighbours | neighbours.T)).tolist():
        pair = np.concatenate([members[a], members[b]])
        counts = _profile(D[a, : len(rows)], D[b, : len(rows)], lengths[a, b], pair)
        depths[a, b] = depths[b, a] = _deepest(counts)
    separation = depths.min(axis=1)

    # The line between the centres of two arcs of one ring runs through a valley too.
    to_rows = land.nodes.nearest(V if Z is None else means(land.Z, labels), 5)[0][:, -1]
    reach = land.reach(5).copy()  # a column is slow to pick from
    usual = np.array([np.sort(reach[member])[len(member) // 2] for member in members])
    hollow = (to_rows > HOLLOW * usual) & (usual > 0)
    return np.where(hollow, np.minimum(separation, 0), separation)


@kernel
def _profile(Da: Array, Db: Array, length: float, pair: Labels) -> Array:
    """A histogram of all rows in a tube through two centres, which lie at 1/4 and 3/4 of it.

    Da, Db and length are squared distances. The tube is wide enough for most rows of the pair, and
    for most of those halfway between the centres, which on an arc lie to one side.
    """
    along, across = _in_tube(Da[pair], Db[pair], length)
    width = across.mean() + across.std() + 1e-9 * length
    halfway = across[np.abs(along - 0.5) < 0.15]
    if len(halfway) >= 20:
        width = max(width, halfway.mean() + halfway.std())
    bins, counts = np.empty(len(Da), np.int32), np.zeros(2 * STEPS)
    for j in range(len(Da)):  # apart from the counting, so that it vectorises
        x, r2 = _in_tube(Da[j], Db[j], length)
        bins[j] = (x + 0.5) * STEPS if r2 <= width and -0.5 <= x < 1.499 else -1
    for number in bins:
        if number >= 0:
            counts[number] += 1
    return counts


@kernel
def _in_tube(Da: Any, Db: Any, length: float) -> tuple[Any, Any]:
    """How far along from centre a (0) to centre b (1), and the squared distance from their line."""
    along = (Da - Db + length) * (0.5 / length)
    return along, Da - along * along * length


@rule
def _deepest(counts: Array) -> float:
    """The deepest that a window near the middle lies below the fullest on either side of it."""
    deepest = 0.0
    for width in WINDOWS:
        luck = 0 if width == WINDOWS[0] else 1  # narrow windows get many more tries
        sums = np.array([counts[i : i + width].sum() for i in range(len(counts) - width + 1)])
        at_a, at_b = (STEPS - width) // 2, (3 * STEPS - width) // 2  # the centres' windows
        for i in range(width, len(sums) - width):
            if abs(i + width / 2 - STEPS) <= STEPS / 5:
                peak = min(sums[: i - width + 1].max(), sums[i + width :].max())
                if sums[i] <= SHALLOW * min(sums[at_a - 1 : i].max(), sums[i : at_b + 2].max()):
                    deepest = max(deepest, depth(peak, sums[i]) - luck)
    return deepest


def curved_separation(land: Landscape, labels: Labels) -> Array:
    """For each cluster, the shallowest valley at any of its borders, whatever their shape.

    A ball at a border's densest place is compared with balls of that size in the two clusters.
    """
    Z, c = land.Z, labels.max() + 1
    starts, ranks = np.nonzero(labels[land.links] != labels[:, None])
    ends = land.links[starts, ranks]
    borders = np.sort([labels[starts], labels[ends]], axis=0).T @ [c, 1]
    # The densest places are likeliest on short links between crowded rows.
    order = np.argsort(land.distances[starts, ranks] + land.reach(10)[[starts, ends]].sum(axis=0))
    clusters = [Z[labels == k] for k in range(c)]
    inside = [cdist(rows[:: -(-len(rows) // PROBES)], rows) for rows in clusters]
    slenderness = [_slenderness(distances) for distances in inside]
    balls = np.array([count for count in BALLS if count < len(Z)])
    separation = np.full(c, np.inf)
    for border in np.unique(borders):
        a, b = divmod(border, c)
        contacts = order[borders[order] == border][:CONTACTS]
        places = (Z[starts[contacts]] + Z[ends[contacts]]) / 2
        radii = land.nodes.nearest(places, balls[-1])[0].min(axis=0)[balls - 1]
        deepest = max(
            depth(min(_crowd(inside[a], radius), _crowd(inside[b], radius)), float(count))
            for count, radius in zip(balls, radii, strict=True)
        )
        deepest += HANDICAP - BAND * min(slenderness[a], slenderness[b])
        separation[[a, b]] = np.minimum(separation[[a, b]], deepest)
    for k in np.flatnonzero(np.isinf(separation)):  # it touches no other: the ball is empty
        gap = Nodes(Z[labels != k]).nearest(clusters[k], 1)[0].min()
        separation[k] = depth(_crowd(inside[k], gap), 0.0)
    # One chance gap breaks a thread, whereas it takes a row of them to part a sheet.
    return separation - THREAD * np.clip(2 * (1.9 - land.dimensions(labels)), 0, 1)


def _slenderness(distances: Array) -> float:
    """1 for a band, where four times the rows need four times the radius; 0 for a disc."""
    near, far = np.quantile(np.sort(distances), [0.1, 0.4], axis=1).mean(axis=1)
    return float(np.clip(far / near - 2.4, 0, 1)) if near else 0.0


def _crowd(distances: Array, radius: float) -> float:
    """The number of other rows within the radius, in a fairly dense part of a cluster."""
    counts = np.sort((distances <= radius).sum(axis=1))
    return float(counts[int(0.8 * len(counts))] - 1)


@kernel
def means(Z: Array, labels: Labels) -> Array:
    """Each cluster's mean row."""
    sums, sizes = np.zeros((labels.max() + 1, Z.shape[1])), np.zeros((labels.max() + 1, 1))
    for j, k in enumerate(labels):
        sizes[k, 0] += 1
        for f in range(Z.shape[1]):
            sums[k, f] += Z[j, f]
    return sums / sizes
