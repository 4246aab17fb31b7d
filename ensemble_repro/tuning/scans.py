"""The values that a search tries first: across a given range, or among all plausible rates.

Trials form a table, [point, column], with a column for each value. A column's position is its value
on the scale that the search works in. `is_best` marks the least errors in each point's row.
"""

import math

import numpy as np

from ensemble_repro.errors import refuse_first
from ensemble_repro.kinds.numeric import Array

DIGITS = 5
# Densities: how many values are tried in a decade of rates, or in a unit of a range's positions.
COARSE, FINE, FINER, FINEST = 2, 6, 24, 96
# A range's positions go from 0 to this, so that a valley is about as wide as one in ln η.
RANGE_WIDTH = 4
JUST_INSIDE = 0.004  # a trial this far inside each end tells whether the end itself is the best
# The rates that are tried, as powers of ten: the lowest, the usual highest, and the very highest.
LOWEST_POWER, USUAL_POWER, HIGHEST_POWER = -15, 2, 6
CLEAR_FALL = 1e-3  # an error that is lower than the one before by this share has surely fallen


class RangeScan:
    """The values from each point's `low` to its `high`, on a log scale if both are positive."""

    def __init__(self, low: Array, high: Array, density: int) -> None:
        """Space the positions from 0 to RANGE_WIDTH, and add one just inside each end."""
        self._low, self._high = low, high
        evenly_spaced = np.linspace(0, RANGE_WIDTH, RANGE_WIDTH * density + 1)
        self.positions = np.union1d(evenly_spaced, [JUST_INSIDE, RANGE_WIDTH - JUST_INSIDE])
        self.first_trials = np.ones((len(low), len(self.positions)), dtype=bool)

    def values(self, points: Array, positions: Array) -> Array:
        """Turn a position for each of these points into the value that it stands for."""
        low, high, share = self._low[points], self._high[points], positions / RANGE_WIDTH
        values = np.where(low > 0, low * (high / low) ** share, low + (high - low) * share)
        return np.where(share == 1, high, values)  # exactly, whatever the rounding

    def further_trials(self, log_errors: Array, is_best: Array) -> Array:
        return np.zeros_like(is_best)  # all have been tried

    def choice(self, is_best: Array) -> Array:
        """Of each point's best columns, take the nearest to the middle of the range."""
        return _nearest(is_best, self.positions, wanted=RANGE_WIDTH / 2)

    def rounded(self, points: Array, values: Array) -> Array:
        """Round to five digits, or more in a narrow range. Its ends stay exactly as typed."""
        low, high = self._low[points], self._high[points]
        rounded = np.clip(_rounded(values, np.minimum(abs(values), high - low)), low, high)
        return np.where((values == low) | (values == high), values, rounded)


class RateScan:
    """The rates η, from those too low to learn in a point's time to inf. A position is ln η."""

    def __init__(self, times: Array, density: int) -> None:
        """List the rates, and let each point first try those from about 1/(100·time) to 100."""
        powers = _powers_to_try(density)  # log₁₀ η of each column; USUAL_POWER is that of 100
        self.positions = np.log(10**powers)
        too_slow = 1 / (100 * np.clip(times, 10, 1e13))  # a rate that learns next to nothing
        first_power = np.floor(np.log10(too_slow))
        self._is_low, self._is_high = powers < first_power[:, None], powers > USUAL_POWER
        self.first_trials = ~self._is_low & ~self._is_high
        self._column_of_1, self._last_usual_column = np.searchsorted(powers, [0, USUAL_POWER])

    def values(self, points: Array, positions: Array) -> Array:
        return np.exp(positions)

    def further_trials(self, log_errors: Array, is_best: Array) -> Array:
        """Mark the lower or higher rates for trial too, where the error may fall further there."""
        lowest, highest = self.first_trials.argmax(axis=1), self._last_usual_column  # columns tried
        lowest_is_best = is_best[np.arange(len(is_best)), lowest]
        # If distant rates are equally good, the error is flat, and there is no more to find.
        goes_down = lowest_is_best & ~is_best[:, self._column_of_1]
        goes_up = is_best[:, highest] & ~lowest_is_best
        goes_up |= log_errors[:, highest] < log_errors[:, highest - 1] - CLEAR_FALL  # still falling
        return (goes_down[:, None] & self._is_low) | (goes_up[:, None] & self._is_high)

    def choice(self, is_best: Array) -> Array:
        """Of each point's best columns, take that of η = inf, or else the one nearest to η = 1."""
        falls_towards_zero = is_best[:, 0] & ~is_best[:, self._column_of_1]
        reason = "no rate is best here, since the error keeps falling as eta falls to 0"
        refuse_first(falls_towards_zero, f"{reason}; give a number", "eta")
        column_of_inf = len(self.positions) - 1
        nearest_to_1 = _nearest(is_best, self.positions, wanted=0.0)  # ln 1 = 0
        return np.where(is_best[:, column_of_inf], column_of_inf, nearest_to_1)

    def rounded(self, points: Array, values: Array) -> Array:
        return _rounded(values, sizes=values)  # to five significant digits


def _powers_to_try(density: int) -> Array:
    """List the log₁₀ of the rates, with `density` in each decade, and then inf."""
    usual = np.arange(LOWEST_POWER * density, USUAL_POWER * density) / density
    high_density = 1 if density == COARSE else density  # high rates are slow to integrate
    high = np.arange(USUAL_POWER * high_density, HIGHEST_POWER * high_density) / high_density
    return np.concatenate([usual, high, [HIGHEST_POWER, math.inf]])


def _nearest(is_best: Array, positions: Array, wanted: float) -> Array:
    """Find among each point's best columns the one whose position is nearest to the wanted one."""
    return np.where(is_best, abs(positions - wanted), np.inf).argmin(axis=1)


def _rounded(values: Array, sizes: Array) -> Array:
    """Round each value at the fifth significant digit of its entry in `sizes`. 0 and inf stay."""
    decimals = np.nan_to_num(DIGITS - 1 - np.floor(np.log10(sizes)), posinf=0, neginf=0)
    return np.array(list(map(round, values.tolist(), decimals.astype(int).tolist())))
