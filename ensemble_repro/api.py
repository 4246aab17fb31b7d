"""The Python interface. docs/python.md is its manual."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ensemble_repro import columns, limits
from ensemble_repro.analytic import evaluate
from ensemble_repro.arguments import read_points
from ensemble_repro.arrays import Array
from ensemble_repro.errors import InputError
from ensemble_repro.overlaps import Overlaps
from ensemble_repro.results import files
from ensemble_repro.results.result import Result
from ensemble_repro.results.saved import read_result
from ensemble_repro.runner.execute import Resources, collect_runs
from ensemble_repro.runner.experiment import Experiment, simulate_all
from ensemble_repro.runner.requests import check_points, plan
from ensemble_repro.simulation.summary import scatter, standard_error
from ensemble_repro.simulation.trajectory import Sampling
from ensemble_repro.spec.changes import change_all, read_setting
from ensemble_repro.spec.load import find
from ensemble_repro.spec.reader import Origin
from ensemble_repro.spec.spec import SimulationSpec, parse
from ensemble_repro.values import Word

if TYPE_CHECKING:
    from matplotlib.axes import Axes

StrPath = str | os.PathLike[str]


def theory(model: str, /, **parameters: Any) -> dict[str, Array]:
    """Each observable at N = ∞, shaped as the NumPy arrays among the parameters broadcast.

    Given a finite `N`, the exact mean at that size instead, for the observables that have one.
    """
    chosen, points, shape = read_points(model, parameters)
    values = evaluate.expected_observables(chosen, points)
    return {
        name: values[name].reshape(shape)[()]
        for name in values
        if chosen.observable(name).linear or np.isinf(points["N"]).any()
    }


@dataclass(frozen=True)
class Simulation:
    """Each run's values, with the runs along the last axis."""

    values: Mapping[str, Array]  # the model's observables
    overlaps: Overlaps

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
    resources: Resources | None = None,
    **parameters: Any,
) -> Simulation:
    """Simulate at `N` (2000), at every point to which the NumPy arrays broadcast."""
    chosen, points, shape = read_points(model, parameters, N=SimulationSpec.N)
    runs, size = read_setting("runs", runs), math.prod(shape)
    sampling = Sampling(
        read_setting("seed", seed),
        read_setting("engine", engine),
        None if test_inputs is None else read_setting("test_inputs", test_inputs),
    )
    limits.require(size, limits.SIMULATED_POINTS, "simulated points", "use fewer")
    memory = 8 * (len(Overlaps._fields) + len(chosen.observables)) * size * runs
    mend = "use fewer runs, or a spec, which keeps only means"
    limits.require(memory, limits.MEMORY_BYTES, "bytes for each run's values", mend, "runs")
    check_points(chosen, points, sampling)
    requests = plan(chosen, columns.unstack(points), [runs] * size, sampling)
    table = np.empty((len(Overlaps._fields), size, runs))
    collect_runs(requests, [table] * len(requests), resources or Resources())
    overlaps = Overlaps(*table.reshape(len(table), *shape, runs))
    values = {name: chosen.observable(name).of(overlaps) for name in chosen.observables}
    return Simulation(values, overlaps)


def run(
    spec: StrPath | Mapping[str, Any],
    /,
    *,
    theory_only: bool = False,
    resources: Resources | None = None,
    **changes: Any,
) -> Result:
    """Run a spec: a file, a bundled name or a mapping. Other keywords act like `--set`."""
    if isinstance(spec, Mapping):
        found = [parse(spec, "figure", Origin("the spec"))]
    else:
        found = find([spec])
    if len(found) > 1:
        raise InputError(f"{spec} names {len(found)} specs; give one, such as {found[0].name}")
    [changed] = change_all(found, changes, theory_only)
    [experiment] = simulate_all([Experiment(changed)], resources or Resources())
    return experiment.result()


def save(
    result: Result,
    folder: StrPath = "figures",
    formats: Sequence[str] = files.USUAL_FORMATS,
    name: str | None = None,
) -> list[Path]:
    """Write the files that `repro run` would, and return their paths."""
    from ensemble_repro.plotting.figure import render

    result = result.named(name or result.spec.name)
    [kinds] = files.prepare_for([result.spec], Path(folder), files.read_formats(formats))
    return files.write_result(result, render(result, kinds) if kinds else {}, Path(folder))


def load(path: StrPath) -> Result:
    """Read a saved result, given its CSV file."""
    return read_result(Path(path))


def draw(result: Result, axes: "Axes", observable: str | None = None, legend: bool = True) -> None:
    """Draw one of the result's observables, or else its first panel, onto your own Axes."""
    from ensemble_repro.plotting.figure import painter

    paint, spec = painter(result), result.spec
    paint.draw(axes, [Word(spec.observables).read(observable)] if observable else spec.panels[0])
    if legend and (entries := paint.legend()):
        axes.legend(handles=entries)
