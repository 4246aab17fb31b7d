"""A table in a text file, as spreadsheets, R, pandas, NumPy and plot digitisers save it."""

import csv
import io
import json
import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.typed import DECIMAL_COMMA, NUMERAL, describe, fold
from ensemble_repro.models.point_columns import objects

DELIMITERS = "\t;,| "
BLANKS = "", "na", "n/a", "#n/a", "<na>", "null", "none", "-", "–", "—"
COMMENT = r"#(?![A-Z/0]+[!?]|N/A)"  # but not a spreadsheet's errors, such as #DIV/0!
LINES_FOR_HEADER, LINES_FOR_DECIMALS = 100, 1000
ROWS_AT_ONCE = 4096

# A quick test, so that few lines need be split in every way: no cell starts as a number does.
_may_be_header = re.compile(r"(?!.*(?<![\w.])\d).*\w").match


@contextmanager
def open_table(path: Path, known: Collection[str]) -> Iterator["TextTable"]:
    try:
        with path.open("rb") as file:
            encoding = json.detect_encoding(file.peek(4))  # by its byte-order mark, else UTF-8
            yield TextTable(path, io.TextIOWrapper(file, encoding, "replace"), known)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from None
    except csv.Error as error:
        raise InputError(f"{path}: is not a table ({error}); save it as CSV") from None


