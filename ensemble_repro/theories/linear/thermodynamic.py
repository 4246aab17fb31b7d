"""The papers' theory at N = ∞: T Eqs. 31–34 and E Eqs. 38–40. See docs/theory.md, "Closed forms".

A student is J = π + u·δ + ξ. It heads for the centre π, and u = e^(−η(1 + λ)t) is what is left of
its first deviation δ from there. ξ is the random rest, and `scatter` means ξ·ξ. `multiply(a, b)` is
a·b with 0·∞ = 0, `decay(r, t)` is e^(−rt), and `build_up(r, t)` is (1 − e^(−rt))/r.
"""

import math

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.theories import members as combining
from ensemble_repro.theories import relaxation
from ensemble_repro.theories.members import Combined, Members, kept_share
from ensemble_repro.theories.relaxation import build_up, convolved, decay, inf_if_diverged, multiply


class Student:
    """A student under the gradient rule, at a constant η. Vectors are [axis, point]."""

    def __init__(self, ensemble: Ensemble) -> None:
        self.ensemble, eta = ensemble, ensemble.eta
        basis = ensemble.teachers.basis(each_apart=False)
        self.teacher = basis.means[:, 0]  # the mean teacher, on two axes of which A is the first
        self.centre = self.teacher / (1 + ensemble.weight_decay)
        self.deviation = np.eye(2, 1) * ensemble.start.along() - self.centre  # eye(2, 1) is A
        self.forgetting = eta * (1 + ensemble.weight_decay)  # the rate at which u decays
        self.relaxation = eta * (2 * (1 + ensemble.weight_decay) - eta)  # and ξ·ξ
        # ξ·ξ is fed by η²·(|miss − u·δ|² + noises), whose terms are steady, in u, and in u².
        miss = self.teacher - self.centre
        self._steady_error = np.square(miss).sum(axis=0) + basis.spread[0] + basis.noise[0]
        self.source_in_u = -2 * eta**2 * (miss * self.deviation).sum(axis=0)
        self.deviation_square = np.square(self.deviation).sum(axis=0)

    def steady_source(self, students: Real) -> Array:
        error = self._steady_error + self.ensemble.student_noise / students
        return self.ensemble.eta**2 * error

    def scatter(self, time: Real, students: Real) -> Array:
        """Compute ξ·ξ for the mean of that many students. For inf, it is ξ·ξ′ of any two."""
        if self.ensemble.own_examples:  # their ξ are then independent
            return multiply(1 / students, self._scatter_on_shared_examples(time, students=1))
        return self._scatter_on_shared_examples(time, students)

    def _scatter_on_shared_examples(self, time: Real, students: Real) -> Array:
        """Solve d(ξ·ξ)/dt = −relaxation·ξ·ξ + steady_source + source_in_u·u + η²·δ²·u²."""
        start, rate = self.ensemble.start.scatter()[0] / students, self.relaxation
        # The last term integrates to δ²·(1 − e^(−η²t))·e^(−relaxation·t).
        from_deviation = -self.deviation_square * np.expm1(multiply(-(self.ensemble.eta**2), time))
        scatter = multiply(start + from_deviation, decay(rate, time))
        scatter = scatter + multiply(self.steady_source(students), build_up(rate, time))
        if self.source_in_u.any():
            scatter = scatter + multiply(self.source_in_u, convolved(rate, self.forgetting, time))
        return inf_if_diverged(np.maximum(scatter, 0))

    def members(self, times: Array, gaps: Array) -> Members:
        """Describe the student at these times, as [time, point]. `gaps` lie between the times."""
        own = scatter = self.scatter(times, students=1)
        if np.any(self.ensemble.students > 1):  # take away the part that all students share
            own = scatter - self.scatter(times, students=math.inf)
        mean = multiply(self.deviation[:, None], decay(self.forgetting, times))
        return Members(self.teacher, self.centre, mean, scatter, own, decay(self.forgetting, gaps))


def check(ensemble: Ensemble) -> None:
    """Refuse infinitely many optimal weights, unless only their sum is left to choose."""
    brothers, R, q = ensemble.brothers, ensemble.teachers.mean_R, ensemble.teachers.mean_q
    if not brothers.is_optimal or brothers.count < math.inf:
        return
    diverges = (ensemble.eta < 0) | (ensemble.eta >= 2 * (1 + ensemble.weight_decay))
    teachers_point_elsewhere = (q > R**2) | (R <= 0)  # their mean is no positive multiple of A
    has_two_directions = (ensemble.start.along() != 0) & teachers_point_elsewhere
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
    """Compute the overlaps of the combined vector V = ΣC_k·J(t_k), and of J(t_1) with J(t_K)."""
    student = Student(ensemble)
    V = _endless_sum(student) if weights is None else _sum(student, weights)  # None: K = ∞
    t_1, span = ensemble.brothers.first_time_and_span()
    first_and_last = student.members(times=np.array([t_1, t_1 + span]), gaps=np.array([span]))
    found = combining.overlaps(ensemble, first_and_last, V, weights)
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
    """Sum finitely many brothers (T Eq. 34): V = ΣC_k·π + (ΣC_k·u_k)·δ + ΣC_k·ξ_k."""
    brothers, times = student.ensemble.brothers, student.ensemble.brothers.times()
    u = multiply(weights, decay(student.forgetting, times)).sum(axis=0)
    scatters = student.scatter(times, student.ensemble.students)
    memory = decay(student.forgetting, brothers.gaps())
    scatter = relaxation.combined_scatter(weights, scatters, memory)
    return Combined(log_scale=0.0, mean=multiply(u, student.deviation), scatter=scatter)


