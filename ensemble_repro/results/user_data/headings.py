"""The headings in a data file, such as `# eta = 0.5`, which hold only `name = value` pairs."""

import logging
import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.columns import as_cell, column
from ensemble_repro.kinds.typed import find_name
from ensemble_repro.models import Points
from ensemble_repro.results.cell_text import pairs_in, read_cell
from ensemble_repro.results.text_table import TextTable
from ensemble_repro.results.user_data.data_columns import OTHER_MEANINGS, parameter_reader
from ensemble_repro.spec.points.row_curves import has_value
from ensemble_repro.spec.points.sweeps import curves_of
from ensemble_repro.spec.spec import Spec

# These names number the repeats of one experiment, which do belong on one curve.
REPEATS = r"(?i:seed|run|trial|sample)"
ByLine = Mapping[int, str]  # texts, by their line in the file

log = logging.getLogger(__name__)


def with_headings(table: TextTable, spec: Spec) -> TextTable:
    """Add a column for N, and for each swept parameter, that only the headings give."""
    headings = _headings(table, spec)
    for name in headings.keys() & {"N", *spec.swept}:
        values = _read_values(table, spec, name, headings.pop(name))
        lines = list(values)
        if lines[0] > table.lines[0]:
            raise InputError(
                f"{table.path}:{lines[0]}: gives {name}, but the rows above it have none; "
                "put each such heading above its rows"
            )
        heading_above = np.searchsorted(lines, table.lines) - 1  # for each row
        cells = column(list(values.values()))[heading_above]
        table = replace(table, columns=table.columns | {name: cells})
    _check_other_headings(table, spec, headings)
    return table


def _check_other_headings(table: TextTable, spec: Spec, headings: Mapping[str, ByLine]) -> None:
    """Refuse a heading that contradicts the spec, or that parts two data sets on one curve."""
    rows = Points.of({n: each for n, each in table.columns.items() if n in spec.model.parameters})
    given = spec.given(curves_of(spec)[0])
    for name, texts in headings.items():
        if name in spec.fixed:
            for line, value in _read_values(table, spec, name, texts).items():
                if not has_value(rows.with_columns(**{name: value}), name, given).any():
                    raise InputError(
                        f"{table.path}:{line}: says {name} = {as_cell(value)}, but the spec has "
                        f"{as_cell(given[name])}; change the spec, give {name} a column, or remove "
                        "the heading"
                    )
        elif start := _start_of_second_set(table, spec, rows, texts):
            raise InputError(
                f"{table.path}:{start}: the spec has no {name}, so the rows above and below would "
                "land on one curve; head each set with its parameter, as in # eta = 0.5. If they "
                "belong together, remove the headings"
            )
    prose = {line: text for line, text in table.comments.items() if not pairs_in(text)}
    prose = {line: re.sub(rf"{REPEATS}\W*\d+", "", text) for line, text in prose.items()}
    if start := _start_of_second_set(table, spec, rows, prose):  # other comments get only a warning
        reason = "is no heading such as # eta = 0.5, so the rows above and below share a curve"
        log.warning("%s:%d: %s", table.path, start, reason)


def _headings(table: TextTable, spec: Spec) -> dict[str, dict[int, str]]:
    """Collect the headings of names without a column: {"eta": {3: "0.5"}} for one in line 3."""
    found: dict[str, dict[int, str]] = {}
    for line, comment in table.comments.items():
        for name, text in pairs_in(comment):
            if name not in OTHER_MEANINGS:
                name = find_name(name, tuple(spec.model.parameters)) or name
            if not (name in table.columns or re.fullmatch(REPEATS, name)):
                found.setdefault(name, {})[line] = text
    return found


def _read_values(table: TextTable, spec: Spec, name: str, texts: ByLine) -> dict[int, Any]:
    read, values = parameter_reader(spec, name), {}
    for line, text in texts.items():
        try:
            values[line] = read(read_cell(text))
        except InputError as error:
            raise InputError(f"{table.path}:{line}: {name}: {error.reason}") from None
    return values


def _start_of_second_set(table: TextTable, spec: Spec, rows: Points, texts: ByLine) -> int | None:
    """Return the line of a new heading below which a curve's x starts over, if there is one."""
    if not texts:
        return None
    [x_name], lines = spec.x, np.array([0, *texts])  # 0 is for the rows above every heading
    x = rows.numbers(x_name)
    heading_line = lines[np.searchsorted(lines, table.lines) - 1]  # the last one above each row
    for on_curve, _ in rows.groupby(rows.keys() - {x_name}):
        for before, row in pairwise(on_curve):
            is_new_heading = texts.get(heading_line[row]) != texts.get(heading_line[before])
            if is_new_heading and x[row] <= x[before]:
                return int(heading_line[row])
    return None
