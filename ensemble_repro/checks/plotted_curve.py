"""The gap between points and the curve that a figure draws through them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.models import Points
from ensemble_repro.models.formulas import resolved
from ensemble_repro.spec.spec import Curve, Spec
from ensemble_repro.spec.sweeps import curves_of


class Gap(NamedTuple):
    """A point minus the plotted curve."""

    observable: str
    size: float
    curve: float
    share: float  # NaN where the curve is 0 or infinite

    def __str__(self) -> str:
        text = f"{self.size:+.2g} in {self.observable}"
        return text if math.isnan(self.share) else f"{text} ({100 * self.share:+.3g}%)"


@np.errstate(all="ignore")
def relative(spec: Spec, name: str, differences: Array, values: Array) -> Array:
    """Express differences as shares of an observable's values along one curve.

    Near 0 that would say nothing. So a cosine's are shares of 1, and where the values reach 0,
    they are shares of the largest.
    """
    observable, scale = spec.model.measured.get(name), abs(values)
    if observable and not observable.skewed:
        return differences
    if values.min() <= 0 <= values.max():
        scale = scale.max()
    return np.where(scale > 0, differences / scale, np.nan)


def points_on_curve(spec: Spec, points: Points) -> Points:
    """Move simulated points onto their curve, at the same places along the axes."""
    return resolved(replace(points, columns=_typed_values(spec, points)))


def data_on_curve(spec: Spec, data: Points) -> Points:
    """Move rows of data to their curve's infinite values. They keep the others that they state."""
    typed = _typed_values(spec, data).items()
    infinite = {name: each for name, each in typed if isinstance(each, float) and each == math.inf}
    return resolved(replace(data, columns=data.typed | infinite))


def _typed_values(spec: Spec, points: Points) -> dict[str, Any]:
    """Return the curve's typed values, with the points' own along the axes."""
    curves = curves_of(spec)
    if points.curve < len(curves):
        curve = curves[points.curve]
    else:  # data at other values of a sweep are a curve of their own
        curve = Curve({name: points[name] for name in spec.curves})
    return spec.given(curve) | {name: points[name] for name in (*spec.x, *spec.y)}


def curve_values(spec: Spec, points: Points, names: Sequence[str]) -> dict[str, Array]:
    """Compute the curve at these points. Where N has no exact mean, take the theory at N = ∞."""
    observables = spec.all_observables
    found = observables.theory(names, points)
    if any(np.isnan(each).any() for each in found.values()):
        large = observables.theory(names, spec.model.at_theory_size(points))
        found = {name: np.where(np.isnan(each), large[name], each) for name, each in found.items()}
    return {name: each + np.zeros(points.size) for name, each in found.items()}
