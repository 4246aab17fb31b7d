"""A user's own points, from another simulator or read off a printed figure."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.columns import is_blank, object_array
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.tuned import CHOSEN_PREFIX
from ensemble_repro.kinds.typed import Number, Word
from ensemble_repro.models import Points
from ensemble_repro.results.atomic_writes import is_same_file
from ensemble_repro.results.result import SOURCES, chosen_names, optional_names
from ensemble_repro.results.table_header import ColumnError
from ensemble_repro.results.text_table import TextTable, read_text_table
from ensemble_repro.results.user_data import data_columns
from ensemble_repro.results.user_data.headings import with_headings
from ensemble_repro.spec.defined_observables import validate
from ensemble_repro.spec.points.row_curves import blank_rows, data_points, moved_to_curves
from ensemble_repro.spec.schema import RUN_COUNT
from ensemble_repro.spec.spec import Spec

MEASURED = {"stderr": Number(least=0), "runs": RUN_COUNT}


def own_points(spec: Spec) -> list[Points]:
    """Read the user's data. What their file omits comes from the spec as it was before --set."""
    if not spec.data:
        return []
    before_set = spec.data_spec or spec
    table = read_data(spec.data, before_set, spec.data_columns)
    try:
        found = data_points(before_set, table)
        validate(spec.all_observables, (), found)
        return moved_to_curves(spec, found) if spec.data_spec else found
    except InputError as error:
        raise InputError(f"{spec.data}: {error}") from None


def read_data(path: Path, spec: Spec, names: Sequence[str] = ()) -> dict[str, Array]:
    """Read a row for each value: `observable`, `value`, and the other columns that the file fills.

    Any `names` take the place of the file's header. A blank is NaN. A parameter's column holds
    objects if it has any word or list.
    """
    try:
        table = _with_a_row_for_each_value(_read_table(path, spec, names), spec)
    except ColumnError as error:
        example = ",".join([*spec.swept, spec.observables[0]])
        raise InputError(
            f"{path}: {error.reason}\nYou can name the columns in order, as in --columns "
            f"_,{example}, where _ skips one (in a spec or in Python, data_columns). If the file "
            "has data sets side by side, stack them, with a column for the parameter that differs"
        ) from None
    limits.require(len(table.lines), limits.DATA_ROWS, f"rows in {path}", "use fewer")
    wanted = "observable", "value", *MEASURED, *spec.model.parameters
    found = {name: _checked(table, spec, name) for name in table.columns if name in wanted}
    return {name: cells for name, cells in found.items() if not blank_rows(cells).all()}


def _read_table(path: Path, spec: Spec, names: Sequence[str]) -> TextTable:
    """Read a data file, or a result's CSV file, with columns for what its headings give."""
    known = [*spec.model.parameters, *spec.all_observables.names, *MEASURED]
    known += ["source", "observable", "value", *optional_names(spec.model)]
    # A result that is run again has its data in its own table, under our names.
    is_rerun = is_same_file(path.with_suffix(".json"), spec.origin.file)
    names = [] if is_rerun else ["" if name == "_" else name for name in names]
    table = read_text_table(path, known, names)
    if "source" in table.columns:  # a table that repro wrote
        data_columns.check_names(table, spec, [*known, "label"], bool(names))
        return table.take(_rows_to_use(table, is_rerun))
    data_columns.check_names(table, spec, known, bool(names))
    for name in chosen_names(spec.model):
        if name in table.columns:
            raise InputError(
                f"{path}: the column {name} is for what repro's own search finds; call it "
                f"{name.removeprefix(CHOSEN_PREFIX)}, so that each row is judged at your value"
            )
    table = with_headings(table, spec)
    for name in table.columns.keys() - known:
        _refuse_hidden_parameter(table, spec, name)
    return table


def _rows_to_use(table: TextTable, is_rerun: bool) -> Array:
    """Pick a result's rows of data. Failing those, unless it is rerun, simulation, then theory."""
    sources = table.read("source", Word(SOURCES).read)
    for source in ["data"] if is_rerun else ["data", "simulation", "theory"]:
        if len(rows := np.flatnonzero(sources == source)):
            return rows
    raise InputError(f"{table.path}: has lost its rows of data; give them again with --data")


def _refuse_hidden_parameter(table: TextTable, spec: Spec, name: str) -> None:
    """Refuse a column of words, such as method, that alone tells the rows at one point apart."""
    rows = Points.of(table.columns).take(~blank_rows(table.columns[name]))
    point = {"observable", *spec.model.parameters} - set(data_columns.value_columns(table, spec))
    without_it, with_it = rows.combinations(point)[0], rows.combinations([*point, name])[0]
    if len(with_it) > len(without_it):  # each has one row for each distinct combination
        raise ColumnError(f"the column {name[:80]!r} is no parameter, but alone tells rows apart")


def _with_a_row_for_each_value(table: TextTable, spec: Spec) -> TextTable:
    """Stack the observables' columns into `observable` and `value`, without the blanks."""
    for name in *spec.x, *spec.y:
        if name not in table.columns:
            raise ColumnError(f"needs a column {name}, which is along an axis")
    names = data_columns.value_columns(table, spec)
    values = np.array([table.numbers(name) for name in names])  # [observable, row]
    which, rows = np.nonzero(~np.isnan(values))  # the two indices of each filled cell
    if not len(rows):
        raise InputError(f"{table.path}: has no number under {' or '.join(names)}")
    table = table.take(rows)
    stacked = {"observable": object_array(names)[which], "value": values[which, rows]}
    others = {name: cells for name, cells in table.columns.items() if name not in names}
    return replace(table, columns=stacked | others)


def _checked(table: TextTable, spec: Spec, name: str) -> Array:
    """Read one column, and refuse a cell that it cannot have."""
    cells = table.columns[name]
    if name == "value":
        return cells
    if name == "observable":  # an exact name is kept; otherwise letter case is ignored
        word = spec.all_observables.word
        return table.read(name, lambda typed: typed if typed in word.choices else word.read(typed))
    if name in (*spec.x, *spec.y, *spec.crossed) and (is_empty := blank_rows(cells)).any():
        raise table.error(is_empty.argmax(), name, "is blank; give it, or remove the row")
    bounds = MEASURED.get(name) or spec.model.parameters[name].number
    if bounds and cells.dtype != object and (bounds.allows(cells) | np.isnan(cells)).all():
        return cells  # the usual case, in which they need no reading one by one
    if name in MEASURED:
        table.numbers(name)  # which refuses any text
        return table.read(name, lambda x: x if is_blank(x) else MEASURED[name].read(x))
    return table.read(name, data_columns.parameter_reader(spec, name))
