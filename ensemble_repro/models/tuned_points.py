"""Points at which some numbers are left to a search, and the same points with numbers put in."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.kinds.tuned import Tuned
from ensemble_repro.models.formulas import evaluated
from ensemble_repro.models.points import Points

# A rate that is too low to be refused for its size.
TRIAL_RATE = 1e-7


def alike_in_tuning(points: Points) -> Iterator[tuple[Array, Points]]:
    """Group the points by which names they tune, and by which of those have a range."""
    names = points.tuned_names
    is_tuned = [points.is_tuned(name) for name in names]
    has_range = [np.array([isinstance(each, Tuned) for each in points.array(n)]) for n in names]
    return points.groupby([*is_tuned, *has_range])


def with_tuned(points: Points, numbers: Mapping[str, Real]) -> Points:
    """Put in numbers for tuned names, and work out the formulas that were waiting for them."""
    formulas = {name: each for name, each in points.formulas.items() if name not in numbers}
    return replace(evaluated(points.with_columns(**numbers)), formulas=formulas)


def with_trial_numbers(points: Points) -> Points:
    """Give each tuned parameter a trial number, so that points can be checked before a search."""
    if not points.tuned_names:
        return points
    numbers = {name: points.numbers(name).copy() for name in points.tuned_names}
    for rows, alike in alike_in_tuning(points):
        if len(alike.tuned_names) > 2:
            first, second, third = alike.tuned_names[:3]
            reason = f"cannot be tuned beside {first} and {second}; give one of the three a number"
            raise InputError(reason, third)
        for name in alike.tuned_names:
            ends = range_of(alike, name)  # None only for `eta: optimal`
            numbers[name][rows] = _middle(*ends) if ends else TRIAL_RATE
    return with_tuned(points, numbers)


def range_of(points: Points, name: str) -> tuple[Array, Array] | None:
    """Return the ends of each point's range, or None for `eta: optimal`, which has none."""
    tuned = points.array(name)
    if not isinstance(tuned[0], Tuned):
        return None
    low, high = np.array([each.optimal for each in tuned], dtype=float).T
    if np.any(low >= high):
        row = int(np.argmax(low >= high))
        reason = f"the range from {low[row]:g} to {high[row]:g} is empty; give the lower end first"
        raise InputError(reason, name)
    return low, high


def _middle(low: Array, high: Array) -> Array:
    return np.where(
        low > 0, np.sqrt(abs(low * high)), (low + high) / 2
    )  # on a log scale if low > 0
