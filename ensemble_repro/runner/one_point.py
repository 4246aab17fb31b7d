"""Theory, exact mean and simulation side by side, for `repro eval`."""

import math
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.typed import spell
from ensemble_repro.models import Model, Point
from ensemble_repro.runner.execute import Resources, execute
from ensemble_repro.runner.requests import check_points, plan
from ensemble_repro.runner.tally import Tally
from ensemble_repro.spec.changes import read_setting
from ensemble_repro.spec.keywords import read_points
from ensemble_repro.spec.schema import SETTINGS
from ensemble_repro.spec.spec import SimulationSpec
from ensemble_repro.theories.evaluate import expected_observables


@dataclass(frozen=True)
class OnePoint:
    parameters: Point
    theory: dict[str, float]
    exact_mean: dict[str, float]
    simulation: dict[str, dict[str, float]]

    def document(self) -> dict[str, Any]:
        return self.theory | {
            key: part for key, part in vars(self).items() if part and key != "theory"
        }


def at_one_point(model_name: str, given: Mapping[str, Any], resources: Resources) -> OnePoint:
    """Any setting of a simulation among the given values asks for one."""
    settings, parameters = {}, {}
    for typed, value in given.items():
        if name := spell(typed, tuple(SETTINGS)):
            settings[name] = read_setting(name, value)
        else:
            parameters[typed] = value.tolist() if isinstance(value, np.ndarray) else value
    wanted = SimulationSpec(**settings)
    model, point, shape = read_points(model_name, parameters, N=wanted.N if settings else math.inf)
    if shape:
        raise InputError("eval takes one value for each parameter; a sweep is a spec's x")
    simulation = _simulated(model, point, wanted, resources) if settings else {}
    return OnePoint(
        point,
        theory=_known(model, {**point, "N": math.inf}),
        exact_mean=_known(model, point) if point["N"] < math.inf else {},
        simulation=simulation,
    )


def _known(model: Model, point: Point) -> dict[str, float]:
    values = expected_observables(model, point)
    return {name: float(value[0]) for name, value in values.items() if not np.isnan(value[0])}


def _simulated(
    model: Model, point: Point, wanted: SimulationSpec, resources: Resources
) -> dict[str, dict[str, float]]:
    check_points(model, point, wanted.sampling)
    tally = Tally(model, 1)
    with closing(execute(plan(model, [point], [wanted.runs], wanted.sampling), resources)) as done:
        for _, runs, summary in done:
            tally.add([0], len(runs), summary)
    return {
        name: {"value": tally.mean(name)[0], "stderr": tally.stderr(name)[0], "runs": wanted.runs}
        for name in model.observables
    }
