"""Calling an ensemble's theory on as many points at a time as suits it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ensemble_repro.errors import renumbering
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.theories.base import Theory
from ensemble_repro.theories.selection import theory_of

# This stands in for an infinite rate. Beside its first step, even the longest start is nothing.
HUGE_RATE = 1e24
# A continuous average cannot be followed if rate times weight decay is much higher than this.
FASTEST_DECAY = 1e12


def overlap_table(
    ensemble: Ensemble, size: int, weights_of: Callable[[Ensemble], Array | None]
) -> Array:
    """Compute the overlaps as [field, point], or NaN where no theory is known."""
    table = np.full((len(Overlaps._fields), size), np.nan)
    theory = theory_of(ensemble)
    if not theory:
        return table
    for rows, part in chunks(theory, ensemble, size):
        with renumbering(range(size)[rows]):  # so that an error names its row in the whole batch
            overlaps = theory.overlaps(part, weights_of(part))  # type: ignore[arg-type]
        for field, values in zip(table, overlaps, strict=True):
            field[rows] = values
    if np.isinf(ensemble.eta).any():  # a length that grows with the rate is then infinite
        by_name = Overlaps(*table)  # these are views, so the next line changes the table
        by_name.log_scale[np.isinf(ensemble.eta) & (by_name.l2 > HUGE_RATE)] = math.inf
    return table


def chunks(theory: Theory, ensemble: Ensemble, size: int) -> Iterator[tuple[slice, Ensemble]]:
    """Cut a batch into the pieces that its theory takes at a time."""
    ensemble = _with_huge_rates_for_infinite_ones(ensemble)
    at_once = max(1, theory.chunk // theory.width(ensemble))
    if size <= at_once:
        yield slice(size), ensemble
        return
    for start in range(0, size, at_once):
        rows = slice(start, start + at_once)
        yield rows, batches.take(ensemble, rows)


def _with_huge_rates_for_infinite_ones(ensemble: Ensemble) -> Ensemble:
    """Replace η = inf by HUGE_RATE, or by less where a continuous average has weight decay."""
    if not np.isinf(ensemble.eta).any():
        return ensemble
    decay = np.where(ensemble.brothers.is_continuous, ensemble.weight_decay, 0.0)
    with np.errstate(divide="ignore"):
        huge = np.minimum(HUGE_RATE, FASTEST_DECAY / decay)
    return replace(ensemble, eta=np.where(np.isinf(ensemble.eta), huge, ensemble.eta))
