"""Compiling an engine's steps for one machine and one rule.

The loop over runs is compiled once, and is handed these steps as a function. So only the rule in
use is ever compiled.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from ensemble_repro.compiling import inline
from ensemble_repro.learning.machines import Machine
from ensemble_repro.learning.rules.base import FullStep, Rule

ANY_WIDTH = 0


class RuleCode(NamedTuple):
    """What is fixed when the steps are compiled, so that they have no branch on it."""

    step: FullStep
    activation: Callable[[float], float]
    slope: Callable[[float], float]
    is_least_squares: bool
    needs_length: bool
    needs_cosine: bool
    width: int  # how many lanes or followed vectors the inner loops are unrolled for
    averages_steps: bool  # whether the overlap engine's state has columns for running sums


@cache
def for_rule(
    steps: Callable[..., int],
    machine: Machine,
    rule: Rule,
    width: int = ANY_WIDTH,
    averages_steps: bool = False,
) -> Callable[..., int]:
    """Make a version of an engine's steps whose `RuleCode` is constant.

    numba freezes a closure's variables, so it drops every branch that this rule does not take.
    """
    step = inline(rule.full_step)
    activation, slope = inline(machine.activation), inline(machine.slope)
    is_least_squares = machine.is_linear and rule.is_gradient
    needs_length, needs_cosine = rule.needs_length or rule.needs_cosine, rule.needs_cosine

    def with_rule(arguments: tuple[Any, ...]) -> int:
        code = RuleCode(
            step,
            activation,
            slope,
            is_least_squares,
            needs_length,
            needs_cosine,
            width,
            averages_steps,
        )
        return steps(code, *arguments)

    return with_rule
