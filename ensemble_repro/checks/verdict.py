"""Whether a spec's points from one source (simulation, saved table, data) agree with the theory.

A residual is a mean minus its expectation, in standard errors. A point misses if that is past the
`limit`. A gap is a point minus the plotted curve. The `document` methods give what --json prints.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ensemble_repro.checks import reasons, statistics
from ensemble_repro.checks.plotted_curve import Gap
from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning.batches import per_point
from ensemble_repro.models import Point, Points
from ensemble_repro.predictions import ensembles
from ensemble_repro.spec.spec import Spec

AGREES, MISMATCH, CANNOT_JUDGE = "agrees", "MISMATCH", "cannot judge"
INNOCENT_CAUSES = (
    "A right simulator misses too if it keeps one teacher or one start for all its runs, if "
    "stderr is not the standard error over independent runs, or if its time, rate, noise or "
    "error is scaled otherwise"
)


class Residual(NamedTuple):
    """One quantity's mean at one point, and its expectation."""

    name: str
    expected_from: str
    mean: float
    stderr: float
    expected: float
    expected_stderr: float
    size: float  # mean − expected, in standard errors

    def document(self) -> dict[str, Any]:
        numbers = {n: getattr(self, n) for n in ("mean", "stderr", "expected", "expected_stderr")}
        is_exact = self.expected_stderr == 0 and not math.isnan(self.expected)  # not simulated
        return numbers | {"residual": self.size, "exact_mean": self.expected if is_exact else None}


@dataclass
class Comparison:
    """One quantity's mean at each point of a table, and its expectation."""

    name: str
    mean: Array
    stderr: Array
    expected: Real
    expected_from: str  # what `expected` is, in words
    expected_stderr: Real = 0.0
    why_unjudged: Array | str = ""  # why a point cannot be judged, whatever its residual
    excuse: Array | str = ""  # why it cannot be judged if its residual is past the limit
    tolerance: Real = statistics.ABSOLUTE_TOLERANCE
    rounding: Real = 0.0  # what a mean may have lost, if it was written to a file

    @property
    def sizes(self) -> Array:
        """The residual at each point, in standard errors."""
        error = np.hypot(self.stderr, self.expected_stderr)
        return statistics.residual(self.mean, error, self.expected, self.tolerance + self.rounding)

    @property
    def are_runs_equal(self) -> Array:
        """Whether all the runs at a point gave the same value, but for rounding."""
        return statistics.are_runs_equal(self.mean, self.stderr, self.tolerance)

    def misses(self, limit: Real) -> Array:
        return abs(self.sizes) > limit

    def first_reason(self, limit: Real) -> Array:
        """Give each point's reason for having no verdict, or "" if it can have one."""
        return reasons.first_of(
            self.why_unjudged,
            reasons.where(~np.isfinite(self.sizes), reasons.DIVERGED),
            reasons.where(self.misses(limit) & self.are_runs_equal, reasons.ALL_EQUAL),
            np.where(self.misses(limit), self.excuse, ""),  # a reason that counts only on a miss
        )

    def by_point(self) -> list[Residual]:
        columns = self.mean, self.stderr, self.expected, self.expected_stderr, self.sizes
        rows = np.column_stack(np.broadcast_arrays(*columns)).tolist()  # as [point][column]
        return [Residual(self.name, self.expected_from, *row) for row in rows]


class CheckedPoint(NamedTuple):
    parameters: Point
    swept: tuple[str, ...]  # those of them that say where it is
    runs: float  # NaN if a file does not say
    limit: float  # the largest residual that passes
    residuals: Sequence[Residual]
    gaps: Sequence[Gap]
    why_unjudged: str
    has_known_mean: bool  # if so, no gap to the plotted curve is too large

    @property
    def place(self) -> str:
        return Points.of(self.parameters, swept=self.swept).place(0)  # such as "t=2, eta=0.5"

    @property
    def worst(self) -> Residual:
        return max(self.residuals, key=lambda residual: abs(residual.size))

    @property
    def widened_limit(self) -> float:
        """By how many of its own standard errors a mean may miss, given the expectation's too."""
        limits = []
        for each in self.residuals:
            if not statistics.are_runs_equal(each.mean, each.stderr, tolerance=0.0):
                error = math.hypot(each.stderr, each.expected_stderr)
                limits.append(self.limit * error / each.stderr)
        return max(limits, default=math.nan)

    def document(self) -> dict[str, Any]:
        return {
            "parameters": self.parameters,
            "runs": None if math.isnan(self.runs) else int(self.runs),
            "judged": not self.why_unjudged,
            "overlaps": {each.name: each.document() for each in self.residuals},
            "gap_to_curve": {gap.observable: gap.size for gap in self.gaps},
            "limit": self.limit,
        }


class Check(NamedTuple):
    """The comparisons and gaps of one table of points, as arrays. `by_point` takes them apart."""

    points: Points
    comparisons: list[Comparison]
    gaps: list[list[Gap]]  # as [observable][point]
    has_known_mean: bool  # whether the theory gives the points' means at their own N

    def by_point(self, all_comparisons: int) -> Iterator[CheckedPoint]:
        runs = per_point(self.points.extras["runs"], self.points.size)
        limits = statistics.threshold(runs, all_comparisons)
        # What keeps one of a point's quantities from being judged holds for the whole point.
        why = reasons.first_of(*(each.first_reason(limits) for each in self.comparisons))
        by_quantity = [each.by_point() for each in self.comparisons]
        swept, is_known = self.points.swept, self.has_known_mean
        for n, point in enumerate(self.points.rows()):
            residuals, gaps = [each[n] for each in by_quantity], [each[n] for each in self.gaps]
            yield CheckedPoint(point, swept, runs[n], limits[n], residuals, gaps, why[n], is_known)


