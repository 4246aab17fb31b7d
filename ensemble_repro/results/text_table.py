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
from ensemble_repro.kinds.columns import is_repeated, objects
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.typed import DECIMAL_COMMA, describe
from ensemble_repro.results import cell_text, table_header
from ensemble_repro.results.table_header import DELIMITERS, KnownNames, cells_of, names_in, split

LINES_FOR_LAYOUT, LINES_AT_ONCE = 1000, 4096

# A quick test, so that few lines need be split in every way: no cell starts as a number does.
_WORDS_ONLY = re.compile(r"(?!.*(?<![\w.])\d).*\w")


class NoHeaderError(InputError):
    """A table has no line that names its columns."""


@contextmanager
def open_table(
    path: Path, known: Collection[str], names: Sequence[str] = ()
) -> Iterator["TextTable"]:
    """Open a table. Any `names` take the place of its header, with "" for a column to skip."""
    try:
        with path.open("rb") as file:
            encoding = json.detect_encoding(file.peek(4))  # by its byte-order mark, else UTF-8
            yield TextTable(path, io.TextIOWrapper(file, encoding, "replace"), known, names)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from None
    except csv.Error as error:
        raise InputError(f"{path}: is not a table ({error}); save it as CSV") from None


class TextTable:
    """A table in an open file. Its header is found at once, and `columns` reads the rest."""

    def __init__(
        self, path: Path, file: Iterator[str], known: Collection[str], names: Sequence[str]
    ) -> None:
        self.path, self._known, self.has_own_header = path, KnownNames(known), not names
        head = list(islice(file, LINES_FOR_LAYOUT))
        self._top, self.typed, self._delimiter = self._header_in(head, names)
        self.names = self._known.spell(self.typed)
        above, body = head[: self._top], head[self._top :]
        self._titles = {line for line in above if not cell_text.is_comment(line)}
        self._first_lines, self._body = body, chain(body, file)
        self.lines: Array = np.empty(0, dtype=int)  # where each row is in the file
        self.comments: dict[int, str] = {}  # the words of titles and comments, by line
        for number, line in enumerate(above if names else above[:-1], 1):
            self._keep_comment(number, line)
        # `columns` settles these, once it knows which columns are wanted.
        self._least_cells = 0
        self._allows_surplus_cells = bool(names)
        self._has_decimal_commas = False

    def _header_in(self, head: Sequence[str], names: Sequence[str]) -> table_header.Header:
        if any("\0" in line for line in head[: table_header.LINES_FOR_HEADER]):
            raise InputError(f"{self.path}: is not a text file; save it as CSV")
        if not names:
            if header := table_header.find_header(head, self._known):
                return header
            raise NoHeaderError(f"{self.path}: has no column names")
        try:
            header = table_header.given_header(head, names)
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from None
        if not header:
            listed = ",".join(name or "_" for name in names)
            raise InputError(f"{self.path}: has no row of numbers for the columns {listed}")
        return header

    def _keep_comment(self, number: int, line: str) -> None:
        if not table_header.is_empty(line):
            self.comments[number] = cell_text.without_marks(line).strip('\t;|, "')

    def first_cells(self, place: int) -> list[str]:
        """Return a column's cells in the first lines, which show what it holds."""
        rows = split(table_header.rows_among(self._first_lines), self._delimiter)
        return [row[place] for row in rows if len(row) > place]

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
        needed = [place for place, name in enumerate(self.names) if name and name not in remarks]
        self._least_cells = needed[-1] + 1
        self._allows_surplus_cells |= self.names[-1] in remarks
        self._has_decimal_commas = self._shows_decimal_commas(
            [places[name] for name in places if name not in remarks]
        )
        if self._may_have_split_numbers():
            self._allows_surplus_cells = False
        parts: dict[str, list[Array]] = {name: [] for name in places}
        numbered, start, count = [], self._top + 1, 0
        while text := list(islice(self._body, LINES_AT_ONCE)):
            if cells := self._regular_cells(text):
                lines = np.arange(start, start + len(text))
            else:
                cells, lines = self._irregular_cells(text, start)
            start, count = start + len(text), count + len(lines)
            if most_rows:
                limits.require(count, most_rows, f"or more rows in {self.path}", "use fewer")
            if len(lines):
                numbered.append(lines)
                for name, place in places.items():
                    parts[name].append(self._column(cells[place], len(lines)))
        if not numbered:
            raise InputError(f"{self.path}: has no rows under its column names")
        self.lines = np.concatenate(numbered)
        return {name: _joined(parts.pop(name)) for name in places}

    def _shows_decimal_commas(self, places: Collection[int]) -> bool:
        """Tell whether the first rows have a comma in these columns that can only be decimal."""
        lines = [line for line in self._first_lines if self._delimiter != "," or '"' in line]
        rows = split(table_header.rows_among(lines), self._delimiter)
        cells = {row[place].strip() for row in rows for place in places if place < len(row)}
        return any(
            "," in text and cell_text.is_number(text) and not cell_text.may_be_thousands(text)
            for text in cells
        )

    def _may_have_split_numbers(self) -> bool:
        """Tell whether commas part nothing but digits, as in 1,5,0,25 for 1.5 and 0.25."""
        rows = table_header.rows_among(self._first_lines)
        return self._delimiter == "," and all(re.fullmatch(r"[-\d,\s]+", line) for line in rows)

    def _regular_cells(self, text: list[str]) -> list[Sequence[str]]:
        """Split lines that are all like their first and last, quickly; else return nothing.

        Each column's cells come together, and a cell that all the lines share is given once.
        """
        first, last = (next(split([line], self._delimiter)) for line in (text[0], text[-1]))
        is_plain = self._without_comment(text[0]) == text[0] and not cell_text.is_comment(text[0])
        if not (is_plain and len(first) == len(last) == len(self.names)):
            return []
        varies = [one != other for one, other in zip(first, last, strict=True)]
        # With one group, findall would not give tuples.
        if varies.count(True) < 2 or not self._titles.isdisjoint(text):
            return []
        # A cell that varies is captured, and may hold no quote, space or sign of a comment.
        # Each other cell must be as in the first line.
        between = re.escape(self._delimiter)
        patterns = [
            f'([^{between}"#%!/=*\\s]++)' if differs else f'"?{re.escape(each)}"?'
            for each, differs in zip(first, varies, strict=True)
        ]
        found = re.findall(f"^{between.join(patterns)}$", "".join(text), re.MULTILINE)
        if len(found) < len(text):
            return []
        columns = iter(zip(*found, strict=True))
        return [
            next(columns) if differs else [each]
            for each, differs in zip(first, varies, strict=True)
        ]

    def _irregular_cells(self, text: list[str], start: int) -> tuple[list[Sequence[str]], Array]:
        """Return each column's cells and their lines, without empty rows and comments."""
        rows, lines, width = [], [], len(self.names)
        numbered = enumerate(text, start)
        for number, line in numbered:
            if table_header.is_empty(line) or self._is_repeated_header(line, number):
                continue
            if cell_text.is_comment(line):
                self._keep_comment(number, line)
                continue
            # The reader takes further lines only for a quoted cell with line breaks.
            whole = chain([self._without_comment(line)], self._rest_of_cell(numbered, number))
            row = next(split(whole, self._delimiter))
            self._check_length(row, number)
            rows.append((row + [""] * width)[:width])
            lines.append(number)
        return list(zip(*rows, strict=True)), np.array(lines, dtype=int)

    def _rest_of_cell(self, numbered: Iterator[tuple[int, str]], start: int) -> Iterator[str]:
        for _, line in numbered:
            if '"' not in line and table_header.is_row(line, self._least_cells):
                raise InputError(f'{self.path}:{start}: opens a quote (") that it does not close')
            yield line

    def _without_comment(self, line: str) -> str:
        """Cut off a comment after the cells. Among them, as in a label, # is only text."""
        bare = cell_text.before_comment(line)
        if bare != line and len(cells_of(bare, self._delimiter)) >= self._least_cells:
            return bare
        return line

    def _is_repeated_header(self, line: str, number: int) -> bool:
        """Tell whether a line heads a further table, which must then have the same columns."""
        if line in self._titles and not cell_text.is_comment(line):
            return True
        if not (self.has_own_header and _WORDS_ONLY.match(line)):
            return False
        for typed in (names_in(line, delimiter) for delimiter in DELIMITERS):
            if self._known.are_most_of(typed):
                if [*filter(None, self._known.spell(typed))] == [*filter(None, self.names)]:
                    return True
                raise InputError(
                    f"{self.path}:{number}: starts a table with other columns; join the two"
                )
        return False

    def _check_length(self, row: Sequence[str], number: int) -> None:
        width = len(self.names)
        surplus = [text for text in row[width:] if text.strip()]
        if len(row) < self._least_cells:
            mend = "it may be cut short; if it is no row, put # before it"
        elif not surplus or self._allows_surplus_cells:
            return
        elif self._delimiter == "," and any(text.strip().isdigit() for text in surplus):
            mend = DECIMAL_COMMA
        else:
            mend = "give every column a name, or name the first ones with --columns"
        raise InputError(
            f"{self.path}:{number}: has {len(row)} cells under {width} columns; {mend}"
        )

    def _column(self, cells: Sequence[str], size: int) -> Array:
        if cells[-1] == cells[0] and cells.count(cells[0]) == len(cells):
            return np.broadcast_to(self._values(cells[:1]), size)
        return self._values(cells)

    def _values(self, cells: Sequence[str]) -> Array:
        if not self._has_decimal_commas:
            with suppress(ValueError):
                return np.fromiter(map(float, cells), float, len(cells))
        read = {text: self._value(text.strip()) for text in set(cells)}
        values = objects([read[text] for text in cells])
        return values if str in map(type, read.values()) else values.astype(float)

    def _value(self, text: str) -> float | str:
        """Read a cell. What could be either a decimal or thousands stays text."""
        separator = "." if self._has_decimal_commas else ","
        if separator in text and cell_text.may_be_thousands(text):
            return text
        return cell_text.read_cell(text)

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


def _mend_for_text(text: str) -> str:
    if re.search(r"\d[,. ]\d{3}", text):
        return DECIMAL_COMMA
    if set(text) == {"*"}:
        return "Fortran writes that for one too wide for its format, so widen it"
    return "give one, or a blank"


def _joined(parts: Sequence[Array]) -> Array:
    """Join a column's parts. One that has one value throughout takes no memory."""
    if all(is_repeated(part) and str(part[0]) == str(parts[0][0]) for part in parts):
        return np.broadcast_to(parts[0][:1], sum(map(len, parts)))
    return np.concatenate(parts)
