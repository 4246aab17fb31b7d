"""The floors of many valleys at once, from few values of a costly function of whole numbers."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ensemble_repro.kinds.numeric import Array

# A parabola is quick on a smooth valley. After so many, every other step halves, which is sure.
PARABOLAS = 7


class Floors(NamedTuple):
    """Places are offsets from each valley's middle."""

    vertex: Array  # of the parabola through the three lowest places
    lowest: Array  # the whole place of least value
    values: Array  # [3, valley]: before that place, at it, and after it


def valley_floors(
    scanned: Array, is_rough: Array, step: int, value_at: Callable[[Array, Array], Array]
) -> Floors:
    """Narrow each valley down to three adjacent places, and fit a parabola to those.

    `scanned` is [valley, 5]: values `step` places apart, of which the middle one is the least.
    `value_at` takes valleys and offsets from their middles.
    """
    # These are [valley, place], from just beyond one neighbour of the middle to beyond the other.
    middle, places, valleys = step + 1, np.arange(2 * step + 3), np.arange(len(scanned))
    values = np.full((len(scanned), len(places)), np.inf)
    is_known, is_exact = np.zeros((2, *values.shape), dtype=bool)
    is_known[:, [0, -1]] = is_exact[:, [0, -1]] = True
    values[:, 1::step], is_known[:, 1::step] = scanned[:, 1:4], True
    is_exact[:, 1::step] = ~is_rough[:, 1:4]
    wanted = abs(places - middle - _guess(scanned, step)[:, None]) <= 1
    attempt = 0
    while True:
        valley, place = np.nonzero(wanted & ~is_exact)
        values[valley, place] = value_at(valley, place - middle)
        is_known[valley, place] = is_exact[valley, place] = True
        best = values.argmin(axis=1)
        from_best = places - best[:, None]
        is_lacking = (abs(from_best) <= 1) & ~is_exact
        if not is_lacking.any():
            break
        halves = attempt >= PARABOLAS and attempt % 2 == 1
        trial = _next_place(values, is_known, is_exact, best, halves)
        is_new = ~is_known[valleys, trial] & is_lacking.any(axis=1)
        wanted = np.where(is_new[:, None], places == trial[:, None], is_lacking)
        attempt += 1
    three = best + np.array([[-1], [0], [1]])
    around = values[valleys, three]
    return Floors(_vertex(three, around, best) - middle, best - middle, around)


def _guess(scanned: Array, step: int) -> Array:
    """Find the lowest offset of the quartic through the five logarithms, if all are finite."""
    offsets = np.arange(1 - step, step)
    basis = np.vander(offsets / step, 5) @ np.linalg.inv(np.vander(np.arange(-2, 3), 5))
    fitted = np.log(scanned) @ basis.T
    return np.where(np.isfinite(fitted).all(axis=1), offsets[fitted.argmin(axis=1)], 0)


def _next_place(
    values: Array, is_known: Array, is_exact: Array, best: Array, halves: bool
) -> Array:
    """Choose a place between the known ones on either side of the best."""
    places = np.arange(values.shape[1])
    from_best = places - best[:, None]
    left = np.where(is_known & (from_best < 0), places, 0).max(axis=1)
    right = np.where(is_known & (from_best > 0), places, places[-1]).min(axis=1)
    halfway = (best + np.where(right - best > best - left, right, left)) // 2
    if halves:
        return np.asarray(halfway)
    distances = np.where(is_exact, abs(from_best), len(places))
    three = np.sort(distances.argsort(axis=1, kind="stable")[:, :3], axis=1)
    vertex = np.rint(_vertex(three.T, np.take_along_axis(values, three, 1).T, halfway))
    return np.where((left < vertex) & (vertex < right), vertex, halfway).astype(int)


def _vertex(places: Array, values: Array, otherwise: Array) -> Array:
    """Find the lowest place of the parabola through three points, if it has one."""
    (before, after), (fall, rise) = np.diff(places, axis=0), np.diff(values, axis=0)
    bend = rise * before - fall * after
    vertex = places[1] - (fall * after**2 + rise * before**2) / (2 * bend)
    return np.where((bend > 0) & np.isfinite(vertex), vertex, otherwise)
