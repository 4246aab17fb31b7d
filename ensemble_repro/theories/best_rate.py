"""The learning rate of least theoretical error, at each point of a batch.

Rates are tried only on a fixed logarithmic lattice, and a `place` counts its steps from η = 1. So
a point's rate depends on no other point, and another processor's rounding gives the same one.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ensemble_repro.errors import PointError
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble

# The scan tries every 81st place, which is five rates a decade.
SCAN_STEP, DECADE = 81, 5 * 81
LOWEST, ALWAYS_TRIED, USUAL_HIGHEST, HIGHEST = -15 * DECADE, SCAN_STEP, 2 * DECADE, 6 * DECADE
SCANNED = np.arange(LOWEST, HIGHEST + 1, SCAN_STEP)
# Errors this close count as equal, and the rate nearest to 1 then wins.
TIE = 1e-9
# The scan integrates to this tolerance, and again in full where the error is this near the best.
ROUGH_TOLERANCE, NEAR_THE_BEST = 1e-6, 1e-3
# No higher rate is tried after one whose error is this many times the best, or times 1.
DIVERGED = 1e6
DIGITS = 5

# From a batch to the error at each of its points.
ErrorOf = Callable[[Ensemble], Array]


@np.errstate(all="ignore")
def best_rates(ensemble: Ensemble, error_of: ErrorOf) -> Array:
    """Scan every plausible rate, and then find the floors of the two best valleys.

    The rate is inf where the error falls for ever as the rate grows.
    """
    search = _Search(ensemble, error_of)
    search.scan()
    errors, points = search.errors, np.arange(search.size)
    is_tied = errors <= errors.min(axis=1, keepdims=True) * (1 + TIE)
    falls_towards_zero = is_tied[:, 0] & ~is_tied[:, SCANNED == 0][:, 0]
    if falls_towards_zero.any():
        raise PointError(
            "no rate is best here, since the error keeps falling as eta falls to 0; give a number",
            "eta",
            int(falls_towards_zero.argmax()),
        )
    best = SCANNED[np.where(is_tied, abs(SCANNED), np.inf).argmin(axis=1)].astype(float)
    owners, columns = _valleys(errors, is_tied.sum(axis=1) <= 2)
    floors, least = search.floors(owners, columns)
    order = np.argsort(-least, kind="stable")  # a point's lowest valley is written last
    best[owners[order]] = floors[order]
    rates = np.array([float(f"{rate:.{DIGITS}g}") for rate in 10 ** (best / DECADE)])
    # Those that were still falling, or level, at the highest rate, and are not level throughout.
    rising = np.flatnonzero(is_tied[points, search.last] & ~is_tied[points, search.first])
    limit = search.errors_at(rising, np.full(len(rising), math.inf))
    rates[rising[limit <= errors[rising].min(axis=1) * (1 + TIE)]] = math.inf
    return rates


def _valleys(errors: Array, has_one_best: Array) -> tuple[Array, Array]:
    """List the points and the columns of the scan's two deepest valleys at each point."""
    beside = np.pad(errors, ((0, 0), (1, 1)), constant_values=np.inf)
    lower, higher = beside[:, :-2], beside[:, 2:]
    is_valley = (errors <= lower) & (errors <= higher)
    is_valley &= errors * (1 + TIE) < np.maximum(lower, higher)
    is_valley &= (errors < 2 * errors.min(axis=1, keepdims=True)) & has_one_best[:, None]
    is_valley[:, [0, -1]] = False
    depths = np.where(is_valley, errors, np.inf)
    points, columns = np.nonzero(is_valley & (depths <= np.sort(depths, axis=1)[:, 1:2]))
    return points, columns


