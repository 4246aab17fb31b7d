"""Reading a user's own points, from another simulator or off a printed figure.

A parameter comes from its column, or else from a "heading" above the rows, such as `# eta = 0.5`,
or else from the spec (the experiment's settings). The file may also be a result that repro saved.
"""

import logging
import re
from bisect import bisect
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from ensemble_repro.errors import InputError, suggestion
from ensemble_repro.kinds import formula, limits
from ensemble_repro.kinds.columns import as_cell, column, distinct, is_blank, object_array
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.typed import DECIMAL_COMMA, Number, Word, describe, find_name
from ensemble_repro.models import Points
from ensemble_repro.results.atomic_writes import is_same_file
from ensemble_repro.results.result import DIVERGED, SOURCES, chosen_names
from ensemble_repro.results.table_syntax import ColumnError, is_number, pairs_in, read_cell
from ensemble_repro.results.text_table import TextTable, read_text_table
from ensemble_repro.spec.points import row_curves
from ensemble_repro.spec.points.row_curves import blank_rows, has_value
from ensemble_repro.spec.points.sweeps import curves_of
from ensemble_repro.spec.schema import RUN_COUNT
from ensemble_repro.spec.spec import Spec
from ensemble_repro.spec.values import as_tuple, read_without_formulas
from ensemble_repro.spec.yaml_text import read_yaml

STATISTICS = {"stderr": Number(least=0), "runs": RUN_COUNT}
OTHER_MEANINGS = formula.OTHER_MEANINGS | {"n": "a count, where N is the dimension"}
# These names number the repeats of one experiment, which do belong on one curve.
REPEATS = r"(?i:seed|run|trial|sample)"
ByLine = Mapping[int, str]  # texts, by their line in the file

log = logging.getLogger(__name__)


def own_points(spec: Spec) -> list[Points]:
    """Read the user's data. Parameters that it omits keep their values from before any --set."""
    if not spec.data:
        return []
    before_set = spec.data_spec or spec  # `data_spec` is None if --set has changed nothing
    table = read_data(spec.data, before_set, spec.data_columns)
    try:
        found = row_curves.data_points(table, before_set)  # grouped by curve and observable
        if spec.data_spec:  # --set may have changed the curves, so match the points to them again
            found = [part for points in found for part in row_curves.moved_to_curves(spec, points)]
        spec.all_observables.validate(names=(), tables=found)  # checks only their parameters
        return found
    except InputError as error:
        raise InputError(f"{spec.data}: {error}") from None


def read_data(path: Path, spec: Spec, names: Sequence[str] = ()) -> dict[str, Array]:
    """Read a row for each value: `observable`, `value`, and the other columns that the file fills.

    Any `names` take the place of the file's header. A blank is NaN. A parameter's column holds
    objects if it has any word or list.
    """
    try:
        table = _with_a_row_for_each_value(_read_table(path, spec, names), spec)
    except ColumnError as error:
        example = ",".join([*spec.swept, spec.observables[0]])
        raise InputError(
            f"{path}: {error.reason}\nYou can name the columns in order, as in --columns "
            f"_,{example}, where _ skips one (in a spec or in Python, data_columns). If the file "
            "has data sets side by side, stack them, with a column for the parameter that differs"
        ) from None
    limits.require(len(table.lines), limits.DATA_ROWS, f"rows in {path}", "use fewer")
    wanted = "observable", "value", *STATISTICS, *spec.model.parameters
    if spec.labels and "source" not in table.columns:  # a result's rows have all their parameters
        wanted += ("label",)
    found = {name: _checked(table, spec, name) for name in table.columns if name in wanted}
    return {name: cells for name, cells in found.items() if not blank_rows(cells).all()}


def _read_table(path: Path, spec: Spec, names: Sequence[str]) -> TextTable:
    """Read a data file, or a result's CSV file, with columns for what its headings give."""
    known = [*spec.model.parameters, *spec.all_observables.names, *STATISTICS]
    known += ["source", "observable", "value", DIVERGED] + (["label"] if spec.labels else [])
    # A result that is run again has its data in its own table, under our names.
    is_rerun = is_same_file(path.with_suffix(".json"), spec.origin.file)
    names = [] if is_rerun else ["" if name == "_" else name for name in names]
    table = read_text_table(path, known, names)
    is_result = "source" in table.columns
    if is_result:
        known += [*chosen_names(spec.model), "label"]
    _check_names(table, spec, known, user_named=bool(names))
    if is_result:
        return table.take(_rows_to_use(table, is_rerun))
    table = _with_headings(table, spec)
    _warn_of_prose_between_sets(table, spec)
    for name in table.columns.keys() - known:
        _refuse_hidden_parameter(table, spec, name)
    return table


