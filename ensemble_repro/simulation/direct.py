"""The direct engine: the papers' algorithm, on vectors of N components."""

import math

from numpy.random import Generator

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.simulation.compiling import RuleParts, helper
from ensemble_repro.simulation.course import (
    Course,
    Workspace,
    begin_tick,
    next_teacher,
    noise,
    respond,
    teacher_output,
    tidy,
)
from ensemble_repro.simulation.meter import SHOULD_STOP
from ensemble_repro.simulation.vectors import combine, dot


@helper()
def draw_input(rng: Generator, x: Array, binary: bool) -> None:
    if binary:
        for i in range(len(x)):
            x[i] = math.copysign(1.0, rng.random() - 0.5)
    else:
        for i in range(len(x)):
            x[i] = rng.standard_normal()


@helper()
def leg(
    rule: RuleParts,
    rng: Generator,
    course: Course,
    work: Workspace,
    teachers: Array,
    vectors: Array,
    first: int,
    axes: int,
    step: int,
    goal: int,
) -> int:
    """Take the students who share their examples, from row `first` on, from `step` to `goal`."""
    x, count, last = work.x, len(course.teacher_noise), first + course.together
    k = (step - 1) % count
    while step < goal and not course.meter[SHOULD_STOP]:
        factors = course.factors[begin_tick(course, step, goal)]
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
        step += len(factors)
        for lane in range(len(vectors)):
            scales = work.log_scales[lane]
            scales[first:last] = tidy(course, vectors[lane, first:last], scales[first])
    return axes
