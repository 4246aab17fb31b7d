"""The exact mean at finite N, one step at a time: under a schedule, or for a running average.

The student is its mean over runs plus a random ξ. Its state is a row of numbers: ξ·ξ (SCATTER),
the part of that which other students lack (OWN), the log of what is left of the first ξ
(LOG_MEMORY), and from MEAN on, the mean. A path is a state for each step. A running average is
the sum S ← ratio·S + J times the last J's weight. See docs/theory.md, "The stepped mean".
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

SCATTER, OWN, LOG_MEMORY, MEAN = range(4)  # the mean is measured from the setting's origin
# The columns of a running sum S: its ξ·ξ, its ξ times the student's, and from MEAN on, its mean.
SUM_SCATTER, SUM_OVERLAP = range(2)
NUMBERS_AT_ONCE = 2**16  # so that they stay in the processor's cache, and Ctrl-C never waits


def overlaps(ensemble: Ensemble, weights: Array | None) -> Overlaps:
    """Compute the mean overlaps of V = ΣC_k·J_k, or of a running average if `weights` is None."""
    size, setting = batches.size_of(ensemble), Setting(ensemble)
    if weights is None:
        first, last, ratios, last_weight, _ = ensemble.step_average(size)
        steps = np.array([first, last])
    else:
        steps, ratios = batches.per_point(ensemble.moving_steps(), size), None
    # The work is steps times teachers in turn. A point with too much takes no step, and gets NaN.
    is_in_reach = steps[-1] * ensemble.teachers.period <= limits.STEPPED_TERMS
    states, sums = _follow_all(setting, np.where(is_in_reach, steps, 0).astype(np.int64), ratios)
    members = _members(setting, states)
    if weights is None:  # V is the running sum S, times the last J's weight
        mean, scatter = last_weight * sums[MEAN:], last_weight**2 * sums[SUM_SCATTER]
        V = Combined(log_scale=0.0, mean=mean, scatter=scatter)
    else:
        V = combining.combined(ensemble, members, weights)
    found = combining.overlaps(ensemble, members, V, weights)
    return Overlaps._make(np.where(is_in_reach, each, np.nan) for each in found)


def _members(setting: Setting, states: Array) -> Members:
    """Describe the brothers who have these states, as [column, brother, point]."""
    scatter = inf_if_diverged(states[SCATTER])
    own = scatter if setting.ensemble.own_examples else inf_if_diverged(states[OWN])
    memory = np.exp(np.diff(states[LOG_MEMORY], axis=0))  # the share of ξ that the next one keeps
    return Members(setting.mean_teacher, setting.origin, states[MEAN:], scatter, own, memory)


def _follow_all(setting: Setting, steps: Array, ratios: Array | None) -> tuple[Array, Array]:
    """Return the states at `steps`, as [column, brother, point], and each S, as [column, point]."""
    learning, size, columns = setting.ensemble.learning, steps.shape[1], MEAN + len(setting.origin)
    states, sums = np.empty((columns, *steps.shape)), np.empty((columns, size))
    # Points whose settings for learning are equal have the same student, who is followed once.
    for rows in batches.partition(list(batches.arrays_in(learning)), size):
        one, its_ratios = batches.take(learning, int(rows[0])), batches.take(ratios, rows)
        progress = len(rows) / size
        states[..., rows], sums[:, rows] = _follow(one, steps[:, rows], its_ratios, progress)
    return states, sums


def _follow(one: Ensemble, steps: Array, ratios: Array | None, progress: float) -> list[Array]:
    """Return one student's states at `steps`, and each point's S. Advance the progress bar."""
    from ensemble_repro.compiling import call_compiled  # it is slow to import

    setting, count = Setting(one), int(steps.max()) + 1
    wanted = np.unique(steps)  # in order, so that the path passes them one after another
    states, sums = [], np.zeros((steps.shape[1], MEAN + len(setting.origin)))
    for start, step, path in _pieces_of_path(setting, count):
        low, high = wanted.searchsorted([start, start + len(path)])  # those within this piece
        states.append(path[wanted[low:high] - start])
        if ratios is not None:  # a running average, whose `steps` are its first and its last
            in_piece = np.ascontiguousarray(steps - start)
            call_compiled(_add_to_sums, step, path, in_piece, ratios, sums)
            sums = without_tiny(sums)
        advance(progress * len(path) / count)
    return [np.concatenate(states).T[:, wanted.searchsorted(steps)], sums.T]  # columns come first


def _pieces_of_path(setting: Setting, count: int) -> Iterator[tuple[int, Step, Array]]:
    """Take `count` steps in pieces. Yield a piece's first step, its coefficients and its path."""
    from ensemble_repro.compiling import call_compiled

    one, columns = setting.ensemble, MEAN + len(setting.origin)
    at_once = max(1, NUMBERS_AT_ONCE // columns)
    path = np.zeros((at_once + 1, columns))  # [step, column of the state], reused for each piece
    path[0, [SCATTER, OWN]], path[0, MEAN:] = one.start.scatter().item(), setting.start[:, 0]
    # These have a row for each teacher's turn. [..., 0] selects the only point.
    by_turn = [each[..., 0].copy() for each in (setting.teachers, setting.targets, setting.noises)]
    for start in range(0, count, at_once):
        times = np.arange(start, min(start + at_once, count)) / one.N
        step = setting.step(one.eta * one.schedule.factor(times))
        call_compiled(_take_steps, tuple(by_turn), float(one.student_noise), step, start, path)
        yield start, step, path[: len(times)]
        path[0] = without_tiny(path[-1])  # the next piece begins where this one ended


def _take_steps(
    by_turn: tuple[Array, ...], own_noise: float, step: Step, start: int, path: Array
) -> None:
    """Fill in the path after its first row, which is the state after `start` steps."""
    teachers, targets, noises = by_turn  # a step pulls the mean towards its teacher's target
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
            # S's random part X becomes ratio·X + ξ. `square` is X·X, and `overlap` is X·ξ.
            square = ratio**2 * square + 2 * ratio * overlap + path[m, SCATTER]
            overlap = ratio * overlap + path[m, SCATTER]
            overlap *= 1 - step.pull[m]  # the step keeps so much of ξ
        sums[point, SUM_SCATTER], sums[point, SUM_OVERLAP] = square, overlap
