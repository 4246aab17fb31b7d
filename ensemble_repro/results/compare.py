"""Whether two folders hold the same results, up to rounding."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ensemble_repro import predictions
from ensemble_repro.errors import InputError
from ensemble_repro.kinds.columns import as_cell
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.tuned import CHOSEN_WEIGHTS
from ensemble_repro.kinds.typed import NUMERAL
from ensemble_repro.results.reading import load
from ensemble_repro.results.result import Result
from ensemble_repro.spec.points.sweeps import theory_points

TOLERANCE = 1e-9
ROWS_SHOWN = 3


def tables_in(folder: Path) -> list[Path]:
    """List the CSV files in a folder and its subfolders, except hidden and temporary ones."""
    names = sorted(path.relative_to(folder) for path in folder.rglob("[!.~]*.csv"))
    if not names:
        raise InputError(f"{folder}: holds no results")
    return names


def differences(new: Path, reference: Path) -> Iterator[str]:
    """Yield a message for each difference between two saved results, in settings or numbers."""
    if not reference.exists():
        yield f"{reference}: is missing"
        return
    now, before = load(new), load(reference)
    new_spec, old_spec = now.spec.document(), before.spec.document()
    for key in new_spec | old_spec:
        if new_spec.get(key) != old_spec.get(key):
            yield f"{reference.with_suffix('.json')}: the spec differs in {key}"
    for difference in table_differences(now, before):
        yield f"{reference}: {difference}"


def table_differences(now: Result, before: Result) -> Iterator[str]:
    """Say where a new table differs from an old one by more than rounding."""
    new_rows, old_rows = len(now.table["value"]), len(before.table["value"])
    if new_rows != old_rows:
        yield f"has {old_rows} rows, and the new result has {new_rows}"
        return
    if lost := [name for name in before.table if name not in now.table]:
        yield f"the new result lacks the columns {', '.join(lost)}"
        return
    wrong = {name: ~_agrees(now, before, name) for name in before.table}
    rows = np.flatnonzero(np.any(list(wrong.values()), axis=0))  # those wrong in any column
    for row in rows[:ROWS_SHOWN]:
        name = next(name for name in wrong if wrong[name][row])
        description = [before.table["source"][row], before.table["observable"][row]]
        description += [f"{each}={as_cell(before.table[each][row])}" for each in before.spec.swept]
        yield (  # rows are counted from 1, and the header is the first
            f"row {row + 2} ({', '.join(description)}): {name} is "
            f"{as_cell(before.table[name][row])}, and now {as_cell(now.table[name][row])}"
        )
    if len(rows) > ROWS_SHOWN:
        yield f"{len(rows) - ROWS_SHOWN} more rows differ"


def _agrees(ours: Result, theirs: Result, name: str) -> Array:
    """Tell, row by row, whether two results have the same column `name` up to rounding."""
    one, other = ours.table[name], theirs.table[name]
    if name == CHOSEN_WEIGHTS:  # lists of numbers, as text
        return np.array([same_weights(str(a), str(b)) for a, b in zip(one, other, strict=True)])
    if object in (one.dtype, other.dtype):  # words must be equal
        return one == other
    allowed = np.nan_to_num(_allowed_difference(ours, name), posinf=0)  # ∞ agrees only with ∞
    return np.isclose(one, other, rtol=0, atol=allowed, equal_nan=True)


def _allowed_difference(result: Result, name: str) -> Array:
    """Return how far rounding may move each number in a column."""
    table = result.table
    if name not in ("value", "stderr"):
        return TOLERANCE * np.abs(table[name])
    size = np.fmax(np.abs(table["value"]), table["stderr"])  # the larger, as either may be near 0
    if name == "stderr":
        return TOLERANCE * size
    # A theory that is solved numerically adds a relative error, and an absolute one (`resolution`).
    model, curves = result.spec.model, theory_points(result.spec)
    of_theory = TOLERANCE + predictions.relative_accuracy(model, curves)
    tolerance = np.where(table["source"] == "theory", of_theory, TOLERANCE)
    return tolerance * size + predictions.resolution(model, curves[0])


def same_weights(one: str, other: str, tolerance: float = TOLERANCE) -> bool:
    """Tell whether two lists as text, such as "[0.25, 0.75]", hold nearly the same numbers."""
    ours, theirs = (np.array(re.findall(NUMERAL, text), dtype=float) for text in (one, other))
    return ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=tolerance, atol=tolerance)
