"""The text above a figure, wrapped to a width in inches."""

import textwrap

from ensemble_repro.plotting import style
from ensemble_repro.results.result import Result

TITLE_CHARACTERS_PER_INCH, SMALL_CHARACTERS_PER_INCH = 14, 19
MOST_VALUES = 4


def title(result: Result, inches: float) -> str:
    width = int(inches * TITLE_CHARACTERS_PER_INCH)
    return "\n".join(textwrap.fill(line, width) for line in result.spec.title.splitlines())


def conditions(result: Result, inches: float) -> str:
    """The fixed parameters that are not defaults, and where the simulation has other values."""
    spec, parameters = result.spec, result.spec.model.parameters
    items = [
        (name, style.value_label(value), "")
        for name, value in spec.fixed.items()
        if value != parameters[name].default
    ]
    for index, (name, values) in enumerate(result.stand_ins().items()):
        shown = [*map(style.value_label, values[:MOST_VALUES]), *"…" * (len(values) > MOST_VALUES)]
        items.append((name, " or ".join(shown), "" if index else "simulated at "))
    text, used = "", 0.0
    for name, value, lead in items:
        letters = len(lead + value) + (5 if parameters[name].symbol else len(name) + 4)
        fits = used + letters <= inches * SMALL_CHARACTERS_PER_INCH
        if text:
            text += (";" if lead else ",") + (" " if fits else "\n")
        text, used = text + lead + style.equation(spec, name, value), letters + used * fits
    return text
