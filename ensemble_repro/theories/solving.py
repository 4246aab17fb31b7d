"""The theory of one batch of ensembles, whichever kind they need."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from ensemble_repro.errors import PointError, renumbering
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.theories import networks, plateaus, selection
from ensemble_repro.theories.best_rate import best_rates
from ensemble_repro.theories.remembering import remembered
from ensemble_repro.theories.selection import at_infinite_size, theory_of, weights_of

# What one integration costs, and one brother in a vote. A term is about 20 ns of work.
INTEGRATION_TERMS, VOTER_TERMS = 10_000, 20_000
TRIED_RATES = 60
# This stands in for an infinite rate. Beside its first step, even the longest start is nothing.
ENDLESS_RATE = 1e24


def check(ensemble: Ensemble) -> None:
    """Refuse an ensemble that cannot exist, or that has no theory."""
    ensemble.check()
    large, theory = at_infinite_size(ensemble)
    theory.check(large)


def cautions(ensemble: Ensemble, size: int) -> list[tuple[int, str]]:
    """Find what a user must know to read the theory rightly, with a row where it is so."""
    if not ensemble.is_network:
        return []
    rows = plateaus.unstable_rests(at_infinite_size(ensemble)[0], size)
    return [(row, plateaus.CAUTION) for row in islice(rows, 1)]


def with_best_rate(ensemble: Ensemble, size: int) -> Ensemble:
    """Fill in the rate, if it is to be optimal."""
    if not np.isnan(ensemble.eta).any():
        return ensemble
    ensemble = replace(ensemble, eta=_best_rates(at_infinite_size(ensemble)[0]) + np.zeros(size))
    ensemble.check_rate()
    return ensemble


@remembered
def _best_rates(ensemble: Ensemble) -> Array:
    """Search a few ways of learning first and then ever more, so that a refusal comes soon."""
    rates = np.empty(batches.size_of(ensemble))
    _, learner = batches.distinct(list(batches.arrays_in(ensemble.learning)), len(rates))
    for rows in batches.partition([np.ceil(np.log2(learner + 1) / 4)], len(rates)):
        with renumbering(rows):
            part = batches.take(ensemble, rows)
            rates[rows] = _best_for_network(part) if part.is_network else best_rates(part, _errors)
    return rates


def _best_for_network(ensemble: Ensemble) -> Array:
    is_settled = np.atleast_1d(np.minimum(ensemble.brothers.end, ensemble.schedule.end) == math.inf)
    if not is_settled.any():
        rates = best_rates(ensemble, _errors)
        is_settled = _errors(replace(ensemble, eta=rates)) == 0
        if not is_settled.any():
            return rates
    raise PointError(
        "no rate can be told best for a committee this late, when its error has settled or is too "
        "small to resolve; lower the time, or give a number",
        "eta",
        int(is_settled.argmax()),
    )


def _errors(ensemble: Ensemble) -> Array:
    """Compute twice ε_g. Optimal weights have none to compare at a rate that diverges."""
    errors, eta = np.full(batches.size_of(ensemble), np.inf), np.asarray(ensemble.eta)
    rows = np.arange(len(errors))
    if ensemble.brothers.is_optimal and ensemble.is_least_squares:
        last_rate = eta * ensemble.schedule.factor(ensemble.brothers.end)
        rows = np.flatnonzero(last_rate < 2 * (1 + ensemble.weight_decay))
    with renumbering(rows):
        errors[rows] = Overlaps(*table(batches.take(ensemble, rows), len(rows))).error
    return errors


def terms(ensemble: Ensemble, size: int) -> float:
    """Estimate the work, to hold it against the limit."""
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
    """Compute the overlaps as [field, point], or NaN where no theory is known."""
    found = np.full((len(Overlaps._fields), size), np.nan)
    if not (theory := theory_of(ensemble)):
        return found
    for rows, part in _chunks(ensemble, size):
        with renumbering(range(size)[rows]):
            overlaps = theory.overlaps(part, weights_of(part))  # type: ignore[arg-type]
        for field, values in zip(found, overlaps, strict=True):
            field[rows] = values
    if np.isinf(ensemble.eta).any():
        whole = Overlaps(*found)
        whole.log_scale[np.isinf(ensemble.eta) & (whole.l2 > ENDLESS_RATE)] = math.inf
    return found


def _chunks(ensemble: Ensemble, size: int) -> Iterator[tuple[slice, Ensemble]]:
    """Cut a batch into the pieces that its theory takes at a time."""
    if np.isinf(ensemble.eta).any():
        ensemble = replace(ensemble, eta=np.minimum(ensemble.eta, ENDLESS_RATE))
    theory = theory_of(ensemble)
    together = max(1, theory.chunk // theory.width(ensemble)) if theory else size
    for start in range(0, size, together):
        rows = slice(start, start + together)
        yield rows, batches.take(ensemble, rows)


def chosen_weights(ensemble: Ensemble, size: int) -> Array:
    """Compute the optimal weights, as [brother, point]."""
    found = np.empty((int(ensemble.brothers.count), size))
    for rows, part in _chunks(at_infinite_size(ensemble)[0], size):
        with renumbering(range(size)[rows]):
            found[:, rows] = weights_of(part)
    return found


def matrices(ensemble: Ensemble, size: int) -> dict[str, Array]:
    """Compute a network's R and Q at N = ∞, as [point, unit, unit]."""
    R = np.empty((size, ensemble.units, ensemble.teachers.units))
    Q = np.empty((size, ensemble.units, ensemble.units))
    for rows, part in _chunks(at_infinite_size(ensemble)[0], size):
        R[rows], Q[rows], _ = networks.matrices(part, weights_of(part))
    return {"R": R, "Q": Q}
