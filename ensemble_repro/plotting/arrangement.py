"""A figure's size, and how headings, legend and panels share it. Lengths are in points."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox

from ensemble_repro.plotting.legend_box import LegendBox, tall_legend, wide_legend
from ensemble_repro.plotting.scales import Scale
from ensemble_repro.plotting.text_boxes import TextBox, fit
from ensemble_repro.plotting.ticks import word_ticks
from ensemble_repro.spec.appearance import FONT_SIZE, INSIDE, FigureOptions

# These are in font sizes.
EDGE = 0.4  # around the figure, and between its parts
TITLE_SIZE = 1.15
# About what text takes: beside each panel, above each, beneath the last row, and for a colour bar.
BESIDE, ABOVE, BENEATH, BAR = 6, 2.5, 3.5, 5
# A panel's width with its text: unless the figure's is given; the least beside an automatic
# legend; and the least that reads well.
USUAL_WIDTH, ROOMY_WIDTH, NARROW_WIDTH = 26, 19.5, 15
USUAL_HEIGHT, LEAST_HEIGHT = 21.5, 11
TALLEST_STACK = 52  # of all rows together, so that they fit on a page


class Contents(NamedTuple):
    """All that takes room in a figure."""

    scales: Sequence[Sequence[Scale]]  # for each panel: x, y and any colour bar
    entries: Sequence[Line2D]
    title: str
    conditions: str


class Arrangement(NamedTuple):
    size: float  # of the text
    width: float
    height: float
    columns: int
    room: Bbox  # for all panels, as parts of the figure
    panel: tuple[float, float]  # about the width and the height of one, inside its frame
    place: str  # of the legend
    legend: LegendBox | None
    title: TextBox
    conditions: TextBox


def arrangements(contents: Contents, options: FigureOptions, size: float) -> Iterator[Arrangement]:
    """Yield those in which the legend has room: in the place asked for, to the right, or below."""
    asked = (options.legend or "auto") if contents.entries else "none"
    places = [] if asked == "auto" else [asked]
    if asked != "none":
        places += ["right", "below"]
    for place in dict.fromkeys(places):
        if arrangement := _arranged(contents, options, size, place):
            yield arrangement


def _arranged(
    contents: Contents, options: FigureOptions, size: float, place: str
) -> Arrangement | None:
    """Share out the figure for one place of the legend. Return None if the legend does not fit."""
    count, edge = len(contents.scales), EDGE * size
    unit = max(size, FONT_SIZE)  # smaller text makes no smaller panels
    bar = BAR * size if len(contents.scales[0]) > 2 else 0
    most_columns = 2 if count == 4 else min(count, 3)  # four panels make a square
    width = options.points_wide or most_columns * (USUAL_WIDTH * unit + bar)
    columns = max(1, min(most_columns, int(width / (NARROW_WIDTH * unit + bar))))
    rows = math.ceil(count / columns)
    usual_height = _usual_height(contents, width / columns, rows, size)

    legend, beside = None, 0.0
    if place in ("above", "below"):
        legend = wide_legend(contents.entries, size, width - 2 * edge)
    elif place != "none":
        legend = tall_legend(contents.entries, size, 0.75 * (options.points_high or usual_height))
    if legend and place == "right":
        beside = legend.width + 2 * edge
        width = options.points_wide or width + beside
        least = NARROW_WIDTH if options.legend == "right" else ROOMY_WIDTH
        if (width - beside) / columns < least * unit + bar:
            return None

    title = fit(contents.title, TITLE_SIZE * size, width - 2 * edge)
    conditions = fit(contents.conditions, size, width - 2 * edge)
    above = edge + sum(each.height + edge for each in (title, conditions) if each.text)
    below = 0.0
    if legend and place == "above":
        above += legend.height + 2 * edge
    elif legend and place == "below":
        below = legend.height + 2 * edge
    height = options.points_high or above + usual_height + below
    room_height = height - above - below
    panel_width = (width - beside) / columns - bar - BESIDE * size
    panel_height = (room_height - BENEATH * size) / rows - ABOVE * size

    if legend and place == "right" and legend.height > room_height - ABOVE * size:
        return None
    if legend and place in INSIDE and (legend.width > panel_width or legend.height > panel_height):
        return None
    room = Bbox.from_bounds(0, below / height, 1 - beside / width, room_height / height)
    panel = panel_width, panel_height
    return Arrangement(size, width, height, columns, room, panel, place, legend, title, conditions)


def _usual_height(contents: Contents, width: float, rows: int, size: float) -> float:
    """Return the height for rows of panels of this width. Wide ones are flatter."""
    height = max(min(0.8 * width, USUAL_HEIGHT * max(size, FONT_SIZE)), 0.55 * width)
    height = max(min(height, TALLEST_STACK * size / rows), LEAST_HEIGHT * size)
    words = contents.scales[0][0].words
    upright_words = word_ticks(words, width - BESIDE * size, size).depth if words else 0
    return rows * height + upright_words
