"""What the three theories of the gradient rule support."""

import math
from dataclasses import replace

import numpy as np

from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.theories.base import Theory, brother_count
from ensemble_repro.theories.linear import finite_size, stepped, thermodynamic

READS = "students", "own_examples", "inputs"


def _has_closed_forms(ensemble: Ensemble) -> bool:
    is_infinite = bool(np.isinf(ensemble.N).all())
    return is_infinite and ensemble.is_least_squares and ensemble.schedule.is_constant


def _has_exact_mean(ensemble: Ensemble) -> bool:
    """Tell whether it is least squares at a finite N, with finitely many vectors to follow."""
    is_finite = np.isfinite(ensemble.N).all() and np.isfinite(ensemble.teachers.count).all()
    is_running_average = ensemble.averages_steps and not ensemble.brothers.is_optimal
    brothers_are_finite = ensemble.brothers.count < math.inf or is_running_average
    return bool(is_finite) and ensemble.is_least_squares and brothers_are_finite


def _has_closed_mean(ensemble: Ensemble) -> bool:
    """Tell whether the exact mean at a finite N has a formula, so that it needs no stepping."""
    is_summable = ensemble.schedule.is_constant and not ensemble.averages_steps
    return is_summable and _has_exact_mean(ensemble)


def _array_width(ensemble: Ensemble) -> int:
    """Count the floats that a point needs: a vector for each brother, and each unshared teacher."""
    teachers = axes = ensemble.teachers.period  # those who take turns, each with an axis
    points_share_teachers = batches.size_of(ensemble.learning) == 1
    return axes * (brother_count(ensemble) + (0 if points_share_teachers else teachers))


# These take few points at once, since formulas are fastest on arrays in the processor's cache.
CLOSED_FORMS = Theory(
    applies=_has_closed_forms,
    reads=READS,
    overlaps=thermodynamic.overlaps,
    points_at_once=lambda ensemble: 2**15 // brother_count(ensemble),
    terms=lambda ensemble, size: size * brother_count(ensemble),
    check=thermodynamic.check,
    members=thermodynamic.members,
    is_closed_form=True,
)
EXACT_MEAN = Theory(
    applies=_has_closed_mean,
    reads=READS,
    overlaps=finite_size.overlaps,
    points_at_once=lambda ensemble: 2**17 // _array_width(ensemble),
    terms=lambda ensemble, size: size * _array_width(ensemble),
    is_closed_form=True,
)
STEPPED_MEAN = replace(
    EXACT_MEAN,
    applies=_has_exact_mean,
    reads=(*READS, "schedule"),
    overlaps=stepped.overlaps,
    points_at_once=lambda ensemble: 2**21 // _array_width(ensemble),
    is_closed_form=False,
)
