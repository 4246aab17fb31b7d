"""The points to simulate, from the grids under `simulation.at`."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.models import Point
from ensemble_repro.models.point_columns import column, select, size_of, unstack
from ensemble_repro.models.timing import Ema
from ensemble_repro.spec.parameter_formulas import changed, resolved
from ensemble_repro.spec.points import (
    ACROSS_CURVES,
    SIMULATED,
    Block,
    all_values,
    combinations,
    curves_of,
    impossible,
    values_of,
)
from ensemble_repro.spec.schema import Decays, Range, several
from ensemble_repro.spec.spec import Curve, Grid, SimulationSpec, Spec, Sweep


class SimulatedCurve(NamedTuple):
    blocks: list[Block]  # one from each grid that applies

    @property
    def points(self) -> list[Point]:
        return [point for block in self.blocks for point in unstack(block.points)]

    @property
    def runs(self) -> list[int]:
        return [runs for block in self.blocks for runs in repeat(block.runs, block.size)]


def simulated_curves(spec: Spec, simulation: SimulationSpec) -> list[SimulatedCurve]:
    """Infinite counts and swept infinite values are limits of the theory, and have no points.

    If that leaves nothing, infinite times are left in, to be refused.
    """
    counts = {each.name for each in spec.model.parameter_list if each.number and each.number.whole}
    endless = {name for name, sweep in spec.swept.items() if any(map(is_infinite, several(sweep)))}
    found = list(_simulated(spec, simulation, counts | endless))
    return found or list(_simulated(spec, simulation, counts))


def default_values(spec: Spec, name: str, sweep: Sweep) -> Array:
    """The values of a swept parameter that a grid takes unless it names others."""
    if name not in spec.crossed and isinstance(sweep, Range):
        sweep = sweep.model_copy(update={"points": ACROSS_CURVES if spec.y else SIMULATED})
    return values_of(sweep, spec.model.parameters[name], ACROSS_CURVES)


def is_infinite(value: Any) -> bool:
    """Also of a list, such as `times`, that has an infinite entry."""
    return math.inf in several(value)


def _simulated(
    spec: Spec, simulation: SimulationSpec, finite: set[str]
) -> Iterator[SimulatedCurve]:
    curves, total, plans = curves_of(spec), 0, []
    for grid in simulation.at:  # all are counted before any is expanded
        plans.append(_plan(spec, grid, curves))
        total += sum(math.prod(map(len, values.values())) for values in plans[-1] if values)
        limits.require(
            total, limits.SIMULATED_POINTS, "simulated points", "use fewer", "simulation.at"
        )
    for curve, *planned in zip(curves, *plans, strict=True):
        blocks = []
        for grid, values in zip(simulation.at, planned, strict=True):
            if values and (block := _block(spec, simulation, curve, grid, values, finite)):
                blocks.append(block)
        if blocks := [block for block in _distinct(blocks) if block.size]:
            yield SimulatedCurve(blocks)


def _plan(spec: Spec, grid: Grid, curves: Sequence[Curve]) -> list[dict[str, Array]]:
    """For each curve, the values to combine; none if the grid does not apply to it."""
    axes = {**spec.x, **spec.y}
    values = {name: default_values(spec, name, sweep) for name, sweep in axes.items()}
    values |= all_values(spec.model, grid.sweeps, SIMULATED)
    for name in axes:
        if isinstance(axes[name], Decays) and not all(isinstance(v, Ema) for v in values[name]):
            raise InputError("must be EMAs on an axis of decays, as in {ema: [0.5, 0.9]}", name)
    named = {name: set(values[name].tolist()) for name in spec.curves if name in values}
    # A value that a curve has picks that curve. The others stand in where a curve is left open.
    stand_ins = {}
    for name in named:
        had = {spec.given(curve).get(name) for curve in curves if name not in spec.left_open(curve)}
        stand_ins[name] = column([each for each in values[name].tolist() if each not in had])
        if len(stand_ins[name]) and not any(name in spec.left_open(curve) for curve in curves):
            raise InputError("has a value that no curve has; add it under curves", name)
    plan = []
    for curve in curves:
        given, own = spec.given(curve), named.keys() - spec.left_open(curve)
        free = {name: each for name, each in (values | stand_ins).items() if name not in own}
        applies = all(given.get(name) in named[name] for name in own)
        plan.append(free if applies and all(map(len, free.values())) else {})
    return plan


def _block(
    spec: Spec,
    simulation: SimulationSpec,
    curve: Curve,
    grid: Grid,
    values: Mapping[str, Array],
    finite: set[str],
) -> Block | None:
    columns, axes = combinations(values), (*spec.x, *spec.y)
    given = spec.given(curve) | {"N": curve.settings.get("N", simulation.N)}
    asked = changed(spec.model, given | {name: columns[name] for name in axes}, columns)
    asked = select(asked, _finite(asked, finite))
    if not size_of(asked):
        return None
    block = Block(curve, asked, resolved(spec.model, asked), grid.runs or simulation.runs)
    kept = _finite(block.points, finite)
    if spec.y and not all(name in grid.sweeps for name in axes):  # the map chose these points
        possible = kept & ~impossible(spec, block)
        kept = possible if possible.any() else kept
    return block.only(kept)


def _finite(points: Point, names: set[str]) -> Array:
    """Which points are finite in all of these parameters."""
    kept = np.ones(size_of(points), dtype=bool)
    for value in (points[name] for name in names & points.keys()):
        if not isinstance(value, np.ndarray):
            kept &= not is_infinite(value)
        elif value.dtype == object:
            kept &= [not is_infinite(each) for each in value]
        else:
            kept &= value < math.inf
    return kept


def _distinct(blocks: Sequence[Block]) -> Iterator[Block]:
    """A point that several grids give belongs to the first."""
    varied = {n for each in blocks for n, v in each.points.items() if isinstance(v, np.ndarray)}
    seen: set[tuple[Any, ...]] = set()
    for block in blocks:
        columns = (
            value.tolist() if isinstance(value, np.ndarray) else repeat(value, block.size)
            for value in map(block.points.get, varied)
        )
        is_new = np.zeros(block.size, dtype=bool)
        for row, key in enumerate(zip(*columns, strict=True)):
            is_new[row] = key not in seen
            seen.add(key)
        yield block.only(is_new)
