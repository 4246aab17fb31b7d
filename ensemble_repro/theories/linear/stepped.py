"""The exact mean at finite N, one step at a time: under a schedule, or for a running average.

The student is its mean over runs plus a random ξ. docs/theory.md, "The stepped mean", has the
recursions. A running average is S ← ratio·S + J after every step, times the last J's weight.
"""

from typing import NamedTuple

import numpy as np

from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.learning.step_averages import step_average
from ensemble_repro.status import advance
from ensemble_repro.theories import members as combining
from ensemble_repro.theories.linear.finite_size import fourth_moment
from ensemble_repro.theories.members import Combined, Members
from ensemble_repro.theories.teacher_basis import teacher_basis

# The columns of a student's state: ξ·ξ, the part of it that is not shared with other students, the
# logarithm of what is left of the first ξ, and from MEAN on, the mean's difference from A.
SCATTER, OWN, LOG_MEMORY, MEAN = range(4)
# The columns of a running sum S: its ξ·ξ, its ξ times the student's, and from MEAN on, its mean.
SUM_SCATTER, SUM_OVERLAP = range(2)
NUMBERS_AT_ONCE = 2**16  # so that they stay in the processor's cache, and Ctrl-C never waits
NEGLIGIBLE = 1e-300  # arithmetic on smaller numbers is slow


class Constants(NamedTuple):
    """What is the same at every step."""

    truth: Array  # [axis]: A
    teachers: Array  # [turn, axis]: the teacher who gives the example, minus A
    noises: Array  # [turn]: the variance of v − u for a student who is that teacher
    own_noise: float
    weight_decay: float
    fourth_moment: float
    N: float


@np.errstate(all="ignore")
def overlaps(ensemble: Ensemble, weights: Array | None) -> Overlaps:
    """Compute the mean overlaps, with NaN where there are more steps than the limit."""
    size = batches.size_of(ensemble)
    if weights is None:  # a running average, which needs only its first and its last step
        average = step_average(ensemble, size)
        steps, ratios = np.array([average.first, average.last]), average.ratio
    else:
        steps, ratios = batches.per_point(ensemble.moving_steps(), size), None
    is_known = steps[-1] * ensemble.teachers.period <= limits.STEPPED_TERMS
    members, sums = _follow_all(ensemble, np.where(is_known, steps, 0).astype(np.int64), ratios)
    if weights is None:  # the combined vector V is the running sum S, times the last J's weight
        weight = average.last_weight
        V = Combined(0.0, mean=weight * sums[MEAN:], scatter=weight**2 * sums[SUM_SCATTER])
    else:
        V = combining.combined(ensemble, members, weights)
    found = combining.overlaps(ensemble, members, V, weights)
    return Overlaps._make(np.where(is_known, each, np.nan) for each in found)


def _follow_all(ensemble: Ensemble, steps: Array, ratios: Array | None) -> tuple[Members, Array]:
    """Return the brothers at these steps, as [brother, point], and the sums as [column, point]."""
    size, learning, teachers = steps.shape[1], ensemble.learning, ensemble.teachers
    teacher = teacher_basis(teachers, each_apart=teachers.period > 1).means.mean(axis=1)
    states = np.empty((*steps.shape, MEAN + len(teacher)))  # as [brother, point, column]
    sums = np.empty(states.shape[1:])
    for points in batches.partition(list(batches.arrays_in(learning)), size):  # that learn alike
        one, their_ratios = batches.take(learning, int(points[0])), batches.take(ratios, points)
        share = len(points) / size
        states[:, points], sums[points] = _follow(one, steps[:, points], their_ratios, share)
    states = np.moveaxis(states, -1, 0)  # now the column comes first
    scatters = states[[SCATTER, OWN]]
    scatter, own = np.where(np.isnan(scatters), np.inf, scatters)  # NaN: it has diverged
    members = Members(
        mean_teacher=teacher,
        origin=np.eye(len(teacher), 1),  # A
        mean=states[MEAN:],
        scatter=scatter,
        own=scatter if ensemble.own_examples else own,
        memory=np.exp(np.diff(states[LOG_MEMORY], axis=0)),
    )
    return members, sums.T


