"""The exact mean at finite N, one step at a time: under a schedule, or for a running average.

The student is its mean over runs plus a scatter ξ. See docs/theory.md, "The stepped mean".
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
    size, learning, period = batches.size_of(ensemble), ensemble.learning, ensemble.teachers.period
    if weights is None:
        average = step_average(ensemble, size)
        steps, ratios = np.array([average.first, average.last]), average.ratio
    else:
        steps, ratios = ensemble.moving_steps() + np.zeros(size), None
    is_known = steps[-1] * period <= limits.STEPPED_TERMS
    steps = np.where(is_known, steps, 0).astype(np.int64)
    teacher = teacher_basis(ensemble.teachers, period > 1).means.mean(axis=1)
    states = np.empty((*steps.shape, MEAN + len(teacher)))
    sums = np.empty(states.shape[1:])
    for points in batches.partition(list(batches.arrays_in(learning)), size):
        one, own_ratios = batches.take(learning, int(points[0])), batches.take(ratios, points)
        share = len(points) / size
        states[:, points], sums[points] = _follow(one, steps[:, points], own_ratios, share)
    states, sums = np.moveaxis(states, -1, 0), sums.T
    scatter, own = np.where(np.isnan(states[:LOG_MEMORY]), np.inf, states[:LOG_MEMORY])
    members = Members(
        mean_teacher=teacher,
        origin=np.eye(len(teacher), 1),
        mean=states[MEAN:],
        scatter=scatter,
        own=scatter if ensemble.own_examples else own,
        memory=np.exp(np.diff(states[LOG_MEMORY], axis=0)),
    )
    if weights is None:
        weight = average.last_weight
        V = Combined(0.0, weight * sums[MEAN:], weight**2 * sums[SUM_SCATTER])
    else:
        V = combining.combined(ensemble, members, weights)
    found = combining.overlaps(ensemble, members, V, weights)
    return Overlaps._make(np.where(is_known, each, np.nan) for each in found)


def _follow(one: Ensemble, steps: Array, ratios: Array | None, share: float) -> tuple[Array, Array]:
    """Follow one student, and return its states at these steps, and each point's running sum.

    `steps` is [brother, point]. With `ratios`, every step between a point's two is summed. The
    work is this `share` of the progress bar.
    """
    from ensemble_repro.compiling import compiled  # it is slow to import

    constants = _constants(one)
    columns = MEAN + constants.teachers.shape[1]
    at_once, last = max(1, NUMBERS_AT_ONCE // columns), int(steps.max())
    path = np.zeros((at_once + 1, columns))
    path[0, [SCATTER, OWN]] = one.start.scatter().item()
    path[0, MEAN] = one.start.along().item() - 1
    wanted, place = np.unique(steps, return_inverse=True)
    states, sums = np.empty((len(wanted), columns)), np.zeros((steps.shape[1], columns))
    for start in range(0, last + 1, at_once):
        stop = min(start + at_once, last + 1)
        etas = one.eta * one.schedule.factor(np.arange(start, stop) / one.N)
        given = constants, etas, start, path
        compiled(_take_steps, *given)(*given)
        reached = slice(*wanted.searchsorted([start, stop]))
        states[reached] = path[wanted[reached] - start]
        if ratios is not None:
            summed = constants, etas, path, np.ascontiguousarray(steps - start), ratios, sums
            compiled(_add_to_sums, *summed)(*summed)
            sums[abs(sums) < NEGLIGIBLE] = 0.0
        path[0] = np.where(abs(path[-1]) < NEGLIGIBLE, 0.0, path[-1])
        advance(share * (stop - start) / (last + 1))
    return states[place], sums


def _constants(one: Ensemble) -> Constants:
    basis, kappa = teacher_basis(one.teachers, one.teachers.period > 1), float(fourth_moment(one))
    truth = np.eye(1, len(basis.means))[0]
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
        missed = 0.0  # |the teacher − the mean|²
        for axis in range(len(truth)):
            teacher, mean = teachers[turn, axis], path[step, MEAN + axis]
            missed += (teacher - mean) ** 2
            path[step + 1, MEAN + axis] = rho * mean + h * (teacher - decay * truth[axis])
        added = gain * missed + eta * h * constants.noises[turn]
        path[step + 1, SCATTER] = (rho**2 + gain) * path[step, SCATTER] + added
        path[step + 1, OWN] = (rho**2 + gain) * path[step, OWN] + eta * h * constants.own_noise
        path[step + 1, LOG_MEMORY] = path[step, LOG_MEMORY] + np.log(rho)
        turn = turn + 1 if turn + 1 < len(teachers) else 0


def _add_to_sums(
    constants: Constants, etas: Array, path: Array, steps: Array, ratios: Array, sums: Array
) -> None:
    """Do S ← ratio·S + J at each row of the path from a point's first step to its last."""
    for point, ratio in enumerate(ratios):
        square, overlap = sums[point, SUM_SCATTER], sums[point, SUM_OVERLAP]
        for step in range(max(steps[0, point], 0), min(steps[1, point] + 1, len(etas))):
            for column in range(MEAN, path.shape[1]):
                sums[point, column] = ratio * sums[point, column] + path[step, column]
            square = ratio**2 * square + 2 * ratio * overlap + path[step, SCATTER]
            rho = 1 - etas[step] * (1 + constants.weight_decay) / constants.N
            overlap = rho * (ratio * overlap + path[step, SCATTER])
        sums[point, SUM_SCATTER], sums[point, SUM_OVERLAP] = square, overlap
