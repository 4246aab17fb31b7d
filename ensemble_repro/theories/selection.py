"""Which theory answers for an ensemble. Each declares what it supports, in its `theory.py`."""

import math
from dataclasses import fields, replace

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.theories.base import Theory
from ensemble_repro.theories.committee.theory import COMMITTEE
from ensemble_repro.theories.linear.theory import CLOSED_FORMS, EXACT_MEAN, STEPPED_MEAN
from ensemble_repro.theories.one_unit.theory import ONE_UNIT
from ensemble_repro.theories.regression.theory import REGRESSION

THEORIES = REGRESSION, CLOSED_FORMS, EXACT_MEAN, STEPPED_MEAN, ONE_UNIT, COMMITTEE  # tried in order
# The fields of an `Ensemble` that every theory reads.
COMMON_FIELDS = (
    *("machine", "rule", "eta", "teachers", "brothers", "weight_decay", "start"),
    *("student_noise", "target_noise", "averaging", "N", "theory_tolerance"),
)


def theory_of(ensemble: Ensemble) -> Theory | None:
    """Choose the first theory that applies, or None. Refuse a setting that it would ignore."""
    theory = next((each for each in THEORIES if each.applies(ensemble)), None)
    if theory is None:
        return None
    for field in fields(ensemble):
        is_read = field.name in COMMON_FIELDS or field.name in theory.reads
        if not is_read and np.any(getattr(ensemble, field.name) != field.default):
            reason = "is not supported by the theory of this set-up; leave it out"
            raise InputError(reason, field.name)
    return theory


def at_theory_size(ensemble: Ensemble) -> Ensemble:
    """Move an ensemble to N = ∞, where curves are drawn and optimal numbers are chosen.

    Inputs with a spectrum have no such limit, and stay at their N.
    """
    if ensemble.spectra:
        return ensemble
    return replace(ensemble, N=math.inf, brothers=replace(ensemble.brothers, rounded_at=None))


def known_theory(ensemble: Ensemble) -> Theory:
    """Choose the theory of an ensemble that is sure to have one, such as any at N = ∞."""
    theory = theory_of(ensemble)
    assert theory
    return theory
