"""The overlap engine's steps, which draw an input only on the few axes that the vectors span.

`work.state` is [axis, column], with a column for each vector. Its axes are the teachers', then one
for where each student was at the last snapshot, then one for each column's part outside all those.
The input's squared length on all other axes, `unseen`, is one χ² draw. A lane is one learning rate.
Vectors are divided by √N, so x has standard components, and the papers' 1/N is in `rates` = η/N.
Least squares is the papers' linear gradient rule. docs/overlap-engine.md has the derivation.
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

    J is held as its coordinates on the teachers' axes, its coordinate `J_old` on the axis of the
    last snapshot, and the length ρ of the rest. On those last two axes, x has `x_old` and `x_rho`.
    """
    rng, B, _, k, factors = chunk  # B[k] is the teacher who gives the example
    lanes = len(settings.rates) if rule.width == ANY_WIDTH else rule.width  # a constant is quicker
    state, x, fields, f, rates = work.state, work.x, work.fields, work.f, settings.rates
    assert rule.is_least_squares or state.shape[1] == 1  # which also helps the compiler
    # flat[uint64(axis * lanes + lane)] is state[axis, lane], in a form that makes quicker loops.
    flat = state.reshape(state.size)
    # These two counts are equal. Each compiles to a step about 5% quicker for its kind of rule.
    teacher_axes = settings.teacher_axes if rule.is_least_squares else len(state) - 2
    budget, unseen = chi_square.new_budget(rng), 0.0  # the χ² sampler keeps its state in `budget`
    J_old, rho = state[teacher_axes], state[teacher_axes + 1]  # each is a view, over the lanes
    for factor in factors:  # the schedule's factor on η at this step
        k = parts.next_teacher(rng, k, len(settings.teacher_noise), settings.at_random)
        if rule.is_least_squares:  # every step moves the student, so this draw need not wait for f
            unseen, budget = chi_square.draw(rng, settings.unseen, budget)
        v = parts.noise(rng, settings.teacher_noise[k])  # for least squares, u's noise is in it too
        u_noise = 0.0 if rule.is_least_squares else parts.noise(rng, settings.student_noise[0])
        for axis in range(teacher_axes):  # draw x, and then sum v = B·x and each lane's u = J·x
            x[axis] = rng.standard_normal()
        x_old, x_rho = rng.standard_normal(), rng.standard_normal()
        for lane in range(lanes):
            fields[lane] = u_noise + J_old[lane] * x_old + rho[lane] * x_rho
        for axis in range(teacher_axes):
            component = x[axis]
            v += B[k, axis] * component
            for lane in range(lanes):
                fields[lane] += flat[uint64(axis * lanes + lane)] * component
        for lane in range(lanes):  # the rule gives f from the outputs v and u
            u, J = fields[lane], state[:, lane]
            f[lane] = rates[lane] * factor * parts.rule_step(rule, settings, work, v, u, J, B[k])
        if settings.weight_decay:
            for axis in range(len(state)):
                for lane in range(lanes):
                    state[axis, lane] *= 1 - rates[lane] * factor * settings.weight_decay
        if not rule.is_least_squares:  # other rules often have f = 0, and then need no χ² draw
            if f[0] == 0:
                continue
            unseen, budget = chi_square.draw(rng, settings.unseen, budget)
        for lane in range(lanes):  # move J along x, with ρ² ← (ρ + f·x_rho)² + f²·unseen
            step = f[lane]
            along_rho = rho[lane] + step * x_rho
            J_old[lane] += step * x_old
            rho[lane] = math.sqrt(along_rho * along_rho + step * step * unseen)
        for axis in range(teacher_axes):  # and move it on the teachers' axes
            component = x[axis]
            for lane in range(lanes):
                flat[uint64(axis * lanes + lane)] += f[lane] * component


@spliced
def joint_steps(rule: RuleCode, settings: StepSettings, work: Workspace, chunk: Chunk) -> None:
    """Take a chunk of steps J ← J + f·x for a group of students or units, in a single lane.

    The columns' outside parts form an upper triangular matrix. To move them, the axes are turned
    until the outside part of x lies along one extra axis. The step is taken along that, and more
    turns restore the triangle. For a time average, each student also has a running sum of its J.
    """
    rng, B, _, k, factors = chunk  # B[k] is the teacher who gives the example
    group_size = settings.group_size if rule.width == ANY_WIDTH else rule.width  # fixed is quicker
    columns = 2 * group_size if rule.has_sums else group_size  # the students, then their sums
    state, x, fields, f = work.state, work.x, work.fields, work.f
    teacher_axes = settings.teacher_axes
    first_outside = teacher_axes + group_size  # the axis at which the outside parts begin
    J = state.T[:group_size]  # as [student, axis]
    log_scales = work.log_scales[0]  # by column: its true vector is e^log_scale times the stored
    to_sums_scale = math.exp(log_scales[0] - log_scales[group_size]) if rule.has_sums else 0.0
    budget = chi_square.new_budget(rng)  # the χ² sampler's state, which passes from draw to draw
    for factor in factors:  # the schedule's factor on η at this step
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
        any_moves = parts.fill_in_f(rule, settings, work, v, rate, J, B[k])  # sets each f[s]
        if settings.weight_decay:
            for axis in range(len(state)):
                for s in range(group_size):
                    state[axis, s] *= 1 - rate * settings.weight_decay
        if any_moves:
            for axis in range(first_outside):  # before the outside axes, the step is simply f·x
                component = x[axis]
                for s in range(group_size):
                    state[axis, s] += f[s] * component
            triangle, extra = state[first_outside:], work.extra
            x_length = _turn_x_onto_extra(triangle, extra, columns, x[first_outside:], unseen)
            for s in range(columns):  # the step along the extra axis; a running sum has f = 0
                extra[s] += x_length * f[s]
            _turn_extra_onto_diagonal(triangle, extra, columns)
        if rule.has_sums:
            _add_to_sums(state, group_size, settings.ratios[0], to_sums_scale)


@inline
def _add_to_sums(state: Array, group_size: int, ratio: float, scale: float) -> None:
    """Set sum ← ratio·sum + scale·J for each student J. The sums' columns follow the students'."""
    for axis in range(len(state)):
        for s in range(group_size):
            its_sum = group_size + s
            state[axis, its_sum] = ratio * state[axis, its_sum] + scale * state[axis, s]


@inline
def _turn_x_onto_extra(triangle: Array, extra: Array, size: int, x: Array, unseen: float) -> float:
    """Turn the axes until the input lies along one extra axis alone, and return its length.

    The input begins as x on the triangle's axes and √unseen on the extra one. The vectors, which
    are the columns of `triangle`, turn too. Their coordinates on the extra axis go into `extra`.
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
    """Turn the axes until each column s of the triangle has lost extra[s], on an extra axis."""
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
