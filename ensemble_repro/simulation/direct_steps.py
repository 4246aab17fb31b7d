"""The direct engine's steps, on vectors of N components. A lane is one learning rate."""

import math

from numpy.random import Generator

from ensemble_repro.compiling import helper, spliced
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.simulation import step_parts as parts
from ensemble_repro.simulation.step_parts import Chunk, RuleCode, StepSettings, Workspace
from ensemble_repro.simulation.vectors import combine, dot
from ensemble_repro.status import SHOULD_STOP

BITS_A_DRAW = 48  # so many of a uniform float's 53 random bits each give a binary component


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


@spliced
def direct_steps(rule: RuleCode, settings: StepSettings, work: Workspace, chunk: Chunk) -> None:
    """Take a chunk of steps J ← (1 − η·weight_decay/N)·J + f·x, for each student s of a group."""
    rng, teachers, first_row, k, factors = chunk  # teacher k gave the previous example
    x, teacher_noise, group_size = work.x, settings.teacher_noise, settings.group_size
    for factor in factors:  # the schedule's factor on η at this step
        k = parts.next_teacher(rng, k, len(teacher_noise), settings.at_random)
        draw_input(rng, x, settings.binary)
        v = parts.teacher_output(rule, settings, teachers, k, x)
        v += parts.noise(rng, teacher_noise[k])
        for s in range(group_size):
            work.noises[s] = parts.noise(rng, settings.student_noise[s])
        for lane in range(len(settings.rates)):
            J = work.vectors[lane, first_row : first_row + group_size]
            rate = settings.rates[lane] * factor
            for s in range(group_size):
                work.fields[s] = dot(J[s], x)
            any_moves = parts.fill_in_f(rule, settings, work, v, rate, J, teachers[k])  # sets f
            if any_moves or settings.weight_decay:
                for s in range(group_size):
                    combine(J[s], 1 - rate * settings.weight_decay, work.f[s], x)
        if settings.sums:  # the running sums of J, for a time average
            _add_to_sums(work.vectors, work.log_scales, settings.ratios, group_size)


@spliced
def spectrum_steps(rule: RuleCode, settings: StepSettings, work: Workspace, chunk: Chunk) -> None:
    """Take a chunk of steps on inputs whose component k has the variance λ_k.

    Component k of every vector has been multiplied by √λ_k. So inputs are standard, and a step is
    λ_k times as long in that component. It is torch.optim.SGD's: p ← β·p + g, then J ← J + η·p,
    where β is the momentum, and g is the mini-batch's mean of f·λ·x, less weight_decay·J.
    """
    x, batch_size, weight_decay = work.x, settings.batch_size, settings.weight_decay
    is_plain_sgd = batch_size == 1 and settings.momentum == 0  # which needs no p, and is quicker
    for factor in chunk.factors:  # the schedule's factor on η at this step
        for example in range(batch_size):
            if settings.status[SHOULD_STOP]:  # one large mini-batch may take long
                return
            draw_input(chunk.rng, x, settings.binary)
            v = parts.teacher_output(rule, settings, chunk.teachers, 0, x)  # the only teacher
            v += parts.noise(chunk.rng, settings.teacher_noise[0])
            for lane in range(len(settings.rates)):
                J, p = work.vectors[lane, 0], work.velocities[lane]
                rate = settings.rates[lane] * factor
                f = rule.step(v, dot(J, x), 0.0, 0.0, settings.rule_constants)  # needs no l or R
                if is_plain_sgd:  # J ← (1 − rate·weight_decay)·J + rate·f·λ·x
                    _add_input(J, 1 - rate * weight_decay, rate * f, settings.variances, x)
                else:
                    if example == 0:  # p ← β·p − weight_decay·J
                        combine(p, settings.momentum, -weight_decay, J)
                    _add_input(p, 1.0, f / batch_size, settings.variances, x)  # p gains its f·λ·x
                    if example == batch_size - 1:  # J ← J + rate·p
                        combine(J, 1.0, rate, p)
        if settings.sums:  # the running sum of J, for a time average
            _add_to_sums(work.vectors, work.log_scales, settings.ratios, settings.group_size)


@helper()
def _add_input(target: Array, keep: float, factor: float, variances: Array, x: Array) -> None:
    """Set the target to keep·target + factor·λ·x, component by component."""
    for i in range(len(target)):
        target[i] = keep * target[i] + factor * variances[i] * x[i]


@helper()
def _add_to_sums(vectors: Array, log_scales: Array, ratios: Array, group_size: int) -> None:
    """Set sum ← ratio·sum + J for each student J. The sums' rows come after the students'."""
    for lane in range(len(vectors)):  # the true vectors are e^log_scale times the stored ones
        to_sums_scale = math.exp(log_scales[lane, 0] - log_scales[lane, group_size])
        for s in range(group_size):
            combine(vectors[lane, group_size + s], ratios[lane], to_sums_scale, vectors[lane, s])
