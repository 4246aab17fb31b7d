"""A model's theory at many points. To tune is to replace `optimal` by the best number.

An `Ensemble` holds a batch of points, which are some `rows` of the table `points`. A `Question` is
a costly call on a batch. `answer` runs it, or recalls its result, as a table [quantity, point].
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np

from ensemble_repro.execution.searches import tuned_together
from ensemble_repro.execution.theory_tasks import Question, answer, answers
from ensemble_repro.kinds.columns import object_array
from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.kinds.tuned import CHOSEN_PREFIX, CHOSEN_WEIGHTS, Tuned
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.learning.rules.from_formula import FormulaRule
from ensemble_repro.models import Model, Points
from ensemble_repro.theories.chunks import chunks, overlap_table
from ensemble_repro.theories.ode.learners import Learners
from ensemble_repro.theories.selection import at_theory_size, known_theory, theory_of
from ensemble_repro.tuning.best_numbers import is_cheap
from ensemble_repro.tuning.weights import optimal_count, optimal_weights

# A solver's steps turn on the last digit, and under a formula it is held to fewer digits.
FORMULA_ACCURACY = 1e-5
OVERLAPS = len(Overlaps._fields)


def tuned(model: Model, points: Points) -> Points:
    """Replace each `optimal` parameter of the points by the number that gives the least ε_g."""
    return tuned_together(model, [points])[0]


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
    """Compute the costly theory of several curves in parallel, so later calls find it cached."""
    questions = []
    for points, with_numbers in zip(curves, tuned_together(model, curves), strict=True):
        for rows, ensemble in model.ensembles(with_numbers):
            questions.append(_question_of_overlaps(ensemble, points, rows))
            questions.append(_question_of_stability(ensemble, points, rows))
    answers([each for each in questions if each])


def _question_of_overlaps(ensemble: Ensemble, points: Points, rows: Array) -> Question | None:
    """Make the question for the overlaps and any optimal weights, or None if nothing is costly."""
    if not theory_of(ensemble) or is_cheap(ensemble):
        return None
    numbers_per_point = OVERLAPS + optimal_count(ensemble)
    groups = Learners(ensemble, len(rows)).of_point  # points that learn alike share their work
    return Question(_overlaps_and_weights, ensemble, numbers_per_point, groups, points, rows)


def _overlaps_and_weights(ensemble: Ensemble, size: int) -> Array:
    """Compute the overlaps as [overlap, point], with a further row for each optimal weight."""
    best = optimal_weights(ensemble, size)
    table = overlap_table(ensemble, size, best)
    return table if best is None else np.vstack([table, best])


def weights(ensemble: Ensemble, points: Points, rows: Array) -> Array | None:
    """Compute a batch's weights as [brother, point], or None for infinitely many brothers."""
    if not optimal_count(ensemble):  # no weights are left to be optimized
        return ensemble.brothers.given_weights()
    question = _question_of_overlaps(at_theory_size(ensemble), points, rows)
    assert question
    return answer(question)[OVERLAPS:]  # the rows below the overlaps


def expected_overlaps(model: Model, points: Points) -> Overlaps:
    """Predict each point's overlaps. At a finite N, give their exact mean, or NaN if unknown."""
    table = np.empty((OVERLAPS, points.size))
    for rows, ensemble in ensembles(model, points):
        if question := _question_of_overlaps(ensemble, points, rows):
            table[:, rows] = answer(question)[:OVERLAPS]
        else:  # a closed form, or no theory: too quick to be worth a task
            with points.naming_refusals(rows):
                table[:, rows] = overlap_table(ensemble, len(rows))
    return Overlaps(*table)


def expected_observables(model: Model, points: Points) -> dict[str, Array]:
    """Compute each measured observable, with NaN at a finite N where its mean is not known."""
    found = expected_overlaps(model, points)
    values = {}
    for name, observable in model.measured.items():
        is_known = observable.linear | ~points.is_finite_size  # `linear` in the overlaps, as ε_g is
        values[name] = np.where(is_known, observable.of(found), np.nan)
    return values


@np.errstate(invalid="ignore")
def prescribed(model: Model, points: Points, name: str) -> Array:
    """Compute `eta`, or the `rate` η(t) at the last brother's time. No run measures these."""
    values = at_each_point(model, points, lambda each: each.eta)
    if name == "rate":
        factors = at_each_point(model, points, lambda each: each.schedule.factor(each.brothers.end))
        values = np.where(factors == 0, 0.0, values * factors)  # here inf·0 is 0, not NaN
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
    """Tell where `regression` ends before its first mini-batch, so that no tuned value is best."""
    return at_each_point(model, points, lambda each: bool(each.spectra) & each.takes_no_step) == 1


