"""How far points are from the curve that their figure draws. That distance is their gap."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning.batches import per_point
from ensemble_repro.models import Points
from ensemble_repro.models.formulas import evaluated
from ensemble_repro.runner.moments import Estimate
from ensemble_repro.spec.points.sweeps import curves_of
from ensemble_repro.spec.spec import Curve, Spec


class Gap(NamedTuple):
    """A point minus the plotted curve."""

    observable: str
    size: float
    curve: float
    share: float  # size/curve, or NaN where the curve is 0 or infinite
    relative_stderr: float  # the point's standard error, as a share of its value

    def __str__(self) -> str:
        text = f"{self.size:+.2g} in {self.observable}"
        return text if math.isnan(self.share) else f"{text} ({100 * self.share:+.3g}%)"


@np.errstate(all="ignore")
def gaps_of(spec: Spec, name: str, estimate: Estimate, on_curve: Points) -> list[Gap]:
    """Find each point's gap in one observable. `on_curve` is where to evaluate the curve."""
    mean, stderr = estimate
    curve = spec.all_observables.theory([name], on_curve)[name]
    if np.isnan(curve).any():  # where N has no exact mean, take the theory at N = ∞
        at_inf = spec.all_observables.theory([name], spec.model.at_theory_size(on_curve))[name]
        curve = np.where(np.isnan(curve), at_inf, curve)
    curve = per_point(curve, len(mean))  # points may share one place on the curve
    size = mean - curve
    share, relative_stderr = size / _scale(spec, name, curve), stderr / _scale(spec, name, mean)
    return [Gap(name, *row) for row in np.transpose([size, curve, share, relative_stderr]).tolist()]


def _scale(spec: Spec, name: str, values: Array) -> Real:
    """Return what counts as 100%: 1 for a cosine, else |value|, or its maximum if they span 0."""
    observable = spec.model.measured.get(name)
    is_cosine = observable and not observable.skewed  # the others are errors and lengths
    if is_cosine:
        return 1.0
    if values.min() <= 0 <= values.max():
        return abs(values).max() or math.nan  # NaN if they are all 0
    return np.where(values == 0, np.nan, abs(values))


def points_on_curve(spec: Spec, points: Points) -> Points:
    """Move simulated points onto their curve: a run to t = 20 may be plotted for t = inf."""
    return evaluated(replace(points, columns=_curve_parameters(spec, points)))


def data_on_curve(spec: Spec, data: Points) -> Points:
    """Set a parameter of the data to inf where their curve has inf, and leave the others."""
    parameters = data.typed  # as the user typed them, so that formulas are worked out anew
    for name, value in _curve_parameters(spec, data).items():
        if isinstance(value, float) and value == math.inf:
            parameters[name] = value
    return evaluated(replace(data, columns=parameters))


def _curve_parameters(spec: Spec, points: Points) -> dict[str, Any]:
    """Return the spec's parameters for the points' curve, with their own values along the axes."""
    curves, curve_number = curves_of(spec), points.curve
    if curve_number < len(curves):
        curve = curves[curve_number]
    else:  # data that lie on none of the spec's curves, such as at K = 3 between K = 2 and 4
        curve = Curve({parameter: points[parameter] for parameter in spec.curves})
    along_axes = {parameter: points[parameter] for parameter in (*spec.x, *spec.y)}  # a map has a y
    return spec.given(curve) | along_axes
