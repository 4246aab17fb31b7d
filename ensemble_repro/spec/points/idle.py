"""Finding what is "idle": a parameter or a sweep that the user gave, but that changes nothing.

Brothers are the snapshots of one student, which a time-domain ensemble averages. A table has a row
for each point, and `model.ensembles` splits it into (row numbers, those rows' learning set-up).
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from ensemble_repro.kinds.formula import formulas_in, names_in
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.rounding import SAME_NUMBER
from ensemble_repro.learning.brothers import Brothers
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.models import Model, Points
from ensemble_repro.models.points import joined
from ensemble_repro.models.timing import latest_parameter
from ensemble_repro.spec.defined_observables import Observables
from ensemble_repro.spec.values import as_tuple

NO_EFFECT = "has no effect at any point"
_are_same = partial(np.isclose, rtol=SAME_NUMBER, atol=0, equal_nan=True)


def idle_parameters(
    observables: Observables, given: Sequence[Mapping[str, Any]], tables: Collection[Points]
) -> dict[str, str]:
    """Return {name: warning} for each `given` parameter or user's variable that changes nothing."""
    model = observables.model
    typed = [pair for section in given for pair in section.items()]  # of (name, value)
    variables = {each.name: each.default for each in model.parameter_list if each.is_variable}
    in_formulas = _names_used(observables, [*typed, *variables.items()])
    unused = [name for name in variables if name not in in_formulas]
    warnings = dict.fromkeys(unused, f"{NO_EFFECT}: no formula uses it")
    for name, value in sorted(typed, key=lambda pair: pair[0]):
        entries = value.flat if isinstance(value, np.ndarray) else as_tuple(value)
        is_default = all(each == model.parameters[name].default for each in entries)
        if not is_default and (reason := _why_idle(model, name, tables, name in in_formulas)):
            warnings[name] = reason
    return warnings | _warning_of_no_steps(model, tables)


def _why_idle(model: Model, name: str, tables: Collection[Points], is_in_formula: bool) -> str:
    """Say why a parameter has no effect at any point, or return "" if it has one."""
    parameter = model.parameters[name]
    if parameter.counts == "brothers":  # it is the number of brothers
        return _why_no_average(model, tables, is_in_formula)
    idle = parameter.idle  # None, or a test of `where` it has no effect, with the `reason`
    having_it = [points for points in tables if name in points]
    if not (idle and having_it) or is_in_formula:
        return ""
    # The test may hold only if a second parameter is given, which `idle.beside` then names.
    # For example, a single brother ignores t only if t_end is given.
    if idle.beside and not all(idle.beside in points for points in having_it):
        return ""
    ensembles = (ensemble for points in having_it for _, ensemble in model.ensembles(points))
    is_idle = all(np.all(idle.where(each)) for each in ensembles)
    return f"{NO_EFFECT}: {idle.reason}" if is_idle else ""


def _names_used(observables: Observables, typed: Iterable[tuple[str, Any]]) -> set[str]:
    """Collect the names that formulas use, in the definitions and in these (name, value) pairs."""
    used: set[str] = set()
    for formula in observables.defined.values():
        in_calls = [value for call in formula.calls.values() for value in call.changes.values()]
        used.update(names_in((formula, *in_calls)))  # a call is a term such as eps_g(t=2*t)
    for name, value in typed:
        # A rule or a schedule has arguments of its own: a schedule's t is not the parameter t.
        own = observables.model.parameters[name].formula_arguments
        for formula in formulas_in(value):
            gives_a_number = formula.kind is not None  # if so, all its names are parameters
            used.update(each for each in formula.names if gives_a_number or each not in own)
    return used


def _warning_of_no_steps(model: Model, tables: Iterable[Points]) -> dict[str, str]:
    """Warn, as {parameter: text}, of the first point whose time t > 0 rounds to 0 steps."""
    for points in tables:
        for rows, ensemble in model.ensembles(points):
            if np.isfinite(ensemble.N).all() and ensemble.takes_no_step.any():
                name = latest_parameter(points, ensemble.brothers)
                place = points.place(rows[ensemble.takes_no_step.argmax()], [name, "N", "batch"])
                fix = "raise the time or N" + (", or lower batch" if "batch" in points else "")
                return {name: f"rounds to no step at {place}, so nothing is learnt; {fix}"}
    return {}


