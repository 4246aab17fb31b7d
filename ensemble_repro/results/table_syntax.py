"""How programs write a table as text: its numbers, comments, delimiters and column names."""

import csv
import math
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.typed import find_name

# What spreadsheets, R, pandas, Julia, gnuplot, Mathematica and C write for "no value".
_BLANK = re.compile(
    r"|[-–—?]|n/?a|#n/a|<na>|null|none|missing(\[.*\])?|nothing|indeterminate"
    r"|[-+]?(nan(16|32|q|\(\w*\))?|1\.#(ind|qnan|snan)0*)"
)
# Other spellings of a number, in lower case, each with the way to Python's.
_SPELLINGS = (
    (r"−", "-"),
    (r"^([-+]?)(∞|inf(16|32)|1\.#inf0*)$", r"\1inf"),  # the last is from C on Windows
    (r",(?=\d)", "."),
    (r"`+[\d.]*", ""),  # Mathematica's precision, as in 0.5512`20.
    (r"(?<=[\d.])([dqf]|\*\^| ?[*×] ?10\^)(?=[-+]?\d+$)", "e"),  # Fortran, Julia and Mathematica
    (r"(\.\d+)([-+]\d{3})$", r"\1e\2"),  # Fortran drops the letter before three digits
)
_FRACTION = re.compile(r"([-+]?\d{1,30})//?([1-9]\d{0,30})")  # 1/2, or Julia's 1//2
_HEXADECIMAL = re.compile(r"[-+]?0x[\da-f.]+p[-+]?\d+")  # C's %a, as in 0x1.8p-1

# A # that is no part of a value, as it is in #DIV/0! and 1.#INF.
_HASH = r"#(?![A-Z/0]+[!?]|N/A|INF|IND|[QS]NAN)"
# What starts a comment in Python, MATLAB, Fortran, C and Mathematica.
_COMMENT_LINE = re.compile(rf'[\s"]*({_HASH}|%|!|//|/\*|\(\*)')
# A heading's value is a list, a mapping, or a word or number, which may have a decimal comma.
_VALUE = r'\[[^=]*\]|\{.*?\}|[^\s,;|"]++(?:,\d++(?!\.))?'
# As in "eta = 0.5" or "eta: 0.5", with whatever parts it from the next pair.
_PAIR = re.compile(rf'([^\W\d]\w*+) *(?:=|:(?= *[-.\d])) *({_VALUE})[\s,;|"]*+')
# The start of a comment after a row's cells. A bare % may mean per cent, so a word must follow it.
_TRAILING_COMMENT = re.compile(rf"{_HASH}|(?<=[\s,;])(%+ *[^\W\d]|!|//|/\*|\(\*)")
# A line in which some cell starts as a number does, and that has no sign of a comment or heading.
PLAIN_ROW = re.compile(r"(?=(?:[^,;|\s]*+[,;|\s])*?[-.\d])[^#%!/*=]*+$")

DELIMITERS = "\t", ";", "|", ",", " "
ROWS_FOR_DELIMITER = 100
# The header that pandas gives columns without names.
PANDAS_NUMBERING = r"[,;\t]0([,;\t][1-9]\d?)+\s*"
# R's write.table starts each row with its number in quotes: "1" "a", or "7" and no more quotes.
R_ROW_NUMBER = r'"1"|"\d+"[^"]+$'


class ColumnError(InputError):
    """A table's column names are absent or unclear."""


class Header(NamedTuple):
    line: int  # the rows begin below this one, counted from 1
    typed: list[str]  # the names as they were written; empty for a column that has none
    delimiter: str


def read_cell(text: str) -> float | str:
    """Return a cell's number, NaN for a blank, or else its text."""
    text = text.strip()
    with suppress(ValueError):
        return float(text)
    lower = text.lower()
    if _BLANK.fullmatch(lower):
        return math.nan
    if fraction := _FRACTION.fullmatch(lower):
        return int(fraction[1]) / int(fraction[2])
    with suppress(ValueError, OverflowError):
        if _HEXADECIMAL.fullmatch(lower):
            return float.fromhex(lower)
        for pattern, replacement in _SPELLINGS:
            lower = re.sub(pattern, replacement, lower)
        return float(lower)
    return text


