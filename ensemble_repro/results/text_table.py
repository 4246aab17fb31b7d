"""The columns of a table in a text file, as simulators, spreadsheets and digitisers save it."""

import csv
import io
import json
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.columns import column, distinct
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.typed import DECIMAL_COMMA, describe
from ensemble_repro.results import cell_text, table_header
from ensemble_repro.results.repeated_columns import concatenated, taken
from ensemble_repro.results.table_header import ColumnError, find_header, given_header, spelled
from ensemble_repro.spec.record import record_at
from ensemble_repro.spec.upgrading import renamed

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
        columns = {name: taken(cells, rows) for name, cells in self.columns.items()}
        return replace(self, columns=columns, lines=self.lines[rows])

    def error(self, row: int | np.integer, name: str, reason: str) -> InputError:
        return InputError(f"{self.path}:{self.lines[row]}: column {name}: {reason}")

    def numbers(self, name: str) -> Array:
        """Return a column as floats, and refuse any text in it."""
        cells = self.columns[name]
        return self.read(name, _number) if cells.dtype == object else cells

    def read(self, name: str, read_cell: Callable[[Any], Any]) -> Array:
        """Apply `read_cell` once to each distinct value of a column. Errors name the line."""
        values, which = distinct(self.columns[name])
        found = []
        for place, value in enumerate(values.tolist()):
            try:
                found.append(read_cell(value))
            except InputError as error:
                raise self.error(np.argmax(which == place), name, error.reason) from None
        return column(found)[which]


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
            return _Reader(path, lines, known, names).table()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from None
    except csv.Error as error:
        raise InputError(f"{path}: is not a table ({error}); save it as CSV") from None


