"""The theory of one batch of ensembles, whichever kind they need."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.theories import networks, selection
from ensemble_repro.theories.best_rate import best_rates
from ensemble_repro.theories.memo import remembered
from ensemble_repro.theories.selection import at_infinite_size, theory_of, weights_of

# What one integration costs, and one brother in a vote. A term is about 20 ns of work.
INTEGRATION_TERMS, VOTER_TERMS = 10_000, 20_000
TRIED_RATES = 60


def check(ensemble: Ensemble) -> None:
    """Refuse an ensemble that cannot exist, or that has no theory."""
    ensemble.check()
    large, theory = at_infinite_size(ensemble)
    theory.check(large)


def with_best_rate(ensemble: Ensemble, size: int) -> Ensemble:
    """Fill in the rate, if it is to be optimal."""
    if not np.isnan(ensemble.eta).any():
        return ensemble
    ensemble = replace(ensemble, eta=_best_rates(at_infinite_size(ensemble)[0]) + np.zeros(size))
    ensemble.check_rate()
    return ensemble


@remembered
def _best_rates(ensemble: Ensemble) -> Array:
    if not ensemble.is_network:
        return best_rates(ensemble, _errors_where_settling)
    if np.isfinite(np.minimum(ensemble.brothers.end, ensemble.schedule.end)).all():
        rates = best_rates(ensemble, _errors_where_settling)
        if _errors_where_settling(replace(ensemble, eta=rates)).all():
            return rates
    raise InputError(
        "no rate can be told best for a committee this late, when its error has settled or is too "
        "small to resolve; lower the time, or give a number",
        "eta",
    )


def _errors_where_settling(ensemble: Ensemble) -> Array:
    """Optimal weights have no error to compare at a rate that diverges."""
    errors, eta = np.full(batches.size_of(ensemble), np.inf), np.asarray(ensemble.eta)
    is_bounded = ensemble.brothers.is_optimal and ensemble.is_least_squares
    rows = np.flatnonzero(
        (
            eta * ensemble.schedule.factor(0 * eta + ensemble.brothers.end)
            < 2 * (1 + ensemble.weight_decay)
        )
        | (not is_bounded)
    )
    errors[rows] = Overlaps(*table(batches.take(ensemble, rows), len(rows))).error
    return errors


def terms(ensemble: Ensemble, size: int) -> float:
    theory, count = theory_of(ensemble), ensemble.brothers.count
    each, once = float(theory.width(ensemble)) if theory else 1.0, 0
    if ensemble.brothers.is_optimal:
        each = 500 + 10 * (count if count < math.inf else 1) ** 2
    elif theory is selection.INTEGRATED and ensemble.readout.keeps_members and 2 < count < math.inf:
        each = VOTER_TERMS * count
    if theory in (selection.INTEGRATED, selection.NETWORKS):
        systems = batches.distinct(list(batches.arrays_in(ensemble.learning)), size)[0]
        once = INTEGRATION_TERMS * ensemble.units * len(systems)
    return (each * size + once) * (TRIED_RATES if np.isnan(ensemble.eta).any() else 1)


def table(ensemble: Ensemble, size: int) -> Array:
    table = np.full((len(Overlaps._fields), size), np.nan)
    if theory := theory_of(ensemble):
        for rows, part in _chunks(ensemble, size):
            found = theory.overlaps(part, weights_of(part))  # type: ignore[arg-type]
            for field, values in zip(table, found, strict=True):
                field[rows] = values
    return table


def _chunks(ensemble: Ensemble, size: int) -> Iterator[tuple[slice, Ensemble]]:
    theory = theory_of(ensemble)
    together = max(1, theory.chunk // theory.width(ensemble)) if theory else size
    for start in range(0, size, together):
        rows = slice(start, start + together)
        yield rows, batches.take(ensemble, rows)


def chosen_weights(ensemble: Ensemble, size: int) -> Array:
    """The optimal weights, as [brother, point]."""
    found = np.empty((int(ensemble.brothers.count), size))
    for rows, part in _chunks(at_infinite_size(ensemble)[0], size):
        found[:, rows] = weights_of(part)
    return found


def matrices(ensemble: Ensemble, size: int) -> dict[str, Array]:
    """A network's R and Q at N = ∞, as [point, unit, unit]."""
    R = np.empty((size, ensemble.units, ensemble.teachers.units))
    Q = np.empty((size, ensemble.units, ensemble.units))
    for rows, part in _chunks(at_infinite_size(ensemble)[0], size):
        R[rows], Q[rows], _ = networks.matrices(part, weights_of(part))
    return {"R": R, "Q": Q}
