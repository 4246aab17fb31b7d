"""A model's theory at many points at once."""

import math
from collections.abc import Iterator

import numpy as np

from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.models import Model, Point
from ensemble_repro.models.point_columns import objects, size_of
from ensemble_repro.theories import solving

# What a call to the formulas costs before it has any points.
GROUP_TERMS = 10_000


def ensembles(model: Model, points: Point) -> Iterator[tuple[Array, Ensemble]]:
    """Batches that together cover the points, each with its rows and any optimal rate filled in."""
    for rows, group in model.groups(points):
        yield rows, solving.with_best_rate(model.build(group), len(rows))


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
            solving.check(ensemble)
            terms += GROUP_TERMS + solving.terms(ensemble, len(rows))
            require(0)


def expected_overlaps(model: Model, points: Point) -> Overlaps:
    """The theory where N is infinite, and elsewhere the exact mean, or NaN if none is known."""
    size, table = size_of(points), None
    for rows, ensemble in ensembles(model, points):
        if len(rows) == size:
            return Overlaps(*solving.table(ensemble, size))
        table = np.empty((len(Overlaps._fields), size)) if table is None else table
        table[:, rows] = solving.table(ensemble, len(rows))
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
            each = solving.chosen_weights(ensemble, len(rows)).T.tolist()
            column = found.setdefault("weights", np.full(size, None))
            column[rows] = objects([*map(tuple, each)])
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
        for name, each in solving.matrices(ensemble, len(rows)).items():
            whole = found.setdefault(name, np.empty((size_of(points), *each.shape[1:])))
            if whole.shape[1:] != each.shape[1:]:
                return {}
            whole[rows] = each
    return found
