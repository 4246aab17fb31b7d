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
from ensemble_repro.learning import batches, readouts
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.rules.from_formula import FormulaRule
from ensemble_repro.tuning.valleys import valley_floors

# The scan's columns are every 81st place, which is five rates a decade.
SCAN_STEP, DECADE = 81, 5 * 81
LOWEST, USUAL_HIGHEST, HIGHEST = -15 * DECADE, 2 * DECADE, 6 * DECADE
SCANNED = np.arange(LOWEST, HIGHEST + 1, SCAN_STEP)
COLUMNS, COLUMN_OF_1 = np.arange(len(SCANNED)), -LOWEST // SCAN_STEP
# A costly theory is first tried at so many columns apart, up to the usual highest rate and past it.
STRIDE, LONG_STRIDE = 3, 9
# Errors this close count as equal, and the rate nearest to 1 then wins. A formula's theory has
# fewer digits, and its last ones would pass for valleys.
ERROR_TIE, FORMULA_TIE = 1e-9, 1e-6
# A costly theory is scanned to this tolerance, and in full where the error is this near the best.
# A rough vote is taken on fewer points, and is less sure.
ROUGH_TOLERANCE, NEAR_THE_BEST, NEAR_THE_BEST_VOTE = 1e-5, 1e-4, 5e-3
# No higher rate is tried after one whose error is this many times the best, or times 1.
DIVERGED_RATIO = 1e6
# A valley ends at the edge of stability if the error grows by this share in one place.
STEEP = 3e-4
RATE_DIGITS = 5

# From a batch to the error at each of its points.
ErrorOf = Callable[[Ensemble], Array]


@np.errstate(all="ignore")
def best_rates(ensemble: Ensemble, error_of: ErrorOf, is_costly: bool) -> Array:
    """Scan every plausible rate, and then find the floors of the two best valleys.

    The rate is inf where the error falls for ever as the rate grows.
    """
    search = _Search(ensemble, error_of, is_costly)
    search.scan()
    is_endless = search.falls_for_ever()
    search.fill_in_valleys(~is_endless)
    is_tied = search.is_tied()
    falls_towards_zero = is_tied[:, 0] & ~is_tied[:, COLUMN_OF_1] & ~is_endless
    if falls_towards_zero.any():
        raise PointError(
            "no rate is best here, since the error keeps falling as eta falls to 0; give a number",
            "eta",
            int(falls_towards_zero.argmax()),
        )
    best = SCANNED[_nearest_to_1(is_tied)].astype(float)
    is_sought = (is_tied.sum(axis=1) <= 2) & ~is_endless
    owners, columns = np.nonzero(search.valleys() & is_sought[:, None])
    floors, least = search.floors(owners, columns)
    order = np.argsort(-least, kind="stable")  # a point's lowest valley is written last
    best[owners[order]] = floors[order]
    rates = np.array([float(f"{rate:.{RATE_DIGITS}g}") for rate in 10 ** (best / DECADE)])
    return np.where(is_endless, math.inf, rates)


def _nearest_to_1(is_tied: Array) -> Array:
    return np.asarray(np.where(is_tied, abs(SCANNED), np.inf).argmin(axis=1))


