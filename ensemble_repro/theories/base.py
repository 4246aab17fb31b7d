"""What a theory is: the ensembles that it supports, and their overlaps."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.theories.members import Members

INTEGRATION_TERMS = 10_000  # what one integration counts towards the limit on the terms of theory


@dataclass(frozen=True, kw_only=True)
class Theory:
    """A way to compute the overlaps of a batch of ensembles, whose numbers are all given."""

    applies: Callable[[Ensemble], bool]
    # The further fields of an `Ensemble` that it takes into account. All others must have their
    # defaults, so that a new field cannot be ignored by mistake.
    reads: tuple[str, ...]
    # From an ensemble and its weights as [brother, point], or None for infinitely many brothers.
    overlaps: Callable[[Ensemble, Array], Overlaps]
    points_at_once: Callable[[Ensemble], int]  # as many as keep its widest array to a good size
    terms: Callable[[Ensemble, int], float]  # the work of so many points, for the limit
    check: Callable[[Ensemble], None] = lambda ensemble: None  # refuses what it cannot do
    members: Callable[[Ensemble], Members] | None = None  # for optimal weights
    is_closed_form: bool = False  # if not, each learner takes an integration or a recursion
    # Yields rows at which it rests only by symmetry, while runs leave. `caution` tells the user.
    unstable_rests: Callable[[Ensemble, int], Iterator[int]] | None = None
    caution: str = ""
    resolution: float = 0.0  # the smallest difference that it can tell in a value near 0
    # For a network: R and Q as [point, unit, unit], and the error.
    matrices: Callable[[Ensemble, Array | None], tuple[Array, Array, Array]] | None = None


def brother_count(ensemble: Ensemble) -> int:
    """Count the brothers that a theory holds in its arrays. Infinitely many take one place."""
    return int(ensemble.brothers.count) if ensemble.brothers.count < math.inf else 1
