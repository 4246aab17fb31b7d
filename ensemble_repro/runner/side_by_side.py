"""Theory, exact mean and simulation side by side, for `repro eval`."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ensemble_repro import predictions
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.typed import by_name, find_name
from ensemble_repro.models import Model, Points
from ensemble_repro.models.points import crossed
from ensemble_repro.results.curve_table import Column
from ensemble_repro.runner.experiment import warn_of_infinite_rates
from ensemble_repro.runner.measurement import Measurement, simulate_all
from ensemble_repro.spec.assignments import read_sweep
from ensemble_repro.spec.points.query import Query
from ensemble_repro.spec.points.sweeps import DOTS_IN_RANGE, values_of
from ensemble_repro.spec.schema import SETTINGS
from ensemble_repro.spec.spec import SimulationSpec
from ensemble_repro.spec.values import Range, Sweep


def side_by_side(
    model: Model, given: Mapping[str, Any], define: Mapping[str, str], only: Sequence[str]
) -> tuple[Points, list[Column], int]:
    """Evaluate each combination of the values. Return the points, columns and number of runs."""
    named = by_name(given, lambda key: find_name(key, tuple(SETTINGS)) or model.parameter(key).name)
    sweeps: dict[str, Any] = {name: read_sweep(model, name, named[name]) for name in named}
    # The simulation's settings, such as runs, have one value each. Giving any adds a simulation.
    settings = {name: sweeps.pop(name)[0] for name in SETTINGS if name in sweeps}
    simulation, is_simulated = SimulationSpec.of(model, **settings), bool(settings)
    values = _every_combination(model, sweeps)
    if is_simulated and not model.requires_N:
        values = {"N": simulation.N} | values  # the default, unless the user gives an N
    query = Query(model, values, define, only)
    theory, exact_mean = query.theory(model.at_theory_size(query.points)), _exact_means(query)
    query.warn_about([*theory.values(), *exact_mean.values()], is_simulated)
    simulated = _simulated(query, simulation) if is_simulated else {}
    columns = []
    for name, numbers in (predictions.chosen(model, query.points) | theory).items():
        columns.append(Column(name, "theory", value=numbers.tolist()))
        if name in exact_mean:
            columns.append(Column(name, "exact mean", value=exact_mean[name].tolist()))
        if name in simulated:
            columns.append(simulated[name])
    return query.points, columns, simulation.runs


def _every_combination(model: Model, sweeps: Mapping[str, Sweep]) -> dict[str, Any]:
    """Make columns of all combinations. A parameter with one value keeps it as a plain value."""
    single = {n: s[0] for n, s in sweeps.items() if not isinstance(s, Range) and len(s) == 1}
    names = [name for name in sweeps if name not in single]
    swept = {name: values_of(sweeps[name], model.parameters[name], DOTS_IN_RANGE) for name in names}
    size = math.prod(map(len, swept.values()))
    limits.require(size, limits.EVALUATED_POINTS, "points", "use fewer, or a spec")
    return single | crossed(swept)


def _exact_means(query: Query) -> dict[str, Array]:
    """Return the observables' exact means at finite N, with NaN at points where N = ∞."""
    is_finite = query.points.is_finite_size
    if query.model.requires_N or not is_finite.any():  # then they would only repeat the theory
        return {}
    found = {n: np.where(is_finite, each, np.nan) for n, each in query.theory(query.points).items()}
    return {name: values for name, values in found.items() if not np.isnan(values).all()}


def _simulated(query: Query, simulation: SimulationSpec) -> dict[str, Column]:
    """Simulate a column for each observable, which is blank where the best rate is infinite."""
    points = query.points.with_extras(runs=simulation.runs)
    measurement = Measurement(query.observables, query.names, [points], simulation.sampling)
    if not measurement.names:  # only constants are asked for
        return {}
    warn_of_infinite_rates(query.model, [points], query.model.name)
    simulate_all([measurement])
    is_simulated, columns = predictions.has_finite_rate(query.model, points), {}
    for name in measurement.names:
        means, errors = np.full((2, points.size), np.nan)
        means[is_simulated], errors[is_simulated] = measurement.estimate(name)
        columns[name] = Column(name, "simulation", value=means.tolist(), stderr=errors.tolist())
    return columns
