"""The points of a spec: those of its theory curves, and those to simulate."""

import math
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.models import Model, Parameter, Point
from ensemble_repro.models.point_columns import column, select
from ensemble_repro.spec.schema import Range
from ensemble_repro.spec.spec import Grid, SimulationSpec, Spec, Sweep, Sweeps

# How many values a range has when it does not say.
ALONG_CURVE, ALONG_MAP, SIMULATED, ACROSS_CURVES = 201, 61, 11, 5


class Curve(NamedTuple):
    settings: Point  # what sets it apart from the other curves
    label: str | None = None  # the user's own words for it


class SimulatedCurve(NamedTuple):
    points: list[Point]
    runs: list[int]


def values_of(sweep: Sweep, parameter: Parameter, usual: int) -> Array:
    if not isinstance(sweep, Range):
        return column(tuple(dict.fromkeys(sweep)))
    ends = parameter.read(sweep.start), parameter.read(sweep.to)
    if sweep.start == sweep.to:
        raise InputError(
            "the range starts where it ends; give one value, or two ends", parameter.name
        )
    if sweep.log and min(ends) <= 0:
        raise InputError("a log range needs both ends above 0", parameter.name)
    values = (np.geomspace if sweep.log else np.linspace)(*ends, sweep.points or usual)
    if parameter.number and parameter.number.whole:
        return np.unique(np.rint(values))
    # Twelve digits turn 0.30000000000000004 into 0.3, and hide differences between processors.
    magnitude = np.log10(values if sweep.log else np.abs(values).max())
    scale = 10.0 ** np.clip(11 - np.floor(magnitude), 0, 22)
    tidy = np.rint(values * scale) / scale + 0.0
    return np.where(abs(tidy - values) <= 1e-10 * 10**magnitude, tidy, values)


def _values(model: Model, sweeps: Sweeps, usual: int) -> dict[str, Array]:
    return {name: values_of(sweep, model.parameters[name], usual) for name, sweep in sweeps.items()}


def _combinations(values: dict[str, Array]) -> list[Point]:
    listed = (each.tolist() for each in values.values())
    return [dict(zip(values, combination, strict=True)) for combination in product(*listed)]


def curves_of(spec: Spec) -> list[Curve]:
    """Each curve's own values. A family of sizes N always includes the theory's, N = ∞."""
    values = _values(spec.model, spec.curves, ACROSS_CURVES)
    if "N" in values:
        values["N"] = _with_infinity(values["N"])
    count = math.prod(map(len, values.values()))
    limits.require(count, limits.CURVES, "curves", "use fewer values", "curves")
    return [Curve(settings) for settings in _combinations(values)]


def _with_infinity(sizes: Array) -> Array:
    return sizes if math.inf in sizes else np.append(sizes, math.inf)


def axis_values(spec: Spec) -> dict[str, Array]:
    """The values along x and, on a map, along y."""
    return _values(spec.model, {**spec.x, **spec.y}, ALONG_MAP if spec.y else ALONG_CURVE)


def theory_points(spec: Spec) -> list[Point]:
    """For each curve, its parameters, with arrays for those along the axes."""
    axes, curves = axis_values(spec), curves_of(spec)
    if "N" in axes and not spec.y:
        axes["N"] = _with_infinity(axes["N"])
    rows = math.prod(map(len, axes.values())) * len(curves) * len(spec.observables)
    limits.require(rows, limits.THEORY_ROWS, "rows of theory", "use fewer points", next(iter(axes)))
    mesh = np.meshgrid(*axes.values(), indexing="ij")
    along = {name: values.ravel() for name, values in zip(axes, mesh, strict=True)}
    points: list[Point] = [{**spec.fixed, **curve.settings, **along} for curve in curves]
    return [_without_impossible_corner(spec, points[0], mesh[0].shape)] if spec.y else points


def _without_impossible_corner(spec: Spec, points: Point, shape: tuple[int, ...]) -> Point:
    """A map over R_B and q must cross the edge of what teachers can be, and is blank beyond it.

    A whole impossible row or column is a wrong range, and is left in to be refused.
    """
    wrong = spec.model.build(points).teachers.out_of_range()
    wrong = np.broadcast_to(wrong, math.prod(shape)).reshape(shape)
    if wrong.all(axis=0).any() or wrong.all(axis=1).any() or not wrong.any():
        return points
    return select(points, ~wrong.ravel())


def simulated_curves(spec: Spec, simulation: SimulationSpec) -> list[SimulatedCurve]:
    curves = [curve.settings for curve in curves_of(spec)]
    fixed, total = {**spec.fixed, "N": simulation.N}, 0
    plans = []
    for grid in simulation.at:  # all are counted before any is expanded
        values = _grid_values(spec, grid, curves)
        chosen = {name: set(values.pop(name).tolist()) for name in spec.curves if name in values}
        applies = [all(curve[name] in chosen[name] for name in chosen) for curve in curves]
        total += sum(applies) * math.prod(map(len, values.values()))
        limits.require(
            total, limits.SIMULATED_POINTS, "simulated points", "use fewer", "simulation.at"
        )
        plans.append((applies, values, grid.runs or simulation.runs))
    counts = [each.name for each in spec.model.parameter_list if each.number and each.number.whole]
    names, found = [*fixed | spec.swept], []
    for index, curve in enumerate(curves):
        distinct: dict[tuple[Any, ...], tuple[Point, int]] = {}
        for applies, values, runs in plans:
            for place in _combinations(values) if applies[index] else ():
                point = {**fixed, **place, **curve}
                # Infinite counts are limits of the theory, and have no simulated points.
                if math.inf not in map(point.get, counts):
                    distinct.setdefault(tuple(map(point.get, names)), (point, runs))
        if distinct:
            found.append(SimulatedCurve(*map(list, zip(*distinct.values(), strict=True))))
    return found


def _grid_values(spec: Spec, grid: Grid, curves: list[Point]) -> dict[str, Array]:
    spec.model.defaults([*spec.fixed, *spec.swept, *grid.sweeps])  # refuses `times` beside `t`
    fewer = {"points": ACROSS_CURVES if spec.y else SIMULATED}
    axes = {
        name: sweep.model_copy(update=fewer) if isinstance(sweep, Range) else sweep
        for name, sweep in {**spec.x, **spec.y}.items()
    }
    values = _values(spec.model, {**axes, **grid.sweeps}, SIMULATED)
    for name in spec.curves.keys() & grid.sweeps:
        if not set(values[name].tolist()) <= {curve[name] for curve in curves}:
            raise InputError("has a value that no curve has; add it under curves", name)
    return values
