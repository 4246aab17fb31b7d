"""How programs write a number, a blank or a comment in a table."""

import math
import re
from contextlib import suppress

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
_MARK = rf"{_HASH}|%|!|//|/\*|\(\*"
_COMMENT_LINE = re.compile(rf'[\s"]*({_MARK})')
# A heading's value is a list, a mapping, or a word or number, which may have a decimal comma.
_VALUE = r'\[[^=]*\]|\{.*?\}|[^\s,;|"]++(?:,\d++(?!\.))?'
# As in "eta = 0.5" or "eta: 0.5", with whatever parts it from the next pair.
_PAIR = re.compile(rf'([^\W\d]\w*+) *(?:=|:(?= *[-.\d])) *({_VALUE})[\s,;|"]*+')
# The start of a comment after a row's cells. A bare % may mean per cent, so a word must follow it.
_TRAILING_COMMENT = re.compile(rf"{_HASH}|(?<=[\s,;])(%+ *[^\W\d]|!|//|/\*|\(\*)")
# A line in which some cell starts as a number does, and that has no sign of a comment or heading.
PLAIN_ROW = re.compile(r"(?=(?:[^,;|\s]*+[,;|\s])*?[-.\d])[^#%!/*=]*+$")


def read_cell(text: str) -> float | str:
    """Return a cell's number, NaN for a blank, or else its text."""
    text = text.strip()
    with suppress(ValueError):
        return float(text)
    spelled = text.lower()
    if _BLANK.fullmatch(spelled):
        return math.nan
    if fraction := _FRACTION.fullmatch(spelled):
        return int(fraction[1]) / int(fraction[2])
    with suppress(ValueError, OverflowError):
        if _HEXADECIMAL.fullmatch(spelled):
            return float.fromhex(spelled)
        for pattern, replacement in _SPELLINGS:
            spelled = re.sub(pattern, replacement, spelled)
        return float(spelled)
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
    """Return a heading's names and values. A line that holds anything else is prose."""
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
