"""The exact mean error of weighted sums of brothers, for all of a curve's points in one pass.

A sum D = Σ C_k·δ_k is followed through its mean, its covariance with the present δ, and its own
scatter. Within a leg only the student is stepped, and one sum over the leg's steps for each ratio
of weights that is in use. At the leg's end, every point that is under way takes what it needs.
"""

import math
from typing import NamedTuple

import numpy as np

from ensemble_repro.compiling import compiled, helper
from ensemble_repro.kinds.numeric import Array, aligned_zeros
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.snapshots import Snapshots, in_order
from ensemble_repro.theories.regression.recursion import (
    Recursion,
    State,
    flush_and_sum,
    forget,
    pieces,
    take_step,
    vectorised,
)

# A point's `kind` is the place of its ratio if it adds every step, and else WAITING: it only waits
# for its next brother. An accumulator has its point's kind, or is FREE.
FREE, WAITING = -2, -1


class PointSums(NamedTuple):
    """What is to be summed for each point."""

    steps: Array  # [brother, point], as are the weights
    weights: Array
    # If given, every step between a point's two brothers is added too, each with the first one's
    # weight, after the sum so far has been multiplied by this ratio.
    ratios: Array | None
    # The sum's mean is moved by Σ_j offsets[j, point]·directions[j, group].
    offsets: Array
    directions: Array


class Sums(NamedTuple):
    """Several sums. Their means and covariances are [sum, group]."""

    mean: Array
    covariance: Array  # with the present δ
    scatter: Array


class Tables(NamedTuple):
    """All that the compiled pass reads and writes, apart from the student."""

    snapshots: Snapshots
    weights: Array  # [snapshot]
    kinds: Array  # [point]: the place of its ratio, or WAITING
    offsets: Array
    directions: Array
    distances: Array  # [point], filled in
    # For each accumulator:
    sums: Sums
    doing: Array  # the kind of its point, or FREE
    step_weights: Array
    # For each ratio:
    ratios: Array
    users: Array  # how many points under way have it
    leg_sums: Sums
    leg_memories: Array  # the sum of the memory over the leg, weighted likewise


def distances(
    one: Ensemble, recursion: Recursion, state: State, wanted: PointSums, share: float
) -> Array:
    """Compute the mean squared length of each point's sum."""
    (count, points), groups = wanted.steps.shape, len(state.mean)
    snapshots = in_order(wanted.steps.T.astype(np.int64).ravel(), np.full(points, count))
    accumulators = int(snapshots.accumulator.max()) + 1
    if wanted.ratios is None:
        ratios, kinds = np.empty(0), np.full(points, WAITING)
    else:
        ratios, kinds = np.unique(wanted.ratios, return_inverse=True)
    tables = Tables(
        snapshots=snapshots,
        weights=wanted.weights.T.ravel()[snapshots.place],
        kinds=kinds,
        offsets=wanted.offsets,
        directions=wanted.directions,
        distances=np.empty(points),
        sums=_empty_sums(accumulators, groups),
        doing=np.full(accumulators, FREE),
        step_weights=np.zeros(accumulators),
        ratios=ratios,
        users=np.zeros(len(ratios), dtype=np.int64),
        leg_sums=_empty_sums(len(ratios), groups),
        leg_memories=aligned_zeros(len(ratios), groups),
    )
    step_work, snapshot_work = groups * (1 + len(ratios)), groups * (1 + accumulators)
    for piece in pieces(one, snapshots.step, step_work, snapshot_work, share):
        given = recursion, state, tables, *piece
        compiled(_follow, *given)(*given)
    return tables.distances


def _empty_sums(count: int, groups: int) -> Sums:
    return Sums(aligned_zeros(count, groups), aligned_zeros(count, groups), np.zeros(count))


def _follow(
    recursion: Recursion,
    state: State,
    tables: Tables,
    etas: Array,
    start: int,
    first: int,
    last: int,
) -> None:
    """Take one of the `pieces`, and add each snapshot that it reaches to its sum."""
    step = start
    for index in range(first, last):
        goal = tables.snapshots.step[index]
        _take_leg(recursion, state, tables, etas[step - start : goal - start], step)
        _add_brother(state, tables, index)
        step = goal
    _take_leg(recursion, state, tables, etas[step - start :], step)


