"""The columns of a table in a text file, as simulators, spreadsheets and digitisers save it."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.columns import column as column_of
from ensemble_repro.kinds.columns import is_repeated
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.typed import DECIMAL_COMMA, describe
from ensemble_repro.results import cell_text
from ensemble_repro.results.ownership import record_at
from ensemble_repro.results.table_header import (
    cells_of,
    find_header,
    given_header,
    rows_among,
    spelled,
    split,
    words_in,
)
from ensemble_repro.spec.upgrading import renamed

LINES_FOR_HEADER, LINES_AT_ONCE = 1000, 1024


class ColumnError(InputError):
    """A table's column names are absent or unclear."""


@contextmanager
def open_table(
    path: Path, known: Collection[str], names: Sequence[str] = (), advice: str = ""
) -> Iterator["TextTable"]:
    """Open a table. Any `names` take the place of its header, with "" for a column to skip.

    The `advice` is added to any refusal of the column names.
    """
    try:
        with path.open("rb") as file:
            encoding = json.detect_encoding(file.peek(4))  # by its byte-order mark, else UTF-8
            lines: Iterator[str] = io.TextIOWrapper(file, encoding, "replace")
            if (record := record_at(path.with_suffix(".json"))) and record.new_names:
                lines = (renamed(line, record.new_names) for line in lines)  # an older result
            yield TextTable(path, lines, known, names)
    except ColumnError as error:
        raise InputError(f"{path}: {error}\n{advice}".strip()) from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from None
    except csv.Error as error:
        raise InputError(f"{path}: is not a table ({error}); save it as CSV") from None


class TextTable:
    """A table in an open file. Its header is found at once, and `columns` reads the rest."""

    def __init__(
        self, path: Path, file: Iterator[str], known: Collection[str], names: Sequence[str]
    ) -> None:
        self.path, self._known, self.has_own_header = path, known, not names
        head = list(islice(file, LINES_FOR_HEADER))
        if any("\0" in line for line in head):
            raise InputError(f"{path}: is not a text file; save it as CSV")
        try:
            header = given_header(head, names) if names else find_header(head, known)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        if header is None:
            raise ColumnError("has no column names; add them as its first line")
        self._line, self.typed, self._delimiter = header  # _line follows the reading
        self.names = spelled(self.typed, known)
        self._above, below = head[: self._line], head[self._line :]
        self._first_rows = list(split(rows_among(below), self._delimiter))
        self._body = chain(below, file)
        self.lines: Array = np.empty(0, dtype=int)  # where each row is in the file
        titles = self._above if names else self._above[:-1]
        self.comments = dict(enumerate(titles, 1))  # the titles and comments, by line

    def first_cells(self, place: int) -> list[str]:
        """Return a column's cells in the first lines, which show what it holds."""
        return [row[place].strip() for row in self._first_rows if len(row) > place]

    def columns(
        self, wanted: Collection[str], most_rows: int | None = None, remarks: Collection[str] = ()
    ) -> dict[str, Array]:
        """Read columns as floats, with NaN for a blank, or as objects if they hold any text.

        A row may lack its last cells if they are `remarks`, which may also hold the delimiter.
        """
        places = {name: place for place, name in enumerate(self.names) if name in wanted}
        for name in places:
            if self.names.count(name) > 1:
                raise InputError(f"{self.path}: has two columns named {name}; keep one")
        shown = (self.first_cells(places[name]) for name in places if name not in remarks)
        has_decimal_commas = any(map(cell_text.has_decimal_comma, chain(*shown)))
        parts: dict[str, list[Array]] = {name: [] for name in places}
        lines: list[int] = []
        rows = self._rows(remarks, lines)
        while chunk := list(islice(rows, LINES_AT_ONCE)):
            cells = list(zip(*chunk, strict=True))
            if most_rows:
                limits.require(len(lines), most_rows, f"or more rows in {self.path}", "use fewer")
            for name, place in places.items():
                parts[name].append(_column(cells[place], has_decimal_commas))
        if not lines:
            raise InputError(f"{self.path}: has no rows under its column names")
        self.lines = np.array(lines)
        return {name: _joined(parts.pop(name)) for name in places}

    def _rows(self, remarks: Collection[str], lines: list[int]) -> Iterator[list[str]]:
        """Yield each row as a cell for each name, and add its line's number to `lines`."""
        width, last_row = len(self.names), self._line
        least = max(n for n, name in enumerate(self.names, 1) if name and name not in remarks)
        may_be_longer = self.names[-1] in remarks or not self.has_own_header
        if self._delimiter == "," and all(map(_has_only_digits, self._first_rows)):
            may_be_longer = False  # 1,5,0,25 may be 1.5 and 0.25
        for row in split(self._lines_of_values(least), self._delimiter):
            if self._line > last_row + 1 and _holds_a_row(row, self._delimiter, least):
                raise InputError(
                    f'{self.path}:{last_row + 1}: opens a quote (") that it does not close'
                )
            if len(row) != width:
                self._check_length(row, least, may_be_longer)
                row = (row + [""] * width)[:width]
            lines.append(last_row := self._line)
            yield row

    def _lines_of_values(self, least_cells: int) -> Iterator[str]:
        """Yield the lines below the header, without empty ones, comments and repeated headers."""
        for line in self._body:
            self._line += 1
            if cell_text.PLAIN_ROW.match(line):  # most lines, which need no other test
                yield line
            elif not line.strip('\t;|, "\n') or self._is_repeated_header(line):
                continue
            elif cell_text.is_comment(line):
                self.comments[self._line] = line
            else:  # among the cells, as in a label, # is only text
                bare = cell_text.before_comment(line)
                yield bare if len(cells_of(bare, self._delimiter)) >= least_cells else line

    def _is_repeated_header(self, line: str) -> bool:
        """Tell whether a line heads a further table, which must then have the same columns."""
        if line in self._above and not cell_text.is_comment(line):
            return True
        words = [word for word in spelled(words_in(line), self._known) if word]
        if words == [name for name in self.names if name]:
            return True
        if self.has_own_header and len(words) > 1 and set(words) <= set(self._known):
            raise InputError(
                f"{self.path}:{self._line}: starts a table with other columns; join the two"
            )
        return False

    def _check_length(self, row: Sequence[str], least_cells: int, may_be_longer: bool) -> None:
        width = len(self.names)
        surplus = [text.strip() for text in row[width:] if text.strip()]
        if len(row) < least_cells:
            mend = "it may be cut short; if it is no row, put # before it"
        elif may_be_longer or not surplus:
            return
        elif self._delimiter == "," and any(map(str.isdigit, surplus)):
            mend = DECIMAL_COMMA
        else:
            mend = "give every column a name, or name the first ones with --columns"
        raise InputError(
            f"{self.path}:{self._line}: has {len(row)} cells under {width} columns; {mend}"
        )

    def only(self, rows: Array, columns: Mapping[str, Array]) -> dict[str, Array]:
        """Return these rows of the columns. Errors go on naming the right lines."""
        self.lines = self.lines[rows]
        return {
            name: np.broadcast_to(column[:1], len(rows)) if is_repeated(column) else column[rows]
            for name, column in columns.items()
        }

    def error(self, row: int, name: str, reason: str) -> InputError:
        return InputError(f"{self.path}:{self.lines[row]}: column {name}: {reason}")

    def numbers(self, name: str, column: Array) -> Array:
        """Return a column as floats, and refuse any text in it."""
        if column.dtype == object:
            for row, value in enumerate(column):
                if isinstance(value, str):
                    reason = f"{describe(value)} is not a number; {_mend_for_text(value)}"
                    raise self.error(row, name, reason)
        return column.astype(float, copy=False)


