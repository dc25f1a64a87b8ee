"""The clustering models. Each is a few numbers and the equations that set it apart.

`dissimilarity(r2)` is D, what a row costs a centre at squared distance r2. `pull(D)` is how hard
that row then draws the centre: the slope of D in r2, up to a constant factor. Equation numbers are
Paper A's. A model with a `sigma` is a kernel, and depends on r2 / sigma alone.
"""

from typing import Any, NamedTuple, TypeVar

import numpy as np

from paperlib.clustering.arithmetic import fill_chebyshev
from paperlib.clustering.compiling import compile_methods, exp, expm1, power, tanh
from paperlib.compiled import Array

Kind = TypeVar("Kind", bound=type)
MODELS: dict[str, Any] = {}


def model(kind: Kind) -> Kind:
    """Offer a model to the estimators, under its name in lower case."""
    compile_methods(kind)
    MODELS[kind.__name__.lower()] = kind
    return kind


@model
class Euclidean(NamedTuple):
    """Plain fuzzy c-means."""

    m: float

    def dissimilarity(self, r2: float) -> float:
        return r2

    def pull(self, D: float) -> float:
        return 1.0


@model
class Gaussian(NamedTuple):
    """KFCM: D = 2(1 - K), where K = exp(-r2 / σ)."""

    m: float
    sigma: float

    def dissimilarity(self, r2: float) -> float:
        return -2 * expm1(-(r2 / self.sigma))  # Eq. 5; 1 - exp(...) would cancel near 0

    def pull(self, D: float) -> float:
        return 1 - D / 2  # K, as in Eq. 8


@model
class Cauchy(NamedTuple):
    """D = 2(1 - K), where K = 1 / (1 + r2 / σ)."""

    m: float
    sigma: float

    def dissimilarity(self, r2: float) -> float:
        s = r2 / self.sigma
        return 2 * s / (1 + s)

    def pull(self, D: float) -> float:
        return (1 - D / 2) ** 2


@model
class HyperTangent(NamedTuple):
    """D = 2(1 - K), where K = 1 - tanh(r2 / σ)."""

    m: float
    sigma: float

    def dissimilarity(self, r2: float) -> float:
        return 2 * tanh(r2 / self.sigma)

    def pull(self, D: float) -> float:
        return 1 - (D / 2) ** 2


@model
class Log(NamedTuple):
    """D = -2K, where K = -log(1 + r2 / σ). It has no ceiling, but grows ever more slowly."""

    m: float
    sigma: float

    def dissimilarity(self, r2: float) -> float:
        return 2 * np.log1p(r2 / self.sigma)

    def pull(self, D: float) -> float:
        return exp(-(D / 2))


@model
class Chebyshev(NamedTuple):
    """Paper B's "-c": distance is the largest coordinate difference.

    No weighted mean minimises that, so it has no `pull`, and its centres can only be searched for.
    """

    m: float

    def fill_distances(self, r2: Array, X: Array, V: Array) -> None:
        fill_chebyshev(r2, X, V)

    def dissimilarity(self, r2: float) -> float:
        return r2


@model
class Possibilistic(NamedTuple):
    """J = Σ (a·u^m + b·t^η)·D + γ_k·(1 - t)^η, at the best typicalities t (Pal et al., 2005)."""

    m: float
    a: float
    b: float
    eta: float
    gamma: Array  # for each cluster k

    def dissimilarity(self, r2: float) -> float:
        return r2

    def typicality(self, D: float, k: int) -> float:
        return 1 / (1 + power(D / self.gamma[k] * self.b, 1 / (self.eta - 1)))

    def cost(self, share: float, D: float, k: int) -> float:
        t = self.typicality(D, k)  # there, b·t^η·D + γ·(1 - t)^η comes to b·t^(η-1)·D
        return (self.a * share + self.b * power(t, self.eta - 1)) * D

    def weight(self, share: float, D: float, k: int) -> float:
        t = self.typicality(D, k)
        return self.a * share + self.b * t * power(t, self.eta - 1)


KERNELS = [name for name, kind in MODELS.items() if "sigma" in kind._fields]
