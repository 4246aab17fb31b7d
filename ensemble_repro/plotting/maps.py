"""Panels that are heat maps of the theory, with points in the same colours."""

from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.lines import Line2D

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.plotting import scales, style, wording
from ensemble_repro.plotting.points import distinguishable
from ensemble_repro.plotting.rows import POINTS, rows_by_series
from ensemble_repro.plotting.rulers import Ruler
from ensemble_repro.results.result import Result
from ensemble_repro.spec.points import curves_of

CONTOUR_COLOUR = style.PALETTE[1]
MARKERS = {"simulation": "o", "data": "D"}
BAR_GAP, BAR_WIDTH = 0.8, 1.0  # in font sizes
FINEST = 600  # no two lines of cells closer than this part of a side are drawn


class Map:
    def __init__(self, result: Result, panels: Sequence[Sequence[str]]) -> None:
        self.spec, self.panels, self.values = result.spec, panels, result.table["value"]
        self.data_name = wording.data_name(result)
        found = rows_by_series(result, curves_of(self.spec))
        self.rows = {(source, name): rows for (source, name, _), rows in found.items()}
        names = (*self.spec.x, *self.spec.y)
        self.places = [result.numbers(name) for name in names]
        sides = [
            scales.parameter_ruler(self.spec, name, [places], 0)
            for name, places in zip(names, self.places, strict=True)
        ]
        share = scales.instability(result)
        self.rulers = [(*sides, self._shades(name, share)) for [name] in panels]

    def _shades(self, name: str, share: Array) -> Ruler:
        series = [
            scales.Series(rows, self.values[rows], np.array(np.nan), scales.diverging(share[rows]))
            for (_, observable), rows in self.rows.items()
            if observable == name
        ]
        return scales.value_ruler(self.spec, [name], series, 0)

    def _surface(self, name: str, x: Array, y: Array) -> Array:
        """As [y, x], with NaN where the table has no row."""
        surface, rows = np.full((len(y), len(x)), np.nan), self.rows.get(("theory", name))
        if rows is not None:
            rows = rows[np.isin(self.places[0][rows], x) & np.isin(self.places[1][rows], y)]
            across, up = (places[rows] for places in self.places)
            surface[np.searchsorted(y, up), np.searchsorted(x, across)] = self.values[rows]
        return surface

    def draw(self, axes: Axes, panel: int) -> None:
        [name], (across, up, shades) = self.panels[panel], self.rulers[panel]
        across.span(axes, "x")
        up.span(axes, "y")
        norm = (LogNorm if shades.log else Normalize)(shades.low, shades.high)
        theory = self.rows.get(("theory", name), np.arange(0))
        x, y = _centres(self.places[0][theory], across), _centres(self.places[1][theory], up)
        surface = self._surface(name, x, y)
        mesh = axes.pcolormesh(
            _edges(x, across), _edges(y, up), _bounded(surface, shades), norm=norm, rasterized=True
        )
        em = matplotlib.rcParams["font.size"] * axes.figure.dpi / 72 / axes.bbox.width
        beyond = int((surface < shades.low).any()) + 2 * int((surface > shades.high).any())
        bar = axes.figure.colorbar(
            mesh,
            cax=axes.inset_axes((1 + BAR_GAP * em, 0, BAR_WIDTH * em, 1)),
            extend=("neither", "min", "max", "both")[beyond],
        )
        shades.attach(bar.ax.yaxis)
        if (level := self.spec.contour) is not None and min(surface.shape) > 1:
            other = self._surface(level, x, y) if isinstance(level, str) else np.array(level)
            excess = scales.drawable(surface) - scales.drawable(other)
            if (excess < 0).any() and (excess > 0).any():
                axes.contour(x, y, excess, [0], colors=CONTOUR_COLOUR, linewidths=1.6)
        for source in POINTS:
            rows = self.rows.get((source, name), np.arange(0))
            right, high = across.share(self.places[0][rows]), up.share(self.places[1][rows])
            inside = np.maximum(abs(right - 0.5), abs(high - 0.5)) <= 0.5 + 1e-9
            rows = rows[inside][distinguishable(right[inside], high[inside])]
            if len(rows):
                axes.scatter(
                    self.places[0][rows],
                    self.places[1][rows],
                    c=_bounded(self.values[rows], shades),
                    norm=norm,
                    marker=MARKERS[source],
                    s=(4 / 3 * matplotlib.rcParams["lines.markersize"]) ** 2,
                    edgecolors="white",
                    linewidths=0.8,
                    zorder=3,
                )

    def legend(self) -> list[Line2D]:
        entries, names = [], [name for [name] in self.panels]
        if (level := self.spec.contour) is not None:
            is_name = isinstance(level, str)
            value = wording.symbol(self.spec, str(level)) if is_name else wording.value_label(level)
            label = f"{wording.symbols(self.spec, names)} = {value}"
            entries.append(Line2D([], [], color=CONTOUR_COLOUR, label=label))
        look: dict[str, Any] = {"linestyle": "", "color": style.neutral(), "fillstyle": "none"}
        for source in POINTS:
            if any((source, name) in self.rows for name in names):
                label = self.data_name if source == "data" else source
                entries.append(Line2D([], [], marker=MARKERS[source], label=label, **look))
        return entries


def _centres(places: Array, ruler: Ruler) -> Array:
    """The values along a side that its scale can show, and that pixels can tell apart."""
    values = np.unique(places)
    values = values[np.isfinite(ruler.share(values))]
    if len(values) <= FINEST:
        return values
    firsts = np.unique(np.rint(ruler.share(values) * FINEST), return_index=True)[1]
    return values[np.union1d(firsts, len(values) - 1)]


def _edges(centres: Array, ruler: Ruler) -> Array:
    """Halfway between the centres, as the axis measures it."""
    if len(centres) < 2:
        return np.array([ruler.low, ruler.high][: len(centres) + 1])
    places = np.log(centres) if ruler.log else centres
    places = np.pad(places, 1, "reflect", reflect_type="odd")
    edges = (places[1:] + places[:-1]) / 2
    return np.asarray(np.exp(edges) if ruler.log else edges)


def _bounded(values: Array, shades: Ruler) -> Array:
    """Values beyond the colour bar take its last colour, even infinite ones."""
    return np.clip(values, shades.low, shades.high)
