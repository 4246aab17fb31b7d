"""The numbers in a saved result's table, beside what its spec gives today."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ensemble_repro.checks import reasons
from ensemble_repro.checks.statistics import ABSOLUTE_TOLERANCE
from ensemble_repro.kinds.columns import FILE_PRECISION, as_cell, full_text
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.tuned import CHOSEN_WEIGHTS
from ensemble_repro.models.points import Points, joined, split_like
from ensemble_repro.results.compare import same_weights
from ensemble_repro.results.result import Result
from ensemble_repro.runner.experiment import Experiment
from ensemble_repro.tuning.search import NARROW, SHALLOW


def saved_points(experiment: Experiment, result: Result) -> Iterator[Points]:
    """Yield the spec's points that a result has simulated, with the saved numbers attached."""
    # Release 1.1 averaged a user's formula in another way, so a miss there is not a mismatch.
    is_from_1_1 = result.versions.get("ensemble-repro", "").startswith("1.1.")
    spec, tables = experiment.spec, experiment.tables
    for name in experiment.names:
        excuse = reasons.RUN_BY_RUN if is_from_1_1 and name in spec.define else ""
        saved = Points.of(result.rows(source="simulation", observable=name))
        if not (saved.size and tables):
            continue
        # For each point of all the tables, its row in the file, or −1 if the file lacks it.
        all_rows = saved.locate(joined(tables), spec.model.parameters)
        for points, rows in zip(tables, split_like(all_rows, tables), strict=True):
            is_saved = rows >= 0
            if is_saved.any():
                numbers = {column: saved[column][rows] for column in ("value", "stderr", "runs")}
                yield points.with_extras(**numbers, observable=name, excuse=excuse).take(is_saved)


def is_reproduced(experiment: Experiment, saved: list[Points]) -> bool:
    """Tell whether the simulated experiment has given exactly the saved points again."""
    old: list[Any] = []  # the mean, the error and the runs of each point
    new: list[Any] = []
    for extras in (points.extras for points in saved):
        old += zip(extras["value"], extras["stderr"], extras["runs"], strict=True)
    for name in experiment.names:
        new += zip(*experiment.estimate(name), experiment.moments.runs, strict=True)
    return len(old) == len(new) and np.allclose(old, new, FILE_PRECISION, atol=0, equal_nan=True)


def wrong_theory(experiment: Experiment, result: Result) -> str:
    """Say how a saved result's rows of theory differ from today's theory, or else give ""."""
    spec = experiment.spec
    today = Points.of(experiment.result().rows(source="theory"))
    saved = Points.of(result.rows(source="theory"), swept=tuple(spec.swept))
    saved = saved.take(np.isin(saved["observable"], spec.observables))
    if not saved.size:
        return ""
    # For each saved row, the number of today's row at the same point, or −1 if there is none.
    rows = today.locate(saved, ["observable", *spec.model.parameters])
    tuned_columns = [name for name in result.chosen if name in today]  # such as the optimal η
    # Optimal values are less precise than a file's digits. A search fixes a number, and all that
    # follows from it, to the relative precision NARROW, and the least ε_g to the finer SHALLOW.
    precision = SHALLOW if result.chosen else FILE_PRECISION
    if any(name != CHOSEN_WEIGHTS for name in result.chosen):  # weights need no search
        precision = NARROW
    for column in "value", *tuned_columns:
        expected = np.where(rows >= 0, today[column][rows], np.nan)
        is_close = _close(saved[column], expected, precision)
        if column == "value":  # rows of ε_g must meet the finer precision too
            is_close &= (saved["observable"] != "eps_g") | _close(saved[column], expected, SHALLOW)
        if wrong_rows := np.flatnonzero(~is_close).tolist():
            row = wrong_rows[0]
            quantity = saved["observable"][row] if column == "value" else column
            return (
                f"{len(wrong_rows)} of its rows of theory are wrong, the first at "
                f"{saved.place(row)}: {quantity} is saved as {as_cell(saved[column][row])[:80]}, "
                f"and the theory's is {as_cell(expected[row])[:80] or 'unknown'}"
            )
    return ""


def _close(saved: Array, fresh: Array, precision: float) -> Array:
    """Tell row by row whether two columns agree. They hold numbers, or weights as "[0.4, 0.6]"."""
    if fresh.dtype != object:  # numbers
        return np.isclose(saved, fresh, rtol=precision, atol=ABSOLUTE_TOLERANCE, equal_nan=True)
    pairs = zip(map(full_text, saved), map(str, fresh), strict=True)
    return np.array([same_weights(old, new, precision) for old, new in pairs])
