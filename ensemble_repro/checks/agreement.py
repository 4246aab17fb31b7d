"""Whether a spec's simulated points agree with its theory.

The chain has two links. Each simulated overlap must match the exact mean at its own N and time,
and that mean must tend to the plotted theory as N grows.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ensemble_repro.checks import statistics
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.models import Point, point_columns
from ensemble_repro.results.result import cell
from ensemble_repro.runner.experiment import Experiment
from ensemble_repro.theories import evaluate

AGREES, MISMATCH, UNDECIDED = "agrees", "MISMATCH", "cannot judge"
HUGE_N = 1e12
# Distances keep their precision down to underflow; other overlaps are rounded on the scale of 1.
FLOORS = dict.fromkeys(Overlaps._fields, 1e-11) | {"distance": 1e-250, "error": 1e-250}


def tested_overlaps(experiment: Experiment) -> list[str]:
    spec = experiment.spec
    beneath = (spec.model.observable(name).beneath for name in spec.observables)
    return list(dict.fromkeys(name for names in beneath for name in names))


def count_comparisons(experiment: Experiment) -> int:
    return len(experiment.points) * len(tested_overlaps(experiment))


@dataclass(frozen=True)
class Gap:
    """Simulation minus the plotted curve."""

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
    """Arrays are [overlap, point]. `comparisons` counts those of the whole command."""

    def __init__(self, experiment: Experiment, comparisons: int) -> None:
        self.experiment, self.spec, self.points = experiment, experiment.spec, experiment.points
        self.names, tally = tested_overlaps(experiment), experiment.tally
        self.expected = self._overlaps(self.points)
        self.means = np.array([tally.mean(name) for name in self.names])
        self.stderrs = np.array([tally.stderr(name) for name in self.names])
        self.floors = np.array([[FLOORS[name]] for name in self.names])
        self.residuals = statistics.residual(self.means, self.stderrs, self.expected, self.floors)
        self.limits = statistics.threshold(tally.runs, comparisons)
        self.judged = (tally.runs >= statistics.FEWEST_RUNS) & np.isfinite(self.residuals).all(
            axis=0
        )
        for name in {"distance"} | {"error"}.intersection(self.names):
            allowed = statistics.WORST_PRECISION * tally.mean(name) + FLOORS[name]
            self.judged &= tally.stderr(name) <= allowed

    def _overlaps(self, points: list[Point], **changed: float) -> Array:
        if not points:
            return np.empty((len(self.names), 0))
        found = evaluate.expected_overlaps(self.spec.model, point_columns.stack(points) | changed)
        return np.array([getattr(found, name) for name in self.names])

    @cached_property
    def on_curve(self) -> list[Point]:
        """Where the plotted theory passes each point: at t = inf, say, for a point at t = 20."""
        fixed, swept = self.spec.fixed, self.spec.swept
        return [{**fixed, **{n: point[n] for n in swept}, "N": math.inf} for point in self.points]

    @cached_property
    def gaps(self) -> dict[str, tuple[Array, Array]]:
        """For each observable, simulation minus curve, and the curve."""
        if not self.points:
            return {}
        curve = evaluate.expected_observables(self.spec.model, point_columns.stack(self.on_curve))
        with np.errstate(invalid="ignore"):
            return {
                name: (self.experiment.tally.mean(name) - curve[name], curve[name])
                for name in self.spec.observables
            }

    @property
    def largest_gap(self) -> Gap | None:
        gaps = (
            Gap(name, size, value)
            for name, (sizes, curve) in self.gaps.items()
            for size, value in zip(sizes.tolist(), curve.tolist(), strict=True)
            if math.isfinite(size)
        )
        return max(gaps, key=lambda gap: abs(gap.size), default=None)

    @property
    def worst(self) -> Residual | None:
        """The residual that comes closest to its limit, or is farthest past it."""
        if not self.judged.any():
            return None
        row, point = self._worst_place()
        return Residual(self.residuals[row, point], self.limits[point])

    def _worst_place(self) -> tuple[int, int]:
        strain = np.where(self.judged, abs(self.residuals) / self.limits, -1)
        return divmod(int(strain.argmax()), len(self.points))

    def place(self, point: Point) -> str:
        return ", ".join(f"{name}={cell(point[name])}" for name in self.spec.swept)

    @cached_property
    def outcome(self) -> tuple[str, str]:
        """The verdict and, unless it is agreement, the reason."""
        if not self.points:
            return UNDECIDED, "the spec has no simulated points; add a simulation, or give --runs"
        if self.worst and abs(self.worst.size) > self.worst.limit:
            row, point = self._worst_place()
            return MISMATCH, (
                f"at {self.place(self.points[point])}, the overlap {self.names[row]} is "
                f"{self.means[row, point]:.6g} ± {self.stderrs[row, point]:.2g}, and its exact "
                f"mean is {self.expected[row, point]:.6g}"
            )
        if reason := self._broken_limit():
            return MISMATCH, reason
        if not self.judged.all():
            first = int(self.judged.argmin())
            why = (
                f"too few runs: it takes at least {statistics.FEWEST_RUNS}, and enough to know "
                f"the error to {statistics.WORST_PRECISION:.0%}; raise --runs"
                if np.isfinite(self.means[:, first]).all()
                else "the student has diverged past what a number can hold; lower t or eta"
            )
            return UNDECIDED, (
                f"{(~self.judged).sum()} of {len(self.points)} points, "
                f"the first at {self.place(self.points[first])}: {why}"
            )
        return AGREES, ""

    @np.errstate(invalid="ignore")
    def _broken_limit(self) -> str | None:
        points = [*self.points, *self.on_curve]
        theory, limit, nearly = (
            self._overlaps(points, N=N) for N in (math.inf, HUGE_N, HUGE_N / 10)
        )
        # What the last factor of ten in N changed bounds what is left of the finite size.
        allowed = abs(limit - nearly) + statistics.ROUNDING * abs(limit) + self.floors
        broken = np.isfinite(allowed) & ~(abs(theory - limit) <= allowed)
        # The theory gives the unit vectors' overlaps for members that diverge.
        broken &= np.isfinite(limit).all(axis=0)
        if not broken.any():
            return None
        row, point = divmod(int(broken.argmax()), len(points))
        return (
            f"at {self.place(points[point])}, the theory's overlap {self.names[row]} is "
            f"{theory[row, point]:.6g}, and the exact mean tends to {limit[row, point]:.6g}"
        )

    def document(self) -> dict[str, Any]:
        columns = {
            "mean": self.means,
            "stderr": self.stderrs,
            "exact_mean": self.expected,
            "residual": self.residuals,
        }
        return {
            "name": self.spec.name,
            "verdict": self.outcome[0].lower(),
            "reason": self.outcome[1],
            "points": [
                {
                    "parameters": point,
                    "runs": int(self.experiment.tally.runs[index]),
                    "judged": bool(self.judged[index]),
                    "limit": self.limits[index],
                    "overlaps": {
                        name: {key: column[row, index] for key, column in columns.items()}
                        for row, name in enumerate(self.names)
                    },
                    "gap_to_curve": {name: gap[index] for name, (gap, _) in self.gaps.items()},
                }
                for index, point in enumerate(self.points)
            ],
        }
