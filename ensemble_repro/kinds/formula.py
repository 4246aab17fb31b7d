"""Reading and evaluating a user's formulas. A "call" in one is a term such as eps_g(K=1)."""

import ast
import math
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import reduce
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ensemble_repro.errors import InputError, suggestion
from ensemble_repro.kinds import limits, rounding
from ensemble_repro.kinds.columns import as_cell
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.typed import DECIMAL_COMMA, NUMERAL, Number, Section, describe, find_name

CONSTANTS = {"pi": math.pi, "inf": math.inf}
# Names take any letter case, but in this field these letters mean something else.
OTHER_MEANINGS = {
    "Q": "an overlap, where q is a cosine",
    "r": "an overlap, where R is a cosine",
    "L": "a loss, where l is a length",
}
OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.UAdd: np.positive,
    ast.USub: np.negative,
    ast.Lt: rounding.comparing(np.less),
    ast.LtE: rounding.comparing(np.less_equal),
    ast.Gt: rounding.comparing(np.greater),
    ast.GtE: rounding.comparing(np.greater_equal),
}
_IN_NUMPY = "sqrt exp log log2 log10 sin cos tan arcsin arccos arctan sinh cosh tanh abs floor ceil"
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in _IN_NUMPY.split()},
    **{"ln": np.log, "asin": np.arcsin, "acos": np.arccos, "atan": np.arctan, "round": np.rint},
    "erf": np.vectorize(math.erf, otypes=[float]),
    "erfc": np.vectorize(math.erfc, otypes=[float]),
    "sign": np.sign,
    "min": lambda *values: reduce(np.minimum, values),
    "max": lambda *values: reduce(np.maximum, values),
}
_JUMPING = "floor", "ceil", "round", "sign"
_CAREFUL_FUNCTIONS = FUNCTIONS | {name: rounding.jumping(FUNCTIONS[name]) for name in _JUMPING}
# For formulas in which a sum's last digit may tip a count or a comparison.
_CAREFUL_OPERATORS = OPERATORS | {ast.Add: rounding.add, ast.Sub: rounding.subtract}
_SIGNS = {"^": "**", "²": "**2", "π": "pi", "∞": "inf", "≤": "<=", "≥": ">="}
_SIGNS |= dict.fromkeys("−–", "-") | dict.fromkeys("×·", "*")


class Call(NamedTuple):
    """The theory's value of an observable with some parameters changed, as in eps_g(K=1)."""

    observable: str
    changes: Mapping[str, Any]


class Formula(str):
    """A checked formula. As a string it is the text as typed, which is how it is saved."""

    tree: ast.expr  # the parsed text, in which a call counts as one name
    names: tuple[str, ...] = ()  # the parameters and observables that it uses
    calls: dict[str, Call]  # by their text
    jumps: bool = False  # whether it has a comparison, or a function such as floor
    kind: Number | None = None  # the allowed range, if it gives a parameter's number, as t: 2*dt

    def value(self, values: Mapping[str, Any], careful: bool = False) -> Array:
        """Evaluate the formula, given a number or an array for each of its names and calls.

        With `careful`, or if the formula jumps (as floor and < do), 100.3 − 100.2 is exactly 0.1.
        An overflow gives inf, or FloatingPointError in a parameter's formula, which has a `kind`.
        """
        from simpleeval import SimpleEval

        operators = _CAREFUL_OPERATORS if careful or self.jumps else OPERATORS
        evaluator = SimpleEval(operators, _CAREFUL_FUNCTIONS, names=values)
        with np.errstate(all="ignore", over="ignore" if self.kind is None else "raise"):
            return np.asarray(evaluator.eval(self, previously_parsed=self.tree), dtype=float)


def formulas_in(value: Any) -> list[Formula]:
    """Find the formulas in a value or a column, also inside lists and mappings such as {ema: …}."""
    if isinstance(value, Formula):
        return [value]
    if isinstance(value, Section):
        return formulas_in(tuple(vars(value).values()))
    found = []
    if isinstance(value, tuple) or (isinstance(value, np.ndarray) and value.dtype == object):
        for entry in value:
            if not isinstance(entry, float):  # passing over numbers saves time in a long list
                found += formulas_in(entry)
    return found


