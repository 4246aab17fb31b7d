"""Learning from one snapshot to the next, a chunk of steps at a time, under either engine."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from numpy.random import Generator

from ensemble_repro.compiling import spliced
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.simulation.overlap_axes import begin_leg, compact, end_leg
from ensemble_repro.simulation.step_arguments import Chunk, StepSettings, Workspace
from ensemble_repro.simulation.vectors import draw_gaussians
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
    """Take the leg's steps, and return how many axes are in use afterwards."""
    teachers, vectors, first, step, goal = leg
    last, fixed_axes, room = first + settings.coupled, teachers.shape[1], vectors.shape[2]
    if settings.follows_overlaps:
        if axes + settings.coupled > room and room < settings.N:
            for lane in range(len(vectors)):
                compact(vectors[lane], work.basis, fixed_axes, axes, work.coordinates)
            axes = fixed_axes + vectors.shape[1]
        begin_leg(vectors, first, axes, work.leg_bases, work.state, work.coordinates)
    k = (step - 1) % len(settings.teacher_noise)  # the teacher who gave the last example
    while step < goal and not settings.status[SHOULD_STOP]:
        factors = settings.factors[_next_chunk(settings, step, goal)]
        k = steps((rng, settings, work, Chunk(teachers, vectors, first, k, factors)))
        step += len(factors)
        # The overlap engine has all its lanes in one state, so it needs one pass. One call for
        # both engines is a trick for numba, which compiles a spliced function at each call.
        for lane in range(1 if settings.follows_overlaps else len(vectors)):
            rows = work.state if settings.follows_overlaps else vectors[lane, first:last]
            scale = _keep_in_range(rows, work.log_scales[lane, first], settings.largest_log_length)
            for s in range(first, last):
                work.log_scales[lane, s] = scale
    if settings.follows_overlaps:
        gaussians = work.gaussians[: settings.coupled]
        axes = draw_gaussians(rng, gaussians, axes, settings.N)
        end_leg(vectors, first, axes, work.leg_bases, work.state, gaussians, work.coordinates)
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
def _keep_in_range(rows: Array, log_scale: float, largest_log_length: float) -> float:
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
