"""The overlap engine's steps, which draw an input only on the few axes that the vectors span.

`work.state` is [axis, column], with a column for each vector. Its axes are the teachers', then one
for where each student began the leg (the steps since the last snapshot), then one for each column's
part outside all those. `unseen` is the input's squared length on all other axes: a χ² draw, which
uses up a random `budget`. A lane is one learning rate. docs/overlap-engine.md has the derivation.
"""

import math

from numba import uint64

from ensemble_repro.compiling import inline, spliced
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.simulation import chi_square
from ensemble_repro.simulation import step_parts as parts
from ensemble_repro.simulation.drawn_teachers import DEPENDENT
from ensemble_repro.simulation.step_parts import ANY_WIDTH, Chunk, RuleCode, StepSettings, Workspace


@spliced
def lone_steps(rule: RuleCode, settings: StepSettings, work: Workspace, chunk: Chunk) -> None:
    """Take a chunk of one student's steps J ← J + f·x. Only least squares has several lanes.

    A lane's J is its coordinates on the teachers' axes, `began` along where it began the leg, and
    the length ρ = `outside` of the rest. B[k] is the teacher who gives the example x.
    """
    rng, B, _, k, factors = chunk
    lanes = len(settings.rates) if rule.width == ANY_WIDTH else rule.width
    state, x, fields, f, rates = work.state, work.x, work.fields, work.f, settings.rates
    assert rule.is_least_squares or state.shape[1] == 1  # which also helps the compiler
    # flat[uint64(axis * lanes + lane)] is state[axis, lane], in a form that makes quicker loops.
    flat = state.reshape(state.size)
    # These two counts are equal. Each compiles to a step about 5% quicker for its kind of rule.
    teacher_axes = settings.teacher_axes if rule.is_least_squares else len(state) - 2
    budget, unseen = chi_square.new_budget(rng), 0.0
    began, outside = state[teacher_axes], state[teacher_axes + 1]
    for factor in factors:
        k = parts.next_teacher(rng, k, len(settings.teacher_noise), settings.at_random)
        if rule.is_least_squares:  # every step moves the student, so this draw need not wait for f
            unseen, budget = chi_square.draw(rng, settings.unseen, budget)
        v = parts.noise(rng, settings.teacher_noise[k])
        u_noise = 0.0 if rule.is_least_squares else parts.noise(rng, settings.student_noise[0])
        for axis in range(teacher_axes):  # draw x, and then sum v = B·x and each lane's u = J·x
            x[axis] = rng.standard_normal()
        x_began, x_outside = rng.standard_normal(), rng.standard_normal()
        for lane in range(lanes):
            fields[lane] = u_noise + began[lane] * x_began + outside[lane] * x_outside
        for axis in range(teacher_axes):
            component = x[axis]
            v += B[k, axis] * component
            for lane in range(lanes):
                fields[lane] += flat[uint64(axis * lanes + lane)] * component
        for lane in range(lanes):
            u, J = fields[lane], state[:, lane]
            f[lane] = rates[lane] * factor * parts.rule_step(rule, settings, work, v, u, J, B[k])
        if settings.weight_decay:
            for axis in range(len(state)):
                for lane in range(lanes):
                    state[axis, lane] *= 1 - rates[lane] * factor * settings.weight_decay
        if not rule.is_least_squares:  # other rules often leave the student, and spare the draw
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


