"""The same points at other sizes N, and what those say of a finite size that has no exact mean.

A simulation is off the theory by b/N. A second one at a larger N, with other draws, measures b.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.readouts import disagreement
from ensemble_repro.models import Parameter, Point, Points
from ensemble_repro.runner.measurement import Measurement
from ensemble_repro.runner.moments import Estimate
from ensemble_repro.simulation.trajectory import Sampling
from ensemble_repro.spec.defined_observables import Observables
from ensemble_repro.spec.validation import validate
from ensemble_repro.theories import predictions

LARGER = 4
# A gap that falls to this share at the larger size is taken to vanish, as one of 1/√N does.
SHRUNK = 0.6
FEW_MISTAKES = 30
# Of the measured bias, this share is allowed for the terms in 1/N² and beyond.
HIGHER_ORDERS = 0.1
# A committee's start is moved by so many of its own standard deviations, to see what follows. One
# alone would not do: at some time on the way off a plateau, it follows the law b/N by accident.
JOLTS = 0.4, 0.8, 1.5
UNSETTLED = (
    "the finite size has not settled: as N grows, the mean moves by more than a run's scatter, or "
    "by a fifth; raise N"
)
IRREGULAR = "the finite size has not settled: the gap shrinks with N, but not yet as 1/N; raise N"
WAITING = (
    "the finite size has not settled: the student starts so near the teacher that a run makes only "
    "a few mistakes; raise N, or lower R_0"
)
UNSTABLE = (
    "the finite size has not settled: chance overlaps of order 1/√N grow until they choose the "
    "path, as when a committee leaves a plateau; raise N or R_0, or lower t"
)


def resizable(observables: Observables) -> Observables:
    """With two further parameters: the N whose whole examples the times are, and a jolt."""
    model = observables.model

    def build(point: Point) -> Ensemble:
        ensemble = model.build(point)
        brothers = replace(ensemble.brothers, rounded_at=point.get("rounded_at"))
        start = replace(ensemble.start, jolt=point.get("jolt", 0.0))
        return replace(ensemble, brothers=brothers, start=start)

    further = (Parameter(name, "", "", None) for name in ("rounded_at", "jolt"))
    return replace(observables, model=replace(model.with_parameters(*further), build=build))


def resized(points: Points, N: Real, **further: Real) -> Points:
    return points.at_size(N).with_columns(**further)


def expected(observables: Observables, points: Points, names: Sequence[str]) -> dict[str, Array]:
    """Overlaps or observables: the theory, or at a finite N the exact mean."""
    shown = [name for name in names if name in observables.names]
    found = observables.theory(shown, points) if shown else {}
    if len(shown) < len(names):
        found = predictions.expected_overlaps(observables.model, points)._asdict() | found
    return {name: found[name] for name in names}


def measured(measurement: Measurement, name: str) -> Estimate:
    """Estimate an observable or, if there is none of that name, an overlap."""
    if name in measurement.observables.names:
        return measurement.estimate(name)
    return measurement.moments.estimate(name)


class Bias(NamedTuple):
    """What the sizes say of one quantity at each point."""

    theory: Array
    growth: Array  # the larger size over the smaller
    larger: Array  # the mean there
    larger_stderr: Array
    unforeseen: Array  # how far the theory itself says that the law b/N will miss
    waits: Array  # whether the student starts so near the teacher that it waits for its mistakes

    def foresee(self, mean: Array) -> tuple[Array, Array]:
        """The mean at the smaller size from the larger alone, and its error."""
        error = np.hypot(self.growth * self.larger_stderr, HIGHER_ORDERS * (mean - self.larger))
        return self.theory + self.growth * (self.larger - self.theory), error

    def correct(self, mean: Array, stderr: Array) -> tuple[Array, Array]:
        """The same from the theory and the difference of both sizes, for someone else's runs."""
        lever, difference = self.growth / (self.growth - 1), mean - self.larger
        error = np.hypot(lever * np.hypot(stderr, self.larger_stderr), HIGHER_ORDERS * difference)
        return self.theory + lever * difference, error

    def doubts(self, mean: Array, stderr: Array, runs: Array) -> Array:
        chance = 4 * np.hypot(stderr, self.larger_stderr) + 1e-9 * abs(mean)
        small = np.minimum(stderr * np.sqrt(runs), 2 * HIGHER_ORDERS * abs(self.theory))
        is_unsettled = abs(mean - self.larger) > small + chance
        is_unstable = self.unforeseen > np.hypot(stderr, self.foresee(mean)[1]) / 2 + 1e-7
        return np.select([is_unstable, is_unsettled], [UNSTABLE, UNSETTLED], "").astype(object)

    def excuses(self, mean: Array) -> Array:
        """Why a mean that misses the law b/N may yet tend to the theory, or else empty."""
        shrinks = abs(self.larger - self.theory) < SHRUNK * abs(mean - self.theory)
        return np.select([self.waits, shrinks], [WAITING, IRREGULAR], "").astype(object)


