"""What the legend says: first the curves, then what lines and markers stand for."""

import math
import warnings
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import same_color
from matplotlib.lines import Line2D

from ensemble_repro.kinds.tuned import CHOSEN_RATE
from ensemble_repro.plotting import maps, style, wording
from ensemble_repro.plotting.curves import CurvePanels
from ensemble_repro.plotting.latex import for_typesetter

NO_LINE = {"linestyle": ""}
NO_SAMPLE = {"color": "none", "linestyle": ""}


def legend_entries(panels: CurvePanels | maps.MapPanels) -> list[Line2D]:
    if isinstance(panels, maps.MapPanels):
        return list(_map_entries(panels))
    return CurveLegend(panels).entries()


def _entry(look: dict[str, Any], *words: str, remark: str = "") -> Line2D:
    """Return a sample line, labelled "words, more words (remark)"."""
    text = ", ".join(filter(None, words)) + (f" ({remark})" if remark else "")
    if text.startswith("_"):  # matplotlib would leave it out
        text = f" {text}"
    return Line2D([], [], label=for_typesetter(text), **look)


def _map_entries(panels: maps.MapPanels) -> Iterator[Line2D]:
    """Yield a heat map's entries: its contour, and its simulated and given points."""
    spec, names = panels.spec, [name for [name] in panels.panels]
    crossing = [name for name in names if panels.over_contour(name) is not None]
    if crossing:
        level = spec.contour
        value = wording.value_label(spec, "contour", level)
        if isinstance(level, str):
            value = wording.symbol(spec, level)
        yield _entry({"color": maps.CONTOUR_COLOUR}, f"{wording.symbols(spec, crossing)} = {value}")
    elif spec.contour is not None:
        warnings.warn("no contour is drawn, since the map never crosses that level", stacklevel=1)
    for source, marker in maps.DOTS.items():
        if any((source, name) in panels.series for name in names):
            text = wording.data_name(panels.result) if source == "data" else source
            look = {"marker": marker, "color": style.neutral(), "fillstyle": "none"}
            yield _entry(look | NO_LINE, text)


