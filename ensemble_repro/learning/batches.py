"""Selecting and grouping the points of a batch.

A batch is a frozen dataclass, such as an `Ensemble`, whose fields at any depth may be NumPy arrays
with one entry for each point, or row. A point is one setting of all the parameters.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from ensemble_repro.kinds.numeric import Array, Real

Batch = TypeVar("Batch")


class Numbers(tuple[Real, ...]):
    """A tuple whose entries may be arrays over the points. Other tuples are the same for all."""


NO_NUMBERS = Numbers()


def _field_names(batch: Any) -> Iterable[str]:
    """List the fields of a dataclass. Anything else has none."""
    return getattr(batch, "__dataclass_fields__", ())


def arrays_in(batch: Any) -> Iterator[Array]:
    """Yield every array over the points that a batch holds."""
    if isinstance(batch, np.ndarray) and batch.ndim:
        yield batch
    elif isinstance(batch, Numbers):
        for entry in batch:
            yield from arrays_in(entry)
    else:
        for name in _field_names(batch):
            yield from arrays_in(getattr(batch, name))


def size_of(batch: Any) -> int:
    """Count the points of a batch."""
    return max(map(len, arrays_in(batch)), default=1)


def per_point(value: Real, size: int | tuple[int, ...]) -> Array:
    """Repeat, along the last axis, what all points share: per_point(2, 3) is [2., 2., 2.]."""
    return value + np.zeros(size)


def take(batch: Batch, rows: Array | slice | int) -> Batch:
    """Select some of the batch's points. An int gives plain numbers, so the result is hashable."""
    taken: Any = batch
    if isinstance(batch, np.ndarray):
        taken = batch[rows] if batch.ndim > 0 else batch  # a 0-d array is the same for all points
        taken = taken.item() if taken.ndim == 0 else taken  # a plain number
    elif isinstance(batch, Numbers):
        taken = Numbers(take(entry, rows) for entry in batch)
    elif names := _field_names(batch):  # a dataclass, which is copied only if it changes
        parts = {name: take(getattr(batch, name), rows) for name in names}
        if any(new is not getattr(batch, name) for name, new in parts.items()):
            taken = replace(taken, **parts)
    return taken


def label_rows(columns: list[Real], size: int) -> tuple[Array, Array]:
    """Give equal rows the same label. Return the first row with each label, and all the labels.

    The columns [5, 7, 5] and [1, 1, 1] give the first rows [0, 1] and the labels [0, 1, 0].
    """
    first_rows, labels = np.zeros(1, dtype=np.int64), np.zeros(size, dtype=np.int64)
    for column in columns:
        if np.ndim(column) > 0:  # a plain number is the same in all rows
            values, ranks = np.unique(np.broadcast_to(column, size), return_inverse=True)
            pairs = labels * len(values) + ranks  # one number for both, as 10·3 + 4 is for (3, 4)
            _, first_rows, labels = np.unique(pairs, return_index=True, return_inverse=True)
    return first_rows, labels


def largest_by_label(values: Array, labels: Array) -> Array:
    """Find each label's largest value, or 0: [5, 7, 6] with the labels [0, 1, 0] gives [6, 7]."""
    largest = np.zeros(labels.max() + 1)
    np.maximum.at(largest, labels, values)
    return largest


def partition(columns: list[Real], size: int) -> list[Array]:
    """Group the rows that agree in all columns: the column [5, 7, 5] gives [0, 2] and [1]."""
    if size == 1:  # a common case in tuning, where sorting would take much of the time
        return [np.arange(1)]
    _, labels = label_rows(columns, size)
    rows_by_label, group_ends = labels.argsort(kind="stable"), np.bincount(labels).cumsum()
    return np.split(rows_by_label, group_ends[:-1])
