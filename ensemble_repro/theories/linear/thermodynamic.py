"""The papers' theory at N = ∞, in the notation of docs/models.md.

A student is the mean teacher B̄ plus a deviation δ, whose mean is −B̄·e^(−ηt). That one split gives
T Eqs. 31–34 and E Eqs. 38–40.
"""

import math
from typing import NamedTuple

import numpy as np

from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning.brothers import total_weight
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.theories.linear.decay import build_up, combined_spread, decay, scaled


class Sums(NamedTuple):
    """What the overlaps need to know of the brothers."""

    weight: Real  # ΣC_k
    squared_weights: Real  # ΣC_k²
    unlearnt: Real  # ΣC_k·e^(−ηt_k)
    learnt: Real  # ΣC_k·(1 − e^(−ηt_k)), apart from the last so that neither cancels
    spread: Real  # |ΣC_k·δ_k|²


def spread(ensemble: Ensemble, time: Real, students: Real) -> Array:
    """|δ|² for the mean of that many students. For infinitely many, it is δ·δ′ of any two."""
    rate = ensemble.eta * (2 - ensemble.eta)
    start, source = _start_and_source(ensemble, students)
    return np.asarray(scaled(start, decay(rate, time)) + scaled(source, build_up(rate, time)))


def _start_and_source(ensemble: Ensemble, students: Real) -> tuple[Real, Real]:
    teachers = ensemble.teachers
    noise = teachers.mean_noise + ensemble.student_noise / students
    return teachers.mean_q + 1 / students, ensemble.eta**2 * (1 - teachers.mean_q + noise)


@np.errstate(all="ignore")
def overlaps(ensemble: Ensemble, weights: Array | None) -> Overlaps:
    """`weights` is None for infinitely many brothers."""
    sums = _endless_sums(ensemble) if weights is None else _sums(ensemble, weights)
    R, q = ensemble.teachers.mean_R, ensemble.teachers.mean_q
    diverged = np.isinf(sums.spread)
    excess = sums.weight - 1
    l2 = q * sums.weight * (sums.learnt - sums.unlearnt) + sums.spread
    bias = (1 - R + (q - R)) + excess * (q * excess + 2 * (q - R))
    distance = bias - 2 * sums.unlearnt * (q * excess + (q - R)) + sums.spread
    l2, distance = (np.where(diverged, np.inf, np.maximum(x, 0)) for x in (l2, distance))
    Q, l2_first, l2_last = _first_and_last(ensemble)
    return Overlaps(
        norm_A=np.ones(1),
        r=scaled(R, sums.learnt),
        r_B=scaled(q, sums.learnt),
        l2=l2,
        distance=distance,
        Q=Q,
        l2_first=l2_first,
        l2_last=l2_last,
        error=distance + ensemble.test_noise(sums.squared_weights),
        error_B=np.asarray(2 * (1 - R) + ensemble.teacher_test_noise()),
    )


def _sums(ensemble: Ensemble, weights: Array) -> Sums:
    eta, times = ensemble.eta, ensemble.brothers.times()
    exponents = scaled(-eta, times)
    return Sums(
        weight=total_weight(weights),
        squared_weights=(weights**2).sum(axis=0),
        unlearnt=scaled(weights, np.exp(exponents)).sum(axis=0),
        learnt=scaled(weights, 0.0 - np.expm1(exponents)).sum(axis=0),
        spread=combined_spread(
            weights,
            spread(ensemble, times, ensemble.students),
            decay(eta, ensemble.brothers.gaps()),
        ),
    )


def _endless_sums(ensemble: Ensemble) -> Sums:
    """The limit K → ∞ of `_sums`: all but a vanishing share of the weight is at t = ∞."""
    eta, brothers = ensemble.eta, ensemble.brothers
    time = brothers.start + scaled(brothers.spacing, math.inf)
    late = spread(ensemble, time, ensemble.students)
    memory = decay(eta, brothers.spacing)
    ratio = brothers.weighting if isinstance(brothers.weighting, float) else 1.0
    squared_weights = (1 - ratio) / (1 + ratio)
    kept = np.where(memory == 1, 1.0, squared_weights * (1 + ratio * memory) / (1 - ratio * memory))
    combined = np.where(np.isinf(late), np.inf, kept * late)
    if ratio == 1:
        # At η = 2 the spread grows like t, and the mean over K brothers just keeps it finite.
        source = _start_and_source(ensemble, ensemble.students)[1]
        marginal = scaled(source / 2, brothers.spacing / np.tanh(brothers.spacing))
        is_marginal = (eta == 2) & (brothers.spacing > 0) & np.isfinite(brothers.start)
        combined = np.where(is_marginal, marginal, combined)
    unlearnt, learnt = decay(eta, time), 0.0 - np.expm1(scaled(-eta, time))
    scale: Real = 1.0
    if brothers.weighting == "optimal":
        # The brothers are alike or their scatter averages out, so only the length is left to fit.
        l2 = ensemble.teachers.mean_q * (learnt - unlearnt) + combined
        scale = np.where(l2 > 0, np.maximum(ensemble.teachers.mean_R * learnt / l2, 0), 0)
    return Sums(scale, squared_weights, scale * unlearnt, scale * learnt, scale**2 * combined)


def _first_and_last(ensemble: Ensemble) -> tuple[Array, Array, Array]:
    """Q and the squared lengths of the first and the last member (T Eqs. 32 and 33)."""
    eta, q, brothers = ensemble.eta, ensemble.teachers.mean_q, ensemble.brothers
    first = brothers.start
    if brothers.listed and brothers.count > 1:
        span: Real = brothers.listed[-1] - first
    else:
        span = scaled(brothers.count - 1, brothers.spacing)
    shared_by = np.where(ensemble.students == 1, 1, np.inf)
    early, late = decay(eta, first), decay(eta, first + span)
    Q = q * (1 - early - late) + spread(ensemble, first, shared_by) * decay(eta, span)
    l2_first = q * (1 - 2 * early) + spread(ensemble, first, 1)
    l2_last = q * (1 - 2 * late) + spread(ensemble, first + span, 1)
    finite = np.isfinite(l2_last)
    if finite.all():
        return Q, l2_first, l2_last

    # Two diverging members still have a cosine, so give the overlaps of their unit vectors.
    def growth(students: Real) -> Real:
        start, source = _start_and_source(ensemble, students)
        return source + eta * (eta - 2) * start

    cosine = growth(shared_by) / growth(1) * decay(eta**2 / 2, span)
    return np.where(finite, Q, cosine), np.where(finite, l2_first, 1), np.where(finite, l2_last, 1)
