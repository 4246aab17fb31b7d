"""The learning rate of least theoretical error, at each point of a batch."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble

# Rates are tried at whole `places` on a logarithmic scale, with so many to a decade.
PER_DECADE = 5
LOWEST, USUAL_HIGHEST, HIGHEST = -15 * PER_DECADE, 2 * PER_DECADE, 6 * PER_DECADE
# Errors this close count as equal, and the rate nearest to 1 then wins.
TIE = 1e-9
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
    _refuse_open_ends(places, tied)
    best = np.asarray(places[np.where(tied, abs(places), np.inf).argmin(axis=1)], dtype=float)
    beside = np.pad(scan, ((0, 0), (1, 1)), constant_values=np.inf)
    is_valley = (scan <= beside[:, :-2]) & (scan <= beside[:, 2:])
    is_valley &= scan * (1 + TIE) < np.maximum(beside[:, :-2], beside[:, 2:])
    is_valley &= (scan < 2 * scan.min(axis=1, keepdims=True)) & (tied.sum(axis=1) <= 2)[:, None]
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
    """From rates too low to learn in the time, and further wherever the best is at an end."""
    latest = np.max(ensemble.brothers.end)
    lowest = math.floor(-PER_DECADE * math.log10(100 * min(max(latest, 10), 1e13)))
    places = np.arange(LOWEST, HIGHEST + 1)
    scan, points = np.full((size, len(places)), np.inf), np.arange(size)
    usual = (places >= lowest) & (places <= USUAL_HIGHEST)
    scan[:, usual] = errors(points, np.tile(places[usual], (size, 1)))
    tied = scan <= scan.min(axis=1, keepdims=True) * (1 + TIE)
    for edge, beyond in (lowest, places < lowest), (USUAL_HIGHEST, places > USUAL_HIGHEST):
        open_ended = np.flatnonzero(tied[:, edge - LOWEST] & ~tied[:, -LOWEST])
        if len(open_ended) and beyond.any():
            further = errors(open_ended, np.tile(places[beyond], (len(open_ended), 1)))
            scan[np.ix_(open_ended, beyond)] = further
    return places, scan


def _refuse_open_ends(places: Array, tied: Array) -> None:
    for end, way in (0, "falls to 0"), (-1, "grows"):
        if (tied[:, end] & ~tied[:, places == 0][:, 0]).any():
            raise InputError(
                f"no rate is best here, since the error keeps falling as eta {way}; give a number",
                "eta",
            )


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
