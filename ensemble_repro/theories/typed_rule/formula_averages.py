"""The averages of a rule that is typed as a formula, and the refusal of those that have none."""

import ast
import math
from collections.abc import Callable, Iterator
from functools import cache
from itertools import combinations

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.rules.base import Averages
from ensemble_repro.learning.rules.from_formula import FormulaRule, as_function
from ensemble_repro.theories.one_unit.equations import FullAverages
from ensemble_repro.theories.typed_rule import average_table
from ensemble_repro.theories.typed_rule.quadrature import (
    LARGEST_F_AT,
    NOT_FINITE,
    NOT_SETTLED,
    OUTCOME,
)

ENDLESSLY_BREAKING = ("floor", "ceil", "round", "tan")
ODD, EVEN = -1, 1
ODD_FUNCTIONS = ("sign", "tanh", "erf", "sin", "sinh", "arctan", "atan")
WAVES = ("sin", "cos")
ZERO_AT_1 = ("log", "ln", "log2", "log10", "arccos", "acos")
# In standard deviations, where a formula is tried before any work.
TRIED_FIELDS = (1.0, -1.0, 0.4, -0.4, 2.3, -2.3, 4.0, -4.0, 0.0)


def check(ensemble: Ensemble, rule: FormulaRule) -> None:
    """Refuse a formula that has endlessly many breaks, or that is not finite at the start."""
    tree = rule.formula.tree
    endless = _calls_on_fields(tree, ENDLESSLY_BREAKING)
    endless += [call for tested in _tested(tree) for call in _calls_on_fields(tested, WAVES)]
    if endless:
        raise InputError(
            f"{endless[0]} makes {rule.formula} break at endlessly many places, which the theory "
            "cannot find; write each break that matters as a comparison, such as (u > 1)",
            "rule",
        )
    a, b = (each.reshape(-1, 1) for each in np.meshgrid(TRIED_FIELDS, TRIED_FIELDS))
    l = np.asarray(ensemble.start.length)
    R = np.where(l == 0, 0.0, ensemble.start.cosine * np.asarray(ensemble.teachers.mean_R))
    s_v = np.sqrt(1 + ensemble.teachers.mean_noise)
    along = l * R / s_v
    across = np.sqrt(np.maximum(l**2 + ensemble.student_noise - along**2, 0))
    place = {"v": s_v * a, "u": along * a + across * b, "l": l, "R": R}
    constants = dict(zip(rule.constant_names, ensemble.rule_constants, strict=True))
    is_finite, *columns = np.broadcast_arrays(
        np.isfinite(rule.formula.value(place | constants)), *place.values()
    )
    if not is_finite.all():
        raise _refusal(rule, NOT_FINITE, [each.flat[is_finite.argmin()] for each in columns])


def _refusal(rule: FormulaRule, outcome: float, place: list[float]) -> InputError:
    named = zip(("v", "u", "l", "R"), place, strict=True)
    where = ", ".join(
        f"{name} = {value + 0.0:.4g}" for name, value in named if name in rule.formula.names
    )
    if outcome == NOT_FINITE:
        return InputError(
            f"{rule.formula} is not finite at {where or 'any example'}; "
            "change the formula, or the start, so that every example has a step",
            "rule",
        )
    return InputError(
        f"{rule.formula} cannot be averaged accurately: it has a pole, a break or a narrow peak "
        f"that the theory cannot resolve (its size is largest near {where}); "
        "smooth it, or write the break as a comparison",
        "rule",
    )


def refusing(rule: FormulaRule, rates: Callable[..., Array]) -> Callable[..., Array]:
    """Wrap compiled rates so that they raise an error where the quadrature has failed."""

    def checked(
        state: Array, eta: float, numbers: Array, teachers: Array, scratch: Array, out: Array
    ) -> Array:
        rates(state, eta, numbers, teachers, scratch, out)
        if scratch[OUTCOME] in (NOT_FINITE, NOT_SETTLED) and math.isfinite(state.sum()):
            place = scratch[LARGEST_F_AT : LARGEST_F_AT + 4].tolist()
            raise _refusal(rule, scratch[OUTCOME], place)
        scratch[OUTCOME] = 0
        return out

    return checked


