"""From a spec to its result."""

from collections.abc import Generator, Sequence
from contextlib import closing
from typing import Any

import numpy as np

from ensemble_repro.models import Point, point_columns
from ensemble_repro.results.result import Result, tabulate
from ensemble_repro.results.saved import library_versions
from ensemble_repro.runner.execute import Resources, execute
from ensemble_repro.runner.requests import Request, check_points, plan
from ensemble_repro.runner.tally import Tally
from ensemble_repro.spec.layout import check_layout
from ensemble_repro.spec.points import simulated_curves, theory_points
from ensemble_repro.spec.spec import Spec
from ensemble_repro.theories import evaluate


class Experiment:
    """Making one finds whatever is wrong with the spec, before any work is done."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.points: list[Point] = []
        self.requests: list[Request] = []
        with spec.locating():
            check_layout(spec)
            self._theory = theory_points(spec)
            evaluate.check(spec.model, *self._theory)
        if simulation := spec.simulation:
            grids = [("simulation", "at", index) for index in range(len(simulation.at))]
            with spec.locating(*grids, ("simulation", "at")):
                curves = simulated_curves(spec, simulation)
                stacked = [point_columns.stack(curve.points) for curve in curves]
                evaluate.check(spec.model, *stacked)
                for each in stacked:
                    check_points(spec.model, each, simulation.sampling)
                for points, runs in curves:
                    first = len(self.points)
                    self.requests += plan(spec.model, points, runs, simulation.sampling, first)
                    self.points += points
        self.tally = Tally(spec.model, len(self.points))

    def result(self) -> Result:
        """The theory's rows, and those of the runs that have been tallied."""
        spec = self.spec
        blocks: list[dict[str, Any]] = []
        for points in self._theory:
            values = evaluate.expected_observables(spec.model, points)
            for name in spec.observables:
                rows = {**points, "source": "theory", "observable": name, "value": values[name]}
                blocks.append(point_columns.select(rows, ~np.isnan(values[name])))
        if self.points:
            simulated = point_columns.stack(self.points) | {"source": "simulation"}
            blocks += [
                simulated
                | {"observable": name, "value": self.tally.mean(name)}
                | {"stderr": self.tally.stderr(name), "runs": self.tally.runs}
                for name in spec.observables
            ]
        return Result(spec, tabulate(spec.model, blocks), library_versions())


def simulate_all(
    experiments: Sequence[Experiment], resources: Resources
) -> Generator[Experiment, None, None]:
    """Fill in the tallies, and yield each experiment as soon as its own is full."""
    owners = [experiment for experiment in experiments for _ in experiment.requests]
    requests = [request for experiment in experiments for request in experiment.requests]
    waiting = {experiment: len(experiment.requests) for experiment in experiments}
    yield from (experiment for experiment in experiments if not experiment.requests)
    with closing(execute(requests, resources)) as finished:
        for index, runs, summary in finished:
            owner, request = owners[index], requests[index]
            owner.tally.add(request.points, len(runs), summary)
            waiting[owner] -= runs.stop == request.runs
            if not waiting[owner]:
                yield owner
