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
            others = (each for each in _operands(product, ast.Mult) if ast.unparse(each) != "v")
            return all(map(needs_only_sign_of_v, others))
    return all(map(needs_only_sign_of_v, ast.iter_child_nodes(node)))


def parity(node: ast.AST) -> int:
    """Tell whether an expression is ODD (−1), EVEN (1) or NEITHER (0) when v and u change sign."""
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
        case ast.Call(ast.Name("max"), [low, ast.Call(ast.Name("min"), [high, clipped])]):
            if isinstance(high, ast.Constant) and ast.unparse(low) == f"-{ast.unparse(high)}":
                return parity(clipped)  # as in Huber's rule, max(-1, min(1, v - u))
    return EVEN if all(parity(each) == EVEN for each in ast.iter_child_nodes(node)) else NEITHER


def cuts(tree: ast.expr) -> list[ast.expr]:
    """List the expressions at whose zeros the integrals are cut: u - 1 for abs(u - 1)."""
    found: dict[str, ast.expr] = {}  # by their text, so that none comes twice
    for part in _operands(tree, ast.Add, ast.Sub, ast.Mult):  # these outer operations are smooth
        for node in reversed(list(ast.walk(part))):  # inner expressions must be listed first
            for each in *_breaks_of(node), *_steep_places_of(node):
                is_cut_anyway = isinstance(each, ast.Name)  # as the lines v = 0 and u = 0 are
                if _has_fields(each) and not is_cut_anyway:
                    found.setdefault(ast.dump(each), each)
    return list(found.values())


def _steep_places_of(node: ast.AST) -> Iterator[ast.expr]:
    """Yield the expressions at whose zeros this node may give the formula a pole or a peak."""
    match node:
        case ast.BinOp(_, ast.Add() | ast.Sub(), _):  # u - 1, in tanh(50*(u - 1))
            yield node
        case ast.Call(ast.Name(name), [argument, *_]):
            if name in ZERO_AT_1:  # u - 1, for 1/log(u)
                yield ast.BinOp(argument, ast.Sub(), ast.Constant(1.0))
            yield from _calls_on_fields(argument, WAVES)  # cos(u), in exp(-50*cos(u)^2)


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


def _operands(node: ast.expr, *operators: type[ast.operator]) -> list[ast.expr]:
    """Split an expression at these operators, ignoring signs: -2*u*v at * gives 2, u and v."""
    match node:
        case ast.BinOp(left, operator, right) if isinstance(operator, operators):
            return _operands(left, *operators) + _operands(right, *operators)
        case ast.UnaryOp(_, operand):
            return _operands(operand, *operators)
    return [node]


def _has_fields(tree: ast.AST) -> bool:
    return any(isinstance(node, ast.Name) and node.id in ("v", "u") for node in ast.walk(tree))


def _calls_on_fields(tree: ast.expr, functions: tuple[str, ...]) -> list[ast.Call]:
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call) and _has_fields(node))
    return [call for call in calls if ast.unparse(call.func) in functions]
