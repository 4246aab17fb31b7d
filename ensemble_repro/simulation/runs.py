"""The compiled loop over runs and snapshots, which is handed an engine's steps.

A lane is a copy of the students with its own rate and weights. Its `vectors` are the followed ones
(students or units), any running sums of those, and the accumulators. In an accumulator, a point (a
row of results) adds up its snapshots, or brothers. Its rows are a copy of the first student, the
sum V = ΣC_k·J_k (a row for each unit), and each brother's followed vectors if the error needs them.
A vector J is stored as (J − `drawn.origin`)/e^log_scale. The truth is the true teacher A.
"""

import math
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ensemble_repro.compiling import helper, spliced
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.learning.snapshots import Snapshots
from ensemble_repro.simulation.drawn_teachers import DrawnTeachers
from ensemble_repro.simulation.legs import Leg, Steps, run_leg
from ensemble_repro.simulation.step_parts import StepSettings, Workspace
from ensemble_repro.simulation.trajectory import Lane, Trajectory
from ensemble_repro.simulation.vectors import assign, combine, draw_gaussians, extend_basis
from ensemble_repro.status import SHOULD_STOP


class Starts(NamedTuple):
    """Where each followed vector starts: at along·A + deviation·(a standard Gaussian vector)."""

    truth_unit: Array  # which of the truth's units is that A
    along: Array
    deviation: Array


class Records(NamedTuple):
    """How snapshots are combined, and the arrays in which the runs are recorded."""

    weights: Array  # C_k as [lane, brother], one point after another
    totals: Array  # ΣC_k as [lane, point]
    shares: Array  # each followed vector's part in a weighted sum
    V_rows: int  # 1, or in a network one for each followed vector
    kept_rows: int  # for each brother: 0, or one for each followed vector
    first_rows: Array  # of each accumulator, in `work.vectors`
    last_weights: Array  # [lane, accumulator]: of its latest snapshot, or 0 if an average has ended
    overlaps: Array  # [run, lane, point], with each of the `Overlaps` by name
    # The truth, V and the kept vectors. It has no rows if the overlaps give the error.
    vectors: Array  # [run, lane, point, row, axis]
    on_all_axes: bool  # if not, those vectors are put on as few axes as they need


def starts_of(trajectory: Trajectory) -> Starts:
    """Give each followed vector's start: a part along the truth, and a random part."""
    learning, copies = trajectory.learning, np.array(trajectory.copies)
    units = np.zeros_like(copies)  # the unit that each vector starts as; a student has only unit 0
    if learning.machine.is_network:
        units = np.unique(learning.coinciding_units())  # units that start identical are one vector
    # The part along A, and the random part's squared length, are [unit, point] with just one point.
    along = learning.start.along(learning.units)[units, 0]
    variance = learning.start.scatter(learning.units)[units, 0]
    deviation = np.sqrt(variance / copies / trajectory.N)  # a mean of several students varies less
    truth_unit = units % learning.teachers.units  # unit i starts along the truth's unit i mod M
    return Starts(truth_unit, along, deviation)


