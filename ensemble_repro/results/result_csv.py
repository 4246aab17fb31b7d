"""A result's table as CSV, a chunk of rows at a time."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from pydantic_core import to_json

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.columns import distinct, is_repeated, objects
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.tuned import CHOSEN_WEIGHTS
from ensemble_repro.models import Points
from ensemble_repro.results.edited_table import MEND, matched
from ensemble_repro.results.result import column_names, optional_names, tabulate
from ensemble_repro.results.stamp import checksum_of
from ensemble_repro.results.text_table import TextTable, open_table
from ensemble_repro.spec.record import Record
from ensemble_repro.spec.spec import Spec

ROWS_AT_ONCE = 8192
NOT_FINITE = {b"NaN": b"", b"Infinity": b"inf", b"-Infinity": b"-inf"}  # JSON's words, and ours


def csv_chunks(table: Mapping[str, Array]) -> Iterator[bytes]:
    """Yield the file's bytes. A cell that many rows share is formatted once, in a template."""
    if "label" in table:
        labels, which = distinct(table["label"])
        table = {**table, "label": objects([*map(as_spreadsheet_text, labels)])[which]}
    yield f"{','.join(table)}\n".encode()
    for start in range(0, len(table["value"]), ROWS_AT_ONCE):
        columns = [column[start : start + ROWS_AT_ONCE] for column in table.values()]
        template, varied = [], []
        for column in columns:
            if _is_constant(column):
                template.append(_cells(column[:1])[0].replace(b"%", b"%%"))
            else:
                template.append(b"%b")
                varied.append(_cells(column))
        # Interleave the columns, so that the cells are in the order of the file.
        cells = [b""] * (len(varied) * len(columns[0]))
        for place, each in enumerate(varied):
            cells[place :: len(varied)] = each
        row_template = b",".join(template) + b"\n"
        yield (row_template * len(columns[0])) % tuple(cells)


def as_spreadsheet_text(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula.

    Where the comma is the decimal sign, spreadsheets also start a cell after each semicolon.
    """
    return re.sub(r'(^|; *)(?="?[-=+@])', r"\1'", text)


def _is_constant(column: Array) -> bool:
    if is_repeated(column):
        return True
    if column.dtype == object:
        return bool(column.tolist().count(column[0]) == len(column))
    return bool((column == column[0]).all() or np.isnan(column).all())


def _cells(column: Array) -> list[bytes]:
    values = column.tolist()
    if column.dtype == object:
        quoted = {text: _quoted(text).encode() for text in set(values)}
        return [quoted[text] for text in values]
    # The shortest digits that read back exactly, as `repr` gives, but ten times as fast.
    cells = to_json(values)[1:-1].split(b",")
    has_decimals = column > np.floor(column)
    for row in np.flatnonzero(~has_decimals).tolist():  # whole, infinite or NaN
        cells[row] = NOT_FINITE.get(cells[row], cells[row].removesuffix(b".0"))
    return cells


def _quoted(text: str) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow([text, ""])  # a lone blank would get quotes
    return line.getvalue().removesuffix(",")


def read_table(path: Path, spec: Spec, record: Record) -> dict[str, Array]:
    """Read a result's table, and hold it against its spec if either file has been changed.

    The labels are not read, since the spec has them as they were typed.
    """
    names, optional = column_names(spec.model), optional_names(spec.model)
    with open_table(path, (*names, *optional, "label")) as table:
        absent = (name for name in names if name not in table.names)
        if missing := [name for name in absent if not _may_be_absent(spec, name)]:
            raise InputError(f"{path}: lacks the columns {', '.join(missing)}; {MEND}")
        columns = table.columns(names + optional)
    for name in columns.keys() & {"value", "stderr", "runs", *optional} - {CHOSEN_WEIGHTS}:
        columns[name] = table.numbers(name, columns[name])
    if not (record.is_unedited and record.checksum == checksum_of(path)):
        columns = matched(table, columns, spec)
        _check_points(table, columns, spec)
        if record.rows not in (None, len(table.lines)):
            found = f"has {len(table.lines):,} rows, and was saved with {record.rows:,}"
            raise InputError(f"{path}: {found}; {MEND}")
    shared = {name: each[0] for name, each in columns.items() if is_repeated(each)}
    rows = spec.fixed | columns | shared | {"value": columns["value"].copy()}
    return tabulate(spec.model, [Points.of(rows)])


def _check_points(table: TextTable, columns: Mapping[str, Array], spec: Spec) -> None:
    is_negative = columns["stderr"] < 0
    if is_negative.any():
        raise table.error(int(is_negative.argmax()), "stderr", f"is negative; {MEND}")
    # Runs that overflow leave some observables, and any formula, without a value.
    may_be_blank = [name for name, each in spec.model.measured.items() if each.may_be_undefined]
    for row in np.flatnonzero(np.isnan(columns["value"])):
        if columns["observable"][row] not in (*may_be_blank, *spec.define):
            raise table.error(int(row), "value", f"is blank; {MEND}")


def _may_be_absent(spec: Spec, name: str) -> bool:
    """Tell whether a column may be newer than the file, and so has its default or is blank."""
    grids = spec.simulation.at if spec.simulation else ()
    varied = {"N", *spec.swept, *(each for grid in grids for each in grid.sweeps)}
    parameter = spec.model.parameters.get(name)
    return (
        parameter is not None
        and name not in varied
        and spec.fixed.get(name) in (None, parameter.default)
    )