def _holds_a_row(cells: Sequence[str], delimiter: str, least_cells: int) -> bool:
    """Tell whether a quoted cell with line breaks has swallowed a row of numbers."""
    later_lines = (line for text in cells for line in text.splitlines()[1:])
    rows = split(rows_among(later_lines), delimiter)
    return any(len(row) >= least_cells for row in rows)


def _has_only_digits(row: Sequence[str]) -> bool:
    return all(re.fullmatch(r"[-\d\s]*", text) for text in row)


def _column(cells: Sequence[str], has_decimal_commas: bool) -> Array:
    """Read a column's cells. One that they all share is read once."""
    if len(cells) > 1 and cells[-1] == cells[0] and cells.count(cells[0]) == len(cells):
        return np.broadcast_to(_column(cells[:1], has_decimal_commas), len(cells))
    if not has_decimal_commas:
        with suppress(ValueError):
            return np.fromiter(map(float, cells), float, len(cells))
    # What could be either a decimal or thousands stays text, and so is refused as a number.
    separator = "." if has_decimal_commas else ","
    read: dict[str, float | str] = {}
    for text in set(cells):
        is_unclear = separator in text and cell_text.may_be_thousands(text.strip())
        read[text] = text.strip() if is_unclear else cell_text.read_cell(text)
    return column_of([read[text] for text in cells])


def _mend_for_text(text: str) -> str:
    if re.search(r"\d[,.\s]\d{3}\b", text):
        return DECIMAL_COMMA
    if set(text) == {"*"}:
        return "Fortran writes that for one too wide for its format, so widen it"
    return "give one, or a blank"


def _joined(parts: Sequence[Array]) -> Array:
    """Join a column's parts. One that has one value throughout takes no memory."""
    if all(is_repeated(part) and str(part[0]) == str(parts[0][0]) for part in parts):
        return np.broadcast_to(parts[0][:1], sum(map(len, parts)))
    return np.concatenate(parts)
