"""The values that a search tries first: across a given range, or among all plausible rates."""

import math
from abc import ABC, abstractmethod

import numpy as np

from ensemble_repro.errors import PointError
from ensemble_repro.kinds.numeric import Array

DIGITS = 5
# How many values are tried in a decade of rates, and a quarter of how many across a range.
COARSE, FINE, FINEST = 2, 6, 24
LOWEST_RATE, USUAL_HIGHEST_RATE, HIGHEST_RATE = 1e-15, 100.0, 1e6
# An error that is lower than the one before by this share has surely fallen.
CLEAR_FALL = 1e-3


class Scan(ABC):
    """A row of trials. A trial's position is ln η for a rate, and from 0 to 4 across a range."""

    positions: Array
    first_trials: Array  # [point, column]: which of the positions each point tries

    @abstractmethod
    def values(self, points: Array, positions: Array) -> Array:
        """Turn a position for each of these points into the value that it stands for."""

    @abstractmethod
    def choice(self, is_tied: Array) -> Array:
        """Choose each point's column among those with the least error."""

    def further_trials(self, log_errors: Array, is_tied: Array) -> Array:
        """Tell which columns must be tried too, given what the first trials found."""
        return np.zeros_like(is_tied)

    def rounded(self, points: Array, values: Array) -> Array:
        return _rounded(values, values)


class RangeScan(Scan):
    """The values from `low` to `high`, on a log scale if both are positive."""

    def __init__(self, low: Array, high: Array, densities: Array) -> None:
        self._low, self._high = low, high
        steps = np.arange(4 * FINEST + 1)  # the finest grid; a point tries 4·density + 1 of it
        is_tried = steps % (FINEST // densities[:, None]) == 0  # [point, step]: evenly spaced
        # A trial just inside each end tells whether the end itself is the best.
        inside = [1, len(steps) - 1]
        self.positions = np.insert(steps / FINEST, inside, [0.004, 3.996])
        self.first_trials = np.insert(is_tried, inside, True, axis=1)

    def values(self, points: Array, positions: Array) -> Array:
        low, high, share = self._low[points], self._high[points], positions / 4
        values = np.where(low > 0, low * (high / low) ** share, low + (high - low) * share)
        return np.where(share == 1, high, values)  # exactly, whatever the rounding

    def choice(self, is_tied: Array) -> Array:
        return _nearest(is_tied, self.positions, wanted=2.0)  # the middle of the range

    def rounded(self, points: Array, values: Array) -> Array:
        """Round to five digits, or more in a narrow range. Its ends stay exactly as typed."""
        low, high = self._low[points], self._high[points]
        rounded = np.clip(_rounded(values, np.minimum(abs(values), high - low)), low, high)
        return np.where((values == low) | (values == high), values, rounded)


class RateScan(Scan):
    """The rates from those too low to learn in the time, up to infinity."""

    def __init__(self, times: Array, densities: Array) -> None:
        """Choose each point's trials, `densities` a decade, among the rates 10^(step/FINEST)."""
        first, last = (round(FINEST * math.log10(each)) for each in (LOWEST_RATE, HIGHEST_RATE))
        steps = np.arange(first, last + 1, FINEST // densities.max())
        rates = np.append(10 ** (steps / FINEST), math.inf)
        self.positions = np.log(rates)
        self._columns_apart = densities.max() // densities
        is_on_lattice = np.arange(len(steps)) % self._columns_apart[:, None] == 0  # [point, column]
        # Narrow valleys come from steps that overshoot, which none does at a rate below 1.
        is_on_lattice &= (steps >= 0) | (steps % (FINEST // FINE) == 0)
        # The highest rates are the slowest to integrate, so a coarse scan has one a decade there.
        is_between_high_decades = (rates[:-1] > USUAL_HIGHEST_RATE) & (steps % FINEST != 0)
        is_on_lattice[np.ix_(densities == COARSE, is_between_high_decades)] = False
        self._may_be_tried = np.insert(is_on_lattice, len(steps), True, axis=1)  # and infinity
        lowest = 10 ** -np.ceil(np.log10(100 * np.clip(times, 10, 1e13)))  # about 1/(100·time)
        self._is_low = rates < 0.99 * lowest[:, None]
        self._is_high = rates > USUAL_HIGHEST_RATE
        self.first_trials = self._may_be_tried & ~self._is_low & ~self._is_high

    def values(self, points: Array, positions: Array) -> Array:
        return np.asarray(np.exp(positions))

    def further_trials(self, log_errors: Array, is_tied: Array) -> Array:
        """Go on past either end of the usual rates, if the error is still falling there."""
        points = np.arange(len(is_tied))
        lowest = self.first_trials.argmax(axis=1)  # the columns of the lowest and highest tried
        highest = np.flatnonzero(~self._is_high)[-1]
        lowest_is_best, rate_1_is_best = is_tied[points, lowest], is_tied[:, self.positions == 0]
        below_highest = highest - self._columns_apart
        is_falling = log_errors[:, highest] < log_errors[points, below_highest] - CLEAR_FALL
        goes_down = lowest_is_best & ~rate_1_is_best[:, 0]  # a tie with η = 1 means it is flat
        goes_up = is_falling | (is_tied[:, highest] & ~lowest_is_best)
        is_wanted = (goes_down[:, None] & self._is_low) | (goes_up[:, None] & self._is_high)
        return np.asarray(is_wanted & self._may_be_tried)

    def choice(self, is_tied: Array) -> Array:
        """Take infinity if the error falls for ever, and else the best rate nearest to 1."""
        columns = _nearest(is_tied, self.positions, wanted=0.0)  # ln η = 0
        falls_towards_zero = is_tied[:, 0] & (self.positions[columns] != 0)  # and η = 1 is worse
        if falls_towards_zero.any():
            reason = "no rate is best here, since the error keeps falling as eta falls to 0"
            raise PointError(f"{reason}; give a number", "eta", int(falls_towards_zero.argmax()))
        return np.where(is_tied[:, -1], len(self.positions) - 1, columns)  # the last is infinity


def _nearest(is_tied: Array, positions: Array, wanted: float) -> Array:
    """Find in each row the tied column whose position is nearest to the wanted one."""
    return np.asarray(np.where(is_tied, abs(positions - wanted), np.inf).argmin(axis=1))


def _rounded(values: Array, sizes: Array) -> Array:
    """Round each value to as many decimals as give its size five digits. 0 and inf stay."""
    decimals = DIGITS - 1 - np.floor(np.log10(sizes))
    scale = 10.0 ** abs(decimals)  # a whole power of ten, which a float holds exactly
    to_fraction, to_multiple = np.rint(values * scale) / scale, np.rint(values / scale) * scale
    rounded = np.where(decimals > 0, to_fraction, to_multiple)
    return np.where(np.isfinite(decimals), rounded, values)
