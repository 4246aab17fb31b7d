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
    """A student at a constant η. u decays at the rate `forgetting`, and ξ·ξ at `relaxation`."""

    def __init__(self, ensemble: Ensemble) -> None:
        self.ensemble, eta = ensemble, ensemble.eta
        basis = ensemble.teachers.basis(each_apart=False)
        self.teacher = basis.means[:, 0]  # the mean teacher, as [axis, point]; A is the first axis
        self.centre = self.teacher / (1 + ensemble.weight_decay)
        self.deviation = np.eye(2, 1) * ensemble.start.along() - self.centre  # eye(2, 1) is A
        self.forgetting = eta * (1 + ensemble.weight_decay)
        self.relaxation = eta * (2 * (1 + ensemble.weight_decay) - eta)
        # ξ·ξ is fed by η²·(|miss − u·δ|² + noises) = η²·steady error + source_in_u·u + η²·δ²·u².
        # The teachers' `spread`, their squared distance from their mean, counts as a noise.
        miss = self.teacher - self.centre
        self._steady_error = np.square(miss).sum(axis=0) + basis.spread[0] + basis.noise[0]
        self.source_in_u = -2 * eta**2 * (miss * self.deviation).sum(axis=0)
        self.deviation_square = np.square(self.deviation).sum(axis=0)

    def steady_source(self, students: Real) -> Array:
        """Compute the constant rate at which errors feed ξ·ξ, for the mean of so many students."""
        return self.ensemble.eta**2 * (self._steady_error + self.ensemble.student_noise / students)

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
        mean = multiply(self.deviation[:, None], decay(self.forgetting, times))  # u·δ
        memory = decay(self.forgetting, gaps)  # the share of ξ that is left at the next time
        return Members(self.teacher, self.centre, mean, scatter, own, memory)


def check(ensemble: Ensemble) -> None:
    """Refuse optimal weights for infinitely many brothers, unless their rescaled mean is best."""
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
    # Where the first and last members are infinitely long, give the overlaps of their unit vectors.
    return found._replace(
        Q=np.where(has_diverged, _cosine_of_diverging(student), found.Q),
        l2_first=np.where(has_diverged, 1.0, found.l2_first),
        l2_last=np.where(has_diverged, 1.0, found.l2_last),
    )


def _endless_sum(student: Student) -> Combined:
    """Combine infinitely many brothers, who are dt apart for ever or fill a stretch of time."""
    brothers = student.ensemble.brothers
    u, scatter = _average_for_ever(student)
    if (is_continuous := brothers.is_continuous).any():
        continuous_u, continuous_scatter = _continuous_average(student)
        u = np.where(is_continuous, continuous_u, u)
        scatter = np.where(is_continuous, continuous_scatter, scatter)
    mean = multiply(u, student.deviation)
    if brothers.is_optimal:  # scale their mean V by c = V·A/V·V, at which |c·V − A|² is least
        V = student.centre + mean  # V[0] is V·A
        c = np.where(V[0] > 0, V[0] / (np.square(V).sum(axis=0) + scatter), 0.0)
        mean, scatter = c * mean + (c - 1) * student.centre, c**2 * scatter  # c·V, less the centre
    return Combined(log_scale=0.0, mean=mean, scatter=scatter)


def _average_for_ever(student: Student) -> tuple[Array, Array]:
    """Return u and ξ·ξ for the mean of infinitely many brothers dt apart. Late ones dominate it."""
    brothers, rate = student.ensemble.brothers, student.forgetting
    dt, late_scatter = brothers.spacing, student.scatter(brothers.end, students=1)
    # The mean keeps a share of a late brother's ξ·ξ. If that has diverged, so has the mean.
    share = kept_share(brothers.ratio, memory=decay(rate, dt))
    scatter = np.where(np.isinf(late_scatter), np.inf, share * late_scatter)
    # But on the edge of divergence, as at η = 2, ξ·ξ grows only as t, and a plain mean is finite.
    is_on_edge = (student.relaxation == 0) & (rate > 0)
    are_equal_and_apart = (brothers.ratio == 1) & (dt > 0) & np.isfinite(brothers.start)
    scatter = np.where(is_on_edge & are_equal_and_apart, _scatter_on_edge(student, dt), scatter)
    return decay(rate, brothers.end), scatter


