"""The overlaps q_kk′ between teachers, in the three ways that they can be given."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array, Real

# Lets 0.49 pass for 0.7², which floating point makes 0.48999999999999994.
GRAM_ERROR = 1e-12

# One value for all teachers, or a tuple with one for each.
ByTeacher: TypeAlias = Real | tuple[float, ...]


def mean_of(value: ByTeacher) -> Real:
    return math.fsum(value) / len(value) if isinstance(value, tuple) else value


class TeacherOverlaps(ABC):
    """An array R has each teacher's cosine to the truth along its last axis."""

    listed = 0  # for how many teachers it has entries of their own

    @abstractmethod
    def mean(self, count: Real, R: ByTeacher) -> Real:
        """Compute the squared length of the mean teacher (E Eqs. 41 and 46)."""

    @abstractmethod
    def off_diagonal(self, R: Array) -> Array:
        """Return q_kk′ for k ≠ k′, as an array that broadcasts to the matrix."""

    @abstractmethod
    def eigenvalues_across_truth(self, R: Array) -> Array:
        """Compute the eigenvalues of q_kk′ − R_k·R_k′."""

    def is_impossible(self, count: Real, R: ByTeacher) -> Array:
        """Tell at which points of a batch a single q is out of its range."""
        return np.array(False)

    @abstractmethod
    def check(self, count: Real, R: ByTeacher) -> None:
        """Refuse overlaps that no vectors have: their Gram matrix must be positive semidefinite."""


@dataclass(frozen=True)
class Independent(TeacherOverlaps):
    def mean(self, count: Real, R: ByTeacher) -> Real:
        spread = float(np.var(R)) if isinstance(R, tuple) else 0.0
        return mean_of(R) ** 2 + (1 - mean_of(R) ** 2 - spread) / count

    def off_diagonal(self, R: Array) -> Array:
        return np.asarray(R[..., :, None] * R[..., None, :])

    def eigenvalues_across_truth(self, R: Array) -> Array:
        return np.asarray(1 - R**2)

    def check(self, count: Real, R: ByTeacher) -> None:
        """Refuse nothing, since independent teachers always exist."""


@dataclass(frozen=True)
class Equal(TeacherOverlaps):
    q: Real

    def mean(self, count: Real, R: ByTeacher) -> Real:
        return self.q * (1 - 1 / count) + 1 / count

    def off_diagonal(self, R: Array) -> Array:
        return np.asarray(self.q)[..., None, None]

    def eigenvalues_across_truth(self, R: Array) -> Array:
        # The matrix is (1 − q) times the identity, except in the plane of 1 and R.
        ones, cosines = np.linalg.qr(np.column_stack([np.ones(len(R)), R])).R.T
        in_plane = np.linalg.eigvalsh(self.q * np.outer(ones, ones) - np.outer(cosines, cosines))
        return np.asarray(1 - self.q + np.append(in_plane, np.zeros(len(R) - 2)))

    def is_impossible(self, count: Real, R: ByTeacher) -> Array:
        least, most = range_of_q(count, R)
        return np.asarray(
            ((self.q < least - GRAM_ERROR) | (self.q > most + GRAM_ERROR)) & (count > 1)
        )

    def check(self, count: Real, R: ByTeacher) -> None:
        if (wrong := self.is_impossible(count, R)).any():
            q, K, cosine, least, most = (
                np.broadcast_to(value, wrong.shape).flat[wrong.argmax()]
                for value in (self.q, count, mean_of(R), *range_of_q(count, R))
            )
            raise InputError(
                f"no teachers have q = {q:g}; for K = {K:g} and a mean R_B of {cosine:g}, "
                f"choose {least:.6g} ≤ q ≤ {most:.6g}",
                "q",
            )


@dataclass(frozen=True)
class Matrix(TeacherOverlaps):
    rows: tuple[tuple[float, ...], ...]

    @property
    def listed(self) -> int:  # type: ignore[override]
        return len(self.rows)

    def mean(self, count: Real, R: ByTeacher) -> Real:
        return float(np.mean(self.rows))

    def off_diagonal(self, R: Array) -> Array:
        return np.array(self.rows)

    def eigenvalues_across_truth(self, R: Array) -> Array:
        return np.linalg.eigvalsh(self.off_diagonal(R) - np.outer(R, R))

    def check(self, count: Real, R: ByTeacher) -> None:
        if any(len(row) != self.listed for row in self.rows):
            raise InputError(f"each of its {self.listed} rows needs {self.listed} entries", "q")
        q = np.array(self.rows)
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
        projected = ((each_of(R, len(q)) @ axes) ** 2 / np.maximum(variances, 1e-15)).sum(-1).max()
        if projected > 1 + GRAM_ERROR * len(q):
            raise InputError(
                f"no teachers have these overlaps; with this q, R_B can be from 0 to "
                f"{projected**-0.5:.4g} times as large",
                "R_B",
            )


def teacher_overlaps(q: Real | tuple[tuple[float, ...], ...] | str) -> TeacherOverlaps:
    """Interpret the parameter `q`."""
    if isinstance(q, str):
        return Independent()
    return Matrix(q) if isinstance(q, tuple) else Equal(q)


def each_of(value: ByTeacher, count: int) -> Array:
    """Make an array of a value, with the teachers along the last axis."""
    return np.array(value) if isinstance(value, tuple) else np.multiply.outer(value, np.ones(count))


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
