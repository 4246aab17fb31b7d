"""A model's theory at many points. To tune is to replace `optimal` by the best number."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ensemble_repro.errors import renumbering
from ensemble_repro.execution.theory_tasks import Question, answers
from ensemble_repro.kinds.columns import object_array
from ensemble_repro.kinds.formula import names_in
from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.kinds.tuned import CHOSEN_PREFIX, CHOSEN_WEIGHTS, Tuned
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.learning.rules.from_formula import FormulaRule
from ensemble_repro.models import MODELS, Model, Points
from ensemble_repro.models.tuned_points import alike_in_tuning, with_tuned
from ensemble_repro.theories.base import learners
from ensemble_repro.theories.chunks import chunks, overlap_table
from ensemble_repro.theories.selection import theory_of, where_chosen
from ensemble_repro.tuning.best_numbers import TRIALS, Untuned, best_numbers
from ensemble_repro.tuning.weights import weights_of

# A solver's steps turn on the last digit, and under a formula it is held to fewer digits.
FORMULA_ACCURACY = 1e-5
# A search by closed forms is cut into tasks of this many points, which bounds its arrays.
SEARCHED_AT_ONCE = 5000
FIELDS = len(Overlaps._fields)


def tuned(model: Model, points: Points) -> Points:
    """Put in the number of least ε_g wherever one is left to a search."""
    return tuned_together(model, [points])[0]


def tuned_together(model: Model, curves: Sequence[Points]) -> list[Points]:
    """Tune several tables side by side. Each remembers its tuned copy, in `points.built`."""
    key = model, "tuned"
    distinct = {id(points): points for points in curves}.values()
    untuned = [points for points in distinct if points.tuned_names and key not in points.built]
    searches = [list(_searches(model, points)) for points in untuned]
    found = iter(answers([search for each in searches for _, search in each]))  # in that order
    for points, its_searches in zip(untuned, searches, strict=True):
        numbers = {name: points.numbers(name).copy() for name in points.tuned_names}
        for names, search in its_searches:
            for name, values in zip(names, next(found), strict=True):
                numbers[name][search.rows] = values
        chosen_points = with_tuned(points, numbers)
        for _, ensemble in model.ensembles(chosen_points):
            ensemble.check()
        points.built[key] = chosen_points
    return [points.built.get(key, points) for points in curves]


def _searches(model: Model, points: Points) -> Iterator[tuple[tuple[str, ...], Question]]:
    """Yield the searches that the points need, each with the names that it finds."""
    # The search is the same at every N, unless a formula that it changes reads N.
    sized = points if "N" in names_in(tuple(points.values())) else model.at_theory_size(points)
    for rows, alike in alike_in_tuning(sized):
        if not alike.tuned_names:
            continue
        task_group = np.empty(alike.size, dtype=int)  # points of one group are searched together
        for some, built in model.ensembles(alike):
            ensemble, theory = where_chosen(built)
            is_cheap = theory.is_closed_form and not ensemble.brothers.is_optimal
            block = some // SEARCHED_AT_ONCE
            task_group[some] = block if is_cheap else learners(ensemble, len(some))
        built_in = MODELS[model.name].parameters
        names = tuple(sorted(n for n in alike if n in built_in or model.parameters[n].is_variable))
        untuned = Untuned(model.name, names, batches.Numbers(alike[name] for name in names))
        count = len(alike.tuned_names)
        calls = (TRIALS // 2) ** count  # of the theory, roughly, for the progress bar
        question = Question(best_numbers, untuned, count, task_group, points, rows, calls)
        yield alike.tuned_names, question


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
    questions = [
        ask(ensemble, points, rows)
        for points, with_numbers in zip(curves, tuned_together(model, curves), strict=True)
        for rows, ensemble in model.ensembles(with_numbers)
        for ask in (_question_of_overlaps, _question_of_stability)
    ]
    answers([each for each in questions if each])


def _question_of_overlaps(ensemble: Ensemble, points: Points, rows: Array) -> Question | None:
    """Ask for the overlaps, with any optimal weights below them. Closed forms need no task."""
    theory, weight_count = theory_of(ensemble), _optimal_weight_count(ensemble)
    if not theory or (theory.is_closed_form and not weight_count):
        return None
    height, which_learner = FIELDS + weight_count, learners(ensemble, len(rows))
    return Question(_overlaps_and_weights, ensemble, height, which_learner, points, rows)


def _optimal_weight_count(ensemble: Ensemble) -> int:
    brothers = ensemble.brothers
    return int(brothers.count) if brothers.is_optimal and brothers.count < math.inf else 0


def _overlaps_and_weights(ensemble: Ensemble, size: int) -> Array:
    """Compute the overlaps as [field, point], with a further row for each optimal weight."""
    weights: list[Array] = []  # noted as each part of the batch needs them, so as to solve once

    def find_and_note_weights(part: Ensemble) -> Array | None:
        found = weights_of(part)
        if found is not None:
            weights.append(found)
        return found

    table = overlap_table(ensemble, size, find_and_note_weights)
    if not _optimal_weight_count(ensemble):
        return table
    return np.vstack([table, np.hstack(weights) + np.zeros(size)])


def weights(ensemble: Ensemble, points: Points, rows: Array) -> Array | None:
    """Compute a batch's weights as [brother, point], or None for infinitely many brothers."""
    if not _optimal_weight_count(ensemble):
        return weights_of(ensemble)
    question = _question_of_overlaps(where_chosen(ensemble)[0], points, rows)
    assert question
    return answers([question])[0][FIELDS:]


