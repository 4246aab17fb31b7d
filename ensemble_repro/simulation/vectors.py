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
def combine(target: Array, keep: float, factor: float, source: Array) -> None:
    """Set the target to keep·target + factor·source, on the axes that both have."""
    for i in range(min(len(target), len(source))):
        target[i] = keep * target[i] + factor * source[i]


@helper()
def assign(target: Array, factor: float, source: Array) -> None:
    """Set the target to factor·source, and to zero where the source is too short."""
    for i in range(len(target)):
        target[i] = factor * source[i] if i < len(source) else 0.0


@helper()
def extend_basis(basis: Array, row: int, vector: Array, coordinates: Array) -> None:
    """Set basis[row] to the direction of the vector's part outside the earlier rows (Gram–Schmidt).

    The vector's coordinates on those rows and the new one go into `coordinates`.
    """
    assign(basis[row], 1.0, vector)
    direction = basis[row, : len(vector)]
    coordinates[:] = 0.0
    coordinates[row] = _orthonormalise(direction, basis[:row], coordinates)
    if coordinates[row] == 0:  # it has no such part, so any direction outside them will do
        for i in range(len(direction)):  # an arbitrary one, which the rows are unlikely to span
            direction[i] = math.sin(1.0 + (row + 1.0) * i * i)
        _orthonormalise(direction, basis[:row], coordinates[:0])


@helper()
def _orthonormalise(vector: Array, basis: Array, coordinates: Array) -> float:
    """Remove the vector's parts along the basis, and add them to `coordinates` unless it is empty.

    Return the length of what is left, and scale that to 1. Mere rounding error is set to 0.
    """
    old_length = math.sqrt(dot(vector, vector))
    for _ in range(2):  # the second pass removes what rounding left
        for row in range(len(basis)):
            along = dot(vector, basis[row])
            combine(vector, 1.0, -along, basis[row])
            if len(coordinates):
                coordinates[row] += along
    length = math.sqrt(dot(vector, vector))
    if length <= DEPENDENT * old_length and not math.isinf(old_length):
        vector[:] = 0.0
        return 0.0
    assign(vector, 1 / length, vector)
    return length


@inline
def draw_gaussians(rng: Generator, rows: Array, axes: int, N: int) -> int:
    """Draw Gaussian N-vectors on the `axes` in use and one new axis each. Return the new count."""
    for row in range(len(rows)):
        for i in range(axes):
            rows[row, i] = rng.standard_normal()
        rows[row, axes:] = 0.0
        if axes < N:  # all its other components go on one new axis, as their length √χ²
            squared_rest, _ = draw(rng, chi_square(N - axes), new_budget(rng))
            rows[row, axes] = math.sqrt(squared_rest)
            axes += 1
    return axes
