"""How the learning rate changes: η(t) is `eta` times a schedule's factor."""

import math
import sys
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.formula import Formula
from ensemble_repro.kinds.numeric import Array, Real, tidied
from ensemble_repro.learning import batches
from ensemble_repro.learning.formula_of_time import FIRST_GRID, breaks, function_of_time

# Times that differ by less than this share, and factors this near to 0, differ only by rounding.
ROUNDING = 1e-13
# A formula's factor beyond this is taken for a pole, which floats seldom hit exactly.
LARGEST_FACTOR = 1e12


@dataclass(frozen=True)
class Schedule:
    """The constant schedule. The others override what differs."""

    def smooth(self, t: Any) -> Any:
        """Compute the factor by its formula, which goes on smoothly past the schedule's end."""
        return np.ones_like(t)

    def factor(self, t: Array) -> Array:
        return np.asarray(self.smooth(np.minimum(t, self.end)))

    def piece(self, start: float) -> float | Callable[[float], float]:
        """Describe one point's factor from a time up to the next corner, for an integrator.

        That is a number, or a smooth function of the time since `start`.
        """
        if self.is_constant or start >= self.end:
            return float(self.factor(np.array(start)))
        return lambda wait: self.smooth(start + wait)

    def check(self) -> None:
        """Refuse a factor that cannot be used. Only a formula can have one."""

    @property
    def is_constant(self) -> bool:
        return type(self) is Schedule

    @property
    def corners(self) -> tuple[Real, ...]:
        """Where the factor is not smooth, which an integrator must not step over."""
        return ()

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
    def corners(self) -> tuple[Real, ...]:
        return (self.tau,)

    @property
    def end(self) -> Real:
        return self.tau


@dataclass(frozen=True)
class Cosine(Linear):
    def smooth(self, t: Any) -> Any:
        return np.sin(math.pi / 2 * (1 - t / self.tau)) ** 2

    def piece(self, start: float) -> float | Callable[[float], float]:
        if start >= self.tau:
            return 0.0
        # An integrator calls this at every step, and NumPy is slow on a single number.
        left, pace = float(self.tau - start), float(math.pi / 2 / self.tau)
        return lambda wait: math.sin(pace * (left - wait)) ** 2


@dataclass(frozen=True)
class Knots(Schedule):
    """Straight lines between (t, factor), level outside. Two knots at one time make a step.

    In a batch whose points have different knots, these are `Numbers`, and hold arrays.
    """

    knots: tuple[tuple[Any, ...], ...]

    def __post_init__(self) -> None:
        if any(len(knot) != 2 for knot in self.knots):
            raise InputError("each knot needs the form [t, factor]", "schedule")
        if (np.diff(self._columns[0], axis=0) < 0).any():
            raise InputError("the knots must be in order of time, earliest first", "schedule")

    @cached_property
    def _columns(self) -> Array:
        """The times and the factors, as [column, knot], or in a batch as [column, knot, point]."""
        entries = [entry for column in zip(*self.knots, strict=True) for entry in column]
        if any(isinstance(entry, np.ndarray) for entry in entries):
            return np.reshape(np.broadcast_arrays(*entries), (2, len(self.knots), -1))
        return np.reshape(entries, (2, -1))

    @np.errstate(divide="ignore", invalid="ignore")
    def factor(self, t: Array) -> Array:
        times, factors = self._columns
        if times.ndim == 1:
            return np.asarray(np.interp(t, times, factors))
        found = np.asarray(factors[0])
        for (early, first), (late, last) in pairwise(zip(times, factors, strict=True)):
            on_line = first + (last - first) * (t - early) / (late - early)
            found = np.select([t >= late, t >= early], [last, on_line], found)
        return found

    def piece(self, start: float) -> float | Callable[[float], float]:
        passed = bisect_right(self.knots, start, key=lambda knot: knot[0])
        if passed in (0, len(self.knots)):
            return float(self.factor(np.array(start)))
        (early, first), (late, last) = self.knots[passed - 1 : passed + 1]
        if first == last:
            return float(first)
        slope = (last - first) / (late - early)
        return lambda wait: first + slope * (start - early + wait)

    @property
    def corners(self) -> tuple[Real, ...]:
        return tuple(t for t, _ in self.knots)

    @property
    def end(self) -> Real:
        t, factor = self.knots[-1]
        return np.where(factor == 0, t, math.inf)[()]  # [()] makes a 0-d array a number

    @property
    def largest(self) -> Real:
        return np.asarray(self._columns[1].max(axis=0))[()]


