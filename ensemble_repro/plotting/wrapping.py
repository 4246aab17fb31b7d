"""Measuring text, and fitting it into a width. Lengths are in points.

matplotlib wraps text only at the figure's edge, and would break a formula.
"""

import re
from bisect import bisect

from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from ensemble_repro.plotting.latex import FORMULA

DOTS_PER_INCH, POINTS_PER_INCH = 200, 72
# What a line may end with, the best first.
LINE_ENDS = (
    "; ",
    r"(?<![=:])(?<! or) (?!= |or )",  # a space, unless it is within such as "t = 10 or 20"
    " ",
    r"\\\$|.",  # any character
)
_FIGURE = Figure(dpi=DOTS_PER_INCH)
_RENDERER = RendererAgg(1, 1, DOTS_PER_INCH)  # type: ignore[no-untyped-call]


def size_of(artist: Artist) -> tuple[float, float]:
    """Return the width and the height of a text, a legend or a panel."""
    box, points_per_dot = artist.get_window_extent(_RENDERER), POINTS_PER_INCH / DOTS_PER_INCH
    return box.width * points_per_dot, box.height * points_per_dot


def text_width(text: str, size: float) -> float:
    return size_of(Text(text=text, fontsize=size, figure=_FIGURE))[0]


def fit(label: Text, text: str, size: float, room: float) -> None:
    """Give a label this text in lines that fit the room, and shrink it if a formula is wider."""
    lines = [line for each in text.splitlines() for line in _lines(each, size, room)]
    wrapped = "\n".join(lines)
    if (width := text_width(wrapped, size)) > room:
        size = max(1, 0.98 * size * room / width)
    label.set(text=wrapped, fontsize=size, linespacing=1.25 if len(lines) > 1 else "normal")


def _lines(text: str, size: float, room: float) -> list[str]:
    """Cut text into lines. Each stops at the last end that fits, of the best kind that does."""
    if text_width(text, size) <= room:
        return [text] if text else []
    formulas = [found.span() for found in re.finditer(FORMULA, text)]
    for pattern in LINE_ENDS:
        ends = [found.end() for found in re.finditer(pattern, text)]
        ends = [end for end in ends if not any(start < end < stop for start, stop in formulas)]
        fitting = bisect(ends, room, key=lambda end: text_width(text[:end].rstrip(), size))
        if fitting > 0:
            break
    end = ends[max(fitting - 1, 0)]  # if none fits, the line is one formula that is too wide
    return [text[:end].rstrip(), *_lines(text[end:].lstrip(), size, room)]
