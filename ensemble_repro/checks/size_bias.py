"""The bias of a finite size that has no exact mean.

A simulation is off the theory by b/N. A second one at a larger N, with other draws, measures b.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ensemble_repro.checks import reasons, statistics
from ensemble_repro.checks.other_sizes import expected, measured, resizable, resized, simulation_of
from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.readouts import disagreement
from ensemble_repro.models import Points
from ensemble_repro.runner.moments import Estimate
from ensemble_repro.simulation.trajectory import Sampling
from ensemble_repro.spec.defined_observables import Observables

SIZE_RATIO = 4
# A gap that falls to this share at the larger size is taken to vanish, as one of 1/√N does.
VANISHING_SHARE = 0.6
FEWEST_MISTAKES = 30
# Of the measured bias, this share is allowed for the terms in 1/N² and beyond.
HIGHER_ORDERS = 0.1
# A committee's start is moved by so many of its own standard deviations, to see what follows. One
# alone would not do: at some time on the way off a plateau, it follows the law b/N by accident.
PERTURBATIONS = 0.4, 0.8, 1.5
# A perturbed start is integrated less precisely, so a smaller effect than this means nothing.
SMALLEST_EFFECT = 1e-7
REFUSED = "it takes a simulation at a larger N, and that is refused ({})"


class Bias(NamedTuple):
    """What the larger size says of one quantity at each point."""

    theory: Array
    ratio: Array  # the larger size over the smaller
    larger: Estimate
    instability: Array  # by how much perturbed starts show that the law b/N will miss
    has_few_mistakes: Array

    def from_larger_size(self, smaller: Estimate) -> Estimate:
        """Predict the mean at the smaller size from the larger alone."""
        higher_orders = HIGHER_ORDERS * (smaller.mean - self.larger.mean)
        return Estimate(
            self.theory + self.ratio * (self.larger.mean - self.theory),
            np.hypot(self.ratio * self.larger.stderr, higher_orders),
        )

    def from_both_sizes(self, smaller: Estimate) -> Estimate:
        """Predict the mean of someone else's runs, from the difference of our two sizes."""
        factor, difference = self.ratio / (self.ratio - 1), smaller.mean - self.larger.mean
        error = factor * np.hypot(smaller.stderr, self.larger.stderr)
        return Estimate(
            self.theory + factor * difference, np.hypot(error, HIGHER_ORDERS * difference)
        )

    def untestable(self, smaller: Estimate, runs: Array) -> Array:
        """Say where the bias cannot be trusted to follow the law b/N."""
        mean, stderr = smaller
        # A bias is small if it is within a run's scatter, and within a fifth of the value.
        scatter = stderr * np.sqrt(runs)
        value = np.minimum(abs(mean), abs(self.theory))
        small_bias = np.minimum(scatter, 2 * HIGHER_ORDERS * value)
        chance = 4 * np.hypot(stderr, self.larger.stderr)
        rounding = statistics.RELATIVE_TOLERANCE * abs(mean) + statistics.ABSOLUTE_TOLERANCE
        is_large = abs(mean - self.larger.mean) > small_bias + chance + rounding
        error = np.hypot(stderr, self.from_larger_size(smaller).stderr)
        is_unstable = self.instability > error / 2 + SMALLEST_EFFECT
        return reasons.first(
            reasons.where(is_unstable, reasons.UNSTABLE),
            reasons.where(is_large, reasons.LARGE_BIAS),
        )

    def explanation(self, smaller: Estimate) -> Array:
        """Say where a mean that misses the law b/N may yet tend to the theory."""
        gap, larger_gap = abs(smaller.mean - self.theory), abs(self.larger.mean - self.theory)
        return reasons.first(
            reasons.where(self.has_few_mistakes, reasons.FEW_MISTAKES),
            reasons.where(larger_gap < VANISHING_SHARE * gap, reasons.SLOW_BIAS),
        )


class LargerSize:
    """The same points at a larger N. Making one raises an `InputError` if that is past a limit."""

    def __init__(
        self, observables: Observables, points: Points, names: Sequence[str], sampling: Sampling
    ) -> None:
        self.observables, self.points, self.names = resizable(observables), points, names
        self.ratio, self.chance_overlap, self.mistakes = np.zeros((3, points.size))
        for rows, ensemble in observables.model.ensembles(points):
            self.ratio[rows] = _size_ratio(ensemble)
            self.chance_overlap[rows] = _chance_overlap(ensemble)
            self.mistakes[rows] = _mistakes(ensemble)
        larger = resized(points, points["N"] * self.ratio, rounded_at=points["N"])
        self.measurement = simulation_of(self.observables, larger, names, sampling)

    def biases(self) -> dict[str, Bias]:
        """Find each quantity's bias, once the `measurement` has been simulated."""
        theory = self._theory(0.0)
        instability = self._instability(theory)
        has_few_mistakes = self.mistakes < FEWEST_MISTAKES
        biases = {}
        for row, name in enumerate(self.names):
            larger = measured(self.measurement, name)
            biases[name] = Bias(theory[row], self.ratio, larger, instability[row], has_few_mistakes)
        return biases

    def _theory(self, perturbation: Real) -> Array:
        """Compute the theory at the times of the runs, as [name, point]."""
        points = resized(self.points, math.inf, self.points["N"], perturbation)
        return np.array([*expected(self.observables, points, self.names).values()])

    def _instability(self, theory: Array) -> Array:
        """Find by how much the mean shift from perturbed starts departs from the law b/N."""
        largest = np.zeros_like(theory)
        if not self.chance_overlap.any():
            return largest

        def mean_shift(perturbation: Array) -> Array:
            return np.asarray(
                (self._theory(perturbation) + self._theory(-perturbation)) / 2 - theory
            )

        for deviations in PERTURBATIONS:
            perturbation = deviations * self.chance_overlap
            at_larger = mean_shift(perturbation / np.sqrt(self.ratio))
            largest = np.maximum(largest, abs(self.ratio * at_larger - mean_shift(perturbation)))
        return largest


def _size_ratio(ensemble: Ensemble) -> int:
    """Choose the ratio of the sizes, so that unequal teachers have reached the same turn."""
    period = 1 if ensemble.teachers.are_alike else ensemble.teachers.period
    return 1 + period * math.ceil((SIZE_RATIO - 1) / period)


def _chance_overlap(ensemble: Ensemble) -> Real:
    """Estimate the overlaps that chance gives to a network's units. They steer no other machine."""
    if not ensemble.is_network:
        return 0.0
    from_start = ensemble.start.scatter(ensemble.units).max(axis=0)
    from_learning = np.minimum(ensemble.brothers.end, 1)
    return np.asarray(np.sqrt(np.maximum(from_start, from_learning) / ensemble.N))


def _mistakes(ensemble: Ensemble) -> Real:
    """Estimate how many mistakes a sign machine makes in a run, from its error at the start.

    They can be few only if it starts near its teacher. For all others, the answer is inf.
    """
    if ensemble.machine.is_linear or ensemble.is_network:
        return math.inf
    along, scatter = ensemble.start.along()[0], ensemble.start.scatter()[0]
    error = disagreement(along, scatter, ensemble.teachers.mean_noise, ensemble.student_noise)
    return np.where(error < 0.25, ensemble.N * ensemble.brothers.end * error, np.inf)
