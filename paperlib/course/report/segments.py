"""The segments of an image or a volume."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from paperlib.clustering.base import FuzzyClusterer
from paperlib.clustering.choice import Choice
from paperlib.clustering.segmentation import Segmentation, segment
from paperlib.compiled import Array
from paperlib.course.report.findings import ESTIMATORS, choose
from paperlib.course.report.options import Options
from paperlib.pictures import Picture, read_picture

SAMPLE = 5000  # pixels that choose the number of segments
FEWEST = 100  # medians that are worth a look
RIPPLE = 3  # levels of noise, which hide the false shades that JPEG leaves along edges
JPEG_BLUR = 2  # pixels over which JPEG can spread a change of colour
FRINGE = 0.8  # of a cluster's pixels lie on edges between others, if it is only their mixture
HOT = 10  # pixels: so few never deserve a segment of their own


@dataclass(frozen=True, eq=False)
class Segments:
    """What an image holds. Segments are numbered from the darkest."""

    file: Path
    options: Options
    picture: Picture
    choice: Choice  # of the number; a cut if the values form one cloud
    result: Segmentation


def segment_picture(file: Path, options: Options) -> Segments:
    """Read an image, choose the number of its segments, and find them."""
    if options.method not in ("auto", "fcm", "kernel"):
        raise ValueError(f"the method {options.method} is for tables: choose fcm or kernel")
    method = "fcm" if options.method == "auto" else options.method
    picture = read_picture(file)
    rng, visible = np.random.default_rng(options.seed), picture.opacity > 0
    is_jpeg = file.suffix.lower() in (".jpg", ".jpeg")
    pixels = picture.values[*(at := _sample(visible, rng))].astype(float)
    ripple = RIPPLE * (is_jpeg and np.ptp(pixels, axis=0).any())

    def without_fringes(values: Array, at: np.ndarray) -> Choice:
        choice = choose(values, options, method)
        while options.n_clusters == "auto" and choice.n_clusters > 2:
            fringe = _fringes(picture, at, choice.model, JPEG_BLUR if is_jpeg else 1)
            if not fringe.any() or fringe.all():
                break
            values, at = values[~fringe], at[:, ~fringe]
            choice = choose(values, options, method)
        return choice

    choices = [without_fringes(rng.normal(pixels, ripple), at)]

    # Noise can hide the valleys between segments, and a median can erase thin ones: try both.
    # Medians that shared pixels would tie, and pass for clusters, so they lie three steps apart.
    apart = visible[(slice(None, None, 3),) * visible.ndim]
    if options.n_clusters == "auto" and apart.sum() >= FEWEST:
        medians = _medians(picture, at := 3 * _sample(apart, rng))
        if picture.values.dtype.kind != "f" and np.ptp(medians, axis=0).any():
            medians = rng.normal(medians, ripple or 1)  # whole numbers are no clusters either
        choices.append(without_fringes(medians, at))
    choice = max(choices, key=lambda choice: choice.n_clusters)
    choice = choice.split or choice
    result = segment(
        _tamed(picture, rare=options.n_clusters == "auto"),
        choice.n_clusters,
        mask=picture.opacity > 0,
        channel_axis=-1,
        estimator=ESTIMATORS[method](m=options.m),
        random_state=options.seed,
    )
    return Segments(file, options, picture, choice, result)


def _sample(wanted: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The positions of some of the wanted pixels, an axis to a row."""
    where = np.flatnonzero(wanted)
    chosen = rng.choice(where, min(SAMPLE, len(where)), replace=False)
    return np.array(np.unravel_index(chosen, wanted.shape))


def _fringes(picture: Picture, at: np.ndarray, model: FuzzyClusterer, blur: int) -> np.ndarray:
    """Which of the clustered pixels are in clusters that a blurred edge makes.

    Such a pixel lies between two other clusters, in place and in colour. A thin line does not.
    """
    V, own = model.cluster_centers_, model.labels_
    mixed = np.zeros(len(own), bool)
    for axis, distance in product(np.eye(len(at), dtype=int), range(1, blur + 1)):
        one, other = (
            V[model.predict(_beside(picture, at, d * axis))] for d in (distance, -distance)
        )
        mixed |= ((V[own] - one) * (other - V[own])).sum(axis=1) > 0
    return np.bincount(own, mixed)[own] > FRINGE * np.bincount(own)[own]


def _tamed(picture: Picture, rare: bool) -> np.ndarray:
    """The values, with the wildest few drawn in so that a patch of hot pixels takes no segment.

    With `rare`, so are any that were too rare to have had a say in the number of segments.
    """
    values = picture.values.copy()
    for channel in np.moveaxis(values, -1, 0):
        visible = channel[picture.opacity > 0]
        few = len(visible) // 1000 if rare else min(len(visible) // 500, HOT)
        low, high = np.partition(visible, [few, -1 - few])[[few, -1 - few]].astype(float)
        if high > low:
            channel[channel > high + (high - low)] = high
            channel[channel < low - (high - low)] = low
    return values


def _medians(picture: Picture, at: np.ndarray) -> Array:
    """At each position, the median of the visible pixels within one step."""
    steps = product((-1, 0, 1), repeat=len(at))
    return np.median([_beside(picture, at, np.array(step)) for step in steps], axis=0)


def _beside(picture: Picture, at: np.ndarray, step: np.ndarray) -> Array:
    """The pixels one `step` from `at`, or where those are not visible, the pixels at `at`."""
    near = (at + step[:, None]).clip(0, np.array(picture.opacity.shape)[:, None] - 1)
    return picture.values[*np.where(picture.opacity[*near] > 0, near, at)].astype(float)
