"""What a learning rule is: a step for the engines, and its Gaussian averages for the theory.

v and u are the teacher's and the student's noisy fields, s_v and s_u their standard deviations,
and θ the angle whose cosine is their correlation. Every f here is without its factor η.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning import machines
from ensemble_repro.learning.machines import Machine


class Averages(NamedTuple):
    """By Stein's lemma, ⟨f·(W·x)⟩ = α·W·B + β·W·J for every vector W."""

    alpha: Real  # ⟨∂f/∂v⟩
    beta: Real  # ⟨∂f/∂u⟩
    gamma: Real  # ⟨f²⟩


@dataclass(frozen=True, repr=False)
class Rule:
    """`step` is compiled, so it may use only numbers and `math`."""

    name: str
    # f(v, u), of T Eq. 14 and E Eq. 18.
    step: Callable[[float, float], float]
    # From s_v, s_u and θ. A network has `unit_averages` instead.
    averages: Callable[[Array, Array, Array], Averages] | None = None
    # ⟨(f − f′)²⟩/2 for two students who share an example, from s_v, s_u, θ and their own angle φ.
    disagreement: Callable[[Array, Array, Array, Array], Real] | None = None
    # What learns by it, unless the parameter `output` names another machine.
    machine: Machine = machines.SIGN
    # f = v − u.
    is_gradient: bool = False
    # Doubling u doubles f, so a length that leaves the range of floats can be held apart.
    scale_free: bool = False
    unit_averages: Callable[..., tuple[Array, Array]] | None = None

    def __repr__(self) -> str:
        return f"Rule({self.name})"