class CurveLegend:
    """A rank is an observable's place in its panel: 0 for the first, or only, one."""

    def __init__(self, panels: CurvePanels) -> None:
        self.panels, self.spec, self.styles = panels, panels.spec, panels.styles
        self.select, self.ranks = panels.select, range(panels.styles.ranks)
        # A "sample" is an entry's little line or marker. It is black (None), or a lone curve's.
        self.sample_colour = None if any(self.styles.by_colour.labels) else 0
        self.remarks = [self._remark(curve) for curve in range(len(panels.curves))]
        self.common_remark = ""
        if len(set(self.remarks)) == 1:  # what holds for all curves is said once
            self.common_remark, self.remarks = self.remarks[0], [""] * len(self.remarks)

    def entries(self) -> list[Line2D]:
        entries = list(self._crossed_curves() if self.styles.is_crossed else self._single_curves())
        # Where a curve is black, a black sample cannot also stand for all theory or simulation.
        is_black_taken = any(same_color(each.get_color(), style.neutral()) for each in entries)
        ranks = [rank for rank in self.ranks if self._is_shared(rank) or not is_black_taken]
        entries += [*self._lines(ranks), *self._simulation(ranks)]
        if self.select("data"):
            entries += self._data()
        if is_black_taken:
            entries += self._without_black_samples()
        if self.common_remark:
            whose = "all curves" if len(self.remarks) > 1 else ""
            entries.append(_entry(NO_SAMPLE, self.common_remark, remark=whose))
        return entries

    def _single_curves(self) -> Iterator[Line2D]:
        for curve, label in enumerate(self.styles.labels):
            if label and self.select(curves=[curve]):
                look = self._look([curve], colour_group=curve, line_group=0, rank=0)
                yield _entry(look, label, remark=self.remarks[curve])

    def _crossed_curves(self) -> Iterator[Line2D]:
        """Yield a patch for each colour, and a black sample for each kind of line."""
        patch = {"linewidth": 4 * matplotlib.rcParams["lines.linewidth"], "solid_capstyle": "butt"}
        for group, label in enumerate(self.styles.by_colour.labels):
            yield _entry({"color": self.styles.colour(group), "linestyle": "-"} | patch, label)
        for rank, (group, label) in product(self.ranks, enumerate(self.styles.by_line.labels)):
            if not self._is_shared(rank):
                look = self._look(self.styles.by_line.members(group), None, group, rank)
                yield _entry(look, label, self._symbols(rank))
        for label, remark in zip(self.styles.labels, self.remarks, strict=True):
            if remark:
                yield _entry(NO_SAMPLE, label, remark=remark)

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
        result, lines = self.panels.result, self.select("theory", curves=[curve])
        # An infinite best rate makes other values infinite too, which is no divergence.
        if CHOSEN_RATE in result.table:
            rates = result.numbers(CHOSEN_RATE)
            if any(np.isinf(rates[line.rows]).any() for line in lines):
                return "best rate ∞"
        is_infinite = any(np.isinf(line.y[line.diverged]).any() for line in lines)
        return "diverges" if is_infinite or self._diverges_out_of_view(curve) else ""

    def _diverges_out_of_view(self, curve: int) -> bool:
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
        return self._either(self._names(rank))

    def _either(self, names: Sequence[str]) -> str:
        """Write "R or q" for observables that look alike. With one a panel, the axes say it."""
        symbols = [wording.symbol(self.spec, name) for name in dict.fromkeys(names)]
        return " or ".join(symbols) if len(self.ranks) > 1 else ""

    def _name_of_lines(self) -> str:
        """Return "theory" or "exact mean", or "" if there is nothing to tell the lines from."""
        sizes = self.panels.result.table["N"]
        has_finite_size = any((sizes[line.rows] < math.inf).any() for line in self.select("theory"))
        if has_finite_size and self.panels.x_name == "N":
            return "exact mean"
        if not (self.select("simulation") or self.select("data")):
            return ""
        if self.spec.model.requires_N:
            return "exact mean"
        return "theory or exact mean" if has_finite_size else "theory"

    def _lines(self, ranks: Sequence[int]) -> Iterator[Line2D]:
        """Yield a sample of the theory for each rank, and of the level line at x = ∞."""
        for rank in ranks:
            words = self._name_of_lines(), self._symbols(rank)
            lines = self.select("theory", self._names(rank))
            if any(words) and any(line.x[0] < math.inf for line in lines):
                yield _entry(self.styles.line(self.sample_colour, line_group=0, rank=rank), *words)
        if any(line.x[-1] == math.inf for line in self.select("theory")):
            symbol = wording.symbol(self.spec, self.panels.x_name)
            yield _entry(self.styles.limit(self.sample_colour), f"{symbol} = ∞")

    def _simulation(self, ranks: Sequence[int]) -> Iterator[Line2D]:
        """Yield a marker labelled "simulation" for each rank that has simulated points."""
        for rank in ranks:
            names = [name for name in self._names(rank) if self.select("simulation", [name])]
            if names:
                look = self.styles.marker("simulation", self.sample_colour, line_group=0, rank=rank)
                yield _entry(look | NO_LINE, "simulation", self._either(names))

    def _data(self) -> Iterator[Line2D]:
        """Yield an entry for each marker of the data. Rows on no curve say where they are."""
        result, no_curve = self.panels.result, len(self.panels.curves)
        for rank in self.ranks:
            names = self._names(rank)
            words = wording.data_name(result), self._symbols(rank)
            for group, label in enumerate(self.styles.by_line.labels):
                if self.select("data", names, self.styles.by_line.members(group)):
                    look = self.styles.marker("data", self.sample_colour, group, rank)
                    yield _entry(look | NO_LINE, *words, label)
            if off_curve := self.select("data", names, [no_curve]):
                rows = np.concatenate([each.rows for each in off_curve])
                columns = {name: result.table[name][rows].tolist() for name in self.spec.curves}
                remark = f"on no curve: {wording.choices(self.spec, columns)}"
                look = self.styles.marker("data", *self.styles.groups_of(no_curve), rank)
                yield _entry(look | NO_LINE, *words, remark=remark)

    def _without_black_samples(self) -> Iterator[Line2D]:
        """Explain lines and markers when a curve is black, so that black samples would mislead."""
        if not self.styles.is_crossed:  # else the curves' entries name their observables
            for rank in self.ranks[1:]:
                if not self._is_shared(rank):
                    for curve, label in enumerate(self.styles.labels):
                        look = self._look([curve], colour_group=curve, line_group=0, rank=rank)
                        yield _entry(look, label, self._symbols(rank))
        said = []
        if self.select("theory") and self._name_of_lines():
            said.append(f"lines: {self._name_of_lines()}")
        if self.select("simulation"):
            said.append("markers: simulation")
        if said:
            yield _entry(NO_SAMPLE, "\n".join(said))
