"""Gradient descent on the squared error of a linear perceptron (T Eq. 13, E Eq. 17)."""

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.machines import LINEAR
from ensemble_repro.learning.rules.base import Averages, Rule


def step(v: float, u: float) -> float:
    return v - u


def averages(s_v: Array, s_u: Array, theta: Array) -> Averages:
    return Averages(1.0, -1.0, s_v**2 - 2 * s_v * s_u * np.cos(theta) + s_u**2)


def disagreement(s_v: Array, s_u: Array, theta: Array, phi: Array) -> Array:
    return np.asarray(2 * (s_u * np.sin(phi / 2)) ** 2)


RULE = Rule("gradient", step, averages, disagreement, machine=LINEAR, is_gradient=True)
