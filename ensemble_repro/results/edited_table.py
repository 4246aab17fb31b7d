"""Holding a table that may have been rounded, sorted or cut against the rows of its spec."""

from dataclasses import replace

import numpy as np

from ensemble_repro import predictions
from ensemble_repro.errors import InputError
from ensemble_repro.kinds.columns import cell, distinct, nearest
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.typed import describe
from ensemble_repro.models import Points
from ensemble_repro.models.points import split_like
from ensemble_repro.results.result import tabulate
from ensemble_repro.results.text_table import TextTable
from ensemble_repro.spec.points.grids import simulated_points
from ensemble_repro.spec.points.sweeps import theory_points
from ensemble_repro.spec.spec import Spec

MEND = "undo what was changed in either, or run the spec again with --force"


def matched(table: TextTable, spec: Spec) -> TextTable:
    """Give the table the spec's own values and order of rows. The user's data come last."""
    is_data = table.columns["source"] == "data"
    parts = _parts(spec, table.columns["observable"][~is_data])
    due = Points.of(tabulate(spec.model, parts))
    keys = [name for name in due if name in table.columns and name not in ("value", "stderr")]
    restored = {name: _restored(table, name, due[name], is_data) for name in keys}
    table = replace(table, columns=table.columns | restored)
    found = Points.of(table.columns)
    places = due.locate(found, keys)
    # A row of theory whose value is blank counts as absent.
    is_emptied = (found["source"] == "theory") & np.isnan(found["value"])
    # Release 1.0 also simulated some points that are now left to the theory. Each is kept once.
    is_old_point = (found["source"] == "simulation") & (places < 0)
    if is_old_point.any():
        is_old_point &= found.repeats(keys) == 0
    is_extra = is_data | is_old_point
    is_wrong = (places < 0) & ~is_extra & ~is_emptied
    if is_wrong.any():
        raise InputError(
            f"{table.path}:{table.lines[is_wrong.argmax()]}: repeats a row, or is at a point that "
            f"the JSON file does not give; {MEND}"
        )
    rows = np.flatnonzero(~is_extra & ~is_emptied)
    is_absent = np.bincount(places[rows], minlength=due.size) == 0
    for part, absent in zip(parts, split_like(is_absent, parts), strict=True):
        if absent.any():
            _refuse_lacking(table, spec, part.take(absent))
    order = np.concatenate([rows[np.argsort(places[rows])], np.flatnonzero(is_extra)])
    _check_values(table := table.take(order), spec)
    return table


def _parts(spec: Spec, saved_observables: Array) -> list[Points]:
    """List the rows that the spec may have given, in the order in which they are saved."""
    # A panel may have been taken out of the JSON file, to draw fewer.
    saved = [name for name in distinct(saved_observables)[0] if name in spec.all_observables.names]
    observables = dict.fromkeys([*spec.observables, *saved])
    with spec.locating():
        lines, simulated = theory_points(spec), simulated_points(spec)
    parts = [(points, "theory", name) for points in lines for name in observables]
    parts += [(points, "simulation", name) for name in observables for points in simulated]
    return [points.with_extras(source=source, observable=name) for points, source, name in parts]


def _restored(table: TextTable, name: str, due: Array, is_data: Array) -> Array:
    """Undo the rounding of one column, and refuse a value that the spec does not give.

    The user's data keep their own values.
    """
    values, known = table.columns[name], distinct(due)[0]
    places = nearest(known, values)
    if len(known) == 1 and not (places.any() or is_data.any()):
        return np.broadcast_to(known, len(values))
    is_wrong = (places < 0) & ~is_data
    if is_wrong.any():
        row = is_wrong.argmax()
        listed = ", ".join(cell(each) or "a blank" for each in known[:6])
        listed += ", …" if len(known) > 6 else ""
        reason = f"has {describe(cell(values[row]))}, but the spec has {listed}"
        raise table.error(row, name, f"{reason}; {MEND}")
    return np.where(is_data, values, known[places])


def _check_values(table: TextTable, spec: Spec) -> None:
    if (is_negative := table.columns["stderr"] < 0).any():
        raise table.error(is_negative.argmax(), "stderr", f"is negative; {MEND}")
    # Runs that overflow leave some observables, and any formula, without a value.
    may_be_blank = [name for name, each in spec.model.measured.items() if each.may_be_undefined]
    for row in np.flatnonzero(np.isnan(table.columns["value"])):
        if table.columns["observable"][row] not in (*may_be_blank, *spec.define):
            raise table.error(row, "value", f"is blank; {MEND}")


def _refuse_lacking(table: TextTable, spec: Spec, lacking: Points) -> None:
    """Refuse absent rows, unless the spec has no value for them."""
    observables, model = spec.all_observables, spec.model
    source, name = lacking.extras["source"], lacking.extras["observable"]
    if source == "simulation":
        is_due = predictions.has_finite_rate(model, lacking) & bool(observables.measured_for(name))
        for count in (each for each in lacking if model.parameters[each].counts):
            is_due &= np.isfinite(lacking[count])  # most running averages had no points before 1.3
    else:
        is_due = ~np.isnan(observables.theory([name], lacking)[name])
        if name not in model.measured:  # release 1.1 had no value at a finite N for most of these
            is_due &= ~lacking.is_finite_size
    if is_due.any():
        raise InputError(
            f"{table.path}: lacks the {source} of {name} at {lacking.place(int(is_due.argmax()))}, "
            f"which the JSON file gives, so it may be cut short; {MEND}"
        )
