"""Which of a spec's curves each row of a file is on: a user's own data, or a saved result."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.columns import (
    FILE_PRECISION,
    column,
    distinct,
    is_blank,
    nearest,
    objects,
)
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.models import Point, Points
from ensemble_repro.models.formulas import filled_in, needs_resolving, resolved, tidy_value
from ensemble_repro.spec.points.sweeps import curves_of, on_curve
from ensemble_repro.spec.spec import Curve, Spec

VALUE_COLUMNS = "value", "stderr", "runs"


def saved_curves(spec: Spec, table: Mapping[str, Array]) -> Array:
    """Number each row of a result's table by its curve. Rows on none come after the last."""
    curves, rows = curves_of(spec), Points.of(table)
    typed = [spec.given(curve).get(name) for curve in curves for name in spec.curves]
    if any(map(needs_resolving, typed)):
        # Formulas may bring two curves to one point. Its rows are then in the curves' order.
        earlier = rows.repeats(["source", "observable", *spec.model.parameters])
        earlier[rows["source"] == "data"] = 0  # a user may repeat a point on one curve
        return _curves_of_rows(spec, curves, rows, skipped=earlier)
    firsts, which = rows.combinations(spec.curves)
    return np.asarray(_curves_of_rows(spec, curves, rows.take(firsts))[which])


def data_points(spec: Spec, table: Mapping[str, Array]) -> list[Points]:
    """Make the points of a user's rows, which take what they leave out from their curves.

    Each table that comes back has one curve and one `observable`, which is among its extras, as
    are `value`, `stderr` and `runs`. A blank is NaN.
    """
    blank = np.full(len(table["value"]), math.nan)
    rows = Points.of(
        {name: table[name] for name in spec.model.parameters if name in table},
        extras={name: table.get(name, blank) for name in VALUE_COLUMNS},
        swept=tuple(spec.swept),
    )
    curves, numbers = curves_of(spec), _curves_of_data(spec, rows)
    _require_columns(spec, rows, numbers)
    # A row at other values of a sweep takes the rest, which all curves share, from the first.
    bases = [*curves, curves[0]]
    found = []
    blanks = [blank_rows(rows.array(name)) for name in rows]
    for own, alike in rows.groupby([numbers, table["observable"], *blanks]):
        number = int(numbers[own[0]])
        points = resolved(on_curve(spec, number, _completed(spec, bases[number], alike)))
        found.append(points.with_extras(**alike.extras, observable=table["observable"][own[0]]))
    order = spec.all_observables.names
    return sorted(found, key=lambda each: (each.curve, order.index(each.extras["observable"])))


def moved_to_curves(spec: Spec, tables: Sequence[Points]) -> list[Points]:
    """Put a user's points on the curves of a spec that has been changed, and keep their values."""
    found = []
    for points in tables:
        numbers = _curves_of_data(spec, points)
        for rows, alike in points.groupby([numbers]):
            found.append(replace(alike, curve=int(numbers[rows[0]])))
    return found


def _completed(spec: Spec, curve: Curve, rows: Points) -> dict[str, Any]:
    """Fill in from their curve what rows with the same blanks leave out.

    Where their own value is exactly the curve's, they also take its formula.
    """
    given, axes = spec.given(curve), {name: rows[name] for name in (*spec.x, *spec.y)}
    own = {
        name: rows[name]
        for name in rows
        if not (blank_rows(rows[name])[0] or has_value(rows, name, given, tolerance=0).all())
    }
    return spec.model.changed(given | axes, own)


def _require_columns(spec: Spec, rows: Points, numbers: Array) -> None:
    """Refuse rows that could be on several curves, or beside several, for want of a column."""
    curves = curves_of(spec)
    is_stray = numbers == len(curves)
    for name, curve in product([name for name in spec.curves if name not in rows], curves):
        could_be_on = _is_on(spec, curve, curves, rows) | is_stray
        taken_for = np.unique(np.where(is_stray, 0, numbers)[could_be_on])
        if any(spec.given(curves[n]).get(name) != spec.given(curve).get(name) for n in taken_for):
            raise InputError(f"needs a column {name}, to say which curve a row is on")


