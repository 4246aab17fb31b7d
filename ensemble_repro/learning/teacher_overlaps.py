"""Which overlaps q_kk′ teachers can have: their Gram matrix must be positive semidefinite."""

import math
from typing import TypeAlias

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array, Real

# Lets 0.49 pass for 0.7², which floating point makes 0.48999999999999994.
GRAM_ERROR = 1e-12

# One value for all teachers, or a tuple with one for each.
ByTeacher: TypeAlias = Real | tuple[float, ...]
Matrix: TypeAlias = tuple[tuple[float, ...], ...]


def mean_of(value: ByTeacher) -> Real:
    return math.fsum(value) / len(value) if isinstance(value, tuple) else value


def range_of_q(count: Real, R: ByTeacher) -> tuple[Real, Real]:
    """Find the least and the largest q that all the teachers can have to each other.

    A's projection on the teachers must be at most 1, which is a quadratic condition on q.
    """
    if not isinstance(R, tuple) or len(set(R)) == 1:
        square = mean_of(R) ** 2
        return square - (1 - square) / np.maximum(count - 1, 1), 1.0
    others = len(R) - 1
    along, across = len(R) * np.mean(R) ** 2, len(R) * np.var(R)
    middle = (along + others - 1 - across * others) / (2 * others)
    discriminant = middle**2 - (across + along - 1) / others
    if discriminant < -GRAM_ERROR or not -1 / others - GRAM_ERROR <= middle <= 1 + GRAM_ERROR:
        raise InputError(
            "no single q suits teachers this unlike; give a matrix, or q: independent", "q"
        )
    reach = math.sqrt(max(discriminant, 0))
    return middle - reach, middle + reach


def check_matrix(rows: Matrix, R: Array) -> None:
    """Refuse overlaps that no vectors have. R has each teacher's cosine along its last axis."""
    if any(len(row) != len(rows) for row in rows):
        raise InputError(f"each of its {len(rows)} rows needs {len(rows)} entries", "q")
    q = np.array(rows)
    if (q != q.T).any() or (q.diagonal() != 1).any():
        raise InputError("the matrix must be symmetric, with ones on its diagonal", "q")
    variances, axes = np.linalg.eigh(q)
    if variances[0] < -GRAM_ERROR * len(q):
        raise InputError(
            f"no teachers have these overlaps: the matrix has the eigenvalue "
            f"{variances[0]:.3g}; they exist once the entries off its diagonal are at most "
            f"{1 / (1 - variances[0]):.4g} times as large",
            "q",
        )
    # The squared length of A's projection on the teachers, which cannot exceed 1.
    projected = ((R @ axes) ** 2 / np.maximum(variances, 1e-15)).sum(-1).max()
    if projected > 1 + GRAM_ERROR * len(q):
        raise InputError(
            f"no teachers have these overlaps; with this q, R_B can be from 0 to "
            f"{projected**-0.5:.4g} times as large",
            "R_B",
        )
