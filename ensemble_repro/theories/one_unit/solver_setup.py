"""Setting up the equations of one student for each way of learning in a batch.

A system is one such set of equations, `index` is its number, and its `setting` holds its constants.
The student is origin + e^L·(m + ξ), with m in the teachers' span, ξ orthogonal, and |m + ξ| = 1.
A state holds L at LOG_SCALE, ln(share of the first ξ that is left) at LOG_MEMORY, ξ·ξ at SCATTER,
and m from MEAN on. A rule that is typed as a formula has an `integrand`, to average its step f.
"""

import math
from functools import cache

import numpy as np

from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning.batches import per_point, size_of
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
# Near 0, a logarithm, ξ·ξ and m are held to the tolerance as if they had these sizes.
LOG_SIZE, SCATTER_SIZE, MEAN_SIZE = 0.1, 1e-16, 0.01
# The least distance or angle from the teacher that those tolerances resolve.
NAMED_RESOLUTION, FORMULA_RESOLUTION = 1e-12, 1e-10
# A student of no length has no direction, so it starts from where it is after this time.
FIRST_INSTANT = 1e-16
# A student whose steps would outgrow any length has diverged once the logarithm of its length
# grows at this rate, or once steps of this size defeat the quadrature.
RUNAWAY_RATE, HUGE_STEP = 1e9, 1e50
FAR_LONGER = 1e12  # a step outgrows a student if it is so many times as long
DIVERGED_LOG = 1e3  # e to this power is beyond any float


def origin_is_at_teacher(ensemble: Ensemble) -> bool:
    """Tell whether we measure J from the teacher, as we do for a linear student's rule of v − u."""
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
        return equations.centred_rates(equations.least_squares)  # centred on the teacher
    if not isinstance(rule, FormulaRule):
        return equations.named_rates(rule)
    if origin_is_at_teacher(ensemble):
        return equations.centred_rates(averages.of_deviation)
    if syntax.needs_only_error(rule.formula.tree):
        return equations.general_rates(averages.of_error)
    if syntax.needs_only_sign_of_v(rule.formula.tree):
        return equations.general_rates(averages.of_margin)
    return equations.general_rates(averages.over_plane)


