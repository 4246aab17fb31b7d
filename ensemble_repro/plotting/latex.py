"""TeX for numbers and formulas, and whole labels for LaTeX, which is stricter than mathtext."""

import ast
import math
import re
import unicodedata
from collections.abc import Mapping
from html.entities import codepoint2name

from ensemble_repro.errors import InputError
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

SIGNS = {
    "∞": r"\infty",
    "−": "-",
    "ο": "o",  # omicron
    "…": r"\ldots",
    "·": r"\cdot",
    "×": r"\times",
    "±": r"\pm",
    "≤": r"\leq",
    "≥": r"\geq",
    "≈": r"\approx",
    "≠": r"\neq",
    "∝": r"\propto",
    "√": r"\surd",
    "⟨": r"\langle",
    "⟩": r"\rangle",
    "°": r"{}^\circ",
    "↑": r"\uparrow",
    "↓": r"\downarrow",
    "←": r"\leftarrow",
    "→": r"\rightarrow",
}
# In text, LaTeX takes these for commands, or prints something else for them.
ESCAPES = {
    **{character: rf"\{character}" for character in "#%&_{}"},
    **{character: f"${character}$" for character in "<>|"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
}
GREEK_LETTERS = set("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ")  # TeX and HTML name them alike
# What LaTeX prints in text without any package, beside ASCII.
OTHER_TEXT = "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝßàáâãäåæçèéêëìíîïñòóôõöøùúûüýÿČčĞğŁłŐőŘřŞşŠšŽž–—‘’“”"
FORMULA = r"(?<!\\)\$[^$]+\$"  # with its dollar signs
CHARACTER_OR_SCRIPT = r"[⁰¹²³⁴-ⁿ]+|[₀-ₜ]+|."  # a whole power such as ⁻¹ or subscript counts as one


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
    tex, _ = _written(formula.tree, symbols)
    label = "$"
    for piece in re.split(r"( [-+] |, )", tex):
        is_in_braces = label.count("{") > label.count("}")
        if piece in (" + ", " - ", ", ") and not is_in_braces:
            piece = "$" + piece.replace("-", "−") + "$"  # leave the mathematics, and enter it again
        label += piece
    return label + "$"


def _written(node: ast.expr, symbols: Mapping[str, str]) -> tuple[str, int]:
    """Return an expression's TeX, and how tightly it binds."""

    def part(child: ast.expr, least: int) -> str:
        """Write a part, in brackets if it binds less tightly than its place needs."""
        tex, binding = _written(child, symbols)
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
            return _written(ast.UnaryOp(sign, ast.BinOp(left, operator, right)), symbols)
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
            opening, closing = FENCES.get(name, (f"{upright(name)}(", ")"))
            listed = ", ".join(part(each, COMPARISON) for each in arguments)
            return opening + listed + closing, POWER
    raise TypeError(f"no formula holds {ast.dump(node)}")


def for_typesetter(label: str) -> str:
    """Return the label as LaTeX if `text.usetex` is set, and otherwise as it is."""
    import matplotlib  # here, since tables use this file too, and need not wait for it

    return _translated(label) if matplotlib.rcParams["text.usetex"] else label


def as_latex(label: str) -> str:
    """Translate a label whose mathematics is between dollar signs, or refuse what LaTeX lacks."""
    latex = _translated(label)
    formulas = "".join(re.findall(FORMULA, latex))
    for character in latex:
        if not character.isascii() and (character in formulas or character not in OTHER_TEXT):
            raise InputError(
                f"LaTeX cannot print the {character} in {label!r}; "
                "write it as a TeX command between dollar signs, or leave it out"
            )
    return latex


def _translated(label: str) -> str:
    """Translate each formula, and each character of the text between them."""
    latex = ""
    for piece in re.findall(rf"\\\$|{FORMULA}|{CHARACTER_OR_SCRIPT}", label, re.DOTALL):
        if re.fullmatch(FORMULA, piece):
            escaped = re.sub(r"(?<!\\)([%#&])", r"\\\1", piece)  # % becomes \%
            for each in re.findall(CHARACTER_OR_SCRIPT, escaped):
                latex += f"{_command(each)} " if _command(each) else each  # a space ends a command
        else:
            latex += f"${_command(piece)}$" if _command(piece) else ESCAPES.get(piece, piece)
    return latex


def _command(sign: str) -> str | None:
    """Return the TeX for a sign, a power, a subscript or a Greek letter, or None for others."""
    plain = unicodedata.normalize("NFKC", sign).replace("−", "-")  # ⁻¹ is -1, and ϵ is ε
    form = unicodedata.decomposition(sign[0])
    if form.startswith("<super>"):
        return f"{{}}^{{{plain}}}"
    if form.startswith("<sub>"):
        return f"{{}}_{{{plain}}}"
    return "\\" + codepoint2name[ord(plain)] if plain in GREEK_LETTERS else SIGNS.get(sign)
