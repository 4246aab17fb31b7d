"""A model's theory at many points at once."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeAlias

import numpy as np

from ensemble_repro.errors import InputError, PointError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.columns import objects
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.tuned import CHOSEN_RATE, CHOSEN_WEIGHTS
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.learning.rules.from_formula import FormulaRule
from ensemble_repro.models import Model, Points
from ensemble_repro.theories.committee import networks
from ensemble_repro.tuning import calculations, effort, solving
from ensemble_repro.tuning.calculations import Calculation

# What a call to the formulas costs before it has any points.
BATCH_TERMS = 10_000
# How many points of each curve are tried, to tell whether a refusal is true of all of them.
TRIED_POINTS = 12
# A solver's steps turn on the last digit, and under a formula it is held to fewer digits.
FORMULA_ACCURACY = 1e-5

# A calculation, with the points and the rows that it is for.
_Needed: TypeAlias = tuple[Calculation, Points, Array]


def ensembles(model: Model, points: Points) -> Iterator[tuple[Array, Ensemble]]:
    """Yield batches that cover the points, each with its rows and any optimal rate filled in."""
    for rows, built in model.ensembles(points):
        with _naming_the_point(points, rows):
            ensemble = solving.with_best_rate(built, len(rows))
        yield rows, ensemble


def solve_ahead(model: Model, curves: Sequence[Points], rates_only: bool = False) -> None:
    """Compute the costly theory of all these curves side by side, so that it is remembered.

    What needs no best rate goes with the searches, so that a refusal does not wait for them.
    """
    if not calculations.is_remembering():
        return
    first: list[_Needed] = []
    searched = []
    for points in curves:
        for rows, ensemble in model.ensembles(points):
            if search := solving.rate_calculation(ensemble):
                first.append((search, points, rows))
                searched.append((ensemble, points, rows))
            elif not rates_only:
                first += _at_known_rates(ensemble, points, rows)
    _answer(first)
    if rates_only:
        return
    second = []
    for ensemble, points, rows in searched:
        second += _at_known_rates(solving.with_best_rate(ensemble, len(rows)), points, rows)
    _answer(second)


def _at_known_rates(ensemble: Ensemble, points: Points, rows: Array) -> list[_Needed]:
    needed = solving.table_calculation, solving.cautions_calculation
    return [(found, points, rows) for each in needed if (found := each(ensemble, len(rows)))]


def _answer(needed: Sequence[_Needed]) -> None:
    try:
        calculations.answers([calculation for calculation, _, _ in needed])
    except PointError as error:
        row = error.row
        for calculation, points, rows in needed:
            if row < calculation.size:
                raise InputError(at_point(points, rows[row], error.reason), error.key) from None
            row -= calculation.size
        raise


@contextmanager
def _naming_the_point(points: Points, rows: Array) -> Iterator[None]:
    """Say at which point the theory refused the batch that has these rows."""
    try:
        yield
    except PointError as error:
        raise InputError(at_point(points, rows[error.row], error.reason), error.key) from None


def at_point(points: Points, row: int, text: str) -> str:
    place = points.place(row)
    return f"at {place}: {text}" if place else text


def require_each(test: Callable[[Points], None], curves: Sequence[Points]) -> None:
    """Run a quick test that may refuse, and name the first refused point unless all are alike."""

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
        while len(rows) > 1:
            early, late = np.array_split(rows, 2)
            rows = early if refusal(points.take(early)) else late
        own = refusal(points.take(rows))
        if own is None:  # the points are refused only together
            raise error
        others = (each.take([row]) for each in curves for row in _spread_over(each.size))
        if all(str(refusal(each)) == str(own) for each in others):
            raise own
        raise InputError(at_point(points, rows[0], own.reason), own.key)


def _spread_over(size: int) -> list[int]:
    return [int(row) for row in np.linspace(0, size - 1, min(size, TRIED_POINTS))]


def check(model: Model, curves: Sequence[Points]) -> None:
    """Refuse impossible points, and more work than the limit."""
    terms = 0.0

    def require_terms(amount: float) -> None:
        mend = "use fewer points or brothers"
        limits.require(amount, limits.THEORY_TERMS, "terms of theory", mend)

    def require_possible(points: Points) -> None:
        for _, ensemble in model.ensembles(points):
            solving.check(ensemble)

    def possible(points: Points) -> Iterator[tuple[Array, Ensemble]]:
        try:
            for rows, ensemble in model.ensembles(points):
                solving.check(ensemble)
                yield rows, ensemble
        except InputError:
            require_each(require_possible, [points, *curves])
            raise

    for points in curves:
        # Sorting very many points into batches takes seconds, so count the brothers first.
        counts = (points[name] for name in points if model.parameters[name].counts == "brothers")
        require_terms(terms + sum(np.sum(count, where=np.isfinite(count)) for count in counts))
        for rows, ensemble in possible(points):
            terms += BATCH_TERMS + effort.terms(ensemble, len(rows))
            require_terms(terms)


def expected_overlaps(model: Model, points: Points) -> Overlaps:
    """Compute the theory where N is infinite, and elsewhere the exact mean or else NaN."""
    table = np.empty((len(Overlaps._fields), points.size))
    for rows, ensemble in ensembles(model, points):
        with _naming_the_point(points, rows):
            found = solving.table(ensemble, len(rows))
        if len(rows) == points.size:  # a large table is not worth copying
            return Overlaps(*found)
        table[:, rows] = found
    return Overlaps(*table)


def expected_observables(model: Model, points: Points) -> dict[str, Array]:
    """Compute each measured observable, with NaN at a finite N where its mean is not known."""
    found = expected_overlaps(model, points)
    return {
        name: np.where(observable.linear | ~points.is_finite_size, observable.of(found), np.nan)
        for name, observable in model.measured.items()
    }


def prescribed(model: Model, points: Points, name: str) -> Array:
    """Compute an observable that nothing measures."""
    values = np.empty(points.size)
    for rows, ensemble in ensembles(model, points):
        values[rows] = model.prescribed[name].of(ensemble)
    return values


def chosen(model: Model, points: Points) -> dict[str, Array]:
    """Find what `optimal` stands for, as `chosen_eta` and `chosen_weights`.

    Rates are numbers and weights are tuples. Points that give their own have NaN or None.
    """
    found: dict[str, Array] = {}
    if not any(_asks_for_a_choice(built) for _, built in model.ensembles(points)):
        return found
    is_rate_chosen = is_optimal(points, "eta")
    rates, weights = np.empty(points.size), np.full(points.size, None)
    if is_rate_chosen.any():
        found[CHOSEN_RATE] = rates
    for rows, ensemble in ensembles(model, points):
        rates[rows] = np.where(is_rate_chosen[rows], ensemble.eta, np.nan)
        if ensemble.brothers.is_optimal and ensemble.brothers.count < math.inf:
            with _naming_the_point(points, rows):
                by_point = np.asarray(solving.weights(ensemble, len(rows))).T.tolist()
            weights[rows] = objects([tuple(each) for each in by_point])
            found[CHOSEN_WEIGHTS] = weights
    return found


def _asks_for_a_choice(built: Ensemble) -> bool:
    return built.brothers.is_optimal or bool(np.isnan(built.eta).any())


def is_optimal(points: Points, name: str) -> Array:
    """Tell which points give `optimal` for this parameter."""
    value = points.get(name)
    if isinstance(value, np.ndarray) and value.dtype == object:
        return np.asarray(value == "optimal")
    return np.full(points.size, isinstance(value, str) and value == "optimal")


def has_finite_rate(model: Model, points: Points) -> Array:
    """Tell which points a run can have. Where the error falls for ever, the best rate is inf."""
    is_finite = np.ones(points.size, dtype=bool)
    for rows, ensemble in ensembles(model, points):
        is_finite[rows] = np.isfinite(ensemble.eta)
    return is_finite


def cautions(model: Model, curves: Sequence[Points]) -> list[str]:
    """List what a user must know to read the theory rightly, each at the first point concerned."""
    found: dict[str, str] = {}
    for points in curves:
        for rows, ensemble in ensembles(model, points):
            with _naming_the_point(points, rows):
                for row, text in solving.cautions(ensemble, len(rows)):
                    found.setdefault(text, at_point(points, rows[row], text))
    return list(found.values())


def resolution(model: Model, points: Points) -> float:
    """Return the smallest difference that the theory can resolve in a value near 0."""
    _, ensemble = next(model.ensembles(points.take([0])))
    # A network's error is a difference of terms near 1.
    return networks.RESOLUTION if ensemble.is_network else 0.0


def relative_accuracy(model: Model, curves: Sequence[Points]) -> float:
    """Return the share by which the theory may move on another processor, beyond its rounding."""
    rules = (ensemble.rule for points in curves for _, ensemble in model.ensembles(points))
    return FORMULA_ACCURACY if any(isinstance(rule, FormulaRule) for rule in rules) else 0.0


def matrices(model: Model, points: Points) -> dict[str, Array]:
    """Compute a network's R and Q as [point, unit, unit], if all the points have one shape."""
    found: dict[str, Array] = {}
    for rows, ensemble in ensembles(model, points):
        if not ensemble.is_network:
            return {}
        for name, each in solving.matrices(ensemble, len(rows)).items():
            whole = found.setdefault(f"{name}_matrix", np.empty((points.size, *each.shape[1:])))
            if whole.shape[1:] != each.shape[1:]:
                return {}
            whole[rows] = each
    return found
