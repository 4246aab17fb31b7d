"""The overlap engine's steps, on the few axes that matter. docs/overlap-engine.md derives them.

The state's axes are those of the teachers, then one a student for where it began the leg, then one
a student for where it has strayed. All the others enter through one χ² draw.
"""

import math

from numpy.random import Generator

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.simulation import chi_square
from ensemble_repro.simulation.compiling import RuleParts, helper, inline
from ensemble_repro.simulation.course import (
    Course,
    Workspace,
    next_teacher,
    noise,
    respond,
    teacher_output,
)


@helper()
def linear_steps(
    rule: RuleParts,
    rng: Generator,
    course: Course,
    work: Workspace,
    teachers: Array,
    k: int,
    factors: Array,
) -> int:
    """One student at any number of learning rates. Returns the last teacher."""
    # With a constant 1, the compiler drops the loops over lanes.
    if len(course.rates) == 1:
        return _lone_steps(rule, rng, course, work, teachers, k, factors, 1, False)
    return _lone_steps(rule, rng, course, work, teachers, k, factors, len(course.rates), False)


@helper()
def sparing_steps(
    rule: RuleParts,
    rng: Generator,
    course: Course,
    work: Workspace,
    teachers: Array,
    k: int,
    factors: Array,
) -> int:
    """One student at one rate, with no χ² draw for a step that it does not take."""
    return _lone_steps(rule, rng, course, work, teachers, k, factors, 1, True)


@inline
def _lone_steps(
    rule: RuleParts,
    rng: Generator,
    course: Course,
    work: Workspace,
    teachers: Array,
    k: int,
    factors: Array,
    lanes: int,
    sparing: bool,
) -> int:
    step, state, x, fields, f = rule[0], work.state, work.x, work.fields, work.f
    taught_axes, count = len(state) - 2, len(course.teacher_noise)
    began, strayed = state[taught_axes], state[taught_axes + 1]
    for lane in range(lanes):
        fields[lane] = 0.0
    for factor in factors:
        k = next_teacher(rng, k, count, course.at_random)
        unseen = 0.0 if sparing else chi_square.draw(rng, course.unseen)
        v = noise(rng, course.teacher_noise[k])
        own_noise = noise(rng, course.student_noise[0]) if sparing else 0.0
        for axis in range(taught_axes):
            x[axis] = component = rng.standard_normal()
            v += teachers[k, axis] * component
            for lane in range(lanes):
                fields[lane] += state[axis, lane] * component
        along, aside = rng.standard_normal(), rng.standard_normal()
        decay = factor * course.weight_decay
        for lane in range(lanes):
            u = fields[lane] + own_noise + began[lane] * along + strayed[lane] * aside
            fields[lane] = 0.0
            f[lane] = moved = course.rates[lane] * factor * step(v, u)
            if sparing and moved:
                unseen = chi_square.draw(rng, course.unseen)
            elif sparing and not decay:
                break
            kept = 1 - course.rates[lane] * decay
            began[lane] = kept * began[lane] + moved * along
            rest = kept * strayed[lane] + moved * aside
            strayed[lane] = math.sqrt(rest * rest + moved * moved * unseen)
        else:
            for axis in range(taught_axes):
                component = x[axis]
                for lane in range(lanes):
                    kept = 1 - course.rates[lane] * decay
                    state[axis, lane] = kept * state[axis, lane] + f[lane] * component
    return k


@helper()
def joint_steps(
    rule: RuleParts,
    rng: Generator,
    course: Course,
    work: Workspace,
    teachers: Array,
    k: int,
    factors: Array,
) -> int:
    """Several students or units, at one rate."""
    state, x, fields, f = work.state, work.x, work.fields, work.f
    followed, count = course.together, len(course.teacher_noise)
    strayed = len(state) - followed
    for factor in factors:
        k = next_teacher(rng, k, count, course.at_random)
        unseen = chi_square.draw(rng, course.unseen)
        v = noise(rng, course.teacher_noise[k])
        for axis in range(len(state)):
            x[axis] = rng.standard_normal()
        v += teacher_output(rule, course, teachers, k, x[: strayed - followed])
        for s in range(followed):
            fields[s] = 0.0
            work.noises[s] = noise(rng, course.student_noise[s])
        for axis in range(len(state)):
            component = x[axis]
            for s in range(followed):
                fields[s] += state[axis, s] * component
        rate = course.rates[0] * factor
        if not (respond(rule, course, v, rate, work) or course.weight_decay):
            continue
        kept = 1 - rate * course.weight_decay
        for axis in range(strayed):
            component = x[axis]
            for s in range(followed):
                state[axis, s] = kept * state[axis, s] + f[s] * component
        _stray(state[strayed:], kept, f, x[strayed:], unseen, fields)
    return k


@inline
def _stray(triangle: Array, kept: float, f: Array, x: Array, unseen: float, spare: Array) -> None:
    """Add f·x on the strayed axes and on one unseen axis, and turn the axes to need no more.

    The first rotations put all of x on the spare axis, and the second clear that axis. Both keep
    the triangle's shape, so a step costs its area, and neither needs the vectors to be independent.
    """
    size, length = len(triangle), math.sqrt(unseen)
    for s in range(size):
        spare[s] = 0.0
    for axis in range(size - 1, -1, -1):
        unseen += x[axis] ** 2
        before, length = length, math.sqrt(unseen)
        cosine, sine = before / length, x[axis] / length
        for s in range(axis, size):
            own = kept * triangle[axis, s]
            triangle[axis, s] = cosine * own - sine * spare[s]
            spare[s] = sine * own + cosine * spare[s]
    for s in range(size):
        spare[s] += length * f[s]
    for axis in range(size):
        length = math.sqrt(triangle[axis, axis] ** 2 + spare[axis] ** 2)
        if length == 0:
            continue
        cosine, sine = triangle[axis, axis] / length, spare[axis] / length
        triangle[axis, axis] = length
        for s in range(axis + 1, size):
            own = triangle[axis, s]
            triangle[axis, s] = cosine * own + sine * spare[s]
            spare[s] = cosine * spare[s] - sine * own