def is_number(text: str) -> bool:
    value = read_cell(text)
    return isinstance(value, float) and not math.isnan(value)


def is_number_or_blank(text: str) -> bool:
    return isinstance(read_cell(text), float)


def may_be_thousands(text: str) -> bool:
    """Tell whether a number is grouped like 1,000 or 12.345.678."""
    return re.fullmatch(r"[-+]?[1-9]\d{0,2}([.,]\d{3})+", text) is not None


def has_decimal_comma(text: str) -> bool:
    """Tell whether a number has a comma that can only be decimal."""
    return "," in text and is_number(text) and not may_be_thousands(text)


def is_comment(line: str) -> bool:
    """Tell whether a line is a comment, or a heading such as `eta = 0.5`."""
    return bool(_COMMENT_LINE.match(line) or ("=" in line and pairs_in(line)))


def pairs_in(line: str) -> list[tuple[str, str]]:
    """Read "# eta = 0.5, K = 2" as [("eta", "0.5"), ("K", "2")]. Any other text makes it []."""
    words = without_marks(line.strip('\t;|, "\n')).strip('\t;|, "')
    return _PAIR.findall(words) if re.fullmatch(f"({_PAIR.pattern})++", words) else []


def without_marks(line: str) -> str:
    """Return a comment's words, without the marks that open and close it."""
    return re.sub(r"^\s*([#%!]+|//+|[/(]\*+)|\*+[/)]\s*$", "", line).strip(" \r\n")


def before_comment(line: str) -> str:
    """Return a line without the comment at its end, if it has one outside quotes."""
    for found in _TRAILING_COMMENT.finditer(line):
        if line.count('"', 0, found.start()) % 2 == 0:
            return line[: found.start()].rstrip(" ")
    return line


def split(lines: Iterable[str], delimiter: str) -> Any:
    """Return a `csv.reader` of the lines."""
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def cells_of(line: str, delimiter: str) -> list[str]:
    return [text.strip() for text in next(split([line], delimiter))]


def first_delimiter(line: str) -> str:
    """Return the first of DELIMITERS that splits a line. A tab after , or ; does not count."""
    line = re.sub(r"(?<=[,;])\t", " ", line)
    return next((each for each in DELIMITERS if len(cells_of(line, each)) > 1), " ")


def words_in(line: str) -> list[str]:
    """Split a line that may be a header, in which several tabs may line the names up."""
    text = re.sub("\t+", "\t", before_comment(without_marks(line)))
    return cells_of(text, first_delimiter(text))


def usual_name(typed: str, known: Collection[str]) -> str:
    """Return a known name in its usual spelling, as eps_g for ε_g, and any other as it is."""
    return typed if typed in known else find_name(typed, known) or typed


def column_names_in(line: str, known: Collection[str]) -> list[str]:
    """Read a line as column names: "# T, ε_g" gives t and eps_g."""
    return [usual_name(word, known) for word in words_in(line) if word]


def rows_among(lines: Iterable[str]) -> list[str]:
    """Return the lines that hold a digit, without any comments."""
    bare = (before_comment(line) for line in lines if not is_comment(line))
    return [line for line in bare if re.search(r"(?<!\w)\d", line)]


def find_header(lines: Sequence[str], known: Collection[str]) -> Header:
    """Find the line of column names: the first whose words are all `known`, such as t and eps_g.

    Failing that, it is the only line above the rows that has several known words.
    """
    likely: list[int] = []  # the numbers of the lines with several known words
    unlikely = []  # other lines of words; the last is a fallback, whose names are refused later
    for number, line in enumerate(lines, 1):
        words = column_names_in(line, known)
        known_count = len([word for word in words if word in known])
        if len(words) < 2 or pairs_in(line) or line in lines[: number - 1]:
            continue  # a lone word, a heading or a repeat
        if any(map(is_number, words)):
            if likely and not is_comment(line):  # the rows have begun
                break
        elif known_count == len(words):
            return _header_at(number, lines)
        elif known_count > 1:
            likely.append(number)
        elif known_count == 1 or not is_comment(line):
            unlikely.append(number)
    candidates = likely or unlikely[-1:]
    if len(candidates) > 1:
        raise ColumnError("lines {} and {} could each be the column names".format(*candidates))
    if not candidates:
        raise ColumnError("has no column names; add them as its first line")
    return _header_at(candidates[0], lines)


