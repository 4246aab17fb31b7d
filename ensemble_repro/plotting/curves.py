"""Panels of curves: lines for the theory, markers for the simulation and the user's data."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.plotting import scales, style, wording
from ensemble_repro.plotting.families import curve_labels, hues_and_strokes
from ensemble_repro.plotting.points import draw_points
from ensemble_repro.plotting.rows import POINTS, rows_by_series
from ensemble_repro.plotting.rulers import Ruler
from ensemble_repro.plotting.scales import Series
from ensemble_repro.results.result import Result, cell
from ensemble_repro.spec.points import axis_values, curves_of

LONGEST_WORD = 40


class Curves:
    def __init__(
        self,
        result: Result,
        panels: Sequence[Sequence[str]],
        palette: Callable[[int], list[Any]] = style.colours,
    ) -> None:
        self.result, self.spec, self.panels = result, result.spec, panels
        self.curves = curves_of(self.spec)
        self.hues, self.strokes = hues_and_strokes(self.spec, self.curves)
        self.colours = palette(len(self.hues.labels))
        self.ranks = max(map(len, panels))
        self.stray = self.ranks * len(self.strokes.labels)  # the stroke of data on no curve
        [(self.x_name, values)] = axis_values(self.spec).items()
        x, words = self._places(values)
        share, table = scales.instability(result), result.table
        self.rows, self.series = rows_by_series(result, self.curves), {}
        for key, rows in self.rows.items():
            rows = rows[np.argsort(x[rows], kind="stable")]
            wild = scales.diverging(share[rows])
            self.series[key] = Series(x[rows], table["value"][rows], table["stderr"][rows], wild)
        if words:
            label = wording.symbol(self.spec, self.x_name)
            across = Ruler(label, -0.5, len(words) - 0.5, words=words)
        else:
            across = scales.parameter_ruler(self.spec, self.x_name, [x], 0.025)
        self.rulers = [
            (across, scales.value_ruler(self.spec, panel, self._select(names=panel), 0.05))
            for panel in panels
        ]

    def _places(self, values: Array) -> tuple[Array, list[str]]:
        """Each row's x. Words and lists stand side by side, in the spec's order."""
        if values.dtype != object:
            return self.result.numbers(self.x_name), []
        column = self.result.table[self.x_name].tolist()
        places = {text: i for i, text in enumerate(dict.fromkeys([*map(cell, values), *column]))}
        words = [_shortened(wording.value_label(text)) for text in places]
        return np.array([places[text] for text in column], dtype=float), words

    def _select(
        self, source: str = "", names: Sequence[str] = (), curves: Sequence[int] = ()
    ) -> list[Series]:
        names = names or [name for panel in self.panels for name in panel]
        sources = [source] if source else ["theory", *POINTS]
        keys = product(sources, names, curves or range(len(self.curves) + 1))
        return [self.series[key] for key in keys if key in self.series]

    def _is_shared(self, name: str, rank: int) -> bool:
        """Whether a further observable, such as the teacher's error, is alike on all curves."""
        lines = self._select("theory", [name]) if rank else []
        return len(lines) > 1 and all(np.array_equal(line.y, lines[0].y) for line in lines)

    def _line(self, hue: int | None, stroke: int, rank: int) -> dict[str, Any]:
        """Colours that the palette repeats are told apart by their dashes."""
        colour = style.neutral() if hue is None else self.colours[hue]
        lap = self.colours[: hue or 0].count(colour)
        dashes = style.dashes((lap * self.ranks + rank) * len(self.strokes.labels) + stroke)
        return {"color": colour, "linestyle": dashes}

    def _marker(self, source: str, hue: int | None, stroke: int, rank: int) -> dict[str, Any]:
        colour, strokes = self._line(hue, stroke, rank)["color"], len(self.strokes.labels)
        if source == "data":
            return style.marker(source, rank * strokes + stroke, rank, colour)
        return style.marker(source, stroke if strokes > 1 else hue or 0, rank, colour)

    def draw(self, axes: Axes, panel: int) -> None:
        across, up = self.rulers[panel]
        across.span(axes, "x")
        up.span(axes, "y")
        looks = [*zip(self.hues.of_curve, self.strokes.of_curve, strict=True), (None, self.stray)]
        for rank, name in enumerate(self.panels[panel]):
            is_shared = self._is_shared(name, rank)
            for line in self._select("theory", [name])[:is_shared]:
                _draw_line(axes, line, across, self._line(None, 0, rank))
            for index, (hue, stroke) in enumerate(looks):
                if not is_shared and (line_of := self.series.get(("theory", name, index))):
                    _draw_line(axes, line_of, across, self._line(hue, stroke, rank))
                for layer, source in enumerate(POINTS):
                    if points := self.series.get((source, name, index)):
                        look = self._marker(source, None if is_shared else hue, stroke, rank)
                        look["zorder"] = 3 + layer - rank / 10
                        draw_points(axes, points, across, up, look)

    def legend(self) -> list[Line2D]:
        named = self._product_entries() if len(self.strokes.labels) > 1 else self._curve_entries()
        return [Line2D([], [], label=text, **look) for text, look in (*named, *self._key())]

    def _look(self, curves: Sequence[int], hue: int | None, stroke: int, rank: int) -> Any:
        """The line and the marker, as far as these curves have them."""
        look = self._line(hue, stroke, rank)
        if self._select("simulation", curves=curves):
            look |= self._marker("simulation", hue, stroke, rank)
            if not self._select("theory", curves=curves):
                look["linestyle"] = ""
        return look

    def _curve_entries(self) -> Iterator[tuple[str, Any]]:
        for index, label in enumerate(self.hues.labels):
            if label and self._select(curves=[index]):
                yield label + self._fate(index), self._look([index], index, 0, 0)

    def _product_entries(self) -> Iterator[tuple[str, Any]]:
        for hue, label in enumerate(self.hues.labels):
            yield label, self._line(hue, 0, 0)
        for rank, (stroke, label) in product(range(self.ranks), enumerate(self.strokes.labels)):
            curves = [index for index, each in enumerate(self.strokes.of_curve) if each == stroke]
            if not all(self._is_shared(name, rank) for name in self._names(rank)):
                yield label + self._of(rank), self._look(curves, None, stroke, rank)
        for index, label in enumerate(curve_labels(self.spec, self.curves)):
            if self._is_lost(index):
                yield f"{label} (diverges)", {"linestyle": ""}

    def _fate(self, curve: int) -> str:
        is_infinite = any(np.isinf(line.y).any() for line in self._select("theory", curves=[curve]))
        return " (diverges)" * (is_infinite or self._is_lost(curve))

    def _is_lost(self, curve: int) -> bool:
        """Whether some panel shows nothing of the curve, since all of it has diverged."""
        return any(
            ((line.diverging | np.isinf(line.y)) & (abs(up.share(line.y) - 0.5) > 0.5)).all()
            for panel, (_, up) in zip(self.panels, self.rulers, strict=True)
            for line in self._select("theory", panel, [curve])
        )

    def _names(self, rank: int) -> list[str]:
        return [panel[rank] for panel in self.panels if rank < len(panel)]

    def _of(self, rank: int) -> str:
        return f", {wording.symbols(self.spec, self._names(rank))}" if self.ranks > 1 else ""

    def _key(self) -> Iterator[tuple[str, Any]]:
        """What lines and markers stand for."""
        hue = None if any(self.hues.labels) else 0
        sizes = [self.result.table["N"][rows] for key, rows in self.rows.items() if "theory" in key]
        lines = "theory"
        if any((each < math.inf).any() for each in sizes):
            lines = "exact mean" if self.x_name == "N" else "theory or exact mean"
        lines += self._fate(0) if hue == 0 else ""
        # Without markers, a product's first stroke already has this very line.
        is_told = len(self.strokes.labels) > 1 and not self._select("simulation")
        has_limit = False
        for rank in range(self.ranks):
            names = self._names(rank)
            drawn = self._select("theory", names)
            has_limit |= any(line.x[-1] == math.inf for line in drawn)
            is_shared = all(self._is_shared(name, rank) for name in names)
            if any(line.x[0] < math.inf for line in drawn) and (is_shared or not is_told):
                yield lines + self._of(rank), self._line(hue, 0, rank)
        if has_limit:
            limit = self._line(hue, 0, 0) | {"linestyle": style.LIMIT_DASHES}
            yield f"{wording.symbol(self.spec, self.x_name)} = ∞", limit
        for rank in range(self.ranks):
            if self._select("simulation", self._names(rank)):
                look = self._marker("simulation", hue, 0, rank)
                yield "simulation" + self._of(rank), look | {"linestyle": ""}
        for rank in range(self.ranks):
            for words, stroke, colour in self._kinds_of_data(self._names(rank), hue):
                look = self._marker("data", colour, stroke, rank) | {"linestyle": ""}
                yield wording.data_name(self.result) + self._of(rank) + words, look

    def _kinds_of_data(
        self, names: Sequence[str], hue: int | None
    ) -> Iterator[tuple[str, int, int | None]]:
        """Words, stroke and hue for each of their markers. Rows on no curve say where they are."""
        for stroke, label in enumerate(self.strokes.labels):
            curves = [index for index, each in enumerate(self.strokes.of_curve) if each == stroke]
            if self._select("data", names, curves):
                yield f", {label}" * (len(self.strokes.labels) > 1), stroke, hue
        keys = [("data", name, len(self.curves)) for name in names]
        if strays := [self.rows[key] for key in keys if key in self.rows]:
            rows = np.concatenate(strays)
            columns = {name: self.result.table[name][rows].tolist() for name in self.spec.curves}
            yield f" (on no curve: {wording.choices(self.spec, columns)})", self.stray, None


def _shortened(word: str) -> str:
    half = LONGEST_WORD // 2
    return word if len(word) <= LONGEST_WORD else f"{word[:half]}…{word[-half:]}"


def _draw_line(axes: Axes, line: Series, across: Ruler, look: dict[str, Any]) -> None:
    finite, y = np.isfinite(line.x), scales.drawable(line.y)
    if across.words:  # each is a level of its own
        axes.plot(np.add.outer(line.x, [-0.25, 0.25, np.nan]).ravel(), np.repeat(y, 3), **look)
    elif (finite & np.isfinite(y)).sum() == 1:  # there is nothing to join
        axes.plot(line.x[finite], y[finite], marker="_", markersize=18, **look)
    else:
        axes.plot(line.x[finite], y[finite], **look)
    for limit in y[~finite & np.isfinite(y)]:
        axes.axhline(limit, color=look["color"], linestyle=style.LIMIT_DASHES)
