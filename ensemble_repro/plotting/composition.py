"""How headings, legend and panels share a figure. Lengths are in points.

matplotlib's constrained layout fits the panels into what the headings and the legend leave.
"""

import math
import string
import warnings
from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox, offset_copy

from ensemble_repro.errors import InputError
from ensemble_repro.plotting import style, wording
from ensemble_repro.plotting.curves import CurvePanels
from ensemble_repro.plotting.frame import fit_axis, upright_depth
from ensemble_repro.plotting.legend_box import tall_legend, wide_legend
from ensemble_repro.plotting.legend_entries import legend_entries
from ensemble_repro.plotting.maps import MapPanels
from ensemble_repro.plotting.wrapping import fit, size_of
from ensemble_repro.results.result import Result
from ensemble_repro.spec.appearance import FONT_SIZE, INSIDE

Panels = CurvePanels | MapPanels

SMALLEST_TEXT = 2
# The rest are in font sizes.
EDGE = 0.4  # around the figure, and between its parts
TEXT_BESIDE, TEXT_ABOVE, TEXT_BENEATH, BAR = 6, 2.5, 3.5, 5  # BAR is a colour bar's width
# A panel's width with its text: the default; the least for a legend to go to its right unasked;
# and the least that reads well.
USUAL_WIDTH, ROOMY_WIDTH, NARROW_WIDTH = 26, 19.5, 15
USUAL_HEIGHT, LEAST_HEIGHT = 21.5, 11
TALLEST_STACK = 52  # of all rows together, so that they fit on a page

CORNERS = {"right": "upper right", "below": "lower center", "above": "upper center"}


def compose(result: Result) -> Figure:
    """Try the legend in the place asked for, to the right, and below. Only then shrink the text."""
    spec, options = result.spec, result.spec.figure
    panels = (MapPanels if spec.is_heat_map else CurvePanels)(result, spec.panels)
    entries = legend_entries(panels)
    if not entries or options.legend == "none":
        places = ["none"]
    elif options.legend in (None, "auto", "right"):
        places = ["right", "below"]
    else:
        places = [str(options.legend), "right", "below"]
    size = options.text_size
    while size >= SMALLEST_TEXT:
        for place in places:
            with matplotlib.rc_context({"font.size": size}):
                figure = _figure(panels, entries, place, size)
            if figure:
                if size < options.text_size:
                    fix = "give a greater height or width"
                    warnings.warn(f"its text has shrunk to {size:.3g} points; {fix}", stacklevel=1)
                return figure
        size *= 0.9
    raise InputError("its text leaves the panels no room; give a greater height or width", "figure")


def _figure(panels: Panels, entries: Sequence[Line2D], place: str, size: float) -> Figure | None:
    """Make the figure with the legend at `place` and text of `size`, or None if it won't fit."""
    options, edge = panels.spec.figure, EDGE * size
    rows, columns, width, height = _grid(panels, size)
    figure = Figure(dpi=style.DOTS_PER_INCH)
    FigureCanvasAgg(figure)

    margins = dict.fromkeys(CORNERS, 0.0)  # what the legend takes on each side
    if place == "right":
        legend = tall_legend(figure, entries, size, 0.75 * (options.points_high or height))
        margins["right"] = size_of(legend)[0] + 2 * edge
        width = options.points_wide or width + margins["right"]
        least = NARROW_WIDTH if options.legend == "right" else ROOMY_WIDTH
        if width - margins["right"] < columns * _panel_width(panels, least, size):
            return None
    elif place in ("above", "below"):
        legend = wide_legend(figure, entries, size, width - 2 * edge)
        margins[place] = size_of(legend)[1] + 2 * edge
    headings = _add_headings(figure, panels.result, size, width - 2 * edge)
    taken = headings + margins["above"] + margins["below"]
    height = options.points_high or height + taken
    figure.set_size_inches(width / 72, height / 72)  # an inch has 72 points

    _add_panels(figure, panels, rows, columns)
    room = Bbox.from_bounds(0, margins["below"], width - margins["right"], height - taken)
    if not _fit_panels(figure, panels, room, rows, columns, size):
        return None
    if place == "none":
        return figure

    first = figure.axes[0]  # now that the panels stand, put the legend in its place
    frame = first.get_position()
    if place in INSIDE:
        legend = tall_legend(first, entries, size, 0.85 * frame.height * height)
        legend.set(loc=place, frame_on=panels.spec.is_heat_map)
        free = frame.width * width, frame.height * height
    else:
        top = frame.y1 * height + edge if place == "right" else height - headings
        legend.set(loc=CORNERS[place], bbox_to_anchor=(0, 0, 1, top / height))
        free = width, top
    return figure if (np.add(size_of(legend), edge) <= free).all() else None


