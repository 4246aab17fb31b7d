"""The parameter's value of least error, for many points at once: a scan, then SciPy's minimiser.

A column is one trial value of the scan, and its position is that value on the scan's own scale.
A valley is a trial with a lower error than both its neighbours, and its floor is its minimum.
See docs/theory.md#the-search. A point's answer depends on no other point.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from ensemble_repro.errors import InputError, PointError
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.tuning.scans import Scan

# Takes the numbers of some points and a value for each, and gives their errors. It raises a
# PointError if the theory has no answer, and any other InputError if a value is impossible.
ErrorsAt: TypeAlias = Callable[[Array, Array], Array]

# The search compares logarithms of errors, so its margins are shares. These are above the logarithm
# of any float. An impossible value counts as one that diverges.
DIVERGED, REFUSED, UNTRIED = 1000.0, 1001.0, 1002.0
# A rough error is surely worse than another if it is higher by this share.
ROUGH_MARGIN = 0.01
MOST_VALLEYS = 3
# A valley is narrowed to this width. Beside a wall, such as the edge of stability, it is narrowed
# further, until it is this shallow or as narrow as can be.
NARROW, SHALLOW, NARROWEST = 4e-3, 1e-4, 1e-6


class Best(NamedTuple):
    values: Array
    errors: Array


class _Valleys(NamedTuple):
    """Each valley is three positions, of which the middle one has the least error."""

    points: Array
    positions: Array  # [3, valley]
    log_errors: Array  # [3, valley]


@dataclass(frozen=True)
class Search:
    scan: Scan
    errors_at: ErrorsAt
    rough_errors_at: ErrorsAt | None  # quicker, and good enough for the scan
    tie: float  # errors that differ by less than this share are equally good

    @np.errstate(all="ignore")
    def best(self) -> Best:
        """Find each point's best value, or refuse the first point that has none."""
        scanned = self._scanned()
        columns = self.scan.choice(self._is_tied(scanned))  # each point's best trial
        points = np.arange(len(scanned))
        values = self.scan.rounded(points, self.scan.values(points, self.scan.positions[columns]))
        best_log = scanned[points, columns]
        self._raise_refusal(points[best_log == REFUSED], values[best_log == REFUSED])
        valleys = self._valleys(scanned)
        if not len(valleys.points):
            return Best(values, np.exp(best_log))
        valleys = self._narrowed(valleys, xatol=NARROW)
        valleys = self._narrowed(valleys, xatol=NARROWEST, fatol=SHALLOW)
        floors, floor_logs = self._floors(valleys)
        for valley in np.argsort(floor_logs):  # a floor wins only if it is clearly lower
            point = valleys.points[valley]
            if floor_logs[valley] < best_log[point] - self.tie:
                values[point], best_log[point] = floors[valley], floor_logs[valley]
        self._refuse_floors_beside_refusals(valleys, best_log)
        return Best(values, np.exp(best_log))

    def _scanned(self) -> Array:
        """Try the scan's values, and return the logarithms of the errors as [point, column]."""
        scanned = np.full(self.scan.first_trials.shape, UNTRIED)
        self._fill_in(scanned, self.scan.first_trials)
        self._fill_in(scanned, self.scan.further_trials(scanned, self._is_tied(scanned)))
        return scanned

    def _fill_in(self, scanned: Array, is_wanted: Array) -> None:
        """Write the wanted trials into `scanned`: roughly, then in full if they may be best."""

        def tried(where: Array, errors_at: ErrorsAt) -> Array:
            points, columns = np.nonzero(where)
            values = self.scan.values(points, self.scan.positions[columns])
            return _log_errors(errors_at, points, values)

        if self.rough_errors_at:
            scanned[is_wanted] = tried(is_wanted, self.rough_errors_at)
            is_wanted = is_wanted & (scanned < scanned.min(axis=1, keepdims=True) + ROUGH_MARGIN)
        scanned[is_wanted] = tried(is_wanted, self.errors_at)

    def _is_tied(self, scanned: Array) -> Array:
        return np.asarray(scanned <= scanned.min(axis=1, keepdims=True) + self.tie)

    def _valleys(self, scanned: Array) -> _Valleys:
        """Find each point's lowest few trials among those that are below both their neighbours."""
        is_tried = (scanned < UNTRIED) & np.isfinite(self.scan.positions)
        is_tried[self._is_tied(scanned).sum(axis=1) > 2] = False  # a flat minimum needs no search
        points, columns = np.nonzero(is_tried)  # row by row, so that neighbours follow each other
        logs, positions = scanned[is_tried], self.scan.positions[columns]
        left, middle, right = logs[:-2], logs[1:-1], logs[2:]  # each trial, between its neighbours
        is_lowest = middle == scanned.min(axis=1)[points[1:-1]]  # of all its point's trials
        is_deep = np.maximum(left, right) - middle > np.where(is_lowest, self.tie, ROUGH_MARGIN)
        is_valley = is_deep & (middle <= np.minimum(left, right)) & (middle < DIVERGED)
        is_one_point = points[:-2] == points[2:]  # the three trials belong to the same point
        middles = 1 + np.flatnonzero(is_valley & is_one_point)  # as indices into `logs`
        middles = middles[_lowest_few(points[middles], logs[middles])]
        triples = np.array([middles - 1, middles, middles + 1])
        return _Valleys(points[middles], positions[triples], logs[triples])

    def _narrowed(self, valleys: _Valleys, **tolerances: float) -> _Valleys:
        """Close in on each valley's minimum, until SciPy's `tolerances` are met."""
        from scipy.optimize.elementwise import find_minimum

        def log_errors(positions: Array, which: Array) -> Array:
            # SciPy begins by asking for the three positions, whose errors are known.
            for known_positions, known in zip(valleys.positions, valleys.log_errors, strict=True):
                if np.array_equal(positions, known_positions[which]):
                    return np.asarray(known[which])
            points = valleys.points[which]
            return _log_errors(self.errors_at, points, self.scan.values(points, positions))

        which = np.arange(len(valleys.points))
        found = find_minimum(  # type: ignore[call-overload]
            log_errors, tuple(valleys.positions), args=(which,), tolerances=tolerances
        )
        return _Valleys(valleys.points, np.array(found.bracket), np.array(found.f_bracket))

    def _floors(self, valleys: _Valleys) -> tuple[Array, Array]:
        """Return the lowest value of each narrow valley, and the logarithm of its error."""
        (left, middle, right), lowest = valleys.positions, valleys.log_errors[1]
        # A parabola's slope is linear: −rise_left midway to the left, +rise_right midway right.
        rise_left = (valleys.log_errors[0] - lowest) / (middle - left)
        rise_right = (valleys.log_errors[2] - lowest) / (right - middle)
        share = np.nan_to_num(rise_left / (rise_left + rise_right), nan=0.5)
        vertex = (left + middle + share * (right - left)) / 2  # where that slope is 0
        rounded = self.scan.rounded(valleys.points, self.scan.values(valleys.points, vertex))
        log_errors = _log_errors(self.errors_at, valleys.points, rounded)
        can_round = log_errors < lowest + SHALLOW  # it may pass the edge of stability
        unrounded = self.scan.values(valleys.points, middle)
        return np.where(can_round, rounded, unrounded), np.where(can_round, log_errors, lowest)

    def _refuse_floors_beside_refusals(self, valleys: _Valleys, least: Array) -> None:
        """Refuse where the error falls up to a refused value, beyond which it may fall further."""
        is_best = valleys.log_errors[1] < least[valleys.points] + SHALLOW
        for positions, log_errors in zip(valleys.positions, valleys.log_errors, strict=True):
            is_doubtful = is_best & (log_errors == REFUSED)
            points = valleys.points[is_doubtful]
            self._raise_refusal(points, self.scan.values(points, positions[is_doubtful]))

    def _raise_refusal(self, points: Array, values: Array) -> None:
        """Repeat the first of these refused trials, to tell the user why it was refused."""
        if not len(points):
            return
        try:
            self.errors_at(points[:1], values[:1])
        except PointError as error:
            reason = f"the best value may be near {values[0]:.5g}, where there is no answer"
            raise PointError(f"{reason}: {error.reason}", error.key, int(points[0])) from None


