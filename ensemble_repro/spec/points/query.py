"""Points that are asked for without a spec, by `repro eval` or by a call in Python."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ensemble_repro import predictions
from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.models import MODEL_NAME, MODELS, Model, Point, Points
from ensemble_repro.models.formulas import evaluated
from ensemble_repro.spec.defined_observables import read_definitions
from ensemble_repro.spec.points.idle import (
    VANISHING_AVERAGE,
    average_vanishes,
    averaging_ensembles,
    idle_parameters,
    idle_sweeps,
)
from ensemble_repro.spec.points.validation import can_be_simulated, count_names, validate
from ensemble_repro.spec.variables import read_variables, with_variables

log = logging.getLogger(__name__)

# The result is a dozen overlaps and a few observables, with temporaries.
BYTES_A_POINT = 160


def read_model(name: str, variables: object = None) -> Model:
    """Find the model of this name, and give it the user's variables."""
    model = MODELS[MODEL_NAME.read(name)]
    return with_variables(model, read_variables(model, variables))


class Query:
    """Checked points, and the observables that are wanted at them.

    The arrays among the `given` values broadcast, and `points` has them flattened.
    """

    def __init__(self, model: Model, given: Point, define: object, only: Sequence[str] = ()):
        """Check the points and warn of idle parameters. `only` picks among the observables."""
        self.model = model
        self.points, self.shape = _flattened(model, given)
        self.observables = replace(read_definitions(model, define), tuned=self.points.tuned_names)
        chosen = tuple(dict.fromkeys(map(self.observables.word.read, only)))
        self.names = chosen or self._usual_names()

        if not model.requires_N and self.points.is_finite_size.any():
            self._refuse_infinite_counts()
        # Beside our own points, these hold those that formulas refer to, as eps_g(K=1) does.
        self._all_points = validate(self.observables, self.names, [self.points])
        self._idle = idle_parameters(self.observables, [given], self._all_points)
        for name, reason in self._idle.items():
            log.warning("%s: %s", name, reason)

    def _refuse_infinite_counts(self) -> None:
        """Refuse K = inf and the like at a finite N, unless it means a running average."""
        is_refused = self.points.is_finite_size & ~can_be_simulated(self.model, self.points)
        for name in count_names(self.model):
            counts = self.points.numbers(name)[is_refused]
            if self.model.parameters[name].counts and np.isinf(counts).any():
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
        # A decay for each step averages at a finite N, but not in the theory beside it.
        needs_warning = points is not self.points and VANISHING_AVERAGE not in self._idle.values()
        if needs_warning and average_vanishes(averaging_ensembles(self.model, [points])):
            log.warning("in the theory, at N = inf, the number of brothers %s", VANISHING_AVERAGE)
        return self.observables.theory(self.names, points)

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
        for name, reason in idle_sweeps(self.model, [self.points], values, is_simulated).items():
            if name not in self._idle:
                log.warning("%s: %s", name, reason)


def _flattened(model: Model, given: Point) -> tuple[Points, tuple[int, ...]]:
    """Broadcast the arrays among the values. Return a point for each entry, and their shape."""
    arrays = {name: each for name, each in given.items() if isinstance(each, np.ndarray)}
    try:
        shape = np.broadcast_shapes(*(array.shape for array in arrays.values()))
    except ValueError:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise InputError(f"these arrays do not broadcast together: {shapes}") from None
    memory = BYTES_A_POINT * math.prod(shape)
    limits.require(memory, limits.MEMORY_BYTES, "bytes of memory", "use fewer points at a time")
    values = {**given, **model.defaults(given)}
    values |= {name: np.broadcast_to(array, shape).ravel() for name, array in arrays.items()}
    columns = {name: values[name] for name in model.parameters if name in values}
    return evaluated(Points.of(columns, swept=tuple(arrays))), shape
