"""What every check of a table of points gives: its means, beside what they should be."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ensemble_repro import predictions
from ensemble_repro.checks import reasons, statistics
from ensemble_repro.checks.plotted_curve import points_on_curve
from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.models import Model, Points
from ensemble_repro.runner.experiment import Experiment
from ensemble_repro.runner.measurement import Measurement
from ensemble_repro.runner.moments import Estimate
from ensemble_repro.simulation.trajectory import Sampling
from ensemble_repro.spec.defined_observables import Observables
from ensemble_repro.spec.spec import SimulationSpec, Spec
from ensemble_repro.spec.validation import validate

# A check's own simulations add this to the seed, to get draws that no user has.
SEED_OFFSET = 2**140


class Comparison(NamedTuple):
    """One quantity's mean at each point of a table, and its expectation."""

    name: str
    mean: Array
    stderr: Array
    expected: Real
    expected_from: str  # what `expected` is, in words
    expected_stderr: Real = 0.0
    tolerance: Real = statistics.ABSOLUTE_TOLERANCE
    rounding: Real = 0.0  # what a mean may have lost, if it was written to a file
    untestable: Array | str = ""  # why a point cannot be judged, whatever its residual
    explanation: Array | str = ""  # why it cannot be judged if its residual is past the limit

    @property
    def residuals(self) -> Array:
        error = np.hypot(self.stderr, self.expected_stderr)
        return statistics.residual(self.mean, error, self.expected, self.tolerance + self.rounding)

    def unjudged(self, limits: Array) -> Array:
        """Say why each point cannot be judged, given the limits of the residuals."""
        residuals = self.residuals
        are_equal = statistics.are_runs_equal(self.mean, self.stderr, self.tolerance)
        explanation = reasons.first(reasons.where(are_equal, reasons.ALL_EQUAL), self.explanation)
        return reasons.first(
            self.untestable,
            reasons.where(~np.isfinite(residuals), reasons.DIVERGED),
            np.where(abs(residuals) > limits, explanation, ""),
        )


class PointCheck(ABC):
    """The check of one table of points. Simulate its `measurements` before its `comparisons`."""

    # Whether the mean is known exactly, so that no gap to the plotted curve is too large.
    has_known_mean = False

    def __init__(self, spec: Spec, points: Points, names: Sequence[str]) -> None:
        self.spec, self.points, self.names = spec, points, names
        self.tuned = predictions.tuned(spec.model, points)  # so that no other size searches anew
        self.runs = points.extras["runs"] + np.zeros(points.size)
        self.measurements: list[Measurement] = []

    @abstractmethod
    def comparisons(self) -> Iterator[Comparison]:
        """Yield a comparison for each of the `names`."""

    @abstractmethod
    def shown(self) -> dict[str, Estimate]:
        """Return the observables' values, as a figure has them."""

    @property
    def on_curve(self) -> Points:
        """Where the plotted theory passes each point: at t = inf, say, for a point at t = 20."""
        return points_on_curve(self.spec, self.points)

    def repeat_misses(self, comparisons: int) -> list[Measurement]:
        """Plan further simulations, if any must confirm the residuals past their limits."""
        return []

    def wrong_limit(self) -> tuple[int, str] | None:
        """Find a point at which the exact mean does not tend to the theory, and say how."""
        return None

    def other_draws(self) -> Sampling:
        sampling = (self.spec.simulation or SimulationSpec()).sampling
        return replace(sampling, seed=sampling.seed + SEED_OFFSET)

    def at_each_point(self, function: Callable[[Ensemble], Real]) -> Array:
        values = np.empty(self.points.size)
        for rows, ensemble in self.spec.model.ensembles(self.tuned):
            values[rows] = function(ensemble)
        return values

    def poor_estimate(self, name: str, estimate: Estimate) -> Array:
        """Say where the runs have overflowed, or are too few for this observable."""
        found = reasons.of_runs(estimate.mean, self.runs)
        observable = self.spec.model.measured.get(name)
        if observable and observable.skewed:
            return reasons.first(found, reasons.of_heavy_tail(*estimate))
        return found


class RunsCheck(PointCheck):
    """The check of some rows of an experiment's own runs.

    A defined observable is tested through the quantities that it is made of.
    """

    def __init__(
        self, experiment: Experiment, points: Points, rows: Array, names: Sequence[str]
    ) -> None:
        super().__init__(experiment.spec, points, list(dict.fromkeys(names)))
        self.experiment, self.rows = experiment, rows

    def shown(self) -> dict[str, Estimate]:
        return {name: self._own(self.experiment.estimate(name)) for name in self.experiment.names}

    def estimate(self, name: str) -> Estimate:
        return self._own(estimate_in(self.experiment, name))

    def simulation_of(self, model: Model, points: Points) -> Measurement:
        """Plan runs with other draws, or refuse them with an `InputError`."""
        validate(Observables(model), (), [points])
        return Measurement(Observables(model), (), [points], self.other_draws())

    def _own(self, estimate: Estimate) -> Estimate:
        return Estimate(estimate.mean[self.rows], estimate.stderr[self.rows])


def estimate_in(measurement: Measurement, name: str) -> Estimate:
    """Estimate one of the model's observables, or an overlap."""
    return measurement.moments.estimate(measurement.observables.model.measured.get(name, name))
