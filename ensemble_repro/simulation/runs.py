"""The compiled loop over runs and snapshots, which is handed an engine's steps.

Each lane has its own rate and weights. Lanes share every draw, and no lane reads another. For each,
`vectors` holds the followed vectors, then any running sums, and then the accumulators. An
accumulator serves one point at a time. Its rows are the first member, the weighted sum (one a unit)
and, if they are kept, all the members.
"""

import math
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from ensemble_repro.compiling import helper, spliced
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.learning.snapshots import Snapshots
from ensemble_repro.simulation.drawn_teachers import DrawnTeachers
from ensemble_repro.simulation.legs import Leg, run_leg
from ensemble_repro.simulation.step_arguments import Steps, StepSettings, Workspace
from ensemble_repro.simulation.trajectory import Lane, Trajectory
from ensemble_repro.simulation.vectors import assign, clear, combine, draw_gaussians, orthonormalise
from ensemble_repro.status import SHOULD_STOP

# A trick for numba, which would compile a function once more for being given a literal 0.
ZERO: Any = np.int64(0)


class Starts(NamedTuple):
    """Where each followed vector starts."""

    truth: Array  # which of the truth's units it starts along
    along: Array
    deviation: Array  # of each component of the random part


class Records(NamedTuple):
    """How snapshots are combined, and the arrays in which the runs are recorded."""

    weights: Array  # [lane, brother], one point after another
    totals: Array  # ΣC_k as [lane, point]
    shares: Array  # each followed vector's part in a weighted sum
    is_network: bool  # if so, each of them has a sum of its own
    first_rows: Array  # of `vectors`, for each accumulator
    keeps_members: bool
    overlaps: Array  # [run, lane, point], with a named field for each overlap
    # The truth, the weighted sum and the members, as [run, lane, point, vector, axis]. It has no
    # vectors if the overlaps give the error.
    vectors: Array
    on_all_axes: bool  # if not, those vectors are put on as few axes as they need


def starts_of(trajectory: Trajectory) -> Starts:
    learning, copies = trajectory.learning, np.array(trajectory.copies)
    units = np.unique(learning.coinciding_units()) if learning.is_network else np.zeros_like(copies)
    along = learning.start.along(learning.units)[units, 0]
    scatter = learning.start.scatter(learning.units)[units, 0]
    return Starts(units % learning.teachers.units, along, np.sqrt(scatter / copies / trajectory.N))


def new_records(trajectory: Trajectory, lanes: Sequence[Lane], runs: int) -> Records:
    learning, copies = trajectory.learning, np.array(trajectory.copies)
    shape, moving = (runs, len(lanes), len(trajectory.steps)), len(copies) + trajectory.sums
    return Records(
        weights=np.array([list(chain(*lane.weights)) for lane in lanes], dtype=float),
        totals=np.array([lane.totals for lane in lanes]),
        shares=np.ones(len(copies)) if learning.is_network else copies / learning.students,
        is_network=learning.is_network,
        first_rows=np.arange(moving, trajectory.vector_count, trajectory.accumulator_rows),
        keeps_members=trajectory.readout.keeps_members,
        overlaps=np.zeros(shape, dtype=[(name, float) for name in Overlaps._fields]),
        vectors=np.zeros((*shape, *trajectory.kept_shape)),
        on_all_axes=trajectory.tests_literally,
    )


def run_stream(
    steps: Steps,
    rng: Generator,
    settings: StepSettings,
    work: Workspace,
    drawn: DrawnTeachers,
    starts: Starts,
    snapshots: Snapshots,
    records: Records,
) -> None:
    """Simulate and record the runs that draw from this random stream, one after another."""
    followed, fixed_axes = len(settings.copies), drawn.origin.shape[1]
    for run in range(len(drawn.origin)):
        axes = draw_gaussians(rng, work.gaussians[:followed], fixed_axes, settings.N)
        for i in range(len(settings.variances)):  # a spectrum scales the start too
            work.gaussians[0, i] *= math.sqrt(settings.variances[i])
        _start(starts, drawn, run, work, axes)
        step = ZERO
        for index in range(len(snapshots.step)):
            goal, point = snapshots.step[index], snapshots.point[index]
            if step < goal:
                for first in range(0, followed, settings.coupled):
                    leg = Leg(drawn.teachers[run], first, step, goal)
                    axes = run_leg(steps, rng, settings, work, leg, axes)
                if settings.sums:
                    _extend_averages(settings, records, work, goal - step, axes)
            if settings.status[SHOULD_STOP]:
                return
            step, accumulator = goal, snapshots.accumulator[index]
            row, brother = records.first_rows[accumulator], snapshots.brother[index]
            for lane in range(len(work.vectors)):
                weight = records.weights[lane, snapshots.place[index]]
                end = _accumulate(records, work, lane, row, brother, weight, axes)
                work.sum_weights[lane, accumulator] = weight  # an average's last snapshot has 0
                if not snapshots.is_last[index]:
                    continue
                own, found = work.vectors[lane], records.overlaps[run, lane, point]
                V, log_scale = own[row + 1, :axes], work.log_scales[lane, row + 1]
                # Each brother is measured from the origin, but their sum must be so only once.
                combine(V[:fixed_axes], 1.0, records.totals[lane, point] - 1, drawn.origin[run])
                _take_overlaps(drawn, run, own[row], V, own[followed - 1], found)
                found["log_scale"] = 0.0 if math.isinf(log_scale) else log_scale
                kept = records.vectors[run, lane, point]
                if len(kept):
                    _record_vectors(records, work, drawn.truth[run], own[row + 1 : end], axes, kept)