class LargerSize:
    """Making one raises an `InputError` if the larger size is past a limit."""

    def __init__(
        self, observables: Observables, points: Points, names: Sequence[str], sampling: Sampling
    ) -> None:
        self.observables, self.points, self.names = resizable(observables), points, names
        self.N = points["N"]
        self.growth, self.chance, self.first_mistakes = np.zeros((3, points.size))
        self.is_network = False
        for rows, ensemble in observables.model.ensembles(points):
            # Unequal teachers in turn must have reached the same turn at both sizes.
            period = 1 if ensemble.teachers.are_alike else ensemble.teachers.period
            self.growth[rows] = 1 + period * math.ceil((LARGER - 1) / period)
            self.is_network, start, end = ensemble.is_network, ensemble.start, ensemble.brothers.end
            along, scatter = start.along()[0], start.scatter(ensemble.units).max(axis=0)
            self.chance[rows] = np.sqrt(np.maximum(scatter, np.minimum(end, 1)))
            error = disagreement(
                along, scatter, ensemble.teachers.mean_noise, ensemble.student_noise
            )
            is_near = (error < 0.25) & (not self.is_network)
            self.first_mistakes[rows] = np.where(is_near, ensemble.N * end * error, np.inf)
        larger = resized(points, self.N * self.growth, rounded_at=self.N)
        self.measurement = simulation_of(self.observables, larger, names, sampling)

    def biases(self, observables: Observables) -> dict[str, Bias]:
        """Once the `measurement` has been simulated. `known` has the theory."""

        def theory(**further: Any) -> dict[str, Array]:
            points = resized(self.points, math.inf, rounded_at=self.N, **further)
            return expected(resizable(observables), points, self.names)

        def shift(jolt: Real) -> Array:
            up, down = (theory(jolt=each).values() for each in (jolt, -jolt))
            return np.asarray(np.mean([[*up], [*down]], axis=0) - [*plain.values()])

        plain, unforeseen = theory(), np.zeros((len(self.names), 1))
        for size in JOLTS if self.is_network else ():
            jolt = size * self.chance / np.sqrt(self.N)
            missed = self.growth * shift(jolt / np.sqrt(self.growth)) - shift(jolt)
            unforeseen = np.maximum(unforeseen, abs(missed))
        waits = self.first_mistakes < FEW_MISTAKES
        return {
            name: Bias(plain[name], self.growth, *measured(self.measurement, name), missed, waits)
            for name, missed in zip(self.names, unforeseen, strict=True)
        }


def simulation_of(
    observables: Observables, points: Points, names: Sequence[str], sampling: Sampling
) -> Measurement:
    shown = [name for name in names if name in observables.names]
    validate(observables, shown, [points])
    return Measurement(observables, shown, [points], sampling)
