"""The points to simulate, from the grids under `simulation.at`.

A grid gives values for some parameters, and its points are all their combinations. A "stand-in"
is a finite value that is simulated in place of inf, such as K = 200 on the curve K = inf.
"""

import logging
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.columns import as_cell, column
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.models import Model, Points
from ensemble_repro.models.formulas import evaluated
from ensemble_repro.models.points import crossed, joined, split_like
from ensemble_repro.models.timing import Ema
from ensemble_repro.spec.points.sweeps import (
    ACROSS_CURVES,
    SIMULATED,
    all_values,
    curves_of,
    impossible,
    values_of,
)
from ensemble_repro.spec.spec import Curve, Grid, Spec
from ensemble_repro.spec.values import Decays, Range, as_tuple

log = logging.getLogger(__name__)

DOTS_ALONG_MAP = 5


def simulated_points(spec: Spec) -> list[Points]:
    """Make a table of points for each curve and each grid that applies to it."""
    # In a sweep such as t: [1, inf], the inf gets a curve of the theory and no points.
    theory_only = [name for name in spec.swept if _sweeps_unreachable_inf(spec, name)]
    tables = _tables(spec, must_be_finite={"N", *theory_only})
    # If nothing is left, keep the infinite values, so that a later check refuses them by name.
    return tables or _tables(spec, must_be_finite={"N"})


def _sweeps_unreachable_inf(spec: Spec, name: str) -> bool:
    """Tell whether a sweep has an inf that no run can have. K = inf and ema_time = inf may do."""
    may_be_inf = name in count_names(spec.model) or spec.model.parameters[name].default == math.inf
    return not may_be_inf and any(map(is_infinite, as_tuple(spec.swept[name])))


def warn_of_curves_without_points(spec: Spec, tables: Iterable[Points]) -> None:
    """Warn of curves with no simulated points."""
    with_points = {points.curve for points in tables}
    names = []
    for index, (settings, label, _) in enumerate(curves_of(spec)):
        if index not in with_points and settings.get("N") != math.inf:  # N = inf is only theory
            values = ", ".join(f"{name}={as_cell(value)}" for name, value in settings.items())
            names.append(label or values or f"curve {index + 1}")
    if names:
        fix = "give a grid under at that applies, with finite values in place of inf"
        log.warning("%s", spec.located("simulation", f"no points for {'; '.join(names)}: {fix}"))


def default_values(spec: Spec, name: str) -> Array:
    """Return the values of a swept parameter that a grid takes unless it names others."""
    sweep, parameter = spec.swept[name], spec.model.parameters[name]
    if name not in spec.crossed and isinstance(sweep, Range):  # an axis gets only a few points
        sweep = replace(sweep, points=DOTS_ALONG_MAP if spec.is_heat_map else SIMULATED)
    return values_of(sweep, parameter, default_count=ACROSS_CURVES)


def is_infinite(value: Any) -> bool:
    """Tell whether a value is inf, or is a list, such as `times`, that holds inf."""
    return math.inf in as_tuple(value)


def _tables(spec: Spec, must_be_finite: set[str]) -> list[Points]:
    """Make the table of each curve and grid, without the points where one of these names is inf."""
    curves, count = curves_of(spec), 0
    by_curve: list[list[Points]] = [[] for _ in curves]
    for grid in spec.grids:
        for index, values in _values_by_curve(spec, grid, curves):
            count += math.prod(map(len, values.values()))
            limit = limits.SIMULATED_POINTS
            limits.require(count, limit, "simulated points", "use fewer", "simulation.at")
            points = _without_inf(_combined(spec, grid, curves, index, values), must_be_finite)
            if points.size:  # formulas may give inf too
                points = _without_inf(evaluated(points), must_be_finite)
            if points.size:
                by_curve[index].append(_possible(spec, grid, points))
    return [points for tables in by_curve for points in _without_repeats(tables)]


