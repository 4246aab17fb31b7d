"""What a figure says, in the form that matplotlib draws."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ensemble_repro.kinds.columns import cell, is_blank
from ensemble_repro.kinds.formula import Formula
from ensemble_repro.kinds.typed import spell
from ensemble_repro.results.result import Result
from ensemble_repro.spec.labels import as_text, mathtext
from ensemble_repro.spec.spec import Spec

MOST_VALUES = 4


def symbol(spec: Spec, name: str) -> str:
    """Return the user's label, or else the name's own symbol, or else the name."""
    if label := spec.axis_options(name).symbol:
        return mathtext(label)
    return f"${spec.symbol(name)}$" if spec.symbol(name) else name


def symbols(spec: Spec, names: Sequence[str]) -> str:
    return ", ".join(symbol(spec, name) for name in dict.fromkeys(names))


def scientific(number: float, digits: int) -> str:
    leading, exponent = f"{number:.{digits - 1}e}".split("e")
    leading = leading.rstrip("0").rstrip(".")
    factor = {"1": "", "-1": "-"}.get(leading, rf"{leading}{{\times}}")
    return f"${factor}10^{{{int(exponent)}}}$" if number else "0"


def value_label(value: Any, digits: int = 7) -> str:
    if isinstance(value, str):
        # Round the long decimals in a list or a mapping, and write {ema: 0.9} as "ema 0.9".
        rounded = re.sub(r"\d+\.\d{8,}", lambda found: f"{float(found[0]):.{digits}g}", value)
        return as_text(rounded.strip("{}").replace(":", ""))
    if not isinstance(value, int | float):
        return value_label(cell(value))
    text = "∞" if value == math.inf else f"{value:.{digits}g}"
    return scientific(value, digits) if "e" in text else text.replace("-", "−")


def _formula_label(spec: Spec, formula: Formula) -> str:
    """Write a formula with symbols for its names, and with · and ² for * and **2."""

    def named(found: re.Match[str]) -> str:
        name = spell(found[0], formula.names)
        label = symbol(spec, name) if name and name in spec.model.parameters else found[0]
        is_raised = text.startswith(("²", "^"), found.end())
        return f"({label})" if is_raised and "^" in label else label  # as in (σ²)²

    square = r"(?:\*\*|\^)2(?![\w.])"  # but not **2.5 or **20
    word = r"[^\W\d][^\W²]*"  # which stops at ², though Python counts that as a letter
    text = re.sub(square, "²", formula).replace("**", "^").replace("*", "·")
    return re.sub(word, named, text)


def equation(spec: Spec, name: str, values: Sequence[Any], digits: int = 7) -> str:
    """Write a parameter with its values, as in "t = 10 or 20"."""
    shown = [
        _formula_label(spec, each) if isinstance(each, Formula) else value_label(each, digits)
        for each in values[:MOST_VALUES]
    ]
    is_word = not spec.symbol(name) and not isinstance(values[0], int | float | Formula)
    if len(values) > MOST_VALUES:
        shown.append("…")
    sign = ": " if is_word else " = "
    return symbol(spec, name) + sign + " or ".join(shown)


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
        if stated := [each for each in dict.fromkeys(values) if not is_blank(each)]:
            equations.append(equation(spec, name, stated))
    return ", ".join(equations)


def data_name(result: Result) -> str:
    """Name the data, with the values that set them apart, since `conditions` may be off."""
    spec = result.spec
    if spec.figure.data_label:
        return mathtext(spec.figure.data_label)
    name = as_text("".join(filter(str.isprintable, spec.data_name or "data")))
    own = result.stand_ins("data").items()
    apart = choices(spec, {n: used for n, used in own if spec.fixed.get(n, math.inf) != math.inf})
    return f"{name} ({apart})" if apart else name


def title(spec: Spec) -> str:
    return "" if spec.figure.title is False else as_text(spec.title.expandtabs())


def conditions(
    spec: Spec, simulated: Mapping[str, Sequence[Any]], data: Mapping[str, Sequence[Any]]
) -> str:
    """List the given parameters that are not defaults, and where the points have other values."""
    if spec.figure.conditions is False:
        return ""
    parameters, given = spec.model.parameters, {**spec.fixed, **spec.parameters}
    own = {
        name: [value]
        for name, value in given.items()
        if value != parameters[name].default or parameters[name].is_variable
    }
    clauses = {
        "{}": {name: each for name, each in own.items() if name in spec.fixed},
        "{} unless stated": {name: each for name, each in own.items() if name not in spec.fixed},
        "simulated at {}": simulated,
        "data at {}": data,
    }
    said = {form: choices(spec, used) for form, used in clauses.items()}
    return "; ".join(form.format(text) for form, text in said.items() if text)
