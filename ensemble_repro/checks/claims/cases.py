"""A paper's claim and its cases. An exact mean is that of infinitely many runs at a finite N."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, ClassVar, Literal

import numpy as np

from ensemble_repro.checks import statistics
from ensemble_repro.kinds.columns import as_cell
from ensemble_repro.kinds.numeric import Real
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.models import Model, Points
from ensemble_repro.predictions import expected_overlaps
from ensemble_repro.runner.measurement import overlaps_of_runs
from ensemble_repro.runner.requests import plan
from ensemble_repro.spec.points.query import read_keywords, read_model
from ensemble_repro.spec.spec import SimulationSpec

HOLDS, ONLY_IF, WRONG = "holds", "holds only if", "wrong as printed"
CLAIMS_N = 1000
IN_PLACE_OF_INF = {"t": 20, "K": 20, "dt": 5}  # what a simulation takes


@dataclass(frozen=True)
class Quantity:
    """One number in several versions: by theory, as an exact mean, and as simulated (or NaN)."""

    theory: float
    exact_mean: float = math.nan
    simulation: float = math.nan
    # The simulation's value without each run in turn, which gives any formula a standard error.
    jackknife: Real = math.nan
    simulated_at: Mapping[str, float] = field(default_factory=dict)

    @property
    def stderr(self) -> float:
        runs = np.size(self.jackknife)  # it holds the value with each run left out in turn
        return float(np.std(self.jackknife) * math.sqrt(runs - 1)) if runs > 1 else math.nan

    @np.errstate(all="ignore")
    def combined(self, other: "Quantity", formula: Callable[[Any, Any], Any]) -> "Quantity":
        """Apply a formula of two numbers, such as their difference, to every version of them."""
        versions = "theory", "exact_mean", "simulation", "jackknife"
        numbers = {name: formula(getattr(self, name), getattr(other, name)) for name in versions}
        return Quantity(**numbers, simulated_at={**other.simulated_at, **self.simulated_at})

    def __sub__(self, other: "Quantity") -> "Quantity":
        return self.combined(other, np.subtract)

    def __truediv__(self, other: "Quantity") -> "Quantity":
        return self.combined(other, np.divide)


@dataclass(frozen=True)
class Simulator:
    """Computes and simulates an observable or an overlap, by name, at a model's parameters."""

    settings: SimulationSpec

    def measure(self, model: str, name: str, *, t: float, **parameters: Any) -> Quantity:
        return self.at_times(model, name, [t], **parameters)[0]

    def at_times(
        self, model_name: str, name: str, times: Sequence[float], /, **parameters: Any
    ) -> list[Quantity]:
        """Measure in one set of runs. simulated_at={"K": 9} sets K for the runs, not the theory."""
        parameters["t"] = times
        # Runs cannot have an infinite N, t, K or dt, so they differ from the claim in these.
        simulated_at = {"N": parameters.get("N", CLAIMS_N)}
        for parameter, finite in IN_PLACE_OF_INF.items():
            if np.isinf(parameters.get(parameter, 0)).any():
                simulated_at[parameter] = finite
        simulated_at |= parameters.pop("simulated_at", {})
        model = read_model(model_name)
        as_claimed = read_keywords(model, parameters).points
        as_simulated = read_keywords(model, parameters | simulated_at).points
        of_all_runs, without_one_run = self._mean_overlaps(model, as_simulated)
        value_of = attrgetter(name) if name in Overlaps._fields else model.measured[name].of
        theory = value_of(expected_overlaps(model, as_claimed))
        exact = value_of(expected_overlaps(model, as_simulated))
        by_time = zip(theory, exact, value_of(of_all_runs), value_of(without_one_run), strict=True)
        return [Quantity(*numbers, simulated_at) for numbers in by_time]

    def _mean_overlaps(self, model: Model, points: Points) -> tuple[Overlaps, Overlaps]:
        """Simulate, and return the mean over runs, and the means with each run left out in turn."""
        runs = self.settings.runs
        each_run = overlaps_of_runs(plan(model, points, runs, self.settings.sampling))
        total = each_run.sum(axis=-1)  # the axes are [overlap, point, run]
        without_one_run = (total[..., None] - each_run) / max(runs - 1, 1)  # for each run
        return Overlaps(*total / runs), Overlaps(*without_one_run)


