"""A whole figure: headings, panels and legend. Lengths are in points."""

import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D, Transform

from ensemble_repro.plotting import style, wording
from ensemble_repro.plotting.curve_styles import Palette
from ensemble_repro.plotting.curves import CurvePanels
from ensemble_repro.plotting.layout import EDGE, Contents, Layout, Side, arrange
from ensemble_repro.plotting.legend_entries import legend_entries
from ensemble_repro.plotting.maps import BAR_GAP, BAR_WIDTH, MapPanels
from ensemble_repro.results.result import Result
from ensemble_repro.spec.appearance import INSIDE

CONDITIONS_COLOUR = "#444444"


def panels_of(
    result: Result, names: Sequence[Sequence[str]], palette: Palette = style.colours
) -> CurvePanels | MapPanels:
    return MapPanels(result, names) if result.spec.y else CurvePanels(result, names, palette)


def compose(result: Result) -> Figure:
    spec = result.spec
    panels = panels_of(result, spec.panels)
    conditions = wording.conditions(spec, result.stand_ins(), result.stand_ins("data"))
    contents = Contents(panels.scales, legend_entries(panels), wording.title(spec), conditions)
    layout = arrange(contents, spec.figure)
    if spec.figure.height and layout.size < spec.figure.text_size:
        message = f"its text has shrunk to {layout.size:.3g} points; give a greater height or width"
        warnings.warn(message, stacklevel=1)
    width, height, count = layout.width, spec.figure.points_high or layout.height, len(spec.panels)

    figure = Figure((width / 72, height / 72), style.DOTS_PER_INCH)
    FigureCanvasAgg(figure)
    # From points, measured down from the top left corner, to pixels.
    from_top = Affine2D().translate(0, -height).scale(1 / 72, -1 / 72) + figure.dpi_scale_trans
    _add_headings(figure, layout, from_top)
    for index, sides in enumerate(layout.sides):
        left, top = layout.corner(index)
        corner = left / width, 1 - (top + layout.panel_height) / height
        axes = figure.add_axes(
            (*corner, layout.panel_width / width, layout.panel_height / height),
            sharex=figure.axes[index - layout.columns] if index >= layout.columns else None,
        )
        with matplotlib.rc_context({"font.size": layout.size}):
            panels.draw(axes, index)
        _label_sides(axes, sides, layout)
        if index + layout.columns < count:  # the panel beneath shows their common axis
            axes.set_xlabel("")
            axes.tick_params(labelbottom=False)
        if count > 1:
            letter, above = f"({chr(ord('a') + index)})", top - EDGE * layout.size
            axes.text(left, above, letter, va="bottom", size=layout.size, transform=from_top)
    _add_legend(figure, layout, from_top, is_map=bool(spec.y))
    return figure


def _add_headings(figure: Figure, layout: Layout, from_top: Transform) -> None:
    title, conditions = layout.title, layout.conditions

    def add(text: str, top: float, **look: Any) -> None:
        if text:
            figure.text(layout.left, top, text, va="top", transform=from_top, **look)

    add(conditions.text, layout.conditions_top, color=CONDITIONS_COLOUR, **conditions.look)
    add(title.text.replace(r"\$", "$"), EDGE * layout.size, parse_math=False, **title.look)


def _label_sides(axes: Axes, sides: Sequence[Side], layout: Layout) -> None:
    def label(axis: Axis, side: Side, x: float, y: float) -> None:
        side.ticks.put_on(axis)
        axis.set_tick_params(labelsize=layout.size, pad=side.tick_gap)
        axis.set_label_text(side.label.text, **side.label.look)
        axis.set_label_coords(x, y, transform=axes.transAxes)

    x_side, y_side, *bar_sides = sides
    label(axes.xaxis, x_side, 0.5, -x_side.label_offset / layout.panel_height)
    label(axes.yaxis, y_side, -y_side.label_offset / layout.panel_width, 0.5)
    if bar_sides:
        [bar], [bar_side] = axes.child_axes, bar_sides
        offset = (BAR_GAP + BAR_WIDTH) * layout.size + bar_side.label_offset
        label(bar.yaxis, bar_side, 1 + offset / layout.panel_width, 0.5)


def _add_legend(figure: Figure, layout: Layout, from_top: Transform, is_map: bool) -> None:
    legend, edge = layout.legend, EDGE * layout.size
    if legend is None:
        return
    if layout.place in INSIDE:
        backing = {"frameon": is_map, "framealpha": 1, "borderpad": 0.3, "borderaxespad": 0.6}
        legend.add_to(figure.axes[0], loc=layout.place, **backing)
        return
    if layout.place == "right":
        left = layout.columns * (layout.left + layout.panel_width + layout.right)
    else:  # centred on the panels, as far as there is room
        middle = (layout.left + layout.width - layout.right) / 2
        left = max(edge, min(middle - legend.width / 2, layout.width - edge - legend.width))
    anchor = left, layout.legend_top
    legend.add_to(figure, loc="upper left", bbox_to_anchor=anchor, bbox_transform=from_top)
