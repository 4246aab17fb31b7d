"""Putting in numbers for formulas, such as dt: t/K. A "tuned" parameter is left to a search."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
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
from ensemble_repro.models.points import Points

LAST_DIGIT = 1e-15  # of a float, as a share of it
TRIAL_RATE = 1e-7  # too low to be refused for its size


def has_formula(value: Any) -> bool:
    """Tell whether a value or a column has a formula that stands for a number."""
    return any(formula.kind for formula in formulas_in(value))  # a rule's or schedule's has no kind


def evaluated(points: Points) -> Points:
    """Work out the formulas in the columns, and keep what was typed beside the values."""
    formulas = {name: value for name, value in points.items() if has_formula(value)}
    groups = list(_alike_in_formulas(points, formulas))
    if len(groups) == 1:  # all the rows have the same formulas, so there is nothing to merge
        return replace(_evaluated_alike(points, formulas), formulas=formulas)
    found = {name: np.empty(points.size, dtype=object) for name in formulas}
    for rows, group in groups:
        with_numbers = _evaluated_alike(group, formulas)
        for name in formulas:
            found[name][rows] = with_numbers.array(name)
    columns = {name: column(values.tolist()) for name, values in found.items()}
    return replace(points.with_columns(**columns), formulas=formulas)


def _alike_in_formulas(points: Points, names: Iterable[str]) -> Iterator[tuple[Array, Points]]:
    """Group the points that have the same formulas, and tune the same names."""
    keys = [points.is_tuned(name) for name in points.tuned_names]
    for name in names:  # all plain numbers get the key "", so [1, 2, t/2] makes two groups
        keys.append(mapped(lambda each: each if has_formula(each) else "", points.array(name)))
    return points.groupby(keys)


def _evaluated_alike(points: Points, names: Iterable[str]) -> Points:
    """Work out formulas that all the points share. One that needs a tuned number stays as it is."""
    typed = {name: points[name][0] if name in points.varying else points[name] for name in names}
    formulas = {name: value for name, value in typed.items() if has_formula(value)}
    unknown = set(points.tuned_names)  # the names that have no number until the search is done
    for name in in_order(formulas):  # each comes after those that it uses
        lacking = [each for each in names_in(formulas[name]) if each in unknown]
        if not lacking:
            points = points.with_columns(**{name: value_at(name, formulas[name], points)})
        elif isinstance(formulas[name], Tuned):
            raise InputError(f"its range depends on {lacking[0]}, which is tuned; use others", name)
        elif any(map(_gives_count, formulas_in(formulas[name]))):
            raise InputError(f"is a count, so it cannot follow {lacking[0]}, which is tuned", name)
        else:
            unknown.add(name)
    return points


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
    if isinstance(typed, tuple):
        return _for_each_row(lambda *row: row, [filled_in(each, evaluate) for each in typed])
    entries = [filled_in(each, evaluate) for each in typed.given().values()]
    return _for_each_row(type(typed), entries)  # a mapping of the same class


def _for_each_row(make: Callable[..., Any], entries: list[Any]) -> Any:
    """Call make(*entries) or, if any entry is a column, make a column with a call for each row."""
    if not any(isinstance(each, np.ndarray) for each in entries):
        return make(*entries)
    columns = [each.tolist() if isinstance(each, np.ndarray) else repeat(each) for each in entries]
    make_once = cache(make)  # equal rows then share one object, which saves memory
    return object_array([make_once(*row) for row in zip(*columns, strict=False)])


def _gives_count(formula: Formula) -> bool:
    return formula.kind is not None and formula.kind.whole  # its result must be a whole number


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
    kind = formula.kind or Number()  # the numbers that the parameter allows
    numbers = {name: numbers_of(name, points, key) for name in formula.names}
    with under_key(key):
        values = tidy_value(formula, numbers)
        if not (is_allowed := kind.allows(np.atleast_1d(values))).all():
            row = int(is_allowed.argmin())  # the first that is not
            place = points.place(row, also=[*formula.names, *points.varying])
            found = f"{np.ravel(values)[row]:.10g}" + (f" at {place}" if place else "")
            fix = "use round(), or change the formula" if kind.whole else "change the formula"
            raise InputError(f"{formula} is {found}, but must be {kind}; {fix}")
        _refuse_zero_at_infinity(formula, numbers, values)
    return values if np.ndim(values) else kind.read(values)  # which makes a count an int


def _refuse_zero_at_infinity(formula: Formula, numbers: Mapping[str, Array], values: Real) -> None:
    """Refuse a formula that is 0 where a name other than N is inf, as dt = 4/K is at K = inf."""
    for name, used in numbers.items():
        if name != "N" and np.any((values == 0) & np.isinf(used)):
            reason = f"{formula} is 0 at {name}=inf, which need not give the limit of large {name}"
            fix = "use a finite value or, to spread brothers over a given time, t_end instead of dt"
            raise InputError(f"{reason}; {fix}")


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
    """Pick a placeholder for a tuned value: a low rate for `optimal`, or its range's middle."""
    if not isinstance(value, Tuned):
        return TRIAL_RATE if value == "optimal" else value
    low, high = value.optimal
    if low >= high:
        reason = f"the range from {low:g} to {high:g} is empty; give the lower end first"
        raise InputError(reason, name)
    return math.sqrt(low * high) if low > 0 else (low + high) / 2  # on a log scale if possible
