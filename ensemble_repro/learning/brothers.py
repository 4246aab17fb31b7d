"""The brothers: the weighted snapshots of a student that make up a time-domain ensemble.

Infinitely many may fill a `window` of time up to t_end; otherwise that is None. In an exponential
moving average (EMA), a brother's weight falls with its age as e^(−age/ema_time).
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning.batches import per_point, size_of

REMEMBERED_TIME_CONSTANTS = 40  # after so many, an EMA has forgotten more than a float can hold
# The `window` if t_end is inf. An infinite `spacing` then makes the brothers go on for ever.
NO_FINITE_WINDOW = 0.0


@dataclass(frozen=True)
class Brothers:
    """Evenly spaced from `start`, or at the `listed` times. Arrays are [brother, point]."""

    start: Real
    count: float = 1
    spacing: Real = 0.0
    listed: tuple[float, ...] | None = None
    # "optimal", a weight for each brother, or the ratio of each weight to the next.
    weighting: str | tuple[float, ...] | Real = 1.0
    ema_time: Real = math.inf  # its factor multiplies what `weighting` says
    window: Real | None = None
    # Whether, at a finite N, a window begins after the first step, as it does if no start is given.
    skips_untrained: bool = False
    rounded_at: Real | None = None  # if given, times are rounded to whole examples at this N

    @property
    def is_optimal(self) -> bool:
        return isinstance(self.weighting, str)  # the only word that it can be is "optimal"

    @property
    def ratio(self) -> Real:
        """The ratio C_k/C_(k+1) of one brother's weight to the next, if they are evenly spaced."""
        if isinstance(self.weighting, str | tuple):  # optimal or listed weights have no ratio
            return 1.0
        if self.window is None and np.isfinite(self.ema_time).any():  # an EMA of spaced brothers
            return self.weighting * _ema_weight(self.spacing, self.ema_time)
        return self.weighting

    @property
    def is_continuous(self) -> Array:
        """At which points the ensemble is an integral over time, ∫ weight(t)·J(t) dt."""
        if self.window is None:  # the brothers are finitely many, or a fixed time apart
            return np.array(False)
        fills_a_finite_time = self.window > 0
        is_endless_ema = np.isinf(self.end) & np.isfinite(self.ema_time)
        # If each weighs a fixed ratio below 1 of the next, all the weight is at the last moment.
        return (fills_a_finite_time | is_endless_ema) & (self.ratio == 1)

    def averaged_stretch(self) -> tuple[Array, Array]:
        """Return the start and duration of an integral over time. With none, the duration is 0."""
        span, is_continuous = self.span, self.is_continuous
        is_endless = is_continuous & np.isinf(span)  # an EMA, which forgets all but its end
        length = np.where(is_endless, REMEMBERED_TIME_CONSTANTS * self.ema_time, span)
        return np.where(is_endless, math.inf, self.start), np.where(is_continuous, length, 0.0)

    @property
    def span(self) -> Array:
        """The time from the first brother to the last: (K − 1)·spacing, or the window."""
        if self.listed:
            return np.asarray(self.listed[-1] - self.listed[0] if self.count > 1 else 0.0)
        # The count or the spacing may be infinite, so neither is multiplied by a 0.
        is_spaced = (self.count > 1) & (self.spacing > 0)
        span = np.where(is_spaced, self.count - 1, 0.0) * np.where(is_spaced, self.spacing, 0.0)
        return span if self.window is None else span + self.window

    @property
    def end(self) -> Array:
        return self.start + self.span

    @np.errstate(invalid="ignore")
    def rounded(self, N: Real) -> "Brothers":
        """Move the brothers to the times of the nearest whole examples at this N."""
        if self.window is None:
            return replace(self, rounded_at=N)  # `times` then does the rounding
        start, end = nearest_step(self.start * N) / N, nearest_step(self.end * N) / N
        window = np.where(np.isinf(end), NO_FINITE_WINDOW, end - start)
        return replace(self, start=start, window=window)

    def times(self) -> Array:
        """List the times of finitely many brothers."""
        if self.listed:
            times = np.array(self.listed)[:, None]
        else:  # the first time is not written as start + 0·spacing, since the spacing may be inf
            first = per_point(self.start, np.size(self.spacing))
            times = np.vstack([first, first + np.arange(1, self.count)[:, None] * self.spacing])
        if self.rounded_at is None:
            return times
        return nearest_step(times * self.rounded_at) / self.rounded_at

    def gaps(self) -> Array:
        """Return the time from each brother to the next, which may be finite at t = inf."""
        if self.listed or self.rounded_at is not None:
            return np.diff(self.times(), axis=0)
        return np.broadcast_to(self.spacing, (int(self.count) - 1, np.size(self.spacing)))

    def first_and_last(self) -> tuple[Array, Array]:
        """Return the times of the first and the last brother, and the one gap between those two."""
        start, span = per_point(self.start, size_of(self)), per_point(self.span, size_of(self))
        return np.array([start, start + span]), np.array([span])

    def steps(self, steps_per_time: Real) -> Array:
        """Count the steps that each brother has taken."""
        return nearest_step(self.times() * steps_per_time)

    @np.errstate(invalid="ignore")
    def step_gaps(self, steps_per_time: Real) -> Array:
        """Count the steps from each brother to the next, as [gap, point]."""
        steps = self.steps(steps_per_time)
        if not self.listed:  # a start at inf would give inf − inf, so count from 0 instead
            from_zero = Brothers(start=0.0, count=self.count, spacing=self.spacing)
            steps = np.where(np.isinf(self.start), from_zero.steps(steps_per_time), steps)
        return np.where(np.isinf(steps[1:]), np.inf, np.diff(steps, axis=0))

    def given_weights(self) -> Array | None:
        """Compute the weights C_k, or None for infinitely many. It does not find optimal ones."""
        if self.count == math.inf:
            return None
        if isinstance(self.weighting, tuple):  # one for each brother
            return np.array(self.weighting)[:, None]
        weights = self.ratio ** np.arange(self.count - 1.0, -1, -1)[:, None]  # ratio^(K − k)
        if self.listed:  # the last age is written out, since it might be inf − inf
            ages = [self.listed[-1] - time for time in self.listed[:-1]] + [0.0]
            weights = weights * _ema_weight(np.array(ages)[:, None], self.ema_time)
        return weights / weights.sum(axis=0)

    def check(self) -> None:
        """Refuse times that are out of order, and weights that do not suit the brothers."""
        if self.listed:
            if list(self.listed) != sorted(self.listed):
                raise InputError("must be in order, earliest first", "times")
            if self.listed.count(math.inf) > 1:
                raise InputError("can hold inf only once; use t: inf with dt instead", "times")
        if isinstance(self.weighting, tuple):
            if len(self.weighting) != self.count:
                reason = f"has {len(self.weighting)} entries for {self.count:g} brother(s)"
                raise InputError(f"{reason}; give one for each", "weights")
            if not any(self.weighting):
                raise InputError("are all zero; make at least one positive", "weights")
        has_weights = isinstance(self.weighting, str | tuple) or self.weighting != 1
        if np.any(np.isfinite(self.ema_time) & has_weights):
            raise InputError("sets the weights itself; leave out weights, or ema_time", "ema_time")
        if self.is_optimal and self.count < math.inf:
            what, advice = "brothers with optimal weights", "use fewer, or other weights"
            limits.require(self.count, limits.OPTIMAL_BROTHERS, what, advice, "weights")


