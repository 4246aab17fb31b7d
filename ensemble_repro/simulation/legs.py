"""Learning from one snapshot to the next, a chunk of steps at a time, under either engine.

The overlap engine changes to the few axes that a leg needs, and back again. docs/overlap-engine.md
shows why that draws from the same distribution as the direct engine.
"""

import math
from typing import NamedTuple

from numpy.random import Generator

from ensemble_repro.compiling import spliced
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.simulation.step_arguments import Chunk, Steps, StepSettings, Workspace
from ensemble_repro.simulation.vectors import assign, clear, combine, draw_gaussians, orthonormalise
from ensemble_repro.status import SHOULD_STOP, STEPS_TAKEN

# Coordinates below this are set to zero before their squares turn denormal, and slow.
VANISHED = 1e-150


class Leg(NamedTuple):
    teachers: Array  # [teacher, axis]
    first: int  # the first of the followed vectors that share these examples
    step: int
    goal: int


@spliced
def run_leg(
    steps: Steps, rng: Generator, settings: StepSettings, work: Workspace, leg: Leg, axes: int
) -> int:
    """Take the leg's steps, and return how many axes are in use afterwards.

    A running sum begins afresh in each leg.
    """
    teachers, first, step, goal = leg
    vectors, moving = work.vectors, settings.coupled + settings.sums
    for lane in range(len(vectors)):
        for s in range(settings.sums):
            clear(vectors[lane, settings.coupled + s])
            work.log_scales[lane, settings.coupled + s] = work.log_scales[lane, s]
    if settings.follows_overlaps:
        room = vectors.shape[2]
        if axes + moving > room and room < settings.N:
            axes = _compact(work, teachers.shape[1], axes)
        _begin_leg(settings, work, first, axes)
    k = (step - 1) % len(settings.teacher_noise)  # the teacher who gave the last example
    while step < goal and not settings.status[SHOULD_STOP]:
        factors = settings.factors[_next_chunk(settings, step, goal)]
        k = steps((rng, settings, work, Chunk(teachers, first, k, factors)))
        step += len(factors)
        _keep_in_range(settings, work, first)
    if settings.follows_overlaps:
        axes = draw_gaussians(rng, work.gaussians[:moving], axes, settings.N)
        _end_leg(settings, work, first, axes)
    return axes


@spliced
def _compact(work: Workspace, fixed_axes: int, axes: int) -> int:
    """Give each vector one axis besides the teachers' fixed ones, and count the axes."""
    count = work.vectors.shape[1]
    for lane in range(len(work.vectors)):
        for row in range(count):
            assign(work.basis[row, :axes], 1.0, work.vectors[lane, row])
            orthonormalise(work.basis, row, fixed_axes, axes, work.coordinates)
            assign(work.vectors[lane, row, fixed_axes:axes], 1.0, work.coordinates[: row + 1])
    return int(fixed_axes + count)


@spliced
def _begin_leg(settings: StepSettings, work: Workspace, first: int, axes: int) -> None:
    """Find each lane's axes for this leg, and its students' places on them. Sums begin at 0."""
    students, columns = settings.coupled, settings.coupled + settings.sums
    state, teacher_axes = work.state, len(work.state) - students - columns
    clear(work.flat_state)
    for lane in range(len(work.vectors)):
        basis = work.leg_bases[lane]
        for s in range(students):
            J, column = work.vectors[lane, first + s, :axes], lane * columns + s
            assign(basis[s, : axes + columns], 1.0, J)
            orthonormalise(basis, s, teacher_axes, axes, work.coordinates[:students])
            for axis in range(teacher_axes):
                state[axis, column] = J[axis]
            for axis in range(students):
                state[teacher_axes + axis, column] = work.coordinates[axis]


@spliced
def _end_leg(settings: StepSettings, work: Workspace, first: int, axes: int) -> None:
    """Put the students and their sums back on the axes of the past.

    Outside the leg's axes they have moved in uniformly random directions, which `gaussians` gives.
    """
    students, columns = settings.coupled, settings.coupled + settings.sums
    state, teacher_axes = work.state, len(work.state) - students - columns
    for lane in range(len(work.vectors)):
        basis = work.leg_bases[lane]
        for s in range(columns):
            assign(basis[students + s, :axes], 1.0, work.gaussians[s])
            orthonormalise(basis, students + s, teacher_axes, axes, work.coordinates[: len(basis)])
        for s in range(columns):
            J, column = work.vectors[lane, first + s], lane * columns + s
            for axis in range(axes):
                J[axis] = state[axis, column] if axis < teacher_axes else 0.0
            for axis in range(len(basis)):
                place = state[teacher_axes + axis, column]
                combine(J[teacher_axes:axes], 1.0, place, basis[axis, teacher_axes:axes])


@spliced
def _next_chunk(settings: StepSettings, step: int, goal: int) -> slice:
    """Load the schedule's factors for the next chunk of steps, and return their places."""
    window, place = divmod(step, len(settings.factors))
    if settings.is_scheduled and settings.window[0] != window:
        settings.load_window(window)
        if settings.window[0] != window:  # the callback failed
            settings.status[SHOULD_STOP] = 1
    count = min(goal - step, settings.chunk_steps - step % settings.chunk_steps)
    settings.status[STEPS_TAKEN] += count
    return slice(place, place + count)


@spliced
def _keep_in_range(settings: StepSettings, work: Workspace, first: int) -> None:
    """Rescale each lane's students, and apart from them their sums, which may be far longer."""
    group, moving = settings.coupled, settings.coupled + settings.sums
    for lane in range(len(work.vectors)):
        for offset in range(0, moving, group):
            row, column = first + offset, lane * moving + offset
            if settings.follows_overlaps:
                coordinates = work.state[:, column : column + group]
            else:
                coordinates = work.vectors[lane, row : row + group]
            scale = _rescale(coordinates, work.log_scales[lane, row], settings.largest_log_length)
            for s in range(row, row + group):
                work.log_scales[lane, s] = scale


@spliced
def _rescale(rows: Array, log_scale: float, largest_log_length: float) -> float:
    """Rescale the coordinates to stay within the range of floats, and return their log scale."""
    largest = 0.0
    for row in range(rows.shape[0]):
        for i in range(rows.shape[1]):
            largest = max(largest, abs(rows[row, i]))
            if abs(rows[row, i]) < VANISHED:
                rows[row, i] = 0.0
    if math.isinf(largest_log_length) or largest == 0:
        return log_scale
    log_length = log_scale + math.log(largest)
    beyond = log_length - min(max(log_length, -largest_log_length), largest_log_length)
    if beyond != log_scale:
        factor = math.exp(log_scale - beyond)
        for row in range(rows.shape[0]):
            for i in range(rows.shape[1]):
                rows[row, i] *= factor
    return beyond
