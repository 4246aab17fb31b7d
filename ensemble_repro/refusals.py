"""Refusing points that are impossible or too much work, before any of the theory is computed."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.tuned import Tuned
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.models import Model, Points
from ensemble_repro.models.formulas import needs_resolving
from ensemble_repro.models.tuned_points import at_stand_ins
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

    def require_terms(n: float) -> None:
        limits.require(n, limits.THEORY_TERMS, "terms of theory", "use fewer points or brothers")

    def require_possible(points: Points) -> None:
        with_numbers = at_stand_ins(points)  # such as the middle of a tuned range
        try:
            for _, ensemble in model.ensembles(with_numbers):
                _check_ensemble(ensemble)
        except InputError as error:
            if not (error.key and _depends_on_a_range(points.array(error.key)[0])):
                raise
            reason = f"narrow the tuned range, since its middle is refused: {error.reason}"
            raise InputError(reason, error.key) from None

    def checked_batches(points: Points) -> Iterator[tuple[Array, Ensemble]]:
        try:
            for rows, ensemble in model.ensembles(points):
                _check_ensemble(ensemble)
                yield rows, ensemble
        except InputError:
            require_each(require_possible, [points, *curves])  # raises, and names the point
            raise

    for points in curves:
        # Sorting very many points into batches takes seconds, so count the brothers first.
        counts = (points[name] for name in points if model.parameters[name].counts == "brothers")
        require_terms(terms + sum(np.sum(count, where=np.isfinite(count)) for count in counts))
        for rows, ensemble in checked_batches(points):
            terms += BATCH_TERMS + _terms(ensemble, len(rows)) * TRIALS ** len(points.tuned_names)
            require_terms(terms)


def _depends_on_a_range(value: object) -> bool:
    """Tell whether a value is {optimal: [low, high]}, or a formula that waits for one."""
    return isinstance(value, Tuned) or needs_resolving(value)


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
