"""A result laid out as in a paper: a row for each point along the axis, a column for each curve."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

from ensemble_repro.kinds.columns import as_cell, distinct, is_blank, mapped
from ensemble_repro.kinds.tuned import CHOSEN_PREFIX
from ensemble_repro.models import Point, Points
from ensemble_repro.results.result import SOURCES, Result
from ensemble_repro.spec.points.sweeps import curves_of
from ensemble_repro.spec.spec import Curve, Spec

NO_CURVE = Curve({})  # for the data that are on none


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
    columns_with_rows = list(_observable_columns(result, only or spec.observables))
    if not only:
        columns_with_rows += _tuned_columns(result)
    places_by_column = [_places(rows, axes) for _, rows in columns_with_rows]
    all_places = list(dict.fromkeys(place for places in places_by_column for place in places))
    if all(isinstance(value, float | int) for values, _ in all_places for value in values):
        all_places.sort()
    columns = []
    for (column, rows), places in zip(columns_with_rows, places_by_column, strict=True):
        numbers: dict[str, Any] = {}
        for name in "value", "stderr":
            by_place = dict(zip(places, rows[name].tolist(), strict=True))
            numbers[name] = [by_place.get(place, math.nan) for place in all_places]
        columns.append(replace(column, **numbers))
    return {name: [values[n] for values, _ in all_places] for n, name in enumerate(axes)}, columns


def _observable_columns(result: Result, names: Sequence[str]) -> Iterator[tuple[Column, Points]]:
    """Yield an empty column for each observable, curve and source, with the rows to fill it."""
    curves = [*curves_of(result.spec), NO_CURVE]
    stand_ins = {source: result.stand_ins(source) for source in ("simulation", "data")}
    for name in names:
        masks = {source: result.mask(source=source, observable=name) for source in SOURCES}
        for (number, curve), source in product(enumerate(curves), SOURCES):
            rows = Points.of(result.table).take(masks[source] & (result.curves == number))
            if rows.size:
                column = Column(name, source, curve.label, curve.settings)
                yield from _split(result.spec, column, curve, rows, stand_ins.get(source, {}))


def _split(
    spec: Spec, column: Column, curve: Curve, rows: Points, stand_ins: Collection[str]
) -> Iterator[tuple[Column, Points]]:
    """Split a column if its rows are several sets, as points at N = 100 and N = 1000 are."""
    axes = [*spec.x, *spec.y]
    split_by = list(spec.curves) if curve is NO_CURVE else []
    places = rows.count_distinct(axes)
    if column.source != "theory" and places < rows.size:  # find what varies at one place
        split_by += [n for n in spec.model.parameters if rows.count_distinct([*axes, n]) > places]
    of_curve = {} if curve is NO_CURVE else spec.given(curve)
    for _, group in rows.groupby(split_by):
        at = {}  # where the points differ from their curve; a single N goes unsaid
        for name in split_by + [each for each in stand_ins if each != "N"]:
            values = distinct(group.array(name))[0].tolist()
            if [as_cell(each) for each in values] != [as_cell(of_curve.get(name))]:
                at[name] = values
        yield replace(column, at=at), group


def _tuned_columns(result: Result) -> Iterator[tuple[Column, Points]]:
    """Yield columns such as chosen_eta, the value found for `optimal`, unless a panel shows it."""
    spec = result.spec
    names = [n for n in result.chosen if n.removeprefix(CHOSEN_PREFIX) not in spec.observables]
    is_theory = result.mask(source="theory", observable=spec.observables[0])
    for name, (number, curve) in product(names, enumerate(curves_of(spec))):
        rows = Points.of(result.table).take(is_theory & (result.curves == number))
        if not all(map(is_blank, rows[name].tolist())):
            column = Column(name, "theory", curve.label, curve.settings)
            yield column, rows.with_columns(value=rows[name])


def _places(rows: Points, axes: Sequence[str]) -> list[tuple[tuple[Any, ...], int]]:
    """Return each row's line in the new table: its axis values, and how often they came before."""
    along_axes = [mapped(_rounded, rows[name]) for name in axes]
    values = zip(*(each.tolist() for each in along_axes), strict=True)
    return list(zip(values, rows.repeats(along_axes).tolist(), strict=True))


def _rounded(value: Any) -> Any:
    """Round a value along an axis, so that the theory and the simulation meet at it."""
    try:
        return float(f"{float(value):.10g}")
    except ValueError:
        return value
