"""How the learning rate changes: η(t) is `eta` times a schedule's factor."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array, Real


@dataclass(frozen=True)
class Schedule:
    """The constant one, and what the others say of themselves."""

    def factor(self, t: Array) -> Array:
        return np.ones_like(t)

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
        return max((np.max(corner) for corner in self.corners), default=1.0)

    @property
    def largest(self) -> float:
        return 1.0


@dataclass(frozen=True)
class Power(Schedule):
    tau: Real
    power: Real

    def factor(self, t: Array) -> Array:
        return np.asarray((1 + t / self.tau) ** -self.power)

    @property
    def time_scale(self) -> Real:
        return self.tau

    @property
    def fades(self) -> Array:
        return np.asarray((self.power > 0) & (self.power <= 1))


@dataclass(frozen=True)
class Linear(Schedule):
    tau: Real

    def factor(self, t: Array) -> Array:
        return np.asarray(np.maximum(1 - t / self.tau, 0))

    @property
    def corners(self) -> tuple[Real, ...]:
        return (self.tau,)

    @property
    def end(self) -> Real:
        return self.tau


@dataclass(frozen=True)
class Cosine(Linear):
    def factor(self, t: Array) -> Array:
        return np.asarray(np.sin(math.pi / 2 * super().factor(t)) ** 2)


@dataclass(frozen=True)
class Knots(Schedule):
    """Straight lines between (t, factor), level outside. Two knots at one time make a step."""

    knots: tuple[tuple[float, ...], ...]

    def __post_init__(self) -> None:
        if any(len(knot) != 2 for knot in self.knots):
            raise InputError("each knot needs the form [t, factor]", "schedule")
        if (np.diff(self._columns[0]) < 0).any():
            raise InputError("the knots must be in order of time, earliest first", "schedule")

    @cached_property
    def _columns(self) -> Array:
        return np.array(self.knots).T.copy()

    def factor(self, t: Array) -> Array:
        times, factors = self._columns
        return np.asarray(np.interp(t, times, factors))

    @property
    def corners(self) -> tuple[Real, ...]:
        return tuple(t for t, _ in self.knots)

    @property
    def end(self) -> Real:
        t, factor = self.knots[-1]
        return math.inf if factor else t

    @property
    def largest(self) -> float:
        return float(self._columns[1].max())


@dataclass(frozen=True)
class Optimal(Schedule):
    """w/(w + S) along dw/dt = −w²/(w + S), which makes S/w Wright's omega function."""

    distance: Real  # w at the start
    noise: Real  # S

    @np.errstate(all="ignore")
    def factor(self, t: Array) -> Array:
        from scipy.special import wrightomega

        start = np.where(self.noise == 0, 0.0, np.divide(self.noise, self.distance))
        return np.where(start == 0, 1.0, 1 / (1 + wrightomega(t + start + np.log(start))))

    @property
    def fades(self) -> Array:
        return np.asarray((self.noise > 0) & (self.distance > 0))


CONSTANT = Schedule()