def _lowest_few(points: Array, log_errors: Array) -> Array:
    """Choose each point's MOST_VALLEYS lowest valleys, and return their indices, point by point."""
    remaining, chosen = np.argsort(log_errors, kind="stable"), np.empty(0, dtype=int)
    for _ in range(MOST_VALLEYS):  # move each point's first, and so lowest, valley to the chosen
        _, firsts = np.unique(points[remaining], return_index=True)
        chosen = np.append(chosen, remaining[firsts])
        remaining = np.delete(remaining, firsts)
    return chosen[np.argsort(points[chosen], kind="stable")]


def _log_errors(errors_at: ErrorsAt, points: Array, values: Array) -> Array:
    """Compute the logarithms of the errors. A refused trial does not stop the others."""
    if not len(points):
        return np.empty(0)
    try:
        errors = np.maximum(errors_at(points, values), np.finfo(float).tiny)
    except InputError as error:
        if len(points) == 1:
            return np.array([REFUSED if isinstance(error, PointError) else DIVERGED])
        # Refused values mostly lie together, so one half soon has none.
        logs = np.empty(len(points))
        for half in np.array_split(np.argsort(values, kind="stable"), 2):
            logs[half] = _log_errors(errors_at, points[half], values[half])
        return logs
    return np.where(np.isfinite(errors), np.log(errors), DIVERGED)
