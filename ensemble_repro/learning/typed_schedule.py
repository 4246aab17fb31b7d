"""A schedule that a user has typed as a formula. See docs/theory.md, "A schedule's corners".

The formula gives the factor on η. A mark is a discrete fact about a part of it, such as its sign or
which side of a comparison is larger. A break is a time at which a mark changes, so that the factor
may jump or bend. The corners are the breaks, and the turns between rising and falling.
"""

import ast
import math
import sys
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, combinations
from typing import Any, NamedTuple

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.formula import FUNCTIONS, OPERATORS, Formula
from ensemble_repro.kinds.numeric import Array, Real, tidied
from ensemble_repro.learning import batches
from ensemble_repro.learning.rules.from_formula import as_function
from ensemble_repro.learning.schedules import Schedule

# Times that differ by less than this share, and factors this near to 0, differ only by rounding.
ROUNDING = 1e-13
LARGEST_FACTOR = 1e12  # a factor beyond this is taken for a pole, which floats seldom hit exactly
MOST_BREAKS = 10 * limits.KNOTS
# Where a function jumps, peaks or has a pole: at the multiples of this in its argument.
SPACINGS = {"floor": 1, "ceil": 1, "round": 0.5} | dict.fromkeys(("sin", "cos", "tan"), math.pi / 2)
# The search for breaks starts from these shares of the whole time. It then cuts each stretch that
# has one into 64 parts, nine times over, which reaches the last digit.
FIRST_GRID = np.union1d(np.linspace(0, 1, 513), np.geomspace(1e-12, 1, 256))
FINER_GRID, REFINEMENTS = np.linspace(0, 1, 65), 9

# Makes a formula's tree a function of plain numbers, which is much quicker than one of arrays.
_cached_as_function = lru_cache(256)(as_function)


class Survey(NamedTuple):
    corners: tuple[float, ...]  # where one point's formula breaks or turns, and its last time
    largest: float


@dataclass(frozen=True)
class Typed(Schedule):
    """A formula of the running time t. After `last_time`, the factor stays level."""

    formula: Formula
    names: tuple[str, ...]  # of the parameters and variables in it
    constants: batches.Numbers  # their values
    last_time: Real

    def values_at(self, t: Array) -> dict[str, Real]:
        return dict(zip(self.names, self.constants, strict=True), t=np.minimum(t, self.last_time))

    def factor(self, t: Array) -> Array:
        """Evaluate the formula at the times t, without letting rounding make it NaN or negative."""
        found = self.formula.value(self.values_at(t))
        if np.isnan(found).any():  # perhaps the root of a 0 that rounding has made negative
            found = self.formula.value(self.values_at(t), careful=True)  # cancelling sums give 0
            # A t_end of 0 makes t/t_end NaN, but has no step that could use it.
            found = np.where(np.isnan(found) & (self.last_time == 0), 0.0, found)
        found = np.where(abs(found) < ROUNDING, np.maximum(found, 0), found)  # −1e-16 is a 0
        return batches.per_point(found, np.shape(t))  # even if the formula has no t

    def piece(self, start: float) -> float | Callable[[float], float]:
        """Give the factor from `start` to the next corner: a number, or a function of t − start."""
        corners, constants = _survey(self).corners, self.constants
        passed = bisect_right(corners, start)  # how many corners lie at or before `start`
        if passed == len(corners):  # it is level after the last
            return float(self.factor(np.array(start)))
        # The formula's value at a corner may be that of the other side, so stay just inside.
        earliest = corners[passed - 1] * (1 + ROUNDING) if passed else sys.float_info.min
        latest = corners[passed] * (1 - ROUNDING)
        formula = _cached_as_function(self.formula.tree, self.names, arguments=("t", "constants"))

        def after(wait: float) -> float:
            t = min(max(start + wait, earliest), latest)
            try:
                return float(formula(t, constants))
            except (ArithmeticError, TypeError):  # Python refuses what NumPy makes inf or NaN
                return float(self.factor(np.array(t)))

        # Between two corners the factor only rises or only falls, so equal ends make it level.
        at_start, at_next_corner = after(0.0), after(corners[passed] - start)
        return at_start if at_start == at_next_corner else after

    def _surveys(self) -> list[Survey]:
        """Find the corners and the largest factor of each point's schedule."""
        rows, labels = batches.label_rows([*self.constants, self.last_time], batches.size_of(self))
        found = [_survey(batches.take(self, int(row))) for row in rows]  # once for equal points
        return [found[label] for label in labels]

    def check(self) -> None:
        self._surveys()  # which refuses a factor that is negative or not finite

    @property
    def corners(self) -> tuple[Real, ...]:
        return _survey(self).corners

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
    breaks = _sorted_apart(np.append(_breaks(one), one.last_time))
    times, factors = _checked_samples(one, breaks)
    slopes = np.sign(np.diff(factors))
    times, slopes = times[:-1][slopes != 0], slopes[slopes != 0]  # leave out level stretches
    turns = times[1:][slopes[1:] != slopes[:-1]]  # where the slope changes its sign
    return Survey(tuple(_sorted_apart(np.append(breaks, turns)).tolist()), float(factors.max()))


