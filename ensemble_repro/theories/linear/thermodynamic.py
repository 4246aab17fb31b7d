"""The papers' theory at N = ∞: T Eqs. 31–34 and E Eqs. 38–40. See docs/theory.md, "Closed forms".

A student is J = π + u·δ + ξ. It heads for the centre π, and u = e^(−η(1 + λ)t) is what is left of
its first deviation δ from there. Its scatter ξ is orthogonal to the teachers.
"""

import math
from functools import reduce

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.theories import members as combining
from ensemble_repro.theories.members import Combined, Members, kept_share
from ensemble_repro.theories.relaxation import build_up, combined_spread, convolved, decay, scaled
from ensemble_repro.theories.teacher_basis import teacher_basis


class Student:
    """A student under the gradient rule, at a constant η. Vectors are [axis, point]."""

    def __init__(self, ensemble: Ensemble) -> None:
        self.ensemble, eta = ensemble, ensemble.eta
        basis = teacher_basis(ensemble.teachers, each_apart=False)
        self.teacher = basis.means[:, 0]
        self.centre = self.teacher / (1 + ensemble.weight_decay)
        self.deviation = np.eye(2, 1) * ensemble.start.along() - self.centre
        self.forgetting = eta * (1 + ensemble.weight_decay)  # the rate at which u decays
        self.relaxation = eta * (2 * (1 + ensemble.weight_decay) - eta)  # and ξ·ξ
        # ξ·ξ is fed by η² times the squared error, whose terms are steady, in u, and in u².
        pull = self.teacher - self.centre
        self._steady_error = np.square(pull).sum(axis=0) + basis.spread[0] + basis.noise[0]
        self.source_in_u = -2 * eta**2 * (pull * self.deviation).sum(axis=0)
        self.deviation_square = np.square(self.deviation).sum(axis=0)

    def steady_source(self, students: Real) -> Array:
        error = self._steady_error + self.ensemble.student_noise / students
        return np.asarray(self.ensemble.eta**2 * error)

    def spread(self, time: Real, students: Real) -> Array:
        """Compute ξ·ξ for the mean of that many students. For inf, it is ξ·ξ′ of any two."""
        if self.ensemble.own_examples:
            return scaled(1 / students, self._scatter_on_shared_examples(time, 1))
        return self._scatter_on_shared_examples(time, students)

    def _scatter_on_shared_examples(self, time: Real, students: Real) -> Array:
        start, rate = self.ensemble.start.scatter()[0] / students, self.relaxation
        from_deviation = -self.deviation_square * np.expm1(scaled(-(self.ensemble.eta**2), time))
        scatter = scaled(start + from_deviation, decay(rate, time))
        scatter = scatter + scaled(self.steady_source(students), build_up(rate, time))
        if self.source_in_u.any():
            scatter = scatter + scaled(self.source_in_u, convolved(rate, self.forgetting, time))
        return np.where(np.isnan(scatter), np.inf, np.maximum(scatter, 0))

    def members(self, times: Array, gaps: Array) -> Members:
        """Describe the student at these times, as [time, point]."""
        own = scatter = self.spread(times, 1)
        if np.any(self.ensemble.students > 1):
            own = scatter - self.spread(times, math.inf)
        mean = scaled(self.deviation[:, None], decay(self.forgetting, times))
        return Members(self.teacher, self.centre, mean, scatter, own, decay(self.forgetting, gaps))


def check(ensemble: Ensemble) -> None:
    """Refuse infinitely many optimal weights, unless only their sum is left to choose."""
    brothers, R, q = ensemble.brothers, ensemble.teachers.mean_R, ensemble.teachers.mean_q
    if not brothers.is_optimal or brothers.count < math.inf:
        return
    diverges = (ensemble.eta < 0) | (ensemble.eta >= 2 * (1 + ensemble.weight_decay))
    has_two_directions = (ensemble.start.along() != 0) & ((q > R**2) | (R <= 0))
    for is_refused, case in (
        (brothers.window is not None, "up to a t_end"),
        (diverges, "at a rate that diverges"),
        (has_two_directions, "for a start that the teachers do not point along"),
    ):
        if np.any(is_refused):
            reason = f"infinitely many optimal weights are not known {case}"
            raise InputError(f"{reason}; give a finite number of brothers", "weights")


@np.errstate(all="ignore")
def members(ensemble: Ensemble) -> Members:
    return Student(ensemble).members(ensemble.brothers.times(), ensemble.brothers.gaps())


@np.errstate(all="ignore")
def overlaps(ensemble: Ensemble, weights: Array | None) -> Overlaps:
    """Compute the overlaps. `weights` is None for infinitely many brothers."""
    student, brothers = Student(ensemble), ensemble.brothers
    V = _endless_sum(student) if weights is None else _sum(student, weights)
    first, span = np.broadcast_arrays(*np.atleast_1d(brothers.start, brothers.span))
    if brothers.rounded_at is not None:
        first, span = brothers.times()[0], brothers.gaps().sum(axis=0)
    ends = student.members(np.array([first, first + span]), span[None])
    found = combining.overlaps(ensemble, ends, V, weights)
    has_diverged = np.isinf(found.l2_last)
    if not has_diverged.any():
        return found
    # Two diverging members still have a cosine, so give the overlaps of their unit vectors.
    return found._replace(
        Q=np.where(has_diverged, _cosine_of_diverging(student, span), found.Q),
        l2_first=np.where(has_diverged, 1.0, found.l2_first),
        l2_last=np.where(has_diverged, 1.0, found.l2_last),
    )


