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
    """Draw the points in view with error bars, and an arrow at the frame for each of the rest."""
    if len(rows := visible(points.x, points.y, x, y)):
        error, width = drawable(points.error[rows]), matplotlib.rcParams["lines.linewidth"] * 2 / 3
        bars = None if np.isnan(error).all() else error
        axes.errorbar(points.x[rows], points.y[rows], bars, linestyle="", elinewidth=width, **look)
    x_share, y_share = x.position(points.x), y.position(points.y)  # 0 to 1 inside the frame
    outside = np.isfinite(x_share) & ~y.holds(points.y)
    beyond = {
        "↑": outside & (y_share > 1),
        "↓": outside & (y_share < 0),
        "←": x_share == -np.inf,
        "→": x_share == np.inf,
    }
    size = 1.75 * matplotlib.rcParams["lines.markersize"]
    thin = {"color": look["color"], "linestyle": "", "markersize": size, "markeredgewidth": 0.3}
    across, up = np.clip([x_share, y_share], ARROW_INSET, 1 - ARROW_INSET)
    for arrow, chosen in beyond.items():
        if len(rows := _thinned(np.flatnonzero(chosen), across, up)):
            marker = for_typesetter(f"${arrow}$")
            place, transform = points.x[rows], axes.get_xaxis_transform()
            if arrow in ("←", "→"):
                place, transform = across[rows], axes.transAxes
            axes.plot(place, up[rows], transform=transform, marker=marker, **thin)


def visible(xs: Array, ys: Array, x: Scale, y: Scale) -> Array:
    """Return the indices of the points to draw as markers."""
    x_share = x.position(xs)
    return _thinned(np.flatnonzero(np.isfinite(x_share) & y.holds(ys)), x_share, y.position(ys))


def _thinned(rows: Array, x_share: Array, y_share: Array) -> Array:
    """Return these rows or, if they are very many, the first in each small cell of the panel."""
    if len(rows) <= CROWD:
        return rows
    # A cell is written as column + i·row, since NumPy sorts complex numbers faster than pairs.
    cells = np.rint(x_share[rows] * CELLS) + 1j * np.rint(y_share[rows] * CELLS)
    return rows[np.sort(np.unique(cells, return_index=True)[1])]
