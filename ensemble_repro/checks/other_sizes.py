"""The theory and the simulation of the same points at other sizes N."""

from collections.abc import Sequence
from dataclasses import replace

from ensemble_repro import predictions
from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.models import Parameter, Point, Points
from ensemble_repro.runner.measurement import Measurement
from ensemble_repro.simulation.trajectory import Sampling
from ensemble_repro.spec.defined_observables import Observables
from ensemble_repro.spec.validation import validate

# Two parameters that only a check has. The spaces keep them apart from every user's variables.
ROUNDED_AT, PERTURBATION = "rounded at", "start perturbation"


def resizable(observables: Observables) -> Observables:
    """Let the model take the two further parameters that `resized` gives to points."""
    model = observables.model

    def build(point: Point) -> Ensemble:
        ensemble = model.build(point)
        if ROUNDED_AT in point:
            ensemble = replace(ensemble, brothers=ensemble.brothers.rounded(point[ROUNDED_AT]))
        start = replace(ensemble.start, perturbation=point.get(PERTURBATION, 0.0))
        return replace(ensemble, start=start)

    further = (Parameter(name, "", "", None) for name in (ROUNDED_AT, PERTURBATION))
    return replace(observables, model=replace(model.with_parameters(*further), build=build))


def resized(points: Points, N: Real, rounded_at: Real | None, perturbation: Real = 0.0) -> Points:
    """Move points to the size N, with their times rounded to whole steps of another size."""
    further = {PERTURBATION: perturbation}
    if rounded_at is not None:
        further[ROUNDED_AT] = rounded_at
    return points.at_size(N).with_columns(**further)


def expected(observables: Observables, points: Points, names: Sequence[str]) -> dict[str, Array]:
    """Compute observables or overlaps: the theory, or at a finite N the exact mean."""
    shown = [name for name in names if name in observables.names]
    found = observables.theory(shown, points) if shown else {}
    if len(shown) < len(names):
        found = predictions.expected_overlaps(observables.model, points)._asdict() | found
    return {name: found[name] for name in names}


def simulation_of(
    observables: Observables, points: Points, names: Sequence[str], sampling: Sampling
) -> Measurement:
    """Plan a simulation of observables or overlaps, or refuse it with an `InputError`."""
    shown = [name for name in names if name in observables.names]
    validate(observables, shown, [points])
    return Measurement(observables, shown, [points], sampling)
