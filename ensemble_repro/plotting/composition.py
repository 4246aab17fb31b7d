"""A whole figure: its headings, its legend, and panels that matplotlib's layout fits between."""

import math
import string
import warnings
from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.transforms import Bbox

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.plotting import style, wording
from ensemble_repro.plotting.arrangement import EDGE, Arrangement, Contents, arrangements
from ensemble_repro.plotting.curve_styles import Palette
from ensemble_repro.plotting.curves import CurvePanels
from ensemble_repro.plotting.legend_entries import legend_entries
from ensemble_repro.plotting.maps import MapPanels
from ensemble_repro.plotting.scales import Scale
from ensemble_repro.plotting.text_boxes import fit
from ensemble_repro.plotting.ticks import choose_ticks
from ensemble_repro.results.result import Result
from ensemble_repro.spec.appearance import INSIDE

CONDITIONS_COLOUR = "#444444"
SMALLEST_TEXT = 2  # in points


def panels_of(
    result: Result, names: Sequence[Sequence[str]], palette: Palette = style.colours
) -> CurvePanels | MapPanels:
    return MapPanels(result, names) if result.spec.y else CurvePanels(result, names, palette)


def compose(result: Result) -> Figure:
    """Make the figure in the first arrangement that holds it. Text shrinks only if none does."""
    spec = result.spec
    panels = panels_of(result, spec.panels)
    conditions = wording.conditions(spec, result.stand_ins(), result.stand_ins("data"))
    contents = Contents(panels.scales, legend_entries(panels), wording.title(spec), conditions)
    size = spec.figure.text_size
    while size >= SMALLEST_TEXT:
        for plan in arrangements(contents, spec.figure, size):
            figure = Figure((plan.width / 72, plan.height / 72), style.DOTS_PER_INCH)
            FigureCanvasAgg(figure)
            with matplotlib.rc_context({"font.size": size}):
                _add_panels(figure, panels, plan)
            if _lay_out(figure, contents, plan):
                _finish_panels(figure)
                _add_headings(figure, plan)
                _add_legend(figure, plan, is_map=bool(spec.y))
                if size < spec.figure.text_size:
                    mend = "give a greater height or width"
                    warnings.warn(f"its text has shrunk to {size:.3g} points; {mend}", stacklevel=1)
                return figure
        size *= 0.9
    raise InputError("its text leaves the panels no room; give a greater height or width", "figure")


def _add_panels(figure: Figure, panels: CurvePanels | MapPanels, plan: Arrangement) -> None:
    count = len(panels.panels)
    grid = figure.add_gridspec(math.ceil(count / plan.columns), plan.columns)
    for index in range(count):
        above = figure.axes[index - plan.columns] if index >= plan.columns else None
        axes = figure.add_subplot(grid[index], sharex=above)
        panels.draw(axes, index)
        if count > 1:
            axes.set_title(f"({string.ascii_lowercase[index]})", loc="left", size=plan.size)
        if index + plan.columns < count:  # the panel beneath shows their common axis
            axes.tick_params(labelbottom=False)
            axes.xaxis.label.set_visible(False)
        axes.minorticks_off()  # until the layout is done, which they would slow down
        for artist in *axes.lines, *axes.collections, *axes.spines.values():
            artist.set_in_layout(False)  # they stay within the panel, and are slow to measure


def _lay_out(figure: Figure, contents: Contents, plan: Arrangement) -> bool:
    """Fit the panels into their room. Return whether that was possible."""
    pad = EDGE * plan.size / 72
    engine = ConstrainedLayoutEngine(
        w_pad=pad, h_pad=pad, wspace=0.05, hspace=0, rect=plan.room.bounds
    )
    expected = np.array(plan.panel)
    while min(expected) >= 2 * plan.size:
        for axes, scales in zip(figure.axes, contents.scales, strict=True):
            _label_sides(axes, scales, expected, plan.size)
        with warnings.catch_warnings(action="error", category=UserWarning):
            warnings.filterwarnings("ignore", "Glyph")
            try:
                engine.execute(figure)
            except UserWarning:  # which says that the labels leave the panels no room
                return False
        found = np.multiply(figure.axes[0].get_position().size, (plan.width, plan.height))
        if (found >= expected).all():
            return True
        expected = np.minimum(expected, found - plan.size)  # and choose ticks for that
    return False


def _label_sides(axes: Axes, scales: Sequence[Scale], panel: Array, size: float) -> None:
    """Give the two axes and any colour bar the ticks and the label that fit their length."""
    sides = axes.xaxis, axes.yaxis, *(bar.yaxis for bar in axes.child_axes)
    width, height = panel
    bar_length = 0.9 * height  # its pointed ends take the rest
    for axis, scale, length in zip(sides, scales, (width, height, bar_length), strict=False):
        choose_ticks(scale, length, size, horizontal=axis is axes.xaxis).put_on(axis)
        axis.set_tick_params(labelsize=size, pad=(0.6 if axis is axes.xaxis else 0.35) * size)
        label = fit(scale.label, size, length)
        axis.set_label_text(label.text, **label.look)


def _finish_panels(figure: Figure) -> None:
    for axes in figure.axes:
        # The layout's last digits differ from run to run, and the files must not.
        axes.set_position(Bbox(axes.get_position().get_points().astype(np.float32)))
        for axis in axes.xaxis, axes.yaxis:
            if axis.get_scale() == "log":
                axis.minorticks_on()


def _add_headings(figure: Figure, plan: Arrangement) -> None:
    edge, top = EDGE * plan.size, plan.height
    for heading, colour in (plan.title, "black"), (plan.conditions, CONDITIONS_COLOUR):
        if heading.text:
            x, y = edge / plan.width, (top - edge) / plan.height
            figure.text(x, y, heading.text, va="top", color=colour, **heading.look)
            top -= edge + heading.height


def _add_legend(figure: Figure, plan: Arrangement, is_map: bool) -> None:
    if plan.legend is None:
        return
    if plan.place in INSIDE:
        backing = {"frameon": is_map, "framealpha": 1, "borderpad": 0.3, "borderaxespad": 0.6}
        plan.legend.add_to(figure.axes[0], loc=plan.place, **backing)
        return
    room, x_gap, y_gap = plan.room, EDGE * plan.size / plan.width, EDGE * plan.size / plan.height
    corner, anchor = {
        "right": ("upper left", (room.x1 + x_gap, figure.axes[0].get_position().y1)),
        "below": ("upper center", (0.5, room.y0 - y_gap)),
        "above": ("lower center", (0.5, room.y1 + y_gap)),
    }[plan.place]
    plan.legend.add_to(figure, loc=corner, bbox_to_anchor=anchor)
