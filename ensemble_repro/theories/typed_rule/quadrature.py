"""Tanh-sinh quadrature of a formula. These functions are compiled.

docs/theory.md describes the method, under "A rule from its formula".
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ensemble_repro.theories.typed_rule.integrand import STEP, Integrand

# A sum has settled if twice the nodes move it by less than this share. Each doubling squares the
# error, so it is then good to about ten digits.
SETTLED = 3e-6
# Or by less than this in all, which rounding in the formula or in a far tail can cause.
NEGLIGIBLE = 1e-11

# The nodes on [0, 1] at the finest spacing. They crowd towards both ends.
NODES_PER_UNIT = 256
_PLACES = np.arange(-3 * NODES_PER_UNIT, 3 * NODES_PER_UNIT + 1) / NODES_PER_UNIT
NODES = 1 / (1 + np.exp(-math.pi * np.sinh(_PLACES)))
NODE_WIDTHS = math.pi * np.cosh(_PLACES) * NODES * NODES[::-1] / NODES_PER_UNIT


class Sums(NamedTuple):
    """Weighted sums of f. What multiplies it in the first two depends on the integral."""

    first: float
    second: float
    square: float  # of f²
    size: float  # of |f|, which is the scale of the first two's errors


def settling(sum_over: Callable[..., Sums], first_stride: int) -> Callable[..., Sums]:
    """Make a function that doubles the nodes until the sums settle, and gives NaN if they never do.

    `sum_over(integrand, domain, start, stride)` takes every `stride`th node from `start` on.
    """

    def integral(integrand: Integrand, domain: Any, tolerance: float) -> Sums:
        stride = np.int64(first_stride)  # numba would compile `sum_over` again for a literal
        sums = sum_over(integrand, domain, np.int64(0), stride)
        while stride > 1 and math.isfinite(sums.square):
            between = sum_over(integrand, domain, stride // 2, stride)
            earlier, sums, stride = sums, _mean(sums, between), stride // 2
            if _agree(sums, earlier, tolerance):
                return sums
        return Sums(math.nan, math.nan, math.nan, math.nan)

    return integral


def _mean(one: Sums, other: Sums) -> Sums:
    return Sums(
        (one.first + other.first) / 2,
        (one.second + other.second) / 2,
        (one.square + other.square) / 2,
        (one.size + other.size) / 2,
    )


def _agree(sums: Sums, earlier: Sums, tolerance: float) -> bool:
    change = max(abs(sums.first - earlier.first), abs(sums.second - earlier.second))
    return (
        change <= tolerance * sums.size + NEGLIGIBLE
        and abs(sums.square - earlier.square) <= tolerance * sums.square + NEGLIGIBLE
    )


def step_at(integrand: Integrand, v: float, u: float) -> float:
    """Evaluate f, and note where it is largest or not finite, for the message of a refusal."""
    f, largest = integrand.function(v, u, integrand.values.ctypes, STEP), integrand.largest
    if not abs(f) <= largest[0] and math.isfinite(largest[0]):
        largest[0], largest[1], largest[2] = abs(f), v, u
    return f


def begin(integrand: Integrand, l: float, R: float) -> None:
    """Give the formula the student's length and cosine, and forget its largest value."""
    integrand.values[0], integrand.values[1] = l, min(max(R, -1.0), 1.0)
    integrand.largest[0] = 0.0
