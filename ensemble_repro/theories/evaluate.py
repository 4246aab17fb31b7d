"""A model's theory at many points at once."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.models import Model, Point
from ensemble_repro.models.point_columns import objects, size_of
from ensemble_repro.theories import catalog, networks
from ensemble_repro.theories.best_rate import best_rates
from ensemble_repro.theories.catalog import at_infinite_size, theory_of, weights_of
from ensemble_repro.theories.memo import remembered

# What a call to the formulas costs before it has any points; one integration; and one brother
# in a vote. A term is about 20 ns of work.
GROUP_TERMS, INTEGRATION_TERMS, VOTER_TERMS = 10_000, 10_000, 20_000
TRIED_RATES = 60


def ensembles(model: Model, points: Point) -> Iterator[tuple[Array, Ensemble]]:
    """Batches that together cover the points, each with its rows and any optimal rate filled in."""
    for rows, group in model.groups(points):
        ensemble = model.build(group)
        if np.isnan(ensemble.eta).any():
            ensemble = replace(ensemble, eta=_best_rates(at_infinite_size(ensemble)[0]))
            ensemble = replace(ensemble, eta=ensemble.eta + np.zeros(len(rows)))
            ensemble.check_rate()
        yield rows, ensemble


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
    is_bounded = ensemble.brothers.is_optimal and ensemble.rule.linear
    rows = np.flatnonzero(
        (
            eta * ensemble.schedule.factor(0 * eta + ensemble.brothers.end)
            < 2 * (1 + ensemble.weight_decay)
        )
        | (not is_bounded)
    )
    errors[rows] = Overlaps(*_table(batches.take(ensemble, rows), len(rows))).error
    return errors


def check(model: Model, *curves: Point) -> None:
    """Refuse impossible points, and more work than the limit."""
    terms = 0.0

    def require(more: float) -> None:
        mend = "use fewer points or brothers"
        limits.require(terms + more, limits.THEORY_TERMS, "terms of theory", mend)

    for points in curves:
        # Sorting very many points into groups takes seconds, so count the brothers first.
        counts = (points[name] for name in points if model.parameters[name].counts == "brothers")
        require(sum(np.sum(count, where=np.isfinite(count)) for count in counts))
        for rows, group in model.groups(points):
            ensemble = model.build(group)
            ensemble.check()
            large, theory = at_infinite_size(ensemble)
            theory.check(large)
            terms += GROUP_TERMS + _terms(ensemble, len(rows))
            require(0)


def _terms(ensemble: Ensemble, size: int) -> float:
    theory, count = theory_of(ensemble), ensemble.brothers.count
    each, once = float(theory.width(ensemble)) if theory else 1.0, 0
    if ensemble.brothers.is_optimal:
        each = 500 + 10 * (count if count < math.inf else 1) ** 2
    elif theory is catalog.INTEGRATED and ensemble.readout.keeps_members and 2 < count < math.inf:
        each = VOTER_TERMS * count
    if theory in (catalog.INTEGRATED, catalog.NETWORKS):
        systems = batches.distinct(list(batches.arrays_in(ensemble.learning)), size)[0]
        once = INTEGRATION_TERMS * ensemble.units * len(systems)
    return (each * size + once) * (TRIED_RATES if np.isnan(ensemble.eta).any() else 1)


def _table(ensemble: Ensemble, size: int) -> Array:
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


def expected_overlaps(model: Model, points: Point) -> Overlaps:
    """The theory where N is infinite, and elsewhere the exact mean, or NaN if none is known."""
    size, table = size_of(points), None
    for rows, ensemble in ensembles(model, points):
        if len(rows) == size:
            return Overlaps(*_table(ensemble, size))
        table = np.empty((len(Overlaps._fields), size)) if table is None else table
        table[:, rows] = _table(ensemble, len(rows))
    assert table is not None
    return Overlaps(*table)


def expected_observables(model: Model, points: Point) -> dict[str, Array]:
    """Each observable, with NaN at a finite N where its exact mean is not known."""
    found = expected_overlaps(model, points)
    return {
        name: np.where(observable.linear | np.isinf(points["N"]), observable.of(found), np.nan)
        for name, (_, observable) in model.observables.items()
    }


def chosen(model: Model, points: Point) -> dict[str, Array]:
    """What `optimal` stands for: `eta` as numbers, `weights` as tuples; elsewhere NaN or None."""
    size, found = size_of(points), {}
    if asked := is_optimal(points, "eta").any():
        found["eta"] = np.full(size, np.nan)
    if not (asked or is_optimal(points, "weights").any()):
        return found
    for rows, ensemble in ensembles(model, points):
        if asked:
            found["eta"][rows] = np.where(is_optimal(points, "eta")[rows], ensemble.eta, np.nan)
        if ensemble.brothers.is_optimal and ensemble.brothers.count < math.inf:
            for part, own in _chunks(at_infinite_size(ensemble)[0], len(rows)):
                each = (np.asarray(weights_of(own)) + np.zeros(len(rows[part]))).T.tolist()
                column = found.setdefault("weights", np.full(size, None))
                column[rows[part]] = objects([*map(tuple, each)])
    return found


def is_optimal(points: Point, name: str) -> Array:
    value = points.get(name)
    if isinstance(value, np.ndarray) and value.dtype == object:
        return np.asarray(value == "optimal")
    return np.full(size_of(points), isinstance(value, str) and value == "optimal")


def matrices(model: Model, points: Point) -> dict[str, Array]:
    """A network's R and Q at N = ∞, as [point, unit, unit], where all the points have one shape."""
    found: dict[str, Array] = {}
    for rows, ensemble in ensembles(model, points):
        if not ensemble.is_network:
            return {}
        for part, own in _chunks(at_infinite_size(ensemble)[0], len(rows)):
            for name, each in zip("RQ", networks.matrices(own, weights_of(own)), strict=False):
                whole = found.setdefault(name, np.empty((size_of(points), *each.shape[1:])))
                if whole.shape[1:] != each.shape[1:]:
                    return {}
                whole[rows[part]] = each
    return found
