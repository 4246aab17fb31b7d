"""Drawing the teachers of each run."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.teachers import Teachers
from ensemble_repro.simulation.trajectory import Trajectory
from ensemble_repro.status import SHOULD_STOP

# A direction this small beside its vector is rounding error, and must not steer a basis.
DEPENDENT = 1e-11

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
    """Draw teachers for a whole stream, so that a run does not depend on how many follow it."""
    teachers, N, most = trajectory.learning.teachers, trajectory.N, trajectory.runs_per_stream
    if spectra := trajectory.learning.spectra:  # its teacher is the truth, and is not drawn
        rows = np.tile([np.sqrt(spectra.teacher_shares(N)), np.zeros(N)], (runs, 1, 1))
    elif trajectory.follows_overlaps:
        rows = triangular_rows(rng, teachers, N, most, status)
    else:
        rows = full_rows(rng, teachers, N, most)
    return from_rows(rows[:runs], teachers.units, trajectory.from_teacher)


def full_rows(rng: Generator, teachers: Teachers, N: int, runs: int) -> Array:
    """Draw B_2 − B_1, …, B_K − B_1, B_1 and A − B_1 on all N axes, as [run, row, axis]."""
    if teachers.construction == "sign-flip":
        return np.asarray(_sign_flip_rows(rng, teachers, N, runs) / np.sqrt(N))
    rows = _exact_rows(teachers)
    rows = rows[:, rows.any(axis=0)][:, :N]
    axes, triangle = np.linalg.qr(rng.standard_normal((runs, N, rows.shape[1])))
    # Without these signs the orientation would not be uniform.
    axes *= np.sign(np.diagonal(triangle, axis1=1, axis2=2))[:, None]
    return np.asarray(rows @ axes.swapaxes(1, 2))


def triangular_rows(rng: Generator, teachers: Teachers, N: int, runs: int, status: Array) -> Array:
    """Draw the rows of `full_rows` on K + 1 axes, as a lower triangular matrix."""
    size = teachers.size + 1
    if teachers.construction == "exact":
        return np.broadcast_to(_exact_rows(teachers), (runs, size, size))
    grams = np.zeros((runs, size, size))
    at_once = max(512, 2**17 // size)
    for start in range(0, N, at_once):
        if status[SHOULD_STOP]:
            break
        rows = _sign_flip_rows(rng, teachers, min(at_once, N - start), runs)
        grams += rows @ rows.swapaxes(1, 2)
    return cholesky(grams / N)


def from_rows(rows: Array, units: int, from_teacher: bool) -> DrawnTeachers:
    """Arrange drawn rows around their origin: the first teacher, or else 0."""
    first, truth = rows[:, -2:-1], rows[:, -1:]
    teachers = np.concatenate([np.zeros_like(first), rows[:, :-2]], axis=1)
    if not from_teacher:
        teachers += first
        first, truth = np.zeros_like(first), truth + first
    truth = teachers if units > 1 else truth
    parts = first[:, 0], teachers, truth, teachers.mean(axis=1)
    return DrawnTeachers(*(np.array(each, order="C") for each in parts))


def cholesky(grams: Array) -> Array:
    """Factorise positive semidefinite matrices. A dependent row adds a column of zeros."""
    lower = np.zeros_like(grams)
    for j in range(grams.shape[-1]):
        rest = grams[..., j:, j] - (lower[..., j:, :j] @ lower[..., j, :j, None])[..., 0]
        is_new = rest[..., :1] > DEPENDENT * abs(grams[..., j, j, None])
        lower[..., j:, j] = rest / np.sqrt(np.where(is_new, rest[..., :1], np.inf))
    return lower


def _sign_flip_rows(rng: Generator, teachers: Teachers, components: int, runs: int) -> Array:
    """Draw B_ki = ±A_i (E Sec. 2), from a mask that all share and one of each teacher's own."""
    shared, own = _mask_means(teachers)
    vectors = np.repeat(rng.standard_normal((runs, 1, components)), len(own) + 1, axis=1)
    if shared < 1:
        vectors[:, 1:] *= np.copysign(1.0, (1 + shared) / 2 - rng.random((runs, 1, components)))
    if (own < 1).any():
        chances = (1 + own[:, None]) / 2
        vectors[:, 1:] *= np.copysign(1.0, chances - rng.random((runs, len(own), components)))
    return _from_first_teacher(vectors)


@lru_cache(maxsize=2)
def _exact_rows(teachers: Teachers) -> Array:
    """Factorise the Gram matrix, with its rows and then its columns measured from B_1."""
    return cholesky(_from_first_teacher(_from_first_teacher(teachers.gram()).T))


def _from_first_teacher(rows: Array) -> Array:
    """Turn A, B_1, …, B_K into B_2 − B_1, …, B_K − B_1, B_1, A − B_1."""
    truth, first, others = rows[..., :1, :], rows[..., 1:2, :], rows[..., 2:, :]
    return np.concatenate([others - first, first, truth - first], axis=-2)
