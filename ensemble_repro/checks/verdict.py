"""Whether the points of one spec and one source agree with the theory."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ensemble_repro.checks import reasons, statistics
from ensemble_repro.checks.plotted_curve import Gap, curve_values, relative
from ensemble_repro.checks.point_check import Comparison, PointCheck
from ensemble_repro.kinds.columns import cell
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.brothers import nearest_step
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.models import Point
from ensemble_repro.spec.spec import Spec

AGREES, MISMATCH, UNDECIDED = "agrees", "MISMATCH", "cannot judge"
INNOCENT_CAUSES = (
    "A right simulator misses too if it keeps one teacher or one start for all its runs, if "
    "stderr is not the standard error over independent runs, or if its time, rate, noise or "
    "error is scaled otherwise"
)


def count_comparisons(checks: Iterable[PointCheck]) -> int:
    return sum(check.points.size * len(check.names) for check in checks)


@np.errstate(invalid="ignore")
def _steps(ensemble: Ensemble) -> Array:
    return nearest_step(ensemble.brothers.end * ensemble.steps_per_time)


class Residual(NamedTuple):
    """A mean's distance from its expectation, and the largest that passes, in standard errors."""

    size: float
    limit: float

    def __str__(self) -> str:
        return f"{self.size:+.1f} (limit {self.limit:.1f})"


