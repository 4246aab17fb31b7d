"""The overlap engine's steps, on the few axes that matter. docs/overlap-engine.md derives them.

The state's axes are those of the teachers, then one a student for where it began the leg, then one
a student for where it has strayed. All the others enter through one χ² draw.
"""

import math

from numba import uint64
from numpy.random import Generator

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.simulation import chi_square
from ensemble_repro.simulation.compiling import RuleParts, inline
from ensemble_repro.simulation.course import (
    Course,
    Tick,
    Workspace,
    next_teacher,
    noise,
    respond,
    teacher_output,
)
from ensemble_repro.simulation.frames import DEPENDENT


@inline
def lone_steps(
    rule: RuleParts,
    linear: bool,
    width: int,
    rng: Generator,
    course: Course,
    work: Workspace,
    tick: Tick,
) -> int:
    """One student, at `width` rates or, if that is 0, at any number. Returns the last teacher.

    Under a nonlinear rule there is one rate, and no χ² draw for a step that is not taken.
    """
    lanes, sparing = width or len(course.rates), not linear
    step, state, x, fields, f = rule[0], work.flat_state, work.x, work.fields, work.f
    teachers, k, rates, count = tick.teachers, tick.teacher, course.rates, len(course.teacher_noise)
    taught_axes, budget, unseen = len(work.state) - 2, chi_square.new_budget(rng), 0.0
    began, strayed = work.state[taught_axes], work.state[taught_axes + 1]
    for factor in tick.factors:
        k = next_teacher(rng, k, count, course.at_random)
        if not sparing:
            unseen, budget = chi_square.draw(rng, course.unseen, budget)
        v = noise(rng, course.teacher_noise[k])
        own_noise = noise(rng, course.student_noise[0]) if sparing else 0.0
        for axis in range(taught_axes):
            x[axis] = rng.standard_normal()
        along, aside = rng.standard_normal(), rng.standard_normal()
        for lane in range(lanes):
            fields[lane] = own_noise + began[lane] * along + strayed[lane] * aside
        for axis in range(taught_axes):
            component = x[axis]
            v += teachers[k, axis] * component
            for lane in range(lanes):
                fields[lane] += state[uint64(axis * lanes + lane)] * component
        for lane in range(lanes):
            f[lane] = rates[lane] * factor * step(v, fields[lane])
        if course.weight_decay:
            for axis in range(len(work.state)):
                for lane in range(lanes):
                    work.state[axis, lane] *= 1 - rates[lane] * factor * course.weight_decay
        if sparing:
            if not f[0]:
                continue
            unseen, budget = chi_square.draw(rng, course.unseen, budget)
        for lane in range(lanes):
            moved = f[lane]
            rest = strayed[lane] + moved * aside
            began[lane] += moved * along
            strayed[lane] = math.sqrt(rest * rest + moved * moved * unseen)
        for axis in range(taught_axes):
            component = x[axis]
            for lane in range(lanes):
                state[uint64(axis * lanes + lane)] += f[lane] * component
    return k


@inline
def joint_steps(
    rule: RuleParts,
    linear: bool,
    width: int,
    rng: Generator,
    course: Course,
    work: Workspace,
    tick: Tick,
) -> int:
    """At one rate, `width` students or units or, if that is 0, any number."""
    followed = width or course.together
    state, x, fields, f = work.state, work.x, work.fields, work.f
    teachers, k, count = tick.teachers, tick.teacher, len(course.teacher_noise)
    strayed, budget = len(state) - followed, chi_square.new_budget(rng)
    for factor in tick.factors:
        k = next_teacher(rng, k, count, course.at_random)
        unseen, budget = chi_square.draw(rng, course.unseen, budget)
        v = noise(rng, course.teacher_noise[k])
        for s in range(followed):
            fields[s] = 0.0
            work.noises[s] = noise(rng, course.student_noise[s])
        for axis in range(len(state)):
            x[axis] = component = rng.standard_normal()
            for s in range(followed):
                fields[s] += state[axis, s] * component
        v += teacher_output(rule, course, teachers, k, x[: strayed - followed])
        rate = course.rates[0] * factor
        if not (respond(rule, course, v, rate, work) or course.weight_decay):
            continue
        kept = 1 - rate * course.weight_decay
        for axis in range(strayed):
            component = x[axis]
            for s in range(followed):
                state[axis, s] = kept * state[axis, s] + f[s] * component
        _stray(state[strayed:], kept, f, x[strayed:], unseen, fields, followed)
    return k


@inline
def _stray(
    triangle: Array, kept: float, f: Array, x: Array, unseen: float, spare: Array, size: int
) -> None:
    """Add f·x on the strayed axes and on one unseen axis, and turn the axes to need no more.

    The first rotations put all of x on the spare axis, and the second clear that axis. Both keep
    the triangle's shape, so a step costs its area, and neither needs the vectors to be independent.
    """
    length = math.sqrt(unseen)
    for s in range(size):
        spare[s] = 0.0
    for axis in range(size - 1, -1, -1):
        unseen += x[axis] ** 2
        before, length = length, math.sqrt(unseen)
        cosine, sine = before * (1 / length), x[axis] * (1 / length)
        for s in range(axis, size):
            own = kept * triangle[axis, s]
            triangle[axis, s] = cosine * own - sine * spare[s]
            spare[s] = sine * own + cosine * spare[s]
    for s in range(size):
        spare[s] += length * f[s]
    longest = 0.0
    for axis in range(size):
        length = math.sqrt(triangle[axis, axis] ** 2 + spare[axis] ** 2)
        longest = max(longest, length)
        if length <= DEPENDENT * longest:  # rounding must not choose an angle
            triangle[axis, axis] = 0.0
            continue
        cosine, sine = triangle[axis, axis] * (1 / length), spare[axis] * (1 / length)
        triangle[axis, axis] = length
        for s in range(axis + 1, size):
            own = triangle[axis, s]
            triangle[axis, s] = cosine * own + sine * spare[s]
            spare[s] = cosine * spare[s] - sine * own
