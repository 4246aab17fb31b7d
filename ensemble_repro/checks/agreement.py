"""Whether the points of one spec and one source agree with the theory."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ensemble_repro.checks import statistics
from ensemble_repro.checks.trials import DIVERGED, Trial
from ensemble_repro.kinds.columns import cell
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.models import Point
from ensemble_repro.spec.spec import Spec

AGREES, MISMATCH, UNDECIDED = "agrees", "MISMATCH", "cannot judge"


@dataclass(frozen=True)
class Gap:
    """A point minus the plotted curve."""

    observable: str
    size: float
    curve: float

    def __str__(self) -> str:
        share = f" ({self.size / self.curve:+.1%})" if abs(self.curve) > 2 * abs(self.size) else ""
        return f"{self.size:+.2g} in {self.observable}{share}"


@dataclass(frozen=True)
class Residual:
    """In standard errors."""

    size: float
    limit: float

    def __str__(self) -> str:
        return f"{self.size:+.1f} (limit {self.limit:.1f})"


class Agreement:
    """Arrays have a row for each point and quantity. `comparisons` counts the whole command's.

    `fault` is a mismatch that has been found in another way.
    """

    def __init__(
        self, spec: Spec, source: str, trials: Sequence[Trial], comparisons: int, fault: str = ""
    ) -> None:
        self.spec, self.source, self.trials, self.fault = spec, source, trials, fault
        self.points = [p for trial in trials for p in trial.points.rows()]
        self.firsts = np.cumsum([0, *(trial.points.size for trial in trials)])
        readings = [
            (first + np.arange(trial.points.size), reading)
            for first, trial in zip(self.firsts, trials, strict=False)
            for reading in trial.readings()
        ]

        def column(name: str) -> Array:
            parts = (np.broadcast_to(getattr(each, name), len(at)) for at, each in readings)
            return np.concatenate([*parts] or [np.zeros(0)])

        self.owners = np.concatenate([np.zeros(0, dtype=int), *(at for at, _ in readings)])
        self.names, self.yardsticks = column("name"), column("yardstick")
        self.means, self.stderrs, self.expected = map(column, ("mean", "stderr", "expected"))
        self.expected_stderrs = column("expected_stderr")
        self.runs = np.concatenate([np.zeros(0), *(trial.runs for trial in trials)])
        error = np.hypot(self.stderrs, self.expected_stderrs)
        self.residuals = statistics.residual(self.means, error, self.expected, column("floor"))
        counted = np.nan_to_num(self.runs, nan=statistics.FEWEST_RUNS)
        self.limits = statistics.threshold(counted, comparisons)[self.owners]
        doubts = column("doubt").astype(object)
        doubts[(doubts == "") & ~np.isfinite(self.residuals)] = DIVERGED
        is_past = (doubts == "") & (abs(self.residuals) > self.limits)
        doubts[is_past] = column("excuse")[is_past]
        # A doubt about one of a point's quantities is a doubt about the point.
        self.doubts = np.full(len(self.points), "", dtype=object)
        doubted = np.flatnonzero(doubts != "")[::-1]
        self.doubts[self.owners[doubted]] = doubts[doubted]
        self.judged = (self.doubts == "")[self.owners]

    @property
    def name(self) -> str:
        return self.spec.name if self.source == "simulation" else f"{self.spec.name}, {self.source}"

    @cached_property
    def gaps(self) -> list[dict[str, Gap]]:
        """For each point, by observable."""
        gaps: list[dict[str, Gap]] = [{} for _ in self.points]
        for first, trial in zip(self.firsts, self.trials, strict=False):
            shown = trial.shown()
            for name, curve in trial.curves(list(shown)).items():
                pairs = zip(shown[name].tolist(), curve.tolist(), strict=True)
                for point, (value, on_curve) in enumerate(pairs, first):
                    gaps[point][name] = Gap(name, value - on_curve, on_curve)
        return gaps

    @property
    def largest_gap(self) -> Gap | None:
        gaps = (gap for point in self.gaps for gap in point.values() if math.isfinite(gap.size))
        return max(gaps, key=lambda gap: abs(gap.size), default=None)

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

    @cached_property
    def outcome(self) -> tuple[str, str]:
        """The verdict and, unless it is agreement, the reason."""
        if self.fault:
            return MISMATCH, self.fault
        if self.worst and abs(self.worst.size) > self.worst.limit:
            row = self._worst_row
            kind = "" if self.names[row] in self.spec.all_observables.names else "the overlap "
            error = f" ± {self.expected_stderrs[row]:.2g}" if self.expected_stderrs[row] else ""
            return MISMATCH, (
                f"at {self.place(self.points[self.owners[row]])}, {kind}{self.names[row]} is "
                f"{self.means[row]:.6g} ± {self.stderrs[row]:.2g}, and {self.yardsticks[row]} is "
                f"{self.expected[row]:.6g}{error}"
            )
        for first, trial in zip(self.firsts, self.trials, strict=False):
            if broken := trial.broken_limit():
                return MISMATCH, f"at {self.place(self.points[first + broken[0]])}, {broken[1]}"
        if len(doubted := np.flatnonzero(self.doubts != "")):
            return UNDECIDED, (
                f"{len(doubted)} of {len(self.points)} points, the first at "
                f"{self.place(self.points[doubted[0]])}: {self.doubts[doubted[0]]}"
            )
        if not self.points and self.source == "simulation":
            return UNDECIDED, "the spec has no simulated points; add a simulation, or give --runs"
        return AGREES, ""

    def document(self) -> dict[str, Any]:
        points: list[dict[str, Any]] = [
            {
                "parameters": point,
                "runs": None if math.isnan(runs) else int(runs),
                "judged": not doubt,
                "overlaps": {},
                "gap_to_curve": {name: gap.size for name, gap in gaps.items()},
            }
            for point, runs, doubt, gaps in zip(
                self.points, self.runs, self.doubts, self.gaps, strict=True
            )
        ]
        for row, owner in enumerate(self.owners):
            is_exact = not self.expected_stderrs[row]
            points[owner]["limit"] = self.limits[row]
            points[owner]["overlaps"][str(self.names[row])] = {
                "mean": self.means[row],
                "stderr": self.stderrs[row],
                "exact_mean": self.expected[row] if is_exact else None,
                "expected": self.expected[row],
                "expected_stderr": self.expected_stderrs[row],
                "residual": self.residuals[row],
            }
        verdict, reason = self.outcome
        described = {"name": self.spec.name, "source": self.source}
        return described | {"verdict": verdict.lower(), "reason": reason, "points": points}
