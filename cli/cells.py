"""Printing a table in one `form`: "terminal", "csv" or, for a paper, "markdown" or "latex"."""

import csv
import io
import math
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import click

from ensemble_repro.kinds.columns import full_text
from ensemble_repro.plotting.latex import as_latex
from ensemble_repro.results.curve_table import Column
from ensemble_repro.results.files import as_spreadsheet_text
from ensemble_repro.spec.labels import as_text

from .terminal import print_in_parts

FOR_PAPERS = "markdown", "latex"  # the forms in which a column's numbers end at one place
HAVE_ERRORS = "simulation", "data"  # the sources whose values have standard errors
PLAIN_POWERS = range(-4, 6)  # the powers of ten at which a number is written out
TINY_ERROR, HUGE_MEAN = 1e-7, 1e6  # past these, a paper's fixed decimals would make a cell too long


def print_columns(keys: list[list[str]], others: list[list[str]], form: str) -> None:
    """Print columns of text, each a heading and its cells. The `keys` tell the rows apart."""
    if form == "terminal":
        print_in_parts(keys, others)
        return
    headings, *rows = zip(*keys, *others, strict=True)
    header = [_escaped(heading, form) for heading in headings]
    if form == "csv":
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows([header, *rows])
        click.echo(text.getvalue(), nl=False)
    else:
        from tabulate import tabulate

        style = "latex_raw" if form == "latex" else "pipe"
        click.echo(tabulate(rows, header, style, disable_numparse=True, stralign="right"))


def as_columns(column: Column, heading: str, error_heading: str, form: str) -> list[list[str]]:
    """Write a column's heading and cells. Only in CSV do its errors get a column of their own."""
    if form != "csv" or column.source not in HAVE_ERRORS:
        return [[heading, *cells_of(column, form)]]
    means, errors = [heading], [error_heading]
    for mean, error in zip(column.value, column.stderr, strict=True):
        mean_text, error_text, power = _rounded(mean, error)
        means.append(f"{mean_text}e{power}" if power else mean_text)
        errors.append(f"{error:.1e}" if power else error_text)
    return [means, errors]


def _escaped(heading: str, form: str) -> str:
    """Keep a user's words from acting as LaTeX, as a spreadsheet's formula, or as Markdown."""
    if form == "markdown":
        # Escape its signs, a _ at either end of a word, and a backslash that starts no command.
        return re.sub(r"[|<*`~&\[]|\b_|_\b|\\(?![A-Za-z])", r"\\\g<0>", heading)
    if form == "csv":
        return as_spreadsheet_text(heading)
    return as_latex(heading) if form == "latex" else heading


def cells_of(column: Column, form: str) -> list[str]:
    if column.source in HAVE_ERRORS:  # a simulation or data, with standard errors
        return mean_cells(column.value, column.stderr, form)
    return value_cells(column.value, form)


def value_cells(values: Sequence[Any], form: str) -> list[str]:
    """Write a column's values to ten digits or, for a paper, all with the same decimals."""
    if form not in FOR_PAPERS:
        return [value_text(each, form) for each in values]
    common = _common_format([each for each in values if isinstance(each, int | float)])
    return [value_text(each, form, ".6g" if isinstance(each, tuple) else common) for each in values]


def _common_format(numbers: Sequence[float]) -> str:
    """Find the shortest format that shows all the numbers to six digits: ".2f" for 0.5 and 0.25."""
    rounded = [float(f"{each:.6g}") for each in numbers if 0 < abs(each) < math.inf]
    is_plain = all(math.floor(math.log10(abs(each))) in PLAIN_POWERS for each in rounded)
    decimals, style = 0, "f" if is_plain else "e"
    while any(float(f"{each:.{decimals}{style}}") != each for each in rounded):  # digits are lost
        decimals += 1
    return f".{decimals}{style}"


def mean_cells(means: Sequence[float], errors: Sequence[float], form: str) -> list[str]:
    """Write cells such as "0.512 ± 0.013". In a paper, all get the smallest error's decimals."""
    pairs = list(zip(means, errors, strict=True))
    if form not in FOR_PAPERS:
        return [with_error(*pair) for pair in pairs]
    real_errors = [error for mean, error in pairs if _error_is_above_rounding(mean, error)]
    if not real_errors:
        return value_cells(means, form)
    smallest_error = min(real_errors)
    cells = [_with_fixed_decimals(mean, error, smallest_error) for mean, error in pairs]
    return [_as_math(cell) for cell in cells] if form == "latex" else cells


def _with_fixed_decimals(mean: float, error: float, smallest_error: float) -> str:
    """Write a mean and its error with the decimals that show two digits of `smallest_error`."""
    if not (smallest_error > TINY_ERROR and abs(mean) < HUGE_MEAN):
        return with_error(mean, error)
    power = Decimal(f"{smallest_error:.1e}").adjusted()  # of its first digit: −3 for 0.0012
    decimals = max(0, 1 - power)
    error_text = "" if math.isnan(error) else f" ± {error:.{decimals}f}"
    return f"{mean:z.{decimals}f}{error_text}"


def _error_is_above_rounding(mean: float, error: float) -> bool:
    return math.isfinite(mean) and 0 < error < math.inf and error >= 1e-14 * abs(mean)


def _rounded(mean: float, error: float) -> tuple[str, str, int]:
    """Round to two digits of the error. Return both as text, and their shared power of ten."""
    if not _error_is_above_rounding(mean, error):  # or there is no error at all
        return value_text(mean, number_format=".6g"), "" if math.isnan(error) else "0", 0
    two_digits = Decimal(f"{error:.1e}")
    value = Decimal(mean).quantize(two_digits)  # rounded at the error's last digit
    power = max(value.adjusted(), two_digits.adjusted())  # of ten, at the leading digit
    if power in PLAIN_POWERS:  # numbers of everyday size are written without an exponent
        power = 0
    # For 1.234e-8 ± 5.6e-10, this gives ("1.234", "0.056", -8).
    return f"{value.scaleb(-power):zf}", f"{two_digits.scaleb(-power):f}", power


def with_error(mean: float, error: float) -> str:
    """Write a mean and its standard error: "0.512 ± 0.013", or "(1.234 ± 0.056)e-8"."""
    mean_text, error_text, power = _rounded(mean, error)
    pair = f"{mean_text} ± {error_text}" if error_text and math.isfinite(mean) else mean_text
    return f"({pair})e{power}" if power else pair


def value_text(value: Any, form: str = "terminal", number_format: str = ".10g") -> str:
    """Write a list, a word or a number as a cell in this form of table. NaN is a blank."""
    if isinstance(value, int | float):
        number = "" if math.isnan(value) else format(value, number_format)
        return _as_math(number) if form == "latex" else number
    if isinstance(value, tuple):
        text = f"[{', '.join(value_text(each, form, number_format) for each in value)}]"
    else:  # a word or a formula
        text = as_latex(as_text(full_text(value))) if form == "latex" else full_text(value)
    # In braces, since LaTeX reads a row that starts with [ as part of the line break before it.
    return f"{{{text}}}" if form == "latex" and text.startswith("[") else text


def _as_math(number: str) -> str:
    """Translate a number's text into LaTeX, with its power of ten, ± and ∞. A blank stays blank."""
    text = re.sub(r"e([-+]?\d+)", lambda found: rf" \times 10^{{{int(found[1])}}}", number)
    text = text.replace("inf", r"\infty").replace("±", r"\pm")
    return f"${text}$" if text else ""
