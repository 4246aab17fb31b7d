"""Our own runs against their exact mean, and that mean against the theory that it must tend to."""

import math
from collections.abc import Iterator

import numpy as np

from ensemble_repro import predictions
from ensemble_repro.checks import reasons, statistics
from ensemble_repro.checks.other_sizes import expected, resizable, resized
from ensemble_repro.checks.point_check import Comparison, RunsCheck
from ensemble_repro.checks.rare_runs import is_near_edge
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.models import Points
from ensemble_repro.runner.experiment import Experiment
from ensemble_repro.runner.measurement import Measurement

HUGE_N = 1e12
# How many steps an exact mean may take, to show where it tends.
LIMIT_STEPS = 2e5
# A point that misses is simulated again with so many times its runs. Where N is small and runs are
# cheap, it gets enough of them to make so many steps in a unit of time.
REPETITIONS, REPEATED_STEPS = 4, 5e4


class ExactMeanCheck(RunsCheck):
    """Compares the overlaps beneath the observables, as cosines have no exact mean."""

    has_known_mean = True

    def __init__(self, experiment: Experiment, points: Points, rows: Array) -> None:
        measured = experiment.observables.measured_for(*experiment.names).values()
        names = [name for observable in measured for name in observable.checked_overlaps]
        super().__init__(experiment, points, rows, names)
        self.exact = predictions.expected_overlaps(self.spec.model, points)._asdict()
        self._repeated: tuple[Array, Measurement] | None = None

    def comparisons(self) -> Iterator[Comparison]:
        untestable = self._untestable()
        for name in self.names:
            yield self._comparison(name)._replace(untestable=untestable)

    def _comparison(self, name: str) -> Comparison:
        mean, stderr = self.estimate(name)
        other = np.full(self.points.size, np.nan)  # the standard error that other runs suggest
        if self._repeated:
            rows, repetition = self._repeated
            scatter = repetition.moments.estimate(name).stderr * np.sqrt(repetition.moments.runs)
            other[rows] = scatter / np.sqrt(self.runs[rows])
        is_short = abs(mean) + 2 * stderr < abs(self.exact[name])
        return Comparison(
            name,
            mean,
            np.fmax(stderr, other),
            self.exact[name],
            "its exact mean",
            tolerance=statistics.overlap_tolerance(name),
            explanation=reasons.first(
                reasons.where(
                    is_near_edge(self.spec.model, self.tuned, is_short), reasons.NEAR_EDGE
                ),
                reasons.where(other < stderr / 2, reasons.RARE_RUNS),
            ),
        )

    def _untestable(self) -> Array:
        """Look for signs that the runs have missed rare values, which would bias every overlap."""
        found = [reasons.of_runs(self.estimate("distance").mean, self.runs)]
        limits = statistics.threshold(self.runs, 1)
        observables = self.spec.model.measured.values()
        for name in {name for each in observables for name in each.checked_overlaps}:
            is_missed = self._comparison(name).unjudged(limits) == reasons.ALL_EQUAL
            found.append(reasons.where(is_missed, reasons.ALL_EQUAL))
        squares = ["distance", "error"] if "error" in self.names else ["distance"]
        for square in map(self._comparison, squares):
            found.append(reasons.of_heavy_tail(square.mean, square.stderr))
        return reasons.first(*found)

    def repeat_misses(self, comparisons: int) -> list[Measurement]:
        """Plan other runs at the points that miss, for a second estimate of their scatter.

        Runs that happen to hold too few of the rare values also have too small a standard error.
        """
        limits = statistics.threshold(self.runs, comparisons)
        misses = np.zeros(self.points.size, dtype=bool)
        for each in self.comparisons():
            misses |= (abs(each.residuals) > limits) & (each.untestable == "")
        if not misses.any():
            return []
        runs = self.points.extras["runs"]
        runs = max(REPETITIONS * runs, int(REPEATED_STEPS / np.max(self.points["N"])))
        points = self.tuned.take(misses).with_extras(runs=runs)
        repetition = self.simulation_of(self.spec.model, points)
        self._repeated = misses, repetition
        return [repetition]

    def wrong_limit(self) -> tuple[int, str] | None:
        if self.spec.model.needs_size:  # its curve is the exact mean itself
            return None
        built = [ensemble for _, ensemble in self.spec.model.ensembles(self.tuned)]
        if all(each.schedule.is_constant and not each.averages_steps for each in built):
            on_curve = predictions.tuned(self.spec.model, self.on_curve)
            at_points = self._wrong_limit(self.tuned, HUGE_N, None)
            return at_points or self._wrong_limit(on_curve, HUGE_N, None)
        # Otherwise the exact mean goes step by step, so N cannot be as large.
        latest = max(0.1, *(np.max(each.brothers.end) for each in built))
        size = max(LIMIT_STEPS / latest, np.max(self.points["N"]) / 10)
        # `_wrong_limit` also takes a tenth of N, so round the times to steps that both sizes have.
        tenth = math.ceil(size / 10)
        return self._wrong_limit(self.tuned, 10 * tenth, rounded_at=tenth)

    @np.errstate(invalid="ignore")
    def _wrong_limit(
        self, points: Points, N: float, rounded_at: float | None
    ) -> tuple[int, str] | None:
        model, names = resizable(self.spec.model), [*self.names, "l2_last"]
        theory, at_N, at_tenth = (
            expected(model, resized(points, size, rounded_at), names)
            for size in (math.inf, N, N / 10)
        )
        # The theory gives the unit vectors' overlaps for members that diverge.
        is_finite = np.isfinite([*at_N.values(), *at_tenth.values()]).all(axis=0)
        for name in self.names:
            # What the last factor of ten in N changed bounds what is left of the finite size.
            allowed = abs(at_N[name] - at_tenth[name]) + statistics.overlap_tolerance(name)
            allowed += (statistics.RELATIVE_TOLERANCE + 100 / N) * abs(at_N[name])
            is_wrong = is_finite & ~(abs(theory[name] - at_N[name]) <= allowed)
            if is_wrong.any():
                point = int(is_wrong.argmax())
                return point, (
                    f"the theory's overlap {name} is {theory[name][point]:.6g}, "
                    f"and the exact mean tends to {at_N[name][point]:.6g}"
                )
        return None
