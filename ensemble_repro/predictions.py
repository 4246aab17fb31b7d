"""A model's theory at many points. To tune is to replace `optimal` by the best number."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from ensemble_repro.errors import renumbering
from ensemble_repro.execution.theory_tasks import Question, answer, answers
from ensemble_repro.kinds.columns import object_array
from ensemble_repro.kinds.formula import names_in
from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.kinds.tuned import CHOSEN_PREFIX, CHOSEN_WEIGHTS, Tuned
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.learning.rules.from_formula import FormulaRule
from ensemble_repro.models import Model, Points
from ensemble_repro.models.formulas import alike_in_tuning, with_tuned
from ensemble_repro.theories.base import INTEGRATION_TERMS, learners
from ensemble_repro.theories.chunks import chunks, given_weights, overlap_table
from ensemble_repro.theories.selection import at_theory_size, known_theory, theory_of
from ensemble_repro.tuning.best_numbers import TRIALS, Untuned, best_numbers, is_cheap
from ensemble_repro.tuning.weights import optimal_count, optimal_weights

# A solver's steps turn on the last digit, and under a formula it is held to fewer digits.
FORMULA_ACCURACY = 1e-5
# A search with a cheap theory is cut into tasks of this many points, which bounds its arrays.
SEARCHED_AT_ONCE = 5000
OVERLAPS = len(Overlaps._fields)

Search = tuple[tuple[str, ...], Question]  # the names that it tunes, and the question for them


def tuned(model: Model, points: Points) -> Points:
    """Put in the number of least ε_g wherever one is left to a search."""
    return tuned_together(model, [points])[0]


def tuned_together(model: Model, curves: Sequence[Points]) -> list[Points]:
    """Tune several tables side by side. Each remembers its tuned copy, in `points.built`."""
    key = model, "tuned"
    untuned = [points for points in curves if points.tuned_names and key not in points.built]
    searches = [list(_searches(model, points)) for points in untuned]
    answers([question for of_table in searches for _, question in of_table])  # all at once
    for points, of_table in zip(untuned, searches, strict=True):
        points.built[key] = _with_best_numbers(model, points, of_table)
    return [points.built.get(key, points) for points in curves]


def _with_best_numbers(model: Model, points: Points, searches: Iterable[Search]) -> Points:
    """Put the searches' answers into the points, and check what that makes of them."""
    numbers = {name: points.numbers(name).copy() for name in points.tuned_names}
    for names, question in searches:
        for name, best in zip(names, answer(question), strict=True):
            numbers[name][question.rows] = best
    points = with_tuned(points, numbers)
    for _, ensemble in model.ensembles(points):
        ensemble.check()
    return points


