"""The simulations that a check makes for itself: with other draws, and at other sizes N."""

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

# This is added to the seed, to get draws that no user has.
SEED_OFFSET = 2**140
# Two parameters that only a check has: the N to whose whole steps the times are rounded, and how
# far the start is moved. The spaces keep them apart from every user's variables.
ROUNDED_AT, PERTURBATION = "rounded at", "start perturbation"


class NoRuns(NamedTuple):
    reason: str  # why the simulation that was asked for cannot be made


Planned = Measurement | NoRuns


def plan_runs(
    spec: Spec, observables: Observables, points: Points, names: Sequence[str] = (), **sampling: Any
) -> Planned:
    """Plan runs with the spec's settings but for those in `sampling`, and with other draws.

    They measure all the overlaps, and also the observables in `names`.
    """
    of_spec = (spec.simulation or SimulationSpec()).sampling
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
    """Add the parameters ROUNDED_AT and PERTURBATION to a model, for the points of `resized`."""

    def build(point: Point) -> Ensemble:
        ensemble = model.build(point)
        brothers = ensemble.brothers
        if point[ROUNDED_AT] is not None:
            brothers = brothers.rounded(point[ROUNDED_AT])
        start = replace(ensemble.start, perturbation=point[PERTURBATION])
        return replace(ensemble, brothers=_alone_if_empty(brothers), start=start)

    undocumented = (Parameter(name, "", "", None) for name in (ROUNDED_AT, PERTURBATION))
    return replace(model.with_parameters(*undocumented), build=build)


def _alone_if_empty(brothers: Brothers) -> Brothers:
    """Give a running average over no time at all one brother, as a run has, even at N = ∞."""
    if brothers.window is None or brothers.is_optimal:  # the window is the time averaged over
        return brothers
    # The weighting is each weight over the next, so 0 leaves only the last brother.
    return replace(brothers, weighting=np.where(brothers.window == 0, 0.0, brothers.ratio))


def resized(points: Points, N: Real, rounded_at: Real | None, perturbation: Real = 0.0) -> Points:
    """Move points to the size N, with times rounded to whole steps at the size `rounded_at`."""
    return points.at_size(N).with_columns(**{ROUNDED_AT: rounded_at, PERTURBATION: perturbation})


def expected(model: Model, resized_points: Points) -> dict[str, Array]:
    """Compute every overlap and built-in observable: the theory, or at a finite N the mean's."""
    overlaps = predictions.expected_overlaps(with_check_parameters(model), resized_points)
    return overlaps._asdict() | {name: each.of(overlaps) for name, each in model.measured.items()}
