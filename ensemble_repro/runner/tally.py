"""Means and standard errors over runs, without keeping the runs."""

from collections.abc import Sequence

import numpy as np

from ensemble_repro.arrays import Array, Real
from ensemble_repro.models import Model
from ensemble_repro.overlaps import Overlaps


@np.errstate(all="ignore")
def scatter(values: Array, axis: int) -> Array:
    """The root of the summed squares about the mean. Unscaled, those of 1e-200 would vanish."""
    deviations = values - values.mean(axis, keepdims=True)
    scale = np.maximum(abs(deviations).max(axis, keepdims=True), np.finfo(float).tiny)
    return np.asarray(scale.squeeze(axis) * np.linalg.norm(deviations / scale, axis=axis))


@np.errstate(all="ignore")
def standard_error(summed_scatter: Array, runs: Real) -> Array:
    """NaN for a single run, and for runs that overflowed."""
    error = summed_scatter / np.sqrt(runs * (runs - 1.0))
    return np.where(np.isfinite(error), error, np.nan)


class Tally:
    """For each point, every overlap and every observable of the model."""

    def __init__(self, model: Model, points: int) -> None:
        self._model = model
        self._rows = {name: row for row, name in enumerate((*Overlaps._fields, *model.observables))}
        self.runs = np.zeros(points, dtype=np.int64)
        self._sums = np.zeros((len(self._rows), points))
        self._scatter = np.zeros_like(self._sums)

    @np.errstate(all="ignore")
    def add(self, points: Sequence[int], table: Array) -> None:
        """Merge in overlaps given as [field, run, point], by the update of Chan et al."""
        overlaps, at = Overlaps(*table), list(points)
        observed = [self._model.observable(name).of(overlaps) for name in self._model.observables]
        values = np.concatenate([table, observed])
        old, new = self.runs[at], values.shape[1]
        sums = values.sum(axis=1)
        shift = np.where(old > 0, sums / new - self._sums[:, at] / old, 0.0)
        added = np.hypot(scatter(values, 1), shift * np.sqrt(old * (new / (old + new))))
        self._scatter[:, at] = np.hypot(self._scatter[:, at], added)
        self._sums[:, at] += sums
        self.runs[at] += new

    def mean(self, name: str) -> Array:
        return np.asarray(self._sums[self._rows[name]] / self.runs)

    def stderr(self, name: str) -> Array:
        return standard_error(self._scatter[self._rows[name]], self.runs)
