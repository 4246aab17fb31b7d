"""Reading the cells of a user's data file as the values of a spec's parameters."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.columns import cell, column, distinct, is_blank
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.typed import DECIMAL_COMMA, Number, describe
from ensemble_repro.results.text_table import TextTable
from ensemble_repro.spec.spec import Spec
from ensemble_repro.spec.sweeps import curves_of
from ensemble_repro.spec.values import read_without_formulas, several
from ensemble_repro.spec.yaml_text import read_yaml


def parameter_reader(spec: Spec, name: str) -> Callable[[Any], Any]:
    """Make the reader of a parameter's cells, which knows the spec's own values as they are saved.

    So it reads a long list's hash, and a formula that waits for a tuned number.
    """
    own = [spec.given(curve).get(name) for curve in curves_of(spec)]
    saved = {cell(each): each for each in (*own, *several(spec.swept.get(name)))}

    def read(value: Any) -> Any:
        if is_blank(value):
            return value
        if isinstance(value, str):
            if value in saved:
                return saved[value]
            if re.fullmatch(r"[-+\d., ]+", value):
                raise InputError(f"{describe(value)} is not a number; {DECIMAL_COMMA}")
            if value.startswith(("[", "{")):
                value = read_yaml(value, name)[0]
        return read_without_formulas(spec.model, spec.model.parameters[name], value)

    return read


def read_cells(
    table: TextTable,
    name: str,
    cells: Array,
    read: Callable[[Any], Any],
    number: Number | None = None,
) -> Array:
    """Read a column's cells, and name the line of one that is refused.

    If all are blank or of the kind `number`, they need no reading one by one.
    """
    if number and cells.dtype != object and (number.allows(cells) | np.isnan(cells)).all():
        return cells
    values, which = distinct(cells)
    found = []
    for place, value in enumerate(values.tolist()):
        try:
            found.append(read(value))
        except InputError as error:
            raise table.error(int(np.argmax(which == place)), name, error.reason) from None
    return column(found)[which]
