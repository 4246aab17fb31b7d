"""Reading a saved result: its table (CSV) and its record (JSON), which holds the spec.

The spec is the experiment's settings. A user may have rounded, sorted or cut the table, so a
changed one is checked against the spec. Files from older releases of repro must still load.
"""

import os
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np

import ensemble_repro
from ensemble_repro import predictions
from ensemble_repro.errors import InputError
from ensemble_repro.kinds.columns import as_cell, distinct, nearest
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.tuned import CHOSEN_WEIGHTS
from ensemble_repro.kinds.typed import describe
from ensemble_repro.models.points import Points, split_like
from ensemble_repro.results.result import DIVERGED, Result, chosen_names, column_names, tabulate
from ensemble_repro.results.stamp import checksum_of
from ensemble_repro.results.text_table import TextTable, read_text_table
from ensemble_repro.spec.points.sweeps import simulated_points, theory_points
from ensemble_repro.spec.record import Record, open_record
from ensemble_repro.spec.spec import Spec

PICTURE_FORMATS = "png", "pdf", "svg", "eps"
FIX = "undo what was changed in either, or run the spec again with --force"


@cache
def library_versions() -> dict[str, str]:
    libraries = "numpy", "numba", "scipy", "matplotlib"
    return {"ensemble-repro": ensemble_repro.__version__} | {n: version(n) for n in libraries}


def stem_of(path: Path) -> Path:
    """Return the common name of a result's files, given any of them or that name."""
    kind = path.suffix.lower().removeprefix(".")
    if kind in ("yaml", "yml"):
        raise InputError(f"{path}: is a spec, not a result; use `repro run`, or give the .csv file")
    return path.with_suffix("") if kind in ("csv", "json", *PICTURE_FORMATS) else path


def load(path: str | os.PathLike[str]) -> Result:
    """Read a saved result, given its CSV file."""
    stem = stem_of(Path(path))
    record = open_record(Path(f"{stem}.json"))
    spec = record.spec()
    result = Result(spec, _read_table(Path(f"{stem}.csv"), spec, record), record.versions)
    if record.is_unedited or record.has_same_method:  # the same formulas, seed and engine
        return result
    if record.is_before_1_3 and _definitions_still_hold(result):  # too old to record the method
        return result
    raise InputError(
        f"{record.path}: define or simulation has been edited, so the saved numbers are out of "
        f"date; undo that, or compute them again with `repro run {record.path}`"
    )


def _definitions_still_hold(result: Result) -> bool:
    """Tell whether the user's own observables (the spec's `define`) still give the saved values."""
    spec = result.spec
    for name in spec.define.keys() & spec.observables:
        saved = result.rows(source="theory", observable=name)["value"]
        curves = [spec.all_observables.theory([name], each)[name] for each in theory_points(spec)]
        now = np.concatenate(curves)
        now = now[~np.isnan(now)]  # a point without a value is never saved
        if len(now) == len(saved) and not np.allclose(now, saved, rtol=1e-3):
            return False
    return True


def _read_table(path: Path, spec: Spec, record: Record) -> dict[str, Array]:
    """Read a result's CSV file, and check it if it was edited. Curve labels come from the spec."""
    names, optional = column_names(spec.model), (*chosen_names(spec.model), DIVERGED)
    table = read_text_table(path, (*names, *optional))
    missing = [n for n in names if n not in table.columns and not _may_be_absent(spec, n)]
    if missing:
        raise InputError(f"{path}: lacks the columns {', '.join(missing)}; {FIX}")
    numeric = {"value", "stderr", "runs", *optional} - {CHOSEN_WEIGHTS}
    for name in table.columns.keys() & numeric:
        table.columns[name] = table.numbers(name)
    if not (record.is_unedited and record.checksum == checksum_of(path)):
        table = _restored(table, spec)
        _refuse_impossible_values(table, spec)
        if record.rows not in (None, len(table.lines)):
            found = f"has {len(table.lines):,} rows, and was saved with {record.rows:,}"
            raise InputError(f"{path}: {found}; {FIX}")
    return tabulate(spec.model, [Points.of(spec.fixed | table.columns)])


def _may_be_absent(spec: Spec, name: str) -> bool:
    """Tell whether an older file may lack a column: a parameter that stays at its default."""
    varied = {"N", *spec.swept}  # N is inf for the theory, and finite for a simulation
    for grid in spec.grids:  # the sets of points that are simulated
        varied.update(grid.sweeps)
    if name in varied or name not in spec.model.parameters:
        return False
    return spec.fixed.get(name) in (None, spec.model.parameters[name].default)


