"""The exact mean at finite N, one step at a time: under a schedule, or for a running average.

The student is its mean over runs plus a random ξ. docs/theory.md, "The stepped mean", has the
recursions. A running average is S ← ratio·S + J after every step, times the last J's weight.
"""

from collections.abc import Iterator

import numpy as np

from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.status import advance
from ensemble_repro.theories import members as combining
from ensemble_repro.theories.linear.finite_size import Setting, Step
from ensemble_repro.theories.members import Combined, Members
from ensemble_repro.theories.relaxation import inf_if_diverged, without_tiny

# The columns of a student's state: ξ·ξ, the part of it that is not shared with other students, the
# logarithm of what is left of the first ξ, and from MEAN on, the mean's offset from the origin.
SCATTER, OWN, LOG_MEMORY, MEAN = range(4)
# The columns of a running sum S: its ξ·ξ, its ξ times the student's, and from MEAN on, its mean.
SUM_SCATTER, SUM_OVERLAP = range(2)
NUMBERS_AT_ONCE = 2**16  # so that they stay in the processor's cache, and Ctrl-C never waits


@np.errstate(all="ignore")
def overlaps(ensemble: Ensemble, weights: Array | None) -> Overlaps:
    """Compute the mean overlaps. No weights means a running average."""
    size = batches.size_of(ensemble)
    if weights is None:  # V is the running sum S, times the last J's weight
        first, last, ratios, weight, _ = ensemble.step_average(size)
        members, sums = _follow_all(ensemble, np.array([first, last]), ratios)
        mean, scatter = weight * sums[MEAN:], weight**2 * sums[SUM_SCATTER]
        V = Combined(log_scale=0.0, mean=mean, scatter=scatter)
    else:
        steps = batches.per_point(ensemble.moving_steps(), size)
        members, _ = _follow_all(ensemble, steps, ratios=None)
        V, last = combining.combined(ensemble, members, weights), steps[-1]
    found = combining.overlaps(ensemble, members, V, weights)
    return Overlaps._make(np.where(_is_in_reach(ensemble, last), each, np.nan) for each in found)


def _is_in_reach(ensemble: Ensemble, steps: Array) -> Array:
    """Tell where so many steps are within the limit. Each works on an axis for each teacher."""
    return steps * ensemble.teachers.period <= limits.STEPPED_TERMS


def _follow_all(ensemble: Ensemble, steps: Array, ratios: Array | None) -> tuple[Members, Array]:
    """Return the brothers at these steps, as [brother, point], and the sums as [column, point]."""
    steps = np.where(_is_in_reach(ensemble, steps[-1]), steps, 0).astype(np.int64)
    size, learning, setting = steps.shape[1], ensemble.learning, Setting(ensemble)
    states = np.empty((*steps.shape, MEAN + len(setting.origin)))  # as [brother, point, column]
    sums = np.empty(states.shape[1:])
    for points in batches.partition(list(batches.arrays_in(learning)), size):  # that learn alike
        one, their_ratios = batches.take(learning, int(points[0])), batches.take(ratios, points)
        progress = len(points) / size
        states[:, points], sums[points] = _follow(one, steps[:, points], their_ratios, progress)
    states = np.moveaxis(states, -1, 0)  # now the column comes first
    mean, scatter = states[MEAN:], inf_if_diverged(states[SCATTER])
    memory = np.exp(np.diff(states[LOG_MEMORY], axis=0))
    own = scatter if ensemble.own_examples else inf_if_diverged(states[OWN])
    return Members(setting.mean_teacher, setting.origin, mean, scatter, own, memory), sums.T


def _follow(one: Ensemble, steps: Array, ratios: Array | None, progress: float) -> list[Array]:
    """Return one student's states at these steps, [brother, point], and each point's running sum.

    With `ratios`, every step between a point's two is summed. It fills so much of the progress bar.
    """
    from ensemble_repro.compiling import call_compiled  # it is slow to import

    setting, count = Setting(one), int(steps.max()) + 1
    wanted, place = np.unique(steps, return_inverse=True)  # so that wanted[place] is `steps`
    states, sums = [], np.zeros((steps.shape[1], MEAN + len(setting.origin)))
    for start, step, path in _pieces_of_path(setting, count):
        low, high = wanted.searchsorted([start, start + len(path)])
        states.append(path[wanted[low:high] - start])
        if ratios is not None:
            in_piece = np.ascontiguousarray(steps - start)
            call_compiled(_add_to_sums, step, path, in_piece, ratios, sums)
            sums = without_tiny(sums)
        advance(progress * len(path) / count)
    return [np.concatenate(states)[place], sums]


def _pieces_of_path(setting: Setting, count: int) -> Iterator[tuple[int, Step, Array]]:
    """Take so many steps. Yield each piece's start, its `Step`s, and the state before each."""
    from ensemble_repro.compiling import call_compiled

    one, columns = setting.ensemble, MEAN + len(setting.origin)
    at_once = max(1, NUMBERS_AT_ONCE // columns)
    path = np.zeros((at_once + 1, columns))  # it is reused for each piece
    path[0, [SCATTER, OWN]], path[0, MEAN:] = one.start.scatter().item(), setting.start[:, 0]
    by_turn = [each[..., 0].copy() for each in (setting.teachers, setting.targets, setting.noises)]
    for start in range(0, count, at_once):
        times = np.arange(start, min(start + at_once, count)) / one.N
        step = setting.step(one.eta * one.schedule.factor(times))
        call_compiled(_take_steps, tuple(by_turn), float(one.student_noise), step, start, path)
        yield start, step, path[: len(times)]
        path[0] = without_tiny(path[-1])


def _take_steps(
    by_turn: tuple[Array, ...], own_noise: float, step: Step, start: int, path: Array
) -> None:
    """Fill in the path after its first row, which is the state after `start` steps."""
    teachers, targets, noises = by_turn
    turn = start % len(teachers)
    for m, pull in enumerate(step.pull):
        rho, gain, noise_gain = 1 - pull, step.gain[m], step.noise_gain[m]
        miss_square = 0.0  # |the teacher − the mean|²
        for axis in range(teachers.shape[1]):
            miss_square += (teachers[turn, axis] - path[m, MEAN + axis]) ** 2
            path[m + 1, MEAN + axis] = rho * path[m, MEAN + axis] + pull * targets[turn, axis]
        added = gain * miss_square + noise_gain * noises[turn]
        path[m + 1, SCATTER] = (rho**2 + gain) * path[m, SCATTER] + added
        path[m + 1, OWN] = (rho**2 + gain) * path[m, OWN] + noise_gain * own_noise
        path[m + 1, LOG_MEMORY] = path[m, LOG_MEMORY] + np.log(rho)
        turn = turn + 1 if turn + 1 < len(teachers) else 0


def _add_to_sums(step: Step, path: Array, steps: Array, ratios: Array, sums: Array) -> None:
    """Do S ← ratio·S + J at each row of the path from a point's first step to its last."""
    for point, ratio in enumerate(ratios):
        square, overlap = sums[point, SUM_SCATTER], sums[point, SUM_OVERLAP]
        for m in range(max(steps[0, point], 0), min(steps[1, point] + 1, len(path))):
            for column in range(MEAN, path.shape[1]):
                sums[point, column] = ratio * sums[point, column] + path[m, column]
            square = ratio**2 * square + 2 * ratio * overlap + path[m, SCATTER]
            overlap = (1 - step.pull[m]) * (ratio * overlap + path[m, SCATTER])
        sums[point, SUM_SCATTER], sums[point, SUM_OVERLAP] = square, overlap
