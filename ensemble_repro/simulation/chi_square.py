"""χ² draws by Marsaglia and Tsang's method (ACM TOMS 26, 363), with its constants found once."""

import math
from typing import NamedTuple

from numpy.random import Generator

from ensemble_repro.simulation.compiling import inline


class ChiSquare(NamedTuple):
    """A draw is 2·d·(1 + c·x)³, for a standard Gaussian x that has not been rejected."""

    freedom: int
    d: float
    c: float


def chi_square(freedom: int) -> ChiSquare:
    d = max(freedom, 2) / 2 - 1 / 3
    return ChiSquare(freedom, d, 1 / math.sqrt(9 * d))


@inline
def draw(rng: Generator, of: ChiSquare) -> float:
    if of.freedom < 2:
        return rng.standard_normal() ** 2 if of.freedom else 0.0
    while True:
        x = rng.standard_normal()
        root = 1 + of.c * x
        if root <= 0:
            continue
        cube, chance, square = root * root * root, rng.random(), x * x
        # The first test is a bound on the second, and spares nearly every logarithm.
        if chance < 1 - square * square / (108 * of.d * min(root, 1.0)):
            return 2 * of.d * cube
        if math.log(chance) < square / 2 + of.d * (1 - cube + math.log(cube)):
            return 2 * of.d * cube
