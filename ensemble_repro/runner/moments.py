"""Means, standard errors and correlations over runs. A scatter is √Σ(value − mean)²."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning.observables import Observable, Overlaps
from ensemble_repro.models import MODELS

# Those of all the models, each once.
OBSERVABLES = tuple(
    dict.fromkeys(each for model in MODELS.values() for each in model.measured.values())
)
QUANTITIES: tuple[str | Observable, ...] = (*Overlaps._fields, *OBSERVABLES)
# Each pair of observables, as two places among the quantities.
FIRSTS, SECONDS = np.array(np.triu_indices(len(OBSERVABLES), 1)) + len(Overlaps._fields)
# The length of a summary's first axis.
SUMMARY_ROWS = 2 * len(QUANTITIES) + len(FIRSTS)
# The slope of a formula is taken over this share of a standard error.
SLOPE_STEP = 1e-3


class Estimate(NamedTuple):
    mean: Array
    stderr: Array  # NaN for a single run, and for runs that overflowed


@np.errstate(all="ignore")
def summarise(overlaps: Array) -> Array:
    """Reduce overlaps as [field, ..., run] to sums, scatters and correlations, on the first axis.

    No square is kept, so that errors of 1e-200 do not vanish. A correlation is the dot product of
    two observables' deviations from their means, each scaled to length 1.
    """
    observed = [observable.of(Overlaps(*overlaps)) for observable in OBSERVABLES]
    values = np.array([*overlaps, *observed])  # [quantity, ..., run]
    scatters, directions = _deviations(values)
    correlations = [
        np.einsum("...r,...r", directions[first], directions[second])
        for first, second in zip(FIRSTS, SECONDS, strict=True)
    ]
    return np.concatenate([values.sum(axis=-1), scatters, correlations])


def _deviations(values: Array) -> tuple[Array, Array]:
    """Split the deviations from the mean along the last axis into a length and a unit vector."""
    deviations = values - values.mean(axis=-1, keepdims=True)
    scales = np.maximum(abs(deviations).max(axis=-1), np.finfo(float).tiny)
    deviations /= scales[..., None]  # so that squaring cannot underflow or overflow
    norms = np.sqrt(np.square(deviations).sum(axis=-1))
    deviations *= _ratio_or_0(1.0, norms)[..., None]
    return scales * norms, deviations


@np.errstate(all="ignore")
def estimate_of_runs(values: Array) -> Estimate:
    """Estimate the mean of values that have the runs along their last axis."""
    stderr = _standard_error(_deviations(values)[0], values.shape[-1])
    return Estimate(np.asarray(values.mean(axis=-1)), stderr)


def _standard_error(scatter: Array, runs: Real) -> Array:
    error = scatter / np.sqrt(runs * (runs - 1.0))
    return np.where(np.isfinite(error), error, np.nan)


def _ratio_or_0(part: Real, whole: Array) -> Array:
    return np.where(whole > 0, part / whole, 0.0)


class Moments:
    """The moments of every overlap and observable at each point, built up from summaries."""

    def __init__(self, points: int) -> None:
        self.runs = np.zeros(points, dtype=np.int64)
        self._sums, self._scatters = np.zeros((2, len(QUANTITIES), points))
        self._correlations = np.zeros((len(FIRSTS), points))

    @np.errstate(all="ignore")
    def add(self, points: Array, runs: int, summary: Array) -> None:
        """Take in further runs of some points, by the update of Chan, Golub and LeVeque."""
        sums, scatters, correlations = np.split(summary, [len(QUANTITIES), 2 * len(QUANTITIES)])
        old_runs, old_scatters = self.runs[points], self._scatters[:, points]
        shifts = np.where(old_runs > 0, sums / runs - self._sums[:, points] / old_runs, 0.0)
        shifts *= np.sqrt(old_runs * (runs / (old_runs + runs)))
        # total² = old² + new² + (difference of the means)²·n_old·n_new/(n_old + n_new).
        totals = np.hypot(old_scatters, np.hypot(scatters, shifts))
        # Covariances add in the same way. Dividing by the total scatters makes them correlations.
        old, new, between = (_ratio_or_0(each, totals) for each in (old_scatters, scatters, shifts))
        self._correlations[:, points] = (
            self._correlations[:, points] * old[FIRSTS] * old[SECONDS]
            + correlations * new[FIRSTS] * new[SECONDS]
            + between[FIRSTS] * between[SECONDS]
        )
        self._scatters[:, points] = totals
        self._sums[:, points] += sums
        self.runs[points] += runs

    @np.errstate(all="ignore")
    def estimate(self, quantity: str | Observable) -> Estimate:
        """Estimate the mean of an observable, or of the overlap that has this name."""
        row = QUANTITIES.index(quantity)
        mean = self._sums[row] / self.runs
        return Estimate(mean, _standard_error(self._scatters[row], self.runs))

    @np.errstate(all="ignore")
    def estimate_formula(
        self, formula: Callable[[dict[str, Array]], Array], inputs: Mapping[str, Observable]
    ) -> Estimate:
        """Estimate a formula of means. Its variance is Σ_ij e_i·e_j·corr_ij (the delta method)."""
        estimates = {name: self.estimate(observable) for name, observable in inputs.items()}
        means = {name: each.mean for name, each in estimates.items()}
        # The effect e_i is the formula's slope in mean i, times that mean's standard error.
        effects = np.zeros((len(QUANTITIES), len(self.runs)))
        for name, (mean, stderr) in estimates.items():
            high, low = mean + SLOPE_STEP * stderr, mean - SLOPE_STEP * stderr
            rise = formula(means | {name: high}) - formula(means | {name: low})
            effect = np.where(high == low, 0.0, rise * (stderr / (high - low)))
            effects[QUANTITIES.index(inputs[name])] += np.where(np.isnan(stderr), np.nan, effect)
        scale = abs(effects).max(axis=0)  # divided out, so that no square underflows
        shares = _ratio_or_0(effects, scale)
        products = shares[FIRSTS] * shares[SECONDS]  # for each pair i < j
        # An observable that the formula does not use may have overflowed.
        crossed = np.where(products == 0, 0.0, products * self._correlations)
        variance = np.square(shares).sum(axis=0) + 2 * crossed.sum(axis=0)
        value, stderr = formula(means), scale * np.sqrt(np.maximum(variance, 0))
        is_known = np.isfinite(value) & np.isfinite(stderr)
        return Estimate(value, np.where(is_known, stderr, np.nan))
