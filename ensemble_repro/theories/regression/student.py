"""One student's exact mean, step by step, and weighted sums of its brothers. See docs/theory.md.

Components of equal variance form a group. In each, the student's difference δ from the teacher and
its velocity p have means along the teacher's part (`truth`), and variances (`scatter`) about those.
A step is p ← β·p + g and δ ← δ + η·p, where g is the mini-batch's mean of (v − u)·x, less the
weight decay. A sum D = ΣC_k·δ_k also keeps its covariances `with_delta` and `with_velocity`.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ensemble_repro.compiling import call_compiled, helper
from ensemble_repro.kinds.numeric import Array, aligned_zeros
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.status import advance
from ensemble_repro.theories.regression.groups import Groups
from ensemble_repro.theories.regression.steady_state import SteadyState
from ensemble_repro.theories.relaxation import without_tiny

# One compiled call takes at most so many steps, and steps of a group, so that Ctrl-C never waits.
STEPS_AT_ONCE, GROUP_STEPS_AT_ONCE = 2**13, 2**26
# Sums may be taken in any order, which lets the processor work on several groups at once.
vectorised = helper(fastmath={"reassoc", "contract"}, forceinline=True)


class Recursion(NamedTuple):
    """What is the same at every step. Arrays are over the groups."""

    variances: Array  # λ/N
    sizes: Array  # the number of components
    truth: Array  # the length of the teacher's part
    noise: float  # S, the variance of v − u for a student who is the teacher
    weight_decay: float  # over N
    batch_size: float
    momentum: float


class State(NamedTuple):
    """Each array is over the groups. Variances are summed over a group's components."""

    mean: Array  # of δ
    scatter: Array  # the variance of δ
    velocity: Array  # the mean of p
    velocity_scatter: Array
    covariance: Array  # of δ and p


class Sums(NamedTuple):
    """Weighted sums D = Σ C_k·δ_k of the student's brothers. Each array has a row for each sum."""

    steps: Array  # [row, brother]: when each brother is added
    weights: Array  # [row, brother]
    # If there are any, the sums are instead D ← ratio·D + δ, at every step from first to last.
    ratios: Array
    taken: Array  # how many brothers have been added
    scatter: Array  # the variance of D
    mean: Array  # [row, group], as are the covariances of D with δ and p
    with_delta: Array
    with_velocity: Array