def _scatter_on_edge(student: Student, dt: Real) -> Array:
    """Compute ξ·ξ for the plain mean of K → ∞ brothers dt apart, if each has ξ·ξ = source·t."""
    source = student.steady_source(students=1)
    # Their ξ·ξ is source·K·dt/2 on average. Two that are n apart share e^(−forgetting·dt·n) of it,
    # so their mean keeps Σ_n e^(−forgetting·dt·|n|)/K = 1/(K·tanh(forgetting·dt/2)). K cancels.
    return multiply(source / 2, dt / np.tanh(student.forgetting * dt / 2))


def _continuous_average(student: Student) -> tuple[Array, Array]:
    """Average over a stretch of time (Polyak and Ruppert), and return u and ξ·ξ of the mean."""
    ensemble, (start, length) = student.ensemble, student.ensemble.brothers.averaged_stretch()
    fading = length / ensemble.brothers.ema_time  # a moment's weight falls as e^(−age/ema_time)
    # Let S and U be the weighted integrals of ξ and u, while s goes from 0 to 1 over the stretch.
    # x = (1, u, u², ξ·ξ, ξ·S, S·S, U) obeys dx/ds = M·x, so x(1) = e^M·x(0). S and U start at 0.
    columns = relaxation.triangular_exp(_averaging_matrix(student, length, fading)).T  # of e^M
    u = decay(student.forgetting, start)
    at_start = np.ones(1), u, u**2, student.scatter(start, students=1)
    *_, S_S, U = np.sum([multiply(columns[k], x) for k, x in enumerate(at_start)], axis=0)
    weight = build_up(fading, time=1.0)  # the total weight in either sum
    return U / weight, inf_if_diverged(S_S) / weight**2


def _averaging_matrix(student: Student, length: Array, fading: Array) -> Array:
    """Build the M in dx/ds = M·x for x = (1, u, u², ξ·ξ, ξ·S, S·S, U), as [point, row, column].

    s goes from 0 to 1 over the time `length`, with dS/ds = ξ − fading·S and dU/ds = u − fading·U.
    """
    one, u, u2, xi_xi, xi_S, S_S, U = np.eye(7)[..., None]  # unit rows, so a slope is a row of M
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
    """Compute the late cosine of the first and last brother, or of two students, as ξ diverges."""
    ensemble, span = student.ensemble, student.ensemble.brothers.span
    # Two brothers: ξ·ξ′ = e^(−η(1 + λ)·span)·|ξ|², while |ξ′| = e^((η²/2 − η(1 + λ))·span)·|ξ|.
    of_brothers = decay(ensemble.eta**2 / 2, span)
    # The mean of infinitely many students keeps only what any two share, so its scatter is ξ·ξ′.
    shared = _late_amplitude(student, students=math.inf) / _late_amplitude(student, students=1)
    of_students = 0.0 if ensemble.own_examples else shared
    return np.where(ensemble.students == 1, of_brothers, of_students)


def _late_amplitude(student: Student, students: Real) -> Array:
    """Compute a in d(ξ·ξ)/dt → a·e^(growth·t), for the mean of so many diverging students."""
    growth = -student.relaxation
    # ξ·ξ is fed by steady_source + source_in_u·u + η²·δ²·u². At late times, a source c·e^(−rate·t)
    # is worth an extra c/(rate + growth) at the start, which for the last source is just δ².
    start = student.ensemble.start.scatter()[0] / students + student.deviation_square
    start = start + student.source_in_u / (student.forgetting + growth)
    return growth * start + student.steady_source(students)
