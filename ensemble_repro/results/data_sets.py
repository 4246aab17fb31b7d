"""Several data sets in one file, each under a heading such as `# eta = 0.5`."""

import logging
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.columns import FILE_PRECISION, cell
from ensemble_repro.kinds.columns import column as column_of
from ensemble_repro.kinds.formula import Formula
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.typed import spell
from ensemble_repro.results.cell_text import read_cell
from ensemble_repro.results.data_columns import OTHER_MEANINGS, how_to_stack
from ensemble_repro.results.text_table import TextTable
from ensemble_repro.spec.spec import Spec
from ensemble_repro.spec.sweeps import theory_points

# A name and its value, as in "eta = 0.5", "eta: 0,5" or "R_B = [0.6, 0.8]".
SETTING = re.compile(r'([^\W\d]\w*)\s*[=:]\s*(\[.*?\]|[^\s,;")]+(?:,\d+(?![\d.]))?)')
BARE_SETTING = re.compile(r"^(\w+) +([-\d.]\S*)$")  # as in "eta 0.5"
# Headings that differ only in this are over repeats of one experiment.
REPEAT = re.compile(r"(?i)\b(seed|run|trial|sample)\W*\d+")

log = logging.getLogger(__name__)


def columns_from_headings(table: TextTable, spec: Spec) -> dict[str, Array]:
    """Return a column for each parameter that has none, and that headings tell the rows apart by.

    A setting that the whole file shares counts only if it picks one of the spec's curves.
    """
    settings: dict[str, dict[int, Any]] = {}
    for line, words in table.comments.items():
        for typed, text in SETTING.findall(BARE_SETTING.sub(r"\1=\2", words)):
            name = None if typed in OTHER_MEANINGS else spell(typed, tuple(spec.model.parameters))
            if name and name not in table.names:
                settings.setdefault(name, {})[line] = read_cell(text)
    columns = {}
    for name, by_line in settings.items():
        lines, values = list(by_line), list(by_line.values())
        if len(set(values)) == 1 and name not in spec.curves:
            _warn_unless_as_in_spec(f"{table.path}:{lines[0]}", name, values[0], spec)
        elif lines[0] > table.lines[0]:
            raise InputError(
                f"{table.path}:{lines[0]}: gives {name}, but the rows above it have none; "
                "put each such heading above its rows"
            )
        else:
            columns[name] = column_of(values)[np.searchsorted(lines, table.lines) - 1]
    return columns


def _warn_unless_as_in_spec(place: str, name: str, value: Any, spec: Spec) -> None:
    """Warn only, since another program may mean something else by a name such as dt."""
    typed = spec.fixed.get(name)
    if spec.model.is_simulated_size(name):
        return
    if not (isinstance(value, float) and isinstance(typed, int | float | Formula)):
        return
    if isinstance(typed, Formula) and not typed.kind:  # a rule, which stands for no number
        return
    due = (points.array(name).astype(float) for points in theory_points(spec) if name in points)
    if not any(np.isclose(each, value, rtol=FILE_PRECISION, atol=0).any() for each in due):
        message = "%s: says %s = %g, but the rows are taken at the spec's %s; if it is meant, %s"
        mend = f"give it a column, or add --set {name}=…"
        log.warning(message, place, name, value, cell(typed), mend)


def refuse_mixed_sets(
    table: TextTable, spec: Spec, columns: Mapping[str, Array], remarks: Sequence[str]
) -> None:
    """Refuse data sets that only words tell apart, since they would all land on one curve."""
    [along] = spec.x
    others = [name for name in columns if name in (*spec.model.parameters, "observable")]
    others.remove(along)
    cells = [list(map(str, columns[name].tolist())) for name in others]
    curves = list(zip(*cells, strict=True)) if cells else [()] * len(table.lines)
    places = columns[along].tolist()
    if clash := _overlapping_headings(table, curves, places):
        raise InputError(
            f"{table.path}: the rows under {clash[0][:60]!r} and under {clash[1][:60]!r} would "
            f"land on one curve; head each with its parameter, as in # eta = 0.5, or "
            f"{how_to_stack(spec)}. If they belong together, remove the headings"
        )
    for name in remarks:
        seen: dict[Any, Any] = {}
        for curve, place, remark in zip(curves, places, columns[name].tolist(), strict=True):
            if isinstance(remark, str) and seen.setdefault((curve, place), remark) != remark:
                raise InputError(
                    f"{table.path}: the column {name[:80]!r} is no parameter, but it alone tells "
                    f"apart the rows at {along}={place}; name it, or skip it, with --columns"
                )


def _overlapping_headings(
    table: TextTable, curves: Sequence[Any], places: Sequence[Any]
) -> tuple[str, str] | None:
    """Return two headings whose rows cover the same stretch of one curve, if there are any."""
    headings: dict[int, list[str]] = {}  # by the row that they stand above
    for line, words in table.comments.items():
        headings.setdefault(int(np.searchsorted(table.lines, line)), []).append(words)
    starts = [row for row in headings if row < len(places)]
    covered: dict[Any, tuple[float, float, list[str]]] = {}
    for start, end in zip(starts, [*starts[1:], len(places)], strict=False):
        stretches: dict[Any, list[float]] = {}
        for curve, place in zip(curves[start:end], places[start:end], strict=True):
            if isinstance(place, float):
                stretches.setdefault(curve, []).append(place)
        for curve, own in stretches.items():
            least, most, earlier = covered.get(curve, (math.inf, -math.inf, []))
            said = {REPEAT.sub("", words) for words in earlier}
            new = [words for words in headings[start] if REPEAT.sub("", words) not in said]
            if new and min(own) <= most and max(own) >= least:
                return earlier[-1], new[0]
            covered[curve] = min(least, *own), max(most, *own), headings[start]
    return None