def _rows_to_use(table: TextTable, is_rerun: bool) -> Array:
    """Pick a saved result's rows of data, or else (unless it is rerun) of simulation or theory."""
    sources = table.read("source", Word(SOURCES).read)
    for source in ["data"] if is_rerun else ["data", "simulation", "theory"]:
        if len(rows := np.flatnonzero(sources == source)):
            return rows
    raise InputError(f"{table.path}: has lost its rows of data; give them again with --data")


def _check_names(table: TextTable, spec: Spec, known: Collection[str], user_named: bool) -> None:
    """Refuse an unknown column, unless it holds only words and the user has not named it."""
    for name, typed in table.typed.items():
        # Letter case is ignored, but Q or Q_B often means something other than q or q_B.
        meaning = OTHER_MEANINGS.get(typed.split("_")[0])
        # Q_0 can only mean q_0, and n must mean N if the number of runs has its own column.
        is_clear = typed.endswith("_0") or (typed == "n" and "runs" in table.columns)
        if name in known:
            if meaning and typed[0] != name[0] and not is_clear:
                raise ColumnError(f"column {typed} could be {meaning}; if it is {name}, call it so")
            continue
        has_numbers = any(is_number(str(each)) for each in distinct(table.columns[name])[0])
        if has_numbers or user_named or get_close_matches(name, known, cutoff=0.8):
            hint = suggestion(name[:80], known, spec.model.meanings)
            raise ColumnError(f"the column {name[:80]!r} matches nothing; {hint}")


def _refuse_hidden_parameter(table: TextTable, spec: Spec, name: str) -> None:
    """Refuse an unknown column, such as "method", if some rows differ in it but in no parameter."""
    rows = Points.of(table.columns).take(~blank_rows(table.columns[name]))
    identifying = {"observable", "label", *spec.model.parameters} - {name}
    identifying -= set(_value_columns(table, spec))
    if rows.count_distinct([*identifying, name]) > rows.count_distinct(identifying):
        raise ColumnError(f"the column {name[:80]!r} is no parameter, but alone tells rows apart")


def _with_a_row_for_each_value(table: TextTable, spec: Spec) -> TextTable:
    """Stack columns such as eps_g and R into `observable` and `value`, without the blanks."""
    for name in *spec.x, *spec.y:
        if name not in table.columns:
            raise ColumnError(f"needs a column {name}, which is along an axis")
    names = _value_columns(table, spec)
    values = np.array([table.numbers(name) for name in names])  # [observable, row]
    which, rows = np.nonzero(~np.isnan(values))  # the two indices of each filled cell
    if not len(rows):
        raise InputError(f"{table.path}: has no number under {' or '.join(names)}")
    table = table.take(rows)
    stacked = {"observable": object_array(names)[which], "value": values[which, rows]}
    others = {name: cells for name, cells in table.columns.items() if name not in names}
    return replace(table, columns=stacked | others)  # a file's own `observable` column wins


def _value_columns(table: TextTable, spec: Spec) -> list[str]:
    """Return the columns that hold the measured values: `value`, or those named as observables."""
    if "observable" in table.columns and "value" in table.columns:
        return ["value"]
    candidates = [name for name in table.columns if name in spec.all_observables.names]
    measured = [name for name in candidates if name not in spec.model.parameters]
    if not measured:  # only then may it be a parameter that the figure shows, such as a tuned eta
        measured = [n for n in candidates if n in spec.observables and n not in spec.swept]
    if not measured or "observable" in table.columns or "value" in table.columns:
        raise ColumnError(f"needs a column named after an observable, as {spec.observables[0]}")
    if len(measured) > 1 and "stderr" in table.columns:
        fix = "keep one, or give each value a row, with the columns observable, value and stderr"
        raise ColumnError(f"stderr could belong to {' or '.join(measured)}; {fix}")
    return measured


def _checked(table: TextTable, spec: Spec, name: str) -> Array:
    """Return a column's values, and refuse any that are invalid for its name, such as K = −1."""
    cells = table.columns[name]
    if name == "value":
        return cells
    if name == "label":
        return table.read(name, lambda typed: "" if is_blank(typed) else spec.label_named(typed))
    if name == "observable":  # an exact name is kept; otherwise letter case is ignored
        word = spec.all_observables.word
        return table.read(name, lambda typed: typed if typed in word.choices else word.read(typed))
    if name in (*spec.x, *spec.y, *spec.crossed) and (is_empty := blank_rows(cells)).any():
        raise table.error(is_empty.argmax(), name, "is blank; give it, or remove the row")
    bounds = STATISTICS.get(name) or spec.model.parameters[name].number  # the allowed range
    if bounds and cells.dtype != object and (bounds.allows(cells) | np.isnan(cells)).all():
        return cells  # the usual case, in which they need no reading one by one
    if name in STATISTICS:
        table.numbers(name)  # which refuses any text
        return table.read(name, lambda x: x if is_blank(x) else STATISTICS[name].read(x))
    return table.read(name, _parameter_reader(spec, name))


