"""Numbers and formulas in TeX, as mathtext and plain LaTeX both read it."""

import ast
import math
import re
from collections.abc import Mapping

from ensemble_repro.kinds.formula import Formula

# How tightly each kind of expression binds. A looser one inside a tighter one needs brackets.
COMPARISON, SUM, QUOTIENT, PRODUCT, POWER, ATOM = range(6)
RELATIONS = {ast.Lt: "<", ast.LtE: r"\leq", ast.Gt: ">", ast.GtE: r"\geq"}
FENCES = {
    "sqrt": (r"\sqrt{", "}"),
    "abs": ("|", "|"),
    "floor": (r"\lfloor{}", r"\rfloor"),
    "ceil": (r"\lceil{}", r"\rceil"),
}
CONSTANTS = {math.pi: r"\pi", math.inf: r"\infty"}


def scientific(number: float, digits: int) -> str:
    """Write a number with a power of ten, leaving out a factor of 1."""
    leading, exponent = f"{number:.{digits - 1}e}".split("e")
    leading = leading.rstrip("0").rstrip(".")
    factor = {"1": "", "-1": "-"}.get(leading, rf"{leading}{{\times}}")
    return f"{factor}10^{{{int(exponent)}}}" if number else "0"


def upright(name: str) -> str:
    return r"\mathrm{" + name.replace("_", r"\_") + "}"


def formula_label(formula: Formula, symbols: Mapping[str, str]) -> str:
    """Write a formula as TeX, cut at +, − and commas so that lines can break: "$a$ + $b$"."""
    tex, _ = _as_tex(formula.tree, symbols)
    label = "$"
    for piece in re.split(r"( [-+] |, )", tex):
        is_in_braces = label.count("{") > label.count("}")
        if piece in (" + ", " - ", ", ") and not is_in_braces:
            piece = "$" + piece.replace("-", "−") + "$"  # leave the mathematics, and enter it again
        label += piece
    return label + "$"


def _as_tex(node: ast.expr, symbols: Mapping[str, str]) -> tuple[str, int]:
    """Return an expression's TeX and its precedence, from COMPARISON (loosest) to ATOM."""

    def part(child: ast.expr, least: int) -> str:
        """Write a part, in brackets if it binds less tightly than its place needs."""
        tex, binding = _as_tex(child, symbols)
        return tex if binding >= least else f"({tex})"

    match node:
        case ast.Constant(float(number)):
            text = CONSTANTS.get(number, f"{number:.15g}")
            return (scientific(number, 15), QUOTIENT) if "e" in text else (text, ATOM)
        case ast.Name(name):
            return symbols[name], POWER if "^" in symbols[name] else ATOM
        case ast.UnaryOp(sign, operand):
            return ("-" if isinstance(sign, ast.USub) else "+") + part(operand, QUOTIENT), SUM
        case ast.BinOp(left, ast.Add() | ast.Sub() as operator, right):
            sign_between = "+" if isinstance(operator, ast.Add) else "-"
            return f"{part(left, SUM)} {sign_between} {part(right, QUOTIENT)}", SUM
        case ast.BinOp(ast.UnaryOp(sign, left), ast.Mult() | ast.Div() as operator, right):
            # (−a)·b is written as −ab, without brackets.
            return _as_tex(ast.UnaryOp(sign, ast.BinOp(left, operator, right)), symbols)
        case ast.BinOp(left, ast.Mult(), right):
            first, second = part(left, PRODUCT), part(right, PRODUCT)
            return first + (r"\cdot " if second[0].isdigit() else r"\,") + second, PRODUCT
        case ast.BinOp(left, ast.Div(), right):
            return f"{part(left, QUOTIENT)}/{part(right, POWER)}", QUOTIENT
        case ast.BinOp(left, ast.Pow(), right):
            return f"{part(left, ATOM)}^{{{part(right, COMPARISON)}}}", POWER
        case ast.Compare(left, [relation], [right]):
            return f"{part(left, SUM)} {RELATIONS[type(relation)]} {part(right, SUM)}", COMPARISON
        case ast.Call(ast.Name(name), arguments):
            opening, closing = FENCES.get(name, (f"{upright(name)}(", ")"))  # as | and | for abs
            listed = ", ".join(part(each, COMPARISON) for each in arguments)
            return opening + listed + closing, POWER
    raise TypeError(f"no formula holds {ast.dump(node)}")
