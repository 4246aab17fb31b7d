"""Markers with error bars, and arrows for the points that lie beyond a panel."""

from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.plotting.latex import for_typesetter
from ensemble_repro.plotting.scales import Scale, drawable
from ensemble_repro.plotting.series import Series

CROWD = 1000  # more points than this are thinned
CELLS = 250  # along a side of a panel, so that a marker covers several
ARROW_INSET = 0.035  # how far inside the frame an arrow is


def draw_points(axes: Axes, points: Series, x: Scale, y: Scale, look: dict[str, Any]) -> None:
    x_share, y_share = x.position(points.x), y.position(points.y)
    inside = y.holds(points.y) & np.isfinite(x_share)
    _draw_markers(axes, Series(*(each[inside] for each in points)), x, y, look)
    outside = np.isfinite(x_share) & ~inside
    beyond = {
        "↑": outside & (y_share > 1),
        "↓": outside & (y_share < 0),
        "←": x_share == -np.inf,
        "→": x_share == np.inf,
    }
    for arrow, chosen in beyond.items():
        if not chosen.any():
            continue
        height = np.clip(y_share[chosen], ARROW_INSET, 1 - ARROW_INSET)
        if arrow in ("←", "→"):
            place, transform = (
                np.clip(x_share[chosen], ARROW_INSET, 1 - ARROW_INSET),
                axes.transAxes,
            )
        else:
            place, transform = points.x[chosen], axes.get_xaxis_transform()
        shown = distinguishable(np.clip(x_share[chosen], -1, 2), height)
        axes.plot(
            place[shown],
            height[shown],
            transform=transform,
            linestyle="",
            marker=for_typesetter(f"${arrow}$"),
            markersize=1.75 * matplotlib.rcParams["lines.markersize"],
            markeredgewidth=0.3,
            color=look["color"],
        )


def _draw_markers(axes: Axes, points: Series, x: Scale, y: Scale, look: dict[str, Any]) -> None:
    error, width = drawable(points.error), matplotlib.rcParams["lines.linewidth"] * 2 / 3
    if len(points.x) > CROWD:
        x_share = x.position(points.x)
        bars = _merged(points.x, points.y - error, points.y + error, np.rint(x_share * 2 * CELLS))
        axes.vlines(*bars, colors=look["color"], linewidth=width)
        shown = distinguishable(x_share, y.position(points.y))
        axes.plot(points.x[shown], points.y[shown], linestyle="", **look)
    elif len(points.x):
        known_error = None if np.isnan(error).all() else error
        axes.errorbar(points.x, points.y, known_error, linestyle="", elinewidth=width, **look)


def distinguishable(x_share: Array, y_share: Array) -> Array:
    """Return the indices of the points or, of a crowd, of one in each small cell of the panel."""
    if len(x_share) <= CROWD:
        return np.arange(len(x_share))
    # One number for each cell. A column gets more numbers than it has cells, so none are shared.
    cells = np.rint(x_share * CELLS) * (8 * CELLS) + np.rint(y_share * CELLS)
    return np.sort(np.unique(cells, return_index=True)[1])


def _merged(x: Array, low: Array, high: Array, columns: Array) -> tuple[Array, Array, Array]:
    """Merge the error bars that overlap in one narrow column."""
    known = np.flatnonzero(~np.isnan(low))
    # Each bar opens and closes, and a merged bar ends where none is left open.
    ends, which = np.concatenate([low[known], high[known]]), np.tile(known, 2)
    order = np.lexsort((ends, columns[which]))
    still_open = np.cumsum(np.repeat([1, -1], len(known))[order])
    last, first = order[still_open == 0], order[np.roll(still_open, 1) == 0]
    return x[which[first]], ends[first], ends[last]
