"""Many points as one, with a column of values for each parameter in which they differ."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from ensemble_repro.kinds.numeric import Array

# Parameter values by name. A NumPy array among them holds one value for each of many points.
Point: TypeAlias = Mapping[str, Any]


def column(values: Sequence[Any]) -> Array:
    """One value a point: floats where they are all numbers, else objects."""
    if all(isinstance(value, int | float) for value in values):
        return np.array(values, dtype=float)
    return objects(values)


def objects(values: Sequence[Any]) -> Array:
    """A flat array, even of values that are themselves lists."""
    return np.fromiter(values, dtype=object, count=len(values))


def stack(points: Sequence[Point]) -> dict[str, Any]:
    return {
        name: value
        if all(point[name] is value for point in points)
        else column([point[name] for point in points])
        for name, value in points[0].items()
    }


def unstack(points: Point) -> list[Point]:
    arrays = {name: v.tolist() for name, v in points.items() if isinstance(v, np.ndarray)}
    return [
        {**points, **{name: values[row] for name, values in arrays.items()}}
        for row in range(size_of(points))
    ]


def size_of(points: Point) -> int:
    return next((len(value) for value in points.values() if isinstance(value, np.ndarray)), 1)


def select(points: Point, rows: Array | slice) -> dict[str, Any]:
    return {
        name: value[rows] if isinstance(value, np.ndarray) else value
        for name, value in points.items()
    }