class Student:
    """The student of the single point `one`. `progress` is its share of the progress bar."""

    def __init__(self, one: Ensemble, groups: Groups, progress: float) -> None:
        self.one, self.groups, self.progress = one, groups, progress
        self.recursion = Recursion(
            variances=groups.variances,
            sizes=groups.sizes,
            truth=np.sqrt(groups.shares),
            noise=float(one.teachers.mean_noise + one.student_noise),
            weight_decay=float(one.weight_decay / one.N),
            batch_size=float(one.batch_size),
            momentum=float(one.momentum),
        )

    def start(self, steps: Array, weights: Array | None, ratios: Array | None = None) -> Sums:
        """Go back to step 0, and make empty `Sums`. Steps and weights are [brother, sum]."""
        start, groups, rows = self.one.start, self.groups, steps.shape[1]
        self.step, self.state = 0, State._make(aligned_zeros(len(State._fields), len(groups)))
        self.state.mean[:] = (start.along().item() - 1) * self.recursion.truth  # of δ = J − A
        self.state.scatter[:] = start.scatter().item() * groups.sizes * groups.variances
        self.sums = Sums(
            steps.T.astype(np.int64, order="C"),  # as [sum, brother], like the weights
            np.zeros((rows, len(steps))) if weights is None else weights.T.copy(),
            np.zeros(0) if ratios is None else ratios,
            np.zeros(rows, dtype=np.int64),  # taken
            np.zeros(rows),  # scatter
            *aligned_zeros(3, rows, len(groups)),  # mean, with_delta and with_velocity
        )
        return self.sums

    def learn_until(self, last: int) -> None:
        """Learn up to the step `last`, in short pieces. The sums gain the brothers before it."""
        sums = self.sums
        while self.step < last:
            next_multiple = (self.step // STEPS_AT_ONCE + 1) * STEPS_AT_ONCE
            self._take_piece(min(last, next_multiple))
            if not np.isfinite(self.state.scatter).all():  # diverged, as will the unfinished sums
                sums.scatter[sums.steps[:, -1] >= self.step] = np.inf
                return
            if self.step == next_multiple:  # now and then, clear tiny numbers, which are slow
                for each in *self.state, sums.mean, sums.with_delta, sums.with_velocity:
                    each[:] = without_tiny(each)

    def _take_piece(self, stop: int) -> None:
        """Learn up to the step `stop` in one compiled call, or less far if that takes too long."""
        one, begins, ends = self.one, self.sums.steps[:, 0], self.sums.steps[:, -1]
        while True:  # halve the piece until it is little enough work
            rows = np.flatnonzero((begins < stop) & (ends >= self.step))  # the sums under way
            work = (stop - self.step) * len(self.groups) * (1 + len(rows))
            if work <= GROUP_STEPS_AT_ONCE or stop == self.step + 1:
                break
            stop = (self.step + stop) // 2
        steps = np.arange(self.step, stop)
        etas = one.eta * one.schedule.factor(steps / one.steps_per_time)
        call_compiled(_take_steps, self.recursion, self.state, self.sums, rows, self.step, etas)
        self.step = stop
        advance(self.progress * len(steps) / (ends.max() + 1))

    @cached_property
    def steady(self) -> SteadyState:
        return SteadyState(self.one, self.groups)


def _take_steps(
    recursion: Recursion, state: State, sums: Sums, rows: Array, start: int, etas: Array
) -> None:
    """Take a step for each η. Before each, add the student to the sums in `rows` that want it."""
    L = 0.0  # ⟨|δ|²⟩
    for k in range(len(state.mean)):
        L += state.mean[k] ** 2 + state.scatter[k]
    steps, taken = sums.steps, sums.taken  # when each brother is due, and how many have been added
    for step, eta in enumerate(etas, start):
        for row in rows:
            if not steps[row, 0] <= step <= steps[row, -1]:
                continue
            if len(sums.ratios):  # a running average
                _add(recursion, state, sums, row, sums.ratios[row], 1.0)  # D ← ratio·D + δ
            else:  # D ← D + C_k·δ, for each brother whose step this is
                while taken[row] < steps.shape[1] and steps[row, taken[row]] == step:
                    _add(recursion, state, sums, row, 1.0, sums.weights[row, taken[row]])
                    taken[row] += 1
            _step_covariances(recursion, sums.with_delta[row], sums.with_velocity[row], eta)
        if recursion.momentum:
            L = _take_step(recursion, state, eta, recursion.momentum, L)
        else:  # the constant 0 lets the compiler make a loop of its own, which is faster
            L = _take_step(recursion, state, eta, 0.0, L)


@vectorised
def _take_step(recursion: Recursion, state: State, eta: float, beta: float, L: float) -> float:
    """Change the state by one step. Takes its present L = ⟨|δ|²⟩, and returns the new one."""
    decay, per_example = recursion.weight_decay, 1 / recursion.batch_size
    squared_error = L + recursion.noise  # ⟨(v − u)²⟩
    new_L = 0.0
    for k in range(len(state.mean)):
        mean, scatter, variance = state.mean[k], state.scatter[k], recursion.variances[k]
        pull = variance + decay  # g = −pull·δ − decay·truth + a noise, uncorrelated with the past
        mean_g = -pull * mean - decay * recursion.truth[k]
        # For Gaussian inputs, one example's noise in a component is variance²·(⟨δ²⟩ + ⟨(v − u)²⟩).
        noise = variance**2 * per_example * (mean**2 + scatter + recursion.sizes[k] * squared_error)
        if beta == 0:  # then p need not be followed
            mean += eta * mean_g
            scatter = (1 - eta * pull) ** 2 * scatter + eta**2 * noise
        else:  # first p ← β·p + g, and then δ ← δ + η·p
            velocity = beta * state.velocity[k] + mean_g
            velocity_scatter = beta**2 * state.velocity_scatter[k] + noise
            velocity_scatter += pull * (pull * scatter - 2 * beta * state.covariance[k])
            midway = beta * state.covariance[k] - pull * scatter  # Cov(old δ, new p)
            mean += eta * velocity
            scatter += eta * (2 * midway + eta * velocity_scatter)  # Var(δ + η·p)
            state.covariance[k] = midway + eta * velocity_scatter
            state.velocity[k], state.velocity_scatter[k] = velocity, velocity_scatter
        state.mean[k], state.scatter[k] = mean, scatter
        new_L += mean**2 + scatter
    return new_L


@vectorised
def _step_covariances(
    recursion: Recursion, with_delta: Array, with_velocity: Array, eta: float
) -> None:
    """Update a sum's covariances with δ and p, as a step changes those. Its noise adds nothing."""
    for k in range(len(with_delta)):
        pull = recursion.variances[k] + recursion.weight_decay  # g = −pull·δ + unrelated terms
        if recursion.momentum:
            with_velocity[k] = recursion.momentum * with_velocity[k] - pull * with_delta[k]
            with_delta[k] += eta * with_velocity[k]
        else:
            with_delta[k] *= 1 - eta * pull


@vectorised
def _add(
    recursion: Recursion, state: State, sums: Sums, row: int, ratio: float, weight: float
) -> None:
    """Set the sum D in this row to ratio·D + weight·δ."""
    mean, with_delta, with_velocity = sums.mean[row], sums.with_delta[row], sums.with_velocity[row]
    added = 0.0  # Var(ratio·D + weight·δ) = ratio²·Var D + weight·(2·ratio·Cov + weight·Var δ)
    for k in range(len(mean)):
        added += 2 * ratio * with_delta[k] + weight * state.scatter[k]
        mean[k] = ratio * mean[k] + weight * state.mean[k]
        with_delta[k] = ratio * with_delta[k] + weight * state.scatter[k]
        if recursion.momentum:
            with_velocity[k] = ratio * with_velocity[k] + weight * state.covariance[k]
    sums.scatter[row] = ratio**2 * sums.scatter[row] + weight * added
