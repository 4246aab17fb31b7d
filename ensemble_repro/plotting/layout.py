"""Where panels and legend go, so that they fill the width and no text meets another.

Lengths are in points, and the constants in font sizes. Margins come from measured text, which
costs far less than matplotlib's own layout passes.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from matplotlib.lines import Line2D

from ensemble_repro.plotting import legends
from ensemble_repro.plotting.maps import BAR_GAP, BAR_WIDTH
from ensemble_repro.plotting.rulers import Ruler, Ticks
from ensemble_repro.plotting.text import Block, fit
from ensemble_repro.spec.appearance import INSIDE, FigureOptions

EDGE, LABEL_GAP, OVERHANG = 0.4, 0.4, 1.2
TICK_GAPS = 0.6, 0.35, 0.35  # beneath a panel, beside it, and beside its colour bar
USUAL_PANEL, ROOMY_PANEL, NARROW_PANEL, LEAST_PANEL = 21, 15, 10.5, 6
USUAL_MARGIN, USUAL_BAR = 4.7, 4.5


class Side(NamedTuple):
    """What stands along one side of a panel."""

    ticks: Ticks
    label: Block
    label_offset: float

    @property
    def depth(self) -> float:
        return self.label_offset + self.label.height


class Layout(NamedTuple):
    size: float  # of the text
    width: float
    columns: int
    panel_width: float
    panel_height: float
    left: float  # a panel's margins
    right: float
    sides: list[list[Side]]  # for each panel: x, y and any colour bar
    place: str
    legend: legends.Table | None


def arrange(
    rulers: Sequence[Sequence[Ruler]], entries: Sequence[Line2D], options: FigureOptions
) -> Layout:
    """The first arrangement whose panels are wide enough. Only if none is does the text shrink."""
    size, place = options.text_size, (options.legend or "auto") if entries else "none"
    while True:
        for columns, where, least in _choices(len(rulers), place, size):
            layout = _measure(rulers, entries, options.points_wide, size, columns, where, least)
            if layout:
                return layout
        size *= 0.9


def _choices(panels: int, place: str, size: float) -> Iterator[tuple[int, str, float]]:
    """Columns of panels, the legend's place, and the least width of a panel."""
    counts = range(2 if panels == 4 else min(panels, 3), 0, -1)
    if place != "auto":
        yield from ((columns, place, NARROW_PANEL * max(size, 10)) for columns in counts)
        yield 1, place, LEAST_PANEL * size
    if place != "none":
        for columns in counts:
            yield columns, "right", ROOMY_PANEL * max(size, 10)
            yield columns, "below", NARROW_PANEL * max(size, 10)
        yield 1, "below", LEAST_PANEL * size


def _measure(
    rulers: Sequence[Sequence[Ruler]],
    entries: Sequence[Line2D],
    width: float | None,
    size: float,
    columns: int,
    place: str,
    least: float,
) -> Layout | None:
    rows, has_bar = math.ceil(len(rulers) / columns), len(rulers[0]) > 2
    margins = (USUAL_MARGIN + USUAL_BAR * has_bar) * size
    panel_width, legend, beside = USUAL_PANEL * max(size, 10), None, 0.0
    if place == "right":
        spare = width - columns * (least + margins) if width else math.inf
        tall = rows * (_height(panel_width, size) + 2 * size)
        if not (legend := legends.upright(entries, size, spare - EDGE * size, tall)):
            return None
        beside = legend.width + EDGE * size
    if width:
        panel_width = (width - beside) / columns - margins
    height = _height(panel_width, size)
    vertical = [[_side(each[i], i, height, size) for i in range(1, len(each))] for each in rulers]
    left = max(sides[0].depth for sides in vertical) + EDGE * size
    right = OVERHANG * size
    if has_bar:
        right += (BAR_GAP + BAR_WIDTH - EDGE) * size + max(sides[1].depth for sides in vertical)
    if width:
        panel_width = (width - beside) / columns - left - right
    if panel_width < least:
        return None
    width = width or columns * (left + panel_width + right) + beside
    if place in INSIDE:
        legend = legends.upright(entries, size, panel_width - 2 * size, height - 2 * size)
        if not legend or legend.height > height - 2 * size:
            return None
    elif place in ("below", "above"):
        legend = legends.flat(entries, size, width - 2 * EDGE * size)
    beneath = _side(rulers[0][0], 0, panel_width, size)
    sides = [[beneath, *each] for each in vertical]
    return Layout(size, width, columns, panel_width, height, left, right, sides, place, legend)


def _height(width: float, size: float) -> float:
    """Wide panels are flatter, and narrow ones keep room for their ticks."""
    return max(min(0.8 * width, max(17 * size, 170, 0.58 * width)), 10 * size)


def _side(ruler: Ruler, index: int, length: float, size: float) -> Side:
    if index == 0:
        ticks = ruler.ticks(length, size, True, (OVERHANG - 0.1) * size)
    else:  # a colour bar's pointed ends take a tenth of it
        ticks = ruler.ticks(length * (0.9 if index == 2 else 1), size, False)
    offset = ticks.depth + (TICK_GAPS[index] + LABEL_GAP) * size
    return Side(ticks, fit(ruler.label, size, length), offset)
