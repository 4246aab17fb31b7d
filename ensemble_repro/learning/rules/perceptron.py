"""The perceptron rule: Hebb's step, but only after a mistake. A field of 0 counts as one."""

import math

from ensemble_repro.learning.rules.base import Averages, Rule

DENSITY_AT_ZERO = 1 / math.sqrt(2 * math.pi)


def step(v: float, u: float) -> float:
    return math.copysign(1.0, v) if u * v <= 0 else 0.0


def averages(s_v: float, s_u: float, theta: float) -> Averages:
    """Give ⟨∂f/∂v⟩, ⟨f·u⟩ and ⟨f²⟩ for v and u of deviations s_v and s_u, and correlation cos θ."""
    f_u = -2 * DENSITY_AT_ZERO * s_u * math.sin(theta / 2) ** 2
    return Averages(DENSITY_AT_ZERO / s_v, f_u, theta / math.pi)


def disagreement(s_v: float, s_u: float, theta: float, phi: float) -> float:
    """Give ⟨(f − f′)²⟩/2 for two students' steps, where their u have the correlation cos φ."""
    return phi / (2 * math.pi)


RULE = Rule("perceptron", step, averages, disagreement)
