"""The K teachers B_k around the true teacher A, and whether they can exist."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning.teacher_overlaps import (
    GRAM_ERROR,
    ByTeacher,
    Equal,
    TeacherOverlaps,
    each_of,
    mean_of,
)

IDENTICAL = Equal(1.0)


@dataclass(frozen=True)
class Teachers:
    """The default is a single teacher equal to A."""

    count: Real = 1
    R: ByTeacher = 1.0
    q: TeacherOverlaps = IDENTICAL
    noise: ByTeacher = 0.0
    # Who gives an example: in-turn, random, or together as the units of one network.
    order: str = "in-turn"
    construction: str = "sign-flip"

    @cached_property
    def size(self) -> int:
        """The count as an array's length, where it is finite and the same at every point."""
        return int(np.max(self.count))

    @property
    def units(self) -> int:
        """How many of the vectors make one output."""
        return self.size if self.order == "together" else 1

    @property
    def period(self) -> int:
        """After how many examples the same teacher is due again."""
        return self.size if self.order == "in-turn" else 1

    @property
    def are_alike(self) -> bool:
        return not (self.q.listed or isinstance(self.R, tuple) or isinstance(self.noise, tuple))

    @cached_property
    def mean_R(self) -> Real:
        return mean_of(self.R)

    @cached_property
    def mean_noise(self) -> Real:
        """The teachers' mean noise variance (E Eq. 42)."""
        return mean_of(self.noise)

    @cached_property
    def mean_q(self) -> Real:
        return self.q.mean(self.count, self.R)

    def each(self, value: ByTeacher) -> Array:
        """Make an array of `R` or `noise`, with the teachers along the last axis."""
        return each_of(value, self.size)

    def mutual(self) -> Array:
        """Build the matrix q_kk′, on the last two axes."""
        return np.where(np.eye(self.size, dtype=bool), 1.0, self.q.off_diagonal(self.each(self.R)))

    def gram(self) -> Array:
        """Build the overlaps of A, B_1, …, B_K, on the last two axes."""
        R, q, size = self.each(self.R), self.mutual(), self.size + 1
        gram = np.ones((*np.broadcast_shapes(R.shape[:-1], q.shape[:-2]), size, size))
        gram[..., 0, 1:] = gram[..., 1:, 0] = R
        gram[..., 1:, 1:] = q
        return gram

    def rank(self) -> int:
        """Count the dimensions that A and two or more teachers span."""
        eigenvalues = self.q.eigenvalues_across_truth(self.each(self.R))
        return 1 + int(np.count_nonzero(eigenvalues > GRAM_ERROR * self.size))

    def mask_means(self) -> tuple[float, Array]:
        """Find the means of sign-flip teachers' shared ±1 mask, and of each one's own."""
        R, q = self.each(self.R), self.mutual()
        products = np.outer(R, R)
        np.fill_diagonal(q, 0)
        np.fill_diagonal(products, 0)
        if (q == products).all():
            return 1.0, R
        # Masks give R_Bk = shared·own_k and q_kk′ = own_k·own_k′.
        if not R.any():
            shared, own = 0.0, np.full(len(R), math.sqrt(abs(q[0, 1])))
        else:
            shared = math.sqrt(abs(products).sum() / abs(q).sum()) if q.any() else 1.0
            own = R / (shared or 1.0)
        mismatch = np.outer(own, own) - q
        np.fill_diagonal(mismatch, 0)
        if max(shared, abs(own).max()) > 1 + GRAM_ERROR or abs(mismatch).max() > GRAM_ERROR:
            need = (
                "q_kk′ = c·R_Bk·R_Bk′ with one c ≥ 1"
                if isinstance(self.R, tuple) or self.q.listed
                else f"R_B² = {R[0] ** 2:.6g} ≤ q ≤ 1"
            )
            raise InputError(
                f"sign-flip teachers need {need}; change q, or use teachers: exact", "q"
            )
        return shared, own

    def out_of_range(self) -> Array:
        """Tell at which points a single mutual q is impossible."""
        return self.q.is_impossible(self.count, self.R)

    def check(self) -> None:
        lengths = {
            "R_B": len(self.R) if isinstance(self.R, tuple) else 0,
            "q": self.q.listed,
            "sigma_B2": len(self.noise) if isinstance(self.noise, tuple) else 0,
        }
        for key, entries in lengths.items():
            if entries and np.any(self.count != entries):
                raise InputError(
                    f"has {entries} entries, one a teacher, so K must be {entries}", key
                )
        self.q.check(self.count, self.R)
