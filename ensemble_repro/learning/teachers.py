"""The K teachers B_k, with R = A·B_k to the true teacher A and q = B_k·B_k′. All have length 1."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning import batches

GRAM_ERROR = 1e-12  # lets 0.49 pass for 0.7², which floating point makes 0.48999999999999994
NO_LENGTH = 1e-14  # a squared length below this is rounding error

# One value for all teachers, or a tuple with one for each.
ByTeacher: TypeAlias = Real | tuple[float, ...]
Matrix: TypeAlias = tuple[tuple[float, ...], ...]


class TeacherBasis(NamedTuple):
    """The teachers on orthonormal axes, of which A is the first. Those of one kind act alike."""

    means: Array  # [axis, kind, point]
    spread: Array  # [kind, point]: a teacher's squared distance from the mean of its kind
    noise: Array  # [kind, point]


@dataclass(frozen=True)
class Teachers:
    """The default is a single teacher equal to A."""

    count: Real = 1
    R: ByTeacher = 1.0
    q: Real | Matrix | str = 1.0  # one for all pairs, one for each, or the word independent
    noise: ByTeacher = 0.0
    order: str = "in-turn"  # or "random", or "together" as the units of one network
    construction: str = "sign-flip"

    @cached_property
    def size(self) -> int:
        """K as an int, to size arrays. Use it only if K is finite and the same at every point."""
        return int(np.max(self.count))

    @property
    def units(self) -> int:
        """How many B_k make one output: all of them if they are the units of one network, or 1."""
        return self.size if self.order == "together" else 1

    @property
    def period(self) -> int:
        """After how many examples it is the same teacher's turn again."""
        return self.size if self.order == "in-turn" else 1

    @property
    def are_alike(self) -> bool:
        return not any(isinstance(each, tuple) for each in (self.q, self.R, self.noise))

    @cached_property
    def mean_R(self) -> Real:
        return _mean_of(self.R)

    @cached_property
    def mean_noise(self) -> Real:
        """The teachers' mean noise variance (E Eq. 42)."""
        return _mean_of(self.noise)

    @cached_property
    def mean_q(self) -> Real:
        """The squared length of the mean teacher (E Eqs. 41 and 46)."""
        if isinstance(self.q, tuple):  # a matrix; in every case, this is the mean of all K² q_kk′
            return float(np.mean(self.q))
        if isinstance(self.q, str):  # independent: R_Bk·R_Bk′, but 1 on the diagonal
            variance = float(np.var(self.R)) if isinstance(self.R, tuple) else 0.0
            return self.mean_R**2 + (1 - self.mean_R**2 - variance) / self.count
        return self.q * (1 - 1 / self.count) + 1 / self.count

    def each(self, value: ByTeacher) -> Array:
        """Make an array of `R` or `noise`, with the teachers along the last axis."""
        if isinstance(value, tuple):
            return np.array(value)
        return np.multiply.outer(value, np.ones(self.size))

    def gram(self) -> Array:
        """Build the overlaps of A, B_1, …, B_K, on the last two axes."""
        R, size = self.each(self.R), self.size + 1  # any axes before those are over the points
        if isinstance(self.q, str):  # independent teachers have q_kk′ = R_Bk·R_Bk′
            q = R[..., :, None] * R[..., None, :]
        elif isinstance(self.q, tuple):  # a matrix, with a q for each pair
            q = np.array(self.q)
        else:  # one q for all pairs
            q = np.array(self.q)[..., None, None]
        gram = np.empty((*np.broadcast_shapes(R.shape[:-1], q.shape[:-2]), size, size))
        gram[..., 0, 1:] = gram[..., 1:, 0] = R  # A·B_k
        gram[..., 1:, 1:] = q  # B_k·B_k′
        gram[..., range(size), range(size)] = 1.0  # the diagonal
        return gram

    def basis(self, each_apart: bool) -> TeacherBasis:
        """Give coordinates [axis, teacher, point] to each teacher, or only to their mean."""
        if not each_apart:  # the mean has R along A, which is axis 0, and the squared length q
            size, averages = batches.size_of(self), (self.mean_R, self.mean_q, self.mean_noise)
            R, q, noise = (batches.per_point(each, size) for each in averages)
            means = np.array([R, np.sqrt(np.maximum(q - R**2, 0))])
            spread = np.where(1 - q > NO_LENGTH, 1 - q, 0.0)  # the mean of |B_k − their mean|²
            return TeacherBasis(means=means[:, None], spread=spread[None], noise=noise[None])
        grams = self.gram().reshape(-1, self.size + 1, self.size + 1)
        means = np.zeros((self.size + 1, self.size, len(grams)))
        for point, gram in enumerate(grams):
            means[0, :, point] = R = gram[0, 1:]  # the teachers' parts along A
            across = vectors_with(gram[1:, 1:] - np.outer(R, R))  # and those orthogonal to it
            means[1 : 1 + len(across), :, point] = across
        noise = np.atleast_2d(self.each(self.noise)).T
        return TeacherBasis(means=means, spread=np.zeros((self.size, 1)), noise=noise)

    def rank(self) -> int:
        """Count the dimensions that A and the teachers span."""
        from scipy.linalg.lapack import dpstrf  # Cholesky's method, for a matrix of any rank

        return int(dpstrf(self.gram(), tol=GRAM_ERROR * self.size)[2])  # result 2 is the rank

    def mask_means(self) -> tuple[float, Array]:
        """Find the means of the random ±1 masks that make the teachers by flipping A's signs.

        B_k is A times a shared mask and its own mask, component by component. So their means give
        R_Bk = shared·own_k and, for k ≠ k′, q_kk′ = own_k·own_k′ = R_Bk·R_Bk′/shared².
        """
        R, off_diagonal = self.each(self.R), ~np.eye(self.size, dtype=bool)
        q = self.gram()[1:, 1:][off_diagonal]
        shared, own = _masks_for(R, q, np.outer(R, R)[off_diagonal])
        are_means = max(shared, abs(own).max()) <= 1 + GRAM_ERROR  # as means of ±1 must be
        if are_means and np.all(abs(np.outer(own, own)[off_diagonal] - q) <= GRAM_ERROR):
            return shared, own
        need = f"R_B² = {R[0] ** 2:.6g} ≤ q ≤ 1"
        if isinstance(self.R, tuple) or isinstance(self.q, tuple):
            need = "q_kk′ = c·R_Bk·R_Bk′ with one c ≥ 1"
        raise InputError(f"sign-flip teachers need {need}; change q, or use teachers: exact", "q")

    def out_of_range(self) -> Array:
        """Tell at which points no K vectors can have this R, and this one q for all pairs."""
        if isinstance(self.q, tuple | str):  # a matrix, or independent teachers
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
        if isinstance(self.q, tuple):  # a matrix
            _check_matrix(self.q, self.each(self.R))
        elif (is_impossible := self.out_of_range()).any():
            one = batches.take(self, int(is_impossible.argmax()))  # the first such point
            least, most = range_of_q(one.count, one.R)
            reason = f"no teachers have q = {one.q:g}"
            given = f"K = {one.count:g} and a mean R_B of {one.mean_R:g}"
            raise InputError(f"{reason}; for {given}, choose {least:.6g} ≤ q ≤ {most:.6g}", "q")


