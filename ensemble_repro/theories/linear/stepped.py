"""The exact mean at finite N under a schedule, where no closed form sums the recursion."""

import numpy as np

from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.theories import members as combining
from ensemble_repro.theories.members import Members
from ensemble_repro.theories.teacher_basis import teacher_basis

# A state has the log memory, the scatter and a student's own part of it. After those comes the
# mean student's difference from A.
SCALAR_ROWS = 3


@np.errstate(all="ignore")
def overlaps(ensemble: Ensemble, weights: Array) -> Overlaps:
    """Compute the mean overlaps, with NaN where there are more steps than the limit."""
    size, learning, period = batches.size_of(ensemble), ensemble.learning, ensemble.teachers.period
    steps = ensemble.moving_steps() + np.zeros(size)
    is_known = steps[-1] * period <= limits.STEPPED_TERMS
    teacher = teacher_basis(ensemble.teachers, period > 1).means.mean(axis=1)
    states = np.empty((SCALAR_ROWS + len(teacher), *steps.shape))
    for points in batches.partition(list(batches.arrays_in(learning)), size):
        wanted = np.where(is_known[points], steps[:, points], 0).astype(np.int64)
        states[:, :, points] = _states(
            batches.take(learning, int(points[0])), wanted, len(points) / size
        )
    log_memory, scatter, own = states[:SCALAR_ROWS]
    members = Members(
        mean_teacher=teacher,
        origin=np.eye(len(teacher), 1),
        log_scale=np.zeros(steps.shape),
        growth=np.zeros(steps[1:].shape),
        mean=states[SCALAR_ROWS:],
        scatter=scatter,
        own=own,
        memory=np.exp(np.diff(log_memory, axis=0)),
    )
    V = combining.combined(ensemble, members, weights)
    found = combining.overlaps(ensemble, members, V, weights)
    return Overlaps(*(np.where(is_known, each, np.nan) for each in found))


def _states(one: Ensemble, wanted: Array, share: float) -> Array:
    """Compute one student's state after each of the wanted steps, along a new first axis."""
    from ensemble_repro.theories.regression.recursion import Recursion, state_at_start, states_at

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
