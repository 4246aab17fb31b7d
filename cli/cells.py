"""Numbers and words as the cells of a table, in each of its forms."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from ensemble_repro.kinds.columns import spelled_out
from ensemble_repro.plotting.latex import as_latex
from ensemble_repro.spec.labels import as_text

FOR_PAPERS = "markdown", "latex"  # the forms in which a column's numbers end at one place
PLAIN_POWERS = range(-4, 6)  # the powers of ten at which a number is written out


def value_cells(values: Sequence[Any], form: str) -> list[str]:
    """Write a column with ten digits or, for a paper, with as many decimals in each cell."""
    if form not in FOR_PAPERS:
        return [value_text(each, form) for each in values]
    number_format = _common_format([each for each in values if isinstance(each, int | float)])
    return [value_text(each, form, number_format if _is_number(each) else ".6g") for each in values]


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float)


def _common_format(numbers: Sequence[float]) -> str:
    """Return the shortest format that gives all the numbers to six digits."""
    shortest = [Decimal(f"{each:.6g}").normalize() for each in numbers if 0 < abs(each) < math.inf]
    parts = [each.as_tuple() for each in shortest]
    if all(each.adjusted() in PLAIN_POWERS for each in shortest):
        return f".{max([0, *(-int(each.exponent) for each in parts)])}f"
    return f".{max(len(each.digits) for each in parts) - 1}e"


def mean_cells(means: Sequence[float], errors: Sequence[float], form: str) -> list[str]:
    """Write means with their errors. For a paper, all end where the smallest error's digits do."""
    pairs = list(zip(means, errors, strict=True))
    smallest = min((error for mean, error in pairs if _has_scatter(mean, error)), default=None)
    if smallest is None and form in FOR_PAPERS:
        return value_cells(means, form)
    return [with_error(*pair, form, smallest if form in FOR_PAPERS else None) for pair in pairs]


def _has_scatter(mean: float, error: float) -> bool:
    return math.isfinite(mean) and 0 < error < math.inf and error >= 1e-14 * abs(mean)


def rounded(mean: float, error: float, finest: float | None = None) -> tuple[str, str, int]:
    """Round a mean and its error to the second digit of that error, or of the `finest` one.

    Returns both as text, and the power of ten that has been taken out of both.
    """
    if finest and finest > 1e-7 and abs(mean) < 1e6:
        decimals = max(0, 1 - Decimal(f"{finest:.1e}").adjusted())
        return f"{mean:z.{decimals}f}", "" if math.isnan(error) else f"{error:.{decimals}f}", 0
    if not _has_scatter(mean, error):
        return value_text(mean, "csv", ".6g"), "" if math.isnan(error) else "0", 0
    two_digits = Decimal(f"{error:.1e}")
    value = Decimal(mean).quantize(two_digits)
    power = max(value.adjusted(), two_digits.adjusted())
    if power in PLAIN_POWERS:
        power = 0
    return f"{value.scaleb(-power):zf}", f"{two_digits.scaleb(-power):f}", power


def with_error(mean: float, error: float, form: str, finest: float | None = None) -> str:
    """Write a mean and its standard error in one cell."""
    if not math.isfinite(mean):
        return value_text(mean, form)
    value, spread, power = rounded(mean, error, finest)
    if form == "latex":
        pair = rf"{_tex_number(value)} \pm {spread}" if spread else _tex_number(value)
        return rf"$({pair}) \times 10^{{{power}}}$" if power else f"${pair}$"
    pair = f"{value} ± {spread}" if spread else value
    return f"({pair})e{power}" if power else pair


def apart_from_error(mean: float, error: float) -> tuple[str, str]:
    """Write a mean and its standard error in a cell each."""
    value, spread, power = rounded(mean, error)
    return (f"{value}e{power}", f"{error:.1e}") if power else (value, spread)


def value_text(value: Any, form: str = "terminal", number_format: str = ".10g") -> str:
    if isinstance(value, tuple):
        text = f"[{', '.join(value_text(each, form, number_format) for each in value)}]"
    elif not _is_number(value):
        text = as_latex(as_text(spelled_out(value))) if form == "latex" else spelled_out(value)
    elif math.isnan(value):
        text = ""
    else:
        text = format(value, number_format)
        text = f"${_tex_number(text)}$" if form == "latex" else text
    # In braces, since LaTeX reads a row that starts with [ as part of the line break before it.
    return f"{{{text}}}" if form == "latex" and text.startswith("[") else text


def _tex_number(text: str) -> str:
    text = re.sub(r"e([-+]\d+)", lambda found: rf" \times 10^{{{int(found[1])}}}", text)
    return text.replace("inf", r"\infty")
