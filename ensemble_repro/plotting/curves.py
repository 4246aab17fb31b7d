"""Panels of curves: lines for the theory, markers for the simulation and the user's data."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from matplotlib.axes import Axes

from ensemble_repro.kinds.columns import as_cell
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.plotting import style, wording
from ensemble_repro.plotting.curve_styles import CurveStyles, Palette
from ensemble_repro.plotting.frame import set_scales
from ensemble_repro.plotting.markers import draw_points
from ensemble_repro.plotting.scales import Scale, drawable, parameter_scale, value_scale
from ensemble_repro.plotting.series import MARKER_SOURCES, Series, all_series
from ensemble_repro.results.result import Result
from ensemble_repro.spec.points.sweeps import axis_values, curves_of

X_MARGIN, Y_MARGIN = 0.025, 0.05  # as parts of the range


class CurvePanels:
    """A result's series by source, observable and curve, with their styles and scales."""

    def __init__(
        self, result: Result, panels: Sequence[Sequence[str]], palette: Palette = style.colours
    ) -> None:
        self.result, self.spec, self.panels = result, result.spec, panels
        self.curves = curves_of(self.spec)
        self.styles = CurveStyles(self.spec, self.curves, max(map(len, panels)), palette)
        [self.x_name] = self.spec.x
        x, x_scale = self._horizontal()
        self.series = all_series(result, x)
        self.scales = [
            (x_scale, value_scale(self.spec, panel, self.select(names=panel), Y_MARGIN))
            for panel in panels
        ]

    def _horizontal(self) -> tuple[Array, Scale]:
        """Return each row's x, and the x scale. Words and lists are placed at 0, 1, 2 and so on."""
        values = axis_values(self.spec)[self.x_name]
        if values.dtype != object:
            x = self.result.numbers(self.x_name)
            return x, parameter_scale(self.spec, self.x_name, x, X_MARGIN)
        column = self.result.table[self.x_name].tolist()
        by_text = {as_cell(value): value for value in values}
        by_text |= {text: text for text in column if text not in by_text}  # any only in the data
        places = {text: place for place, text in enumerate(by_text)}
        words = [wording.tick_label(self.spec, self.x_name, value) for value in by_text.values()]
        scale = Scale(wording.symbol(self.spec, self.x_name), -0.5, len(words) - 0.5, words=words)
        return np.array([places[text] for text in column], dtype=float), scale

    def select(
        self, source: str = "", names: Sequence[str] = (), curves: Sequence[int] = ()
    ) -> list[Series]:
        """Return the drawn series of this source, these observables and these curves, or of all."""
        names = names or [name for panel in self.panels for name in panel]
        sources = [source] if source else ["theory", *MARKER_SOURCES]
        keys = product(sources, names, curves or range(len(self.curves) + 1))
        return [self.series[key] for key in keys if key in self.series]

    def is_shared(self, name: str, rank: int) -> bool:
        """Tell whether a panel's second or later observable, such as ε_B, is one line for all."""
        lines = self.select("theory", [name])
        if rank == 0 or len(lines) < 2:
            return False
        return all(np.array_equal(line.y, lines[0].y) for line in lines)

    def draw(self, axes: Axes, panel: int) -> None:
        x_scale, y_scale = self.scales[panel]
        set_scales(axes, x_scale, y_scale)
        for rank, name in enumerate(self.panels[panel]):
            is_shared = self.is_shared(name, rank)
            if is_shared:
                line = self.select("theory", [name])[0]
                self._draw_line(axes, line, colour_group=None, line_group=0, rank=rank)
            for curve in range(len(self.curves) + 1):
                colour_group, line_group = self.styles.groups_of(curve)
                if is_shared:
                    colour_group, line_group = None, 0  # black, as its line is
                elif theory := self.series.get(("theory", name, curve)):
                    self._draw_line(axes, theory, colour_group, line_group, rank)
                for layer, source in enumerate(MARKER_SOURCES):
                    if points := self.series.get((source, name, curve)):
                        look = self.styles.marker(source, colour_group, line_group, rank)
                        look["zorder"] = 3 + layer - rank / 10  # data on top, then by rank
                        draw_points(axes, points, x_scale, y_scale, look)

    def _draw_line(
        self, axes: Axes, line: Series, colour_group: int | None, line_group: int, rank: int
    ) -> None:
        look = self.styles.line(colour_group, line_group, rank)
        has_finite_x, y = np.isfinite(line.x), drawable(line.y)
        x_scale, _ = self.scales[0]
        if x_scale.words:  # a short level line at each word, with NaN to break the line after it
            ends = np.add.outer(line.x, [-0.25, 0.25, np.nan])
            axes.plot(ends.ravel(), np.repeat(y, 3), **look)
        elif np.count_nonzero(has_finite_x & np.isfinite(y)) == 1:  # there is nothing to join
            axes.plot(line.x[has_finite_x], y[has_finite_x], marker="_", markersize=18, **look)
        else:
            axes.plot(line.x[has_finite_x], y[has_finite_x], **look)
        for limit in y[~has_finite_x & np.isfinite(y)]:  # the value at x = ∞ is a level line
            axes.axhline(limit, **self.styles.limit(colour_group))