def _endless_sum(student: Student) -> Combined:
    """Take the limit K → ∞ of `_sum`: brothers who go on for ever, or who fill a finite time."""
    brothers = student.ensemble.brothers
    u, scatter = _average_for_ever(student)
    if (is_continuous := brothers.is_continuous).any():
        continuous_u, continuous_scatter = _continuous_average(student)
        u = np.where(is_continuous, continuous_u, u)
        scatter = np.where(is_continuous, continuous_scatter, scatter)
    mean = multiply(u, student.deviation)
    if brothers.is_optimal:  # only c = ΣC_k is left to choose; |c·V − A|² is least at c = V·A/V·V
        V = student.centre + mean  # V[0] is V·A
        c = np.where(V[0] > 0, V[0] / (np.square(V).sum(axis=0) + scatter), 0.0)
        mean, scatter = c * mean + (c - 1) * student.centre, c**2 * scatter  # c·V, less the centre
    return Combined(log_scale=0.0, mean=mean, scatter=scatter)


def _average_for_ever(student: Student) -> tuple[Array, Array]:
    """Return u and ξ·ξ for the mean of endless brothers dt apart, where only late ones count."""
    brothers, rate = student.ensemble.brothers, student.forgetting
    dt, late_scatter = brothers.spacing, student.scatter(brothers.end, students=1)
    share = kept_share(brothers.ratio, memory=decay(rate, dt))  # |ΣC_k·ξ_k|² over one ξ·ξ
    scatter = np.where(np.isinf(late_scatter), np.inf, share * late_scatter)
    is_on_edge = (student.relaxation == 0) & (rate > 0)  # of divergence, as at η = 2
    are_equal_and_apart = (brothers.ratio == 1) & (dt > 0) & np.isfinite(brothers.start)
    scatter = np.where(is_on_edge & are_equal_and_apart, _scatter_on_edge(student, dt), scatter)
    return decay(rate, brothers.end), scatter


def _scatter_on_edge(student: Student, dt: Real) -> Array:
    """Compute ξ·ξ for the mean of K → ∞ equal brothers, if a student's grows as source·t.

    Theirs is source·K·dt/2 on average. Brothers n apart share e^(−forgetting·dt·n) of it, so their
    mean keeps Σ_n e^(−forgetting·dt·|n|)/K = 1/(K·tanh(forgetting·dt/2)), and K cancels.
    """
    source = student.steady_source(students=1)
    return multiply(source / 2, dt / np.tanh(student.forgetting * dt / 2))


def _continuous_average(student: Student) -> tuple[Array, Array]:
    """Average over a stretch of time (Polyak and Ruppert), and return u and ξ·ξ of the mean.

    Let s go from 0 to 1 over the stretch, and S be the weighted sum of ξ: dS/ds = ξ − fading·S.
    Then 1, u, u², ξ·ξ, ξ·S, S·S and the like sum of u obey dx/ds = slopes·x, which is linear.
    """
    brothers = student.ensemble.brothers
    start, length = brothers.averaged_stretch()
    forgotten, fading = student.forgetting * length, length / brothers.ema_time
    one, u, u2, xi_xi, xi_S, S_S, sum_of_u = range(7)
    slopes = np.zeros((batches.size_of(student.ensemble), 7, 7))  # [:, a, b]: b's factor in da/ds
    slopes[:, u, u] = -forgotten
    slopes[:, u2, u2] = -2 * forgotten
    slopes[:, xi_xi, one] = student.steady_source(students=1) * length
    slopes[:, xi_xi, u] = student.source_in_u * length
    slopes[:, xi_xi, u2] = student.ensemble.eta**2 * student.deviation_square * length
    slopes[:, xi_xi, xi_xi] = -student.relaxation * length
    slopes[:, xi_S, xi_xi], slopes[:, xi_S, xi_S] = 1.0, -forgotten - fading
    slopes[:, S_S, xi_S], slopes[:, S_S, S_S] = 2.0, -2 * fading
    slopes[:, sum_of_u, u], slopes[:, sum_of_u, sum_of_u] = 1.0, -fading
    u0 = decay(student.forgetting, start)  # x(1) = e^slopes·x(0), and the sums start at 0
    first = {one: np.ones(1), u: u0, u2: u0**2, xi_xi: student.scatter(start, students=1)}
    propagator = relaxation.triangular_exp(slopes).T  # as [from, to, point]
    last = np.sum([multiply(propagator[k], value) for k, value in first.items()], axis=0)
    weight = build_up(fading, time=1.0)  # the total weight in S
    return last[sum_of_u] / weight, inf_if_diverged(last[S_S]) / weight**2


def _cosine_of_diverging(student: Student, span: Array) -> Array:
    """Compute the limit of the cosine between two members, as their ξ outgrows all else."""
    ensemble, growth_rate = student.ensemble, -student.relaxation

    def amplitude(students: Real) -> Array:
        """Compute a in the late ξ·ξ = a·e^(growth_rate·t), times growth_rate, which may be 0."""
        # A term c·e^(−rate·t) in d(ξ·ξ)/dt adds c/(rate + growth_rate) to a. That in u² adds δ².
        a = ensemble.start.scatter()[0] / students + student.deviation_square
        a = a + student.source_in_u / (student.forgetting + growth_rate)
        return a * growth_rate + student.steady_source(students)

    # A later brother keeps e^(−forgetting·span) of ξ, and is e^(growth_rate·span/2) times as long.
    of_brothers = decay(ensemble.eta**2 / 2, span)  # since forgetting + growth_rate/2 = η²/2
    of_students = 0.0 if ensemble.own_examples else amplitude(math.inf) / amplitude(1)  # ξ·ξ′/ξ·ξ
    return np.where(ensemble.students == 1, of_brothers, of_students)
