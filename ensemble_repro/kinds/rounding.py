"""Arithmetic in which rounding error cannot tip a count or a comparison."""

from collections.abc import Callable

import numpy as np

from ensemble_repro.kinds.numeric import Array, Real, tidied

# Numbers that differ by less than this share are taken for the same.
SAME_NUMBER = 1e-12
# What a few operations can lose of a sum's larger term.
SUM_ERROR = 1e-14
# However large a number is, it moves no further than this to become whole.
LARGEST_MOVE = 1e-3


def add(left: Real, right: Real) -> Array:
    """Add, and remove the rounding error that cancellation exposes: 100.3 − 100.2 gives 0.1."""
    return tidied(np.add(left, right), np.maximum(np.abs(left), np.abs(right)), SUM_ERROR)


def subtract(left: Real, right: Real) -> Array:
    return add(left, -right)


def jumping(function: Callable[[Array], Array]) -> Callable[[Real], Array]:
    """Wrap a function such as floor, so that it treats 0.3/0.1 = 2.9999999999999996 as 3."""

    def careful(value: Real) -> Array:
        nearest = np.rint(2 * value) / 2  # multiple of ½, where such functions jump
        is_near = abs(value - nearest) <= np.minimum(SAME_NUMBER * np.abs(value), LARGEST_MOVE)
        return function(np.where(is_near, nearest, value))

    return careful


def comparing(compare: Callable[[Real, Real], Array]) -> Callable[[Real, Real], Array]:
    """Wrap a comparison to give 0, 1 or NaN. Sides that differ only by rounding count as equal."""

    def careful(left: Real, right: Real) -> Array:
        is_same = np.isclose(left, right, rtol=SAME_NUMBER, atol=0)
        snapped_left = np.where(is_same, right, left)
        is_true = compare(snapped_left, right)
        return np.where(np.isnan(left) | np.isnan(right), np.nan, is_true)

    return careful
