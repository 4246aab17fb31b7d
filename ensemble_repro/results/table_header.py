"""Finding a text table's column names, its first row and the delimiter between its cells."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.typed import fold
from ensemble_repro.results.cell_text import (
    before_comment,
    is_comment,
    is_number,
    is_number_or_blank,
    without_marks,
)

# A comma with a space is a delimiter of its own, for rows such as "1,5, 0,25".
DELIMITERS = "\t", ";", "|", ",", ", ", " "
LINES_FOR_HEADER, ROWS_FOR_DELIMITER = 100, 20
# The header that pandas gives columns without names.
PANDAS_NUMBERING = r"[,;\t]0([,;\t][1-9]\d?)+\s*"
# The line "1.0e+03 *", by which MATLAB scales a matrix that it displays.
MATLAB_SCALE = r"\s*1\.0e[-+]\d+ \*\s*"
_LETTER = r"[^\W\d]"


class Header(NamedTuple):
    line: int  # the rows begin below this one, counted from 1
    typed: list[str]  # the names as they were written; empty for a column that has none
    delimiter: str


class KnownNames:
    """The names that columns may have, in any of their spellings."""

    def __init__(self, names: Collection[str]) -> None:
        self._spelled = {fold(name): name for name in names} | {name: name for name in names}

    def spell(self, typed: Iterable[str]) -> list[str]:
        """Return the names with each known one in its usual spelling."""
        return [self._spelled.get(each) or self._spelled.get(fold(each), each) for each in typed]

    def count(self, typed: Iterable[str]) -> int:
        return len([name for name in self.spell(typed) if name in self._spelled])

    def are_most_of(self, typed: Sequence[str]) -> bool:
        return self.count(typed) > max(1, len(typed) / 2)


def split(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    elif delimiter == ", ":
        lines, delimiter = (line.replace(", ", "\t") for line in lines), "\t"
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def cells_of(line: str, delimiter: str) -> list[str]:
    return [text.strip() for text in next(split([line], delimiter))]


def names_in(line: str, delimiter: str) -> list[str]:
    return cells_of(before_comment(without_marks(line)), delimiter)


def is_empty(line: str) -> bool:
    return not line.strip('\t;|, "\r\n')


def rows_among(lines: Iterable[str]) -> Iterator[str]:
    """Yield the lines that hold values, without their comments."""
    return (before_comment(line) for line in lines if not is_empty(line) and not is_comment(line))


def is_row(line: str, width: int) -> bool:
    """Tell whether a line has at least so many cells, with a number among them."""
    rows = (cells_of(line, delimiter) for delimiter in DELIMITERS)
    return not is_comment(line) and any(len(r) >= width and any(map(is_number, r)) for r in rows)


def find_header(lines: Sequence[str], known: KnownNames) -> Header | None:
    """Return the line above the numbers that has the most known names, and the fewest others."""
    best, best_rank = None, (-1, 0, 0)
    for number, line in enumerate(lines[:LINES_FOR_HEADER], 1):
        if best and known.are_most_of(best.typed) and is_row(line, len(best.typed)):
            break
        for delimiter in DELIMITERS:
            typed = names_in(line, delimiter)
            if not _may_be_names(typed, known):
                continue
            matches = known.count(typed)
            others = len([name for name in typed if name]) - matches
            # Of lines with known names, the fewest other names win, and then the last line. Of
            # lines without, the most names win, and then the first line.
            rank = (matches, -others, number) if matches else (0, others, -number)
            if rank > best_rank:
                best, best_rank = Header(number, typed, delimiter), rank
    if best is None:
        return None
    # NumPy writes the header as it is given, whatever separates the numbers.
    body = lines[best.line :]
    delimiter = _delimiter_of(body, len(best.typed), likeliest=best.delimiter)
    first = next(rows_among(body), "")
    has_row_number = re.match(r'"\d+"[^"]+$|"1"', first)  # in quotes, as in "7" 0.5 0.25
    if has_row_number and len(cells_of(first, delimiter)) == len(best.typed) + 1:
        return Header(best.line, ["", *best.typed], delimiter)  # as R's write.table leaves it
    return best._replace(delimiter=delimiter)


def _may_be_names(typed: Sequence[str], known: KnownNames) -> bool:
    words = [name for name in typed if name]
    if len(words) < 2 or any(map(is_number, words)):
        return False
    if known.count(words) > 0:
        return True
    return all(re.search(_LETTER, word) and "=" not in word for word in words)


def given_header(lines: Sequence[str], names: Sequence[str]) -> Header | None:
    """Return a header of these names, just above the first line that is a row under them."""
    named = [place for place, name in enumerate(names) if name]
    for above, line in enumerate(lines):
        if re.fullmatch(MATLAB_SCALE, line):
            raise InputError(
                f"line {above + 1} scales the numbers below it; save them with writematrix"
            )
        if is_comment(line) or re.fullmatch(PANDAS_NUMBERING, line):
            continue
        if any(_has_numbers(cells_of(before_comment(line), each), named) for each in DELIMITERS):
            header = Header(above, list(names), _delimiter_of(lines[above:], len(names)))
            _refuse_odd_first_row(lines[above:], header)
            return header
    return None


def _refuse_odd_first_row(lines: Sequence[str], header: Header) -> None:
    """Refuse a first row unlike all others, such as a line of sizes or a title with numbers."""

    def shape(line: str) -> tuple[tuple[bool, ...], int]:
        """Return which of a line's skipped cells are values, and how many cells it has."""
        is_value = [is_number_or_blank(each) for each in cells_of(line, header.delimiter)]
        skipped = [each for each, name in zip(is_value, header.typed, strict=False) if not name]
        while len(is_value) > len(header.typed) and not is_value[-1]:
            is_value.pop()  # a remark
        return tuple(skipped), len(is_value)

    first, *others = map(shape, islice(rows_among(lines), LINES_FOR_HEADER))
    if len(others) > 1 and first not in others and len(set(others)) == 1:
        raise InputError(
            f"line {header.line + 1} has numbers, but is unlike the rows below it; "
            "if it is no row, put # before it"
        )


def _has_numbers(cells: Sequence[str], places: Sequence[int]) -> bool:
    """Tell a row from a title. One bad cell must not make a row a title, which is skipped."""
    if len(cells) <= places[-1]:
        return False
    named = [cells[place] for place in places]
    if not any(map(is_number, named)):
        return False
    starts_with_word = re.match(_LETTER, named[0]) and not is_number_or_blank(named[0])
    values = [each for each in named if is_number_or_blank(each)]
    return not starts_with_word or len(values) > len(named) / 2


def _delimiter_of(lines: Sequence[str], width: int, likeliest: str = "\t") -> str:
    """Return the delimiter that puts most values under the names, and then cuts least."""
    sample = list(islice(rows_among(lines), ROWS_FOR_DELIMITER))
    text = "".join(sample)

    def rank(delimiter: str) -> tuple[int, int]:
        rows = [cells_of(line, delimiter) for line in sample]
        values = [cell for row in rows for cell in row[:width] if is_number_or_blank(cell)]
        surplus = [cell for row in rows for cell in row[width:] if cell]
        return len(values), -len(surplus)

    others = [each for each in DELIMITERS if each != likeliest and (each in text or each == " ")]
    return max([likeliest, *others], key=rank)
