"""The columns of a table in a text file, as simulators, spreadsheets and digitisers save it."""

import csv
import io
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.columns import column, concatenated, distinct, taken
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.typed import DECIMAL_COMMA, describe
from ensemble_repro.results import table_syntax
from ensemble_repro.results.table_syntax import ColumnError, find_header, given_header, usual_name
from ensemble_repro.spec.record import record_at, renamed

LINES_FOR_HEADER, LINES_AT_ONCE = 1000, 1024
REMARKS = "remark", "remarks", "note", "notes", "comment", "comments"
ROW_NUMBERS = "", "Unnamed: 0", "...1"  # what pandas and R call a first column of them


@dataclass(frozen=True)
class TextTable:
    path: Path
    columns: dict[str, Array]  # floats, with NaN for a blank, or objects if there is any text
    lines: Array  # where each row is in the file
    typed: dict[str, str]  # each column's name as it was written
    comments: dict[int, str]  # the titles and comments, by line

    def take(self, rows: Array) -> "TextTable":
        return replace(self, columns=taken(self.columns, rows), lines=self.lines[rows])

    def error(self, row: int | np.integer, name: str, reason: str) -> InputError:
        return InputError(f"{self.path}:{self.lines[row]}: column {name}: {reason}")

    def numbers(self, name: str) -> Array:
        """Return a column as floats, and refuse any text in it."""
        cells = self.columns[name]
        return self.read(name, _number) if cells.dtype == object else cells

    def read(self, name: str, read_value: Callable[[Any], Any]) -> Array:
        """Apply `read_value` once to each distinct value of a column. Errors name the line."""
        values, index_of_row = distinct(self.columns[name])
        found = []
        for index, value in enumerate(values.tolist()):
            try:
                found.append(read_value(value))
            except InputError as error:
                raise self.error(np.argmax(index_of_row == index), name, error.reason) from None
        return column(found)[index_of_row]


def read_text_table(path: Path, known: Collection[str], names: Sequence[str] = ()) -> TextTable:
    """Read every column but remarks and row numbers. The `known` names show where the header is.

    Any `names` take the place of the header, with "" for a column to skip.
    """
    try:
        with path.open("rb") as file:
            encoding = json.detect_encoding(file.peek(4))  # by its byte-order mark, else UTF-8
            lines: Iterator[str] = io.TextIOWrapper(file, encoding, "replace")
            if (record := record_at(path.with_suffix(".json"))) and record.new_names:
                lines = (renamed(line, record.new_names) for line in lines)  # an older result
            head = list(islice(lines, LINES_FOR_HEADER))
            if any("\0" in line for line in head):
                raise InputError(f"{path}: is not a text file; save it as CSV")
            return _Reader(path, head, known, names).table(chain(head, lines))
    except ColumnError as error:
        raise ColumnError(error.reason, str(path)) from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from None
    except csv.Error as error:
        raise InputError(f"{path}: is not a table ({error}); save it as CSV") from None


