"""The headings in a data file, such as `# eta = 0.5`, which hold only `name = value` pairs."""

import logging
import re
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.columns import cell, column
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.typed import spell
from ensemble_repro.models import Points
from ensemble_repro.results.cell_text import pairs_in, read_cell
from ensemble_repro.results.data_cells import parameter_reader
from ensemble_repro.results.data_columns import OTHER_MEANINGS, how_to_stack
from ensemble_repro.results.text_table import TextTable
from ensemble_repro.spec.row_curves import has_value
from ensemble_repro.spec.spec import Spec
from ensemble_repro.spec.sweeps import curves_of

# These names number the repeats of one experiment, which do belong on one curve.
REPEATS = r"(?i:seed|run|trial|sample)"

log = logging.getLogger(__name__)


def with_headings(table: TextTable, spec: Spec, columns: Mapping[str, Array]) -> dict[str, Array]:
    """Add a column for N, and for each swept parameter, that only the headings give.

    A heading that contradicts a value which the spec fixes is refused. Prose gives nothing.
    """
    found, others = dict(columns), {}
    for name, by_line in _headings(table, spec).items():
        if name in columns or re.fullmatch(REPEATS, name):
            continue
        if name == "N" or name in spec.swept:
            found[name] = _column_below(table, name, _values(table, spec, name, by_line))
        else:
            others[name] = by_line
    rows = Points.of({name: found[name] for name in found if name in spec.model.parameters})
    for name, by_line in others.items():
        if name in spec.fixed:
            _refuse_contradiction(table, spec, rows, name, _values(table, spec, name, by_line))
        elif line := _second_set(table, spec, rows, by_line):
            raise InputError(
                f"{table.path}:{line}: the spec has no {name}, so the rows above and below would "
                f"land on one curve; head each set with its parameter, as in # eta = 0.5, or "
                f"{how_to_stack(spec)}. If they belong together, remove the headings"
            )
    prose = {line: text for line, text in table.comments.items() if not pairs_in(text)}
    prose = {line: re.sub(rf"{REPEATS}\W*\d+", "", text) for line, text in prose.items()}
    if line := _second_set(table, spec, rows, prose):
        reason = "is no heading such as # eta = 0.5, so the rows above and below share a curve"
        log.warning("%s:%d: %s", table.path, line, reason)
    return found


def _headings(table: TextTable, spec: Spec) -> dict[str, dict[int, str]]:
    """Collect the values that headings give each name, by line."""
    found: dict[str, dict[int, str]] = {}
    for line, comment in table.comments.items():
        for typed, text in pairs_in(comment):
            name = None if typed in OTHER_MEANINGS else spell(typed, tuple(spec.model.parameters))
            found.setdefault(name or typed, {})[line] = text
    return found


def _values(table: TextTable, spec: Spec, name: str, texts: Mapping[int, str]) -> dict[int, Any]:
    read, values = parameter_reader(spec, name), {}
    for line, text in texts.items():
        try:
            values[line] = read(read_cell(text))
        except InputError as error:
            raise InputError(f"{table.path}:{line}: {name}: {error.reason}") from None
    return values


def _column_below(table: TextTable, name: str, by_line: Mapping[int, Any]) -> Array:
    """Give each row the value of the nearest heading above it."""
    lines = list(by_line)
    if lines[0] > table.lines[0]:
        raise InputError(
            f"{table.path}:{lines[0]}: gives {name}, but the rows above it have none; "
            "put each such heading above its rows"
        )
    return column(list(by_line.values()))[np.searchsorted(lines, table.lines) - 1]


def _refuse_contradiction(
    table: TextTable, spec: Spec, rows: Points, name: str, by_line: Mapping[int, Any]
) -> None:
    given = spec.given(curves_of(spec)[0])
    for line, value in by_line.items():
        if not has_value(rows.with_columns(**{name: value}), name, given).any():
            raise InputError(
                f"{table.path}:{line}: says {name} = {cell(value)}, but the spec has "
                f"{cell(given[name])}; change the spec, give {name} a column, or remove the heading"
            )


def _second_set(table: TextTable, spec: Spec, rows: Points, texts: Mapping[int, str]) -> int | None:
    """Return the line of a new text below which a curve's rows start again along x, if any."""
    if not texts:
        return None
    [along], lines = spec.x, [0, *texts]
    x, above = rows.numbers(along), np.array(lines)[np.searchsorted(lines, table.lines) - 1]
    for on_curve, _ in rows.groupby(rows.keys() - {along}):
        for before, row in pairwise(on_curve):
            if x[row] <= x[before] and texts.get(above[row]) != texts.get(above[before]):
                return int(above[row])
    return None
