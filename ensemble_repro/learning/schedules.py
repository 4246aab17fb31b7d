"""How the learning rate changes: η(t) = `eta`·factor(t). A corner is a kink or a jump in that."""

import math
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import pairwise
from typing import Any

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning import batches


@dataclass(frozen=True)
class Schedule:
    """The constant schedule. The others override what differs."""

    def smooth(self, t: Any) -> Any:
        """Compute the factor by its formula, which goes on smoothly past the schedule's end."""
        return np.ones_like(t)

    def factor(self, t: Array) -> Array:
        return self.smooth(np.minimum(t, self.end))

    def piece(self, start: float) -> float | Callable[[float], float]:
        """Give the factor from `start` to the next corner: a number, or a function of t − start."""
        if self.is_constant or start >= self.end:
            return float(self.factor(np.array(start)))
        return lambda wait: self.smooth(start + wait)

    def check(self) -> None:
        """Refuse a schedule that cannot be followed."""

    @property
    def is_constant(self) -> bool:
        return type(self) is Schedule

    @property
    def corners(self) -> tuple[Real, ...]:
        """Where the factor is not smooth, which an integrator must not step over."""
        return (self.end,) if np.isfinite(self.end).all() else ()

    @property
    def end(self) -> Real:
        """From when the factor stays 0."""
        return math.inf

    @property
    def fades(self) -> Array:
        """Whether the factor tends to 0, but so slowly that its sum has no bound."""
        return np.array(False)

    @property
    def time_scale(self) -> Real:
        """About how long the factor takes to change."""
        return self.corners[-1] if self.corners else 1.0

    @property
    def largest(self) -> Real:
        """The largest factor at any time."""
        return 1.0


@dataclass(frozen=True)
class Power(Schedule):
    tau: Real
    power: Real

    def smooth(self, t: Any) -> Any:
        return (1 + t / self.tau) ** -self.power

    @property
    def time_scale(self) -> Real:
        return self.tau

    @property
    def fades(self) -> Array:
        return np.asarray((self.power > 0) & (self.power <= 1))


@dataclass(frozen=True)
class Linear(Schedule):
    tau: Real

    def smooth(self, t: Any) -> Any:
        return 1 - t / self.tau

    @property
    def end(self) -> Real:
        return self.tau


@dataclass(frozen=True)
class Cosine(Linear):
    def smooth(self, t: Any) -> Any:
        return np.sin(math.pi / 2 * (1 - t / self.tau)) ** 2


@dataclass(frozen=True)
class Knots(Schedule):
    """Straight lines between knots (t, factor), level outside. Two at one time make a step."""

    knots: tuple[tuple[Any, ...], ...]  # `Numbers` that hold arrays, if a batch's points differ

    def check(self) -> None:
        if any(np.any(late < early) for early, late in pairwise(self.corners)):
            raise InputError("the knots must be in order of time, earliest first", "schedule")

    def factor(self, t: Array) -> Array:
        if batches.size_of(self) == 1:  # all the points of the batch have the same knots
            times, factors = np.transpose(batches.take(self, 0).knots)
            return np.interp(t, times, factors)
        by_point = enumerate(np.broadcast_to(t, batches.size_of(self)))  # each has its own knots
        return np.array([batches.take(self, row).factor(time) for row, time in by_point])

    def piece(self, start: float) -> float | Callable[[float], float]:
        """Give the factor from `start` to the next knot: a number, or a function of t − start."""
        passed = bisect_right(self.knots, start, key=lambda knot: knot[0])  # the knots up to start
        if passed in (0, len(self.knots)):  # it is level before the first and after the last
            return float(self.factor(np.array(start)))
        (t0, factor0), (t1, factor1) = self.knots[passed - 1], self.knots[passed]
        if factor0 == factor1:
            return float(factor0)
        slope = (factor1 - factor0) / (t1 - t0)
        return lambda wait: factor0 + slope * (start - t0 + wait)

    @property
    def corners(self) -> tuple[Real, ...]:
        return tuple(t for t, _ in self.knots)

    @property
    def end(self) -> Real:
        t, factor = self.knots[-1]
        return np.where(factor == 0, t, math.inf)[()]  # [()] makes a 0-d array a number

    @property
    def largest(self) -> Real:
        return reduce(np.maximum, (factor for _, factor in self.knots))


@dataclass(frozen=True)
class Optimal(Schedule):
    """The best of all schedules for least squares, whose factor is w/(w + S).

    S is the noise variance, and w = |B − J|² starts at `distance`. It follows dw/dt = −w²/(w + S),
    so S/w = omega(t + c), with Wright's omega function and a constant c.
    """

    distance: Real  # w at the start
    noise: Real  # S

    @cached_property
    @np.errstate(all="ignore")
    def _time_offset(self) -> Any:
        """The constant c, for which omega(c) = S/w at t = 0. Omega is the inverse of x + ln x."""
        ratio = np.where(self.noise == 0, 0.0, np.divide(self.noise, self.distance))
        return (ratio + np.log(ratio))[()]  # [()] makes a 0-d array a number

    def smooth(self, t: Any) -> Any:
        from scipy.special import wrightomega

        return 1 / (1 + wrightomega(t + self._time_offset))

    def factor(self, t: Array) -> Array:
        with np.errstate(invalid="ignore"):
            return np.where(self.noise == 0, 1.0, self.smooth(t))

    @property
    def fades(self) -> Array:
        return np.asarray((self.noise > 0) & (self.distance > 0))


CONSTANT = Schedule()
