"""A leg: the learning from one snapshot to the next, taken a chunk of steps at a time.

`work.vectors` has the students as [lane, row, axis], on the `axes` that are in use so far. For each
leg, the overlap engine copies them into `work.state`, as [leg's axis, column], and back again. A
leg's axes are the teachers', and then the rows of a lane's `leg_bases` (docs/overlap-engine.md).
A lane is a copy of the students with its own rate. A group is those that share their examples.
For a time average, each student also has a running sum. A column holds a student or such a sum.
"""

import ctypes
import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.random import Generator

from ensemble_repro.compiling import helper, spliced
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.observables import LARGEST_LOG_LENGTH
from ensemble_repro.learning.schedules import Schedule
from ensemble_repro.simulation.step_parts import Chunk, ScheduleWindow, StepSettings, Workspace
from ensemble_repro.simulation.vectors import assign, combine, draw_gaussians, extend_basis
from ensemble_repro.status import SHOULD_STOP, STEPS_TAKEN

Steps: TypeAlias = Callable[[StepSettings, Workspace, Chunk], None]
VANISHED = 1e-150  # smaller coordinates are zeroed, before their squares turn denormal and slow
WINDOW_STEPS = 2**14  # few enough that a schedule's factors stay in the processor's cache
CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_int64)


class Leg(NamedTuple):
    rng: Generator
    teachers: Array  # [teacher, axis]
    first_row: int  # of the group that learns, in `work.vectors`
    step: int
    last_step: int


@spliced
def run_leg(steps: Steps, settings: StepSettings, work: Workspace, leg: Leg, axes: int) -> int:
    """Take the leg's steps. Given how many `axes` are in use before it, return how many after."""
    rng, teachers, first_row, step, last_step = leg
    group_size, columns = settings.group_size, settings.group_size + settings.sums
    for lane in range(len(work.vectors)):  # each running sum restarts at 0, on its student's scale
        for s in range(settings.sums):
            work.vectors[lane, group_size + s] = 0.0
            work.log_scales[lane, group_size + s] = work.log_scales[lane, s]
    if settings.follows_overlaps:
        room = work.vectors.shape[2]  # how many axes the array can hold
        if axes + columns > room and room < settings.N:  # the leg adds an axis for each column
            axes = _compact(work, teachers.shape[1], axes)
        _begin_leg(settings, work, first_row, axes)
    while step < last_step and not settings.status[SHOULD_STOP]:
        factors = _load_factors(settings, step, last_step)
        last_teacher = (step - 1) % len(settings.teacher_noise)
        steps(settings, work, Chunk(rng, teachers, first_row, last_teacher, factors))
        step += len(factors)
        settings.status[STEPS_TAKEN] += len(factors)
        _keep_in_range(settings, work, first_row)  # guards against overflow and underflow
    if settings.follows_overlaps:  # what the leg added to each vector gets a random direction
        axes = draw_gaussians(rng, work.gaussians[:columns], axes, settings.N)
        _end_leg(settings, work, first_row, axes)
    return axes


@spliced
def _compact(work: Workspace, fixed_axes: int, axes: int) -> int:
    """Change to a basis of the teachers' `fixed_axes` and one axis a vector. Return its size."""
    lanes, rows, _ = work.vectors.shape
    for lane in range(lanes):
        for row in range(rows):
            part = work.vectors[lane, row, fixed_axes:axes]
            extend_basis(work.basis, row, part, work.coordinates)
            assign(part, 1.0, work.coordinates)
    return fixed_axes + rows


@spliced
def _begin_leg(settings: StepSettings, work: Workspace, first_row: int, axes: int) -> None:
    """Fill `work.state` with each student's coordinates on this leg's axes. Sums begin at 0."""
    group_size, teacher_axes, state = settings.group_size, settings.teacher_axes, work.state
    columns = group_size + settings.sums  # of each lane
    state[:] = 0.0
    for lane in range(len(work.vectors)):
        for s in range(group_size):
            J, column = work.vectors[lane, first_row + s], lane * columns + s
            for axis in range(teacher_axes):
                state[axis, column] = J[axis]
            # The part of J outside the teachers' axes and the earlier students' gives a new axis.
            extend_basis(work.leg_bases[lane], s, J[teacher_axes:axes], work.coordinates)
            for leg_axis in range(s + 1):
                state[teacher_axes + leg_axis, column] = work.coordinates[leg_axis]


