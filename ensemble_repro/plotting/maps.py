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
from ensemble_repro.plotting.markers import distinguishable
from ensemble_repro.plotting.scales import Scale, drawable, parameter_scale, value_scale
from ensemble_repro.plotting.series import MARKER_SOURCES, rows_by_series, series_of
from ensemble_repro.results.result import Result

CONTOUR_COLOUR = style.PALETTE[1]
DOTS = {"simulation": "o", "data": "D"}
BAR = 1.04, 0, 0.05, 1  # the colour bar's left, bottom, width and height, as parts of its panel's
MOST_CELLS = 600  # along a side, past which they are thinned


class MapPanels:
    """A result's rows by source and observable, with the scales of x, y and each colour bar."""

    def __init__(self, result: Result, panels: Sequence[Sequence[str]]) -> None:
        self.result, self.spec, self.panels = result, result.spec, panels
        found = rows_by_series(result)
        self.rows = {(source, name): rows for (source, name, _), rows in found.items()}
        [x_name], [y_name] = self.spec.x, self.spec.y
        self.x, self.y = result.numbers(x_name), result.numbers(y_name)
        self.values = result.table["value"]
        x_scale = parameter_scale(self.spec, x_name, self.x, 0)
        y_scale = parameter_scale(self.spec, y_name, self.y, 0)
        self.scales = [(x_scale, y_scale, self._colours(name)) for [name] in panels]
        theory = result.mask(source="theory")
        self.centres = _centres(self.x[theory], x_scale), _centres(self.y[theory], y_scale)

    def _rows_of(self, source: str, name: str) -> Array:
        return self.rows.get((source, name), np.arange(0))

    def _colours(self, name: str) -> Scale:
        sources = [source for source, shown in self.rows if shown == name]
        series = [series_of(self.result, self.rows[source, name], self.x) for source in sources]
        return value_scale(self.spec, [name], series, 0)

    def _surface(self, name: str) -> Array:
        """Return the theory as [y, x], with NaN where the table has no row."""
        (x, y), rows = self.centres, self._rows_of("theory", name)
        surface = np.full((len(y), len(x)), np.nan)
        rows = rows[np.isin(self.x[rows], x) & np.isin(self.y[rows], y)]
        cells = np.searchsorted(y, self.y[rows]), np.searchsorted(x, self.x[rows])
        surface[cells] = self.values[rows]
        return surface

    def over_contour(self, name: str) -> Array | None:
        """Return by how much the theory passes the contour's level, if it crosses that in view."""
        if (level := self.spec.contour) is None:
            return None
        surface = drawable(self._surface(name))
        excess = surface - drawable(self._surface(level) if isinstance(level, str) else level)
        excess[abs(excess) <= 1e-12 * abs(surface)] = 0  # rounding makes no contour
        (x, y), (x_scale, y_scale, _) = self.centres, self.scales[0]
        seen = excess[np.ix_(y_scale.holds(y), x_scale.holds(x))]
        return excess if min(excess.shape) > 1 and (seen < 0).any() and (seen > 0).any() else None

    def draw(self, axes: Axes, panel: int) -> None:
        [name], (x_scale, y_scale, colours) = self.panels[panel], self.scales[panel]
        set_scales(axes, x_scale, y_scale)
        norm = (LogNorm if colours.log else Normalize)(colours.low, colours.high)
        (x, y), surface = self.centres, self._surface(name)
        edges = _edges(x, x_scale), _edges(y, y_scale)
        mesh = axes.pcolormesh(*edges, _bounded(surface, colours), norm=norm, rasterized=True)
        axes.figure.colorbar(
            mesh,
            cax=axes.inset_axes(BAR),
            extend=_pointed_ends(surface, colours),
            label=for_typesetter(colours.label),
        )
        if (excess := self.over_contour(name)) is not None:
            axes.contour(x, y, excess, [0], colors=CONTOUR_COLOUR, linewidths=1.6)
        for source in MARKER_SOURCES:
            rows = self._rows_of(source, name)
            rows = rows[x_scale.holds(self.x[rows]) & y_scale.holds(self.y[rows])]
            places = x_scale.position(self.x[rows]), y_scale.position(self.y[rows])
            rows = rows[distinguishable(*places)]
            if len(rows):
                axes.scatter(
                    self.x[rows],
                    self.y[rows],
                    c=_bounded(self.values[rows], colours),
                    norm=norm,
                    marker=DOTS[source],
                    s=(4 / 3 * matplotlib.rcParams["lines.markersize"]) ** 2,
                    edgecolors="white",
                    linewidths=0.8,
                    zorder=3,
                )


def _pointed_ends(values: Array, colours: Scale) -> str:
    """Say at which ends values lie beyond the colour bar."""
    is_below, is_above = (values < colours.low).any(), (values > colours.high).any()
    if is_below:
        return "both" if is_above else "min"
    return "max" if is_above else "neither"


def _centres(places: Array, scale: Scale) -> Array:
    """Return the values along a side that its scale can show, and that pixels can tell apart."""
    values = np.unique(places)
    values = values[np.isfinite(scale.position(values))]
    if len(values) <= MOST_CELLS:
        return values
    firsts = np.unique(np.rint(scale.position(values) * MOST_CELLS), return_index=True)[1]
    return values[np.union1d(firsts, len(values) - 1)]


def _edges(centres: Array, scale: Scale) -> Array:
    """Return the places halfway between the centres, as the axis measures it."""
    if len(centres) < 2:
        return np.linspace(scale.low, scale.high, len(centres) + 1)
    places = np.log(centres) if scale.log else centres
    places = np.pad(places, 1, "reflect", reflect_type="odd")
    edges = (places[1:] + places[:-1]) / 2
    return np.asarray(np.exp(edges) if scale.log else edges)


def _bounded(values: Array, colours: Scale) -> Array:
    """Give values beyond the colour bar its last colour, even infinite ones."""
    return np.clip(values, colours.low, colours.high)
