"""What each column of a user's data file means."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from ensemble_repro.errors import suggestion
from ensemble_repro.kinds import formula
from ensemble_repro.results.cell_text import is_number
from ensemble_repro.results.text_table import ColumnError, TextTable
from ensemble_repro.spec.spec import Spec

ROW_NUMBERS = r"|Unnamed: 0|\.\.\.1"  # what pandas and R call a first column of them
REMARKS = "remark", "remarks", "note", "notes", "comment", "comments"
OTHER_MEANINGS = formula.OTHER_MEANINGS | {"n": "a count, where N is the dimension"}


def example_of(spec: Spec) -> str:
    return ",".join([*spec.swept, spec.observables[0]])


def how_to_stack(spec: Spec) -> str:
    along = ",".join([*spec.x, *spec.y])
    others = [name for name in (*spec.curves, *spec.fixed) if name not in spec.x]
    return (
        "stack them one below the other, with a column for the parameter that tells them apart, "
        f"as in {along},{others[0]},{spec.observables[0]}"
    )


def other_ways(spec: Spec) -> str:
    """Say how a file can be read whose column names are refused."""
    return (
        f"You can also name the columns in order, as in --columns _,{example_of(spec)}, where _ "
        "skips one (in a spec or in Python, data_columns). If the file has data sets side by "
        f"side, {how_to_stack(spec)}"
    )


def remark_columns(table: TextTable, spec: Spec, known: Sequence[str]) -> list[str]:
    """Return the columns of remarks, and refuse any other whose name is not a known one."""
    remarks = []
    for place, (typed, name) in enumerate(zip(table.typed, table.names, strict=True)):
        if name in known:
            _refuse_other_meaning(table, typed, name)
            if name in table.names[:place]:
                raise ColumnError(f"has two columns named {name}")
        if name in known or (place == 0 and re.fullmatch(ROW_NUMBERS, name)):
            continue
        has_numbers = any(map(is_number, table.first_cells(place)))
        if not name:
            if has_numbers and table.has_own_header:
                raise ColumnError(f"column {place + 1} has values but no name; name it")
            continue
        may_be_typo = not table.has_own_header or get_close_matches(name, known, cutoff=0.8)
        is_results_label = name == "label" and "source" in table.names
        if not (name in REMARKS or is_results_label) and (has_numbers or may_be_typo):
            hint = suggestion(name[:80], dict.fromkeys(known), spec.model.meanings)
            raise ColumnError(f"the column {name[:80]!r} matches nothing; {hint}")
        remarks.append(name)
    return remarks


def _refuse_other_meaning(table: TextTable, typed: str, name: str) -> None:
    """Refuse a column such as Q, which would be read as q but may well mean something else."""
    if typed.endswith("_0") or (typed == "n" and "runs" in table.names):
        return  # a start is never an overlap, and the count has its own column
    meaning = OTHER_MEANINGS.get(typed.partition("_")[0])
    if meaning and typed[0] != name[0]:
        raise ColumnError(f"the column {typed} could be {meaning}; if it is {name}, call it so")


def value_columns(table: TextTable, spec: Spec) -> list[str]:
    """Return the columns that hold the measured values."""
    for name in spec.x:
        if name not in table.names:
            raise ColumnError(f"needs a column {name}, which is along an axis")
    if {"observable", "value"} <= set(table.names):
        return ["value"]
    # A name that is both, as eta is, is the observable only if a panel shows it.
    shown = set(spec.observables) - set(spec.swept)
    named = [name for name in table.names if name in spec.all_observables.names]
    named = [name for name in named if name in shown or name not in spec.model.parameters]
    if not named or {"observable", "value"} & set(table.names):
        raise ColumnError(f"needs a column named after an observable, as in {example_of(spec)}")
    if len(named) > 1 and "stderr" in table.names:
        raise ColumnError(
            f"stderr could belong to {' or '.join(named)}; keep one, or give each value a row, "
            "with the columns observable, value and stderr"
        )
    return named
