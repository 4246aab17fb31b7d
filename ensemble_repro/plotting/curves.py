"""A panel of curves: lines for the theory, markers with error bars for the simulation."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.plotting import style
from ensemble_repro.plotting.scales import drawable, full_limits, value_limits
from ensemble_repro.results.result import Result, cell
from ensemble_repro.spec.layout import axis_options
from ensemble_repro.spec.points import Curve, axis_values, curves_of

MARKER: dict[str, Any] = {"markersize": 4, "markeredgewidth": 0.8}
SMALL_MARKER: dict[str, Any] = {"markersize": 2.5, "markeredgewidth": 0.5}
LONGEST_TICK, TICK_CHARACTERS, INCHES_A_CHARACTER = 40, 44, 0.062


class Series(NamedTuple):
    x: Array
    y: Array
    error: Array


class Curves:
    def __init__(self, result: Result) -> None:
        self.result, self.spec = result, result.spec
        [(self.x_name, values)] = axis_values(self.spec).items()
        self.curves = curves_of(self.spec)
        # Words and lists stand side by side, in the spec's order.
        worded = [*map(cell, values), *result.table[self.x_name]] if values.dtype == object else []
        self.categories = list(dict.fromkeys(worded))
        self.ticks = [style.value_label(text)[:LONGEST_TICK] for text in self.categories]
        longest = max(map(len, self.ticks), default=0)
        is_crowded = (longest + 1) * len(self.ticks) > TICK_CHARACTERS
        self.extra_room_below = longest * INCHES_A_CHARACTER if is_crowded else 0.0

    def series(self, source: str, observable: str, curve: Curve) -> Series:
        table = self.result.table
        rows = self.result.mask(source=source, observable=observable) & self.result.on_curve(curve)
        x = table[self.x_name][rows]
        if x.dtype == object:
            x = np.array([self.categories.index(text) for text in x], dtype=float)
        order = np.argsort(x, kind="stable")
        return Series(x[order], table["value"][rows][order], table["stderr"][rows][order])

    def colour(self, index: int) -> Any:
        is_the_theory = self.curves[index].settings == {"N": math.inf}
        return style.NEUTRAL if is_the_theory else style.colour(index, len(self.curves))

    def draw(self, axes: Axes, panel: Sequence[str]) -> None:
        lines = {name: [self.series("theory", name, c) for c in self.curves] for name in panel}
        points = {name: [self.series("simulation", name, c) for c in self.curves] for name in panel}
        everything = [each for group in (*lines.values(), *points.values()) for each in group]
        self._frame(axes, panel, everything)
        for rank, name in enumerate(panel):
            shared = rank > 0 and _all_alike(lines[name])
            for index, curve in enumerate(self.curves):
                label = style.curve_label(self.spec, curve) if rank == 0 else None
                colour = style.NEUTRAL if shared else self.colour(index)
                if index == 0 or not shared:
                    _draw_line(axes, lines[name][index], colour, rank, label, bool(self.ticks))
                _draw_points(axes, points[name][index], colour, index, rank)

    def _frame(self, axes: Axes, panel: Sequence[str], everything: Sequence[Series]) -> None:
        across, up = axis_options(self.spec, self.x_name), axis_options(self.spec, panel[0])
        axes.set_xlabel(style.symbol(self.spec, self.x_name))
        axes.set_ylabel(", ".join(style.symbol(self.spec, name) for name in panel))
        bars = [each.y + sign * each.error for each in everything for sign in (-1, 1)]
        low, high = value_limits([each.y for each in everything] + bars, up, 0.05)
        if up.log:
            axes.set_yscale("log")
        if up.log and high < 10 * low:  # 9.6×10⁻¹ would not fit the margin
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_formatter("{x:g}")
        axes.set_ylim(low, high)
        if self.ticks:
            axes.set_xticks(
                range(len(self.ticks)), self.ticks, rotation=90 * (self.extra_room_below > 0)
            )
            axes.set_xlim(-0.5, len(self.categories) - 0.5)
            return
        if across.log:
            axes.set_xscale("log")
        axes.set_xlim(full_limits(np.concatenate([each.x for each in everything]), across, 0.025))

    def legend(self) -> list[Artist]:
        entries = []
        simulated = self.result.mask(source="simulation")
        for index, curve in enumerate(self.curves):
            rows = self.result.on_curve(curve)
            label = style.curve_label(self.spec, curve)
            lost = self.result.table["value"][rows & ~simulated] == math.inf
            label += " (diverges)" * bool(lost.any())
            marker = _marker(index) if (rows & simulated).any() else ""
            if label:
                look = {"color": self.colour(index), "marker": marker, **MARKER}
                entries.append(Line2D([], [], label=label.strip(), **look))
        finite = (self.result.table["N"] < math.inf) & ~simulated
        lines = "theory"
        if finite.any():
            lines = "exact mean" if self.x_name == "N" else "theory or exact mean"
        key = {
            f"{lines}, {style.symbol(self.spec, name)}" if len(panel) > 1 else lines: _dashes(rank)
            for panel in self.spec.panels
            for rank, name in enumerate(panel)
        }
        if not self.ticks and np.isinf(self.result.table[self.x_name]).any():
            key[f"{style.symbol(self.spec, self.x_name)} = ∞"] = style.LIMIT_DASHES
        ink = style.NEUTRAL if self.spec.curves else self.colour(0)
        entries += [
            Line2D([], [], color=ink, ls=dashes, label=text) for text, dashes in key.items()
        ]
        if simulated.any():
            entries.append(
                Line2D([], [], color=ink, ls="", marker="o", label="simulation", **MARKER)
            )
        return list(entries)


def _all_alike(lines: Sequence[Series]) -> bool:
    return len(lines) > 1 and all(np.array_equal(line.y, lines[0].y) for line in lines)


def _marker(index: int) -> str:
    return style.MARKERS[index % len(style.MARKERS)]


def _dashes(rank: int) -> Any:
    return style.DASHES[rank % len(style.DASHES)]


def _draw_line(
    axes: Axes, line: Series, colour: Any, rank: int, label: str | None, apart: bool
) -> None:
    finite, y = np.isfinite(line.x), drawable(line.y)
    look = {"color": colour, "linestyle": _dashes(rank), "label": label or None}
    if apart or finite.sum() == 1:  # there is nothing to join
        look |= {"linestyle": "", "marker": "_", "markersize": 18}
    axes.plot(line.x[finite], y[finite], **look)
    for limit in y[~finite & np.isfinite(y)]:
        axes.axhline(limit, color=colour, linestyle=style.LIMIT_DASHES)


def _draw_points(axes: Axes, points: Series, colour: Any, index: int, rank: int) -> None:
    above = points.y > axes.get_ylim()[1]
    shown = ~above & np.isfinite(points.y)
    if shown.any():
        axes.errorbar(
            points.x[shown],
            points.y[shown],
            drawable(points.error[shown]),
            fmt=_marker(index),
            color=colour,
            markerfacecolor="white" if rank else colour,
            elinewidth=0.8,
            zorder=3 - rank / 10,
            **(SMALL_MARKER if rank else MARKER),
        )
    if above.any():  # an arrow at the top edge, so that no point goes missing unseen
        edge = {"transform": axes.get_xaxis_transform(), "color": colour, "markersize": 7}
        axes.plot(
            points.x[above], np.full(above.sum(), 0.965), ls="", marker="$↑$", mew=0.3, **edge
        )