def _sum(student: Student, weights: Array) -> Combined:
    """Sum finitely many brothers with their weights (T Eq. 34)."""
    brothers, times = student.ensemble.brothers, student.ensemble.brothers.times()
    u = scaled(weights, decay(student.forgetting, times)).sum(axis=0)
    scatters = student.spread(times, student.ensemble.students)
    scatter = combined_spread(weights, scatters, decay(student.forgetting, brothers.gaps()))
    return Combined(0.0, scaled(u, student.deviation), scatter)


def _endless_sum(student: Student) -> Combined:
    """Take the limit K → ∞ of `_sum`. Outside a budget, the late brothers have all the weight."""
    brothers, rate = student.ensemble.brothers, student.forgetting
    u, late = decay(rate, brothers.end), student.spread(brothers.end, 1)
    kept = kept_share(brothers.ratio, decay(rate, brothers.spacing))
    scatter = np.where(np.isinf(late), np.inf, kept * late)
    # On the edge of divergence ξ·ξ grows like t, and the plain mean just keeps it finite.
    is_on_edge = (student.relaxation == 0) & (rate > 0) & (brothers.ratio == 1)
    is_on_edge = is_on_edge & (brothers.spacing > 0) & np.isfinite(brothers.start)
    memory_time = brothers.spacing / np.tanh(rate * brothers.spacing / 2)
    scatter = np.where(is_on_edge, scaled(student.steady_source(1) / 2, memory_time), scatter)
    if brothers.is_continuous.any():
        mean_u, scatter_of_mean = _over_window(student)
        u = np.where(brothers.is_continuous, mean_u, u)
        scatter = np.where(brothers.is_continuous, scatter_of_mean, scatter)
    mean = scaled(u, student.deviation)
    if not brothers.is_optimal:
        return Combined(0.0, mean, scatter)
    # The brothers are alike or their scatter averages out, so only the length is left to fit.
    V = student.centre + mean
    weight = np.where(V[0] > 0, V[0] / (np.square(V).sum(axis=0) + scatter), 0.0)
    return Combined(0.0, weight * mean + (weight - 1) * student.centre, weight**2 * scatter)


def _over_window(student: Student) -> tuple[Array, Array]:
    """Average over a stretch of time (Polyak and Ruppert), and return u and ξ·ξ of the mean.

    With S the fading sum of ξ, all obey linear equations in the share of the stretch that has
    passed. Their matrix exponential stays right where two rates meet.
    """
    from scipy.linalg import expm

    brothers = student.ensemble.brothers
    start, length = brothers.averaged_stretch()
    forgotten, lost = student.forgetting * length, length / brothers.ema_time
    one, u, u2, xi_xi, xi_S, S_S, sum_of_u = range(7)
    slopes = {  # of the first variable, for each unit of the second
        (u, u): -forgotten,
        (u2, u2): -2 * forgotten,
        (xi_xi, one): student.steady_source(1) * length,
        (xi_xi, u): student.source_in_u * length,
        (xi_xi, u2): student.ensemble.eta**2 * student.deviation_square * length,
        (xi_xi, xi_xi): -student.relaxation * length,
        (xi_S, xi_xi): 1.0,
        (xi_S, xi_S): -forgotten - lost,
        (S_S, xi_S): 2.0,
        (S_S, S_S): -2 * lost,
        (sum_of_u, u): 1.0,
        (sum_of_u, sum_of_u): -lost,
    }
    left = decay(student.forgetting, start)
    first: dict[int, Real] = {one: 1.0, u: left, u2: left**2, xi_xi: student.spread(start, 1)}
    matrix = np.zeros((max(map(np.size, slopes.values())), 7, 7))
    for (row, column), slope in slopes.items():
        matrix[:, row, column] = slope
    propagator = expm(matrix).T  # as [from, to, point]
    last = reduce(np.add, (scaled(propagator[k], value) for k, value in first.items()))
    weight = build_up(lost, 1.0)
    return last[sum_of_u] / weight, np.where(np.isnan(last[S_S]), np.inf, last[S_S]) / weight**2


def _cosine_of_diverging(student: Student, span: Array) -> Array:
    """Compute the limit of the cosine between two members, as their ξ outgrows all else."""
    ensemble, rate = student.ensemble, student.relaxation

    def growth(students: Real) -> Array:
        """Compute the limit of d(ξ·ξ)/dt over e^(−rate·t)."""
        start = ensemble.start.scatter()[0] / students + student.deviation_square
        start = start + student.source_in_u / (student.forgetting - rate)
        return np.asarray(student.steady_source(students) - rate * start)

    of_brothers = decay(ensemble.eta**2 / 2, span)
    of_students = 0.0 if ensemble.own_examples else growth(math.inf) / growth(1)
    return np.where(ensemble.students == 1, of_brothers, of_students)
