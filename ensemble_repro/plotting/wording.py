"""What a figure says, in the form that matplotlib draws."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ensemble_repro.kinds.columns import as_cell, is_blank
from ensemble_repro.kinds.formula import Formula, formulas_in
from ensemble_repro.kinds.tuned import Tuned
from ensemble_repro.plotting.mathematics import formula_label, scientific, upright
from ensemble_repro.results.result import Result
from ensemble_repro.spec.labels import as_text, mathtext
from ensemble_repro.spec.spec import Spec

MOST_VALUES = 4
MOST_KNOTS = 6
LONGEST_TICK = 40  # in characters


def symbol(spec: Spec, name: str) -> str:
    """Return the user's label, or else the name's own symbol, or else the name."""
    if label := spec.axis_options(name).symbol:
        return mathtext(label)
    return f"${spec.symbol(name)}$" if spec.symbol(name) else mathtext(name)


def symbols(spec: Spec, names: Sequence[str]) -> str:
    return ", ".join(symbol(spec, name) for name in dict.fromkeys(names))


def value_label(spec: Spec, name: str, value: Any, digits: int = 7) -> str:
    """Write a parameter's value: a number, a word, a formula, a list or a range to tune in."""

    def listed(values: Sequence[Any]) -> str:
        return ", ".join(value_label(spec, name, each, digits) for each in values)

    match value:
        case int() | float():
            text = "∞" if value == math.inf else f"{value:.{digits}g}"
            return f"${scientific(value, digits)}$" if "e" in text else text.replace("-", "−")
        case Formula():
            return formula_label(value, {each: _tex(spec, each, name) for each in value.names})
        case Tuned(optimal=ends):
            return f"optimal in [{listed(ends)}]"
        case [tuple(), *_] if name == "schedule":  # a list of corners (t, factor)
            knots = [f"({listed(knot)})" for knot in value]
            if len(knots) > MOST_KNOTS:
                knots[MOST_KNOTS - 2 : -1] = ["…"]
            return " → ".join(knots)
        case tuple() if formulas_in(value):
            return f"[{listed(value)}]"
    # Round the long decimals in a list or a mapping, and write {ema: 0.9} as "ema 0.9".
    rounded = re.sub(r"\d+\.\d{8,}", lambda found: f"{float(found[0]):.{digits}g}", as_cell(value))
    return as_text(rounded.strip("{}").replace(":", ""))


def tick_label(spec: Spec, name: str, value: Any) -> str:
    """Write a word or a list that stands along an axis, without its middle if it is long."""
    text, half = value_label(spec, name, value), LONGEST_TICK // 2
    return text if len(text) <= LONGEST_TICK or "$" in text else f"{text[:half]}…{text[-half:]}"


def _tex(spec: Spec, name: str, owner: str) -> str:
    """Return the TeX for a name within the formula that gives the parameter `owner`."""
    if name not in spec.model.parameters or (name, owner) == ("t", "schedule"):
        return name  # a rule's field, or the running time
    built_in = f"${spec.model.parameters[name].symbol}$"
    for label in symbol(spec, name), built_in, mathtext(name):
        if re.fullmatch(r"\$[^$]+\$", label):  # a label in words has no place in a formula
            tex = label.strip("$")
            return f"({tex})" if re.search(r" [-+] |/", tex) else tex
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


def choices(spec: Spec, used: Mapping[str, Sequence[Any]]) -> str:
    """List the distinct values of each parameter, leaving out blanks."""
    equations = []
    for name, values in used.items():
        stated = [each for each in dict.fromkeys(values) if not is_blank(each)]
        if stated:
            equations.append(equation(spec, name, stated))
    return ", ".join(equations)


def data_name(result: Result) -> str:
    """Name the data in the legend, as in "mine (K = 3)" where the spec fixes another finite K."""
    spec = result.spec
    if spec.figure.data_label:
        return mathtext(spec.figure.data_label)
    name = as_text("".join(filter(str.isprintable, spec.data_name or "data")))
    finite = [each for each, value in spec.fixed.items() if value != math.inf]
    differing = {n: used for n, used in result.stand_ins("data").items() if n in finite}
    stated = choices(spec, differing)
    return f"{name} ({stated})" if stated else name


def title(spec: Spec) -> str:
    return "" if spec.figure.title is False else as_text(spec.title.expandtabs())


def conditions(
    spec: Spec, simulated: Mapping[str, Sequence[Any]], data: Mapping[str, Sequence[Any]]
) -> str:
    """Write the line under the title, as "K = 2; simulated at N = 1000", without defaults."""
    if spec.figure.conditions is False:
        return ""
    parameters, given = spec.model.parameters, {**spec.fixed, **spec.parameters}
    stated = {
        name: [value]
        for name, value in given.items()
        if value != parameters[name].default or parameters[name].is_variable
    }
    clauses = {
        "{}": {name: each for name, each in stated.items() if name in spec.fixed},
        "{} unless stated": {name: each for name, each in stated.items() if name not in spec.fixed},
        "simulated at {}": simulated,
        "data at {}": data,
    }
    said = {form: choices(spec, used) for form, used in clauses.items()}
    return "; ".join(form.format(text) for form, text in said.items() if text)
