"""Finding where a student stays orthogonal to its teachers only because it starts exactly so.

That happens under a rule that cannot tell the teacher from its opposite, as in phase retrieval.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ensemble_repro.errors import renumbering
from ensemble_repro.learning import batches
from ensemble_repro.learning.brothers import Brothers
from ensemble_repro.learning.ensemble import Ensemble, Start
from ensemble_repro.theories.one_unit.overlaps import members
from ensemble_repro.theories.one_unit.solver_setup import Students, is_centred

# A start is unstable if learning turns the first of these cosines into more than the second.
OFFSET, GROWN_OFFSET = 1e-4, 1e-3
# The start that is tried needs a direction, and its path need have no limit.
SHORTEST, LATEST = 0.01, 1e12
CAUTION = (
    "the theory keeps R = 0 only because the student starts exactly orthogonal to its teacher, and "
    "a run of any finite N leaves that saddle; to follow a run, give a start such as R_0: 0.05"
)


def unstable_rests(ensemble: Ensemble, size: int) -> Iterator[int]:
    """Yield the points at which the theory has kept R = 0, while a slight offset has grown."""
    if ensemble.rule.averages or is_centred(ensemble):  # a named rule, or one of v − u, has none
        return
    students = Students(ensemble)
    rows = np.flatnonzero(students.stays_orthogonal()[students.learners.of_point])
    if not len(rows):
        return
    part = batches.take(ensemble, rows)
    part = replace(part, brothers=Brothers(np.minimum(part.brothers.end, LATEST)))
    start = Start(length=np.maximum(part.start.length, SHORTEST), cosine=OFFSET)
    with renumbering(rows):
        exact, offset = members(part), members(replace(part, start=start))
    has_left = (exact.mean[0, -1] == 0) & (abs(offset.mean[0, -1]) > GROWN_OFFSET)
    yield from rows[np.broadcast_to(has_left, len(rows))].tolist()
