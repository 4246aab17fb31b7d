"""A user's own points, from another simulator or read off a printed figure."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.columns import is_blank
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.typed import Number, Word
from ensemble_repro.models import Points
from ensemble_repro.results import data_columns
from ensemble_repro.results.atomic_writes import is_same_file
from ensemble_repro.results.data_cells import parameter_reader, read_cells
from ensemble_repro.results.headings import with_headings
from ensemble_repro.results.result import SOURCES, optional_names
from ensemble_repro.results.text_table import TextTable, open_table
from ensemble_repro.spec.row_curves import blank_rows, data_points, moved_to_curves
from ensemble_repro.spec.schema import RUN_COUNT
from ensemble_repro.spec.spec import Spec
from ensemble_repro.spec.validation import validate

MEASURED = {"stderr": Number(least=0), "runs": RUN_COUNT}
TIDY = "source", "observable", "value"  # the columns of a table with a row for each value


def own_points(spec: Spec) -> list[Points]:
    """Read a spec's data. They keep the values that it gave them before any --set."""
    if not spec.data:
        return []
    unchanged = spec.data_spec or spec
    table = read_data(spec.data, unchanged, spec.data_columns)
    try:
        found = data_points(unchanged, table)
        validate(spec.all_observables, (), found)
        return moved_to_curves(spec, found) if spec.data_spec else found
    except InputError as error:
        raise InputError(f"{spec.data}: {error}") from None


def read_data(path: Path, spec: Spec, names: Sequence[str] = ()) -> dict[str, Array]:
    """Read a row for each value: `observable`, `value`, and the other columns that the file fills.

    Any `names` take the place of the file's header. A blank is NaN. A parameter's column holds
    objects if it has any word or list.
    """
    table, columns, observables = _read_columns(path, spec, names)
    columns = _with_a_row_for_each_value(table, columns, observables)
    limits.require(len(table.lines), limits.DATA_ROWS, f"rows in {path}", "use fewer")
    found = {name: _checked(table, spec, name, cells) for name, cells in columns.items()}
    return {name: cells for name, cells in found.items() if not blank_rows(cells).all()}


def _read_columns(
    path: Path, spec: Spec, names: Sequence[str]
) -> tuple[TextTable, dict[str, Array], list[str]]:
    """Return the table, the columns of its rows that count, and those that hold the values."""
    wanted = (*spec.model.parameters, *spec.all_observables.names, *MEASURED, *TIDY)
    known = (*wanted, *optional_names(spec.model))
    # A result that is run again has its data in its own table, under our names.
    is_own = is_same_file(path.with_suffix(".json"), spec.origin.file)
    names = [] if is_own else ["" if name == "_" else name for name in names]
    advice = data_columns.other_ways(spec)
    with open_table(path, (*known, *data_columns.REMARKS), names, advice) as table:
        remarks = data_columns.remark_columns(table, spec, known)
        observables = data_columns.value_columns(table, spec)
        # A result's table may be long, and only some of its rows count.
        most_rows = None if "source" in table.names else limits.DATA_ROWS
        unknown = [name for name in remarks if name not in data_columns.REMARKS]
        columns = table.columns({*wanted, *unknown}, most_rows, remarks)
    words = {name: columns.pop(name) for name in unknown}
    if "source" in columns:
        rows = _rows_that_count(table, columns.pop("source"), is_own)
        return table, table.only(rows, columns), observables
    columns = with_headings(table, spec, columns)
    _refuse_sets_in_words(table, {n: columns[n] for n in columns if n not in observables}, words)
    return table, columns, observables


def _rows_that_count(table: TextTable, sources: Array, is_own: bool) -> Array:
    """Pick a result's data or else, unless it is being run again, its simulation or theory."""
    sources = read_cells(table, "source", sources, Word(SOURCES).read)
    for source in ["data"] if is_own else reversed(SOURCES):
        if len(rows := np.flatnonzero(sources == source)):
            return rows
    raise InputError(f"{table.path}: has lost its rows of data; give them again with --data")


def _refuse_sets_in_words(
    table: TextTable, columns: Mapping[str, Array], words: Mapping[str, Array]
) -> None:
    """Refuse a column of words, such as method, that alone tells the rows at one point apart."""
    rows = Points.of({name: columns[name] for name in columns if name not in MEASURED})
    for name, cells in words.items():
        filled = rows.with_extras(words=cells).take(~blank_rows(cells))
        points, _ = filled.combinations(rows)
        points_with_words, _ = filled.combinations([*rows, filled.extras["words"]])
        if len(points_with_words) > len(points):
            raise InputError(
                f"{table.path}: the column {name[:80]!r} is no parameter, but it alone tells "
                "some rows apart; name it, or skip it, with --columns"
            )


def _with_a_row_for_each_value(
    table: TextTable, columns: Mapping[str, Array], observables: Sequence[str]
) -> dict[str, Array]:
    """Stack the observables' columns into `observable` and `value`, without the blanks."""
    values = np.array([table.numbers(name, columns[name]) for name in observables])
    which, rows = np.nonzero(~np.isnan(values))
    if not len(rows):
        raise InputError(f"{table.path}: has no number under {' or '.join(observables)}")
    names = np.array(observables, dtype=object)[which]
    others = table.only(rows, {name: columns[name] for name in columns if name not in observables})
    return {"observable": names, "value": values[which, rows], **others}


def _checked(table: TextTable, spec: Spec, name: str, cells: Array) -> Array:
    """Read one column, and refuse a cell that it cannot have."""
    if name == "value":
        return cells
    if name == "observable":
        return read_cells(table, name, cells, partial(_observable, spec.all_observables.word))
    if name in MEASURED:
        kind, numbers = MEASURED[name], table.numbers(name, cells)
        return read_cells(table, name, numbers, lambda x: x if is_blank(x) else kind.read(x), kind)
    if name in (*spec.x, *spec.y, *spec.crossed) and (is_empty := blank_rows(cells)).any():
        raise table.error(int(is_empty.argmax()), name, "is blank; give it, or remove the row")
    number = spec.model.parameters[name].number
    return read_cells(table, name, cells, parameter_reader(spec, name), number)


def _observable(names: Word, typed: Any) -> str:
    """Prefer a name as typed to one that differs only in letter case."""
    return typed if typed in names.choices else names.read(typed)
