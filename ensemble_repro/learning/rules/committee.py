"""Gradient descent for a soft committee machine, whose output is Σ erf(field/√2)."""

import math

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.machines import ERF_NETWORK
from ensemble_repro.learning.readouts import squared_sum
from ensemble_repro.learning.rules import gradient
from ensemble_repro.learning.rules.base import Rule


def unit_averages(C: Array, units: int, noise: Array, i: Array, k: Array) -> tuple[Array, Array]:
    """From the covariance C of the student's `units` fields and then the teacher's, by system.

    Returns each unit's mean step as coefficients on all those vectors, and ⟨f_i·f_k⟩ for the
    listed pairs of units.
    """
    signs = np.where(np.arange(C.shape[-1]) < units, -1.0, 1.0)
    widened, rows = 1 + np.diagonal(C, axis1=1, axis2=2), C[:, :units]
    determinants = widened[:, :units, None] * widened[:, None] - rows**2
    drift = signs * (2 / math.pi) / np.sqrt(determinants)
    own = np.arange(units)
    drift[:, own, own] -= (drift * rows).sum(axis=-1) / widened[:, :units]
    # A slope is a Gaussian in its field, so it only narrows the others' covariance.
    once = C[:, None] - _outer(C[:, i]) / widened[:, i, None, None]
    left = once[:, np.arange(len(k)), k]
    left_widened = 1 + left[:, np.arange(len(k)), k]
    twice = once - _outer(left) / left_widened[..., None, None]
    slopes = (2 / math.pi) / np.sqrt(widened[:, i] * left_widened)
    return drift, slopes * (squared_sum(twice, signs) + noise[:, None])


def _outer(rows: Array) -> Array:
    return np.asarray(rows[..., :, None] * rows[..., None, :])


RULE = Rule("committee", gradient.step, machine=ERF_NETWORK, unit_averages=unit_averages)
