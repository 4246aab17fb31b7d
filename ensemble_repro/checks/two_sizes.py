"""Our own runs where no exact mean is known, against the theory plus the bias of their size.

A simulation is off the theory by b/N. A second one at a larger N, with other draws, measures b.
"""

import math
from collections.abc import Iterator

import numpy as np

from ensemble_repro import predictions
from ensemble_repro.checks import further_runs, reasons, statistics
from ensemble_repro.checks.comparison import Comparison
from ensemble_repro.checks.further_runs import NoRuns, Planned, resizable, resized
from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.readouts import disagreement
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
# Of the measured bias, this share is allowed for the terms in 1/N² and beyond.
HIGHER_ORDERS = 0.1
# A start is moved by so many of its own standard deviations, to see what follows. One alone would
# not do: at some time on the way off a plateau, it follows the law b/N by accident.
PERTURBATIONS = 0.4, 0.8, 1.5
# A perturbed start is integrated less precisely, so a smaller effect than this means nothing.
SMALLEST_EFFECT = 1e-7


def plan_larger(spec: Spec, points: Points) -> Planned:
    """Plan runs of the same points at the larger size."""
    if points.extras["runs"] < statistics.FEWEST_RUNS:
        return NoRuns(reasons.TOO_FEW)
    sizes = points["N"] * at_each_point(spec.model, points, _size_ratio)
    larger = resized(predictions.tuned(spec.model, points), sizes, rounded_at=points["N"])
    return further_runs.plan_runs(spec, Observables(resizable(spec.model)), names=(), points=larger)


def compare(
    spec: Spec, points: Points, at_N: dict[str, Estimate], planned: Planned
) -> Iterator[Comparison]:
    """Compare the runs at N with the theory plus the bias b/N that the larger runs measure."""
    model, runs = spec.model, points.extras["runs"]
    names: list[str] = []
    for name, observable in spec.all_observables.measured_for(*spec.observables).items():
        # Only a smooth observable has a bias b/N. For any other, test the overlaps in it.
        names += [name] if observable.smooth else observable.checked_overlaps
    names = list(dict.fromkeys(names))  # without repeats
    if isinstance(planned, NoRuns):
        for name in names:
            yield Comparison(name, *at_N[name], math.nan, "", why_untestable=planned.reason)
        return
    at_larger, ratio = further_runs.estimates(planned), at_each_point(model, points, _size_ratio)
    has_few_mistakes = at_each_point(model, points, _mistakes) < FEWEST_MISTAKES
    theories, instabilities = _theory_and_instability(model, points, names, ratio)
    for name, theory, instability in zip(names, theories, instabilities, strict=True):
        small, large = at_N[name], at_larger[name]
        bias = ratio * (large.mean - theory)  # b/N = ratio · b/(ratio·N)
        bias_error = np.hypot(ratio * large.stderr, HIGHER_ORDERS * (small.mean - large.mean))
        is_unstable = instability > np.hypot(small.stderr, bias_error) / 2 + SMALLEST_EFFECT
        is_vanishing = abs(large.mean - theory) < VANISHING_SHARE * abs(small.mean - theory)
        yield Comparison(
            name,
            *small,
            expected=theory + bias,
            expected_from="the theory with the bias that a larger N shows",
            expected_stderr=bias_error,
            why_untestable=reasons.first_of(
                reasons.where(is_unstable, reasons.UNSTABLE),
                reasons.where(_is_bias_large(small, large, theory, runs), reasons.LARGE_BIAS),
                reasons.unusable_mean(model.measured.get(name), small, runs),
            ),
            excuse=reasons.first_of(
                reasons.where(has_few_mistakes, reasons.FEW_MISTAKES),
                reasons.where(is_vanishing, reasons.SLOW_BIAS),
            ),
        )


def _is_bias_large(small: Estimate, large: Estimate, theory: Array, runs: int) -> Array:
    """Tell where the two sizes differ by more than a run's scatter, or a fifth of the value."""
    scatter = small.stderr * np.sqrt(runs)
    value = np.minimum(abs(small.mean), abs(theory))
    allowed_bias = np.minimum(scatter, statistics.LARGEST_GAP * value)
    by_chance = 4 * np.hypot(small.stderr, large.stderr)  # four standard errors of the difference
    rounding = statistics.RELATIVE_TOLERANCE * abs(small.mean) + statistics.ABSOLUTE_TOLERANCE
    return np.asarray(abs(small.mean - large.mean) > allowed_bias + by_chance + rounding)


def _theory_and_instability(
    model: Model, points: Points, names: list[str], ratio: Array
) -> tuple[Array, Array]:
    """Compute the theory, and how far it breaks the law b/N on a plateau, both as [name, point].

    Chance moves a run's start by ±offset ∝ 1/√N. On a stable path that shifts the mean by
    offset² ∝ 1/N, so the shift at N is `ratio` times that at ratio·N. Instability is the misfit.
    """
    tuned, chance = predictions.tuned(model, points), at_each_point(model, points, _chance_overlap)

    def theory_with_start_moved(offset: Real) -> Array:
        infinite = resized(tuned, N=math.inf, rounded_at=points["N"], perturbation=offset)
        return np.array(list(further_runs.expected(resizable(model), infinite, names).values()))

    def mean_shift(offset: Array) -> Array:
        up, down = theory_with_start_moved(offset), theory_with_start_moved(-offset)
        return np.asarray((up + down) / 2 - theory)

    theory = theory_with_start_moved(0.0)
    instability = np.zeros_like(theory)
    if chance.any():
        for deviations in PERTURBATIONS:
            shift_at_N = mean_shift(deviations * chance)
            shift_at_larger_N = mean_shift(deviations * chance / np.sqrt(ratio))
            instability = np.maximum(instability, abs(ratio * shift_at_larger_N - shift_at_N))
    return theory, instability


def _size_ratio(ensemble: Ensemble) -> int:
    """Choose a ratio ≥ 4 that is 1 modulo the teachers' cycle, so both sizes end on one teacher."""
    period = 1 if ensemble.teachers.are_alike else ensemble.teachers.period
    return 1 + period * math.ceil((SIZE_RATIO - 1) / period)


def _chance_overlap(ensemble: Ensemble) -> Real:
    """Estimate the overlaps ∝ 1/√N that chance gives a run, or 0 where they cannot grow."""
    if not ensemble.is_network and not isinstance(ensemble.rule, FormulaRule):
        return 0.0  # one unit under a built-in rule has no plateau
    # A random vector of squared length s overlaps a fixed direction by about √(s/N).
    from_start = ensemble.start.scatter(ensemble.units).max(axis=0)  # the largest s of any unit
    from_learning = np.minimum(ensemble.brothers.end, 1)  # random steps add about t, at first
    return np.asarray(np.sqrt(np.maximum(from_start, from_learning) / ensemble.N))


def _mistakes(ensemble: Ensemble) -> Real:
    """Estimate how many mistakes a sign machine makes in a run, from its error at the start.

    They can be few only if it starts near its teacher. For all others, the answer is inf.
    """
    if ensemble.machine.is_linear or ensemble.is_network:
        return math.inf
    # The one unit's start: its part along the teacher, and the squared length of the rest.
    [along], [scatter] = ensemble.start.along(), ensemble.start.scatter()
    error = disagreement(along, scatter, ensemble.teachers.mean_noise, ensemble.student_noise)
    examples = ensemble.N * ensemble.brothers.end
    return np.where(error < 0.25, examples * error, np.inf)  # "near" is half the error of a guess
