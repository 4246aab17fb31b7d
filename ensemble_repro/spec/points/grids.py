"""The points to simulate, from the grids under `simulation.at`."""

import logging
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.columns import cell, column
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.models import Points
from ensemble_repro.models.formulas import resolved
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
from ensemble_repro.spec.values import Decays, Range, Sweep, several

log = logging.getLogger(__name__)


def simulated_points(spec: Spec) -> list[Points]:
    """Make the points of each curve in turn, with a table from each grid that applies to it.

    Infinite counts and swept infinite values are limits of the theory, and have no points, but
    for a running average. If that leaves nothing, infinite times are left in, to be refused.
    """
    if not spec.simulation:
        return []
    limits_of_theory = {
        name
        for name, sweep in spec.swept.items()
        if any(map(is_infinite, several(sweep)))
        and name not in count_names(spec.model)
        and spec.model.parameters[name].default != math.inf  # as for ema_time, the usual case
    }
    found = list(_simulated(spec, spec.simulation, {"N", *limits_of_theory}))
    return found or list(_simulated(spec, spec.simulation, {"N"}))


def warn_of_curves_without_points(spec: Spec, tables: Iterable[Points]) -> None:
    """Name the curves that have none of these simulated points. A bundled spec means it so."""
    if not spec.simulation or (spec.is_bundled and not spec.changes):
        return
    with_points = {points.curve for points in tables}
    names = []
    for index, (settings, label, _) in enumerate(curves_of(spec)):
        if index not in with_points and settings.get("N") != math.inf:  # that is the theory itself
            values = ", ".join(f"{name}={cell(value)}" for name, value in settings.items())
            names.append(label or values or f"curve {index + 1}")
    if names:
        mend = "give a grid under at that applies, with finite values in place of inf"
        log.warning("%s", spec.located("simulation", f"no points for {'; '.join(names)}: {mend}"))


def default_values(spec: Spec, name: str, sweep: Sweep) -> Array:
    """Return the values of a swept parameter that a grid takes unless it names others."""
    if name not in spec.crossed and isinstance(sweep, Range):
        sweep = replace(sweep, points=ACROSS_CURVES if spec.y else SIMULATED)
    return values_of(sweep, spec.model.parameters[name], ACROSS_CURVES)


def is_infinite(value: Any) -> bool:
    """Tell whether a value is inf, or is a list, such as `times`, that holds inf."""
    return math.inf in several(value)


def _simulated(spec: Spec, simulation: SimulationSpec, finite: set[str]) -> Iterator[Points]:
    """Yield the points that are finite in all of the parameters `finite`."""
    curves, total, plans = curves_of(spec), 0, []
    for grid in simulation.at:  # all are counted before any is expanded
        plans.append(_plan(spec, grid, curves))
        total += sum(math.prod(map(len, values.values())) for values in plans[-1] if values)
        limits.require(
            total, limits.SIMULATED_POINTS, "simulated points", "use fewer", "simulation.at"
        )
    for index, curve in enumerate(curves):
        given = spec.given(curve)
        if not spec.model.needs_size:
            given["N"] = curve.settings.get("N", simulation.N)
        tables = []
        for grid, plan in zip(simulation.at, plans, strict=True):
            if plan[index]:
                points = _grid_points(spec, grid, on_curve(spec, index, given), plan[index], finite)
                tables.append(points.with_extras(runs=grid.runs or simulation.runs))
        yield from _without_repeats([points for points in tables if points.size])


def _plan(spec: Spec, grid: Grid, curves: Sequence[Curve]) -> list[dict[str, Array]]:
    """List the values to combine for each curve, or none if the grid does not apply to it."""
    axes = {**spec.x, **spec.y}
    values = {name: default_values(spec, name, sweep) for name, sweep in axes.items()}
    values |= all_values(spec.model, grid.sweeps, SIMULATED)
    for name in axes:
        if isinstance(axes[name], Decays) and not all(isinstance(v, Ema) for v in values[name]):
            raise InputError("must be EMAs on an axis of decays, as in {ema: [0.5, 0.9]}", name)
    # The grid may name parameters that tell curves apart. A value that a curve has picks that
    # curve, and the others stand in where a listed curve has inf.
    listed = {name: set(values[name].tolist()) for name in spec.curves if name in values}
    stand_ins = {name: _stand_ins(spec, curves, name, values[name]) for name in listed}
    plan: list[dict[str, Array]] = []
    for curve in curves:
        given = spec.given(curve)
        picking = listed.keys() - spec.needing_stand_ins(curve)
        is_picked = all(given.get(name) in listed[name] for name in picking)
        to_combine = {n: each for n, each in (values | stand_ins).items() if n not in picking}
        has_points = all(len(each) > 0 for each in to_combine.values())
        plan.append(to_combine if is_picked and has_points else {})
    return plan


def _stand_ins(spec: Spec, curves: Sequence[Curve], name: str, values: Array) -> Array:
    """Return the values of a grid that no curve has, and refuse them if no curve needs one."""
    with_own_value = [curve for curve in curves if name not in spec.needing_stand_ins(curve)]
    on_curves = {spec.given(curve).get(name) for curve in with_own_value}
    others = [each for each in values.tolist() if each not in on_curves]
    if others and len(with_own_value) == len(curves):
        raise InputError("has a value that no curve has; add it under curves", name)
    return column(others)


def _grid_points(
    spec: Spec, grid: Grid, curve: Points, values: Mapping[str, Array], finite: set[str]
) -> Points:
    """Make one grid's points on a curve, which is given as its one row of shared values."""
    columns, axes = crossed(values), (*spec.x, *spec.y)
    along = {name: columns[name] for name in axes}
    typed = on_curve(spec, curve.curve, spec.model.changed({**curve, **along}, columns))
    varied = (name for name in values if len(values[name]) > 1)
    typed = replace(typed, swept=tuple(dict.fromkeys([*typed.swept, *varied])))
    typed = typed.take(_is_finite(typed, finite))
    if not typed.size:
        return typed
    points = resolved(typed)
    points = points.take(_is_finite(points, finite))
    if not points.size:
        return points
    is_kept = can_be_simulated(spec.model, points)
    if spec.y and not all(name in grid.sweeps for name in axes):  # the map chose these points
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
    """Leave a point that several grids give to the first of them."""
    if not tables:
        return
    whole = joined(tables)
    is_new = whole.repeats(whole.keys()) == 0
    for points, own in zip(tables, split_like(is_new, tables), strict=True):
        if own.any():
            yield points.take(own)
