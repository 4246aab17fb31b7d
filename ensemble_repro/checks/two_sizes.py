"""Our own runs where no exact mean is known, against the theory plus the bias of their size.

A simulation is off the theory by b/N. A second one at a larger N, with other draws, measures b.
That law fails on a plateau, where learning stalls until chance overlaps have grown enough.
"""

import math

import numpy as np

from ensemble_repro import predictions
from ensemble_repro.checks import further_runs, reasons, statistics
from ensemble_repro.checks.further_runs import NoRuns, Planned, resized, with_check_parameters
from ensemble_repro.checks.verdict import Comparison
from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.machines import disagreement
from ensemble_repro.learning.rules.from_formula import FormulaRule
from ensemble_repro.models import Model, Points
from ensemble_repro.predictions import at_each_point
from ensemble_repro.runner.moments import Estimate
from ensemble_repro.spec.defined_observables import Observables
from ensemble_repro.spec.spec import Spec

SIZE_RATIO = 4
# A gap that falls to this share at the larger size is taken to vanish, as one of 1/√N does.
VANISHING_SHARE = 0.6
FEWEST_MISTAKES = 30
HIGHER_ORDERS = 0.1  # of the measured bias, this share is allowed for the terms in 1/N² and beyond
# A start is moved by so many of its own standard deviations, to see what follows. One alone would
# not do: at some time on the way off a plateau, it follows the law b/N by accident.
PERTURBATIONS = 0.4, 0.8, 1.5
SMALLEST_EFFECT = 1e-7  # a smaller one means nothing, as a moved start is integrated less precisely


def plan_larger(spec: Spec, points: Points) -> Planned:
    """Plan runs of the same points at the larger size."""
    if points.extras["runs"] < statistics.FEWEST_RUNS:
        return NoRuns(reasons.TOO_FEW)
    sizes = points["N"] * at_each_point(spec.model, points, _size_ratio)
    larger = resized(predictions.tuned(spec.model, points), sizes, rounded_at=points["N"])
    return further_runs.plan_runs(spec, Observables(with_check_parameters(spec.model)), larger)


def compare(
    spec: Spec, points: Points, at_N: dict[str, Estimate], larger: Planned
) -> list[Comparison]:
    """Compare the runs at N with the theory plus the bias b/N that the larger runs measure."""
    names: list[str] = []
    for name, observable in spec.all_observables.measured_for(*spec.observables).items():
        # Only a smooth observable has a bias b/N. For any other, test the overlaps in it.
        names += [name] if observable.smooth else observable.checked_overlaps
    names = list(dict.fromkeys(names))  # without repeats
    if isinstance(larger, NoRuns):  # then nothing is expected (NaN), and no point can be judged
        return [Comparison(n, *at_N[n], math.nan, "", why_unjudged=larger.reason) for n in names]
    at_larger_N = further_runs.estimates(larger)
    return [_compare_one(spec.model, points, n, at_N[n], at_larger_N[n]) for n in names]


def _compare_one(
    model: Model, points: Points, name: str, small: Estimate, large: Estimate
) -> Comparison:
    """Compare one quantity. `small` is its estimate at N, and `large` that at ratio·N."""
    ratio, theory = at_each_point(model, points, _size_ratio), _theory(model, points, name)
    bias = ratio * (large.mean - theory)  # b/N = ratio · b/(ratio·N)
    higher_orders = HIGHER_ORDERS * (small.mean - large.mean)  # an allowance for terms in 1/N²
    bias_error = np.hypot(ratio * large.stderr, higher_orders)

    # Where the law b/N does not hold yet, a point gets no verdict.
    negligible = np.hypot(small.stderr, bias_error) / 2 + SMALLEST_EFFECT  # half an error bar
    runs, is_skewed = points.extras["runs"], name in model.measured and model.measured[name].skewed
    why_unjudged = reasons.first_of(
        reasons.where(_plateau_effect(model, points, name, ratio) > negligible, reasons.UNSTABLE),
        reasons.where(_is_bias_large(small, large, theory, runs), reasons.LARGE_BIAS),
        reasons.poor_runs(small, runs, is_skewed),
    )
    # Where the law is only in doubt, a point may pass, but a miss is excused as "cannot judge".
    gap_shrinks = abs(large.mean - theory) < VANISHING_SHARE * abs(small.mean - theory)
    has_few_mistakes = at_each_point(model, points, _mistakes_per_run) < FEWEST_MISTAKES
    excuse = reasons.first_of(
        reasons.where(has_few_mistakes, reasons.FEW_MISTAKES),
        reasons.where(gap_shrinks, reasons.SLOW_BIAS),
    )
    source = "the theory with the bias that a larger N shows"
    return Comparison(name, *small, theory + bias, source, bias_error, why_unjudged, excuse)


