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

from ensemble_repro.errors import InputError, under_key
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.columns import as_cell, column
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.models import Points
from ensemble_repro.models.formulas import evaluated
from ensemble_repro.models.points import crossed, joined, split_like
from ensemble_repro.models.timing import Ema
from ensemble_repro.spec.points.sweeps import (
    ACROSS_CURVES,
    SIMULATED,
    all_values,
    curves_of,
    impossible,
    on_curve,
    values_of,
)
from ensemble_repro.spec.points.validation import can_be_simulated, count_names
from ensemble_repro.spec.spec import Curve, Grid, SimulationSpec, Spec
from ensemble_repro.spec.values import Decays, Range, Sweep, as_tuple

log = logging.getLogger(__name__)


def simulated_points(spec: Spec) -> list[Points]:
    """Make a table of points for each curve and each grid that applies to it."""
    if not spec.simulation:
        return []
    theory_only_at_inf = {  # such as t, in a sweep that includes inf
        name
        for name, sweep in spec.swept.items()
        if any(map(is_infinite, as_tuple(sweep)))
        and name not in count_names(spec.model)  # `can_be_simulated` judges those
        and spec.model.parameters[name].default != math.inf  # ema_time = inf can be simulated
    }
    found = list(_simulated(spec, spec.simulation, finite={"N", *theory_only_at_inf}))
    # If nothing is left, keep the infinite values, so that a later check refuses them by name.
    return found or list(_simulated(spec, spec.simulation, finite={"N"}))


def warn_of_curves_without_points(spec: Spec, tables: Iterable[Points]) -> None:
    """Warn of curves with no simulated points, unless an unchanged bundled spec intends that."""
    if not spec.simulation or (spec.is_bundled and not spec.changes):
        return
    with_points = {points.curve for points in tables}
    names = []
    for index, (settings, label, _) in enumerate(curves_of(spec)):
        if index not in with_points and settings.get("N") != math.inf:  # N = inf is only theory
            values = ", ".join(f"{name}={as_cell(value)}" for name, value in settings.items())
            names.append(label or values or f"curve {index + 1}")
    if names:
        fix = "give a grid under at that applies, with finite values in place of inf"
        log.warning("%s", spec.located("simulation", f"no points for {'; '.join(names)}: {fix}"))


def default_values(spec: Spec, name: str, sweep: Sweep) -> Array:
    """Return the values of a swept parameter that a grid takes unless it names others."""
    if name not in spec.crossed and isinstance(sweep, Range):  # an axis gets only a few points
        sweep = replace(sweep, points=ACROSS_CURVES if spec.is_heat_map else SIMULATED)
    return values_of(sweep, spec.model.parameters[name], ACROSS_CURVES)


def is_infinite(value: Any) -> bool:
    """Tell whether a value is inf, or is a list, such as `times`, that holds inf."""
    return math.inf in as_tuple(value)


def _simulated(spec: Spec, simulation: SimulationSpec, finite: set[str]) -> Iterator[Points]:
    """Yield the table of each curve and grid, without points where a name in `finite` is inf."""
    curves = curves_of(spec)
    plans, total = [], 0  # plans[grid][curve] has the values to combine, by parameter
    for grid in simulation.at:  # all are counted before any is expanded
        plans.append(_values_by_curve(spec, grid, curves))
        for values in filter(None, plans[-1]):
            total += math.prod(len(each) for each in values.values())
        with under_key("simulation.at"):
            limits.require(total, limits.SIMULATED_POINTS, "simulated points", "use fewer")
    for index, curve in enumerate(curves):
        given = spec.given(curve)
        if not spec.model.requires_N:
            given["N"] = curve.settings.get("N", simulation.N)
        tables = []
        for grid, plan in zip(simulation.at, plans, strict=True):
            if plan[index]:
                points = _grid_points(spec, grid, on_curve(spec, index, given), plan[index], finite)
                tables.append(points.with_extras(runs=grid.runs or simulation.runs))
        yield from _without_repeats([points for points in tables if points.size])


