"""The numbers of least ε_g, for the parameters that are `optimal` or `{optimal: [low, high]}`."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ensemble_repro.errors import InputError, PointError, refuse_first, renumbering
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.tuned import Tuned
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.learning.rules.from_formula import FormulaRule
from ensemble_repro.models import MODELS, Model, Parameter, Points
from ensemble_repro.models.formulas import with_tuned
from ensemble_repro.theories.chunks import overlap_table
from ensemble_repro.theories.selection import at_theory_size, known_theory
from ensemble_repro.tuning import scans
from ensemble_repro.tuning.search import Best, Search
from ensemble_repro.tuning.weights import optimal_count, optimal_weights

TRIALS = 25  # about how many values a search tries for each name
# Errors this close count as equal. A typed rule's theory has fewer digits.
TIE, FORMULA_TIE = 1e-9, 1e-6
ROUGH_TOLERANCE = 1e-5
# The error can have narrow valleys up to so many steps, or 1/(1 − β) times as many with momentum.
FEW_STEPS = 100
TOO_LATE = (
    "no value can be told best for a committee this late, when its error has settled or is "
    "too small to resolve; lower the time, or give a number"
)


@dataclass(frozen=True)
class Untuned:
    """A batch of points that tune the same names, in a form that can be sent to a worker."""

    model: str
    tuned_names: tuple[str, ...]
    names: tuple[str, ...]  # of all the columns
    columns: batches.Numbers

    @staticmethod
    def of(model: Model, points: Points) -> "Untuned":
        """Pack the points, with their model's own parameters and the user's variables."""
        built_in = MODELS[model.name].parameters
        names = sorted(n for n in points if n in built_in or model.parameters[n].is_variable)
        columns = batches.Numbers(points[name] for name in names)
        return Untuned(model.name, points.tuned_names, tuple(names), columns)


def best_numbers(untuned: Untuned, size: int) -> Array:
    """Rebuild the model and points, and find each tuned name's best value, as [name, point]."""
    model = MODELS[untuned.model]
    variables = (name for name in untuned.names if name not in model.parameters)  # the user's own
    model = model.with_parameters(*(Parameter(name, symbol="", meaning="") for name in variables))
    points = Points(dict(zip(untuned.names, untuned.columns, strict=True)), size)
    found = []
    for name in points.tuned_names:
        best = _best(model, points)  # of the first name that is still to be tuned
        reason = "no value in its range is best, since the student diverges at all of them"
        refuse_first(np.isinf(best.errors), reason, name)
        found.append(best.values)
        points = with_tuned(points, {name: best.values})
    return np.array(found)


def is_cheap(ensemble: Ensemble) -> bool:
    """Tell whether an ensemble's theory is just formulas, with no integration and no fit."""
    return known_theory(ensemble).is_closed_form and not optimal_count(ensemble)


def _best(model: Model, points: Points) -> Best:
    """Search for the first tuned parameter, in groups of points that are scanned equally finely."""
    values, errors = np.empty(points.size), np.empty(points.size)
    for rows, built in model.ensembles(points):
        ensemble = at_theory_size(built)
        densities = batches.per_point(_density(ensemble, points), len(rows))  # how finely to scan
        for density in np.unique(densities).astype(int):
            in_group = densities == density
            group, part = rows[in_group], batches.take(ensemble, in_group)
            with renumbering(group):  # so that a refusal names the point's row in the whole batch
                values[group], errors[group] = _search(model, points.take(group), part, density)
    return Best(values, errors)


def _search(model: Model, points: Points, ensemble: Ensemble, density: int) -> Best:
    """Search for the first tuned parameter. Each trial takes the best value of any second one."""
    name, has_second = points.tuned_names[0], len(points.tuned_names) > 1

    def errors_at(rows: Array, values: Array, tolerance: float = 0.0) -> Array:
        trials = with_tuned(points.take(rows), {name: values})
        return _best(model, trials).errors if has_second else _errors(model, trials, tolerance)

    is_rough_quicker = not has_second and not known_theory(ensemble).is_closed_form
    rough_errors_at = partial(errors_at, tolerance=ROUGH_TOLERANCE) if is_rough_quicker else None
    tie = FORMULA_TIE if isinstance(ensemble.rule, FormulaRule) else TIE  # closer errors are equal
    times = batches.per_point(np.minimum(ensemble.brothers.end, ensemble.schedule.end), points.size)
    is_committee = ensemble.machine.is_network  # once its error has settled, no value is best
    refuse_first(is_committee & np.isinf(times), TOO_LATE, name)
    best = Search(_scan(points.array(name), times, density), errors_at, rough_errors_at, tie).best()
    refuse_first(is_committee & (best.errors < np.finfo(float).eps), TOO_LATE, name)
    return best


def _scan(typed: Array, learning_times: Array, density: int) -> scans.RangeScan | scans.RateScan:
    """Choose the values to scan, from what the user typed for the parameter at each point."""
    if not isinstance(typed[0], Tuned):  # a bare `optimal`, with no [low, high], is for a rate
        return scans.RateScan(learning_times, density)
    low, high = np.array([each.optimal for each in typed], dtype=float).T
    return scans.RangeScan(low, high, density)


def _density(ensemble: Ensemble, points: Points) -> Array | int:
    """Choose how finely to scan each point: finer if trials are cheap, or minima narrow."""
    if len(points.tuned_names) > 1:  # each trial is a whole search
        return scans.COARSE
    if ensemble.spectra:  # regression at a finite N, where few steps make narrow minima
        steps, beta = ensemble.brothers.end * ensemble.steps_per_time, ensemble.momentum
        fine_enough = np.where(beta > 0, scans.FINEST, scans.FINER)
        return np.where(steps * (1 - beta) <= FEW_STEPS, fine_enough, scans.COARSE)
    return scans.FINE if is_cheap(ensemble) else scans.COARSE


def _errors(model: Model, points: Points, tolerance: float) -> Array:
    """Compute twice ε_g at points that have all their numbers."""
    errors = np.empty(points.size)
    for rows, built in model.ensembles(points):
        ensemble = at_theory_size(replace(built, theory_tolerance=tolerance))
        ensemble.check()
        try:
            known_theory(ensemble).check(ensemble)
        except InputError as error:  # the value is possible, but its error is not known
            raise PointError(error.reason, error.key, row=0) from None
        table = overlap_table(ensemble, len(rows), optimal_weights(ensemble, len(rows)))
        errors[rows] = Overlaps(*table).error
    return errors
