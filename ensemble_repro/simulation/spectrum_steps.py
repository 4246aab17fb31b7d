"""The direct engine's steps on inputs with a spectrum, in mini-batches of examples.

Component k of every vector has been multiplied by √λ_k. So inputs are standard, and the spectrum
shows only in the step, which is λ_k times as long in that component.
"""

from numpy.random import Generator

from ensemble_repro.compiling import helper, inline, spliced
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.simulation.direct_steps import draw_input
from ensemble_repro.simulation.rule_code import RuleCode
from ensemble_repro.simulation.step_arguments import Chunk, StepSettings, Workspace
from ensemble_repro.simulation.step_parts import add_to_sums, noise, rule_step, teacher_output
from ensemble_repro.simulation.vectors import clear, combine, dot
from ensemble_repro.status import SHOULD_STOP


@inline
def spectrum_steps(
    rule: RuleCode, rng: Generator, settings: StepSettings, work: Workspace, chunk: Chunk
) -> int:
    """Take a chunk of one student's steps in every lane, and return 0 for the only teacher."""
    vectors, x, batch_size = chunk.vectors, work.x, settings.batch_size
    is_plain = batch_size == 1 and settings.momentum == 0  # which saves a pass over the vectors
    for factor in chunk.factors:
        for _ in range(batch_size):
            if settings.status[SHOULD_STOP]:  # one large mini-batch may take long
                return 0
            draw_input(rng, x, settings.binary)
            v = teacher_output(rule, settings, chunk.teachers, 0, x)
            v += noise(rng, settings.teacher_noise[0])
            for lane in range(len(vectors)):
                work.f[lane] = rule_step(rule, settings, work, v, dot(vectors[lane, 0], x), 0)
                if not is_plain:
                    combine(work.batch_sums[lane], 1.0, work.f[lane], x)
        for lane in range(len(vectors)):
            J, rate = vectors[lane, 0], settings.rates[lane] * factor
            if is_plain:
                kept = 1 - rate * settings.weight_decay
                _move(J, kept, rate * work.f[lane], settings.variances, x)
            else:
                _move_by_batch(settings, J, rate, work.batch_sums[lane], work.velocities[lane])
                clear(work.batch_sums[lane])
            if settings.sums:
                add_to_sums(settings, work, vectors, lane)
    return 0


@helper()
def _move(J: Array, kept: float, factor: float, variances: Array, x: Array) -> None:
    """Set J to kept·J + factor·λ·x, component by component."""
    for i in range(len(J)):
        J[i] = kept * J[i] + factor * variances[i] * x[i]


@spliced
def _move_by_batch(
    settings: StepSettings, J: Array, rate: float, batch_sum: Array, velocity: Array
) -> None:
    """Take the step of torch.optim.SGD: p ← β·p + g, and then J ← J + η·p."""
    share = 1 / settings.batch_size
    for i in range(len(J)):
        g = share * settings.variances[i] * batch_sum[i] - settings.weight_decay * J[i]
        velocity[i] = settings.momentum * velocity[i] + g
        J[i] += rate * velocity[i]
