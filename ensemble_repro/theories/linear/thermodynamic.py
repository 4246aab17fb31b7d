"""The papers' theory at N = ∞, in the notation of docs/theory.md.

A student is a centre π = B̄/(1 + λ) plus a deviation δ, whose mean decays at the rate η(1 + λ).
That one split gives T Eqs. 31–34 and E Eqs. 38–40.

Where 0.0 is added or subtracted from, that keeps a −0.0 out of the results.
"""

import math
from typing import NamedTuple

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning.brothers import endless_squared_weights, total_weight
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps, assemble
from ensemble_repro.theories.members import Members, kept_share
from ensemble_repro.theories.relaxation import (
    build_up,
    combined_spread,
    decay,
    of_independent,
    scaled,
)
from ensemble_repro.theories.teacher_basis import teacher_basis


class BrotherTotals(NamedTuple):
    """What the overlaps need to know of the brothers."""

    weight: Real  # ΣC_k
    squared_weights: Real  # ΣC_k²
    unlearnt: Real  # ΣC_k·u(t_k), where u is the share that is left of the mean δ
    learnt: Real  # ΣC_k·(1 − u(t_k)), apart from the last so that neither cancels
    spread: Real  # |ΣC_k·δ_k|²


class Student:
    """The rates and the start of a student under the gradient rule, at a constant η."""

    def __init__(self, ensemble: Ensemble) -> None:
        self.ensemble, self.eta = ensemble, ensemble.eta
        self.R, self.q = R, q = ensemble.teachers.mean_R, ensemble.teachers.mean_q
        self.shrinking = shrinking = 1 / (1 + ensemble.weight_decay)
        self.forgetting = self.eta * (1 + ensemble.weight_decay)  # the rate of δ
        self.relaxation = self.eta * (2 * (1 + ensemble.weight_decay) - self.eta)  # and of |δ|²
        self.along, self.scatter = ensemble.start.along()[0], ensemble.start.scatter()[0]
        # The mean δ at the start: its overlaps with A and with B̄, and its square.
        self.start_A, self.start_B = self.along - shrinking * R, self.along * R - shrinking * q
        self.start_square = self.start_A**2 + shrinking**2 * np.maximum(q - R**2, 0)

    def sources(self, students: Real) -> tuple[Real, Real, Real]:
        """Return |δ|² at the start, its steady source, and a source that fades with the mean δ."""
        ensemble, shortfall = self.ensemble, 1 - self.shrinking
        noise = ensemble.teachers.mean_noise + ensemble.student_noise / students
        steady = self.eta**2 * (1 - self.q + self.q * shortfall**2 + noise)
        fading = -2 * shortfall * self.start_B * self.eta**2 if np.any(shortfall) else 0.0
        return self.start_square + self.scatter / students, steady, fading

    def spread(self, time: Real, students: Real) -> Array:
        """Compute |δ|² for the mean of that many students. For inf, it is δ·δ′ of any two."""
        own = self.ensemble.own_examples
        start, steady, fading = self.sources(1 if own else students)
        rate = self.relaxation
        spread = scaled(start, decay(rate, time)) + scaled(steady, build_up(rate, time))
        if np.any(fading):
            slower, apart = np.minimum(rate, self.forgetting), abs(rate - self.forgetting)
            faded = scaled(fading, scaled(decay(slower, time), build_up(apart, time)))
            spread = np.where(np.isinf(spread), spread, spread + faded)
        if not own:
            return np.asarray(spread)
        of_mean = scaled(self.start_square, decay(2 * self.forgetting, time))
        return of_independent(of_mean, spread, students)

    def product(self, weight: Real, unlearnt: Real) -> Array:
        """Compute (weight·π + δ)·(weight·π + δ′) less δ·δ′, if δ + δ′ averages unlearnt·δ_0."""
        centre = weight * self.shrinking
        return np.asarray(self.q * centre**2 + scaled(centre * self.start_B, unlearnt))

    def r(self, weight: Real, learnt: Real) -> Array:
        """Compute A·V, from ΣC_k and the weighted share of the mean δ that is gone."""
        return np.asarray(weight * self.along - scaled(self.start_A, learnt) + 0.0)


