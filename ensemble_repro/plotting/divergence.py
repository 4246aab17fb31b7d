"""Which values of a result have diverged, judged from its numbers alone.

A wide range is no sign, since power laws span decades too. There are two signs. A curve may climb
faster than any power, as an exponential does, or as on the way to a pole. Or a value may be
oversized: larger than a low power of its parameters can make it.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from ensemble_repro.kinds.columns import is_repeated
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.typed import NUMERAL
from ensemble_repro.results.result import CHOSEN_COLUMNS, Result

# A climb is a stretch that grows faster than this power of x, by this factor in all.
CLIMB_POWER, CLIMB_FACTOR = 1.25, 10
# On log axes, a power law's upper half is as steep as its lower. A divergence's is this much more.
STEEPENING = 1.3


def oversized(result: Result, name: str, curves: Sequence[Array]) -> list[Array]:
    """Tell which rows of each of an observable's curves are too large for their parameters.

    Short of diverging, a squared length grows as l_0², (ηt)², η²σ²t or (η/λ)² at most. So it stays
    below (ab)², where a and b are the two most extreme parameters. Most values stay below ab, and
    one that passes it is oversized if a curve with much the same parameters is far lower.
    All sizes here are in decades.
    """
    sizes = [_size_in_decades(result.table["value"][rows]) for rows in curves]
    if max((size.max() for size in sizes), default=0) <= 1:
        return [np.zeros(len(rows), dtype=bool) for rows in curves]
    peaks = np.array([rows[size.argmax()] for rows, size in zip(curves, sizes, strict=True)])
    heights, found = np.array([size.max() for size in sizes]), []
    for rows, size, peak in zip(curves, sizes, peaks, strict=True):
        extremes = _two_most_extreme(result, rows)
        # Ten times another curve's peak, times the square of the ratio of their parameters.
        by_others = 1 + np.min(heights + 2 * _distances(result, peak, peaks))
        usual_bound, sure_bound = 0.5 + extremes, 1 + 2 * extremes  # about 3·ab, and 10·(ab)²
        allowed = np.clip(by_others, usual_bound, sure_bound)
        if name in result.spec.define:  # a formula may scale it, and raise it to a power
            formula_bound = 12 + 6 * extremes  # 10^12·(ab)^6
            allowed = np.maximum(allowed, np.minimum(by_others + 3, formula_bound))
        found.append(size > allowed)
    return found


def _size_in_decades(values: Array) -> Array:
    """Return the decades by which values pass 1. An infinite one has none, as it is not drawn."""
    return np.asarray(np.log10(np.maximum(abs(np.nan_to_num(values, posinf=0, neginf=0)), 1)))


def _two_most_extreme(result: Result, rows: Array) -> Array:
    """Add up the decades by which each row's two most extreme parameters differ from 1."""
    first = second = np.zeros(len(rows))
    chosen = [name for name in CHOSEN_COLUMNS if name in result.table]
    for name in *result.spec.model.parameters, *chosen:
        column = result.table[name]
        values = column[:1] if is_repeated(column) else column[rows]
        if values.dtype == object:
            values = np.array([_most_extreme_in(text) for text in values])
        decades = abs(_exponents(values))
        first, second = np.maximum(first, decades), np.maximum(second, np.minimum(first, decades))
    return np.asarray(first + second)


@lru_cache(1024)
def _most_extreme_in(text: str) -> float:
    """Return the number furthest from 1 in a list or a formula, or 1 for a word."""
    numbers = np.array([1, *re.findall(NUMERAL, text)], dtype=float)
    return float(numbers[abs(_exponents(numbers)).argmax()])


def _distances(result: Result, row: int, others: Array) -> Array:
    """Return the decades between two curves' parameters; inf if words or lists differ."""
    distances = np.zeros(len(others))
    for name in result.spec.curves:
        column, exponents = result.table[name], _exponents(result.numbers(name)[[row, *others]])
        distances += abs(exponents[1:] - exponents[0])
        if column.dtype == object:
            distances[column[others] != column[row]] = np.inf
    return distances


