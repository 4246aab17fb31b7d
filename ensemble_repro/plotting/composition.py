"""How headings, legend and panels share a figure. Lengths are in points, and `size` is the font's.

The constants for lengths, such as EDGE, USUAL_WIDTH and TEXT_BESIDE (a panel), are in font sizes.
"""

import math
import string
import warnings
from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox, offset_copy

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.plotting import fitting, wording
from ensemble_repro.plotting.curves import CurvePanels
from ensemble_repro.plotting.fitting import DOTS_PER_INCH, POINTS_PER_INCH, size_of, text_width
from ensemble_repro.plotting.legend_entries import legend_entries
from ensemble_repro.plotting.maps import MapPanels
from ensemble_repro.results.result import Result
from ensemble_repro.spec.appearance import FONT_SIZE, INSIDE
from ensemble_repro.spec.labels import as_text

SMALLEST_TEXT = 2
# The rest are in font sizes.
EDGE = 0.4  # around the figure, and between its parts
TEXT_BESIDE, TEXT_ABOVE, TEXT_BENEATH, COLOUR_BAR = 6, 2.5, 3.5, 5  # around a panel
# A panel's width with its text: the default; the least for a legend to go to its right unasked;
# and the least that reads well.
USUAL_WIDTH, ROOMY_WIDTH, NARROW_WIDTH = 26, 19.5, 15
USUAL_HEIGHT, LEAST_HEIGHT = 21.5, 11
TALLEST_STACK = 52  # of all rows together, so that they fit on a page
SAMPLE, LONGEST_LABEL, LINE_HEIGHT = 4.1, 15, 1.4  # in a legend; a sample includes its gaps

OUTSIDE_LOCATIONS = {"right": "upper right", "below": "lower center", "above": "upper center"}


def compose(result: Result) -> Figure:
    """Draw a result's figure. Try each place for the legend, and shrink the text if none fits."""
    spec, options = result.spec, result.spec.figure
    panels = (MapPanels if spec.is_heat_map else CurvePanels)(result, spec.panels)
    entries = legend_entries(panels)
    places = ["right", "below"]
    if not entries or options.legend == "none":
        places = ["none"]
    elif options.legend in ("above", "below", *INSIDE):
        places.insert(0, options.legend)
    size = options.text_size
    while size >= SMALLEST_TEXT:
        for place in places:
            with matplotlib.rc_context({"font.size": size}):
                figure = Layout(panels, size).with_legend(entries, place)
            if figure:
                if size < options.text_size:
                    fix = "give a greater height or width"
                    warnings.warn(f"its text has shrunk to {size:.3g} points; {fix}", stacklevel=1)
                return figure
        size *= 0.9
    raise InputError("its text leaves the panels no room; give a greater height or width", "figure")


