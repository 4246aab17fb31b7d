"""Simulating points, and keeping the mean and the standard error of what they give."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from itertools import groupby
from typing import TypeVar

import numpy as np

from ensemble_repro import predictions
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.models import Points
from ensemble_repro.models.points import joined
from ensemble_repro.runner.execute import execute
from ensemble_repro.runner.moments import Estimate, Moments
from ensemble_repro.runner.requests import Request, check_points, plan
from ensemble_repro.simulation.trajectory import Sampling
from ensemble_repro.spec.defined_observables import Observables


def estimate(
    observables: Observables, name: str, moments: Moments, constants: Mapping[str, Array]
) -> Estimate:
    """Give an observable's mean and standard error. A user's formula is applied to the means."""
    measured = observables.model.measured
    if name in measured:
        return moments.estimate(measured[name])
    zeros = np.zeros(len(moments.runs))  # adding these gives even a constant a value at each point
    return moments.estimate_formula(
        lambda means: observables.evaluate([name], {**constants, **means})[name] + zeros,
        observables.measured_for(name),
    )


class Measurement:
    """A simulation of valid points, each of which has its `runs` among its extras.

    Making one refuses what cannot be simulated, and leaves out the points whose best rate is
    infinite. `simulate_all` then fills in its moments.
    """

    def __init__(
        self,
        observables: Observables,
        names: Sequence[str],
        tables: Sequence[Points],
        sampling: Sampling,
    ) -> None:
        model = observables.model
        self.observables = observables
        self.names = [name for name in names if observables.measured_for(name)]  # not constants
        check_points(model, tables, sampling)
        predictions.tuned_together(model, tables)
        tables = [points.take(predictions.has_finite_rate(model, points)) for points in tables]
        self.tables = [points for points in tables if points.size]
        self.requests: list[Request] = []
        size = 0
        # Points may share a trajectory only if they are on one curve, with the same parameters.
        for _, alike in groupby(self.tables, lambda points: (points.curve, points.keys())):
            same_curve = list(alike)
            runs = np.concatenate([np.full(each.size, each.extras["runs"]) for each in same_curve])
            self.requests += plan(model, joined(same_curve), runs, sampling, first=size)
            size += len(runs)
        self.moments = Moments(size)

    def estimate(self, name: str) -> Estimate:
        """Estimate one of the `names` at each point, in the order of the `tables`."""
        if not self.tables:  # so a formula has no constants to be worked out from
            return Estimate(np.empty(0), np.empty(0))
        return estimate(self.observables, name, self.moments, self._constants)

    @cached_property
    def _constants(self) -> dict[str, Array]:
        found = [self.observables.constants(self.names, points) for points in self.tables]
        return {name: np.concatenate([each[name] for each in found]) for name in found[0]}


AnyMeasurement = TypeVar("AnyMeasurement", bound=Measurement)


def simulate_all(measurements: Sequence[AnyMeasurement]) -> Generator[AnyMeasurement, None, None]:
    """Fill in the moments, and yield each measurement as soon as its own are complete."""
    yield from (each for each in measurements if not each.requests)  # nothing to simulate
    plans = [each.requests for each in measurements]
    missing_runs = [sum(request.runs * len(request.points) for request in each) for each in plans]
    with closing(execute(plans)) as finished:
        for index, points, runs, summary in finished:
            measurements[index].moments.add(points, len(runs), summary)
            missing_runs[index] -= len(runs) * points.size
            if missing_runs[index] == 0:
                yield measurements[index]
