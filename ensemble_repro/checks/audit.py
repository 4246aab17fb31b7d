"""Everything that `repro check` finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ensemble_repro.checks import statistics
from ensemble_repro.checks.agreement import AGREES, Agreement, count_comparisons
from ensemble_repro.checks.claims import CLAIMS
from ensemble_repro.checks.claims.findings import Claim, Finding
from ensemble_repro.checks.claims.quantities import take_readings
from ensemble_repro.runner.execute import Resources
from ensemble_repro.runner.experiment import Experiment, simulate_all
from ensemble_repro.spec.spec import SimulationSpec

# The claims keep each run's values, and more runs than this would settle nothing more.
MOST_CLAIM_RUNS = 1024


@dataclass(frozen=True)
class Audit:
    agreements: Sequence[Agreement]
    findings: Sequence[Finding]
    claims_simulation: SimulationSpec | None

    @property
    def comparisons(self) -> int:
        return sum(agreement.residuals.size for agreement in self.agreements)

    @property
    def problems(self) -> list[str]:
        return [
            *(f"{a.spec.name}: {a.outcome[1]}" for a in self.agreements if a.outcome[0] != AGREES),
            *(f"{f.claim.where}: {problem}" for f in self.findings for problem in f.problems),
        ]

    @property
    def summary(self) -> str:
        if self.problems:
            return "Not passed."
        points = sum(len(agreement.points) for agreement in self.agreements)
        claims = f", and the {len(self.findings)} claims have their documented verdicts"
        return (
            f"Passed: {points} simulated points agree with the theory in {self.comparisons} "
            f"comparisons{claims if self.findings else ''}."
        )

    def document(self) -> Mapping[str, Any]:
        return {
            "passed": not self.problems,
            "problems": self.problems,
            "comparisons": self.comparisons,
            "specs": [agreement.document() for agreement in self.agreements],
            "claims": [finding.document() for finding in self.findings],
        }


def audit(experiments: Sequence[Experiment], with_claims: bool, resources: Resources) -> Audit:
    """The claims are simulated with the first spec's runs, seed and engine."""
    comparisons = sum(map(count_comparisons, experiments))
    found = {each: Agreement(each, comparisons) for each in simulate_all(experiments, resources)}
    agreements = [found[experiment] for experiment in experiments]
    if not with_claims:
        return Audit(agreements, [], None)
    settings = experiments[0].spec.simulation or SimulationSpec()
    settings = replace(settings, test_inputs=None, runs=min(settings.runs, MOST_CLAIM_RUNS))
    return Audit(agreements, examine(CLAIMS, settings, resources), settings)


def examine(
    claims: Sequence[Claim], settings: SimulationSpec, resources: Resources
) -> list[Finding]:
    cases = [case for claim in claims for case in claim.cases]
    probes = (probe for case in cases for probe in case.quantity.probes)
    readings = take_readings(probes, settings.runs, settings.sampling, resources)
    limit = float(statistics.threshold(settings.runs, len(cases)))
    return [Finding(claim, readings, limit) for claim in claims]
