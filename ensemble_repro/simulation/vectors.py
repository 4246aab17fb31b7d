"""Compiled arithmetic on vectors."""

import math

from numpy.random import Generator

from ensemble_repro.compiling import helper, inline
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.simulation.chi_square import chi_square, draw, new_budget
from ensemble_repro.simulation.drawn_teachers import DEPENDENT


@helper(fastmath={"reassoc", "contract"})
def dot(left: Array, right: Array) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@helper()
def combine(target: Array, kept: float, factor: float, source: Array) -> None:
    """Set the target to kept·target + factor·source."""
    for i in range(len(target)):
        target[i] = kept * target[i] + factor * source[i]


@helper()
def assign(target: Array, factor: float, source: Array) -> None:
    """Set the target to factor·source, and to zero where the source is too short."""
    for i in range(len(target)):
        target[i] = factor * source[i] if i < len(source) else 0.0


@helper()
def clear(target: Array) -> None:
    for i in range(len(target)):
        target[i] = 0.0


@helper()
def orthonormalise(rows: Array, row: int, start: int, stop: int, coordinates: Array) -> None:
    """Make rows[row, start:stop] orthonormal to the rows before it, by Gram–Schmidt.

    Its old coordinates on all these rows go into `coordinates`. A dependent row becomes an
    arbitrary but fixed direction, or zero if none is left.
    """
    vector = rows[row, start:stop]
    clear(coordinates)
    for is_original in True, False:  # the row itself, and then a direction in its place
        before = math.sqrt(dot(vector, vector))
        for _ in range(2):  # the second pass removes what rounding left
            for earlier in range(row):
                along = dot(vector, rows[earlier, start:stop])
                combine(vector, 1.0, -along, rows[earlier, start:stop])
                if is_original:
                    coordinates[earlier] += along
        length = math.sqrt(dot(vector, vector))
        is_dependent = length <= DEPENDENT * before and not math.isinf(before)  # False for NaN
        if not is_dependent:
            if is_original:
                coordinates[row] = length
            assign(vector, 1 / length, vector)
            return
        for i in range(len(vector)):  # any direction will do that no run is likely to have taken
            vector[i] = math.sin(1.0 + (row + 1.0) * i * i)
    clear(vector)


@inline
def draw_gaussians(rng: Generator, rows: Array, axes: int, N: int) -> int:
    """Draw standard Gaussian N-vectors, each with at most one new axis, and count the axes."""
    most = min(axes + len(rows), rows.shape[1])
    for row in range(len(rows)):
        for i in range(most):
            rows[row, i] = rng.standard_normal() if i < axes else 0.0
        if axes < N:
            rest, _ = draw(rng, chi_square(N - axes), new_budget(rng))
            rows[row, axes] = math.sqrt(rest)
            axes += 1
    return axes
