"""The numbers that a check compares, and what each should be. A trial is one table of points."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ensemble_repro.checks import sizes, statistics
from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.models import Points
from ensemble_repro.runner.experiment import Experiment
from ensemble_repro.runner.measurement import Measurement
from ensemble_repro.simulation.trajectory import Sampling
from ensemble_repro.spec.parameter_formulas import resolved
from ensemble_repro.spec.spec import Curve, SimulationSpec, Spec
from ensemble_repro.spec.sweeps import curves_of

HUGE_N = 1e12
# How many steps an exact mean under a schedule may take, to show where it tends.
LIMIT_STEPS = 2e5
# Of our own runs beside a user's, unless those are more, and at most.
USUAL_RUNS, MOST_RUNS = 128, 4096
# What rounding alone can do. A linear distance keeps its precision down to underflow.
FLOOR, DISTANCE_FLOOR = 1e-10, 1e-250

TOO_FEW = (
    f"too few runs: it takes at least {statistics.FEWEST_RUNS}, and enough to know the error to "
    f"{statistics.WORST_PRECISION:.0%}; use more runs"
)
DIVERGED = "the student has diverged past what a number can hold; lower t or eta"
ALL_EQUAL = "every run gave the same value, so rarer ones must make the mean; use more, or raise N"
NO_BARS = "there is no error bar, so only the gap can be given; add a column stderr"


class Reading(NamedTuple):
    """One quantity at each point of a trial."""

    name: str
    mean: Array
    stderr: Array
    expected: Array
    expected_stderr: Real
    floor: Real
    doubt: Array  # why a point cannot be judged, or else empty
    yardstick: str  # what `expected` is
    excuse: Array | str = ""  # why a residual past its limit would be a doubt, and no mismatch


class Trial(ABC):
    """Simulate its `measurements`, and then take its `readings`."""

    names: Sequence[str]

    def __init__(self, spec: Spec, points: Points, runs: Array) -> None:
        self.spec, self.observables, self.points, self.runs = (
            spec,
            spec.all_observables,
            points,
            runs,
        )
        self.sampling = (spec.simulation or SimulationSpec()).sampling
        self.measurements: list[Measurement] = []
        self.obstacle = ""

    @abstractmethod
    def readings(self) -> Iterator[Reading]: ...

    @abstractmethod
    def shown(self) -> dict[str, Array]:
        """The observables, as a figure has them."""

    def broken_limit(self) -> tuple[int, str] | None:
        """A point at which the exact mean does not tend to the theory, and what is wrong."""
        return None

    @property
    def on_curve(self) -> Points:
        """Where the plotted theory passes each point: at t = inf, say, for a point at t = 20."""
        return resolved(self.spec.model, replace(self.points, columns=self._plotted()))

    def _plotted(self) -> dict[str, Any]:
        """Return the curve's typed values, with the points' own along the axes."""
        spec, curves = self.spec, curves_of(self.spec)
        if self.points.curve < len(curves):
            curve = curves[self.points.curve]
        else:  # data at other values of a sweep are a curve of their own
            curve = Curve({name: self.points[name] for name in spec.curves})
        return spec.given(curve) | {name: self.points[name] for name in (*spec.x, *spec.y)}

    def curves(self, names: Sequence[str]) -> dict[str, Array]:
        """At each point. On a curve of finite N without an exact mean, that is the one for inf."""
        points, observables = self.on_curve, self.spec.all_observables
        found = observables.theory(names, points)
        if any(np.isnan(found[name]).any() for name in names):
            large = observables.theory(names, sizes.resized(points, math.inf))
            found = {n: np.where(np.isnan(found[n]), large[n], found[n]) for n in names}
        return {name: found[name] + np.zeros(points.size) for name in names}

    def _other_draws(self, number: int) -> Sampling:
        return replace(self.sampling, seed=self.sampling.seed + number * 2**140)

    def _larger_size(self, points: Points) -> sizes.LargerSize | None:
        try:
            larger = sizes.LargerSize(self.observables, points, self.names, self._other_draws(1))
        except InputError as error:
            self.obstacle = f"it takes a simulation at a larger N, and that is refused ({error})"
            return None
        self.measurements.append(larger.measurement)
        return larger


class Simulated(Trial):
    """Our own points. With an exact mean, the overlaps beneath the observables are compared."""

    def __init__(self, experiment: Experiment, points: Points, rows: Array, is_exact: bool) -> None:
        super().__init__(experiment.spec, points, np.full(points.size, points.extras["runs"]))
        self.experiment, self.rows, self.is_exact = experiment, rows, is_exact
        tested: list[str] = []
        for name, observable in self.observables.measured_for(*self.spec.observables).items():
            tested += observable.beneath if is_exact or not observable.smooth else [name]
        self.names = list(dict.fromkeys(tested))
        self.observables = replace(self.observables, defined={})
        is_hopeless = points.extras["runs"] < statistics.FEWEST_RUNS
        self.larger = None if is_exact or is_hopeless else self._larger_size(points)

    def shown(self) -> dict[str, Array]:
        names = self.experiment.names
        return {name: self.experiment.estimate(name).mean[self.rows] for name in names}

    def _measured(self, name: str) -> tuple[Array, Array]:
        mean, stderr = self.experiment.moments.estimate(self.spec.model.measured.get(name, name))
        return mean[self.rows], stderr[self.rows]

    def readings(self) -> Iterator[Reading]:
        if self.is_exact:
            yield from self._exact_readings()
            return
        biases = self.larger.biases(self.observables) if self.larger else {}
        for name in self.names:
            mean, stderr = self._measured(name)
            expected, error = np.full((2, len(mean)), np.nan)
            doubt = _first(_imprecision(name, mean, stderr, self.runs), self.obstacle)
            excuse: Array | str = ""
            if bias := biases.get(name):
                (expected, error), excuse = bias.foresee(mean), bias.excuses(mean)
                doubt = _first(bias.doubts(mean, stderr, self.runs), doubt)
            yardstick = "the theory with the bias that a larger N shows"
            yield Reading(name, mean, stderr, expected, error, FLOOR, doubt, yardstick, excuse)

    def _exact_readings(self) -> Iterator[Reading]:
        exact = sizes.expected(self.observables, self.points, ["distance", *self.names])
        doubt = np.full(self.points.size, "", dtype=object)
        for name in {"distance"} | {"error"}.intersection(self.names):
            mean, stderr = self._measured(name)
            is_off = ~np.isclose(mean, exact[name], statistics.ROUNDING, DISTANCE_FLOOR)
            is_constant = np.isfinite(mean) & (stderr <= 1e-14 * np.maximum(mean, exact[name]))
            doubt = _first(doubt, np.where(is_constant & is_off & (self.runs > 1), ALL_EQUAL, ""))
            doubt = _first(doubt, _imprecision("eps_g", mean, stderr, self.runs))
        for name in self.names:
            mean, stderr = self._measured(name)
            yield Reading(
                name, mean, stderr, exact[name], 0.0, _floor(name), doubt, "its exact mean"
            )

    @np.errstate(invalid="ignore")
    def broken_limit(self) -> tuple[int, str] | None:
        if not self.is_exact:
            return None
        observables = sizes.resizable(self.observables)
        built = [ensemble for _, ensemble in observables.model.ensembles(self.points)]
        tables, huge, rounding = [self.points, self.on_curve], HUGE_N, {}
        if not all(each.schedule.is_constant for each in built):
            latest = max(np.max(each.brothers.end) for each in built)
            huge = 10 * math.ceil(
                max(LIMIT_STEPS / max(latest, 0.1), np.max(self.points["N"]) / 10) / 10
            )
            tables, rounding = [self.points], {"rounded_at": huge / 10}
        for points in tables:
            theory, limit, nearly = (
                sizes.expected(
                    observables, sizes.resized(points, N, **rounding), [*self.names, "l2_last"]
                )
                for N in (math.inf, huge, huge / 10)
            )
            # The theory gives the unit vectors' overlaps for members that diverge.
            is_finite = np.isfinite([*limit.values(), *nearly.values()]).all(axis=0)
            for name in self.names:
                # What the last factor of ten in N changed bounds what is left of the finite size.
                allowed = abs(limit[name] - nearly[name]) + _floor(name)
                allowed += (statistics.ROUNDING + 100 / huge) * abs(limit[name])
                if (broken := is_finite & ~(abs(theory[name] - limit[name]) <= allowed)).any():
                    point = int(broken.argmax())
                    return point, (
                        f"the theory's overlap {name} is {theory[name][point]:.6g}, "
                        f"and the exact mean tends to {limit[name][point]:.6g}"
                    )
        return None


class Given(Trial):
    """Someone's values of one observable: a user's data, or the points of a saved result."""

    def __init__(self, spec: Spec, data: Points, expected: Array) -> None:
        super().__init__(spec, data, data.extras["runs"])
        self.expected, self.names = expected, [data.extras["observable"]]
        self.value, self.stderr = data.extras["value"], data.extras["stderr"]
        self.larger, self.ours = None, None
        if np.isnan(expected).all() and (self.stderr > 0).any():
            engine = "direct" if np.any(data["inputs"] == "binary") else "overlap"
            self.sampling = Sampling(self.sampling.seed, engine)
            runs = int(np.clip(np.nan_to_num(self.runs).max(), USUAL_RUNS, MOST_RUNS))
            points = data.with_extras(runs=runs)
            if larger := self._larger_size(points):
                self.ours = sizes.simulation_of(
                    self.observables, points, self.names, self._other_draws(2)
                )
                self.larger = larger
                self.measurements.append(self.ours)

    def shown(self) -> dict[str, Array]:
        return {self.names[0]: self.value}

    @property
    def on_curve(self) -> Points:
        """A row keeps the values that it states, unless they stand in for the curve's inf."""
        curve = self._plotted()
        endless = {n: v for n, v in curve.items() if isinstance(v, float) and v == math.inf}
        return resolved(self.spec.model, replace(self.points, columns=self.points.typed | endless))

    def readings(self) -> Iterator[Reading]:
        [name], mean, stderr, runs = self.names, self.value, self.stderr, self.runs
        measured = self.observables.measured_for(name)
        expected, error = self.expected, np.zeros(len(mean))
        is_infinite = np.all(np.isinf(self.points["N"]))
        yardstick = (
            "the theory (if it was simulated, give its N)" if is_infinite else "its exact mean"
        )
        is_equal = np.isclose(mean, expected, rtol=1e-6, atol=0)
        unbarred = np.where((stderr == 0) & (runs > 1), ALL_EQUAL, NO_BARS)
        doubt = np.where((stderr > 0) | (stderr == 0) & is_equal, "", unbarred)
        doubt = _first(doubt, self.obstacle)
        excuse: Array | str = ""
        if self.larger and self.ours:
            bias, ours = self.larger.biases(self.observables)[name], sizes.measured(self.ours, name)
            is_smooth = all(each.smooth for each in measured.values())
            expected, error = bias.correct(*ours) if is_smooth else ours
            doubt = _first(doubt, bias.doubts(*ours, self.ours.moments.runs))
            # Our own runs at that N show whether the theory with its bias describes it at all.
            is_like_ours = abs(mean - ours[0]) < 4 * np.hypot(stderr, ours[1])
            excuse = np.where(is_like_ours | bias.waits, bias.excuses(ours[0]), "")
            spread = sizes.measured(self.ours, "distance")
            doubt = _first(doubt, _imprecision("eps_g", *spread, self.ours.moments.runs))
            yardstick = "the theory with the bias that our simulation shows at that N"
        doubt = _first(doubt, _imprecision(name, mean, stderr, runs))
        floor = DISTANCE_FLOOR + 1e-6 * abs(expected) * (stderr == 0)
        if list(measured) != ["eps_g"]:
            floor += FLOOR
        excuse = self.points.extras.get("excuse") or excuse
        yield Reading(name, mean, stderr, expected, error, floor, doubt, yardstick, excuse)


