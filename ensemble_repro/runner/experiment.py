"""From a spec to its result."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.models.point_columns import select
from ensemble_repro.results.result import Result, tabulate
from ensemble_repro.results.saved import library_versions
from ensemble_repro.runner.measurement import Measurement
from ensemble_repro.runner.measurement import simulate_all as simulate_all
from ensemble_repro.spec.grids import simulated_curves
from ensemble_repro.spec.layout import check_layout
from ensemble_repro.spec.points import theory_blocks
from ensemble_repro.spec.spec import SimulationSpec, Spec
from ensemble_repro.theories import evaluate


class Experiment(Measurement):
    """Making one finds whatever is wrong with the spec, before any work is done."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        known, names = spec.known, spec.observables
        with spec.locating():
            check_layout(spec)
            self._theory = theory_blocks(spec)
            lines = [block.points for block in self._theory]
            evaluate.check(spec.model, *lines)
            if spec.define:
                lines += [p for each in self._theory for p in known.consulted(names, each.asked)]
                evaluate.check(spec.model, *lines)
        simulation = spec.simulation or SimulationSpec(at=())
        grids = [("simulation", "at", index) for index in range(len(simulation.at))]
        with spec.locating(*grids, ("simulation", "at")):
            super().__init__(known, names, simulated_curves(spec, simulation), simulation.sampling)

    def result(self) -> Result:
        """The theory's rows, and those of the runs that have been tallied."""
        blocks = [*self._theory_rows(), *self._simulated_rows()]
        if not any(len(block["value"]) for block in blocks):
            reason = "has no value at any point; check its formulas, or give N = inf"
            raise InputError(self.spec.origin.message(("panels",), reason))
        return Result(self.spec, tabulate(self.spec.model, blocks), library_versions())

    def _theory_rows(self) -> Iterator[dict[str, Any]]:
        for block in self._theory:
            for name, values in self.spec.theory(block.asked).items():
                rows = {**block.points, "source": "theory", "observable": name, "value": values}
                unknown = np.isnan(values)
                yield select(rows, ~unknown) if unknown.any() else rows

    def _simulated_rows(self) -> Iterator[dict[str, Any]]:
        starts = np.cumsum([block.size for block in self.blocks], dtype=int)[:-1]
        for name in self.spec.observables if self.blocks else ():
            means, errors = np.split(self.mean(name), starts), np.split(self.stderr(name), starts)
            for block, mean, error in zip(self.blocks, means, errors, strict=True):
                measured = {"value": mean, "stderr": error, "runs": block.runs}
                yield {**block.points, "source": "simulation", "observable": name, **measured}
