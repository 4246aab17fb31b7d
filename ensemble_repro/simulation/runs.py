"""The compiled loop over runs and snapshots, which is handed an engine's steps.

A lane is a copy of the students with its own rate and weights. Its `vectors` are the followed ones
(students or units), any running sums, and the accumulators, in which a point adds up its brothers.
An accumulator's rows are the first member, the weighted sum V (one a unit), and any kept members.
Vectors are measured from `drawn.origin`, and each is e^log_scale times what is stored.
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
    """Give each followed vector's start: a part along the truth, and a random part."""
    learning, copies = trajectory.learning, np.array(trajectory.copies)
    units = np.unique(learning.coinciding_units()) if learning.is_network else np.zeros_like(copies)
    along = learning.start.along(learning.units)[units, 0]
    scatter = learning.start.scatter(learning.units)[units, 0]
    deviation = np.sqrt(scatter / copies / trajectory.N)  # a mean of several students varies less
    return Starts(truth=units % learning.teachers.units, along=along, deviation=deviation)


def new_records(trajectory: Trajectory, lanes: Sequence[Lane], runs: int) -> Records:
    """Make the empty arrays for so many runs, with the weights that combine their snapshots."""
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
        vectors=np.zeros((*shape, *trajectory.record_shape)),
        on_all_axes=trajectory.tests_all_axes,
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
    students, teacher_axes = len(settings.copies), drawn.origin.shape[1]
    for run in range(len(drawn.origin)):
        # Draw the students' starts. `axes` counts the coordinates in use, and grows as they learn.
        axes = draw_gaussians(rng, work.gaussians[:students], teacher_axes, settings.N)
        for i in range(len(settings.variances)):  # a spectrum scales the start too
            work.gaussians[0, i] *= math.sqrt(settings.variances[i])
        _start(starts, drawn, run, work, axes)
        step = ZERO
        for index in range(len(snapshots.step)):  # the snapshots of all points, in order of time
            its_step, point = snapshots.step[index], snapshots.point[index]
            if step < its_step:  # learn up to it, for each group that shares its examples
                for first_student in range(0, students, settings.coupled):
                    leg = Leg(drawn.teachers[run], first_student, step, its_step)
                    axes = run_leg(steps, rng, settings, work, leg, axes)
                if settings.sums:
                    _extend_averages(settings, records, work, its_step - step, axes)
            if settings.status[SHOULD_STOP]:
                return
            step, accumulator = its_step, snapshots.accumulator[index]
            first_row, brother = records.first_rows[accumulator], snapshots.brother[index]
            for lane in range(len(work.vectors)):  # add the snapshot to its point's weighted sum V
                weight = records.weights[lane, snapshots.place[index]]
                end_row = _accumulate(records, work, lane, first_row, brother, weight, axes)
                work.sum_weights[lane, accumulator] = weight  # 0 ends a running average
                if not snapshots.is_last[index]:
                    continue
                # That was the point's last brother, so record its overlaps, and any vectors.
                rows, overlaps = work.vectors[lane], records.overlaps[run, lane, point]
                V, log_scale = rows[first_row + 1, :axes], work.log_scales[lane, first_row + 1]
                # Σ C_k·(J_k − origin) + (Σ C_k − 1)·origin is V measured from the origin.
                combine(V[:teacher_axes], 1.0, records.totals[lane, point] - 1, drawn.origin[run])
                _take_overlaps(drawn, run, rows[first_row], V, rows[students - 1], overlaps)
                overlaps["log_scale"] = 0.0 if math.isinf(log_scale) else log_scale
                recorded = records.vectors[run, lane, point]
                if len(recorded):
                    ensemble = rows[first_row + 1 : end_row]  # V, and any kept members
                    _record_vectors(records, work, drawn.truth[run], ensemble, axes, recorded)


@spliced
def _start(starts: Starts, drawn: DrawnTeachers, run: int, work: Workspace, axes: int) -> None:
    """Clear every lane's vectors, and put the followed ones at their starts."""
    fixed_axes = drawn.origin.shape[1]
    for lane in range(len(work.vectors)):
        clear(work.log_scales[lane])
        clear(work.velocities[lane])
        for row in range(work.vectors.shape[1]):
            clear(work.vectors[lane, row])
        for s in range(len(starts.along)):  # J = random part + along·A, less the origin
            J = work.vectors[lane, s]
            assign(J, starts.deviation[s], work.gaussians[s, :axes])
            combine(J[:fixed_axes], 1.0, starts.along[s], drawn.truth[run, starts.truth[s]])
            combine(J[:fixed_axes], 1.0, starts.along[s] - 1, drawn.origin[run])


