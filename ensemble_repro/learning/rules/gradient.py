"""Gradient descent on the squared error of a linear perceptron (T Eq. 13, E Eq. 17)."""

import math

from ensemble_repro.learning.machines import LINEAR
from ensemble_repro.learning.rules.base import Averages, Rule


def step(v: float, u: float) -> float:
    return v - u


def averages(s_v: float, s_u: float, theta: float) -> Averages:
    """Give ⟨∂f/∂v⟩, ⟨f·u⟩ and ⟨f²⟩ for v and u of deviations s_v and s_u, and correlation cos θ."""
    gamma = (s_v - s_u) ** 2 + 4 * s_v * s_u * math.sin(theta / 2) ** 2
    return Averages(1.0, s_u * (s_v * math.cos(theta) - s_u), gamma)


def disagreement(s_v: float, s_u: float, theta: float, phi: float) -> float:
    """Give ⟨(f − f′)²⟩/2 for two students' steps, where their u have the correlation cos φ."""
    return 2 * (s_u * math.sin(phi / 2)) ** 2


RULE = Rule("gradient", step, averages, disagreement, machine=LINEAR, is_gradient=True)