def _follow(one: Ensemble, steps: Array, ratios: Array | None, share: float) -> tuple[Array, Array]:
    """Follow one student, and return its states at these steps, and each point's running sum.

    `steps` is [brother, point]. With `ratios`, every step between a point's two is summed. The
    work is this `share` of the progress bar.
    """
    from ensemble_repro.compiling import compiled  # it is slow to import

    constants = _constants(one)
    columns = MEAN + constants.teachers.shape[1]
    at_once, last = max(1, NUMBERS_AT_ONCE // columns), int(steps.max())
    path = np.zeros((at_once + 1, columns))  # the states of `at_once` steps, reused for the next
    path[0, [SCATTER, OWN]] = one.start.scatter().item()
    path[0, MEAN] = one.start.along().item() - 1
    wanted, place = np.unique(steps, return_inverse=True)  # so that wanted[place] is `steps`
    states, sums = np.empty((len(wanted), columns)), np.zeros((steps.shape[1], columns))
    for start in range(0, last + 1, at_once):
        stop = min(start + at_once, last + 1)
        etas = one.eta * one.schedule.factor(np.arange(start, stop) / one.N)
        arguments = constants, etas, start, path
        compiled(_take_steps, *arguments)(*arguments)  # compile for their types, and fill `path`
        reached = slice(*wanted.searchsorted([start, stop]))  # where start ≤ wanted < stop
        states[reached] = path[wanted[reached] - start]
        if ratios is not None:
            for_sums = constants, etas, path, np.ascontiguousarray(steps - start), ratios, sums
            compiled(_add_to_sums, *for_sums)(*for_sums)
            sums[abs(sums) < NEGLIGIBLE] = 0.0
        path[0] = np.where(abs(path[-1]) < NEGLIGIBLE, 0.0, path[-1])  # go on from the last state
        advance(share * (stop - start) / (last + 1))
    return states[place], sums


def _constants(one: Ensemble) -> Constants:
    """Collect one point's constants, as plain numbers and arrays that compiled code can take."""
    basis = teacher_basis(one.teachers, each_apart=one.teachers.period > 1)
    truth, kappa = np.eye(len(basis.means))[0], float(fourth_moment(one))
    # A teacher who is drawn at random differs from their mean, which acts as noise does.
    noises = basis.noise[:, 0] + kappa * basis.spread[:, 0] + one.student_noise
    return Constants(
        truth=truth,
        teachers=np.ascontiguousarray(basis.means[..., 0].T - truth),
        noises=noises,
        own_noise=float(one.student_noise),
        weight_decay=float(one.weight_decay),
        fourth_moment=kappa,
        N=float(one.N),
    )


def _take_steps(constants: Constants, etas: Array, start: int, path: Array) -> None:
    """Fill in the path after its first row, which is the state after `start` steps."""
    teachers, kappa, decay = constants.teachers, constants.fourth_moment, constants.weight_decay
    truth, turn = constants.truth, start % len(teachers)
    for step, eta in enumerate(etas):
        h = eta / constants.N
        rho, gain = 1 - h * (1 + decay), h * (eta * kappa - h)
        miss_square = 0.0  # |the teacher − the mean|², where both are measured from A
        for axis in range(len(truth)):
            teacher, mean = teachers[turn, axis], path[step, MEAN + axis]
            miss_square += (teacher - mean) ** 2
            path[step + 1, MEAN + axis] = rho * mean + h * (teacher - decay * truth[axis])
        added = gain * miss_square + eta * h * constants.noises[turn]
        path[step + 1, SCATTER] = (rho**2 + gain) * path[step, SCATTER] + added
        path[step + 1, OWN] = (rho**2 + gain) * path[step, OWN] + eta * h * constants.own_noise
        path[step + 1, LOG_MEMORY] = path[step, LOG_MEMORY] + np.log(rho)
        turn = turn + 1 if turn + 1 < len(teachers) else 0


def _add_to_sums(
    constants: Constants, etas: Array, path: Array, steps: Array, ratios: Array, sums: Array
) -> None:
    """Do S ← ratio·S + J at each row of the path from a point's first step to its last."""
    for point, ratio in enumerate(ratios):
        square, overlap = sums[point, SUM_SCATTER], sums[point, SUM_OVERLAP]  # P and c in the docs
        for step in range(max(steps[0, point], 0), min(steps[1, point] + 1, len(etas))):
            for column in range(MEAN, path.shape[1]):
                sums[point, column] = ratio * sums[point, column] + path[step, column]
            square = ratio**2 * square + 2 * ratio * overlap + path[step, SCATTER]
            rho = 1 - etas[step] * (1 + constants.weight_decay) / constants.N
            overlap = rho * (ratio * overlap + path[step, SCATTER])
        sums[point, SUM_SCATTER], sums[point, SUM_OVERLAP] = square, overlap
