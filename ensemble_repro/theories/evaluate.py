"""A model's formulas at many points at once."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.models import Model, Point
from ensemble_repro.models.point_columns import select, size_of
from ensemble_repro.theories.linear import finite_size, thermodynamic
from ensemble_repro.theories.linear.weights import weights_of

# Temporaries of this many numbers stay in the processor's cache.
CHUNK = 32_768
# What a call to the formulas costs before it has any points.
GROUP_TERMS = 10_000


def _groups(model: Model, points: Point) -> Iterator[tuple[Array, Point]]:
    """Split the points until those together differ only in numbers that size no array."""
    size = size_of(points)
    finite = np.isfinite(points["N"])
    discrete = [
        name
        for name, value in points.items()
        if isinstance(value, np.ndarray)
        and (
            value.dtype == object
            or model.parameters[name].counts == "brothers"
            or (model.parameters[name].counts == "teachers" and finite.any())
        )
    ]
    if not discrete and (finite.all() or not finite.any()):
        yield np.arange(size), points
        return
    members: dict[tuple[Any, ...], list[int]] = {}
    keys = [np.broadcast_to(finite, size), *(points[name] for name in discrete)]
    for row, key in enumerate(zip(*(each.tolist() for each in keys), strict=True)):
        members.setdefault(key, []).append(row)
    for key, listed in members.items():
        rows = np.array(listed)
        yield rows, select(points, rows) | dict(zip(discrete, key[1:], strict=True))


def _terms(ensemble: Ensemble) -> int:
    """How many numbers the widest array holds for one point."""
    if not np.isfinite(ensemble.N).any() or not ensemble.is_countable():
        return int(ensemble.brothers.count) if ensemble.brothers.count < math.inf else 1
    period = finite_size.period(ensemble.teachers)
    return period * (period + int(ensemble.brothers.count))


def ensembles(model: Model, points: Point) -> Iterator[tuple[int, Ensemble]]:
    """Ensembles of arrays that together cover the points, each with its number of points."""
    return ((len(rows), model.build(group)) for rows, group in _groups(model, points))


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
        for size, ensemble in ensembles(model, points):
            ensemble.check()
            each = _terms(ensemble)
            if ensemble.brothers.weighting == "optimal":
                each = 500 + 10 * each**2
            terms += GROUP_TERMS + each * size
            require(0)


def expected_overlaps(model: Model, points: Point) -> Overlaps:
    """The theory where N is infinite, and the exact mean elsewhere.

    That mean is NaN for infinitely many teachers or brothers.
    """
    table = np.full((len(Overlaps._fields), size_of(points)), np.nan)
    for rows, group in _groups(model, points):
        together = max(1, CHUNK // _terms(model.build(group)))
        for start in range(0, len(rows), together):
            chunk = slice(start, start + together)
            ensemble = model.build(select(group, chunk))
            weights = weights_of(ensemble)
            if np.isinf(ensemble.N).all():
                found = thermodynamic.overlaps(ensemble, weights)
            elif weights is not None and np.isfinite(ensemble.teachers.count).all():
                found = finite_size.overlaps(ensemble, weights)
            else:
                continue
            for field, values in zip(table, found, strict=True):
                field[rows[chunk]] = values
    return Overlaps(*table)


def expected_observables(model: Model, points: Point) -> dict[str, Array]:
    """Each observable, with NaN at a finite N where its exact mean is not known."""
    found = expected_overlaps(model, points)
    return {
        name: np.where(observable.linear | np.isinf(points["N"]), observable.of(found), np.nan)
        for name, (_, observable) in model.observables.items()
    }
