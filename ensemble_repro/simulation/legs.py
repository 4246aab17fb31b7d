"""A leg: the learning from one snapshot to the next, taken a chunk of steps at a time.

The overlap engine changes to the few axes that a leg needs, and back again: `work.state` has the
students on those axes, as [axis, column], and `work.vectors` on all the axes that are in use.
A lane is a copy of the students with its own rate. See docs/overlap-engine.md for the method.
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
    first_row: int  # of the students in `work.vectors` that learn from these examples
    step: int
    last_step: int


@spliced
def run_leg(
    steps: Steps, rng: Generator, settings: StepSettings, work: Workspace, leg: Leg, axes: int
) -> int:
    """Take the leg's steps, and return how many axes are in use afterwards."""
    teachers, first_row, step, last_step = leg
    vectors, moving = work.vectors, settings.coupled + settings.sums
    for lane in range(len(vectors)):  # each running sum restarts at 0, on its student's scale
        for s in range(settings.sums):
            clear(vectors[lane, settings.coupled + s])
            work.log_scales[lane, settings.coupled + s] = work.log_scales[lane, s]
    if settings.follows_overlaps:
        room = vectors.shape[2]
        if axes + moving > room and room < settings.N:  # each moving vector adds an axis
            axes = _compact(work, teachers.shape[1], axes)
        _begin_leg(settings, work, first_row, axes)
    k = (step - 1) % len(settings.teacher_noise)  # the teacher who gave the last example
    while step < last_step and not settings.status[SHOULD_STOP]:
        factors = _load_rate_factors(settings, step, last_step)
        settings.status[STEPS_TAKEN] += len(factors)
        k = steps((rng, settings, work, Chunk(teachers, first_row, k, factors)))
        step += len(factors)
        _keep_in_range(settings, work, first_row)
    if settings.follows_overlaps:
        axes = draw_gaussians(rng, work.gaussians[:moving], axes, settings.N)
        _end_leg(settings, work, first_row, axes)
    return axes


@spliced
def _compact(work: Workspace, fixed_axes: int, axes: int) -> int:
    """Rewrite the vectors on fewer axes, one each besides the teachers', and count the axes."""
    count = work.vectors.shape[1]
    for lane in range(len(work.vectors)):
        for row in range(count):  # Gram–Schmidt gives its coordinates on the first row + 1 axes
            assign(work.basis[row, :axes], 1.0, work.vectors[lane, row])
            orthonormalise(work.basis, row, fixed_axes, axes, work.coordinates)
            assign(work.vectors[lane, row, fixed_axes:axes], 1.0, work.coordinates[: row + 1])
    return int(fixed_axes + count)


@spliced
def _begin_leg(settings: StepSettings, work: Workspace, first_row: int, axes: int) -> None:
    """Fill `work.state` with each student's coordinates on this leg's axes. Sums begin at 0."""
    students, columns = settings.coupled, settings.coupled + settings.sums
    state, teacher_axes = work.state, len(work.state) - students - columns
    clear(work.flat_state)
    for lane in range(len(work.vectors)):
        basis = work.leg_bases[lane]
        for s in range(students):
            J, column = work.vectors[lane, first_row + s, :axes], lane * columns + s
            assign(basis[s, : axes + columns], 1.0, J)
            # The part of J outside the teachers' axes and the earlier students' gives a new axis.
            orthonormalise(basis, s, teacher_axes, axes, work.coordinates[:students])
            for axis in range(teacher_axes):
                state[axis, column] = J[axis]
            for axis in range(students):
                state[teacher_axes + axis, column] = work.coordinates[axis]


@spliced
def _end_leg(settings: StepSettings, work: Workspace, first_row: int, axes: int) -> None:
    """Copy the students and their running sums from `work.state` back into `work.vectors`."""
    students, columns = settings.coupled, settings.coupled + settings.sums
    state, teacher_axes = work.state, len(work.state) - students - columns
    for lane in range(len(work.vectors)):
        basis = work.leg_bases[lane]
        # Outside the leg's axes they moved in uniformly random directions: add those as axes.
        for s in range(columns):
            assign(basis[students + s, :axes], 1.0, work.gaussians[s])
            orthonormalise(basis, students + s, teacher_axes, axes, work.coordinates[: len(basis)])
        for s in range(columns):  # J is its teachers' part, plus Σ along·(leg's axis)
            J, column = work.vectors[lane, first_row + s], lane * columns + s
            for axis in range(axes):
                J[axis] = state[axis, column] if axis < teacher_axes else 0.0
            for axis in range(len(basis)):
                along = state[teacher_axes + axis, column]
                combine(J[teacher_axes:axes], 1.0, along, basis[axis, teacher_axes:axes])


@spliced
def _load_rate_factors(settings: StepSettings, step: int, last_step: int) -> Array:
    """Return the schedule's factor on η for each step of the chunk that begins at `step`.

    `settings.factors` holds one block of steps, which is a whole number of chunks. If the next
    block cannot be loaded, the run must stop.
    """
    block, offset = divmod(step, len(settings.factors))
    if settings.is_scheduled and settings.loaded_block[0] != block:
        settings.load_block(block)  # overwrites `factors` and, if it succeeds, `loaded_block`
        if settings.loaded_block[0] != block:
            settings.status[SHOULD_STOP] = 1
    left_in_chunk = settings.chunk_steps - step % settings.chunk_steps
    return settings.factors[offset : offset + min(left_in_chunk, last_step - step)]


@spliced
def _keep_in_range(settings: StepSettings, work: Workspace, first_row: int) -> None:
    """Keep each lane's students from overflowing, and separately their longer running sums."""
    group, moving = settings.coupled, settings.coupled + settings.sums
    for lane in range(len(work.vectors)):
        for offset in range(0, moving, group):  # the students, and then any sums
            row, column = first_row + offset, lane * moving + offset
            if settings.follows_overlaps:
                coordinates = work.state[:, column : column + group]
            else:
                coordinates = work.vectors[lane, row : row + group]
            scale = _rescale(coordinates, work.log_scales[lane, row], settings.largest_log_length)
            for s in range(row, row + group):
                work.log_scales[lane, s] = scale


@spliced
def _rescale(rows: Array, log_scale: float, largest_log_length: float) -> float:
    """Rescale in place rows that stand for e^log_scale·rows, and return their new log_scale."""
    largest = 0.0
    for row in range(rows.shape[0]):
        for i in range(rows.shape[1]):
            largest = max(largest, abs(rows[row, i]))
            if abs(rows[row, i]) < VANISHED:  # such numbers would slow the arithmetic
                rows[row, i] = 0.0
    if math.isinf(largest_log_length) or largest == 0:  # inf means never to rescale
        return log_scale
    log_length = log_scale + math.log(largest)
    stored_log_length = min(max(log_length, -largest_log_length), largest_log_length)
    new_log_scale = log_length - stored_log_length
    if new_log_scale != log_scale:
        factor = math.exp(log_scale - new_log_scale)
        for row in range(rows.shape[0]):
            for i in range(rows.shape[1]):
                rows[row, i] *= factor
    return new_log_scale
