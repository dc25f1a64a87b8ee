"""The segments of an image or a volume."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from paperlib.clustering.choice import Choice
from paperlib.clustering.segmentation import Segmentation, segment
from paperlib.compiled import Array
from paperlib.course.report.findings import ESTIMATORS, choose
from paperlib.course.report.options import Options
from paperlib.pictures import Picture, read_picture

SAMPLE = 5000  # pixels that choose the number of segments
FEWEST = 100  # medians that are worth a look
RIPPLE = 3  # levels of noise, which hide the false shades that JPEG leaves along edges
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
    pixels = picture.values[*_sample(visible, rng)].astype(float)
    ripple = RIPPLE * (file.suffix.lower() in (".jpg", ".jpeg") and np.ptp(pixels, axis=0).any())
    choices = [choose(rng.normal(pixels, ripple), options, method)]

    # Noise can hide the valleys between segments, and a median can erase thin ones: try both.
    # Medians that shared pixels would tie, and pass for clusters, so they lie three steps apart.
    apart = visible[(slice(None, None, 3),) * visible.ndim]
    if options.n_clusters == "auto" and apart.sum() >= FEWEST:
        medians = _medians(picture, 3 * _sample(apart, rng))
        if picture.values.dtype.kind != "f" and np.ptp(medians, axis=0).any():
            medians = rng.normal(medians, ripple or 1)  # whole numbers are no clusters either
        choices.append(choose(medians, options, method))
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
    last = np.array(picture.opacity.shape)[:, None] - 1
    around = []
    for step in product((-1, 0, 1), repeat=len(at)):
        near = (at + np.array(step)[:, None]).clip(0, last)
        around.append(picture.values[*np.where(picture.opacity[*near] > 0, near, at)])
    return np.median(np.array(around, float), axis=0)