class _Search:
    """Holds the scan's `errors` as [point, column of SCANNED], with inf for what is not tried."""

    def __init__(self, ensemble: Ensemble, error_of: ErrorOf, is_costly: bool) -> None:
        self._ensemble, self._error_of, size = ensemble, error_of, batches.size_of(ensemble)
        self._points = np.arange(size)
        self.errors = np.full((size, len(SCANNED)), np.inf)
        self._is_tried, self._is_rough = np.zeros((2, size, len(SCANNED)), dtype=bool)
        end = ensemble.brothers.end + np.zeros(size)
        self._may_be_rough = np.isfinite(end) & is_costly  # a limit needs every digit
        is_vote = ensemble.readout == readouts.VOTE and 2 < ensemble.brothers.count < math.inf
        self._near = NEAR_THE_BEST_VOTE if is_vote else NEAR_THE_BEST
        self._tie = FORMULA_TIE if isinstance(ensemble.rule, FormulaRule) else ERROR_TIE
        self._stride = STRIDE if is_costly else 1
        self._long_stride = LONG_STRIDE if is_costly else 1
        # The first column's rate is too low to learn in the time.
        lowest = -DECADE * np.log10(100 * np.clip(end, 10, 1e13))
        first = np.searchsorted(SCANNED, lowest + 1e-6) - 1
        self._first, self._last = first - first % self._stride, np.full(size, COLUMN_OF_1)

    def scan(self) -> None:
        """Try rates from those too low to learn in time, to those that diverge or stop helping."""
        self._try(self._between(self._first, self._last, self._stride))
        while (goes_on := ~self._has_diverged() & (SCANNED[self._last] < USUAL_HIGHEST)).any():
            self._go_on(goes_on, STRIDE, self._stride)
        self._resolve_doubts()
        while (goes_on := self._is_falling() & (SCANNED[self._last] < HIGHEST)).any():
            self._may_be_rough &= ~goes_on  # what still changes up here is mostly slight
            self._go_on(goes_on, LONG_STRIDE, self._long_stride)
            self._resolve_doubts()
        is_tied = self.is_tied()
        is_best_lowest = is_tied[self._points, self._first] & ~is_tied[:, COLUMN_OF_1]
        self._try(self._between(0, self._first, self._stride) & is_best_lowest[:, None])
        self._resolve_doubts()

    def _between(self, low: Array | int, high: Array, stride: int = 1) -> Array:
        """Mark each point's columns from `low` to `high`, at this stride down from `high`."""
        below = high[:, None] - COLUMNS
        is_between = (np.reshape(low, (-1, 1)) <= COLUMNS) & (below >= 0)
        return np.asarray(is_between & (below % stride == 0))

    def _go_on(self, goes_on: Array, columns: int, stride: int) -> None:
        before = self._last
        self._last = np.where(goes_on, np.minimum(before + columns, COLUMNS[-1]), before)
        self._try(self._between(before, self._last, stride))

    def _has_diverged(self) -> Array:
        last = self.errors[self._points, self._last]
        return np.asarray(np.isinf(last) | (last > DIVERGED_RATIO * np.maximum(self._least(), 1)))

    def _is_falling(self) -> Array:
        before = self._tried_beside()[0][self._points, self._last]
        last, earlier = self.errors[self._points, self._last], self.errors[self._points, before]
        margin = self._margins()[self._points, self._last]
        return np.asarray((last * (1 + margin) < earlier) & ~self._has_diverged())

    def _margins(self) -> Array:
        """Return the share by which each error must differ from another, to be told from it."""
        return np.where(self._is_rough, self._near, self._tie)

    def _least(self) -> Array:
        return np.asarray(self.errors.min(axis=1))

    def is_tied(self) -> Array:
        return np.asarray(self.errors <= self._least()[:, None] * (1 + self._tie))

    def _tried_beside(self) -> tuple[Array, Array]:
        """Find the nearest tried column below each one, and above. With none, it is itself."""
        below = np.maximum.accumulate(np.where(self._is_tried, COLUMNS, -1), axis=1)
        above = np.where(self._is_tried, COLUMNS, len(COLUMNS))
        above = np.minimum.accumulate(above[:, ::-1], axis=1)[:, ::-1]
        below = np.pad(below[:, :-1], ((0, 0), (1, 0)), constant_values=-1)
        above = np.pad(above[:, 1:], ((0, 0), (0, 1)), constant_values=len(COLUMNS))
        return np.where(below < 0, COLUMNS, below), np.where(above > COLUMNS[-1], COLUMNS, above)

    def falls_for_ever(self) -> Array:
        """Tell where an infinite rate is best. A point whose error is level throughout has none."""
        is_tied = self.is_tied()
        is_endless = is_tied[self._points, self._last] & ~is_tied[self._points, self._first]
        doubtful = np.flatnonzero(is_endless)
        limit = self.errors_at(doubtful, np.full(len(doubtful), math.inf))
        is_endless[doubtful] = limit <= self._least()[doubtful] * (1 + self._tie)
        return np.asarray(is_endless)

    def valleys(self) -> Array:
        """Mark the two deepest valleys among each point's tried columns."""
        errors, (below, above) = self.errors, self._tried_beside()
        lower, higher = (np.take_along_axis(errors, each, 1) for each in (below, above))
        is_valley = (errors <= lower) & (errors <= higher) & (below < COLUMNS) & (above > COLUMNS)
        is_valley &= errors * (1 + self._margins()) < np.maximum(lower, higher)
        is_valley &= errors < 2 * self._least()[:, None]
        depths = np.where(is_valley, errors, np.inf)
        return np.asarray(is_valley & (depths <= np.sort(depths, axis=1)[:, 1:2]))

    def fill_in_valleys(self, is_wanted: Array) -> None:
        """Try the skipped columns beside each valley and the best rate, until none is left."""
        while True:
            marks = self.valleys()
            marks[self._points, _nearest_to_1(self.is_tied())] = True
            marks &= is_wanted[:, None]
            below, above = (np.take_along_axis(marks, each, 1) for each in self._tried_beside())
            is_inside = self._between(self._is_tried.argmax(axis=1), self._last)
            skipped = (below | above) & is_inside & ~self._is_tried
            if not skipped.any():
                return
            self._try(skipped)
            self._resolve_doubts()

    def _try(self, wanted: Array) -> None:
        """Fill in the wanted errors that are missing, roughly where that will do."""
        wanted = wanted & ~self._is_tried
        is_rough = wanted & self._may_be_rough[:, None]
        self._compute(is_rough, ROUGH_TOLERANCE)
        self._compute(wanted & ~is_rough)

    def _resolve_doubts(self) -> None:
        """Compute in full the rough errors of which one cannot tell which is the least."""
        while True:
            is_near = self.errors <= (1 + self._near) * self._least()[:, None]
            in_doubt = is_near & self._is_rough & (is_near.sum(axis=1, keepdims=True) > 1)
            if not in_doubt.any():
                return
            self._compute(in_doubt)

    def _compute(self, wanted: Array, tolerance: float = 0.0) -> None:
        points, columns = np.nonzero(wanted)
        self.errors[wanted] = self.errors_at(points, SCANNED[columns], tolerance)
        self._is_tried[wanted], self._is_rough[wanted] = True, tolerance > 0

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
        """Find the place of each valley's floor, and the least error that was found near it."""
        around = np.clip(columns[:, None] + np.arange(-2, 3), 0, COLUMNS[-1])
        centres = SCANNED[columns]
        found = valley_floors(
            self.errors[points[:, None], around],
            self._is_rough[points[:, None], around],
            SCAN_STEP,
            lambda valleys, offsets: self.errors_at(points[valleys], centres[valleys] + offsets),
        )
        floors, least = centres + found.vertex, found.values[1]
        # On a spectrum, one component can diverge within a place of the best rate.
        if self._ensemble.spectra:
            steep = np.flatnonzero(found.values[2] > least * (1 + STEEP))
            places, values = (centres + found.lowest)[steep], found.values[:, steep]
            floors[steep], least[steep] = self._below_edge(points[steep], places, values)
        return floors, least

    def _below_edge(self, points: Array, places: Array, values: Array) -> tuple[Array, Array]:
        """Search again around these places, on a finer lattice, where no parabola would fit."""
        scanned = np.pad(values.T, ((0, 0), (1, 1)), constant_values=np.inf)
        found = valley_floors(
            scanned,
            np.zeros(scanned.shape, dtype=bool),
            SCAN_STEP,
            lambda rows, offsets: self.errors_at(points[rows], places[rows] + offsets / SCAN_STEP),
        )
        # Round the rate down, since rounding it up could pass the edge.
        rates = 10 ** ((places + found.lowest / SCAN_STEP) / DECADE)
        last_digit = 10 ** (np.floor(np.log10(rates)) - RATE_DIGITS + 1)
        return DECADE * np.log10(np.floor(rates / last_digit) * last_digit), found.values[1]