class Verdict:
    """The comparisons of some checks in one table, with a row for each point and quantity.

    `comparisons` counts the whole command's. `wrong_theory` is a mismatch in the curves, or in
    a saved table's rows of theory.
    """

    def __init__(
        self,
        spec: Spec,
        source: str,
        checks: Sequence[PointCheck],
        comparisons: int,
        wrong_theory: str = "",
    ) -> None:
        self.spec, self.source, self.wrong_theory = spec, source, wrong_theory
        self.points: list[Point] = []
        # Each check, with the numbers of its points.
        self._checks: list[tuple[PointCheck, Array]] = []
        for check in checks:
            self._checks.append((check, len(self.points) + np.arange(check.points.size)))
            self.points += check.points.rows()
        self.runs = np.concatenate([np.zeros(0), *(check.runs for check in checks)])
        limits = statistics.threshold(self.runs, comparisons)
        # What keeps one of a point's quantities from being judged holds for the whole point.
        self.unjudged = np.full(len(self.points), "", dtype=object)
        self._comparisons: list[tuple[Comparison, Array]] = []
        for check, numbers in self._checks:
            for each in check.comparisons():
                self._comparisons.append((each, numbers))
                own = each.unjudged(limits[numbers])
                self.unjudged[numbers] = reasons.first(self.unjudged[numbers], own)
        # The rest have an entry for each row, and `point_of` gives the number of its point.
        self.point_of = np.concatenate([np.zeros(0, int), *(at for _, at in self._comparisons)])
        self.names, self.residuals = self._column("name"), self._column("residuals")
        self.limits, self.judged = limits[self.point_of], (self.unjudged == "")[self.point_of]

    def _column(self, name: str) -> Array:
        parts = [np.broadcast_to(getattr(each, name), len(at)) for each, at in self._comparisons]
        return np.concatenate(parts) if parts else np.zeros(0)

    @property
    def name(self) -> str:
        return self.spec.name if self.source == "simulation" else f"{self.spec.name}, {self.source}"

    @cached_property
    def tested_curves(self) -> set[int]:
        """The numbers of the curves on which some point has taken a step."""
        checks = (check for check, _ in self._checks if (check.at_each_point(_steps) > 0).any())
        return {check.points.curve for check in checks}

    @cached_property
    def gaps(self) -> list[dict[str, Gap]]:
        """Each point's gaps to its curves, by observable."""
        gaps: list[dict[str, Gap]] = [{} for _ in self.points]
        for check, numbers in self._checks:
            shown = check.shown()
            for name, curve in curve_values(self.spec, check.on_curve, list(shown)).items():
                with np.errstate(invalid="ignore"):
                    sizes = shown[name].mean - curve
                shares = relative(self.spec, name, sizes, curve)
                for number, *values in zip(numbers, sizes, curve, shares, strict=True):
                    gaps[number][name] = Gap(name, *map(float, values))
        return gaps

    @property
    def largest_gap(self) -> Gap | None:
        gaps = [gap for point in self.gaps for gap in point.values() if math.isfinite(gap.size)]
        return max(gaps, key=lambda gap: abs(np.nan_to_num(gap.share)), default=None)

    @cached_property
    @np.errstate(all="ignore")
    def sensitivities(self) -> dict[str, float]:
        """For each observable, the relative error that would fail half of the judged points."""
        stderr = self._column("stderr")
        # The limit in a mean's own standard errors, which an uncertain expectation widens.
        row_limits = self.limits * np.hypot(stderr, self._column("expected_stderr")) / stderr
        limits = np.full(len(self.points), np.nan)
        rows = self.judged & ~statistics.are_runs_equal(self._column("mean"), stderr, 0.0)
        np.fmax.at(limits, self.point_of[rows], row_limits[rows])
        shares: dict[str, list[float]] = {}
        for check, numbers in self._checks:
            for name, shown in check.shown().items():
                own = relative(self.spec, name, limits[numbers] * shown.stderr, shown.mean)
                shares.setdefault(name, []).extend(own[np.isfinite(own)])
        return {name: float(np.median(each)) for name, each in shares.items() if each}

    @property
    def sensitivity(self) -> str:
        """The relative error that could be caught in the observable that is tested least well."""
        name = max(self.sensitivities, key=self.sensitivities.__getitem__, default=None)
        return f"{100 * self.sensitivities[name]:.3g}% in {name}" if name else ""

    @cached_property
    def _worst_row(self) -> int:
        return int(np.where(self.judged, abs(self.residuals) / self.limits, -1).argmax())

    @property
    def worst(self) -> Residual | None:
        """The residual that comes closest to its limit, or is farthest past it."""
        if not self.judged.any():
            return None
        return Residual(self.residuals[self._worst_row], self.limits[self._worst_row])

    def place(self, point: Point) -> str:
        return ", ".join(f"{name}={cell(point[name])}" for name in self.spec.swept if name in point)

    @property
    def outcome(self) -> str:
        if self._mismatch:
            return MISMATCH
        return UNDECIDED if self._not_judged else AGREES

    @property
    def reason(self) -> str:
        """Why the outcome is not agreement, or else an empty text."""
        return self._mismatch or self._not_judged

    @cached_property
    def _mismatch(self) -> str:
        if self.wrong_theory:
            return self.wrong_theory
        if self.worst and abs(self.worst.size) > self.worst.limit:
            text = self._describe(self._worst_row)
            return f"{text}. {INNOCENT_CAUSES}" if self.source == "data" else text
        for check, numbers in self._checks:
            if wrong := check.wrong_limit():
                point, text = wrong
                return f"at {self.place(self.points[numbers[point]])}, {text}"
        return ""

    def _describe(self, row: int) -> str:
        found = {name: self._column(name)[row] for name in Comparison._fields}
        kind = "" if found["name"] in self.spec.all_observables.names else "the overlap "
        error = f" ± {found['expected_stderr']:.2g}" if found["expected_stderr"] else ""
        return (
            f"at {self.place(self.points[self.point_of[row]])}, {kind}{found['name']} is "
            f"{found['mean']:.6g} ± {found['stderr']:.2g}, and {found['expected_from']} is "
            f"{found['expected']:.6g}{error}"
        )

    @cached_property
    def _not_judged(self) -> str:
        if len(numbers := np.flatnonzero(self.unjudged != "")):
            return (
                f"{len(numbers)} of {len(self.points)} points, the first at "
                f"{self.place(self.points[numbers[0]])}: {self.unjudged[numbers[0]]}"
            )
        if not self.points and self.source == "simulation":
            return "the spec has no simulated points; add a simulation, or give --runs"
        if self.points and not self.tested_curves:
            return "no point takes a step, so no learning is tested; raise the time, or lower batch"
        return self._far_from_curve()

    def _far_from_curve(self) -> str:
        """Describe a point that passed only since a large gap was allowed for its size or runs."""
        numbers = (n for check, some in self._checks if not check.has_known_mean for n in some)
        for number in numbers:
            for gap in self.gaps[number].values():
                if abs(gap.share) > statistics.LARGEST_GAP:
                    return (
                        f"at {self.place(self.points[number])}, the gap to the curve is {gap}, "
                        "too large to judge without an exact mean; raise N, the runs, or any value "
                        "that stands in for inf"
                    )
        return ""

    def document(self) -> dict[str, Any]:
        """Gather what `--json` prints."""
        points: list[dict[str, Any]] = [
            {
                "parameters": point,
                "runs": None if math.isnan(runs) else int(runs),
                "judged": not reason,
                "overlaps": {},
                "gap_to_curve": {name: gap.size for name, gap in gaps.items()},
            }
            for point, runs, reason, gaps in zip(
                self.points, self.runs, self.unjudged, self.gaps, strict=True
            )
        ]
        names = "mean", "stderr", "expected", "expected_stderr"
        columns = {name: self._column(name) for name in names} | {"residual": self.residuals}
        for row, number in enumerate(self.point_of):
            found = {name: column[row] for name, column in columns.items()}
            is_exact = found["expected_stderr"] == 0 and not math.isnan(found["expected"])
            found["exact_mean"] = found["expected"] if is_exact else None
            points[number]["limit"] = self.limits[row]
            points[number]["overlaps"][str(self.names[row])] = found
        return {
            "name": self.spec.name,
            "source": self.source,
            "verdict": self.outcome.lower(),
            "reason": self.reason,
            "sensitivity": self.sensitivities,
            "points": points,
        }
