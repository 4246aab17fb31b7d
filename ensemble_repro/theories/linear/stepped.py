"""The exact mean at finite N under a schedule, where no closed form sums the recursion."""

import numpy as np

from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.theories import members as blending
from ensemble_repro.theories.members import Members
from ensemble_repro.theories.teacher_basis import teacher_basis

# The columns of a state, which ends in the mean student's difference from A.
LOG_MEMORY, SCATTER, OWN, MEAN = range(4)


@np.errstate(all="ignore")
def overlaps(ensemble: Ensemble, weights: Array) -> Overlaps:
    """Compute the mean overlaps, with NaN where there are more steps than the limit."""
    size, learning, period = batches.size_of(ensemble), ensemble.learning, ensemble.teachers.period
    steps = ensemble.moving_steps() + np.zeros(size)
    is_known = steps[-1] * period <= limits.STEPPED_TERMS
    teacher = teacher_basis(ensemble.teachers, period > 1).means.mean(axis=1)
    states = np.empty((MEAN + len(teacher), *steps.shape))
    for points in batches.partition(list(batches.arrays_in(learning)), size):
        wanted = np.where(is_known[points], steps[:, points], 0).astype(np.int64)
        states[:, :, points] = _states(
            batches.take(learning, int(points[0])), wanted, len(points) / size
        )
    memory, truth = np.exp(np.diff(states[LOG_MEMORY], axis=0)), np.eye(len(teacher), 1)
    own, level = states[OWN], np.zeros(steps.shape)
    members = Members(teacher, truth, level, level[1:], states[MEAN:], states[SCATTER], own, memory)
    found = blending.overlaps(
        ensemble, members, blending.combined(ensemble, members, weights), weights
    )
    return Overlaps(*(np.where(is_known, each, np.nan) for each in found))


def _states(one: Ensemble, wanted: Array, share: float) -> Array:
    """Compute one student's state after each of the wanted steps, along a new first axis."""
    from ensemble_repro.theories.linear.recursion import Recursion, state_at_start, states_at

    basis, N = teacher_basis(one.teachers, one.teachers.period > 1), float(one.N)
    # Each of the teachers' axes is a group. All have one variance, so the first takes the scatter.
    first = np.eye(1, len(basis.means))[0]
    own_feedback = 1.0 if one.inputs == "gaussian" else -1.0
    # A teacher who is drawn at random differs from their mean, which acts as noise does.
    noises = basis.noise[:, 0] + basis.spread[:, 0] * (1 + (1 + own_feedback) / N)
    recursion = Recursion(
        variances=np.full(len(first), 1 / N),
        sources=first / N,
        truth=first,
        teachers=np.ascontiguousarray(basis.means[..., 0].T - first),
        noises=noises + one.student_noise,
        weight_decay=float(one.weight_decay / N),
        batch_size=1.0,
        own_feedback=own_feedback,
        follows_mean=True,
    )
    steps, place = np.unique(wanted, return_inverse=True)
    mean, scatter = (one.start.along().item() - 1) * first, one.start.scatter().item() * first
    states = states_at(one, recursion, state_at_start(mean, scatter), steps, share)
    own = states.scatter.sum(axis=1)
    if one.students > 1 and not one.own_examples:  # only its start and its noise are its own
        private = recursion._replace(
            noises=np.full(1, float(one.student_noise)), follows_mean=False
        )
        own = states_at(one, private, state_at_start(mean, scatter), steps, 0.0).scatter.sum(axis=1)
    scatters = np.array([states.scatter.sum(axis=1), own])
    scatters[np.isnan(scatters)] = np.inf
    log_memory = np.log(states.memory[:, 0]).cumsum()
    return np.vstack([log_memory, scatters, states.mean.T])[:, place]
