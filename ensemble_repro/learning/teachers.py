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
    Matrix,
    check_matrix,
    mean_of,
    range_of_q,
)


@dataclass(frozen=True)
class Teachers:
    """The default is a single teacher equal to A."""

    count: Real = 1
    R: ByTeacher = 1.0
    q: Real | Matrix | str = 1.0  # one for all pairs, one for each, or the word independent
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
        return not any(isinstance(each, tuple) for each in (self.q, self.R, self.noise))

    @cached_property
    def mean_R(self) -> Real:
        return mean_of(self.R)

    @cached_property
    def mean_noise(self) -> Real:
        """The teachers' mean noise variance (E Eq. 42)."""
        return mean_of(self.noise)

    @cached_property
    def mean_q(self) -> Real:
        """The squared length of the mean teacher (E Eqs. 41 and 46)."""
        if isinstance(self.q, tuple):
            return float(np.mean(self.q))
        if isinstance(self.q, str):
            variance = float(np.var(self.R)) if isinstance(self.R, tuple) else 0.0
            return self.mean_R**2 + (1 - self.mean_R**2 - variance) / self.count
        return self.q * (1 - 1 / self.count) + 1 / self.count

    def each(self, value: ByTeacher) -> Array:
        """Make an array of `R` or `noise`, with the teachers along the last axis."""
        if isinstance(value, tuple):
            return np.array(value)
        return np.multiply.outer(value, np.ones(self.size))

    def mutual(self) -> Array:
        """Build the matrix q_kk′, on the last two axes."""
        if isinstance(self.q, tuple):
            return np.array(self.q)
        if isinstance(self.q, str):
            off_diagonal = self.each(self.R)[..., :, None] * self.each(self.R)[..., None, :]
        else:
            off_diagonal = np.asarray(self.q)[..., None, None]
        return np.where(np.eye(self.size, dtype=bool), 1.0, off_diagonal)

    def gram(self) -> Array:
        """Build the overlaps of A, B_1, …, B_K, on the last two axes."""
        R, q, size = self.each(self.R), self.mutual(), self.size + 1
        gram = np.ones((*np.broadcast_shapes(R.shape[:-1], q.shape[:-2]), size, size))
        gram[..., 0, 1:] = gram[..., 1:, 0] = R
        gram[..., 1:, 1:] = q
        return gram

    def rank(self) -> int:
        """Count the dimensions that A and the teachers span."""
        from scipy.linalg.lapack import dpstrf  # Cholesky's method, for a matrix of any rank

        return int(dpstrf(self.gram(), tol=GRAM_ERROR * self.size)[2])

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
                if isinstance(self.R, tuple) or isinstance(self.q, tuple)
                else f"R_B² = {R[0] ** 2:.6g} ≤ q ≤ 1"
            )
            raise InputError(
                f"sign-flip teachers need {need}; change q, or use teachers: exact", "q"
            )
        return shared, own

    def out_of_range(self) -> Array:
        """Tell at which points a single mutual q is impossible."""
        if isinstance(self.q, tuple | str):
            return np.array(False)
        least, most = range_of_q(self.count, self.R)
        is_outside = (self.q < least - GRAM_ERROR) | (self.q > most + GRAM_ERROR)
        return np.asarray(is_outside & (self.count > 1))

    def check(self) -> None:
        """Refuse teachers who cannot exist."""
        for key, value in {"R_B": self.R, "q": self.q, "sigma_B2": self.noise}.items():
            if isinstance(value, tuple) and np.any(self.count != len(value)):
                reason = f"has {len(value)} entries, one a teacher, so K must be {len(value)}"
                raise InputError(reason, key)
        if isinstance(self.q, tuple):
            check_matrix(self.q, self.each(self.R))
        elif (wrong := self.out_of_range()).any():
            q, K, R, least, most = (
                np.broadcast_to(value, wrong.shape).flat[wrong.argmax()]
                for value in (self.q, self.count, self.mean_R, *range_of_q(self.count, self.R))
            )
            raise InputError(
                f"no teachers have q = {q:g}; for K = {K:g} and a mean R_B of {R:g}, "
                f"choose {least:.6g} ≤ q ≤ {most:.6g}",
                "q",
            )
