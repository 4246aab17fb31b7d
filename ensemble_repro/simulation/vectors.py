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
def combine(target: Array, decay: float, factor: float, source: Array) -> None:
    """Set the target to decay·target + factor·source."""
    for i in range(len(target)):
        target[i] = decay * target[i] + factor * source[i]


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

    Its old coordinates on all these rows go into `coordinates`. If the earlier rows span it, it is
    replaced by an arbitrary fixed direction, or by zero if they span that too.
    """
    vector = rows[row, start:stop]
    clear(coordinates)
    for is_original in True, False:  # try the row itself, and then its replacement
        old_length = math.sqrt(dot(vector, vector))
        for _ in range(2):  # the second pass removes what rounding left
            for earlier in range(row):
                along = dot(vector, rows[earlier, start:stop])
                combine(vector, 1.0, -along, rows[earlier, start:stop])
                if is_original:
                    coordinates[earlier] += along
        length = math.sqrt(dot(vector, vector))
        is_dependent = length <= DEPENDENT * old_length and not math.isinf(old_length)
        if not is_dependent:  # as also for a diverged row, of inf or NaN
            if is_original:
                coordinates[row] = length
            assign(vector, 1 / length, vector)
            return
        for i in range(len(vector)):  # any direction will do that no run is likely to have taken
            vector[i] = math.sin(1.0 + (row + 1.0) * i * i)
    clear(vector)


@inline
def draw_gaussians(rng: Generator, rows: Array, axes: int, N: int) -> int:
    """Fill the rows with standard Gaussian N-vectors, and return how many axes are now in use."""
    width = min(axes + len(rows), rows.shape[1])
    for row in range(len(rows)):
        for i in range(width):
            rows[row, i] = rng.standard_normal() if i < axes else 0.0
        if axes < N:  # all its other components go on one new axis, as their length √χ²
            squared_rest, _ = draw(rng, chi_square(N - axes), new_budget(rng))
            rows[row, axes] = math.sqrt(squared_rest)
            axes += 1
    return axes
