"""One step of the gradient rule's exact mean at a finite N, compiled. docs/theory.md derives it.

Components of equal variance form a group. For each group, the student's difference δ from the true
teacher has a `mean` along one axis, and a `scatter` about that: the summed variances.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ensemble_repro.compiling import compiled, helper
from ensemble_repro.kinds.numeric import Array, aligned
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.status import advance

# One compiled call updates about so many numbers, so that Ctrl-C never waits long.
WORK_AT_ONCE = 2**26
STEPS_AT_ONCE = 2**14
# Numbers are kept from falling far below this, since denormal ones are slow.
TINY = 1e-150

# Sums may be taken in any order, which lets the processor add several terms at once.
vectorised = helper(fastmath={"reassoc", "contract"}, forceinline=True)


class Recursion(NamedTuple):
    """What is the same at every step. Arrays end in the group."""

    variances: Array  # λ/N, so that h = η·λ/N
    sources: Array  # the number of components, times the squared variance
    truth: Array
    teachers: Array  # [turn, group]: the teacher who gives the example, minus the truth
    noises: Array  # [turn]: the variance of v − u for a student who is that teacher
    weight_decay: float  # over N
    batch_size: float
    own_feedback: float  # ⟨x⁴⟩/⟨x²⟩² − 2 of a component: 1 if it is Gaussian, and −1 if binary
    # If not, the mean stays 0, and its square counts as scatter. That is quicker, and right for
    # one teacher without weight decay, unless the mean itself is wanted.
    follows_mean: bool


class State(NamedTuple):
    mean: Array
    scatter: Array
    # The share of δ's covariance with an earlier vector that is left, since this was set to 1.
    memory: Array


def state_at_start(mean: Array, scatter: Array) -> State:
    """Make a state that compiled code may change, with a memory of 1."""
    return State(aligned(mean), aligned(scatter), aligned(np.ones(len(mean))))


@vectorised
def take_step(recursion: Recursion, state: State, eta: float, step: int, spread: float) -> float:
    """Take one step of the mean and the scatter, given the scatter's sum. Return its new sum."""
    variances, sources, (mean, scatter, _) = recursion.variances, recursion.sources, state
    # With one teacher, the slow remainder is skipped.
    turn = step % len(recursion.noises) if len(recursion.noises) > 1 else 0
    teacher, shrinking = recursion.teachers[turn], eta * recursion.weight_decay
    squared_error = spread + recursion.noises[turn]
    if recursion.follows_mean:
        for k in range(len(mean)):
            squared_error += (mean[k] - teacher[k]) ** 2
    # The scatter's factor is (1 − shrinking − h)² + own_feedback·h²/batch_size, in powers of λ/N.
    gain, kept = eta * eta / recursion.batch_size, 1 - shrinking
    constant, linear = kept * kept, -2 * kept * eta
    quadratic = eta * eta + recursion.own_feedback * gain
    fed, spread = gain * squared_error, 0.0
    for k in range(len(scatter)):
        factor = constant + variances[k] * (linear + variances[k] * quadratic)
        scatter[k] = updated = factor * scatter[k] + fed * sources[k]
        spread += updated
    if recursion.follows_mean:
        for k in range(len(mean)):
            pull = variances[k] * (mean[k] - teacher[k])
            added = recursion.own_feedback * gain * pull * pull
            mean[k] -= eta * pull + shrinking * (mean[k] + recursion.truth[k])
            scatter[k] += added
            spread += added
    return spread


@vectorised
def forget(recursion: Recursion, memory: Array, eta: float) -> None:
    """Multiply the memory by what one step keeps of δ."""
    kept, variances = 1 - eta * recursion.weight_decay, recursion.variances
    for k in range(len(memory)):
        memory[k] = (kept - eta * variances[k]) * memory[k] + TINY


@vectorised
def flush_and_sum(state: State) -> float:
    """Set what has all but vanished to 0, and return the sum of the scatter."""
    spread = 0.0
    for k in range(len(state.mean)):
        if abs(state.mean[k]) < TINY:
            state.mean[k] = 0.0
        if abs(state.scatter[k]) < TINY * TINY:
            state.scatter[k] = 0.0
        spread += state.scatter[k]
    return spread


def pieces(
    one: Ensemble, steps: Array, step_work: int, snapshot_work: int, share: float
) -> Iterator[tuple[Array, int, int, int]]:
    """Cut the way to these sorted snapshots into short calls, and report the progress.

    Yields each step's rate, the first step's number, and the range of snapshots that are reached.
    The whole way is this `share` of a call of the theory.
    """
    most_steps = max(1, min(WORK_AT_ONCE // step_work, STEPS_AT_ONCE))
    most_snapshots = max(1, WORK_AT_ONCE // snapshot_work)
    step, first = 0, 0
    while first < len(steps):
        ahead = steps[first : first + most_snapshots]
        goal = min(step + most_steps, int(ahead[-1]))
        last = first + int(ahead.searchsorted(goal, side="right"))
        times = np.arange(step, goal) / one.steps_per_time
        yield one.eta * one.schedule.factor(times), step, first, last
        advance(share * (goal - step + last - first) / (steps[-1] + len(steps)))
        step, first = goal, last


def states_at(
    one: Ensemble, recursion: Recursion, state: State, steps: Array, share: float
) -> State:
    """Follow a student to each of these sorted steps, and give its states as [step, group].

    Each memory is that since the step before in the list.
    """
    found = State(*np.empty((len(State._fields), len(steps), len(state.mean))))
    for piece in pieces(one, steps, len(state.mean), len(state.mean), share):
        given = recursion, state, steps, found, *piece
        compiled(_record, *given)(*given)
    return found


def _record(
    recursion: Recursion,
    state: State,
    steps: Array,
    found: State,
    etas: Array,
    start: int,
    first: int,
    last: int,
) -> None:
    step = start
    for index in range(first, last):
        _advance(recursion, state, etas[step - start : steps[index] - start], step)
        step = steps[index]
        for k in range(len(state.mean)):
            found.mean[index, k], found.scatter[index, k] = state.mean[k], state.scatter[k]
            found.memory[index, k], state.memory[k] = state.memory[k], 1.0
    _advance(recursion, state, etas[step - start :], step)


@helper()
def _advance(recursion: Recursion, state: State, etas: Array, start: int) -> None:
    spread = flush_and_sum(state)
    for index, eta in enumerate(etas):
        spread = take_step(recursion, state, eta, start + index, spread)
        forget(recursion, state.memory, eta)
