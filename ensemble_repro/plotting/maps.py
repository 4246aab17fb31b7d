"""Panels that are heat maps of the theory, with points in the same colours."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.plotting.curve_styles import PALETTE
from ensemble_repro.plotting.latex import for_typesetter
from ensemble_repro.plotting.panels import Panels, Scale, Series, drawable, thinned
from ensemble_repro.results.result import Result

CONTOUR_COLOUR = PALETTE[1]
DOTS = {"simulation": "o", "data": "D"}
BAR_BOX = 1.04, 0, 0.05, 1  # the colour bar's left, bottom, width and height, in its panel's


class MapPanels(Panels):
    """A heat map for each observable in `names`. `centres` holds the cells' x and y values."""

    def __init__(self, result: Result, names: Sequence[Sequence[str]]) -> None:
        [x_name], [y_name] = result.spec.x, result.spec.y
        self.x, self.y = result.numbers(x_name), result.numbers(y_name)  # of each row of the table
        super().__init__(result, names, self.x)
        self.x_scale = x_scale = self.parameter_scale(x_name, margin=0)
        self.y_scale = y_scale = self.parameter_scale(y_name, margin=0)
        self.scales = [(x_scale, y_scale, self.value_scale(panel, margin=0)) for panel in names]
        # The theory's rows are the map's cells, apart from any at 0 on a log axis.
        has_place = np.isfinite(x_scale.position(self.x)) & np.isfinite(y_scale.position(self.y))
        self.is_cell = result.mask(source="theory") & has_place
        self.centres = np.unique(self.x[self.is_cell]), np.unique(self.y[self.is_cell])

    def _surface(self, name: str) -> Array:
        """Return an observable's theory as an array [y, x], with NaN where the table has no row."""
        (x, y), rows = self.centres, self.is_cell & self.result.mask(observable=name)
        y_index, x_index = np.searchsorted(y, self.y[rows]), np.searchsorted(x, self.x[rows])
        surface = np.full((len(y), len(x)), np.nan)
        surface[y_index, x_index] = self.result.table["value"][rows]
        return surface

    def minus_contour(self, name: str) -> Array:
        """Return the theory minus the contour's level, as [y, x]. The contour is where it is 0."""
        contour: Any = self.spec.contour  # a number, or the name of another observable
        level = self._surface(contour) if isinstance(contour, str) else contour
        surface = drawable(self._surface(name))
        difference = surface - drawable(level)
        return np.where(abs(difference) <= 1e-12 * abs(surface), 0, difference)  # 0 within rounding

    def has_contour(self, name: str) -> bool:
        """Tell whether the part of the map that is in view lies on both sides of a contour."""
        x, y = self.centres
        if self.spec.contour is None or len(x) < 2 or len(y) < 2:
            return False
        in_view = self.minus_contour(name)[self.y_scale.holds(y)][:, self.x_scale.holds(x)]
        return bool((in_view < 0).any() and (in_view > 0).any())

    def draw(self, axes: Axes, panel: int) -> None:
        """Draw a panel's cells, its colour bar, its contour and its points."""
        [name], (x_scale, y_scale, colours) = self.names[panel], self.scales[panel]
        (x, y), surface = self.centres, self._surface(name)
        norm = (LogNorm if colours.log else Normalize)(colours.low, colours.high)
        bounded = np.clip(surface, colours.low, colours.high)  # so that ∞ has a colour too
        edges = _edges(x, x_scale), _edges(y, y_scale)
        mesh = axes.pcolormesh(*edges, bounded, norm=norm, rasterized=True)
        ends = "max" if (surface > colours.high).any() else "neither"  # the bar's pointed ends
        if (surface < colours.low).any():
            ends = "both" if ends == "max" else "min"
        label = for_typesetter(colours.label)
        axes.figure.colorbar(mesh, cax=axes.inset_axes(BAR_BOX), extend=ends, label=label)
        if self.has_contour(name):
            axes.contour(x, y, self.minus_contour(name), [0], colors=CONTOUR_COLOUR, linewidths=1.6)
        for points in self.select("simulation", [name]) + self.select("data", [name]):
            self._draw_points(axes, points, norm)

    def _draw_points(self, axes: Axes, points: Series, norm: Normalize) -> None:
        """Draw the points in view as dots, which their values colour as they would a cell."""
        x, y = points.x, self.y[points.rows]
        is_in_view = self.x_scale.holds(x) & self.y_scale.holds(y)
        shown = thinned(is_in_view, self.x_scale.position(x), self.y_scale.position(y))
        values = np.clip(points.y[shown], norm.vmin, norm.vmax)
        area = (4 / 3 * rcParams["lines.markersize"]) ** 2
        look = {"marker": DOTS[points.source], "s": area, "edgecolors": "white", "linewidths": 0.8}
        axes.scatter(x[shown], y[shown], c=values, norm=norm, zorder=3, **look)


def _edges(centres: Array, scale: Scale) -> Array:
    """Return the cells' edges: halfway between their centres, in the logarithm on a log axis."""
    if len(centres) < 2:
        return np.linspace(scale.low, scale.high, len(centres) + 1)
    places = np.log(centres) if scale.log else centres
    places = np.pad(places, 1, "reflect", reflect_type="odd")  # one more step at each end
    edges = (places[1:] + places[:-1]) / 2
    return np.exp(edges) if scale.log else edges
