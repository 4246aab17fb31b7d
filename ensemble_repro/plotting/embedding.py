"""A result on the caller's own axes, or in a notebook. matplotlib loads only when it is needed."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.typed import Word
from ensemble_repro.results.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

    from ensemble_repro.plotting.scales import Scale


def draw(
    result: Result, axes: "Axes | Iterable[Any]", observable: str | None = None, legend: bool = True
) -> None:
    """Draw a result on your own axes, in your own style.

    One Axes gets `observable`, or else the first panel. Several get a panel each.
    """
    from matplotlib.axes import Axes
    from matplotlib.container import ErrorbarContainer

    from ensemble_repro.plotting.curves import CurvePanels
    from ensemble_repro.plotting.legend_entries import legend_entries
    from ensemble_repro.plotting.maps import MapPanels

    spec, given = result.spec, np.array(axes, dtype=object).ravel().tolist()
    panels = spec.panels[:1] if isinstance(axes, Axes) else spec.panels
    if observable:
        panels = ((Word(spec.observables, spec.model.meanings).read(observable),),)
    if not all(isinstance(each, Axes) for each in given):
        raise InputError("needs matplotlib Axes, such as figure.subplots() gives", "axes")
    if len(given) < len(panels):
        raise InputError(f"{len(given)} are too few for {len(panels)} panels; give more", "axes")
    first = given[0]
    palette = partial(_next_colours, first)
    drawn = MapPanels(result, panels) if spec.is_heat_map else CurvePanels(result, panels, palette)
    for index in range(len(panels)):
        with _keeping_limits(given[index], *drawn.scales[index][:2]):
            drawn.draw(given[index], index)
    # Legend entries go in as empty error bars: any later legend() finds them, and nothing is drawn.
    earlier = [_look(each[0]) for each in first.containers if isinstance(each, ErrorbarContainer)]
    for entry in legend_entries(drawn):
        if _look(entry) not in earlier:
            first.add_container(ErrorbarContainer((entry, (), ()), label=entry.get_label()))
    if legend and first.get_legend_handles_labels()[0]:
        first.legend()


@contextmanager
def _keeping_limits(axes: "Axes", x: "Scale", y: "Scale") -> Iterator[None]:
    """Draw on the caller's axes, whose limits then hold these scales and all that was there.

    Limits that the caller has set are kept, and automatic ones stay automatic.
    """
    earlier, x_limits, y_limits = axes.dataLim.frozen(), axes.get_xlim(), axes.get_ylim()
    is_x_free, is_y_free = axes.get_autoscalex_on(), axes.get_autoscaley_on()
    yield
    axes.dataLim.set(earlier)  # since the lines may go far beyond their scale
    x_margin, y_margin = axes.margins() or (0, 0)
    axes.update_datalim(np.transpose([x.within(x_margin), y.within(y_margin)]))
    axes.set_xlim(None if is_x_free else x_limits, auto=is_x_free)
    axes.set_ylim(None if is_y_free else y_limits, auto=is_y_free)
    axes.autoscale_view()


def _look(line: "Line2D | None") -> object:
    return line and (line.get_label(), line.get_color(), line.get_linestyle(), line.get_marker())


def _next_colours(axes: "Axes", count: int) -> list[Any]:
    """Take colours from the caller's cycle, by drawing empty lines."""
    lines = axes.plot(np.empty((0, count)))
    for line in lines:
        line.remove()
    return [line.get_color() for line in lines]


def notebook_picture(result: Result) -> tuple[bytes, dict[str, int]]:
    """Return the figure as `_repr_png_` does, to be shown at 100 dots an inch."""
    from ensemble_repro.plotting.picture_files import render, resolution

    picture = render(result, ["png"])["png"]
    pixels = int.from_bytes(picture[16:20])  # from the PNG's header
    return picture, {"width": round(100 * pixels / resolution(result.spec, "png"))}
