"""From a spec (one figure's description) to its result: a row for each point and observable."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np

from ensemble_repro import predictions
from ensemble_repro.errors import InputError, Location
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.models import Model, Points
from ensemble_repro.models.points import split_like
from ensemble_repro.results.reading import library_versions
from ensemble_repro.results.result import DIVERGED, Result, has_diverged, tabulate
from ensemble_repro.results.user_data import own_points
from ensemble_repro.runner.measurement import Measurement, simulate_all
from ensemble_repro.spec.consistency import check_layout
from ensemble_repro.spec.points.idle import idle_parameters, idle_sweeps
from ensemble_repro.spec.points.sweeps import (
    simulated_points,
    theory_points,
    warn_of_curves_without_points,
)
from ensemble_repro.spec.spec import SimulationSpec, Spec

log = logging.getLogger(__name__)


class Experiment(Measurement):
    """A spec's theory, simulation and data. Making one refuses whatever is wrong with the spec."""

    def __init__(self, spec: Spec) -> None:
        """Check the theory's points, plan the simulation, and read the user's own data."""
        self.spec, observables, shown = spec, spec.all_observables, spec.observables
        self._theory: list[dict[str, Array]] = []  # for each curve, once `solve` has run
        with spec.locating():  # which gives an error its line in the spec
            check_layout(spec)
            self._curves = theory_points(spec)
            # `validate` adds the points that formulas refer to, as eps_g(K=1) does.
            self._theory_points = observables.validate(shown, self._curves)

        simulation = spec.simulation or SimulationSpec(at=())
        self._grids: list[Location] = [("simulation", "at", n) for n in range(len(simulation.at))]
        with spec.locating(*self._grids, ("simulation", "at")):  # sections to search first
            to_simulate = simulated_points(spec) if observables.measured_for(*shown) else []
            all_points = self._theory_points + observables.validate(shown, to_simulate)
            super().__init__(observables, shown, to_simulate, simulation.sampling)  # plans the runs

        self.data = own_points(spec)
        given = [spec.parameters, spec.swept, *(grid.sweeps for grid in simulation.at)]
        self._without_effect = idle_parameters(observables, given, all_points)  # name: warning
        self._warn_of_what_is_left_out(to_simulate)

    def _warn_of_what_is_left_out(self, to_simulate: Sequence[Points]) -> None:
        """Warn of points that are not simulated, data without a panel, and unused parameters."""
        spec = self.spec
        is_stock_figure = spec.is_bundled and not spec.changes  # whose omissions are deliberate
        if spec.simulation and self.names and not is_stock_figure:  # `names` are what runs measure
            warn_of_curves_without_points(spec, self.tables)
            warn_of_infinite_rates(spec.model, to_simulate, spec.origin.label)
        for name in {points.extras["observable"] for points in self.data} - set(spec.observables):
            log.warning("%s: %s has no panel, so its rows are not drawn; add one", spec.data, name)
        for name, reason in self._without_effect.items():
            log.warning("%s", spec.located(name, reason, *self._grids))

    def solve(self) -> None:
        """Compute the theory, once. It may still refuse a point, so do this before simulating."""
        spec = self.spec
        if self._theory:
            return
        with spec.locating():
            predictions.solve_together(spec.model, self._theory_points)
            self._theory = [self._theory_at(points) for points in self._curves]
            for caution in predictions.cautions(spec.model, self._theory_points):
                log.warning("%s: %s", spec.origin.label, caution)
        self._warn_of_flat_curves()

    def _warn_of_flat_curves(self) -> None:
        """Warn of each swept name along which no panel's observable changes."""
        spec = self.spec
        values = [np.concatenate([each[n] for each in self._theory]) for n in spec.observables]
        flat = idle_sweeps(spec.model, self._curves, values, is_simulated=bool(spec.simulation))
        for name, reason in flat.items():
            if name not in self._without_effect:  # else it has had its warning
                log.warning("%s", spec.located(name, reason))

    def _theory_at(self, points: Points) -> dict[str, Array]:
        """Compute the observables along one curve, and ε_g, which shows where it diverges."""
        found = self.observables.theory([*self.spec.observables, "eps_g"], points)
        is_map_over_N = self.spec.is_heat_map and "N" in self.spec.swept
        for name in self.spec.observables:
            if is_map_over_N and np.isnan(found[name]).all():
                raise InputError(f"the mean of {name} is not known at a finite N here", "N")
        return found

    def result(self) -> Result:
        """Gather the theory's rows, those of the runs so far, and the user's own."""
        self.solve()
        with self.spec.locating():
            parts = [*self._theory_rows(), *self._simulated_rows(), *self._data_rows()]
        if not any(part.size for part in parts):
            reason = "has no value at any point; check its formulas, or give N = inf"
            raise InputError(self.spec.located("panels", reason))
        return Result(self.spec, tabulate(self.spec.model, parts), library_versions())

    def _with_tuned_values(self, points: Points, source: str) -> Points:
        return points.with_extras(source=source, **predictions.chosen(self.spec.model, points))

    def _theory_rows(self) -> Iterator[Points]:
        for points, theory in zip(self._curves, self._theory, strict=True):
            rows = self._with_tuned_values(points, "theory")
            for name in self.spec.observables:
                is_known = ~np.isnan(theory[name])
                eps_g, value = theory["eps_g"][is_known], theory[name][is_known]
                yield self._rows_of(name, rows.take(is_known), eps_g, value=value)

    def _simulated_rows(self) -> Iterator[Points]:
        """Yield the means and standard errors, by observable and by table of points."""
        tables = [self._with_tuned_values(points, "simulation") for points in self.tables]
        mean_eps_g = split_like(self.estimate("eps_g").mean, tables)  # a part for each table
        for name in self.names:
            mean, stderr = self.estimate(name)
            means, errors = split_like(mean, tables), split_like(stderr, tables)
            for n, points in enumerate(tables):
                yield self._rows_of(name, points, mean_eps_g[n], value=means[n], stderr=errors[n])

    def _rows_of(self, name: str, points: Points, eps_g: Array, **values: Array) -> Points:
        """Make an observable's rows, and mark those at which a diverged student spoils it."""
        is_diverged = has_diverged(points, eps_g)
        if is_diverged.any() and name not in self.spec.model.prescribed:  # η is set, not measured
            values[DIVERGED] = np.where(is_diverged, 1.0, np.nan)
        return points.with_extras(observable=name, **values)

    def _data_rows(self) -> Iterator[Points]:
        for points in self.data:
            rows = points.with_extras(source="data")
            if "N" not in self.spec.swept:  # an N that the user's file lacks is ∞; leave it blank
                sizes = np.where(np.isinf(rows["N"]), np.nan, rows["N"])
                rows = rows.with_columns(N=sizes if sizes.ndim else float(sizes))  # N may be 0-d
            yield rows


def warn_of_infinite_rates(model: Model, asked: Sequence[Points], where: str) -> None:
    """Name the first of the points asked for that is not simulated, since its best rate is inf."""
    reason = "the best rate is infinite, so such points are not simulated; give eta a number"
    for points in asked:
        is_infinite = ~predictions.has_finite_rate(model, points)
        if is_infinite.any():
            log.warning("%s: %s", where, points.at_place(int(is_infinite.argmax()), reason))
            return


def run_spec(spec: Spec) -> Result:
    experiment = Experiment(spec)
    experiment.solve()
    simulate_all([experiment])
    return experiment.result()
