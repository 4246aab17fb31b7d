"""The compiled loop over runs and snapshots, which is handed an engine's steps.

Each lane is one learning rate. Lanes share every draw, and no lane reads another. For each lane,
`vectors` holds the followed vectors and then the slots. A slot serves one point at a time, with its
first member, its combined vector (one a unit) and, if they are kept apart, its members.
"""

import math
from typing import Any, NamedTuple

from numpy.random import Generator

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.simulation.compiling import spliced
from ensemble_repro.simulation.course import Course, Workspace
from ensemble_repro.simulation.frames import Frames
from ensemble_repro.simulation.legs import Leg, Steps, run_leg
from ensemble_repro.simulation.status import SHOULD_STOP
from ensemble_repro.simulation.trajectory import Snapshots
from ensemble_repro.simulation.vectors import assign, combine, draw_gaussians, orthonormalise

PLACES: Any = range(len(Overlaps._fields))
AT = Overlaps(*PLACES)


class Starts(NamedTuple):
    """For each followed vector."""

    truth: Array  # which of the truth's units it starts along
    along: Array
    deviation: Array  # of each component of the random part


class Records(NamedTuple):
    """What is made of the snapshots."""

    weights: Array  # [lane, snapshot]
    totals: Array  # ΣC_k as [lane, point]
    shares: Array  # each followed vector's part in a combined one
    slot_rows: int
    keeps_members: bool
    overlaps: Array  # [run, lane, point, field], filled in
    # The truth, the combined vector and the members, as [run, lane, point, vector, axis], filled in
    # unless there is no room for them: on the engine's axes, or else on as few as they need.
    machines: Array
    on_own_axes: bool


def run_block(
    steps: Steps,
    rng: Generator,
    course: Course,
    work: Workspace,
    frames: Frames,
    starts: Starts,
    snapshots: Snapshots,
    records: Records,
    vectors: Array,
) -> None:
    followed, fixed = len(course.sizes), frames.origin.shape[1]
    for run in range(len(frames.origin)):
        axes = draw_gaussians(rng, work.gaussians, fixed, course.N)
        for lane in range(len(vectors)):
            for row in range(vectors.shape[1]):
                work.log_scales[lane, row] = 0.0
                assign(vectors[lane, row], 0.0, frames.origin[run, :0])
            for s in range(followed):
                J = vectors[lane, s]
                assign(J, starts.deviation[s], work.gaussians[s, :axes])
                combine(J[:fixed], 1.0, starts.along[s], frames.truth[run, starts.truth[s]])
                combine(J[:fixed], 1.0, starts.along[s] - 1, frames.origin[run])
        step = snapshots.step[0] * 0
        for index in range(len(snapshots.step)):
            goal = snapshots.step[index]
            for first in range(0, followed if step < goal else 0, course.together):
                leg = Leg(frames.teachers[run], vectors, first, step, goal)
                axes = run_leg(steps, rng, course, work, leg, axes)
            if course.status[SHOULD_STOP]:
                return
            step, point = goal, snapshots.point[index]
            row = followed + records.slot_rows * snapshots.slot[index]
            for lane in range(len(vectors)):
                own, scales = vectors[lane], work.log_scales[lane]
                weight, brother = records.weights[lane, index], snapshots.brother[index]
                end = _add(records, course.is_network, own, scales, row, brother, weight, axes)
                if not snapshots.is_last[index]:
                    continue
                total, found = records.totals[lane, point], records.overlaps[run, lane, point]
                combine(own[row + 1, :fixed], 1.0, total - 1, frames.origin[run])
                _take_overlaps(frames, run, own[row], own[row + 1, :axes], own[followed - 1], found)
                found[AT.log_scale] = 0.0 if math.isinf(scales[row + 1]) else scales[row + 1]
                machines = records.machines[run, lane, point]
                if len(machines):
                    _keep(records, work, frames.truth[run], own[row + 1 : end], axes, machines)


@spliced
def _add(
    records: Records,
    is_network: bool,
    vectors: Array,
    log_scales: Array,
    row: int,
    brother: int,
    weight: float,
    axes: int,
) -> int:
    """Add the followed vectors to the slot at `row`. Returns where its rows in use end."""
    followed = len(records.shares)
    members = row + 1 + (followed if is_network else 1)
    if brother == 0:
        assign(vectors[row, :axes], 1.0, vectors[0])
        for combined in range(row + 1, members):
            assign(vectors[combined, :axes], 0.0, vectors[0, :0])
            log_scales[combined] = -math.inf
    for s in range(followed):
        combined = row + 1 + s * is_network
        if weight != 0:
            scale = max(log_scales[combined], log_scales[s])
            share = weight * records.shares[s] * math.exp(log_scales[s] - scale)
            kept, log_scales[combined] = math.exp(log_scales[combined] - scale), scale
            combine(vectors[combined, :axes], kept, share, vectors[s])
        if records.keeps_members:
            assign(vectors[members + brother * followed + s, :axes], 1.0, vectors[s])
    return members + (brother + 1) * followed * records.keeps_members


@spliced
def _take_overlaps(
    frames: Frames, run: int, first: Array, combined: Array, last: Array, found: Array
) -> None:
    for i in range(len(combined)):
        origin = truth = mean_teacher = 0.0
        if i < frames.origin.shape[1]:
            origin, truth = frames.origin[run, i], frames.truth[run, 0, i]
            mean_teacher = frames.mean_teacher[run, i]
        A, V = origin + truth, origin + combined[i]
        early, late = origin + first[i], origin + last[i]
        found[AT.norm_A] += A * A
        found[AT.r] += A * V
        found[AT.r_B] += (origin + mean_teacher) * V
        found[AT.l2] += V * V
        found[AT.distance] += (combined[i] - truth) ** 2
        found[AT.Q] += early * late
        found[AT.l2_first] += early * early
        found[AT.l2_last] += late * late
        found[AT.error_B] += 2 * A * (truth - mean_teacher)  # |A − B_k|², since |B_k| = |A|


@spliced
def _keep(
    records: Records, work: Workspace, truth: Array, slot: Array, axes: int, machines: Array
) -> None:
    for row in range(len(truth) + len(slot)):
        vector = truth[row] if row < len(truth) else slot[row - len(truth)]
        if records.on_own_axes:
            assign(machines[row], 1.0, vector)
        else:
            assign(work.basis[row, :axes], 1.0, vector)
            orthonormalise(work.basis, row, axes * 0, axes, machines[row])
