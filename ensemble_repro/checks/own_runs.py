"""Choosing how each of an experiment's simulated points is checked."""

from collections.abc import Iterator

import numpy as np

from ensemble_repro.checks.exact_mean import ExactMeanCheck
from ensemble_repro.checks.point_check import PointCheck
from ensemble_repro.checks.two_sizes import TwoSizesCheck
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.models.points import split_like
from ensemble_repro.predictions import expected_overlaps
from ensemble_repro.runner.experiment import Experiment


def checks_of_runs(experiment: Experiment, chosen: Array | None = None) -> Iterator[PointCheck]:
    """Yield the checks of all the simulated points, or of those where `chosen` is true."""
    numbers = np.arange(len(experiment.moments.runs))
    tables = experiment.tables
    for points, rows in zip(tables, split_like(numbers, tables), strict=True):
        is_chosen = np.ones(points.size, dtype=bool) if chosen is None else chosen[rows]
        exact = expected_overlaps(experiment.spec.model, points)
        is_exact = is_chosen & ~np.isnan(exact.error)
        is_biased = is_chosen & ~is_exact
        if is_biased.any():
            yield TwoSizesCheck(experiment, points.take(is_biased), rows[is_biased])
        if is_exact.any():
            own = Overlaps(*(each[is_exact] for each in exact))
            yield ExactMeanCheck(experiment, points.take(is_exact), rows[is_exact], own)