class Layout:
    """One try at a figure. The "grid" is all the panels, with their ticks and labels."""

    def __init__(self, panels: CurvePanels | MapPanels, size: float) -> None:
        """Choose the grid's width, and as many columns as fit into it."""
        self.panels, self.options, self.size = panels, panels.spec.figure, size
        self.given_width, self.given_height = map(self.options.points, ("width", "height"))
        self.edge, self.figure = EDGE * size, Figure(dpi=DOTS_PER_INCH)
        self.bar_width = COLOUR_BAR * size if panels.spec.is_heat_map else 0
        count = len(panels.names)
        most_columns = 2 if count == 4 else min(count, 3)  # four panels make a square
        self.grid_width = self.given_width or most_columns * self._panel_width(USUAL_WIDTH)
        fitting_columns = int(self.grid_width / self._panel_width(NARROW_WIDTH))
        self.columns = max(1, min(most_columns, fitting_columns))
        self.rows = math.ceil(count / self.columns)

    def _panel_width(self, font_sizes: float) -> float:
        return font_sizes * max(self.size, FONT_SIZE) + self.bar_width  # in points, with colour bar

    def _grid_height(self) -> float:
        """Return a height for the grid that keeps panels well shaped, plus any rotated x labels."""
        size, width = self.size, self.grid_width / self.columns  # of one panel, as is `height`
        height = np.clip(USUAL_HEIGHT * max(size, FONT_SIZE), 0.55 * width, 0.8 * width)
        height = min(height, TALLEST_STACK * size / self.rows)
        height = max(height, LEAST_HEIGHT * size)
        words, axis_length = self.panels.x_scale.words, width - TEXT_BESIDE * size
        return self.rows * height + fitting.rotated_depth(words, axis_length, size)

    def with_legend(self, entries: Sequence[Line2D], place: str) -> Figure | None:
        """Make the figure with the legend at `place`, or return None if they don't all fit."""
        self._add_panels()
        legend = None if place == "none" else self._add_legend(entries, place)
        room = self._room_for_grid(legend, place)
        least_width = NARROW_WIDTH if self.options.legend == "right" else ROOMY_WIDTH
        is_narrow = place == "right" and room.width / self.columns < self._panel_width(least_width)
        if is_narrow or not self._fit_panels(room) or (legend and _sticks_out(legend)):
            return None
        for axes in self.figure.axes:  # round off the last digits, which differ from run to run
            axes.set_position(Bbox(axes.get_position().get_points().astype(np.float32)))
        return self.figure

    def _room_for_grid(self, legend: Legend | None, place: str) -> Bbox:
        """Size the figure and add its headings. Return what they and the legend leave free."""
        legend_width, legend_height = size_of(legend) if legend else (0, 0)
        right = legend_width + 2 * self.edge if place == "right" else 0
        above = legend_height + 2 * self.edge if place == "above" else 0
        below = legend_height + 2 * self.edge if place == "below" else 0
        width = self.given_width or self.grid_width + right
        headings = self._add_headings(width)
        height = self.given_height or headings + above + self._grid_height() + below
        fitting.set_size(self.figure, width, height)
        if legend and place in OUTSIDE_LOCATIONS:  # its frame is the figure beneath the headings
            legend.set_bbox_to_anchor((0, 0, 1, 1 - headings / height), self.figure.transFigure)
        return Bbox.from_extents(0, below, width - right, height - headings - above)

    def _add_panels(self) -> None:
        """Draw the panels, lettered (a), (b) and so on. Those in a column share their x axis."""
        count, grid = len(self.panels.names), self.figure.add_gridspec(self.rows, self.columns)
        for index, (x, y, *_) in enumerate(self.panels.scales):  # the ranges of its two axes
            above = self.figure.axes[index - self.columns] if index >= self.columns else None
            axes = self.figure.add_subplot(grid[index], sharex=above)
            axes.set(xscale="log" if x.log else "linear", yscale="log" if y.log else "linear")
            axes.set(xlim=(x.low, x.high), ylim=(y.low, y.high))
            self.panels.draw(axes, index)
            if count > 1:
                axes.set_title(f"({string.ascii_lowercase[index]})", loc="left", size="medium")
            if index + self.columns < count:  # the panel beneath shows their common axis
                axes.tick_params(labelbottom=False)
                axes.xaxis.label.set_visible(False)
            for artist in *axes.lines, *axes.collections, *axes.spines.values():
                artist.set_in_layout(False)  # they stay within the panel, and are slow to measure

    def _add_legend(self, entries: Sequence[Line2D], place: str) -> Legend:
        """Add the legend: wide if above or below, and otherwise tall. Long labels are wrapped."""
        widths = np.array([text_width(str(entry.get_label()), self.size) for entry in entries])
        if place in ("above", "below"):  # as many columns as fit
            sample = SAMPLE * self.size  # the width of the line or marker before a label
            room = self.grid_width - 2 * self.edge
            columns, line_length = _most_columns(widths + sample, room), room - sample
        else:  # as few columns as keep it within 3/4 of the grid's height (a panel's, if inside)
            line_length = LONGEST_LABEL * self.size
            grid_height = self.given_height or self._grid_height()
            room = 0.75 * (grid_height if place == "right" else grid_height / self.rows)
            line_count = np.ceil(widths / line_length).sum()
            columns = math.ceil(line_count * LINE_HEIGHT * self.size / room)
        legend = self.figure.axes[0].legend(handles=entries, ncols=columns)
        is_on_map = place in INSIDE and self.panels.spec.is_heat_map
        legend.set(loc=OUTSIDE_LOCATIONS.get(place, place), in_layout=False, frame_on=is_on_map)
        for label in legend.get_texts():
            fitting.fit_label(label, label.get_text(), self.size, line_length)
        return legend

    def _add_headings(self, width: float) -> float:
        """Write the title and a line of parameter values at the top, and return their height."""
        result, figure = self.panels.result, self.figure
        title = "" if self.options.title is False else as_text(result.spec.title.expandtabs())
        conditions = "" if self.options.conditions is False else wording.conditions(result)
        depth = self.edge  # below the top of the figure
        for text, scale, colour in (title, 1.15, "black"), (conditions, 1, "#444444"):
            if text:
                shift = offset_copy(figure.transFigure, figure, self.edge, -depth, units="points")
                heading = figure.text(0, 1, "", va="top", color=colour, transform=shift)
                fitting.fit_label(heading, text, scale * self.size, width - 2 * self.edge)
                depth += size_of(heading)[1] + self.edge
        return depth

    def _fit_panels(self, room: Bbox) -> bool:
        """Guess a panel's size, choose ticks for it, and lay out; repeat smaller until they fit."""
        size = self.size
        width = room.width / self.columns - TEXT_BESIDE * size - self.bar_width  # of its frame
        height = (room.height - TEXT_BENEATH * size) / self.rows - TEXT_ABOVE * size
        while min(width, height) >= 2 * size:
            for axes, scales in zip(self.figure.axes, self.panels.scales, strict=True):
                fitting.fit_frame(axes, scales, width, height)
            if not self._lay_out(room):
                return False
            real_width, real_height = size_of(self.figure.axes[0])
            if real_width >= width and real_height >= height:
                return True
            width, height = min(width, real_width - size), min(height, real_height - size)
        return False

    def _lay_out(self, room: Bbox) -> bool:
        """Let matplotlib arrange the panels within `room`. Return False if they do not fit."""
        pad, inches = self.edge / POINTS_PER_INCH, self.figure.get_size_inches()
        rect = Bbox(room.get_points() / POINTS_PER_INCH / inches).bounds  # in parts of the figure
        engine = ConstrainedLayoutEngine(w_pad=pad, h_pad=pad, wspace=0.05, hspace=0, rect=rect)
        with warnings.catch_warnings(record=True, action="always") as caught:
            engine.execute(self.figure)
        return not any("constrained_layout not applied" in str(each.message) for each in caught)


def _most_columns(widths: Array, room: float) -> int:
    """Return how many legend columns give the fewest rows, while no wider in all than `room`."""
    for rows in range(1, len(widths)):
        columns = np.array_split(widths, math.ceil(len(widths) / rows))
        if sum(column.max() for column in columns) <= room:
            return len(columns)
    return 1


def _sticks_out(legend: Legend) -> bool:
    """Tell whether a legend crosses its frame, which is a panel's or the figure's."""
    frame, box = legend.get_bbox_to_anchor(), legend.get_window_extent()
    return not all(frame.contains(x, y) for x, y in box.corners())
