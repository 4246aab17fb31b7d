"""χ² draws by Marsaglia and Tsang's method (ACM TOMS 26, 363), at the cost of one Gaussian.

A proposal is accepted with probability e^−cost: that is, if an exponential variate, the budget,
exceeds its cost. What is left of the budget is again exponential, so one serves many draws.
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
    """Compute Marsaglia and Tsang's constants d and c for so many degrees of freedom."""
    d = max(freedom, 2) / 2 - 1 / 3  # `draw` does not use d or c below 2 degrees of freedom
    return ChiSquare(freedom, d, 1 / math.sqrt(9 * d))


@inline
def new_budget(rng: Generator) -> float:
    return -math.log(1 - rng.random())


@inline
def draw(rng: Generator, law: ChiSquare, budget: float) -> tuple[float, float]:
    """Draw one χ² variate, and return it with what is left of the budget."""
    if law.freedom == 0:
        return 0.0, budget
    while True:
        x = rng.standard_normal()
        if law.freedom == 1:
            return x * x, budget
        y = law.c * x
        cube = (1 + y) * (1 + y) * (1 + y)
        # The cost is 3d·∫s³/(1 + s) ds from 0 to y, and for y > −0.5 it is below `most_cost`.
        # So a budget above that accepts x without a logarithm, and its excess is again exponential.
        most_cost = 1.5 * law.d * (y * y) * (y * y)
        if y > -0.5 and budget > most_cost:
            return 2 * law.d * cube, budget - most_cost
        if y > -1:  # the paper's exact test, which uses the budget up; any lower y is rejected
            cost = -x * x / 2 - law.d * (1 - cube + math.log(cube))
            old_budget, budget = budget, new_budget(rng)
            if old_budget > cost:
                return 2 * law.d * cube, budget
