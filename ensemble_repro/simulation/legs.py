"""Learning from one snapshot to the next, a tick at a time, under either engine."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from numpy.random import Generator

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.simulation.compiling import spliced
from ensemble_repro.simulation.course import Course, Tick, Workspace, begin_tick, tidy
from ensemble_repro.simulation.overlap import begin_leg, compact, end_leg
from ensemble_repro.simulation.status import SHOULD_STOP
from ensemble_repro.simulation.vectors import draw_gaussians

Steps: TypeAlias = Callable[[tuple[Generator, Course, Workspace, Tick]], int]


class Leg(NamedTuple):
    teachers: Array  # [teacher, axis]
    vectors: Array  # [lane, vector, axis]
    first: int  # of those that share these examples
    step: int
    goal: int


@spliced
def run_leg(
    steps: Steps, rng: Generator, course: Course, work: Workspace, leg: Leg, axes: int
) -> int:
    """Returns how many axes are in use afterwards."""
    teachers, vectors, first, step, goal = leg
    last, fixed, room = first + course.together, teachers.shape[1], vectors.shape[2]
    if course.is_reduced:
        if axes + course.together > room and room < course.N:
            for lane in range(len(vectors)):
                compact(vectors[lane], work.basis, fixed, axes, work.coordinates)
            axes = fixed + vectors.shape[1]
        begin_leg(vectors, first, axes, work.leg_bases, work.state, work.coordinates)
    k = (step - 1) % len(course.teacher_noise)
    while step < goal and not course.status[SHOULD_STOP]:
        factors = course.factors[begin_tick(course, step, goal)]
        k = steps((rng, course, work, Tick(teachers, vectors, first, k, factors)))
        step += len(factors)
        for lane in range(1 if course.is_reduced else len(vectors)):
            rows = work.state if course.is_reduced else vectors[lane, first:last]
            scale = tidy(rows, work.log_scales[lane, first], course.largest_log_length)
            for s in range(first, last):
                work.log_scales[lane, s] = scale
    if course.is_reduced:
        gaussians = work.gaussians[: course.together]
        axes = draw_gaussians(rng, gaussians, axes, course.N)
        end_leg(vectors, first, axes, work.leg_bases, work.state, gaussians, work.coordinates)
    return axes
