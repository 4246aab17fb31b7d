"""Whether the points of one spec and one source agree with the theory."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ensemble_repro.checks import statistics
from ensemble_repro.checks.comparison import Check, Comparison
from ensemble_repro.checks.further_runs import at_each_point
from ensemble_repro.checks.plotted_curve import Gap, gaps_of
from ensemble_repro.kinds.columns import cell
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.models import Point
from ensemble_repro.models.points import split_like
from ensemble_repro.spec.spec import Spec

AGREES, MISMATCH, UNDECIDED = "agrees", "MISMATCH", "cannot judge"
INNOCENT_CAUSES = (
    "A right simulator misses too if it keeps one teacher or one start for all its runs, if "
    "stderr is not the standard error over independent runs, or if its time, rate, noise or "
    "error is scaled otherwise"
)


def _takes_a_step(ensemble: Ensemble) -> Array:
    return (ensemble.brothers.end > 0) & ~ensemble.takes_no_step


def _joined(parts: list[Array]) -> Array:
    return np.concatenate(parts) if parts else np.zeros(0)


@dataclass
class Verdict:
    """The comparisons of some checks in one table, with a row for each point and quantity."""

    spec: Spec
    source: str
    checks: Sequence[Check]
    wrong_theory: str = ""  # a mismatch in the curves, or in a saved table's rows of theory
    among: int = 0  # how many comparisons the whole command makes, if more than these

    def __post_init__(self) -> None:
        tables = [check.points for check in self.checks]
        self.points = [point for points in tables for point in points.rows()]
        self.runs = _joined([np.full(each.size, each.extras["runs"], float) for each in tables])
        # Each check and each comparison, with the numbers of its points.
        numbers = split_like(np.arange(len(self.points)), tables)
        self._checks = list(zip(self.checks, numbers, strict=True))
        compared = [(each, at) for check, at in self._checks for each in check.comparisons]
        self.point_of = _joined([at for _, at in compared]).astype(int)
        self._columns: dict[str, Any] = {
            name: _joined([np.broadcast_to(getattr(each, name), len(at)) for each, at in compared])
            for name in Comparison._fields
        }
        self.rows = Comparison(**self._columns)
        self.names, self.residuals = self._columns["name"], self.rows.residuals
        self.limits = statistics.threshold(self.runs[self.point_of], self.among or len(self.names))
        # What keeps one of a point's quantities from being judged holds for the whole point.
        self.unjudged = np.full(len(self.points), "", dtype=object)
        for number, reason in zip(self.point_of, self.rows.unjudged(self.limits), strict=True):
            self.unjudged[number] = self.unjudged[number] or reason
        self.judged = (self.unjudged == "")[self.point_of]

    @property
    def name(self) -> str:
        return self.spec.name if self.source == "simulation" else f"{self.spec.name}, {self.source}"

    @cached_property
    def tested_curves(self) -> set[int]:
        """The numbers of the curves on which some point has taken a step."""
        model, tables = self.spec.model, [check.points for check in self.checks]
        return {each.curve for each in tables if at_each_point(model, each, _takes_a_step).any()}

    @cached_property
    def gaps(self) -> list[Gap]:
        return [gap for check, at in self._checks for gap in gaps_of(self.spec, check, at)]

    @property
    def largest_gap(self) -> Gap | None:
        gaps = [gap for gap in self.gaps if math.isfinite(gap.size)]
        return max(gaps, key=lambda gap: abs(np.nan_to_num(gap.share)), default=None)

    @cached_property
    @np.errstate(all="ignore")
    def sensitivities(self) -> dict[str, float]:
        """For each observable, the relative error that would fail half of the judged points."""
        rows = self.rows
        # The limit in a mean's own standard errors, which an uncertain expectation widens.
        row_limits = self.limits * np.hypot(rows.stderr, rows.expected_stderr) / rows.stderr
        counts = self.judged & ~statistics.are_runs_equal(rows.mean, rows.stderr, 0.0)
        limits = np.full(len(self.points), np.nan)
        np.fmax.at(limits, self.point_of[counts], row_limits[counts])
        shares: dict[str, list[float]] = {}
        for gap in self.gaps:
            if math.isfinite(share := limits[gap.point] * gap.precision):
                shares.setdefault(gap.observable, []).append(share)
        return {name: float(np.median(each)) for name, each in shares.items()}

    @property
    def sensitivity(self) -> str:
        """The relative error that could be caught in the observable that is tested least well."""
        name = max(self.sensitivities, key=self.sensitivities.__getitem__, default=None)
        return f"{100 * self.sensitivities[name]:.3g}% in {name}" if name else ""

    @cached_property
    def _worst_row(self) -> int:
        """The row whose residual comes closest to its limit, or is farthest past it."""
        return int(np.where(self.judged, abs(self.residuals) / self.limits, -1).argmax())

    @property
    def worst(self) -> str:
        if not self.judged.any():
            return ""
        return f"{self.residuals[self._worst_row]:+.1f} (limit {self.limits[self._worst_row]:.1f})"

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
        if not (self.judged & (abs(self.residuals) > self.limits)).any():
            return next((check.wrong_limit for check in self.checks if check.wrong_limit), "")
        row = Comparison(*(column[self._worst_row] for column in self._columns.values()))
        kind = "" if row.name in self.spec.all_observables.names else "the overlap "
        error = f" ± {row.expected_stderr:.2g}" if row.expected_stderr else ""
        causes = f". {INNOCENT_CAUSES}" if self.source == "data" else ""
        return (
            f"at {self.place(self.points[self.point_of[self._worst_row]])}, {kind}{row.name} is "
            f"{row.mean:.6g} ± {row.stderr:.2g}, and {row.expected_from} is "
            f"{row.expected:.6g}{error}{causes}"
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
        # Without an exact mean, a point may pass only since a large gap is allowed for its size.
        inexact = {n for check, at in self._checks if not check.has_known_mean for n in at}
        for gap in self.gaps:
            if gap.point in inexact and abs(gap.share) > statistics.LARGEST_GAP:
                return (
                    f"at {self.place(self.points[gap.point])}, the gap to the curve is {gap}, "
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
                "gap_to_curve": {},
            }
            for point, runs, reason in zip(self.points, self.runs, self.unjudged, strict=True)
        ]
        for gap in self.gaps:
            points[gap.point]["gap_to_curve"][gap.observable] = gap.size
        for row, number in enumerate(self.point_of):
            fields = "mean", "stderr", "expected", "expected_stderr"
            found = {field: self._columns[field][row] for field in fields}
            found["residual"] = self.residuals[row]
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
