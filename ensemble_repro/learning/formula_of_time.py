"""A typed formula as a function of the running time t, and the times at which it breaks."""

import ast
import operator
from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from itertools import combinations
from typing import Any, TypeAlias

import numpy as np

from ensemble_repro.kinds import limits
from ensemble_repro.kinds.formula import FUNCTIONS
from ensemble_repro.kinds.numeric import Array

OfTime: TypeAlias = Callable[[Any], Any]

# On a single number, Python's operators are ten times as fast as NumPy's functions.
OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
    ast.Lt: lambda left, right: np.float64(left < right),
    ast.LtE: lambda left, right: np.float64(left <= right),
    ast.Gt: lambda left, right: np.float64(left > right),
    ast.GtE: lambda left, right: np.float64(left >= right),
}
# Where a function jumps, peaks or has a pole: at the multiples of this in its argument.
SPACINGS = {"floor": 1.0, "ceil": 1.0, "round": 0.5} | dict.fromkeys(
    ("sin", "cos", "tan"), np.pi / 2
)
# The search starts from these shares of the whole time, and then cuts a stretch with a break into
# 64 parts, nine times over. That reaches the last digit.
FIRST_GRID = np.union1d(np.linspace(0, 1, 513), np.geomspace(1e-12, 1, 256))
FINER_GRID, REFINEMENTS = np.linspace(0, 1, 65), 9
MOST_BREAKS = 10 * limits.KNOTS


def function_of_time(node: ast.expr, constants: Mapping[str, Any]) -> OfTime:
    """Turn a checked tree into a function of t, which must be a NumPy number or array."""
    match node:
        case ast.Name("t"):
            return lambda t: t
        case ast.Name(name):
            number = np.float64(constants[name])
            return lambda t: number
        case ast.Constant(float(value)):
            number = np.float64(value)
            return lambda t: number
        case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]):
            act, arguments = OPERATORS[type(sign)], [left, right]
        case ast.UnaryOp(sign, operand):
            act, arguments = OPERATORS[type(sign)], [operand]
        case ast.Call(ast.Name(name), arguments):
            act = FUNCTIONS[name]
    first, *others = (function_of_time(each, constants) for each in arguments)
    if not others:
        return lambda t: act(first(t))
    return reduce(lambda one, other: lambda t: act(one(t), other(t)), others, first)


def _signals(tree: ast.expr) -> Iterator[ast.expr]:
    """Yield the expressions at whose change of sign the formula may jump, bend or peak."""
    yield tree
    for node in ast.walk(tree):
        match node:
            case ast.Compare(left, _, [right]):
                yield ast.BinOp(left, ast.Sub(), right)
            case ast.Call(ast.Name("min" | "max"), arguments):
                yield from (ast.BinOp(a, ast.Sub(), b) for a, b in combinations(arguments, 2))
            case ast.BinOp(_, ast.Add() | ast.Sub()) | ast.Call(
                ast.Name("log" | "ln" | "log2" | "log10")
            ):
                yield node


@np.errstate(all="ignore")
def breaks(tree: ast.expr, constants: Mapping[str, Any], end: float) -> Array:
    """Find the times up to `end` at which a signal changes sign, or a function passes a spacing.

    The centre of a narrow pulse, such as abs(t − 5) < 1e-6, is one of them. So closing in on the
    centre also shows the edges, which the first grid has missed.
    """
    signals = [function_of_time(each, constants) for each in _signals(tree)]
    spaced = [
        (function_of_time(node.args[0], constants), SPACINGS[name])
        for node in ast.walk(tree)
        if isinstance(node, ast.Call) and (name := ast.unparse(node.func)) in SPACINGS
    ]
    times = end * FIRST_GRID[None]  # as [stretch, time]
    for _ in range(REFINEMENTS):
        marks = [signal(times) < 0 for signal in signals]
        marks += [np.nan_to_num(np.floor(inner(times) / spacing)) for inner, spacing in spaced]
        has_break = np.zeros(times[:, 1:].shape, dtype=bool)
        for mark in filter(np.ndim, marks):  # the others do not depend on t
            has_break |= mark[:, 1:] != mark[:, :-1]
        early, late = times[:, :-1][has_break], times[:, 1:][has_break]
        if len(early) > MOST_BREAKS or not len(early):
            break
        times = early[:, None] + (late - early)[:, None] * FINER_GRID
    what = "jumps, bends and turns in a formula"
    limits.require(len(early), MOST_BREAKS, what, "use fewer, or a shorter time", "schedule")
    return np.asarray(late[early > 0])
