"""What the choice of optimal weights needs to know of the brothers, on inputs with a spectrum."""

from collections.abc import Iterator

import numpy as np

from ensemble_repro.compiling import compiled
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import FLOAT_BYTES, Array
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.theories.regression.mean import of_finitely_many, steps_and_gaps
from ensemble_repro.theories.regression.recursion import State, take_steps
from ensemble_repro.theories.regression.refining import refined
from ensemble_repro.theories.regression.student import Student

NUMBERS_HELD = 6  # for each brother and group


def brother_moments(ensemble: Ensemble) -> Iterator[tuple[int, Array, Array, Array]]:
    """Yield each point with A, its brothers' means as columns, and their covariances.

    They are computed on as many groups as the brothers' plain mean needs.
    """
    steps, gaps = steps_and_gaps(ensemble)
    count = len(steps)
    of_mean = of_finitely_many(ensemble, np.full((count, 1), 1 / count))
    for points, student, _ in refined(ensemble, of_mean):
        needed = NUMBERS_HELD * FLOAT_BYTES * count * len(student.groups)
        limits.require(needed, limits.MEMORY_BYTES, "bytes for optimal weights", "lower K or N")
        for point in points:
            means, covariances = _moments(student, steps[:, point], np.append(0, gaps[:, point]))
            yield point, student.recursion.truth, means, covariances


def _moments(student: Student, steps: Array, gaps: Array) -> tuple[Array, Array]:
    """Compute the brothers' means and covariances. Each is its gap later than the one before."""
    count, groups, state = len(steps), len(student.groups), student.start()
    means, covariances = np.empty((groups, count)), np.empty((count, count))
    # Each brother's covariances with the present δ and p, as [group, δ or p, brother].
    with_present, reached = np.zeros((groups, 2, count)), 0
    for brother, (step, gap) in enumerate(zip(steps, gaps, strict=True)):
        if np.isinf(step):  # `memory` is the matrix that carries (δ, p) on from the last brother
            memory = student.limit.memory(gap)
            mean, with_itself = student.limit.mean, student.limit.covariances[..., 0]
        else:
            memory, reached = _advance(student, state, reached, int(step)), int(step)
            mean, with_itself = state.mean, np.column_stack([state.scatter, state.covariance])
        means[:, brother] = student.recursion.truth + mean
        with_present[..., :brother] = memory @ with_present[..., :brother]
        with_present[..., brother] = with_itself
        with_earlier = with_present[:, 0, : brother + 1].sum(axis=0)  # of δ, over all groups
        covariances[brother, : brother + 1] = covariances[: brother + 1, brother] = with_earlier
    return means, covariances


def _advance(student: Student, state: State, first: int, last: int) -> Array:
    """Step `state` in place, and return the 2 × 2 matrix that multiplies each group's (δ, p)."""
    memory = np.eye(2)[..., None].repeat(len(student.groups), axis=2)  # as [row, column, group]
    for _, rates in student.pieces(first, last, (*state, memory), share=0.0):
        arguments = student.recursion, state, memory, rates
        compiled(take_steps, *arguments)(*arguments)
    return memory.transpose(2, 0, 1).copy()