def _checked_samples(one: Typed, breaks: Array) -> tuple[Array, Array]:
    """Sample the factor on a grid, and at and between the breaks. Refuse an unusable value."""
    just_after, middles = breaks[:-1] * (1 + 1e-9), breaks - np.diff(breaks, prepend=0) / 2
    times = _sorted_apart(np.concatenate([one.last_time * FIRST_GRID, breaks, just_after, middles]))
    factors = one.factor(times)
    is_usable = (factors >= 0) & (factors <= LARGEST_FACTOR)
    if not is_usable.all():
        first = is_usable.argmin()
        fault = "negative" if -math.inf < factors[first] < 0 else "not finite"
        reason = f"{one.formula} is {fault} at t = {times[first]:.6g}; bound it with max or min"
        raise InputError(reason, "schedule")
    return times, factors


def _sorted_apart(times: Array) -> Array:
    """Sort the times. Of those that differ only by rounding, keep the last."""
    times = np.sort(times)
    return times[np.diff(times, append=math.inf) > 2 * ROUNDING * times]


@np.errstate(all="ignore")
def _breaks(one: Typed) -> Array:
    """Find the times at which any of the formula's marks changes.

    Each interval of a grid in which one changes gets a finer grid, again and again. That finds even
    a narrow pulse such as abs(t − 5) < 1e-6, since t − 5 changes sign at its centre.
    """
    times = one.last_time * FIRST_GRID[None]  # as [interval, time within it]
    for _ in range(REFINEMENTS):
        _, marks = _value_and_marks(one.formula.tree, one.values_at(times))
        has_break = np.zeros(times[:, 1:].shape, dtype=bool)
        for mark in marks:
            if np.ndim(mark) > 0:  # the others do not depend on t
                has_break |= mark[:, 1:] != mark[:, :-1]
        early, late = times[:, :-1][has_break], times[:, 1:][has_break]
        what = "jumps, bends and turns in a formula"
        limits.require(len(late), MOST_BREAKS, what, "use fewer, or a shorter time", "schedule")
        if not len(late):
            break
        times = early[:, None] + (late - early)[:, None] * FINER_GRID  # zoom in on each interval
    breaks = late[early > 0]  # a change right at t = 0 does not count
    return tidied(breaks, size=breaks, tolerance=ROUNDING)  # so that 2.9999999999999996 is 3


def _value_and_marks(node: ast.expr, values: dict[str, Real]) -> tuple[Any, list[Array]]:
    """Evaluate a tree, and list its marks. Those of min(t, 2) are t < 2 and min(t, 2) < 0."""
    match node:
        case ast.Name(variable):
            return values[variable], []
        case ast.Constant(number):
            return number, []
        case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
            name, function, parts = "", OPERATORS[type(operator)], [left, right]
        case ast.UnaryOp(sign, operand):
            name, function, parts = "", OPERATORS[type(sign)], [operand]
        case ast.Call(ast.Name(name), parts):
            function = FUNCTIONS[name]
    inputs, marks_by_part = zip(*(_value_and_marks(part, values) for part in parts), strict=True)
    value = function(*inputs)
    marks = [value < 0, *chain(*marks_by_part)]
    if isinstance(node, ast.Compare) or name in ("min", "max"):  # which input is the smaller
        marks += [one < other for one, other in combinations(inputs, 2)]
    if name in SPACINGS:  # floor, sin and the like: count the jumps, peaks or poles passed so far
        marks.append(np.nan_to_num(np.floor(inputs[0] / SPACINGS[name])))
    return value, marks
