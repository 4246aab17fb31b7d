"""From a spec's sweeps to its points: along the theory's curves, and in the grids to simulate.

A grid, under `simulation.at`, gives values for some parameters, and its points are all their
combinations. A "stand-in" is simulated in place of inf, as K = 200 may be on the curve K = inf.
`spec.curves` has the parameters in which curves differ, and `spec.given(curve)` a curve's values.
A "map" is a colour map over x and y. A model that `requires_N` has no limit N = ∞.
"""

import logging
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ensemble_repro.errors import InputError, under_key
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.columns import as_cell, column, object_array
from ensemble_repro.kinds.numeric import Array, tidied
from ensemble_repro.models import Model, Parameter, Points
from ensemble_repro.models.formulas import evaluated
from ensemble_repro.models.points import crossed, joined, split_like
from ensemble_repro.models.timing import Ema
from ensemble_repro.spec.spec import Curve, Grid, Spec, Sweeps
from ensemble_repro.spec.values import Decays, Range, Sweep, as_tuple

log = logging.getLogger(__name__)

# How many values a range has when it does not say.
POINTS_ALONG_CURVE = 201
POINTS_ALONG_MAP = 61
DOTS_IN_RANGE = 11
DOTS_ALONG_MAP = 5
CURVES_IN_RANGE = 5


def values_of(sweep: Sweep, parameter: Parameter, default_count: int) -> Array:
    """Turn a sweep into an array. A range has `default_count` points, unless it says otherwise."""
    if not isinstance(sweep, Range):
        return column(sweep)
    spaced = np.geomspace if sweep.log else np.linspace
    values = spaced(sweep.start, sweep.to, sweep.points or default_count)
    if _is_count(parameter):
        return np.unique(np.rint(values))
    size = values if sweep.log else np.abs(values).max()  # 12 digits of this size are kept
    values = tidied(values, size, tolerance=1e-10)  # so that every processor gives the same digits
    if isinstance(sweep, Decays):  # a range of values such as {ema: 0.9}
        return object_array([Ema(each) for each in values.tolist()])
    return values


def curves_of(spec: Spec) -> list[Curve]:
    return list(spec.listed) or crossed_curves(spec.model, spec.crossed)


def curve_name(curve: Curve, index: int) -> str:
    """Name a curve for a message: by its label, or else by its values, or else by its number."""
    values = ", ".join(f"{name}={as_cell(value)}" for name, value in curve.settings.items())
    return curve.label or values or f"curve {index + 1}"


def crossed_curves(model: Model, sweeps: Sweeps) -> list[Curve]:
    """Make a curve for each combination of values. A sweep of N also gets N = ∞, if that exists."""
    values = {n: values_of(sweeps[n], model.parameters[n], CURVES_IN_RANGE) for n in sweeps}
    if "N" in values and not model.requires_N:
        values["N"] = _with_infinity(values["N"])
    count = math.prod(map(len, values.values()))
    limits.require(count, limits.CURVES, "curves", "use fewer values", "curves")
    return [Curve(row) for row in Points.of(crossed(values)).rows()]


def _with_infinity(sizes: Array) -> Array:
    return sizes if math.inf in sizes else np.append(sizes, math.inf)


def axis_values(spec: Spec, emas_as_numbers: bool = True) -> dict[str, Array]:
    """Return the values along x and any y. With `emas_as_numbers`, {ema: 0.9} becomes 0.9."""
    count = POINTS_ALONG_MAP if spec.is_heat_map else POINTS_ALONG_CURVE
    axes = {}
    for name, sweep in {**spec.x, **spec.y}.items():
        axes[name] = values_of(sweep, spec.model.parameters[name], count)
        if emas_as_numbers and isinstance(sweep, Decays):
            axes[name] = column([each.ema for each in axes[name]])
    return axes


