"""The gap between points and the curve that a figure draws through them."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ensemble_repro.checks.comparison import Check
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.models import Points
from ensemble_repro.models.formulas import evaluated
from ensemble_repro.spec.points.sweeps import curves_of
from ensemble_repro.spec.spec import Curve, Spec


class Gap(NamedTuple):
    """A point minus the plotted curve."""

    point: int  # its number
    observable: str
    size: float
    curve: float
    share: float  # size/curve, or NaN where the curve is 0 or infinite
    precision: float  # the point's standard error, as a share of its value

    def __str__(self) -> str:
        text = f"{self.size:+.2g} in {self.observable}"
        return text if math.isnan(self.share) else f"{text} ({100 * self.share:+.3g}%)"


@np.errstate(all="ignore")
def gaps_of(spec: Spec, check: Check, numbers: Array) -> list[Gap]:
    """Find the gaps of a check's points, which have these numbers, in each observable."""
    gaps = []
    for name, (mean, stderr) in check.shown.items():
        curve = spec.all_observables.theory([name], check.on_curve)[name]
        curve = np.broadcast_to(curve, len(mean))  # points may share one place on the curve
        if np.isnan(curve).any():  # where N has no exact mean, take the theory at N = ∞
            at_inf = spec.all_observables.theory([name], spec.model.at_theory_size(check.on_curve))
            curve = np.where(np.isnan(curve), at_inf[name], curve)
        size = mean - curve
        share, precision = _relative(spec, name, size, curve), _relative(spec, name, stderr, mean)
        for n, number in enumerate(numbers):
            gaps.append(Gap(number, name, size[n], curve[n], share[n], precision[n]))
    return gaps


def _relative(spec: Spec, name: str, differences: Array, values: Array) -> Array:
    """Express differences as shares of an observable's values along one curve.

    Near 0 that would say nothing. So a cosine's are shares of 1, and where the values reach 0,
    they are shares of the largest.
    """
    observable, scale = spec.model.measured.get(name), abs(values)
    if observable and not observable.skewed:  # such as a cosine, unlike an error or a length
        return differences
    if values.min() <= 0 <= values.max():
        scale = scale.max()
    return np.where(scale > 0, differences / scale, np.nan)


def points_on_curve(spec: Spec, points: Points) -> Points:
    """Give simulated points their curve's parameters: one run to t = 20 may stand for t = inf."""
    return evaluated(replace(points, columns=_curve_parameters(spec, points)))


def data_on_curve(spec: Spec, data: Points) -> Points:
    """Set a parameter of the data to inf where their curve has inf, and leave the others."""
    of_curve = _curve_parameters(spec, data).items()
    infinite = {name: v for name, v in of_curve if isinstance(v, float) and v == math.inf}
    return evaluated(replace(data, columns=data.typed | infinite))


def _curve_parameters(spec: Spec, points: Points) -> dict[str, Any]:
    """Return the spec's parameters for the points' curve, with their own x and y values."""
    curves = curves_of(spec)
    if points.curve < len(curves):  # the number of one of the spec's curves
        curve = curves[points.curve]
    else:  # data at other values of a sweep are a curve of their own
        curve = Curve({name: points[name] for name in spec.curves})
    return spec.given(curve) | {name: points[name] for name in (*spec.x, *spec.y)}
