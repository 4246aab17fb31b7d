"""The numbers in a saved result's table, beside what its spec gives today."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ensemble_repro.kinds.columns import FILE_PRECISION, cell, spelled_out
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.models import Points
from ensemble_repro.models.points import joined, split_like
from ensemble_repro.results.compare import same_weights
from ensemble_repro.results.result import OPTIONAL_COLUMNS, Result
from ensemble_repro.runner.experiment import Experiment

# As far as another release's integrator may differ.
FLOOR = 1e-10
RUN_BY_RUN = (
    "release 1.1 saved the mean of each run's formula, and the curve is the formula of the means; "
    "run the spec again"
)


class SavedTable:
    def __init__(self, experiment: Experiment, saved: Result) -> None:
        self.experiment, self.saved, self.spec = experiment, saved, experiment.spec
        self.fresh = experiment.result()  # nothing need have been simulated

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
        for name in ("value", *OPTIONAL_COLUMNS):
            if name not in saved or name not in fresh:
                continue
            due = fresh[name][rows]
            if len(wrong := np.flatnonzero(~_close(saved[name], due))):
                row = wrong[0]
                return (
                    f"{len(wrong)} of its rows of theory are wrong, the first at {saved.place(row)}"
                    f": {saved['observable'][row] if name == 'value' else name} is saved as "
                    f"{cell(saved[name][row])[:80]}, and the theory's is {cell(due[row])[:80]}"
                )
        return ""

    def simulated_points(self) -> Iterator[Points]:
        """Yield the spec's simulated points, with the saved numbers or else NaN as extras."""
        tables = self.experiment.tables
        if not tables:
            return
        for name in self.experiment.names:
            saved = Points.of(self.saved.rows(source="simulation", observable=name))
            rows = np.full(sum(points.size for points in tables), -1)
            if saved.size:
                rows = saved.locate(joined(tables), self.spec.model.parameters)
            numbers = {n: np.append(saved[n], np.nan)[rows] for n in ("value", "stderr", "runs")}
            is_run_by_run = name in self.spec.define and self._is_from_release_1_1
            for points, own in zip(tables, split_like(np.arange(len(rows)), tables), strict=True):
                yield points.with_extras(
                    **{column: values[own] for column, values in numbers.items()},
                    observable=name,
                    excuse=RUN_BY_RUN if is_run_by_run else "",
                )

    @property
    def _is_from_release_1_1(self) -> bool:
        return self.saved.versions.get("ensemble-repro", "").startswith("1.1.")


def _close(saved: Array, fresh: Array) -> Array:
    """Compare up to a spreadsheet's rounding. Chosen weights are lists, as text."""
    if fresh.dtype != object:
        return np.isclose(saved, fresh, FILE_PRECISION, FLOOR, equal_nan=True)
    pairs = zip(map(spelled_out, saved), fresh, strict=True)
    return np.array([same_weights(*pair, FILE_PRECISION) for pair in pairs])
