"""Panels that are heat maps of the theory, with points in the same colours."""

from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.plotting import style
from ensemble_repro.plotting.frame import set_scales
from ensemble_repro.plotting.latex import for_typesetter
from ensemble_repro.plotting.markers import visible
from ensemble_repro.plotting.scales import Scale, drawable, parameter_scale, value_scale
from ensemble_repro.plotting.series import all_series
from ensemble_repro.results.result import Result

CONTOUR_COLOUR = style.PALETTE[1]
DOTS = {"simulation": "o", "data": "D"}
BAR = 1.04, 0, 0.05, 1  # the colour bar's left, bottom, width and height, as parts of its panel's
MOST_CELLS = 600  # along a side, past which they are thinned


class MapPanels:
    """A result's rows by source and observable, with the scales of x, y and each colour bar."""

    def __init__(self, result: Result, panels: Sequence[Sequence[str]]) -> None:
        self.result, self.spec, self.panels = result, result.spec, panels
        [x_name], [y_name] = self.spec.x, self.spec.y
        x, self.y = result.numbers(x_name), result.numbers(y_name)
        found = all_series(result, x).items()
        self.series = {(source, name): series for (source, name, _), series in found}
        x_scale = parameter_scale(self.spec, x_name, x, margin=0)
        y_scale = parameter_scale(self.spec, y_name, self.y, margin=0)
        self.scales = [(x_scale, y_scale, self._colours(name)) for [name] in panels]
        theory = result.mask(source="theory")
        self.centres = _centres(x[theory], x_scale), _centres(self.y[theory], y_scale)

    def _colours(self, name: str) -> Scale:
        series = [each for (_, shown), each in self.series.items() if shown == name]
        return value_scale(self.spec, [name], series, margin=0)

    def _surface(self, name: str) -> Array:
        """Return the theory as [y, x], with NaN where the table has no row."""
        x, y = self.centres
        surface = np.full((len(y), len(x)), np.nan)
        if theory := self.series.get(("theory", name)):
            y_of_row = self.y[theory.rows]
            shown = np.isin(theory.x, x) & np.isin(y_of_row, y)
            cells = np.searchsorted(y, y_of_row[shown]), np.searchsorted(x, theory.x[shown])
            surface[cells] = theory.y[shown]
        return surface

    def over_contour(self, name: str) -> Array | None:
        """Return the theory minus the contour's level as [y, x], or None if none is in view."""
        contour = self.spec.contour  # a number, or the name of another observable
        if contour is None:
            return None
        level = self._surface(contour) if isinstance(contour, str) else contour
        surface = drawable(self._surface(name))
        excess = surface - drawable(level)
        excess[abs(excess) <= 1e-12 * abs(surface)] = 0  # rounding makes no contour
        (x, y), (x_scale, y_scale, _) = self.centres, self.scales[0]
        in_view = excess[y_scale.holds(y)][:, x_scale.holds(x)]
        changes_sign = (in_view < 0).any() and (in_view > 0).any()
        return excess if changes_sign and min(excess.shape) > 1 else None

    def draw(self, axes: Axes, panel: int) -> None:
        [name], (x_scale, y_scale, colours) = self.panels[panel], self.scales[panel]
        set_scales(axes, x_scale, y_scale)
        norm = (LogNorm if colours.log else Normalize)(colours.low, colours.high)
        (x, y), surface = self.centres, self._surface(name)
        edges = _edges(x, x_scale), _edges(y, y_scale)
        bounded = np.clip(surface, colours.low, colours.high)  # so that ∞ has a colour too
        mesh = axes.pcolormesh(*edges, bounded, norm=norm, rasterized=True)
        ends = "max" if (surface > colours.high).any() else "neither"  # the bar's pointed ends
        if (surface < colours.low).any():
            ends = "both" if ends == "max" else "min"
        label = for_typesetter(colours.label)
        axes.figure.colorbar(mesh, cax=axes.inset_axes(BAR), extend=ends, label=label)
        if (excess := self.over_contour(name)) is not None:
            axes.contour(x, y, excess, [0], colors=CONTOUR_COLOUR, linewidths=1.6)
        for source, marker in DOTS.items():
            if points := self.series.get((source, name)):
                heights = self.y[points.rows]
                shown = visible(points.x, heights, x_scale, y_scale)
                axes.scatter(
                    points.x[shown],
                    heights[shown],
                    c=np.clip(points.y[shown], colours.low, colours.high),
                    norm=norm,
                    marker=marker,
                    s=(4 / 3 * matplotlib.rcParams["lines.markersize"]) ** 2,
                    edgecolors="white",
                    linewidths=0.8,
                    zorder=3,
                )


def _centres(places: Array, scale: Scale) -> Array:
    """Return the cells' centres along one side: its distinct values, thinned if very many."""
    values = np.unique(places)
    values = values[np.isfinite(scale.position(values))]
    if len(values) <= MOST_CELLS:
        return values
    firsts = np.unique(np.rint(scale.position(values) * MOST_CELLS), return_index=True)[1]
    return values[np.union1d(firsts, len(values) - 1)]  # the first in each cell, and the last


def _edges(centres: Array, scale: Scale) -> Array:
    """Return the places halfway between the centres, as the axis measures it."""
    if len(centres) < 2:
        return np.linspace(scale.low, scale.high, len(centres) + 1)
    places = np.log(centres) if scale.log else centres
    places = np.pad(places, 1, "reflect", reflect_type="odd")  # one more step at each end
    edges = (places[1:] + places[:-1]) / 2
    return np.asarray(np.exp(edges) if scale.log else edges)
