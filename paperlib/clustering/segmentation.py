"""Fuzzy c-means for images and volumes, with the help of neighbours and under uneven lighting."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import pdist
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from paperlib.checks import Seed, flag, generator, whole_number
from paperlib.clustering.base import as_bytes, count_distinct
from paperlib.clustering.fcm import FuzzyCMeans
from paperlib.clustering.lighting import fit_gain
from paperlib.clustering.neighbours import (
    REACH,
    Mask,
    Planes,
    Positions,
    denoise,
    noise_level,
    pixels_at,
    specks,
    vote,
)
from paperlib.clustering.rows import Units
from paperlib.clustering.sampling import coreset
from paperlib.compiled import Array

MAX_SEGMENTS = 100
MAX_VALUES = 2_000_000_000  # pixels × (channels + clusters): 8 GB
SAMPLE = 10_000  # pixels that the centres and the gain are fitted to
RARE = 1 / 400  # of the pixels: a rarer value may be a stray, and is favoured no further
CHUNK = 2**16  # pixels whose memberships are computed at once


@dataclass(frozen=True)
class Segmentation:
    """What `segment` found. The arrays have the image's shape, without its channel axis.

    Attributes
    ----------
    labels : from 0, the darkest segment; -1 outside the mask.
    membership : in single precision, with the segments on a last axis; 0 outside the mask.
    centers : segments × channels, in the image's units where the gain is 1.
    gain : `image / gain` is evenly lit. Its geometric mean is about 1, and it is 1 outside.
    noise, passes : the noise's estimated standard deviation, in the image's units (its length, over
        the channels), and the passes of smoothing.
    """

    labels: NDArray[np.int64] = field(repr=False)
    membership: NDArray[np.float32] = field(repr=False)
    centers: Array
    gain: Array = field(repr=False)
    noise: float
    passes: int


def segment(
    image: ArrayLike,
    n_clusters: int,
    *,
    mask: ArrayLike | None = None,
    channel_axis: int | None = None,
    neighbors: bool = True,
    lighting: bool = True,
    estimator: Any = None,
    random_state: Seed = None,
) -> Segmentation:
    """Divide a 2-D or 3-D image into `n_clusters` fuzzy segments, by brightness or colour.

    The centres are fitted to about 10,000 pixels, favouring unusual colours and leaving out lone
    specks. An image with exactly `n_clusters` colours comes back as it is.

    Parameters
    ----------
    mask : of the image's shape without channels, and true (or non-zero) where pixels count. The
        hidden pixels of a masked array never count. A NaN or an infinity that counts is an error.
    channel_axis : the axis of colours or other channels, usually -1; None for a grey image.
        Channels are not scaled, so give them comparable units.
    neighbors : smooth the image as far as its noise requires, and let neighbours settle doubts.
    lighting : divide by a smooth gain, if that clearly tightens the segments.
    estimator : what clusters the corrected pixels; by default `FuzzyCMeans()`.
    random_state : a seed or a generator.
    """
    c = whole_number("n_clusters", n_clusters, 1, MAX_SEGMENTS)
    neighbors, lighting = flag("neighbors", neighbors), flag("lighting", lighting)
    rng = generator("random_state", random_state)
    estimator = FuzzyCMeans() if estimator is None else estimator
    if not has_fit_parameter(estimator, "sample_weight"):
        raise ValueError(f"estimator must be a fuzzy clusterer that takes weights: {estimator!r}")
    values, inside = _checked(image, mask, channel_axis, c)
    planes, units = _standard_planes(values, inside)
    at, w = _sample(planes, inside, c, rng)
    offset = units.origin / units.scale

    def pixels(at: Positions) -> Array:
        """Rows in the image's own proportions, in which 0 is black, but of a size near 1."""
        return np.add(pixels_at(planes, at).T, offset, order="C")

    if (distinct := count_distinct(pixels(at), c)) < c:
        raise ValueError(f"n_clusters={c} is more than the image's {distinct} distinct values")
    rough = _rough_fit(pixels(at), w, c, rng)
    noise, passes = min(noise_level(planes, inside, at), c * rough.scatter), 0

    gain = np.ones(inside.shape)
    if c > 1 and count_distinct(pixels(at), c + 1) > c:  # flat colours need no mending
        if neighbors:
            sound = ~specks(planes, inside, at, max(rough.gap / 2, REACH * noise))
            if count_distinct(pixels(at)[sound], c) >= c:
                at, w = at[:, sound], w[sound]
                rough = _rough_fit(pixels(at), w, c, rng)
            passes = denoise(planes, inside, noise, rough.gap)
        if lighting:
            rough = _rough_fit(pixels(at), w, c, rng)
            gain = fit_gain(pixels(at), w, rough.centres, rough.m, inside, at)

    X = pixels(at) / gain[*at][:, None]
    model = clone(estimator).set_params(n_clusters=c, random_state=rng)
    model.fit(X * units.scale, sample_weight=favour_rare(X, w, rough.gap / 4))
    order = np.argsort(model.cluster_centers_.sum(axis=1))

    U = np.zeros((c, *inside.shape), np.float32)
    flat, where = planes.reshape(len(planes), -1), np.flatnonzero(inside)
    for start in range(0, len(where), CHUNK):
        part = where[start : start + CHUNK]
        X = (flat.take(part, axis=1).T + offset) * (units.scale / gain.ravel()[part, None])
        U.reshape(c, -1)[:, part] = model.predict_proba(X).T[order]
    if neighbors:
        vote(U, inside)
    labels = np.where(inside, U.argmax(axis=0), -1)
    centers = model.cluster_centers_[order]
    return Segmentation(labels, np.moveaxis(U, 0, -1), centers, gain, noise * units.scale, passes)


