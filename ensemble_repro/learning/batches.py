"""A frozen dataclass, with NumPy arrays among its fields at any depth, is a batch of its kind."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass, replace
from functools import cache
from typing import Any, TypeVar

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
    if isinstance(batch, np.ndarray) and batch.ndim:
        yield batch
    elif isinstance(batch, Numbers):
        for entry in batch:
            yield from arrays_in(entry)
    else:
        for name in _field_names(type(batch)):
            yield from arrays_in(getattr(batch, name))


def size_of(batch: Any) -> int:
    return max(map(len, arrays_in(batch)), default=1)


def take(batch: Batch, rows: Array | slice | int) -> Batch:
    """Select some of the batch's points. A single row has plain numbers, and so can be a key."""
    given: Any = batch
    if isinstance(given, np.ndarray):
        taken = given[rows] if given.ndim else given
        given = taken if taken.ndim else taken.item()
    elif isinstance(given, Numbers):
        given = Numbers(take(entry, rows) for entry in given)
    elif names := _field_names(type(given)):
        old = {name: getattr(given, name) for name in names}
        new = {name: take(value, rows) for name, value in old.items()}
        if any(new[name] is not old[name] for name in old):
            given = replace(given, **new)
    found: Batch = given
    return found


def distinct(columns: list[Real], size: int) -> tuple[Array, Array]:
    """Find the first row of each combination of values, and each row's place among those."""
    codes = np.zeros(size, dtype=np.int64)
    first = np.zeros(1, dtype=np.int64)
    for column in filter(np.ndim, columns):
        values, code = np.unique(np.broadcast_to(column, size), return_inverse=True)
        _, first, codes = np.unique(codes * len(values) + code, True, True)
    return first, codes


def partition(columns: list[Real], size: int) -> list[Array]:
    """List the rows that have each combination of values."""
    codes = distinct(columns, size)[1]
    return np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum()[:-1])
