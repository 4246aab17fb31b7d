"""Our own runs where no exact mean is known, against the theory plus the bias of their size.

A simulation is off the theory by b/N. A second one at a larger N, with other draws, measures b.
"""

import math
from collections.abc import Iterator

import numpy as np

from ensemble_repro import predictions
from ensemble_repro.checks import further_runs, reasons, statistics
from ensemble_repro.checks.comparison import Comparison
from ensemble_repro.checks.further_runs import Planned, at_each_point, expected, resizable, resized
from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.readouts import disagreement
from ensemble_repro.learning.rules.from_formula import FormulaRule
from ensemble_repro.models import Model, Points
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
        return reasons.TOO_FEW
    sizes = points["N"] * at_each_point(spec.model, points, _size_ratio)
    larger = resized(predictions.tuned(spec.model, points), sizes, rounded_at=points["N"])
    return further_runs.plan_runs(spec, Observables(resizable(spec.model)), (), larger)


def compare(
    spec: Spec, points: Points, at_N: dict[str, Estimate], planned: Planned
) -> Iterator[Comparison]:
    """Compare each observable or, if its bias is no series in 1/N, the overlaps beneath it."""
    model, runs = spec.model, points.extras["runs"]
    names: list[str] = []
    for name, observable in spec.all_observables.measured_for(*spec.observables).items():
        names += [name] if observable.smooth else observable.checked_overlaps
    names = list(dict.fromkeys(names))
    if isinstance(planned, str):
        yield from (Comparison(n, *at_N[n], math.nan, "", untestable=planned) for n in names)
        return
    at_larger, ratio = further_runs.estimates(planned), at_each_point(model, points, _size_ratio)
    has_few_mistakes = at_each_point(model, points, _mistakes) < FEWEST_MISTAKES
    theories, instabilities = _theory_and_instability(model, points, names, ratio)
    for name, theory, instability in zip(names, theories, instabilities, strict=True):
        ours, larger = at_N[name], at_larger[name]
        error = np.hypot(ratio * larger.stderr, HIGHER_ORDERS * (ours.mean - larger.mean))
        is_unstable = instability > np.hypot(ours.stderr, error) / 2 + SMALLEST_EFFECT
        is_vanishing = abs(larger.mean - theory) < VANISHING_SHARE * abs(ours.mean - theory)
        yield Comparison(
            name,
            *ours,
            theory + ratio * (larger.mean - theory),
            "the theory with the bias that a larger N shows",
            error,
            untestable=reasons.first(
                reasons.where(is_unstable, reasons.UNSTABLE),
                reasons.where(_is_bias_large(ours, larger, theory, runs), reasons.LARGE_BIAS),
                reasons.of_estimate(model.measured.get(name), ours, runs),
            ),
            explanation=reasons.first(
                reasons.where(has_few_mistakes, reasons.FEW_MISTAKES),
                reasons.where(is_vanishing, reasons.SLOW_BIAS),
            ),
        )


def _is_bias_large(ours: Estimate, larger: Estimate, theory: Array, runs: int) -> Array:
    """Tell where the two sizes differ by more than a run's scatter, or a fifth of the value."""
    scatter = ours.stderr * np.sqrt(runs)
    value = np.minimum(abs(ours.mean), abs(theory))
    small_bias = np.minimum(scatter, statistics.LARGEST_GAP * value)
    chance = 4 * np.hypot(ours.stderr, larger.stderr)
    rounding = statistics.RELATIVE_TOLERANCE * abs(ours.mean) + statistics.ABSOLUTE_TOLERANCE
    return np.asarray(abs(ours.mean - larger.mean) > small_bias + chance + rounding)


def _theory_and_instability(
    model: Model, points: Points, names: list[str], ratio: Array
) -> tuple[Array, Array]:
    """Compute the theory at the times of the runs, and its instability, as [name, point].

    The instability is how far the mean shift from perturbed starts departs from the law b/N.
    """
    tuned, chance = predictions.tuned(model, points), at_each_point(model, points, _chance_overlap)

    def theory_from(perturbation: Real) -> Array:
        infinite = resized(tuned, math.inf, points["N"], perturbation)
        return np.array([*expected(resizable(model), infinite, names).values()])

    def mean_shift(offset: Array) -> Array:
        return np.asarray((theory_from(offset) + theory_from(-offset)) / 2 - theory)

    theory = theory_from(0.0)
    instability = np.zeros_like(theory)
    if chance.any():
        for offset in (deviations * chance for deviations in PERTURBATIONS):
            departure = ratio * mean_shift(offset / np.sqrt(ratio)) - mean_shift(offset)
            instability = np.maximum(instability, abs(departure))
    return theory, instability


def _size_ratio(ensemble: Ensemble) -> int:
    """Choose the ratio of the sizes, so that unequal teachers have reached the same turn."""
    period = 1 if ensemble.teachers.are_alike else ensemble.teachers.period
    return 1 + period * math.ceil((SIZE_RATIO - 1) / period)


def _chance_overlap(ensemble: Ensemble) -> Real:
    """Estimate the overlaps that chance gives to a start. They steer no named rule of one unit."""
    if not (ensemble.is_network or isinstance(ensemble.rule, FormulaRule)):
        return 0.0
    from_start = ensemble.start.scatter(ensemble.units).max(axis=0)
    from_learning = np.minimum(ensemble.brothers.end, 1)
    return np.asarray(np.sqrt(np.maximum(from_start, from_learning) / ensemble.N))


def _mistakes(ensemble: Ensemble) -> Real:
    """Estimate how many mistakes a sign machine makes in a run, from its error at the start.

    They can be few only if it starts near its teacher. For all others, the answer is inf.
    """
    if ensemble.machine.is_linear or ensemble.is_network:
        return math.inf
    along, scatter = ensemble.start.along()[0], ensemble.start.scatter()[0]
    error = disagreement(along, scatter, ensemble.teachers.mean_noise, ensemble.student_noise)
    return np.where(error < 0.25, ensemble.N * ensemble.brothers.end * error, np.inf)