def _parameter_reader(spec: Spec, name: str) -> Callable[[Any], Any]:
    """Return a function that turns a cell of this parameter's column into its value."""
    # Find the spec's values by their text, since a long list is saved as "list of 50 (1a2b3c4d)".
    on_curves = [spec.given(curve).get(name) for curve in curves_of(spec)]
    by_text = {as_cell(each): each for each in (*on_curves, *as_tuple(spec.swept.get(name)))}

    def read(value: Any) -> Any:
        if is_blank(value):
            return value
        if isinstance(value, str):
            if value in by_text:
                return by_text[value]
            if re.fullmatch(r"[-+\d., ]+", value):
                raise InputError(f"{describe(value)} is not a number; {DECIMAL_COMMA}")
            if value.startswith(("[", "{")):
                value = read_yaml(value, name)[0]
        return read_without_formulas(spec.model, spec.model.parameters[name], value)

    return read


def _with_headings(table: TextTable, spec: Spec) -> TextTable:
    """Turn headings into columns if they give N or a parameter that varies. Check the others."""
    headings = _headings(table, spec)
    new_columns = [name for name in headings if name == "N" or name in spec.swept]
    for name in new_columns:
        value_at = _read_values(table, spec, name, headings[name])
        if min(value_at) > table.lines[0]:
            reason = f"gives {name}, but the rows above it have none; put headings above their rows"
            raise InputError(f"{table.path}:{min(value_at)}: {reason}")
        cells = column([value_at[line] for line in _lines_above(table, value_at)])
        table = replace(table, columns=table.columns | {name: cells})
    for name in sorted(headings.keys() - new_columns):
        _check_other_heading(table, spec, name, headings[name])
    return table


def _warn_of_prose_between_sets(table: TextTable, spec: Spec) -> None:
    """Warn if a free-text comment, other than "seed 2" or so, parts two data sets on one curve."""
    prose = {line: text for line, text in table.comments.items() if not pairs_in(text)}
    prose = {line: re.sub(rf"{REPEATS}\W*\d+", "", text) for line, text in prose.items()}
    if start := _start_of_second_set(table, spec, prose):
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
    """Read the headings' texts for one parameter as its values, by line."""
    read, values = _parameter_reader(spec, name), {}
    for line, text in texts.items():
        try:
            values[line] = read(read_cell(text))
        except InputError as error:
            raise InputError(f"{table.path}:{line}: {name}: {error.reason}") from None
    return values


def _check_other_heading(table: TextTable, spec: Spec, name: str, texts: ByLine) -> None:
    """Refuse a heading that contradicts the spec, or separates data sets by an unknown name."""
    if name in spec.fixed:
        given = spec.given(curves_of(spec)[0])
        for line, value in _read_values(table, spec, name, texts).items():
            # The spec's value may be a formula of the other columns, so compare it at the rows.
            if not has_value(Points.of({**table.columns, name: value}), name, given).any():
                reason = f"says {name} = {as_cell(value)}, but the spec has {as_cell(given[name])}"
                fix = f"change the spec, give {name} a column, or remove the heading"
                raise InputError(f"{table.path}:{line}: {reason}; {fix}")
    elif start := _start_of_second_set(table, spec, texts):
        reason = f"the spec has no {name}, so the rows above and below would land on one curve"
        fix = "head each set with its parameter, as in # eta = 0.5, or else remove the headings"
        raise InputError(f"{table.path}:{start}: {reason}; {fix}")


def _lines_above(table: TextTable, lines: Collection[int]) -> list[int]:
    """Return, for each row, the nearest of these lines above it, or 0 if there is none."""
    starts = [0, *lines]
    return [starts[bisect(starts, line) - 1] for line in table.lines.tolist()]


def _start_of_second_set(table: TextTable, spec: Spec, texts: ByLine) -> int | None:
    """Return the line of a comment in `texts` below which a curve's x starts over, or None."""
    [x_name] = spec.x
    rows = Points.of(table.columns)
    x = rows.numbers(x_name)
    heading_lines = _lines_above(table, texts)
    for rows_of_curve, _ in rows.groupby({"label", *spec.model.parameters} - {x_name}):
        for before, row in pairwise(rows_of_curve):
            is_new_heading = texts.get(heading_lines[row]) != texts.get(heading_lines[before])
            if is_new_heading and x[row] <= x[before]:
                return heading_lines[row]
    return None
