"""Compiling an engine's steps for one machine and one rule.

The loop over runs is compiled once, and is handed these steps as a function. So only the rule in
use is ever compiled.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, Final, TypeAlias

from ensemble_repro.compiling import inline
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.machines import Machine
from ensemble_repro.learning.rules.base import Rule

# A plain tuple, since numba cannot put functions in a named one. Its places have these names.
RuleCode: TypeAlias = tuple[
    Callable[[float, float, float, float, Array], float],
    Callable[[float], float],
    Callable[[float], float],
    bool,
    bool,
    bool,
]
STEP: Final = 0
ACTIVATION: Final = 1
SLOPE: Final = 2
IS_LEAST_SQUARES: Final = 3
NEEDS_LENGTH: Final = 4
NEEDS_COSINE: Final = 5

# A `width` is how many lanes or followed vectors the steps' inner loops are unrolled for.
ANY_WIDTH = 0


@cache
def for_rule(
    steps: Callable[..., int], machine: Machine, rule: Rule, width: int
) -> Callable[..., int]:
    """Make a version of an engine's steps in which the rule and the width are constants.

    numba freezes a closure's variables, so it drops every branch that this rule does not take.
    """
    step = inline(rule.full_step)
    activation, slope = inline(machine.activation), inline(machine.slope)
    is_least_squares = machine.is_linear and rule.is_gradient
    needs_length, needs_cosine = rule.needs_length or rule.needs_cosine, rule.needs_cosine

    def with_rule(arguments: tuple[Any, ...]) -> int:
        code = step, activation, slope, is_least_squares, needs_length, needs_cosine
        return steps(code, width, *arguments)

    return with_rule
