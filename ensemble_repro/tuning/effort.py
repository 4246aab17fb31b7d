"""Estimates of the theory's work: for its limit, and for cutting it into parts."""

import math

import numpy as np

from ensemble_repro.kinds import limits
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.theories.committee.theory import COMMITTEE
from ensemble_repro.theories.linear.theory import STEPPED_MEAN
from ensemble_repro.theories.one_unit.theory import ONE_UNIT
from ensemble_repro.theories.regression import work as regression_work
from ensemble_repro.theories.selection import theory_of
from ensemble_repro.tuning.calculations import CALL_SECONDS, Effort

TERM_SECONDS = 2e-8
# What one integration counts towards the limit, and one brother in a vote.
INTEGRATION_TERMS, VOTER_TERMS = 10_000, 20_000
# A search for the best rate tries so many rates at each point, in so many calls of the theory.
TRIED_RATES, SEARCH_CALLS = 60, 20
# In seconds: loading SciPy, and an integration with or without a quadrature.
LOADING, INTEGRATION, INTEGRATION_OF_FORMULA = 0.3, 2e-3, 0.04
# Most of a search's rates are tried roughly, so all of them cost as much as this many in full.
FULL_RATES = 4
# One component's step of the exact mean on a spectrum.
COMPONENT_SECONDS = 2.5e-10


def terms(ensemble: Ensemble, size: int) -> float:
    """Estimate the work, to hold it against the limit."""
    if ensemble.spectra:  # it uses up the same share of the terms as of its own limit
        return regression_work.work(ensemble).total / limits.COMPONENT_STEPS * limits.THEORY_TERMS
    total = _terms_of_a_point(ensemble) * size
    if _is_integrated(ensemble):
        systems = batches.distinct(list(batches.arrays_in(ensemble.learning)), size)[0]
        total += INTEGRATION_TERMS * ensemble.units * len(systems)
    return total * (TRIED_RATES if np.isnan(ensemble.eta).any() else 1)


def _is_integrated(ensemble: Ensemble) -> bool:
    return theory_of(ensemble) in (ONE_UNIT, COMMITTEE)


def _terms_of_a_point(ensemble: Ensemble) -> float:
    theory, count = theory_of(ensemble), ensemble.brothers.count
    if ensemble.brothers.is_optimal:
        return 500 + 10 * (count if count < math.inf else 1) ** 2
    if theory is ONE_UNIT and ensemble.readout.keeps_members and 2 < count < math.inf:
        return VOTER_TERMS * count
    return float(theory.width(ensemble)) if theory else 1.0


def of_table(ensemble: Ensemble) -> Effort:
    """Estimate the effort of the overlaps at given rates."""
    if ensemble.spectra:
        return _on_a_spectrum(ensemble, calls=1)
    effort = Effort(TERM_SECONDS * _terms_of_a_point(ensemble))
    if _is_integrated(ensemble):
        return effort._replace(each_learner=_integration(ensemble), loading=LOADING)
    if theory_of(ensemble) is STEPPED_MEAN:
        steps = np.minimum(ensemble.brothers.end, ensemble.schedule.end) * ensemble.N
        most = float(np.max(steps, initial=0, where=np.isfinite(steps)))
        return effort._replace(
            each_learner=CALL_SECONDS + 2 * TERM_SECONDS * most, loading=LOADING, holds_gil=False
        )
    return effort._replace(loading=LOADING) if ensemble.brothers.is_optimal else effort


def _on_a_spectrum(ensemble: Ensemble, calls: int) -> Effort:
    shared, own = regression_work.work(ensemble)
    return Effort(
        each_point=COMPONENT_SECONDS * own.mean(),
        each_learner=COMPONENT_SECONDS * shared.mean() + calls * CALL_SECONDS / 4,
        calls=calls,
        loading=LOADING,
        holds_gil=False,
    )


def _integration(ensemble: Ensemble) -> float:
    if ensemble.is_network:
        return INTEGRATION * ensemble.units**2
    stretches = 1 + len(ensemble.schedule.corners) / 4
    return stretches * (INTEGRATION if ensemble.rule.averages else INTEGRATION_OF_FORMULA)


def of_search(ensemble: Ensemble) -> Effort:
    """Estimate the effort of finding the best rates."""
    if ensemble.spectra:
        return _on_a_spectrum(ensemble, SEARCH_CALLS)
    once = of_table(ensemble)
    return once._replace(
        each_point=TRIED_RATES * once.each_point,
        each_learner=FULL_RATES * once.each_learner,
        calls=SEARCH_CALLS,
    )
