"""A whole figure, and its picture files."""

import io
import logging
import math
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib.style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from ensemble_repro.plotting import headings, style
from ensemble_repro.plotting.curves import Curves
from ensemble_repro.plotting.maps import Map
from ensemble_repro.results.result import Result

# In inches. Fixed margins keep every figure's panels the same size, and save a layout pass.
PANEL_WIDTH, PANEL_HEIGHT = 2.9, 2.35
LEFT, BELOW, ABOVE, COLOUR_BAR = 0.72, 0.5, 0.17, 0.85
LEGEND_ROWS_PER_PANEL = 11
DOTS_PER_INCH = 200

# Without dates, a rerun changes no byte.
METADATA: dict[str, Any] = {"png": {}, "pdf": {"CreationDate": None}, "svg": {"Date": None}}

log = logging.getLogger(__name__)


def painter(result: Result) -> Curves | Map:
    return Map(result) if result.spec.y else Curves(result)


def compose(result: Result) -> Figure:
    spec, paint = result.spec, painter(result)
    columns = 2 if len(spec.panels) == 4 else min(len(spec.panels), 3)
    rows = math.ceil(len(spec.panels) / columns)
    figure = Figure(dpi=DOTS_PER_INCH)
    FigureCanvasAgg(figure)
    cell_width = LEFT + PANEL_WIDTH + COLOUR_BAR * bool(spec.y)
    below = BELOW + paint.extra_room_below
    cell_height = below + PANEL_HEIGHT + ABOVE
    width, top, inches = columns * cell_width + 0.1, rows * cell_height, figure.dpi_scale_trans
    if entries := paint.legend():
        legend = figure.legend(
            handles=entries,
            loc="upper left",
            bbox_to_anchor=(width - 0.05, top - ABOVE + 0.08),
            bbox_transform=inches,
            ncols=math.ceil(len(entries) / (LEGEND_ROWS_PER_PANEL * rows)),
        )
        width += legend.get_window_extent().width / figure.dpi + 0.05
    height = top - 0.03
    room = width - LEFT
    above: list[tuple[str, dict[str, Any]]] = [
        (headings.conditions(result, room), {"size": 8.5, "color": "#444444"}),
        (
            headings.title(result, room),
            {"size": 11, "family": style.title_fonts(), "parse_math": False},
        ),
    ]
    for text, look in above:
        if text:
            drawn = figure.text(LEFT, height, text, va="bottom", transform=inches, **look)
            right, height = drawn.get_window_extent().p1 / figure.dpi + 0.04
            width = max(width, right)
    height += 0.05
    figure.set_size_inches(width, height)
    for index, panel in enumerate(spec.panels):
        row, column = divmod(index, columns)
        left, bottom = LEFT + column * cell_width, below + (rows - 1 - row) * cell_height
        axes = figure.add_axes(
            (left / width, bottom / height, PANEL_WIDTH / width, PANEL_HEIGHT / height)
        )
        paint.draw(axes, panel)
        if len(spec.panels) > 1:
            axes.text(-0.18, 1.0, f"({chr(ord('a') + index)})", transform=axes.transAxes)
    return figure


def render(result: Result, formats: Sequence[str]) -> dict[str, bytes]:
    """The same bytes whatever the user's own matplotlib settings are."""
    pictures = {}
    with (
        matplotlib.style.context(["default", style.SETTINGS]),
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.filterwarnings("always", "Glyph")
        figure = compose(result)
        for kind in formats:
            file = io.BytesIO()
            figure.savefig(file, format=kind, metadata=METADATA[kind])
            pictures[kind] = file.getvalue()
    messages = {str(warning.message) for warning in caught}
    glyphs = {message for message in messages if message.startswith("Glyph")}
    if glyphs:
        messages.add("no installed font has all of the title's characters; try Noto Sans CJK")
    for message in sorted(messages - glyphs):
        log.warning("%s: %s", result.spec.name, message)
    return pictures
