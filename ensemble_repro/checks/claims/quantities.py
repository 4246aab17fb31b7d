"""Numbers that a claim speaks of, each by theory and, where it can be, by simulation."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

import numpy as np

from ensemble_repro.execution.resources import Resources
from ensemble_repro.kinds.numeric import Real
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.predictions import expected_overlaps
from ensemble_repro.runner.execute import overlaps_of_runs
from ensemble_repro.runner.requests import plan
from ensemble_repro.spec.points.keywords import read_points
from ensemble_repro.spec.spec import SimulationSpec

CLAIMS_N = 1000


@dataclass(frozen=True)
class Quantity:
    """A number by theory and, if it was simulated, by the exact mean and the runs."""

    theory: float
    exact_mean: float = math.nan
    simulation: float = math.nan
    # The simulation's value without each run in turn, which gives any formula a jackknife error.
    leaving_out: Real = math.nan
    simulated_at: Mapping[str, float] = field(default_factory=dict)

    @property
    def stderr(self) -> float:
        runs = np.size(self.leaving_out)
        return float(np.std(self.leaving_out) * math.sqrt(runs - 1)) if runs > 1 else math.nan

    @np.errstate(all="ignore")
    def combined(self, other: "Quantity", formula: Callable[[Any, Any], Any]) -> "Quantity":
        return Quantity(
            formula(self.theory, other.theory),
            formula(self.exact_mean, other.exact_mean),
            formula(self.simulation, other.simulation),
            formula(self.leaving_out, other.leaving_out),
            {**other.simulated_at, **self.simulated_at},
        )

    def __sub__(self, other: "Quantity") -> "Quantity":
        return self.combined(other, np.subtract)

    def __truediv__(self, other: "Quantity") -> "Quantity":
        return self.combined(other, np.divide)


@dataclass(frozen=True)
class Simulator:
    """Computes and simulates an observable or an overlap. `at` has the stand-ins for inf."""

    settings: SimulationSpec
    resources: Resources

    def measure(
        self, model: str, name: str, t: float, at: Mapping[str, float] | None = None, **given: Any
    ) -> Quantity:
        return self.along(model, name, [t], at, **given)[0]

    def along(
        self,
        model_name: str,
        name: str,
        t: Sequence[float],
        at: Mapping[str, float] | None = None,
        **given: Any,
    ) -> list[Quantity]:
        """Measure at several times of the same runs."""
        at, runs = {"N": given.get("N", CLAIMS_N), **(at or {})}, self.settings.runs
        model, on_curve, _ = read_points(model_name, given | {"t": list(t)})
        _, points, _ = read_points(model_name, given | {"t": list(t)} | at)
        requests = plan(model, points, runs, self.settings.sampling)
        each_run = overlaps_of_runs(requests, self.resources)
        total = each_run.sum(axis=-1)
        versions = (
            expected_overlaps(model, on_curve),
            expected_overlaps(model, points),
            Overlaps(*total / runs),
            Overlaps(*(total[..., None] - each_run) / max(runs - 1, 1)),
        )
        of = attrgetter(name) if name in Overlaps._fields else model.measured[name].of
        theory, exact, mean, leaving_out = map(of, versions)
        return [Quantity(theory[n], exact[n], mean[n], leaving_out[n], at) for n in range(len(t))]
