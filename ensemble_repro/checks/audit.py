"""Everything that `repro check` finds."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from ensemble_repro.checks import statistics
from ensemble_repro.checks.agreement import AGREES, Agreement
from ensemble_repro.checks.claims import CLAIMS
from ensemble_repro.checks.claims.findings import Claim, Finding
from ensemble_repro.checks.claims.quantities import take_readings
from ensemble_repro.checks.saved_table import SavedTable
from ensemble_repro.checks.trials import Trial, given_trials, simulated_trials
from ensemble_repro.errors import InputError
from ensemble_repro.results.reading import read_result
from ensemble_repro.results.result import Result
from ensemble_repro.runner.execute import Resources
from ensemble_repro.runner.experiment import Experiment
from ensemble_repro.runner.measurement import simulate_all
from ensemble_repro.spec import catalog
from ensemble_repro.spec.changes import change_all
from ensemble_repro.spec.load import find
from ensemble_repro.spec.spec import SimulationSpec, Spec

# The claims keep each run's values, and more runs than this would settle nothing more.
MOST_CLAIM_RUNS = 1024

log = logging.getLogger(__name__)


class Subject(NamedTuple):
    """A spec to simulate and judge, a saved result to judge as it stands, or both."""

    experiment: Experiment
    saved: Result | None = None
    is_simulated: bool = True

    def result(self) -> Result:
        return self.experiment.result() if self.is_simulated or not self.saved else self.saved

    def sources(self) -> dict[str, tuple[list[Trial], str]]:
        """Each source's trials, and what has been found wrong with it in another way."""
        experiment, spec = self.experiment, self.experiment.spec
        found = {}
        if self.is_simulated and (experiment.tables or not (experiment.data or self.saved)):
            found["simulation"] = list(simulated_trials(experiment)), ""
        if self.saved:
            table = SavedTable(experiment, self.saved)
            trials = list(given_trials(spec, list(table.simulated_points())))
            found["saved table"] = trials, table.wrong_theory()
        if experiment.data:
            found["data"] = list(given_trials(spec, experiment.data)), ""
        return found


def subjects(
    given: Iterable[str | os.PathLike[str] | Spec], changes: Mapping[str, Any], data: Path | None
) -> list[Subject]:
    """A result's CSV file stands for its saved numbers, and its JSON file for its spec as well."""
    listed = list(given) or catalog.of_papers()
    paths = [Path(each) for each in listed if not isinstance(each, Spec)]
    tables = {path for path in paths if path.suffix.lower() == ".csv"}
    records = {path.with_suffix(".json").resolve(): read_result(path) for path in tables}
    specs = find(path.with_suffix(".json") if path in tables else path for path in paths)
    specs += [each for each in listed if isinstance(each, Spec)]
    found = []
    for spec, changed in zip(specs, change_all(specs, changes, data=data), strict=True):
        file = spec.origin.file
        if file in records and (changes or data):
            raise InputError(
                f"{spec.origin.label}: saved numbers cannot be changed; to run their spec with "
                "other values, give this JSON file in place of the CSV file"
            )
        table = file.with_suffix(".csv") if file and file.suffix.lower() == ".json" else None
        saved = records.get(file) if file else None
        if table and not saved and table.exists() and not changed.changes:
            saved = read_result(table)
        elif table and not saved:
            log.warning("%s: its spec is checked, but no saved number", spec.origin.label)
        found.append(Subject(Experiment(changed), saved, file not in records))
    return found


@dataclass(frozen=True, repr=False)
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
            *(f"{a.name}: {a.outcome[1]}" for a in self.agreements if a.outcome[0] != AGREES),
            *(f"{f.claim.where}: {problem}" for f in self.findings for problem in f.problems),
        ]

    @property
    def passed(self) -> bool:
        return not self.problems

    @property
    def summary(self) -> str:
        if self.problems:
            return "Not passed."
        points = sum(len(agreement.points) for agreement in self.agreements)
        sources = {agreement.source for agreement in self.agreements}
        counted = f"{points} simulated points" if sources == {"simulation"} else f"{points} points"
        said = []
        if points:
            said.append(f"{counted} agree with the theory in {self.comparisons} comparisons")
        if "saved table" in sources:
            said.append("the saved theory is right")
        if self.findings:
            said.append(f"the {len(self.findings)} claims have their documented verdicts")
        return f"Passed: {', and '.join(said)}."

    def __repr__(self) -> str:
        return "\n".join([*self.problems, self.summary])

    def document(self) -> Mapping[str, Any]:
        return {
            "passed": self.passed,
            "problems": self.problems,
            "comparisons": self.comparisons,
            "specs": [agreement.document() for agreement in self.agreements],
            "claims": [finding.document() for finding in self.findings],
        }


def audit(judged: Sequence[Subject], with_claims: bool, resources: Resources) -> Audit:
    """The claims are simulated with the first spec's runs, seed and engine."""
    sources = [
        (subject.experiment.spec, source, trials, fault)
        for subject in judged
        for source, (trials, fault) in subject.sources().items()
    ]
    every = [trial for _, _, trials, _ in sources for trial in trials]
    experiments = [subject.experiment for subject in judged if subject.is_simulated]
    further = [each for trial in every for each in trial.measurements]
    for _ in simulate_all([*experiments, *further], resources):
        pass
    comparisons = sum(trial.points.size * len(trial.names) for trial in every)
    agreements = [
        Agreement(spec, source, trials, comparisons, fault)
        for spec, source, trials, fault in sources
    ]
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
