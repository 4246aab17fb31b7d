"""Following ever more groups of a spectrum, until two answers agree."""

from collections.abc import Callable, Iterator

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.theories.regression import work
from ensemble_repro.theories.regression.groups import Groups, condensed, nodes_to_try, spectra_of
from ensemble_repro.theories.regression.student import Student

TOLERANCE = 1e-8
UNDERFLOW = 1e-280  # smaller distances have lost digits, which more groups would not restore
# One pass serves at most so many points times groups, which bounds its memory.
NUMBERS_AT_ONCE = 2**22

# Computes |V − A|² at some of a batch's points, which all have this student.
Distances = Callable[[Student, Array], Array]


def refined(
    ensemble: Ensemble, is_wanted: Array, distances: Distances
) -> Iterator[tuple[Array, Student, Array]]:
    """Yield all the wanted points, with a student who has enough groups, and their distances."""
    size = len(is_wanted)
    for points, one, whole in _learners(ensemble, is_wanted):
        tries = nodes_to_try(whole, ensemble)
        coarser = np.full(len(points), np.nan)
        for number, nodes in enumerate(tries):
            groups = condensed(whole, nodes)
            parts = min(len(points), 1 + len(points) * len(groups) // NUMBERS_AT_ONCE)
            if number < work.USUAL_TRIES:
                share = len(points) / size / parts / min(len(tries), work.USUAL_TRIES)
            else:  # neither the limit nor the progress bar has counted this try
                work.require(batches.take(ensemble, points), len(groups))
                share = 0.0
            student = Student(one, groups, share)
            found = np.hstack([distances(student, some) for some in np.array_split(points, parts)])
            found[np.isnan(found)] = np.inf
            if nodes == tries[-1]:
                yield points, student, found
                break
            agrees = np.isclose(found, coarser, rtol=TOLERANCE, atol=UNDERFLOW)
            yield points[agrees], student, found[agrees]
            points, coarser = points[~agrees], found[~agrees]
            if not len(points):
                break


def _learners(ensemble: Ensemble, is_wanted: Array) -> Iterator[tuple[Array, Ensemble, Groups]]:
    """Yield the wanted points that learn alike, with their way of learning and their spectrum."""
    learning = ensemble.learning
    for of_spectrum, whole in spectra_of(ensemble, len(is_wanted)):
        wanted = of_spectrum[is_wanted[of_spectrum]]
        if len(wanted):
            columns = [each[wanted] for each in batches.arrays_in(learning)]
            for alike in batches.partition(list(columns), len(wanted)):
                yield wanted[alike], batches.take(learning, wanted[alike[0]]), whole