def _exponents(numbers: Array) -> Array:
    """Return each number's power of ten, and 0 for 0 and inf, which set no scale."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.nan_to_num(np.log10(abs(numbers)), nan=0, posinf=0, neginf=0))


def diverged_along(x: Array, y: Array, is_oversized: Array) -> Array:
    """Tell which points of a curve have diverged. They must be in the order of x."""
    diverged, finite = np.isinf(y), np.isfinite(y)
    if (abs(y[finite]) > CLIMB_FACTOR).any():
        diverged[finite] = _diverged_hills(x[finite], abs(y[finite]), is_oversized[finite])
    return np.asarray(diverged)


def _diverged_hills(x: Array, size: Array, is_oversized: Array) -> Array:
    """Mark each diverging climb, with all that follows until the curve is back at its foot."""
    # These models' values are of order 1, unless a curve is larger at its ends and nearest x = 0.
    floor = max(1, min(size[0], size[-1], size[np.argmin(abs(x))]))
    if is_oversized.any():
        floor = 1
    with np.errstate(divide="ignore"):
        log_x, log_size = np.log(abs(x)), np.log(np.maximum(size, floor))
    diverged = np.zeros(len(x), dtype=bool)
    for order in np.arange(len(x)), np.arange(len(x))[::-1]:
        for foot, top in _climbs(log_x[order], log_size[order]):
            climb, after = order[foot : top + 1], order[foot + 1 :]
            is_above_foot = log_size[after] > log_size[climb[0]]
            hill = after[np.logical_and.accumulate(is_above_foot)]  # up to the first that is not
            if is_oversized[hill].any() or _steepens(log_x[climb], log_size[climb]):
                diverged[hill] = True
                if foot == 0 and size[climb[0]] > CLIMB_FACTOR * floor:  # it began before the axis
                    diverged[climb[0]] = True
    if (is_oversized & ~diverged).any():  # no climb leads there, so all of it that is high counts
        diverged |= size > floor
    return diverged


def _climbs(log_x: Array, log_size: Array) -> Iterator[tuple[int, int]]:
    """Yield the index of each climb's foot, and of its top."""
    with np.errstate(invalid="ignore"):
        is_steep = np.diff(log_size) > CLIMB_POWER * abs(np.diff(log_x))
    edges = np.flatnonzero(np.diff(is_steep, prepend=False, append=False))
    feet, tops = edges[::2], edges[1::2]
    is_high = log_size[tops] - log_size[feet] >= np.log(CLIMB_FACTOR)
    yield from zip(feet[is_high], tops[is_high], strict=True)


def _steepens(log_x: Array, log_size: Array) -> bool:
    """Tell whether a climb gets steeper on log axes.

    A falling rate may level a divergence off, so only the part up to its steepest step counts.
    Towards small x all of it must, or a decay to a plateau, read backwards, would pass for one.
    """
    if log_x[-1] > log_x[0]:
        with np.errstate(divide="ignore"):
            top = np.argmax(np.diff(log_size) / abs(np.diff(log_x))) + 1
        if log_size[top] - log_size[0] >= np.log(CLIMB_FACTOR):
            log_x, log_size = log_x[: top + 1], log_size[: top + 1]
    halfway = np.interp((log_size[0] + log_size[-1]) / 2, log_size, log_x)
    return bool(abs(halfway - log_x[0]) > STEEPENING * abs(log_x[-1] - halfway))


def diverged_on_map(x: Array, y: Array, values: Array, is_oversized: Array) -> Array:
    """Tell which points have diverged, along the line through them in either direction."""
    diverged = np.isinf(values)
    if not (abs(values) > CLIMB_FACTOR).any():
        return np.asarray(diverged)
    for along, across in (x, y), (y, x):
        order = np.lexsort((along, across))
        for line in np.split(order, np.flatnonzero(np.diff(across[order])) + 1):
            diverged[line] |= diverged_along(along[line], values[line], is_oversized[line])
    return np.asarray(diverged)


def beyond_theory(values: Array, theory: Array, has_diverged: Array) -> Array:
    """Tell which points are above all that is bounded of a theory that diverges somewhere."""
    if not has_diverged.any():
        return np.zeros(len(values), dtype=bool)
    return np.asarray(abs(values) > abs(theory[~has_diverged]).max(initial=0))