def theory_points(spec: Spec) -> list[Points]:
    """Make the points of each curve of the theory."""
    curves, axes = curves_of(spec), axis_values(spec, emas_as_numbers=False)
    sizes = [len(each) for each in axes.values()]
    rows = math.prod(sizes) * len(curves) * len(spec.observables)
    [x_name] = spec.x
    limits.require(rows, limits.THEORY_ROWS, "rows of theory", "use fewer points", x_name)
    if "N" in axes and not (spec.is_heat_map or spec.model.requires_N):
        axes["N"] = _with_infinity(axes["N"])
    along = crossed(axes)
    lines = [
        evaluated(Points.of(spec.given(curve) | along, curve=index, swept=spec.swept_on(curve)))
        for index, curve in enumerate(curves)
    ]
    if not spec.is_heat_map:
        return lines
    # A map omits impossible teachers. If they fill a row or column, they stay to be refused later.
    is_omitted = _has_impossible_teachers(spec, lines[0]).reshape(sizes)  # [x, y]
    is_corner = not (is_omitted.all(axis=0).any() or is_omitted.all(axis=1).any())
    return [lines[0].take(~is_omitted.ravel())] if is_corner else lines


def _has_impossible_teachers(spec: Spec, points: Points) -> Array:
    """Tell at which points no set of teachers can have the given R_B and q."""
    is_impossible = np.zeros(points.size, dtype=bool)
    for rows, ensemble in spec.model.ensembles(points):
        is_impossible[rows] = ensemble.teachers.out_of_range()
    return is_impossible


def simulated_points(spec: Spec) -> list[Points]:
    """Make a table of points to simulate for each curve and each grid that applies to it."""
    theory_only = [name for name in spec.swept if _has_theory_only_inf(spec, name)]
    tables = _tables(spec, skip_inf_of=["N", *theory_only])
    if not tables:  # then keep the infinite values, so that a later check refuses them by name
        tables = _tables(spec, skip_inf_of=["N"])
    return list(_without_repeats(tables))


def _has_theory_only_inf(spec: Spec, name: str) -> bool:
    """Tell whether a sweep has an inf that only the theory can reach, as t: [1, inf] has."""
    parameter = spec.model.parameters[name]
    may_be_simulated = _is_count(parameter) or parameter.default == math.inf  # K, or ema_time
    return any(map(is_infinite, as_tuple(spec.swept[name]))) and not may_be_simulated


def _is_count(parameter: Parameter) -> bool:
    return parameter.number is not None and parameter.number.whole


def warn_of_curves_without_points(spec: Spec, tables: Iterable[Points]) -> None:
    """Warn of curves with no simulated points."""
    with_points = {points.curve for points in tables}
    names = [
        curve_name(curve, index)
        for index, curve in enumerate(curves_of(spec))
        if index not in with_points and curve.settings.get("N") != math.inf  # that is only theory
    ]
    if names:
        fix = "give a grid under at that applies, with finite values in place of inf"
        log.warning("%s", spec.located("simulation", f"no points for {'; '.join(names)}: {fix}"))


def grid_values(spec: Spec, grid: Grid, name: str) -> Array:
    """Return a grid's values of a parameter: its own, or else those of the spec's sweep."""
    parameter = spec.model.parameters[name]
    if name in grid.sweeps:
        return values_of(grid.sweeps[name], parameter, default_count=DOTS_IN_RANGE)
    sweep = spec.swept[name]
    if name not in spec.crossed and isinstance(sweep, Range):  # an axis gets only a few points
        sweep = replace(sweep, points=DOTS_ALONG_MAP if spec.is_heat_map else DOTS_IN_RANGE)
    return values_of(sweep, parameter, default_count=CURVES_IN_RANGE)


def is_infinite(value: Any) -> bool:
    """Tell whether a value is inf, or is a list, such as `times`, that holds inf."""
    return math.inf in as_tuple(value)


def _tables(spec: Spec, skip_inf_of: Sequence[str]) -> list[Points]:
    """Make the table of each grid on each curve, but skip points where these names are inf."""
    tables, count = [], 0
    for grid in spec.grids:
        for index, curve, values in _values_by_curve(spec, grid):
            count += math.prod(map(len, values.values()))
            with under_key("simulation.at"):
                limits.require(count, limits.SIMULATED_POINTS, "simulated points", "use fewer")
            points = replace(_grid_points(spec, grid, curve, values), curve=index)
            for name in skip_inf_of:
                is_finite = [not is_infinite(each) for each in points.array(name).tolist()]
                points = points.take(np.array(is_finite, dtype=bool))
            if points.size:
                tables.append(_possible_points(spec, grid, evaluated(points)))
    return [points for points in tables if points.size]


