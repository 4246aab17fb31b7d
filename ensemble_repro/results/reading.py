"""Reading a saved result: a CSV file of numbers, and a JSON file of how they were made."""

import os
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np

import ensemble_repro
from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.tuned import CHOSEN_WEIGHTS
from ensemble_repro.models import Points
from ensemble_repro.results.edited_table import FIX, matched
from ensemble_repro.results.result import Result, column_names, optional_names, tabulate
from ensemble_repro.results.stamp import checksum_of
from ensemble_repro.results.text_table import read_text_table
from ensemble_repro.spec.points.sweeps import theory_points
from ensemble_repro.spec.record import Record, open_record
from ensemble_repro.spec.spec import Spec


@cache
def library_versions() -> dict[str, str]:
    libraries = "numpy", "numba", "scipy", "matplotlib"
    return {"ensemble-repro": ensemble_repro.__version__} | {n: version(n) for n in libraries}


def stem_of(path: Path) -> Path:
    """Return the common name of a result's files, given any of them or that name."""
    if path.suffix.lower() in (".yaml", ".yml"):
        raise InputError(f"{path}: is a spec, not a result; use `repro run`, or give the .csv file")
    is_file = path.suffix.lower() in (".csv", ".json", ".png", ".pdf", ".svg", ".eps")
    return path.with_suffix("") if is_file else path


def load(path: str | os.PathLike[str]) -> Result:
    """Read a saved result, given its CSV file."""
    stem = stem_of(Path(path))
    csv_file, json_file = Path(f"{stem}.csv"), Path(f"{stem}.json")
    record = open_record(json_file)
    spec = record.spec(json_file)
    result = Result(spec, _read_table(csv_file, spec, record), record.versions)
    if _is_out_of_date(result, record):
        raise InputError(
            f"{json_file}: define or simulation has been edited, so the saved numbers are out of "
            f"date; undo that, or compute them again with `repro run {json_file}`"
        )
    return result


def _is_out_of_date(result: Result, record: Record) -> bool:
    """Tell whether the JSON file has been edited in a way that would change the numbers."""
    if record.has_other_method is None:  # a file from before 1.3, with no checksum to show it
        return not record.is_unedited and _has_other_definitions(result)
    return record.has_other_method


def _read_table(path: Path, spec: Spec, record: Record) -> dict[str, Array]:
    """Read a result's table, and check it against its spec if either file has been changed.

    The labels are left out, since the spec has them as they were typed.
    """
    names, optional = column_names(spec.model), optional_names(spec.model)
    table = read_text_table(path, (*names, *optional))
    missing = [n for n in names if n not in table.columns and not _may_be_absent(spec, n)]
    if missing:
        raise InputError(f"{path}: lacks the columns {', '.join(missing)}; {FIX}")
    numeric = {"value", "stderr", "runs", *optional} - {CHOSEN_WEIGHTS}
    for name in table.columns.keys() & numeric:
        table.columns[name] = table.numbers(name)
    if not (record.is_unedited and record.checksum == checksum_of(path)):
        table = matched(table, spec)
        if record.rows not in (None, len(table.lines)):
            found = f"has {len(table.lines):,} rows, and was saved with {record.rows:,}"
            raise InputError(f"{path}: {found}; {FIX}")
    return tabulate(spec.model, [Points.of(spec.fixed | table.columns)])


def _may_be_absent(spec: Spec, name: str) -> bool:
    """Tell whether an older file may lack a column: a parameter that stays at its default."""
    grids = spec.simulation.at if spec.simulation else ()
    varied = {"N", *spec.swept, *(each for grid in grids for each in grid.sweeps)}
    if name in varied or name not in spec.model.parameters:
        return False
    return spec.fixed.get(name) in (None, spec.model.parameters[name].default)


def _has_other_definitions(result: Result) -> bool:
    """Tell whether the formulas under `define` now give other values than the saved ones."""
    spec = result.spec
    for name in spec.define.keys() & spec.observables:
        saved = result.rows(source="theory", observable=name)["value"]
        curves = [spec.all_observables.theory([name], each)[name] for each in theory_points(spec)]
        now = np.concatenate(curves)
        now = now[~np.isnan(now)]  # a point without a value is never saved
        if len(now) == len(saved) and not np.allclose(now, saved, rtol=1e-3):
            return True
    return False
