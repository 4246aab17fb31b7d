"""One step of the gradient rule's exact mean, as in "Inputs with a spectrum" in docs/theory.md.

Components of equal variance form a group. In each, the student's difference δ from the teacher and
its velocity p have means along one axis, and scatter about those. A step is

    p ← β·p + g        δ ← δ + η·p

where g is the mini-batch's mean of (v − u)·x, less the weight decay.
"""

from typing import NamedTuple

from ensemble_repro.compiling import helper
from ensemble_repro.kinds.numeric import Array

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


@vectorised
def squared_distance(state: State) -> float:
    """Compute L, the mean of |δ|²."""
    L = 0.0
    for k in range(len(state.mean)):
        L += state.mean[k] ** 2 + state.scatter[k]
    return L


@vectorised
def take_step(recursion: Recursion, state: State, eta: float, L: float) -> float:
    """Change the state by one step. Takes its present L = ⟨|δ|²⟩, and returns the new one."""
    if recursion.momentum:
        return _step_with_momentum(recursion, state, eta, L)
    # The same step for β = 0, which is nearly twice as fast since p need not be followed.
    decay, per_example = recursion.weight_decay, 1 / recursion.batch_size
    squared_error, new_L = L + recursion.noise, 0.0
    for k in range(len(state.mean)):
        mean, scatter, variance = state.mean[k], state.scatter[k], recursion.variances[k]
        noise = variance**2 * per_example * (mean**2 + scatter + recursion.sizes[k] * squared_error)
        kept = 1 - eta * (variance + decay)  # the share of δ that is left; `noise` is g's variance
        mean = kept * mean - eta * decay * recursion.truth[k]
        scatter = kept**2 * scatter + eta**2 * noise
        state.mean[k], state.scatter[k] = mean, scatter
        new_L += mean**2 + scatter
    return new_L


@vectorised
def _step_with_momentum(recursion: Recursion, state: State, eta: float, L: float) -> float:
    """Do `take_step` for β > 0: first p ← β·p + g, then δ ← δ + η·p, for means and variances."""
    beta, decay, per_example = recursion.momentum, recursion.weight_decay, 1 / recursion.batch_size
    squared_error = L + recursion.noise  # ⟨(v − u)²⟩
    new_L = 0.0
    for k in range(len(state.mean)):
        mean, scatter, covariance = state.mean[k], state.scatter[k], state.covariance[k]
        # g is −pull·δ − decay·truth, plus a noise that has no correlation with the past.
        variance, pull = recursion.variances[k], recursion.variances[k] + decay
        noise = variance**2 * per_example * (mean**2 + scatter + recursion.sizes[k] * squared_error)

        velocity = beta * state.velocity[k] - pull * mean - decay * recursion.truth[k]
        velocity_scatter = beta**2 * state.velocity_scatter[k] + noise
        velocity_scatter += pull * (pull * scatter - 2 * beta * covariance)
        covariance = beta * covariance - pull * scatter

        mean += eta * velocity
        scatter += eta * (2 * covariance + eta * velocity_scatter)
        covariance += eta * velocity_scatter

        state.mean[k], state.scatter[k], state.covariance[k] = mean, scatter, covariance
        state.velocity[k], state.velocity_scatter[k] = velocity, velocity_scatter
        new_L += mean**2 + scatter
    return new_L


@vectorised
def carry(recursion: Recursion, with_delta: Array, with_velocity: Array, eta: float) -> None:
    """Step, in place, a fixed earlier vector's covariances with δ and p. Noise adds nothing."""
    for k in range(len(with_delta)):
        pull = recursion.variances[k] + recursion.weight_decay
        if recursion.momentum:
            with_velocity[k] = recursion.momentum * with_velocity[k] - pull * with_delta[k]
            with_delta[k] += eta * with_velocity[k]
        else:
            with_delta[k] *= 1 - eta * pull


def take_steps(recursion: Recursion, state: State, memory: Array, rates: Array) -> None:
    """Step the state in place at each rate, and with it `memory`, as [δ or p, column, group]."""
    L = squared_distance(state)
    for eta in rates:
        L = take_step(recursion, state, eta, L)
        for column in range(2):
            carry(recursion, memory[0, column], memory[1, column], eta)
