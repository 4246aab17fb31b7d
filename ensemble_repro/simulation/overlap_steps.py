"""The overlap engine's steps, on the few axes that matter. docs/overlap-engine.md derives them.

`work.state` is [axis, column]. Its axes are the teachers', then one for where each student began
the leg (the steps since the last snapshot), then one for each column's part outside all those.
`unseen` is the input's squared length on all other axes: a χ² draw, which uses up a random
`budget` (see chi_square.py). A lane is a copy of the student with its own learning rate.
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
    scale_to_sum,
    set_length_and_cosine,
    teacher_output,
)


@inline
def lone_steps(
    rule: RuleCode, rng: Generator, settings: StepSettings, work: Workspace, chunk: Chunk
) -> int:
    """Take a chunk of one student's steps J ← J + f·x in every lane; return the last teacher used.

    J is its coordinates on the teachers' axes, `began` along where it began the leg, and the length
    ρ = `outside` of the rest. `flat` is `work.state` in one row, with [axis, lane] at axis·lanes +
    lane. Only least squares has several lanes. Any other rule skips the χ² draw where f is 0.
    """
    lanes = len(settings.rates) if rule.width == ANY_WIDTH else rule.width
    flat, x, fields, f, rates = work.flat_state, work.x, work.fields, work.f, settings.rates
    teachers, k, n_teachers = chunk.teachers, chunk.teacher, len(settings.teacher_noise)
    teacher_axes, budget, unseen = len(work.state) - 2, chi_square.new_budget(rng), 0.0
    began, outside = work.state[teacher_axes], work.state[teacher_axes + 1]
    for factor in chunk.factors:  # the schedule's factor on η, one for each step
        k = next_teacher(rng, k, n_teachers, settings.at_random)
        if rule.is_least_squares:
            unseen, budget = chi_square.draw(rng, settings.unseen, budget)
        # Draw the example, and sum the teacher's field v and each lane's field u, axis by axis.
        v = noise(rng, settings.teacher_noise[k])
        u_noise = 0.0 if rule.is_least_squares else noise(rng, settings.student_noise[0])
        for axis in range(teacher_axes):
            x[axis] = rng.standard_normal()
        x_began, x_outside = rng.standard_normal(), rng.standard_normal()
        for lane in range(lanes):
            fields[lane] = u_noise + began[lane] * x_began + outside[lane] * x_outside
        for axis in range(teacher_axes):
            component = x[axis]
            v += teachers[k, axis] * component
            for lane in range(lanes):
                # A trick for numba: an unsigned index spares its test for a negative one.
                fields[lane] += flat[uint64(axis * lanes + lane)] * component
        set_length_and_cosine(rule, work, 0, work.state[:, 0], teachers[k, :teacher_axes])
        for lane in range(lanes):
            f[lane] = rates[lane] * factor * rule_step(rule, settings, work, v, fields[lane], 0)
        if settings.weight_decay:  # J ← (1 − η·λ/N)·J
            for axis in range(len(work.state)):
                for lane in range(lanes):
                    work.state[axis, lane] *= 1 - rates[lane] * factor * settings.weight_decay
        if not rule.is_least_squares:
            if f[0] == 0:
                continue
            unseen, budget = chi_square.draw(rng, settings.unseen, budget)
        for lane in range(lanes):  # move J along x, with ρ² ← (ρ + f·x_outside)² + f²·unseen
            step = f[lane]
            rest = outside[lane] + step * x_outside
            began[lane] += step * x_began
            outside[lane] = math.sqrt(rest * rest + step * step * unseen)
        for axis in range(teacher_axes):  # and move it on the teachers' axes
            component = x[axis]
            for lane in range(lanes):
                flat[uint64(axis * lanes + lane)] += f[lane] * component
    return k


@inline
def joint_steps(
    rule: RuleCode, rng: Generator, settings: StepSettings, work: Workspace, chunk: Chunk
) -> int:
    """Take the steps J ← J + f·x of several students or units; return the last teacher used."""
    students = settings.coupled if rule.width == ANY_WIDTH else rule.width
    columns = 2 * students if rule.has_sums else students  # the students, then their running sums
    to_sum = scale_to_sum(settings, work, 0) if rule.has_sums else 0.0
    state, x, fields, f = work.state, work.x, work.fields, work.f
    teachers, k, n_teachers = chunk.teachers, chunk.teacher, len(settings.teacher_noise)
    inner_axes = len(state) - columns  # the teachers' axes, and those where the students began
    teacher_axes = inner_axes - students
    budget = chi_square.new_budget(rng)
    for factor in chunk.factors:
        k = next_teacher(rng, k, n_teachers, settings.at_random)
        unseen, budget = chi_square.draw(rng, settings.unseen, budget)
        v = noise(rng, settings.teacher_noise[k])
        for s in range(students):
            fields[s] = 0.0
            work.noises[s] = noise(rng, settings.student_noise[s])
            set_length_and_cosine(rule, work, s, state[:, s], teachers[k, :teacher_axes])
        for axis in range(len(state)):  # draw the input, and sum each student's field J·x
            x[axis] = component = rng.standard_normal()
            for s in range(students):
                fields[s] += state[axis, s] * component
        v += teacher_output(rule, settings, teachers, k, x[:teacher_axes])
        rate = settings.rates[0] * factor
        any_moves = fill_in_f(rule, settings, v, rate, work)
        if settings.weight_decay:
            for axis in range(len(state)):
                for s in range(students):
                    state[axis, s] *= 1 - rate * settings.weight_decay
        if any_moves:
            for axis in range(inner_axes):
                component = x[axis]
                for s in range(students):
                    state[axis, s] += f[s] * component
            _move_outside(state[inner_axes:], f, x[inner_axes:], unseen, work.spare, columns)
        if rule.has_sums:  # sum ← ratio·sum + J
            ratio = settings.ratios[0]
            for axis in range(len(state)):
                for s in range(students):
                    its_sum = students + s
                    state[axis, its_sum] = ratio * state[axis, its_sum] + to_sum * state[axis, s]
    return k


@inline
def _move_outside(
    triangle: Array, f: Array, x: Array, x_squared: float, extra: Array, size: int
) -> None:
    """Add f·x to the vectors' outside parts, which are the columns of an upper triangular matrix.

    x also has a part, of square `x_squared`, on one extra axis; `extra` has the vectors' parts on
    it. Each rotation turns that axis and one other. A running sum has f = 0, so it only turns.
    """
    # 1. Rotate until all of x lies on the extra axis. x_length is its part there so far.
    x_length = math.sqrt(x_squared)
    for s in range(size):
        extra[s] = 0.0
    for axis in range(size - 1, -1, -1):
        x_squared += x[axis] ** 2
        old_length, x_length = x_length, math.sqrt(x_squared)
        cos, sin = old_length * (1 / x_length), x[axis] * (1 / x_length)  # one division, for speed
        for s in range(axis, size):
            entry = triangle[axis, s]
            triangle[axis, s] = cos * entry - sin * extra[s]
            extra[s] = sin * entry + cos * extra[s]
    for s in range(size):  # 2. Take the learning step, which is now along the extra axis alone.
        extra[s] += x_length * f[s]
    # 3. Rotate each vector's extra part onto the diagonal, which leaves the extra axis empty.
    largest_diagonal = 0.0
    for axis in range(size):
        diagonal = math.sqrt(triangle[axis, axis] ** 2 + extra[axis] ** 2)
        largest_diagonal = max(largest_diagonal, diagonal)
        if diagonal <= DEPENDENT * largest_diagonal:  # mere rounding error, which gives no angle
            triangle[axis, axis] = 0.0
            continue
        cos, sin = triangle[axis, axis] * (1 / diagonal), extra[axis] * (1 / diagonal)
        triangle[axis, axis] = diagonal
        for s in range(axis + 1, size):
            entry = triangle[axis, s]
            triangle[axis, s] = cos * entry + sin * extra[s]
            extra[s] = cos * extra[s] - sin * entry
