"""A rule whose step a user has typed as a formula.

The functions are built from the formula's checked tree, and never from its text, so they can hold
nothing but arithmetic and the listed functions.
"""

import ast
import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, cast

import numpy as np

from ensemble_repro.kinds.formula import FUNCTIONS, Formula
from ensemble_repro.learning.rules import gradient
from ensemble_repro.learning.rules.base import FullStep, Rule

# The noisy fields, the student's length, and its cosine to the teacher who gives the example.
ARGUMENTS = ("v", "u", "l", "R")
# As they act on single numbers, in a form that numba knows.
SCALAR_FUNCTIONS = FUNCTIONS | {"erf": math.erf, "erfc": math.erfc, "min": min, "max": max}


@dataclass(frozen=True, repr=False, kw_only=True)
class FormulaRule(Rule):
    formula: Formula
    constant_names: tuple[str, ...]  # its parameters and variables, as its functions take them

    @property
    def full_step(self) -> FullStep:
        return self.step

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle only the formula. A cluster's worker builds the rule again from it."""
        return rule_from, (self.formula,)


@lru_cache(256)
def rule_from(formula: Formula) -> Rule:
    """Make the rule for a formula. The cache ensures that each is compiled only once."""
    name = ast.unparse(formula.tree)
    if name == "v - u":  # the built-in rule has an exact theory, and is quicker to simulate
        return gradient.RULE
    constant_names = tuple(each for each in formula.names if each not in ARGUMENTS)
    return FormulaRule(
        name,
        as_function(formula.tree, constant_names, (*ARGUMENTS, "constants")),
        scale_free=_is_scale_free(formula),
        needs_length="l" in formula.names,
        needs_cosine="R" in formula.names,
        formula=formula,
        constant_names=constant_names,
    )


def _is_scale_free(formula: Formula) -> bool:
    """Test at random values whether scaling the student (its u and length l) scales f alike."""
    rng = np.random.default_rng(0)
    values = {name: rng.uniform(0.1, 0.9, 64) for name in (*formula.names, "l")}
    values |= {"v": rng.standard_normal(64), "u": rng.standard_normal(64)}
    usual = formula.value(values)
    for scale in 2.0**-200, 2.0, 2.0**200:
        scaled = formula.value(values | {"u": scale * values["u"], "l": scale * values["l"]})
        if not np.allclose(scaled / scale, usual, rtol=1e-9, atol=0):
            return False
    return bool(usual.any())  # a formula that is always 0 shows nothing


def as_function(
    tree: ast.expr, constants: Sequence[str], arguments: Sequence[str]
) -> Callable[..., float]:
    """Make a function, such as `lambda v, u, constants: constants[0]*(v - u)` from gain*(v - u)."""
    function = ast.parse(f"lambda {', '.join(arguments)}: 0", mode="eval")
    assert isinstance(function.body, ast.Lambda)
    function.body.body = _ToPython(constants).visit(copy.deepcopy(tree))  # in place of the 0
    code = compile(ast.fix_missing_locations(function), "<a rule's formula>", "eval")
    known_names = {"__builtins__": {}, "__name__": __name__, **SCALAR_FUNCTIONS}
    return cast(Callable[..., float], eval(code, known_names))


class _ToPython(ast.NodeTransformer):
    """Rewrites a constant as `constants[0]`, say, and `u > 1` as `1.0 if u > 1 else 0.0`."""

    def __init__(self, constants: Sequence[str]) -> None:
        self._constants = constants

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id not in self._constants:
            return ast.Name(node.id, ast.Load())
        place = ast.Constant(self._constants.index(node.id))
        return ast.Subscript(ast.Name("constants", ast.Load()), place, ast.Load())

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        return ast.IfExp(node, ast.Constant(1.0), ast.Constant(0.0))