def _is_bias_large(small: Estimate, large: Estimate, theory: Array, runs: int) -> Array:
    """Tell where the two sizes differ by more than a run's scatter, or a fifth of the value."""
    standard_deviation = small.stderr * np.sqrt(runs)
    value = np.minimum(abs(small.mean), abs(theory))
    allowed_bias = np.minimum(standard_deviation, statistics.LARGEST_GAP * value)
    by_chance = 4 * np.hypot(small.stderr, large.stderr)  # four standard errors of the difference
    rounding = statistics.RELATIVE_TOLERANCE * abs(small.mean) + statistics.ABSOLUTE_TOLERANCE
    return abs(small.mean - large.mean) > allowed_bias + by_chance + rounding


def _theory(model: Model, points: Points, name: str, start_moved_by: Real = 0.0) -> Array:
    """Compute a quantity at N = ∞, with the times rounded to whole steps at the points' own N."""
    infinite = resized(predictions.tuned(model, points), math.inf, points["N"], start_moved_by)
    return further_runs.expected(model, infinite)[name]


def _plateau_effect(model: Model, points: Points, name: str, ratio: Array) -> Array:
    """Compute by how much the randomness of a run's start makes the mean depart from the law b/N.

    Chance moves a run's start by ±δ, with δ ∝ 1/√N. On a stable path the two signs cancel to first
    order, which leaves a bias ∝ δ² ∝ 1/N. The bias at N is then `ratio` times that at ratio·N.
    """

    def bias(delta: Array) -> Array:
        up, down = _theory(model, points, name, delta), _theory(model, points, name, -delta)
        return (up + down) / 2 - _theory(model, points, name)

    chance_overlap = at_each_point(model, points, _chance_overlap)
    deltas = [multiple * chance_overlap for multiple in PERTURBATIONS]  # a few sizes of δ
    misfits = [abs(bias(delta) - ratio * bias(delta / np.sqrt(ratio))) for delta in deltas]
    return np.max(misfits, axis=0)


def _size_ratio(ensemble: Ensemble) -> int:
    """Choose by what factor the larger N exceeds the smaller: SIZE_RATIO, or a little more."""
    # If unlike teachers take turns, add whole cycles, so that both runs end on the same teacher.
    period = 1 if ensemble.teachers.are_alike else ensemble.teachers.period
    return 1 + period * math.ceil((SIZE_RATIO - 1) / period)  # 6 for a cycle of five teachers


def _chance_overlap(ensemble: Ensemble) -> Real:
    """Estimate the overlap ∝ 1/√N that a student has by chance, or give 0 if it cannot grow."""
    if not ensemble.machine.is_network and not isinstance(ensemble.rule, FormulaRule):
        return 0.0  # one unit under a built-in rule has no plateau
    # Part of a student points in a random direction. That part's squared length is `scatter` at
    # the start. The steps add about t to it, until it is near a teacher's squared length, 1.
    from_start = ensemble.start.scatter(ensemble.units).max(axis=0)  # the largest of any unit
    from_steps = np.minimum(ensemble.brothers.end, 1)  # `end` is the last brother's time
    random_length2 = np.maximum(from_start, from_steps)
    return np.sqrt(random_length2 / ensemble.N)  # its typical overlap with any fixed direction


def _mistakes_per_run(ensemble: Ensemble) -> Real:
    """Estimate how many examples a student with ±1 outputs gets wrong, or give inf for many."""
    if ensemble.machine.is_linear or ensemble.machine.is_network:
        return math.inf
    # Mistakes can be few only if it starts near its teacher, so take the error at the start, from
    # the student's part along the teacher and the squared length of the rest.
    [along], [scatter] = ensemble.start.along(), ensemble.start.scatter()
    error = disagreement(along, scatter, ensemble.teachers.mean_noise, ensemble.student_noise)
    examples = ensemble.N * ensemble.brothers.end
    return np.where(error < 0.25, examples * error, np.inf)  # "near" is half the error of a guess
