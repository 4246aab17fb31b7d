"""What `repro eval` found, as a table for the terminal, a spreadsheet or a paper."""

import csv
import io
import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import click

from ensemble_repro.kinds.columns import is_blank
from ensemble_repro.kinds.tuned import CHOSEN_PREFIX
from ensemble_repro.plotting import wording
from ensemble_repro.plotting.latex import as_latex
from ensemble_repro.results.curve_table import CurveColumn, CurveTable
from ensemble_repro.results.result_csv import as_spreadsheet_text
from ensemble_repro.runner.side_by_side import SideBySide
from ensemble_repro.spec.labels import mathtext

from .cells import apart_from_error, mean_cells, value_cells, value_text
from .terminal import print_in_parts


class Column(NamedTuple):
    heading: str  # for LaTeX, in the mathtext that figures use
    values: Sequence[Any]
    errors: Sequence[float] | None = None
    errors_heading: str = ""  # in CSV, where the errors have a column of their own


def print_columns(keys: Sequence[Column], others: Sequence[Column], form: str) -> None:
    """Print any table of `eval`. The `keys` are the columns that say what each row is."""
    headings: list[str] = []
    cells: list[Sequence[str]] = []
    for heading, values, errors, errors_heading in *keys, *others:
        headings.append(_escaped(heading, form))
        if errors is None:
            cells.append(value_cells(values, form))
        elif form == "csv":
            headings.append(_escaped(errors_heading, form))
            cells += zip(*map(apart_from_error, values, errors), strict=True)
        else:
            cells.append(mean_cells(values, errors, form))
    rows = list(zip(*cells, strict=True))
    if form == "terminal":
        print_in_parts(headings, rows, len(keys))
    elif form == "csv":
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows([headings, *rows])
        click.echo(text.getvalue(), nl=False)
    else:
        from tabulate import tabulate

        style = "latex_raw" if form == "latex" else "pipe"
        click.echo(tabulate(rows, headings, style, disable_numparse=True, stralign="right"))


def _escaped(heading: str, form: str) -> str:
    """Keep a user's words from acting as LaTeX, as a spreadsheet's formula, or as Markdown."""
    if form == "markdown":
        # Escape its signs, a _ at either end of a word, and a backslash that starts no command.
        return re.sub(r"[|<*`~&\[]|\b_|_\b|\\(?![A-Za-z])", r"\\\g<0>", heading)
    if form == "csv":
        return as_spreadsheet_text(heading)
    return as_latex(heading) if form == "latex" else heading


def print_point(found: SideBySide) -> None:
    """Print one point on the terminal, with a row for each observable."""
    theory = found.shown_theory | found.chosen

    def at_point(values: dict[str, Any]) -> list[Any]:
        return [values[name][0] if name in values else math.nan for name in theory]

    columns = [Column("theory", at_point(theory))]
    if found.exact_mean:
        columns.append(Column(f"exact mean at N = {found.points['N']}", at_point(found.exact_mean)))
    if found.means:
        columns.append(Column("simulation", at_point(found.means), at_point(found.errors)))
    print_columns([Column("observable", list(theory))], columns, "terminal")


def print_sweep(found: SideBySide, form: str) -> None:
    """Print a model's numbers, with a row for each point."""

    def heading(name: str, kind: str = "") -> str:
        is_known = name in found.model.parameters or name in found.model.observables
        if form == "latex" and is_known and found.model.symbol(name):
            name = f"${found.model.symbol(name)}$"
        return ("_" if form == "csv" else " ").join([name, *kind.split()])

    keys = [Column(heading(name), found.points.array(name).tolist()) for name in found.varied]
    columns = []
    for name, values in found.chosen.items():
        words = heading(name.removeprefix(CHOSEN_PREFIX), "chosen") if form == "latex" else name
        columns.append(Column(words, values.tolist()))
    for name, values in found.shown_theory.items():
        columns.append(Column(heading(name), values.tolist()))
        if name in found.exact_mean:
            columns.append(Column(heading(name, "exact mean"), found.exact_mean[name].tolist()))
        if name in found.means:
            numbers = found.means[name].tolist(), found.errors[name].tolist()
            columns.append(Column(heading(name, "simulation"), *numbers, heading(name, "stderr")))
    print_columns(keys, columns, form)


def print_curves(table: CurveTable, form: str) -> None:
    """Print a result, with a row for each point along the axis and a column for each curve."""
    keys = [Column(_name(table, name, form), values) for name, values in table.along.items()]
    columns = []
    for series in table.series:
        heading = _series_heading(table, series, form)
        values, errors = table.numbers(series)
        has_errors = series.source != "theory"
        columns.append(Column(heading, values, errors if has_errors else None, f"{heading} stderr"))
    print_columns(keys, columns, form)


def _name(table: CurveTable, name: str, form: str) -> str:
    """Return a name or, for LaTeX, its symbol."""
    if form != "latex":
        return name
    if name in table.spec.all_observables.names or name in table.spec.model.parameters:
        return wording.symbol(table.spec, name)
    return f"chosen {wording.symbol(table.spec, name.removeprefix(CHOSEN_PREFIX))}"


def _series_heading(table: CurveTable, series: CurveColumn, form: str) -> str:
    """Name a column by its curve and, where that is not enough, its observable and source."""
    spec, curve = table.spec, series.curve
    words = mathtext if form == "latex" else str

    def equation(name: str, values: Sequence[Any]) -> str:
        if form == "latex":
            return wording.equation(spec, name, values, digits=10)
        shown = [value_text(each) or "blank" for each in values[: wording.MOST_VALUES]]
        if len(values) > len(shown):
            shown.append("…")
        return f"{name}={' or '.join(shown)}"

    parts = [equation(name, [value]) for name, value in curve.settings.items()]
    if curve.label:
        parts = [words(curve.label)]
    if not parts or any(other.observable != series.observable for other in table.series):
        parts.insert(0, _name(table, series.observable, form))
    if series.source == "data" and spec.figure.data_label:
        parts.append(words(spec.figure.data_label))
    elif series.source != "theory":
        parts.append(series.source)
    heading = ", ".join(parts)
    own = {name: used for name, used in series.own_values.items() if not all(map(is_blank, used))}
    return f"{heading} at {', '.join(map(equation, own, own.values()))}" if own else heading
