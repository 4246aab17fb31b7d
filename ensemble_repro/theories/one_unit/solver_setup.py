"""Setting up the equations of one student for each way of learning in a batch.

A system is one such set of equations, and `index` is its number. Adding `zeros` repeats a number
for every system. The student is origin + e^L·(m + ξ), with m among the teachers and |m + ξ| = 1.
A state holds L at LOG_SCALE, ξ·ξ at SCATTER, and m from MEAN on; equations.py explains them all.
"""

import math
from functools import partial

import numpy as np

from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.rules.from_formula import FormulaRule
from ensemble_repro.learning.teachers import TeacherBasis
from ensemble_repro.theories.ode.learners import Learners
from ensemble_repro.theories.ode.solver import DivergedError, Equations, System, compiled_rates
from ensemble_repro.theories.one_unit import equations
from ensemble_repro.theories.one_unit.equations import LOG_MEMORY, LOG_SCALE, MEAN, SCATTER, UNIQUE
from ensemble_repro.theories.typed_rule import averages, integrand, syntax

# The rates of a formula come from a quadrature, and are less exact.
NAMED_TOLERANCE, FORMULA_TOLERANCE = 1e-12, 1e-8
# The absolute tolerances of a logarithm, of ξ·ξ and of m, in units of the relative one.
LOG_ATOL, SCATTER_ATOL, MEAN_ATOL = 0.1, 1e-16, 0.01
# The least distance or angle from the teacher that those tolerances resolve.
NAMED_RESOLUTION, FORMULA_RESOLUTION = 1e-12, 1e-10
LOG_AT_ORIGIN = math.log(FORMULA_RESOLUTION)  # below this L, a student has reached its origin
# A student of no length has no direction, so it starts from where it is after this time.
FIRST_INSTANT = 1e-16
# A student whose steps would outgrow any length has diverged once the logarithm of its length
# grows at this rate, or once steps of this size defeat the quadrature.
RUNAWAY_RATE, HUGE_STEP = 1e9, 1e50
FAR_LONGER = 1e12  # a step outgrows a student if it is so many times as long
DIVERGED_LOG = 1e3  # e to this power is beyond any float


def is_centred(ensemble: Ensemble) -> bool:
    """Tell whether the origin is at the teachers, as it is for a linear student's rule of v − u."""
    rule = ensemble.rule
    if not isinstance(rule, FormulaRule):
        return ensemble.is_least_squares
    needs_more = rule.needs_length or rule.needs_cosine or not ensemble.teachers.are_alike
    needs_only_error = syntax.needs_only_error(rule.formula.tree)
    return ensemble.machine.is_linear and needs_only_error and not needs_more


def _rates(ensemble: Ensemble) -> equations.Rates:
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


def _teachers_of(learning: Ensemble, zeros: Array) -> TeacherBasis:
    """Describe each system's teachers: as one kind if their mean is enough, else each apart."""
    act_as_one = learning.teachers.are_alike or is_centred(learning)
    basis = learning.teachers.basis(each_apart=not act_as_one)
    return TeacherBasis(basis.means + zeros, basis.spread + zeros, basis.noise + zeros)