def _values_by_curve(spec: Spec, grid: Grid) -> Iterator[tuple[int, Curve, dict[str, Array]]]:
    """Yield each curve that a grid is for: its number, itself, and the values to combine on it.

    With the curves K = 1, 3 and inf, the grid K: [1, 200] picks K = 1, and 200 stands in for inf.
    """
    values = {name: grid_values(spec, grid, name) for name in (*spec.x, *spec.y, *grid.sweeps)}
    picking = [name for name in spec.curves if name in values]  # these pick curves, as K does
    stand_ins = {name: _stand_ins(spec, name, values[name]) for name in picking}
    for index, curve in enumerate(curves_of(spec)):
        finite = [name for name in picking if name not in spec.needing_stand_ins(curve)]
        if all(spec.given(curve).get(name) in values[name].tolist() for name in finite):
            on_curve = values | stand_ins  # the finite ones are left out, as the curve has them
            yield index, curve, {name: on_curve[name] for name in on_curve if name not in finite}


def _stand_ins(spec: Spec, name: str, values: Array) -> Array:
    """Return a grid's values that no curve has. They stand in for inf, so a curve must have inf."""
    curves = curves_of(spec)
    finite_curves = [curve for curve in curves if name not in spec.needing_stand_ins(curve)]
    on_curves = {spec.given(curve).get(name) for curve in finite_curves}
    stand_ins = [each for each in values.tolist() if each not in on_curves]
    if stand_ins and len(finite_curves) == len(curves):
        raise InputError("has a value that no curve has; add it under curves", name)
    return column(stand_ins)


def _grid_points(spec: Spec, grid: Grid, curve: Curve, values: Mapping[str, Array]) -> Points:
    """Make a point for each combination of the `values`, and take the rest from the curve."""
    assert spec.simulation
    for name, sweep in {**spec.x, **spec.y}.items():
        if isinstance(sweep, Decays) and not all(isinstance(each, Ema) for each in values[name]):
            raise InputError("must be EMAs on an axis of decays, as in {ema: [0.5, 0.9]}", name)
    columns = crossed(values)
    # Which defaults apply depends on the axes too: with t_end along x, there is no dt.
    given = spec.given(curve) | {name: columns[name] for name in (*spec.x, *spec.y)}
    if not spec.model.requires_N:
        given["N"] = curve.settings.get("N", spec.simulation.N)
    varied = [name for name in values if len(values[name]) > 1]
    swept = tuple(dict.fromkeys([*spec.swept_on(curve), *varied]))
    points = Points.of(spec.model.changed(given, columns), swept=swept)
    return points.with_extras(runs=grid.runs or spec.simulation.runs)


def _possible_points(spec: Spec, grid: Grid, points: Points) -> Points:
    """Keep the points that can be simulated. A map's default points avoid impossible teachers."""
    is_kept = can_be_simulated(spec.model, points)
    user_chose_points = all(name in grid.sweeps for name in (*spec.x, *spec.y))
    if spec.is_heat_map and not user_chose_points:
        has_teachers = ~_has_impossible_teachers(spec, points)
        if has_teachers.any():  # else keep them all, so that a later check says what is wrong
            is_kept &= has_teachers
    return points.take(is_kept)


def _without_repeats(tables: Sequence[Points]) -> Iterator[Points]:
    """Yield the tables curve by curve, without the points that an earlier grid gave that curve."""
    for curve in sorted({points.curve for points in tables}):
        on_curve = [points for points in tables if points.curve == curve]
        whole = joined(on_curve)
        is_new = whole.repeats(whole.keys()) == 0
        for points, mask in zip(on_curve, split_like(is_new, on_curve), strict=True):
            if mask.any():
                yield points.take(mask)


def can_be_simulated(model: Model, points: Points) -> Array:
    """Tell which points can be simulated. K = inf cannot, except as a running average in time."""
    is_possible = np.ones(points.size, dtype=bool)
    counts = [each.name for each in model.parameter_list if _is_count(each)]
    is_infinite_count = [np.isinf(points.numbers(name)) for name in counts]
    # An ensemble gives one answer for all its rows, so keep finite and infinite counts apart.
    for rows, group in points.groupby(is_infinite_count):
        for rows_in_group, ensemble in model.ensembles(group):
            is_possible[rows[rows_in_group]] = ensemble.can_be_simulated
    return is_possible
