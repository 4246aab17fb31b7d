"""The numbers in a saved result's table, beside what its spec gives today."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.results.compare import same_weights
from ensemble_repro.results.matching import ROUNDING
from ensemble_repro.results.result import OPTIONAL_COLUMNS, Result, cell, spelled_out
from ensemble_repro.runner.experiment import Experiment
from ensemble_repro.spec.data_points import DataBlock

# As far as another release's integrator may differ.
FLOOR = 1e-10


class SavedTable:
    def __init__(self, experiment: Experiment, saved: Result) -> None:
        self.experiment, self.saved = experiment, saved
        with np.errstate(invalid="ignore"):  # nothing need have been simulated
            self.fresh = experiment.result()

    def _aligned(
        self, source: str, wanted: Sequence[str]
    ) -> tuple[dict[str, Array], dict[str, Array]]:
        """Today's rows, and the saved numbers for each, which are NaN where it has no such row."""
        fresh, saved = (each.rows(source=source) for each in (self.fresh, self.saved))
        names = ["observable", *self.saved.spec.model.parameters]
        names = [name for name in names if fresh[name].strides != (0,) or name == "observable"]
        places = {key: row for row, key in enumerate(_keys(saved, names))}
        rows = np.array([places.get(key, -1) for key in _keys(fresh, names)], dtype=int)
        return fresh, {
            name: np.append(saved[name], np.nan)[rows] for name in wanted if name in saved
        }

    def wrong_theory(self) -> str:
        """What is wrong with the theory's rows, if anything."""
        fresh, saved = self._aligned("theory", ("value", *OPTIONAL_COLUMNS))
        for name in [each for each in saved if each in fresh]:
            if not len(wrong := np.flatnonzero(~_close(saved[name], fresh[name]))):
                continue
            row, swept = wrong[0], self.saved.spec.swept
            place = ", ".join(f"{each}={cell(fresh[each][row])}" for each in swept)
            return (
                f"{len(wrong)} of its rows of theory are wrong, the first at {place}: "
                f"{fresh['observable'][row] if name == 'value' else name} is saved as "
                f"{cell(saved[name][row])[:80]}, and the theory's is {cell(fresh[name][row])[:80]}"
            )
        return ""

    def simulated_points(self) -> Iterator[DataBlock]:
        saved, first = self._aligned("simulation", ("value", "stderr", "runs"))[1], 0
        for name in self.experiment.spec.observables:
            for block in self.experiment.blocks:
                rows, first = slice(first, first + block.size), first + block.size
                yield DataBlock(block, name, *(column[rows] for column in saved.values()))


def _close(saved: Array, fresh: Array) -> Array:
    """Up to a spreadsheet's rounding. Chosen weights are lists, as text."""
    if fresh.dtype != object:
        return np.isclose(saved, fresh, ROUNDING, FLOOR, equal_nan=True)
    pairs = zip(map(spelled_out, saved), fresh, strict=True)
    return np.array([same_weights(*pair, ROUNDING) for pair in pairs])


def _keys(table: Mapping[str, Array], names: list[str]) -> Iterator[tuple[Any, ...]]:
    return zip(*(map(cell, table[name].tolist()) for name in names), strict=True)
