"""Theory, exact mean and simulation side by side, for `repro eval`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ensemble_repro import predictions
from ensemble_repro.errors import InputError
from ensemble_repro.execution.resources import Resources
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.columns import is_blank
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.tuned import CHOSEN_PREFIX
from ensemble_repro.kinds.typed import spell
from ensemble_repro.models import Model, Point, Points
from ensemble_repro.runner.measurement import Measurement, simulate_all
from ensemble_repro.spec.assignments import read_if_typed
from ensemble_repro.spec.changes import read_setting, read_sweep
from ensemble_repro.spec.query import Query
from ensemble_repro.spec.schema import SETTINGS
from ensemble_repro.spec.spec import SimulationSpec
from ensemble_repro.spec.sweeps import SIMULATED, values_of
from ensemble_repro.spec.values import Range, Sweep


@dataclass(frozen=True)
class SideBySide:
    """By observable, an array over the points, with NaN for what is not known."""

    model: Model
    points: Points
    varied: list[str]  # the swept parameters, then the formulas; empty for one point
    theory: dict[str, Array]
    exact_mean: dict[str, Array]
    means: dict[str, Array]  # over the simulation's runs
    errors: dict[str, Array]
    runs: int
    chosen: dict[str, Array]  # what `optimal` stands for

    @property
    def shown_theory(self) -> dict[str, Array]:
        """The theory without the tuned numbers, which a table shows once, as chosen ones."""
        return {n: each for n, each in self.theory.items() if CHOSEN_PREFIX + n not in self.chosen}

    def documents(self) -> list[dict[str, Any]]:
        """Describe each point, as `--json` prints it."""
        return [self._document(row, point) for row, point in enumerate(self.points.rows())]

    def _document(self, row: int, point: Point) -> dict[str, Any]:
        def filled(columns: Mapping[str, Array]) -> dict[str, Any]:
            return {name: each[row] for name, each in columns.items() if not is_blank(each[row])}

        document = filled(self.theory | self.chosen) | {"parameters": point}
        if exact_mean := filled(self.exact_mean):
            document["exact_mean"] = exact_mean
        if filled(self.means):
            document["simulation"] = {
                name: {"value": means[row], "stderr": self.errors[name][row], "runs": self.runs}
                for name, means in self.means.items()
            }
        return document


def side_by_side(
    model: Model,
    given: Mapping[str, Any],
    define: Mapping[str, str],
    only: Sequence[str],
    resources: Resources,
) -> SideBySide:
    """Evaluate every combination of the given values. Any setting of a simulation asks for one."""
    settings, sweeps = {}, {}
    for typed, value in given.items():
        if name := spell(typed, tuple(SETTINGS)):
            settings[name] = read_setting(name, read_if_typed(model, name, value))
        else:
            parameter = model.parameter(typed)
            if parameter.name in sweeps:
                raise InputError("is given twice; keep one", typed)
            sweeps[parameter.name] = read_sweep(
                model, parameter, read_if_typed(model, parameter.name, value)
            )
    simulation = SimulationSpec.of(model, **settings)
    size = {"N": simulation.N} if settings and not model.needs_size else {}
    query = Query(model, size | _on_axes(model, sweeps), define, only)
    points = query.points
    theory, exact_mean = query.theory(model.at_theory_size(points)), _exact_means(query)
    query.log_cautions()
    query.warn_of_idle_sweeps([*theory.values(), *exact_mean.values()], is_simulated=bool(settings))
    formulas = [name for name in points.formulas if name not in points.swept]
    varied = [*points.swept, *formulas] if points.swept else []
    means, errors = _simulated(query, simulation, resources) if settings else ({}, {})
    chosen = predictions.chosen(model, points)
    return SideBySide(
        model, points, varied, theory, exact_mean, means, errors, simulation.runs, chosen
    )


def _on_axes(model: Model, sweeps: Mapping[str, Sweep]) -> dict[str, Any]:
    """Give each parameter that has several values an axis of its own, so that they broadcast."""
    single = {n: s[0] for n, s in sweeps.items() if not isinstance(s, Range) and len(s) == 1}
    swept = [name for name in sweeps if name not in single]
    values = [values_of(sweeps[name], model.parameters[name], SIMULATED) for name in swept]
    size = math.prod(map(len, values))
    limits.require(size, limits.EVALUATED_POINTS, "points", "use fewer, or a spec")
    axes = np.meshgrid(*values, indexing="ij", sparse=True)
    return single | dict(zip(swept, axes, strict=True))


def _exact_means(query: Query) -> dict[str, Array]:
    if query.model.needs_size:  # its theory is the exact mean
        return {}
    is_finite = query.points.is_finite_size
    found = query.theory(query.points) if is_finite.any() else {}
    found = {name: np.where(is_finite, values, np.nan) for name, values in found.items()}
    return {name: values for name, values in found.items() if not np.isnan(values).all()}


def _simulated(
    query: Query, simulation: SimulationSpec, resources: Resources
) -> tuple[dict[str, Array], dict[str, Array]]:
    """Simulate the means and their errors. They are NaN where the best rate is infinite."""
    points = query.points.with_extras(runs=simulation.runs)
    measurement = Measurement(query.observables, query.names, [points], simulation.sampling)
    if not (measurement.names and measurement.tables):
        return {}, {}
    [measurement] = simulate_all([measurement], resources)
    is_simulated = predictions.has_finite_rate(query.model, points)
    means, errors = {}, {}
    for name in measurement.names:
        means[name], errors[name] = np.full((2, points.size), np.nan)
        means[name][is_simulated], errors[name][is_simulated] = measurement.estimate(name)
    return means, errors
