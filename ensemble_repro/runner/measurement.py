"""Simulating points, and keeping the mean and the standard error of what they give."""

from collections.abc import Generator, Sequence
from contextlib import closing
from functools import cached_property
from itertools import groupby
from typing import TypeVar

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.models import Point
from ensemble_repro.runner.execute import Resources, execute
from ensemble_repro.runner.requests import Request, check_points, plan
from ensemble_repro.runner.summary import summarise
from ensemble_repro.runner.tally import Tally
from ensemble_repro.simulation.trajectory import Sampling
from ensemble_repro.spec.derived import Observables
from ensemble_repro.spec.grids import SimulatedCurve
from ensemble_repro.theories import predictions

# Small tables are tallied together, up to about this many numbers.
TALLIED_AT_ONCE = 2**17


class Measurement:
    """Making one refuses what cannot be simulated. `simulate_all` then fills in its tally."""

    def __init__(
        self,
        known: Observables,
        names: Sequence[str],
        curves: Sequence[SimulatedCurve],
        sampling: Sampling,
    ) -> None:
        model = known.model
        self.known, self.defined = known, [name for name in names if name in known.defined]
        self.blocks = [block for curve in curves for block in curve.blocks]
        self.consulted = [p for each in self.blocks for p in known.consulted(names, each.asked)]
        predictions.check(model, *(block.points for block in self.blocks), *self.consulted)
        for block in self.blocks:
            check_points(model, block.points, sampling)
        self.points: list[Point] = []
        self.requests: list[Request] = []
        for curve in curves:
            for _, blocks in groupby(curve.blocks, lambda block: block.points.keys()):
                alike = SimulatedCurve(list(blocks))
                points = alike.points
                self.requests += plan(model, points, alike.runs, sampling, len(self.points))
                self.points += points
        self.tally = Tally(model, len(self.points), [self._key(name) for name in self.defined])
        self._waiting: list[tuple[Sequence[int], Array]] = []
        self._waiting_runs, self._waiting_size = range(0), 0

    def mean(self, observable: str) -> Array:
        """For each of the `points`, which are those of the `blocks` in order."""
        return self.tally.mean(self._key(observable))

    def stderr(self, observable: str) -> Array:
        return self.tally.stderr(self._key(observable))

    def _key(self, observable: str) -> str:
        """A defined observable may have the name of an overlap."""
        return f"defined {observable}" if observable in self.defined else observable

    def add(self, points: Sequence[int], runs: range, table: Array) -> None:
        """The table is a summary or, with defined observables, each run's overlaps."""
        if runs != self._waiting_runs or self._waiting_size > TALLIED_AT_ONCE:
            self.tally_waiting()
        if self.defined:
            table = table[: len(Overlaps._fields)]  # without a network's matrices
        self._waiting.append((points, table))
        self._waiting_runs, self._waiting_size = runs, self._waiting_size + table.size

    def tally_waiting(self) -> None:
        if not self._waiting:
            return
        points = np.array([point for some, _ in self._waiting for point in some])
        table = np.concatenate([table for _, table in self._waiting], axis=1)
        if self.defined:
            constants = {name: value[points] for name, value in self._constants.items()}
            derived = self.known.of_runs(self.defined, Overlaps(*table), constants)
            table = summarise(table, list(derived.values()))
        self.tally.add(points, len(self._waiting_runs), table)
        self._waiting, self._waiting_size = [], 0

    @cached_property
    def _constants(self) -> dict[str, Array]:
        found = [self.known.constants(self.defined, block.asked) for block in self.blocks]
        return {name: np.concatenate([each[name] for each in found]) for name in found[0]}


AnyMeasurement = TypeVar("AnyMeasurement", bound=Measurement)


def simulate_all(
    measurements: Sequence[AnyMeasurement], resources: Resources
) -> Generator[AnyMeasurement, None, None]:
    """Fill in the tallies, and yield each measurement as soon as its own is full."""
    yield from (each for each in measurements if not each.requests)
    for each_run in False, True:
        alike = [each for each in measurements if bool(each.defined) == each_run]
        owners = [each for each in alike for _ in each.requests]
        requests = [request for each in alike for request in each.requests]
        unfinished = {each: len(each.requests) for each in alike}
        with closing(execute(requests, resources, each_run)) as finished:
            for index, runs, table in finished:
                owner, request = owners[index], requests[index]
                owner.add(request.points, runs, table)
                unfinished[owner] -= runs.stop == request.runs
                if not unfinished[owner]:
                    owner.tally_waiting()
                    yield owner
