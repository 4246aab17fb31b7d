"""The simulations that a check makes for itself: with other random draws, and at other sizes N.

A resized point has two more parameters. Times are rounded to whole steps at N = ROUNDED_AT, so that
all sizes stop at the same time. PERTURBATION moves the student's start, as chance does in a run.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ensemble_repro import predictions
from ensemble_repro.checks import reasons
from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning.brothers import Brothers
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.models import Model, Parameter, Point, Points
from ensemble_repro.runner.measurement import Measurement, simulate_all
from ensemble_repro.runner.moments import Estimate
from ensemble_repro.spec.defined_observables import Observables
from ensemble_repro.spec.spec import SimulationSpec, Spec

SEED_OFFSET = 2**140  # it is added to the seed, to get draws that no user has
# The spaces keep these names apart from every user's variables.
ROUNDED_AT, PERTURBATION = "rounded at", "start perturbation"


class NoRuns(NamedTuple):
    reason: str  # why the simulation that was asked for cannot be made


Planned = Measurement | NoRuns


def plan_runs(
    spec: Spec, observables: Observables, points: Points, names: Sequence[str] = (), **sampling: Any
) -> Planned:
    """Plan runs with fresh draws, which measure every overlap and the observables in `names`."""
    of_spec = (spec.simulation or SimulationSpec()).sampling  # `sampling` overrides these settings
    independent = replace(of_spec, seed=of_spec.seed + SEED_OFFSET, **sampling)
    try:
        observables.validate(names, [points])
        if not predictions.has_finite_rate(observables.model, points).all():
            raise InputError("the best rate is infinite")
        return Measurement(observables, names, [points], independent)
    except InputError as error:
        return NoRuns(reasons.REFUSED.format(error))


def simulate(planned: Iterable[Planned | None]) -> None:
    """Run the simulations together, so that they share their draws and the cores."""
    simulate_all([each for each in planned if isinstance(each, Measurement)])


def estimates(measurement: Measurement) -> dict[str, Estimate]:
    """Give the runs' mean and standard error of every overlap and built-in observable."""
    moments, measured = measurement.moments, measurement.observables.model.measured
    found = {name: moments.estimate(name) for name in Overlaps._fields}
    return found | {name: moments.estimate(each) for name, each in measured.items()}


def with_check_parameters(model: Model) -> Model:
    """Return a copy of the model that also takes, and obeys, ROUNDED_AT and PERTURBATION."""

    def build(point: Point) -> Ensemble:
        ensemble = model.build(point)  # the set-up of learning at this point
        brothers = ensemble.brothers
        if point[ROUNDED_AT] is not None:
            brothers = brothers.rounded(point[ROUNDED_AT])
        start = replace(ensemble.start, perturbation=point[PERTURBATION])
        return replace(ensemble, brothers=_last_only_if_no_window(brothers), start=start)

    added = (Parameter(name, symbol="", meaning="") for name in (ROUNDED_AT, PERTURBATION))
    return replace(model.with_parameters(*added), build=build)


def _last_only_if_no_window(brothers: Brothers) -> Brothers:
    """Where brothers are averaged over a time of 0, keep only the last, as a simulation does."""
    if brothers.window is None or brothers.is_optimal:  # no such average, or optimal weights
        return brothers
    # `weighting` is the ratio of each brother's weight to the next, so 0 leaves only the last.
    return replace(brothers, weighting=np.where(brothers.span == 0, 0.0, brothers.ratio))


def resized(points: Points, N: Real, rounded_at: Real | None, perturbation: Real = 0.0) -> Points:
    """Move points to the size N, with times rounded to whole steps at the size `rounded_at`."""
    return points.at_size(N).with_columns(**{ROUNDED_AT: rounded_at, PERTURBATION: perturbation})


def expected(model: Model, resized_points: Points) -> dict[str, Array]:
    """Compute each overlap and built-in observable: the theory, or at finite N from exact means."""
    overlaps = predictions.expected_overlaps(with_check_parameters(model), resized_points)
    return overlaps._asdict() | {name: each.of(overlaps) for name, each in model.measured.items()}
