"""Keyword arguments, with NumPy arrays among them, as a model's points."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.columns import column, object_array
from ensemble_repro.kinds.sections import by_name
from ensemble_repro.models import Model, Parameter, Point, Points
from ensemble_repro.spec.points.query import Query, read_model
from ensemble_repro.spec.values import read_value


def read_points(model_name: str, given: Mapping[str, Any]) -> tuple[Model, Points, tuple[int, ...]]:
    """Return the model, its checked points, and the shape to which the arrays broadcast."""
    query = read_keywords(read_model(model_name), given)
    return query.model, query.points, query.shape


def read_keywords(
    model: Model, given: Mapping[str, Any], define: Mapping[str, str] | None = None, **defaults: Any
) -> Query:
    """Read keywords such as eta=0.5, t=np.arange(9), whose arrays must broadcast together."""
    named = by_name(given, lambda typed: model.parameter(typed).name)
    values = defaults | {n: _read(model, model.parameters[n], value) for n, value in named.items()}
    _refuse_ambiguous(model, values | model.defaults(values))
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
    if not is_numeric:  # words, formulas or lists, one for each point
        read = [read_value(model, parameter, each) for each in value.ravel().tolist()]
        return column(read).reshape(value.shape)
    numbers = np.array(value, dtype=float)
    assert parameter.number
    is_allowed = parameter.number.allows(numbers)
    if not is_allowed.all():
        read_value(model, parameter, numbers[~is_allowed][0])  # raises the error that says why
    return numbers


def _refuse_ambiguous(model: Model, values: Point) -> None:
    """Refuse an array that could mean several points, or a value for each teacher or component."""
    K = values.get("K")
    has_several_teachers = isinstance(K, int | float) and K > 1
    for name, array in values.items():
        if not isinstance(array, np.ndarray):
            continue
        parameter = model.parameters[name]
        per_teacher_shape = (K,) * parameter.teacher_axes  # (K,) for R_B, (K, K) for q, or else ()
        could_be_spectrum = parameter.lists_components and array.ndim == 1
        if could_be_spectrum and np.all(values["N"] == len(array)):
            what, things = "an array of N entries", "the components"
        elif has_several_teachers and array.shape == per_teacher_shape:
            what, things = f"an array of shape {array.shape}", "the teachers"
        else:
            continue
        fix = f"pass array.tolist() for {things}, or array[None] for points"
        raise InputError(f"{what} could be for {things} or a set of points; {fix}", name)