@spliced
def _end_leg(settings: StepSettings, work: Workspace, first_row: int, axes: int) -> None:
    """Copy the students and their running sums from `work.state` back into `work.vectors`."""
    group_size, teacher_axes, state = settings.group_size, settings.teacher_axes, work.state
    columns = group_size + settings.sums  # of each lane
    for lane in range(len(work.vectors)):
        basis = work.leg_bases[lane]
        # The axes that the leg added have no directions yet, so each gets a uniformly random one.
        for s in range(columns):
            gaussian = work.gaussians[s, teacher_axes:axes]
            extend_basis(basis, group_size + s, gaussian, work.coordinates)
        for s in range(columns):  # a vector is the sum of its parts along the leg's axes
            vector, column = work.vectors[lane, first_row + s], lane * columns + s
            vector[:] = 0.0
            for axis in range(teacher_axes):
                vector[axis] = state[axis, column]
            for leg_axis in range(len(basis)):
                along = state[teacher_axes + leg_axis, column]
                combine(vector[teacher_axes:axes], 1.0, along, basis[leg_axis])


def new_window(schedule: Schedule, steps_per_time: float, failures: list[Any]) -> ScheduleWindow:
    """Make a buffer for the schedule's factors on η, and a callback by which numba refills it."""
    factors, number = np.ones(WINDOW_STEPS), np.full(1, -1)  # which window of steps it has: none

    def load(wanted: int) -> None:
        try:
            factors[:] = _factors(schedule, steps_per_time, wanted)
            number[0] = wanted
        except BaseException as failure:  # ctypes would drop it, so it is kept for the caller
            failures.append(failure)

    return ScheduleWindow(factors, number, CALLBACK(load), schedule.is_constant)


@lru_cache(maxsize=128)
def _factors(schedule: Schedule, steps_per_time: float, window: int) -> Array:
    steps = np.arange(window * WINDOW_STEPS, (window + 1) * WINDOW_STEPS)
    return schedule.factor(steps / steps_per_time)


@spliced
def _load_factors(settings: StepSettings, step: int, last_step: int) -> Array:
    """Return the schedule's factor on η for each step of the chunk that begins at `step`."""
    window, wanted, offset = settings.window, step // WINDOW_STEPS, step % WINDOW_STEPS
    if not window.is_constant and window.number[0] != wanted:  # it has other steps' factors
        window.load(wanted)  # calls Python, which computes WINDOW_STEPS factors at a time
        if window.number[0] != wanted:  # it failed
            settings.status[SHOULD_STOP] = 1
    left_in_chunk = settings.chunk_steps - step % settings.chunk_steps
    return window.factors[offset : offset + min(left_in_chunk, last_step - step)]


@spliced
def _keep_in_range(settings: StepSettings, work: Workspace, first_row: int) -> None:
    """Keep each lane's students within the range of floats, and separately their running sums."""
    size, rescales = settings.group_size, settings.rescales
    for lane in range(len(work.vectors)):
        if settings.follows_overlaps:  # `vectors` is [row, axis], from this group's first student
            vectors = work.state.T[lane * (size + settings.sums) :]
        else:
            vectors = work.vectors[lane, first_row:]
        log_scales = work.log_scales[lane, first_row:]
        _rescale(vectors[:size], log_scales, rescales)
        if settings.sums:  # whose rows come next
            _rescale(vectors[size : 2 * size], log_scales[size:], rescales)


@helper()
def _rescale(vectors: Array, log_scales: Array, rescales: bool) -> None:
    """Zero tiny coordinates. If `rescales`, move any size beyond e^±100 into the `log_scales`."""
    largest = 0.0
    for row in range(len(vectors)):
        for i in range(vectors.shape[1]):
            largest = max(largest, abs(vectors[row, i]))
            if abs(vectors[row, i]) < VANISHED:
                vectors[row, i] = 0.0
    if not rescales or largest == 0:
        return
    log_length = log_scales[0] + math.log(largest)  # of the true vectors, e^log_scale·vectors
    # The scale takes whatever lies beyond the limit: log_length = 130 gives it 30, and 70 gives 0.
    new_log_scale = log_length - min(max(log_length, -LARGEST_LOG_LENGTH), LARGEST_LOG_LENGTH)
    factor = math.exp(log_scales[0] - new_log_scale)
    for row in range(len(vectors)):
        log_scales[row] = new_log_scale
        for i in range(vectors.shape[1]):
            vectors[row, i] *= factor
