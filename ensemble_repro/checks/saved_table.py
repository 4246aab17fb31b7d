"""The numbers in a saved result's table, beside what its spec gives today."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ensemble_repro.checks import reasons
from ensemble_repro.checks.statistics import ABSOLUTE_TOLERANCE
from ensemble_repro.kinds.columns import FILE_PRECISION, cell, spelled_out
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.models import Points
from ensemble_repro.models.points import joined, split_like
from ensemble_repro.results.compare import same_weights
from ensemble_repro.results.result import Result
from ensemble_repro.runner.experiment import Experiment

# A search finds its number to one unit in the fifth digit.
SEARCH_PRECISION = 1e-4


def wrong_theory(experiment: Experiment, result: Result) -> str:
    """Say what is wrong with a saved result's rows of theory, if anything."""
    spec = experiment.spec
    fresh, saved = (Points.of(each.rows(source="theory")) for each in (experiment.result(), result))
    saved = replace(saved, swept=tuple(spec.swept))
    saved = saved.take(np.isin(saved["observable"], spec.observables))
    if not saved.size:
        return ""
    rows = fresh.locate(saved, ["observable", *spec.model.parameters])
    precision = SEARCH_PRECISION if result.chosen else FILE_PRECISION
    for name in ("value", *(each for each in result.chosen if each in fresh)):
        due = np.append(fresh[name], np.nan)[rows]  # a point that has no value today is at -1
        if len(wrong := np.flatnonzero(~_close(saved[name], due, precision))):
            row = wrong[0]
            quantity = saved["observable"][row] if name == "value" else name
            return (
                f"{len(wrong)} of its rows of theory are wrong, the first at {saved.place(row)}: "
                f"{quantity} is saved as {cell(saved[name][row])[:80]}, "
                f"and the theory's is {cell(due[row])[:80] or 'unknown'}"
            )
    return ""


def _close(
    saved: Array, fresh: Array, precision: float, floor: float = ABSOLUTE_TOLERANCE
) -> Array:
    """Compare numbers, or chosen weights, which are lists as text."""
    if fresh.dtype != object:
        return np.isclose(saved, fresh, rtol=precision, atol=floor, equal_nan=True)
    pairs = zip(map(spelled_out, saved), map(str, fresh), strict=True)
    return np.array([same_weights(*pair, precision) for pair in pairs])


def saved_points(experiment: Experiment, result: Result) -> Iterator[Points]:
    """Yield the simulated points that were saved, with each observable's numbers as extras."""
    is_old = result.versions.get("ensemble-repro", "").startswith("1.1.")
    tables = experiment.tables
    for name in experiment.names:
        saved = Points.of(result.rows(source="simulation", observable=name))
        if not (saved.size and tables):
            continue
        explanation = reasons.RUN_BY_RUN if is_old and name in experiment.spec.define else ""
        located = saved.locate(joined(tables), experiment.spec.model.parameters)
        for points, rows in zip(tables, split_like(located, tables), strict=True):
            if (rows >= 0).any():
                numbers = {column: saved[column][rows] for column in ("value", "stderr", "runs")}
                points = points.with_extras(**numbers, observable=name, explanation=explanation)
                yield points.take(rows >= 0)


def is_reproduced(experiment: Experiment, saved: list[Points]) -> bool:
    """Tell whether the simulated experiment has given exactly the saved points again."""
    for name in experiment.names:
        mean, stderr = experiment.estimate(name)
        own = [points for points in saved if points.extras["observable"] == name]
        for column, due in ("value", mean), ("stderr", stderr), ("runs", experiment.moments.runs):
            found = np.array([number for points in own for number in points.extras[column]])
            if len(found) != len(due) or not _close(found, due, FILE_PRECISION, floor=0).all():
                return False
    return True
