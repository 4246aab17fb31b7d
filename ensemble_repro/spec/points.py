"""The values of a spec's sweeps, and the points of its theory curves."""

import math
from collections.abc import Mapping
from itertools import product
from typing import NamedTuple

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array, tidied
from ensemble_repro.models import Model, Parameter, Point
from ensemble_repro.models.point_columns import column, objects, select, size_of
from ensemble_repro.models.timing import Ema
from ensemble_repro.spec.parameter_formulas import resolved
from ensemble_repro.spec.schema import Decays, Range
from ensemble_repro.spec.spec import Curve, Spec, Sweep, Sweeps

# How many values a range has when it does not say.
ALONG_CURVE, ALONG_MAP, SIMULATED, ACROSS_CURVES = 201, 61, 11, 5


class Block(NamedTuple):
    """Points of one curve that have the same parameters, with arrays for those that vary."""

    curve: Curve
    asked: Point  # with the formulas
    points: Point  # with their values
    runs: int = 0  # of a simulation

    @property
    def size(self) -> int:
        return size_of(self.points)

    def only(self, rows: Array) -> "Block":
        if rows.all():
            return self
        return self._replace(asked=_selected(self.asked, rows), points=_selected(self.points, rows))


def _selected(points: Point, rows: Array) -> Point:
    """A column that is left with only numbers holds floats."""
    return {
        name: column(value.tolist()) if getattr(value, "dtype", None) == np.object_ else value
        for name, value in select(points, rows).items()
    }


def values_of(sweep: Sweep, parameter: Parameter, usual: int) -> Array:
    if not isinstance(sweep, Range):
        return column(sweep)
    numbers = _numbers(sweep, parameter, usual)
    if isinstance(sweep, Decays):
        return objects([Ema.model_construct(ema=each) for each in numbers.tolist()])
    return numbers


def _numbers(sweep: Range, parameter: Parameter, usual: int) -> Array:
    ends = sweep.start, sweep.to
    for end in ends:
        parameter.read({"ema": end} if isinstance(sweep, Decays) else end)
    if sweep.start == sweep.to:
        raise InputError(
            "the range starts where it ends; give one value, or two ends", parameter.name
        )
    if sweep.log and min(ends) <= 0:
        raise InputError("a log range needs both ends above 0", parameter.name)
    values = (np.geomspace if sweep.log else np.linspace)(*ends, sweep.points or usual)
    if parameter.number and parameter.number.whole:
        return np.unique(np.rint(values))
    # Tidy values also hide the differences between processors.
    return tidied(values, values if sweep.log else np.abs(values).max(), 1e-10)


def all_values(model: Model, sweeps: Sweeps, usual: int) -> dict[str, Array]:
    return {name: values_of(sweep, model.parameters[name], usual) for name, sweep in sweeps.items()}


def combinations(values: Mapping[str, Array]) -> dict[str, Array]:
    """A column for each name, with a row for each combination. The last name varies fastest."""
    places = np.meshgrid(*(np.arange(len(each)) for each in values.values()), indexing="ij")
    return {name: values[name][at.ravel()] for name, at in zip(values, places, strict=True)}


def curves_of(spec: Spec) -> list[Curve]:
    """Each curve's own values. A family of sizes N always includes the theory's, N = ∞."""
    values = all_values(spec.model, spec.crossed, ACROSS_CURVES)
    if "N" in values:
        values["N"] = _with_infinity(values["N"])
    count = len(spec.listed) or math.prod(map(len, values.values()))
    limits.require(count, limits.CURVES, "curves", "use fewer values", "curves")
    crossed = product(*(each.tolist() for each in values.values()))
    return list(spec.listed) or [Curve(dict(zip(values, each, strict=True))) for each in crossed]


def _with_infinity(sizes: Array) -> Array:
    return sizes if math.inf in sizes else np.append(sizes, math.inf)


def axis_values(spec: Spec) -> dict[str, Array]:
    """The values along x and, on a map, along y. A range of EMAs gives their decays."""
    usual = ALONG_MAP if spec.y else ALONG_CURVE
    return {
        name: _numbers(sweep, spec.model.parameters[name], usual)
        if isinstance(sweep, Range)
        else column(sweep)
        for name, sweep in {**spec.x, **spec.y}.items()
    }


def theory_blocks(spec: Spec) -> list[Block]:
    """One for each curve."""
    curves, sizes = curves_of(spec), [len(each) for each in axis_values(spec).values()]
    rows = math.prod(sizes) * len(curves) * len(spec.observables)
    limits.require(rows, limits.THEORY_ROWS, "rows of theory", "use fewer points", *spec.x)
    for name, sweep in spec.swept.items():
        if isinstance(sweep, Decays):  # each is an object of its own
            limits.require(sweep.points or 0, limits.DECAYS, "decays", "use fewer points", name)
    axes = all_values(spec.model, {**spec.x, **spec.y}, ALONG_MAP if spec.y else ALONG_CURVE)
    if "N" in axes and not spec.y:
        axes["N"] = _with_infinity(axes["N"])
    along, blocks = combinations(axes), []
    for curve in curves:
        asked = spec.given(curve) | along
        blocks.append(Block(curve, asked, resolved(spec.model, asked)))
    if not spec.y:
        return blocks
    # A whole impossible row or column is a wrong range, and is left in to be refused.
    wrong = impossible(spec, blocks[0]).reshape(sizes)
    is_corner = not (wrong.all(axis=0).any() or wrong.all(axis=1).any())
    return [blocks[0].only(~wrong.ravel())] if is_corner else blocks


def impossible(spec: Spec, block: Block) -> Array:
    """A map over R_B and q must cross the edge of what teachers can be, and is blank beyond it."""
    wrong = np.zeros(block.size, dtype=bool)
    for rows, group in spec.model.groups(block.points):
        wrong[rows] = spec.model.build(group).teachers.out_of_range()
    return wrong


def plotted(spec: Spec, block: Block) -> Point:
    """Where the plotted theory passes a block's points: at t = inf, say, for those at t = 20."""
    return spec.given(block.curve) | {name: block.points[name] for name in (*spec.x, *spec.y)}
