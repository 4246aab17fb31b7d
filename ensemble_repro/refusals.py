"""Refusing points that are impossible or too much work, before any of the theory is computed.

Work is counted in "terms": the terms of the theory's sums, or what takes as long as so many.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.tuned import Tuned
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.models import Model, Points
from ensemble_repro.models.formulas import has_formula, with_trial_numbers
from ensemble_repro.theories.selection import at_theory_size, known_theory, theory_of
from ensemble_repro.tuning.best_numbers import TRIALS
from ensemble_repro.tuning.weights import optimal_count

BATCH_TERMS = 10_000  # what a call to the formulas costs before it has any points

Test = Callable[[Points], None]  # which raises an InputError to refuse the points


def require_each(test: Test, curves: Sequence[Points]) -> None:
    """Run a test on each curve. If it raises, say at which point, unless all fail the same way."""
    for points in curves:
        if error := _refusal(test, points):
            row = _first_refused_row(test, points)
            row_error = _refusal(test, points.take([row]))
            if row_error is None:  # the points are refused only together
                raise error
            # If every curve's first and last point fail in the same way, no one point is to blame.
            ends = (each.take([end]) for each in curves if each.size for end in (0, -1))
            if all(str(_refusal(test, end)) == str(row_error) for end in ends):
                raise row_error
            raise InputError(points.at_place(row, row_error.reason), row_error.key)


def _refusal(test: Test, points: Points) -> InputError | None:
    try:
        test(points)
    except InputError as error:
        return error
    return None


def _first_refused_row(test: Test, points: Points) -> int:
    """Find the first point that the test refuses, by halving."""
    rows = np.arange(points.size)
    while len(rows) > 1:
        early, late = np.array_split(rows, 2)
        rows = early if _refusal(test, points.take(early)) else late
    return int(rows[0])


def check(model: Model, curves: Sequence[Points]) -> None:
    """Refuse impossible points, and more work than the limit."""
    terms = 0.0
    for points in curves:
        # Making the batches can take seconds, so first try a lower bound: one term per brother.
        for name in points:
            if model.parameters[name].counts == "brothers":
                _require_terms(terms + np.sum(points[name], where=np.isfinite(points[name])))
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
        require_each(partial(_require_possible, model), [points, *curves])  # raises, with the point
        raise


def _require_possible(model: Model, points: Points) -> None:
    """Refuse impossible points. A range {optimal: [low, high]} is tried at its middle."""
    with_numbers = with_trial_numbers(points)
    try:
        for _, ensemble in model.ensembles(with_numbers):
            _check_ensemble(ensemble)
    except InputError as error:
        refused = points.array(error.key)[0] if error.key else None  # the first point's value
        if isinstance(refused, Tuned) or has_formula(refused):  # a range, or a formula of one
            reason = f"narrow the tuned range, since its middle is refused: {error.reason}"
            raise InputError(reason, error.key) from None
        raise


def _check_ensemble(ensemble: Ensemble) -> None:
    """Refuse an ensemble that cannot exist, or that has no theory."""
    ensemble.check()
    large = at_theory_size(ensemble)
    known_theory(large).check(large)  # the theory that draws the curve, usually at N = ∞


def _terms(ensemble: Ensemble, size: int) -> float:
    """Estimate the terms that the theory takes for `size` points, with any optimal weights."""
    theory, count = theory_of(ensemble), optimal_count(ensemble)
    for_weights = size * (500 + 10 * count**2) if count else 0  # a rough cost of `count` weights
    return (theory.terms(ensemble, size) if theory else size) + for_weights