def _split(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _cells(line: str, delimiter: str) -> list[str]:
    return [text.strip() for text in next(_split([line], delimiter))]


def _holds_values(cells: Sequence[str]) -> bool:
    """Whether a row is neither empty nor a comment."""
    return any(map(str.strip, cells)) and not re.match(COMMENT, cells[0])


def _is_number(text: str) -> bool:
    return re.fullmatch(NUMERAL, text.replace(",", ".")) is not None


def _is_row(line: str, width: int) -> bool:
    rows = (_cells(line, delimiter) for delimiter in DELIMITERS)
    return any(
        len(row) >= width and _holds_values(row) and any(map(_is_number, row)) for row in rows
    )


def _may_be_thousands(text: str) -> bool:
    return re.fullmatch(r"[-+]?[1-9]\d{0,2}([.,]\d{3})+", text) is not None


class TextTable:
    """Finds the header among any titles and comments. `columns` then reads what is below it."""

    def __init__(self, path: Path, file: Iterator[str], known: Collection[str]) -> None:
        self.path = path
        self._spelled = {fold(name): name for name in known} | {name: name for name in known}
        head = list(islice(file, LINES_FOR_DECIMALS))
        self._top, self.names, delimiter = self._find_header(head[:LINES_FOR_HEADER])
        self._header, body = head[self._top - 1], head[self._top :]
        first = next((line for line in body if _holds_values([line.strip(DELIMITERS)])), "")
        # NumPy writes the header as it is given, whatever separates the numbers.
        if len(_cells(first, delimiter)) < len(self.names) or delimiter == " ":
            fitting = (each for each in DELIMITERS if len(_cells(first, each)) == len(self.names))
            delimiter = next(fitting, delimiter)
        if (
            re.match(r'"\d+"[^"]+$|"1"', first)
            and len(_cells(first, delimiter)) == len(self.names) + 1
        ):
            self.names.insert(0, "")  # R's write.table gives its row numbers no heading
        self._has_decimal_commas = any(
            "," in text and _is_number(text) and not _may_be_thousands(text)
            for row in _split(body, delimiter)
            for text in row
        )
        self.first_row = _cells(first, delimiter)
        self._body, self._delimiter = chain(body, file), delimiter
        self.lines: Array = np.empty(0, dtype=int)  # where each row is in the file

    def _find_header(self, lines: Sequence[str]) -> tuple[int, list[str], str]:
        """Of the lines above the numbers, it has the most known names, and the fewest others."""
        found: list[tuple[tuple[int, int, int], int, list[str], str]] = []
        for number, line in enumerate(lines, 1):
            if "\0" in line:
                raise InputError(f"{self.path}: is not a text file; save it as CSV")
            if found and self._is_heading(max(found)[2]) and _is_row(line, len(max(found)[2])):
                break
            for delimiter in DELIMITERS:
                names = self._names_in(line, delimiter)
                if any(names) and not any(map(_is_number, names)) and re.search(r"[^\W\deE]", line):
                    matches = sum(name in self._spelled for name in names)
                    others = sum(map(bool, names)) - matches
                    rank = (matches, -others, number) if matches else (0, -number, others)
                    found.append((rank, number, names, delimiter))
        if not found:
            raise InputError(f"{self.path}: has no column names; add a first line such as t,eps_g")
        return max(found, key=lambda each: each[0])[1:]

    def _is_heading(self, names: Sequence[str]) -> bool:
        return sum(name in self._spelled for name in names) > max(1, len(names) / 2)

    def _is_repeated_header(self, line: str, number: int) -> bool:
        """Tables may follow one another, if they have the same columns."""
        for names in (self._names_in(line, delimiter) for delimiter in DELIMITERS):
            if self._is_heading(names) and not any(map(_is_number, names)):
                if [*filter(None, names)] == [*filter(None, self.names)]:
                    return True
                raise InputError(
                    f"{self.path}:{number}: starts a table with other columns; join the two"
                )
        return False

    def _names_in(self, line: str, delimiter: str) -> list[str]:
        typed, spelled = _cells(line.lstrip("#% "), delimiter), self._spelled
        return [spelled.get(each) or spelled.get(fold(each), each) for each in typed]

    def columns(self, wanted: Collection[str], most_rows: int | None = None) -> dict[str, Array]:
        """Floats, with NaN for a blank. A column with any text holds objects, of both kinds."""
        places = {name: place for place, name in enumerate(self.names) if name in wanted}
        for name in places:
            if self.names.count(name) > 1:
                raise InputError(f"{self.path}: has two columns named {name}; keep one")
        parts: dict[str, list[Array]] = {name: [] for name in places}
        numbered, start, count = [], self._top + 1, 0
        while text := list(islice(self._body, ROWS_AT_ONCE)):
            lines = np.arange(start, start := start + len(text))
            if not (cells := self._alike(text)):
                cells, lines = self._any(text, lines)
            if most_rows and (count := count + len(lines)) > most_rows:
                limits.require(count, most_rows, f"or more rows in {self.path}", "use fewer")
            if len(lines):
                numbered.append(lines)
                for name, place in places.items():
                    parts[name].append(self._column(cells[place], len(lines)))
        if not numbered:
            raise InputError(f"{self.path}: has no rows under its column names")
        self.lines = np.concatenate(numbered)
        return {name: _joined(parts.pop(name)) for name in places}

    def _alike(self, text: list[str]) -> list[Sequence[str]]:
        """A shortcut for lines like their first and last. A cell that all share is given once."""
        between = re.escape(self._delimiter)
        first, last = (next(_split([line], self._delimiter)) for line in (text[0], text[-1]))
        if (
            not (len(first) == len(last) == len(self.names) and _holds_values(first))
            or self._header in text
        ):
            return []
        varies = [one != other for one, other in zip(first, last, strict=True)]
        cells = [
            f'([^{between}"#\\s]++)' if differs else f'"?{re.escape(each)}"?'
            for each, differs in zip(first, varies, strict=True)
        ]
        found = re.findall(f"^{between.join(cells)}$", "".join(text), re.MULTILINE)
        if len(found) < len(text) or sum(varies) < 2:  # one group would not give tuples
            return []
        columns = iter(zip(*found, strict=True))
        return [
            next(columns) if differs else [each]
            for each, differs in zip(first, varies, strict=True)
        ]

    def _any(self, text: list[str], lines: Array) -> tuple[list[Sequence[str]], Array]:
        """Each column's cells and their lines, without empty rows and comments."""
        rows, width = list(_split(text, self._delimiter)), len(self.names)
        kept = [
            index
            for index, (row, line) in enumerate(zip(rows, text, strict=False))
            if not (_may_be_header(line) and self._is_repeated_header(line, lines[index]))
            and _holds_values(row)
        ]
        for index in kept:
            row = rows[index]
            if any(self.names[len(row) :]) or "".join(row[width:]).strip():
                surplus = DECIMAL_COMMA if self._delimiter == "," else "give every column a name"
                mend = surplus if len(row) > width else "it may be cut short"
                place = f"{self.path}:{lines[index]}"
                raise InputError(f"{place}: has {len(row)} cells under {width} columns; {mend}")
        padded = ((rows[index] + [""] * width)[:width] for index in kept)
        return list(zip(*padded, strict=True)), lines[kept]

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
        """What could be either a decimal or thousands stays text."""
        if text.lower() in BLANKS:
            return math.nan
        if _may_be_thousands(text) and ("." if self._has_decimal_commas else ",") in text:
            return text
        try:
            return float(text.replace(",", ".").replace("−", "-").replace("∞", "inf"))
        except ValueError:
            return text

    def only(self, rows: Array, columns: Mapping[str, Array]) -> dict[str, Array]:
        """These rows of the columns. Errors go on naming the right lines."""
        self.lines = self.lines[rows]
        return {
            name: np.broadcast_to(column[:1], len(rows)) if column.strides == (0,) else column[rows]
            for name, column in columns.items()
        }

    def error(self, row: int, name: str, reason: str) -> InputError:
        return InputError(f"{self.path}:{self.lines[row]}: column {name}: {reason}")

    def numbers(self, name: str, column: Array) -> Array:
        """Refuses any text in the column."""
        for row, value in enumerate(column) if column.dtype == object else ():
            if isinstance(value, str):
                mend = (
                    DECIMAL_COMMA if re.search(r"\d[,. ]\d{3}", value) else "give one, or a blank"
                )
                raise self.error(row, name, f"{describe(value)} is not a number; {mend}")
        return column.astype(float, copy=False)


def _joined(parts: Sequence[Array]) -> Array:
    """A column that has one value throughout takes no memory."""
    if all(part.strides == (0,) and str(part[0]) == str(parts[0][0]) for part in parts):
        return np.broadcast_to(parts[0][:1], sum(map(len, parts)))
    return np.concatenate(parts)