def _values_by_curve(spec: Spec, grid: Grid, curves: Sequence[Curve]) -> list[dict[str, Array]]:
    """For each curve, give the grid's values by parameter, or {} if the grid is not for it."""
    axes = {**spec.x, **spec.y}
    values = {name: default_values(spec, name, sweep) for name, sweep in axes.items()}
    values |= all_values(spec.model, grid.sweeps, SIMULATED)
    for name in axes:
        if isinstance(axes[name], Decays) and not all(isinstance(v, Ema) for v in values[name]):
            raise InputError("must be EMAs on an axis of decays, as in {ema: [0.5, 0.9]}", name)
    # With curves K = 1, 3 and inf, the grid K: [1, 200] picks K = 1, and 200 stands in for inf.
    selectors = {name: set(values[name].tolist()) for name in spec.curves if name in values}
    stand_ins = {name: _stand_ins(spec, curves, name, values[name]) for name in selectors}
    by_curve: list[dict[str, Array]] = []
    for curve in curves:
        given = spec.given(curve)
        must_match = selectors.keys() - spec.needing_stand_ins(curve)
        is_picked = all(given.get(name) in selectors[name] for name in must_match)
        to_combine = {n: each for n, each in (values | stand_ins).items() if n not in must_match}
        has_points = all(len(each) > 0 for each in to_combine.values())
        by_curve.append(to_combine if is_picked and has_points else {})
    return by_curve


def _stand_ins(spec: Spec, curves: Sequence[Curve], name: str, values: Array) -> Array:
    """Return the values of a grid that no curve has, and refuse them if no curve needs one."""
    finite_curves = [curve for curve in curves if name not in spec.needing_stand_ins(curve)]
    on_curves = {spec.given(curve).get(name) for curve in finite_curves}
    stand_ins = [each for each in values.tolist() if each not in on_curves]
    if stand_ins and len(finite_curves) == len(curves):
        raise InputError("has a value that no curve has; add it under curves", name)
    return column(stand_ins)


def _grid_points(
    spec: Spec, grid: Grid, curve: Points, values: Mapping[str, Array], finite: set[str]
) -> Points:
    """Combine the `values` on a curve (a one-row table), and keep what can be simulated."""
    columns = crossed(values)
    axes = (*spec.x, *spec.y)
    along = {name: columns[name] for name in axes}
    typed = on_curve(spec, curve.curve, spec.model.changed({**curve, **along}, columns))
    varied = (name for name in values if len(values[name]) > 1)
    typed = replace(typed, swept=tuple(dict.fromkeys([*typed.swept, *varied])))
    typed = typed.take(_is_finite(typed, finite))
    if not typed.size:
        return typed
    points = evaluated(typed)  # works out the formulas, which may give inf too
    points = points.take(_is_finite(points, finite))
    if not points.size:
        return points
    is_kept = can_be_simulated(spec.model, points)
    # On a map, skip the points without possible teachers, unless the user's grid asked for them.
    if spec.is_heat_map and not all(name in grid.sweeps for name in axes):
        is_possible = is_kept & ~impossible(spec, points)
        is_kept = is_possible if is_possible.any() else is_kept
    return points.take(is_kept)


def _is_finite(points: Points, names: set[str]) -> Array:
    """Tell which points are finite in all of these parameters."""
    is_finite = np.ones(points.size, dtype=bool)
    for name in names & points.keys():
        is_finite &= [not is_infinite(each) for each in points.array(name).tolist()]
    return is_finite


def _without_repeats(tables: Sequence[Points]) -> Iterator[Points]:
    """Drop each point that an earlier row or table already has, and any table left empty."""
    if not tables:
        return
    whole = joined(tables)
    is_new = whole.repeats(whole.keys()) == 0
    for points, is_new_here in zip(tables, split_like(is_new, tables), strict=True):
        if is_new_here.any():
            yield points.take(is_new_here)
