"""χ² draws by Marsaglia and Tsang's method (ACM TOMS 26, 363), at the cost of one Gaussian.

A proposal is accepted if an exponential variate exceeds its cost, which is nearly always tiny.
What is left of that variate is again exponential, so one serves many draws as a budget.
"""

import math
from typing import NamedTuple

from numpy.random import Generator

from ensemble_repro.compiling import inline


class ChiSquare(NamedTuple):
    """A draw is 2·d·(1 + c·x)³, for a standard Gaussian x that has been accepted."""

    freedom: int
    d: float
    c: float


@inline
def chi_square(freedom: int) -> ChiSquare:
    """Compute the method's constants for so many degrees of freedom."""
    d = max(freedom, 2) / 2 - 1 / 3
    return ChiSquare(freedom, d, 1 / math.sqrt(9 * d))


@inline
def new_budget(rng: Generator) -> float:
    return -math.log(1 - rng.random())


@inline
def draw(rng: Generator, of: ChiSquare, budget: float) -> tuple[float, float]:
    """Draw once, and return that with what is left of the budget."""
    if of.freedom == 0:
        return 0.0, budget
    while True:
        x = rng.standard_normal()
        if of.freedom == 1:
            return x * x, budget
        y = of.c * x
        cube = (1 + y) * (1 + y) * (1 + y)
        bound = 1.5 * of.d * (y * y) * (y * y)  # on the cost 3d·∫s³/(1 + s) ds up to y
        if y > -0.5 and bound < budget:
            return 2 * of.d * cube, budget - bound
        if y > -1:
            spent, budget = budget, new_budget(rng)
            if spent > -x * x / 2 - of.d * (1 - cube + math.log(cube)):
                return 2 * of.d * cube, budget
