"""A result's table as CSV, a chunk of rows at a time."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby, repeat
from pathlib import Path

import numpy as np
from pydantic_core import to_json

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.results.matching import MEND, matched
from ensemble_repro.results.result import OPTIONAL_COLUMNS, column_names, tabulate
from ensemble_repro.results.stamp import checksum_of
from ensemble_repro.results.text_table import open_table
from ensemble_repro.spec.record import Record
from ensemble_repro.spec.spec import Spec

ROWS_AT_ONCE = 50_000


def csv_chunks(table: Mapping[str, Array]) -> Iterator[bytes]:
    yield f"{','.join(table)}\n".encode()
    for start in range(0, len(table["value"]), ROWS_AT_ONCE):
        columns = [column[start : start + ROWS_AT_ONCE] for column in table.values()]
        parts: list[Iterable[str]] = []
        # Most columns are constant, and neighbours among those are formatted once, together.
        for constant, neighbours in groupby(columns, _is_constant):
            if constant:
                cells = ",".join(_cells(column[:1])[0] for column in neighbours)
                parts.append(repeat(cells, len(columns[0])))
            else:
                parts += map(_cells, neighbours)
        yield ("\n".join(map(",".join, zip(*parts, strict=True))) + "\n").encode()


def _is_constant(column: Array) -> bool:
    is_number = column.dtype != object
    return column.strides == (0,) or np.array_equal(column[1:], column[:-1], equal_nan=is_number)


def _cells(column: Array) -> list[str]:
    values = column.tolist()
    if column.dtype == object:
        quoted = {text: _quoted(text) for text in set(values)}
        return [quoted[text] for text in values]
    # The shortest digits that read back exactly, as `repr` gives, but ten times as fast.
    text = to_json(values).decode()[1:-1] + ","
    return text.replace(".0,", ",").replace("Infinity", "inf").replace("NaN", "").split(",")[:-1]


def _quoted(text: str) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow([text, ""])
    return line.getvalue()[:-1]


def read_table(path: Path, spec: Spec, record: Record) -> dict[str, Array]:
    """Unless both files are still as they were written, the table is held against its spec."""
    names = column_names(spec.model)
    with open_table(path, names + OPTIONAL_COLUMNS) as table:
        absent = (name for name in names if name not in table.names)
        if missing := [name for name in absent if not _may_be_absent(spec, name)]:
            raise InputError(f"{path}: lacks the columns {', '.join(missing)}; {MEND}")
        columns = table.columns(names + OPTIONAL_COLUMNS)
    for name in columns.keys() & {"value", "stderr", "runs", "chosen_eta"}:
        columns[name] = table.numbers(name, columns[name])
    if not (record.is_unedited and record.checksum == checksum_of(path)):
        columns = matched(table, columns, spec)
        if record.rows not in (None, len(table.lines)):
            found = f"has {len(table.lines):,} rows, and was saved with {record.rows:,}"
            raise InputError(f"{path}: {found}; {MEND}")
    shared = {name: each[0] for name, each in columns.items() if each.strides == (0,)}
    rows = spec.fixed | columns | shared | {"value": columns["value"].copy()}
    return tabulate(spec.model, [rows])


def _may_be_absent(spec: Spec, name: str) -> bool:
    """A parameter that is newer than the file has its default, or is blank."""
    grids = spec.simulation.at if spec.simulation else ()
    varied = {"N", *spec.swept, *(each for grid in grids for each in grid.sweeps)}
    parameter = spec.model.parameters.get(name)
    return (
        parameter is not None
        and name not in varied
        and spec.fixed.get(name) in (None, parameter.default)
    )
