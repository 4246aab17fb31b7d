"""Overlaps, and the observables that are made of them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ensemble_repro.kinds.numeric import Array


class Overlaps(NamedTuple):
    """Inner products divided by N, with V the combined vector.

    Each is linear in the Gram matrix, so its mean over runs is known exactly at any N.
    """

    norm_A: Array  # A·A, and each B_k·B_k
    r: Array  # A·V
    r_B: Array  # B_k·V, averaged over teachers
    l2: Array  # V·V
    distance: Array  # |V − A|², apart from the rest since 1 − 2r + l² cancels when it is small
    Q: Array  # the first member · the last
    l2_first: Array
    l2_last: Array
    error: Array  # the mean squared difference of V's output from A's, with noise
    error_B: Array  # the same for a teacher, averaged over teachers


class Observable(NamedTuple):
    formula: Callable[[Overlaps], Array]
    beneath: tuple[str, ...]  # the overlaps that `repro check` tests for it
    linear: bool = False  # if so, the mean overlaps give its exact finite-N mean

    def of(self, overlaps: Overlaps) -> Array:
        with np.errstate(all="ignore"):
            return self.formula(overlaps)


def _cosine_to_teacher(inner: Array, of: Overlaps) -> Array:
    """Zero for a student of no length, and in the limit of infinite length."""
    return np.where((of.l2 == 0) | np.isinf(of.l2), 0.0, inner / np.sqrt(of.norm_A * of.l2))


GENERALIZATION_ERROR = Observable(lambda of: of.error / 2, ("error",), linear=True)
TEACHER_ERROR = Observable(lambda of: of.error_B / 2, ("error_B",), linear=True)
LENGTH = Observable(lambda of: np.sqrt(of.l2), ("l2",))
COSINE_TO_TRUTH = Observable(lambda of: _cosine_to_teacher(of.r, of), ("r", "l2", "distance"))
COSINE_TO_TEACHERS = Observable(lambda of: _cosine_to_teacher(of.r_B, of), ("r_B", "l2"))
COSINE_OF_MEMBERS = Observable(
    lambda of: of.Q / np.sqrt(of.l2_first) / np.sqrt(of.l2_last), ("Q", "l2_first", "l2_last")
)
OBSERVABLES = (
    GENERALIZATION_ERROR,
    TEACHER_ERROR,
    LENGTH,
    COSINE_TO_TRUTH,
    COSINE_TO_TEACHERS,
    COSINE_OF_MEMBERS,
)