@cache
def averages_of(rule: FormulaRule) -> FullAverages:
    """Make the function, to be compiled, that integrates this rule's averages."""
    cuts, names = _cuts(rule.formula.tree), rule.constant_names
    chosen: ast.expr = ast.Constant(1.0)
    for index, cut in enumerate(cuts):
        is_chosen = ast.Compare(ast.Name("index"), [ast.Eq()], [ast.Constant(index)])
        chosen = ast.IfExp(is_chosen, cut, chosen)
    step, count = as_function(rule.formula.tree, names), len(cuts)
    cut_function, integrate = as_function(chosen, names, ["index"]), average_table.averages
    # Where f(−v, −u) = −f(v, u), as in nearly every rule, the plane's two halves give the same.
    halves = 1 if _parity(rule.formula.tree) == ODD else 2

    def averages(
        s_v: float, s_u: float, theta: float, l: float, R: float, constants: Array, scratch: Array
    ) -> Averages:
        rule = step, cut_function, count, l, min(max(R, -1.0), 1.0), constants, halves
        return integrate(rule, s_v, s_u, theta, scratch)

    return averages


def _parity(node: ast.expr) -> int:
    """Find the factor that an expression gains as v and u both change sign, or else 0."""
    match node:
        case ast.Name("v" | "u"):
            return ODD
        case ast.UnaryOp(_, operand):
            return _parity(operand)
        case ast.BinOp(left, ast.Mult() | ast.Div(), right):
            return _parity(left) * _parity(right)
        case ast.BinOp(left, ast.Add() | ast.Sub(), right):
            parities = {_parity(left), _parity(right)}
            return parities.pop() if len(parities) == 1 else 0
        case ast.BinOp(base, ast.Pow(), ast.Constant(2.0)) | ast.Call(ast.Name("abs"), [base]):
            return abs(_parity(base))
        case ast.Call(ast.Name(name), [argument]) if name in ODD_FUNCTIONS:
            return _parity(argument)
    parts = (each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr))
    return EVEN if all(_parity(each) == EVEN for each in parts) else 0


def _cuts(tree: ast.expr) -> list[ast.expr]:
    """List the expressions at whose zeros the integrals are cut, the innermost first.

    Those are the breaks, and each sum and logarithm: a pole or a steep part, as in
    tanh(50*(u - 1)), lies at one.
    """
    found: dict[str, ast.expr] = {}
    for node in reversed(list(ast.walk(tree))):
        expressions = list(_tested_by(node))
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
            expressions.append(node)
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ZERO_AT_1:
            expressions.append(ast.BinOp(node.args[0], ast.Sub(), ast.Constant(1.0)))
        if isinstance(node, ast.Call):  # a wave is steep only inside a function such as exp
            inner = (each for each in ast.walk(node.args[0]) if isinstance(each, ast.Call))
            expressions += [each for each in inner if ast.unparse(each.func) in WAVES]
        for each in expressions:
            # The lines v = 0 and u = 0 are cut anyway.
            if _has_fields(each) and not isinstance(each, ast.Name):
                found.setdefault(ast.dump(each), each)
    return list(found.values())


def _tested(tree: ast.expr) -> Iterator[ast.expr]:
    return (each for node in ast.walk(tree) for each in _tested_by(node))


def _tested_by(node: ast.AST) -> Iterator[ast.expr]:
    """Yield the expressions at whose zeros this one node jumps or has a corner."""
    match node:
        case ast.Compare(left, _, [right]):
            yield ast.BinOp(left, ast.Sub(), right)
        case ast.Call(ast.Name("sign" | "abs"), [argument]):
            yield argument
        case ast.Call(ast.Name("min" | "max"), arguments):
            for one, other in combinations(arguments, 2):
                yield ast.BinOp(one, ast.Sub(), other)


def _has_fields(tree: ast.AST) -> bool:
    return any(isinstance(node, ast.Name) and node.id in ("v", "u") for node in ast.walk(tree))


def _calls_on_fields(tree: ast.expr, functions: tuple[str, ...]) -> list[str]:
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call) and _has_fields(node))
    return [name for call in calls if (name := ast.unparse(call.func)) in functions]