def check(ensemble: Ensemble) -> None:
    """Refuse optimal weights where they are not known."""
    if not ensemble.brothers.is_optimal:
        return
    student = Student(ensemble)
    if np.any((ensemble.eta < 0) | (ensemble.eta >= 2 * (1 + ensemble.weight_decay))):
        bound = "2·(1 + weight_decay)" if np.any(ensemble.weight_decay) else "2"
        raise InputError(
            f"optimal weights need 0 ≤ eta < {bound}, where learning settles; "
            "change eta, or use other weights",
            "weights",
        )
    if ensemble.brothers.window is not None:
        raise InputError(
            "infinitely many optimal weights are not known up to a t_end; "
            "give a finite number of brothers",
            "weights",
        )
    has_two_directions = (student.along != 0) & ((student.q > student.R**2) | (student.R <= 0))
    if ensemble.brothers.count == math.inf and np.any(has_two_directions):
        raise InputError(
            "infinitely many optimal weights are not known for a start that the teachers do not "
            "point along; give a finite number of brothers",
            "weights",
        )


@np.errstate(all="ignore")
def members(ensemble: Ensemble) -> Members:
    """Describe each brother, for the search for optimal weights."""
    student, times = Student(ensemble), ensemble.brothers.times()
    teacher = teacher_basis(ensemble.teachers, each_apart=False).means[:, 0]
    centre, unlearnt = teacher * student.shrinking, decay(student.forgetting, times)
    mean = (np.eye(2, 1) * student.along - centre)[:, None] * unlearnt
    scatter = np.maximum(student.spread(times, 1) - student.start_square * unlearnt**2, 0)
    memory = decay(student.forgetting, ensemble.brothers.gaps())
    return Members(
        mean_teacher=teacher,
        origin=centre,
        log_scale=np.zeros(scatter.shape),
        growth=np.zeros(memory.shape),
        mean=mean,
        scatter=scatter,
        own=scatter,
        memory=memory,
    )


@np.errstate(all="ignore")
def overlaps(ensemble: Ensemble, weights: Array | None) -> Overlaps:
    """Compute the overlaps. `weights` is None for infinitely many brothers."""
    student = Student(ensemble)
    sums = _endless_sums(student) if weights is None else _sums(student, weights)
    R, q, diverged = student.R, student.q, np.isinf(sums.spread)
    excess = sums.weight * student.shrinking - 1
    l2 = student.product(sums.weight, 2 * sums.unlearnt) + sums.spread
    bias = (1 - R + (q - R)) + excess * (q * excess + 2 * (q - R))
    bias_along_start = excess * student.start_B + (student.start_B - student.start_A)
    distance = bias + scaled(2 * bias_along_start, sums.unlearnt) + sums.spread
    l2, distance = (np.where(diverged, np.inf, np.maximum(x, 0)) for x in (l2, distance))
    Q, l2_first, l2_last = _first_and_last(student)
    return assemble(
        ensemble,
        sums.squared_weights,
        r=student.r(sums.weight, sums.learnt),
        r_B=sums.weight * student.along * R - scaled(student.start_B, sums.learnt) + 0.0,
        l2=l2,
        distance=distance,
        Q=Q,
        l2_first=l2_first,
        l2_last=l2_last,
    )


def _sums(student: Student, weights: Array) -> BrotherTotals:
    brothers, times = student.ensemble.brothers, student.ensemble.brothers.times()
    exponents = scaled(-student.forgetting, times)
    return BrotherTotals(
        weight=total_weight(weights),
        squared_weights=(weights**2).sum(axis=0),
        unlearnt=scaled(weights, np.exp(exponents)).sum(axis=0),
        learnt=scaled(weights, 0.0 - np.expm1(exponents)).sum(axis=0),
        spread=combined_spread(
            weights,
            student.spread(times, student.ensemble.students),
            decay(student.forgetting, brothers.gaps()),
        ),
    )


