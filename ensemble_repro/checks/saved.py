"""The numbers in a saved result's table, beside what its spec gives today."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.results.result import Result, cell
from ensemble_repro.runner.experiment import Experiment
from ensemble_repro.spec.data_points import DataBlock

# Wide enough for a spreadsheet's rounding, and for another release's integrator.
TOLERANCE, FLOOR = 1e-6, 1e-10


class SavedTable:
    def __init__(self, experiment: Experiment, saved: Result) -> None:
        self.experiment, self.saved = experiment, saved
        with np.errstate(invalid="ignore"):  # nothing need have been simulated
            self.fresh = experiment.result()

    def _aligned(self, source: str) -> tuple[dict[str, Array], dict[str, Array]]:
        """Today's rows, and the saved numbers for each, which are NaN where it has no such row."""
        fresh, saved = (each.rows(source=source) for each in (self.fresh, self.saved))
        names = ["observable", *self.saved.spec.model.parameters]
        names = [name for name in names if fresh[name].strides != (0,) or name == "observable"]
        places = {key: row for row, key in enumerate(_keys(saved, names))}
        rows = np.array([places.get(key, -1) for key in _keys(fresh, names)], dtype=int)
        numbers = "value", "stderr", "runs"
        return fresh, {name: np.append(saved[name], np.nan)[rows] for name in numbers}

    def wrong_theory(self) -> str:
        """What is wrong with the theory's rows, if anything."""
        fresh, saved = self._aligned("theory")
        wrong = np.flatnonzero(~np.isclose(saved["value"], fresh["value"], TOLERANCE, FLOOR))
        if not len(wrong):
            return ""
        row, swept = wrong[0], self.saved.spec.swept
        place = ", ".join(f"{name}={cell(fresh[name][row])}" for name in swept)
        return (
            f"{len(wrong)} of its rows of theory are wrong, the first at {place}: "
            f"{fresh['observable'][row]} is saved as {saved['value'][row]:.8g}, "
            f"and the theory is {fresh['value'][row]:.8g}"
        )

    def simulated_points(self) -> Iterator[DataBlock]:
        saved, first = self._aligned("simulation")[1], 0
        for name in self.experiment.spec.observables:
            for block in self.experiment.blocks:
                rows, first = slice(first, first + block.size), first + block.size
                yield DataBlock(block, name, *(column[rows] for column in saved.values()))


def _keys(table: Mapping[str, Array], names: list[str]) -> Iterator[tuple[Any, ...]]:
    return zip(*(map(cell, table[name].tolist()) for name in names), strict=True)