class _Reader:
    """Finds a file's layout from its first lines (`head`) and the `known` column names."""

    def __init__(self, path: Path, head: list[str], known: Collection[str], names: Sequence[str]):
        self.path = path
        self.all_names = (*known, *REMARKS)  # remarks are columns such as "note", which are skipped
        self.are_names_given = bool(names)  # by the user, in place of the file's header
        self.header = given_header(head, names) if names else find_header(head, self.all_names)
        self.above_rows = head[: self.header.line]
        self.positions = self._positions_to_read(known)
        needed = [position for name, position in self.positions.items() if name in known]
        self.least_cells = max(needed, default=0) + 1  # a row must reach the last known column
        # The first rows' known columns show how the file writes its numbers.
        lines = table_syntax.rows_among(head[self.header.line :])
        rows = table_syntax.split(lines, self.header.delimiter)
        cells = [row[n].strip() for row in rows for n in needed if n < len(row)]
        self.has_decimal_commas = any(map(table_syntax.has_decimal_comma, cells))
        self.has_only_integers = bool(re.fullmatch(r"[-\d]*", "".join(cells)))

    def _positions_to_read(self, known: Collection[str]) -> dict[str, int]:
        """Map names to positions, as {"t": 0, "eps_g": 1}. Skip row numbers and remark columns."""
        positions: dict[str, int] = {}
        for position, typed in enumerate(self.header.typed):
            if (position == 0 and typed in ROW_NUMBERS) or (self.are_names_given and not typed):
                continue
            name = usual_name(typed or f"unnamed {position + 1}", self.all_names)
            if name in positions:
                reason = f"has two columns named {name[:80]}"
                raise ColumnError(f"{reason}; keep one, or rename {typed[:80]}")
            if name in known or name not in REMARKS:
                positions[name] = position
        return positions

    def table(self, file: Iterable[str]) -> TextTable:
        """Read the rows, a chunk at a time, so that a large file is never held as text."""
        parts: dict[str, list[Array]] = {name: [] for name in self.positions}
        comments: dict[int, str] = {}
        lines: list[int] = []
        rows = self._rows(self._bare_lines(file, comments))
        while chunk := dict(islice(rows, LINES_AT_ONCE)):
            lines += chunk.keys()
            if "source" not in self.positions:  # only a user's data have a limit
                what = f"or more rows in {self.path}"
                limits.require(len(lines), limits.DATA_ROWS, what, "use fewer")
            cells_by_column = list(zip(*chunk.values(), strict=True))
            for name, position in self.positions.items():
                parts[name].append(_read_column(cells_by_column[position], self.has_decimal_commas))
        if not lines:
            raise InputError(f"{self.path}: has no rows under its column names")
        columns = {name: concatenated(parts.pop(name)) for name in self.positions}
        typed = {name: self.header.typed[position] for name, position in self.positions.items()}
        return TextTable(self.path, columns, np.array(lines), typed, comments)

    def _bare_lines(self, file: Iterable[str], comments: dict[int, str]) -> Iterator[str]:
        """Yield each row without its comment, and "" for other lines. Fill in `comments`."""
        for number, line in enumerate(file, 1):
            if number <= self.header.line:
                if number < self.header.line or self.are_names_given:  # a title, not the header
                    comments[number] = line
                yield ""
            elif table_syntax.PLAIN_ROW.match(line):  # most lines, which need no other test
                yield line
            elif not line.strip('\t;|, "\n') or self._is_repeated_header(number, line):
                yield ""
            elif table_syntax.is_comment(line):
                comments[number] = line
                yield ""
            else:  # cut off a comment, unless that cuts off cells: then its # was part of a label
                bare = table_syntax.before_comment(line)
                cells = table_syntax.cells_of(bare, self.header.delimiter)
                yield bare if len(cells) >= self.least_cells else line

    def _is_repeated_header(self, number: int, line: str) -> bool:
        """Tell whether a line repeats the header or a title. Refuse a header of other columns."""
        if line in self.above_rows and not table_syntax.is_comment(line):
            return True
        names = table_syntax.column_names_in(line, self.all_names)
        if names == [usual_name(typed, self.all_names) for typed in self.header.typed if typed]:
            return True
        if not self.are_names_given and len(names) > 1 and set(names) <= set(self.all_names):
            reason = "starts a table with other columns; join the two"
            raise InputError(f"{self.path}:{number}: {reason}")
        return False

    def _rows(self, lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
        """Yield each row's line number and its cells, one for each name in the header."""
        width, delimiter = len(self.header.typed), self.header.delimiter
        reader, first_line = table_syntax.split(lines, delimiter), 1
        for row in reader:
            if reader.line_num > first_line:  # a cell in quotes spans lines, as a remark may
                long_cells = [text for text in row if "\n" in text]
                if any(text.count(delimiter) + 1 >= self.least_cells for text in long_cells):
                    reason = 'opens a quote (") and does not close it'  # so it has swallowed a row
                    raise InputError(f"{self.path}:{first_line}: {reason}")
            if len(row) == width:
                yield first_line, row
            elif row:
                self._check_length(first_line, row)
                yield first_line, (row + [""] * width)[:width]
            first_line = reader.line_num + 1

    def _check_length(self, line: int, row: Sequence[str]) -> None:
        """Refuse a row that is too short, or that has unexplained cells beyond the last column."""
        width = len(self.header.typed)
        problem = f"{self.path}:{line}: has {len(row)} cells under {width} columns"
        if len(row) < self.least_cells:
            raise InputError(f"{problem}; it may be cut short; if it is no row, put # before it")
        # Extra cells are fine if --columns named only the first few, or if free text ends the row.
        may_have_more = self.are_names_given or self.least_cells < width
        may_be_decimals = self.header.delimiter == "," and self.has_only_integers  # 1,5 for 1.5
        if "".join(row[width:]).strip() and (may_be_decimals or not may_have_more):
            fix = "give every column a name, or name the first ones with --columns"
            if self.header.delimiter == ",":
                fix = f"{DECIMAL_COMMA}; or else {fix}"
            raise InputError(f"{problem}; {fix}")


def _number(value: float | str) -> float:
    if isinstance(value, float):
        return value
    fix = DECIMAL_COMMA if re.search(r"\d[,.\s]\d{3}\b", value) else "give one, or a blank"
    raise InputError(f"{describe(value)} is not a number; {fix}")


def _read_column(cells: Sequence[str], has_decimal_commas: bool) -> Array:
    """Read cells as floats where possible. If all are alike, one is read and repeated."""
    if len(cells) > 1 and cells[-1] == cells[0] and cells.count(cells[0]) == len(cells):
        return np.broadcast_to(_read_column(cells[:1], has_decimal_commas), len(cells))
    if not has_decimal_commas:
        with suppress(ValueError):
            return np.fromiter(map(float, cells), float, len(cells))
    # A cell such as 1,000 could be 1 or 1000, so it stays text, and is later refused as a number.
    thousands_sign = "." if has_decimal_commas else ","
    read: dict[str, float | str] = {}
    for text in set(cells):
        is_unclear = thousands_sign in text and table_syntax.may_be_thousands(text.strip())
        read[text] = text.strip() if is_unclear else table_syntax.read_cell(text)
    return column([read[text] for text in cells])
