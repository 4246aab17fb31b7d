"""Points that are asked for without a spec, by `repro eval` or by a call in Python."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ensemble_repro import predictions
from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.models import MODEL_NAME, MODELS, Model, Point, Points
from ensemble_repro.models.formulas import evaluated
from ensemble_repro.spec.defined_observables import read_definitions
from ensemble_repro.spec.points.idle import idle_parameters, idle_sweeps, vanishing_average
from ensemble_repro.spec.points.validation import can_be_simulated, count_names, validate
from ensemble_repro.spec.variables import read_variables, with_variables

log = logging.getLogger(__name__)


def read_model(name: str, variables: object = None) -> Model:
    """Find the model of this name, and give it the user's variables."""
    model = MODELS[MODEL_NAME.read(name)]
    return with_variables(model, read_variables(model, variables))


class Query:
    """Checked points, and the observables that are wanted at them.

    The arrays among the `given` values broadcast, and `points` has them flattened.
    """

    def __init__(
        self, model: Model, given: Point, define: object, only: Sequence[str] = ()
    ) -> None:
        """Check the points and warn of idle parameters. `only` picks among the observables."""
        self.model = model
        self._arrays = {name: each for name, each in given.items() if isinstance(each, np.ndarray)}
        self.shape = np.broadcast_shapes(*(each.shape for each in self._arrays.values()))
        flat = {n: np.broadcast_to(each, self.shape).ravel() for n, each in self._arrays.items()}
        values = {**given, **flat, **model.defaults(given)}
        columns = {name: values[name] for name in model.parameters if name in values}
        self.points = evaluated(Points.of(columns, swept=tuple(flat)))
        self.observables = replace(read_definitions(model, define), tuned=self.points.tuned_names)
        if not model.requires_N and self.points.is_finite_size.any():
            self._refuse_infinite_counts()
        chosen = tuple(dict.fromkeys(map(self.observables.word.read, only)))
        self.names = chosen or self._usual_names()
        self._all_points = validate(self.observables, self.names, [self.points])
        self._idle = idle_parameters(self.observables, [given], self._all_points)
        for name, reason in self._idle.items():
            log.warning("%s: %s", name, reason)

    def _refuse_infinite_counts(self) -> None:
        """Refuse K = inf and the like at a finite N, unless it means a running average."""
        is_finite = np.broadcast_to(self.points.is_finite_size, self.points.size)
        at_finite_N = self.points.take(is_finite)
        refused = at_finite_N.take(~can_be_simulated(self.model, at_finite_N))
        for name in count_names(self.model):
            if self.model.parameters[name].counts and np.isinf(refused.numbers(name)).any():
                exception = "but for brothers whose weights are averaged up to t_end"
                reason = f"cannot be infinite at a finite N, {exception}; give a finite count"
                raise InputError(reason, name)

    def _usual_names(self) -> tuple[str, ...]:
        """List the observables that are given unasked: all but the rates that the user gave."""
        usual = *self.model.measured, *self.observables.tuned, *self.observables.defined
        return tuple(name for name in self.observables.names if name in usual)

    def theory(self, points: Points) -> dict[str, Array]:
        """Compute the wanted observables at the query's points, which may be at another N."""
        predictions.solve_together(self.model, [points])
        if self.points.is_finite_size.any() and not points.is_finite_size.any():
            self._warn_if_average_vanishes(points)
        return self.observables.theory(self.names, points)

    def _warn_if_average_vanishes(self, at_infinite_N: Points) -> None:
        """Warn of a decay for each step, which averages at a finite N but not in the theory."""
        ensembles = [ensemble for _, ensemble in self.model.ensembles(at_infinite_N)]
        reason = vanishing_average(each for each in ensembles if each.brothers.count > 1)
        if reason and reason not in self._idle.values():
            log.warning("in the theory, at N = inf, the number of brothers %s", reason)

    def shaped(self, values: Array) -> Array:
        """Give the first axis, which is over the points, the shape of the given arrays."""
        shaped = values.reshape(self.shape + values.shape[1:])
        return shaped[()]  # which turns an array without dimensions into a number

    def log_cautions(self) -> None:
        """Log what the user must know to read the theory at these points rightly."""
        for caution in predictions.cautions(self.model, self._all_points):
            log.warning("%s", caution)

    def warn_of_idle_sweeps(self, values: Sequence[Array], is_simulated: bool = False) -> None:
        """Warn of each swept parameter along which none of these observables' values changes."""
        shapes = {  # padded with leading 1s, as broadcasting does
            name: (1,) * (len(self.shape) - each.ndim) + each.shape
            for name, each in self._arrays.items()
        }
        axes = range(len(self.shape))
        names_by_axis = [[name for name in shapes if shapes[name][axis] > 1] for axis in axes]
        # Names that vary together may be meant to make up for each other.
        alone = [names if len(names) == 1 else [] for names in names_by_axis]
        shaped = [each.reshape(self.shape) for each in values]
        for name, reason in idle_sweeps(self.model, alone, shaped, is_simulated):
            has_one_axis = self._arrays[name].size == max(shapes[name])
            if has_one_axis and name not in self._idle:
                log.warning("%s: %s", name, reason)
