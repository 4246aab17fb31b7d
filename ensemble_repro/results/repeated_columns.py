"""Working on columns so that one with the same value throughout goes on taking no memory."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ensemble_repro.kinds.columns import column, distinct, is_repeated
from ensemble_repro.kinds.numeric import Array


def taken(values: Array, rows: Array) -> Array:
    return np.broadcast_to(values[:1], len(rows)) if is_repeated(values) else values[rows]


def concatenated(parts: Sequence[Array]) -> Array:
    # As text, since NaN does not equal itself.
    if all(map(is_repeated, parts)) and len({str(part[0]) for part in parts}) == 1:
        return np.broadcast_to(parts[0][:1], sum(map(len, parts)))
    return np.concatenate(parts)


def mapped(function: Callable[[Any], Any], values: Array) -> Array:
    """Apply a function to a column, once for each distinct value."""
    different, which = distinct(values)
    found = column([function(each) for each in different.tolist()])
    return np.broadcast_to(found, len(values)) if len(found) == 1 else found[which]
