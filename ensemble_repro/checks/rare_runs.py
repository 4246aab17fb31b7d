"""Telling from the theory where rare runs carry the mean, so that a sample of runs falls short.

Each step multiplies a linear student's error by a random factor. Near the edge of stability, the
product has a power-law tail, which no affordable number of runs need show. For one component, the
error's mean diverges at the rate 2/3, its variance at 0.38, and its skewness at 0.25. The more
components share the inputs' variance, the closer together these edges lie.
"""

import math
from dataclasses import replace

import numpy as np

from ensemble_repro import predictions
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.brothers import Brothers
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.schedules import CONSTANT
from ensemble_repro.models import Model, Point, Points


def is_near_edge(model: Model, points: Points, is_asked: Array) -> Array:
    """Tell where the exact mean would diverge at 1 + 2s times the schedule's highest rate.

    Here s is the largest component's share of the inputs' variance. Only the points that are
    asked for are looked at.
    """

    def at_higher_rate(point: Point) -> Ensemble:
        ensemble = model.build(point)
        first = batches.take(ensemble, 0)  # the points of a group share their N and spectrum
        largest = first.spectra.variances(int(first.N)).max() if first.spectra else 1.0
        eta = (1 + 2 * largest / first.N) * ensemble.eta * ensemble.schedule.largest
        return replace(ensemble, eta=eta, schedule=CONSTANT, brothers=Brothers(math.inf))

    is_near = np.zeros(points.size, dtype=bool)
    for rows, alike in points.groupby(["N", "spectrum", is_asked]):
        if is_asked[rows[0]] and alike.is_finite_size.all():
            steady = predictions.expected_overlaps(replace(model, build=at_higher_rate), alike)
            is_near[rows] = np.isinf(steady.error)
    return is_near
