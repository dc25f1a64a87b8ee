"""Sine, exponential and logarithm as plain polynomials.

A loop that calls the system's maths library handles one number at a time; a loop over these
handles as many as the processor's vector unit holds. Each is good to a few units in the last place.
"""

from math import factorial, log, pi

import numpy as np

from paperlib.compiled import formula

# Taylor coefficients, highest power first, of sin(πr)/r in r², (e^r - 1)/r in r, 2·atanh(s)/s in s²
_SINE = tuple((-1) ** k * pi ** (2 * k + 1) / factorial(2 * k + 1) for k in range(11, -1, -1))
_EXP = tuple(1 / factorial(k) for k in range(14, 0, -1))
_LOG = tuple(2 / k for k in range(19, 0, -2))
_LN2 = log(2)
_LN2_HEAD, _LN2_TAIL = 0.6931471803691238, 1.9082149292705877e-10  # n·head is exact
_SQRT_HALF_BITS = int(np.float64(0.5**0.5).view(np.int64))


@formula
def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    """Horner's scheme on the odd and even powers apart, which the processor can overlap."""
    odd, even = coefficients[0], coefficients[1]
    for k in range(2, len(coefficients), 2):
        odd, even = odd * (x * x) + coefficients[k], even * (x * x) + coefficients[k + 1]
    return odd * x + even


@formula
def sin_pi(x: float) -> float:
    """sin(πx)."""
    r = x - 2 * np.rint(x / 2)  # in [-1, 1]
    r = np.copysign(min(abs(r), 1 - abs(r)), r)  # in [-1/2, 1/2], with the same sine
    return r * _polynomial(_SINE, r * r)


@formula
def cos_2pi(x: float) -> float:
    """cos(2πx)."""
    r = x - np.rint(x)
    sine = r * _polynomial(_SINE, r * r)
    return 1 - 2 * sine * sine


@formula
def _split_exp(x: float) -> tuple[float, float]:
    """e^x as (2^n, e^r - 1) with x = n·ln 2 + r. Below -708, 2^n is 0."""
    bounded = -708.0 if x < -708 else 710.0 if x > 710 else x  # NaN stays NaN
    n = np.rint(bounded * (1 / _LN2))
    n = n if n < 1023 else 1023.0  # the largest finite 2^n
    r = (bounded - n * _LN2_HEAD) - n * _LN2_TAIL
    biased = np.float64(n + (2.0**52 + 1023)).view(np.int64)  # n + 1023 in the low bits
    scale = np.int64(biased << 52).view(np.float64)
    return 0.0 if x < -708 else scale, r * _polynomial(_EXP, r)


@formula
def exp(x: float) -> float:
    """e^x."""
    scale, rest = _split_exp(x)
    return scale + scale * rest


@formula
def expm1(x: float) -> float:
    """e^x - 1, accurate near 0."""
    scale, rest = _split_exp(x)
    return (scale - 1) + scale * rest


@formula
def power(x: float, p: float) -> float:
    """x^p, or NaN for a negative x. An x below 1e-307 counts as 0."""
    bits = np.float64(x).view(np.int64)
    n = (bits - _SQRT_HALF_BITS) >> 52  # x = 2^n·y with y between √½ and √2
    y = np.int64(bits - (n << 52)).view(np.float64)
    s = (y - 1) / (y + 1)
    logarithm = np.int32(n) * _LN2 + s * _polynomial(_LOG, s * s)
    at_the_ends = (1e300 if x > 1 else -1e300) if x >= 0 else np.nan
    return exp(p * (logarithm if (x >= 1e-307) & (x < np.inf) else at_the_ends))
