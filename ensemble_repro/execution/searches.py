"""Searching for the best values of "tuned" parameters: those given as `optimal` or as a range."""

from collections.abc import Iterator, Sequence

import numpy as np

from ensemble_repro.execution.theory_tasks import Question, answers
from ensemble_repro.kinds.formula import names_in
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.models import Model, Points
from ensemble_repro.models.formulas import with_tuned
from ensemble_repro.theories.base import INTEGRATION_TERMS
from ensemble_repro.theories.ode.learners import Learners
from ensemble_repro.theories.selection import at_theory_size, known_theory
from ensemble_repro.tuning.best_numbers import TRIALS, Untuned, best_numbers, is_cheap

SEARCHED_AT_ONCE = 5000  # a search with a quick theory is cut into tasks only above so many points


def tuned_together(model: Model, curves: Sequence[Points]) -> list[Points]:
    """Return the curves with their best values filled in. Each caches that in `tuned_copies`."""
    untuned = [each for each in curves if each.tuned_names and model not in each.tuned_copies]
    found = answers([search for points in untuned for search in _searches(model, points)])
    for points in untuned:
        its_answers = {search: best for search, best in found.items() if search.points is points}
        points.tuned_copies[model] = _with_best_numbers(model, points, its_answers)
    return [points.tuned_copies.get(model, points) for points in curves]


def _with_best_numbers(model: Model, points: Points, found: dict[Question, Array]) -> Points:
    """Put the searches' answers into the points, and check that the points are still valid."""
    numbers = {name: points.numbers(name).copy() for name in points.tuned_names}
    for search, table in found.items():
        for name, best in zip(search.batch.tuned_names, table, strict=True):
            numbers[name][search.rows] = best
    points = with_tuned(points, numbers)
    for _, ensemble in model.ensembles(points):
        ensemble.check()
    return points


def _searches(model: Model, points: Points) -> Iterator[Question]:
    """Yield one search, a call of `best_numbers`, for each set of points tuned in the same way."""
    # Search at the theory's N, which is usually ∞, unless a parameter's formula depends on N.
    searched = points if "N" in names_in(tuple(points.values())) else model.at_theory_size(points)
    is_tuned = [points.is_tuned(name) for name in points.tuned_names]
    has_no_range = points.array("eta") == "optimal"  # unlike {optimal: [low, high]}
    for rows, alike in searched.groupby([*is_tuned, has_no_range]):
        if name_count := len(alike.tuned_names):  # the answer has a number for each
            batch, groups = Untuned.of(model, alike), _group_labels(model, alike)
            calls = (TRIALS // 2) ** name_count  # of the theory, roughly, for the progress bar
            yield Question(best_numbers, batch, name_count, groups, points, rows, calls)


def _group_labels(model: Model, points: Points) -> Array:
    """Label each point with a number. Points with the same label are searched in one task."""
    groups = np.empty(points.size, dtype=int)
    for rows, built in model.ensembles(points):
        ensemble, size = at_theory_size(built), len(rows)
        if is_cheap(ensemble) or known_theory(ensemble).terms(ensemble, size) < INTEGRATION_TERMS:
            groups[rows] = rows // SEARCHED_AT_ONCE  # a quick theory takes large blocks of points
        else:  # points whose students learn alike share one slow solution
            groups[rows] = Learners(ensemble, size).of_point
    return groups
