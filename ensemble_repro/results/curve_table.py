"""A result laid out as in a paper: a row for each point along the axis, a column for each curve."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, product
from typing import Any

from ensemble_repro.kinds.columns import as_cell, distinct, is_blank, mapped
from ensemble_repro.kinds.tuned import CHOSEN_PREFIX
from ensemble_repro.models import Point, Points
from ensemble_repro.results.result import SOURCES, Result
from ensemble_repro.spec.points.sweeps import curves_of
from ensemble_repro.spec.spec import Curve, Spec

NO_CURVE = Curve({})  # for the data that are on none
BLANKS = math.nan, math.nan  # a value and its standard error


@dataclass(frozen=True)
class Column:
    """A printed column: one observable's values from the theory, the simulation or the data."""

    observable: str
    source: str
    label: str | None = None  # of its curve
    curve: Point = field(default_factory=dict)  # what sets that curve apart, such as K = 2
    at: Point = field(default_factory=dict)  # values unlike the curve's: t = 20 for t = ∞
    value: Sequence[Any] = ()
    stderr: Sequence[float] = ()


def curve_table(result: Result, only: Sequence[str]) -> tuple[dict[str, list[Any]], list[Column]]:
    """Return the values along the axes, and the columns of the observables in `only`, or of all."""
    axes = [*result.spec.x, *result.spec.y]
    empty_columns = list(_observable_columns(result, only or result.spec.observables))
    if not only:
        empty_columns += _tuned_columns(result)
    numbers_by_column = [_numbers_by_place(rows, axes) for _, rows in empty_columns]
    # Each printed line has a "place": its value on each axis, and a count to tell repeats apart.
    places = list(dict.fromkeys(chain(*numbers_by_column)))
    if all(isinstance(each, float | int) for each in chain(*places)):
        places.sort()
    columns = []
    for (column, _), numbers in zip(empty_columns, numbers_by_column, strict=True):
        value, stderr = zip(*(numbers.get(place, BLANKS) for place in places), strict=True)
        columns.append(replace(column, value=value, stderr=stderr))
    return {name: [place[n] for place in places] for n, name in enumerate(axes)}, columns


def _observable_columns(result: Result, names: Sequence[str]) -> Iterator[tuple[Column, Points]]:
    """Yield an empty column, and its rows, for each observable, curve and source (theory, say)."""
    curves = [*curves_of(result.spec), NO_CURVE]
    # The parameter values that points have in place of the theory's, such as N = 1000 for N = ∞.
    unlike_theory = {source: result.stand_ins(source) for source in ("simulation", "data")}
    for name in names:
        masks = {source: result.mask(source=source, observable=name) for source in SOURCES}
        for (number, curve), source in product(enumerate(curves), SOURCES):
            rows = Points.of(result.table).take(masks[source] & (result.curves == number))
            if rows.size:
                column = Column(name, source, curve.label, curve.settings)
                yield from _split(result.spec, column, curve, rows, unlike_theory.get(source, {}))


def _split(
    spec: Spec, column: Column, curve: Curve, rows: Points, unlike_theory: Collection[str]
) -> Iterator[tuple[Column, Points]]:
    """Yield a column for each data set in the rows, such as runs at N = 100 and runs at N = 1000.

    `unlike_theory` names parameters such as t, where runs stop at t = 20 and the theory has t = ∞.
    """
    split_by = list(spec.curves) if curve is NO_CURVE else []  # the parameters that label curves
    if column.source != "theory":
        split_by += _differing_at_same_x(spec, rows)
    of_curve = {} if curve is NO_CURVE else spec.given(curve)  # the curve's parameter values
    for _, group in rows.groupby(split_by):
        at = {}  # the group's values that differ from the curve's; N only if it splits the column
        for name in split_by + [each for each in unlike_theory if each != "N"]:
            values = distinct(group.array(name))[0].tolist()
            if len(values) > 1 or as_cell(values[0]) != as_cell(of_curve.get(name)):
                at[name] = values
        yield replace(column, at=at), group


def _differing_at_same_x(spec: Spec, rows: Points) -> list[str]:
    """Name the parameters that differ between two rows with the same x (and y, on a heat map)."""
    axes = [*spec.x, *spec.y]
    place_count = rows.count_distinct(axes)
    return [n for n in spec.model.parameters if rows.count_distinct([*axes, n]) > place_count]


def _tuned_columns(result: Result) -> Iterator[tuple[Column, Points]]:
    """Yield columns such as chosen_eta, the best η that a search found, unless η is plotted."""
    spec = result.spec
    names = [n for n in result.chosen if n.removeprefix(CHOSEN_PREFIX) not in spec.observables]
    is_theory = result.mask(source="theory", observable=spec.observables[0])
    for name, (number, curve) in product(names, enumerate(curves_of(spec))):
        rows = Points.of(result.table).take(is_theory & (result.curves == number))
        if not all(map(is_blank, rows[name].tolist())):
            column = Column(name, "theory", curve.label, curve.settings)
            yield column, rows.with_columns(value=rows[name])


def _numbers_by_place(rows: Points, axes: Sequence[str]) -> dict[Any, tuple[Any, float]]:
    """Map each row's place to its (value, stderr). A second row at t = 2 has the place (2.0, 1)."""
    along_axes = [mapped(_rounded, rows[name]) for name in axes]
    repeats = rows.repeats(along_axes)  # how many earlier rows have the same values there
    coordinates = [each.tolist() for each in (*along_axes, repeats)]
    places = zip(*coordinates, strict=True)
    numbers = zip(rows["value"].tolist(), rows["stderr"].tolist(), strict=True)
    return dict(zip(places, numbers, strict=True))


def _rounded(value: Any) -> Any:
    """Round a value along an axis, so that the theory and the simulation share a table line."""
    try:
        return float(f"{float(value):.10g}")
    except ValueError:
        return value
