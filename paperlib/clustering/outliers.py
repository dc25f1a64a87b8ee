"""Lone rows so far from the rest that each would take a centre, as after a slip in typing."""

from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paperlib.clustering.rows import Data, Units, nearest
from paperlib.compiled import Array

Flags = NDArray[np.bool_]
BULK = 0.9  # the share of the rows whose distance from the middle is the data's radius
FAR, SEVERAL = 3, 9  # beyond so many radii, a group of so few rows is no cluster ...
FEW, WILD = 2, 1000  # ... unless more than so few lie close together, within so many radii
SAMPLE = 2000  # rows that fix the middle and the radius
TRIED = 300  # of the furthest rows


def find_outliers(X: Data, w: Array | None) -> Flags:
    """Which rows are far from the data's middle, with hardly another near them.

    A row's group is the rows within half of its distance from the middle.
    """
    flags = np.zeros(len(X), bool)
    copies = None if w is None else w / min(w[w > 0].mean(), 1)  # shares still stand for whole rows
    with np.errstate(all="ignore"):
        middle, radius, furthest = _bulk(X, copies)
        all_seen = len(X) <= SAMPLE and w is None
        if not 1e-300 < radius < 1e300 or (all_seen and furthest <= FAR * radius):
            return flags
        units = Units(middle, radius)
        r = np.sqrt(nearest(X, units, np.zeros((1, X.shape[1])))[1])
    if r.max() <= FAR:
        return flags

    outer = np.flatnonzero(r > FAR / 2)
    outer = outer[np.argsort(-r[outer])[: 10 * TRIED]]
    with np.errstate(over="ignore"):
        Z = np.clip(units.standard(X[outer]), -1e100, 1e100)
    weights = np.ones(len(outer)) if copies is None else copies[outer]
    for j, z in zip(outer[:TRIED], Z, strict=False):
        if r[j] <= FAR:
            break
        gaps = ((Z - z) ** 2).sum(axis=1)
        group, close = weights @ (gaps <= z @ z / 4), weights @ (gaps <= (FAR / 2) ** 2)
        flags[j] = group < SEVERAL + 0.5 and (close < FEW + 0.5 or r[j] > WILD)
    if w is not None:
        flags |= (w == 0) & (r > WILD)
    return flags


def _bulk(X: Data, w: Array | None) -> tuple[Array, float, float]:
    """Of a sample: each feature's median, and the distances that hold the bulk and all of it."""
    counted = np.arange(len(X)) if w is None else np.flatnonzero(w)
    if len(counted) > SAMPLE:
        counted = counted[np.random.default_rng(0).integers(len(counted), size=SAMPLE)]
    features = X.take(counted, axis=0).T.astype(float, order="C")  # long rows are quicker to reduce
    weights = None if w is None or np.ptp(w[counted]) == 0 else w[counted]
    middle = _quantile(features, weights, 0.5)
    offsets = abs(features - middle[:, None])
    unit = _quantile(offsets.max(axis=0), weights, BULK)  # so that squares stay finite
    r2 = ((offsets / unit) ** 2).sum(axis=0)
    return middle, unit * np.sqrt(_quantile(r2, weights, BULK)), unit * np.sqrt(r2.max())


def _quantile(values: Array, w: Array | None, share: float) -> Any:
    """Along the last axis."""
    if w is None:
        return np.sort(values)[..., ceil(share * values.shape[-1]) - 1]
    return np.quantile(values, share, axis=-1, weights=w, method="inverted_cdf")
