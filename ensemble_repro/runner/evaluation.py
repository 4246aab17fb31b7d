"""Theory, exact mean and simulation side by side, for `repro eval`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.typed import spell
from ensemble_repro.models import MODEL_NAME, MODELS, Model, Point
from ensemble_repro.models.point_columns import size_of, unstack
from ensemble_repro.results.result import spelled_out
from ensemble_repro.runner.execute import Resources
from ensemble_repro.runner.measurement import Measurement, simulate_all
from ensemble_repro.spec.changes import read_setting, read_sweep
from ensemble_repro.spec.grids import SimulatedCurve
from ensemble_repro.spec.keywords import asked_points, chosen
from ensemble_repro.spec.parameter_formulas import at_infinite_size, formulas_in
from ensemble_repro.spec.points import SIMULATED, Block, all_values, combinations
from ensemble_repro.spec.schema import SETTINGS, Range
from ensemble_repro.spec.spec import Curve, SimulationSpec, Sweep


@dataclass(frozen=True)
class Evaluation:
    """By observable, an array over the points, with NaN for what is not known."""

    model: Model
    points: Point
    varied: list[str]  # the swept parameters, then the formulas; empty for one point
    theory: dict[str, Array]
    exact_mean: dict[str, Array]
    simulation: dict[str, tuple[Array, Array]]  # means and standard errors
    runs: int
    chosen: dict[str, Array]  # what `optimal` stands for

    def documents(self) -> list[dict[str, Any]]:
        """One for each point."""
        return [self._document(row, point) for row, point in enumerate(unstack(self.points))]

    def _document(self, row: int, point: Point) -> dict[str, Any]:
        def known(columns: Mapping[str, Array]) -> dict[str, Any]:
            return {name: each[row] for name, each in columns.items() if spelled_out(each[row])}

        parts = {
            "parameters": point,
            "exact_mean": known(self.exact_mean),
            "simulation": {
                name: {"value": means[row], "stderr": errors[row], "runs": self.runs}
                for name, (means, errors) in self.simulation.items()
            },
        }
        return known(self.theory | self.chosen) | {key: part for key, part in parts.items() if part}


def evaluated(
    model_name: str,
    given: Mapping[str, Any],
    define: Mapping[str, str],
    only: list[str],
    resources: Resources,
) -> Evaluation:
    """At every combination of the given values. Any setting of a simulation asks for one."""
    model, settings, sweeps = MODELS[MODEL_NAME.read(model_name)], {}, {}
    for typed, value in given.items():
        if name := spell(typed, tuple(SETTINGS)):
            settings[name] = read_setting(name, value)
        else:
            parameter = model.parameter(typed)
            sweeps[parameter.name] = read_sweep(model, parameter, value)
    wanted, (values, swept) = SimulationSpec(**settings), _combined(model, sweeps)
    size = {"N": wanted.N if settings else math.inf}
    known, names, asked, points = asked_points(model, size | values, define, only)
    theory, simulation = known.theory(names, at_infinite_size(asked, points)), {}
    if settings:
        curve = SimulatedCurve([Block(Curve({}), asked, points, wanted.runs)])
        [done] = simulate_all([Measurement(known, names, [curve], wanted.sampling)], resources)
        simulation = {name: (done.mean(name), done.stderr(name)) for name in names}
    is_finite = np.broadcast_to(np.isfinite(points["N"]), size_of(points))
    exact = known.theory(names, asked) if is_finite.any() else {}
    exact = {name: np.where(is_finite, each, np.nan) for name, each in exact.items()}
    formulas = [name for name in values if name not in swept and formulas_in(values[name])]
    return Evaluation(
        model,
        points,
        swept and swept + formulas,
        theory=theory,
        exact_mean={name: each for name, each in exact.items() if not np.isnan(each).all()},
        simulation=simulation,
        runs=wanted.runs,
        chosen=chosen(model, points),
    )


def _combined(model: Model, sweeps: Mapping[str, Sweep]) -> tuple[dict[str, Any], list[str]]:
    """The values, with a column for each parameter that has several, and the names of those."""
    single = {n: s[0] for n, s in sweeps.items() if not isinstance(s, Range) and len(s) == 1}
    several = all_values(model, {n: s for n, s in sweeps.items() if n not in single}, SIMULATED)
    size = math.prod(map(len, several.values()))
    limits.require(size, limits.EVALUATED_POINTS, "points", "use fewer, or a spec")
    return single | combinations(several), list(several)
