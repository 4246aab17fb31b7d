"""A result's table as CSV, a chunk of rows at a time."""

import csv
import io
import math
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import groupby, islice, repeat
from pathlib import Path

import numpy as np
from pydantic_core import to_json

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.models import Model
from ensemble_repro.results.result import column_names, tabulate
from ensemble_repro.spec.spec import Spec

ROWS_AT_ONCE = 50_000
CHOSEN = "chosen_eta", "chosen_weights"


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
    return np.array_equal(column[1:], column[:-1], equal_nan=column.dtype != object)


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


def read_table(path: Path, spec: Spec) -> dict[str, Array]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            chunks = list(_read_chunks(path, spec, csv.reader(file)))
    except (OSError, UnicodeError, csv.Error) as error:
        raise InputError(f"{path}: cannot be read as a UTF-8 CSV file ({error})") from None
    if not chunks:
        raise InputError(f"{path}: has no rows; run the spec again")
    table = {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}
    for name, column in table.items():
        if column.dtype == object:
            with suppress(ValueError):  # a column with any word or list in it stays text
                table[name] = _numbers(column)
    # A parameter that is newer than the file has its default, or is blank.
    defaults = tabulate(spec.model, [{**spec.fixed, "value": table["value"]}])
    return defaults | table


def _may_be_absent(spec: Spec, name: str) -> bool:
    grids = spec.simulation.at if spec.simulation else ()
    varied = {"N", *spec.swept, *(each for grid in grids for each in grid.sweeps)}
    parameter = spec.model.parameters.get(name)
    return (
        parameter is not None
        and name not in varied
        and (spec.fixed.get(name) in (None, parameter.default))
    )


def _read_chunks(path: Path, spec: Spec, rows: Iterator[list[str]]) -> Iterator[dict[str, Array]]:
    numbered = ((line, row) for line, row in enumerate(rows, 1) if any(row))
    _, header = next(numbered, (0, [""]))
    model = spec.model
    absent = [name for name in column_names(model) if name not in header + list(CHOSEN)]
    if missing := [name for name in absent if not _may_be_absent(spec, name)]:
        raise InputError(
            f"{path}: lacks the columns {', '.join(missing)}; "
            "save it with commas between the columns, or run the spec again"
        )
    while chunk := list(islice(numbered, ROWS_AT_ONCE)):
        for line, row in chunk:
            if len(row) != len(header):
                raise InputError(f"{path}:{line}: has {len(row)} cells under {len(header)} columns")
        cells = dict(zip(header, zip(*(row for _, row in chunk), strict=True), strict=True))
        columns = {}
        for name in filter(cells.__contains__, (*column_names(model), *CHOSEN)):
            try:
                columns[name] = (_text if _may_be_text(model, name) else _numbers)(cells[name])
            except ValueError as error:
                raise InputError(f"{path}: column {name}: {error}") from None
        yield columns


def _numbers(cells: Iterable[str]) -> Array:
    return np.array([float(text) if text else math.nan for text in cells])


def _text(cells: Iterable[str]) -> Array:
    return np.array(list(map(sys.intern, cells)), dtype=object)


def _may_be_text(model: Model, name: str) -> bool:
    if name not in model.parameters:
        return name in ("source", "observable", "chosen_weights")
    parameter = model.parameters[name]
    return not parameter.number or bool(parameter.other_shapes)
