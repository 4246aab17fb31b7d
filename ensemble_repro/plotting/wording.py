"""The text of a figure's labels, with formulas as $mathtext$. A spec is a figure's settings."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ensemble_repro.kinds.columns import as_cell, is_blank
from ensemble_repro.kinds.formula import Formula, formulas_in
from ensemble_repro.kinds.tuned import Tuned
from ensemble_repro.plotting.mathematics import formula_label, scientific, upright
from ensemble_repro.results.result import Result
from ensemble_repro.spec.labels import FORMULA, as_text, mathtext
from ensemble_repro.spec.spec import Curve, Spec

MOST_VALUES = 4  # that an equation lists
LONGEST_TICK = 40  # in characters


def symbol(spec: Spec, name: str) -> str:
    """Return the user's label, or else the name's own symbol, or else the name."""
    if label := spec.axis_options(name).symbol:
        return mathtext(label)
    return f"${spec.symbol(name)}$" if spec.symbol(name) else mathtext(name)


def symbols(spec: Spec, names: Sequence[str]) -> str:
    return ", ".join(symbol(spec, name) for name in dict.fromkeys(names))


def value_label(spec: Spec, name: str, value: Any, digits: int = 7) -> str:
    """Write a parameter's value: a number, a word, a formula, a list or a range to search."""
    if isinstance(value, int | float):
        text = "∞" if value == math.inf else f"{value:.{digits}g}"
        return f"${scientific(value, digits)}$" if "e" in text else text.replace("-", "−")
    if isinstance(value, Formula):
        return formula_label(value, {each: _tex(spec, each, name) for each in value.names})
    if isinstance(value, Tuned):
        return f"optimal in [{_listed(spec, name, value.optimal, digits)}]"
    if name == "schedule" and isinstance(value, tuple):  # pairs (t, the factor on η at t)
        knots = [f"({_listed(spec, name, knot, digits)})" for knot in value]
        return " → ".join(knots if len(knots) <= 6 else [*knots[:4], "…", knots[-1]])
    if isinstance(value, tuple) and formulas_in(value):
        return f"[{_listed(spec, name, value, digits)}]"
    text = as_cell(value).strip("{}").replace(":", "")  # {ema: 0.9} becomes "ema 0.9"
    long_decimal = r"\d+\.\d{8,}"
    return as_text(re.sub(long_decimal, lambda found: f"{float(found[0]):.{digits}g}", text))


def tick_label(spec: Spec, name: str, value: Any) -> str:
    """Write a word or a list that stands along an axis, without its middle if it is long."""
    text, half = value_label(spec, name, value), LONGEST_TICK // 2
    return text if len(text) <= LONGEST_TICK or "$" in text else f"{text[:half]}…{text[-half:]}"


def _listed(spec: Spec, name: str, values: Sequence[Any], digits: int) -> str:
    return ", ".join(value_label(spec, name, each, digits) for each in values)


def _tex(spec: Spec, name: str, parameter: str) -> str:
    """Return the TeX for a variable `name` in a formula, which is the value of `parameter`."""
    is_running_time = name == "t" and parameter == "schedule"  # the t in η(t), not the parameter t
    if is_running_time or name not in spec.model.parameters:  # as u and v in a rule's formula
        return name
    # Prefer the user's label, then the built-in symbol, then the name, if it is a single formula.
    for label in symbol(spec, name), f"${spec.model.parameters[name].symbol}$", mathtext(name):
        if re.fullmatch(FORMULA, label):
            tex = label.strip("$")
            needs_brackets = any(sign in tex for sign in (" + ", " - ", "/"))
            return f"({tex})" if needs_brackets else tex
    return upright(name)


def equation(spec: Spec, name: str, values: Sequence[Any], digits: int = 7) -> str:
    """Write a parameter with its values, as in "t = 10 or 20"."""
    shown = [value_label(spec, name, each, digits) for each in values[:MOST_VALUES]]
    if len(values) > MOST_VALUES:
        shown.append("…")
    is_number = spec.symbol(name) or name in spec.variables or isinstance(values[0], int | float)
    return symbol(spec, name) + (" = " if is_number else ": ") + " or ".join(shown)


def setting_labels(spec: Spec, settings: Sequence[Mapping[str, Any]]) -> list[str]:
    """Write each curve's settings, with as many digits as it takes to tell the curves apart."""
    for digits in 7, 15, 17:
        labels = [
            ", ".join(equation(spec, name, [each[name]], digits) for name in each)
            for each in settings
        ]
        if len(set(labels)) == len(set(map(repr, settings))):
            break
    return labels


def curve_labels(spec: Spec, curves: Sequence[Curve]) -> list[str]:
    """Give each curve the user's label, or else one made of its settings, such as "K = 2"."""
    made = setting_labels(spec, [curve.settings for curve in curves])
    nameless = "defaults" if len(curves) > 1 else ""
    pairs = zip(curves, made, strict=True)
    return [mathtext(curve.label) if curve.label else label or nameless for curve, label in pairs]


def choices(spec: Spec, used: Mapping[str, Sequence[Any]]) -> str:
    """Write each parameter's distinct values, as in "K = 2 or 3, t = 10", leaving out blanks."""
    equations = []
    for name, values in used.items():
        stated = [each for each in dict.fromkeys(values) if not is_blank(each)]
        if stated:
            equations.append(equation(spec, name, stated))
    return ", ".join(equations)


def data_name(result: Result) -> str:
    """Name the user's data in the legend, as "mine (K = 3)" if the theory has another finite K."""
    spec = result.spec
    if spec.figure.data_label:
        return mathtext(spec.figure.data_label)
    file_name = as_text("".join(filter(str.isprintable, spec.data_name or "data")))
    finite = [name for name, value in spec.fixed.items() if value != math.inf]
    unlike_theory = result.stand_ins("data")  # the data's values that differ, as {"K": [3]}
    stated = choices(spec, {name: used for name, used in unlike_theory.items() if name in finite})
    return f"{file_name} ({stated})" if stated else file_name


def conditions(result: Result) -> str:
    """Write the line under the title, as "K = 2; simulated at N = 1000", without defaults."""
    spec, common, overridden = result.spec, {}, {}
    for name, value in {**spec.fixed, **spec.parameters}.items():
        is_default = name not in spec.variables and value == spec.model.parameters[name].default
        if not is_default and name in spec.fixed:  # it holds on all curves
            common[name] = [value]
        elif not is_default:  # some curve sets another value
            overridden[name] = [value]
    clauses = [choices(spec, common)]
    if overridden:
        clauses.append(f"{choices(spec, overridden)} unless stated")
    for source, words in ("simulation", "simulated at"), ("data", "data at"):
        if differing := choices(spec, result.stand_ins(source)):  # values unlike the theory's
            clauses.append(f"{words} {differing}")
    return "; ".join(filter(None, clauses))