class Students:
    """The equations and first states of a batch's students. An array's last axis is the system."""

    def __init__(self, ensemble: Ensemble) -> None:
        """Choose the origin and the axes, compile the equations, and find the first states."""
        self.learners = Learners(ensemble, size_of(ensemble))  # points that learn alike are merged
        learning, count = self.learners.ensemble, self.learners.count  # one point for each system
        self._origin_is_at_teacher = origin_is_at_teacher(learning)
        # Write the teachers on orthonormal axes: only their mean if that will do, or else each one.
        mean_is_enough = learning.teachers.are_alike or self._origin_is_at_teacher
        basis = learning.teachers.basis(each_apart=not mean_is_enough)
        teachers = TeacherBasis(*(per_point(array, count) for array in basis))  # for every system
        self.mean_teacher = teachers.means.mean(axis=1)  # `means` is [axis, teacher, system]
        self.size = MEAN + len(self.mean_teacher)  # a state has MEAN scalars, then m's components
        self._settings = _settings_of(learning, self._choose_frame(teachers), count)
        example_arguments = self._settings[0], np.zeros(1)  # a setting, and an array for the rates
        self._rates = compiled_rates(_rates(learning), example_arguments)
        self.start = self._first_states()  # [variable, system]
        self.starts_at_origin = self.start[LOG_SCALE] == -math.inf
        self.is_stuck = np.zeros(count, dtype=bool)  # marks those that never leave the origin
        for index in np.flatnonzero(self.starts_at_origin).tolist():
            self._leave_origin(index)

    def _choose_frame(self, teachers: TeacherBasis) -> TeacherBasis:
        """Set `origin`, and the `angle` that the axes turn by. Return the teachers in that frame.

        The frame is fitted to the mean teacher B, so that a tiny error is not lost to rounding.
        """
        self.origin, self.angle = np.zeros(self.mean_teacher.shape), np.zeros(self.learners.count)
        if self._origin_is_at_teacher:  # as for a linear student whose step depends only on v − u
            decay = self.learners.ensemble.weight_decay
            self.origin = self.mean_teacher / (1 + decay)  # where the gradient rule's mean J ends
            return teachers._replace(means=teachers.means * (decay / (1 + decay)))  # B − origin
        if self.learners.ensemble.teachers.are_alike:  # turn the axes so that B = (|B|, 0)
            self.angle = np.arctan2(self.mean_teacher[1], self.mean_teacher[0])
            length = np.sqrt(1 - teachers.spread)  # |B|, as |B_k| = 1 and spread = |B_k − B|²
            return teachers._replace(means=np.array([length, 0 * length]))
        return teachers

    def _leave_origin(self, index: int) -> None:
        """Start a student of length 0 at the length l that it soon diffuses to: l² = η²·⟨f²⟩·t."""
        # Read ⟨f²⟩ off LOG_MEMORY, which falls at ⟨f²⟩/(2·e^2L), with L held at −LARGEST_LOG_SCALE.
        forgetting = -self._rates_at(self.start[:, index], self._settings[index])[LOG_MEMORY]
        f_squared = 2 * forgetting * math.exp(-equations.LARGEST_LOG_SCALE) ** 2
        length = abs(self.learners.etas[index]) * math.sqrt(f_squared * FIRST_INSTANT)
        self.is_stuck[index] = length == 0
        self.start[LOG_SCALE, index] = 0.0 if length == 0 else math.log(length)

    def system_at(self, row: int, point: int) -> System:
        """Return a point's system at t = 0. It is the same for each brother, so `row` is unused."""
        index = self.learners.of_point[point]
        return self.system(index, time=0.0, state=self.start[:, index].copy())

    def stays_orthogonal(self, index: int) -> bool:
        """Tell whether a student has no part along the teachers, and at first gains none."""
        state = self.start[:, index]
        if self.is_stuck[index] or state[MEAN:].any():
            return False
        return not self._rates_at(state, self._settings[index])[MEAN:].any()

    def _rates_at(self, state: Array, setting: equations.Setting) -> Array:
        """Compute the rates at η = 1. They are NaN where a formula fails."""
        return self._rates(state.copy(), 1.0, setting, np.zeros(len(state)))

    def system(self, index: int, time: float, state: Array, sum_decay: float = 0.0) -> System:
        """Give a system's equations their tolerances, and start them from this time and state."""
        # A state of double length also holds J's sum over time, which fades at the rate sum_decay.
        setting = self._settings[index]._replace(sum_decay=sum_decay)
        is_typed = setting.integrand is not None
        usual_tolerance = FORMULA_TOLERANCE if is_typed else NAMED_TOLERANCE
        tolerance = max(usual_tolerance, self.learners.ensemble.theory_tolerance)
        least_size, saturation = _sizes_and_saturations(self.size, copies=len(state) // self.size)
        its_equations = Equations(
            rates=self._checked_rates if is_typed else self._rates,
            arguments=(setting, np.zeros(len(state))),  # the rates are written into that array
            tolerance=tolerance,
            atol=tolerance * least_size,
            least_size=least_size,  # the size that each variable is taken to have near 0
            saturation=saturation,  # the size beyond which a logarithm affects no rate
            has_ended=_is_at_origin if is_typed and self._origin_is_at_teacher else None,
        )
        system = self.learners.system(index, its_equations, time, state)
        if not is_typed:
            return system
        # A small factor in a formula, as in 0.01*(v - u), slows it as a low η does.
        factor = max(min(1.0, abs(self._rates_at(state, setting)).max()), 1e-15)
        return system._replace(slowest_time=system.slowest_time / factor**2)

    def _first_states(self) -> Array:
        """Return the first states as [variable, system]. A student at the origin has L = −∞."""
        start, vector = self.learners.ensemble.start, np.zeros(self.origin.shape)  # [axis, system]
        vector[0] = start.along()[0] + start.perturbation  # J·A; `along` has a row for each unit
        mean = rotated(vector - self.origin, -self.angle)  # e^L·m, on the equations' own axes
        scatter = start.scatter()[0]  # e^2L·ξ·ξ, the squared length of the start's random part
        squared_length = scatter + np.square(mean).sum(axis=0)
        is_at_origin = squared_length == 0
        squared_length[is_at_origin] = 1.0  # to avoid dividing by 0
        state = np.zeros((self.size, self.learners.count))
        state[LOG_SCALE] = np.where(is_at_origin, -np.inf, np.log(squared_length) / 2)
        state[MEAN:] = mean / np.sqrt(squared_length)
        state[SCATTER] = np.where(is_at_origin, 1.0, scatter / squared_length)
        differ = [setting.students_differ for setting in self._settings]
        # UNIQUE is the part of ξ·ξ that other students do not share. At first that is all of it.
        state[UNIQUE] = np.where(differ, scatter / squared_length, 0.0)
        return state

    def _checked_rates(
        self, state: Array, eta: float, setting: equations.Setting, out: Array
    ) -> Array:
        """Compute a typed rule's rates. Raise if the student diverges or an integral fails."""
        growth = self._rates(state, eta, setting, out)[LOG_SCALE]
        has_failed, runs_away = math.isnan(growth), growth >= RUNAWAY_RATE
        if (has_failed or runs_away) and np.isfinite(state).all():  # the solver undoes overflows
            largest_f, example = integrand.largest_step(setting.integrand)  # of those just averaged
            if runs_away or largest_f > HUGE_STEP:
                self._raise_if_diverging(state, setting)
            if has_failed:
                raise integrand.refusal(self.learners.ensemble.rule, largest_f, example)
        return out

    def _raise_if_diverging(self, state: Array, setting: equations.Setting) -> None:
        """Raise if a long student, made as long as can be, would take steps far longer still."""
        stretched = state.copy()
        stretched[LOG_SCALE] = equations.LARGEST_LOG_SCALE
        self._rates_at(stretched, setting)  # which tries the step f on all likely examples
        largest_f, _ = integrand.largest_step(setting.integrand)
        if state[LOG_SCALE] > 0 and largest_f > FAR_LONGER * math.exp(stretched[LOG_SCALE]):
            # It ends too long for a float, and all scatter. So does its sum over time, if any.
            final = np.zeros(self.size)
            final[LOG_SCALE], final[LOG_MEMORY], final[SCATTER] = DIVERGED_LOG, -DIVERGED_LOG, 1.0
            raise DivergedError(np.tile(final, len(state) // self.size))


def _settings_of(learning: Ensemble, teachers: TeacherBasis, count: int) -> list[equations.Setting]:
    """Gather the constants of each of `count` systems. The teachers' arrays are [..., system]."""
    noise, decay = per_point(learning.student_noise, count), per_point(learning.weight_decay, count)
    # Students who share their examples differ only by a random start or by their noise.
    has_randomness = (learning.start.scatter()[0] > 0) | (noise > 0)
    differ = has_randomness & (learning.students > 1) & (not learning.own_examples)
    return [
        equations.Setting(
            student_noise=noise[index],
            weight_decay=decay[index],
            teacher_means=teachers.means[..., index].T.copy(),  # [kind of teacher, axis]
            teacher_spreads=teachers.spread[:, index].copy(),  # squared distances from those means
            teacher_noises=teachers.noise[:, index].copy(),
            students_differ=bool(differ[index]),
            integrand=integrand.integrand_of(learning, index),
        )
        for index in range(count)
    ]


@cache
def _sizes_and_saturations(size: int, copies: int) -> tuple[Array, Array]:
    """Give each variable's size near 0, and the size beyond which it no longer affects a rate."""
    sizes, saturations = np.full(size, MEAN_SIZE), np.full(size, math.inf)
    sizes[LOG_SCALE] = sizes[LOG_MEMORY] = LOG_SIZE
    sizes[SCATTER] = sizes[UNIQUE] = SCATTER_SIZE
    saturations[LOG_SCALE] = equations.LARGEST_LOG_SCALE
    saturations[LOG_MEMORY] = 0.0  # it acts on no rate, whatever its size
    return np.tile(sizes, copies), np.tile(saturations, copies)  # a second copy is J's sum in time


def _is_at_origin(state: Array) -> bool:
    return state[LOG_SCALE] < math.log(FORMULA_RESOLUTION)  # as near as the solver can tell


def rotated(vectors: Array, angle: Real) -> Array:
    """Rotate vectors, as [axis, ...], from the first axis towards the second."""
    if not np.any(angle):  # as it always is if there are more than two axes
        return vectors
    cosine, sine = np.cos(angle), np.sin(angle)
    x, y = vectors[:2]
    return np.array([cosine * x - sine * y, sine * x + cosine * y])
