"""The kinds of machine: what one outputs, and how several are combined into one error.

A machine knows nothing of how it learns. That is its rule's business, and any rule of two fields
can train a linear machine or a sign.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from ensemble_repro.learning import readouts
from ensemble_repro.learning.readouts import Readout


def _identity(field: float) -> float:
    return field


def _one(field: float) -> float:
    return 1.0


def _erf(field: float) -> float:
    return math.erf(field * math.sqrt(0.5))


def _erf_slope(field: float) -> float:
    return math.sqrt(2 / math.pi) * math.exp(-0.5 * field * field)


@dataclass(frozen=True, repr=False)
class Machine:
    """`activation` and `slope` are compiled, so they may use only numbers and `math`."""

    name: str
    # The readout, or how members give one output, under `averaging: outputs` and `weights`.
    of_outputs: Readout
    of_weights: Readout
    # Its error is a squared distance, and the mean of several outputs is that of the mean vector.
    is_linear: bool = False
    # It has several units: v and u are sums of activations, and a unit's f is the rule's step
    # times that unit's slope.
    is_network: bool = False
    activation: Callable[[float], float] = _identity
    slope: Callable[[float], float] = _one

    def __repr__(self) -> str:
        return f"Machine({self.name})"


LINEAR = Machine("linear", readouts.SQUARED, readouts.SQUARED, is_linear=True)
SIGN = Machine("sign", readouts.VOTE, readouts.SIGN_OF_MEAN)
ERF_NETWORK = Machine(
    "erf_network",
    readouts.MEAN_OF_NETWORKS,
    readouts.NETWORK_OF_MEAN,
    is_network=True,
    activation=_erf,
    slope=_erf_slope,
)
