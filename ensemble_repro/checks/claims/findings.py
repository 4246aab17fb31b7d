"""What a claim is, and how its verdict follows from its numbers."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from ensemble_repro.checks import statistics
from ensemble_repro.checks.claims.quantities import Quantity
from ensemble_repro.kinds.columns import as_cell

HOLDS, ONLY_IF, WRONG = "holds", "holds only if", "wrong as printed"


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
    def claimed(self) -> str:
        sign = "≈" if self.tolerance >= 0.001 else self.relation
        return f"{sign} {self.target:.4g}"

    def is_met_by(self, value: float) -> bool:
        """Tell whether a value equals the target within the tolerance, or passes it by more."""
        if self.relation == "=":
            return value == self.target or abs(value - self.target) <= self.tolerance  # inf == inf
        if self.relation == ">":
            return value - self.target > self.tolerance
        return self.target - value > self.tolerance


class ExpectedToFail(Case):
    role = "edge"  # a case outside the claim's condition, which shows that the condition is needed


class Corrected(Case):
    role = "correction"  # what the paper should have printed


class Claim:
    """A statement in a paper, with the cases that test it."""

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


class Evidence:
    """A case with its numbers. Those of the simulation are NaN where there is none."""

    def __init__(self, case: Case, limit: float) -> None:
        self.case, found = case, case.quantity
        self.theory, self.exact_mean = float(found.theory), float(found.exact_mean)
        self.simulation, self.stderr = float(found.simulation), found.stderr
        self.simulated_at = ", ".join(f"{n} = {as_cell(v)}" for n, v in found.simulated_at.items())
        self.holds = case.is_met_by(self.theory)
        sigmas = statistics.residual(self.simulation, self.stderr, self.exact_mean, tolerance=1e-11)
        self.contradicted = bool(abs(sigmas) > limit)  # the simulation is too many errors off
        # To show them, drop the rounding error that would turn a 0 into 1e-16.
        rounding = min(case.tolerance, 1e-6)
        self.shown_theory = 0.0 if abs(self.theory) < rounding else self.theory
        self.shown_expected = 0.0 if abs(self.exact_mean) < rounding else self.exact_mean

    def document(self) -> dict[str, Any]:
        numbers = "theory", "holds", "simulation", "stderr", "exact_mean", "contradicted"
        described = {key: getattr(self.case, key) for key in ("what", "role", "relation", "target")}
        return described | {name: getattr(self, name) for name in numbers}


class Finding:
    """The verdict on a claim, and the evidence for it."""

    def __init__(self, claim: Claim, limit: float) -> None:
        self.claim = claim
        self.evidence = [Evidence(case, limit) for case in claim.cases]
        failing_roles = {each.case.role for each in self.evidence if not each.holds}
        if "claim" in failing_roles:  # a plain Case; "edge" is the role of an ExpectedToFail
            self.kind = WRONG
        else:
            self.kind = ONLY_IF if "edge" in failing_roles else HOLDS
        missed = [each.case.what for each in self.evidence if each.contradicted]
        self.problems = [f"the simulation contradicts the exact mean of {what}" for what in missed]
        if "correction" in failing_roles:
            self.problems.append("the correction does not hold")
        documented = ONLY_IF if claim.condition else HOLDS  # the verdict that the manual gives
        if claim.correction:
            documented = WRONG
        if self.kind != documented:
            self.problems.append(f"the documented verdict is “{documented}”")

    @property
    def verdict(self) -> str:
        return f"{ONLY_IF} {self.claim.condition}" if self.kind == ONLY_IF else self.kind

    @property
    def witness(self) -> Evidence:
        """The case that decides the verdict."""
        return next((each for each in self.evidence if not each.holds), self.evidence[0])

    def document(self) -> dict[str, Any]:
        return {
            "where": self.claim.where,
            "statement": self.claim.statement,
            "verdict": self.verdict,
            "correction": self.claim.correction,
            "problems": self.problems,
            "evidence": [each.document() for each in self.evidence],
        }
