"""What the legend says: first the curves, then what lines and markers stand for."""

import math
import warnings
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.colors import same_color
from matplotlib.lines import Line2D

from ensemble_repro.kinds.tuned import CHOSEN_RATE
from ensemble_repro.plotting import maps, style, wording
from ensemble_repro.plotting.curves import CurvePanels
from ensemble_repro.plotting.latex import for_typesetter
from ensemble_repro.plotting.series import MARKER_SOURCES

NO_LINE = {"linestyle": ""}


class Entry(NamedTuple):
    text: str
    look: dict[str, Any]


def legend_entries(panels: CurvePanels | maps.MapPanels) -> list[Line2D]:
    """Return a sample line for each entry, with the entry's text as its label."""
    if isinstance(panels, maps.MapPanels):
        entries = list(_map_entries(panels))
    else:
        entries = CurveLegend(panels).entries()
    return [Line2D([], [], label=_shown(text), **look) for text, look in entries]


def _shown(text: str) -> str:
    """Keep matplotlib from leaving out a label that starts with an underscore."""
    return for_typesetter(f" {text}" if text.startswith("_") else text)


def _map_entries(panels: maps.MapPanels) -> Iterator[Entry]:
    spec, names = panels.spec, [name for [name] in panels.panels]
    if crossing := [name for name in names if panels.over_contour(name) is not None]:
        level = spec.contour
        value = wording.value_label(spec, "contour", level)
        if isinstance(level, str):
            value = wording.symbol(spec, level)
        yield Entry(f"{wording.symbols(spec, crossing)} = {value}", {"color": maps.CONTOUR_COLOUR})
    elif spec.contour is not None:
        warnings.warn("no contour is drawn, since the map never crosses that level", stacklevel=1)
    for source in MARKER_SOURCES:
        if any((source, name) in panels.rows for name in names):
            text = wording.data_name(panels.result) if source == "data" else source
            look = {"marker": maps.DOTS[source], "color": style.neutral(), "fillstyle": "none"}
            yield Entry(text, look | NO_LINE)