def _panel_width(panels: Panels, font_sizes: float, size: float) -> float:
    """Convert a panel's width from font sizes to points, and add any colour bar."""
    return font_sizes * max(size, FONT_SIZE) + (BAR * size if panels.spec.is_heat_map else 0)


def _grid(panels: Panels, size: float) -> tuple[int, int, float, float]:
    """Return the numbers of rows and columns, and the width and the height that suit them."""
    count = len(panels.panels)
    most_columns = 2 if count == 4 else min(count, 3)  # four panels make a square
    usual, narrow = (_panel_width(panels, each, size) for each in (USUAL_WIDTH, NARROW_WIDTH))
    width = panels.spec.figure.points_wide or most_columns * usual
    columns = max(1, min(most_columns, int(width / narrow)))
    rows, across = math.ceil(count / columns), width / columns
    # A panel is 0.55 to 0.8 times as high as wide, unless the rows would then overflow a page.
    height = max(min(0.8 * across, USUAL_HEIGHT * max(size, FONT_SIZE)), 0.55 * across)
    height = max(min(height, TALLEST_STACK * size / rows), LEAST_HEIGHT * size)
    for_words = upright_depth(panels.scales[0][0].words, across - TEXT_BESIDE * size, size)
    return rows, columns, width, rows * height + for_words


def _add_headings(figure: Figure, result: Result, size: float, width: float) -> float:
    """Write the title and the conditions at the top, and return the height that they take."""
    title = wording.title(result.spec)
    conditions = wording.conditions(result.spec, result.stand_ins(), result.stand_ins("data"))
    edge = depth = EDGE * size
    for text, its_size, colour in (title, 1.15 * size, "black"), (conditions, size, "#444444"):
        if text:
            shift = offset_copy(figure.transFigure, figure, edge, -depth, units="points")
            heading = figure.text(0, 1, "", va="top", color=colour, transform=shift)
            fit(heading, text, its_size, width)
            depth += size_of(heading)[1] + edge
    return depth


def _add_panels(figure: Figure, panels: Panels, rows: int, columns: int) -> None:
    count, grid = len(panels.panels), figure.add_gridspec(rows, columns)
    for index in range(count):
        above = figure.axes[index - columns] if index >= columns else None
        axes = figure.add_subplot(grid[index], sharex=above)
        panels.draw(axes, index)
        if count > 1:
            axes.set_title(f"({string.ascii_lowercase[index]})", loc="left", size="medium")
        if index + columns < count:  # the panel beneath shows their common axis
            axes.tick_params(labelbottom=False)
            axes.xaxis.label.set_visible(False)
        axes.minorticks_off()  # until the layout is done, which they would slow down
        for artist in *axes.lines, *axes.collections, *axes.spines.values():
            artist.set_in_layout(False)  # they stay within the panel, and are slow to measure


def _fit_panels(
    figure: Figure, panels: Panels, room: Bbox, rows: int, columns: int, size: float
) -> bool:
    """Guess the panels' size, choose ticks for it, and lay out; repeat smaller until they fit."""
    figure_size, pad = 72 * figure.get_size_inches(), EDGE * size / 72
    rect = (*room.p0 / figure_size, *room.size / figure_size)  # left, bottom, width and height
    engine = ConstrainedLayoutEngine(w_pad=pad, h_pad=pad, wspace=0.05, hspace=0, rect=rect)
    width = (
        room.width / columns
        - (TEXT_BESIDE + BAR if panels.spec.is_heat_map else TEXT_BESIDE) * size
    )
    height = (room.height - TEXT_BENEATH * size) / rows - TEXT_ABOVE * size
    while min(width, height) >= 2 * size:
        lengths = width, height, 0.9 * height  # a colour bar's pointed ends take the rest
        for axes, scales in zip(figure.axes, panels.scales, strict=True):
            sides = axes.xaxis, axes.yaxis, *(bar.yaxis for bar in axes.child_axes)
            for axis, scale, length in zip(sides, scales, lengths, strict=False):
                fit_axis(axis, scale, length, size)
        with warnings.catch_warnings(action="error", category=UserWarning):
            warnings.filterwarnings("ignore", "Glyph")
            try:
                engine.execute(figure)
            except UserWarning:  # which says that the labels leave the panels no room
                return False
        actual = figure.axes[0].get_position().size * figure_size
        if (actual >= (width, height)).all():
            _finish_panels(figure)
            return True
        width, height = np.minimum((width, height), actual - size)
    return False


def _finish_panels(figure: Figure) -> None:
    for axes in figure.axes:
        # The layout's last digits differ from run to run, and the files must not.
        axes.set_position(Bbox(axes.get_position().get_points().astype(np.float32)))
        for axis in axes.xaxis, axes.yaxis:
            if axis.get_scale() == "log":
                axis.minorticks_on()
