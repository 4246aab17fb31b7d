"""Checking a saved table, which a user may have rounded, sorted or cut, against its spec."""

from dataclasses import replace

import numpy as np

from ensemble_repro import predictions
from ensemble_repro.errors import InputError
from ensemble_repro.kinds.columns import as_cell, distinct, nearest
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.typed import describe
from ensemble_repro.models import Points
from ensemble_repro.models.points import split_like
from ensemble_repro.results.result import tabulate
from ensemble_repro.results.text_table import TextTable
from ensemble_repro.spec.points.grids import simulated_points
from ensemble_repro.spec.points.sweeps import theory_points
from ensemble_repro.spec.spec import Spec

FIX = "undo what was changed in either, or run the spec again with --force"


def matched(table: TextTable, spec: Spec) -> TextTable:
    """Give the table the spec's exact values and order of rows. The user's data come last."""
    is_data = table.columns["source"] == "data"
    parts = _expected_rows(spec, table.columns["observable"][~is_data])
    expected = Points.of(tabulate(spec.model, parts))
    keys = [name for name in expected if name in table.columns and name not in ("value", "stderr")]
    unrounded = {name: _unrounded(table, name, expected[name], is_data) for name in keys}
    table = replace(table, columns=table.columns | unrounded)
    found = Points.of(table.columns)
    places = expected.locate(found, keys)  # each row's number among the expected ones, or −1
    is_unexpected = places < 0
    # A row of theory whose value is blank counts as absent.
    is_emptied = (found["source"] == "theory") & np.isnan(found["value"])
    # Release 1.0 also simulated some points that are now left to the theory. Each is kept once.
    is_old_point = (found["source"] == "simulation") & is_unexpected
    if is_old_point.any():
        is_old_point &= found.repeats(keys) == 0
    is_extra = is_data | is_old_point
    is_wrong = is_unexpected & ~is_extra & ~is_emptied
    if is_wrong.any():
        raise InputError(
            f"{table.path}:{table.lines[is_wrong.argmax()]}: repeats a row, or is at a point that "
            f"the JSON file does not give; {FIX}"
        )
    rows = np.flatnonzero(~is_extra & ~is_emptied)
    is_absent = np.bincount(places[rows], minlength=expected.size) == 0  # of each expected row
    for part, absent in zip(parts, split_like(is_absent, parts), strict=True):
        if absent.any():
            _refuse_lacking(table, spec, part.take(absent))
    in_spec_order = rows[np.argsort(places[rows])]
    table = table.take(np.concatenate([in_spec_order, np.flatnonzero(is_extra)]))
    _refuse_impossible_values(table, spec)
    return table


def _expected_rows(spec: Spec, saved_observables: Array) -> list[Points]:
    """List the rows that the spec may have given, in the order in which they are saved."""
    # A panel may have been taken out of the JSON file, to draw fewer.
    saved = [name for name in distinct(saved_observables)[0] if name in spec.all_observables.names]
    observables = dict.fromkeys([*spec.observables, *saved])
    with spec.locating():
        lines, simulated = theory_points(spec), simulated_points(spec)
    parts = [(points, "theory", name) for points in lines for name in observables]
    parts += [(points, "simulation", name) for name in observables for points in simulated]
    return [points.with_extras(source=source, observable=name) for points, source, name in parts]


def _unrounded(table: TextTable, name: str, expected: Array, is_data: Array) -> Array:
    """Put the spec's exact values in one column, as 1/3 for 0.333333, and refuse any others.

    The rows of the user's data stay as they are.
    """
    values, exact = table.columns[name], distinct(expected)[0]
    places = nearest(exact, values)  # each row's index into `exact`, or −1 if none is near
    is_wrong = (places < 0) & ~is_data
    if is_wrong.any():
        row = is_wrong.argmax()
        listed = ", ".join(as_cell(each) or "a blank" for each in exact[:6])
        listed += ", …" if len(exact) > 6 else ""
        reason = f"has {describe(as_cell(values[row]))}, but the spec has {listed}"
        raise table.error(row, name, f"{reason}; {FIX}")
    if len(exact) == 1 and not is_data.any():  # one value throughout need take no memory
        return np.broadcast_to(exact, len(values))
    return np.where(is_data, values, exact[places])


def _refuse_impossible_values(table: TextTable, spec: Spec) -> None:
    if (is_negative := table.columns["stderr"] < 0).any():
        raise table.error(is_negative.argmax(), "stderr", f"is negative; {FIX}")
    # Runs that overflow leave some observables, and any formula, without a value.
    may_be_blank = [name for name, each in spec.model.measured.items() if each.may_be_undefined]
    for row in np.flatnonzero(np.isnan(table.columns["value"])):
        if table.columns["observable"][row] not in (*may_be_blank, *spec.define):
            raise table.error(row, "value", f"is blank; {FIX}")


def _refuse_lacking(table: TextTable, spec: Spec, lacking: Points) -> None:
    """Refuse a table that lacks these rows, unless a run of the spec would leave them out too."""
    observables, model = spec.all_observables, spec.model
    source, name = lacking.extras["source"], lacking.extras["observable"]
    if source == "simulation":
        is_measurable = bool(observables.measured_for(name))
        is_required = predictions.has_finite_rate(model, lacking) & is_measurable
        # An infinite count, such as K = ∞, was mostly not simulated before release 1.3.
        for count in (each for each in lacking if model.parameters[each].counts):
            is_required &= np.isfinite(lacking[count])
    else:
        is_required = ~np.isnan(observables.theory([name], lacking)[name])
        if name not in model.measured:  # release 1.1 had no value at a finite N for most of these
            is_required &= ~lacking.is_finite_size
    if is_required.any():
        first = lacking.place(int(is_required.argmax()))
        raise InputError(
            f"{table.path}: lacks the {source} of {name} at {first}, "
            f"which the JSON file gives, so it may be cut short; {FIX}"
        )
