"""A user's own points, from another simulator or read off a printed figure."""

import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ensemble_repro.errors import InputError, suggestion
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.formula import Formula
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.typed import DECIMAL_COMMA, Number, Word, describe
from ensemble_repro.models import Parameter
from ensemble_repro.models.point_columns import column as column_of
from ensemble_repro.results.matching import distinct, nearest
from ensemble_repro.results.result import OPTIONAL_COLUMNS, SOURCES
from ensemble_repro.results.text_table import TextTable, open_table
from ensemble_repro.results.writing import real
from ensemble_repro.spec.points import curves_of
from ensemble_repro.spec.schema import RUNS, several
from ensemble_repro.spec.spec import Spec
from ensemble_repro.spec.yaml_text import read_yaml

MEASURED = {"stderr": Number(least=0), "runs": RUNS}
TIDY = "source", "observable", "value"
ROW_NUMBERS = r"|Unnamed: 0|\.\.\.1"  # what pandas and R call a first column of them


def read_data(path: Path, spec: Spec) -> dict[str, Array]:
    """A row for each value: `observable`, `value`, and those other columns that the file fills.

    A blank is NaN. A parameter's column holds objects if it has any word or list.
    """
    known = (*spec.model.parameters, *spec.known.names, *MEASURED, *TIDY, *OPTIONAL_COLUMNS)
    with open_table(path, known) as table:
        observables = _observables(table, spec, known)
        # A result's table may be long, and only some of its rows count.
        most_rows = None if "source" in table.names else limits.DATA_ROWS
        columns = table.columns(set(known) - set(OPTIONAL_COLUMNS), most_rows)
    if "source" in columns:
        is_own = real(path.with_suffix(".json")) == spec.origin.file
        columns = table.only(_rows_that_count(table, columns.pop("source"), is_own), columns)
    values = np.array([table.numbers(name, columns.pop(name)) for name in observables])
    which, rows = np.nonzero(~np.isnan(values))
    if not len(rows):
        raise InputError(f"{path}: has no number under {' or '.join(observables)}")
    limits.require(len(rows), limits.DATA_ROWS, f"rows in {path}", "use fewer")
    found = {"observable": np.array(observables, dtype=object)[which], "value": values[which, rows]}
    for name, column in table.only(rows, columns).items():
        if name == "observable":
            found[name] = _each_read(table, name, column, _exact_or(Word(spec.known.names)))
        elif name in MEASURED:
            found[name] = _in_range(table, name, table.numbers(name, column), MEASURED[name].read)
        else:
            found[name] = _parameter(table, spec.model.parameters[name], column, spec)
    return {
        name: column
        for name, column in found.items()
        if column.dtype == object or not np.isnan(column).all()
    }


def _observables(table: TextTable, spec: Spec, known: tuple[str, ...]) -> list[str]:
    """The columns that hold the values. Every other column must mean something too."""
    example = ",".join([*spec.swept, spec.observables[0]])
    for place, name in enumerate(table.names):
        if place and not name and any(table.first_row[place : place + 1]):
            raise InputError(f"{table.path}: column {place + 1} has values but no name; name it")
        if name and name not in known and not (place == 0 and re.fullmatch(ROW_NUMBERS, name)):
            hint = suggestion(name[:80], dict.fromkeys(known[: -len(TIDY + OPTIONAL_COLUMNS)]))
            raise InputError(f"{table.path}: the column {name[:80]!r} matches nothing; {hint}")
    if {"observable", "value"} <= set(table.names):
        return ["value"]
    # A name that is both, as eta is, is the observable only if a panel shows it.
    shown = set(spec.observables) - set(spec.swept)
    named = [name for name in table.names if name in spec.known.names]
    named = [name for name in named if name in shown or name not in spec.model.parameters]
    if not named or {"observable", "value"} & set(table.names):
        raise InputError(f"{table.path}: needs a column named after an observable, as in {example}")
    if len(named) > 1 and "stderr" in table.names:
        raise InputError(
            f"{table.path}: stderr could belong to {' or '.join(named)}; keep one, or give each "
            "value a row, with the columns observable, value and stderr"
        )
    return named


def _rows_that_count(table: TextTable, sources: Array, is_own: bool) -> Array:
    """Of a result: its data or else, unless it is being run again, its simulation or its theory."""
    sources = _each_read(table, "source", sources, Word(SOURCES).read)
    for source in ("data",) if is_own else reversed(SOURCES):
        if len(rows := np.flatnonzero(sources == source)):
            return rows
    raise InputError(f"{table.path}: has lost its rows of data; give them again with --data")


def _exact_or(word: Word) -> Callable[[Any], str]:
    return lambda typed: typed if typed in word.choices else word.read(typed)


def _parameter(table: TextTable, parameter: Parameter, column: Array, spec: Spec) -> Array:
    """A value that is a curve's up to rounding becomes that one, as does a long list's hash."""
    name, along = parameter.name, {**spec.x, **spec.y}.get(parameter.name)
    given = [spec.given(curve).get(name, math.nan) for curve in curves_of(spec)]
    given += [each for each in several(along) if isinstance(each, tuple)]
    known = column_of([math.nan if isinstance(each, Formula) else each for each in given])
    values, which = distinct(column)
    places = nearest(known, values)
    column = column_of(np.where(places < 0, values, known[places]).tolist())[which]
    for row in np.flatnonzero(column != column)[:1] if along or name in spec.crossed else ():
        raise table.error(row, name, "is blank; give its value, or remove the row")
    if column.dtype != object and parameter.number:
        return _in_range(table, name, column, parameter.read)

    def read(value: Any) -> Any:
        if isinstance(value, str) and re.fullmatch(r"[-+\d., ]+", value):
            raise InputError(f"{describe(value)} is not a number; {DECIMAL_COMMA}")
        if isinstance(value, str) and value.startswith(("[", "{")):
            value = read_yaml(value, name)[0]
        return parameter.read(value) if value == value else value  # a blank stays one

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


def _in_range(table: TextTable, name: str, column: Array, read: Callable[[Any], Any]) -> Array:
    """Only the extremes need be read, and one value that is not whole."""
    finite = np.flatnonzero(np.isfinite(column))
    by_size = finite[np.argsort(column[finite])]
    broken = finite[column[finite] != np.rint(column[finite])]
    ends = (np.flatnonzero(column == each)[:1] for each in (math.inf, -math.inf))
    for row in np.sort(np.concatenate([by_size[:1], by_size[-1:], broken[:1], *ends])):
        try:
            read(column[row])
        except InputError as error:
            raise table.error(row, name, error.reason) from None
    return column
