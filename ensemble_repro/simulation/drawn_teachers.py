"""Drawing the teachers B_1, …, B_K and the true teacher A (the truth) of each run."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.teachers import Teachers
from ensemble_repro.simulation.trajectory import Trajectory
from ensemble_repro.status import SHOULD_STOP

DEPENDENT = 1e-11  # a part this small beside its vector is rounding, and must not steer a basis

_mask_means = lru_cache(maxsize=16)(Teachers.mask_means)


class DrawnTeachers(NamedTuple):
    """Each array has the runs along its first axis. The last three are measured from the origin."""

    origin: Array  # B_1, so that a linear student close to it keeps its precision; or else 0
    teachers: Array  # [run, teacher, axis]
    truth: Array  # [run, unit, axis]: A, or a network's teacher
    mean_teacher: Array


def draw_teachers(
    rng: Generator, trajectory: Trajectory, runs: int, status: Array
) -> DrawnTeachers:
    """Draw these runs' teachers. A full set of runs is drawn, so their number changes no draw."""
    teachers, N = trajectory.learning.teachers, trajectory.N
    if spectra := trajectory.learning.spectra:  # the spectra fix the one teacher, which is A
        B = np.sqrt(spectra.teacher_shares(N))
        rows = np.tile([B, np.zeros(N)], (runs, 1, 1))  # each run has B_1, and A − B_1 = 0
    elif trajectory.follows_overlaps:
        rows = triangular_rows(rng, teachers, N, trajectory.runs_per_stream, status)
    else:
        rows = full_rows(rng, teachers, N, trajectory.runs_per_stream)
    return from_rows(rows[:runs], teachers.units, trajectory.from_teacher)


def full_rows(rng: Generator, teachers: Teachers, N: int, runs: int) -> Array:
    """Draw B_2 − B_1, …, B_K − B_1, B_1 and A − B_1 on all N axes, as [run, row, axis]."""
    if teachers.construction == "sign-flip":
        return _sign_flip_rows(rng, teachers, N, runs) / np.sqrt(N)
    rows = _exact_rows(teachers)  # fixed rows that have exactly the overlaps asked for
    rows = rows[:, rows.any(axis=0)]  # without the axes on which every row is 0
    rows = rows[:, :N]  # teachers that need more axes were refused, so any more are rounding error
    # Turn the rows onto random orthonormal axes, which QR makes from a Gaussian matrix.
    axes, triangle = np.linalg.qr(rng.standard_normal((runs, N, rows.shape[1])))
    axes *= np.sign(np.diagonal(triangle, axis1=1, axis2=2))[:, None]  # undo QR's sign bias
    return rows @ axes.swapaxes(1, 2)


def triangular_rows(rng: Generator, teachers: Teachers, N: int, runs: int, status: Array) -> Array:
    """Draw B_2 − B_1, …, B_1, A − B_1 on only K + 1 axes, by factorising their Gram matrix."""
    size = teachers.size + 1
    if teachers.construction == "exact":
        return np.broadcast_to(_exact_rows(teachers), (runs, size, size))
    grams = np.zeros((runs, size, size))  # the rows' inner products, summed over the components
    at_once = max(512, 2**17 // size)  # components: about a megabyte of them for each run
    for start in range(0, N, at_once):
        if status[SHOULD_STOP]:
            break
        rows = _sign_flip_rows(rng, teachers, min(at_once, N - start), runs)
        grams += rows @ rows.swapaxes(1, 2)
    return cholesky(grams / N)


def from_rows(rows: Array, truth_units: int, from_teacher: bool) -> DrawnTeachers:
    """Turn each run's rows B_2 − B_1, …, B_K − B_1, B_1, A − B_1 into A and B_k less an origin."""
    others_less_B_1, B_1, A_less_B_1 = rows[:, :-2], rows[:, -2:-1], rows[:, -1:]
    B_less_B_1 = np.concatenate([np.zeros_like(B_1), others_less_B_1], axis=1)
    if from_teacher:  # the origin is B_1
        origin, teachers, truth = B_1, B_less_B_1, A_less_B_1
    else:
        origin, teachers, truth = np.zeros_like(B_1), B_less_B_1 + B_1, A_less_B_1 + B_1
    if truth_units > 1:  # a network's teacher is its truth
        truth = teachers
    parts = origin[:, 0], teachers, truth, teachers.mean(axis=1)
    return DrawnTeachers(*(np.array(each, order="C") for each in parts))  # as numba expects them


def cholesky(grams: Array) -> Array:
    """Find the lower triangular L with L·Lᵀ = G, for each G. A singular G gives zero columns."""
    lower = np.zeros_like(grams)
    for j in range(grams.shape[-1]):
        explained = (lower[..., j:, :j] @ lower[..., j, :j, None])[..., 0]  # Σ_k<j L_ik·L_jk
        rest = grams[..., j:, j] - explained
        pivot = rest[..., :1]  # L_jj²
        is_independent = pivot > DEPENDENT * abs(grams[..., j, j, None])
        lower[..., j:, j] = rest / np.sqrt(np.where(is_independent, pivot, np.inf))  # rest/∞ = 0
    return lower


def _sign_flip_rows(rng: Generator, teachers: Teachers, components: int, runs: int) -> Array:
    """Draw A and B_ki = ±A_i (E Sec. 2), and return the rows B_2 − B_1, …, B_1, A − B_1."""
    # Each ± is the product of a random sign that all teachers share and one of the teacher's own.
    shared_mean, own_means = _mask_means(teachers)
    A = rng.standard_normal((runs, 1, components))
    vectors = np.repeat(A, 1 + teachers.size, axis=1)
    B = vectors[:, 1:]  # a view, as [run, teacher, component]
    if shared_mean < 1:  # a sign of mean m is +1 with probability (1 + m)/2
        B *= np.copysign(1.0, (1 + shared_mean) / 2 - rng.random(A.shape))
    if (own_means < 1).any():
        B *= np.copysign(1.0, (1 + own_means[:, None]) / 2 - rng.random(B.shape))
    return _from_first_teacher(vectors)


@lru_cache(maxsize=2)
def _exact_rows(teachers: Teachers) -> Array:
    """Find the rows B_2 − B_1, …, B_1, A − B_1 by factorising the matrix of their overlaps."""
    return cholesky(_from_first_teacher(_from_first_teacher(teachers.gram()).T))


def _from_first_teacher(rows: Array) -> Array:
    """Turn A, B_1, …, B_K into B_2 − B_1, …, B_K − B_1, B_1, A − B_1."""
    truth, first, others = rows[..., :1, :], rows[..., 1:2, :], rows[..., 2:, :]
    return np.concatenate([others - first, first, truth - first], axis=-2)