@dataclass(frozen=True)
class Optimal(Schedule):
    """The best of all schedules for least squares, whose factor is w/(w + S).

    The squared distance w follows dw/dt = −w²/(w + S), so S/w is Wright's omega function of t plus
    a constant.
    """

    distance: Real  # w at the start
    noise: Real  # S

    @cached_property
    @np.errstate(all="ignore")
    def _time_offset(self) -> Any:
        ratio = np.where(self.noise == 0, 0.0, np.divide(self.noise, self.distance))
        return (ratio + np.log(ratio))[()]

    def smooth(self, t: Any) -> Any:
        from scipy.special import wrightomega

        return 1 / (1 + wrightomega(t + self._time_offset))

    def factor(self, t: Array) -> Array:
        with np.errstate(invalid="ignore"):
            return np.where(self.noise == 0, 1.0, self.smooth(t))

    @property
    def fades(self) -> Array:
        return np.asarray((self.noise > 0) & (self.distance > 0))


class Survey(NamedTuple):
    corners: tuple[float, ...]  # where one point's formula breaks or turns, and its last time
    largest: float


@dataclass(frozen=True)
class Typed(Schedule):
    """A user's formula of the running time t. After `last_time`, the factor stays level."""

    formula: Formula
    names: tuple[str, ...]  # of the parameters and variables in it
    constants: batches.Numbers  # their values
    last_time: Real

    @property
    def _values(self) -> dict[str, Real]:
        return dict(zip(self.names, self.constants, strict=True))

    def factor(self, t: Array) -> Array:
        values = self._values | {"t": np.minimum(t, self.last_time)}
        found = self.formula.value(values)
        if np.isnan(found).any():  # perhaps the root of a 0 that rounding has made negative
            found = self.formula.value(values, careful=True)
        return np.where(abs(found) < ROUNDING, np.maximum(found, 0), found) + np.zeros(np.shape(t))

    @np.errstate(all="ignore")
    def piece(self, start: float) -> float | Callable[[float], float]:
        corners = _survey(self).corners
        passed = bisect_right(corners, start)
        if passed == len(corners):
            return float(self.factor(np.array(start)))
        # The formula's value at a corner may be that of the other side, so stay just inside.
        earliest = corners[passed - 1] * (1 + ROUNDING) if passed else sys.float_info.min
        latest = corners[passed] * (1 - ROUNDING)
        formula = function_of_time(self.formula.tree, self._values)

        def factor(wait: float) -> float:
            return float(formula(np.float64(min(max(start + wait, earliest), latest))))

        # Between two corners the factor only rises or only falls, so equal ends make it level.
        return factor(0.0) if factor(0.0) == factor(math.inf) else factor

    def _surveys(self) -> list[Survey]:
        first, which = batches.distinct([*self.constants, self.last_time], batches.size_of(self))
        found = [_survey(batches.take(self, int(row))) for row in first]
        return [found[each] for each in which]

    def check(self) -> None:
        self._surveys()

    @property
    def corners(self) -> tuple[Real, ...]:
        return tuple(sorted({corner for each in self._surveys() for corner in each.corners}))

    @property
    def time_scale(self) -> Real:
        return self.last_time

    @property
    def largest(self) -> Real:
        found = [each.largest for each in self._surveys()]
        return np.array(found) if np.ndim(self.last_time) else found[0]


@lru_cache(maxsize=4096)
def _survey(one: Typed) -> Survey:
    """Find one point's corners and its largest factor. Refuse a factor that cannot be used."""
    end = float(one.last_time)
    found = breaks(one.formula.tree, one._values, end)
    found = _apart(np.append(tidied(found, found, ROUNDING), end))
    middles = found - np.diff(found, prepend=0) / 2
    just_after = found[:-1] * (1 + 1e-9)
    times = _apart(np.concatenate([end * FIRST_GRID, found, just_after, middles]))
    factors = one.factor(times)
    is_refused = ~((factors >= 0) & (factors <= LARGEST_FACTOR))
    if is_refused.any():
        first = is_refused.argmax()
        fault = "negative" if -math.inf < factors[first] < 0 else "not finite"
        reason = f"{one.formula} is {fault} at t = {times[first]:.6g}; bound it with max or min"
        raise InputError(reason, "schedule")
    slopes = np.sign(np.diff(factors))
    turns = times[1:-1][slopes[:-1] * slopes[1:] < 0]
    return Survey(tuple(_apart(np.append(found, turns)).tolist()), float(factors.max()))


def _apart(times: Array) -> Array:
    """Sort the times. Of those that differ only by rounding, keep the last."""
    times = np.sort(times)
    return np.asarray(times[np.diff(times, append=math.inf) > 2 * ROUNDING * times])


CONSTANT = Schedule()
