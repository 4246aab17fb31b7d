"""Finding what is "idle": a parameter or a sweep that the user gave, but that changes nothing."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from ensemble_repro.kinds.formula import formulas_in, names_in
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.rounding import SAME_NUMBER
from ensemble_repro.learning.brothers import Brothers
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.models import Model, Points
from ensemble_repro.models.timing import latest_parameter
from ensemble_repro.spec.defined_observables import Observables
from ensemble_repro.spec.points.sweeps import axis_values, curves_of
from ensemble_repro.spec.spec import Spec
from ensemble_repro.spec.values import as_tuple

NO_EFFECT = "has no effect at any point"


def idle_parameters(
    observables: Observables, given: Sequence[Mapping[str, Any]], tables: Collection[Points]
) -> dict[str, str]:
    """Map each `given` parameter or variable that can change nothing to a warning."""
    model = observables.model
    typed = [item for each in given for item in each.items()]
    variables = {each.name: each.default for each in model.parameter_list if each.is_variable}
    used = _names_used([*observables.defined.values(), *variables.values()])
    for name, value in typed:
        for formula in formulas_in(value):
            # A rule or a schedule has arguments of its own: a schedule's t is not the parameter t.
            arguments = () if formula.kind else model.parameters[name].formula_arguments
            used |= set(formula.names).difference(arguments)
    warnings = {name: f"{NO_EFFECT}: no formula uses it" for name in variables if name not in used}
    non_default = {name for name, value in typed if not _is_default(model, name, value)}
    for name in sorted(non_default - used):
        if idle := model.parameters[name].idle:
            with_name = [points for points in tables if name in points]
            if with_name and all(model.is_idle(name, points) for points in with_name):
                warnings[name] = f"{NO_EFFECT}: {idle.reason}"
    for name in non_default:
        counts_brothers = model.parameters[name].counts == "brothers"
        if counts_brothers and (reason := _missing_average(model, name, tables, name in used)):
            warnings[name] = reason
    return warnings | _stepless_times(model, tables)


def _stepless_times(model: Model, tables: Iterable[Points]) -> dict[str, str]:
    """Warn, as {parameter: text}, of the first point whose time t > 0 rounds to 0 steps."""
    for points in tables:
        for rows, ensemble in model.ensembles(points):
            if not np.isfinite(ensemble.N).all():
                continue
            stepless = np.flatnonzero(ensemble.takes_no_step)
            if len(stepless):
                name = latest_parameter(points, ensemble.brothers)
                place = points.place(rows[stepless[0]], also=[name, "N", "batch"])
                fix = "raise the time or N" + (", or lower batch" if "batch" in points else "")
                return {name: f"rounds to no step at {place}, so nothing is learnt; {fix}"}
    return {}


def _names_used(values: Iterable[Any]) -> set[str]:
    """Collect the names in these values' formulas, also inside terms such as eps_g(t=2*tau)."""
    formulas = formulas_in(tuple(values))
    calls = [call for formula in formulas for call in formula.calls.values()]
    arguments = [value for call in calls for value in call.changes.values()]
    return set(names_in((*formulas, *arguments)))


def _is_default(model: Model, name: str, value: Any) -> bool:
    default = model.parameters[name].default
    if isinstance(value, np.ndarray):  # NumPy would compare each entry with None by itself
        return default is not None and bool(np.all(value == default))
    return all(each == default for each in as_tuple(value))


def _missing_average(model: Model, count: str, tables: Collection[Points], is_used: bool) -> str:
    """Return a warning if using several brothers averages nothing at any point, or else "".

    `count` names the parameter that counts them, and `is_used` tells whether a formula reads it.
    """
    ensembles = (ensemble for points in tables for _, ensemble in model.ensembles(points))
    with_several = [each for each in ensembles if each.brothers.count > 1]
    if not with_several:
        return ""
    if not is_used and not any(np.any(each.brothers.span) for each in with_several):
        effect = "averages only noise" if any(map(_averages_noise, with_several)) else NO_EFFECT
        return f"{effect}: all the brothers are taken at one time; give dt or t_end"
    if all(_weigh_only_one(each.brothers) for each in with_several):
        return "averages nothing, since one brother has all the weight; give other weights"
    if all(np.isfinite(points.get(count, 1)).all() for points in tables):
        return ""
    return vanishing_average(with_several)


def vanishing_average(ensembles: Iterable[Ensemble]) -> str:
    """Return a warning if infinitely many brothers each decay by a fixed ratio, or else no text."""
    continuous = (each.brothers for each in ensembles if not each.averages_steps)
    decaying = [each for each in continuous if np.any(each.ratio < 1)]
    if decaying and all(each.window is not None and np.all(each.window > 0) for each in decaying):
        return (
            "is infinite, so a decay for each brother leaves all the weight at t_end, and nothing "
            "is averaged over time; give ema_time in place of {ema: …}"
        )
    return ""


def _averages_noise(ensemble: Ensemble) -> bool:
    return ensemble.averaging == "outputs" and bool(np.any(ensemble.student_noise))


def _weigh_only_one(brothers: Brothers) -> bool:
    if isinstance(brothers.weighting, tuple):  # a weight for each
        return bool(np.count_nonzero(brothers.weighting) == 1)
    return not np.any(brothers.ratio)  # of each weight to the next


def idle_sweeps(
    model: Model, axes: Sequence[Collection[str]], values: Sequence[Array], is_simulated: bool
) -> Iterator[tuple[str, str]]:
    """Yield each swept name along which no observable changes, with what to tell the user.

    `values` has an array for each observable. The names in axes[i] vary along its axis i.
    """
    fix = "sweep another parameter, or show an observable that depends on this one"
    for axis, names in enumerate(axes):
        is_constant = all(each.shape[axis] > 1 and _is_constant(each, axis) for each in values)
        if not is_constant or all(np.isnan(each).all() for each in values):
            continue
        for name in names:
            # Runs may be meant to show that N, or a choice such as `inputs`, changes nothing.
            is_intended = is_simulated and (name == "N" or not model.parameters[name].number)
            if not is_intended:
                yield name, f"changes nothing: the theory is the same for all its values; {fix}"


def idle_curves(spec: Spec, theory: Sequence[Mapping[str, Array]]) -> Iterator[tuple[str, str]]:
    """Yield (name, warning) for each sweep of a spec along which the theory does not change."""
    curves = curves_of(spec)
    # The theory is reshaped to have a dimension for each sweep: first the curves', then the axes'.
    if spec.crossed:
        names = [[name] for name in spec.crossed]
        shape = [len({curve.settings[name] for curve in curves}) for name in spec.crossed]
    else:
        names, shape = [list(spec.curves)], [len(curves)]
    names += [[name] for name in (*spec.x, *spec.y)]
    point_count = len(theory[0][spec.observables[0]])
    axis_lengths = (
        [len(each) for each in axis_values(spec).values()] if spec.is_heat_map else [point_count]
    )
    if point_count < math.prod(axis_lengths):  # a corner of the map is blank
        return
    shape += axis_lengths
    values = [np.reshape([each[name] for each in theory], shape) for name in spec.observables]
    yield from idle_sweeps(spec.model, names, values, is_simulated=bool(spec.simulation))


def _is_constant(values: Array, axis: int) -> bool:
    first, last = values.take([0], axis), values.take([-1], axis)
    equals_first = partial(np.allclose, b=first, rtol=SAME_NUMBER, atol=0, equal_nan=True)
    return equals_first(last) and equals_first(values)  # the quick test settles most cases
