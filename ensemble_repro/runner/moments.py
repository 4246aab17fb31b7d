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
QUANTITIES: tuple[str | Observable, ...] = (*OBSERVABLES, *Overlaps._fields)
SUMMARY_ROWS = 2 * len(QUANTITIES) + len(OBSERVABLES) ** 2  # the length of a summary's first axis
SLOPE_STEP = 1e-3  # the slope of a formula is taken over this share of a standard error
Formula = Callable[[dict[str, Array]], Array]  # of means, by name


class Estimate(NamedTuple):
    mean: Array
    stderr: Array  # NaN for a single run, and for runs that overflowed


@np.errstate(all="ignore")
def summarise(overlaps: Array) -> Array:
    """Reduce overlaps as [overlap, ..., run] to rows of sums, then scatters, then correlations."""
    overlaps = overlaps[: len(Overlaps._fields)]  # without a network's matrices
    observed = [observable.of(Overlaps(*overlaps)) for observable in OBSERVABLES]
    values = np.array([*observed, *overlaps])  # [quantity, ..., run]
    scatters, directions = _deviations(values)  # not variances, in which 1e-200 would underflow
    # A correlation is the dot product of two observables' deviations, each scaled to length 1.
    directions = directions[: len(OBSERVABLES)]
    correlations = np.einsum("i...r,j...r->ij...", directions, directions)
    return np.concatenate([values.sum(axis=-1), scatters, *correlations])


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


def _products(values: Array) -> Array:
    """Return values[i]·values[j] as [i, j, ...], for the first rows: those of the observables."""
    return values[: len(OBSERVABLES), None] * values[None, : len(OBSERVABLES)]


class Moments:
    """The moments of every overlap and observable at each point, built up from summaries."""

    def __init__(self, points: int) -> None:
        self.runs = np.zeros(points, dtype=np.int64)
        self._sums, self._scatters = np.zeros((2, len(QUANTITIES), points))
        self._correlations = np.zeros((len(OBSERVABLES), len(OBSERVABLES), points))

    @np.errstate(all="ignore")
    def add(self, points: Array, runs: int, summary: Array) -> None:
        """Merge in a summary of further runs of some points, as Chan, Golub and LeVeque do."""
        sums, scatters, correlations = np.split(summary, [len(QUANTITIES), 2 * len(QUANTITIES)])
        old_runs, old_scatters = self.runs[points], self._scatters[:, points]
        old_correlations = self._correlations[:, :, points]
        # Scatters add as total² = old² + new² + between²; the gap between the means gives the last.
        gaps = np.where(old_runs > 0, sums / runs - self._sums[:, points] / old_runs, 0.0)
        between = gaps * np.sqrt(old_runs * (runs / (old_runs + runs)))
        totals = np.hypot(old_scatters, np.hypot(scatters, between))
        # Likewise corr_ij·total_i·total_j is the sum of corr_ij·scatter_i·scatter_j over the three.
        self._correlations[:, :, points] = (
            old_correlations * _products(_ratio_or_0(old_scatters, totals))
            + correlations.reshape(old_correlations.shape)
            * _products(_ratio_or_0(scatters, totals))
            + _products(_ratio_or_0(between, totals))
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
    def estimate_formula(self, formula: Formula, inputs: Mapping[str, Observable]) -> Estimate:
        """Estimate a formula of means. Its variance is Σ_ij e_i·e_j·corr_ij (the delta method)."""
        estimates = {name: self.estimate(observable) for name, observable in inputs.items()}
        means = {name: each.mean for name, each in estimates.items()}
        effects = np.zeros((len(OBSERVABLES), len(self.runs)))  # e_i = slope_i·stderr_i
        for name, each in estimates.items():
            effects[OBSERVABLES.index(inputs[name])] += _effect(formula, means, name, each.stderr)
        scale = abs(effects).max(axis=0)  # divided out, so that no square underflows
        products = _products(_ratio_or_0(effects, scale))
        # Only the terms in use count, since another observable may have overflowed.
        variance = np.sum(products * self._correlations, axis=(0, 1), where=products != 0)
        value, stderr = formula(means), scale * np.sqrt(np.maximum(variance, 0))
        return Estimate(value, np.where(np.isfinite(value) & np.isfinite(stderr), stderr, np.nan))


def _effect(formula: Formula, means: dict[str, Array], name: str, stderr: Array) -> Array:
    """Multiply the formula's slope in the named mean by that mean's standard error."""
    high, low = means[name] + SLOPE_STEP * stderr, means[name] - SLOPE_STEP * stderr
    rise = formula(means | {name: high}) - formula(means | {name: low})
    return np.where(high == low, 0.0, rise * (stderr / (high - low)))  # NaN for a NaN stderr
