"""Noise in an image: how much there is, and how neighbouring pixels remove it.

An image here is a stack of planes, one for each channel, and `inside` marks the pixels that count.
"""

from itertools import product

import numpy as np
from numpy.typing import NDArray

Planes = NDArray[np.float32]  # channels × the image's shape
Mask = NDArray[np.bool_]
Positions = NDArray[np.intp]  # a row for each axis, a column for each pixel

REACH = 3.0  # in units of the noise: a step much higher than this is an edge
QUIET = 1 / 30  # of the gap between centres: so little noise changes no label
MAX_PASSES = 8


def noise_level(planes: Planes, inside: Mask, at: Positions) -> float:
    """The noise's standard deviation (its length, over the channels), judged at some pixels.

    The bend `before - 2·pixel + after` cancels any even slope, and has six times the noise's
    variance. Its median size ignores edges, which are few.
    """
    pixels = pixels_at(planes, at)
    values, counts = np.unique(pixels.sum(axis=0), return_counts=True)
    blank = values[counts.argmax()]  # the commonest may be padding or glare, which has no noise
    bends = []
    for step in np.eye(inside.ndim, dtype=int):
        before, has_before = beside(planes, inside, at, -step)
        after, has_after = beside(planes, inside, at, step)
        three = np.array([before, pixels, after])
        usable = has_before & has_after & (three.sum(axis=1) != blank).all(axis=0)
        bends.append(np.diff(three, 2, axis=0)[0].compress(usable, axis=1))
    sizes = np.sort(abs(np.hstack(bends))).astype(float)  # sorted, for a quick median
    if not sizes.size:
        return 0.0
    return float(np.linalg.norm(np.median(sizes, axis=1)) / (0.6745 * np.sqrt(6)))


def specks(planes: Planes, inside: Mask, at: Positions, height: float) -> Mask:
    """Which pixels differ by over `height` from all their neighbours, or all but one of several?"""
    pixels, alike, unlike = pixels_at(planes, at).astype(float), 0, 0
    for step in product((-1, 0, 1), repeat=inside.ndim):
        if any(step):
            neighbours, exists = beside(planes, inside, at, np.array(step))
            differs = np.linalg.norm(neighbours - pixels, axis=0) > height
            alike, unlike = alike + (exists & ~differs), unlike + (exists & differs)
    return np.logical_and(alike < 2, unlike > 2 * alike)


def pixels_at(planes: Planes, at: Positions) -> Planes:
    """`planes[:, *at]`, but quicker, and with each channel in one piece."""
    numbers = np.ravel_multi_index(tuple(at), planes.shape[1:])
    return planes.reshape(len(planes), -1).take(numbers, axis=1)


def beside(planes: Planes, inside: Mask, at: Positions, step: Positions) -> tuple[Planes, Mask]:
    """The pixels that lie one `step` from `at`, and which of them are in the image and its mask."""
    wanted = at + step[:, None]
    nearest = wanted.clip(0, np.array(inside.shape)[:, None] - 1)
    return pixels_at(planes, nearest), (nearest == wanted).all(axis=0) & inside[*nearest]


def blend(planes: Planes, inside: Mask, reach: float = np.inf) -> None:
    """Along each axis in turn, move neighbours a third of the way towards each other, in place.

    That makes every pixel the mean of its 3 × 3 (× 3) block. A step between two pixels counts with
    the weight exp(-step² / reach²), so a finite `reach` spares the edges (Perona and Malik 1990).
    """
    for axis in range(inside.ndim):
        first = (slice(None),) * axis + (slice(None, -1),)
        second = (slice(None),) * axis + (slice(1, None),)
        flow = planes[:, *second] - planes[:, *first]
        weight = (inside[first] & inside[second]) * np.float32(1 / 3)
        if reach < np.inf:
            with np.errstate(over="ignore"):  # a step too high to square has weight 0
                weight *= np.exp(-sum((channel / reach) ** 2 for channel in flow))
        flow *= weight
        planes[:, *first] += flow
        planes[:, *second] -= flow


def denoise(planes: Planes, inside: Mask, noise: float, gap: float) -> int:
    """Blend in place until the noise is small beside the `gap`; returns the number of passes."""
    passes = 0
    while noise > QUIET * gap and passes < MAX_PASSES:
        blend(planes, inside, REACH * noise)
        noise, passes = noise / 2, passes + 1  # a pass about halves it
    return passes


def vote(U: Planes, inside: Mask) -> None:
    """Multiply each membership by the square of its mean over the neighbours, and normalise again.

    This is the rule of Chuang et al. (2006), in place. It cannot turn a pixel that is sure.
    """
    for u in U:
        support = u[None].copy()
        blend(support, inside)
        u *= support[0] ** 2
    U /= np.where(inside, U.sum(axis=0), 1)
