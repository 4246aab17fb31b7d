"""A panel that is a heat map of the theory, with the simulation as dots in the same colours."""

from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.lines import Line2D

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.plotting import style
from ensemble_repro.plotting.scales import LARGEST_DRAWN, drawable, full_limits, value_limits
from ensemble_repro.results.result import Result
from ensemble_repro.spec.layout import axis_options

CONTOUR_COLOUR = style.PALETTE[1]


class Map:
    extra_room_below = 0.0

    def __init__(self, result: Result) -> None:
        self.result, self.spec = result, result.spec
        self.names = (*self.spec.x, *self.spec.y)
        theory = result.mask(source="theory")
        self.x, self.y = (np.unique(result.table[name][theory]) for name in self.names)

    def surface(self, observable: str) -> Array:
        """As [y, x], with NaN where the table has no row."""
        table, rows = self.result.table, self.result.mask(source="theory", observable=observable)
        across, up = (table[name][rows] for name in self.names)
        surface = np.full((len(self.y), len(self.x)), np.nan)
        surface[np.searchsorted(self.y, up), np.searchsorted(self.x, across)] = table["value"][rows]
        return surface

    def draw(self, axes: Axes, panel: Sequence[str]) -> None:
        [name] = panel
        surface, options = self.surface(name), axis_options(self.spec, name)
        by_size = np.sort(surface, axis=None)
        low, high = value_limits([by_size], options, 0)
        colours: dict[str, Any] = {
            "norm": (LogNorm if options.log else Normalize)(low, high),
            "cmap": matplotlib.colormaps["viridis"],
        }
        clipped = np.minimum(surface, LARGEST_DRAWN)
        mesh = axes.pcolormesh(self.x, self.y, clipped, rasterized=True, **colours)
        beyond = int((surface < low).any()) + 2 * int((surface > high).any())
        axes.figure.colorbar(
            mesh,
            cax=axes.inset_axes((1.04, 0, 0.05, 1)),
            extend=("neither", "min", "max", "both")[beyond],
            label=style.symbol(self.spec, name),
        )
        if (level := self.spec.contour) is not None:
            excess = drawable(surface) - (self.surface(level) if isinstance(level, str) else level)
            if (excess < 0).any() and (excess > 0).any():
                axes.contour(self.x, self.y, excess, [0], colors=CONTOUR_COLOUR, linewidths=1.6)
        points = self.result.rows(source="simulation", observable=name)
        shades = np.minimum(points["value"], LARGEST_DRAWN)
        dots: dict[str, Any] = {"s": 28, "edgecolors": "white", "linewidths": 0.8, "zorder": 3}
        axes.scatter(points[self.names[0]], points[self.names[1]], c=shades, **dots, **colours)
        for letter, each, values in zip("xy", self.names, (self.x, self.y), strict=True):
            along = axis_options(self.spec, each)
            axes.set(**{f"{letter}scale": "log" if along.log else "linear"})
            axes.set(**{f"{letter}lim": full_limits(values, along, 0)})
            axes.set(**{f"{letter}label": style.symbol(self.spec, each)})

    def legend(self) -> list[Artist]:
        entries: list[Artist] = []
        if (level := self.spec.contour) is not None:
            shown = ", ".join(style.symbol(self.spec, name) for [name] in self.spec.panels)
            value = style.symbol(self.spec, level) if isinstance(level, str) else f"{level:g}"
            entries.append(Line2D([], [], color=CONTOUR_COLOUR, label=f"{shown} = {value}"))
        if self.result.mask(source="simulation").any():
            dot = Line2D([], [], ls="", marker="o", color=style.NEUTRAL, markerfacecolor="white")
            dot.set_label("simulation")
            entries.append(dot)
        return entries
