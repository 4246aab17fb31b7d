"""Values of an observable that come from a file: a user's data, or a saved result's points."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from ensemble_repro import predictions
from ensemble_repro.checks import reasons, statistics
from ensemble_repro.checks.other_sizes import simulation_of
from ensemble_repro.checks.plotted_curve import data_on_curve
from ensemble_repro.checks.point_check import Comparison, PointCheck
from ensemble_repro.checks.size_bias import REFUSED, LargerSize
from ensemble_repro.errors import InputError
from ensemble_repro.kinds.columns import FILE_PRECISION
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.models import Points
from ensemble_repro.runner.measurement import Measurement
from ensemble_repro.runner.requests import check_points
from ensemble_repro.simulation.trajectory import Sampling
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
    """Compares with `expected` or, where that is unknown, simulates two sizes to learn the bias."""

    def __init__(self, spec: Spec, data: Points, expected: Array) -> None:
        self.name, self.expected = data.extras["observable"], expected
        super().__init__(spec, data, [self.name])
        self.value, self.stderr = data.extras["value"], data.extras["stderr"]
        self.ingredients = spec.all_observables.measured_for(self.name).values()
        self.sizes: tuple[Measurement, LargerSize] | None = None
        self.refusal = ""
        if np.isnan(expected).all() and np.isfinite(self.stderr).any():
            try:
                self._plan_two_sizes()
            except InputError as error:
                self.refusal = REFUSED.format(error)

    def _plan_two_sizes(self) -> None:
        runs = np.clip(np.nan_to_num(self.runs).max(), FEWEST_OWN_RUNS, MOST_OWN_RUNS)
        observables, points = self.spec.all_observables, self.points.with_extras(runs=int(runs))
        self.sampling = Sampling(self.sampling.seed, "overlap")
        try:
            check_points(self.spec.model, [points], self.sampling)
        except InputError:  # the quicker engine cannot run these points
            self.sampling = replace(self.sampling, engine="direct")
        larger = LargerSize(observables, points, self.names, self.other_draws(1))
        same = simulation_of(observables, points, self.names, self.other_draws(2))
        self.sizes, self.measurements = (same, larger), [same, larger.measurement]

    def shown(self) -> dict[str, Array]:
        return {self.name: self.value}

    @property
    def on_curve(self) -> Points:
        return data_on_curve(self.spec, self.points)

    def comparisons(self) -> Iterator[Comparison]:
        found = self._with_bias(*self.sizes) if self.sizes else self._with_known_mean()
        untestable: list[Array | str] = [
            reasons.of_runs(self.value, self.runs),
            reasons.where(np.isnan(self.stderr), reasons.NO_BARS),
            self.refusal,
            found.untestable,
        ]
        observable = self.spec.model.measured.get(self.name)
        if observable and observable.skewed:
            untestable.append(reasons.of_heavy_tail(self.value, self.stderr))
        yield found._replace(
            # A residual's limit is over 3, so this allows for rounding to six digits.
            rounding=FILE_PRECISION / 5 * abs(found.expected),
            untestable=reasons.first(*untestable),
            explanation=reasons.first(self.points.extras.get("explanation", ""), found.explanation),
        )

    def _with_known_mean(self) -> Comparison:
        if self.points.is_finite_size.any():
            source = "its exact mean"
        else:
            source = "the theory (if it was simulated, give its N)"
        overlaps = [name for each in self.ingredients for name in each.checked_overlaps]
        tolerances = [statistics.overlap_tolerance(name) for name in overlaps]
        tolerance = max(tolerances, default=statistics.ABSOLUTE_TOLERANCE)
        tolerance += predictions.resolution(self.spec.model, self.points)
        return Comparison(self.name, self.value, self.stderr, self.expected, source, 0.0, tolerance)

    def _with_bias(self, same: Measurement, larger: LargerSize) -> Comparison:
        bias, ours = larger.biases()[self.name], same.estimate(self.name)
        is_smooth = all(each.smooth for each in self.ingredients)
        expected = bias.from_both_sizes(ours) if is_smooth else ours
        distance = same.moments.estimate("distance")
        # Our own runs at that N show whether the theory with its bias describes it at all.
        is_like_ours = abs(self.value - ours.mean) < 4 * np.hypot(self.stderr, ours.stderr)
        return Comparison(
            self.name,
            self.value,
            self.stderr,
            expected.mean,
            "the theory with the bias that our simulation shows at that N",
            expected.stderr,
            untestable=reasons.first(
                bias.untestable(ours, same.moments.runs),
                reasons.of_runs(distance.mean, same.moments.runs),
                reasons.of_heavy_tail(*distance),
            ),
            explanation=np.where(is_like_ours | bias.has_few_mistakes, bias.explanation(ours), ""),
        )
