"""Which values of a result have diverged, judged from its numbers alone.

A wide range is no sign, since power laws span decades too. There are two signs. A curve may climb
faster than any power, as an exponential does, or as on the way to a pole. Or a value may be larger
than a low power of its row's parameters can make it.
"""

import re
from functools import cache

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.typed import NUMERAL
from ensemble_repro.results.result import Result

# A climb is a stretch that grows faster than this power of x, by this factor in all.
CLIMB_POWER, CLIMB_FACTOR = 1.25, 10
# On log axes, a power law's upper half is as steep as its lower. A divergence's is this much more.
STEEPENING = 1.3


def unexplained_rows(result: Result) -> Array:
    """Return which rows are too large for their parameters.

    Short of diverging, a squared length grows as l_0², (ηt)², η²σ²t or (η/λ)² at most. So it stays
    below the square of the product of the two most extreme parameters.
    """
    unexplained = np.zeros(len(result.table["value"]), dtype=bool)
    rows = np.flatnonzero(abs(result.table["value"]) > CLIMB_FACTOR)
    first = second = np.zeros(len(rows))
    for name in result.spec.model.parameters:
        decades = _decades_in(result.table[name], rows)
        first, second = np.maximum(first, decades), np.maximum(second, np.minimum(first, decades))
    allowed = 1 + 2 * (first + second)
    # The user's own formula may also multiply by a constant, and raise to a power.
    is_defined = np.isin(result.table["observable"][rows], list(result.spec.define))
    allowed = np.where(is_defined, 9 + 3 * allowed, allowed)
    unexplained[rows] = np.log10(abs(result.table["value"][rows])) > allowed
    return unexplained


def _decades_in(column: Array, rows: Array) -> Array:
    """Return how many decades from 1 the rows' values are. A list counts as its most extreme."""
    values = column[:1] if column.strides == (0,) else column[rows]
    if values.dtype == object:
        return np.array([_decades_in_text(text) for text in values], dtype=float)
    return _decades(values)


@cache
def _decades_in_text(text: str) -> float:
    return float(_decades(np.array(re.findall(NUMERAL, text), dtype=float)).max(initial=0))


def _decades(numbers: Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.asarray(np.nan_to_num(abs(np.log10(abs(numbers))), nan=0, posinf=0))


def ceiling(x: Array, y: Array, unexplained: Array) -> float:
    """Return the size above which a curve has diverged, or inf. It must be in the order of x."""
    finite = np.isfinite(y)
    if not finite.any():
        return 0.0 if np.isinf(y).any() else np.inf
    x, size, unexplained = x[finite], abs(y[finite]), unexplained[finite]
    # These models' values are of order 1, unless a curve is larger at its ends and nearest x = 0.
    anchors = [0, len(x) - 1, int(np.argmin(abs(x)))]
    floor = max(1, min((size[at] for at in anchors if not unexplained[at]), default=1))
    found = size[unexplained].min(initial=np.inf) / 2
    if size.max() < CLIMB_FACTOR * floor:
        return float(found)
    with np.errstate(divide="ignore"):
        log_x, log_size = np.log(abs(x)), np.log(np.maximum(size, floor))
    for direction in 1, -1:
        for along, height in _climbs(log_x[::direction], log_size[::direction]):
            if unexplained.any() or _steepens(along, height):
                found = min(found, np.exp(height[0]))
    return float(found)


def _climbs(log_x: Array, log_size: Array) -> list[tuple[Array, Array]]:
    """Return each climb, as the logarithms of x and of the size along it."""
    with np.errstate(invalid="ignore"):
        is_steep = np.diff(log_size) > CLIMB_POWER * abs(np.diff(log_x))
    edges = np.flatnonzero(np.diff(is_steep, prepend=False, append=False))
    starts, ends = edges[::2], edges[1::2]
    is_high = log_size[ends] - log_size[starts] >= np.log(CLIMB_FACTOR)
    return [
        (log_x[start : end + 1], log_size[start : end + 1])
        for start, end in zip(starts[is_high], ends[is_high], strict=True)
    ]


def _steepens(log_x: Array, log_size: Array) -> bool:
    halfway = np.interp((log_size[0] + log_size[-1]) / 2, log_size, log_x)
    return bool(abs(halfway - log_x[0]) > STEEPENING * abs(log_x[-1] - halfway))


def diverged_on_map(x: Array, y: Array, values: Array, unexplained: Array) -> Array:
    """Return which points have diverged, along the line through them in either direction."""
    diverged = unexplained.copy()
    if not (abs(values) > CLIMB_FACTOR).any():
        return diverged
    for along, across in (x, y), (y, x):
        order = np.lexsort((along, across))
        for line in np.split(order, np.flatnonzero(np.diff(across[order])) + 1):
            highest = ceiling(along[line], values[line], unexplained[line])
            diverged[line] |= abs(values[line]) > highest
    return diverged
