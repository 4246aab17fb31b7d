"""The compiled loop over runs and snapshots, which is handed an engine's steps.

Each lane has its own rate and weights. Lanes share every draw, and no lane reads another. For each,
`vectors` holds the followed vectors, then any running sums, and then the accumulators. An
accumulator serves one point at a time. Its rows are the first member, the weighted sum (one a unit)
and, if they are kept, all the members.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from ensemble_repro.compiling import helper, spliced
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.snapshots import Snapshots
from ensemble_repro.simulation.drawn_teachers import DrawnTeachers
from ensemble_repro.simulation.legs import Leg, Steps, run_leg
from ensemble_repro.simulation.step_arguments import StepSettings, Workspace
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

    weights: Array  # [lane, snapshot]
    totals: Array  # ΣC_k as [lane, point]
    shares: Array  # each followed vector's part in a weighted sum
    first_rows: Array  # of `vectors`, for each accumulator
    keeps_members: bool
    overlaps: Array  # [run, lane, point], with a named field for each overlap
    # The truth, the weighted sum and the members, as [run, lane, point, vector, axis]. It has no
    # vectors if the overlaps give the error.
    vectors: Array
    on_all_axes: bool  # if not, those vectors are put on as few axes as they need


def run_stream(
    steps: Steps,
    rng: Generator,
    settings: StepSettings,
    work: Workspace,
    drawn: DrawnTeachers,
    starts: Starts,
    snapshots: Snapshots,
    records: Records,
    vectors: Array,
) -> None:
    """Simulate and record the runs that draw from this random stream, one after another."""
    followed, fixed_axes = len(settings.copies), drawn.origin.shape[1]
    gaussians = work.gaussians[:followed]
    for run in range(len(drawn.origin)):
        axes = draw_gaussians(rng, gaussians, fixed_axes, settings.N)
        for i in range(len(settings.variances)):  # a spectrum scales the start too
            gaussians[0, i] *= math.sqrt(settings.variances[i])
        for lane in range(len(vectors)):
            _start(starts, drawn, run, gaussians, axes, vectors[lane], work.log_scales[lane])
            clear(work.velocities[lane])
        step = ZERO
        for index in range(len(snapshots.step)):
            goal, point = snapshots.step[index], snapshots.point[index]
            if step < goal:
                for first in range(0, followed, settings.coupled):
                    leg = Leg(drawn.teachers[run], vectors, first, step, goal)
                    axes = run_leg(steps, rng, settings, work, leg, axes)
                if settings.sums:
                    _extend_averages(settings, records, work, vectors, goal - step, axes)
            if settings.status[SHOULD_STOP]:
                return
            step, accumulator = goal, snapshots.accumulator[index]
            first_member = records.first_rows[accumulator]
            combined = first_member + 1
            for lane in range(len(vectors)):
                own, scales = vectors[lane], work.log_scales[lane]
                weight, brother = records.weights[lane, index], snapshots.brother[index]
                end = _accumulate(
                    records, settings.is_network, own, scales, first_member, brother, weight, axes
                )
                work.sum_weights[lane, accumulator] = weight  # an average's last snapshot has 0
                if not snapshots.is_last[index]:
                    continue
                total, found = records.totals[lane, point], records.overlaps[run, lane, point]
                # Each brother is measured from the origin, but their sum must be so only once.
                V = own[combined, :axes]
                combine(V[:fixed_axes], 1.0, total - 1, drawn.origin[run])
                _take_overlaps(drawn, run, own[first_member], V, own[followed - 1], found)
                found["log_scale"] = 0.0 if math.isinf(scales[combined]) else scales[combined]
                kept = records.vectors[run, lane, point]
                if len(kept):
                    _record_vectors(records, work, drawn.truth[run], own[combined:end], axes, kept)


@spliced
def _start(
    starts: Starts,
    drawn: DrawnTeachers,
    run: int,
    gaussians: Array,
    axes: int,
    vectors: Array,
    log_scales: Array,
) -> None:
    """Clear one lane's vectors, and put the followed ones at their starts."""
    fixed_axes = drawn.origin.shape[1]
    for row in range(len(vectors)):
        log_scales[row] = 0.0
        clear(vectors[row])
    for s in range(len(gaussians)):
        J = vectors[s]
        assign(J, starts.deviation[s], gaussians[s, :axes])
        combine(J[:fixed_axes], 1.0, starts.along[s], drawn.truth[run, starts.truth[s]])
        combine(J[:fixed_axes], 1.0, starts.along[s] - 1, drawn.origin[run])


@spliced
def _accumulate(
    records: Records,
    is_network: bool,
    vectors: Array,
    log_scales: Array,
    row: int,
    brother: int,
    weight: float,
    axes: int,
) -> int:
    """Add the followed vectors to the accumulator at `row`, and return where its used rows end."""
    followed = len(records.shares)
    members = row + 1 + (followed if is_network else 1)
    if brother == 0:
        assign(vectors[row, :axes], 1.0, vectors[0])
        for combined in range(row + 1, members):
            clear(vectors[combined, :axes])
            log_scales[combined] = -math.inf
    for s in range(followed):
        combined = row + 1 + (s if is_network else 0)
        if weight != 0:
            _add(vectors, log_scales, combined, weight * records.shares[s], s, axes)
        if records.keeps_members:
            assign(vectors[members + brother * followed + s, :axes], 1.0, vectors[s])
    if records.keeps_members:
        return members + (brother + 1) * followed
    return members


@spliced
def _extend_averages(
    settings: StepSettings, records: Records, work: Workspace, vectors: Array, steps: int, axes: int
) -> None:
    """After a leg of so many steps, set each average under way to ratio^steps·V + weight·sum."""
    for lane in range(len(vectors)):
        ratio, log_scales = settings.ratios[lane], work.log_scales[lane]
        for accumulator in range(work.sum_weights.shape[1]):
            weight = work.sum_weights[lane, accumulator]
            if weight == 0:
                continue
            combined = records.first_rows[accumulator] + 1
            for s in range(settings.sums):
                log_scales[combined + s] += steps * math.log(ratio) if ratio else -math.inf
                _add(vectors[lane], log_scales, combined + s, weight, settings.coupled + s, axes)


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