def _averaging_ensembles(model: Model, tables: Iterable[Points]) -> list[Ensemble]:
    ensembles = (ensemble for points in tables for _, ensemble in model.ensembles(points))
    return [each for each in ensembles if each.brothers.count > 1]


def _why_no_average(model: Model, tables: Collection[Points], formula_uses_count: bool) -> str:
    """Say why no point gains from having several brothers, or return "" if some point does."""
    ensembles = _averaging_ensembles(model, tables)
    all_at_one_time = not any(np.any(each.brothers.span) for each in ensembles)
    if ensembles and all_at_one_time and not formula_uses_count:
        has_noise = any(e.averaging == "outputs" and np.any(e.student_noise) for e in ensembles)
        effect = "averages only noise" if has_noise else NO_EFFECT
        return f"{effect}: all the brothers are taken at one time; give dt or t_end"
    if ensembles and all(_one_has_all_weight(each.brothers) for each in ensembles):
        return "averages nothing, since one brother has all the weight; give other weights"
    return vanishing_average(model, tables)


def _one_has_all_weight(brothers: Brothers) -> bool:
    if isinstance(brothers.weighting, tuple):  # a list with a weight for each brother
        return bool(np.count_nonzero(brothers.weighting) == 1)
    return not np.any(brothers.ratio)  # a ratio of 0 between weights leaves only the last one


def vanishing_average(model: Model, tables: Iterable[Points]) -> str:
    """Return a warning if decaying weights, as in {ema: 0.9}, average nothing, or else "".

    That is so if infinitely many brothers fill a finite time, since 0.9^k then dies out at once. A
    finite N (`averages_steps`) has just one brother a step. The caller adds the warning's subject.
    """
    brothers = [e.brothers for e in _averaging_ensembles(model, tables) if not e.averages_steps]
    decaying = [each for each in brothers if np.any(each.ratio < 1)]  # the ratio is the 0.9
    # Only infinitely many brothers have a `window`, which is the time that they fill.
    if decaying and all(each.window is not None and np.all(each.window > 0) for each in decaying):
        effect = "leaves all the weight at t_end, and nothing is averaged over time"
        return f"is infinite, so a decay for each brother {effect}; give ema_time instead"
    return ""


def idle_sweeps(
    model: Model, tables: Sequence[Points], values: Sequence[Array], is_simulated: bool
) -> dict[str, str]:
    """Return {name: warning} for each swept parameter along which no observable changes."""
    # `values` has an array for each observable, with an entry for each row of the tables in turn.
    points = joined([each.with_columns(**each.formulas) for each in tables])  # as they were typed
    fix = "sweep another parameter, or show an observable that depends on this one"
    warnings = {}
    for name in points.swept:
        # Runs may be meant to show that N, or a choice such as `inputs`, changes nothing.
        is_intended = is_simulated and (name == "N" or not model.parameters[name].number)
        if not is_intended and _is_constant_along(name, points, values):
            warnings[name] = f"changes nothing: the theory is the same for all its values; {fix}"
    return warnings


def _is_constant_along(name: str, points: Points, values: Sequence[Array]) -> bool:
    """Tell whether the values are equal in each group of points that differ only in `name`."""
    others = [each for each in points.swept if each != name]
    # Grouping all the points is slow, so first compare the last point with the first of its group.
    in_last_group = np.ones(points.size, dtype=bool)
    for column in map(points.array, others):
        in_last_group &= column == column[-1:]
    its_first_row = np.flatnonzero(in_last_group)[:1]
    if not all(_are_same(each[its_first_row], each[-1]).all() for each in values):
        return False
    first_rows, group_of_row = points.combinations(others)
    is_constant = all(_are_same(each, each[first_rows[group_of_row]]).all() for each in values)
    # If a group lacks some values of `name`, another parameter moves with it and may cancel it.
    count = points.count_distinct([name])
    is_swept_alone = count > 1 and np.bincount(group_of_row).min() >= count
    return bool(is_constant and is_swept_alone and not np.isnan(values).all())
