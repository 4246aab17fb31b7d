"""The overlap engine's steps, on the few axes that matter. docs/overlap-engine.md derives them.

The state's axes are those of the teachers, then one a student for where it began the leg, then one
a student or running sum for its part outside all those. Every other axis enters as one χ² draw.
"""

import math

from numba import uint64
from numpy.random import Generator

from ensemble_repro.compiling import inline
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.simulation import chi_square
from ensemble_repro.simulation.drawn_teachers import DEPENDENT
from ensemble_repro.simulation.step_arguments import (
    ANY_WIDTH,
    Chunk,
    RuleCode,
    StepSettings,
    Workspace,
)
from ensemble_repro.simulation.step_parts import (
    fill_in_f,
    next_teacher,
    noise,
    rule_step,
    set_length_and_cosine,
    student_in_sum_units,
    teacher_output,
)


@inline
def lone_steps(
    rule: RuleCode, rng: Generator, settings: StepSettings, work: Workspace, chunk: Chunk
) -> int:
    """Take a chunk of one student's steps in every lane, and return the last teacher.

    `began` is its place along where it began the leg, and `outside` the ρ of the derivation.
    Only least squares has several lanes. Any other rule saves the χ² draw where f is 0.
    """
    lanes = len(settings.rates) if rule.width == ANY_WIDTH else rule.width
    state, x, fields, f, rates = work.flat_state, work.x, work.fields, work.f, settings.rates
    teachers, k, count = chunk.teachers, chunk.teacher, len(settings.teacher_noise)
    teacher_axes, budget, unseen = len(work.state) - 2, chi_square.new_budget(rng), 0.0
    began, outside = work.state[teacher_axes], work.state[teacher_axes + 1]
    for factor in chunk.factors:
        k = next_teacher(rng, k, count, settings.at_random)
        if rule.is_least_squares:
            unseen, budget = chi_square.draw(rng, settings.unseen, budget)
        v = noise(rng, settings.teacher_noise[k])
        own_noise = 0.0 if rule.is_least_squares else noise(rng, settings.student_noise[0])
        for axis in range(teacher_axes):
            x[axis] = rng.standard_normal()
        x_began, x_outside = rng.standard_normal(), rng.standard_normal()
        for lane in range(lanes):
            fields[lane] = own_noise + began[lane] * x_began + outside[lane] * x_outside
        for axis in range(teacher_axes):
            component = x[axis]
            v += teachers[k, axis] * component
            for lane in range(lanes):
                # A trick for numba: an unsigned index spares its test for a negative one.
                fields[lane] += state[uint64(axis * lanes + lane)] * component
        set_length_and_cosine(rule, work, 0, work.state[:, 0], teachers[k, :teacher_axes])
        for lane in range(lanes):
            f[lane] = rates[lane] * factor * rule_step(rule, settings, work, v, fields[lane], 0)
        if settings.weight_decay:
            for axis in range(len(work.state)):
                for lane in range(lanes):
                    work.state[axis, lane] *= 1 - rates[lane] * factor * settings.weight_decay
        if not rule.is_least_squares:
            if f[0] == 0:
                continue
            unseen, budget = chi_square.draw(rng, settings.unseen, budget)
        for lane in range(lanes):
            moved = f[lane]
            rest = outside[lane] + moved * x_outside
            began[lane] += moved * x_began
            outside[lane] = math.sqrt(rest * rest + moved * moved * unseen)
        for axis in range(teacher_axes):
            component = x[axis]
            for lane in range(lanes):
                state[uint64(axis * lanes + lane)] += f[lane] * component
    return k


@inline
def joint_steps(
    rule: RuleCode, rng: Generator, settings: StepSettings, work: Workspace, chunk: Chunk
) -> int:
    """Take a chunk of steps of several students or units, and return the last teacher.

    The state has a column for each of them, and then one for each one's running sum, if any.
    """
    followed = settings.coupled if rule.width == ANY_WIDTH else rule.width
    columns = 2 * followed if rule.has_sums else followed
    to_sum = student_in_sum_units(settings, work, 0) if rule.has_sums else 0.0
    state, x, fields, f = work.state, work.x, work.fields, work.f
    teachers, k, count = chunk.teachers, chunk.teacher, len(settings.teacher_noise)
    teacher_axes, inside = len(state) - columns - followed, len(state) - columns
    budget = chi_square.new_budget(rng)
    for factor in chunk.factors:
        k = next_teacher(rng, k, count, settings.at_random)
        unseen, budget = chi_square.draw(rng, settings.unseen, budget)
        v = noise(rng, settings.teacher_noise[k])
        for s in range(followed):
            fields[s] = 0.0
            work.noises[s] = noise(rng, settings.student_noise[s])
            set_length_and_cosine(rule, work, s, state[:, s], teachers[k, :teacher_axes])
        for axis in range(len(state)):
            x[axis] = component = rng.standard_normal()
            for s in range(followed):
                fields[s] += state[axis, s] * component
        v += teacher_output(rule, settings, teachers, k, x[:teacher_axes])
        rate = settings.rates[0] * factor
        moves = fill_in_f(rule, settings, v, rate, work)
        if settings.weight_decay:
            for axis in range(len(state)):
                for s in range(followed):
                    state[axis, s] *= 1 - rate * settings.weight_decay
        if moves:
            for axis in range(inside):
                component = x[axis]
                for s in range(followed):
                    state[axis, s] += f[s] * component
            _move_outside(state[inside:], f, x[inside:], unseen, work.spare, columns)
        if rule.has_sums:
            ratio = settings.ratios[0]
            for axis in range(len(state)):
                for s in range(followed):
                    its_sum = followed + s
                    state[axis, its_sum] = ratio * state[axis, its_sum] + to_sum * state[axis, s]
    return k


@inline
def _move_outside(
    triangle: Array, f: Array, x: Array, unseen: float, spare: Array, size: int
) -> None:
    """Add f·x on the outside axes and on one unseen axis, and turn the axes to need no more.

    The first rotations put all of x on the spare axis, and the second clear that axis. Both keep
    the triangle's shape, so a step costs its area, and neither needs the vectors to be independent.
    A running sum's f is 0, so it only turns with the axes.
    """
    length = math.sqrt(unseen)
    for s in range(size):
        spare[s] = 0.0
    for axis in range(size - 1, -1, -1):
        unseen += x[axis] ** 2
        before, length = length, math.sqrt(unseen)
        # One reciprocal is quicker than two divisions.
        cos, sin = before * (1 / length), x[axis] * (1 / length)
        for s in range(axis, size):
            own = triangle[axis, s]
            triangle[axis, s] = cos * own - sin * spare[s]
            spare[s] = sin * own + cos * spare[s]
    for s in range(size):
        spare[s] += length * f[s]
    longest = 0.0
    for axis in range(size):
        length = math.sqrt(triangle[axis, axis] ** 2 + spare[axis] ** 2)
        longest = max(longest, length)
        if length <= DEPENDENT * longest:  # rounding must not choose an angle
            triangle[axis, axis] = 0.0
            continue
        cos, sin = triangle[axis, axis] * (1 / length), spare[axis] * (1 / length)
        triangle[axis, axis] = length
        for s in range(axis + 1, size):
            own = triangle[axis, s]
            triangle[axis, s] = cos * own + sin * spare[s]
            spare[s] = cos * spare[s] - sin * own
