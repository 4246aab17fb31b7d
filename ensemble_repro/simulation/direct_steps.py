"""The direct engine's steps: the papers' algorithm, on vectors of N components."""

import math

from numpy.random import Generator

from ensemble_repro.compiling import helper, inline
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.simulation.rule_code import RuleCode
from ensemble_repro.simulation.step_arguments import Chunk, StepSettings, Workspace
from ensemble_repro.simulation.step_parts import (
    add_to_sums,
    cosine,
    fill_in_f,
    next_teacher,
    noise,
    teacher_output,
)
from ensemble_repro.simulation.vectors import combine, dot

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


def draw_test_inputs(rng: Generator, x: Array, binary: bool) -> None:
    """Fill x as `draw_input` does. Python needs this twin, since compiling renames it."""
    draw_input(rng, x, binary)


@inline
def direct_steps(
    rule: RuleCode, rng: Generator, settings: StepSettings, work: Workspace, chunk: Chunk
) -> int:
    """Take a chunk of steps in every lane, and return the last teacher."""
    teachers, vectors, first, k, factors = chunk
    x, count = work.x, len(settings.teacher_noise)
    for factor in factors:
        k = next_teacher(rng, k, count, settings.at_random)
        draw_input(rng, x, settings.binary)
        v = teacher_output(rule, settings, teachers, k, x) + noise(rng, settings.teacher_noise[k])
        for s in range(settings.coupled):
            work.noises[s] = noise(rng, settings.student_noise[s])
        for lane in range(len(vectors)):
            rate = settings.rates[lane] * factor
            for s in range(settings.coupled):
                J, B = vectors[lane, first + s], teachers[k]
                work.fields[s] = dot(J, x)
                if rule.needs_length:
                    work.lengths[s] = math.sqrt(dot(J, J))
                if rule.needs_cosine:
                    work.cosines[s] = cosine(dot(J, B), work.lengths[s], dot(B, B))
            moves = fill_in_f(rule, settings, v, rate, work)
            if moves or settings.weight_decay:
                kept = 1 - rate * settings.weight_decay
                for s in range(settings.coupled):
                    combine(vectors[lane, first + s], kept, work.f[s], x)
            if settings.sums:
                add_to_sums(settings, work, vectors, lane)
    return k
