"""From a spec to its result."""

import logging
from collections.abc import Iterator
from typing import Any

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.models.point_columns import select
from ensemble_repro.results.data import read_data
from ensemble_repro.results.reading import library_versions
from ensemble_repro.results.result import Result, tabulate
from ensemble_repro.runner.measurement import Measurement
from ensemble_repro.spec.consistency import check_layout
from ensemble_repro.spec.data_points import DataBlock, data_blocks
from ensemble_repro.spec.grids import simulated_curves
from ensemble_repro.spec.idle import idle_parameters
from ensemble_repro.spec.keywords import chosen
from ensemble_repro.spec.points import theory_blocks
from ensemble_repro.spec.spec import SimulationSpec, Spec
from ensemble_repro.theories import predictions

log = logging.getLogger(__name__)


class Experiment(Measurement):
    """Making one finds whatever is wrong with the spec, before any work is done."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self._theory_rows: list[dict[str, Any]] = []
        known, names = spec.known, spec.observables
        with spec.locating():
            check_layout(spec)
            self._theory = theory_blocks(spec)
            lines = [block.points for block in self._theory]
            predictions.check(spec.model, *lines)
            if consulted := [p for b in self._theory for p in known.consulted(names, b.asked)]:
                predictions.check(spec.model, *lines, *consulted)
        simulation = spec.simulation or SimulationSpec(at=())
        grids = [("simulation", "at", index) for index in range(len(simulation.at))]
        with spec.locating(*grids, ("simulation", "at")):
            super().__init__(known, names, simulated_curves(spec, simulation), simulation.sampling)
        self.data = _own_data(spec)
        given = [spec.parameters, spec.swept, *(grid.sweeps for grid in simulation.at)]
        points = [*lines, *consulted, *self.consulted, *(block.points for block in self.blocks)]
        for name, reason in idle_parameters(known, given, points):
            log.warning("%s", spec.located(name, reason, *grids))

    def solve(self) -> None:
        """Compute the theory. Some points prove to have none, so do this before simulating."""
        with self.spec.locating():
            self._theory_rows = self._theory_rows or list(self._solved())

    def result(self) -> Result:
        """The theory's rows, those of the runs that have been tallied, and the user's own."""
        self.solve()
        blocks = [*self._theory_rows, *self._simulated_rows(), *self._data_rows()]
        if not any(len(block["value"]) for block in blocks):
            reason = "has no value at any point; check its formulas, or give N = inf"
            raise InputError(self.spec.located("panels", reason))
        return Result(self.spec, tabulate(self.spec.model, blocks), library_versions())

    def _solved(self) -> Iterator[dict[str, Any]]:
        spec = self.spec
        for block in self._theory:
            shared = {**block.points, **chosen(spec.model, block.points), "source": "theory"}
            for name, values in spec.theory(block.asked).items():
                rows, unknown = {**shared, "observable": name, "value": values}, np.isnan(values)
                if spec.y and "N" in spec.swept and unknown.all():
                    raise InputError(f"the mean of {name} is not known at a finite N here", "N")
                yield select(rows, ~unknown) if unknown.any() else rows

    def _simulated_rows(self) -> Iterator[dict[str, Any]]:
        starts = np.cumsum([block.size for block in self.blocks], dtype=int)[:-1]
        shared = [
            {**each.points, **chosen(self.spec.model, each.points), "runs": each.runs}
            for each in self.blocks
        ]
        for name in self.spec.observables if self.blocks else ():
            means, errors = np.split(self.mean(name), starts), np.split(self.stderr(name), starts)
            for points, mean, error in zip(shared, means, errors, strict=True):
                measured = {"observable": name, "value": mean, "stderr": error}
                yield {**points, "source": "simulation", **measured}

    def _data_rows(self) -> Iterator[dict[str, Any]]:
        for each in self.data:
            rows = {**each.block.points, "source": "data", "observable": each.observable}
            rows |= {"value": each.value, "stderr": each.stderr, "runs": each.runs}
            if "N" not in self.spec.swept:  # a size that the file does not give stays blank
                rows["N"] = np.where(np.isinf(rows["N"]), np.nan, rows["N"])[()]
            yield rows


def _own_data(spec: Spec) -> list[DataBlock]:
    if not spec.data:
        return []
    table = read_data(spec.data, spec)
    try:
        found = data_blocks(spec, table)
        predictions.check(spec.model, *(each.block.points for each in found))
    except InputError as error:
        raise InputError(f"{spec.data}: {error}") from None
    for name in {each.observable for each in found}.difference(spec.observables):
        log.warning("%s: %s has no panel, so its rows are not drawn; add one", spec.data, name)
    return found
