"""The exact mean at a finite N on inputs with a spectrum, for any brothers and at any times."""

import math
from dataclasses import replace

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.brothers import (
    Brothers,
    endless_squared_weights,
    nearest_step,
    total_weight,
)
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.learning.step_averages import step_average
from ensemble_repro.theories.members import kept_share
from ensemble_repro.theories.regression import brother_sums
from ensemble_repro.theories.regression.brother_sums import PointSums
from ensemble_repro.theories.regression.student import (
    RegressionStudent,
    steps_and_gaps,
    students,
)
from ensemble_repro.theories.relaxation import combined_spread


@np.errstate(all="ignore")
def overlaps(ensemble: Ensemble, weights: Array | None) -> Overlaps:
    """Compute the distance and the error. The other overlaps are not followed, and are NaN."""
    size = batches.size_of(ensemble)
    if weights is not None:
        distance = _of_finitely_many(ensemble, weights + np.zeros(size))
        squared_weights = np.square(weights).sum(axis=0)
    elif ensemble.averages_steps:
        distance, squared_weights = _of_every_step(ensemble, size)
    else:
        distance, squared_weights = _of_infinitely_many(ensemble, size)
    distance = np.where(np.isnan(distance), math.inf, distance)
    unknown = Overlaps(*np.full((len(Overlaps._fields), 1), np.nan))
    return unknown._replace(
        distance=distance,
        error=distance + ensemble.test_noise(squared_weights),
        eta=np.asarray(ensemble.eta),
    )


def _of_finitely_many(ensemble: Ensemble, weights: Array) -> Array:
    """Compute |V − A|² for finitely many brothers. Those at t = inf are independent of the rest."""
    size = weights.shape[1]
    steps, gaps = steps_and_gaps(ensemble, size)
    is_late = np.isinf(steps)
    # In the pass, a late brother has no weight, and the step of the brother before it.
    early_steps = np.maximum.accumulate(np.where(is_late, 0.0, steps), axis=0)
    early_weights, late_weights = np.where(is_late, 0.0, weights), np.where(is_late, weights, 0.0)
    # V − A is ΣC_k·δ_k + (ΣC_k − 1)·A, and the late brothers' δ has the limit's mean.
    offsets = np.array([total_weight(weights) - 1, late_weights.sum(axis=0)])
    distances = np.zeros(size)
    for points, student in students(ensemble, size):
        late_mean = np.zeros_like(student.groups.truth)
        late = points[late_weights[:, points].any(axis=0)]
        if len(late):
            late_mean, scatter, memory = student.limit()
            for point in late:
                kept = memory ** gaps[:, point, None]
                spreads = combined_spread(late_weights[:, point, None], scatter[None], kept)
                distances[point] = spreads.sum()
        directions = np.array([student.groups.truth, late_mean])
        own_offsets = np.ascontiguousarray(offsets[:, points])
        wanted = PointSums(
            early_steps[:, points], early_weights[:, points], None, own_offsets, directions
        )
        distances[points] += _summed(student, wanted)
    return distances


def _of_every_step(ensemble: Ensemble, size: int) -> tuple[Array, Array]:
    """Compute |V − A|² and ΣC_k² for a brother after every step of a budget."""
    average = step_average(ensemble, size)
    is_endless = np.isinf(average.last)
    distances = _of_steady_average(ensemble, is_endless, average.ratio, np.ones(size))
    steps = np.array([average.first, average.last])
    # Each step comes in with the last brother's weight. The last snapshot only ends the sum.
    weights = np.array([average.last_weight, np.zeros(size)])
    for points, student in students(ensemble, size):
        own = points[~is_endless[points]]
        if len(own):
            offsets, directions = np.zeros((0, len(own))), np.zeros((0, 0))
            wanted = PointSums(
                steps[:, own], weights[:, own], average.ratio[own], offsets, directions
            )
            distances[own] = _summed(student, wanted)
    return distances, average.squared_weights


def _of_infinitely_many(ensemble: Ensemble, size: int) -> tuple[Array, Array]:
    """Compute |V − A|² and ΣC_k² for brothers with no last one: `dt` apart, or at one time."""
    brothers, zeros = ensemble.brothers, np.zeros(size)
    ratio, is_apart = brothers.ratio + zeros, brothers.spacing + zeros > 0
    spacing = brothers.spacing * ensemble.steps_per_time + zeros
    gaps = np.maximum(nearest_step(spacing), 1)
    # Rounding the spacing must not change how long the average remembers.
    ratio_per_gap = np.where(np.isinf(spacing), ratio, ratio ** (gaps / spacing))
    distances = _of_steady_average(ensemble, is_apart, ratio_per_gap, gaps)
    distances[~is_apart] = _of_one_brother(ensemble, ~is_apart, brothers.start + zeros)
    return distances, endless_squared_weights(ratio)


def _of_steady_average(ensemble: Ensemble, is_wanted: Array, ratio: Array, gaps: Array) -> Array:
    """Compute |V − A|² for brothers who go on for ever, where wanted. Other points get 0."""
    distances = np.zeros(len(is_wanted))
    if not is_wanted.any():
        return distances
    stops = is_wanted & np.isfinite(ensemble.last_moving_step)
    distances[stops] = _of_one_brother(ensemble, stops, np.full(len(stops), math.inf))
    for points, student in students(ensemble, len(is_wanted)):
        own = points[is_wanted[points] & ~stops[points]]
        if len(own):
            mean, scatter, memory = student.limit()
            for point in own:
                shares = kept_share(ratio[point], memory ** gaps[point])
                distances[point] = (mean**2 + shares * scatter).sum()
    return distances


def _of_one_brother(ensemble: Ensemble, is_wanted: Array, times: Array) -> Array:
    """Compute |J − A|² at these times, for the wanted points only."""
    rows = np.flatnonzero(is_wanted)
    if not len(rows):
        return np.zeros(0)
    lone = batches.take(replace(ensemble, brothers=Brothers(times)), rows)
    return _of_finitely_many(lone, np.ones((1, len(rows))))


def _summed(student: RegressionStudent, wanted: PointSums) -> Array:
    follows_mean = bool(student.one.weight_decay or wanted.offsets.any())
    recursion, state = student.recursion(follows_mean), student.start(follows_mean)
    return brother_sums.distances(student.one, recursion, state, wanted, student.share)