@dataclass(frozen=True)
class Case:
    """One instance of a claim: it says that `quantity` stands in `relation` to `target`."""

    what: str
    quantity: Quantity
    relation: Literal["=", "<", ">"]
    target: float
    tolerance: float = 1e-6
    role: ClassVar[str] = "claim"

    @property
    def holds(self) -> bool:
        """Whether the theory meets the relation: "=" within the tolerance, "<" or ">" beyond it."""
        value = float(self.quantity.theory)
        if self.relation == "=":
            return value == self.target or abs(value - self.target) <= self.tolerance  # inf == inf
        if self.relation == ">":
            return value - self.target > self.tolerance
        return self.target - value > self.tolerance

    def is_contradicted(self, limit: float) -> bool:
        """Tell whether a simulation misses its exact mean by over `limit` standard errors."""
        mean, stderr = self.quantity.simulation, self.quantity.stderr
        residual = statistics.residual(mean, stderr, self.quantity.exact_mean, tolerance=1e-11)
        return bool(abs(residual) > limit)

    def texts(self) -> dict[str, str]:
        """Write the numbers for a reader. `simulation` is empty if there is none."""

        def shown(value: float) -> str:  # without the rounding error that turns a 0 into 1e-16
            return "0" if abs(value) < min(self.tolerance, 1e-6) else f"{value:.4g}"

        found, sign = self.quantity, "≈" if self.tolerance >= 0.001 else self.relation
        place = ", ".join(f"{name} = {as_cell(v)}" for name, v in found.simulated_at.items())
        simulation = f"{found.simulation:.4g} ± {found.stderr:.2g}"
        return {
            "claimed": f"{sign} {self.target:.4g}",
            "theory": shown(found.theory),
            "simulation": "" if math.isnan(found.simulation) else simulation,
            "expected": f"{shown(found.exact_mean)} at {place}",
        }

    def document(self, limit: float) -> dict[str, Any]:
        own = {key: getattr(self, key) for key in ("what", "role", "relation", "target", "holds")}
        keys = "theory", "simulation", "stderr", "exact_mean"
        numbers = {key: float(getattr(self.quantity, key)) for key in keys}
        return own | numbers | {"contradicted": self.is_contradicted(limit)}


class ExpectedToFail(Case):
    role = "edge"  # a case outside the claim's condition, which shows that the condition is needed


class Corrected(Case):
    role = "correction"  # what the paper should have printed


class Claim:
    """A statement in a paper, the cases that test it, and the verdict that they give."""

    limit = math.inf  # of a simulation's residual; it is set when all the cases have been counted

    def __init__(
        self,
        where: str,
        statement: str,
        *cases: Case,
        condition: str = "",  # for a claim that is documented to hold only under it
        correction: str = "",  # for one that is documented to be wrong
        remark: str = "",
    ) -> None:
        self.where, self.statement, self.cases = where, statement, cases
        self.condition, self.correction, self.remark = condition, correction, remark
        failing = [case for case in cases if not case.holds]
        self.witness = failing[0] if failing else cases[0]  # the case that decides the verdict
        self.kind = self.verdict = HOLDS
        if any(case.role == "claim" for case in failing):  # the claim itself, as printed
            self.kind = self.verdict = WRONG
        elif any(case.role == "edge" for case in failing):  # a case outside the condition
            self.kind, self.verdict = ONLY_IF, f"{ONLY_IF} {condition}"

    @property
    def problems(self) -> list[str]:
        """What fails the check: a simulation that misses, or another verdict than the manual's."""
        missed = [case.what for case in self.cases if case.is_contradicted(self.limit)]
        found = [f"the simulation contradicts the exact mean of {what}" for what in missed]
        if not all(case.holds for case in self.cases if case.role == "correction"):
            found.append("the correction does not hold")
        documented = ONLY_IF if self.condition else HOLDS
        if self.correction:
            documented = WRONG
        if self.kind != documented:
            found.append(f"the documented verdict is “{documented}”")
        return found

    def document(self) -> dict[str, Any]:
        keys = "where", "statement", "verdict", "correction", "problems"
        evidence = [case.document(self.limit) for case in self.cases]
        return {key: getattr(self, key) for key in keys} | {"evidence": evidence}
