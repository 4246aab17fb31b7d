"""Reading the specs and saved results that a check is given."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ensemble_repro.errors import InputError
from ensemble_repro.results.reading import load
from ensemble_repro.results.result import Result
from ensemble_repro.runner.experiment import Experiment
from ensemble_repro.spec import catalog
from ensemble_repro.spec.changes import change_all
from ensemble_repro.spec.load import StrPath, find
from ensemble_repro.spec.spec import Spec

log = logging.getLogger(__name__)

CANNOT_CHANGE = "saved numbers cannot be changed; to run their spec anew, give the JSON file"


class CheckInput(NamedTuple):
    """A spec to simulate and judge, a saved result to judge as it stands, or both."""

    experiment: Experiment
    saved: Result | None = None
    is_simulated: bool = True
    is_of_papers: bool = False  # one of the eleven figures, with its own curves

    def result(self) -> Result:
        """Return the result that a report draws."""
        return self.experiment.result() if self.is_simulated or not self.saved else self.saved


def read_inputs(
    given: Sequence[StrPath | Mapping[str, Any]], changes: Mapping[str, Any], data: StrPath | None
) -> list[CheckInput]:
    """Read the specs and saved results to check or, if none are given, the papers' figures."""
    sources = list(given or catalog.of_papers())
    # A result's CSV file stands for its saved numbers, and its JSON file for its spec as well.
    results: dict[Path | None, Result] = {}  # those given as CSV, by the JSON file of their spec
    for number, each in enumerate(sources):
        if not isinstance(each, Mapping) and Path(each).suffix.lower() == ".csv":
            if changes or data:
                raise InputError(f"{each}: {CANNOT_CHANGE}")
            sources[number] = json_file = Path(each).with_suffix(".json")
            results[json_file.resolve()] = load(each)
    specs = find(sources)
    pairs = zip(specs, change_all(specs, changes, data=data), strict=True)
    return [_to_check(spec, changed, results.get(spec.origin.file)) for spec, changed in pairs]


def _to_check(spec: Spec, changed: Spec, from_csv: Result | None) -> CheckInput:
    """Decide what to judge of a spec. `changed` is that spec with the user's changes."""
    if from_csv:
        return CheckInput(Experiment(changed), from_csv, is_simulated=False)
    is_bundled = spec.origin.file in [path.resolve() for path in catalog.of_papers()]
    parts = "fixed", "swept", "panels"  # the parameters' values, and what is plotted
    of_papers = is_bundled and all(getattr(spec, each) == getattr(changed, each) for each in parts)
    return CheckInput(Experiment(changed), _saved_beside(changed), is_of_papers=of_papers)


def _saved_beside(spec: Spec) -> Result | None:
    """Load the numbers that belong to a spec, if that is a result's JSON file and is unchanged."""
    file = spec.origin.file
    if file is None or file.suffix.lower() != ".json":
        return None
    table = file.with_suffix(".csv")
    if table.exists() and not spec.changes:
        return load(table)
    log.warning("%s: its spec is checked, but no saved number", spec.origin.label)
    return None