class _Reader:
    """An open file. Its header is found at once, and `table` reads the rest."""

    def __init__(
        self, path: Path, file: Iterator[str], known: Collection[str], names: Sequence[str]
    ) -> None:
        self.path, self.known, self.are_names_given = path, (*known, *REMARKS), bool(names)
        head = list(islice(file, LINES_FOR_HEADER))
        if any("\0" in line for line in head):
            raise InputError(f"{path}: is not a text file; save it as CSV")
        try:
            self.header = given_header(head, names) if names else find_header(head, self.known)
        except InputError as error:
            raise ColumnError(error.reason, str(path)) from None
        self.above, below = head[: self.header.line], head[self.header.line :]
        self.body, self.comments = chain(below, file), dict(enumerate(self.above, 1))
        if not names:
            del self.comments[self.header.line]
        self.places = self._column_numbers(known)
        # The first rows show whether a comma is a decimal sign, and how long a row may be.
        needed = [place for name, place in self.places.items() if name in known]
        self.least_cells = max(needed, default=0) + 1  # a row may lack its last remarks
        first_rows = table_header.split(table_header.rows_among(below), self.header.delimiter)
        sample = [row[place].strip() for row in first_rows for place in needed if place < len(row)]
        self.has_decimal_commas = any(map(cell_text.has_decimal_comma, sample))
        # Further cells may be skipped ones, or a last remark. But 1,5,0,25 may be 1.5 and 0.25.
        self.may_be_longer = bool(names) or self.least_cells < len(self.header.typed)
        if self.header.delimiter == "," and re.fullmatch(r"[-\d]*", "".join(sample)):
            self.may_be_longer = False

    def _column_numbers(self, known: Collection[str]) -> dict[str, int]:
        """Return the position in a row of each column to read, as {"t": 0, "eps_g": 1}."""
        places: dict[str, int] = {}
        for place, typed in enumerate(self.header.typed):
            if (place == 0 and typed in ROW_NUMBERS) or (self.are_names_given and not typed):
                continue
            [name] = spelled([typed or f"unnamed {place + 1}"], self.known)
            if name in places:
                reason = f"has two columns named {name[:80]}; keep one, or rename {typed[:80]}"
                raise ColumnError(reason, str(self.path))
            if name in known or name not in REMARKS:
                places[name] = place
        return places

    def table(self) -> TextTable:
        parts: dict[str, list[Array]] = {name: [] for name in self.places}
        lines: list[int] = []  # `_rows` adds each row's line number as it goes
        rows = self._rows(lines)
        while chunk := list(islice(rows, LINES_AT_ONCE)):
            if "source" not in self.places:  # a result's table may be longer
                what = f"or more rows in {self.path}"
                limits.require(len(lines), limits.DATA_ROWS, what, "use fewer")
            cells = list(zip(*chunk, strict=True))  # column by column
            for name, place in self.places.items():
                parts[name].append(_read_column(cells[place], self.has_decimal_commas))
        if not lines:
            raise InputError(f"{self.path}: has no rows under its column names")
        columns = {name: concatenated(parts.pop(name)) for name in self.places}
        typed = {name: self.header.typed[place] for name, place in self.places.items()}
        return TextTable(self.path, columns, np.array(lines), typed, self.comments)

    def _rows(self, lines: list[int]) -> Iterator[list[str]]:
        """Yield each row as a cell for each name, and add its line's number to `lines`."""
        width, delimiter = len(self.header.typed), self.header.delimiter
        last_line = self.header.line  # where the row before this one ended
        for row in table_header.split(self._lines_of_values(), delimiter):
            # A quoted cell may span lines. If it holds a row's delimiters, its quote is unclosed.
            if self.line > last_line + 1 and any(
                "\n" in text and text.count(delimiter) >= self.least_cells - 1 for text in row
            ):
                reason = 'opens a quote (") and does not close it'
                raise InputError(f"{self.path}:{last_line + 1}: {reason}")
            if len(row) != width:
                self._check_length(row, width)
                row = (row + [""] * width)[:width]
            last_line = self.line
            lines.append(last_line)
            yield row

    def _lines_of_values(self) -> Iterator[str]:
        """Yield the lines below the header, without empty ones, comments and repeated headers."""
        for number, line in enumerate(self.body, self.header.line + 1):
            self.line = number
            if cell_text.PLAIN_ROW.match(line):  # most lines, which need no other test
                yield line
            elif not line.strip('\t;|, "\n') or self._is_repeated_header(line):
                continue
            elif cell_text.is_comment(line):
                self.comments[number] = line
            else:  # cut off a comment, unless that cuts off cells: then its # was part of a label
                bare = cell_text.before_comment(line)
                cells = table_header.cells_of(bare, self.header.delimiter)
                yield bare if len(cells) >= self.least_cells else line

    def _is_repeated_header(self, line: str) -> bool:
        """Tell whether a line heads a further table, which must then have the same columns."""
        if line in self.above and not cell_text.is_comment(line):
            return True
        words = spelled(table_header.words_in(line), self.known)
        if words == spelled(self.header.typed, self.known):
            return True
        if not self.are_names_given and len(words) > 1 and set(words) <= set(self.known):
            reason = "starts a table with other columns; join the two"
            raise InputError(f"{self.path}:{self.line}: {reason}")
        return False

    def _check_length(self, row: Sequence[str], width: int) -> None:
        """Refuse a row with too few cells, or with more filled cells than the header has names."""
        surplus = [text.strip() for text in row[width:] if text.strip()]
        if len(row) < self.least_cells:
            fix = "it may be cut short; if it is no row, put # before it"
        elif self.may_be_longer or not surplus:
            return
        elif self.header.delimiter == "," and any(map(str.isdigit, surplus)):
            fix = DECIMAL_COMMA
        else:
            fix = "give every column a name, or name the first ones with --columns"
        reason = f"has {len(row)} cells under {width} columns"
        raise InputError(f"{self.path}:{self.line}: {reason}; {fix}")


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
        is_unclear = thousands_sign in text and cell_text.may_be_thousands(text.strip())
        read[text] = text.strip() if is_unclear else cell_text.read_cell(text)
    return column([read[text] for text in cells])
