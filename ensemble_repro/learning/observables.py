"""Overlaps, and the observables that are made of them. A model's table gives each its name."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning import batches
from ensemble_repro.learning.brothers import endless_squared_weights
from ensemble_repro.learning.ensemble import Ensemble

LARGEST_LOG_LENGTH = 100.0  # past such a length, no noise matters, or nothing else does


class Overlaps(NamedTuple):
    """Inner products divided by N, with V the combined vector.

    Under a linear rule, the mean of each over runs is known exactly at any N. For a network, those
    with V are means over its units, each with the teacher unit that it started along for A.
    """

    norm_A: Array  # A·A, and each B_k·B_k
    r: Array  # A·V
    r_B: Array  # B_k·V, averaged over teachers
    l2: Array  # V·V
    distance: Array  # |V − A|², apart from the rest since 1 − 2r + l² cancels when it is small
    Q: Array  # the first member · the last
    l2_first: Array
    l2_last: Array
    error: Array  # twice ε_g
    error_B: Array  # the same for a teacher, averaged over teachers
    log_scale: Array  # 0, unless V is too long or short to hold: it is then e^log_scale times that
    best_cosine: Array  # in a network, each teacher unit's to any of V's units, averaged; else 0
    eta: Array  # the learning rate, which the theory may have chosen


def assemble(ensemble: Ensemble, weights: Array | None = None, **known: Real) -> Overlaps:
    """Make `Overlaps` from the fields that a theory knows, with defaults or NaN for the others."""
    found = {"norm_A": 1.0, "log_scale": 0.0, "best_cosine": 0.0, "eta": ensemble.eta}
    # A linear machine's error 2·ε_g is |V − A|² plus the noises (T Eq. 34; E Eqs. 23 and 26).
    if ensemble.machine.is_linear:
        teachers, noise = ensemble.teachers, ensemble.target_noise
        member_noise = ensemble.member_noise(_squared_weights(ensemble, weights))
        found["error"] = known["distance"] + (noise + member_noise)
        found["error_B"] = 2 * (1 - teachers.mean_R) + (noise + teachers.mean_noise)  # a teacher's
    found = dict.fromkeys(Overlaps._fields, np.nan) | found | known  # a later one overrides
    return Overlaps(**{name: np.atleast_1d(value) for name, value in found.items()})


def _squared_weights(ensemble: Ensemble, weights: Array | None) -> Array:
    """Sum the C_k². `weights` is None for infinitely many brothers."""
    if weights is not None:
        return np.square(weights).sum(axis=0)
    if ensemble.averages_steps:
        return ensemble.step_average(batches.size_of(ensemble)).squared_weights
    return endless_squared_weights(ensemble.brothers.ratio)


class Observable(NamedTuple):
    meaning: str
    formula: Callable[[Overlaps], Array]
    checked_overlaps: tuple[str, ...]  # the overlaps that `repro check` tests for it
    linear: bool = False  # if so, the mean overlaps give its exact finite-N mean
    smooth: bool = True  # if not, its finite-size bias is no series in 1/N
    skewed: bool = False  # if so, it is positive, and a few rare runs can make its mean
    may_be_undefined: bool = False  # if so, it is NaN in a run that has overflowed

    def of(self, overlaps: Overlaps) -> Array:
        with np.errstate(all="ignore"):
            return self.formula(overlaps)


def _cosine_to_teacher(inner: Array, of: Overlaps) -> Array:
    """Turn a teacher's overlap with the combined vector V into a cosine: 0 if V·V is 0 or inf."""
    return np.where((of.l2 == 0) | np.isinf(of.l2), 0.0, inner / np.sqrt(of.norm_A * of.l2))


def _cosine_of_members(of: Overlaps) -> Array:
    """Compute the cosine between the first member and the last, or 0 if one has no length."""
    return np.where(of.Q == 0, 0.0, of.Q / np.sqrt(of.l2_first) / np.sqrt(of.l2_last))


def of_network(R: Array, unit_overlaps: Array) -> dict[str, Array]:
    """Average a network's overlaps, R[unit, teacher unit] and [unit, unit], for `Overlaps`."""
    units, teacher_units = R.shape[-2:]
    squares = np.diagonal(unit_overlaps, axis1=-2, axis2=-1)  # each unit's squared length
    cosines = R / np.sqrt(np.where(squares > 0, squares, 1.0))[..., None]
    unit = np.arange(units)  # each is paired with the teacher unit that it started along
    r, l2 = R[..., unit, unit % teacher_units].mean(axis=-1), squares.mean(axis=-1)
    unused = dict.fromkeys(("Q", "l2_first", "l2_last", "error_B", "log_scale"), np.zeros_like(r))
    return unused | {
        "norm_A": np.ones_like(r),
        "r": r,
        "r_B": R.mean(axis=(-2, -1)),
        "l2": l2,
        "distance": 1 - 2 * r + l2,
        "best_cosine": cosines.max(axis=-2).mean(axis=-1),  # each teacher unit's closest unit
    }


GENERALIZATION_ERROR = Observable(
    "the generalization error: half the mean squared error, or the share of wrong signs",
    lambda of: of.error / 2,
    ("error",),
    skewed=True,
    linear=True,
)
TEACHER_ERROR = Observable(
    "a teacher's own error, averaged over the teachers",
    lambda of: of.error_B / 2,
    ("error_B",),
    skewed=True,
    linear=True,
)
LENGTH = Observable(
    "the length of the combined student, over √N",
    lambda of: np.sqrt(of.l2) * np.exp(of.log_scale),
    ("l2",),
    skewed=True,
)
COSINE_TO_TRUTH = Observable(
    "the cosine or overlap between the combined student and the true teacher",
    lambda of: _cosine_to_teacher(of.r, of),
    ("r", "l2", "distance"),
)
COSINE_TO_TEACHERS = Observable(
    "the cosine or overlap between the combined student and a teacher, averaged over them",
    lambda of: _cosine_to_teacher(of.r_B, of),
    ("r_B", "l2"),
)
COSINE_OF_MEMBERS = Observable(
    "the cosine or overlap between the first member and the last",
    _cosine_of_members,
    ("Q", "l2_first", "l2_last"),
    may_be_undefined=True,
)
# Among units that are alike, the best is ahead by chance alone, and so by 1/√N.
BEST_COSINE = Observable(
    "each teacher unit's best cosine or overlap with a unit of the student, averaged",
    lambda of: of.best_cosine,
    ("r", "r_B", "l2"),
    smooth=False,
)