@helper()
def _take_leg(recursion: Recursion, state: State, tables: Tables, etas: Array, start: int) -> None:
    """Take a step at each of these rates, and bring the sums under way up to date."""
    if len(etas) == 0:
        return
    is_under_way = False  # numba has no any() of a generator
    for kind in tables.doing:
        if kind != FREE:
            is_under_way = True
    _fill(state.memory, 1.0)
    for kind in range(len(tables.ratios)):
        _clear(tables.leg_sums, kind)
        _fill(tables.leg_memories[kind], 0.0)
    spread = flush_and_sum(state)
    for index, eta in enumerate(etas):
        if not math.isfinite(spread):  # diverged, so further steps would change nothing
            _fill(tables.leg_sums.scatter, math.inf)
            break
        spread = take_step(recursion, state, eta, start + index, spread)
        if is_under_way:
            forget(recursion, state.memory, eta)
        for kind in range(len(tables.ratios)):
            if tables.users[kind]:
                _add_step(recursion, state, tables, kind, eta, spread)
    for accumulator, kind in enumerate(tables.doing):
        if kind == WAITING:
            covariance = tables.sums.covariance[accumulator]
            for k in range(len(covariance)):
                covariance[k] *= state.memory[k]
        elif kind != FREE:
            _add_leg(state, tables, accumulator, kind, tables.ratios[kind] ** float(len(etas)))


@vectorised
def _add_step(
    recursion: Recursion, state: State, tables: Tables, kind: int, eta: float, spread: float
) -> None:
    """Multiply a leg's sum by its ratio, and add the student, who has just taken a step."""
    ratio, sums, variances = tables.ratios[kind], tables.leg_sums, recursion.variances
    mean, covariance, memories = sums.mean[kind], sums.covariance[kind], tables.leg_memories[kind]
    kept, rate, with_student = ratio * (1 - eta * recursion.weight_decay), ratio * eta, 0.0
    for k in range(len(covariance)):
        covariance[k] = updated = (kept - rate * variances[k]) * covariance[k] + state.scatter[k]
        with_student += updated
        memories[k] = ratio * memories[k] + state.memory[k]
    sums.scatter[kind] = ratio * ratio * sums.scatter[kind] + 2 * with_student - spread
    if recursion.follows_mean:
        for k in range(len(mean)):
            mean[k] = ratio * mean[k] + state.mean[k]


@vectorised
def _add_leg(state: State, tables: Tables, accumulator: int, kind: int, kept: float) -> None:
    """Multiply a point's sum by `kept`, and add the leg's."""
    sums, leg, weight = tables.sums, tables.leg_sums, tables.step_weights[accumulator]
    mean, covariance, with_leg = sums.mean[accumulator], sums.covariance[accumulator], 0.0
    for k in range(len(mean)):
        with_leg += covariance[k] * tables.leg_memories[kind, k]
        covariance[k] = kept * state.memory[k] * covariance[k] + weight * leg.covariance[kind, k]
        mean[k] = kept * mean[k] + weight * leg.mean[kind, k]
    earlier = kept * (kept * sums.scatter[accumulator] + 2 * weight * with_leg)
    sums.scatter[accumulator] = earlier + weight * weight * leg.scatter[kind]


@vectorised
def _add_brother(state: State, tables: Tables, index: int) -> None:
    """Add a snapshot to its point's sum. The first begins it, and the last gives its error."""
    snapshots, sums, weight = tables.snapshots, tables.sums, tables.weights[index]
    point, accumulator = snapshots.point[index], snapshots.accumulator[index]
    mean, covariance = sums.mean[accumulator], sums.covariance[accumulator]
    kind = tables.kinds[point]
    if snapshots.brother[index] == 0:
        _clear(sums, accumulator)
        tables.doing[accumulator], tables.step_weights[accumulator] = kind, weight
        if kind != WAITING:
            tables.users[kind] += 1
    if weight != 0:  # a brother of no weight may have diverged
        added = 0.0
        for k in range(len(mean)):
            added += 2 * covariance[k] + weight * state.scatter[k]
            covariance[k] += weight * state.scatter[k]
            mean[k] += weight * state.mean[k]
        sums.scatter[accumulator] += weight * added
    if snapshots.is_last[index]:
        tables.doing[accumulator] = FREE
        if kind != WAITING:
            tables.users[kind] -= 1
        for j in range(len(tables.directions)):
            for k in range(len(mean)):
                mean[k] += tables.offsets[j, point] * tables.directions[j, k]
        distance = sums.scatter[accumulator]
        for k in range(len(mean)):
            distance += mean[k] * mean[k]
        tables.distances[point] = distance


@vectorised
def _clear(sums: Sums, row: int) -> None:
    _fill(sums.mean[row], 0.0)
    _fill(sums.covariance[row], 0.0)
    sums.scatter[row] = 0.0


@vectorised
def _fill(values: Array, value: float) -> None:
    for k in range(len(values)):
        values[k] = value
