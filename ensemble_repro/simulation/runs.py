"""The compiled loop over runs and snapshots, which is handed an engine's steps.

Each lane is one learning rate. Lanes share every draw, and no lane reads another. For each lane,
`vectors` holds the followed vectors and then the accumulators. An accumulator serves one point at a
time. Its rows are the first member, the weighted sum (one a unit) and, if they are kept, all the
members.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from ensemble_repro.compiling import spliced
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.learning.snapshots import Snapshots
from ensemble_repro.simulation.drawn_teachers import DrawnTeachers
from ensemble_repro.simulation.legs import Leg, Steps, run_leg
from ensemble_repro.simulation.step_arguments import StepSettings, Workspace
from ensemble_repro.simulation.vectors import assign, clear, combine, draw_gaussians, orthonormalise
from ensemble_repro.status import SHOULD_STOP

# Each overlap's place in a row of them, as in `found[INDEX.r]`.
_INDICES: Any = range(len(Overlaps._fields))
INDEX = Overlaps(*_INDICES)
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
    ratios: Array  # [lane, point], if every step between a point's two snapshots is added too
    shares: Array  # each followed vector's part in a weighted sum
    accumulator_rows: int
    keeps_members: bool
    overlaps: Array  # [run, lane, point, field]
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
    for run in range(len(drawn.origin)):
        axes = draw_gaussians(rng, work.gaussians, fixed_axes, settings.N)
        for i in range(len(settings.variances)):  # a spectrum scales the start too
            work.gaussians[0, i] *= math.sqrt(settings.variances[i])
        for lane in range(len(vectors)):
            _start(starts, drawn, run, work.gaussians, axes, vectors[lane], work.log_scales[lane])
        step = ZERO
        for index in range(len(snapshots.step)):
            goal = snapshots.step[index]
            if step < goal:
                for first in range(0, followed, settings.coupled):
                    leg = Leg(drawn.teachers[run], vectors, first, step, goal)
                    axes = run_leg(steps, rng, settings, work, leg, axes)
            if settings.status[SHOULD_STOP]:
                return
            step, point = goal, snapshots.point[index]
            # The accumulator's first member is at `row`, and its weighted sum at `row + 1`.
            row = followed + records.accumulator_rows * snapshots.accumulator[index]
            for lane in range(len(vectors)):
                own, scales = vectors[lane], work.log_scales[lane]
                weight, brother = records.weights[lane, index], snapshots.brother[index]
                end = _accumulate(
                    records, settings.is_network, own, scales, row, brother, weight, axes
                )
                if settings.averages_steps:  # the last snapshot's weight is 0, which ends that
                    work.averaging[lane, row + 1, 0] = records.ratios[lane, point]
                    work.averaging[lane, row + 1, 1] = weight
                if not snapshots.is_last[index]:
                    continue
                total, found = records.totals[lane, point], records.overlaps[run, lane, point]
                # Each brother is measured from the origin, but their sum must be so only once.
                combine(own[row + 1, :fixed_axes], 1.0, total - 1, drawn.origin[run])
                _take_overlaps(drawn, run, own[row], own[row + 1, :axes], own[followed - 1], found)
                found[INDEX.log_scale] = 0.0 if math.isinf(scales[row + 1]) else scales[row + 1]
                kept = records.vectors[run, lane, point]
                if len(kept):
                    _record_vectors(records, work, drawn.truth[run], own[row + 1 : end], axes, kept)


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
            scale = max(log_scales[combined], log_scales[s])
            share = weight * records.shares[s] * math.exp(log_scales[s] - scale)
            kept, log_scales[combined] = math.exp(log_scales[combined] - scale), scale
            combine(vectors[combined, :axes], kept, share, vectors[s])
        if records.keeps_members:
            assign(vectors[members + brother * followed + s, :axes], 1.0, vectors[s])
    if records.keeps_members:
        return members + (brother + 1) * followed
    return members


@spliced
def _take_overlaps(
    drawn: DrawnTeachers, run: int, first: Array, combined: Array, last: Array, found: Array
) -> None:
    for i in range(len(combined)):
        origin = truth = mean_teacher = 0.0
        if i < drawn.origin.shape[1]:
            origin, truth = drawn.origin[run, i], drawn.truth[run, 0, i]
            mean_teacher = drawn.mean_teacher[run, i]
        A, V = origin + truth, origin + combined[i]
        early, late = origin + first[i], origin + last[i]
        found[INDEX.norm_A] += A * A
        found[INDEX.r] += A * V
        found[INDEX.r_B] += (origin + mean_teacher) * V
        found[INDEX.l2] += V * V
        found[INDEX.distance] += (combined[i] - truth) ** 2
        found[INDEX.Q] += early * late
        found[INDEX.l2_first] += early * early
        found[INDEX.l2_last] += late * late
        found[INDEX.error_B] += 2 * A * (truth - mean_teacher)  # |A − B_k|², since |B_k| = |A|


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
