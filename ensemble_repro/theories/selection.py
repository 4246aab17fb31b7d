"""Which theory answers for an ensemble. Each declares what it supports, in its `theory.py`."""

import math
from dataclasses import replace

from ensemble_repro.errors import InputError
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.theories.base import Theory
from ensemble_repro.theories.committee.theory import COMMITTEE
from ensemble_repro.theories.linear.theory import CLOSED_FORMS, EXACT_MEAN, STEPPED_MEAN
from ensemble_repro.theories.one_unit.theory import ONE_UNIT
from ensemble_repro.theories.regression.theory import REGRESSION

# The first that applies answers.
THEORIES = REGRESSION, CLOSED_FORMS, EXACT_MEAN, STEPPED_MEAN, ONE_UNIT, COMMITTEE


def theory_of(ensemble: Ensemble) -> Theory | None:
    """Choose the ensemble's theory, or None at a finite N where the mean is not known."""
    theory = next((each for each in THEORIES if each.applies(ensemble)), None)
    if theory and (ignored := next(theory.ignored_fields(ensemble), None)):
        raise InputError(f"is not supported by {theory.name}; leave it out", ignored)
    return theory


def where_chosen(ensemble: Ensemble) -> tuple[Ensemble, Theory]:
    """Return the ensemble for which optimal rates and weights are chosen, and its theory.

    That has N = ∞ and unrounded times. A spectrum has no such limit, and stays at its N.
    """
    if not ensemble.spectra:
        unrounded = replace(ensemble.brothers, rounded_at=None)
        ensemble = replace(ensemble, N=math.inf, brothers=unrounded)
    theory = theory_of(ensemble)
    assert theory
    return ensemble, theory
