"""The theories as values, and which one answers for an ensemble."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.theories import any_rule, networks
from ensemble_repro.theories.linear import finite_size, regression_work, stepped, thermodynamic
from ensemble_repro.theories.members import Members
from ensemble_repro.theories.optimal_weights import optimal_weights


class Theory(NamedTuple):
    # From an ensemble and its weights as [brother, point], or None for infinitely many brothers.
    overlaps: Callable[[Ensemble, Array], Overlaps]
    width: Callable[[Ensemble], int]  # how many numbers its widest array holds for one point
    chunk: int  # and for how many numbers it is best called at a time
    check: Callable[[Ensemble], None] = lambda ensemble: None
    members: Callable[[Ensemble], Members] | None = None  # for optimal weights


def _brother_count(ensemble: Ensemble) -> int:
    return int(ensemble.brothers.count) if ensemble.brothers.count < math.inf else 1


def _cycle_width(ensemble: Ensemble) -> int:
    return ensemble.teachers.period * (ensemble.teachers.period + _brother_count(ensemble))


def _student_width(ensemble: Ensemble) -> int:
    act_as_one = ensemble.teachers.are_alike or ensemble.is_least_squares
    teachers = 1 if act_as_one else ensemble.teachers.size
    nodes = 100 if np.any(ensemble.students > 1) else 0  # of a vote's quadrature
    return (5 + teachers) * (teachers + _brother_count(ensemble)) + nodes


def _network_width(ensemble: Ensemble) -> int:
    return (_brother_count(ensemble) * ensemble.units + ensemble.teachers.units) ** 2


def _on_a_spectrum(ensemble: Ensemble, weights: Array) -> Overlaps:
    from ensemble_repro.theories.linear.regression import overlaps  # it loads the compiler

    return overlaps(ensemble, weights)


# Formulas are fastest on arrays that stay in the processor's cache, and integration on large ones.
CLOSED_FORMS = Theory(
    thermodynamic.overlaps, _brother_count, 2**15, thermodynamic.check, thermodynamic.members
)
EXACT_MEAN = Theory(finite_size.overlaps, _cycle_width, 2**15)
STEPPED_MEAN = Theory(stepped.overlaps, _cycle_width, 2**21)
REGRESSION = Theory(_on_a_spectrum, regression_work.width, 2**24, regression_work.check)
INTEGRATED = Theory(any_rule.overlaps, _student_width, 2**22, any_rule.check, any_rule.members)
NETWORKS = Theory(networks.overlaps, _network_width, 2**22, networks.check)


def theory_of(ensemble: Ensemble) -> Theory | None:
    """Choose the ensemble's theory, or None at a finite N where the mean is not known."""
    if ensemble.spectra:
        return REGRESSION
    is_closed = ensemble.is_least_squares and ensemble.schedule.is_constant
    if np.isinf(ensemble.N).all():
        if is_closed:
            return CLOSED_FORMS
        return NETWORKS if ensemble.is_network else INTEGRATED
    if not (ensemble.is_least_squares and ensemble.brothers.count < math.inf):
        return None
    if not np.isfinite(ensemble.teachers.count).all():
        return None
    return EXACT_MEAN if is_closed else STEPPED_MEAN


def where_chosen(ensemble: Ensemble) -> tuple[Ensemble, Theory]:
    """Move to where rates and weights are chosen: N = ∞, and the times that were asked for.

    A spectrum has no such limit, and stays at its N.
    """
    if ensemble.spectra:
        return ensemble, REGRESSION
    large = replace(ensemble, N=math.inf, brothers=replace(ensemble.brothers, rounded_at=None))
    theory = theory_of(large)
    assert theory
    return large, theory


def weights_of(ensemble: Ensemble) -> Array | None:
    """Compute the C_k as [brother, point], or None for infinitely many brothers."""
    if ensemble.brothers.count == math.inf:
        return None
    if not ensemble.brothers.is_optimal:
        return ensemble.brothers.given_weights()
    if ensemble.spectra:
        from ensemble_repro.theories.linear import regression_weights  # it loads the compiler

        return regression_weights.optimal_weights(ensemble)
    large, theory = where_chosen(ensemble)
    assert theory.members
    return optimal_weights(large, theory.members(large))
