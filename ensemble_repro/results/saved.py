"""A result as a CSV file of numbers and a JSON file of how they were made."""

import json
from functools import cache
from importlib.metadata import version
from pathlib import Path

import ensemble_repro
from ensemble_repro.errors import InputError
from ensemble_repro.results.csv_table import read_table
from ensemble_repro.results.result import Result
from ensemble_repro.spec.layout import check_layout
from ensemble_repro.spec.reader import Origin
from ensemble_repro.spec.spec import Spec, parse

FORMAT_VERSION = 1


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
    return Result(spec, read_table(path.parent / f"{stem}.csv", spec.model), versions)
