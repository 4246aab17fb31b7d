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
from ensemble_repro.theories.one_unit.solver_setup import Students, origin_is_at_teacher

# A start is unstable if learning turns the first of these cosines into more than the second.
OFFSET, GROWN_OFFSET = 1e-4, 1e-3
# The trial start is at least this long, to have a direction, and is followed up to this time.
SHORTEST, LATEST = 0.01, 1e12
CAUTION = (
    "the theory keeps R = 0 only because the student starts exactly orthogonal to its teacher, and "
    "a run of any finite N leaves that saddle; to follow a run, give a start such as R_0: 0.05"
)


def unstable_rests(ensemble: Ensemble, size: int) -> Iterator[int]:
    """Yield the points at which the student keeps R = 0, but would leave from a slight offset."""
    if origin_is_at_teacher(ensemble):  # a rule of v − u has no saddle
        return
    students = Students(ensemble)
    is_orthogonal = [students.stays_orthogonal(index) for index in range(students.learners.count)]
    rows = np.flatnonzero(np.array(is_orthogonal)[students.learners.of_point])
    if not len(rows):
        return
    # Follow one student up to the last brother's time, from its own start and from an offset one.
    part = batches.take(ensemble, rows)
    part = replace(part, brothers=Brothers(start=np.minimum(part.brothers.end, LATEST)))
    start = Start(length=np.maximum(part.start.length, SHORTEST), cosine=OFFSET)
    with renumbering(rows):
        exact, offset = members(part), members(replace(part, start=start))
    exact_R, offset_R = exact.mean[0, -1], offset.mean[0, -1]  # [along A, last brother, point]
    has_left = (exact_R == 0) & (abs(offset_R) > GROWN_OFFSET)
    yield from rows[np.broadcast_to(has_left, len(rows))].tolist()