def _sensitivities(judged: Sequence[CheckedPoint]) -> dict[str, float]:
    """Find for each observable the relative error that would fail half of the points."""
    errors: dict[str, list[float]] = {}  # by observable, with an entry for each point
    for point in judged:
        for gap in point.gaps:
            least_error_caught = point.widened_limit * gap.relative_stderr
            if math.isfinite(least_error_caught):
                errors.setdefault(gap.observable, []).append(least_error_caught)
    return {name: float(np.median(each)) for name, each in errors.items()}


@dataclass
class Verdict:
    spec: Spec
    source: str  # "simulation", "saved table" or "data"
    checks: Sequence[Check]
    wrong_theory: str = ""  # a fault in the curves, or in a saved table's rows of theory

    def __post_init__(self) -> None:
        spec, source, checks = self.spec, self.source, self.checks
        self.name = spec.name if source == "simulation" else f"{spec.name}, {source}"
        self.comparisons = sum(check.points.size * len(check.comparisons) for check in checks)
        self.tested_curves = set()  # the numbers of the curves on which a student takes a step
        for check in checks:
            for _, ensemble in ensembles(spec.model, check.points):  # the points' set-ups
                if np.any((ensemble.brothers.end > 0) & ~ensemble.takes_no_step):
                    self.tested_curves.add(check.points.curve)

    def decide(self, all_comparisons: int) -> None:
        """Find the outcome. A residual's limit grows with the comparisons of the whole command."""
        self.points = [point for check in self.checks for point in check.by_point(all_comparisons)]
        self.judged = [point for point in self.points if not point.why_unjudged]
        self.sensitivities = _sensitivities(self.judged)
        # The point whose residual comes closest to its limit, or is farthest past it.
        self.worst_point = max(self.judged, key=lambda p: abs(p.worst.size) / p.limit, default=None)
        self.outcome, self.reason = AGREES, ""
        if why := self.wrong_theory or self._worst_miss():
            self.outcome, self.reason = MISMATCH, why
        elif why := self._why_unjudged():
            self.outcome, self.reason = CANNOT_JUDGE, why

    @property
    def largest_gap(self) -> Gap | None:
        gaps = [gap for point in self.points for gap in point.gaps if math.isfinite(gap.size)]
        return max(gaps, key=lambda g: 0 if math.isnan(g.share) else abs(g.share), default=None)

    @property
    def sensitivity(self) -> str:
        """The relative error that could be caught in the observable that is tested least well."""
        name = max(self.sensitivities, key=lambda name: self.sensitivities[name], default=None)
        return f"{100 * self.sensitivities[name]:.3g}% in {name}" if name else ""

    @property
    def worst(self) -> str:
        point = self.worst_point
        return f"{point.worst.size:+.1f} (limit {point.limit:.1f})" if point else ""

    def _worst_miss(self) -> str:
        """Describe the point that is farthest past its limit, or give "" if none is past it."""
        point, misses = self.worst_point, [p for p in self.judged if abs(p.worst.size) > p.limit]
        if not (point and misses):
            return ""
        miss, how_many = point.worst, f"{len(misses)} of {len(self.points)} points miss"
        kind = "" if miss.name in self.spec.all_observables.names else "the overlap "
        error = f" ± {miss.expected_stderr:.2g}" if miss.expected_stderr else ""
        causes = f". {INNOCENT_CAUSES}" if self.source == "data" else ""
        return (
            f"{how_many}, the worst at {point.place}: {kind}{miss.name} is {miss.mean:.6g} ± "
            f"{miss.stderr:.2g}, and {miss.expected_from} is {miss.expected:.6g}{error}{causes}"
        )

    def _why_unjudged(self) -> str:
        """Say what keeps the points from testing the theory, or else give ""."""
        unjudged = [point for point in self.points if point.why_unjudged]
        if unjudged:
            place, why = unjudged[0].place, unjudged[0].why_unjudged
            return f"{len(unjudged)} of {len(self.points)} points, the first at {place}: {why}"
        if not self.points and self.source == "simulation":
            if not self.spec.all_observables.measured_for(*self.spec.observables):
                return "no panel shows what a run measures; add one for eps_g"
            return "the spec has no simulated points; add a simulation, or give --runs"
        if self.points and not self.tested_curves:
            return "no point takes a step, so no learning is tested; raise the time, or lower batch"
        # Without an exact mean, a point far off its curve may pass as a mere effect of finite N.
        for point in self.points:
            for gap in point.gaps:
                if not point.has_known_mean and abs(gap.share) > statistics.LARGEST_GAP:
                    return f"at {point.place}, {reasons.FAR_OFF.format(gap)}"
        return ""

    def document(self) -> dict[str, Any]:
        """Gather what `--json` prints."""
        return {
            "name": self.spec.name,
            "source": self.source,
            "verdict": self.outcome.lower(),
            "reason": self.reason,
            "sensitivity": self.sensitivities,
            "points": [point.document() for point in self.points],
        }
