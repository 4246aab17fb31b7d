"""The Python interface. docs/python.md is its manual."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ensemble_repro.checks.audit import Audit, Subject, audit, subjects
from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.models import Point, point_columns
from ensemble_repro.plotting.embedding import draw as draw
from ensemble_repro.plotting.embedding import notebook_picture
from ensemble_repro.reports.page import write_report
from ensemble_repro.results.reading import load as load
from ensemble_repro.results.result import Result
from ensemble_repro.runner.execute import Resources, collect_runs
from ensemble_repro.runner.experiment import Experiment
from ensemble_repro.runner.measurement import simulate_all
from ensemble_repro.runner.publish import save as save
from ensemble_repro.runner.requests import check_points, plan
from ensemble_repro.runner.summary import scatter, standard_error
from ensemble_repro.simulation.trajectory import Sampling
from ensemble_repro.spec.changes import change_all, read_setting
from ensemble_repro.spec.keywords import chosen, read_keywords
from ensemble_repro.spec.keywords import theory as theory
from ensemble_repro.spec.load import find
from ensemble_repro.spec.spec import SimulationSpec, Spec, parse
from ensemble_repro.spec.yaml_text import Origin

StrPath = str | os.PathLike[str]

# Here, since results know nothing of plotting.
Result._repr_png_ = notebook_picture  # type: ignore[attr-defined]


@dataclass(frozen=True)
class Simulation:
    """Each run's values, with the runs along the last axis."""

    values: Mapping[str, Array]  # by observable, and a network's matrices
    overlaps: Overlaps
    # For each point, where these are optimal.
    chosen_eta: Array | None = None
    chosen_weights: Array | None = None

    def mean(self, observable: str) -> Array:
        return np.asarray(self.values[observable].mean(axis=-1))[()]

    def stderr(self, observable: str) -> Array:
        """The standard error of the mean; NaN for one run."""
        values = self.values[observable]
        return standard_error(scatter(values), values.shape[-1])[()]


def simulate(
    model: str,
    /,
    *,
    runs: int = SimulationSpec.runs,
    seed: int = SimulationSpec.seed,
    engine: str = SimulationSpec.engine,
    test_inputs: int | None = None,
    define: Mapping[str, str] | None = None,
    resources: Resources | None = None,
    **parameters: Any,
) -> Simulation:
    """Simulate at `N` (2000), at every point to which the NumPy arrays broadcast."""
    found, shape = read_keywords(model, parameters, define, N=SimulationSpec.N)
    known, names, asked, points = found
    runs, size = read_setting("runs", runs), math.prod(shape)
    sampling = Sampling(
        read_setting("seed", seed),
        read_setting("engine", engine),
        None if test_inputs is None else read_setting("test_inputs", test_inputs),
    )
    limits.require(size, limits.SIMULATED_POINTS, "simulated points", "use fewer")
    check_points(known.model, points, sampling)
    requests = plan(known.model, point_columns.unstack(points), [runs] * size, sampling)
    fields = [request.trajectory.fields for request in requests]
    memory = 8 * (max(fields) + len(known.names)) * size * runs
    mend = "use fewer runs, or a spec, which keeps only means"
    limits.require(memory, limits.MEMORY_BYTES, "bytes for each run's values", mend, "runs")
    constants, table = known.constants(names, asked), np.empty((max(fields), size, runs))
    collect_runs(requests, [table[:count] for count in fields], resources or Resources())
    overlaps, entries = np.split(table, [len(Overlaps._fields)])
    values = known.of_runs(names, Overlaps(*overlaps), constants) | _matrices(entries, points)
    return Simulation(
        {name: each.reshape(shape + each.shape[1:]) for name, each in values.items()},
        Overlaps(*overlaps.reshape(len(overlaps), *shape, runs)),
        **{name: each.reshape(shape)[()] for name, each in chosen(known.model, points).items()},
    )


def _matrices(entries: Array, points: Point) -> dict[str, Array]:
    """A network's R and Q as [point, unit, unit, run], where all the points have one shape."""
    if not len(entries) or np.ptp(points["K"]) or np.ptp(points["M"]):
        return {}
    K, M = (int(np.max(points[name])) for name in "KM")
    return {
        name: np.moveaxis(each.reshape(K, -1, *entries.shape[1:]), 2, 0)
        for name, each in zip(("R_matrix", "Q_matrix"), np.split(entries, [K * M]), strict=True)
    }


def run(
    spec: StrPath | Mapping[str, Any],
    /,
    *,
    theory_only: bool = False,
    data: StrPath | None = None,
    resources: Resources | None = None,
    **changes: Any,
) -> Result:
    """Run a spec: a file, a bundled name or a mapping. Other keywords act like `--set`."""
    found = [_parsed(spec)] if isinstance(spec, Mapping) else find([spec])
    if len(found) > 1:
        raise InputError(f"{spec} names {len(found)} specs; give one, such as {found[0].name}")
    [changed] = change_all(found, changes, theory_only, Path(data) if data else None)
    experiment = Experiment(changed)
    experiment.solve()
    [simulated] = simulate_all([experiment], resources or Resources())
    return simulated.result()


def check(
    *specs: StrPath | Mapping[str, Any],
    data: StrPath | None = None,
    resources: Resources | None = None,
    **changes: Any,
) -> Audit:
    """Judge specs or saved results; without any, the eleven figures and the papers' claims."""
    return audit(_subjects(specs, changes, data), not specs, resources or Resources())


def report(
    *specs: StrPath | Mapping[str, Any],
    folder: StrPath = "figures",
    force: bool = False,
    data: StrPath | None = None,
    resources: Resources | None = None,
    **changes: Any,
) -> Path:
    """Write what `check` finds, with the figures, as one HTML page. Returns its path."""
    judged = _subjects(specs, changes, data)
    return write_report(judged, not specs, Path(folder), force, resources or Resources())[1]


def _parsed(spec: Mapping[str, Any]) -> Spec:
    return parse(spec, "figure", Origin("the spec"))


def _subjects(
    specs: Iterable[StrPath | Mapping[str, Any]], changes: Mapping[str, Any], data: StrPath | None
) -> list[Subject]:
    given = (_parsed(each) if isinstance(each, Mapping) else each for each in specs)
    return subjects(given, changes, Path(data) if data else None)
