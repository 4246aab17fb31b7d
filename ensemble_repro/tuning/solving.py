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
from ensemble_repro.theories.committee import networks, plateaus
from ensemble_repro.theories.selection import theory_of, where_chosen
from ensemble_repro.tuning import effort
from ensemble_repro.tuning.best_rate import best_rates
from ensemble_repro.tuning.calculations import Calculation, answers
from ensemble_repro.tuning.weights import weights_of

FIELDS = len(Overlaps._fields)
# The overlaps of a point that takes less time than this are quicker to compute than to keep.
KEPT_SECONDS = 1e-6
# This stands in for an infinite rate. Beside its first step, even the longest start is nothing.
ENDLESS_RATE = 1e24
# A continuous average cannot be followed if rate times weight decay is much higher than this.
FASTEST_DECAY = 1e12


def check(ensemble: Ensemble) -> None:
    """Refuse an ensemble that cannot exist, or that has no theory."""
    ensemble.check()
    large, theory = where_chosen(ensemble)
    theory.check(large)


def cautions(ensemble: Ensemble, size: int) -> list[tuple[int, str]]:
    """Find what a user must know to read the theory rightly, with a row where it is so."""
    calculation = cautions_calculation(ensemble, size)
    if not calculation:
        return []
    [[is_unstable]] = answers([calculation])
    return [(int(is_unstable.argmax()), plateaus.CAUTION)] if is_unstable.any() else []


def cautions_calculation(ensemble: Ensemble, size: int) -> Calculation | None:
    if not ensemble.is_network:
        return None
    large = where_chosen(ensemble)[0]
    each_learner = effort.of_table(large)._replace(each_point=0.0)
    return Calculation(_first_unstable_rest, large, size, 1, each_learner)


def _first_unstable_rest(ensemble: Ensemble, size: int) -> Array:
    marks = np.zeros((1, size))
    marks[0, list(islice(plateaus.unstable_rests(ensemble, size), 1))] = 1
    return marks


def with_best_rate(ensemble: Ensemble, size: int) -> Ensemble:
    """Fill in the rate, if it is to be optimal."""
    calculation = rate_calculation(ensemble)
    if not calculation:
        return ensemble
    [[rates]] = answers([calculation])
    ensemble = replace(ensemble, eta=rates + np.zeros(size))
    ensemble.check_rate()
    return ensemble


def rate_calculation(ensemble: Ensemble) -> Calculation | None:
    """Describe the search for the best rates, if the batch needs one."""
    if not np.isnan(ensemble.eta).any():
        return None
    large = where_chosen(ensemble)[0]
    return Calculation(_best_rates, large, batches.size_of(large), 1, effort.of_search(large))


def _best_rates(ensemble: Ensemble, size: int) -> Array:
    if ensemble.is_network:
        return _best_for_network(ensemble)[None]
    is_costly = effort.of_table(ensemble).each_learner > 0
    return best_rates(ensemble, _errors, is_costly)[None]


def _best_for_network(ensemble: Ensemble) -> Array:
    is_settled = np.atleast_1d(np.minimum(ensemble.brothers.end, ensemble.schedule.end) == math.inf)
    if not is_settled.any():
        rates = best_rates(ensemble, _errors, is_costly=True)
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
    if ensemble.brothers.is_optimal and ensemble.is_least_squares and not ensemble.spectra:
        last_rate = eta * ensemble.schedule.factor(ensemble.brothers.end)
        rows = np.flatnonzero(last_rate < 2 * (1 + ensemble.weight_decay))
    if not len(rows):
        return errors
    with renumbering(rows):
        found = _table(batches.take(ensemble, rows), len(rows))
    errors[rows] = Overlaps(*found[:FIELDS]).error
    return errors


def table(ensemble: Ensemble, size: int) -> Array:
    """Compute the overlaps as [field, point], or NaN where no theory is known."""
    calculation = table_calculation(ensemble, size)
    return answers([calculation])[0][:FIELDS] if calculation else _table(ensemble, size)


def weights(ensemble: Ensemble, size: int) -> Array | None:
    """Compute the weights as [brother, point], or None for infinitely many brothers."""
    if not _optimal_weight_count(ensemble):
        return weights_of(ensemble)
    calculation = table_calculation(where_chosen(ensemble)[0], size)
    assert calculation
    return answers([calculation])[0][FIELDS:]


def table_calculation(ensemble: Ensemble, size: int) -> Calculation | None:
    """Describe the work of the overlaps, unless they are cheap."""
    needed, height = effort.of_table(ensemble), FIELDS + _optimal_weight_count(ensemble)
    if needed.each_point < KEPT_SECONDS and not needed.loading:
        return None
    return Calculation(_table, ensemble, size, height, needed)


def _optimal_weight_count(ensemble: Ensemble) -> int:
    """Count the optimal weights of a point, if they are finite in number."""
    brothers = ensemble.brothers
    return int(brothers.count) if brothers.is_optimal and brothers.count < math.inf else 0


def _table(ensemble: Ensemble, size: int) -> Array:
    """Compute the overlaps as [field, point], with any optimal weights below them."""
    found = np.full((FIELDS + _optimal_weight_count(ensemble), size), np.nan)
    if not (theory := theory_of(ensemble)):
        return found
    for rows, part in _chunks(ensemble, size):
        with renumbering(range(size)[rows]):
            own_weights = weights_of(part)
            overlaps = theory.overlaps(part, own_weights)  # type: ignore[arg-type]
        for field, values in zip(found[:FIELDS], overlaps, strict=True):
            field[rows] = values
        if len(found) > FIELDS:
            found[FIELDS:, rows] = own_weights
    if np.isinf(ensemble.eta).any():
        whole = Overlaps(*found[:FIELDS])
        whole.log_scale[np.isinf(ensemble.eta) & (whole.l2 > ENDLESS_RATE)] = math.inf
    return found


def _chunks(ensemble: Ensemble, size: int) -> Iterator[tuple[slice, Ensemble]]:
    """Cut a batch into the pieces that its theory takes at a time."""
    if np.isinf(ensemble.eta).any():
        decay = np.where(ensemble.brothers.is_continuous, ensemble.weight_decay, 0.0)
        endless = FASTEST_DECAY / np.maximum(decay, FASTEST_DECAY / ENDLESS_RATE)
        ensemble = replace(ensemble, eta=np.where(np.isinf(ensemble.eta), endless, ensemble.eta))
    theory = theory_of(ensemble)
    at_once = max(1, theory.chunk // theory.width(ensemble)) if theory else size
    if size <= at_once:
        yield slice(size), ensemble
        return
    for start in range(0, size, at_once):
        rows = slice(start, start + at_once)
        yield rows, batches.take(ensemble, rows)


def matrices(ensemble: Ensemble, size: int) -> dict[str, Array]:
    """Compute a network's R and Q at N = ∞, as [point, unit, unit]."""
    R = np.empty((size, ensemble.units, ensemble.teachers.units))
    Q = np.empty((size, ensemble.units, ensemble.units))
    for rows, part in _chunks(where_chosen(ensemble)[0], size):
        R[rows], Q[rows], _ = networks.matrices(part, weights_of(part))
    return {"R": R, "Q": Q}
