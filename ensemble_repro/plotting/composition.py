"""A whole figure: headings, panels and legend. Lengths are in points."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D

from ensemble_repro.plotting import style, wording
from ensemble_repro.plotting.curves import Curves
from ensemble_repro.plotting.layout import EDGE, TICK_GAPS, Layout, Side, arrange
from ensemble_repro.plotting.maps import BAR_GAP, BAR_WIDTH, Map
from ensemble_repro.plotting.text import Block, fit
from ensemble_repro.plotting.typesetting import TypesetFigure
from ensemble_repro.results.result import Result
from ensemble_repro.spec.appearance import INSIDE
from ensemble_repro.spec.labels import as_text

# In font sizes.
TITLE_SIZE, ABOVE_PANEL, LETTER_HEIGHT, LEGEND_GAP = 1.15, 0.7, 0.8, 0.5


def painter(
    result: Result,
    panels: Sequence[Sequence[str]],
    palette: Callable[[int], list[Any]] = style.colours,
) -> Curves | Map:
    return Map(result, panels) if result.spec.y else Curves(result, panels, palette)


def compose(result: Result) -> Figure:
    paint = painter(result, result.spec.panels)
    layout = arrange(paint.rulers, paint.legend(), result.spec.figure)
    size, count, legend = layout.size, len(layout.sides), layout.legend
    above = (ABOVE_PANEL + LETTER_HEIGHT * (count > 1)) * size
    cell_width = layout.left + layout.panel_width + layout.right
    cell_height = above + layout.panel_height + layout.sides[0][0].depth
    headings = _headings(result, layout)

    # All is placed downwards from the top, and the height is what that comes to.
    panels_top = legend_top = EDGE * size + sum(each.height + EDGE * size for each, _ in headings)
    if legend and layout.place == "above":
        panels_top += legend.height + EDGE * size
    bottom = panels_top + math.ceil(count / layout.columns) * cell_height
    if legend and layout.place in ("right", "below"):
        legend_top = panels_top + above if layout.place == "right" else bottom + LEGEND_GAP * size
        bottom = max(bottom, legend_top + legend.height)
    height = bottom + (EDGE + LEGEND_GAP / 2) * size

    figure = TypesetFigure((layout.width / 72, height / 72), style.DOTS_PER_INCH)
    FigureCanvasAgg(figure)
    points = Affine2D().translate(0, -height).scale(1 / 72, -1 / 72) + figure.dpi_scale_trans
    top = panels_top - (legend.height + EDGE * size if legend and layout.place == "above" else 0)
    for block, look in headings:
        top -= block.height + EDGE * size
        look = {"s": block.text, **block.look, **look}
        figure.text(layout.left, top, va="top", transform=points, **look)
    for index, sides in enumerate(layout.sides):
        row, column = divmod(index, layout.columns)
        left, top = layout.left + column * cell_width, panels_top + row * cell_height + above
        corner = left / layout.width, 1 - (top + layout.panel_height) / height
        shares = layout.panel_width / layout.width, layout.panel_height / height
        axes = figure.add_axes((*corner, *shares))
        with matplotlib.rc_context({"font.size": size}):
            paint.draw(axes, index)
        _label_sides(axes, sides, layout)
        if count > 1:
            letter = f"({chr(ord('a') + index)})"
            axes.text(left, top - EDGE * size, letter, va="bottom", size=size, transform=points)
    if legend and layout.place in INSIDE:
        backing = {"frameon": bool(result.spec.y), "borderpad": 0.3, "borderaxespad": 0.6}
        legend.add_to(figure.axes[0], loc=layout.place, **backing)
    elif legend:
        left = layout.columns * cell_width
        if layout.place != "right":  # under the middle of the panels, as far as there is room
            middle = (layout.left + layout.width - layout.right) / 2
            left = min(middle - legend.width / 2, layout.width - EDGE * size - legend.width)
        anchor = max(left, EDGE * size), legend_top
        legend.add_to(figure, loc="upper left", bbox_to_anchor=anchor, bbox_transform=points)
    return figure


def _headings(result: Result, layout: Layout) -> list[tuple[Block, dict[str, Any]]]:
    """From the lowest up."""
    options, room = result.spec.figure, layout.width - layout.left - EDGE * layout.size
    headings: list[tuple[Block, dict[str, Any]]] = []
    if options.conditions is not False and (conditions := wording.conditions(result)):
        headings.append((fit(conditions, layout.size, room), {"color": "#444444"}))
    if options.title is not False and result.spec.title:
        block = fit(as_text(result.spec.title.expandtabs()), TITLE_SIZE * layout.size, room)
        headings.append((block, {"s": block.text.replace(r"\$", "$"), "parse_math": False}))
    return headings


def _label_sides(axes: Axes, sides: Sequence[Side], layout: Layout) -> None:
    size, bar = layout.size, (BAR_GAP + BAR_WIDTH) * layout.size
    each_axis = [axes.xaxis, axes.yaxis, *(child.yaxis for child in axes.child_axes)]
    for index, (axis, side) in enumerate(zip(each_axis, sides, strict=True)):
        side.ticks.pin(axis)
        axis.set_tick_params(labelsize=size, pad=TICK_GAPS[index] * size)
        axis.set_label_text(side.label.text, **side.label.look)
        place = [
            (0.5, -side.label_offset / layout.panel_height),
            (-side.label_offset / layout.panel_width, 0.5),
            (1 + (bar + side.label_offset) / layout.panel_width, 0.5),
        ][index]
        axis.set_label_coords(*place, transform=axes.transAxes)