def _mean_of(value: ByTeacher) -> Real:
    return math.fsum(value) / len(value) if isinstance(value, tuple) else value


def _masks_for(R: Array, q: Array, products: Array) -> tuple[float, Array]:
    """Solve R_k = shared·own_k and q_kk′ = own_k·own_k′. `products` has each pair's R_k·R_k′."""
    if not q.any() or (R.any() and not products.any()):  # no pair determines `shared`
        return 1.0, R
    if not R.any():  # all are orthogonal to A, so q alone determines `own`
        return 0.0, np.full(len(R), math.sqrt(abs(q[0])))
    shared = math.sqrt(abs(products).sum() / abs(q).sum())  # shared² = R_Bk·R_Bk′/q_kk′
    return shared, R / shared


def vectors_with(products: Array) -> Array:
    """Find vectors, as columns, with these inner products. Scaling keeps short ones accurate."""
    from scipy.linalg.lapack import dpstrf  # Cholesky's method, for a matrix of any rank

    lengths = np.sqrt(products.diagonal())
    divisors = np.where(lengths > 0, lengths, 1.0)
    cosines = products / divisors / divisors[:, None]
    factor, order, rank, _ = dpstrf(cosines)  # factorᵀ·factor = cosines, with columns in `order`
    return np.triu(factor)[:rank, order.argsort()] * lengths


def range_of_q(count: Real, R: ByTeacher) -> tuple[Real, Real]:
    """Find the least and the largest q that all the teachers can have to each other.

    A's projection on the teachers has the squared length along/(1 + (K − 1)·q) + across/(1 − q),
    where along = K·mean(R)² and across = K·var(R). That must be at most 1.
    """
    if not isinstance(R, tuple) or len(set(R)) == 1:  # all have the same R, so across = 0
        square = _mean_of(R) ** 2
        return square - (1 - square) / np.maximum(count - 1, 1), 1.0
    others, along, across = len(R) - 1, len(R) * np.mean(R) ** 2, len(R) * np.var(R)
    q = np.polynomial.Polynomial([0, 1])  # the unknown; clearing the fractions gives a parabola
    parabola = along * (1 - q) + across * (1 + others * q) - (1 + others * q) * (1 - q)
    least, most = parabola.roots().real  # if it has no real ones, both are at its lowest point
    q_at_lowest = (least + most) / 2
    is_possible = -1 / others - GRAM_ERROR <= q_at_lowest <= 1 + GRAM_ERROR  # for any K vectors
    if parabola(q_at_lowest) > GRAM_ERROR * others or not is_possible:  # it must be ≤ 0 somewhere
        reason = "no single q suits teachers this unlike; give a matrix, or q: independent"
        raise InputError(reason, "q")
    return least, most


def _check_matrix(rows: Matrix, R: Array) -> None:
    """Refuse overlaps that no vectors have. R has each teacher's cosine along its last axis."""
    if any(len(row) != len(rows) for row in rows):
        raise InputError(f"each of its {len(rows)} rows needs {len(rows)} entries", "q")
    q = np.array(rows)
    if (q != q.T).any() or (q.diagonal() != 1).any():
        raise InputError("the matrix must be symmetric, with ones on its diagonal", "q")
    variances, axes = np.linalg.eigh(q)  # the eigenvalues ascend, and none may be negative
    if (least := variances[0]) < -GRAM_ERROR * len(q):
        reason = f"no teachers have these overlaps: the matrix has the eigenvalue {least:.3g}"
        advice = f"the entries off its diagonal are at most {1 / (1 - least):.4g} times as large"
        raise InputError(f"{reason}; they exist once {advice}", "q")
    # R·q⁻¹·R is the squared length of A's projection on the teachers, which cannot exceed 1.
    projected = ((R @ axes) ** 2 / np.maximum(variances, 1e-15)).sum(-1).max()
    if projected > 1 + GRAM_ERROR * len(q):
        advice = f"with this q, R_B can be from 0 to {projected**-0.5:.4g} times as large"
        raise InputError(f"no teachers have these overlaps; {advice}", "R_B")
