"""The Python interface. docs/python.md is its manual."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ensemble_repro import predictions
from ensemble_repro.checks.audit import Audit, audit
from ensemble_repro.checks.inputs import read_inputs
from ensemble_repro.errors import InputError
from ensemble_repro.execution.fingerprint import fingerprint
from ensemble_repro.execution.session import Resources, session_with
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.plotting.embedding import draw as draw
from ensemble_repro.plotting.embedding import notebook_picture
from ensemble_repro.reports.page import write_report
from ensemble_repro.results.reading import load as load
from ensemble_repro.results.result import Result
from ensemble_repro.runner.experiment import run_spec
from ensemble_repro.runner.measurement import Simulation, simulate_each_run
from ensemble_repro.runner.publish import save as save
from ensemble_repro.spec.assignments import read_setting
from ensemble_repro.spec.changes import change_all
from ensemble_repro.spec.load import StrPath, find
from ensemble_repro.spec.points.query import read_keywords, read_model
from ensemble_repro.spec.spec import SimulationSpec

# Notebooks show a result as its figure. This is set here, since results/ cannot import plotting/.
Result._repr_png_ = notebook_picture  # type: ignore[attr-defined]
# Hash the source on import. Files that are edited later are not the code that this process runs.
fingerprint()


def theory(
    model: str,
    /,
    *,
    define: Mapping[str, str] | None = None,
    variables: Mapping[str, Any] | None = None,
    **parameters: Any,
) -> dict[str, Array]:
    """Compute each observable at N = ∞. Parameters may be NumPy arrays, which broadcast together.

    Given a finite `N`, it is the exact mean at that size, for the observables that have one.
    """
    query = read_keywords(read_model(model, variables), parameters, define)
    with session_with(Resources(jobs=1, cache=False)):
        points, found = query.points, query.theory(query.points)
        if points.is_finite_size.all():  # keep only the observables that have an exact mean
            found = {name: values for name, values in found.items() if not np.isnan(values).all()}
            if not any(name in query.model.measured for name in found):
                raise InputError("no exact mean is known here; leave N out, or use simulate", "N")
        query.warn_about(list(found.values()))  # such as a sweep that changes nothing
        found |= predictions.chosen(query.model, points)  # the values found for "optimal"
        if not points.is_finite_size.any():
            found |= predictions.matrices(query.model, points)  # a network's overlaps R and Q
    return {name: query.shaped(values) for name, values in found.items()}


def simulate(
    model: str,
    /,
    *,
    runs: int = SimulationSpec.runs,
    seed: int = SimulationSpec.seed,
    engine: str | None = None,
    test_inputs: int | None = None,
    define: Mapping[str, str] | None = None,
    variables: Mapping[str, Any] | None = None,
    resources: Resources | None = None,
    **parameters: Any,
) -> Simulation:
    """Simulate at the size `N`, by default 2000. Parameters may be arrays, which broadcast."""
    chosen_model = read_model(model, variables)
    default_N = {} if chosen_model.requires_N else {"N": SimulationSpec.N}
    query = read_keywords(chosen_model, parameters, define, **default_N)
    optional = {"engine": engine, "test_inputs": test_inputs}
    given = {"runs": runs, "seed": seed} | {n: v for n, v in optional.items() if v is not None}
    settings = SimulationSpec.of(chosen_model, **{n: read_setting(n, given[n]) for n in given})
    with session_with(resources):
        return simulate_each_run(query, settings.runs, settings.sampling)


def run(
    spec: StrPath | Mapping[str, Any],
    /,
    *,
    theory_only: bool = False,
    data: StrPath | None = None,
    resources: Resources | None = None,
    **changes: Any,
) -> Result:
    """Run a spec: a file, a bundled name or a mapping. Other keywords act like `--set`.

    `data` is a file of your own points, and `data_columns` names its columns.
    """
    found = find([spec])
    if len(found) > 1:
        raise InputError(f"{spec} names {len(found)} specs; give one, such as {found[0].name}")
    [changed] = change_all(found, changes, theory_only, data)
    with session_with(resources):
        return run_spec(changed)


def check(
    *specs: StrPath | Mapping[str, Any],
    data: StrPath | None = None,
    resources: Resources | None = None,
    **changes: Any,
) -> Audit:
    """Judge specs or saved results; without any, the eleven figures and the papers' claims."""
    with session_with(resources):
        return audit(read_inputs(specs, changes, data), with_claims=not specs)


def report(
    *specs: StrPath | Mapping[str, Any],
    folder: StrPath = "figures",
    force: bool = False,
    data: StrPath | None = None,
    resources: Resources | None = None,
    **changes: Any,
) -> Path:
    """Write what `check` finds, with the figures, as one HTML page. Returns its path."""
    with session_with(resources):
        inputs = read_inputs(specs, changes, data)
        _, path = write_report(inputs, with_claims=not specs, folder=Path(folder), force=force)
        return path
