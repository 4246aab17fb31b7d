"""The numbers in a saved result's table, beside what its spec gives today."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ensemble_repro.checks import reasons, statistics
from ensemble_repro.checks.given_values import checks_of_values
from ensemble_repro.checks.own_runs import checks_of_runs
from ensemble_repro.checks.point_check import PointCheck
from ensemble_repro.checks.verdict import AGREES, Verdict, count_comparisons
from ensemble_repro.kinds.columns import FILE_PRECISION, cell, spelled_out
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.models import Points
from ensemble_repro.models.points import joined, split_like
from ensemble_repro.results.compare import same_weights
from ensemble_repro.results.result import Result
from ensemble_repro.runner.experiment import Experiment
from ensemble_repro.runner.measurement import Measurement


class SavedTable:
    """A saved result's table, and the experiment that its spec makes today."""

    def __init__(self, experiment: Experiment, saved: Result) -> None:
        self.experiment, self.saved, self.spec = experiment, saved, experiment.spec
        self.fresh = experiment.result()  # nothing need have been simulated
        self._numbers = {name: self._saved_numbers(name) for name in experiment.names}

    def wrong_theory(self) -> str:
        """Say what is wrong with the theory's rows, if anything."""
        fresh, saved = (Points.of(each.rows(source="theory")) for each in (self.fresh, self.saved))
        saved = replace(saved, swept=tuple(self.spec.swept))
        saved = saved.take(np.isin(saved["observable"], self.spec.observables))
        if not saved.size:
            return ""
        rows = fresh.locate(saved, ["observable", *self.spec.model.parameters])
        if (rows < 0).any():
            return (
                f"{np.sum(rows < 0)} of its rows of theory are at points for which its spec has no "
                f"value, the first at {saved.place(int(rows.argmin()))}"
            )
        for name in ("value", *self.saved.chosen):
            if name not in saved or name not in fresh:
                continue
            due = fresh[name][rows]
            if len(wrong := np.flatnonzero(~_close(saved[name], due))):
                row = wrong[0]
                quantity = saved["observable"][row] if name == "value" else name
                return (
                    f"{len(wrong)} of its rows of theory are wrong, the first at {saved.place(row)}"
                    f": {quantity} is saved as "
                    f"{cell(saved[name][row])[:80]}, and the theory's is {cell(due[row])[:80]}"
                )
        return ""

    def point_checks(
        self, simulate: Callable[[list[Measurement]], None], of_runs: list[PointCheck]
    ) -> list[PointCheck]:
        """Choose the checks of the simulated points, simulating what it takes to choose.

        A table has no overlaps, so it can be judged at fewer points than the runs behind it. Where
        the spec gives the saved numbers again, its runs are therefore checked in their place.
        `of_runs` are the checks of all those runs, if the caller has made them already.
        """
        every = np.ones(len(self.experiment.moments.runs), dtype=bool)
        checks = list(checks_of_values(self.spec, self._saved_points(every)))
        is_known = all(check.has_known_mean for check in checks)
        if is_known and Verdict(self.spec, "", checks, count_comparisons(checks)).outcome == AGREES:
            return checks
        simulate([self.experiment])
        is_same = self._is_reproduced()
        if of_runs and is_same.all():
            return of_runs
        if not is_same.any():
            return checks
        return [
            *checks_of_runs(self.experiment, is_same),
            *checks_of_values(self.spec, self._saved_points(~is_same)),
        ]

    def _saved_numbers(self, name: str) -> dict[str, Array]:
        """Find an observable's saved numbers at each of the spec's simulated points, or NaN."""
        saved = Points.of(self.saved.rows(source="simulation", observable=name))
        rows = np.full(len(self.experiment.moments.runs), -1)
        if saved.size and len(rows):
            rows = saved.locate(joined(self.experiment.tables), self.spec.model.parameters)
        # A point that was not saved has the row −1, which picks the NaN at the end.
        return {each: np.append(saved[each], np.nan)[rows] for each in ("value", "stderr", "runs")}

    def _is_reproduced(self) -> Array:
        """Tell at which points the experiment has given all the saved numbers again."""
        runs = self.experiment.moments.runs
        is_same = np.ones(len(runs), dtype=bool)
        for name, saved in self._numbers.items():
            mean, stderr = self.experiment.estimate(name)
            is_same &= saved["runs"] == runs
            is_same &= _close(saved["value"], mean, floor=0)
            is_same &= _close(saved["stderr"], stderr, floor=0)
        return is_same

    def _saved_points(self, chosen: Array) -> Iterator[Points]:
        """Yield the chosen simulated points of each observable, with its numbers as extras."""
        tables = self.experiment.tables
        rows_of_tables = split_like(np.arange(len(chosen)), tables)
        is_old = self.saved.versions.get("ensemble-repro", "").startswith("1.1.")
        for name, saved in self._numbers.items():
            explanation = reasons.RUN_BY_RUN if is_old and name in self.spec.define else ""
            for points, rows in zip(tables, rows_of_tables, strict=True):
                if chosen[rows].any():
                    numbers = {column: values[rows] for column, values in saved.items()}
                    given = points.with_extras(**numbers, observable=name, explanation=explanation)
                    yield given.take(chosen[rows])


def _close(saved: Array, fresh: Array, floor: float = statistics.ABSOLUTE_TOLERANCE) -> Array:
    """Compare up to a spreadsheet's rounding. Chosen weights are lists, as text."""
    if fresh.dtype != object:
        return np.isclose(saved, fresh, rtol=FILE_PRECISION, atol=floor, equal_nan=True)
    pairs = zip(map(spelled_out, saved), fresh, strict=True)
    return np.array([same_weights(*pair, FILE_PRECISION) for pair in pairs])
