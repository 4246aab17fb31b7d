"""Numbers that a claim speaks of, each by theory and, where it can be, by simulation."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

import numpy as np

from ensemble_repro.kinds.numeric import Real
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.models import Point
from ensemble_repro.predictions import expected_overlaps
from ensemble_repro.runner.execute import overlaps_of_runs
from ensemble_repro.runner.requests import plan
from ensemble_repro.spec.points.query import read_points
from ensemble_repro.spec.spec import SimulationSpec

CLAIMS_N = 1000


@dataclass(frozen=True)
class Quantity:
    """A number by theory and, if it was simulated, by the exact mean and the runs."""

    theory: float
    exact_mean: float = math.nan
    simulation: float = math.nan
    # The simulation's value without each run in turn, which gives any formula a standard error.
    jackknife: Real = math.nan
    simulated_at: Mapping[str, float] = field(default_factory=dict)

    @property
    def stderr(self) -> float:
        runs = np.size(self.jackknife)
        return float(np.std(self.jackknife) * math.sqrt(runs - 1)) if runs > 1 else math.nan

    @np.errstate(all="ignore")
    def combined(self, other: "Quantity", formula: Callable[[Any, Any], Any]) -> "Quantity":
        """Apply a formula of two numbers, such as their difference, to every version of them."""
        return Quantity(
            formula(self.theory, other.theory),
            formula(self.exact_mean, other.exact_mean),
            formula(self.simulation, other.simulation),
            formula(self.jackknife, other.jackknife),
            {**other.simulated_at, **self.simulated_at},
        )

    def __sub__(self, other: "Quantity") -> "Quantity":
        return self.combined(other, np.subtract)

    def __truediv__(self, other: "Quantity") -> "Quantity":
        return self.combined(other, np.divide)


@dataclass(frozen=True)
class Simulator:
    """Computes and simulates an observable or an overlap, by name, at a model's parameters."""

    settings: SimulationSpec

    def measure(self, model: str, name: str, *, t: float, **parameters: Any) -> Quantity:
        return self.at_times(model, name, t=[t], **parameters)[0]

    def at_times(
        self, model_name: str, name: str, simulated_at: Point | None = None, **parameters: Any
    ) -> list[Quantity]:
        """Measure at each time in the list `t`, in the same runs.

        `simulated_at` replaces parameters that no run can reach, such as t = inf by {"t": 20}.
        """
        simulated_at = {"N": parameters.get("N", CLAIMS_N), **(simulated_at or {})}
        model, as_claimed, _ = read_points(model_name, parameters)
        _, as_simulated, _ = read_points(model_name, parameters | simulated_at)
        runs = self.settings.runs
        requests = plan(model, as_simulated, runs, self.settings.sampling)
        each_run = overlaps_of_runs(requests)  # as [overlap, time, run]
        total = each_run.sum(axis=-1)
        value_of = attrgetter(name) if name in Overlaps._fields else model.measured[name].of
        theory = value_of(expected_overlaps(model, as_claimed))
        exact = value_of(expected_overlaps(model, as_simulated))
        mean = value_of(Overlaps(*total / runs))
        without_one_run = (total[..., None] - each_run) / max(runs - 1, 1)
        jackknife = value_of(Overlaps(*without_one_run))
        times = range(len(parameters["t"]))
        return [Quantity(theory[n], exact[n], mean[n], jackknife[n], simulated_at) for n in times]
