"""Numbering a file's rows by their curves. A "stray" row is on none, and gets len(curves)."""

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
    object_array,
)
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.tuned import is_tuned
from ensemble_repro.models import Point, Points
from ensemble_repro.models.formulas import evaluated, filled_in, has_formula, tidy_value
from ensemble_repro.spec.points.sweeps import curves_of, on_curve
from ensemble_repro.spec.spec import Curve, Spec

VALUE_COLUMNS = "value", "stderr", "runs"


def saved_curves(spec: Spec, table: Mapping[str, Array]) -> Array:
    """Return the curve number of each row of a result's table."""
    curves, rows = curves_of(spec), Points.of(table)
    typed = [spec.given(curve).get(name) for curve in curves for name in spec.curves]
    if any(map(has_formula, typed)):
        # Formulas may bring two curves to one point. Its rows are then in the curves' order.
        earlier = rows.repeats(["source", "observable", *spec.model.parameters])
        earlier[rows["source"] == "data"] = 0  # a user may repeat a point on one curve
        return _curves_of_rows(spec, curves, rows, skipped=earlier)
    first_rows, group_of_row = rows.combinations(spec.curves)  # look up one row of each group
    curve_of_group = _curves_of_rows(spec, curves, rows.take(first_rows))
    return np.asarray(curve_of_group[group_of_row])


def data_points(spec: Spec, table: Mapping[str, Array]) -> list[Points]:
    """Make the points of a user's rows, which take what they leave out from their curves.

    Each table has one curve and one observable. Its extras hold that and the VALUE_COLUMNS.
    """
    blank = np.full(len(table["value"]), math.nan)
    rows = Points.of(
        {name: table[name] for name in spec.model.parameters if name in table},
        extras={name: table.get(name, blank) for name in VALUE_COLUMNS},
        swept=tuple(spec.swept),
    )
    curves, numbers = curves_of(spec), _curves_of_data(spec, rows)
    _require_columns(spec, rows, numbers)
    _refuse_two_tuned_curves(spec, rows, numbers)
    bases = [*curves, curves[0]]  # by curve number: a stray row is completed from the first curve
    found = []
    blanks = [blank_rows(rows.array(name)) for name in rows]
    for indices, group in rows.groupby([numbers, table["observable"], *blanks]):
        number, observable = int(numbers[indices[0]]), table["observable"][indices[0]]
        columns = _completed(spec, bases[number], group)
        points = evaluated(on_curve(spec, number, columns))
        found.append(points.with_extras(**group.extras, observable=observable))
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
    """Return all the rows' parameters: the curve's, except where the rows give other values."""
    of_curve = spec.given(curve)
    axes = {name: rows[name] for name in (*spec.x, *spec.y)}
    different = {}
    for name in rows:
        is_left_out = blank_rows(rows[name])[0]  # these rows all have the same blanks
        if not is_left_out and not has_value(rows, name, of_curve, tolerance=0).all():
            different[name] = rows[name]
    return spec.model.changed(of_curve | axes, different)


def _require_columns(spec: Spec, rows: Points, numbers: Array) -> None:
    """Refuse a file that lacks a column, such as K, without which a row's curve is ambiguous."""
    curves = curves_of(spec)
    is_stray = numbers == len(curves)
    assigned = np.where(is_stray, 0, numbers)  # a stray row is completed from the first curve
    missing_columns = [name for name in spec.curves if name not in rows]
    # A row that has the very numbers of its curve is not in doubt because another curve tunes them.
    is_exact = np.ones(rows.size, dtype=bool)
    for number, curve in enumerate(curves):
        is_exact[(numbers == number) & _fixes_tuned(spec, curve, rows)] = False
    for name, curve in product(missing_columns, curves):
        is_ruled_out = is_exact & _fixes_tuned(spec, curve, rows)
        fits_curve = (_is_on(spec, curve, curves, rows) & ~is_ruled_out) | is_stray
        rivals = np.unique(assigned[fits_curve])  # the curves to which those rows were assigned
        if any(spec.given(curves[n]).get(name) != spec.given(curve).get(name) for n in rivals):
            raise InputError(f"needs a column {name}, to say which curve a row is on")


def _refuse_two_tuned_curves(spec: Spec, rows: Points, numbers: Array) -> None:
    """Refuse a row that gives a number for a tuned name, and so fits two curves equally well."""
    curves = curves_of(spec)
    looseness = [_looseness(spec, curve) for curve in curves]
    for number, curve in enumerate(curves):
        if not _tuned_names(spec, curve):
            continue
        fits_curve = _fixes_tuned(spec, curve, rows) & _is_on(spec, curve, curves, rows)
        rivals = [n for n in range(number) if looseness[n] == looseness[number]]
        fits_both = fits_curve & np.isin(numbers, rivals)
        if fits_both.any():
            row = int(fits_both.argmax())
            pair = f"curve {numbers[row] + 1} or {number + 1}"
            fix = "use a spec with only one of them"
            raise InputError(f"the row at {rows.place(row)} could be on {pair}; {fix}")


