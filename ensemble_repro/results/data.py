"""A user's own points, from another simulator or read off a printed figure."""

import math
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.columns import column as column_of
from ensemble_repro.kinds.columns import distinct, is_blank, nearest
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.typed import DECIMAL_COMMA, Number, Word, describe
from ensemble_repro.models import Parameter
from ensemble_repro.models.formulas import needs_resolving
from ensemble_repro.results import data_columns, data_sets
from ensemble_repro.results.atomic_writes import is_same_file
from ensemble_repro.results.result import SOURCES, optional_names
from ensemble_repro.results.text_table import NoHeaderError, TextTable, open_table
from ensemble_repro.spec.parameter_formulas import read_value
from ensemble_repro.spec.schema import RUN_COUNT, several
from ensemble_repro.spec.spec import Spec
from ensemble_repro.spec.sweeps import curves_of
from ensemble_repro.spec.yaml_text import read_yaml

MEASURED = {"stderr": Number(least=0), "runs": RUN_COUNT}
TIDY = "source", "observable", "value"  # the columns of a table with a row for each value


def read_data(path: Path, spec: Spec, names: Sequence[str] = ()) -> dict[str, Array]:
    """Read a row for each value: `observable`, `value`, and the other columns that the file fills.

    Any `names` take the place of the file's header. A blank is NaN. A parameter's column holds
    objects if it has any word or list.
    """
    table, columns, observables = _read_columns(path, spec, names)
    values = np.array([table.numbers(name, columns.pop(name)) for name in observables])
    which, rows = np.nonzero(~np.isnan(values))
    if not len(rows):
        raise InputError(f"{path}: has no number under {' or '.join(observables)}")
    limits.require(len(rows), limits.DATA_ROWS, f"rows in {path}", "use fewer")
    found = {"observable": np.array(observables, dtype=object)[which], "value": values[which, rows]}
    for name, column in table.only(rows, columns).items():
        if name == "observable":
            found[name] = _each_read(table, name, column, _exact_or(spec.all_observables.word))
        elif name in MEASURED:
            found[name] = _in_range(table, name, table.numbers(name, column), MEASURED[name])
        else:
            found[name] = _parameter(table, spec.model.parameters[name], column, spec)
    return {
        name: column
        for name, column in found.items()
        if column.dtype == object or not np.isnan(column).all()
    }


def _read_columns(
    path: Path, spec: Spec, names: Sequence[str]
) -> tuple[TextTable, dict[str, Array], list[str]]:
    """Return the table, the columns of its rows that count, and those that hold the values."""
    wanted = (*spec.model.parameters, *spec.all_observables.names, *MEASURED, *TIDY)
    known = (*wanted, *optional_names(spec.model))
    # A result that is run again has its data in its own table, under our names.
    is_own = is_same_file(path.with_suffix(".json"), spec.origin.file)
    names = [] if is_own else ["" if name == "_" else name for name in names]
    try:
        with open_table(path, known, names) as table:
            remarks = data_columns.remark_columns(table, spec, known)
            observables = data_columns.value_columns(table, spec)
            # A result's table may be long, and only some of its rows count.
            most_rows = None if "source" in table.names else limits.DATA_ROWS
            unnamed = [name for name in remarks if not re.fullmatch(data_columns.REMARKS, name)]
            columns = table.columns({*wanted, *unnamed}, most_rows, remarks)
    except NoHeaderError as error:
        raise InputError(
            f"{error}; add a first line such as {data_columns.example_of(spec)}, or "
            f"{data_columns.how_to_name(spec)}. If it has data sets side by side, "
            f"{data_columns.how_to_stack(spec)}"
        ) from None
    if "source" in columns:
        columns = table.only(_rows_that_count(table, columns.pop("source"), is_own), columns)
    elif table.comments or unnamed:
        columns |= data_sets.columns_from_headings(table, spec)
        placing = {name: each for name, each in columns.items() if name not in observables}
        data_sets.refuse_mixed_sets(table, spec, placing, unnamed)
    return table, {name: each for name, each in columns.items() if name in wanted}, observables


def _rows_that_count(table: TextTable, sources: Array, is_own: bool) -> Array:
    """Pick a result's data or else, unless it is being run again, its simulation or theory."""
    sources = _each_read(table, "source", sources, Word(SOURCES).read)
    preferred = ["data"] if is_own else reversed(SOURCES)
    for source in preferred:
        if len(rows := np.flatnonzero(sources == source)):
            return rows
    raise InputError(f"{table.path}: has lost its rows of data; give them again with --data")


def _exact_or(word: Word) -> Callable[[Any], str]:
    """Make a reader that prefers a name as typed to one that differs only in letter case."""
    return lambda typed: typed if typed in word.choices else word.read(typed)


def _parameter(table: TextTable, parameter: Parameter, column: Array, spec: Spec) -> Array:
    """Read a parameter's column. A rounded value, or a long list's hash, becomes the curve's."""
    name, along = parameter.name, {**spec.x, **spec.y}.get(parameter.name)
    given = [spec.given(curve).get(name, math.nan) for curve in curves_of(spec)]
    given += [each for each in several(along) if isinstance(each, tuple)]
    known = column_of([math.nan if needs_resolving(each) else each for each in given])
    values, which = distinct(column)
    places = nearest(known, values)
    column = column_of(np.where(places < 0, values, known[places]).tolist())[which]
    blanks = np.flatnonzero(column != column)  # NaN, even among objects, which np.isnan refuses
    if len(blanks) and (along or name in spec.crossed):
        raise table.error(blanks[0], name, "is blank; give its value, or remove the row")
    if column.dtype != object and parameter.number:
        return _in_range(table, name, column, parameter.number)

    def read(value: Any) -> Any:
        if isinstance(value, str) and re.fullmatch(r"[-+\d., ]+", value):
            raise InputError(f"{describe(value)} is not a number; {DECIMAL_COMMA}")
        if isinstance(value, str) and value.startswith(("[", "{")):
            value = read_yaml(value, name)[0]
        if isinstance(value, str) and parameter.formula_arguments:
            return read_value(spec.model, parameter, value)
        return value if is_blank(value) else parameter.read(value)

    return _each_read(table, name, column, read)


def _each_read(table: TextTable, name: str, column: Array, read: Callable[[Any], Any]) -> Array:
    values, which = distinct(column)
    found = []
    for place, value in enumerate(values.tolist()):
        try:
            found.append(read(value))
        except InputError as error:
            raise table.error(int(np.argmax(which == place)), name, error.reason) from None
    return column_of(found)[which]


def _in_range(table: TextTable, name: str, column: Array, number: Number) -> Array:
    """Refuse a column of numbers and blanks, unless each number is of this kind."""
    is_wrong = ~number.allows(column) & ~np.isnan(column)
    if is_wrong.any():
        row = int(is_wrong.argmax())
        try:
            number.read(column[row])
        except InputError as error:
            raise table.error(row, name, error.reason) from None
    return column
