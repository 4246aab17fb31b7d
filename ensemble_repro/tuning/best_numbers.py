"""The numbers of least ε_g, for the parameters that are `optimal` or `{optimal: [low, high]}`."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ensemble_repro.errors import InputError, PointError
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.learning.rules.from_formula import FormulaRule
from ensemble_repro.models import MODELS, Model, Parameter, Points
from ensemble_repro.models.tuned_points import range_of, with_tuned
from ensemble_repro.theories.chunks import overlap_table
from ensemble_repro.theories.selection import where_chosen
from ensemble_repro.tuning import scans
from ensemble_repro.tuning.search import Best, Search
from ensemble_repro.tuning.weights import weights_of

# About how many values a search tries for each name.
TRIALS = 25
# Errors this close count as equal. A typed rule's theory has fewer digits.
TIE, FORMULA_TIE = 1e-9, 1e-6
ROUGH_TOLERANCE = 1e-5
# So few steps are cheap to follow, and their error can have several narrow valleys.
FEW_STEPS = 100


@dataclass(frozen=True)
class Untuned:
    """A batch of points that tune the same names, in a form that can be sent to a worker."""

    model: str
    names: tuple[str, ...]
    columns: batches.Numbers


def best_numbers(untuned: Untuned, size: int) -> Array:
    """Rebuild the model and points, and find each tuned name's best value, as [name, point]."""
    model = MODELS[untuned.model]
    variables = (name for name in untuned.names if name not in model.parameters)  # the user's own
    model = model.with_parameters(*(Parameter(name, "", "", None) for name in variables))
    points = Points(dict(zip(untuned.names, untuned.columns, strict=True)), size)
    found = []
    for name in points.tuned_names:
        best = _best(model, points)
        if np.isinf(best.errors).any():
            reason = "no value in its range is best, since the student diverges at all of them"
            raise PointError(reason, name, int(np.isinf(best.errors).argmax()))
        found.append(best.values)
        points = with_tuned(points, {name: best.values})
    return np.array(found)


def _best(model: Model, points: Points) -> Best:
    """Search for the first tuned parameter. Each trial takes the best value of any second one."""
    name, *others = points.tuned_names
    times, densities = np.empty(points.size), np.empty(points.size, dtype=int)
    is_network, has_formula, is_costly = False, False, False
    for rows, built in model.ensembles(points):
        ensemble, theory = where_chosen(built)
        times[rows] = np.minimum(ensemble.brothers.end, ensemble.schedule.end)
        densities[rows] = scans.COARSE if others else _density(ensemble, theory.is_closed_form)
        is_network |= ensemble.is_network
        has_formula |= isinstance(ensemble.rule, FormulaRule)
        is_costly |= not theory.is_closed_form

    def errors_at(rows: Array, values: Array, tolerance: float = 0.0) -> Array:
        trials = with_tuned(points.take(rows), {name: values})
        return _best(model, trials).errors if others else _errors(model, trials, tolerance)

    limits = range_of(points, name)  # None for `eta: optimal`, which has no range
    scan = scans.RangeScan(*limits, densities) if limits else scans.RateScan(times, densities)
    rough = partial(errors_at, tolerance=ROUGH_TOLERANCE) if is_costly and not others else None
    if is_network:
        _refuse_settled(np.isinf(times), name)
    best = Search(scan, errors_at, rough, FORMULA_TIE if has_formula else TIE).best()
    if is_network:
        _refuse_settled(best.errors < np.finfo(float).eps, name)
    return best


def _density(ensemble: Ensemble, is_closed_form: bool) -> Array | int:
    """Choose how finely to scan each point: the cheaper its theory, the finer."""
    if ensemble.spectra:
        has_few_steps = ensemble.brothers.end * ensemble.steps_per_time <= FEW_STEPS
        return np.where(has_few_steps, scans.FINEST, scans.COARSE)
    return scans.FINE if is_closed_form and not ensemble.brothers.is_optimal else scans.COARSE


def _refuse_settled(is_settled: Array, name: str) -> None:
    """Refuse the first point at which a committee's error no longer tells values apart."""
    if is_settled.any():
        raise PointError(
            "no value can be told best for a committee this late, when its error has settled or is "
            "too small to resolve; lower the time, or give a number",
            name,
            int(is_settled.argmax()),
        )


def _errors(model: Model, points: Points, tolerance: float) -> Array:
    """Compute twice ε_g at points that have all their numbers."""
    errors = np.empty(points.size)
    for rows, built in model.ensembles(points):
        ensemble, theory = where_chosen(replace(built, theory_tolerance=tolerance))
        ensemble.check()
        try:
            theory.check(ensemble)
        except InputError as error:  # the value is possible, but its error is not known
            raise PointError(error.reason, error.key, 0) from None
        errors[rows] = Overlaps(*overlap_table(ensemble, len(rows), weights_of)).error
    return errors
