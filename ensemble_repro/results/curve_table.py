"""A result laid out as in a paper: a row for each point along the axis, a column for each curve."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

from ensemble_repro.kinds.columns import as_cell, distinct, is_blank
from ensemble_repro.kinds.tuned import CHOSEN_PREFIX
from ensemble_repro.models import Point, Points
from ensemble_repro.results.result import SOURCES, Result
from ensemble_repro.spec.points.sweeps import curves_of
from ensemble_repro.spec.spec import Spec


@dataclass(frozen=True)
class Column:
    """One source's values of one observable, in any table that `eval` prints."""

    observable: str
    source: str
    label: str | None = None  # of its curve
    curve: Point = field(default_factory=dict)  # what sets that curve apart, such as K = 2
    at: Point = field(default_factory=dict)  # where the points differ from it: t = 20 for t = ∞
    value: Sequence[Any] = ()
    stderr: Sequence[float] = ()


def curve_table(result: Result, only: Sequence[str]) -> tuple[dict[str, list[Any]], list[Column]]:
    """Return the values along the axes, and the columns of these observables or else of all."""
    spec, axes = result.spec, [*result.spec.x, *result.spec.y]
    found = list(_observable_columns(result, only or spec.observables))
    if not only:
        found += _tuned_columns(result)
    # A place is a line of the new table, such as t = 5. A column is NaN at the places it lacks.
    places_by_column = [_places(rows, axes) for _, rows in found]
    all_places = list(dict.fromkeys(place for places in places_by_column for place in places))
    if all(isinstance(value, float | int) for place in all_places for value in place):
        all_places.sort()
    columns = []
    for (column, rows), places in zip(found, places_by_column, strict=True):
        numbers: dict[str, Any] = {}
        for name in "value", "stderr":
            by_place = dict(zip(places, rows[name].tolist(), strict=True))
            numbers[name] = [by_place.get(place, math.nan) for place in all_places]
        columns.append(replace(column, **numbers))
    return {name: [place[n] for place in all_places] for n, name in enumerate(axes)}, columns


def _observable_columns(result: Result, names: Sequence[str]) -> Iterator[tuple[Column, Points]]:
    """Yield an empty column for each observable, curve and source, with the rows to fill it."""
    spec, table, curves = result.spec, Points.of(result.table), curves_of(result.spec)
    unlike_theory = {source: result.stand_ins(source) for source in ("simulation", "data")}
    for name in names:
        masks = {source: result.mask(source=source, observable=name) for source in SOURCES}
        for number, source in product(range(len(curves) + 1), SOURCES):
            rows = table.take(masks[source] & (result.curves == number))
            if not rows.size:
                continue
            if number < len(curves):
                column = Column(name, source, curves[number].label, curves[number].settings)
                curve_values, split_by = spec.given(curves[number]), []
            else:  # data on no curve: where the curves differ in K, each K gets a column
                column, curve_values, split_by = Column(name, source), {}, list(spec.curves)
            if source != "theory":  # points at several N, say, need a column for each
                split_by += _varying_at_one_place(spec, rows)
            # The heading says where the points differ from their curve. A single N goes unsaid.
            stated = split_by + [each for each in unlike_theory.get(source, ()) if each != "N"]
            for _, group in rows.groupby(split_by):
                yield replace(column, at=_unlike_curve(group, stated, curve_values)), group


def _varying_at_one_place(spec: Spec, rows: Points) -> list[str]:
    """List the parameters that have several values at one place along the axes, as N may."""
    axes = [*spec.x, *spec.y]
    places = len(rows.combinations(axes)[0])  # how many different places the rows are at
    if places == rows.size:
        return []
    return [n for n in spec.model.parameters if len(rows.combinations([*axes, n])[0]) > places]


def _unlike_curve(rows: Points, names: Sequence[str], curve: Point) -> dict[str, list[Any]]:
    """Return the rows' values of each of these parameters in which they differ from the curve."""
    used = {name: distinct(rows.array(name))[0].tolist() for name in names}
    return {n: used[n] for n in used if list(map(as_cell, used[n])) != [as_cell(curve.get(n))]}


def _tuned_columns(result: Result) -> Iterator[tuple[Column, Points]]:
    """Yield columns such as chosen_eta, the value found for `optimal`, unless a panel shows it."""
    spec = result.spec
    is_theory = result.mask(source="theory", observable=spec.observables[0])
    for name in result.chosen:
        if name.removeprefix(CHOSEN_PREFIX) in spec.observables:
            continue
        for number, curve in enumerate(curves_of(spec)):
            rows = Points.of(result.table).take(is_theory & (result.curves == number))
            if not all(map(is_blank, rows[name].tolist())):
                column = Column(name, "theory", curve.label, curve.settings)
                yield column, rows.with_columns(value=rows[name])


def _places(rows: Points, axes: Sequence[str]) -> list[tuple[Any, ...]]:
    """Return each row's axis values and a count of repeats: t = 5, 5 gives (5, 1), (5, 2)."""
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
