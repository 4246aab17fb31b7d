"""Setting up the equations of one student for each way of learning in a batch."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.rules.from_formula import FormulaRule
from ensemble_repro.theories.ode.learners import Learners
from ensemble_repro.theories.ode.solver import DivergedError, Equations, System, compiled_rates
from ensemble_repro.theories.one_unit import equations
from ensemble_repro.theories.one_unit.equations import (
    LARGEST_LOG_SCALE,
    LOG_MEMORY,
    LOG_SCALE,
    MEAN,
    OWN,
    SCATTER,
    Rates,
    Setting,
)
from ensemble_repro.theories.teacher_basis import teacher_basis
from ensemble_repro.theories.typed_rule import averages, integrand, syntax

# The rates of a formula come from a quadrature, and are less exact.
NAMED_TOLERANCE, FORMULA_TOLERANCE = 1e-12, 1e-8
# The absolute tolerances of a logarithm, of ξ·ξ and of m, in units of the relative one.
LOG_ATOL, SCATTER_ATOL, MEAN_ATOL = 0.1, 1e-16, 0.01
# The least distance or angle from the teacher that those tolerances resolve.
NAMED_RESOLUTION, FORMULA_RESOLUTION = 1e-12, 1e-10
# A student of no length has no direction, so it starts from where it is after this time.
FIRST_INSTANT = 1e-16
# A student whose steps would outgrow any length has diverged once the logarithm of its length
# grows at this rate, or once steps of this size defeat the quadrature.
RUNAWAY_RATE, HUGE_STEP = 1e9, 1e50


def is_centred(ensemble: Ensemble) -> bool:
    """Tell whether the student is measured from its teachers: a linear one, by a rule of v − u."""
    rule = ensemble.rule
    if not isinstance(rule, FormulaRule):
        return ensemble.is_least_squares
    needs_more = rule.needs_length or rule.needs_cosine or not ensemble.teachers.are_alike
    is_of_error = syntax.needs_only_error(rule.formula.tree)
    return ensemble.machine.is_linear and is_of_error and not needs_more


def resolution(ensemble: Ensemble) -> float:
    if isinstance(ensemble.rule, FormulaRule):
        return FORMULA_RESOLUTION
    return 0.0 if ensemble.is_least_squares else NAMED_RESOLUTION


def _rates(ensemble: Ensemble) -> Rates:
    """Choose the quickest equations that serve the rule."""
    rule = ensemble.rule
    if ensemble.is_least_squares:
        return equations.centred_rates(equations.least_squares)
    if not isinstance(rule, FormulaRule):
        return equations.named_rates(rule)
    if is_centred(ensemble):
        return equations.centred_rates(averages.of_deviation)
    if syntax.needs_only_error(rule.formula.tree):
        return equations.general_rates(averages.of_error)
    if syntax.needs_only_sign_of_v(rule.formula.tree):
        return equations.general_rates(averages.of_margin)
    return equations.general_rates(averages.over_plane)


class Students:
    """The systems of a batch. Arrays end in the system, and vectors are on the teachers' axes."""

    def __init__(self, ensemble: Ensemble) -> None:
        self.learners = Learners(ensemble, batches.size_of(ensemble))
        learning, zeros = self.learners.ensemble, np.zeros(self.learners.count)
        self._is_centred, are_alike = is_centred(learning), learning.teachers.are_alike
        basis = teacher_basis(learning.teachers, each_apart=not (are_alike or self._is_centred))
        means, self._turn = basis.means + zeros, zeros
        self.mean_teacher, self.size = means.mean(axis=1), MEAN + len(means)
        self.origin = np.zeros(self.mean_teacher.shape)
        if self._is_centred:
            self.origin = self.mean_teacher / (1 + learning.weight_decay)
        elif are_alike:
            # The equations' first axis is then along the teachers, so that a small angle to them
            # is a small number, and not the difference of two large ones.
            self._turn = np.arctan2(means[1, 0], means[0, 0])
            means[0], means[1] = np.sqrt(1 - basis.spread), 0.0
        # Students who start alike, and have the same examples and no noise, never part.
        can_part = (learning.start.scatter()[0] > 0) | (learning.student_noise > 0)
        differ = can_part & (learning.students > 1) & (not learning.own_examples)
        self._differ = np.broadcast_to(differ, zeros.shape)
        self._settings = list(self._settings_of(means, basis.spread + zeros, basis.noise + zeros))
        self._rates = compiled_rates(_rates(learning), (self._settings[0], np.zeros(1)))
        self.start, self.is_empty, self.is_stuck = self._start()

    def system(self, index: int) -> System:
        return self._system(index, self._settings[index], 0.0, self.start[:, index].copy())

    def summing_system(self, index: int, time: float, state: Array, decay: float) -> System:
        """Make the system that goes on from a state, and sums the student with a fading memory."""
        longer = np.append(state, np.zeros(len(state)))
        return self._system(index, self._settings[index]._replace(sum_decay=decay), time, longer)

    def on_teachers_axes(self, mean: Array, systems: Array) -> Array:
        """Turn an m, as [axis, ..., point], back from the axes of the equations."""
        return _turned(mean, self._turn[systems])

    def stays_orthogonal(self) -> Array:
        """Tell which students start with no part along the teachers, and at first gain none."""
        is_orthogonal = ~self.start[MEAN:].any(axis=0) & ~self.is_stuck
        for index in np.flatnonzero(is_orthogonal).tolist():
            is_orthogonal[index] = not self._rates_at(index, self.start[:, index])[MEAN:].any()
        return np.asarray(is_orthogonal)

    def _settings_of(self, means: Array, spreads: Array, noises: Array) -> Iterator[Setting]:
        learning, zeros = self.learners.ensemble, np.zeros(self.learners.count)
        constants = np.reshape([each + zeros for each in learning.rule_constants], (-1, len(zeros)))
        noise, decay = learning.student_noise + zeros, learning.weight_decay + zeros
        formula, is_rough = None, learning.theory_tolerance > 0
        for index in range(len(zeros)):
            if isinstance(learning.rule, FormulaRule):
                formula = integrand.integrand_of(learning.rule, constants[:, index], is_rough)
            yield Setting(
                student_noise=noise[index],
                weight_decay=decay[index],
                teacher_means=means[..., index].T.copy(),
                teacher_spreads=spreads[:, index].copy(),
                teacher_noises=noises[:, index].copy(),
                students_differ=bool(self._differ[index]),
                sum_decay=0.0,
                formula=formula,
            )

    def _rates_at(self, index: int, state: Array) -> Array:
        """Compute the rates at η = 1. They are NaN where a formula fails."""
        return self._rates(state.copy(), 1.0, self._settings[index], np.zeros(len(state)))

    def _system(self, index: int, setting: Setting, time: float, state: Array) -> System:
        learning, sizes = self.learners.ensemble, np.full(self.size, MEAN_ATOL)
        sizes[:MEAN] = LOG_ATOL, LOG_ATOL, SCATTER_ATOL, SCATTER_ATOL
        saturation = np.full(self.size, math.inf)
        saturation[LOG_SCALE], saturation[LOG_MEMORY] = LARGEST_LOG_SCALE, 0.0
        if len(state) > self.size:  # the sum's variables are like the student's
            sizes, saturation = np.tile(sizes, 2), np.tile(saturation, 2)
        rates, tolerance, pace = self._rates, NAMED_TOLERANCE, 1.0
        if isinstance(learning.rule, FormulaRule):
            rates, tolerance = partial(_guarded, learning.rule, self._rates), FORMULA_TOLERANCE
            # A formula may have a small factor of its own, which acts as a low rate does.
            pace = max(min(1.0, abs(self._rates_at(index, state)).max()), 1e-15)
        tolerance = max(tolerance, learning.theory_tolerance)
        arguments = setting, np.zeros(len(state))
        found = Equations(rates, arguments, tolerance, tolerance * sizes, sizes, saturation)
        if isinstance(learning.rule, FormulaRule) and self._is_centred:
            found = found._replace(has_ended=_is_at_origin)
        system = self.learners.system(index, found, time, state)
        return system._replace(slowest=system.slowest / pace**2)

    def _start(self) -> tuple[Array, Array, Array]:
        """Return the first states, which of them are at the origin, and which stay there."""
        learning, count = self.learners.ensemble, self.learners.count
        state = np.zeros((self.size, count))
        along = learning.start.along() + learning.start.perturbation
        state[MEAN:] = _turned(np.eye(len(self.origin), 1) * along - self.origin, -self._turn)
        state[SCATTER] = learning.start.scatter()[0]
        # Following an own part down to nothing takes many steps, so only those who need it have it.
        state[OWN] = np.where(self._differ, state[SCATTER], 0.0)
        square = state[SCATTER] + np.square(state[MEAN:]).sum(axis=0)
        is_empty, is_stuck = square == 0, np.zeros(count, dtype=bool)
        square[is_empty] = 1.0
        state[SCATTER:MEAN] /= square
        state[MEAN:] /= np.sqrt(square)
        state[SCATTER, is_empty], state[LOG_SCALE] = 1.0, np.log(square) / 2
        eta = np.broadcast_to(learning.eta, count)
        for index in np.flatnonzero(is_empty).tolist():
            first_length = abs(eta[index]) * math.sqrt(FIRST_INSTANT * self._first_variance(index))
            is_stuck[index] = first_length == 0
            state[LOG_SCALE, index] = math.log(first_length) if first_length != 0 else 0.0
        return state, is_empty, is_stuck

    def _first_variance(self, index: int) -> float:
        """Compute ⟨f²⟩ at the origin itself. With m = 0, only that dilutes the memory."""
        state = np.zeros(self.size)
        state[LOG_SCALE], state[SCATTER] = -math.inf, 1.0
        dilution = -self._rates_at(index, state)[LOG_MEMORY]
        return float(2 * dilution * math.exp(-2 * LARGEST_LOG_SCALE))