def names_in(value: Any) -> tuple[str, ...]:
    """List the names that the formulas in a value or a column use."""
    return tuple(dict.fromkeys(name for each in formulas_in(value) for name in each.names))


def numbers_of(name: str, points: Mapping[str, Any], key: str) -> Array:
    """Return parameter `name` as floats, for a formula. An error names that formula's `key`."""
    if name not in points:
        raise InputError(f"its formula needs {name}, which has no value; give it one", key)
    value = points[name]
    is_array = isinstance(value, np.ndarray)
    if not is_array or value.dtype == object:  # it may then hold a word or a list
        for each in value if is_array else [value]:
            if not isinstance(each, int | float):
                reason = f"its formula needs {name} to be one number, not {describe(each)}"
                raise InputError(reason, key)
    return np.asarray(value, dtype=float)


def read_formula(
    text: str,
    names: Collection[str],
    observables: Collection[str] = (),
    read_change: Callable[[str, str], tuple[str, Any]] | None = None,
    meanings: Mapping[str, str] | None = None,
) -> Formula:
    """Read and check a formula of these names.

    The `observables` may also appear as in eps_g(K=1), whose K=1 is read by `read_change`.
    The `meanings` of the names help to suggest one in place of an unknown name.
    """
    formula = Formula(text.strip())
    limits.require(len(formula), limits.FORMULA_CHARACTERS, "characters in a formula", "shorten it")
    python = " ".join(formula.split())  # on one line
    python = re.sub("(σ_[ABJ])²", r"\g<1>2", python)  # σ_B² is a name, and not a square
    for sign, in_python in _SIGNS.items():  # such as ^ for **, and π for pi
        python = python.replace(sign, in_python)
    known = (*observables, *names)
    formula.calls = {}
    formula.tree = _Reader(formula, python, known, observables, read_change, meanings).tree()
    return formula


def _find_unambiguous(typed: str, names: Collection[str]) -> str | None:
    """Find a name in any letter case, but refuse Q for q, r for R and L for l."""
    name = find_name(typed, names)
    if name and name != typed and typed in OTHER_MEANINGS:
        raise InputError(f"{typed} usually means {OTHER_MEANINGS[typed]}; write {name} for that")
    return name


