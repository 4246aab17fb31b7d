"""Simulating points, to keep either their means and standard errors, or each run's values."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby

import numpy as np

from ensemble_repro import predictions
from ensemble_repro.errors import InputError, suggestion
from ensemble_repro.execution.searches import tuned_together
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.tuned import CHOSEN_PREFIX
from ensemble_repro.learning.batches import per_point
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.models import Points
from ensemble_repro.models.points import joined
from ensemble_repro.runner.execute import execute
from ensemble_repro.runner.moments import Estimate, Moments, estimate_of_runs, summarise
from ensemble_repro.runner.requests import Request, check_points, plan
from ensemble_repro.simulation.trajectory import Sampling
from ensemble_repro.spec.defined_observables import Observables
from ensemble_repro.spec.points.query import Query


class Measurement:
    """A simulation of tables of valid points. Each table's extra column `runs` says how many to do.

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
        self.observables, self._wanted = observables, names
        self.names = [name for name in names if observables.measured_for(name)]  # not constants
        check_points(model, tables, sampling)
        tuned_together(model, tables)  # finds every `optimal` value at once, for the lines below
        tables = [points.take(predictions.has_finite_rate(model, points)) for points in tables]
        self.tables = [points for points in tables if points.size]
        self.requests: list[Request] = []
        size = 0  # how many points have been planned
        # Points may share a trajectory only if they are on one curve, with the same parameters.
        for _, alike in groupby(self.tables, lambda points: (points.curve, points.keys())):
            same_curve = list(alike)
            runs = np.concatenate([np.full(each.size, each.extras["runs"]) for each in same_curve])
            self.requests += plan(model, joined(same_curve), runs, sampling, first=size)
            size += len(runs)
        self.moments = Moments(size)

    def estimate(self, name: str) -> Estimate:
        """Estimate an observable at each point. A user's formula is applied to the means."""
        if not self.tables:  # nothing is simulated
            return Estimate(np.empty(0), np.empty(0))
        observables, measured = self.observables, self.observables.model.measured
        if name in measured:
            return self.moments.estimate(measured[name])

        def formula(means: Mapping[str, Array]) -> Array:
            values = observables.evaluate([name], {**self.constants, **means})
            return per_point(values[name], len(self.moments.runs))

        return self.moments.estimate_formula(formula, observables.measured_for(name))

    @cached_property
    def constants(self) -> dict[str, Array]:
        """The formulas' inputs that no run measures, such as parameters, with a value per point."""
        found = [self.observables.constants(self._wanted, points) for points in self.tables]
        return {name: np.concatenate([each[name] for each in found]) for name in found[0]}


def simulate_all(measurements: Sequence[Measurement]) -> None:
    """Fill in the measurements' moments. They share their draws, where they can, and the cores."""
    with closing(execute([each.requests for each in measurements])) as finished:
        for index, points, runs, summary in finished:
            measurements[index].moments.add(points, len(runs), summary)


@dataclass(frozen=True)
class Simulation:
    """Each run's values, with the runs along the last axis."""

    values: Mapping[str, Array]  # by observable, and a network's matrices
    overlaps: Overlaps
    # For each point, what `optimal` came to. Each is also an attribute, such as `chosen_eta`.
    _chosen: Mapping[str, Array] = field(default_factory=dict, repr=False)
    # For each defined observable, since its mean is not that of its runs' values.
    _defined: Mapping[str, Estimate] = field(default_factory=dict, repr=False)

    def __getattr__(self, name: str) -> Array | None:
        if not name.startswith(CHOSEN_PREFIX):
            raise AttributeError(f"a Simulation has no attribute {name!r}")
        return self._chosen.get(name)

    def mean(self, observable: str) -> Array:
        """Return the mean over runs or, for a user's own formula, its value at the means."""
        return self._estimate(observable).mean[()]  # [()] turns a 0-d array into a number

    def stderr(self, observable: str) -> Array:
        """Return the standard error of `mean`, which is NaN for one run."""
        return self._estimate(observable).stderr[()]  # [()] turns a 0-d array into a number

    def _estimate(self, observable: str) -> Estimate:
        if observable in self._defined:
            return self._defined[observable]
        if observable not in self.values:
            hint = suggestion(observable, self.values)
            raise InputError(f"{observable!r} is not measured in these runs; {hint}")
        return estimate_of_runs(self.values[observable])


def simulate_each_run(query: Query, runs: int, sampling: Sampling) -> Simulation:
    """Simulate the query's points, and return every run's values, shaped like its arguments."""
    model, points, observables = query.model, query.points, query.observables
    limits.require(points.size, limits.SIMULATED_POINTS, "simulated points", "use fewer")
    measurement = Measurement(observables, query.names, [points.with_extras(runs=runs)], sampling)
    refusal = "the error falls for ever as the rate grows, so no run has the best; give a number"
    for row in np.flatnonzero(~predictions.has_finite_rate(model, points)).tolist():
        raise InputError(points.at_place(row, refusal), "eta")
    requests = measurement.requests
    numbers = max(request.trajectory.numbers_per_point for request in requests)
    memory = 8 * (numbers + len(observables.names)) * points.size * runs  # 8 bytes to a float
    advice = "use fewer runs, or a spec, which keeps only means"
    limits.require(memory, limits.MEMORY_BYTES, "bytes for each run's values", advice, "runs")
    table = overlaps_of_runs(requests, measurement.moments if observables.defined else None)
    overlaps, matrix_entries = table[: len(Overlaps._fields)], table[len(Overlaps._fields) :]

    inputs = {name: each.of(Overlaps(*overlaps)) for name, each in model.measured.items()}
    for name, by_point in measurement.constants.items():  # the same in every run
        inputs[name] = np.broadcast_to(by_point[:, None], (points.size, runs))
    values = observables.evaluate(query.names, inputs) | _matrices(matrix_entries, requests)
    found = {name: measurement.estimate(name) for name in observables.defined}  # user's formulas
    return Simulation(
        values={name: query.shaped(each) for name, each in values.items()},
        overlaps=Overlaps(*map(query.shaped, overlaps)),
        _chosen={n: query.shaped(each) for n, each in predictions.chosen(model, points).items()},
        _defined={name: Estimate(*map(query.shaped, each)) for name, each in found.items()},
    )


def overlaps_of_runs(requests: Sequence[Request], moments: Moments | None = None) -> Array:
    """Simulate points with equally many runs, as [overlap, point, run]. Fill in any `moments`."""
    numbers = max(request.trajectory.numbers_per_point for request in requests)
    size = sum(len(request.points) for request in requests)
    whole = np.empty((numbers, size, requests[0].runs))
    with closing(execute([requests], each_run=True)) as finished:
        for _, points, runs, table in finished:
            whole[: len(table), points, runs.start : runs.stop] = table
            if moments:
                moments.add(points, len(runs), summarise(table))
    return whole


def _matrices(entries: Array, requests: Sequence[Request]) -> dict[str, Array]:
    """Shape a network's R and Q as [point, unit, unit, run], unless the points differ in units."""
    learnings = (request.trajectory.learning for request in requests)
    shapes = {(each.units, each.teachers.units) for each in learnings}
    if not len(entries) or len(shapes) > 1:
        return {}
    [(units, teacher_units)] = shapes
    _, points, runs = entries.shape  # the first axis has R's entries row by row, and then Q's
    R = entries[: units * teacher_units].reshape(units, teacher_units, points, runs)
    Q = entries[units * teacher_units :].reshape(units, -1, points, runs)
    return {"R_matrix": np.moveaxis(R, 2, 0), "Q_matrix": np.moveaxis(Q, 2, 0)}