def new_records(trajectory: Trajectory, lanes: Sequence[Lane], runs: int) -> Records:
    """Make the empty arrays for so many runs, with the weights that combine their snapshots."""
    learning, copies = trajectory.learning, np.array(trajectory.copies)  # students in each vector
    shape = runs, len(lanes), len(trajectory.steps)  # [run, lane, point]
    first_row = len(copies) + trajectory.sums  # accumulators follow the students and their sums
    return Records(
        weights=np.array([list(chain(*lane.weights)) for lane in lanes], dtype=float),
        totals=np.array([lane.totals for lane in lanes]),
        shares=np.ones(len(copies)) if learning.machine.is_network else copies / learning.students,
        V_rows=trajectory.V_rows,
        kept_rows=len(copies) if trajectory.keeps_members else 0,
        first_rows=np.arange(first_row, trajectory.vector_count, trajectory.accumulator_rows),
        last_weights=np.zeros((len(lanes), trajectory.accumulators)),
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
    followed, fixed_axes = len(settings.copies), drawn.origin.shape[1]  # the teachers' axes
    for run in range(len(drawn.origin)):
        # `axes` counts the coordinates in use, and grows as the students learn.
        axes = draw_gaussians(rng, work.gaussians[:followed], fixed_axes, settings.N)
        _start(work, starts, drawn.truth[run], drawn.origin[run], settings.variances)
        step = 0
        for index in range(len(snapshots.step)):  # the snapshots of all points, in order of time
            next_step = snapshots.step[index]
            if step < next_step:  # learn up to this one, a group at a time
                for first_row in range(0, followed, settings.group_size):
                    leg = Leg(rng, drawn.teachers[run], first_row, step, next_step)
                    axes = run_leg(steps, settings, work, leg, axes)
                if settings.sums:
                    _extend_averages(records, work, settings.ratios, next_step - step)
                step = next_step
            if settings.status[SHOULD_STOP]:
                return
            for lane in range(len(work.vectors)):
                rows = _take_snapshot(records, work, lane, snapshots, index)
                if snapshots.is_last[index]:  # the point has all its brothers
                    _record(records, work, drawn, (run, lane, snapshots.point[index]), rows, axes)


@spliced
def _start(work: Workspace, starts: Starts, truth: Array, origin: Array, variances: Array) -> None:
    """Clear every lane's vectors, and put the followed ones at their starts."""
    gaussians = work.gaussians
    for i in range(len(variances)):  # there are none unless a spectrum scales the components
        gaussians[0, i] *= math.sqrt(variances[i])
    for lane in range(len(work.vectors)):
        vectors = work.vectors[lane]
        vectors[:] = work.log_scales[lane] = work.velocities[lane] = 0.0
        for s in range(len(starts.along)):
            assign(vectors[s], starts.deviation[s], gaussians[s])
            # `truth` is A − origin, so along·A − origin = along·truth + (along − 1)·origin.
            combine(vectors[s], 1.0, starts.along[s], truth[starts.truth_unit[s]])
            combine(vectors[s], 1.0, starts.along[s] - 1, origin)


@spliced
def _take_snapshot(
    records: Records, work: Workspace, lane: int, snapshots: Snapshots, index: int
) -> range:
    """Add the students to their point's accumulator, and return the rows that it now fills."""
    vectors, log_scales = work.vectors[lane], work.log_scales[lane]
    accumulator, brother = snapshots.accumulator[index], snapshots.brother[index]
    first_row = records.first_rows[accumulator]
    weight = records.weights[lane, snapshots.place[index]]
    V_row, first_kept_row = first_row + 1, first_row + 1 + records.V_rows
    if brother == 0:  # copy the first student, and start V from 0
        assign(vectors[first_row], 1.0, vectors[0])
        vectors[V_row:first_kept_row] = 0.0
        log_scales[V_row:first_kept_row] = -math.inf
    records.last_weights[lane, accumulator] = weight  # a running average goes on with this weight
    if weight != 0:
        for s in range(len(records.shares)):  # a vector's share is its fraction of the students
            row = V_row + s if records.V_rows > 1 else V_row  # each unit has its own sum
            _add(vectors, log_scales, row, weight * records.shares[s], s)
    free_row = first_kept_row + brother * records.kept_rows
    for s in range(records.kept_rows):  # copy this brother too, if the error needs each one
        assign(vectors[free_row + s], 1.0, vectors[s])
    return range(first_row, free_row + records.kept_rows)


@spliced
def _extend_averages(records: Records, work: Workspace, ratios: Array, steps: int) -> None:
    """After so many steps, set each running average V to ratio^steps·V + weight·(running sum)."""
    followed = len(records.shares)  # each has a row of V, and their running sums come after them
    for lane in range(len(ratios)):
        vectors, log_scales = work.vectors[lane], work.log_scales[lane]
        for accumulator in range(len(records.first_rows)):
            weight = records.last_weights[lane, accumulator]
            V_row = records.first_rows[accumulator] + 1
            if weight != 0:  # an average is under way in it
                for s in range(followed):  # V is multiplied through its logarithmic scale
                    log_scales[V_row + s] += steps * np.log(ratios[lane])
                    _add(vectors, log_scales, V_row + s, weight, followed + s)


@helper()
def _add(vectors: Array, log_scales: Array, target: int, weight: float, source: int) -> None:
    """Add weight times the source row to the target row, on the larger of their two scales."""
    scale = max(log_scales[target], log_scales[source])
    old, new = math.exp(log_scales[target] - scale), math.exp(log_scales[source] - scale)
    combine(vectors[target], old, weight * new, vectors[source])
    log_scales[target] = scale


@spliced
def _record(
    records: Records,
    work: Workspace,
    drawn: DrawnTeachers,
    place: tuple[int, int, int],
    rows: range,
    axes: int,
) -> None:
    """Record a point's overlaps from the rows of its accumulator, and its vectors if need be."""
    run, lane, point = place
    vectors, V_row, truth = work.vectors[lane], rows.start + 1, drawn.truth[run]
    # The row holds ΣC_k·(J_k − origin). Adding (ΣC_k − 1)·origin makes that V − origin.
    combine(vectors[V_row], 1.0, records.totals[lane, point] - 1, drawn.origin[run])
    first, last = vectors[rows.start], vectors[len(records.shares) - 1]  # first and last member
    overlaps, log_scale = records.overlaps[place], work.log_scales[lane, V_row]
    _take_overlaps(drawn, run, first, vectors[V_row, :axes], last, overlaps)
    overlaps["log_scale"] = 0.0 if math.isinf(log_scale) else log_scale  # −∞ means that V is 0
    recorded = records.vectors[run, lane, point]
    if len(recorded):  # its rows are the truth's, and then the accumulator's from V on
        for row in range(len(truth) + rows.stop - V_row):
            vector = truth[row] if row < len(truth) else vectors[V_row + row - len(truth), :axes]
            if records.on_all_axes:
                assign(recorded[row], 1.0, vector)
            else:  # Gram–Schmidt needs only one axis for each row, and keeps all inner products
                extend_basis(work.basis, row, vector, recorded[row])


@spliced
def _take_overlaps(
    drawn: DrawnTeachers, run: int, first: Array, combined: Array, last: Array, overlaps: Array
) -> None:
    """Add up the inner products of A, the weighted sum V, and the first and last members."""
    for i in range(len(combined)):
        origin = truth = mean_teacher = 0.0  # they are 0 on the axes that learning has added
        if i < drawn.origin.shape[1]:
            origin, truth = drawn.origin[run, i], drawn.truth[run, 0, i]
            mean_teacher = drawn.mean_teacher[run, i]
        A, V = origin + truth, origin + combined[i]  # each was stored relative to the origin
        J_first, J_last = origin + first[i], origin + last[i]
        overlaps["norm_A"] += A * A
        overlaps["r"] += A * V
        overlaps["r_B"] += (origin + mean_teacher) * V
        overlaps["l2"] += V * V
        overlaps["distance"] += (combined[i] - truth) ** 2
        overlaps["Q"] += J_first * J_last
        overlaps["l2_first"] += J_first * J_first
        overlaps["l2_last"] += J_last * J_last
        # Since |B_k| = |A|, the mean of |A − B_k|² over k is 2·A·(A − the mean teacher).
        overlaps["error_B"] += 2 * A * (truth - mean_teacher)
