"""The same points at other sizes N."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ensemble_repro import predictions
from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.models import Model, Parameter, Point, Points

# Parameters that only a check has. The spaces keep them apart from every user's variables.
ROUNDED_AT, PERTURBATION = "rounded at", "start perturbation"


def resizable(model: Model) -> Model:
    """Let a model take the points that `resized` makes."""

    def build(point: Point) -> Ensemble:
        ensemble = model.build(point)
        brothers = ensemble.brothers
        if ROUNDED_AT in point:
            brothers = brothers.rounded(point[ROUNDED_AT])
        if brothers.window is not None and not brothers.is_optimal:
            # In a run, an average over no time is one brother, who has all the weight.
            ratio = np.where(brothers.window == 0, 0.0, brothers.ratio)
            brothers = replace(brothers, weighting=ratio)
        start = replace(ensemble.start, perturbation=point[PERTURBATION])
        return replace(ensemble, brothers=brothers, start=start)

    further = (Parameter(name, "", "", None) for name in (ROUNDED_AT, PERTURBATION))
    return replace(model.with_parameters(*further), build=build)


def resized(points: Points, N: Real, rounded_at: Real | None, perturbation: Real = 0.0) -> Points:
    """Move tuned points to the size N, with their times rounded to whole steps of another size."""
    further = {PERTURBATION: perturbation}
    if rounded_at is not None:
        further[ROUNDED_AT] = rounded_at
    return points.at_size(N).with_columns(**further)


def expected(model: Model, points: Points, names: Sequence[str]) -> dict[str, Array]:
    """Compute the theory of observables or overlaps, or at a finite N the exact mean overlaps."""
    overlaps = predictions.expected_overlaps(model, points)
    found = overlaps._asdict() | {name: each.of(overlaps) for name, each in model.measured.items()}
    return {name: found[name] for name in names}
