"""Our own runs where no exact mean is known, against the theory plus the bias of their size.

A simulation is off the theory by b/N. A second one at a larger N, with other draws, measures b.
"""

import math
from collections.abc import Iterator

import numpy as np

from ensemble_repro.checks import reasons, statistics
from ensemble_repro.checks.other_sizes import expected, resizable, resized
from ensemble_repro.checks.point_check import Comparison, RunsCheck, estimate_in
from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.readouts import disagreement
from ensemble_repro.learning.rules.from_formula import FormulaRule
from ensemble_repro.models import Points
from ensemble_repro.runner.experiment import Experiment
from ensemble_repro.runner.moments import Estimate

SIZE_RATIO = 4
# A gap that falls to this share at the larger size is taken to vanish, as one of 1/√N does.
VANISHING_SHARE = 0.6
FEWEST_MISTAKES = 30
# Of the measured bias, this share is allowed for the terms in 1/N² and beyond.
HIGHER_ORDERS = 0.1
# A start is moved by so many of its own standard deviations, to see what follows. One alone would
# not do: at some time on the way off a plateau, it follows the law b/N by accident.
PERTURBATIONS = 0.4, 0.8, 1.5
# A perturbed start is integrated less precisely, so a smaller effect than this means nothing.
SMALLEST_EFFECT = 1e-7


class TwoSizesCheck(RunsCheck):
    """Compares each observable or, if its bias is no series in 1/N, the overlaps beneath it."""

    def __init__(self, experiment: Experiment, points: Points, rows: Array) -> None:
        names: list[str] = []
        for name, observable in experiment.observables.measured_for(*experiment.names).items():
            names += [name] if observable.smooth else observable.checked_overlaps
        super().__init__(experiment, points, rows, names)
        self.model = resizable(self.spec.model)
        self.ratio = self.at_each_point(_size_ratio)
        self.refusal = reasons.TOO_FEW if points.extras["runs"] < statistics.FEWEST_RUNS else ""
        if self.refusal:
            return
        larger = resized(self.tuned, points["N"] * self.ratio, rounded_at=points["N"])
        try:
            self.measurements.append(self.simulation_of(self.model, larger))
        except InputError as error:
            self.refusal = reasons.REFUSED.format(error)

    def comparisons(self) -> Iterator[Comparison]:
        if self.refusal:
            for name in self.names:
                yield Comparison(name, *self.estimate(name), math.nan, "", untestable=self.refusal)
            return
        theories = self._theory(0.0)
        instabilities = self._instability(theories)
        for name, theory, instability in zip(self.names, theories, instabilities, strict=True):
            yield self._comparison(name, theory, instability)

    def _comparison(self, name: str, theory: Array, instability: Array) -> Comparison:
        ours, larger = self.estimate(name), estimate_in(self.measurements[0], name)
        predicted = Estimate(
            theory + self.ratio * (larger.mean - theory),
            np.hypot(self.ratio * larger.stderr, HIGHER_ORDERS * (ours.mean - larger.mean)),
        )
        is_unstable = instability > np.hypot(ours.stderr, predicted.stderr) / 2 + SMALLEST_EFFECT
        has_few_mistakes = self.at_each_point(_mistakes) < FEWEST_MISTAKES
        is_vanishing = abs(larger.mean - theory) < VANISHING_SHARE * abs(ours.mean - theory)
        return Comparison(
            name,
            *ours,
            predicted.mean,
            "the theory with the bias that a larger N shows",
            predicted.stderr,
            untestable=reasons.first(
                reasons.where(is_unstable, reasons.UNSTABLE),
                reasons.where(self._is_bias_large(ours, larger, theory), reasons.LARGE_BIAS),
                self.poor_estimate(name, ours),
            ),
            explanation=reasons.first(
                reasons.where(has_few_mistakes, reasons.FEW_MISTAKES),
                reasons.where(is_vanishing, reasons.SLOW_BIAS),
            ),
        )

    def _is_bias_large(self, ours: Estimate, larger: Estimate, theory: Array) -> Array:
        """Tell where the two sizes differ by more than a run's scatter, or a fifth of the value."""
        scatter = ours.stderr * np.sqrt(self.runs)
        value = np.minimum(abs(ours.mean), abs(theory))
        small_bias = np.minimum(scatter, statistics.LARGEST_GAP * value)
        chance = 4 * np.hypot(ours.stderr, larger.stderr)
        rounding = statistics.RELATIVE_TOLERANCE * abs(ours.mean) + statistics.ABSOLUTE_TOLERANCE
        return np.asarray(abs(ours.mean - larger.mean) > small_bias + chance + rounding)

    def _theory(self, perturbation: Real) -> Array:
        """Compute the theory at the times of the runs, as [name, point]."""
        points = resized(self.tuned, math.inf, self.points["N"], perturbation)
        return np.array([*expected(self.model, points, self.names).values()])

    def _instability(self, theory: Array) -> Array:
        """Find by how much the mean shift from perturbed starts departs from the law b/N."""
        largest, chance_overlap = np.zeros_like(theory), self.at_each_point(_chance_overlap)
        if not chance_overlap.any():
            return largest

        def mean_shift(offset: Array) -> Array:
            return np.asarray((self._theory(offset) + self._theory(-offset)) / 2 - theory)

        for deviations in PERTURBATIONS:
            offset = deviations * chance_overlap
            at_larger = mean_shift(offset / np.sqrt(self.ratio))
            largest = np.maximum(largest, abs(self.ratio * at_larger - mean_shift(offset)))
        return largest


def _size_ratio(ensemble: Ensemble) -> int:
    """Choose the ratio of the sizes, so that unequal teachers have reached the same turn."""
    period = 1 if ensemble.teachers.are_alike else ensemble.teachers.period
    return 1 + period * math.ceil((SIZE_RATIO - 1) / period)


def _chance_overlap(ensemble: Ensemble) -> Real:
    """Estimate the overlaps that chance gives to a start. They steer no named rule of one unit."""
    if not (ensemble.is_network or isinstance(ensemble.rule, FormulaRule)):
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
