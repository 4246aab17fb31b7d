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
from ensemble_repro.spec.points.sweeps import SIMULATED, values_of
from ensemble_repro.spec.schema import SETTINGS
from ensemble_repro.spec.spec import SimulationSpec
from ensemble_repro.spec.values import Range, Sweep


def side_by_side(
    model: Model, given: Mapping[str, Any], define: Mapping[str, str], only: Sequence[str]
) -> tuple[Points, list[Column]]:
    """Evaluate each combination of the values. A setting such as runs adds a simulation."""
    named = by_name(given, lambda key: find_name(key, tuple(SETTINGS)) or model.parameter(key).name)
    sweeps: dict[str, Any] = {name: read_sweep(model, name, named[name]) for name in named}
    settings = {name: sweeps.pop(name)[0] for name in SETTINGS if name in sweeps}  # such as runs
    simulation = SimulationSpec.of(model, **settings)
    default_N = {"N": simulation.N} if settings and not model.requires_N else {}
    query = Query(model, default_N | _every_combination(model, sweeps), define, only)
    points = query.points
    theory, exact_mean = query.theory(model.at_theory_size(points)), _exact_means(query)
    query.warn_about([*theory.values(), *exact_mean.values()], is_simulated=bool(settings))
    simulated = _simulated(query, simulation) if settings else {}
    columns = []
    for name, values in (predictions.chosen(model, points) | theory).items():
        columns.append(Column(name, "theory", value=values.tolist()))
        if name in exact_mean:
            columns.append(Column(name, "exact mean", value=exact_mean[name].tolist()))
        if name in simulated:
            means, errors = simulated[name].tolist()
            columns.append(Column(name, "simulation", value=means, stderr=errors))
    return points.with_extras(runs=simulation.runs), columns


def _every_combination(model: Model, sweeps: Mapping[str, Sweep]) -> dict[str, Any]:
    """Make columns of all combinations. A parameter with one value keeps it as a plain value."""
    single = {n: s[0] for n, s in sweeps.items() if not isinstance(s, Range) and len(s) == 1}
    names = [name for name in sweeps if name not in single]
    swept = {name: values_of(sweeps[name], model.parameters[name], SIMULATED) for name in names}
    size = math.prod(map(len, swept.values()))
    limits.require(size, limits.EVALUATED_POINTS, "points", "use fewer, or a spec")
    return single | crossed(swept)


def _exact_means(query: Query) -> dict[str, Array]:
    """Return the observables' exact means at finite N, with NaN at points where N = ∞."""
    is_finite = query.points.is_finite_size
    if query.model.requires_N or not is_finite.any():  # then the theory says it all
        return {}
    found = {n: np.where(is_finite, each, np.nan) for n, each in query.theory(query.points).items()}
    return {name: values for name, values in found.items() if not np.isnan(values).all()}


def _simulated(query: Query, simulation: SimulationSpec) -> dict[str, Array]:
    """Return [means, standard errors] for each observable, NaN where the best rate is infinite."""
    points = query.points.with_extras(runs=simulation.runs)
    measurement = Measurement(query.observables, query.names, [points], simulation.sampling)
    if measurement.names:
        warn_of_infinite_rates(query.model, [points], query.model.name)
    if not (measurement.names and measurement.tables):
        return {}
    list(simulate_all([measurement]))  # which fills in its moments
    is_simulated = predictions.has_finite_rate(query.model, points)
    found = {name: np.full((2, points.size), np.nan) for name in measurement.names}
    for name, mean_and_error in found.items():
        mean_and_error[:, is_simulated] = measurement.estimate(name)
    return found
