"""A result on the caller's own axes, or in a notebook. matplotlib loads only when it is needed."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.typed import Word
from ensemble_repro.results.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D


def draw(
    result: Result, axes: "Axes | Iterable[Any]", observable: str | None = None, legend: bool = True
) -> None:
    """Draw a result on your own axes, in your own style.

    One Axes gets `observable`, or else the first panel. Several get a panel each.
    """
    from ensemble_repro.plotting.curves import CurvePanels
    from ensemble_repro.plotting.fitting import show_scales
    from ensemble_repro.plotting.legend_entries import legend_entries
    from ensemble_repro.plotting.maps import MapPanels

    spec = result.spec
    names = spec.panels if isinstance(axes, Iterable) else spec.panels[:1]
    if observable:
        name = Word(spec.observables, spec.model.meanings).read(observable)
        names = ((name,),)  # one panel, of one observable
    axes_list = _read_axes(axes, count=len(names))
    first = axes_list[0]  # it gives the colours, and takes the legend
    palette = partial(_next_colours, first)
    panels = MapPanels(result, names) if spec.is_heat_map else CurvePanels(result, names, palette)
    for index, (x_scale, y_scale, *_) in enumerate(panels.scales):
        show_scales(axes_list[index], x_scale, y_scale)
        extent = axes_list[index].dataLim.frozen()  # what automatic limits hold so far
        panels.draw(axes_list[index], index)
        axes_list[index].dataLim.set(extent)  # restored, since a diverging line widens it
        axes_list[index].autoscale_view()
    _add_legend_entries(first, legend_entries(panels))
    if legend and first.get_legend_handles_labels()[0]:
        first.legend()


def _read_axes(axes: object, count: int) -> list["Axes"]:
    """Make a flat list of one Axes, or of a list or grid of them, and refuse fewer than `count`."""
    from matplotlib.axes import Axes

    found = np.array(axes, dtype=object).ravel().tolist()
    if not all(isinstance(each, Axes) for each in found):
        raise InputError("needs matplotlib Axes, such as figure.subplots() gives", "axes")
    if len(found) < count:
        raise InputError(f"{len(found)} are too few for {count} panels; give more", "axes")
    return found


def _add_legend_entries(axes: "Axes", entries: Iterable["Line2D"]) -> None:
    """Add the entries that the axes lack, as empty error bars: unseen, but found by legend()."""
    from matplotlib.container import ErrorbarContainer

    def look(line: "Line2D") -> object:
        return line.get_label(), line.get_color(), line.get_linestyle(), line.get_marker()

    earlier = [each[0] for each in axes.containers if isinstance(each, ErrorbarContainer)]
    for entry in entries:
        if not any(line and look(line) == look(entry) for line in earlier):
            axes.add_container(ErrorbarContainer((entry, (), ()), label=entry.get_label()))


def _next_colours(axes: "Axes", count: int) -> list[Any]:
    """Take colours from the caller's cycle, by drawing empty lines."""
    lines = axes.plot(np.empty((0, count)))
    for line in lines:
        line.remove()
    return [line.get_color() for line in lines]


def notebook_picture(result: Result) -> tuple[bytes, dict[str, int]]:
    """Return the figure's PNG bytes, and the width for Jupyter to show it at 100 dots an inch."""
    from ensemble_repro.plotting.picture_files import render, resolution

    picture = render(result, ["png"])["png"]
    pixels = int.from_bytes(picture[16:20])  # the width, from the PNG's header
    return picture, {"width": round(100 * pixels / resolution(result.spec, "png"))}