def _guarded(
    rule: FormulaRule, rates: Rates, state: Array, eta: float, setting: Setting, out: Array
) -> Array:
    """Compute a formula's rates, but stop where the student diverges or the quadrature fails."""
    rates(state, eta, setting, out)
    if out[LOG_SCALE] < RUNAWAY_RATE or not np.isfinite(state).all():
        return out
    (f, v, u), (l, R) = setting.formula.largest, setting.formula.values[:2]
    has_failed = math.isnan(out[LOG_SCALE])
    if state[LOG_SCALE] > 0 and (f > HUGE_STEP or not has_failed):
        # It has diverged if the longest of students takes steps that are far longer still.
        longest = np.append(LARGEST_LOG_SCALE, state[1:])
        rates(longest, 1.0, setting, np.zeros(len(state)))
        if setting.formula.largest[0] > 1e12 * math.exp(LARGEST_LOG_SCALE):
            # It is then longer than a float, and has forgotten everything. So has any sum of it.
            final = np.zeros(MEAN + setting.teacher_means.shape[1])
            final[LOG_SCALE], final[LOG_MEMORY], final[SCATTER] = 1e3, -1e3, 1.0
            raise DivergedError(np.resize(final, len(state)))
    if has_failed:
        raise integrand.refusal(rule, f, (v, u, l, R))
    return out


def _is_at_origin(state: Array) -> bool:
    return bool(state[LOG_SCALE] < math.log(FORMULA_RESOLUTION))


def _turned(vectors: Array, angle: Real) -> Array:
    """Rotate vectors, as [axis, ...], in the plane of the first two axes."""
    if not np.any(angle):
        return vectors
    cosine, sine = np.cos(angle), np.sin(angle)
    return np.array(
        [cosine * vectors[0] - sine * vectors[1], sine * vectors[0] + cosine * vectors[1]]
    )
