"""Compiled arithmetic on vectors."""

import math

from numpy.random import Generator

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.simulation.chi_square import chi_square, draw, new_budget
from ensemble_repro.simulation.compiling import helper, inline
from ensemble_repro.simulation.frames import DEPENDENT


@helper(fastmath={"reassoc", "contract"})
def dot(left: Array, right: Array) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@helper()
def combine(target: Array, kept: float, factor: float, source: Array) -> None:
    """target ← kept·target + factor·source."""
    for i in range(len(target)):
        target[i] = kept * target[i] + factor * source[i]


@helper()
def assign(target: Array, factor: float, source: Array) -> None:
    """target ← factor·source, and zero where the source is too short."""
    for i in range(len(target)):
        target[i] = factor * source[i] if i < len(source) else 0.0


@helper()
def orthonormalise(rows: Array, row: int, start: int, stop: int, coordinates: Array) -> None:
    """Gram–Schmidt on rows[row, start:stop], whose coordinates on the rows so far are returned.

    A dependent row becomes an arbitrary but fixed direction, or zero if none is left.
    """
    vector = rows[row, start:stop]
    for i in range(len(coordinates)):
        coordinates[i] = 0.0
    kept = 1.0
    for _ in range(2):
        before = math.sqrt(dot(vector, vector))
        for _ in range(2):  # the second pass removes what rounding left
            for earlier in range(row):
                along = dot(vector, rows[earlier, start:stop])
                combine(vector, 1.0, -along, rows[earlier, start:stop])
                coordinates[earlier] += kept * along
        length = math.sqrt(dot(vector, vector))
        if not length <= DEPENDENT * before or math.isinf(before):
            coordinates[row] = kept * length
            assign(vector, 1 / length, vector)
            return
        for i in range(len(vector)):
            vector[i] = kept * math.sin(1.0 + (row + 1.0) * i * i)
        kept = 0.0


@inline
def draw_gaussians(rng: Generator, rows: Array, axes: int, N: int) -> int:
    """Standard Gaussian N-vectors. Each needs at most one new axis; returns how many there are."""
    most = min(axes + len(rows), rows.shape[1])
    for row in range(len(rows)):
        for i in range(most):
            rows[row, i] = rng.standard_normal() if i < axes else 0.0
        if axes < N:
            rest, _ = draw(rng, chi_square(N - axes), new_budget(rng))
            rows[row, axes] = math.sqrt(rest)
            axes += 1
    return axes
