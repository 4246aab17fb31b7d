"""A result as a CSV file of numbers and a JSON file of how they were made."""

import csv
import io
import json
import math
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.metadata import version
from itertools import repeat
from pathlib import Path

import numpy as np

import ensemble_repro
from ensemble_repro.arrays import Array
from ensemble_repro.errors import InputError
from ensemble_repro.results.result import Result, cell, column_names
from ensemble_repro.spec.layout import check_layout
from ensemble_repro.spec.reader import Origin
from ensemble_repro.spec.spec import Spec, parse

FORMAT_VERSION = 1
ROWS_AT_ONCE = 50_000


@cache
def library_versions() -> dict[str, str]:
    libraries = "numpy", "numba", "scipy", "matplotlib"
    return {"ensemble-repro": ensemble_repro.__version__} | {n: version(n) for n in libraries}


def json_bytes(result: Result) -> bytes:
    record = {
        "format_version": FORMAT_VERSION,
        "spec": result.spec.document(),
        "versions": result.versions,
    }
    return (json.dumps(record, indent=2, ensure_ascii=False) + "\n").encode()


def csv_chunks(result: Result) -> Iterator[bytes]:
    yield _csv_rows([result.table])
    for start in range(0, len(result.table["value"]), ROWS_AT_ONCE):
        columns = (column[start : start + ROWS_AT_ONCE] for column in result.table.values())
        yield _csv_rows(zip(*map(_cells, columns), strict=True))


def _csv_rows(rows: Iterable[Iterable[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def _cells(column: Array) -> Iterable[str]:
    if column.dtype == object:
        return list(column.tolist())
    if np.array_equal(column[1:], column[:-1], equal_nan=True):
        return repeat(cell(column[0]), len(column))
    return map(cell, column.tolist())


def read_record(path: Path) -> tuple[Spec, dict[str, str]]:
    """The spec and the library versions in a result's JSON file."""
    try:
        record = json.loads(path.read_bytes())
        found, document, versions = record["format_version"], record["spec"], record["versions"]
    except OSError as error:
        raise InputError(
            f"{path}: cannot be read ({error.strerror}); keep it beside its CSV file"
        ) from None
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"{path}: is not the JSON file of a result; run the spec again") from None
    if found != FORMAT_VERSION:
        raise InputError(
            f"{path}: has format version {found}, and this release reads {FORMAT_VERSION}; "
            "upgrade ensemble-repro"
        )
    spec = parse(document, path.stem, Origin(str(path)))
    with spec.locating():
        check_layout(spec)
    return spec, versions


def read_result(path: Path) -> Result:
    """From any of a result's files, or from their common name."""
    if path.suffix.lower() in (".yaml", ".yml"):
        raise InputError(f"{path}: is a spec, not a result; use `repro run`, or give the .csv file")
    stem = (
        path.stem if path.suffix.lower() in (".csv", ".json", ".png", ".pdf", ".svg") else path.name
    )
    spec, versions = read_record(path.parent / f"{stem}.json")
    return Result(spec, _read_table(path.parent / f"{stem}.csv", spec), versions)


def _read_table(path: Path, spec: Spec) -> dict[str, Array]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            lines = [(line, row) for line, row in enumerate(csv.reader(file), 1) if any(row)]
    except (OSError, UnicodeError, csv.Error) as error:
        raise InputError(f"{path}: cannot be read as a UTF-8 CSV file ({error})") from None
    header = lines[0][1] if lines else []
    if missing := [name for name in column_names(spec.model) if name not in header]:
        raise InputError(
            f"{path}: lacks the columns {', '.join(missing)}; "
            "save it with commas between the columns, or run the spec again"
        )
    if len(lines) == 1:
        raise InputError(f"{path}: has no rows; run the spec again")
    for line, row in lines:
        if len(row) != len(header):
            raise InputError(f"{path}:{line}: has {len(row)} cells under {len(header)} columns")
    table = {}
    for name in column_names(spec.model):
        place = header.index(name)
        cells = [row[place] for _, row in lines[1:]]
        try:
            table[name] = np.array([float(text) if text else math.nan for text in cells])
        except ValueError as error:
            if not _may_be_text(spec, name):
                raise InputError(f"{path}: column {name}: {error}") from None
            table[name] = np.array(cells, dtype=object)
    return table


def _may_be_text(spec: Spec, name: str) -> bool:
    if name not in spec.model.parameters:
        return name in ("source", "observable")
    parameter = spec.model.parameters[name]
    return not parameter.number or bool(parameter.other_shapes)
