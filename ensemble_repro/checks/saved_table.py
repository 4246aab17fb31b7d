"""The numbers in a saved result's table, beside what its spec gives today."""

from collections.abc import Iterator

import numpy as np

from ensemble_repro.checks import reasons
from ensemble_repro.checks.statistics import ABSOLUTE_TOLERANCE
from ensemble_repro.kinds.columns import FILE_PRECISION, as_cell, full_text
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.models import Points
from ensemble_repro.models.points import joined, split_like
from ensemble_repro.results.compare import same_weights
from ensemble_repro.results.result import Result
from ensemble_repro.runner.experiment import Experiment

# A search finds its number to one unit in the fifth digit.
SEARCH_PRECISION = 1e-4


def wrong_theory(experiment: Experiment, result: Result) -> str:
    """Say how a saved result's rows of theory differ from today's theory, or else give ""."""
    spec = experiment.spec
    today = Points.of(experiment.result().rows(source="theory"))
    saved = Points.of(result.rows(source="theory"), swept=tuple(spec.swept))
    saved = saved.take(np.isin(saved["observable"], spec.observables))
    if not saved.size:
        return ""
    rows = today.locate(saved, ["observable", *spec.model.parameters])  # −1 where today has none
    precision = SEARCH_PRECISION if result.chosen else FILE_PRECISION
    optimised = [name for name in result.chosen if name in today]  # columns such as chosen_eta
    for name in ("value", *optimised):
        expected = np.append(today[name], np.nan)[rows]  # so that row −1 is NaN
        wrong_rows = np.flatnonzero(~_close(saved[name], expected, precision))
        if len(wrong_rows):
            row = wrong_rows[0]
            quantity = saved["observable"][row] if name == "value" else name
            return (
                f"{len(wrong_rows)} of its rows of theory are wrong, the first at "
                f"{saved.place(row)}: {quantity} is saved as {as_cell(saved[name][row])[:80]}, "
                f"and the theory's is {as_cell(expected[row])[:80] or 'unknown'}"
            )
    return ""


def _close(
    saved: Array, fresh: Array, precision: float, floor: float = ABSOLUTE_TOLERANCE
) -> Array:
    """Tell row by row whether two columns agree. They hold numbers, or weights as "[0.4, 0.6]"."""
    if fresh.dtype != object:  # numbers
        return np.isclose(saved, fresh, rtol=precision, atol=floor, equal_nan=True)
    pairs = zip(map(full_text, saved), map(str, fresh), strict=True)
    return np.array([same_weights(old, new, precision) for old, new in pairs])


def saved_points(experiment: Experiment, result: Result) -> Iterator[Points]:
    """Yield the spec's points that a result has simulated, with the saved numbers attached."""
    is_from_1_1 = result.versions.get("ensemble-repro", "").startswith("1.1.")
    tables = experiment.tables
    for name in experiment.names:
        saved = Points.of(result.rows(source="simulation", observable=name))
        if not (saved.size and tables):
            continue
        excuse = reasons.RUN_BY_RUN if is_from_1_1 and name in experiment.spec.define else ""
        saved_rows = saved.locate(joined(tables), experiment.spec.model.parameters)
        for points, rows in zip(tables, split_like(saved_rows, tables), strict=True):
            is_saved = rows >= 0  # a point that the file lacks has the row −1
            if is_saved.any():
                numbers = {column: saved[column][rows] for column in ("value", "stderr", "runs")}
                points = points.with_extras(**numbers, observable=name, excuse=excuse)
                yield points.take(is_saved)


def is_reproduced(experiment: Experiment, saved: list[Points]) -> bool:
    """Tell whether the simulated experiment has given exactly the saved points again."""
    for name in experiment.names:
        mean, stderr = experiment.estimate(name)
        tables = [points for points in saved if points.extras["observable"] == name]
        for column, new in ("value", mean), ("stderr", stderr), ("runs", experiment.moments.runs):
            old = np.array([number for points in tables for number in points.extras[column]])
            if len(old) != len(new) or not _close(old, new, FILE_PRECISION, floor=0).all():
                return False
    return True