@spliced
def _start(starts: Starts, drawn: DrawnTeachers, run: int, work: Workspace, axes: int) -> None:
    """Clear every lane's vectors, and put the followed ones at their starts."""
    fixed_axes = drawn.origin.shape[1]
    for lane in range(len(work.vectors)):
        clear(work.log_scales[lane])
        clear(work.velocities[lane])
        for row in range(work.vectors.shape[1]):
            clear(work.vectors[lane, row])
        for s in range(len(starts.along)):
            J = work.vectors[lane, s]
            assign(J, starts.deviation[s], work.gaussians[s, :axes])
            combine(J[:fixed_axes], 1.0, starts.along[s], drawn.truth[run, starts.truth[s]])
            combine(J[:fixed_axes], 1.0, starts.along[s] - 1, drawn.origin[run])


@spliced
def _accumulate(
    records: Records, work: Workspace, lane: int, row: int, brother: int, weight: float, axes: int
) -> int:
    """Add the followed vectors to the accumulator at `row`, and return where its used rows end."""
    vectors, log_scales, followed = work.vectors[lane], work.log_scales[lane], len(records.shares)
    members = row + 1 + (followed if records.is_network else 1)
    if brother == 0:
        assign(vectors[row, :axes], 1.0, vectors[0])
        for combined in range(row + 1, members):
            clear(vectors[combined, :axes])
            log_scales[combined] = -math.inf
    for s in range(followed):
        combined = row + 1 + (s if records.is_network else 0)
        if weight != 0:
            _add(vectors, log_scales, combined, weight * records.shares[s], s, axes)
        if records.keeps_members:
            assign(vectors[members + brother * followed + s, :axes], 1.0, vectors[s])
    return members + (brother + 1) * followed if records.keeps_members else members


@spliced
def _extend_averages(
    settings: StepSettings, records: Records, work: Workspace, steps: int, axes: int
) -> None:
    """After a leg of so many steps, set each average under way to ratio^steps·V + weight·sum."""
    for lane in range(len(work.vectors)):
        vectors, log_scales = work.vectors[lane], work.log_scales[lane]
        for accumulator in range(work.sum_weights.shape[1]):
            weight = work.sum_weights[lane, accumulator]
            if weight == 0:
                continue
            combined = records.first_rows[accumulator] + 1
            for s in range(settings.sums):
                log_scales[combined + s] += steps * np.log(settings.ratios[lane])
                _add(vectors, log_scales, combined + s, weight, settings.coupled + s, axes)


@helper()
def _add(
    vectors: Array, log_scales: Array, target: int, weight: float, source: int, axes: int
) -> None:
    """Add weight times one vector to another, which takes the larger of their two scales."""
    scale = max(log_scales[target], log_scales[source])
    kept, share = math.exp(log_scales[target] - scale), math.exp(log_scales[source] - scale)
    combine(vectors[target, :axes], kept, weight * share, vectors[source])
    log_scales[target] = scale


@spliced
def _take_overlaps(
    drawn: DrawnTeachers, run: int, first: Array, combined: Array, last: Array, found: Array
) -> None:
    """Sum the overlaps of the first member, the weighted sum and the last member into `found`."""
    for i in range(len(combined)):
        origin = truth = mean_teacher = 0.0
        if i < drawn.origin.shape[1]:
            origin, truth = drawn.origin[run, i], drawn.truth[run, 0, i]
            mean_teacher = drawn.mean_teacher[run, i]
        A, V = origin + truth, origin + combined[i]
        early, late = origin + first[i], origin + last[i]
        found["norm_A"] += A * A
        found["r"] += A * V
        found["r_B"] += (origin + mean_teacher) * V
        found["l2"] += V * V
        found["distance"] += (combined[i] - truth) ** 2
        found["Q"] += early * late
        found["l2_first"] += early * early
        found["l2_last"] += late * late
        found["error_B"] += 2 * A * (truth - mean_teacher)  # |A − B_k|², since |B_k| = |A|


@spliced
def _record_vectors(
    records: Records, work: Workspace, truth: Array, accumulator: Array, axes: int, kept: Array
) -> None:
    """Copy the truth and an accumulator's vectors, for an error that the overlaps do not give."""
    for row in range(len(truth) + len(accumulator)):
        vector = truth[row] if row < len(truth) else accumulator[row - len(truth)]
        if records.on_all_axes:
            assign(kept[row], 1.0, vector)
        else:
            assign(work.basis[row, :axes], 1.0, vector)
            orthonormalise(work.basis, row, ZERO, axes, kept[row])
