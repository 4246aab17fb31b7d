"""Finding the curve that each row of a file is on. A row on none gets the number len(curves).

Curves are "crossed" (all combinations of some sweeps) or "listed" one by one. `spec.curves` has the
parameters in which they differ. A curve that "tunes" eta (searches for the best) fits a row with
any eta, and one with K = inf (see `needing_stand_ins`) a row with any K: it is "loose" in these.
A row is on the least loose curve that it fits. Any other that it fits is a "rival".
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.columns import FILE_PRECISION, column, distinct, is_blank, mapped, nearest
from ensemble_repro.kinds.formula import Formula
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.tuned import is_tuned
from ensemble_repro.models import Point, Points
from ensemble_repro.models.formulas import evaluated, filled_in, has_formula, tidy_value
from ensemble_repro.spec.points.sweeps import curves_of
from ensemble_repro.spec.spec import Curve, Spec


def saved_curves(spec: Spec, table: Mapping[str, Array]) -> Array:
    """Return the curve number of each row of a result's table."""
    rows = Points.of(table)
    settings = [spec.given(curve).get(name) for curve in curves_of(spec) for name in spec.curves]
    if not any(map(has_formula, settings)):  # then rows with equal settings share their curve
        first_rows, group_of_row = rows.combinations(spec.curves)
        return _curve_numbers(spec, rows.take(first_rows))[group_of_row]
    # With formulas two curves may meet at a point. It is then saved twice, once for each curve.
    times_seen_before = rows.repeats(["source", "observable", *spec.model.parameters])
    times_seen_before[rows["source"] == "data"] = 0  # but a user may repeat a point on one curve
    return _curve_numbers(spec, rows, times_seen_before)


def data_points(table: Mapping[str, Array], spec: Spec) -> list[Points]:
    """Group a user's rows by curve and observable. What a row leaves out comes from its curve."""
    parameters = {name: table[name] for name in spec.model.parameters if name in table}
    measured = {name: Points.of(table).array(name) for name in ("value", "stderr", "runs")}
    rows = Points.of(parameters, extras=measured, swept=tuple(spec.swept))
    curve_numbers = _curves_of_data(spec, rows.with_extras(label=table.get("label")))
    blanks = map(blank_rows, parameters.values())  # a group's rows must leave out the same names
    found = []
    for indices, group in rows.groupby([curve_numbers, table["observable"], *blanks]):
        number, observable = int(curve_numbers[indices[0]]), table["observable"][indices[0]]
        points = _with_all_parameters(spec, number, group)
        found.append(points.with_extras(**group.extras, observable=observable))
    order = spec.all_observables.names
    return sorted(found, key=lambda each: (each.curve, order.index(each.extras["observable"])))


def moved_to_curves(spec: Spec, points: Points) -> list[Points]:
    """Put a user's points on the curves of a spec that has been changed, and keep their values."""
    with_blanks = points.with_columns(**{name: points.array(name) for name in spec.curves})
    numbers = _curves_of_data(spec, with_blanks)  # any column that the points lacked is now blank
    return [replace(points.take(numbers == n), curve=n) for n in np.unique(numbers).tolist()]


def _with_all_parameters(spec: Spec, number: int, rows: Points) -> Points:
    """Fill the rows' blank parameters from curve `number`. All rows must have the same blanks."""
    curves = curves_of(spec)
    curve = curves[number] if number < len(curves) else curves[0]  # rows on none use the first
    of_curve = spec.given(curve)
    axes = {name: rows[name] for name in (*spec.x, *spec.y)}
    filled = [name for name in rows if not blank_rows(rows[name]).any()]
    own = {n: rows[n] for n in filled if not has_value(rows, n, of_curve, exactly=True).all()}
    columns = spec.model.changed(of_curve | axes, own)  # the rows' own values override the curve's
    return evaluated(Points.of(columns, curve=number, swept=(*spec.swept_on(curve), *own)))


def _curves_of_data(spec: Spec, rows: Points) -> Array:
    """Return the curve numbers of a user's rows, and refuse a row whose curve is in doubt."""
    curves, numbers = curves_of(spec), _curve_numbers(spec, rows)
    if spec.crossed:  # then even a row that is on no curve needs all the columns
        _require_columns(spec, curves, rows)
    if spec.listed and len(curves) in numbers:
        place = rows.take(numbers == len(curves)).place(0)
        raise InputError(f"the row at {place} is on no curve; add one under curves, or remove it")
    for rival, curve in enumerate(curves):
        fits_rival = _fits(spec, curve, rows) & (numbers != rival)
        for number in np.unique(numbers[fits_rival]).tolist():
            _refuse_tie(spec, number, rival, rows.take(fits_rival & (numbers == number)))
    return numbers


