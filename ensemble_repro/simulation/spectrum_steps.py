"""The direct engine's steps on inputs with a spectrum, in mini-batches of examples.

Component k of every vector has been multiplied by √λ_k. So inputs are standard, and the spectrum
shows only in the step, which is λ_k times as long in that component.
"""

from numpy.random import Generator

from ensemble_repro.compiling import helper, inline
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.simulation.direct_steps import draw_input
from ensemble_repro.simulation.rule_code import RuleCode
from ensemble_repro.simulation.step_arguments import Chunk, StepSettings, Workspace
from ensemble_repro.simulation.step_parts import noise, rule_step, teacher_output
from ensemble_repro.simulation.vectors import clear, combine, dot
from ensemble_repro.status import SHOULD_STOP


@inline
def spectrum_steps(
    rule: RuleCode,
    width: int,
    rng: Generator,
    settings: StepSettings,
    work: Workspace,
    chunk: Chunk,
) -> int:
    """Take a chunk of one student's steps in every lane, and return 0 for the only teacher."""
    vectors, x, batch_size = chunk.vectors, work.x, settings.batch_size
    for factor in chunk.factors:
        for _ in range(batch_size):
            if settings.status[SHOULD_STOP]:  # one large mini-batch may take long
                return 0
            draw_input(rng, x, settings.binary)
            v = teacher_output(rule, settings, chunk.teachers, 0, x)
            v += noise(rng, settings.teacher_noise[0])
            for lane in range(len(vectors)):
                work.f[lane] = rule_step(rule, settings, work, v, dot(vectors[lane, 0], x), 0)
                if batch_size > 1:
                    combine(work.batch_sums[lane], 1.0, work.f[lane], x)
        for lane in range(len(vectors)):
            J, rate = vectors[lane, 0], settings.rates[lane] * factor
            kept = 1 - rate * settings.weight_decay
            if batch_size > 1:
                _move(J, kept, rate / batch_size, settings.variances, work.batch_sums[lane])
                clear(work.batch_sums[lane])
            else:
                _move(J, kept, rate * work.f[lane], settings.variances, x)
            if settings.averages_steps:
                _add_to_averages(vectors[lane], work.averaging[lane])
    return 0


@helper()
def _move(J: Array, kept: float, factor: float, variances: Array, direction: Array) -> None:
    """Set J to kept·J + factor·λ·direction, component by component."""
    for i in range(len(J)):
        J[i] = kept * J[i] + factor * variances[i] * direction[i]


@inline
def _add_to_averages(vectors: Array, averaging: Array) -> None:
    """Add the student, who is the first vector, to each average that is under way."""
    for row in range(len(vectors)):
        ratio, weight = averaging[row, 0], averaging[row, 1]
        if weight != 0:
            combine(vectors[row], ratio, weight, vectors[0])
