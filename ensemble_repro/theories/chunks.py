"""Calling an ensemble's theory on as many points at a time as suits it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ensemble_repro.errors import renumbering
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.theories.base import Theory
from ensemble_repro.theories.selection import theory_of

HUGE_RATE = 1e24  # stands in for η = inf; beside its first step, even the longest start is nothing
FASTEST_DECAY = 1e12  # a continuous average cannot be followed if η·weight_decay is much higher


@np.errstate(all="ignore")
def overlap_table(ensemble: Ensemble, size: int, best_weights: Array | None = None) -> Array:
    """Compute the overlaps of `size` points as [overlap, point], or NaN if no theory is known."""
    table = np.full((len(Overlaps._fields), size), np.nan)
    theory = theory_of(ensemble)
    if not theory:
        return table
    for rows, part in chunks(theory, ensemble, size):
        weights = part.brothers.given_weights() if best_weights is None else best_weights[:, rows]
        with renumbering(range(size)[rows]):  # so that an error names its row in the whole batch
            overlaps = theory.overlaps(part, weights)  # type: ignore[arg-type]
        for of_all_points, of_chunk in zip(table, overlaps, strict=True):
            of_all_points[rows] = of_chunk
    if np.isinf(ensemble.eta).any():  # η = inf was run as HUGE_RATE, so a huge length means inf
        found = Overlaps(*table)
        found.log_scale[np.isinf(ensemble.eta) & (found.l2 > HUGE_RATE)] = np.inf
    return table


def chunks(theory: Theory, ensemble: Ensemble, size: int) -> Iterator[tuple[slice, Ensemble]]:
    """Cut a batch into the pieces that its theory takes at a time, each with its rows."""
    ensemble = _with_huge_rates_for_infinite_ones(ensemble)
    at_once = max(1, theory.points_at_once(ensemble))
    for start in range(0, size, at_once):
        rows = slice(start, min(start + at_once, size))
        yield rows, ensemble if size <= at_once else batches.take(ensemble, rows)


def _with_huge_rates_for_infinite_ones(ensemble: Ensemble) -> Ensemble:
    """Replace η = inf by HUGE_RATE, but under a continuous average keep η·weight_decay bounded."""
    if not np.isinf(ensemble.eta).any():
        return ensemble
    decay = np.where(ensemble.brothers.is_continuous, ensemble.weight_decay, 0.0)
    with np.errstate(divide="ignore"):
        huge = np.minimum(HUGE_RATE, FASTEST_DECAY / decay)  # which is HUGE_RATE without decay
    return replace(ensemble, eta=np.where(np.isinf(ensemble.eta), huge, ensemble.eta))
