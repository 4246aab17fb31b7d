"""What a formula's syntax tree shows: its form, its symmetry and where it jumps or bends."""

import ast
from collections.abc import Iterator
from functools import cache
from itertools import combinations

ODD, EVEN, NEITHER = -1, 1, 0  # so that the parity of a product is the product of the parities
ODD_FUNCTIONS = ("sign", "tanh", "erf", "sin", "sinh", "arctan", "atan")
ENDLESSLY_BREAKING = ("floor", "ceil", "round", "tan")
WAVES = ("sin", "cos")
ZERO_AT_1 = ("log", "ln", "log2", "log10", "arccos", "acos")
DIFFERENCES = ("v - u", "u - v", "-u + v", "-v + u", "v > u", "v < u", "u > v", "u < v")


@cache
def needs_only_error(node: ast.AST) -> bool:
    """Tell whether v and u appear only as their difference."""
    if ast.unparse(node) in DIFFERENCES:
        return True
    if isinstance(node, ast.Name):
        return node.id not in ("v", "u")
    return all(map(needs_only_error, ast.iter_child_nodes(node)))


@cache
def needs_only_sign_of_v(node: ast.AST) -> bool:
    """Tell whether v appears only through its sign, as in sign(v) or u*v < 0."""
    match node:
        case ast.Name("v"):
            return False
        case ast.Call(ast.Name("sign"), [product]) | ast.Compare(product, _, [ast.Constant(0.0)]):
            # Only the sign of this product counts, so v may be one of its factors.
            others = (each for each in _factors(product) if ast.unparse(each) != "v")
            return all(map(needs_only_sign_of_v, others))
    return all(map(needs_only_sign_of_v, ast.iter_child_nodes(node)))


def parity(node: ast.AST) -> int:
    """Tell whether an expression is ODD (as v − u), EVEN (as u*v) or NEITHER in (v, u) together."""
    match node:
        case ast.Name("v" | "u"):
            return ODD
        case ast.UnaryOp(_, operand):
            return parity(operand)
        case ast.BinOp(left, ast.Mult() | ast.Div(), right):
            return parity(left) * parity(right)
        case ast.BinOp(left, ast.Add() | ast.Sub(), right):
            return parity(left) if parity(left) == parity(right) else NEITHER
        case ast.BinOp(base, ast.Pow(), ast.Constant(2.0)) | ast.Call(ast.Name("abs"), [base]):
            return NEITHER if parity(base) == NEITHER else EVEN
        case ast.Call(ast.Name(name), [argument]) if name in ODD_FUNCTIONS:
            return parity(argument)
    return EVEN if all(parity(each) == EVEN for each in ast.iter_child_nodes(node)) else NEITHER


def cuts(tree: ast.expr) -> list[ast.expr]:
    """List the expressions at whose zeros the integrals are cut, the innermost first.

    For abs(u - 1), that is u - 1. Every sum and logarithm counts too, since a pole or a steep
    part, as in tanh(50*(u - 1)), may lie at its zero.
    """
    found: dict[str, ast.expr] = {}  # by their text, so that each is listed once
    for node in reversed(list(ast.walk(tree))):
        expressions = list(_breaks_of(node))
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
            expressions.append(node)
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ZERO_AT_1:
            expressions.append(ast.BinOp(node.args[0], ast.Sub(), ast.Constant(1.0)))
        if isinstance(node, ast.Call):  # a wave is steep only inside a function such as exp
            expressions += _calls_on_fields(node.args[0], WAVES)
        for each in expressions:
            # The lines v = 0 and u = 0 are cut anyway.
            if _has_fields(each) and not isinstance(each, ast.Name):
                found.setdefault(ast.dump(each), each)
    return list(found.values())


@cache
def endless_breaks(tree: ast.expr) -> list[str]:
    """Name the functions that make endlessly many jumps or corners, as sin does in abs(sin(u))."""
    calls = _calls_on_fields(tree, ENDLESSLY_BREAKING)
    for node in ast.walk(tree):
        for tested in _breaks_of(node):
            calls += _calls_on_fields(tested, WAVES)
    return [ast.unparse(call.func) for call in calls]


def _breaks_of(node: ast.AST) -> Iterator[ast.expr]:
    """Yield the expressions at whose zeros this one node jumps or bends: a - b for max(a, b)."""
    match node:
        case ast.Compare(left, _, [right]):
            yield ast.BinOp(left, ast.Sub(), right)
        case ast.Call(ast.Name("sign" | "abs"), [argument]):
            yield argument
        case ast.Call(ast.Name("min" | "max"), arguments):
            for one, other in combinations(arguments, 2):
                yield ast.BinOp(one, ast.Sub(), other)


def _factors(node: ast.expr) -> list[ast.expr]:
    """Split a product into its factors, ignoring signs: -2*u*v gives 2, u and v."""
    match node:
        case ast.BinOp(left, ast.Mult(), right):
            return _factors(left) + _factors(right)
        case ast.UnaryOp(_, operand):
            return _factors(operand)
    return [node]


def _has_fields(tree: ast.AST) -> bool:
    return any(isinstance(node, ast.Name) and node.id in ("v", "u") for node in ast.walk(tree))


def _calls_on_fields(tree: ast.expr, functions: tuple[str, ...]) -> list[ast.Call]:
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call) and _has_fields(node))
    return [call for call in calls if ast.unparse(call.func) in functions]
