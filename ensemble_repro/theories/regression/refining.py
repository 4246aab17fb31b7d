"""Following ever more groups of a spectrum, until two answers agree."""

from collections.abc import Callable, Iterator

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.theories.regression import work
from ensemble_repro.theories.regression.groups import condensed, nodes_to_try, whole_spectrum
from ensemble_repro.theories.regression.student import Student

TOLERANCE = 1e-8
UNDERFLOW = 1e-280  # smaller distances have lost digits, which more groups would not restore
# One pass serves at most so many points times groups, which bounds its memory.
NUMBERS_AT_ONCE = 2**22

# Computes |V − A|² at some of a batch's points, which all have this student.
Distances = Callable[[Student, Array], Array]


def refined(ensemble: Ensemble, distances: Distances) -> Iterator[tuple[Array, Student, Array]]:
    """Try ever more groups, and yield (points, student, their |V − A|²) once two tries agree."""
    size, learning = batches.size_of(ensemble), ensemble.learning
    # Sorting by N first keeps the learners of one spectrum together, while it is remembered.
    for points in batches.partition([learning.N, *batches.arrays_in(learning)], size):
        one = batches.take(learning, points[0])
        whole = whole_spectrum(one.spectra, int(one.N))
        tries = nodes_to_try(whole, ensemble)
        coarser = np.full(len(points), np.nan)  # the answers of the try before
        for number, nodes in enumerate(tries):
            groups = condensed(whole, nodes)
            at_once = NUMBERS_AT_ONCE // len(groups)
            parts = [points[first : first + at_once] for first in range(0, len(points), at_once)]
            if number < work.USUAL_TRIES:  # `share` is one part's share of the progress bar
                share = len(points) / size / len(parts) / min(len(tries), work.USUAL_TRIES)
            else:  # neither the limit nor the progress bar has counted this try
                work.require(batches.take(ensemble, points), len(groups))
                share = 0.0
            student = Student(one, groups, share)
            found = np.concatenate([distances(student, part) for part in parts])
            found[np.isnan(found)] = np.inf  # it has diverged
            if nodes == tries[-1]:  # there is no finer grouping
                yield points, student, found
                break
            agrees = np.isclose(found, coarser, rtol=TOLERANCE, atol=UNDERFLOW)
            yield points[agrees], student, found[agrees]
            points, coarser = points[~agrees], found[~agrees]
            if not len(points):
                break
