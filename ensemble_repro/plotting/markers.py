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
    rows = np.flatnonzero(inside)[distinguishable(x_share[inside], y_share[inside])]
    if len(rows):
        error, width = drawable(points.error[rows]), matplotlib.rcParams["lines.linewidth"] * 2 / 3
        bars = None if np.isnan(error).all() else error
        axes.errorbar(points.x[rows], points.y[rows], bars, linestyle="", elinewidth=width, **look)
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
        place, transform = points.x[chosen], axes.get_xaxis_transform()
        if arrow in ("←", "→"):
            place = np.clip(x_share[chosen], ARROW_INSET, 1 - ARROW_INSET)
            transform = axes.transAxes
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


def distinguishable(x_share: Array, y_share: Array) -> Array:
    """Return the indices of the points or, of a crowd, of one in each small cell of the panel."""
    if len(x_share) <= CROWD:
        return np.arange(len(x_share))
    cells = np.rint(x_share * CELLS) + 1j * np.rint(y_share * CELLS)  # sorted faster than pairs
    return np.sort(np.unique(cells, return_index=True)[1])
