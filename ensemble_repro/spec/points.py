"""The points of a spec: those of its theory curves, and those to simulate."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ensemble_repro import limits
from ensemble_repro.analytic.evaluate import column, select
from ensemble_repro.arrays import Array
from ensemble_repro.errors import InputError
from ensemble_repro.models import Model, Parameter, Point
from ensemble_repro.spec.schema import Range
from ensemble_repro.spec.spec import Grid, SimulationSpec, Spec, Sweep, Sweeps

# How many values a range has when it does not say.
ALONG_CURVE, ALONG_MAP, SIMULATED, ACROSS_CURVES = 201, 61, 11, 5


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


def _combinations(model: Model, sweeps: Sweeps, usual: int, limit: int, what: str) -> list[Point]:
    values = [values_of(sweep, model.parameters[name], usual) for name, sweep in sweeps.items()]
    key = next(iter(sweeps), None)
    limits.require(math.prod(map(len, values)), limit, what, "use fewer values", key)
    listed = (each.tolist() for each in values)
    return [dict(zip(sweeps, combination, strict=True)) for combination in product(*listed)]


def curves_of(spec: Spec) -> list[Point]:
    """Each curve's own values. A family of sizes N always includes the theory's, N = ∞."""
    sweeps = dict(spec.curves)
    if "N" in sweeps:
        sizes = values_of(sweeps["N"], spec.model.parameters["N"], ACROSS_CURVES)
        sweeps["N"] = (*sizes.tolist(), math.inf)
    return _combinations(spec.model, sweeps, ACROSS_CURVES, limits.CURVES, "curves")


def axis_values(spec: Spec) -> dict[str, Array]:
    """The values along x and, on a map, along y."""
    usual = ALONG_MAP if spec.y else ALONG_CURVE
    return {
        name: values_of(sweep, spec.model.parameters[name], usual)
        for name, sweep in {**spec.x, **spec.y}.items()
    }


def theory_points(spec: Spec) -> list[Point]:
    """For each curve, its parameters, with arrays for those along the axes."""
    axes, curves = axis_values(spec), curves_of(spec)
    if "N" in axes and not spec.y and math.inf not in axes["N"]:
        axes["N"] = np.append(axes["N"], math.inf)
    rows = math.prod(map(len, axes.values())) * len(curves) * len(spec.observables)
    limits.require(rows, limits.THEORY_ROWS, "rows of theory", "use fewer points", next(iter(axes)))
    mesh = np.meshgrid(*axes.values(), indexing="ij")
    along = {name: values.ravel() for name, values in zip(axes, mesh, strict=True)}
    points: list[Point] = [{**spec.fixed, **curve, **along} for curve in curves]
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


def simulated_curves(spec: Spec, simulation: SimulationSpec) -> Iterator[SimulatedCurve]:
    curves, fixed, total = curves_of(spec), {**spec.fixed, "N": simulation.N}, 0
    grids = [_grid_points(spec, grid, curves) for grid in simulation.at]
    for curve in curves:
        runs_at: dict[tuple[Any, ...], tuple[Point, int]] = {}
        for grid, places in zip(simulation.at, grids, strict=True):
            for place in places:
                point = {**fixed, **place, **curve}
                on_curve = all(curve[name] == place[name] for name in curve.keys() & place.keys())
                if on_curve and _has_size(spec.model, point):
                    key = tuple(point[name] for name in fixed | spec.swept)
                    runs_at.setdefault(key, (point, grid.runs or simulation.runs))
        total += len(runs_at)
        limits.require(
            total, limits.SIMULATED_POINTS, "simulated points", "use fewer", "simulation"
        )
        if runs_at:
            points, runs = zip(*runs_at.values(), strict=True)
            yield SimulatedCurve(list(points), list(runs))


def _has_size(model: Model, point: Point) -> bool:
    """Infinite counts are limits of the theory, and have no simulated points."""
    counts = (each.name for each in model.parameter_list if each.number and each.number.whole)
    return not any(point.get(name) == math.inf for name in counts)


def _grid_points(spec: Spec, grid: Grid, curves: list[Point]) -> list[Point]:
    spec.model.defaults([*spec.fixed, *spec.swept, *grid.sweeps])  # refuses `times` beside `t`
    sweeps: dict[str, Sweep] = {}
    for name, sweep in {**spec.x, **spec.y}.items():
        fewer = {"points": ACROSS_CURVES if spec.y else SIMULATED}
        sweeps[name] = sweep.model_copy(update=fewer) if isinstance(sweep, Range) else sweep
    most = limits.SIMULATED_POINTS // (1 if spec.curves.keys() & grid.sweeps else len(curves))
    what = "simulated points on a curve"
    places = _combinations(spec.model, {**sweeps, **grid.sweeps}, SIMULATED, most, what)
    for name in spec.curves.keys() & grid.sweeps:
        if not {place[name] for place in places} <= {curve[name] for curve in curves}:
            raise InputError("has a value that no curve has; add it under curves", name)
    return places
