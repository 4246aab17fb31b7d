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
def take_step(of: Recursion, state: State, eta: float, step: int, spread: float) -> float:
    """Take one step of the mean and the scatter. `spread` is the scatter's sum, in and out."""
    variances, sources, (mean, scatter, _) = of.variances, of.sources, state
    turn = step % len(of.noises) if len(of.noises) > 1 else 0
    teacher, shrinking = of.teachers[turn], eta * of.weight_decay
    squared_error = spread + of.noises[turn]
    if of.follows_mean:
        for k in range(len(mean)):
            squared_error += (mean[k] - teacher[k]) ** 2
    # The scatter's factor is (1 − shrinking − h)² + own_feedback·h²/batch_size, in powers of λ/N.
    gain, kept = eta * eta / of.batch_size, 1 - shrinking
    constant, linear, quadratic = kept * kept, -2 * kept * eta, eta * eta + of.own_feedback * gain
    fed, spread = gain * squared_error, 0.0
    for k in range(len(scatter)):
        factor = constant + variances[k] * (linear + variances[k] * quadratic)
        scatter[k] = updated = factor * scatter[k] + fed * sources[k]
        spread += updated
    if of.follows_mean:
        for k in range(len(mean)):
            pull = variances[k] * (mean[k] - teacher[k])
            added = of.own_feedback * gain * pull * pull
            mean[k] -= eta * pull + shrinking * (mean[k] + of.truth[k])
            scatter[k] += added
            spread += added
    return spread


@vectorised
def forget(of: Recursion, memory: Array, eta: float) -> None:
    """Take one step of the memory."""
    kept, variances = 1 - eta * of.weight_decay, of.variances
    for k in range(len(memory)):
        memory[k] = (kept - eta * variances[k]) * memory[k] + TINY


@vectorised
def tidy_spread(state: State) -> float:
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


def states_at(one: Ensemble, of: Recursion, state: State, steps: Array, share: float) -> State:
    """Follow a student to each of these sorted steps, and give its states as [step, group].

    Each memory is that since the step before in the list.
    """
    found = State(*np.empty((len(State._fields), len(steps), len(state.mean))))
    for piece in pieces(one, steps, len(state.mean), len(state.mean), share):
        given = of, state, steps, found, *piece
        compiled(_record, *given)(*given)
    return found


def _record(
    of: Recursion,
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
        _advance(of, state, etas[step - start : steps[index] - start], step)
        step = steps[index]
        for k in range(len(state.mean)):
            found.mean[index, k], found.scatter[index, k] = state.mean[k], state.scatter[k]
            found.memory[index, k], state.memory[k] = state.memory[k], 1.0
    _advance(of, state, etas[step - start :], step)


@helper()
def _advance(of: Recursion, state: State, etas: Array, start: int) -> None:
    spread = tidy_spread(state)
    for index, eta in enumerate(etas):
        spread = take_step(of, state, eta, start + index, spread)
        forget(of, state.memory, eta)
