"""What `repro eval` found, as a table for the terminal, a spreadsheet or a paper."""

import csv
import io
import math
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from ensemble_repro.kinds.columns import spelled_out
from ensemble_repro.runner.side_by_side import SideBySide

# Ten digits for what is computed with, and fewer for what is read.
DIGITS = {"csv": 10, "terminal": 10, "markdown": 6, "latex": 6}


def rounded(value: float, error: float) -> tuple[str, str, int]:
    """The error to two digits and the value to the same place, with a power of ten for both."""
    if not (math.isfinite(value) and 0 < error < math.inf) or error < 1e-14 * abs(value):
        return f"{value:.6g}".replace("nan", ""), "" if math.isnan(error) else "0", 0
    two_digits = Decimal(f"{error:.1e}")
    mean = Decimal(value).quantize(two_digits)
    pair = mean or abs(mean), two_digits
    power = max(each.adjusted() for each in pair)
    power *= not -4 <= power <= 5
    return f"{pair[0].scaleb(-power):f}", f"{pair[1].scaleb(-power):f}", power


def with_error(value: float, error: float, form: str) -> str:
    mean, spread, power = rounded(value, error)
    if not spread or not math.isfinite(value):
        return _value(value, form, 6)
    if form == "latex":
        pair = rf"{_tex_number(mean)} \pm {spread}"
        return rf"$({pair}) \times 10^{{{power}}}$" if power else f"${pair}$"
    return f"({mean} ± {spread})e{power}" if power else f"{mean} ± {spread}"


def _observables(found: SideBySide) -> list[str]:
    """A chosen rate is no measurement, and is listed apart."""
    return [name for name in found.theory if f"chosen_{name}" not in found.chosen]


def by_observable(found: SideBySide) -> dict[str, list[str]]:
    """One point, with a row for each observable."""
    parts = {"theory": {name: _value(value) for name, [value] in found.theory.items()}}
    parts["theory"] |= {name: _value(value) for name, [value] in found.chosen.items()}
    parts[f"exact mean at N = {found.points['N']}"] = {
        name: _value(value) for name, [value] in found.exact_mean.items()
    }
    parts["simulation"] = {
        name: f"{mean:.6g}" if math.isnan(error) else f"{mean:.6g} ± {error:.2g}"
        for name, ([mean], [error]) in found.simulation.items()
    }
    names = [*_observables(found), *found.chosen]
    return {"observable": names} | {
        heading: [cells.get(name, "") for name in names]
        for heading, cells in parts.items()
        if cells
    }


def by_point(found: SideBySide, form: str) -> dict[str, list[str]]:
    """A row for each point."""
    points = found.points.rows()
    columns = {
        _heading(found, name, "", form): [_value(point[name], form) for point in points]
        for name in found.varied
    }
    for name, values in found.chosen.items():
        heading = (
            name
            if form != "latex"
            else _heading(found, name.removeprefix("chosen_"), "chosen", form)
        )
        columns[heading] = [_value(each, form, DIGITS[form]) for each in values.tolist()]
    for name in _observables(found):
        for kind, cells in _columns_of(found, name, form):
            columns[_heading(found, name, kind, form)] = cells
    return columns


def _columns_of(found: SideBySide, name: str, form: str) -> Iterator[tuple[str, list[str]]]:
    for kind, values in ("", found.theory), ("exact mean", found.exact_mean):
        if name in values:
            yield kind, [_value(each, form, DIGITS[form]) for each in values[name].tolist()]
    if name not in found.simulation:
        return
    pairs = list(zip(*(each.tolist() for each in found.simulation[name]), strict=True))
    if form != "csv":
        yield "simulation", [with_error(mean, error, form) for mean, error in pairs]
        return
    parts = [rounded(*pair) for pair in pairs]
    yield "simulation", [mean + f"e{power}" * bool(power) for mean, _, power in parts]
    yield (
        "stderr",
        [
            f"{error:.1e}" if power else spread
            for (_, error), (_, spread, power) in zip(pairs, parts, strict=True)
        ],
    )


def _heading(found: SideBySide, name: str, kind: str, form: str) -> str:
    if form == "latex":
        is_known = name in found.model.parameters or name in found.model.observables
        symbol = found.model.symbol(name) if is_known else ""
        name = f"${symbol}$" if symbol else _tex_text(name)
    heading = f"{name} {kind}".strip()
    return heading.replace(" ", "_") if form == "csv" else heading


def _value(value: Any, form: str = "terminal", digits: int = 10) -> str:
    if isinstance(value, tuple):
        text = f"[{', '.join(_value(each, form, digits) for each in value)}]"
        # In braces, since LaTeX reads a row that starts with [ as part of the line break before it.
        return f"{{{text}}}" if form == "latex" else text
    if not isinstance(value, int | float):
        return _tex_text(spelled_out(value)) if form == "latex" else spelled_out(value)
    if math.isnan(value):
        return ""
    text = f"{value:.{digits}g}"
    return f"${_tex_number(text)}$" if form == "latex" else text


def _tex_number(text: str) -> str:
    text = re.sub(r"e([-+]\d+)", lambda found: rf" \times 10^{{{int(found[1])}}}", text)
    return text.replace("inf", r"\infty")


def _tex_text(text: str) -> str:
    return re.sub(r"[_{}]", r"\\\g<0>", text)


def formatted(columns: dict[str, list[str]], form: str) -> str:
    rows = list(zip(*columns.values(), strict=True))
    if form == "csv":
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([list(columns), *rows])
        return text.getvalue().removesuffix("\n")
    from tabulate import tabulate

    style = "latex_raw" if form == "latex" else "pipe"
    return tabulate(rows, list(columns), style, disable_numparse=True, stralign="right")
