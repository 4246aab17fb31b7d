"""The keys that say how a figure looks, and change no number."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from typing import NamedTuple

from ensemble_repro.errors import InputError, suggestion
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.typed import (
    DECIMAL_COMMA,
    NUMERAL,
    Keys,
    Kind,
    Number,
    ReadBy,
    Section,
    Switch,
    Word,
    describe,
    find_name,
)
from ensemble_repro.spec.labels import check_drawable

POINTS_IN = {"mm": 72 / 25.4, "cm": 72 / 2.54, "in": 72.0, "pt": 1.0}
WIDTHS = {"column": 243.0, "page": 504.0}  # in points, as are the next two
SHORTEST_SIDE, LONGEST_SIDE = 72, 2160
MOST_DOTS_A_SIDE = 20_000
FONT_SIZE = 10.0
LEAST_WIDTH = 16  # in font sizes: a panel with its ticks and labels
OUTSIDE = ("right", "below", "above")
CORNERS = ("upper left", "upper right", "lower left", "lower right")
INSIDE = ("best", *CORNERS, "upper center", "lower center", "center left", "center right")
PLACES = ("auto", "none", *OUTSIDE, *INSIDE)  # for the legend
# Our name for each kind of line and marker, with matplotlib's code for it.
LINES = {"solid": "-", "dashed": "--", "dotted": ":", "dashdot": "-."}
MARKERS = {
    "circle": "o",
    "square": "s",
    "triangle": "^",
    "diamond": "D",
    "triangle-down": "v",
    "triangle-left": "<",
    "triangle-right": ">",
    "pentagon": "p",
    "hexagon": "h",
    "star": "*",
}

_TABLEAU = "blue|orange|green|red|purple|brown|pink|gray|olive|cyan"
_COLOUR_CODE = f"#[0-9a-f]{{3}}|#[0-9a-f]{{6}}|[bgrcmykw]|tab:({_TABLEAU})"

# What YAML makes of \eta, \tau or \nu between double quotes. Other tabs and line ends are meant.
_ESCAPED = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]"  # control characters, as from \beta and \eta
    r"|[\u2028\u2029\ud800-\udfff\ufffe\uffff]"  # from \Lambda and \Phi, or no character at all
    r"|\r(?!\n)"  # from \rho
    r"|\t(?=au|heta|imes|ext|ilde|anh|o\b)"  # from \tau, \theta and so on
    r"|\n(?=(?:u|abla|eq?)(?![A-Za-z]))"  # from \nu, \nabla, \ne and \neq
)


def as_typed(text: str) -> str:
    r"""Put back the backslashes that YAML has turned into control characters, as in \eta."""
    characters = "\0\a\b\t\n\v\f\r\x1b\x85"  # what it makes of \0, \a, \b, …, \e and \N
    letter_of = dict(zip(characters, "0abtnvfreN", strict=True))
    return _ESCAPED.sub(lambda found: "\\" + letter_of.get(found[0], f"x{ord(found[0]):02x}"), text)


def _text(value: object, longest: int) -> str:
    if not isinstance(value, str) or len(value.strip()) > longest:
        quoting = "in single quotes if it starts with a symbol"
        raise InputError(f"needs text of at most {longest} characters, {quoting}")
    if found := _ESCAPED.search(value):
        cause = "which is what a backslash makes between double quotes"
        raise InputError(f"has the control character {found[0]!r}, {cause}; use single quotes")
    return value.strip()


def _label(value: object) -> str:
    """Read words and mathematics, as one line."""
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    label = " ".join(_text(str(value) if is_number else value, longest=100).split())
    check_drawable(label)
    return label


def _length(value: object, names: tuple[str, ...] = ()) -> str | float:
    """Read a number of inches, a number with its unit, or one of the names of usual widths."""
    if name := find_name(value, names):
        return name
    text = str(value).strip().lower()
    if not (found := re.fullmatch(rf"({NUMERAL}) *(?:(mm|cm|in|pt)|inch|inches)?", text)):
        examples = " or ".join(["a number with mm, cm, in or pt (86mm)", *names])
        fix = DECIMAL_COMMA if re.search(r"\d,\d", text) else f"give {examples}"
        raise InputError(f"{describe(value)} is not a length; {fix}")
    number, unit = float(found[1]), found[2]
    if not SHORTEST_SIDE <= round(number * POINTS_IN[unit or "in"], 6) <= LONGEST_SIDE:
        fix = "" if unit else f" (without a unit it is inches; did you mean {text}mm?)"
        raise InputError(f"{text[:40]} is out of range{fix}; give 1 to 30 inches, or 26 to 762 mm")
    return f"{number:.15g}{unit}" if unit else number


def _place(value: object) -> str:
    """Read where the legend goes. True and false stand for auto and none."""
    if find_name(value, ("false", "no", "off")):
        return "none"
    if find_name(value, ("true", "yes", "on")):
        return "auto"
    return Word(PLACES).read(re.sub(r"[\s_-]+", " ", str(value)))


def _shape(value: object, codes: Mapping[str, str]) -> str:
    """Read a kind of line or of marker, by our name or by matplotlib's code, and give our name."""
    name_of_code = {code: name for name, code in codes.items()}
    return name_of_code.get(str(value)) or Word(tuple(codes)).read(value)


