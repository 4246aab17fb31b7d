"""A result laid out as in a paper: a row for each point along the axis, a column for each curve."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ensemble_repro.kinds.columns import cell, distinct, is_blank
from ensemble_repro.kinds.tuned import CHOSEN_PREFIX
from ensemble_repro.models import Point, Points
from ensemble_repro.results.result import SOURCES, Result
from ensemble_repro.spec.points.sweeps import curves_of
from ensemble_repro.spec.spec import Curve, Spec


@dataclass(frozen=True)
class Column:
    """One source's values of one observable, in any table that `eval` prints."""

    observable: str
    source: str
    label: str | None = None  # of its curve
    curve: Point = field(default_factory=dict)  # what sets that curve apart
    at: Point = field(default_factory=dict)  # the values in which the points depart from that curve
    value: Sequence[Any] = ()
    stderr: Sequence[float] = ()


def curve_table(result: Result, only: Sequence[str]) -> tuple[dict[str, list[Any]], list[Column]]:
    """Return the values along the axes, and the columns of these observables or else of all."""
    spec, axes = result.spec, [*result.spec.x, *result.spec.y]
    found = list(_observed(result, only or spec.observables))
    if not only:
        found += _chosen(result)
    places = [_places(rows, axes) for _, rows in found]
    in_order = list(dict.fromkeys(place for own in places for place in own))
    if all(isinstance(value, float | int) for place in in_order for value in place):
        in_order.sort()
    columns = []
    for (column, rows), own in zip(found, places, strict=True):
        numbers: dict[str, Any] = {}
        for name in "value", "stderr":
            by_place = dict(zip(own, rows[name].tolist(), strict=True))
            numbers[name] = [by_place.get(place, math.nan) for place in in_order]
        columns.append(replace(column, **numbers))
    return {name: [place[n] for place in in_order] for n, name in enumerate(axes)}, columns


def _observed(result: Result, observables: Sequence[str]) -> Iterator[tuple[Column, Points]]:
    """Yield each column's description, with its rows."""
    spec, table = result.spec, Points.of(result.table)
    departing = {source: result.stand_ins(source) for source in ("simulation", "data")}
    for name in observables:
        masks = {source: result.mask(source=source, observable=name) for source in SOURCES}
        for number, curve in enumerate([*curves_of(spec), None]):  # data may be on no curve
            given = spec.given(curve) if curve else {}
            settings, label, _ = curve or Curve({})
            for source in SOURCES:
                rows = table.take(masks[source] & (result.curves == number))
                if not rows.size:
                    continue
                splitting = [] if curve else list(spec.curves)
                if source != "theory":
                    splitting += _sharing_places(spec, rows)
                # The size of a simulation goes without saying, unless there are several.
                names = [*splitting, *(each for each in departing.get(source, ()) if each != "N")]
                for _, group in rows.groupby(splitting):
                    at = _departures(group, names, given)
                    yield Column(name, source, label, settings, at), group


def _sharing_places(spec: Spec, rows: Points) -> list[str]:
    """List the parameters that tell apart rows at one place along the axes."""
    axes = [*spec.x, *spec.y]
    places = len(rows.combinations(axes)[0])
    if places == rows.size:
        return []
    return [n for n in spec.model.parameters if len(rows.combinations([*axes, n])[0]) > places]


def _departures(rows: Points, names: Sequence[str], given: Point) -> dict[str, list[Any]]:
    used = {name: distinct(rows.array(name))[0].tolist() for name in names}
    return {n: used[n] for n in used if list(map(cell, used[n])) != [cell(given.get(n))]}


def _chosen(result: Result) -> Iterator[tuple[Column, Points]]:
    """Yield what `optimal` came to, on the curves that ask for it, unless a panel shows it."""
    spec = result.spec
    is_line = result.mask(source="theory", observable=spec.observables[0])
    for name in result.chosen:
        if name.removeprefix(CHOSEN_PREFIX) in spec.observables:
            continue
        for number, curve in enumerate(curves_of(spec)):
            rows = Points.of(result.table).take(is_line & (result.curves == number))
            if not all(map(is_blank, rows[name].tolist())):
                column = Column(name, "theory", curve.label, curve.settings)
                yield column, rows.with_columns(value=rows[name])


def _places(rows: Points, axes: Sequence[str]) -> list[tuple[Any, ...]]:
    """Give each row its values along the axes, and the count of such rows so far."""
    seen: Counter[tuple[Any, ...]] = Counter()
    places = []
    for values in zip(*(map(_rounded, rows[name].tolist()) for name in axes), strict=True):
        seen[values] += 1
        places.append((*values, seen[values]))
    return places


def _rounded(value: Any) -> Any:
    """Round a value along an axis, so that the theory and the simulation meet at it."""
    try:
        return float(f"{float(value):.10g}")
    except ValueError:
        return value
