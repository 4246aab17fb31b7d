"""Keyword arguments, with NumPy arrays among them, as a model's points."""

import logging
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.typed import Word
from ensemble_repro.models import MODEL_NAME, MODELS, Model, Parameter, Point, point_columns
from ensemble_repro.spec.derived import Observables, read_definitions
from ensemble_repro.spec.idle import idle_parameters
from ensemble_repro.spec.parameter_formulas import read_value, resolved
from ensemble_repro.theories import predictions

# The result is a dozen overlaps and a few observables, with temporaries.
BYTES_A_POINT = 160

log = logging.getLogger(__name__)


class Asked(NamedTuple):
    """Checked points, in which every array is flat."""

    known: Observables
    names: tuple[str, ...]  # the observables to give
    asked: Point  # with the formulas
    points: Point  # with their values


def theory(model: str, /, *, define: Any = None, **parameters: Any) -> dict[str, Array]:
    """Each observable at N = ∞, shaped as the NumPy arrays among the parameters broadcast.

    Given a finite `N`, the exact mean at that size instead, for the observables that have one.
    """
    (known, names, asked, points), shape = read_keywords(model, parameters, define)
    found = known.theory(names, asked)
    if np.isfinite(points["N"]).all():
        found = {name: values for name, values in found.items() if not np.isnan(values).all()}
    if not found.keys() & known.model.observables:
        raise InputError("no exact mean is known here; leave N out, or use simulate", "N")
    found |= chosen(known.model, points)
    if np.isinf(points["N"]).all():
        found |= {f"{n}_matrix": m for n, m in predictions.matrices(known.model, points).items()}
    return {name: values.reshape(shape + values.shape[1:])[()] for name, values in found.items()}


def chosen(model: Model, points: Point) -> dict[str, Array]:
    """What `optimal` stands for at each point, under the names by which users get it."""
    return {f"chosen_{name}": values for name, values in predictions.chosen(model, points).items()}


def read_points(
    model_name: str, given: Mapping[str, Any], **defaults: Any
) -> tuple[Model, Point, tuple[int, ...]]:
    """The model, its checked points with every array flattened, and the arrays' common shape."""
    found, shape = read_keywords(model_name, given, None, **defaults)
    return found.known.model, found.points, shape


def read_keywords(
    model_name: str, given: Mapping[str, Any], define: Mapping[str, str] | None, **defaults: Any
) -> tuple[Asked, tuple[int, ...]]:
    model = MODELS[MODEL_NAME.read(model_name)]
    values: dict[str, Any] = {}
    for typed, value in given.items():
        parameter = model.parameter(typed)
        if parameter.name in values:
            raise InputError("is given twice; keep one", typed)
        values[parameter.name] = _read(model, parameter, value)
    values = defaults | values
    arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
    _refuse_ambiguous(model, values | model.defaults(values), arrays)
    try:
        shape = np.broadcast_shapes(*(array.shape for array in arrays.values()))
    except ValueError:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise InputError(f"these arrays do not broadcast together: {shapes}") from None
    memory = BYTES_A_POINT * math.prod(shape)
    limits.require(memory, limits.MEMORY_BYTES, "bytes of memory", "use fewer points at a time")
    values |= {name: np.broadcast_to(array, shape).ravel() for name, array in arrays.items()}
    return asked_points(model, values, define or {}), shape


def asked_points(
    model: Model, given: Point, define: Mapping[str, str], only: Sequence[str] = ()
) -> Asked:
    """Fills in the defaults and the formulas, and refuses impossible points."""
    known, values = read_definitions(model, define), {**given, **model.defaults(given)}
    asked = {name: values[name] for name in model.parameters if name in values}
    points = resolved(model, asked)
    for name in points:
        if model.parameters[name].counts and np.any(
            np.isinf(points[name]) & np.isfinite(points["N"])
        ):
            raise InputError("cannot be infinite at a finite N; give a finite count", name)
    names = tuple(dict.fromkeys(map(Word(known.names).read, only))) or _listed(known, points)
    predictions.check(model, points)
    if consulted := list(known.consulted(names, asked)):
        predictions.check(model, points, *consulted)
    for name, reason in idle_parameters(known, [given], [points, *consulted]):
        log.warning("%s: %s", name, reason)
    return Asked(known, names, asked, points)


def _listed(known: Observables, points: Point) -> tuple[str, ...]:
    """The observables that are given unasked. The rate is among them only where it is chosen."""
    is_chosen = predictions.is_optimal(points, "eta").any()
    hidden = [name for name, (_, each) in known.model.observables.items() if not each.shown]
    return tuple(name for name in known.names if is_chosen or name not in hidden)


def _read(model: Model, parameter: Parameter, value: Any) -> Any:
    """A list is one value where the parameter takes lists; elsewhere it is an array."""
    takes_lists = "sequence" in (parameter.other_shapes or {})
    if isinstance(value, list | tuple | range) and not takes_lists:
        value = point_columns.objects(value)
    if not isinstance(value, np.ndarray):
        return read_value(model, parameter, value)
    if not value.size:
        raise InputError("is an empty array; give it an entry", parameter.name)
    is_numeric = value.dtype.kind in "iuf"
    if not value.ndim or (is_numeric and not parameter.number):
        return read_value(model, parameter, value.tolist())
    if not is_numeric:
        read = [read_value(model, parameter, each) for each in value.ravel().tolist()]
        return point_columns.column(read).reshape(value.shape)
    # If any value is wrong, so is an extreme or the first fraction. NaN counts as an extreme.
    numbers = np.array(value, dtype=float)
    least = numbers.min()
    largest_finite = numbers.max(where=numbers < np.inf, initial=least)
    for suspect in (
        least,
        numbers.max(),
        largest_finite,
        numbers.flat[np.argmax(numbers != np.rint(numbers))],
    ):
        parameter.read(suspect)
    return numbers


def _refuse_ambiguous(model: Model, values: Point, arrays: Mapping[str, Array]) -> None:
    """An array is a set of points, but one shaped like the teachers may be meant for them."""
    counts = [values[each.name] for each in model.parameter_list if each.counts == "teachers"]
    for name, array in arrays.items():
        parameter = model.parameters[name]
        if not (counts and isinstance(counts[0], int | float) and parameter.teacher_axes):
            continue
        if counts[0] > 1 and array.shape == (counts[0],) * parameter.teacher_axes:
            raise InputError(
                f"an array of shape {array.shape} could be for the teachers or a set of points; "
                "pass array.tolist() for the teachers, or array[None] for points",
                name,
            )
