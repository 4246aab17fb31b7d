"""A column of a table: one value for each row, as a flat NumPy array."""

import hashlib
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.typed import Section

LONGEST_CELL = 120
# A number in a file is taken for one of ours that is this near. Six digits are the fewest that
# programs save by default.
FILE_PRECISION = 1e-5


def column(values: Sequence[Any]) -> Array:
    """Make a column of floats if all the values are numbers, and else one of objects."""
    if all(isinstance(value, int | float) for value in values):
        return np.array(values, dtype=float)
    return object_array(values)


def object_array(values: Sequence[Any]) -> Array:
    """Make a flat array, even of values that are themselves lists."""
    return np.fromiter(values, dtype=object, count=len(values))


def is_repeated(values: Array) -> bool:
    """Tell whether a column is one value that NumPy repeats, and so takes no memory."""
    return values.strides == (0,)


def as_cell(value: Any) -> str:
    """Write a value for a table. A long list is named by its hash, since the spec has it whole."""
    text = full_text(value)
    if len(text) > LONGEST_CELL and isinstance(value, tuple):
        return f"list of {len(value)} ({hashlib.sha256(text.encode()).hexdigest()[:8]})"
    return text


def is_blank(value: Any) -> bool:
    """Tell whether a value is None, NaN or empty text, which a table shows as an empty cell."""
    return full_text(value) == ""


def full_text(value: Any) -> str:
    """Write a value as a spec would, at full precision. None and NaN are blanks."""
    if isinstance(value, tuple):
        return f"[{', '.join(map(full_text, value))}]"
    if isinstance(value, Section):
        pairs = (f"{key}: {full_text(item)}" for key, item in value.given().items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, float):
        return "" if math.isnan(value) else repr(float(value)).removesuffix(".0")
    if isinstance(value, str) and value.startswith(("-", "+")) and math.isnan(_number(value)):
        return f"({value})"  # or a spreadsheet would try to evaluate a formula such as -u
    return "" if value is None else str(value)


def distinct(values: Array) -> tuple[Array, Array]:
    """Return the distinct values, and each row's index in them: [5, 7, 5] → [5, 7], [0, 1, 0]."""
    if is_repeated(values):
        return values[:1], np.broadcast_to(0, len(values))
    if values.dtype != object:
        return np.unique(values, return_inverse=True)
    cells = values.tolist()
    index_of = {value: index for index, value in enumerate(dict.fromkeys(cells))}
    indices = np.fromiter(map(index_of.__getitem__, cells), dtype=int, count=len(cells))
    return object_array(list(index_of)), indices


def as_numbers(values: Array) -> Array:
    """Read a column as floats, with NaN for each word or list."""
    if values.dtype != object:
        return values
    different, which = distinct(values)
    return np.array([_number(each) for each in different], dtype=float)[which]


def _number(value: Any) -> float:
    try:
        return float(value)
    except (ValueError, TypeError):
        return math.nan


@np.errstate(invalid="ignore")
def nearest(known: Array, found: Array) -> Array:
    """For each value found in a file, return the index of the matching known one, or else −1.

    A number matches the nearest one within `FILE_PRECISION`. A word or a list must match exactly.
    """
    found, index_of_row = distinct(found)  # so that each value is matched once
    ours, theirs = as_numbers(known), as_numbers(found)  # with NaN for a word or a list
    order = np.argsort(ours)
    rank = np.searchsorted(ours[order], theirs).clip(0, len(order) - 1)
    above, below = order[rank], order[(rank - 1).clip(0)]  # the indices of the two neighbours
    is_above_nearer = ours[above] - theirs < theirs - ours[below]
    is_above_equal = ours[above] == theirs  # needed for inf, since inf − inf is NaN
    matches = np.where(is_above_nearer | is_above_equal, above, below)
    matches[~np.isclose(theirs, ours[matches], rtol=FILE_PRECISION, atol=0)] = -1
    index_of_word = {as_cell(known[index]): index for index in np.flatnonzero(np.isnan(ours))}
    for index in np.flatnonzero(np.isnan(theirs)):
        matches[index] = index_of_word.get(as_cell(found[index]), -1)
    return np.asarray(matches[index_of_row])