def favour_rare(X: Array, w: Array, width: float) -> Array:
    """Weights under which a value that is n times as common has only √n times the say.

    FCM would otherwise split a large region, and lose a small one. Values count as the same if they
    share a cell of this width.
    """
    cells = np.unique(as_bytes(np.floor(X / width)), return_inverse=True)[1]
    share = np.bincount(cells, w)[cells] / w.sum()
    return w / np.sqrt(share + RARE)


class _Rough(NamedTuple):
    centres: Array
    m: float
    gap: float  # between the two nearest centres
    scatter: float  # of the pixels around theirs. Noise alone leaves at least 1/c of its own.


def _rough_fit(X: Array, w: Array, c: int, rng: np.random.Generator) -> _Rough:
    fcm = FuzzyCMeans(c, swaps=min(c, 6), tol=1e-3, random_state=rng).fit(X, sample_weight=w)
    V = fcm.cluster_centers_
    scatter = np.sqrt(np.average(((X - V[fcm.labels_]) ** 2).sum(axis=1), weights=w))
    return _Rough(V, fcm.m_, float(pdist(V).min(initial=np.inf)), float(scatter))


def _checked(image: Any, mask: Any, channel_axis: Any, c: int) -> tuple[NDArray[Any], Mask]:
    """The image with its channels first, and the pixels that count."""
    image = np.ma.asanyarray(image)
    if image.dtype.kind not in "biuf":
        raise ValueError(f"image must be an array of real numbers, not of {image.dtype}")
    if image.ndim - (channel_axis is not None) not in (2, 3):
        raise ValueError(
            f"image must have 2 or 3 axes, and one more if channel_axis is given; it has shape "
            f"{image.shape}, with channel_axis={channel_axis}"
        )
    if channel_axis is not None:
        axis = whole_number("channel_axis", channel_axis, -image.ndim, image.ndim - 1)
        image = np.moveaxis(image, axis, 0)
    elif image.ndim == 3 and 3 <= image.shape[2] <= 4 < min(image.shape[:2]):
        raise ValueError(
            f"an image of shape {image.shape} looks coloured: pass channel_axis=-1. If it is a "
            f"grey volume of {image.shape[2]} slices, pass image[..., None] with channel_axis=-1"
        )
    else:
        image = image[None]
    whole_number(
        "pixels × (channels + n_clusters)", image[0].size * (len(image) + c), 0, MAX_VALUES
    )

    values, inside = image.data, np.asarray(~np.ma.getmaskarray(image).any(axis=0))
    if mask is not None:
        mask = np.ma.filled(mask, 0)
        if mask.shape != inside.shape:
            raise ValueError(f"mask must have shape {inside.shape}, not {mask.shape}")
        if mask.dtype.kind not in "biuf" or (mask % 1 != 0).any():
            raise ValueError("mask must hold true and false, or whole numbers with 0 for outside")
        inside &= mask != 0
    if not inside.any():
        raise ValueError("no pixel to segment: the image or its mask is empty")
    if (gaps := inside & ~np.isfinite(values).all(axis=0)).any():
        first = tuple(map(int, np.unravel_index(gaps.argmax(), gaps.shape)))
        raise ValueError(
            f"image is NaN or infinite at {first} ({gaps.sum():,} pixels in all): to leave them "
            "out, pass np.ma.masked_invalid(image)"
        )
    return values, inside


def _standard_planes(values: NDArray[Any], inside: Mask) -> tuple[Planes, Units]:
    """A copy in standard units, in which single precision is enough. It is 0 outside the mask."""
    counted = values.reshape(len(values), -1).compress(inside.ravel(), axis=1)
    units, planes = Units.of(counted.T), np.zeros(values.shape, np.float32)
    for plane, channel, origin in zip(planes, counted, units.origin, strict=True):
        plane[inside] = np.divide(channel, units.scale, dtype=float) - origin / units.scale
    return planes, units


def _sample(
    planes: Planes, inside: Mask, c: int, rng: np.random.Generator
) -> tuple[Positions, Array]:
    """The positions and weights of pixels that stand in for all, rare colours included."""
    where, size = np.flatnonzero(inside), max(SAMPLE, 200 * c)
    w = np.ones(len(where))
    if len(where) > 2 * size:
        X = planes.reshape(len(planes), -1).take(where, axis=1).T
        kept, w = coreset(X, None, Units.of(X), c, size, rng)
        if count_distinct(X[kept], c) < c:  # flat colours, of which it may have missed rare ones
            missed = np.ones(len(X), bool)
            for colour in np.unique(X[kept], axis=0):
                missed &= (colour != X).any(axis=1)
            kept, w = np.r_[kept, np.flatnonzero(missed)], np.r_[w, np.ones(missed.sum())]
        where = where[kept]
    return np.array(np.unravel_index(where, inside.shape)), w
