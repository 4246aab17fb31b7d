"""Writing a result's table as CSV, a chunk of rows at a time."""

import csv
import io
import re
from collections.abc import Iterator, Mapping

import numpy as np
from pydantic_core import to_json

from ensemble_repro.kinds.columns import is_repeated
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.results.repeated_columns import mapped

ROWS_AT_ONCE = 8192
NOT_FINITE = {b"NaN": b"", b"Infinity": b"inf", b"-Infinity": b"-inf"}  # JSON's words, and ours


def csv_chunks(table: Mapping[str, Array]) -> Iterator[bytes]:
    """Yield the file's bytes. For speed, rows fill a template such as "theory,eps_g,%b,%b"."""
    if "label" in table:
        table = {**table, "label": mapped(as_spreadsheet_text, table["label"])}
    yield f"{','.join(table)}\n".encode()
    for start in range(0, len(table["value"]), ROWS_AT_ONCE):
        columns = [column[start : start + ROWS_AT_ONCE] for column in table.values()]
        template, varied = [], []
        for column in columns:
            if _is_constant(column):
                template.append(_cells(column[:1])[0].replace(b"%", b"%%"))
            else:
                template.append(b"%b")
                varied.append(_cells(column))
        # Interleave the varied columns a and b as a0, b0, a1, b1, …, the order of the file.
        cells = [b""] * (len(varied) * len(columns[0]))
        for place, each in enumerate(varied):
            cells[place :: len(varied)] = each
        row_template = b",".join(template) + b"\n"
        yield (row_template * len(columns[0])) % tuple(cells)


def as_spreadsheet_text(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula.

    Where the comma is the decimal sign, spreadsheets also start a cell after each semicolon.
    """
    return re.sub(r'(^|; *)(?="?[-=+@])', r"\1'", text)


def _is_constant(column: Array) -> bool:
    if is_repeated(column):
        return True
    if column.dtype == object:
        return bool(column.tolist().count(column[0]) == len(column))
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
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow([text, ""])  # a lone blank would get quotes
    return line.getvalue().removesuffix(",")