def _header_at(number: int, lines: Sequence[str]) -> Header:
    """Read the line with this number, counted from 1, as the column names."""
    above, line, below = lines[: number - 1], lines[number - 1], lines[number:]
    for words in map(words_in, rows_among(above)):
        if len(words) > 1 and all(map(is_number, words)):
            raise ColumnError(f"has numbers above the column names of line {number}; move those up")
    typed, rows = words_in(line), rows_among(below)[:ROWS_FOR_DELIMITER]
    delimiter = _delimiter_of(rows, len(typed), before_comment(without_marks(line)))
    has_row_numbers = rows and re.match(R_ROW_NUMBER, rows[0])
    if has_row_numbers and len(cells_of(rows[0], delimiter)) == len(typed) + 1:
        typed = ["", *typed]  # R gives that column no name
    return Header(number, typed, delimiter)


def _delimiter_of(rows: Sequence[str], width: int, first_line: str) -> str:
    """Return the delimiter that splits each row into `width` numbers, or else `first_line`'s."""
    for delimiter in DELIMITERS:  # rows come first, since NumPy's header may use another delimiter
        table = (cells_of(row.rstrip(",; \n"), delimiter) for row in rows)
        if rows and all(len(row) == width and all(map(is_number_or_blank, row)) for row in table):
            return delimiter
    in_first_line = first_delimiter(first_line)
    splits_rows_too = not rows or len(cells_of(rows[0], in_first_line)) > 1
    return in_first_line if splits_rows_too else first_delimiter(rows[0])


def given_header(lines: Sequence[str], names: Sequence[str]) -> Header:
    """Make a header of the names from --columns, placed just above the first row of numbers."""
    for number, line in enumerate(lines, 1):
        if is_comment(line) or re.fullmatch(PANDAS_NUMBERING, line):
            continue
        first_row = before_comment(line)
        if re.fullmatch(r"\s*1\.0e[-+]\d+ \*\s*", line):  # MATLAB's "1.0e+03 *" above a matrix
            raise ColumnError(f"line {number} scales the numbers below it; use writematrix")
        if any(_is_row(cells_of(first_row, each), names) for each in DELIMITERS):
            rows = [first_row, *rows_among(lines[number:])][:ROWS_FOR_DELIMITER]
            delimiter = _delimiter_of(rows, len(names), first_row)
            if _is_first_unlike_the_rest(split(rows, delimiter)):
                reason = f"line {number} has numbers, but is unlike the rows below it"
                raise ColumnError(f"{reason}; if it is no row, put # before it")
            return Header(number - 1, list(names), delimiter)
    listed = ",".join(name or "_" for name in names)
    raise ColumnError(f"has no row of numbers for the columns {listed}")


def _is_first_unlike_the_rest(rows: Iterable[Sequence[str]]) -> bool:
    """Tell whether all rows but the first are equally long, as under a size line like "50 3"."""
    counts = [len([cell for cell in row if is_number_or_blank(cell)]) for row in rows]
    first, rest = counts[0], counts[1:]
    return len(rest) > 1 and len(set(rest)) == 1 and first != rest[0]


def _is_row(cells: Sequence[str], names: Sequence[str]) -> bool:
    """Tell whether cells are a row of data, even with a bad cell, and no title such as "Run 3"."""
    used = [cell for cell, name in zip(cells, names, strict=False) if name]  # "" skips a column
    is_too_short = len(used) < len([name for name in names if name])
    if is_too_short or not any(map(is_number, used)):
        return False
    words = [cell for cell in used if not is_number_or_blank(cell)]
    starts_with_word = used[0] in words and used[0][0].isalpha()  # unlike ***** or #DIV/0!
    is_title = starts_with_word and len(words) >= len(used) / 2
    return not is_title
