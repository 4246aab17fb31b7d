"""What a figure says, in the form that matplotlib draws."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ensemble_repro.results.result import Result, cell
from ensemble_repro.spec.labels import as_text, mathtext
from ensemble_repro.spec.layout import axis_options
from ensemble_repro.spec.spec import Spec

MOST_VALUES = 4


def symbol(spec: Spec, name: str) -> str:
    """The user's label, or else the name's own symbol, or else the name."""
    if label := axis_options(spec, name).symbol:
        return mathtext(label)
    return f"${spec.symbol(name)}$" if spec.symbol(name) else name


def symbols(spec: Spec, names: Sequence[str]) -> str:
    return ", ".join(symbol(spec, name) for name in dict.fromkeys(names))


def scientific(number: float, digits: int) -> str:
    leading, exponent = f"{number:.{digits - 1}e}".split("e")
    leading = leading.rstrip("0").rstrip(".")
    factor = leading[:-1] if leading in ("1", "-1") else rf"{leading}{{\times}}"
    return f"${factor}10^{{{int(exponent)}}}$" if number else "0"


def value_label(value: Any, digits: int = 7) -> str:
    if isinstance(value, str):
        rounded = re.sub(r"\d+\.\d{8,}", lambda found: f"{float(found[0]):.{digits}g}", value)
        return as_text(rounded.strip("{}").replace(":", ""))
    if not isinstance(value, int | float):
        return value_label(cell(value))
    text = "∞" if value == math.inf else f"{value:.{digits}g}"
    return scientific(value, digits) if "e" in text else text.replace("-", "−")


def equation(spec: Spec, name: str, value: str) -> str:

    return f"{symbol(spec, name)}{' =' if spec.symbol(name) else ':'} {value}"


def setting_labels(spec: Spec, settings: Sequence[Mapping[str, Any]]) -> list[str]:
    """With as many digits as it takes to tell them apart."""
    for digits in 7, 15, 17:
        labels = [
            ", ".join(equation(spec, name, value_label(each[name], digits)) for name in each)
            for each in settings
        ]
        if len(set(labels)) == len(set(map(repr, settings))):
            break
    return labels


def choices(spec: Spec, used: Mapping[str, Sequence[Any]]) -> str:
    """Such as "t = 10 or 20, N = 50"."""
    parts = []
    for name, values in used.items():
        shown = [*map(value_label, values[:MOST_VALUES]), *"…" * (len(values) > MOST_VALUES)]
        parts.append(equation(spec, name, " or ".join(shown)))
    return ", ".join(parts)


def data_name(spec: Spec) -> str:
    return as_text("".join(filter(str.isprintable, spec.data_name or "data")))


def conditions(result: Result) -> str:
    """The fixed parameters that are not defaults, and where the simulation has other values."""
    spec, parameters = result.spec, result.spec.model.parameters
    fixed = {name: [each] for name, each in spec.fixed.items() if each != parameters[name].default}
    simulated = choices(spec, result.stand_ins())
    return "; ".join(
        filter(None, [choices(spec, fixed), simulated and f"simulated at {simulated}"])
    )
