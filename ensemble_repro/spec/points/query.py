"""Points that are asked for without a spec, by `repro eval` or by a call in Python."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ensemble_repro import predictions
from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.columns import column, object_array
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.typed import by_name
from ensemble_repro.models import MODEL_NAME, MODELS, Model, Parameter, Point, Points
from ensemble_repro.models.formulas import evaluated
from ensemble_repro.spec.defined_observables import read_definitions
from ensemble_repro.spec.points.idle import idle_parameters, idle_sweeps, vanishing_average
from ensemble_repro.spec.values import read_value
from ensemble_repro.spec.variables import read_variables, with_variables

log = logging.getLogger(__name__)

# The result is a dozen overlaps and a few observables, with temporaries.
BYTES_A_POINT = 160


def read_model(name: str, variables: object = None) -> Model:
    """Find the model of this name, and give it the user's variables."""
    model = MODELS[MODEL_NAME.read(name)]
    return with_variables(model, read_variables(model, variables))


class Query:
    """Checked points, one for each entry of the user's arrays, and the observables wanted there."""

    def __init__(self, model: Model, given: Point, define: object, only: Sequence[str] = ()):
        """Check the points, and warn of parameters with no effect. `only` picks observables."""
        self.model = model
        self.points, self.shape = _flattened(model, given)
        self.observables = replace(read_definitions(model, define), tuned=self.points.tuned_names)
        if not only:  # then show all that is computed, but no learning rate that the user gave
            computed = *model.measured, *self.observables.tuned, *self.observables.defined
            only = [name for name in self.observables.names if name in computed]
        self.names = tuple(dict.fromkeys(map(self.observables.word.read, only)))

        # Beside our own points, these hold those that formulas refer to, as eps_g(K=1) does.
        self._all_points = self.observables.validate(self.names, [self.points])
        self._idle = idle_parameters(self.observables, [given], self._all_points)
        for name, reason in self._idle.items():
            log.warning("%s: %s", name, reason)

    def theory(self, points: Points) -> dict[str, Array]:
        """Compute the wanted observables at the query's points, which may be at another N."""
        predictions.solve_together(self.model, [points])  # which caches the costly part
        # Weights such as {ema: 0.9} may average over time at a finite N, but not at N = inf.
        reason = vanishing_average(self.model, [points])
        if reason and points is not self.points and reason not in self._idle.values():
            log.warning("in the theory, at N = inf, the number of brothers %s", reason)
        return self.observables.theory(self.names, points)

    def shaped(self, values: Array) -> Array:
        """Reshape the first axis, which runs over the points, like the user's broadcast arrays."""
        shaped = values.reshape(self.shape + values.shape[1:])
        return shaped[()]  # which turns an array without dimensions into a number

    def warn_about(self, values: Sequence[Array], is_simulated: bool = False) -> None:
        """Log the theory's cautions, and each sweep along which these observables are constant."""
        for caution in predictions.cautions(self.model, self._all_points):
            log.warning("%s", caution)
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
    values = {**given, **model.defaults_of_others(given)}
    values |= {name: np.broadcast_to(array, shape).ravel() for name, array in arrays.items()}
    columns = {name: values[name] for name in model.parameters if name in values}
    return evaluated(Points.of(columns, swept=tuple(arrays))), shape


def read_keywords(
    model: Model, given: Mapping[str, Any], define: Mapping[str, str] | None = None, **defaults: Any
) -> Query:
    """Read keywords such as eta=0.5, t=np.arange(9), whose arrays must broadcast together."""
    named = by_name(given, lambda typed: model.parameter(typed).name)
    values = defaults | {n: _read(model, model.parameters[n], value) for n, value in named.items()}
    _refuse_ambiguous(model, values | model.defaults_of_others(values))
    return Query(model, values, define)


def _read(model: Model, parameter: Parameter, value: Any) -> Any:
    """Read a keyword. A list is one value where the parameter takes lists, and else an array."""
    if isinstance(value, list | tuple | range) and not parameter.listed:
        value = object_array(value)
    if not isinstance(value, np.ndarray):
        return read_value(model, parameter, value)
    if not value.size:
        raise InputError("is an empty array; give it an entry", parameter.name)
    is_numeric = value.dtype.kind in "iuf"  # integer, unsigned or float
    if value.ndim == 0 or (is_numeric and not parameter.number):  # one number, or one list
        return read_value(model, parameter, value.tolist())
    if is_numeric and parameter.number:
        numbers = np.array(value, dtype=float)
        for refused in numbers[~parameter.number.allows(numbers)]:
            read_value(model, parameter, refused)  # raises the error that says why
        return numbers
    words_or_lists = [read_value(model, parameter, each) for each in value.ravel().tolist()]
    return column(words_or_lists).reshape(value.shape)


def _refuse_ambiguous(model: Model, values: Point) -> None:
    """Refuse an array that could be several points or one list, as K values of R_B could."""
    K = values.get("K")
    has_several_teachers = isinstance(K, int | float) and K > 1
    for name, array in values.items():
        if not isinstance(array, np.ndarray):
            continue
        parameter = model.parameters[name]
        per_teacher_shape = (K,) * parameter.teacher_axes  # (K,) for R_B, (K, K) for q, or else ()
        could_be_per_component = parameter.lists_components and array.ndim == 1
        if could_be_per_component and np.all(values["N"] == len(array)):
            what, things = "an array of N entries", "the components"
        elif has_several_teachers and array.shape == per_teacher_shape:
            what, things = f"an array of shape {array.shape}", "the teachers"
        else:
            continue
        fix = f"pass array.tolist() for {things}, or array[None] for points"
        raise InputError(f"{what} could be for {things} or a set of points; {fix}", name)
