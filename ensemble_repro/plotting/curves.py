"""Panels of curves: lines for the theory, markers for the simulation and the user's data.

A panel may show several observables, such as R and q. Their "ranks" are 0, 1 and so on. A series is
one observable of one curve, from the theory, the simulation or the data. A scale is an axis range.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes

from ensemble_repro.kinds.columns import as_cell
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.plotting import wording
from ensemble_repro.plotting.curve_styles import CurveStyles, Palette, own_colours
from ensemble_repro.plotting.latex import for_typesetter
from ensemble_repro.plotting.panels import Panels, Scale, Series, drawable, thinned
from ensemble_repro.results.result import Result
from ensemble_repro.spec.points.sweeps import axis_values

X_MARGIN, Y_MARGIN = 0.025, 0.05  # as parts of the range
ARROW_INSET = 0.035  # how far inside the frame an arrow is, as a part of the panel


class CurvePanels(Panels):
    """The panels of a figure of curves. `names` lists the observables of each panel."""

    def __init__(
        self, result: Result, names: Sequence[Sequence[str]], palette: Palette = own_colours
    ) -> None:
        [(self.x_name, x_values)] = axis_values(result.spec).items()
        if x_values.dtype == object:  # words or lists, and not numbers
            x, self.x_scale = _word_axis(result, self.x_name, x_values)
            super().__init__(result, names, x)
        else:
            super().__init__(result, names, result.numbers(self.x_name))
            self.x_scale = self.parameter_scale(self.x_name, X_MARGIN)
        self.scales = [(self.x_scale, self.value_scale(panel, Y_MARGIN)) for panel in names]
        self.ranks = range(max(map(len, names)))
        self.styles = CurveStyles(self.spec, len(self.ranks), palette)

    def is_shared(self, name: str, rank: int) -> bool:
        """Tell whether an observable of rank above 0, such as ε_B, is the same on all curves."""
        lines = self.select("theory", [name])
        if rank == 0 or len(lines) < 2:
            return False
        return all(np.array_equal(line.y, lines[0].y) for line in lines)

    def draw(self, axes: Axes, panel: int) -> None:
        x_scale, y_scale = self.scales[panel]
        for rank, name in enumerate(self.names[panel]):
            is_shared = self.is_shared(name, rank)
            for series in sorted(self.select(names=[name]), key=lambda each: each.curve):
                pen = self.styles.neutral if is_shared else self.styles.pens[series.curve]
                look = self.styles.look(series.source, pen, rank)
                if series.source != "theory":
                    layer = 4 if series.source == "data" else 3  # above the lines, which are at 2
                    look["zorder"] = layer - rank / 10
                    _draw_points(axes, series, x_scale, y_scale, look)
                    _draw_arrows(axes, series, x_scale, y_scale, pen.colour)
                elif series.curve == 0 or not is_shared:  # a shared line is drawn once
                    _draw_line(axes, series, x_scale, look)


def _word_axis(result: Result, name: str, values: Array) -> tuple[Array, Scale]:
    """Place the values of x at 0, 1, 2 and so on. Return each row's place, and the scale."""
    value_of_text = {as_cell(value): value for value in values}
    column = result.table[name].tolist()
    for text in column:  # the user's data may have further words
        value_of_text.setdefault(text, text)
    place_of_text = {text: place for place, text in enumerate(value_of_text)}
    words = [wording.tick_label(result.spec, name, value) for value in value_of_text.values()]
    scale = Scale(wording.symbol(result.spec, name), -0.5, len(words) - 0.5, words=words)
    return np.array([place_of_text[text] for text in column], dtype=float), scale


def _draw_line(axes: Axes, line: Series, x_scale: Scale, look: dict[str, Any]) -> None:
    has_finite_x, y = np.isfinite(line.x), drawable(line.y)
    if x_scale.words:  # the axis has words: draw a short level line at each, ended by a NaN gap
        ends = np.add.outer(line.x, [-0.25, 0.25, np.nan])
        axes.plot(ends.ravel(), np.repeat(y, 3), **look)
    elif np.count_nonzero(has_finite_x & np.isfinite(y)) == 1:  # there is nothing to join
        axes.plot(line.x[has_finite_x], y[has_finite_x], marker="_", markersize=18, **look)
    else:
        axes.plot(line.x[has_finite_x], y[has_finite_x], **look)
    for limit in y[~has_finite_x & np.isfinite(y)]:  # the value at x = ∞ is a dotted level line
        axes.axhline(limit, color=look["color"], linestyle=":")


def _draw_points(axes: Axes, points: Series, x: Scale, y: Scale, look: dict[str, Any]) -> None:
    """Draw the points that are in view, with error bars where they have errors."""
    across, up = x.position(points.x), y.position(points.y)
    shown = thinned(np.isfinite(across) & y.holds(points.y), across, up)
    if len(shown):
        errors, width = drawable(points.error[shown]), rcParams["lines.linewidth"] * 2 / 3
        bars = None if np.isnan(errors).all() else errors
        axes.errorbar(points.x[shown], points.y[shown], bars, elinewidth=width, **look)


def _draw_arrows(axes: Axes, points: Series, x: Scale, y: Scale, colour: Any) -> None:
    """Draw an arrow just inside the frame for each point that lies beyond it."""
    across, up = x.position(points.x), y.position(points.y)  # from 0 to 1 inside the frame
    is_off_y = np.isfinite(across) & ~y.holds(points.y)
    is_beyond = {
        "↑": is_off_y & (up > 1),
        "↓": is_off_y & (up < 0),
        "←": across == -np.inf,
        "→": across == np.inf,
    }
    across, up = np.clip([across, up], ARROW_INSET, 1 - ARROW_INSET)
    size = 1.75 * rcParams["lines.markersize"]
    look = {"color": colour, "linestyle": "", "markersize": size, "markeredgewidth": 0.3}
    for arrow, is_chosen in is_beyond.items():
        shown, marker = thinned(is_chosen, across, up), for_typesetter(f"${arrow}$")
        if len(shown) and arrow in "←→":  # both coordinates are fractions of the panel
            axes.plot(across[shown], up[shown], transform=axes.transAxes, marker=marker, **look)
        elif len(shown):  # x is in the units of the data, and y is a fraction of the panel
            transform = axes.get_xaxis_transform()
            axes.plot(points.x[shown], up[shown], transform=transform, marker=marker, **look)
