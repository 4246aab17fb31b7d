"""AdaTron: after a mistake, take away the student's own field."""

import math

from ensemble_repro.learning.rules.base import Averages, Rule


def step(v: float, u: float) -> float:
    return -u if u * v < 0 else 0.0


def averages(s_v: float, s_u: float, theta: float) -> Averages:
    """Give ⟨∂f/∂v⟩, ⟨f·u⟩ and ⟨f²⟩ for v and u of deviations s_v and s_u, and correlation cos θ."""
    gamma = s_u**2 * _minus_sine(2 * theta) / (2 * math.pi)  # = s_u²·(θ − sin θ·cos θ)/π
    return Averages(s_u * math.sin(theta) / (math.pi * s_v), -gamma, gamma)


def disagreement(s_v: float, s_u: float, theta: float, phi: float) -> float:
    """Give ⟨(f − f′)²⟩/2 for two students' steps, where their u have the correlation cos φ."""
    versine = 2 * math.sin(phi / 2) ** 2  # 1 − cos φ
    return s_u**2 * ((2 * theta - phi) * versine + _minus_sine(phi)) / (2 * math.pi)


def _minus_sine(x: float) -> float:
    """Compute x − sin x, by its series where the difference would cancel."""
    y = x * x  # the series is x³/3! − x⁵/5! + …, in nested form
    series = x * y / 6 * (1 - y / 20 * (1 - y / 42 * (1 - y / 72 * (1 - y / 110))))
    return series if x < 0.2 else x - math.sin(x)


RULE = Rule("adatron", step, averages, disagreement, scale_free=True)
