"""Hebb's rule: add every input, with the teacher's sign."""

import math

from ensemble_repro.learning.rules.base import Averages, Rule

MEAN_SIZE = math.sqrt(2 / math.pi)  # of a standard Gaussian


def step(v: float, u: float) -> float:
    return math.copysign(1.0, v)


def averages(s_v: float, s_u: float, theta: float) -> Averages:
    """Give ⟨∂f/∂v⟩, ⟨f·u⟩ and ⟨f²⟩ for v and u of deviations s_v and s_u, and correlation cos θ."""
    return Averages(MEAN_SIZE / s_v, MEAN_SIZE * s_u * math.cos(theta), 1.0)


def disagreement(s_v: float, s_u: float, theta: float, phi: float) -> float:
    return 0.0  # two students who share an example take the same step


RULE = Rule("hebb", step, averages, disagreement)
