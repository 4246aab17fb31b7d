"""Writing a result's table as CSV, a chunk of rows at a time."""

import re
from collections.abc import Iterator, Mapping
from itertools import chain

import numpy as np
from pydantic_core import to_json

from ensemble_repro.kinds.columns import is_repeated, mapped
from ensemble_repro.kinds.numeric import Array

ROWS_AT_ONCE = 8192
NOT_FINITE = {b"NaN": b"", b"Infinity": b"inf", b"-Infinity": b"-inf"}  # JSON's words, and ours


def csv_chunks(table: Mapping[str, Array]) -> Iterator[bytes]:
    """Yield the bytes of the file: its header, and then its rows."""
    if "label" in table:
        table = {**table, "label": mapped(as_spreadsheet_text, table["label"])}
    yield f"{','.join(table)}\n".encode()
    for start in range(0, len(table["value"]), ROWS_AT_ONCE):
        yield _lines([column[start : start + ROWS_AT_ONCE] for column in table.values()])


def _lines(columns: list[Array]) -> bytes:
    """Write rows by filling a template, such as "theory,eps_g,%b,%b", with the cells that vary."""
    template, varying = [], []
    for column in columns:
        if _is_constant(column):
            template.append(_cells(column[:1])[0].replace(b"%", b"%%"))  # %% is a plain %
        else:
            template.append(b"%b")
            varying.append(_cells(column))
    cells_row_by_row = chain.from_iterable(zip(*varying, strict=True))
    all_templates = (b",".join(template) + b"\n") * len(columns[0])
    return all_templates % tuple(cells_row_by_row)


def as_spreadsheet_text(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula: =A1 becomes '=A1."""
    cell_start = "(^|; *)"  # where the comma is the decimal sign, a semicolon starts a cell too
    formula_start = '("?[-=+@])'
    return re.sub(cell_start + formula_start, r"\1'\2", text)


def _is_constant(column: Array) -> bool:
    if column.dtype == object:
        return is_repeated(column) or column.tolist().count(column[0]) == len(column)
    return bool((column == column[0]).all() or np.isnan(column).all())


def _cells(column: Array) -> list[bytes]:
    """Write a column's cells: text in quotes where needed, 2.0 as 2, and NaN as a blank."""
    values = column.tolist()
    if column.dtype == object:
        quoted = {text: _quoted(text).encode() for text in set(values)}
        return [quoted[text] for text in values]
    # The shortest digits that read back exactly, as `repr` gives, but ten times as fast.
    cells = to_json(values)[1:-1].split(b",")  # from b"[0.5,2.0]"
    has_decimals = column > np.floor(column)
    for row in np.flatnonzero(~has_decimals).tolist():  # whole, infinite or NaN
        cells[row] = NOT_FINITE.get(cells[row], cells[row].removesuffix(b".0"))
    return cells


def _quoted(text: str) -> str:
    needs_quotes = any(character in text for character in ',"\r\n')
    return '"' + text.replace('"', '""') + '"' if needs_quotes else text