def simulated_trials(experiment: Experiment) -> Iterator[Trial]:
    first = 0
    for points in experiment.tables:
        rows = first + np.arange(points.size)
        is_exact = ~np.isnan(sizes.expected(experiment.observables, points, ["eps_g"])["eps_g"])
        for kind in np.unique(is_exact).tolist():
            own = is_exact == kind
            yield Simulated(experiment, points.take(own), rows[own], kind)
        first += points.size


def given_trials(spec: Spec, tables: Sequence[Points]) -> Iterator[Trial]:
    for points in tables:
        name = points.extras["observable"]
        expected = spec.all_observables.theory([name], points)[name]
        for rows, alike in points.groupby([np.isnan(expected)]):
            yield Given(spec, alike, expected[rows])


def _floor(name: str) -> float:
    return DISTANCE_FLOOR if name in ("distance", "error") else FLOOR


def _imprecision(name: str, mean: Array, stderr: Array, runs: Array) -> Array:
    """An error or a length whose mean is poorly known has too heavy a tail for its runs to show."""
    is_vague = (
        (name in ("eps_g", "l"))
        & (mean > 0)
        & (stderr > statistics.WORST_PRECISION * mean + DISTANCE_FLOOR)
    )
    reasons = [~np.isfinite(mean), (runs < statistics.FEWEST_RUNS) | is_vague]
    return np.select(reasons, [DIVERGED, TOO_FEW], "").astype(object)


def _first(doubt: Array, other: Array | str) -> Array:
    return np.where(doubt == "", other, doubt).astype(object)