@dataclass
class _Reader:
    """Checks a formula's syntax tree, and notes its names, calls and jumps (as of floor or <)."""

    formula: Formula
    text: str  # the formula in Python's signs
    names: tuple[str, ...]
    observables: Collection[str]
    read_change: Callable[[str, str], tuple[str, Any]] | None
    meanings: Mapping[str, str] | None

    def tree(self) -> ast.expr:
        """Parse the text. Common mistakes are caught first, to give each its own message."""
        text = self.text
        if re.fullmatch(rf"{NUMERAL}(?:-{NUMERAL})+", text):  # 1-3 is no way to write −2
            raise self._error("write an exponent as 1e-3, and a range as {from: 1, to: 3}")
        if text.count("(") > text.count(")"):
            raise self._error("close its bracket; inside [ ] or { }, quote one that has a comma")
        if re.search(r"\blambda\b", text):
            raise self._error("a formula cannot hold lambda; write weight_decay, or lambda_")
        if re.search(r"= *[\[{]", text):  # as in eps_g(weights={ema: 0.9})
            raise self._error("a call cannot tune or take a list; make a variable of the entry")
        if re.fullmatch(r"[\w .+*/(),=<>-]+", text):
            try:
                return self._node(ast.parse(text, mode="eval").body)
            except SyntaxError:
                pass
        raise self._error()

    def _error(self, fix: str = "") -> InputError:
        fix = fix or "a formula has numbers, names, + - * / ** < > and functions, as in sqrt(t)"
        return InputError(f"{describe(str(self.formula))} is not a number or a formula; {fix}")

    def _source(self, node: ast.expr) -> str:
        return ast.get_source_segment(self.text, node) or ""

    def _node(self, node: ast.expr) -> ast.expr:
        """Check one node of Python's syntax tree, and rebuild it from its checked parts."""
        match node:
            case ast.Constant() if re.fullmatch(NUMERAL, self._source(node)):
                return ast.Constant(Number().read(self._source(node)))
            case ast.Name(typed):
                return self._name(typed)
            case ast.UnaryOp(operator, operand) if type(operator) in OPERATORS:
                return ast.UnaryOp(operator, self._node(operand))
            case ast.BinOp(left, operator, right) if type(operator) in OPERATORS:
                return ast.BinOp(self._node(left), operator, self._node(right))
            case ast.Compare(left, signs, others) if set(map(type, signs)) <= OPERATORS.keys():
                return self._comparison(signs, [self._node(each) for each in (left, *others)])
            case ast.Call(ast.Name(typed)):
                name = _find_unambiguous(typed, self.observables)
                return self._call(name, node) if name else self._function(typed, node)
            case ast.Tuple():
                raise self._error(DECIMAL_COMMA)
        raise self._error()

    def _comparison(self, operators: list[ast.cmpop], sides: list[ast.expr]) -> ast.expr:
        """Read a < b. A chain such as a < b < c becomes the product (a < b)·(b < c)."""
        self.formula.jumps = True
        factors: list[ast.expr] = [
            ast.Compare(left, [operator], [right])
            for operator, (left, right) in zip(operators, pairwise(sides), strict=True)
        ]
        return reduce(lambda left, right: ast.BinOp(left, ast.Mult(), right), factors)

    def _name(self, typed: str) -> ast.expr:
        """Turn a name such as pi into its number. Note any other name as used."""
        name = _find_unambiguous(typed, (*self.names, *CONSTANTS))
        if name is None:
            hint = suggestion(typed, self.names, self.meanings)
            declared = "one declared as a variable (under variables, or with --let)"
            raise InputError(f"{typed} is not a known name, or {declared}; {hint}")
        if name in CONSTANTS:
            return ast.Constant(CONSTANTS[name])
        if name not in self.formula.names:
            self.formula.names += (name,)
        return ast.Name(name)

    def _function(self, typed: str, node: ast.Call) -> ast.expr:
        """Check the name and the number of arguments of a function such as sqrt(t)."""
        name = find_name(typed, FUNCTIONS)
        if name is None:
            hint = suggestion(typed, (*FUNCTIONS, *self.observables))
            raise InputError(f"{typed} is not a known function; {hint}")
        if name in _JUMPING:
            self.formula.jumps = True
        if name in ("min", "max"):
            if node.keywords or len(node.args) < 2:
                raise InputError(f"{name} takes two or more numbers")
        elif node.keywords or len(node.args) != 1:
            raise InputError(f"{name} takes one number; {DECIMAL_COMMA}")
        return ast.Call(ast.Name(name), [self._node(each) for each in node.args], [])

    def _call(self, observable: str, node: ast.Call) -> ast.expr:
        """Note a term such as eps_g(K=1) in `calls`, and replace it by a name made of its text."""
        has_unnamed = node.args or any(each.arg is None for each in node.keywords)
        if has_unnamed or not self.read_change:
            raise InputError(f"{observable} takes named parameters, as in {observable}(K=1)")
        changes = [self.read_change(f"{k.arg}", self._source(k.value)) for k in node.keywords]
        if len(dict(changes)) < len(changes):
            raise InputError(f"{self._source(node)} gives a parameter twice; keep one")
        self.formula.calls[self._source(node)] = Call(observable, dict(changes))
        return ast.Name(self._source(node))


def in_order(formulas: Mapping[str, Any]) -> list[str]:
    """Sort the names so that each comes after those that its formulas need."""
    needs = {}
    for name, value in formulas.items():
        calls = (call for formula in formulas_in(value) for call in formula.calls.values())
        needs[name] = (*names_in(value), *(call.observable for call in calls))
    try:
        return [name for name in TopologicalSorter(needs).static_order() if name in formulas]
    except CycleError as error:
        cycle = error.args[1][::-1]  # such as [a, b, a], where each needs the next
        steps = ", ".join(f"{name} = {as_cell(formulas[name])}" for name in cycle[:-1])
        raise InputError(f"is in a cycle ({steps}); give one of these a value", cycle[0]) from None
