"""A simulation that keeps each run's values, for the Python API."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ensemble_repro import predictions
from ensemble_repro.errors import InputError, suggestion
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.tuned import CHOSEN_PREFIX
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.runner.execute import overlaps_of_runs
from ensemble_repro.runner.measurement import estimate
from ensemble_repro.runner.moments import Estimate, Moments, estimate_of_runs, summarise
from ensemble_repro.runner.requests import Request, check_points, plan
from ensemble_repro.simulation.trajectory import Sampling
from ensemble_repro.spec.points.query import Query

# Runs are summarised in pieces of about this many for all points, to bound the temporaries.
SUMMARISED_AT_ONCE = 2**17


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
        """Return the mean over runs or, for a defined observable, its formula of the means."""
        return self._estimate(observable).mean[()]

    def stderr(self, observable: str) -> Array:
        """Return the standard error of `mean`, which is NaN for one run."""
        return self._estimate(observable).stderr[()]

    def _estimate(self, observable: str) -> Estimate:
        if observable in self._defined:
            return self._defined[observable]
        if observable not in self.values:
            hint = suggestion(observable, self.values)
            raise InputError(f"{observable!r} is not measured in these runs; {hint}")
        return estimate_of_runs(self.values[observable])


def simulate_each_run(query: Query, runs: int, sampling: Sampling) -> Simulation:
    """Check and simulate the query's points, and return every run's values in its shape."""
    model, points, observables = query.model, query.points, query.observables
    limits.require(points.size, limits.SIMULATED_POINTS, "simulated points", "use fewer")
    check_points(model, [points], sampling)
    is_finite = predictions.has_finite_rate(model, points)
    if not is_finite.all():  # argmin finds the first False
        reason = "the error falls for ever as the rate grows, so no run has the best; give a number"
        raise InputError(points.at_place(int(is_finite.argmin()), reason), "eta")
    requests = plan(model, points, runs, sampling)
    fields = max(request.trajectory.numbers_per_point for request in requests)
    memory = 8 * (fields + len(observables.names)) * points.size * runs
    advice = "use fewer runs, or a spec, which keeps only means"
    limits.require(memory, limits.MEMORY_BYTES, "bytes for each run's values", advice, "runs")
    constants = observables.constants(query.names, points)
    table = overlaps_of_runs(requests)  # [field, point, run]
    overlaps, matrix_entries = np.split(table, [len(Overlaps._fields)])

    inputs = {name: each.of(Overlaps(*overlaps)) for name, each in model.measured.items()}
    for name, by_point in constants.items():  # the same in every run
        inputs[name] = np.broadcast_to(by_point[:, None], table.shape[1:])
    values = observables.evaluate(query.names, inputs) | _matrices(matrix_entries, requests)
    defined = _defined_estimates(query, overlaps, constants)
    return Simulation(
        {name: query.shaped(each) for name, each in values.items()},
        Overlaps(*map(query.shaped, overlaps)),
        {name: query.shaped(each) for name, each in predictions.chosen(model, points).items()},
        defined,
    )


def _defined_estimates(
    query: Query, overlaps: Array, constants: Mapping[str, Array]
) -> dict[str, Estimate]:
    """Estimate the observables that the user defined, from overlaps as [field, point, run]."""
    observables = query.observables
    _, size, runs = overlaps.shape
    if not observables.defined:
        return {}
    moments = Moments(size)
    at_once = max(1, SUMMARISED_AT_ONCE // size)
    for start in range(0, runs, at_once):
        some_runs = overlaps[..., start : start + at_once]
        moments.add(np.arange(size), some_runs.shape[-1], summarise(some_runs))
    found = {name: estimate(observables, name, moments, constants) for name in observables.defined}
    return {name: Estimate(*map(query.shaped, each)) for name, each in found.items()}


def _matrices(entries: Array, requests: Sequence[Request]) -> dict[str, Array]:
    """Shape a network's R and Q as [point, unit, unit, run], if all the points have one shape."""
    learnings = (request.trajectory.learning for request in requests)
    shapes = {(each.units, each.teachers.units) for each in learnings}
    if not len(entries) or len(shapes) > 1:
        return {}
    [(units, teacher_units)] = shapes
    _, points, runs = entries.shape  # the first axis has R's entries row by row, and then Q's
    R = entries[: units * teacher_units].reshape(units, teacher_units, points, runs)
    Q = entries[units * teacher_units :].reshape(units, -1, points, runs)
    return {"R_matrix": np.moveaxis(R, 2, 0), "Q_matrix": np.moveaxis(Q, 2, 0)}
