"""Values of an observable that come from a file: a user's data, or a saved result's points."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from ensemble_repro import predictions
from ensemble_repro.checks import reasons, statistics
from ensemble_repro.checks.plotted_curve import data_on_curve
from ensemble_repro.checks.point_check import Comparison, PointCheck
from ensemble_repro.checks.rare_runs import is_near_edge
from ensemble_repro.errors import InputError
from ensemble_repro.kinds.columns import FILE_PRECISION
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.models import Points
from ensemble_repro.runner.measurement import Measurement
from ensemble_repro.runner.moments import Estimate
from ensemble_repro.spec.spec import Spec

# We make as many runs as the file's points have, within these bounds.
FEWEST_OWN_RUNS, MOST_OWN_RUNS = 128, 4096


def checks_of_values(spec: Spec, tables: Iterable[Points]) -> Iterator[PointCheck]:
    """Yield the checks of tables that have `observable`, `value`, `stderr` and `runs` as extras."""
    for points in tables:
        name = points.extras["observable"]
        expected = spec.all_observables.theory([name], points)[name]
        for rows, alike in points.groupby([np.isnan(expected)]):
            yield ValuesCheck(spec, alike, expected[rows])


class ValuesCheck(PointCheck):
    """Compares with `expected` or, where that is unknown, with our own runs at the same N."""

    def __init__(self, spec: Spec, data: Points, expected: Array) -> None:
        self.name, self.expected = data.extras["observable"], expected
        super().__init__(spec, data, [self.name])
        self.given = Estimate(data.extras["value"], data.extras["stderr"])
        self.has_known_mean = not np.isnan(expected).all()
        self.refusal = ""
        if not self.has_known_mean and np.isfinite(self.given.stderr).any():
            try:
                self.measurements.append(self._own_runs())
            except InputError as error:
                self.refusal = reasons.REFUSED.format(error)

    def _own_runs(self) -> Measurement:
        runs = np.clip(np.nan_to_num(self.runs).max(), FEWEST_OWN_RUNS, MOST_OWN_RUNS)
        points = self.points.with_extras(runs=int(runs))
        engine = "direct" if points.get("inputs") == "binary" else self.spec.model.engine
        sampling = replace(self.other_draws(), engine=engine, test_inputs=None)
        if not predictions.has_finite_rate(self.spec.model, points).all():
            raise InputError("the best rate is infinite")
        return Measurement(self.spec.all_observables, self.names, [points], sampling)

    def shown(self) -> dict[str, Estimate]:
        return {self.name: self.given}

    @property
    def on_curve(self) -> Points:
        return data_on_curve(self.spec, self.points)

    def comparisons(self) -> Iterator[Comparison]:
        found = self._with_own_runs() if self.measurements else self._with_known_mean()
        yield found._replace(
            # A residual's limit is over 3, so this allows for rounding to six digits.
            rounding=FILE_PRECISION / 5 * np.abs(found.expected),
            untestable=reasons.first(
                self.poor_estimate(self.name, self.given),
                reasons.where(np.isnan(self.given.stderr), reasons.NO_BARS),
                self.refusal,
                found.untestable,
            ),
            explanation=reasons.first(self.points.extras.get("explanation", ""), found.explanation),
        )

    def _with_known_mean(self) -> Comparison:
        if self.points.is_finite_size.any():
            source = "its exact mean"
        else:
            source = "the theory (if it was simulated, give its N)"
        ingredients = self.spec.all_observables.measured_for(self.name).values()
        overlaps = [name for each in ingredients for name in each.checked_overlaps]
        tolerances = [statistics.overlap_tolerance(name) for name in overlaps]
        tolerance = max(tolerances, default=statistics.ABSOLUTE_TOLERANCE)
        tolerance += predictions.resolution(self.spec.model, self.points)
        # Runs that lack the rare large errors fall short, but a formula may turn that round.
        gap = self.expected - self.given.mean
        shortfall = abs(gap) if self.name in self.spec.define else gap
        is_rare = is_near_edge(self.spec.model, self.tuned, shortfall > 2 * self.given.stderr)
        explanation = reasons.where(is_rare, reasons.NEAR_EDGE)
        return Comparison(
            self.name, *self.given, self.expected, source, 0.0, tolerance, explanation=explanation
        )

    def _with_own_runs(self) -> Comparison:
        [measurement] = self.measurements
        ours, our_runs = measurement.estimate(self.name), measurement.moments.runs
        distance = measurement.moments.estimate("distance")
        are_equal = statistics.are_runs_equal(*self.given, statistics.ABSOLUTE_TOLERANCE)
        return Comparison(
            self.name,
            self.given.mean,
            # Their runs may have missed rare values that ours have.
            np.fmax(self.given.stderr, ours.stderr * np.sqrt(our_runs / self.runs)),
            ours.mean,
            "our own simulation at that N",
            ours.stderr,
            untestable=reasons.first(
                reasons.of_runs(distance.mean, our_runs), reasons.of_heavy_tail(*distance)
            ),
            explanation=reasons.where(are_equal, reasons.ALL_EQUAL),
        )