@spliced
def _accumulate(
    records: Records, work: Workspace, lane: int, row: int, brother: int, weight: float, axes: int
) -> int:
    """Add this brother to the accumulator at `row`, and return the end of the rows now in use."""
    vectors, log_scales, count = work.vectors[lane], work.log_scales[lane], len(records.shares)
    first_member = row + 1 + (count if records.is_network else 1)
    if brother == 0:  # note the first member, and start the weighted sums from 0
        assign(vectors[row, :axes], 1.0, vectors[0])
        for sum_row in range(row + 1, first_member):
            clear(vectors[sum_row, :axes])
            log_scales[sum_row] = -math.inf
    for s in range(count):
        sum_row = row + 1 + (s if records.is_network else 0)  # units are summed apart
        if weight != 0:
            _add(vectors, log_scales, sum_row, weight * records.shares[s], s, axes)
        if records.keeps_members:
            assign(vectors[first_member + brother * count + s, :axes], 1.0, vectors[s])
    members_kept = (brother + 1) * count if records.keeps_members else 0
    return first_member + members_kept


@spliced
def _extend_averages(
    settings: StepSettings, records: Records, work: Workspace, steps: int, axes: int
) -> None:
    """After so many steps, set each running average V to ratio^steps·V + weight·(running sum)."""
    for lane in range(len(work.vectors)):
        vectors, log_scales = work.vectors[lane], work.log_scales[lane]
        for accumulator in range(work.sum_weights.shape[1]):
            weight = work.sum_weights[lane, accumulator]
            if weight == 0:  # no average is under way in it
                continue
            V_row = records.first_rows[accumulator] + 1
            for s in range(settings.sums):  # V is multiplied through its logarithmic scale
                log_scales[V_row + s] += steps * np.log(settings.ratios[lane])
                _add(vectors, log_scales, V_row + s, weight, settings.coupled + s, axes)


@helper()
def _add(
    vectors: Array, log_scales: Array, target: int, weight: float, source: int, axes: int
) -> None:
    """Add weight times the source row to the target row, on the larger of their two scales."""
    scale = max(log_scales[target], log_scales[source])
    old, new = math.exp(log_scales[target] - scale), math.exp(log_scales[source] - scale)
    combine(vectors[target, :axes], old, weight * new, vectors[source])
    log_scales[target] = scale


@spliced
def _take_overlaps(
    drawn: DrawnTeachers, run: int, first: Array, combined: Array, last: Array, overlaps: Array
) -> None:
    """Add up the inner products of A, the weighted sum V, and the first and last members."""
    for i in range(len(combined)):
        origin = truth = mean_teacher = 0.0
        if i < drawn.origin.shape[1]:  # the teachers are 0 on the later axes
            origin, truth = drawn.origin[run, i], drawn.truth[run, 0, i]
            mean_teacher = drawn.mean_teacher[run, i]
        A, V = origin + truth, origin + combined[i]
        J_first, J_last = origin + first[i], origin + last[i]
        overlaps["norm_A"] += A * A
        overlaps["r"] += A * V
        overlaps["r_B"] += (origin + mean_teacher) * V
        overlaps["l2"] += V * V
        overlaps["distance"] += (combined[i] - truth) ** 2
        overlaps["Q"] += J_first * J_last
        overlaps["l2_first"] += J_first * J_first
        overlaps["l2_last"] += J_last * J_last
        overlaps["error_B"] += 2 * A * (truth - mean_teacher)  # |A − B_k|², since |B_k| = |A|


@spliced
def _record_vectors(
    records: Records, work: Workspace, truth: Array, accumulator: Array, axes: int, out: Array
) -> None:
    """Copy the truth's rows and then the accumulator's into `out`, keeping all inner products."""
    for row in range(len(truth) + len(accumulator)):
        vector = truth[row] if row < len(truth) else accumulator[row - len(truth)]
        if records.on_all_axes:
            assign(out[row], 1.0, vector)
        else:  # Gram–Schmidt gives coordinates on as few axes as there are rows
            assign(work.basis[row, :axes], 1.0, vector)
            orthonormalise(work.basis, row, start=ZERO, stop=axes, coordinates=out[row])
