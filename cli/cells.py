"""Printing numbers and words as a table for the terminal, a spreadsheet or a paper."""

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
from ensemble_repro.results.result_csv import as_spreadsheet_text
from ensemble_repro.spec.labels import as_text

from .terminal import print_in_parts

FOR_PAPERS = "markdown", "latex"  # the forms in which a column's numbers end at one place
PLAIN_POWERS = range(-4, 6)  # the powers of ten at which a number is written out


def print_columns(
    keys: Sequence[tuple[str, Sequence[Any]]],
    headings: Sequence[str],
    columns: Sequence[Column],
    form: str,
    errors_heading: str = "{heading} stderr",  # in CSV, where errors have a column of their own
) -> None:
    """Print any table of `eval`. The `keys` are the headings and values that tell rows apart."""
    header = [heading for heading, _ in keys]
    cells: list[Sequence[str]] = [value_cells(values, form) for _, values in keys]
    for heading, column in zip(headings, columns, strict=True):
        header.append(heading)
        if column.source not in ("simulation", "data"):
            cells.append(value_cells(column.value, form))
        elif form == "csv":
            header.append(errors_heading.format(heading=heading, observable=column.observable))
            pairs = map(apart_from_error, column.value, column.stderr)
            cells += zip(*pairs, strict=True)  # a column of means, and one of errors
        else:
            cells.append(mean_cells(column.value, column.stderr, form))
    header, rows = [_escaped(each, form) for each in header], list(zip(*cells, strict=True))
    if form == "terminal":
        print_in_parts(header, rows, len(keys))
    elif form == "csv":
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows([header, *rows])
        click.echo(text.getvalue(), nl=False)
    else:
        from tabulate import tabulate

        style = "latex_raw" if form == "latex" else "pipe"
        click.echo(tabulate(rows, header, style, disable_numparse=True, stralign="right"))


def _escaped(heading: str, form: str) -> str:
    """Keep a user's words from acting as LaTeX, as a spreadsheet's formula, or as Markdown."""
    if form == "markdown":
        # Escape its signs, a _ at either end of a word, and a backslash that starts no command.
        return re.sub(r"[|<*`~&\[]|\b_|_\b|\\(?![A-Za-z])", r"\\\g<0>", heading)
    if form == "csv":
        return as_spreadsheet_text(heading)
    return as_latex(heading) if form == "latex" else heading


def value_cells(values: Sequence[Any], form: str) -> list[str]:
    """Write a column with ten digits or, for a paper, with as many decimals in each cell."""
    if form not in FOR_PAPERS:
        return [value_text(each, form) for each in values]
    common = _common_format([each for each in values if isinstance(each, int | float)])
    return [value_text(each, form, ".6g" if isinstance(each, tuple) else common) for each in values]


def _common_format(numbers: Sequence[float]) -> str:
    """Return one format that shows all the numbers to six digits: ".2f" for 0.5 and 0.25."""
    shortest = [Decimal(f"{each:.6g}").normalize() for each in numbers if 0 < abs(each) < math.inf]
    parts = [each.as_tuple() for each in shortest]
    if all(each.adjusted() in PLAIN_POWERS for each in shortest):  # adjusted: the power of ten
        decimals = [-int(each.exponent) for each in parts]  # 0.25 is 25 with the exponent −2
        return f".{max([0, *decimals])}f"
    return f".{max(len(each.digits) for each in parts) - 1}e"


def mean_cells(means: Sequence[float], errors: Sequence[float], form: str) -> list[str]:
    """Write cells such as "0.512 ± 0.013". In a paper, all get the smallest error's decimals."""
    pairs = list(zip(means, errors, strict=True))
    smallest = min((error for mean, error in pairs if _has_real_error(mean, error)), default=None)
    if smallest is None and form in FOR_PAPERS:
        return value_cells(means, form)
    return [with_error(*pair, form, smallest if form in FOR_PAPERS else None) for pair in pairs]


def _has_real_error(mean: float, error: float) -> bool:
    return math.isfinite(mean) and 0 < error < math.inf and error >= 1e-14 * abs(mean)


def rounded(mean: float, error: float, finest: float | None = None) -> tuple[str, str, int]:
    """Round a mean and its error to two digits of that error, or of a column's `finest` error.

    Returns both as text, and a power of ten that they share: ("1.234", "0.056", -8).
    """
    if finest and finest > 1e-7 and abs(mean) < 1e6:  # fixed decimals, as in the rest of the column
        decimals = max(0, 1 - Decimal(f"{finest:.1e}").adjusted())
        return f"{mean:z.{decimals}f}", "" if math.isnan(error) else f"{error:.{decimals}f}", 0
    if not _has_real_error(mean, error):  # it is absent, or only rounding
        return value_text(mean, "csv", ".6g"), "" if math.isnan(error) else "0", 0
    two_digits = Decimal(f"{error:.1e}")
    value = Decimal(mean).quantize(two_digits)  # rounded at the error's last digit
    power = max(value.adjusted(), two_digits.adjusted())  # of the leading digit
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
    """Write a list, a word or a number as a cell in this form of table. NaN is a blank."""
    if isinstance(value, tuple):
        text = f"[{', '.join(value_text(each, form, number_format) for each in value)}]"
    elif not isinstance(value, int | float):
        text = as_latex(as_text(full_text(value))) if form == "latex" else full_text(value)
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
