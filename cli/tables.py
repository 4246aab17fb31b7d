"""What `repro eval` found, as a table for the terminal, a spreadsheet or a paper."""

import csv
import io
import math
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from ensemble_repro.kinds.columns import is_blank
from ensemble_repro.plotting import wording
from ensemble_repro.plotting.latex import as_latex
from ensemble_repro.results.curve_table import CurveColumn, CurveTable
from ensemble_repro.runner.side_by_side import SideBySide
from ensemble_repro.spec.labels import mathtext

from .cells import DIGITS, apart_from_error, plain_heading, value_text, with_error

Column: TypeAlias = tuple[str, Sequence[str]]  # a heading, and the cells below it


def by_observable(found: SideBySide) -> list[Column]:
    """Lay out one point, with a row for each observable."""
    parts = {"theory": {name: value_text(value) for name, [value] in found.theory.items()}}
    parts["theory"] |= {name: value_text(value) for name, [value] in found.chosen.items()}
    parts[f"exact mean at N = {found.points['N']}"] = {
        name: value_text(value) for name, [value] in found.exact_mean.items()
    }
    parts["simulation"] = {
        name: f"{mean:.6g}" if math.isnan(error) else f"{mean:.6g} ± {error:.2g}"
        for name, ([mean], [error]) in found.simulation.items()
    }
    names = [*_observables(found), *found.chosen]
    columns: list[Column] = [("observable", names)]
    for heading, cells in parts.items():
        if cells:
            columns.append((heading, [cells.get(name, "") for name in names]))
    return columns


def _observables(found: SideBySide) -> list[str]:
    """List the observables, without a chosen rate, which has a column of its own."""
    return [name for name in found.theory if f"chosen_{name}" not in found.chosen]


def by_point(found: SideBySide, form: str) -> list[Column]:
    """Lay out a sweep, with a row for each point."""
    points = found.points.rows()
    columns: list[Column] = [
        (_heading(found, name, "", form), [value_text(point[name], form) for point in points])
        for name in found.varied
    ]
    for name, values in found.chosen.items():
        heading = name
        if form == "latex":
            heading = _heading(found, name.removeprefix("chosen_"), "chosen", form)
        columns.append((heading, _without_errors(values.tolist(), form)))
    for name in _observables(found):
        for kind, cells in _columns_of(found, name, form):
            columns.append((_heading(found, name, kind, form), cells))
    return columns


def _columns_of(found: SideBySide, name: str, form: str) -> Iterator[Column]:
    for kind, values in ("", found.theory), ("exact mean", found.exact_mean):
        if name in values:
            yield kind, _without_errors(values[name].tolist(), form)
    if name in found.simulation:
        pairs = list(zip(*(each.tolist() for each in found.simulation[name]), strict=True))
        yield from _with_errors(pairs, form, "simulation", "stderr")


def _heading(found: SideBySide, name: str, kind: str, form: str) -> str:
    if form == "latex":
        is_known = name in found.model.parameters or name in found.model.observables
        symbol = found.model.symbol(name) if is_known else ""
        name = f"${symbol}$" if symbol else as_latex(name)
    heading = f"{name} {kind}".strip()
    return heading.replace(" ", "_") if form == "csv" else heading


def _without_errors(values: Sequence[Any], form: str) -> list[str]:
    return [value_text(each, form, DIGITS[form]) for each in values]


def _with_errors(
    pairs: Sequence[tuple[float, float]], form: str, heading: str, of_errors: str
) -> list[Column]:
    """Lay out means with their standard errors, which in CSV have a column of their own."""
    if form != "csv":
        return [(heading, [with_error(mean, error, form) for mean, error in pairs])]
    means, errors = zip(*(apart_from_error(*pair) for pair in pairs), strict=True)
    return [(heading, means), (of_errors, errors)]


def by_curve(table: CurveTable, form: str) -> list[Column]:
    """Lay out a result, with a row for each point along the axis and a column for each curve."""
    columns: list[Column] = [
        (
            as_latex(wording.symbol(table.spec, name)) if form == "latex" else name,
            [value_text(each, form, DIGITS[form]) for each in values],
        )
        for name, values in table.along.items()
    ]
    for series in table.series:
        heading, pairs = _series_heading(table, series, form), table.numbers(series)
        if series.source == "theory":
            columns.append((heading, _without_errors([value for value, _ in pairs], form)))
        else:
            columns += _with_errors(pairs, form, heading, f"{heading} stderr")
    return columns


def _series_heading(table: CurveTable, series: CurveColumn, form: str) -> str:
    """Name a column by its curve and, where that is not enough, its observable and source."""
    spec, curve, is_latex = table.spec, series.curve, form == "latex"

    def words(text: str) -> str:
        return mathtext(text) if is_latex else text

    def equation(name: str, values: Sequence[Any]) -> str:
        if is_latex:
            return wording.equation(spec, name, values, digits=10)
        shown = [value_text(each) or "blank" for each in values[: wording.MOST_VALUES]]
        if len(values) > len(shown):
            shown.append("…")
        return f"{name}={' or '.join(shown)}"

    parts = [equation(name, [value]) for name, value in curve.settings.items()]
    if curve.label:
        parts = [words(curve.label)]
    if not parts or any(other.observable != series.observable for other in table.series):
        parts.insert(0, _observable_heading(table, series.observable, is_latex))
    if series.source == "data" and spec.figure.data_label:
        parts.append(words(spec.figure.data_label))
    elif series.source != "theory":
        parts.append(series.source)
    heading = ", ".join(parts)
    own = [
        equation(name, used)
        for name, used in series.own_values.items()
        if not all(map(is_blank, used))
    ]
    if own:
        heading += f" at {', '.join(own)}"
    return as_latex(heading) if is_latex else plain_heading(heading, form)


def _observable_heading(table: CurveTable, name: str, is_latex: bool) -> str:
    if not is_latex:
        return name
    if name in table.spec.all_observables.names:
        return wording.symbol(table.spec, name)
    return f"chosen {wording.symbol(table.spec, name.removeprefix('chosen_'))}"


def formatted(columns: Sequence[Column], form: str) -> str:
    headings = [heading for heading, _ in columns]
    rows = list(zip(*(cells for _, cells in columns), strict=True))
    if form == "csv":
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([headings, *rows])
        return text.getvalue().removesuffix("\n")
    from tabulate import tabulate

    style = "latex_raw" if form == "latex" else "pipe"
    return tabulate(rows, headings, style, disable_numparse=True, stralign="right")
