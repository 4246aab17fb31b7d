"""One run of a student serves all the points of a curve. This lists their snapshots by time."""

from typing import NamedTuple

import numpy as np

from ensemble_repro.kinds.numeric import Array


class Snapshots(NamedTuple):
    """A point sums its brothers in an accumulator, which is free again after the last of them."""

    step: Array
    point: Array
    accumulator: Array
    brother: Array
    is_last: Array
    place: Array  # among all the points' brothers, one point after another


def in_order(steps: Array, counts: Array) -> Snapshots:
    """Sort the steps of all the points' brothers. `counts` has each point's number of them.

    The steps [1, 5, 3] with the counts [2, 1] give the points [0, 1, 0] and brothers [0, 0, 1].
    """
    place = steps.argsort(kind="stable")  # where each snapshot stands in `steps`
    point = np.repeat(np.arange(len(counts)), counts)[place]
    first_place_of_point = counts.cumsum() - counts
    brother = place - first_place_of_point[point]
    is_first, is_last = brother == 0, brother == counts[point] - 1
    # A point sums its brothers in a numbered accumulator, and frees that after the last of them.
    accumulators = np.zeros(len(counts), dtype=np.int64)  # each point's
    free = list(reversed(range(len(counts))))  # a stack, with 0 on top
    ends = is_first | is_last
    for owner, begins, finishes in zip(point[ends], is_first[ends], is_last[ends], strict=True):
        if begins:
            accumulators[owner] = free.pop()
        if finishes:
            free.append(accumulators[owner])
    return Snapshots(steps[place], point, accumulators[point], brother, is_last, place)
