"""A result as a CSV file of numbers and a JSON file of how they were made."""

import json
import os
from functools import cache
from importlib.metadata import version
from pathlib import Path

import ensemble_repro
from ensemble_repro.errors import InputError
from ensemble_repro.results.csv_table import read_table
from ensemble_repro.results.result import Result
from ensemble_repro.spec.record import FORMAT_VERSION, read_record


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


def read_result(path: Path) -> Result:
    """From any of a result's files, or from their common name."""
    if path.suffix.lower() in (".yaml", ".yml"):
        raise InputError(f"{path}: is a spec, not a result; use `repro run`, or give the .csv file")
    stem = (
        path.stem if path.suffix.lower() in (".csv", ".json", ".png", ".pdf", ".svg") else path.name
    )
    spec, versions = read_record(path.parent / f"{stem}.json")
    return Result(spec, read_table(path.parent / f"{stem}.csv", spec), versions)


def load(path: str | os.PathLike[str]) -> Result:
    """Read a saved result, given its CSV file."""
    return read_result(Path(path))
