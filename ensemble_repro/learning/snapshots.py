"""The snapshots that the points of one curve take of one student, in order of time."""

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
    """Sort the steps of all the points' brothers. `counts` has each point's number of them."""
    place = steps.argsort(kind="stable")
    point = np.repeat(np.arange(len(counts)), counts)[place]
    brother = place - (counts.cumsum() - counts)[point]  # counted from the point's first
    is_first, is_last = brother == 0, brother == counts[point] - 1
    # At its first brother a point takes a free accumulator, and at its last it gives that back.
    accumulators = np.zeros(len(counts), dtype=np.int64)  # each point's
    free = list(reversed(range(len(counts))))  # a stack, with 0 on top
    ends = is_first | is_last
    for owner, begins, finishes in zip(point[ends], is_first[ends], is_last[ends], strict=True):
        if begins:
            accumulators[owner] = free.pop()
        if finishes:
            free.append(accumulators[owner])
    return Snapshots(steps[place], point, accumulators[point], brother, is_last, place)