class Students:
    """The systems of a batch. Arrays end in the system, and vectors are on the teachers' axes."""

    def __init__(self, ensemble: Ensemble) -> None:
        """Choose the origin and the axes, compile the equations, and find the first states."""
        self.learners = Learners(ensemble, batches.size_of(ensemble))
        learning, zeros = self.learners.ensemble, np.zeros(self.learners.count)
        teachers = _teachers_of(learning, zeros)
        self.mean_teacher = teachers.means.mean(axis=1)  # over the kinds, which leaves the axes
        self.size = MEAN + len(self.mean_teacher)  # of a state
        self.origin, self._rotation = np.zeros(self.mean_teacher.shape), zeros
        if is_centred(learning):
            self.origin = self.mean_teacher / (1 + learning.weight_decay)
        elif learning.teachers.are_alike:
            # Rotate the first axis onto the mean teacher, so that a small angle to it keeps its
            # digits. Each teacher has the length 1, so |mean teacher|² + spread = 1.
            self._rotation = np.arctan2(self.mean_teacher[1], self.mean_teacher[0])
            teachers.means[0], teachers.means[1] = np.sqrt(1 - teachers.spread), 0.0
        self._settings = self._settings_of(teachers)
        self._rates = compiled_rates(_rates(learning), (self._settings[0], np.zeros(1)))
        self.start, self.starts_at_origin = self._first_states()
        self.is_stuck = self._step_off_origin()  # which also sets L in `start`

    def system(self, index: int) -> System:
        return self._system(index, self._settings[index], 0.0, self.start[:, index].copy())

    def summing_system(self, index: int, time: float, state: Array, decay: float) -> System:
        """Make the system that goes on from a state, and sums the student with a fading memory."""
        setting = self._settings[index]._replace(sum_decay=decay)
        student_and_sum = np.append(state, np.zeros(len(state)))
        return self._system(index, setting, time, student_and_sum)

    def on_teachers_axes(self, mean: Array, systems: Array) -> Array:
        """Turn an m, as [axis, ..., point], back from the axes of the equations."""
        return _rotated(mean, self._rotation[systems])

    def stays_orthogonal(self) -> Array:
        """Tell which students start with no part along the teachers, and at first gain none."""
        is_orthogonal = np.all(self.start[MEAN:] == 0, axis=0) & ~self.is_stuck
        for index in np.flatnonzero(is_orthogonal).tolist():
            rates = self._rates_at(index, self.start[:, index])
            is_orthogonal[index] = np.all(rates[MEAN:] == 0)
        return np.asarray(is_orthogonal)

    def _settings_of(self, teachers: TeacherBasis) -> list[equations.Setting]:
        """Gather each system's constants. The teachers' arrays are [..., system]."""
        learning, zeros = self.learners.ensemble, np.zeros(self.learners.count)
        constants = [each + zeros for each in learning.rule_constants]
        noise, decay = learning.student_noise + zeros, learning.weight_decay + zeros
        # Students who share their examples differ only by a random start or by their noise.
        has_randomness = (learning.start.scatter()[0] > 0) | (noise > 0)
        differ = has_randomness & (learning.students > 1) & (not learning.own_examples)
        settings, formula, is_rough = [], None, learning.theory_tolerance > 0
        for index in range(self.learners.count):
            if isinstance(learning.rule, FormulaRule):
                values = [each[index] for each in constants]
                formula = integrand.integrand_of(learning.rule, values, is_rough)
            setting = equations.Setting(
                student_noise=noise[index],
                weight_decay=decay[index],
                teacher_means=teachers.means[..., index].T.copy(),
                teacher_spreads=teachers.spread[:, index].copy(),
                teacher_noises=teachers.noise[:, index].copy(),
                students_differ=bool(differ[index]),
                sum_decay=0.0,
                formula=formula,
            )
            settings.append(setting)
        return settings

    def _rates_at(self, index: int, state: Array) -> Array:
        """Compute the rates at η = 1. They are NaN where a formula fails."""
        return self._rates(state.copy(), 1.0, self._settings[index], np.zeros(len(state)))

    def _system(self, index: int, setting: equations.Setting, time: float, state: Array) -> System:
        """Give a system's equations their tolerances, and start them from this time and state."""
        learning, sizes = self.learners.ensemble, np.full(self.size, MEAN_ATOL)
        sizes[[LOG_SCALE, LOG_MEMORY]], sizes[[SCATTER, UNIQUE]] = LOG_ATOL, SCATTER_ATOL
        saturation = np.full(self.size, math.inf)  # beyond which a variable acts on no rate
        saturation[LOG_SCALE], saturation[LOG_MEMORY] = equations.LARGEST_LOG_SCALE, 0.0
        if len(state) > self.size:  # a sum over time follows, with variables like the student's
            sizes, saturation = np.tile(sizes, 2), np.tile(saturation, 2)
        rates, tolerance, pace = self._rates, NAMED_TOLERANCE, 1.0
        if isinstance(learning.rule, FormulaRule):
            rates, tolerance = partial(self._guarded, learning.rule), FORMULA_TOLERANCE
            # A small factor in a formula, as in 0.01*(v - u), slows it as a low rate does.
            fastest_rate = abs(self._rates_at(index, state)).max()
            pace = max(min(1.0, fastest_rate), 1e-15)
        tolerance = max(tolerance, learning.theory_tolerance)
        arguments = setting, np.zeros(len(state))  # the second is where the rates are written
        found = Equations(rates, arguments, tolerance, tolerance * sizes, sizes, saturation)
        if isinstance(learning.rule, FormulaRule) and is_centred(learning):
            found = found._replace(has_ended=lambda state: state[LOG_SCALE] < LOG_AT_ORIGIN)
        system = self.learners.system(index, found, time, state)
        return system._replace(slowest_time=system.slowest_time / pace**2)

    def _first_states(self) -> tuple[Array, Array]:
        """Return the first states as [variable, system], and which students are at the origin."""
        start, vector = self.learners.ensemble.start, np.zeros(self.origin.shape)
        vector[0] = start.along()[0] + start.perturbation  # axis 0 is the true teacher
        mean, scatter = _rotated(vector - self.origin, -self._rotation), start.scatter()[0]
        squared_length = scatter + np.square(mean).sum(axis=0)
        is_at_origin = squared_length == 0
        squared_length[is_at_origin] = 1.0  # until `_step_off_origin` gives them a length
        state = np.zeros((self.size, self.learners.count))
        state[LOG_SCALE] = np.log(squared_length) / 2
        state[MEAN:] = mean / np.sqrt(squared_length)
        state[SCATTER] = np.where(is_at_origin, 1.0, scatter / squared_length)
        differ = [setting.students_differ for setting in self._settings]
        # Following the unique part down to 0 takes many steps, so it is left out where it can be.
        state[UNIQUE] = np.where(differ, scatter / squared_length, 0.0)
        return state, is_at_origin

    def _step_off_origin(self) -> Array:
        """Set L in `start` for the students at the origin. Return which of them never move."""
        eta = np.broadcast_to(self.learners.ensemble.eta, self.learners.count)
        is_stuck = np.zeros(self.learners.count, dtype=bool)
        for index in np.flatnonzero(self.starts_at_origin).tolist():
            # At first a student only diffuses, so l² = η²·⟨f²⟩·t.
            length = abs(eta[index]) * math.sqrt(FIRST_INSTANT * self._first_variance(index))
            is_stuck[index] = length == 0
            self.start[LOG_SCALE, index] = 0.0 if is_stuck[index] else math.log(length)
        return is_stuck

    def _first_variance(self, index: int) -> float:
        """Compute ⟨f²⟩ at the origin, where the rate of LOG_MEMORY is −⟨f²⟩/(2·e^2L)."""
        state = np.zeros(self.size)
        state[LOG_SCALE], state[SCATTER] = -math.inf, 1.0
        rate = self._rates_at(index, state)[LOG_MEMORY]
        least_L = -equations.LARGEST_LOG_SCALE  # which the equations take in place of −∞
        return float(-2 * rate * math.exp(2 * least_L))

    def _guarded(
        self, rule: FormulaRule, state: Array, eta: float, setting: equations.Setting, out: Array
    ) -> Array:
        """Compute a formula's rates. Raise if the student diverges or an integral fails."""
        self._rates(state, eta, setting, out)
        if out[LOG_SCALE] < RUNAWAY_RATE or not np.isfinite(state).all():
            return out  # the usual case, or an overflow, from which the solver itself goes back
        largest_f, v, u = setting.formula.largest  # of the steps just averaged
        l, R = setting.formula.values[[integrand.LENGTH, integrand.COSINE]]
        has_failed = math.isnan(out[LOG_SCALE])  # or else L is running away
        failed_at_small_steps = has_failed and not largest_f > HUGE_STEP
        is_long = state[LOG_SCALE] > 0
        if is_long and not failed_at_small_steps and self._outgrows_any_length(state, setting):
            # It is then longer than a float, and has forgotten everything. So has any sum of it.
            final = np.zeros(self.size)
            final[LOG_SCALE], final[LOG_MEMORY], final[SCATTER] = DIVERGED_LOG, -DIVERGED_LOG, 1.0
            raise DivergedError(np.resize(final, len(state)))
        if has_failed:
            raise integrand.refusal(rule, largest_f, (v, u, l, R))
        return out

    def _outgrows_any_length(self, state: Array, setting: equations.Setting) -> bool:
        """Tell whether the student, stretched to the greatest length, takes far longer steps."""
        stretched, greatest_length = state.copy(), math.exp(equations.LARGEST_LOG_SCALE)
        stretched[LOG_SCALE] = equations.LARGEST_LOG_SCALE
        # The rates are not needed, but computing them tries the step f on all likely examples.
        self._rates(stretched, 1.0, setting, np.zeros(len(state)))
        largest_f = float(setting.formula.largest[integrand.SIZE])  # among those examples
        return largest_f > FAR_LONGER * greatest_length


def _rotated(vectors: Array, angle: Real) -> Array:
    """Rotate vectors, as [axis, ...], from the first axis towards the second."""
    if not np.any(angle):  # as it always is if there are more than two axes
        return vectors
    cosine, sine = np.cos(angle), np.sin(angle)
    x, y = vectors[:2]
    return np.array([cosine * x - sine * y, sine * x + cosine * y])
