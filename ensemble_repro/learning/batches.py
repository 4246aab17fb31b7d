"""Selecting and grouping the points of a batch.

A batch is a frozen dataclass, such as an `Ensemble`, whose fields at any depth may be NumPy arrays
with one entry for each point.
"""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass, replace
from functools import cache
from typing import Any, TypeVar, cast

import numpy as np

from ensemble_repro.kinds.numeric import Array, Real

Batch = TypeVar("Batch")


class Numbers(tuple[Real, ...]):
    """A tuple whose entries may be arrays over the points. Other tuples are the same for all."""


NO_NUMBERS = Numbers()


@cache
def _field_names(kind: type) -> tuple[str, ...]:
    """List the fields of a dataclass. Any other type has none."""
    return tuple(each.name for each in fields(kind)) if is_dataclass(kind) else ()


def arrays_in(batch: Any) -> Iterator[Array]:
    """Yield every array over the points that a batch holds."""
    if isinstance(batch, np.ndarray) and batch.ndim:
        yield batch
    elif isinstance(batch, Numbers):
        for entry in batch:
            yield from arrays_in(entry)
    else:
        for name in _field_names(batch.__class__):
            yield from arrays_in(getattr(batch, name))


def size_of(batch: Any) -> int:
    """Count the points of a batch."""
    return max(map(len, arrays_in(batch)), default=1)


def take(batch: Batch, rows: Array | slice | int) -> Batch:
    """Select some of the batch's points. A single row has plain numbers, and so can be a key."""
    if isinstance(batch, np.ndarray):
        taken = batch[rows] if batch.ndim else batch
        return cast(Batch, taken if taken.ndim else taken.item())
    if isinstance(batch, Numbers):
        return cast(Batch, Numbers(take(entry, rows) for entry in batch))
    changed = {}
    for name in _field_names(cast(type, type(batch))):
        old = getattr(batch, name)
        if (new := take(old, rows)) is not old:
            changed[name] = new
    return replace(batch, **changed) if changed else batch  # type: ignore[type-var]


def distinct(columns: list[Real], size: int) -> tuple[Array, Array]:
    """Find the first row of each combination of values, and each row's place among those."""
    codes = np.zeros(size, dtype=np.int64)
    first = np.zeros(1, dtype=np.int64)
    for column in filter(np.ndim, columns):
        values, code = np.unique(np.broadcast_to(column, size), return_inverse=True)
        pairs = codes * len(values) + code
        _, first, codes = np.unique(pairs, return_index=True, return_inverse=True)
    return first, codes


def partition(columns: list[Real], size: int) -> list[Array]:
    """List the rows that have each combination of values."""
    if size == 1:  # as at most of a search's trials, where sorting would take much of the time
        return [np.arange(1)]
    codes = distinct(columns, size)[1]
    return np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum()[:-1])
