"""Means and standard errors, built up from the summaries of tasks."""

from collections.abc import Sequence

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.models import Model
from ensemble_repro.runner.summary import QUANTITIES, standard_error


class Tally:
    """For each point, every overlap, every observable of the model and any others, by name."""

    def __init__(self, model: Model, points: int, others: Sequence[str] = ()) -> None:
        self._model, self._quantities = model, (*QUANTITIES, *others)
        self.runs = np.zeros(points, dtype=np.int64)
        self._sums = np.zeros((len(self._quantities), points))
        self._scatter = np.zeros_like(self._sums)

    @np.errstate(all="ignore")
    def add(self, points: Array, runs: int, summary: Array) -> None:
        """The pairwise update of Chan, Golub and LeVeque."""
        at, sums, scatter = points, summary[..., 0], summary[..., 1]
        old = self.runs[at]
        shift = np.where(old > 0, sums / runs - self._sums[:, at] / old, 0.0)
        added = np.hypot(scatter, shift * np.sqrt(old * (runs / (old + runs))))
        self._scatter[:, at] = np.hypot(self._scatter[:, at], added)
        self._sums[:, at] += sums
        self.runs[at] += runs

    def mean(self, name: str) -> Array:
        return np.asarray(self._sums[self._row(name)] / self.runs)

    def stderr(self, name: str) -> Array:
        return standard_error(self._scatter[self._row(name)], self.runs)

    def _row(self, name: str) -> int:
        is_observable = name in self._model.observables
        return self._quantities.index(self._model.observable(name) if is_observable else name)
