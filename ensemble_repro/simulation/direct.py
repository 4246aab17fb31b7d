"""The direct engine's steps: the papers' algorithm, on vectors of N components."""

import math

from numpy.random import Generator

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.simulation.compiling import RuleParts, helper, inline
from ensemble_repro.simulation.course import (
    Course,
    Tick,
    Workspace,
    next_teacher,
    noise,
    respond,
    teacher_output,
)
from ensemble_repro.simulation.vectors import combine, dot


@helper()
def draw_input(rng: Generator, x: Array, binary: bool) -> None:
    if binary:
        for i in range(len(x)):
            x[i] = math.copysign(1.0, rng.random() - 0.5)
    else:
        for i in range(len(x)):
            x[i] = rng.standard_normal()


def draw_inputs(rng: Generator, x: Array, binary: bool) -> None:
    """For Python to compile and call."""
    draw_input(rng, x, binary)


@inline
def direct_steps(
    rule: RuleParts,
    linear: bool,
    width: int,
    rng: Generator,
    course: Course,
    work: Workspace,
    tick: Tick,
) -> int:
    """Returns the last teacher."""
    teachers, vectors, first, k, factors = tick
    x, count = work.x, len(course.teacher_noise)
    for factor in factors:
        k = next_teacher(rng, k, count, course.at_random)
        draw_input(rng, x, course.binary)
        v = teacher_output(rule, course, teachers, k, x) + noise(rng, course.teacher_noise[k])
        for s in range(course.together):
            work.noises[s] = noise(rng, course.student_noise[s])
        for lane in range(len(vectors)):
            rate = course.rates[lane] * factor
            for s in range(course.together):
                work.fields[s] = dot(vectors[lane, first + s], x)
            if respond(rule, course, v, rate, work) or course.weight_decay:
                kept = 1 - rate * course.weight_decay
                for s in range(course.together):
                    combine(vectors[lane, first + s], kept, work.f[s], x)
    return k
