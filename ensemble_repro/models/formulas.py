"""Putting in numbers for formulas, such as dt: t/K, and for what is "tuned": left to a search."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from itertools import repeat
from typing import Any

import numpy as np

from ensemble_repro.errors import InputError, under_key
from ensemble_repro.kinds.columns import column, mapped, object_array
from ensemble_repro.kinds.formula import Formula, formulas_in, in_order, names_in, numbers_of
from ensemble_repro.kinds.numeric import Array, Real, tidied
from ensemble_repro.kinds.rounding import SAME_NUMBER
from ensemble_repro.kinds.tuned import Tuned
from ensemble_repro.kinds.typed import Number
from ensemble_repro.models.points import Point, Points

LAST_DIGIT = 1e-15  # of a float, as a share of it
TRIAL_RATE = 1e-7  # too low to be refused for its size


def has_formula(value: Any) -> bool:
    """Tell whether a value or a column has a formula that stands for a number."""
    return any(formula.kind for formula in formulas_in(value))


def evaluated(points: Points) -> Points:
    """Work out the formulas in the columns, and keep what was typed beside the values."""
    formulas = {name: value for name, value in points.items() if has_formula(value)}
    if not formulas:
        return replace(points, formulas={})
    is_swept = any(isinstance(value, np.ndarray) for value in formulas.values())
    is_partly_tuned = any(not points.is_tuned(name).all() for name in points.tuned_names)
    evaluate = _evaluated_in_groups if is_swept or is_partly_tuned else _evaluated_alike
    return replace(evaluate(points, formulas), formulas=formulas)


def _evaluated_alike(points: Points, formulas: Point) -> Points:
    """Work out formulas that all the points share. One that needs a tuned number stays as it is."""
    tuned = points.tuned_names
    awaiting_search = set(tuned)
    for name in in_order(formulas):
        awaited = sorted(awaiting_search.intersection(names_in(formulas[name])))
        if not awaited:
            points = points.with_columns(**{name: value_at(name, formulas[name], points)})
        elif name in tuned:
            raise InputError(f"its range depends on {awaited[0]}, which is tuned; use others", name)
        elif any(_gives_count(formula) for formula in formulas_in(formulas[name])):
            raise InputError(f"is a count, so it cannot follow {awaited[0]}, which is tuned", name)
        else:
            awaiting_search.add(name)
    return points


def _evaluated_in_groups(points: Points, formulas: Point) -> Points:
    """Work out the formulas group by group. A group has the same ones, and tunes the same names."""
    keys = [points.is_tuned(name) for name in points.tuned_names]
    for value in formulas.values():
        if isinstance(value, np.ndarray):  # such as [1, 2, t/2], whose numbers can share a group
            keys.append(object_array([each if has_formula(each) else None for each in value]))
    found = {name: np.empty(points.size, dtype=object) for name in formulas}
    for rows, group in points.groupby(keys):
        [first_row] = group.take([0]).rows()
        shared = {name: first_row[name] for name in formulas if has_formula(first_row[name])}
        filled = _evaluated_alike(group, shared)
        for name in formulas:
            found[name][rows] = filled.array(name)
    return points.with_columns(**{name: column(values.tolist()) for name, values in found.items()})


def value_at(name: str, typed: Any, points: Points) -> Any:
    """Work out the formulas in one value of a parameter, and refuse numbers that it cannot take."""
    return filled_in(typed, lambda formula: _checked_number(name, formula, points))


def filled_in(typed: Any, evaluate: Callable[[Formula], Any]) -> Any:
    """Replace each formula in a list, or in a mapping such as {ema: …}, by its number.

    [1, 2*t] becomes [1, 4] if t is 2, and a column of such lists if t is a column.
    """
    if not has_formula(typed):
        return typed
    if isinstance(typed, Formula):
        return evaluate(typed)

    @cache  # equal rows share one object, which saves memory
    def like_typed(*entries: Any) -> Any:
        return entries if isinstance(typed, tuple) else type(typed)(*entries)

    typed_entries = typed if isinstance(typed, tuple) else typed.given().values()
    entries = [filled_in(each, evaluate) for each in typed_entries]
    if not any(isinstance(each, np.ndarray) for each in entries):
        return like_typed(*entries)
    columns = [each.tolist() if isinstance(each, np.ndarray) else repeat(each) for each in entries]
    return object_array(list(map(like_typed, *columns)))


def _gives_count(formula: Formula) -> bool:
    return formula.kind is not None and formula.kind.whole


def tidy_value(formula: Formula, numbers: Mapping[str, Array]) -> Any:
    """Evaluate a parameter's formula, so that 0.7**2 is 0.49, and 0.3/0.1 is whole for a count."""
    try:
        value = formula.value(numbers, careful=True)
    except FloatingPointError:
        raise InputError(f"{formula} overflows; give smaller numbers") from None
    tidy = tidied(value, abs(value), tolerance=SAME_NUMBER if _gives_count(formula) else LAST_DIGIT)
    return tidy if tidy.ndim else tidy.item()


def _checked_number(key: str, formula: Formula, points: Points) -> Any:
    """Evaluate the formula of the parameter `key`, and refuse a result that it cannot take."""
    kind = formula.kind or Number()
    numbers = {name: numbers_of(name, points, key) for name in formula.names}
    with under_key(key):
        values = tidy_value(formula, numbers)
    is_allowed = kind.allows(np.atleast_1d(values))
    if not is_allowed.all():
        row = int(is_allowed.argmin())  # the first that is not allowed
        varied = [name for name, each in points.items() if isinstance(each, np.ndarray)]
        place = points.place(row, also=[*formula.names, *varied])
        where = f" at {place}" if place else ""
        fix = "use round(), or change the formula" if kind.whole else "change the formula"
        reason = f"{formula} is {np.ravel(values)[row]:.10g}{where}, but must be {kind}; {fix}"
        raise InputError(reason, key)
    for name, used in numbers.items():
        # dt = 4/K is 0 at K = inf, and the brothers' span is lost. But 1/N is meant to vanish.
        if name != "N" and np.any((values == 0) & np.isinf(used)):
            reason = f"{formula} is 0 at {name}=inf, which need not give the limit of large {name}"
            fix = "use a finite value or, to spread brothers over a given time, t_end instead of dt"
            raise InputError(f"{reason}; {fix}", key)
    return values if np.ndim(values) else kind.read(values)  # which makes a count an int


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
    names = points.tuned_names
    if not names:
        return points
    tuned_at_each_point = np.count_nonzero([points.is_tuned(name) for name in names], axis=0)
    if np.any(tuned_at_each_point > 2):
        reason = f"cannot be tuned beside {names[0]} and {names[1]}; give one of the three a number"
        raise InputError(reason, names[2])
    numbers = {name: mapped(partial(_trial_number, name), points.array(name)) for name in names}
    return with_tuned(points, numbers)


def _trial_number(name: str, value: Any) -> Any:
    """Return a low rate for `optimal`, and a range's middle: on a log scale, if it is positive."""
    if not isinstance(value, Tuned):
        return TRIAL_RATE if value == "optimal" else value
    low, high = value.optimal
    if low >= high:
        reason = f"the range from {low:g} to {high:g} is empty; give the lower end first"
        raise InputError(reason, name)
    return math.sqrt(low * high) if low > 0 else (low + high) / 2


def range_of(points: Points, name: str) -> tuple[Array, Array] | None:
    """Return the ends of each point's range, or None for `eta: optimal`, which has none."""
    tuned = points.array(name)
    if not isinstance(tuned[0], Tuned):
        return None
    low, high = np.array([each.optimal for each in tuned], dtype=float).T
    return low, high
