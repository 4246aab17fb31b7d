"""What a learning rule is: a step for the engines, and its Gaussian averages for the theory.

v and u are the teacher's and the student's noisy fields, s_v and s_u their standard deviations,
and θ the angle whose cosine is their correlation. Every f here is without its factor η.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import machines
from ensemble_repro.learning.machines import Machine


class Averages(NamedTuple):
    """By Stein's lemma, these three give the mean change of every overlap."""

    alpha: float  # ⟨∂f/∂v⟩
    f_u: float  # ⟨f·u⟩, in place of β = ⟨∂f/∂u⟩, whose sum with α would cancel at a small angle
    gamma: float  # ⟨f²⟩


# f(v, u, l, R, constants): l is the student's length, R its cosine to the example's teacher, and
# the constants are the values of the further names in a formula.
FullStep: TypeAlias = Callable[[float, float, float, float, Array], float]


@dataclass(frozen=True, repr=False)
class Rule:
    """A learning rule. Its functions are compiled, so they may use only numbers and `math`."""

    name: str
    step: Callable[..., float]  # f(v, u), of T Eq. 14 and E Eq. 18
    # From s_v, s_u and θ. A committee has its own in committee.py, and a formula a quadrature.
    averages: Callable[[float, float, float], Averages] | None = None
    # ⟨(f − f′)²⟩/2 for two students who share an example, from s_v, s_u, θ and their own angle φ.
    disagreement: Callable[[float, float, float, float], float] | None = None
    machine: Machine = machines.SIGN  # what learns by it, unless the parameter `output` is given
    is_gradient: bool = False  # f = v − u
    # Doubling u doubles f, so a length that leaves the range of floats can be held apart.
    scale_free: bool = False
    # What `full_step` uses beyond v and u. An engine works out only what is needed.
    needs_length: bool = False
    needs_cosine: bool = False

    @property
    def full_step(self) -> FullStep:
        """The step as the engines call it, with the further arguments that only formulas use."""
        step = self.step  # a compiled closure can hold a function, but not the rule
        return lambda v, u, l, R, constants: step(v, u)

    def __repr__(self) -> str:
        return f"Rule({self.name})"