class CurveLegend:
    def __init__(self, panels: CurvePanels) -> None:
        self.panels, self.spec, self.styles = panels, panels.spec, panels.styles
        self.select, self.ranks = panels.select, range(panels.styles.ranks)
        self.has_points = any(self.select(source) for source in MARKER_SOURCES)
        # Samples are black, unless there is just one curve, with no entry of its own.
        self.sample_colour = None if any(self.styles.by_colour.labels) else 0
        self.remarks = [self._remark(curve) for curve in range(len(panels.curves))]
        self.common_remark = ""
        if len(set(self.remarks)) == 1:  # what holds for all curves is said once
            self.common_remark, self.remarks = self.remarks[0], [""] * len(self.remarks)

    def entries(self) -> list[Entry]:
        entries = list(self._crossed_curves() if self.styles.is_crossed else self._single_curves())
        # Where a curve is black, a black sample cannot also stand for all theory or simulation.
        is_black_taken = any(
            "color" in look and same_color(look["color"], style.neutral()) for _, look in entries
        )
        ranks = [rank for rank in self.ranks if self._is_shared(rank) or not is_black_taken]
        entries += [*self._lines(ranks), *self._limit(), *self._simulation(ranks), *self._data()]
        if is_black_taken:
            entries += self._in_words()
        if self.common_remark:
            whose = "all curves" if len(self.remarks) > 1 else ""
            entries.append(Entry(_remarked(self.common_remark, whose), NO_LINE))
        return entries

    def _single_curves(self) -> Iterator[Entry]:
        for curve, label in enumerate(self.styles.labels):
            if label and self.select(curves=[curve]):
                yield Entry(_remarked(label, self.remarks[curve]), self._look([curve], curve, 0, 0))

    def _crossed_curves(self) -> Iterator[Entry]:
        """Yield a patch for each colour, and a black sample for each kind of line."""
        patch = {"linewidth": 4 * matplotlib.rcParams["lines.linewidth"], "solid_capstyle": "butt"}
        for group, label in enumerate(self.styles.by_colour.labels):
            yield Entry(label, {"color": self.styles.colour(group), "linestyle": "-"} | patch)
        for rank, (group, label) in product(self.ranks, enumerate(self.styles.by_line.labels)):
            if not self._is_shared(rank):
                look = self._look(self.styles.by_line.members(group), None, group, rank)
                yield Entry(_joined(label, self._symbols(rank)), look)
        for label, remark in zip(self.styles.labels, self.remarks, strict=True):
            if remark:
                yield Entry(_remarked(label, remark), NO_LINE)

    def _look(
        self, curves: Sequence[int], colour_group: int | None, line_group: int, rank: int
    ) -> dict[str, Any]:
        """Return the line and the marker, as far as these curves have them."""
        look = self.styles.line(colour_group, line_group, rank)
        if self.select("simulation", curves=curves):
            look |= self.styles.marker("simulation", colour_group, line_group, rank)
            if not self.select("theory", curves=curves):
                look |= NO_LINE
        return look

    def _remark(self, curve: int) -> str:
        """Say that a curve's best rate is infinite, or why some of the curve cannot be seen."""
        result = self.panels.result
        rows = self.panels.rows.get(("theory", self.panels.panels[0][0], curve), np.arange(0))
        # What is infinite because the best rate is, such as that rate, has not diverged.
        if CHOSEN_RATE in result.table and np.isinf(result.numbers(CHOSEN_RATE)[rows]).any():
            return "best rate ∞"
        is_infinite = any(np.isinf(line.y).any() for line in self.select("theory", curves=[curve]))
        return "diverges" if is_infinite or self._has_left_a_panel(curve) else ""

    def _has_left_a_panel(self, curve: int) -> bool:
        return any(
            line.diverged.any() and not scale.holds(line.y).any()
            for names, (_, scale) in zip(self.panels.panels, self.panels.scales, strict=True)
            for line in self.select("theory", names, [curve])
        )

    def _names(self, rank: int) -> list[str]:
        return [panel[rank] for panel in self.panels.panels if rank < len(panel)]

    def _is_shared(self, rank: int) -> bool:
        return all(self.panels.is_shared(name, rank) for name in self._names(rank))

    def _symbols(self, rank: int) -> str:
        """Name the observables of this rank, if there are others to tell them from."""
        return wording.symbols(self.spec, self._names(rank)) if len(self.ranks) > 1 else ""

    def _lines_are(self) -> str:
        """Name the lines, if there is something else to tell them from."""
        rows = [rows for (source, *_), rows in self.panels.rows.items() if source == "theory"]
        has_finite_size = any((self.panels.result.table["N"][at] < math.inf).any() for at in rows)
        is_along_size = self.panels.x_name == "N"
        if has_finite_size and is_along_size:
            return "exact mean"
        if not self.has_points:
            return ""
        if self.spec.model.needs_size:
            return "exact mean"
        return "theory or exact mean" if has_finite_size else "theory"

    def _lines(self, ranks: Sequence[int]) -> Iterator[Entry]:
        for rank in ranks:
            text = _joined(self._lines_are(), self._symbols(rank))
            lines = self.select("theory", self._names(rank))
            if text and any(line.x[0] < math.inf for line in lines):
                yield Entry(text, self.styles.line(self.sample_colour, 0, rank))

    def _limit(self) -> Iterator[Entry]:
        if any(line.x[-1] == math.inf for line in self.select("theory")):
            symbol = wording.symbol(self.spec, self.panels.x_name)
            yield Entry(f"{symbol} = ∞", self.styles.limit(self.sample_colour))

    def _simulation(self, ranks: Sequence[int]) -> Iterator[Entry]:
        for rank in ranks:
            if names := [name for name in self._names(rank) if self.select("simulation", [name])]:
                look = self.styles.marker("simulation", self.sample_colour, 0, rank)
                symbols = wording.symbols(self.spec, names) if len(self.ranks) > 1 else ""
                yield Entry(_joined("simulation", symbols), look | NO_LINE)

    def _data(self) -> Iterator[Entry]:
        """Yield an entry for each marker of the data. Rows on no curve say where they are."""
        if not self.select("data"):
            return
        result, no_curve = self.panels.result, len(self.panels.curves)
        for rank in self.ranks:
            names = self._names(rank)
            text = _joined(wording.data_name(result), self._symbols(rank))
            for group, label in enumerate(self.styles.by_line.labels):
                if self.select("data", names, self.styles.by_line.members(group)):
                    look = self.styles.marker("data", self.sample_colour, group, rank)
                    yield Entry(_joined(text, label), look | NO_LINE)
            keys = [("data", name, no_curve) for name in names]
            if strays := [self.panels.rows[key] for key in keys if key in self.panels.rows]:
                rows = np.concatenate(strays)
                columns = {name: result.table[name][rows].tolist() for name in self.spec.curves}
                remark = f"on no curve: {wording.choices(self.spec, columns)}"
                look = self.styles.marker("data", *self.styles.groups_of(no_curve), rank)
                yield Entry(_remarked(text, remark), look | NO_LINE)

    def _in_words(self) -> Iterator[Entry]:
        """Say what lines and markers stand for, without a sample."""
        if not self.styles.is_crossed:  # else the curves' entries name their observables
            for rank in self.ranks[1:]:
                if not self._is_shared(rank):
                    for curve, label in enumerate(self.styles.labels):
                        look = self._look([curve], curve, 0, rank)
                        yield Entry(_joined(label, self._symbols(rank)), look)
        said = []
        if self.select("theory") and self._lines_are():
            said.append(f"lines: {self._lines_are()}")
        if self.select("simulation"):
            said.append("markers: simulation")
        if said:
            yield Entry("\n".join(said), NO_LINE)


def _joined(*texts: str) -> str:
    return ", ".join(text for text in texts if text)


def _remarked(text: str, remark: str) -> str:
    return f"{text} ({remark})" if remark else text