def _curves_of_data(spec: Spec, rows: Points) -> Array:
    """Number a user's rows by curve. Where the curves are listed, each row must be on one."""
    numbers = _curves_of_rows(spec, curves_of(spec), rows)
    if spec.listed and (is_stray := numbers == len(spec.listed)).any():
        place = rows.place(int(is_stray.argmax()))
        raise InputError(f"the row at {place} is on no curve; add one under curves, or remove it")
    return numbers


def _curves_of_rows(
    spec: Spec, curves: Sequence[Curve], rows: Points, skipped: Array | int = 0
) -> Array:
    """Give each row the number of the first curve that it is on, or else one past the last.

    A row passes over as many of its curves as `skipped` says. A curve that sets a value comes
    before one that takes any stand-in for it.
    """
    numbers, passed = np.full(rows.size, len(curves)), np.zeros(rows.size, dtype=int)
    for number in sorted(range(len(curves)), key=lambda n: len(spec.needing_stand_ins(curves[n]))):
        is_on = _is_on(spec, curves[number], curves, rows)
        numbers[is_on & (passed <= skipped)] = number
        passed[is_on] += 1
    return numbers


def _is_on(spec: Spec, curve: Curve, curves: Sequence[Curve], rows: Points) -> Array:
    given, is_on = spec.given(curve), np.ones(rows.size, dtype=bool)
    for name in spec.curves.keys() - spec.needing_stand_ins(curve):
        if name not in rows:
            continue
        if needs_resolving(given.get(name)):
            is_same = has_value(rows, name, given)
        else:
            # Of two curves that differ in the last digits, a row is on the nearer.
            typed = (spec.given(each).get(name, math.nan) for each in curves)
            choices = list(dict.fromkeys(each for each in typed if not needs_resolving(each)))
            place = choices.index(given.get(name, math.nan))
            is_same = nearest(column(choices), rows.array(name)) == place
        may_be_blank = name not in curve.settings or (name == "N" and given[name] == math.inf)
        is_on &= np.where(blank_rows(rows.array(name)), may_be_blank, is_same)
    return is_on


def has_value(rows: Points, name: str, given: Point, tolerance: float = FILE_PRECISION) -> Array:
    """Tell which rows have a curve's value of a parameter, with any formula taken at that row."""
    if not rows.size:
        return np.zeros(0, dtype=bool)

    def value_of(each: str) -> Any:
        """Work out the curve's value of a parameter, at each row."""
        return filled_in(
            given.get(each, math.nan),
            lambda formula: tidy_value(formula, {n: numbers(n) for n in formula.names}),
            rows.size,
        )

    def numbers(each: str) -> Array:
        """Return the rows' own values of a name in a formula, or the curve's where blank."""
        of_curve = Points({each: value_of(each)}, rows.size).numbers(each)
        return np.where(blank_rows(rows.array(each)), of_curve, rows.numbers(each))

    due = Points({name: value_of(name)}, rows.size).array(name)
    if due.dtype != object:
        is_same = np.isclose(rows.numbers(name), due, rtol=tolerance, atol=0)
    else:
        values, which = distinct(due)
        is_same = nearest(values, rows.array(name)) == which
    # A formula of a tuned number is not worked out, so the rows have its text.
    if needs_resolving(given.get(name)) and rows.array(name).dtype == object:
        is_same |= nearest(objects([given[name]]), rows.array(name)) == 0
    return np.asarray(is_same)


def blank_rows(values: Array) -> Array:
    if values.dtype != object:
        return np.isnan(values)
    values, which = distinct(values)
    return np.array([is_blank(each) for each in values])[which]