class _Search:
    """Holds the scan's `errors` as [point, column of SCANNED], with inf for what is not tried."""

    def __init__(self, ensemble: Ensemble, error_of: ErrorOf) -> None:
        self._ensemble, self._error_of, self.size = ensemble, error_of, batches.size_of(ensemble)
        self.errors = np.full((self.size, len(SCANNED)), np.inf)
        self._end = ensemble.brothers.end + np.zeros(self.size)
        # The lowest rate is too low to learn in the time. These are columns.
        lowest = -DECADE * np.log10(100 * np.clip(self._end, 10, 1e13))
        self.first = np.searchsorted(SCANNED, lowest + 1e-6) - 1
        self.last = np.full(self.size, np.searchsorted(SCANNED, ALWAYS_TRIED))

    def scan(self) -> None:
        """Try rates from those too low to learn in time, to those that diverge or stop helping."""
        columns, points = np.arange(len(SCANNED)), np.arange(self.size)
        self._try((columns >= self.first[:, None]) & (columns <= self.last[:, None]))
        while (goes_on := self._may_improve()).any():
            further = goes_on[:, None] & (columns > self.last[:, None])
            self.last = np.where(goes_on, np.minimum(self.last + 2, columns[-1]), self.last)
            self._try(further & (columns <= self.last[:, None]))
        least = self.errors.min(axis=1) * (1 + TIE)
        is_best_lowest = (self.errors[points, self.first] <= least) & (
            self.errors[:, SCANNED == 0][:, 0] > least
        )
        self._try(is_best_lowest[:, None] & (columns < self.first[:, None]))

    def _may_improve(self) -> Array:
        """Tell at which points a higher rate is still worth trying."""
        points, top = np.arange(self.size), SCANNED[self.last]
        last, before = self.errors[points, self.last], self.errors[points, self.last - 1]
        has_diverged = ~(last <= DIVERGED * np.maximum(self.errors.min(axis=1), 1)) | np.isinf(last)
        is_falling = last * (1 + TIE) < before
        return np.asarray(~has_diverged & (top < HIGHEST) & ((top < USUAL_HIGHEST) | is_falling))

    def _try(self, wanted: Array) -> None:
        """Fill in the wanted errors: roughly, and then in full where they may be the least."""
        is_rough = wanted & np.isfinite(self._end)[:, None]  # a limit needs every digit
        points, columns = np.nonzero(is_rough)
        self.errors[is_rough] = self.errors_at(points, SCANNED[columns], ROUGH_TOLERANCE)
        is_near = self.errors <= (1 + NEAR_THE_BEST) * self.errors.min(axis=1, keepdims=True)
        in_full = (is_rough & is_near) | (wanted & ~is_rough)
        points, columns = np.nonzero(in_full)
        self.errors[in_full] = self.errors_at(points, SCANNED[columns])

    def errors_at(self, points: Array, places: Array, tolerance: float = 0.0) -> Array:
        """Compute the errors. A high rate that is too wild for the theory has an infinite one."""
        errors, left = np.full(len(points), np.inf), np.arange(len(points))
        while len(left):
            tried = batches.take(self._ensemble, points[left])
            tried = replace(tried, eta=10 ** (places[left] / DECADE), theory_tolerance=tolerance)
            try:
                errors[left] = self._error_of(tried)
                break
            except PointError as error:
                refused = left[error.row]
                if places[refused] <= 0:
                    raise PointError(error.reason, error.key, int(points[refused])) from None
                is_as_wild = (points[left] == points[refused]) & (places[left] >= places[refused])
                left = left[~is_as_wild]
        return np.where(np.isnan(errors), np.inf, errors)

    def floors(self, points: Array, columns: Array) -> tuple[Array, Array]:
        """Narrow each valley down to three adjacent places, and fit a parabola to those.

        Returns the place of each floor, and the least error that was found near it.
        """
        around = columns + np.array([[-1], [0], [1]])
        places, errors = SCANNED[around].astype(float), self.errors[points, around]
        attempt = 0
        while len(wide := np.flatnonzero(places[2] - places[0] > 2)):
            # A parabola is quick on a smooth valley, and halving is sure on any other.
            trial = _next_place(places[:, wide], errors[:, wide], attempt > 3 and attempt % 2 == 0)
            found = self.errors_at(points[wide], trial)
            four_places, four_errors = (
                np.vstack([places[:, wide], trial]),
                np.vstack([errors[:, wide], found]),
            )
            order = four_places.argsort(axis=0)
            four_places, four_errors = (
                np.take_along_axis(each, order, 0) for each in (four_places, four_errors)
            )
            is_right = four_errors[2] < four_errors[1]
            places[:, wide] = np.where(is_right, four_places[1:], four_places[:3])
            errors[:, wide] = np.where(is_right, four_errors[1:], four_errors[:3])
            attempt += 1
        return _vertex(places, errors), errors[1]


def _next_place(places: Array, errors: Array, halves: bool) -> Array:
    """Choose a new whole place between the outer two of three, whose middle one is lowest."""
    left, middle, right = places
    is_right_wider = right - middle > middle - left
    if halves:
        return np.asarray(np.rint((middle + np.where(is_right_wider, right, left)) / 2))
    trial = np.clip(np.rint(_vertex(places, errors)), left + 1, right - 1)
    return np.where(trial == middle, np.where(is_right_wider, middle + 1, middle - 1), trial)


def _vertex(places: Array, errors: Array) -> Array:
    """Find the lowest place of the parabola through three points, or else the middle one."""
    (before, after), (fall, rise) = np.diff(places, axis=0), np.diff(errors, axis=0)
    shift = (-fall * after**2 - rise * before**2) / (2 * (rise * before - fall * after))
    shift = np.nan_to_num(shift, nan=0.0, posinf=0.0, neginf=0.0)
    return np.asarray(places[1] + np.clip(shift, -before, after))