def _searches(model: Model, points: Points) -> Iterator[Search]:
    """Yield a search for each set of points that tune the same names."""
    # The search is the same at every N, unless a formula that it changes reads N.
    reads_N = "N" in names_in(tuple(points.values()))
    for rows, alike in alike_in_tuning(points if reads_N else model.at_theory_size(points)):
        if names := alike.tuned_names:
            untuned, groups = Untuned.of(model, alike), _searched_together(model, alike)
            calls = (TRIALS // 2) ** len(names)
            yield names, Question(best_numbers, untuned, len(names), groups, points, rows, calls)


def _searched_together(model: Model, points: Points) -> Array:
    """Give a number to each point, which is the same for points that share one search."""
    groups = np.empty(points.size, dtype=int)
    for rows, ensemble in model.ensembles(points):
        large, size = at_theory_size(ensemble), len(rows)
        if is_cheap(large) or known_theory(large).terms(large, size) < INTEGRATION_TERMS:
            groups[rows] = rows // SEARCHED_AT_ONCE  # more searches would only add their overhead
        else:
            groups[rows] = learners(large, size)
    return groups


def ensembles(model: Model, points: Points) -> Iterator[tuple[Array, Ensemble]]:
    """Yield batches that cover the points, each with its rows and its tuned numbers put in."""
    return model.ensembles(tuned(model, points))


def at_each_point(model: Model, points: Points, function: Callable[[Ensemble], Real]) -> Array:
    """Apply a function to the learning set-up (`Ensemble`) of each point, for a number each."""
    values = np.empty(points.size)
    for rows, ensemble in ensembles(model, points):
        values[rows] = function(ensemble)
    return values


def solve_together(model: Model, curves: Sequence[Points]) -> None:
    """Compute the costly theory of several curves side by side. The session remembers it."""
    questions = []
    for points, with_numbers in zip(curves, tuned_together(model, curves), strict=True):
        for rows, ensemble in model.ensembles(with_numbers):
            questions.append(_question_of_overlaps(ensemble, points, rows))
            questions.append(_question_of_stability(ensemble, points, rows))
    answers([each for each in questions if each])


def _question_of_overlaps(ensemble: Ensemble, points: Points, rows: Array) -> Question | None:
    """Ask for the overlaps, with any optimal weights below them. Closed forms need no task."""
    if not theory_of(ensemble) or is_cheap(ensemble):
        return None
    numbers, groups = OVERLAPS + optimal_count(ensemble), learners(ensemble, len(rows))
    return Question(_overlaps_and_weights, ensemble, numbers, groups, points, rows)


def _overlaps_and_weights(ensemble: Ensemble, size: int) -> Array:
    """Compute the overlaps as [overlap, point], with a further row for each optimal weight."""
    best = optimal_weights(ensemble, size)
    table = overlap_table(ensemble, size, best)
    return table if best is None else np.vstack([table, best])


def weights(ensemble: Ensemble, points: Points, rows: Array) -> Array | None:
    """Compute a batch's weights as [brother, point], or None for infinitely many brothers."""
    if not optimal_count(ensemble):
        return given_weights(ensemble)
    question = _question_of_overlaps(at_theory_size(ensemble), points, rows)
    assert question
    return answer(question)[OVERLAPS:]  # the rows below the overlaps


def expected_overlaps(model: Model, points: Points) -> Overlaps:
    """Compute the theory where N is infinite, and elsewhere the exact mean or else NaN."""
    table = np.empty((OVERLAPS, points.size))
    for rows, ensemble in ensembles(model, points):
        if question := _question_of_overlaps(ensemble, points, rows):
            found = answer(question)[:OVERLAPS].copy()
        else:
            with points.naming_refusals(), renumbering(rows):
                found = overlap_table(ensemble, len(rows))
        if len(rows) == points.size:  # a large table is not worth copying
            return Overlaps(*found)
        table[:, rows] = found
    return Overlaps(*table)


def expected_observables(model: Model, points: Points) -> dict[str, Array]:
    """Compute each measured observable, with NaN at a finite N where its mean is not known."""
    found = expected_overlaps(model, points)
    values = {}
    for name, observable in model.measured.items():
        is_known = observable.linear | ~points.is_finite_size  # only linear ones have exact means
        values[name] = np.where(is_known, observable.of(found), np.nan)
    return values


def prescribed(model: Model, points: Points, name: str) -> Array:
    """Compute an observable that the spec fixes and no run measures, such as the rate."""
    values = at_each_point(model, points, model.prescribed[name])
    return np.where(points.is_tuned("eta") & _takes_no_step(model, points), np.nan, values)


def chosen(model: Model, points: Points) -> dict[str, Array]:
    """Find what `optimal` stands for, as `chosen_NAME` for each tuned name, and `chosen_weights`.

    Weights are tuples. A point that gives its own value, or takes no step, has NaN or None.
    """
    found = {}
    for name in points.tuned_names:
        has_best = points.is_tuned(name) & ~_takes_no_step(model, points)
        found[CHOSEN_PREFIX + name] = np.where(has_best, tuned(model, points)[name], np.nan)
    for rows, ensemble in ensembles(model, points):
        if optimal_count(ensemble):
            by_point = np.asarray(weights(ensemble, points, rows)).T.tolist()
            column = found.setdefault(CHOSEN_WEIGHTS, np.full(points.size, None))
            column[rows] = object_array([tuple(each) for each in by_point])
    return found


def _takes_no_step(model: Model, points: Points) -> Array:
    """Tell where a positive time is too short for one mini-batch, so that no value is best."""
    return at_each_point(model, points, lambda each: bool(each.spectra) & each.takes_no_step) == 1


def has_finite_rate(model: Model, points: Points) -> Array:
    """Tell which points a run can have. Where the error falls for ever, the best rate is inf."""
    return np.isfinite(at_each_point(model, points, lambda ensemble: ensemble.eta))


def cautions(model: Model, curves: Sequence[Points]) -> list[str]:
    """List what a user must know to read the theory rightly, each at the first point concerned."""
    found: dict[str, str] = {}
    for points in curves:
        for text, row in *_unstable_points(model, points), *_bests_at_an_end(model, points):
            found.setdefault(text, points.at_place(row, text))
    return list(found.values())


def _bests_at_an_end(model: Model, points: Points) -> Iterator[tuple[str, int]]:
    """Yield a caution and a row wherever the best value is an end of its range, other than 0."""
    for name in points.tuned_names:
        text = f"the best {name} is at an end of its range; widen that, if it can go further"
        best_values = tuned(model, points).array(name)
        for row, (typed, best) in enumerate(zip(points.array(name), best_values, strict=True)):
            if isinstance(typed, Tuned) and best != 0 and best in typed.optimal:
                yield text, row


def _unstable_points(model: Model, points: Points) -> Iterator[tuple[str, int]]:
    """Yield a caution and a row where the theory stays at a fixed point that any run leaves."""
    for rows, ensemble in ensembles(model, points):
        if question := _question_of_stability(ensemble, points, rows):
            [is_unstable] = answer(question)
            if is_unstable.any():
                yield known_theory(at_theory_size(ensemble)).caution, rows[is_unstable.argmax()]


def _question_of_stability(ensemble: Ensemble, points: Points, rows: Array) -> Question | None:
    """Ask for unstable fixed points, which only a network or a typed rule can have."""
    if not (ensemble.is_network or isinstance(ensemble.rule, FormulaRule)):
        return None
    large = at_theory_size(ensemble)
    return Question(_mark_first_unstable, large, 1, learners(large, len(rows)), points, rows)


def _mark_first_unstable(ensemble: Ensemble, size: int) -> Array:
    """Give a table of one row: 1 for the first point at an unstable fixed point, and else 0."""
    marks, theory = np.zeros((1, size)), known_theory(ensemble)
    assert theory.unstable_rests
    for rows, part in chunks(theory, ensemble, size):
        for row_in_part in theory.unstable_rests(part, rows.stop - rows.start):
            marks[0, rows.start + row_in_part] = 1
            return marks
    return marks


def resolution(model: Model, points: Points) -> float:
    """Return the smallest difference that the theory can resolve in a value near 0."""
    _, ensemble = next(model.ensembles(points.take([0])))
    return known_theory(at_theory_size(ensemble)).resolution


def relative_accuracy(model: Model, curves: Sequence[Points]) -> float:
    """Return the share by which the theory may move on another processor, beyond its rounding."""
    rules = (ensemble.rule for points in curves for _, ensemble in model.ensembles(points))
    return FORMULA_ACCURACY if any(isinstance(rule, FormulaRule) for rule in rules) else 0.0


def matrices(model: Model, points: Points) -> dict[str, Array]:
    """Compute a network's R and Q as [point, unit, unit], if all the points have one shape."""
    shapes = {(each.units, each.teachers.units) for _, each in ensembles(model, points)}
    units, teacher_units = shapes.pop()
    R, Q = np.empty((points.size, units, teacher_units)), np.empty((points.size, units, units))
    for rows, ensemble in ensembles(model, points):
        theory = known_theory(ensemble)
        if shapes or not theory.matrices:  # there are other shapes, or it is no network
            return {}
        for some, part in chunks(theory, ensemble, len(rows)):
            R[rows[some]], Q[rows[some]], _ = theory.matrices(part, given_weights(part))
    return {"R_matrix": R, "Q_matrix": Q}
