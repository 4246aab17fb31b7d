"""A result laid out as in a paper: a row for each point along the axis, a column for each curve."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ensemble_repro.kinds.columns import cell, distinct, is_blank, is_repeated
from ensemble_repro.models import Points
from ensemble_repro.results.result import SOURCES, Result
from ensemble_repro.spec.spec import Curve, Spec
from ensemble_repro.spec.sweeps import curves_of

# A row's values along x and y, and how many rows with the same values come before it.
RowKey = tuple[tuple[Any, ...], int]


@dataclass(frozen=True)
class CurveColumn:
    """One source's values of one observable on one curve."""

    observable: str
    curve: Curve
    source: str
    own_values: dict[str, list[Any]]  # the parameters in which it departs from the curve
    numbers: dict[RowKey, tuple[Any, float]]  # each value, with its standard error


@dataclass(frozen=True)
class CurveTable:
    spec: Spec
    rows: list[RowKey]
    series: list[CurveColumn]

    @property
    def along(self) -> dict[str, list[Any]]:
        """The columns of the parameters along the axes."""
        names = enumerate([*self.spec.x, *self.spec.y])
        return {name: [values[place] for values, _ in self.rows] for place, name in names}

    def numbers(self, series: CurveColumn) -> tuple[list[Any], list[float]]:
        """Return the values and their standard errors by row, with NaN where there is none."""
        pairs = [series.numbers.get(row, (math.nan, math.nan)) for row in self.rows]
        return [value for value, _ in pairs], [error for _, error in pairs]

    def document(self) -> dict[str, Any]:
        """Describe the table, as `--json` prints it."""
        columns = []
        for series in self.series:
            values, errors = self.numbers(series)
            column = {
                "observable": series.observable,
                "label": series.curve.label,
                "curve": series.curve.settings,
                "source": series.source,
                "at": series.own_values,
            }
            columns.append(column | {"value": values, "stderr": errors})
        return {"along": self.along, "columns": columns}


def curve_table(result: Result, observables: Sequence[str] = ()) -> CurveTable:
    """Lay out these observables, or else all that the result shows and whatever was chosen."""
    spec = result.spec
    found: list[CurveColumn] = []
    # Data that are on no curve come after the last.
    curves = [*curves_of(spec), None]
    departing = {source: _departing(result, source) for source in SOURCES}
    for name in observables or spec.observables:
        masks = {source: result.mask(source=source, observable=name) for source in SOURCES}
        for number, curve in enumerate(curves):
            for source in SOURCES:
                rows = Points.of(result.table).take(masks[source] & (result.curves == number))
                if rows.size:
                    found += _series(spec, name, curve, source, rows, departing[source])
    if not observables:
        found += _choices(result)
    rows_in_order = list(dict.fromkeys(row for series in found for row in series.numbers))
    if all(isinstance(value, float) for values, _ in rows_in_order for value in values):
        rows_in_order.sort()
    return CurveTable(spec, rows_in_order, found)


def _departing(result: Result, source: str) -> list[str]:
    """List the parameters that a source does not take from the theory. N goes without saying."""
    if source == "theory":
        return []
    return [name for name in result.stand_ins(source) if name != "N"]


def _series(
    spec: Spec, name: str, curve: Curve | None, source: str, rows: Points, departing: list[str]
) -> Iterator[CurveColumn]:
    """Yield one series or, if rows share a place along the axis, one for each set of them."""
    axes = [*spec.x, *spec.y]
    # The names by which the rows are split. Rows on no curve are split as the curves are.
    splitting = list(spec.curves) if curve is None else []
    if source != "theory":
        places = len(rows.combinations(axes)[0])
        for other in spec.model.parameters:
            varies = other not in axes and not is_repeated(rows[other])
            if varies and len(rows.combinations([*axes, other])[0]) > places:
                splitting.append(other)
    given = {} if curve is None else spec.given(curve)
    for _, group in rows.groupby(splitting):
        own = {}
        for each in *splitting, *departing:
            used = distinct(group.array(each))[0].tolist()
            if len(used) > 1 or cell(used[0]) != cell(given.get(each)):
                own[each] = used
        yield CurveColumn(name, curve or Curve({}), source, own, _by_row(spec, group, "value"))


def _choices(result: Result) -> Iterator[CurveColumn]:
    """Yield what `optimal` came to, on the curves that ask for it."""
    spec = result.spec
    is_line = result.mask(source="theory", observable=spec.observables[0])
    for name in result.chosen:
        for number, curve in enumerate(curves_of(spec)):
            rows = Points.of(result.table).take(is_line & (result.curves == number))
            if not all(map(is_blank, rows[name].tolist())):
                yield CurveColumn(name, curve, "theory", {}, _by_row(spec, rows, name))


def _by_row(spec: Spec, rows: Points, column: str) -> dict[RowKey, tuple[Any, float]]:
    places = zip(*(map(_place, rows[name].tolist()) for name in (*spec.x, *spec.y)), strict=True)
    errors = np.asarray(rows["stderr"]).tolist()
    seen: Counter[tuple[Any, ...]] = Counter()
    numbers = {}
    for place, value, error in zip(places, rows[column].tolist(), errors, strict=True):
        numbers[place, seen[place]] = value, error
        seen[place] += 1
    return numbers


def _place(value: Any) -> Any:
    """Round a value along an axis, so that the theory and the simulation meet at it."""
    try:
        return float(f"{float(value):.10g}")
    except ValueError:
        return value
