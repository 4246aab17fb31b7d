"""The teachers as vectors on a few orthonormal axes, of which the true teacher A is the first."""

from typing import NamedTuple

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.batches import per_point, size_of
from ensemble_repro.learning.teachers import Teachers

# A squared length below this is rounding error.
NO_LENGTH = 1e-14


class TeacherBasis(NamedTuple):
    """Teachers who act alike are of one kind, and are described by their mean."""

    means: Array  # [axis, kind, point]
    spread: Array  # [kind, point]: a teacher's squared distance from the mean of its kind
    noise: Array  # [kind, point]


def teacher_basis(teachers: Teachers, each_apart: bool) -> TeacherBasis:
    """Describe the teachers as all of one kind, or each as a kind of its own."""
    if not each_apart:  # the mean teacher has R along A, and the squared length q
        size = size_of(teachers)
        R, q = per_point(teachers.mean_R, size), per_point(teachers.mean_q, size)
        noise = per_point(teachers.mean_noise, size)
        means = np.array([R, np.sqrt(np.maximum(q - R**2, 0))])
        spread = np.where(1 - q > NO_LENGTH, 1 - q, 0.0)
        return TeacherBasis(means[:, None], spread[None], noise[None])
    grams = teachers.gram().reshape(-1, teachers.size + 1, teachers.size + 1)
    means = np.zeros((teachers.size + 1, teachers.size, len(grams)))
    for point, gram in enumerate(grams):
        means[0, :, point] = R = gram[0, 1:]  # the teachers' parts along A
        across = vectors_with(gram[1:, 1:] - np.outer(R, R))  # and those orthogonal to it
        means[1 : 1 + len(across), :, point] = across
    noise = np.atleast_2d(teachers.each(teachers.noise)).T
    return TeacherBasis(means, np.zeros((teachers.size, 1)), noise)


def vectors_with(products: Array) -> Array:
    """Find columns with these inner products, each of them accurate however short it is."""
    from scipy.linalg.lapack import dpstrf  # Cholesky's method, for a matrix of any rank

    lengths = np.sqrt(products.diagonal())
    divisors = np.where(lengths > 0, lengths, 1.0)
    cosines = products / divisors / divisors[:, None]
    factor, order, rank, _ = dpstrf(cosines)  # factorᵀ·factor = cosines, with columns in `order`
    return np.asarray(np.triu(factor)[:rank, order.argsort()] * lengths)
