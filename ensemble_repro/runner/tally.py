"""Means and standard errors over runs, without keeping the runs."""

from collections.abc import Sequence

import numpy as np

from ensemble_repro.arrays import Array
from ensemble_repro.models import Model
from ensemble_repro.overlaps import Overlaps


class Tally:
    """For each point, every overlap and every observable of the model."""

    def __init__(self, model: Model, points: int) -> None:
        self._model = model
        self._rows = {name: row for row, name in enumerate((*Overlaps._fields, *model.observables))}
        self.runs = np.zeros(points, dtype=np.int64)
        self._sums = np.zeros((len(self._rows), points))
        self._squares = np.zeros_like(self._sums)  # about the mean

    @np.errstate(all="ignore")
    def add(self, points: Sequence[int], table: Array) -> None:
        """Merge in overlaps given as [field, run, point], by the update of Chan et al."""
        overlaps, at = Overlaps(*table), list(points)
        observed = [self._model.observable(name).of(overlaps) for name in self._model.observables]
        values = np.concatenate([table, observed])
        old, new = self.runs[at], values.shape[1]
        sums = values.sum(axis=1)
        shift = np.where(old > 0, sums / new - self._sums[:, at] / old, 0.0)
        within = ((values - sums[:, None] / new) ** 2).sum(axis=1)
        self._squares[:, at] += within + shift**2 * (old * (new / (old + new)))
        self._sums[:, at] += sums
        self.runs[at] += new

    def mean(self, name: str) -> Array:
        return np.asarray(self._sums[self._rows[name]] / self.runs)

    @np.errstate(all="ignore")
    def stderr(self, name: str) -> Array:
        """NaN for a single run, and for runs that overflowed."""
        variance = self._squares[self._rows[name]] / (self.runs - 1) / self.runs
        return np.where(np.isfinite(variance), np.sqrt(variance), np.nan)
