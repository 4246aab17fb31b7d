"""The values of a spec's sweeps, and the points of its theory curves."""

import math
from itertools import product

import numpy as np

from ensemble_repro.kinds import limits
from ensemble_repro.kinds.columns import column, objects
from ensemble_repro.kinds.numeric import Array, tidied
from ensemble_repro.models import Model, Parameter, Point, Points
from ensemble_repro.models.formulas import resolved
from ensemble_repro.models.points import crossed
from ensemble_repro.models.timing import Ema
from ensemble_repro.spec.spec import Curve, Spec, Sweeps
from ensemble_repro.spec.values import Decays, Range, Sweep

# How many values a range has when it does not say.
ALONG_CURVE = 201
ALONG_MAP = 61
SIMULATED = 11
ACROSS_CURVES = 5


def values_of(sweep: Sweep, parameter: Parameter, usual: int) -> Array:
    if not isinstance(sweep, Range):
        return column(sweep)
    numbers = _numbers(sweep, parameter, usual)
    if isinstance(sweep, Decays):
        return objects([Ema(each) for each in numbers.tolist()])
    return numbers


def _numbers(sweep: Range, parameter: Parameter, usual: int) -> Array:
    values = (np.geomspace if sweep.log else np.linspace)(
        sweep.start, sweep.to, sweep.points or usual
    )
    if parameter.number and parameter.number.whole:
        return np.unique(np.rint(values))
    # Tidy values also hide the differences between processors.
    return tidied(values, values if sweep.log else np.abs(values).max(), 1e-10)


def all_values(model: Model, sweeps: Sweeps, usual: int) -> dict[str, Array]:
    return {name: values_of(sweep, model.parameters[name], usual) for name, sweep in sweeps.items()}


def curves_of(spec: Spec) -> list[Curve]:
    """List the curves. A family of sizes N includes N = ∞, if the model has that limit."""
    values = all_values(spec.model, spec.crossed, ACROSS_CURVES)
    if "N" in values and not spec.model.needs_size:
        values["N"] = _with_infinity(values["N"])
    count = len(spec.listed) or math.prod(map(len, values.values()))
    limits.require(count, limits.CURVES, "curves", "use fewer values", "curves")
    if spec.listed:
        return list(spec.listed)
    combinations = product(*(each.tolist() for each in values.values()))
    return [Curve(dict(zip(values, each, strict=True))) for each in combinations]


def _with_infinity(sizes: Array) -> Array:
    return sizes if math.inf in sizes else np.append(sizes, math.inf)


def axis_values(spec: Spec) -> dict[str, Array]:
    """Return the values along x and, on a map, along y. A range of EMAs gives their decays."""
    usual = ALONG_MAP if spec.y else ALONG_CURVE
    return {
        name: _numbers(sweep, spec.model.parameters[name], usual)
        if isinstance(sweep, Range)
        else column(sweep)
        for name, sweep in {**spec.x, **spec.y}.items()
    }


def theory_points(spec: Spec) -> list[Points]:
    """Make the points of each curve of the theory."""
    curves, sizes = curves_of(spec), [len(each) for each in axis_values(spec).values()]
    rows = math.prod(sizes) * len(curves) * len(spec.observables)
    [x_name] = spec.x
    limits.require(rows, limits.THEORY_ROWS, "rows of theory", "use fewer points", x_name)
    axes = all_values(spec.model, {**spec.x, **spec.y}, ALONG_MAP if spec.y else ALONG_CURVE)
    if "N" in axes and not (spec.y or spec.model.needs_size):
        axes["N"] = _with_infinity(axes["N"])
    along = crossed(axes)
    lines = [
        resolved(on_curve(spec, index, spec.given(curve) | along))
        for index, curve in enumerate(curves)
    ]
    if not spec.y:
        return lines
    # A whole impossible row or column is a wrong range, and is left in to be refused.
    is_wrong = impossible(spec, lines[0]).reshape(sizes)
    is_corner = not (is_wrong.all(axis=0).any() or is_wrong.all(axis=1).any())
    return [lines[0].take(~is_wrong.ravel())] if is_corner else lines


def on_curve(spec: Spec, curve: int, columns: Point) -> Points:
    return Points.of(columns, curve=curve, swept=tuple(spec.swept))


def impossible(spec: Spec, points: Points) -> Array:
    """Tell where no teachers can exist. A map over R_B and q is blank there."""
    is_wrong = np.zeros(points.size, dtype=bool)
    for rows, ensemble in spec.model.ensembles(points):
        is_wrong[rows] = ensemble.teachers.out_of_range()
    return is_wrong
