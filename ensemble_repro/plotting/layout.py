"""Where headings, panels and legend go, so that they fill the figure and no text meets another.

Lengths are in points, downwards from the top, and the constants in font sizes. Margins come from
measured text, which costs far less than matplotlib's own layout passes.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from matplotlib.lines import Line2D

from ensemble_repro.plotting.legend_layout import LegendLayout, tall_legend, wide_legend
from ensemble_repro.plotting.maps import BAR_GAP, BAR_WIDTH
from ensemble_repro.plotting.scales import Scale
from ensemble_repro.plotting.text_boxes import TextBox, fit
from ensemble_repro.plotting.ticks import Ticks, choose_ticks
from ensemble_repro.spec.appearance import FONT_SIZE, INSIDE, FigureOptions

EDGE = 0.4  # around the figure, and between its parts
LABEL_GAP = 0.4  # from the ticks' labels to the axis's label
LEGEND_GAP = 0.5  # from the panels to a legend below them
OVERHANG = 1.2  # right of a panel, for its last tick's label
X_TICK_GAP, Y_TICK_GAP = 0.6, 0.35  # from an axis to its ticks' labels
TITLE_SIZE = 1.15
ABOVE_PANEL = 0.7
LETTER_HEIGHT = 0.8  # of the (a) above a panel
# A panel's width: unless the figure's is given; the least beside a legend; the least that reads
# well; and the least of all.
USUAL_WIDTH, ROOMY_WIDTH, NARROW_WIDTH, LEAST_WIDTH = 21, 15, 10.5, 6
LEAST_HEIGHT = 3
# Estimates, until the text is measured: of a panel's two margins, and of a colour bar with labels.
USUAL_MARGIN, USUAL_BAR = 4.7, 4.5
TALLEST_STACK = 44  # of the panels in one column together, so that they fit on a page
TALLEST_SHAPE = 1.5  # a panel's height over its width, past which panels are better stacked


class Contents(NamedTuple):
    """All that takes room in a figure."""

    scales: Sequence[Sequence[Scale]]  # for each panel: x, y and any colour bar
    entries: Sequence[Line2D]
    title: str
    conditions: str


class Arrangement(NamedTuple):
    columns: int
    place: str  # of the legend
    least_width: float  # of a panel


class Side(NamedTuple):
    """The ticks and the label along one side of a panel."""

    ticks: Ticks
    label: TextBox
    tick_gap: float
    label_offset: float

    @property
    def depth(self) -> float:
        return self.label_offset + self.label.height


@dataclass(frozen=True)
class Layout:
    size: float  # of the text
    width: float
    columns: int
    panel_width: float
    panel_height: float
    left: float  # a panel's margins
    right: float
    sides: list[list[Side]]  # for each panel: x, y and any colour bar
    place: str
    legend: LegendLayout | None
    title: TextBox
    conditions: TextBox

    @property
    def rows(self) -> int:
        return math.ceil(len(self.sides) / self.columns)

    @property
    def conditions_top(self) -> float:
        return self._after(EDGE * self.size, self.title.height)

    @property
    def panels_top(self) -> float:
        top = self._after(self.conditions_top, self.conditions.height)
        if self.legend and self.place == "above":
            return self._after(top, self.legend.height)
        return top

    @property
    def panels_bottom(self) -> float:
        """Stacked panels share their horizontal axis, so only the last row has room for one."""
        return self.corner(len(self.sides) - 1)[1] + self.panel_height + self.sides[0][0].depth

    @property
    def legend_top(self) -> float:
        if self.place == "above":
            return self._after(self.conditions_top, self.conditions.height)
        if self.place == "below":
            return self.panels_bottom + LEGEND_GAP * self.size
        return self.corner(0)[1]

    @property
    def height(self) -> float:
        bottom = self.panels_bottom
        if self.legend:
            bottom = max(bottom, self.legend_top + self.legend.height)
        return bottom + (EDGE + LEGEND_GAP / 2) * self.size

    def corner(self, panel: int) -> tuple[float, float]:
        """Return the upper left corner of a panel."""
        row, column = divmod(panel, self.columns)
        above = ABOVE_PANEL * self.size
        if len(self.sides) > 1:
            above += LETTER_HEIGHT * self.size
        pitch = above + self.panel_height + EDGE * self.size
        left = self.left + column * (self.left + self.panel_width + self.right)
        return left, self.panels_top + above + row * pitch

    def _after(self, top: float, height: float) -> float:
        return top + height + EDGE * self.size if height else top


def arrange(contents: Contents, options: FigureOptions) -> Layout:
    """Lay the figure out. Only if no arrangement fits does the text shrink."""
    size = options.text_size
    while not (layout := fitting_layout(contents, options, size)):
        size *= 0.9
    return layout


def fitting_layout(
    contents: Contents, options: FigureOptions, size: float, least_height: float = LEAST_HEIGHT
) -> Layout | None:
    """Return the first layout whose panels are large enough and, if there is one, not too tall."""
    too_tall = None
    for arrangement in _arrangements(contents, options, size):
        layout = _measure(contents, arrangement, size, options.points_wide)
        if layout and options.points_high:
            layout = _stretched(layout, contents, arrangement, options, least_height * size)
        if layout is None:
            continue
        if not options.points_high or layout.panel_height <= TALLEST_SHAPE * layout.panel_width:
            return layout
        too_tall = too_tall or layout
    return too_tall


def _arrangements(contents: Contents, options: FigureOptions, size: float) -> Iterator[Arrangement]:
    """Yield arrangements, from the best to the most cramped."""
    panels, place = len(contents.scales), options.legend or "auto"
    most_columns = 2 if panels == 4 else min(panels, 3)  # four panels make a square
    counts = range(most_columns, 0, -1)
    roomy, narrow = (each * max(size, FONT_SIZE) for each in (ROOMY_WIDTH, NARROW_WIDTH))
    if not contents.entries:
        place = "none"
    if place != "auto":
        yield from (Arrangement(columns, place, narrow) for columns in counts)
        yield from (Arrangement(columns, place, LEAST_WIDTH * size) for columns in counts[::-1])
    if place != "none":
        for columns in counts:
            yield Arrangement(columns, "right", roomy)
            yield Arrangement(columns, "below", narrow)
        yield from (Arrangement(columns, "below", LEAST_WIDTH * size) for columns in counts[::-1])


def _stretched(
    layout: Layout, contents: Contents, chosen: Arrangement, options: FigureOptions, least: float
) -> Layout | None:
    """Give the panels the height that the figure leaves them. Return None if that is too little."""

    def filled(layout: Layout) -> Layout:
        # A legend beside the panels takes none of their height.
        counted = replace(layout, legend=None) if layout.place == "right" else layout
        spare = (options.points_high or 0) - counted.height
        return replace(layout, panel_height=layout.panel_height + spare / layout.rows)

    # Labels are broken anew for the new height, which may move the margins and so the height.
    for _ in range(3):
        height = filled(layout).panel_height
        if height < least:
            return None
        again = _measure(contents, chosen, layout.size, options.points_wide, height)
        if again is None:
            return None
        layout = filled(again)
        if math.isclose(layout.panel_height, height):
            break
    is_met = math.isclose(layout.height, options.points_high or 0)
    return layout if is_met and layout.panel_height >= least else None


def _measure(
    contents: Contents,
    arrangement: Arrangement,
    size: float,
    width: float | None,
    panel_height: float | None = None,
) -> Layout | None:
    """Work out one arrangement. Return None if the panels or the legend lack room."""
    columns, place, least_width = arrangement
    rows, has_bar = math.ceil(len(contents.scales) / columns), len(contents.scales[0]) > 2
    usual_margins = (USUAL_MARGIN + USUAL_BAR if has_bar else USUAL_MARGIN) * size
    panel_width = USUAL_WIDTH * max(size, FONT_SIZE)
    legend, beside = None, 0.0  # the width that a legend takes beside the panels
    if place == "right":
        spare = width - columns * (least_width + usual_margins) if width else math.inf
        tall = rows * ((panel_height or _usual_height(panel_width, size)) + 2 * size)
        if not (legend := tall_legend(contents.entries, size, spare - EDGE * size, tall)):
            return None
        beside = legend.width + EDGE * size
    if width:
        panel_width = (width - beside) / columns - usual_margins
    height = panel_height or _usual_height(panel_width, size)
    if panel_height is None and columns == 1 and rows > 2:
        height = min(height, max(TALLEST_STACK / rows, 8) * size)

    vertical = [_vertical_sides(scales[1:], height, size) for scales in contents.scales]
    left = max(sides[0].depth for sides in vertical) + EDGE * size
    right = OVERHANG * size
    if has_bar:
        right += (BAR_GAP + BAR_WIDTH - EDGE) * size + max(sides[1].depth for sides in vertical)
    if width:
        panel_width = (width - beside) / columns - left - right
    if panel_width < least_width:
        return None
    width = width or columns * (left + panel_width + right) + beside

    if place in INSIDE:
        legend = tall_legend(contents.entries, size, panel_width - 2 * size, height - 2 * size)
        if not legend or legend.height > height - 2 * size:
            return None
    elif place in ("below", "above"):
        legend = wide_legend(contents.entries, size, width - 2 * EDGE * size)
    x = contents.scales[0][0]
    ticks = choose_ticks(x, panel_width, size, horizontal=True, overhang=(OVERHANG - 0.1) * size)
    beneath = _side(x, ticks, X_TICK_GAP, panel_width, size)
    room = width - left - EDGE * size
    return Layout(
        size=size,
        width=width,
        columns=columns,
        panel_width=panel_width,
        panel_height=height,
        left=left,
        right=right,
        sides=[[beneath, *each] for each in vertical],
        place=place,
        legend=legend,
        title=fit(contents.title, TITLE_SIZE * size, room),
        conditions=fit(contents.conditions, size, room),
    )


def _usual_height(width: float, size: float) -> float:
    """Make wide panels flatter, and keep room for the ticks of narrow ones."""
    when_wide = max(0.58 * width, 17 * max(size, FONT_SIZE))
    height = min(0.8 * width, when_wide)
    return max(height, 10 * size)


def _vertical_sides(scales: Sequence[Scale], height: float, size: float) -> list[Side]:
    """Lay out the y axis and any colour bar, whose pointed ends take a tenth of it."""
    return [
        _side(scale, choose_ticks(scale, length, size, horizontal=False), Y_TICK_GAP, height, size)
        for scale, length in zip(scales, (height, 0.9 * height), strict=False)
    ]


def _side(scale: Scale, ticks: Ticks, gap: float, length: float, size: float) -> Side:
    label_offset = ticks.depth + (gap + LABEL_GAP) * size
    return Side(ticks, fit(scale.label, size, length), gap * size, label_offset)
