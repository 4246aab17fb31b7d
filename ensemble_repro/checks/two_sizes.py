"""Our own runs where no exact mean is known, against the theory plus the bias of their size."""

from collections.abc import Iterator

import numpy as np

from ensemble_repro.checks import reasons, statistics
from ensemble_repro.checks.point_check import Comparison, RunsCheck
from ensemble_repro.checks.size_bias import REFUSED, LargerSize
from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.models import Points
from ensemble_repro.runner.experiment import Experiment

EXPECTED_FROM = "the theory with the bias that a larger N shows"


class TwoSizesCheck(RunsCheck):
    """Compares each observable or, if its bias is no series in 1/N, the overlaps beneath it."""

    def __init__(self, experiment: Experiment, points: Points, rows: Array) -> None:
        names: list[str] = []
        for name, observable in experiment.observables.measured_for(*experiment.names).items():
            names += [name] if observable.smooth else observable.checked_overlaps
        super().__init__(experiment, points, rows, names)
        self.larger: LargerSize | None = None
        self.refusal = ""
        if points.extras["runs"] < statistics.FEWEST_RUNS:
            return
        try:
            self.larger = LargerSize(self.observables, points, self.names, self.other_draws(1))
            self.measurements.append(self.larger.measurement)
        except InputError as error:
            self.refusal = REFUSED.format(error)

    def comparisons(self) -> Iterator[Comparison]:
        biases = self.larger.biases() if self.larger else {}
        for name in self.names:
            estimate, observable = self.estimate(name), self.spec.model.measured.get(name)
            untestable = reasons.first(reasons.of_runs(estimate.mean, self.runs), self.refusal)
            if observable and observable.skewed:
                untestable = reasons.first(untestable, reasons.of_heavy_tail(*estimate))
            if name not in biases:
                unknown = np.full(self.points.size, np.nan)
                yield Comparison(name, *estimate, unknown, EXPECTED_FROM, untestable=untestable)
                continue
            bias = biases[name]
            expected = bias.from_larger_size(estimate)
            yield Comparison(
                name,
                *estimate,
                expected.mean,
                EXPECTED_FROM,
                expected.stderr,
                untestable=reasons.first(bias.untestable(estimate, self.runs), untestable),
                explanation=bias.explanation(estimate),
            )
