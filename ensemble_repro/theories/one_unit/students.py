"""Setting up the equations of one student for each way of learning in a batch."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.rules.base import Averages, Rule
from ensemble_repro.learning.rules.from_formula import FormulaRule
from ensemble_repro.theories.ode.learners import Learners
from ensemble_repro.theories.ode.solver import Equations, System
from ensemble_repro.theories.one_unit import equations
from ensemble_repro.theories.one_unit.equations import (
    LARGEST_LOG_SCALE,
    LOG_MEMORY,
    LOG_SCALE,
    MEAN,
    OWN,
    RULE_CONSTANTS,
    SCATTER,
    STUDENTS_DIFFER,
    SUM_DECAY,
    SUM_LOG_SCALE,
    SUM_MEAN,
    TEACHER_NOISE,
    FullAverages,
)
from ensemble_repro.theories.teacher_basis import teacher_basis
from ensemble_repro.theories.typed_rule import formula_averages
from ensemble_repro.theories.typed_rule.average_table import scratch_with_table
from ensemble_repro.theories.typed_rule.quadrature import SCRATCH_SIZE

STUDENT_TOLERANCE = 1e-12
# The rates of a formula come from a quadrature, and are slower and less exact. Their solver gives
# up sooner, except under a schedule, through which it goes without a pause.
FORMULA_TOLERANCE, FORMULA_STEPS = 1e-8, 2_000
# The absolute tolerances of a logarithm, of ξ·ξ and of m, in units of the relative one.
LOG_ATOL, SCATTER_ATOL, MEAN_ATOL = 0.1, 1e-16, 0.01
# A student of no length has no direction, so it starts from where it is after this time.
FIRST_INSTANT = 1e-16


class Students:
    """The systems of a batch. Arrays end in the system, and vectors are on the teachers' axes."""

    def __init__(self, ensemble: Ensemble, size: int) -> None:
        self.learners = Learners(ensemble, size)
        learning, zeros = self.learners.ensemble, np.zeros(self.learners.count)
        each_apart = not (learning.teachers.are_alike or learning.is_least_squares)
        basis = teacher_basis(learning.teachers, each_apart)
        self.mean_teacher = basis.means.mean(axis=1) + zeros
        self.origin, self.size = np.zeros(self.mean_teacher.shape), MEAN + len(basis.means)
        if learning.is_least_squares:
            self.origin = self.mean_teacher / (1 + learning.weight_decay)
        # The equations' first axis is along the teachers if they are of one kind. A small angle
        # to them is then a small number, and not the difference of two large ones.
        self._turn, means = zeros, basis.means + zeros
        if not (each_apart or learning.is_least_squares):
            self._turn = np.arctan2(means[1, 0], means[0, 0])
            means = np.array([np.sqrt(1 - basis.spread + zeros), np.zeros(means[1].shape)])
        self._teachers = np.array([basis.spread + zeros, basis.noise + zeros, *means]).T.copy()
        # Students who start alike, and have the same examples and no noise, never part.
        can_part = (learning.start.scatter()[0] > 0) | (learning.student_noise > 0)
        part = can_part & (learning.students > 1) & (not learning.own_examples)
        numbers = learning.student_noise, learning.weight_decay, part, 0.0, *learning.rule_constants
        self._numbers = np.array([each + zeros for each in numbers]).T.copy()
        self._alone = self._equations(self.size)
        self._with_sum = self._equations(self.size_with_sum)
        self.start, self.is_empty, self.is_stuck = self._start()

    @property
    def size_with_sum(self) -> int:
        return self.size + SUM_MEAN + len(self.origin)

    def system(self, index: int) -> System:
        state = self.start[:, index].copy()
        return self.learners.system(index, self._equations_of(index), 0.0, state)

    def summing_system(self, index: int, time: float, state: Array, decay: float) -> System:
        """Make the system that goes on from a state, and sums the student with a fading memory."""
        numbers = self._numbers[index].copy()
        numbers[SUM_DECAY] = decay
        scratch, out = self._scratch(index), np.zeros(self.size_with_sum)
        arguments = numbers, self._teachers[index], scratch, out
        longer = np.append(state, np.zeros(self.size_with_sum - self.size))
        return self.learners.system(
            index, self._with_sum._replace(arguments=arguments), time, longer
        )

    def on_teachers_axes(self, mean: Array, systems: Array) -> Array:
        """Turn an m, as [axis, ..., point], back from the axes of the equations."""
        return _turned(mean, self._turn[systems])

    def _equations_of(self, index: int) -> Equations:
        scratch, out = self._scratch(index), np.zeros(self.size)
        arguments = self._numbers[index], self._teachers[index], scratch, out
        return self._alone._replace(arguments=arguments)

    def _scratch(self, index: int) -> Array:
        """Make room for a formula's quadrature, with a table if s_u and θ are all that change."""
        learning = self.learners.ensemble
        rule = learning.rule
        # A table that serves one system alone costs more than it saves.
        is_shared = np.ndim(learning.eta) > 0 or not any(map(np.ndim, learning.rule_constants))
        if (
            isinstance(rule, FormulaRule)
            and is_shared
            and not (rule.needs_length or rule.needs_cosine)
        ):
            noise, *other_noises = set(self._teachers[index, :, TEACHER_NOISE].tolist())
            if not other_noises:
                constants = self._numbers[index, RULE_CONSTANTS:].tolist()
                return scratch_with_table((rule, noise, *constants))
        return np.zeros(SCRATCH_SIZE)

    def _equations(self, size: int) -> Equations:
        """Make the equations of the first system, for a state of this size."""
        from ensemble_repro.compiling import compiled

        learning, axes = self.learners.ensemble, len(self.origin)
        rule, tolerance = learning.rule, max(STUDENT_TOLERANCE, learning.theory_tolerance)
        rates: Callable[..., Array] = equations.least_squares_rates
        if isinstance(rule, FormulaRule):
            rates = equations.rates_of(rule, formula_averages.averages_of(rule))
        elif not learning.is_least_squares:
            rates = equations.rates_of(rule, _closed_averages(rule))
        arguments = self._numbers[0], self._teachers[0], np.zeros(0), np.zeros(size)
        # Releasing the interpreter's lock pays only where a call takes longer than that does.
        is_slow = isinstance(rule, FormulaRule)
        rates = compiled(rates, np.zeros(size), 1.0, *arguments, nogil=is_slow, fastmath=False)
        of_vector = [SCATTER_ATOL, SCATTER_ATOL, *[MEAN_ATOL] * axes]
        relative_atol = np.array([LOG_ATOL, LOG_ATOL, *of_vector, LOG_ATOL, *of_vector][:size])
        saturation = np.full(size, math.inf)
        saturation[LOG_SCALE], saturation[LOG_MEMORY] = LARGEST_LOG_SCALE, 0.0
        if size > self.size:
            saturation[self.size + SUM_LOG_SCALE] = LARGEST_LOG_SCALE
        if not isinstance(rule, FormulaRule):
            return Equations(rates, arguments, tolerance, tolerance * relative_atol, saturation)
        rates, tolerance = formula_averages.refusing(rule, rates), max(tolerance, FORMULA_TOLERANCE)
        found = Equations(rates, arguments, tolerance, tolerance * relative_atol, saturation)
        if learning.schedule.is_constant or learning.theory_tolerance:  # a scan tries wild rates
            return found._replace(most_steps=FORMULA_STEPS)
        return found

    def _start(self) -> tuple[Array, Array, Array]:
        """Return the first states, which of them are at the origin, and which stay there."""
        start, count = self.learners.ensemble.start, self.learners.count
        state = np.zeros((self.size, count))
        state[MEAN:] = _turned(
            np.eye(len(self.origin), 1) * start.along() - self.origin, -self._turn
        )
        state[SCATTER] = start.scatter()[0]
        # Following an own part down to nothing takes many steps, so only those who need it have it.
        state[OWN] = np.where(self._numbers[:, STUDENTS_DIFFER], state[SCATTER], 0.0)
        square = state[SCATTER] + np.square(state[MEAN:]).sum(axis=0)
        is_empty, is_stuck = square == 0, np.zeros(count, dtype=bool)
        square[is_empty] = 1.0
        state[SCATTER:MEAN] /= square
        state[MEAN:] /= np.sqrt(square)
        state[SCATTER, is_empty], state[LOG_SCALE] = 1.0, np.log(square) / 2
        eta = self.learners.ensemble.eta + np.zeros(count)
        for index in np.flatnonzero(is_empty).tolist():
            variance = self._variance_at_origin(index, state[:, index].copy())
            is_stuck[index] = variance < 1e-200 or eta[index] == 0
            if not is_stuck[index]:
                log_deviation = math.log(FIRST_INSTANT * variance) / 2
                state[LOG_SCALE, index] = log_deviation + math.log(abs(eta[index]))
        return state, is_empty, is_stuck

    def _variance_at_origin(self, index: int, state: Array) -> float:
        """Compute ⟨f²⟩ for a student of no length. With m = 0, only that dilutes its memory."""
        state[LOG_SCALE] = -LARGEST_LOG_SCALE
        rates = self._equations_of(index).at(state, 1.0)
        return float(-2 * rates[LOG_MEMORY] * math.exp(-2 * LARGEST_LOG_SCALE))


def _turned(vectors: Array, angle: Real) -> Array:
    """Rotate vectors, as [axis, ...], in the plane of the first two axes."""
    if not np.any(angle):
        return vectors
    cosine, sine = np.cos(angle), np.sin(angle)
    return np.array(
        [cosine * vectors[0] - sine * vectors[1], sine * vectors[0] + cosine * vectors[1]]
    )


@cache
def _closed_averages(rule: Rule) -> FullAverages:
    closed = rule.averages
    assert closed

    def averages(
        s_v: float, s_u: float, theta: float, l: float, R: float, constants: Array, scratch: Array
    ) -> Averages:
        return closed(s_v, s_u, theta)

    return averages
