"""Numbers that a claim speaks of, each by theory and, where it can be, by simulation."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ensemble_repro.execution.resources import Resources
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.models import MODELS
from ensemble_repro.predictions import expected_observables, expected_overlaps
from ensemble_repro.runner.execute import collect_runs
from ensemble_repro.runner.requests import Request, plan
from ensemble_repro.simulation.trajectory import Sampling
from ensemble_repro.spec.keywords import read_points

CLAIMS_N = 1000


@dataclass(frozen=True, eq=False)
class Probe:
    """One point, or several times along one trajectory."""

    model: str
    parameters: Mapping[str, Any]
    stand_ins: Mapping[str, float] | None  # what the simulation changes; None for no simulation


# A probe's table has the columns: the theory, the exact mean where the simulation is, the mean over
# runs, and then that mean without each run in turn. Arithmetic on tables keeps all of them, so
# any formula gets its jackknife error.
ProbeTables = Mapping[Probe, Array]
THEORY, EXACT_MEAN, RUNS_MEAN, LEAVING_OUT = range(4)


@dataclass(frozen=True)
class Quantity:
    """A number that is worked out from the tables of some probes."""

    compute: Callable[[ProbeTables], Any]
    probes: tuple[Probe, ...] = field(default=())

    def apply(self, formula: Callable[..., Any], *others: "Quantity") -> "Quantity":
        operands = (self, *others)
        return Quantity(
            lambda tables: formula(*(each.compute(tables) for each in operands)),
            tuple(probe for each in operands for probe in each.probes),
        )

    def __sub__(self, other: "Quantity") -> "Quantity":
        return self.apply(np.subtract, other)

    def __truediv__(self, other: "Quantity") -> "Quantity":
        return self.apply(np.divide, other)


def theory(model: str, **given: Any) -> dict[str, Array]:
    """Compute a model's observables at N = ∞, shaped as the parameters are."""
    found, points, shape = read_points(model, given)
    return {name: each.reshape(shape) for name, each in expected_observables(found, points).items()}


def calculated(formula: Callable[[], float]) -> Quantity:
    """Make a quantity that only the theory can give."""
    return Quantity(lambda _: np.array([formula(), math.nan, math.nan]))


def along(
    model: str, name: str, t: Sequence[float], simulate: Mapping[str, float] | None, **given: Any
) -> list[Quantity]:
    """Take an observable or an overlap at several times of the same runs.

    `simulate` has the simulation's stand-ins: {} if it needs none, and None for no simulation.
    """
    probe = Probe(model, {**given, "t": np.array(t, dtype=float)}, simulate)

    def at(index: int) -> Quantity:
        def compute(tables: ProbeTables) -> Array:
            overlaps = Overlaps(*tables[probe][:, index])
            if name in Overlaps._fields:
                return np.asarray(getattr(overlaps, name))
            return MODELS[model].measured[name].of(overlaps)

        return Quantity(compute, (probe,))

    return [at(index) for index in range(len(t))]


def measured(
    model: str, name: str, t: float, at: Mapping[str, float] | None = None, **given: Any
) -> Quantity:
    """Take a quantity by theory, and by a simulation with the stand-ins `at`."""
    return along(model, name, [t], at or {}, **given)[0]


def theoretical(model: str, name: str, t: float, **given: Any) -> Quantity:
    return along(model, name, [t], None, **given)[0]


def estimate_probes(
    probes: Iterable[Probe], runs: int, sampling: Sampling, resources: Resources
) -> ProbeTables:
    """Compute and simulate each probe's overlaps, as [field, time, column]."""
    tables: dict[Probe, Array] = {}
    requests: list[Request] = []
    destinations: list[Array] = []
    for probe in dict.fromkeys(probes):
        model, points, shape = read_points(probe.model, probe.parameters)
        table = tables[probe] = np.full((len(Overlaps._fields), *shape, LEAVING_OUT + runs), np.nan)
        table[..., THEORY] = expected_overlaps(model, points)
        if probe.stand_ins is not None:
            given = {"N": CLAIMS_N, **probe.parameters, **probe.stand_ins}
            _, points, _ = read_points(probe.model, given)
            table[..., EXACT_MEAN] = expected_overlaps(model, points)
            planned = plan(model, points, runs, sampling)
            requests += planned
            destinations += [table[..., LEAVING_OUT:]] * len(planned)
    collect_runs(requests, destinations, resources)
    for table in tables.values():
        each_run = table[..., LEAVING_OUT:]  # until the means take their place
        total = each_run.sum(axis=-1)
        table[..., RUNS_MEAN] = total / runs
        table[..., LEAVING_OUT:] = (total[..., None] - each_run) / max(runs - 1, 1)
    return tables
