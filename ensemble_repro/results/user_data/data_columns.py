"""What each column of a user's data file means, and reading its cells."""

import re
from collections.abc import Callable, Collection
from difflib import get_close_matches
from typing import Any

from ensemble_repro.errors import InputError, suggestion
from ensemble_repro.kinds import formula
from ensemble_repro.kinds.columns import as_cell, distinct, is_blank
from ensemble_repro.kinds.typed import DECIMAL_COMMA, describe
from ensemble_repro.results.cell_text import is_number
from ensemble_repro.results.result import optional_names
from ensemble_repro.results.table_header import ColumnError
from ensemble_repro.results.text_table import TextTable
from ensemble_repro.spec.points.sweeps import curves_of
from ensemble_repro.spec.spec import Spec
from ensemble_repro.spec.values import as_tuple, read_without_formulas
from ensemble_repro.spec.yaml_text import read_yaml

OTHER_MEANINGS = formula.OTHER_MEANINGS | {"n": "a count, where N is the dimension"}


def check_names(table: TextTable, spec: Spec, known: Collection[str], user_named: bool) -> None:
    """Refuse an unknown column, unless it holds only words and the user has not named it."""
    for name, typed in table.typed.items():
        if name in known:
            # Letter case is ignored, but Q may not mean q, nor n mean N. Q_0 is clearly q_0,
            # and n is clearly N if the runs have a column of their own.
            is_clear = typed.endswith("_0") or (typed == "n" and "runs" in table.columns)
            other_meaning = OTHER_MEANINGS.get(typed.partition("_")[0])
            if other_meaning and typed[0] != name[0] and not is_clear:
                raise ColumnError(
                    f"the column {typed} could be {other_meaning}; if it is {name}, call it so"
                )
            continue
        has_numbers = any(is_number(str(each)) for each in distinct(table.columns[name])[0])
        if has_numbers or user_named or get_close_matches(name, known, cutoff=0.8):
            offered = [each for each in known if each not in optional_names(spec.model)]
            hint = suggestion(name[:80], offered, spec.model.meanings)
            raise ColumnError(f"the column {name[:80]!r} matches nothing; {hint}")


def value_columns(table: TextTable, spec: Spec) -> list[str]:
    """Return the columns that hold the measured values."""
    if {"observable", "value"} <= table.columns.keys():
        return ["value"]
    observables = [name for name in table.columns if name in spec.all_observables.names]
    named = [name for name in observables if name not in spec.model.parameters]
    if not named:  # only then may a parameter that has a panel, such as eta, be what is measured
        named = [n for n in observables if n in spec.observables and n not in spec.swept]
    if not named or {"observable", "value"} & table.columns.keys():
        raise ColumnError(f"needs a column named after an observable, as {spec.observables[0]}")
    if len(named) > 1 and "stderr" in table.columns:
        raise ColumnError(
            f"stderr could belong to {' or '.join(named)}; keep one, or give each value a row, "
            "with the columns observable, value and stderr"
        )
    return named


def parameter_reader(spec: Spec, name: str) -> Callable[[Any], Any]:
    """Return a function that turns a cell of this parameter's column into the parameter's value.

    A cell that spells one of the spec's values, such as "list of 50 (1a2b3c4d)", gives that value.
    """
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
