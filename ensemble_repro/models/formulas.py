"""Working out what a user typed as a formula, as in dt: t/K. A "tuned" number awaits a search."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.columns import column, object_array
from ensemble_repro.kinds.formula import Formula, formulas_in, in_order, names_in, numbers_of
from ensemble_repro.kinds.numeric import Array, tidied
from ensemble_repro.kinds.rounding import SAME_NUMBER
from ensemble_repro.kinds.typed import Number
from ensemble_repro.models.points import Point, Points


def has_formula(value: Any) -> bool:
    """Tell whether a value or a column has a formula that stands for a number."""
    return any(formula.kind for formula in formulas_in(value))


def evaluated(typed: Points) -> Points:
    """Work out the formulas in the columns, and keep what was typed beside the values.

    A formula that needs a tuned number stays as it is, until the search has found that.
    """
    formulas = {name: value for name, value in typed.items() if has_formula(value)}
    if not formulas:
        return replace(typed, formulas={})
    swept = [name for name, value in formulas.items() if isinstance(value, np.ndarray)]
    partly_tuned = [name for name in typed.tuned_names if not typed.is_tuned(name).all()]
    if swept or partly_tuned:  # the points differ in their formulas, or in what they tune
        values = _resolved_in_groups(typed, list(formulas), swept)
        return replace(typed.with_columns(**values), formulas=formulas)
    points = replace(typed, formulas=formulas)
    unknown = set(typed.tuned_names)  # until the search is done
    for name in in_order(formulas):
        lacking = sorted(unknown.intersection(names_in(formulas[name])))
        if not lacking:
            points = points.with_columns(**{name: value_at(name, formulas[name], points)})
        elif name in typed.tuned_names:
            raise InputError(f"its range depends on {lacking[0]}, which is tuned; use others", name)
        elif any(each.kind and each.kind.whole for each in formulas_in(formulas[name])):
            raise InputError(f"is a count, so it cannot follow {lacking[0]}, which is tuned", name)
        else:
            unknown.add(name)
    return points


def _resolved_in_groups(typed: Points, names: list[str], swept: list[str]) -> dict[str, Array]:
    """Work out the columns `names`, for one group of points with the same formulas at a time."""
    keys = [object_array([each if has_formula(each) else None for each in typed[n]]) for n in swept]
    keys += [typed.is_tuned(name) for name in typed.tuned_names]
    found = {name: np.empty(typed.size, dtype=object) for name in names}
    for rows, group in typed.groupby(keys):
        shared = {name: group[name][0] for name in swept if has_formula(group[name][0])}
        points = evaluated(group.with_columns(**shared))
        for name in names:
            found[name][rows] = points.array(name)
    return {name: column(values.tolist()) for name, values in found.items()}


def value_at(name: str, typed: Any, points: Points) -> Any:
    """Work out the formulas in one value of a parameter, and refuse numbers that it cannot take."""
    return filled_in(typed, lambda formula: _checked_number(name, formula, points), points.size)


def filled_in(typed: Any, evaluate: Callable[[Formula], Any], size: int) -> Any:
    """Replace each formula in a value by its number: [1, 2*t] → [1, 4], or a column of lists."""
    if not has_formula(typed):
        return typed
    if isinstance(typed, Formula):
        return evaluate(typed)
    # What is left is a list, or a mapping such as {ema: …}. Each entry becomes a column of a table.
    entries = dict(enumerate(typed)) if isinstance(typed, tuple) else typed.given()
    table = Points({str(key): filled_in(entries[key], evaluate, size) for key in entries}, size)

    def assembled(row: Point) -> Any:
        return tuple(row.values()) if isinstance(typed, tuple) else replace(typed, **row)

    if not any(isinstance(each, np.ndarray) for each in table.values()):
        return assembled(table)
    first_rows, index_of_row = table.combinations(table.keys())
    distinct_values = object_array([assembled(row) for row in table.take(first_rows).rows()])
    return distinct_values[index_of_row]


@np.errstate(invalid="ignore")
def tidy_value(formula: Formula, numbers: Mapping[str, Array]) -> Array:
    """Evaluate a parameter's formula, so that 0.7**2 is 0.49 and 0.3/0.1 is whole."""
    value = formula.value(numbers)
    is_whole = formula.kind is not None and formula.kind.whole
    # A count must come out whole, so it may move further than the last digit.
    tolerance = SAME_NUMBER if is_whole else 1e-15
    return tidied(value, abs(value), tolerance)


def _checked_number(key: str, formula: Formula, points: Points) -> Any:
    """Evaluate the formula of the parameter `key`, and refuse a result that it cannot take."""
    kind = formula.kind or Number()
    numbers = {name: numbers_of(name, points, key) for name in formula.names}
    try:
        formula.value(numbers, overflow="raise")
    except FloatingPointError:
        raise InputError(f"{formula} overflows; give smaller numbers", key) from None
    values = tidy_value(formula, numbers)
    is_allowed = np.atleast_1d(kind.allows(values))
    if not is_allowed.all():
        row = int(is_allowed.argmin())  # the first that is not allowed
        varied = [name for name, each in points.items() if isinstance(each, np.ndarray)]
        place = replace(points, swept=()).place(row, also=[*formula.names, *varied])
        where = f" at {place}" if place else ""
        fix = "use round(), or change the formula" if kind.whole else "change the formula"
        reason = f"{formula} is {values.flat[row]:.10g}{where}, but must be {kind}; {fix}"
        raise InputError(reason, key)
    for name in numbers.keys() - {"N"}:
        if np.any((values == 0) & np.isinf(numbers[name])):
            raise InputError(
                f"{formula} is 0 at {name}=inf, which need not give the limit of large {name}; "
                "use a finite value or, to spread brothers over a fixed time, t_end in place of dt",
                key,
            )
    return values if values.ndim else kind.read(values.item())
