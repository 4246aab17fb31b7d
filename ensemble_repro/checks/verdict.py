"""Whether the points of one spec and one source agree with the theory."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ensemble_repro.checks import statistics
from ensemble_repro.checks.comparison import Check, Comparison
from ensemble_repro.checks.plotted_curve import Gap, gaps_of
from ensemble_repro.kinds.columns import as_cell
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.models import Point
from ensemble_repro.models.points import split_like
from ensemble_repro.predictions import at_each_point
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
    """Checks joined into one table, with a row for each quantity that is compared at each point."""

    spec: Spec
    source: str  # "simulation", "saved table" or "data"
    checks: Sequence[Check]
    wrong_theory: str = ""  # a mismatch in the curves, or in a saved table's rows of theory
    all_comparisons: int = 0  # how many comparisons the whole command makes, if more than these

    def __post_init__(self) -> None:
        tables = [check.points for check in self.checks]
        self.points = [point for points in tables for point in points.rows()]
        self.runs = _joined([np.full(each.size, each.extras["runs"], float) for each in tables])
        # Points are numbered through all tables, and `ids` are the numbers of one table's points.
        ids_by_table = split_like(np.arange(len(self.points)), tables)
        self._numbered = list(zip(self.checks, ids_by_table, strict=True))
        blocks = [(each, ids) for check, ids in self._numbered for each in check.comparisons]
        self.point_of = _joined([ids for _, ids in blocks]).astype(int)  # each row's point
        self._columns: dict[str, Any] = {}
        for field in Comparison._fields:  # a value that a comparison's points share is repeated
            parts = [np.broadcast_to(getattr(each, field), len(ids)) for each, ids in blocks]
            self._columns[field] = _joined(parts)
        self.rows = Comparison(**self._columns)
        self.names, self.residuals = self._columns["name"], self.rows.residuals
        comparisons = self.all_comparisons or len(self.names)
        self.limits = statistics.threshold(self.runs[self.point_of], comparisons)
        # What keeps one of a point's quantities from being judged holds for the whole point.
        self.why_unjudged = np.full(len(self.points), "", dtype=object)
        for number, reason in zip(self.point_of, self.rows.why_unjudged(self.limits), strict=True):
            self.why_unjudged[number] = self.why_unjudged[number] or reason
        self.judged = (self.why_unjudged == "")[self.point_of]  # for each row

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
        return [gap for check, ids in self._numbered for gap in gaps_of(self.spec, check, ids)]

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
        usable = self.judged & ~statistics.are_runs_equal(rows.mean, rows.stderr, tolerance=0.0)
        point_limits = np.full(len(self.points), np.nan)  # the largest of each point's usable rows
        np.fmax.at(point_limits, self.point_of[usable], row_limits[usable])
        errors: dict[str, list[float]] = {}
        for gap in self.gaps:
            just_caught = point_limits[gap.point] * gap.precision  # precision is stderr/mean
            if math.isfinite(just_caught):
                errors.setdefault(gap.observable, []).append(just_caught)
        return {name: float(np.median(each)) for name, each in errors.items()}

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
        return ", ".join(
            f"{name}={as_cell(point[name])}" for name in self.spec.swept if name in point
        )

    @property
    def outcome(self) -> str:
        if self._why_mismatch:
            return MISMATCH
        return UNDECIDED if self._why_undecided else AGREES

    @property
    def reason(self) -> str:
        """Why the outcome is not agreement, or else an empty text."""
        return self._why_mismatch or self._why_undecided

    @cached_property
    def _why_mismatch(self) -> str:
        """Describe a fault of the theory or the point that misses worst, or else give ""."""
        if self.wrong_theory:
            return self.wrong_theory
        misses = self.judged & (abs(self.residuals) > self.limits)
        if not misses.any():  # but an exact mean may still tend to the wrong limit as N → ∞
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
    def _why_undecided(self) -> str:
        """Say what keeps the points from testing the theory, or else give ""."""
        unjudged = np.flatnonzero(self.why_unjudged != "")
        if len(unjudged):
            place, why = self.place(self.points[unjudged[0]]), self.why_unjudged[unjudged[0]]
            return f"{len(unjudged)} of {len(self.points)} points, the first at {place}: {why}"
        if not self.points and self.source == "simulation":
            return "the spec has no simulated points; add a simulation, or give --runs"
        if self.points and not self.tested_curves:
            return "no point takes a step, so no learning is tested; raise the time, or lower batch"
        # Without an exact mean, a point may pass only since a large gap is allowed for its size.
        inexact = {n for check, ids in self._numbered if not check.has_known_mean for n in ids}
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
        points: list[dict[str, Any]] = []
        for point, runs, reason in zip(self.points, self.runs, self.why_unjudged, strict=True):
            known_runs = None if math.isnan(runs) else int(runs)
            entry = {"parameters": point, "runs": known_runs, "judged": reason == ""}
            points.append(entry | {"overlaps": {}, "gap_to_curve": {}})  # to be filled in below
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