def _restored(table: TextTable, spec: Spec) -> TextTable:
    """Give the table the spec's exact values and order of rows, and refuse wrong or lost rows."""
    is_data = table.columns["source"] == "data"  # the user's own points, which stay as they are
    row_sets = _expected_rows(spec, table.columns["observable"][~is_data])
    expected = Points.of(tabulate(spec.model, row_sets))
    # These columns say what a row is: its source, its observable and its parameters.
    names = [name for name in expected if name in table.columns and name not in ("value", "stderr")]
    unrounded = {name: _unrounded(table, name, expected[name], is_data) for name in names}
    table = replace(table, columns=table.columns | unrounded)

    positions = expected.locate(Points.of(table.columns), names)  # among the expected rows, or −1
    _refuse_unexpected_rows(table, names, (positions < 0) & ~is_data)
    _refuse_lacking_rows(table, spec, row_sets, ~np.isin(np.arange(expected.size), positions))
    positions[positions < 0] = expected.size  # so that the data come last
    return table.take(np.argsort(positions, kind="stable"))


def _expected_rows(spec: Spec, saved_observables: Array) -> list[Points]:
    """List the rows that the spec may have given, in the order in which they are saved."""
    # The table may hold more observables than the spec, if the user has deleted a panel from it.
    saved = [name for name in distinct(saved_observables)[0] if name in spec.all_observables.names]
    observables = dict.fromkeys([*spec.observables, *saved])
    with spec.locating():  # adds the file and the line to any error
        theory, simulated = theory_points(spec), simulated_points(spec)
    # The theory is saved curve by curve, and the simulation observable by observable.
    parts = [(points, "theory", name) for points in theory for name in observables]
    parts += [(points, "simulation", name) for name in observables for points in simulated]
    return [points.with_extras(source=source, observable=name) for points, source, name in parts]


def _unrounded(table: TextTable, name: str, expected: Array, is_data: Array) -> Array:
    """Put the spec's exact values in one column, as 1/3 for 0.333333, and refuse any others."""
    values, exact = table.columns[name], distinct(expected)[0]
    matches = nearest(exact, values)  # each row's index into `exact`, or −1 if none is near
    for row in np.flatnonzero((matches < 0) & ~is_data):
        listed = ", ".join(as_cell(each) or "a blank" for each in exact[:6])
        listed += ", …" if len(exact) > 6 else ""
        reason = f"has {describe(as_cell(values[row]))}, but the spec has {listed}"
        raise table.error(row, name, f"{reason}; {FIX}")
    if len(exact) == 1 and not is_data.any():  # one value throughout need take no memory
        return np.broadcast_to(exact, len(values))
    return np.where(is_data, values, exact[matches])


def _refuse_unexpected_rows(table: TextTable, names: list[str], is_unexpected: Array) -> None:
    """Refuse rows that the spec does not give, but allow release 1.0's extra simulated points."""
    is_repeat = Points.of(table.columns).repeats(names) > 0  # an earlier row is alike in `names`
    is_wrong = is_unexpected & (is_repeat | (table.columns["source"] != "simulation"))
    for line in table.lines[is_wrong]:
        reason = "repeats a row, or is at a point that the JSON file does not give"
        raise InputError(f"{table.path}:{line}: {reason}; {FIX}")


def _refuse_lacking_rows(table: TextTable, spec: Spec, sets: list[Points], is_lost: Array) -> None:
    """Refuse a table that lacks a required row. `is_lost` marks the rows of all `sets`, in turn."""
    for rows, is_lost_here in zip(sets, split_like(is_lost, sets), strict=True):
        lost = rows.take(is_lost_here)
        if lost.size and (is_required := _is_always_saved(spec, lost)).any():
            what = f"the {lost.extras['source']} of {lost.extras['observable']}"
            reason = f"lacks {what} at {lost.take(is_required).place(0)}, which the JSON file gives"
            raise InputError(f"{table.path}: {reason}, so it may be cut short; {FIX}")


def _is_always_saved(spec: Spec, rows: Points) -> Array:
    """Tell which rows must be in a saved table, since every release of repro gives them a value."""
    observables, model, name = spec.all_observables, spec.model, rows.extras["observable"]
    if rows.extras["source"] == "theory":
        has_value = ~np.isnan(observables.theory([name], rows)[name])
        # At a finite N, release 1.1 saved only what a simulation measures.
        return has_value if name in model.measured else has_value & ~rows.is_finite_size
    # A simulated row needs a finite η, and an observable that uses something that runs measure.
    is_saved = predictions.has_finite_rate(model, rows) & bool(observables.measured_for(name))
    for parameter in rows.columns:
        if model.parameters[parameter].counts:  # such as K; releases before 1.3 skipped K = ∞
            is_saved &= np.isfinite(rows[parameter])
    return is_saved


def _refuse_impossible_values(table: TextTable, spec: Spec) -> None:
    """Refuse a negative standard error, and a blank value unless an overflow can explain it."""
    for row in np.flatnonzero(table.columns["stderr"] < 0):
        raise table.error(row, "stderr", f"is negative; {FIX}")
    may_be_blank = [name for name, each in spec.model.measured.items() if each.may_be_undefined]
    for row in np.flatnonzero(np.isnan(table.columns["value"])):
        source, name = table.columns["source"][row], table.columns["observable"][row]
        if source == "theory" or name not in (*may_be_blank, *spec.define):
            raise table.error(row, "value", f"is blank; {FIX}")
