"""The K teachers B_k around the true teacher A, and whether they can exist."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array, Real

# Lets 0.49 pass for 0.7², which floating point makes 0.48999999999999994.
ROUNDING = 1e-12


@dataclass(frozen=True)
class Teachers:
    """A tuple holds one value a teacher. The default is a single teacher equal to A."""

    count: Real = 1
    R: Real | tuple[float, ...] = 1.0
    q: Real | tuple[tuple[float, ...], ...] | str = 1.0
    noise: Real | tuple[float, ...] = 0.0
    order: str = "in-turn"
    construction: str = "sign-flip"

    @cached_property
    def size(self) -> int:
        """The count as an array's length, where it is finite and the same at every point."""
        return int(np.max(self.count))

    @cached_property
    def mean_R(self) -> Real:
        return _mean(self.R)

    @cached_property
    def mean_noise(self) -> Real:
        """E Eq. 42."""
        return _mean(self.noise)

    @cached_property
    def mean_q(self) -> Real:
        """The squared length of the mean teacher, E Eqs. 41 and 46."""
        if isinstance(self.q, tuple):
            return float(np.mean(self.q))
        if isinstance(self.q, str):
            spread = float(np.var(self.R)) if isinstance(self.R, tuple) else 0.0
            return self.mean_R**2 + (1 - self.mean_R**2 - spread) / self.count
        return self.q * (1 - 1 / self.count) + 1 / self.count

    def each(self, value: Real | tuple[float, ...]) -> Array:
        """`R` or `noise`, with the teachers along the last axis."""
        if isinstance(value, tuple):
            return np.array(value)
        return np.multiply.outer(value, np.ones(self.size))

    def mutual(self) -> Array:
        """The matrix q_kk′ on the last two axes."""
        if isinstance(self.q, tuple):
            return np.array(self.q)
        if isinstance(self.q, str):
            R = self.each(self.R)
            apart = R[..., :, None] * R[..., None, :]
        else:
            apart = np.asarray(self.q)[..., None, None]
        return np.where(np.eye(self.size, dtype=bool), 1.0, apart)

    def gram(self) -> Array:
        """The overlaps of A, B_1, …, B_K on the last two axes."""
        R, q, size = self.each(self.R), self.mutual(), self.size + 1
        gram = np.ones((*np.broadcast_shapes(R.shape[:-1], q.shape[:-2]), size, size))
        gram[..., 0, 1:] = gram[..., 1:, 0] = R
        gram[..., 1:, 1:] = q
        return gram

    def rank(self) -> int:
        """How many dimensions A and two or more teachers span."""
        R = self.each(self.R)
        if isinstance(self.q, tuple):
            across = np.linalg.eigvalsh(self.mutual() - np.outer(R, R))
        elif isinstance(self.q, str):
            across = 1 - R**2
        else:  # q_kk′ − R_Bk·R_Bk′ is (1 − q) times the identity, except in the plane of 1 and R
            ones, cosines = np.linalg.qr(np.column_stack([np.ones(self.size), R])).R.T
            in_plane = np.linalg.eigvalsh(
                self.q * np.outer(ones, ones) - np.outer(cosines, cosines)
            )
            across = 1 - self.q + np.append(in_plane, np.zeros(self.size - 2))
        return 1 + int((across > ROUNDING * self.size).sum())

    def mask_means(self) -> tuple[float, Array]:
        """The means of the shared ±1 mask and of each teacher's own, for sign-flip teachers."""
        R, q = self.each(self.R), self.mutual()
        if len(R) == 1 or isinstance(self.q, str):
            return 1.0, R
        np.fill_diagonal(q, 0)
        products = np.outer(R, R)
        np.fill_diagonal(products, 0)
        # Masks give R_Bk = shared·own_k and q_kk′ = own_k·own_k′.
        if not R.any():
            shared, own = 0.0, np.full(len(R), math.sqrt(abs(q[0, 1])))
        else:
            shared = math.sqrt(abs(products).sum() / abs(q).sum()) if q.any() else 1.0
            own = R / (shared or 1.0)
        mismatch = np.outer(own, own) - q
        np.fill_diagonal(mismatch, 0)
        if max(shared, abs(own).max()) > 1 + ROUNDING or abs(mismatch).max() > ROUNDING:
            need = (
                "q_kk′ = c·R_Bk·R_Bk′ with one c ≥ 1"
                if isinstance(self.R, tuple) or isinstance(self.q, tuple)
                else f"R_B² = {R[0] ** 2:.6g} ≤ q ≤ 1"
            )
            raise InputError(
                f"sign-flip teachers need {need}; change q, or use teachers: exact", "q"
            )
        return shared, own

    def check(self) -> None:
        """Refuse overlaps that no vectors have: their Gram matrix must be positive semidefinite."""
        for key, value in ("R_B", self.R), ("q", self.q), ("sigma_B2", self.noise):
            if isinstance(value, tuple) and np.any(self.count != len(value)):
                raise InputError(
                    f"has {len(value)} entries, one a teacher, so K must be {len(value)}", key
                )
        if isinstance(self.q, tuple):
            self._check_matrix(self.q)
        elif (wrong := self.out_of_range()).any():
            q, count, R, least, most = (
                np.broadcast_to(value, wrong.shape).flat[wrong.argmax()]
                for value in (self.q, self.count, self.mean_R, *self.range_of_q())
            )
            raise InputError(
                f"no teachers have q = {q:g}; for K = {count:g} and a mean R_B of {R:g}, "
                f"choose {least:.6g} ≤ q ≤ {most:.6g}",
                "q",
            )

    def out_of_range(self) -> Array:
        """At which points a single mutual q is impossible."""
        if isinstance(self.q, tuple | str):
            return np.array(False)
        least, most = self.range_of_q()
        outside = (self.q < least - ROUNDING) | (self.q > most + ROUNDING)
        return np.asarray(outside & (self.count > 1))

    def range_of_q(self) -> tuple[Real, Real]:
        """Where A's projection on the teachers is at most 1, which is a quadratic in q."""
        if not isinstance(self.R, tuple) or len(set(self.R)) == 1:
            square = self.mean_R**2
            return square - (1 - square) / np.maximum(self.count - 1, 1), 1.0
        others = len(self.R) - 1
        along, across = len(self.R) * np.mean(self.R) ** 2, len(self.R) * np.var(self.R)
        middle = (along + others - 1 - across * others) / (2 * others)
        discriminant = middle**2 - (across + along - 1) / others
        if discriminant < -ROUNDING or not -1 / others - ROUNDING <= middle <= 1 + ROUNDING:
            raise InputError(
                "no single q suits teachers this unlike; give a matrix, or q: independent", "q"
            )
        reach = math.sqrt(max(discriminant, 0))
        return middle - reach, middle + reach

    def _check_matrix(self, rows: tuple[tuple[float, ...], ...]) -> None:
        if any(len(row) != len(rows) for row in rows):
            raise InputError(f"each of its {len(rows)} rows needs {len(rows)} entries", "q")
        q = np.array(rows)
        if (q != q.T).any() or (q.diagonal() != 1).any():
            raise InputError("the matrix must be symmetric, with ones on its diagonal", "q")
        variances, axes = np.linalg.eigh(q)
        if variances[0] < -ROUNDING * len(q):
            raise InputError(
                f"no teachers have these overlaps: the matrix has the eigenvalue "
                f"{variances[0]:.3g}; they exist once the entries off its diagonal are at most "
                f"{1 / (1 - variances[0]):.4g} times as large",
                "q",
            )
        # The squared length of A's projection on the teachers, which cannot exceed 1.
        projected = ((self.each(self.R) @ axes) ** 2 / np.maximum(variances, 1e-15)).sum(-1).max()
        if projected > 1 + ROUNDING * len(q):
            raise InputError(
                f"no teachers have these overlaps; with this q, R_B can be from 0 to "
                f"{projected**-0.5:.4g} times as large",
                "R_B",
            )


def _mean(value: Real | tuple[float, ...]) -> Real:
    return math.fsum(value) / len(value) if isinstance(value, tuple) else value
