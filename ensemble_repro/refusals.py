"""Refusing points that are impossible or too much work, before any of the theory is computed."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.tuned import Tuned
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.models import Model, Points
from ensemble_repro.models.formulas import has_formula
from ensemble_repro.models.tuned_points import with_trial_numbers
from ensemble_repro.theories.selection import theory_of, where_chosen
from ensemble_repro.tuning.best_numbers import TRIALS

# What a call to the formulas costs before it has any points.
BATCH_TERMS = 10_000
# How many points of each curve are tried, to tell whether a refusal is true of all of them.
TRIED_POINTS = 12


def require_each(test: Callable[[Points], None], curves: Sequence[Points]) -> None:
    """Run a test that may refuse. Name the first refused point, unless all are refused alike."""

    def refusal(points: Points) -> InputError | None:
        try:
            test(points)
        except InputError as error:
            return error
        return None

    for points in curves:
        error = refusal(points)
        if error is None:
            continue
        rows = np.arange(points.size)
        while len(rows) > 1:  # find the first refused point by halving
            early, late = np.array_split(rows, 2)
            rows = early if refusal(points.take(early)) else late
        its_error = refusal(points.take(rows))
        if its_error is None:  # the points are refused only together
            raise error
        samples = (each.take([row]) for each in curves for row in _spread_over(each.size))
        if all(str(refusal(each)) == str(its_error) for each in samples):
            raise its_error
        raise InputError(points.at_place(rows[0], its_error.reason), its_error.key)


def _spread_over(size: int) -> list[int]:
    return [int(row) for row in np.linspace(0, size - 1, min(size, TRIED_POINTS))]


def check(model: Model, curves: Sequence[Points]) -> None:
    """Refuse impossible points, and more work than the limit."""
    terms = 0.0  # of the theory's sums, as a measure of the work so far
    for points in curves:
        # Sorting very many points into batches takes seconds, so count the brothers first.
        counts = [points[name] for name in points if model.parameters[name].counts == "brothers"]
        brothers = sum(np.sum(count, where=np.isfinite(count)) for count in counts)
        _require_terms(terms + brothers)
        trials = TRIALS ** len(points.tuned_names)  # a search for the best values repeats the work
        for rows, ensemble in _checked_batches(model, points, curves):
            terms += BATCH_TERMS + _terms(ensemble, len(rows)) * trials
            _require_terms(terms)


def _require_terms(terms: float) -> None:
    limits.require(terms, limits.THEORY_TERMS, "terms of theory", "use fewer points or brothers")


def _checked_batches(
    model: Model, points: Points, curves: Sequence[Points]
) -> Iterator[tuple[Array, Ensemble]]:
    """Yield each batch's rows and ensemble. If one is refused, find the point that is at fault."""
    try:
        for rows, ensemble in model.ensembles(points):
            _check_ensemble(ensemble)
            yield rows, ensemble
    except InputError:
        require_each(partial(_require_possible, model), [points, *curves])  # raises
        raise


def _require_possible(model: Model, points: Points) -> None:
    """Refuse impossible points. A range {optimal: [low, high]} is tried at its middle."""
    with_numbers = with_trial_numbers(points)
    try:
        for _, ensemble in model.ensembles(with_numbers):
            _check_ensemble(ensemble)
    except InputError as error:
        refused = points.array(error.key)[0] if error.key else None
        if isinstance(refused, Tuned) or has_formula(refused):  # a range, or a formula of one
            reason = f"narrow the tuned range, since its middle is refused: {error.reason}"
            raise InputError(reason, error.key) from None
        raise


def _check_ensemble(ensemble: Ensemble) -> None:
    """Refuse an ensemble that cannot exist, or that has no theory."""
    ensemble.check()
    large, theory = where_chosen(ensemble)
    theory.check(large)


def _terms(ensemble: Ensemble, size: int) -> float:
    """Estimate the work of one call of the theory, with that of any optimal weights."""
    theory, brothers = theory_of(ensemble), ensemble.brothers
    terms = theory.terms(ensemble, size) if theory else size
    if brothers.is_optimal and brothers.count < math.inf:
        terms += size * (500 + 10 * brothers.count**2)  # the rough cost of finding weights
    return terms
