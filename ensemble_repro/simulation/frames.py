"""Drawing the teachers. A frame has the rows B_k − B_1, then B_1, A − B_1 and B̄ − B_1."""

from functools import lru_cache

import numpy as np
from numpy.random import Generator

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.teachers import Teachers
from ensemble_repro.simulation.kernels import cholesky
from ensemble_repro.simulation.meter import SHOULD_STOP

_mask_means = lru_cache(maxsize=16)(Teachers.mask_means)


def full_frames(rng: Generator, teachers: Teachers, N: int, runs: int) -> Array:
    """On all N axes."""
    if teachers.construction == "sign-flip":
        return _with_mean(_sign_flip_rows(rng, teachers, N, runs) / np.sqrt(N))
    rows = _exact_rows(teachers)
    rows = rows[:, rows.any(axis=0)][:, :N]
    axes, triangle = np.linalg.qr(rng.standard_normal((runs, N, rows.shape[1])))
    # Without these signs the orientation would not be uniform.
    axes *= np.sign(np.diagonal(triangle, axis1=1, axis2=2))[:, None]
    return _with_mean(rows @ axes.swapaxes(1, 2))


def reduced_frames(rng: Generator, teachers: Teachers, N: int, runs: int, meter: Array) -> Array:
    """On K + 1 axes, of which the first K − 1 hold the teachers' differences."""
    size = teachers.size + 1
    if teachers.construction == "exact":
        return _with_mean(np.broadcast_to(_exact_rows(teachers), (runs, size, size)))
    grams = np.zeros((runs, size, size))
    together = max(512, 2**17 // size)
    for start in range(0, N, together):
        if meter[SHOULD_STOP]:
            break
        rows = _sign_flip_rows(rng, teachers, min(together, N - start), runs)
        grams += rows @ rows.swapaxes(1, 2)
    grams /= N
    for gram in grams:
        cholesky(gram)
    return _with_mean(grams)


def _sign_flip_rows(rng: Generator, teachers: Teachers, components: int, runs: int) -> Array:
    """B_ki = ±A_i (E Sec. 2): a mask that all share, times one of each teacher's own."""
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
    gram = np.ascontiguousarray(_from_first_teacher(_from_first_teacher(teachers.gram()).T))
    cholesky(gram)
    return gram


def _from_first_teacher(rows: Array) -> Array:
    """From A, B_1, …, B_K to B_2 − B_1, …, B_K − B_1, B_1, A − B_1."""
    truth, first, others = rows[..., :1, :], rows[..., 1:2, :], rows[..., 2:, :]
    return np.concatenate([others - first, first, truth - first], axis=-2)


def _with_mean(rows: Array) -> Array:
    frames = np.zeros((len(rows), rows.shape[1] + 2, rows.shape[2]))
    frames[:, 1:-1] = rows
    frames[:, -1] = frames[:, :-3].mean(axis=1)
    return frames