def _refuse_tie(spec: Spec, number: int, rival_number: int, rows: Points) -> None:
    """Refuse rows that fit two curves, if they lack a column to decide or both tune as much."""
    curve, rival = curves_of(spec)[number], curves_of(spec)[rival_number]
    tuned, tuned_by_rival = (_tuned_names(spec, each) & rows.keys() for each in (curve, rival))
    if tuned < tuned_by_rival:  # a proper subset: the rival fits only because it tunes more
        return
    _require_columns(spec, [curve, rival], rows)
    if _tuned_names(spec, curve) and _looseness(spec, curve) == _looseness(spec, rival):
        pair = f"curve {number + 1} or {rival_number + 1}"
        raise InputError(f"the row at {rows.place(0)} could be on {pair}; keep only one of those")


def _require_columns(spec: Spec, curves: Sequence[Curve], rows: Points) -> None:
    """Refuse rows that lack a column for a parameter in which these curves differ."""
    for name in spec.curves:
        if name not in rows and len({spec.given(curve).get(name) for curve in curves}) > 1:
            either = f"label or {name}" if all(curve.label for curve in curves) else name
            raise InputError(f"needs a column {either}, to say which curve a row is on")


def _tuned_names(spec: Spec, curve: Curve) -> set[str]:
    """Name the parameters that tell curves apart, and whose best value this curve searches for."""
    given = spec.given(curve)
    return {name for name in spec.curves if is_tuned(name, given.get(name))}


def _looseness(spec: Spec, curve: Curve) -> tuple[int, int]:
    """Count the parameters that a curve tunes, and those that it sets to inf."""
    return len(_tuned_names(spec, curve)), len(spec.needing_stand_ins(curve))


def _curve_numbers(spec: Spec, rows: Points, times_seen_before: Array | int = 0) -> Array:
    """Return each row's curve: the least loose that it fits, or the next if the row is a repeat."""
    curves = curves_of(spec)
    curve_numbers = np.full(rows.size, len(curves))
    moves_left = np.full(rows.size, 1 + times_seen_before)  # each fit moves the row to that curve
    for number in sorted(range(len(curves)), key=lambda n: _looseness(spec, curves[n])):
        moves_here = _fits(spec, curves[number], rows) & (moves_left > 0)
        curve_numbers[moves_here] = number
        moves_left[moves_here] -= 1
    return curve_numbers


def _fits(spec: Spec, curve: Curve, rows: Points) -> Array:
    """Tell which rows agree with a curve, in their label and in what tells the curves apart."""
    given = spec.given(curve)
    labels = Points(rows.extras, rows.size).array("label")  # all blank if there is no such column
    has_label = ~blank_rows(labels)  # which only rows of a user's own file can have
    fits = ~has_label | (labels == curve.label)
    for name in (spec.curves.keys() & rows.keys()) - spec.needing_stand_ins(curve):
        agrees = _agrees_in(name, spec, given, rows)
        # Without a label, a blank stands for a value that the curve does not set, or for N = ∞.
        may_be_blank = name not in curve.settings or (name == "N" and given.get(name) == math.inf)
        fits &= np.where(blank_rows(rows.array(name)), may_be_blank | has_label, agrees)
    return fits


def _agrees_in(name: str, spec: Spec, given: Point, rows: Points) -> Array:
    """Tell which rows agree in one parameter with the curve that has these `given` values."""
    value, agrees = given.get(name), has_value(rows, name, given)
    if is_tuned(name, value):  # then any number will do
        agrees |= np.isfinite(rows.numbers(name))
    elif isinstance(value, int | float):
        # Of two curves that differ only in the last digits, a row fits the nearer.
        choices = column([spec.given(each).get(name, math.nan) for each in curves_of(spec)])
        agrees &= choices[nearest(choices, rows.array(name))] == value
    return agrees


def has_value(rows: Points, name: str, given: Point, exactly: bool = False) -> Array:
    """Tell which rows have the same value of parameter `name` as a curve's `given` values."""
    found, expected = rows.array(name), _curve_values(rows, given, name).array(name)
    if expected.dtype == object:  # words or lists
        choices, choice_of_row = distinct(expected)
        is_same = nearest(choices, found) == choice_of_row  # both are indices into `choices`
    else:
        tolerance = 0 if exactly else FILE_PRECISION
        is_same = np.isclose(rows.numbers(name), expected, rtol=tolerance, atol=0)
    if has_formula(given.get(name)) and found.dtype == object:
        # A formula of a tuned parameter is saved as its text, so the same text counts too.
        is_same |= nearest(column([given[name]]), found) == 0  # 0 is a match, and −1 is none
    return is_same


def _curve_values(rows: Points, given: Point, name: str) -> Points:
    """Work out a curve's parameter at each row: t_end = 2*t gives 2 and 6 at t = 1 and 3."""

    def evaluate(formula: Formula) -> Array:
        inputs = {}
        for each in formula.names:  # the row's own value, or else the curve's, perhaps a formula
            of_curve = _curve_values(rows, given, each).numbers(each)
            inputs[each] = np.where(blank_rows(rows.array(each)), of_curve, rows.numbers(each))
        return tidy_value(formula, inputs)

    return Points({name: filled_in(given.get(name, math.nan), evaluate)}, rows.size)


def blank_rows(values: Array) -> Array:
    """Tell which entries of a column are NaN, None or empty text."""
    return mapped(is_blank, values).astype(bool) if values.dtype == object else np.isnan(values)