def has_finite_rate(model: Model, points: Points) -> Array:
    """Tell at which points η is finite. An optimal η is inf if the error falls as η grows."""
    return np.isfinite(at_each_point(model, points, lambda ensemble: ensemble.eta))


def cautions(model: Model, curves: Sequence[Points]) -> list[str]:
    """List what a user must know to read the theory rightly, each at the first point concerned."""
    return [*islice(_unstable_points(model, curves), 1), *_bests_at_an_end(model, curves)]


def _bests_at_an_end(model: Model, curves: Sequence[Points]) -> Iterator[str]:
    """Yield a caution for each name whose best value is an end of its range, other than 0."""
    at_an_end = defaultdict(list)  # for each name, the places where that happens
    for points in curves:
        for name in points.tuned_names:
            pairs = zip(points.array(name), tuned(model, points).array(name), strict=True)
            for row, (typed, best) in enumerate(pairs):
                if isinstance(typed, Tuned) and best != 0 and best in typed.optimal:
                    at_an_end[name].append((points, row, best))
    for name, [(points, row, best), *others] in at_an_end.items():
        more = f" (and at an end at {len(others)} more of the points)" if others else ""
        found = f"the best {name} is {best:g}, an end of its range{more}"
        yield points.at_place(row, f"{found}; widen the range, if it can go further")


def _unstable_points(model: Model, curves: Sequence[Points]) -> Iterator[str]:
    """Yield a caution wherever the theory stays at a fixed point that any run leaves."""
    for points in curves:
        for rows, ensemble in ensembles(model, points):
            question = _question_of_stability(ensemble, points, rows)
            if question and (is_unstable := answer(question)[0]).any():
                caution = known_theory(at_theory_size(ensemble)).caution
                yield points.at_place(rows[is_unstable.argmax()], caution)


def _question_of_stability(ensemble: Ensemble, points: Points, rows: Array) -> Question | None:
    """Make the question for unstable fixed points. Only a network or a formula's rule has them."""
    if not (ensemble.machine.is_network or isinstance(ensemble.rule, FormulaRule)):
        return None
    large = at_theory_size(ensemble)  # at N = ∞
    numbers_per_point = 1  # the mark of an unstable point
    groups = Learners(large, len(rows)).of_point  # points that learn alike share their work
    return Question(_mark_first_unstable, large, numbers_per_point, groups, points, rows)


def _mark_first_unstable(ensemble: Ensemble, size: int) -> Array:
    """Give a table of one row: 1 for the first point at an unstable fixed point, and else 0."""
    marks, theory = np.zeros((1, size)), known_theory(ensemble)
    assert theory.unstable_rests
    for rows, part in chunks(theory, ensemble, size):
        for row in theory.unstable_rests(part, rows.stop - rows.start):  # rows within `part`
            marks[0, rows.start + row] = 1
            return marks  # one is enough for a warning, and each takes long to find
    return marks


def resolution(model: Model, points: Points) -> float:
    """Return the smallest difference that the theory can resolve in a value near 0."""
    _, ensemble = next(model.ensembles(points.take([0])))
    return known_theory(at_theory_size(ensemble)).resolution


def relative_accuracy(model: Model, curves: Sequence[Points]) -> float:
    """Return the relative amount, beyond rounding, by which the theory may differ between CPUs."""
    rules = (ensemble.rule for points in curves for _, ensemble in model.ensembles(points))
    return FORMULA_ACCURACY if any(isinstance(rule, FormulaRule) for rule in rules) else 0.0


def matrices(model: Model, points: Points) -> dict[str, Array]:
    """Compute a network's R and Q as [point, unit, unit], if all the points have one shape."""
    _, first = next(ensembles(model, points))
    theory = known_theory(first)
    if not theory.matrices or points.count_distinct(["K", "M"]) > 1:
        return {}
    K, M = first.units, first.teachers.units
    R, Q = np.empty((points.size, K, M)), np.empty((points.size, K, K))
    for rows, ensemble in ensembles(model, points):
        for some, part in chunks(theory, ensemble, len(rows)):  # `part` has the batch's rows `some`
            R[rows[some]], Q[rows[some]], _ = theory.matrices(part, part.brothers.given_weights())
    return {"R_matrix": R, "Q_matrix": Q}
