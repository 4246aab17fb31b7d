"""A column of a table: one value for each row, as a flat NumPy array."""

import hashlib
import math
from collections.abc import Callable, Mapping, Sequence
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


def taken(table: Mapping[str, Array], rows: Array) -> dict[str, Array]:
    """Select the rows with these numbers. A repeated column still takes no memory."""
    return {
        name: np.broadcast_to(values[:1], len(rows)) if is_repeated(values) else values[rows]
        for name, values in table.items()
    }


def concatenated(parts: Sequence[Array]) -> Array:
    """Join columns end to end. If all repeat the same value, the whole still takes no memory."""
    # They are compared as text, since NaN does not equal itself.
    if all(map(is_repeated, parts)) and len({str(part[0]) for part in parts}) == 1:
        return np.broadcast_to(parts[0][:1], sum(map(len, parts)))
    return np.concatenate(parts)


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
    if isinstance(value, Section):  # a mapping such as {ema: 0.9}
        pairs = (f"{key}: {full_text(item)}" for key, item in value.given().items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, float):
        return "" if math.isnan(value) else repr(float(value)).removesuffix(".0")
    if isinstance(value, str) and value.startswith(("-", "+")) and math.isnan(_float_or_nan(value)):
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


def mapped(function: Callable[[Any], Any], values: Array) -> Array:
    """Apply a function to a column, once for each distinct value."""
    different, which = distinct(values)
    found = column([function(each) for each in different.tolist()])
    return np.broadcast_to(found, len(values)) if len(found) == 1 else found[which]


def as_numbers(values: Array) -> Array:
    """Read a column as floats, with NaN for each word or list."""
    return mapped(_float_or_nan, values) if values.dtype == object else values


def _float_or_nan(value: Any) -> float:
    try:
        return float(value)
    except (ValueError, TypeError):
        return math.nan


def nearest(known: Array, found: Array) -> Array:
    """For each value found in a file, return the index of the matching known one, or else −1."""
    values, value_of_row = distinct(found)  # so that each value is matched once
    matches = _nearest_numbers(as_numbers(known), as_numbers(values))  # within FILE_PRECISION
    known_words = {as_cell(known[index]): index for index in _word_indices(known)}
    for index in _word_indices(values):  # a word or a list must match exactly
        matches[index] = known_words.get(as_cell(values[index]), -1)
    return matches[value_of_row]


def _word_indices(values: Array) -> Array:
    return np.flatnonzero(np.isnan(as_numbers(values)))


@np.errstate(invalid="ignore")
def _nearest_numbers(known: Array, found: Array) -> Array:
    """Return the index of the known number nearest to each found one, or −1 if none is near."""
    order = np.argsort(known)  # any NaN comes last, and is near to nothing
    place = np.searchsorted(known[order], found)  # where each would go among the sorted ones
    below, above = order.take(place - 1, mode="clip"), order.take(place, mode="clip")
    gap_above = np.where(known[above] == found, 0, known[above] - found)  # inf − inf would be NaN
    best = np.where(gap_above < found - known[below], above, below)
    return np.where(np.isclose(found, known[best], rtol=FILE_PRECISION, atol=0), best, -1)
