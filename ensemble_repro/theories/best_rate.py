"""The learning rate of least theoretical error, at each point of a batch."""

import math
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import replace

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.theories.integration import roughly

# Rates are tried at whole `places` on a logarithmic scale, with so many to a decade.
PER_DECADE = 5
LOWEST, USUAL_HIGHEST, HIGHEST = -15 * PER_DECADE, 2 * PER_DECADE, 6 * PER_DECADE
# Errors this close count as equal, and the rate nearest to 1 then wins.
TIE = 1e-9
# What a rough integration may be off by, at most.
ROUGH = 1e-3
# No higher rate is tried after one whose error is this many times the best, or times 1.
DIVERGED = 1e6
ZOOMS, ZOOM = 4, 3
# Few enough that another processor's rounding gives the same rate.
DIGITS = 5


@np.errstate(all="ignore")
def best_rates(ensemble: Ensemble, error_of: Callable[[Ensemble], Array]) -> Array:
    """A scan over every plausible rate, and then a close look at its two best valleys."""
    size = batches.size_of(ensemble)

    def errors(points: Array, places: Array) -> Array:
        """For places as [point, trial]."""
        rows = np.repeat(points, places.shape[1])
        tried = replace(batches.take(ensemble, rows), eta=10 ** (places.ravel() / PER_DECADE))
        return np.nan_to_num(error_of(tried), nan=np.inf, posinf=np.inf).reshape(places.shape)

    places, scan = _scan(ensemble, size, errors)
    tied = scan <= scan.min(axis=1, keepdims=True) * (1 + TIE)
    if (tied[:, 0] & ~tied[:, -LOWEST]).any():
        raise InputError(
            "no rate is best here, since the error keeps falling as eta falls to 0; give a number",
            "eta",
        )
    best = np.asarray(places[np.where(tied, abs(places), np.inf).argmin(axis=1)], dtype=float)
    beside = np.pad(scan, ((0, 0), (1, 1)), constant_values=np.inf)
    is_valley = (scan <= beside[:, :-2]) & (scan <= beside[:, 2:])
    is_valley &= scan * (1 + TIE) < np.maximum(beside[:, :-2], beside[:, 2:])
    is_valley &= (scan < 2 * scan.min(axis=1, keepdims=True)) & (tied.sum(axis=1) <= 2)[:, None]
    is_valley[:, -1] = False
    depths = np.where(is_valley, scan, np.inf)
    points, valleys = np.nonzero(is_valley & (depths <= np.sort(depths, axis=1)[:, 1:2]))
    if len(points):
        floors, least = _zoom(points, places[valleys], errors)
        order = np.argsort(-least, kind="stable")  # a point's lowest valley is written last
        best[points[order]] = floors[order]
    return np.array([float(f"{rate:.{DIGITS}g}") for rate in 10 ** (best / PER_DECADE)])


def _scan(
    ensemble: Ensemble, size: int, errors: Callable[[Array, Array], Array]
) -> tuple[Array, Array]:
    """From rates too low to learn in the time, to those that diverge or stop helping."""
    latest = np.max(ensemble.brothers.end)
    lowest = math.floor(-PER_DECADE * math.log10(100 * min(max(latest, 10), 1e13)))
    places = np.arange(LOWEST, HIGHEST + 1)
    scan, points = np.full((size, len(places)), np.inf), np.arange(size)

    def look(rows: Array, low: int, high: int) -> None:
        wanted = (places >= low) & (places <= high)
        if len(rows) and wanted.any():
            scan[np.ix_(rows, wanted)] = errors(rows, np.tile(places[wanted], (len(rows), 1)))

    def glance(rows: Array, low: int, high: int) -> None:
        """High rates are stiff and seldom best, so only those that may be get all their digits."""
        # A limit needs every digit. A rate that is too wild to integrate ends the scan.
        with roughly() if np.isfinite(latest) else nullcontext(), suppress(InputError):
            look(rows, low, high)
        rough = scan[rows, low - LOWEST : high + 1 - LOWEST]
        at, place = np.nonzero(rough < (1 + ROUGH) * scan[rows].min(axis=1, keepdims=True))
        scan[rows, low - LOWEST : high + 1 - LOWEST] = np.exp(
            np.round(np.log(rough) / ROUGH) * ROUGH
        )
        if len(at):
            scan[rows[at], low - LOWEST + place] = errors(rows[at], low + place[:, None])[:, 0]

    top = PER_DECADE // 3
    look(points, lowest, top)
    while len(points) and top < HIGHEST:
        last, before = scan[points, top - LOWEST], scan[points, top - LOWEST - 1]
        has_diverged = last > DIVERGED * np.maximum(scan[points].min(axis=1), 1)
        points = points[~has_diverged & ((top < USUAL_HIGHEST) | (last * (1 + TIE) < before))]
        further = PER_DECADE // 2 if ensemble.is_least_squares else 2 * PER_DECADE
        glance(points, top + 1, top := min(top + further, HIGHEST))
    tied = scan <= scan.min(axis=1, keepdims=True) * (1 + TIE)
    look(np.flatnonzero(tied[:, lowest - LOWEST] & ~tied[:, -LOWEST]), LOWEST, lowest - 1)
    return places, scan


def _zoom(
    points: Array, centres: Array, errors: Callable[[Array, Array], Array]
) -> tuple[Array, Array]:
    """The place and the error at the floor of each valley, at last from a parabola."""
    offsets, rows = np.arange(-ZOOM, ZOOM + 1), np.arange(len(points))
    for zoom in range(1, ZOOMS + 1):
        step = float(ZOOM) ** -zoom
        found = errors(points, centres[:, None] + step * offsets)
        lowest = found[:, 1:-1].argmin(axis=1) + 1
        centres = centres + step * offsets[lowest]
    left, least, right = (found[rows, lowest + side] for side in (-1, 0, 1))
    shift = np.nan_to_num((left - right) / (2 * (left - 2 * least + right)), posinf=0, neginf=0)
    return centres + step * np.clip(shift, -1, 1), least