def expected_overlaps(model: Model, points: Points) -> Overlaps:
    """Compute the theory where N is infinite, and elsewhere the exact mean or else NaN."""
    table = np.empty((FIELDS, points.size))
    for rows, ensemble in ensembles(model, points):
        if question := _question_of_overlaps(ensemble, points, rows):
            found = answers([question])[0][:FIELDS].copy()
        else:
            with points.naming_refusals(), renumbering(rows):
                found = overlap_table(ensemble, len(rows), weights_of)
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
    values = at_each_point(model, points, model.prescribed[name].of)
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
        if _optimal_weight_count(ensemble):
            by_point = np.asarray(weights(ensemble, points, rows)).T.tolist()
            column = found.setdefault(CHOSEN_WEIGHTS, np.full(points.size, None))
            column[rows] = object_array([tuple(each) for each in by_point])
    return found


def _takes_no_step(model: Model, points: Points) -> Array:
    """Tell where a positive time is too short for one mini-batch, so that no value is best."""
    takes_none = np.zeros(points.size, dtype=bool)
    for rows, ensemble in ensembles(model, points):
        if ensemble.spectra:
            takes_none[rows] = ensemble.takes_no_step
    return takes_none


def has_finite_rate(model: Model, points: Points) -> Array:
    """Tell which points a run can have. Where the error falls for ever, the best rate is inf."""
    return np.asarray(np.isfinite(at_each_point(model, points, lambda ensemble: ensemble.eta)))


def cautions(model: Model, curves: Sequence[Points]) -> list[str]:
    """List what a user must know to read the theory rightly, each at the first point concerned."""
    found: dict[str, str] = {}
    for points in curves:
        for rows, ensemble in ensembles(model, points):
            question = _question_of_stability(ensemble, points, rows)
            if question and (is_unstable := answers([question])[0][0]).any():
                text = where_chosen(ensemble)[1].caution
                found.setdefault(text, points.at_place(rows[is_unstable.argmax()], text))
        for name, row in _stopped_at_an_end(model, points):
            text = f"the best {name} is at an end of its range; widen that, if it can go further"
            found.setdefault(text, points.at_place(row, text))
    return list(found.values())


def _stopped_at_an_end(model: Model, points: Points) -> Iterator[tuple[str, int]]:
    """Yield each tuned name and row whose best value is an end of the range, other than 0."""
    for name in points.tuned_names:
        best_values = tuned(model, points).array(name)
        for row, (typed, best) in enumerate(zip(points.array(name), best_values, strict=True)):
            if isinstance(typed, Tuned) and best != 0 and best in typed.optimal:
                yield name, row


def _question_of_stability(ensemble: Ensemble, points: Points, rows: Array) -> Question | None:
    """Ask where the theory stays at an unstable fixed point, which simulated runs would leave."""
    large, theory = where_chosen(ensemble)
    if not theory.unstable_rests or large.rule.averages:  # no named rule of one unit has any
        return None
    return Question(_first_unstable_rest, large, 1, learners(large, len(rows)), points, rows)


def _first_unstable_rest(ensemble: Ensemble, size: int) -> Array:
    """Give a row of zeros, with a 1 at the first point that sits at an unstable fixed point."""
    marks, theory = np.zeros((1, size)), where_chosen(ensemble)[1]
    assert theory.unstable_rests
    for rows, part in chunks(theory, ensemble, size):
        its_marks = marks[0, rows]  # a view
        first = next(theory.unstable_rests(part, len(its_marks)), None)
        if first is not None:
            its_marks[first] = 1
            break
    return marks


def resolution(model: Model, points: Points) -> float:
    """Return the smallest difference that the theory can resolve in a value near 0."""
    _, ensemble = next(model.ensembles(points.take([0])))
    return where_chosen(ensemble)[1].resolution


def relative_accuracy(model: Model, curves: Sequence[Points]) -> float:
    """Return the share by which the theory may move on another processor, beyond its rounding."""
    rules = (ensemble.rule for points in curves for _, ensemble in model.ensembles(points))
    return FORMULA_ACCURACY if any(isinstance(rule, FormulaRule) for rule in rules) else 0.0


def matrices(model: Model, points: Points) -> dict[str, Array]:
    """Compute a network's R and Q as [point, unit, unit], if all the points have one shape."""
    found: dict[str, Array] = {}
    for rows, ensemble in ensembles(model, points):
        at_large_N, theory = where_chosen(ensemble)
        if not theory.matrices:
            return {}
        for part_rows, part in chunks(theory, at_large_N, len(rows)):
            R, Q, _ = theory.matrices(part, weights_of(part))
            for name, each in {"R_matrix": R, "Q_matrix": Q}.items():
                whole = found.setdefault(name, np.empty((points.size, *each.shape[1:])))
                if whole.shape[1:] != each.shape[1:]:
                    return {}
                whole[rows[part_rows]] = each
    return found
