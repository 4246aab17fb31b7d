"""Measuring text, and fitting it into a width. Lengths are in points."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

import matplotlib
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text

from ensemble_repro.plotting.style import DOTS_PER_INCH

_LETTER = r"(?:\\\$|\$[^$]+\$|\S)"  # a formula is never broken
_UNBROKEN = f"{_LETTER}+"
# What a long line is broken into, for as long as a piece is too wide, and what joins the pieces.
_BREAKS = (
    (rf"{_UNBROKEN}(?:(?<!;) +{_UNBROKEN})*", " "),  # clauses between semicolons
    (rf"{_UNBROKEN}(?:(?: =| or|(?<=:)) {_UNBROKEN})*", " "),  # such as "t = 10 or 20"
    (_UNBROKEN, " "),
    (_LETTER, ""),
)
SPACE = 0.32  # in font sizes, with the blank sides of the letters around it


class TextBox(NamedTuple):
    text: str
    size: float
    width: float
    height: float

    @property
    def look(self) -> dict[str, Any]:
        return {"fontsize": self.size, "linespacing": 1.25 if "\n" in self.text else "normal"}


@cache
def _blank_figure() -> Figure:
    figure = Figure((0.1, 0.1), DOTS_PER_INCH)
    FigureCanvasAgg(figure)
    return figure


def measure(text: str, size: float) -> TextBox:
    return _measure(text, size, FontProperties(), matplotlib.rcParams["text.usetex"])


@lru_cache(4096)
def _measure(text: str, size: float, font: FontProperties, usetex: bool) -> TextBox:
    """Take the settings as arguments, so that the cache tells them apart."""
    if not text:
        return TextBox(text, size, 0, 0)
    look = {"fontproperties": font, "usetex": usetex, **TextBox(text, size, 0, 0).look}
    probe = Text(text=text, figure=_blank_figure(), **look)
    box = probe.get_window_extent()
    return TextBox(text, size, box.width * 72 / DOTS_PER_INCH, box.height * 72 / DOTS_PER_INCH)


def wrap(text: str, size: float, room: float) -> TextBox:
    lines = [line for each in text.splitlines() for line in _lines(each, size, room, _BREAKS)]
    return measure("\n".join(lines), size)


def fit(text: str, size: float, room: float) -> TextBox:
    """Wrap the text, and make it smaller if a formula is still wider than the room."""
    box = wrap(text, size, room)
    if box.width > room:
        return measure(box.text, max(1, 0.98 * size * room / box.width))
    return box


def _lines(text: str, size: float, room: float, breaks: Sequence[tuple[str, str]]) -> list[str]:
    """Fill lines with the pieces that the first break gives, breaking further any too wide."""
    if not breaks or measure(text, size).width <= room:
        return [text]
    pattern, joint = breaks[0]
    used = room  # as if a line were full, so that the first piece starts one
    lines: list[str] = []
    for found in re.findall(pattern, text):
        for piece in _lines(found, size, room, breaks[1:]):
            width = measure(piece, size).width
            used += width + (SPACE if joint else SPACE / 4) * size
            if used > room:
                lines, used = [*lines, piece], width
            else:
                lines[-1] += joint + piece
    return lines
