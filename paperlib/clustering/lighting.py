"""Uneven lighting: a pixel is its cluster's centre times a gain that varies slowly over the image.

The gain's logarithm is a polynomial in the coordinates, which run from -1 to 1 across the mask.
"""

import warnings
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legval, legvander
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning

from paperlib.clustering.fcm import FuzzyCMeans
from paperlib.clustering.neighbours import Mask, Positions
from paperlib.compiled import Array

MAX_DEGREE = 3  # a more flexible gain follows the subject, such as a brain's bright middle
PIXELS_PER_TERM = 30  # with fewer, it could follow the noise
WORTHWHILE = 0.8  # a gain must cut the error to this share
SIMPLER = 0.9  # a higher degree must cut a lower one's error to this
FLATTENED = 0.2  # of the variance: a gain that leaves less may have erased the subject
MAX_ROUNDS = 40


class Fit(NamedTuple):
    coefficients: Array
    centres: Array
    error: float  # Σ w·|x - g·v|², where v is the nearest centre
    variance: float  # the same, with one centre for all


def fit_gain(X: Array, w: Array, V: Array, m: float, inside: Mask, at: Positions) -> Array:
    """The gain at every pixel, fitted to the pixels X at `at` from the centres V; or 1."""
    axes = coordinates(inside)
    terms = np.ones((len(X), 1))
    for axis, index in zip(axes, at, strict=True):
        powers = legvander(axis[index], MAX_DEGREE)
        terms = (terms[:, :, None] * powers[:, None]).reshape(len(X), -1)
    degrees = np.indices([MAX_DEGREE + 1] * inside.ndim).sum(axis=0)

    even = best = fit = measure(X, w, terms, np.zeros(degrees.size), V)
    for degree in range(1, MAX_DEGREE + 1):
        free = degrees.ravel() <= degree
        if len(X) < PIXELS_PER_TERM * free.sum() or even.error <= 1e-9 * even.variance:
            break
        fit = alternate(X, w, terms * free, fit, m)
        error, variance = fit.error / even.error, fit.variance / even.variance
        # Faint ink on a shaded page leaves little variance too, but then far less error still.
        subject_remains = variance > min(FLATTENED, 1.5 * error)
        if subject_remains and error < WORTHWHILE and fit.error < SIMPLER * best.error:
            best = fit
    if best is even:
        return np.ones(inside.shape)
    logarithm = best.coefficients.reshape(degrees.shape)
    for axis in axes:
        logarithm = legval(axis, logarithm)
    return np.exp(logarithm * inside)


def alternate(X: Array, w: Array, terms: Array, fit: Fit, m: float) -> Fit:
    """Lower J = Σ w·u^m·|x - g·v|² over the clusters and the gain g in turn (Pham and Prince 1999).

    `terms` has a row for each pixel and a column for each coefficient, the first being all ones.
    """
    for _ in range(MAX_ROUNDS):
        g = np.exp(terms @ fit.coefficients)
        # |x - g·v|² = g²·|x/g - v|², so the clusters' turn is FCM on the corrected pixels.
        fcm = FuzzyCMeans(len(fit.centres), m=m, init=fit.centres, max_iter=3)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fcm.fit(X / g[:, None], sample_weight=w * g**2)  # only a trial: centres may coincide
        V, W = fcm.cluster_centers_, w[:, None] * fcm.membership_**m

        # The gain's turn is a step of weighted least squares (Gauss-Newton), of limited length.
        expected = g**2 * (W @ (V**2).sum(axis=1))
        excess = g * (W @ V * X).sum(axis=1) - expected
        step = np.linalg.lstsq(terms.T * expected @ terms, terms.T @ excess, rcond=1e-6)[0]
        step /= max(1, 2 * abs(terms @ step).max())
        level = np.average(terms @ step, weights=w)  # goes to the centres, so that log g averages 0
        step[0] -= level

        last, fit = fit, measure(X, w, terms, fit.coefficients + step, V * np.exp(level))
        if abs(fit.error - last.error) <= 3e-4 * last.error:
            break
    return fit


def measure(X: Array, w: Array, terms: Array, coefficients: Array, V: Array) -> Fit:
    g = np.exp(terms @ coefficients)
    X, w = X / g[:, None], w * g**2
    errors = cdist(X, V, "sqeuclidean").min(axis=1)
    spreads = ((X - np.average(X, axis=0, weights=w)) ** 2).sum(axis=1)
    return Fit(coefficients, V, float(w @ errors), float(w @ spreads))


def coordinates(inside: Mask) -> list[Array]:
    """Along each axis, a coordinate that runs from -1 to 1 across the mask."""
    axes = []
    for axis, length in enumerate(inside.shape):
        others = tuple(other for other in range(inside.ndim) if other != axis)
        ends = np.flatnonzero(inside.any(axis=others))[[0, -1]]
        axes.append(np.interp(np.arange(length), ends, [-1, 1]))
    return axes
