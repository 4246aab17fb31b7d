"""Weighted sums of one student's brothers, for all of a curve's points in one pass.

With δ = J − A and the velocity p, a sum D = Σ C_k·δ_k is followed through its mean, its variance
(`scatter`), and its covariances with δ and p. See "Inputs with a spectrum" in docs/theory.md.
"""

from typing import NamedTuple

import numpy as np

from ensemble_repro.compiling import compiled
from ensemble_repro.kinds.numeric import Array, aligned_zeros
from ensemble_repro.learning import batches
from ensemble_repro.learning.snapshots import Snapshots, in_order
from ensemble_repro.learning.step_averages import StepAverage
from ensemble_repro.theories.regression.recursion import (
    Recursion,
    State,
    carry,
    squared_distance,
    take_step,
    vectorised,
)
from ensemble_repro.theories.regression.student import Student

NONE = -1


class Moments(NamedTuple):
    """The points' sums. Where the student has diverged, the mean is NaN and the scatter inf."""

    mean: Array  # [point, group]
    scatter: Array  # [point]


class Plan(NamedTuple):
    """What happens to the sums. To `Snapshots`, each sum is a point."""

    snapshots: Snapshots
    weights: Array  # [snapshot.place]: the student is added to the sum with this weight
    readers: Array  # [snapshot.place]: the point that then takes the sum, or NONE
    # [sum]: after every step, the sum is multiplied by this, and the student is added. If there
    # are none, the sums only wait for their next snapshots.
    ratios: Array


class Accumulators(NamedTuple):
    """The sums that are under way. Each has a row, which is free again after its last snapshot."""

    owners: Array  # the number of the row's sum, or NONE
    mean: Array  # [row, group], as are the covariances
    with_delta: Array
    with_velocity: Array
    scatter: Array


def brother_sums(student: Student, steps: Array, weights: Array) -> Moments:
    """Sum finitely many brothers, whose steps and weights are [brother, point]."""
    count, points = steps.shape
    snapshots = in_order(steps.T.astype(np.int64).ravel(), counts=np.full(points, count))
    readers = np.full((points, count), NONE)
    readers[:, -1] = np.arange(points)  # each point reads its sum after its last brother
    plan = Plan(snapshots, weights.T.flatten(), readers.ravel(), ratios=np.zeros(0))
    return _follow(student, plan)


def step_averages(student: Student, average: StepAverage) -> Moments:
    """Average a brother after every step. Points that differ only in their end share one sum."""
    steps, weights, readers, counts, ratios = [], [], [], [], []
    for points in batches.partition([average.first, average.ratio], len(average.first)):
        # One snapshot begins the sum. Then each point reads it at its last step, adding nothing.
        by_last_step = points[average.last[points].argsort()]
        steps += [average.first[points[0]], *average.last[by_last_step]]
        weights += [1.0, *np.zeros(len(points))]
        readers += [NONE, *by_last_step]
        counts.append(1 + len(points))
        ratios.append(average.ratio[points[0]])
    snapshots = in_order(np.array(steps, dtype=np.int64), np.array(counts))
    plan = Plan(snapshots, np.array(weights), np.array(readers), np.array(ratios))
    mean, scatter = _follow(student, plan)
    return Moments(average.last_weight[:, None] * mean, average.last_weight**2 * scatter)


def _follow(student: Student, plan: Plan) -> Moments:
    """Step the student from its start to the plan's last snapshot, and return each point's sum."""
    state, groups, points = student.start(), len(student.groups), plan.readers.max() + 1
    rows = plan.snapshots.accumulator.max() + 1
    mean, with_delta, with_velocity = aligned_zeros(3, rows, groups)
    sums = Accumulators(np.full(rows, NONE), mean, with_delta, with_velocity, np.zeros(rows))
    found = Moments(np.full((points, groups), np.nan), np.full(points, np.inf))  # until it is read
    stepped, reached = (*state, mean, with_delta, with_velocity), 0
    for first, rates in student.pieces(0, plan.snapshots.step[-1], stepped, student.share):
        arguments = student.recursion, state, plan, sums, found, reached, first, rates
        reached = compiled(_take_piece, *arguments)(*arguments)  # changes state, sums and found
        if not np.isfinite(state.scatter).all():  # diverged, as have the sums yet to be read
            break
    found.scatter[~np.isfinite(found.scatter)] = np.inf
    return found


def _take_piece(
    recursion: Recursion,
    state: State,
    plan: Plan,
    sums: Accumulators,
    found: Moments,
    reached: int,
    first: int,
    rates: Array,
) -> int:
    """Step at each rate, from step `first`. Return `reached`, the count of snapshots taken."""
    steps, end = plan.snapshots.step, first + len(rates)
    L = squared_distance(state)
    for step in range(first, end + 1):
        while reached < len(steps) and steps[reached] == step:
            _take_snapshot(recursion, state, plan, sums, found, reached)
            reached += 1
        if step == end:
            break
        eta = rates[step - first]
        L = take_step(recursion, state, eta, L)
        for row, owner in enumerate(sums.owners):
            if owner != NONE:
                carry(recursion, sums.with_delta[row], sums.with_velocity[row], eta)
                if len(plan.ratios):  # a running average, which takes in every step with weight 1
                    _add(recursion, state, sums, row, plan.ratios[owner], 1.0)
    return reached


@vectorised
def _take_snapshot(
    recursion: Recursion, state: State, plan: Plan, sums: Accumulators, found: Moments, index: int
) -> None:
    """Add the student to this snapshot's sum, and copy the sum to `found` if a point reads it."""
    snapshots = plan.snapshots
    row, place = snapshots.accumulator[index], snapshots.place[index]
    if snapshots.brother[index] == 0:  # a new sum takes over the row, and clears it
        sums.owners[row], sums.scatter[row] = snapshots.point[index], 0.0
        sums.mean[row] = 0.0
        sums.with_delta[row] = 0.0
        sums.with_velocity[row] = 0.0
    _add(recursion, state, sums, row, 1.0, plan.weights[place])
    point = plan.readers[place]
    if point != NONE:
        found.scatter[point] = sums.scatter[row]
        for k in range(len(state.mean)):
            found.mean[point, k] = sums.mean[row, k]
    if snapshots.is_last[index]:
        sums.owners[row] = NONE


@vectorised
def _add(
    recursion: Recursion, state: State, sums: Accumulators, row: int, ratio: float, weight: float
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