def _fixes_tuned(spec: Spec, curve: Curve, rows: Points) -> Array:
    """Tell which rows give a number for a parameter that this curve tunes."""
    has_number = np.zeros(rows.size, dtype=bool)
    for name in _tuned_names(spec, curve):
        has_number |= np.isfinite(rows.numbers(name))
    return has_number


def _tuned_names(spec: Spec, curve: Curve) -> list[str]:
    """List the parameters that tell curves apart, and that this curve leaves to a search."""
    given = spec.given(curve)
    return [name for name in spec.curves if is_tuned(name, given.get(name))]


def _looseness(spec: Spec, curve: Curve) -> tuple[int, int]:
    """Count a curve's tuned names and its infinite ones. A row may give any number for those."""
    return len(_tuned_names(spec, curve)), len(spec.needing_stand_ins(curve))


def _curves_of_data(spec: Spec, rows: Points) -> Array:
    """Return each user's row's curve number. Where the curves are listed, refuse a stray row."""
    numbers = _curves_of_rows(spec, curves_of(spec), rows)
    if spec.listed and (is_stray := numbers == len(spec.listed)).any():
        place = rows.place(int(is_stray.argmax()))
        raise InputError(f"the row at {place} is on no curve; add one under curves, or remove it")
    return numbers


def _curves_of_rows(
    spec: Spec, curves: Sequence[Curve], rows: Points, skipped: Array | int = 0
) -> Array:
    """Return the number of the first curve that each row fits, after skipping `skipped` fits."""
    numbers = np.full(rows.size, len(curves))
    fits_so_far = np.zeros(rows.size, dtype=int)
    # A curve on which K is inf, or eta is tuned, fits a row with any K or eta, so try those last.
    for number in sorted(range(len(curves)), key=lambda n: _looseness(spec, curves[n])):
        is_on = _is_on(spec, curves[number], curves, rows)
        numbers[is_on & (fits_so_far <= skipped)] = number
        fits_so_far[is_on] += 1
    return numbers


def _is_on(spec: Spec, curve: Curve, curves: Sequence[Curve], rows: Points) -> Array:
    """Tell which rows fit a curve, in the parameters that tell it from the other `curves`."""
    given, is_on = spec.given(curve), np.ones(rows.size, dtype=bool)
    for name in spec.curves.keys() - spec.needing_stand_ins(curve):
        if name not in rows:
            continue
        if has_formula(given.get(name)):  # the curve's value is a formula
            is_same = has_value(rows, name, given)
        else:
            # Of two curves that differ in the last digits, a row is on the nearer.
            typed = (spec.given(each).get(name, math.nan) for each in curves)
            choices = list(dict.fromkeys(each for each in typed if not has_formula(each)))
            place = choices.index(given.get(name, math.nan))
            is_same = nearest(column(choices), rows.array(name)) == place
        if is_tuned(name, given.get(name)):  # the row may have any number in its place
            is_same = is_same | np.isfinite(rows.numbers(name))
        may_be_blank = name not in curve.settings or (name == "N" and given[name] == math.inf)
        is_on &= np.where(blank_rows(rows.array(name)), may_be_blank, is_same)
    return is_on


def has_value(rows: Points, name: str, given: Point, tolerance: float = FILE_PRECISION) -> Array:
    """Tell which rows have the `given` value of a parameter. A formula is worked out row by row."""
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

    expected = Points({name: value_of(name)}, rows.size).array(name)
    if expected.dtype != object:  # numbers, and no words or lists
        is_same = np.isclose(rows.numbers(name), expected, rtol=tolerance, atol=0)
    else:
        values, index_of_row = distinct(expected)
        is_same = nearest(values, rows.array(name)) == index_of_row
    # A formula of a tuned number is not worked out, so the rows have its text.
    if has_formula(given.get(name)) and rows.array(name).dtype == object:
        is_same |= nearest(object_array([given[name]]), rows.array(name)) == 0
    return np.asarray(is_same)


def blank_rows(values: Array) -> Array:
    """Tell which entries of a column are NaN, None or empty text."""
    if values.dtype != object:
        return np.isnan(values)
    values, index_of_row = distinct(values)
    return np.array([is_blank(each) for each in values])[index_of_row]