def _values_by_curve(
    spec: Spec, grid: Grid, curves: Sequence[Curve]
) -> Iterator[tuple[int, dict[str, Array]]]:
    """Yield the number of each curve that a grid is for, with the values to combine on it.

    With the curves K = 1, 3 and inf, the grid K: [1, 200] picks K = 1, and 200 stands in for inf.
    """
    values = {name: default_values(spec, name) for name in (*spec.x, *spec.y)}
    values |= all_values(spec.model, grid.sweeps, SIMULATED)
    for name, sweep in {**spec.x, **spec.y}.items():
        if isinstance(sweep, Decays) and not all(isinstance(each, Ema) for each in values[name]):
            raise InputError("must be EMAs on an axis of decays, as in {ema: [0.5, 0.9]}", name)
    stand_ins = {n: _stand_ins(spec, curves, n, values[n]) for n in spec.curves if n in values}
    for index, curve in enumerate(curves):
        on_this_curve, is_picked = dict(values), True
        for name in stand_ins:
            if name in spec.needing_stand_ins(curve):
                on_this_curve[name] = stand_ins[name]
            else:  # the curve keeps its own value, which the grid must have
                is_picked &= spec.given(curve).get(name) in on_this_curve.pop(name).tolist()
        if is_picked:
            yield index, on_this_curve


def _stand_ins(spec: Spec, curves: Sequence[Curve], name: str, values: Array) -> Array:
    """Return the values of a grid that no curve has, and refuse them if no curve needs one."""
    finite_curves = [curve for curve in curves if name not in spec.needing_stand_ins(curve)]
    on_curves = {spec.given(curve).get(name) for curve in finite_curves}
    stand_ins = [each for each in values.tolist() if each not in on_curves]
    if stand_ins and len(finite_curves) == len(curves):
        raise InputError("has a value that no curve has; add it under curves", name)
    return column(stand_ins)


def _combined(
    spec: Spec, grid: Grid, curves: Sequence[Curve], index: int, values: Mapping[str, Array]
) -> Points:
    """Make a point for each combination of the `values`, and take the rest from the curve."""
    assert spec.simulation
    columns = crossed(values)
    # Which defaults apply depends on the axes too: with t_end along x, there is no dt.
    given = spec.given(curves[index]) | {name: columns[name] for name in (*spec.x, *spec.y)}
    if not spec.model.requires_N:
        given["N"] = curves[index].settings.get("N", spec.simulation.N)
    varied = [name for name in values if len(values[name]) > 1]
    swept = tuple(dict.fromkeys([*spec.swept, *varied]))
    points = Points.of(spec.model.changed(given, columns), curve=index, swept=swept)
    return points.with_extras(runs=grid.runs or spec.simulation.runs)


def _without_inf(points: Points, names: set[str]) -> Points:
    """Drop the points at which any of these parameters is inf."""
    is_finite = np.ones(points.size, dtype=bool)
    for name in names & points.keys():
        is_finite[[is_infinite(each) for each in points.array(name).tolist()]] = False
    return points.take(is_finite)


def _possible(spec: Spec, grid: Grid, points: Points) -> Points:
    """Keep the points that a run can have. A map's own dots also avoid its blank corner."""
    is_kept = can_be_simulated(spec.model, points)
    is_asked_for = all(name in grid.sweeps for name in (*spec.x, *spec.y))
    if spec.is_heat_map and not is_asked_for:
        has_teachers = is_kept & ~impossible(spec, points)
        if has_teachers.any():  # or else keep them all, so that a later check says what is wrong
            is_kept = has_teachers
    return points.take(is_kept)


def _without_repeats(tables: Sequence[Points]) -> Iterator[Points]:
    """Drop each point that an earlier row or table already has, and any table left empty."""
    tables = [points for points in tables if points.size]
    if not tables:
        return
    whole = joined(tables)
    is_new = whole.repeats(whole.keys()) == 0
    for points, is_new_here in zip(tables, split_like(is_new, tables), strict=True):
        if is_new_here.any():
            yield points.take(is_new_here)


def can_be_simulated(model: Model, points: Points) -> Array:
    """Tell which points have finite counts, or brothers whose mean is a running average."""
    is_possible = np.ones(points.size, dtype=bool)
    is_infinite_count = [np.isinf(points.numbers(name)) for name in count_names(model)]
    if not np.any(is_infinite_count):
        return is_possible
    for rows, group in points.groupby(is_infinite_count):
        for rows_in_group, ensemble in model.ensembles(group):
            is_possible[rows[rows_in_group]] = ensemble.can_be_simulated
    return is_possible


def count_names(model: Model) -> list[str]:
    """List the parameters that count teachers, students, brothers or the like."""
    whole = (each.name for each in model.parameter_list if each.number and not each.is_real)
    return [name for name in whole if name != "N"]
