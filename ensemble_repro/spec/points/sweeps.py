"""The values of a spec's sweeps, and the points of its theory curves."""

import math

import numpy as np

from ensemble_repro.kinds import limits
from ensemble_repro.kinds.columns import column, object_array
from ensemble_repro.kinds.numeric import Array, tidied
from ensemble_repro.models import Model, Parameter, Point, Points
from ensemble_repro.models.formulas import evaluated
from ensemble_repro.models.points import crossed
from ensemble_repro.models.timing import Ema
from ensemble_repro.spec.spec import Curve, Spec, Sweeps
from ensemble_repro.spec.values import Decays, Range, Sweep

# How many values a range has when it does not say.
ALONG_CURVE = 201
ALONG_MAP = 61
SIMULATED = 11
ACROSS_CURVES = 5


def values_of(sweep: Sweep, parameter: Parameter, default_count: int) -> Array:
    """Turn a sweep into an array. A range has `default_count` points, unless it says otherwise."""
    if not isinstance(sweep, Range):
        return column(sweep)
    spaced = np.geomspace if sweep.log else np.linspace
    values = spaced(sweep.start, sweep.to, sweep.points or default_count)
    if parameter.number and parameter.number.whole:
        return np.unique(np.rint(values))
    size = values if sweep.log else np.abs(values).max()
    values = tidied(values, size, tolerance=1e-10)  # so that every processor gives the same digits
    if isinstance(sweep, Decays):
        return object_array([Ema(each) for each in values.tolist()])
    return values


def all_values(model: Model, sweeps: Sweeps, default_count: int) -> dict[str, Array]:
    return {name: values_of(sweeps[name], model.parameters[name], default_count) for name in sweeps}


def curves_of(spec: Spec) -> list[Curve]:
    return list(spec.listed) or crossed_curves(spec.model, spec.crossed)


def crossed_curves(model: Model, sweeps: Sweeps) -> list[Curve]:
    """Make a curve for each combination. Sizes N are joined by N = ∞, if the model has that."""
    values = all_values(model, sweeps, ACROSS_CURVES)
    if "N" in values and not model.requires_N:
        values["N"] = _with_infinity(values["N"])
    count = math.prod(map(len, values.values()))
    limits.require(count, limits.CURVES, "curves", "use fewer values", "curves")
    return [Curve(row) for row in Points.of(crossed(values)).rows()]


def _with_infinity(sizes: Array) -> Array:
    return sizes if math.inf in sizes else np.append(sizes, math.inf)


def axis_values(spec: Spec, emas_as_numbers: bool = True) -> dict[str, Array]:
    """Return the values along x and, on a map, along y. A range of EMAs gives their decays."""
    count = ALONG_MAP if spec.is_heat_map else ALONG_CURVE
    axes = all_values(spec.model, {**spec.x, **spec.y}, count)
    for name in axes:
        if emas_as_numbers and isinstance(spec.swept[name], Decays):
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
        evaluated(on_curve(spec, index, spec.given(curve) | along))
        for index, curve in enumerate(curves)
    ]
    if not spec.is_heat_map:
        return lines
    # A map omits a corner where no teachers exist. A whole such row or column is refused later.
    is_omitted = impossible(spec, lines[0]).reshape(sizes)
    is_corner = not (is_omitted.all(axis=0).any() or is_omitted.all(axis=1).any())
    return [lines[0].take(~is_omitted.ravel())] if is_corner else lines


def on_curve(spec: Spec, curve: int, columns: Point) -> Points:
    return Points.of(columns, curve=curve, swept=tuple(spec.swept))


def impossible(spec: Spec, points: Points) -> Array:
    """Tell where no teachers can exist. A map over R_B and q is blank there."""
    is_impossible = np.zeros(points.size, dtype=bool)
    for rows, ensemble in spec.model.ensembles(points):
        is_impossible[rows] = ensemble.teachers.out_of_range()
    return is_impossible