@spliced
def joint_steps(rule: RuleCode, settings: StepSettings, work: Workspace, chunk: Chunk) -> None:
    """Take a chunk of steps J ← J + f·x for a group of students or units, in a single lane."""
    rng, B, _, k, factors = chunk
    group_size = settings.group_size if rule.width == ANY_WIDTH else rule.width
    columns = 2 * group_size if rule.has_sums else group_size  # each may have a running sum
    state, x, fields, f = work.state, work.x, work.fields, work.f
    teacher_axes = settings.teacher_axes
    first_outside = teacher_axes + group_size  # the axis at which the outside parts begin
    J = state.T[:group_size]  # as [student, axis]
    log_scales = work.log_scales[0]  # `scale` puts a stored student on that of its running sum
    scale = math.exp(log_scales[0] - log_scales[group_size]) if rule.has_sums else 0.0
    budget = chi_square.new_budget(rng)
    for factor in factors:
        k = parts.next_teacher(rng, k, len(settings.teacher_noise), settings.at_random)
        unseen, budget = chi_square.draw(rng, settings.unseen, budget)
        v = parts.noise(rng, settings.teacher_noise[k])
        for s in range(group_size):
            fields[s] = 0.0
            work.noises[s] = parts.noise(rng, settings.student_noise[s])
        for axis in range(len(state)):  # draw the input, and sum each student's field J·x
            x[axis] = component = rng.standard_normal()
            for s in range(group_size):
                fields[s] += state[axis, s] * component
        v += parts.teacher_output(rule, settings, B, k, x[:teacher_axes])
        rate = settings.rates[0] * factor
        any_moves = parts.fill_in_f(rule, settings, work, v, rate, J, B[k])
        if settings.weight_decay:
            for axis in range(len(state)):
                for s in range(group_size):
                    state[axis, s] *= 1 - rate * settings.weight_decay
        if any_moves:  # the outside parts are an upper triangle, which rotations keep so
            for axis in range(first_outside):  # on the other axes, the step is simply f·x
                component = x[axis]
                for s in range(group_size):
                    state[axis, s] += f[s] * component
            triangle, extra = state[first_outside:], work.extra
            x_length = _turn_input_onto_extra(triangle, extra, columns, x[first_outside:], unseen)
            for s in range(columns):  # the rest of the step. A running sum has f = 0.
                extra[s] += x_length * f[s]
            _turn_extra_onto_diagonal(triangle, extra, columns)
        if rule.has_sums:
            _add_to_sums(state, group_size, settings.ratios[0], scale)


@inline
def _add_to_sums(state: Array, group_size: int, ratio: float, scale: float) -> None:
    """Set sum ← ratio·sum + scale·J for each student J. The sums' columns follow the students'."""
    for axis in range(len(state)):
        for s in range(group_size):
            its_sum = group_size + s
            state[axis, its_sum] = ratio * state[axis, its_sum] + scale * state[axis, s]


@inline
def _turn_input_onto_extra(
    triangle: Array, extra: Array, size: int, x: Array, unseen: float
) -> float:
    """Turn the axes until the input lies along one extra axis alone, and return its length.

    It begins as x on the triangle's axes and √unseen on the extra one. The vectors are the columns
    of the upper `triangle`; they begin with 0 on the extra axis, and end with `extra`.
    """
    x_squared, x_length = unseen, math.sqrt(unseen)  # on the extra axis, so far
    for s in range(size):
        extra[s] = 0.0
    for axis in range(size - 1, -1, -1):  # a Givens rotation moves x[axis] onto the extra axis
        x_squared += x[axis] ** 2
        old_length, x_length = x_length, math.sqrt(x_squared)
        cos, sin = old_length * (1 / x_length), x[axis] * (1 / x_length)  # one division, for speed
        for s in range(axis, size):
            entry = triangle[axis, s]
            triangle[axis, s] = cos * entry - sin * extra[s]
            extra[s] = sin * entry + cos * extra[s]
    return x_length


@inline
def _turn_extra_onto_diagonal(triangle: Array, extra: Array, size: int) -> None:
    """Turn the axes until no column of the upper triangle has a part on the extra axis."""
    largest_diagonal = 0.0
    for axis in range(size):  # a Givens rotation moves extra[axis] into triangle[axis, axis]
        diagonal = math.sqrt(triangle[axis, axis] ** 2 + extra[axis] ** 2)
        largest_diagonal = max(largest_diagonal, diagonal)
        if diagonal <= DEPENDENT * largest_diagonal:  # mere rounding error, which gives no angle
            triangle[axis, axis] = 0.0
            continue
        cos, sin = triangle[axis, axis] * (1 / diagonal), extra[axis] * (1 / diagonal)
        triangle[axis, axis] = diagonal
        for s in range(axis + 1, size):  # the later columns turn with the axes
            entry = triangle[axis, s]
            triangle[axis, s] = cos * entry + sin * extra[s]
            extra[s] = cos * extra[s] - sin * entry