def _endless_sums(student: Student) -> BrotherTotals:
    """Take the limit K → ∞ of `_sums`, in which all but a vanishing weight is at t = ∞."""
    brothers, rate = student.ensemble.brothers, student.forgetting
    time, ratio = brothers.end, brothers.ratio
    late = student.spread(time, 1)
    combined = np.where(
        np.isinf(late), np.inf, kept_share(ratio, decay(rate, brothers.spacing)) * late
    )
    # On the edge of divergence the spread grows like t, and the mean just keeps it finite.
    marginal = scaled(
        student.sources(1)[1] / 2, brothers.spacing / np.tanh(rate * brothers.spacing / 2)
    )
    is_marginal = (student.relaxation == 0) & (rate > 0) & (ratio == 1)
    is_marginal = is_marginal & (brothers.spacing > 0) & np.isfinite(brothers.start)
    combined = np.where(is_marginal, marginal, combined)
    unlearnt, learnt = decay(rate, time), 0.0 - np.expm1(scaled(-rate, time))
    if np.any(is_continuous := brothers.is_continuous):
        mean_unlearnt, mean_spread = _over_window(student)
        unlearnt = np.where(is_continuous, mean_unlearnt, unlearnt)
        combined = np.where(is_continuous, mean_spread, combined)
        learnt = np.where(is_continuous, 1 - unlearnt, learnt)
    scale: Real = 1.0
    if brothers.is_optimal:
        # The brothers are alike or their scatter averages out, so only the length is left to fit.
        l2 = student.product(1.0, 2 * unlearnt) + combined
        scale = np.where(l2 > 0, np.maximum(student.r(1.0, learnt) / l2, 0), 0)
    squared_weights = endless_squared_weights(ratio)
    return BrotherTotals(
        scale, squared_weights, scale * unlearnt, scale * learnt, scale**2 * combined
    )


def _over_window(student: Student) -> tuple[Array, Array]:
    """Average over a stretch of time (Polyak and Ruppert), and return u and |δ|² of the mean.

    With their fading sums they obey linear equations, whose matrix exponential stays right where
    two rates meet.
    """
    from scipy.linalg import expm

    brothers, (_, steady, fading) = student.ensemble.brothers, student.sources(1)
    start, length = brothers.averaged_stretch()
    length, forgetting, relaxation, steady, fading, ema_time, *first = np.broadcast_arrays(
        *np.atleast_1d(length, student.forgetting, student.relaxation, steady, fading),
        *(brothers.ema_time, 1.0, decay(student.forgetting, start), student.spread(start, 1)),
    )
    # The variables: 1, u, |δ|², the overlap of δ with its sum, that sum's square, and u's sum.
    one, u, w, overlap, square, total = range(6)
    lost = length / ema_time  # by the sums, in e-folds
    matrix = np.zeros((len(length), 6, 6))
    matrix[:, u, u] = -forgetting * length
    matrix[:, overlap, overlap] = -forgetting * length - lost
    matrix[:, square, square], matrix[:, total, total] = -2 * lost, -lost
    matrix[:, w, one], matrix[:, w, u] = steady * length, fading * length
    matrix[:, w, w] = -relaxation * length
    matrix[:, overlap, w], matrix[:, square, overlap], matrix[:, total, u] = 1, 2, 1
    last = scaled(np.stack(first, axis=1)[:, None], expm(matrix)[..., :3]).sum(axis=-1)
    weight = build_up(lost, 1.0)
    spread = np.where(np.isnan(last[:, square]), np.inf, last[:, square])
    return last[:, total] / weight, spread / weight**2


def _first_and_last(student: Student) -> tuple[Array, Array, Array]:
    """Compute Q and the squared lengths of the first and the last member (T Eqs. 32 and 33)."""
    ensemble, rate = student.ensemble, student.forgetting
    brothers = ensemble.brothers
    first, span = brothers.start, brothers.span
    if brothers.rounded_at is not None:
        first, span = brothers.times()[0], brothers.gaps().sum(axis=0)
    shared_by = np.where(ensemble.students == 1, 1, np.inf)
    early, late = decay(rate, first), decay(rate, first + span)
    shared = scaled(student.spread(first, shared_by), decay(rate, span))
    Q = student.product(1.0, early + late) + shared
    l2_first = student.product(1.0, 2 * early) + student.spread(first, 1)
    l2_last = student.product(1.0, 2 * late) + student.spread(first + span, 1)
    finite = np.isfinite(l2_last)
    if finite.all():
        return Q, l2_first, l2_last

    # Two diverging members still have a cosine, so give the overlaps of their unit vectors.
    def growth(students: Real) -> Real:
        start, steady, fading = student.sources(students)
        return steady - student.relaxation * (start + fading / (rate - student.relaxation))

    cosine = growth(shared_by) / growth(1) * decay(student.eta**2 / 2, span)
    cosine = np.where(ensemble.own_examples & (ensemble.students > 1), 0.0, cosine)
    return np.where(finite, Q, cosine), np.where(finite, l2_first, 1), np.where(finite, l2_last, 1)