@np.errstate(invalid="ignore")
def ending_at(end: Real, count: float, start: Real | None, spacing: Real | None) -> Brothers:
    """Place brothers up to `end`. `start` and `spacing` are None unless the user has given them."""
    if count == 1:
        return Brothers(end)
    if start is None and spacing is not None:
        return _counted_back(end, count, spacing)
    if start is None:  # the times are then end/K, 2·end/K, …, end
        spread = _spread(np.where(np.isinf(end), math.inf, end / count), end, count)
        return replace(spread, skips_untrained=count == math.inf)
    if spacing is not None:
        raise InputError("fixes the spacing together with t; leave out t or dt", "t_end")
    if np.any((start > end) | np.isinf(start)):
        raise InputError("must be finite and at most t_end, the last brother's time", "t")
    return _spread(start, end, count)


def _spread(start: Real, end: Real, count: float) -> Brothers:
    """Place brothers evenly from `start` to `end`. Infinitely many fill that time, the window."""
    spacing = np.where(np.isinf(end), math.inf, (end - start) / (count - 1))
    window = np.where(np.isinf(end), NO_FINITE_WINDOW, end - start)
    return Brothers(start, count, spacing, window=window if count == math.inf else None)


def _counted_back(end: Real, count: float, spacing: Real) -> Brothers:
    """Place brothers at …, end − 2·spacing, end − spacing, end."""
    span = np.where(spacing == 0, 0.0, (count - 1) * spacing)
    if np.any(span > end * (1 + 1e-12)):
        reason = "counting back from t_end, the first brother would be before time 0"
        raise InputError(f"{reason}; lower dt or the number of brothers, or leave out dt", "dt")
    return Brothers(np.where(np.isinf(end), math.inf, np.maximum(end - span, 0)), count, spacing)


@np.errstate(invalid="ignore")
def _ema_weight(age: Real, ema_time: Real) -> Array:
    """Compute e^(−age/ema_time). An infinite `ema_time` forgets nothing, at any age."""
    return np.where(np.isinf(ema_time), 1.0, np.exp(-np.divide(age, ema_time)))


def geometric_sum(rate: Real, count: Array) -> Array:
    """Sum e^(−rate·i) over i < count, which is (1 − e^(−rate·count))/(1 − e^(−rate))."""
    return np.where(rate == 0, count, np.expm1(-rate * count) / np.expm1(-rate))


def nearest_step(steps: Real) -> Array:
    """Round to whole steps. A half goes to the even step, even if it is off by a rounding error."""
    tidy = np.where(steps < 1e9, np.round(steps, 6), steps)  # larger floats lack six decimals
    return np.rint(tidy)


def total_weight(weights: Array) -> Array:
    """Sum the C_k. A sum that is 1 but for rounding is exactly 1, so tiny errors stay right."""
    total = weights.sum(axis=0)
    return np.where(abs(total - 1) < 1e-13, 1.0, total)


def endless_squared_weights(ratio: Real) -> Array:
    """Sum the C_k² of infinitely many brothers, each of whom weighs `ratio` times the next."""
    return np.asarray((1 - ratio) / (1 + ratio))
