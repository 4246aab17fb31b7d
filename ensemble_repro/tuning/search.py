"""The parameter's value of least error, for many points at once: a scan, then SciPy's minimiser.

`scanned` is ln(error) as [point, column]. A column is a trial value, and its position is that value
on the scan's scale. Marks above any real logarithm say DIVERGED, REFUSED (no answer) or UNTRIED.
A valley is a trial with a lower error than both its neighbours, and its floor is its minimum.
See docs/theory.md#the-search. A point's answer depends on no other point.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from ensemble_repro.errors import InputError, PointError
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.tuning.scans import RangeScan, RateScan

# Takes the numbers of some points and a value for each, and gives their errors. It raises a
# PointError if the theory has no answer, and any other InputError if a value is impossible.
ErrorsAt: TypeAlias = Callable[[Array, Array], Array]

DIVERGED, REFUSED, UNTRIED = 1000.0, 1001.0, 1002.0  # an impossible value counts as diverged
# Margins between logarithms are shares. A rough error is surely worse if it is higher by this one.
ROUGH_MARGIN = 0.01
# A valley is narrowed to this width. Beside a wall, such as the edge of stability, it is narrowed
# further, until it is this shallow or as narrow as can be.
NARROW, SHALLOW, NARROWEST = 4e-3, 1e-4, 1e-6


class Best(NamedTuple):
    values: Array
    errors: Array  # twice ε_g


class _Valleys(NamedTuple):
    """Each valley is three positions, of which the middle one has the least error."""

    points: Array
    positions: Array  # [3, valley]
    log_errors: Array  # [3, valley]


@dataclass(frozen=True)
class Search:
    scan: RangeScan | RateScan
    errors_at: ErrorsAt
    rough_errors_at: ErrorsAt | None  # quicker, and good enough for the scan
    tie: float  # errors that differ by less than this share are equally good

    @np.errstate(all="ignore")
    def best(self) -> Best:
        """Find each point's best value, or refuse the first point that has none."""
        scanned = np.full(self.scan.first_trials.shape, UNTRIED)
        self._fill_in(scanned, self.scan.first_trials)
        self._fill_in(scanned, self.scan.further_trials(scanned, self._is_best(scanned)))
        values, log_errors = self._best_trials(scanned)
        valleys = self._valleys(scanned)
        if len(valleys.points):
            self._improve(values, log_errors, valleys)
        return Best(values, np.exp(log_errors))

    def _best_trials(self, scanned: Array) -> tuple[Array, Array]:
        """Return the value of each point's best trial, and the logarithm of its error."""
        points, columns = np.arange(len(scanned)), self.scan.choice(self._is_best(scanned))
        values = self.scan.rounded(points, self.scan.values(points, self.scan.positions[columns]))
        is_refused = scanned[points, columns] == REFUSED
        self._raise_refusal(points[is_refused], values[is_refused])
        return values, scanned[points, columns]

    def _improve(self, values: Array, log_errors: Array, valleys: _Valleys) -> None:
        """Replace, in place, a point's best trial by a valley's floor, if that is clearly lower."""
        valleys = self._narrowed(valleys, xatol=NARROW)  # xatol limits the width, fatol the depth
        valleys = self._narrowed(valleys, xatol=NARROWEST, fatol=SHALLOW)  # only steep ones go on
        floors, floor_logs = self._floors(valleys)
        for valley in np.argsort(floor_logs):  # the lowest first
            point = valleys.points[valley]
            if floor_logs[valley] < log_errors[point] - self.tie:
                values[point], log_errors[point] = floors[valley], floor_logs[valley]
        self._refuse_floors_beside_refusals(valleys, log_errors)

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

    def _is_best(self, scanned: Array) -> Array:
        return scanned <= scanned.min(axis=1, keepdims=True) + self.tie  # least, or tied with it

    def _valleys(self, scanned: Array) -> _Valleys:
        """Find each point's valleys, unless more than two of its trials tie for the least error."""
        finite = scanned[:, np.isfinite(self.scan.positions)]  # which leaves out a last column, ∞
        left, middle, right = finite[:, :-2], finite[:, 1:-1], finite[:, 2:]
        lower, higher = np.minimum(left, right), np.maximum(left, right)
        is_dip = (middle <= lower) & (middle < DIVERGED) & (higher < UNTRIED)
        # Errors other than a point's lowest may be rough estimates, so they must dip by more.
        margin = np.where(middle == scanned.min(axis=1, keepdims=True), self.tie, ROUGH_MARGIN)
        is_flat = self._is_best(scanned).sum(axis=1, keepdims=True) > 2
        points, lefts = np.nonzero(is_dip & (higher - middle > margin) & ~is_flat)
        columns = np.array([lefts, lefts + 1, lefts + 2])
        return _Valleys(points, self.scan.positions[columns], scanned[points, columns])

    def _narrowed(self, valleys: _Valleys, **tolerances: float) -> _Valleys:
        """Close in on each valley's minimum, until SciPy's `tolerances` are met."""
        from scipy.optimize.elementwise import find_minimum

        def log_errors(positions: Array, which: Array) -> Array:  # `which` numbers the valleys
            # SciPy begins by asking for the three positions, whose errors are known.
            for known_positions, known in zip(valleys.positions, valleys.log_errors, strict=True):
                if np.array_equal(positions, known_positions[which]):
                    return known[which]
            points = valleys.points[which]
            return _log_errors(self.errors_at, points, self.scan.values(points, positions))

        which = np.arange(len(valleys.points))
        found = find_minimum(  # type: ignore[call-overload]
            log_errors, tuple(valleys.positions), args=(which,), tolerances=tolerances
        )
        return _Valleys(valleys.points, np.array(found.bracket), np.array(found.f_bracket))

    def _floors(self, valleys: _Valleys) -> tuple[Array, Array]:
        """Return the parameter's rounded value at each valley's minimum, and ln(error) there."""
        points, middle, middle_log = valleys.points, valleys.positions[1], valleys.log_errors[1]
        rounded = self.scan.rounded(points, self.scan.values(points, _parabola_vertex(valleys)))
        rounded_log = _log_errors(self.errors_at, points, rounded)
        # If the rounded value is worse, as where learning just diverges, keep the middle trial.
        is_good = rounded_log < middle_log + SHALLOW
        values = np.where(is_good, rounded, self.scan.values(points, middle))
        return values, np.where(is_good, rounded_log, middle_log)

    def _refuse_floors_beside_refusals(self, valleys: _Valleys, least: Array) -> None:
        """Refuse where the error falls up to a refused value, beyond which it may fall further."""
        is_best = valleys.log_errors[1] < least[valleys.points] + SHALLOW  # [1] is the middle trial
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


def _parabola_vertex(valleys: _Valleys) -> Array:
    """Find the lowest position of the parabola through each valley's three trials."""
    (x0, x1, x2), (y0, y1, y2) = valleys.positions, valleys.log_errors
    # A parabola's slope changes linearly, and halfway along a chord it is that chord's slope.
    left, left_slope = (x0 + x1) / 2, (y1 - y0) / (x1 - x0)
    right, right_slope = (x1 + x2) / 2, (y2 - y1) / (x2 - x1)
    share_to_zero_slope = np.nan_to_num(left_slope / (left_slope - right_slope), nan=0.5)
    return left + share_to_zero_slope * (right - left)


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
