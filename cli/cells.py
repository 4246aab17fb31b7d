"""Numbers and words as the cells of a table, in each of its forms."""

import math
import re
from decimal import Decimal
from typing import Any

from ensemble_repro.kinds.columns import spelled_out
from ensemble_repro.plotting.latex import as_latex
from ensemble_repro.results.result_csv import as_spreadsheet_text
from ensemble_repro.spec.labels import as_text

# Ten digits for what is computed with, and fewer for what is read.
DIGITS = {"csv": 10, "terminal": 10, "markdown": 6, "latex": 6}


def rounded(value: float, error: float) -> tuple[str, str, int]:
    """Round an error to two digits, and its value to the same place.

    Returns both as text, and the power of ten that has been taken out of both.
    """
    has_scatter = 0 < error < math.inf and error >= 1e-14 * abs(value)
    if not (math.isfinite(value) and has_scatter):
        shown_value = "" if math.isnan(value) else f"{value:.6g}"
        shown_error = "" if math.isnan(error) else "0"
        return shown_value, shown_error, 0
    two_digits = Decimal(f"{error:.1e}")
    mean = Decimal(value).quantize(two_digits)
    if mean.is_zero():
        mean = abs(mean)  # not −0
    power = max(mean.adjusted(), two_digits.adjusted())
    if -4 <= power <= 5:
        power = 0
    return f"{mean.scaleb(-power):f}", f"{two_digits.scaleb(-power):f}", power


def with_error(value: float, error: float, form: str) -> str:
    """Write a mean and its standard error in one cell."""
    mean, spread, power = rounded(value, error)
    if not spread or not math.isfinite(value):
        return value_text(value, form, 6)
    if form == "latex":
        pair = rf"{_tex_number(mean)} \pm {spread}"
        return rf"$({pair}) \times 10^{{{power}}}$" if power else f"${pair}$"
    return f"({mean} ± {spread})e{power}" if power else f"{mean} ± {spread}"


def apart_from_error(value: float, error: float) -> tuple[str, str]:
    """Write a mean and its standard error in a cell each."""
    mean, spread, power = rounded(value, error)
    return (f"{mean}e{power}", f"{error:.1e}") if power else (mean, spread)


def value_text(value: Any, form: str = "terminal", digits: int = 10) -> str:
    if isinstance(value, tuple):
        text = f"[{', '.join(value_text(each, form, digits) for each in value)}]"
    elif not isinstance(value, int | float):
        text = as_latex(as_text(spelled_out(value))) if form == "latex" else spelled_out(value)
    elif math.isnan(value):
        text = ""
    else:
        text = f"{value:.{digits}g}"
        text = f"${_tex_number(text)}$" if form == "latex" else text
    # In braces, since LaTeX reads a row that starts with [ as part of the line break before it.
    return f"{{{text}}}" if form == "latex" and text.startswith("[") else text


def _tex_number(text: str) -> str:
    text = re.sub(r"e([-+]\d+)", lambda found: rf" \times 10^{{{int(found[1])}}}", text)
    return text.replace("inf", r"\infty")


def plain_heading(text: str, form: str) -> str:
    """Keep a user's words from acting as a spreadsheet's formula, or as Markdown."""
    if form == "csv":
        return as_spreadsheet_text(text)
    if form == "markdown":
        # Escape its signs, a _ at either end of a word, and a backslash that starts no command.
        return re.sub(r"[|<*`~&\[]|\b_|_\b|\\(?![A-Za-z])", r"\\\g<0>", text)
    return text
