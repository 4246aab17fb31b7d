"""What the exact mean on a spectrum supports."""

from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.theories.base import Theory, brother_count
from ensemble_repro.theories.regression import work


def _overlaps(ensemble: Ensemble, weights: Array) -> Overlaps:
    from ensemble_repro.theories.regression.mean import overlaps  # it loads the compiler

    return overlaps(ensemble, weights)


def _terms(ensemble: Ensemble, size: int) -> float:
    """Convert the work to terms of theory, so that it takes the same share of either limit."""
    return work.work(ensemble) / limits.COMPONENT_STEPS * limits.THEORY_TERMS


REGRESSION = Theory(
    name="the exact mean on a spectrum",
    applies=lambda ensemble: ensemble.spectra is not None,
    reads=("schedule", "spectra", "batch_size", "momentum"),
    overlaps=_overlaps,
    width=lambda ensemble: 16 * (1 + brother_count(ensemble)),
    chunk=2**24,
    terms=_terms,
    check=work.check,
)
