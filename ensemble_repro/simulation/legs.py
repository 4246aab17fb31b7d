"""Learning from one snapshot to the next, a chunk of steps at a time, under either engine."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from numpy.random import Generator

from ensemble_repro.compiling import spliced
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.simulation.overlap_axes import begin_leg, compact, end_leg
from ensemble_repro.simulation.step_arguments import Chunk, StepSettings, Workspace
from ensemble_repro.simulation.vectors import clear, draw_gaussians
from ensemble_repro.status import SHOULD_STOP, STEPS_TAKEN

Steps: TypeAlias = Callable[[tuple[Generator, StepSettings, Workspace, Chunk]], int]

# Coordinates below this are set to zero before their squares turn denormal, and slow.
VANISHED = 1e-150


class Leg(NamedTuple):
    teachers: Array  # [teacher, axis]
    vectors: Array  # [lane, vector, axis]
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
    teachers, vectors, first, step, goal = leg
    moving, fixed_axes, room = settings.coupled + settings.sums, teachers.shape[1], vectors.shape[2]
    for lane in range(len(vectors)):
        for s in range(settings.sums):
            clear(vectors[lane, settings.coupled + s])
            work.log_scales[lane, settings.coupled + s] = work.log_scales[lane, s]
    if settings.follows_overlaps:
        if axes + moving > room and room < settings.N:
            for lane in range(len(vectors)):
                compact(vectors[lane], work.basis, fixed_axes, axes, work.coordinates)
            axes = fixed_axes + vectors.shape[1]
        begin_leg(settings, work, vectors, first, axes)
    k = (step - 1) % len(settings.teacher_noise)  # the teacher who gave the last example
    while step < goal and not settings.status[SHOULD_STOP]:
        factors = settings.factors[_next_chunk(settings, step, goal)]
        k = steps((rng, settings, work, Chunk(teachers, vectors, first, k, factors)))
        step += len(factors)
        _keep_in_range(settings, work, vectors, first)
    if settings.follows_overlaps:
        axes = draw_gaussians(rng, work.gaussians[:moving], axes, settings.N)
        end_leg(settings, work, vectors, first, axes)
    return axes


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
def _keep_in_range(settings: StepSettings, work: Workspace, vectors: Array, first: int) -> None:
    """Rescale each lane's students, and apart from them their sums, which may be far longer."""
    group, moving = settings.coupled, settings.coupled + settings.sums
    for lane in range(len(vectors)):
        for offset in range(0, moving, group):
            row, column = first + offset, lane * moving + offset
            if settings.follows_overlaps:
                coordinates = work.state[:, column : column + group]
            else:
                coordinates = vectors[lane, row : row + group]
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
