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
    return cast(Batch, _take(batch, rows))


def _take(value: Any, rows: Array | slice | int) -> Any:
    if isinstance(value, np.ndarray):
        taken = value[rows] if value.ndim else value
        return taken if taken.ndim else taken.item()
    if isinstance(value, Numbers):
        return Numbers(_take(entry, rows) for entry in value)
    changed = {}
    for name in _field_names(value.__class__):
        old = getattr(value, name)
        if (new := _take(old, rows)) is not old:
            changed[name] = new
    return replace(value, **changed) if changed else value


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
    codes = distinct(columns, size)[1]
    return np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum()[:-1])
