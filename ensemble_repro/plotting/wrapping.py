"""Measuring text, and fitting it into a width. Lengths are in points.

matplotlib wraps text only at the figure's edge, and would break a formula.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import RendererAgg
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
_FIGURE = Figure(dpi=DOTS_PER_INCH)
_RENDERER = RendererAgg(1, 1, DOTS_PER_INCH)  # type: ignore[no-untyped-call]


def size_of(artist: Artist) -> tuple[float, float]:
    """Return the width and the height of a text or a legend."""
    box = artist.get_window_extent(_RENDERER)
    return box.width * 72 / DOTS_PER_INCH, box.height * 72 / DOTS_PER_INCH


def text_width(text: str, size: float) -> float:
    return _width(text, FontProperties(size=size), rcParams["text.usetex"])


@lru_cache(4096)
def _width(text: str, font: FontProperties, usetex: bool) -> float:
    return size_of(Text(text=text, fontproperties=font, usetex=usetex, figure=_FIGURE))[0]


def fit(label: Text, text: str, size: float, room: float) -> None:
    """Give a label this text in lines that fit the room, and shrink it if a formula is wider."""
    lines = [line for each in text.splitlines() for line in _lines(each, size, room, _BREAKS)]
    wrapped = "\n".join(lines)
    if (width := text_width(wrapped, size)) > room:
        size = max(1, 0.98 * size * room / width)
    label.set(text=wrapped, fontsize=size, linespacing=1.25 if len(lines) > 1 else "normal")


def _lines(text: str, size: float, room: float, breaks: Sequence[tuple[str, str]]) -> list[str]:
    """Fill lines with the pieces that the first break gives, breaking further any too wide."""
    if not breaks or text_width(text, size) <= room:
        return [text]
    pattern, joint = breaks[0]
    used = room  # as if a line were full, so that the first piece starts one
    lines: list[str] = []
    for found in re.findall(pattern, text):
        for piece in _lines(found, size, room, breaks[1:]):
            width = text_width(piece, size)
            used += width + (SPACE if joint else SPACE / 4) * size
            if used > room:
                lines, used = [*lines, piece], width
            else:
                lines[-1] += joint + piece
    return lines
