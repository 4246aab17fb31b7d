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
        # ξ·ξ is fed by η²·(|miss − u·δ|² + noises) = η²·steady error + source_in_u·u + η²·δ²·u².
        miss = self.teacher - self.centre
        self._steady_error = np.square(miss).sum(axis=0) + basis.spread[0] + basis.noise[0]
        self.source_in_u = -2 * eta**2 * (miss * self.deviation).sum(axis=0)
        self.deviation_square = np.square(self.deviation).sum(axis=0)

    def steady_source(self, students: Real) -> Array:
        error = self._steady_error + self.ensemble.student_noise / students
        return self.ensemble.eta**2 * error

    def scatter(self, time: Real, students: Real) -> Array:
        """Compute ξ·ξ for the mean of that many students. For inf, it is ξ·ξ′ of any two."""
        if self.ensemble.own_examples and np.any(students != 1):  # their ξ are independent
            return multiply(1 / students, self.scatter(time, students=1))
        # Solve d(ξ·ξ)/dt = −relaxation·ξ·ξ + steady_source + source_in_u·u + η²·δ²·u².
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


def members(ensemble: Ensemble) -> Members:
    return Student(ensemble).members(ensemble.brothers.times(), ensemble.brothers.gaps())


def overlaps(ensemble: Ensemble, weights: Array | None) -> Overlaps:
    """Compute the overlaps of the combined vector V = ΣC_k·J(t_k), and of J(t_1) with J(t_K)."""
    student, brothers, students = Student(ensemble), ensemble.brothers, ensemble.students
    if weights is None:  # of infinitely many brothers, only the first and the last are described
        each, V = student.members(*brothers.first_and_last()), _endless_sum(student)
    else:
        times = brothers.times()
        each = student.members(times, brothers.gaps())
        scatters = each.scatter if np.all(students == 1) else student.scatter(times, students)
        xi_xi = relaxation.combined_scatter(weights, scatters, each.memory)  # T Eq. 34
        V = Combined(log_scale=0.0, mean=multiply(weights, each.mean).sum(axis=1), scatter=xi_xi)
    found = combining.overlaps(ensemble, each, V, weights)
    has_diverged = np.isinf(found.l2_last)
    if not has_diverged.any():
        return found
    # Two diverging members still have a cosine, so give the overlaps of their unit vectors.
    return found._replace(
        Q=np.where(has_diverged, _cosine_of_diverging(student), found.Q),
        l2_first=np.where(has_diverged, 1.0, found.l2_first),
        l2_last=np.where(has_diverged, 1.0, found.l2_last),
    )


def _endless_sum(student: Student) -> Combined:
    """Sum infinitely many brothers, who go on for ever or fill a finite time."""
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
    # The mean keeps a share of a late brother's ξ·ξ. If that has diverged, so has the mean.
    share = kept_share(brothers.ratio, memory=decay(rate, dt))
    scatter = np.where(np.isinf(late_scatter), np.inf, share * late_scatter)
    # The exception is the edge of divergence, as at η = 2, which equal weights just make up for.
    is_on_edge = (student.relaxation == 0) & (rate > 0)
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
    """Average over a stretch of time (Polyak and Ruppert), and return u and ξ·ξ of the mean."""
    ensemble, (start, length) = student.ensemble, student.ensemble.brothers.averaged_stretch()
    fading = length / ensemble.brothers.ema_time
    # The seven quantities x obey dx/ds = M·x, so x(1) = e^M·x(0). The last three start at 0.
    propagator = relaxation.triangular_exp(_averaging_matrix(student, length, fading)).T
    u = decay(student.forgetting, start)
    first = np.ones(1), u, u**2, student.scatter(start, students=1)
    *_, S_S, U = np.sum([multiply(propagator[k], x) for k, x in enumerate(first)], axis=0)
    weight = build_up(fading, time=1.0)  # the total weight in either sum
    return U / weight, inf_if_diverged(S_S) / weight**2


def _averaging_matrix(student: Student, length: Array, fading: Array) -> Array:
    """Write the slopes of 1, u, u², ξ·ξ, ξ·S, S·S and U as a matrix [point, row, column].

    s goes from 0 to 1 over the time `length`, with dS/ds = ξ − fading·S and dU/ds = u − fading·U.
    """
    one, u, u2, xi_xi, xi_S, S_S, U = np.eye(7)[..., None]  # each selects its own column
    forgotten = batches.per_point(student.forgetting * length, batches.size_of(student.ensemble))
    sources = student.steady_source(students=1) * one + student.source_in_u * u
    sources = sources + student.ensemble.eta**2 * student.deviation_square * u2
    rows = np.broadcast_arrays(
        0 * one,
        -forgotten * u,
        -2 * forgotten * u2,
        length * (sources - student.relaxation * xi_xi),  # the slope of ξ·ξ
        xi_xi - (forgotten + fading) * xi_S,
        2 * xi_S - 2 * fading * S_S,
        u - fading * U,
    )
    return np.stack(rows).transpose(2, 0, 1)


def _cosine_of_diverging(student: Student) -> Array:
    """Compute the limit of the cosine between two members, as their ξ outgrows all else."""
    ensemble, span = student.ensemble, student.ensemble.brothers.span
    # Two brothers: ξ·ξ′ = e^(−η(1 + λ)·span)·|ξ|², while |ξ′| = e^((η²/2 − η(1 + λ))·span)·|ξ|.
    of_brothers = decay(ensemble.eta**2 / 2, span)
    # The mean of infinitely many students keeps only what any two share, so its scatter is ξ·ξ′.
    shared = _late_amplitude(student, students=math.inf) / _late_amplitude(student, students=1)
    of_students = 0.0 if ensemble.own_examples else shared
    return np.where(ensemble.students == 1, of_brothers, of_students)


def _late_amplitude(student: Student, students: Real) -> Array:
    """Compute a in the late slope d(ξ·ξ)/dt = a·e^(growth·t) of a diverging `Student.scatter`."""
    growth = -student.relaxation
    # A source c·e^(−rate·t) acts as a start of c/(rate + growth) would. That in u² thus gives δ².
    start = student.ensemble.start.scatter()[0] / students + student.deviation_square
    start = start + student.source_in_u / (student.forgetting + growth)
    return growth * start + student.steady_source(students)