def _colour(value: object) -> str:
    """Read a colour's name in CSS or in matplotlib, or its hexadecimal code."""
    from PIL.ImageColor import colormap  # which loads far sooner than matplotlib's

    text = re.sub(r"\s", "", value.lower()) if isinstance(value, str) else ""
    if text in colormap or re.fullmatch(_COLOUR_CODE, text):
        return text
    if re.fullmatch(r"c\d", text):  # a place in matplotlib's cycle, such as C1
        return text.upper()
    hint = suggestion(text[:80], [*colormap]) if get_close_matches(text[:80], colormap) else ""
    fix = hint or "give a name such as black, or a code in quotes, such as '#0072b2'"
    raise InputError(f"{describe(value)} is not a colour; {fix}")


class CurveLook(NamedTuple):
    """What the user has chosen for a listed curve. The rest is automatic."""

    color: str | None = None
    line: str | None = None
    marker: str | None = None


COLOUR, LABEL = ReadBy(_colour, {"type": "string"}), ReadBy(_label)
LINE = ReadBy(partial(_shape, codes=LINES), {"enum": [*LINES, *LINES.values()]})
MARKER = ReadBy(partial(_shape, codes=MARKERS), {"enum": [*MARKERS, *MARKERS.values()]})
TITLE = ReadBy(partial(_text, longest=limits.TITLE_CHARACTERS), {"type": "string"})
FILE_NAME = ReadBy(partial(_text, longest=4096), {"type": "string"})
_AXIS: dict[str, Kind] = {"min": Number(), "max": Number(), "log": Switch(), "symbol": LABEL}
_FIGURE: dict[str, Kind] = {
    "width": ReadBy(partial(_length, names=tuple(WIDTHS))),
    "height": ReadBy(_length),
    "dpi": Number(50, 2400, whole=True),
    "font_size": Number(4, 36),
    "legend": ReadBy(_place, {"enum": [*PLACES, True, False]}),
    "title": Switch(),
    "conditions": Switch(),
    "data_label": LABEL,
}
AXIS, FIGURE = Keys(_AXIS, may_be_empty=_AXIS), Keys(_FIGURE, may_be_empty=_FIGURE)


@dataclass(frozen=True)
class AxisOptions(Section):
    """How a parameter or an observable is drawn."""

    min: float | None = None
    max: float | None = None
    log: bool | None = None
    symbol: str | None = None


@dataclass(frozen=True)
class FigureOptions(Section):
    """The size of the figure, and what is drawn around its panels."""

    width: str | float | None = None
    height: str | float | None = None
    dpi: int | None = None
    font_size: float | None = None
    legend: str | None = None
    title: bool | None = None
    conditions: bool | None = None
    data_label: str | None = None

    def points(self, side: str) -> float | None:
        """Return the "width" or the "height" in points (1/72 inch), or None if it is automatic."""
        length = getattr(self, side)  # such as 3.5 inches, "column" or "86mm"
        if not isinstance(length, str):
            return None if length is None else 72 * length
        number, unit = length[:-2], length[-2:]
        return WIDTHS[length] if length in WIDTHS else float(number) * POINTS_IN[unit]

    @property
    def text_size(self) -> float:
        return self.font_size or FONT_SIZE

    def __post_init__(self) -> None:
        """Refuse a figure too narrow for a panel, or too large for memory."""
        if (points := self.points("width")) and points < LEAST_WIDTH * self.text_size:
            raise InputError(
                f"{points / 72:.3g} inches leave no room for a panel beside text of "
                f"{self.text_size:g} points; give more, or a font_size of at most "
                f"{points // LEAST_WIDTH:g}",
                "width",
            )
        # Without a width, assume a row of panels, 100 font sizes wide. An inch is 72 points.
        width = self.points("width") or 100 * max(self.text_size, FONT_SIZE)
        most_dpi = MOST_DOTS_A_SIDE * 72 / max(width, self.points("height") or width)
        if self.dpi and self.dpi > most_dpi:
            raise InputError(
                f"{self.dpi} would pass {MOST_DOTS_A_SIDE:,} dots a side; "
                f"give at most {math.floor(most_dpi)}, or a smaller width and height",
                "dpi",
            )
