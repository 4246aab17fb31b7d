"""What the theory of committees supports."""

import numpy as np

from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.theories.base import INTEGRATION_TERMS, Theory, brother_count
from ensemble_repro.theories.committee import overlaps, plateaus
from ensemble_repro.theories.ode.learners import Learners


def _width(ensemble: Ensemble) -> int:
    """Count the overlaps between all the units of a point's brothers and its teacher."""
    return (brother_count(ensemble) * ensemble.units + ensemble.teachers.units) ** 2


def _terms(ensemble: Ensemble, size: int) -> float:
    """Estimate the work of `size` points. Those that learn alike share their integration."""
    integrations = ensemble.units * Learners(ensemble, size).count
    return size * _width(ensemble) + INTEGRATION_TERMS * integrations


COMMITTEE = Theory(
    applies=lambda ensemble: bool(np.isinf(ensemble.N).all()) and ensemble.machine.is_network,
    reads=("schedule", "units", "inputs"),
    overlaps=overlaps.overlaps,
    points_at_once=lambda ensemble: 2**22 // _width(ensemble),
    terms=_terms,
    check=overlaps.check,
    resolution=overlaps.RESOLUTION,
    matrices=overlaps.matrices,
    unstable_rests=plateaus.unstable_rests,
    caution=plateaus.CAUTION,
)
