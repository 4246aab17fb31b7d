"""The direct engine's steps: the papers' algorithm, on vectors of N components."""

from numpy.random import Generator

from ensemble_repro.compiling import helper, inline, spliced
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.simulation.step_arguments import Chunk, RuleCode, StepSettings, Workspace
from ensemble_repro.simulation.step_parts import (
    fill_in_f,
    next_teacher,
    noise,
    rule_step,
    set_length_and_cosine,
    student_in_sum_units,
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
            bits, part = int(rng.random() * 2.0**BITS_A_DRAW), x[start : start + BITS_A_DRAW]
            for i in range(len(part)):
                part[i] = 1.0 if (bits >> i) & 1 else -1.0
    else:
        for i in range(len(x)):
            x[i] = rng.standard_normal()


@inline
def direct_steps(
    rule: RuleCode, rng: Generator, settings: StepSettings, work: Workspace, chunk: Chunk
) -> int:
    """Take a chunk of steps in every lane, and return the last teacher."""
    teachers, first, k, factors = chunk
    vectors, x, count = work.vectors, work.x, len(settings.teacher_noise)
    for factor in factors:
        k = next_teacher(rng, k, count, settings.at_random)
        draw_input(rng, x, settings.binary)
        v = teacher_output(rule, settings, teachers, k, x) + noise(rng, settings.teacher_noise[k])
        for s in range(settings.coupled):
            work.noises[s] = noise(rng, settings.student_noise[s])
        for lane in range(len(vectors)):
            rate = settings.rates[lane] * factor
            for s in range(settings.coupled):
                work.fields[s] = dot(vectors[lane, first + s], x)
                set_length_and_cosine(rule, work, s, vectors[lane, first + s], teachers[k])
            moves = fill_in_f(rule, settings, v, rate, work)
            if moves or settings.weight_decay:
                kept = 1 - rate * settings.weight_decay
                for s in range(settings.coupled):
                    combine(vectors[lane, first + s], kept, work.f[s], x)
            _add_to_sums(settings, work, lane)
    return k


@inline
def spectrum_steps(
    rule: RuleCode, rng: Generator, settings: StepSettings, work: Workspace, chunk: Chunk
) -> int:
    """Take a chunk of steps on inputs with a spectrum, and return 0 for the only teacher.

    Component k of every vector has been multiplied by √λ_k. So inputs are standard, and a step is
    λ_k times as long in that component. It is torch.optim.SGD's: p ← β·p + g, then J ← J + η·p.
    """
    x, batch_size, decay = work.x, settings.batch_size, settings.weight_decay
    is_plain = batch_size == 1 and settings.momentum == 0  # which needs no p, and is quicker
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
                if is_plain:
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
def _add_input(target: Array, kept: float, factor: float, variances: Array, x: Array) -> None:
    """Set the target to kept·target + factor·λ·x, component by component."""
    for i in range(len(target)):
        target[i] = kept * target[i] + factor * variances[i] * x[i]


@spliced
def _add_to_sums(settings: StepSettings, work: Workspace, lane: int) -> None:
    """Set each running sum of a lane, if it has any, to ratio·sum + J."""
    for s in range(settings.sums):
        running_sum, J = work.vectors[lane, settings.coupled + s], work.vectors[lane, s]
        combine(running_sum, settings.ratios[lane], student_in_sum_units(settings, work, lane), J)
