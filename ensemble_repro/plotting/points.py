"""Markers with error bars, and arrows for the points that lie beyond a panel."""

from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.plotting.rulers import Ruler
from ensemble_repro.plotting.scales import Series, drawable

CROWD = 1000
CELLS = 250  # along a side of a panel, so that a marker covers several
EDGE = 0.035  # how far inside the frame an arrow is


def draw_points(axes: Axes, points: Series, across: Ruler, up: Ruler, look: dict[str, Any]) -> None:
    right, high = across.share(points.x), up.share(points.y)
    inside = (abs(high - 0.5) <= 0.5 + 1e-9) & np.isfinite(right)
    x, y, error = points.x[inside], points.y[inside], drawable(points.error[inside])
    width = matplotlib.rcParams["lines.linewidth"] * 2 / 3
    if len(x) > CROWD:
        bars = _merged(x, y - error, y + error, np.rint(right[inside] * 2 * CELLS))
        axes.vlines(*bars, colors=look["color"], linewidth=width)
        shown = distinguishable(right[inside], high[inside])
        axes.plot(x[shown], y[shown], linestyle="", **look)
    elif len(x):
        has_bars = not np.isnan(error).all()
        axes.errorbar(x, y, error if has_bars else None, linestyle="", elinewidth=width, **look)
    level = np.isfinite(right) & ~inside
    beyond = {
        "↑": level & (high > 1),
        "↓": level & (high < 0),
        "←": right == -np.inf,
        "→": right == np.inf,
    }
    for arrow, chosen in beyond.items():
        if chosen.any():
            edge = np.clip(high[chosen], EDGE, 1 - EDGE)
            is_sideways = arrow in "←→"
            place = np.clip(right[chosen], EDGE, 1 - EDGE) if is_sideways else points.x[chosen]
            shown = distinguishable(np.clip(right[chosen], -1, 2), edge)
            axes.plot(
                place[shown],
                edge[shown],
                transform=axes.transAxes if is_sideways else axes.get_xaxis_transform(),
                linestyle="",
                marker=f"${arrow}$",
                markersize=1.75 * matplotlib.rcParams["lines.markersize"],
                markeredgewidth=0.3,
                color=look["color"],
            )


def distinguishable(right: Array, high: Array) -> Array:
    """The indices of the points or, of a crowd, of one in each small cell of the panel."""
    if len(right) <= CROWD:
        return np.arange(len(right))
    cells = np.rint(right * CELLS) * 8 * CELLS + np.rint(high * CELLS)
    return np.sort(np.unique(cells, return_index=True)[1])


def _merged(x: Array, low: Array, high: Array, columns: Array) -> tuple[Array, Array, Array]:
    """Bars that overlap in one narrow column, as one."""
    known = np.flatnonzero(~np.isnan(low))
    # Each bar opens and closes, and a merged bar ends where none is left open.
    ends, which = np.concatenate([low[known], high[known]]), np.tile(known, 2)
    order = np.lexsort((ends, columns[which]))
    still_open = np.cumsum(np.repeat([1, -1], len(known))[order])
    last, first = order[still_open == 0], order[np.roll(still_open, 1) == 0]
    return x[which[first]], ends[first], ends[last]
