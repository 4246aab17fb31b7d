"""The direct engine's steps, on vectors of N components. A lane is one learning rate."""

from numpy.random import Generator

from ensemble_repro.compiling import helper, inline, spliced
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.simulation.step_arguments import Chunk, RuleCode, StepSettings, Workspace
from ensemble_repro.simulation.step_parts import (
    fill_in_f,
    next_teacher,
    noise,
    rule_step,
    scale_to_sum,
    set_length_and_cosine,
    teacher_output,
)
from ensemble_repro.simulation.vectors import combine, dot
from ensemble_repro.status import SHOULD_STOP

# A uniform float has 53 random bits. This many of them give as many binary components.
BITS_A_DRAW = 48


@helper()
def draw_input(rng: Generator, x: Array, binary: bool) -> None:
    """Fill x with standard components: Gaussian, or ±1."""
    if binary:
        for start in range(0, len(x), BITS_A_DRAW):
            bits = int(rng.random() * 2.0**BITS_A_DRAW)
            part = x[start : start + BITS_A_DRAW]
            for i in range(len(part)):
                part[i] = 1.0 if (bits >> i) & 1 else -1.0  # by the i-th binary digit
    else:
        for i in range(len(x)):
            x[i] = rng.standard_normal()


@inline
def direct_steps(
    rule: RuleCode, rng: Generator, settings: StepSettings, work: Workspace, chunk: Chunk
) -> int:
    """Take the steps J ← decay·J + f·x for each student s, and return the last teacher used."""
    teachers, first_row, k, factors = chunk  # k is a teacher; a factor scales one step's rate
    vectors, x, teacher_count = work.vectors, work.x, len(settings.teacher_noise)
    for factor in factors:
        k = next_teacher(rng, k, teacher_count, settings.at_random)
        draw_input(rng, x, settings.binary)
        v = teacher_output(rule, settings, teachers, k, x) + noise(rng, settings.teacher_noise[k])
        for s in range(settings.coupled):
            work.noises[s] = noise(rng, settings.student_noise[s])
        for lane in range(len(vectors)):
            rate = settings.rates[lane] * factor
            for s in range(settings.coupled):
                work.fields[s] = dot(vectors[lane, first_row + s], x)
                set_length_and_cosine(rule, work, s, vectors[lane, first_row + s], teachers[k])
            any_moves = fill_in_f(rule, settings, v, rate, work)
            if any_moves or settings.weight_decay:
                decay = 1 - rate * settings.weight_decay
                for s in range(settings.coupled):
                    combine(vectors[lane, first_row + s], decay, work.f[s], x)
            _add_to_sums(settings, work, lane)
    return k


@inline
def spectrum_steps(
    rule: RuleCode, rng: Generator, settings: StepSettings, work: Workspace, chunk: Chunk
) -> int:
    """Take a chunk of steps on inputs with a spectrum, and return 0 for the only teacher.

    Component k of every vector has been multiplied by √λ_k. So inputs are standard, and a step is
    λ_k times as long in that component. It is torch.optim.SGD's: p ← β·p + g, then J ← J + η·p,
    where β is the momentum, and g is the mini-batch's mean of f·λ·x, less decay·J.
    """
    x, batch_size, decay = work.x, settings.batch_size, settings.weight_decay
    is_plain_sgd = batch_size == 1 and settings.momentum == 0  # which needs no p, and is quicker
    for factor in chunk.factors:
        for example in range(batch_size):
            if settings.status[SHOULD_STOP]:  # one large mini-batch may take long
                return 0
            draw_input(rng, x, settings.binary)
            v = teacher_output(rule, settings, chunk.teachers, 0, x)
            v += noise(rng, settings.teacher_noise[0])
            for lane in range(len(work.vectors)):
                J, p = work.vectors[lane, 0], work.velocities[lane]
                rate = settings.rates[lane] * factor
                f = rule_step(rule, settings, work, v, dot(J, x), 0)
                if is_plain_sgd:
                    _add_input(J, 1 - rate * decay, rate * f, settings.variances, x)
                else:
                    if example == 0:
                        combine(p, settings.momentum, -decay, J)
                    _add_input(p, 1.0, f / batch_size, settings.variances, x)
                    if example == batch_size - 1:
                        combine(J, 1.0, rate, p)
        for lane in range(len(work.vectors)):
            _add_to_sums(settings, work, lane)
    return 0


@helper()
def _add_input(target: Array, decay: float, factor: float, variances: Array, x: Array) -> None:
    """Set the target to decay·target + factor·λ·x, component by component."""
    for i in range(len(target)):
        target[i] = decay * target[i] + factor * variances[i] * x[i]


@spliced
def _add_to_sums(settings: StepSettings, work: Workspace, lane: int) -> None:
    """Set the sum ← ratio·sum + J, for each student whose steps are being averaged."""
    for s in range(settings.sums):
        running_sum, J = work.vectors[lane, settings.coupled + s], work.vectors[lane, s]
        combine(running_sum, settings.ratios[lane], scale_to_sum(settings, work, lane), J)
