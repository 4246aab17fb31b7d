"""The exact mean at finite N under a schedule, where no closed form sums the recursion."""

import numpy as np

from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.status import advance
from ensemble_repro.theories import members as blending
from ensemble_repro.theories.linear.finite_size import step_constants
from ensemble_repro.theories.members import Members
from ensemble_repro.theories.teacher_basis import teacher_basis

NUMBERS_AT_ONCE = 2**16
# The columns of a state, which ends in the mean student's difference from A.
LOG_MEMORY, SCATTER, OWN, MEAN = range(4)


@np.errstate(all="ignore")
def overlaps(ensemble: Ensemble, weights: Array) -> Overlaps:
    """NaN where there are more steps than the limit."""
    size, learning, period = batches.size_of(ensemble), ensemble.learning, ensemble.teachers.period
    last = np.ceil(ensemble.schedule.end * ensemble.N)
    steps = np.minimum(ensemble.brothers.steps(ensemble.N), last) + np.zeros(size)
    is_known = steps[-1] * period <= limits.STEPPED_TERMS
    teacher = teacher_basis(ensemble.teachers, period > 1).means.mean(axis=1)
    states = np.empty((MEAN + len(teacher), *steps.shape))
    for points in batches.partition(list(batches.arrays_in(learning)), size):
        wanted = np.where(is_known[points], steps[:, points], 0).astype(np.int64)
        states[:, :, points] = _states(
            batches.take(learning, int(points[0])), wanted, len(points) / size
        )
    memory, truth = np.exp(np.diff(states[LOG_MEMORY], axis=0)), np.eye(len(teacher), 1)
    own, level = states[SCATTER if ensemble.own_examples else OWN], np.zeros(steps.shape)
    members = Members(teacher, truth, level, level[1:], states[MEAN:], states[SCATTER], own, memory)
    found = blending.overlaps(
        ensemble, members, blending.combined(ensemble, members, weights), weights
    )
    return Overlaps(*(np.where(is_known, each, np.nan) for each in found))


def _states(one: Ensemble, wanted: Array, share: float) -> Array:
    """Follow one student, who is this share of the work, to each of the wanted steps.

    The state is along a new first axis.
    """
    lessons = teacher_basis(one.teachers, one.teachers.period > 1)
    teachers, truth = lessons.means[..., 0].T, np.eye(1, len(lessons.means))
    scatter, mean = one.start.scatter()[0, 0], (one.start.along()[0, 0] - 1) * truth[0]
    state = np.array([0.0, scatter, scatter, *mean])
    found, together = np.tile(state, (*wanted.shape, 1)), 1 + NUMBERS_AT_ONCE // len(state)
    for start in range(0, wanted.max(), together):
        steps = np.arange(start, min(start + together, wanted.max()))
        eta, turn = one.eta * one.schedule.factor(steps / one.N), steps % len(teachers)
        gain, forgetting, relaxation = step_constants(one, eta)
        h, pulls = eta / one.N, teachers[turn] - truth
        moved = h[:, None] * (pulls - one.weight_decay * truth)
        means = _recur(state[MEAN:], np.exp(-forgetting), moved)
        missed = (gain - h**2) * np.square(pulls - means[:-1]).sum(axis=1)
        own = eta * h * one.student_noise
        fed = missed + gain * lessons.spread[turn, 0] + eta * h * lessons.noise[turn, 0] + own
        scatters = _recur(state[SCATTER:MEAN], np.exp(-relaxation), np.column_stack([fed, own]))
        log_memory = state[LOG_MEMORY] - np.append(0.0, forgetting.cumsum())
        states = np.column_stack([log_memory, scatters, means])
        reached = (wanted > start) & (wanted <= start + len(steps))
        found[reached], state = states[wanted[reached] - start], states[-1]
        advance(share * len(steps) / wanted.max())
    return np.moveaxis(found, -1, 0)


def _recur(first: Array, factors: Array, sources: Array) -> Array:
    """x_(m+1) = factors_m·x_m + sources_m, which is a bidiagonal system of equations."""
    from scipy.linalg.lapack import dtbtrs

    bands = np.ones((2, len(factors) + 1), order="F")
    bands[1, :-1] = -factors
    return np.asarray(dtbtrs(bands, np.vstack([first, sources]), uplo="L", diag="U")[0])
