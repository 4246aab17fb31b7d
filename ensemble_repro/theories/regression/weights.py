"""The brothers' weights of least mean error on inputs with a spectrum, at the given N."""

from itertools import pairwise

import numpy as np
from scipy.optimize import nnls

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.theories.regression.recursion import State, states_at
from ensemble_repro.theories.regression.student import (
    RegressionStudent,
    steps_and_gaps,
    students,
)

NUMBERS_AT_ONCE = 2**22
# A brother whose squared distance is past this has diverged, and gets no weight.
DIVERGED_DISTANCE = 1e100


@np.errstate(all="ignore")
def optimal_weights(ensemble: Ensemble) -> Array:
    """Compute the weights as [brother, point]. They are not negative, and may have any sum."""
    size = batches.size_of(ensemble)
    steps, gaps = steps_and_gaps(ensemble, size)
    weights = np.empty(steps.shape)
    for points, student in students(ensemble, size):
        one, truth = student.one, student.groups.truth
        noise = one.student_noise if ensemble.averaging == "outputs" else 0.0
        at_once = max(1, NUMBERS_AT_ONCE // (len(steps) * len(truth)))
        for start in range(0, len(points), at_once):
            some = points[start : start + at_once]
            own_steps = steps[:, some]
            reached = np.union1d(own_steps[np.isfinite(own_steps)], [0]).astype(int)
            recursion = student.recursion(follows_mean=True)
            state = student.start(follows_mean=True)
            states = states_at(one, recursion, state, reached, share=0.0)
            for point in some:
                brothers = _brothers(student, states, reached, steps[:, point], gaps[:, point])
                weights[:, point] = _nearest(brothers, truth, float(noise))
    return weights


def _brothers(
    student: RegressionStudent, states: State, reached: Array, steps: Array, gaps: Array
) -> State:
    """Pick out one point's brothers, each with its memory of the one before."""
    early = reached.searchsorted(steps[np.isfinite(steps)])
    found = State(*np.zeros((len(State._fields), len(steps), len(student.groups.truth))))
    found.mean[: len(early)] = states.mean[early]
    found.scatter[: len(early)] = states.scatter[early]
    for brother, (before, own) in enumerate(pairwise(early), start=1):
        found.memory[brother] = states.memory[before + 1 : own + 1].prod(axis=0)
    if len(early) < len(steps):
        limit = student.limit()
        found.mean[len(early) :], found.scatter[len(early) :] = limit.mean, limit.scatter
        found.memory[len(early) + 1 :] = limit.memory ** gaps[len(early) :, None]
    return found


def _nearest(brothers: State, truth: Array, noise: float) -> Array:
    """Find the C ≥ 0 that bring the brothers' sum nearest to A, if each adds a noise of its own."""
    is_usable = (brothers.mean**2 + brothers.scatter).sum(axis=1) < DIVERGED_DISTANCE
    weights, count = np.zeros(len(is_usable)), is_usable.sum()
    if not count:
        return weights
    # Write each brother as a short vector, whose products with the others are the mean ones.
    triangle = np.asarray(np.linalg.qr(np.vstack([truth, brothers.mean[is_usable]]).T, mode="r"))
    target = triangle[:, :1]
    scatters = _factor(_covariances(brothers)[np.ix_(is_usable, is_usable)])
    design = np.vstack([target + triangle[:, 1:], scatters, np.sqrt(noise) * np.eye(count)])
    lengths = np.linalg.norm(design, axis=0)
    lengths[lengths == 0] = 1.0
    wanted = np.append(target, np.zeros(2 * count))
    weights[is_usable] = nnls(design / lengths, wanted, maxiter=100 * count)[0] / lengths
    return weights


def _covariances(brothers: State) -> Array:
    """Compute the mean products of the brothers' scatters."""
    covariances, kept = np.zeros((len(brothers.mean),) * 2), brothers.scatter.copy()
    for brother, memory in enumerate(brothers.memory):
        kept[:brother] *= memory
        covariances[brother, : brother + 1] = kept[: brother + 1].sum(axis=1)
    return np.asarray(covariances + np.tril(covariances, -1).T)


def _factor(covariances: Array) -> Array:
    """Find an F with FᵀF = covariances, each of whose columns is accurate however short it is."""
    lengths = np.sqrt(covariances.diagonal())
    scales = np.where(lengths > 0, lengths, 1.0)
    variances, axes = np.linalg.eigh(covariances / scales / scales[:, None])
    return np.asarray(np.sqrt(np.maximum(variances, 0))[:, None] * axes.T * lengths)
