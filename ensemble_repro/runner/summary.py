"""What is kept of many runs when only means and standard errors are wanted."""

from collections.abc import Sequence

import numpy as np

from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning.observables import OBSERVABLES, Overlaps

QUANTITIES = (*Overlaps._fields, *OBSERVABLES)


@np.errstate(all="ignore")
def summarise(table: Array, others: Sequence[Array] = ()) -> Array:
    """From overlaps as [field, ..., run] to each quantity's sum and scatter, on the last axis."""
    overlaps = Overlaps(*table)
    values = np.array([*table, *(observable.of(overlaps) for observable in OBSERVABLES), *others])
    return np.stack([values.sum(axis=-1), scatter(values)], axis=-1)


@np.errstate(all="ignore")
def scatter(values: Array) -> Array:
    """The root of the summed squares about the mean. Unscaled, those of 1e-200 would vanish."""
    deviations = values - values.mean(axis=-1, keepdims=True)
    scale = np.maximum(abs(deviations).max(axis=-1), np.finfo(float).tiny)
    deviations /= scale[..., None]
    return np.asarray(scale * np.sqrt(np.square(deviations, out=deviations).sum(axis=-1)))


@np.errstate(all="ignore")
def standard_error(summed_scatter: Array, runs: Real) -> Array:
    """NaN for a single run, and for runs that overflowed."""
    error = summed_scatter / np.sqrt(runs * (runs - 1.0))
    return np.where(np.isfinite(error), error, np.nan)
