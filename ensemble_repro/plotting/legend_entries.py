"""What the legend says: first the curves, then what lines and markers stand for.

An entry is a label with a sample: a short line, a marker or both. A pen is a curve's colour, dashes
and marker. A source is "theory" (lines), "simulation" (markers) or the user's "data" (crosses).
A panel may show several observables, such as R and q. Their "ranks" are 0, 1 and so on.
"""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.lines import Line2D

from ensemble_repro.kinds.tuned import CHOSEN_RATE
from ensemble_repro.plotting import wording
from ensemble_repro.plotting.curve_styles import Pen
from ensemble_repro.plotting.curves import CurvePanels
from ensemble_repro.plotting.latex import for_typesetter
from ensemble_repro.plotting.maps import CONTOUR_COLOUR, DOTS, MapPanels


def legend_entries(panels: CurvePanels | MapPanels) -> list[Line2D]:
    if isinstance(panels, MapPanels):
        return list(_map_entries(panels))
    return list(CurveLegend(panels).entries())


def _entry(look: dict[str, Any], *words: str) -> Line2D:
    """Make an entry with the matplotlib options `look`, labelled by the words joined by commas."""
    text = ", ".join(filter(None, words))
    if text.startswith("_"):  # matplotlib would leave it out
        text = f" {text}"
    return Line2D([], [], label=for_typesetter(text), **look)


def _map_entries(panels: MapPanels) -> Iterator[Line2D]:
    """Yield a heat map's entries: its contour, its simulated points and the user's data."""
    spec, level = panels.spec, panels.spec.contour
    if crossing := [name for [name] in panels.names if panels.has_contour(name)]:
        value = wording.value_label(spec, "contour", level)
        if isinstance(level, str):  # another observable
            value = wording.symbol(spec, level)
        yield _entry({"color": CONTOUR_COLOUR}, f"{wording.symbols(spec, crossing)} = {value}")
    elif level is not None:
        warnings.warn("no contour is drawn, since the map never crosses that level", stacklevel=1)
    look = {"color": rcParams["text.color"], "linestyle": "", "fillstyle": "none"}
    for source, marker in DOTS.items():
        if panels.select(source):
            text = wording.data_name(panels.result) if source == "data" else source
            yield _entry(look | {"marker": marker}, text)


class CurveLegend:
    def __init__(self, panels: CurvePanels) -> None:
        self.panels, self.spec, self.styles = panels, panels.spec, panels.styles
        self.select, self.ranks = panels.select, panels.ranks
        self.data_name = wording.data_name(panels.result)
        # Entries about all curves are black or grey, but a lone unlabelled curve lends its own pen.
        self.common_pen = self.styles.neutral if any(self.styles.labels) else self.styles.pens[0]

    def entries(self) -> Iterator[Line2D]:
        """Yield the curves, what lines and markers stand for, and remarks such as "diverges"."""
        yield from self._groups() if self.styles.by_line else self._curves()
        yield from self._each_rank("theory", self._name_of_lines(), self.common_pen)
        if any(line.x[-1] == np.inf for line in self.select("theory")):
            symbol = wording.symbol(self.spec, self.panels.x_name)
            yield _entry({"color": self.common_pen.colour, "linestyle": ":"}, f"{symbol} = ∞")
        yield from self._each_rank("simulation", "simulation", self.common_pen)
        yield from self._data_on_curves()
        yield from self._data_on_no_curve()
        yield from self._remarks()

    def _curves(self) -> Iterator[Line2D]:
        """Yield an entry for each curve that has a label."""
        for curve, label in enumerate(self.styles.labels):
            pen = self.styles.pens[curve]
            if pen.line_number > 0:  # an earlier curve has its colour, so show all of its dashes
                yield from self._each_observable(label, pen, [curve])
            elif label and self.select(curves=[curve]):
                yield _entry(self._sample(pen, [curve], rank=0), label)

    def _groups(self) -> Iterator[Line2D]:
        """Where two parameters vary, yield colour patches for one and black lines for the other."""
        patch = {"linewidth": 4 * rcParams["lines.linewidth"], "solid_capstyle": "butt", "ls": "-"}
        for label, curves in self.styles.by_colour.items():
            yield _entry(patch | {"color": self.styles.pens[curves[0]].colour}, label)
        for label, curves in self.styles.by_line.items():
            pen = self.styles.pens[curves[0]]._replace(colour=rcParams["text.color"])
            yield from self._each_observable(label, pen, curves)

    def _each_observable(self, label: str, pen: Pen, curves: Sequence[int]) -> Iterator[Line2D]:
        """Yield an entry such as "K = 2, R" for each rank that differs between the curves."""
        for rank in self.ranks:
            names = self._names_of_rank(rank)
            if not all(self.panels.is_shared(name, rank) for name in names):
                yield _entry(self._sample(pen, curves, rank), label, self._symbols(names))

    def _data_on_curves(self) -> Iterator[Line2D]:
        """Yield an entry for the user's data, or one for each group of curves with like dashes."""
        ungrouped = {"": list(range(len(self.styles.labels)))}
        for number, (label, curves) in enumerate((self.styles.by_line or ungrouped).items()):
            words = f"{self.data_name}, {label}" if label else self.data_name
            pen = Pen(self.common_pen.colour, cross_number=number)
            yield from self._each_rank("data", words, pen, curves)

    def _data_on_no_curve(self) -> Iterator[Line2D]:
        """Yield an entry such as "mine.csv (on no curve: η = 0.7)" for data that fit no curve."""
        result, no_curve = self.panels.result, self.styles.no_curve
        if strays := self.select("data", curves=[no_curve]):
            rows = np.concatenate([each.rows for each in strays])
            columns = {name: result.table[name][rows].tolist() for name in self.spec.curves}
            words = f"{self.data_name} (on no curve: {wording.choices(self.spec, columns)})"
            yield from self._each_rank("data", words, self.styles.pens[no_curve], [no_curve])

    def _each_rank(
        self, source: str, words: str, pen: Pen, curves: Sequence[int] = ()
    ) -> Iterator[Line2D]:
        """Yield an entry such as "simulation, R" for each rank at which a source is drawn."""
        for rank in self.ranks:
            drawn = self.select(source, self._names_of_rank(rank), curves)
            # Theory at x = ∞ alone is a level line, which has an entry of its own.
            names = [each.name for each in drawn if source != "theory" or each.x[0] < np.inf]
            if names and (words or self._symbols(names)):
                yield _entry(self.styles.look(source, pen, rank), words, self._symbols(names))

    def _sample(self, pen: Pen, curves: Sequence[int], rank: int) -> dict[str, Any]:
        """Return matplotlib options: a line if the curves have theory, a marker if simulated."""
        line, marker = (self.styles.look(source, pen, rank) for source in ("theory", "simulation"))
        if not self.select("simulation", curves=curves):
            return line
        return marker | line if self.select("theory", curves=curves) else marker

    def _remarks(self) -> Iterator[Line2D]:
        """Yield notes such as "diverges (η = 3)", once for the largest group that shares each."""
        labels = self.styles.labels
        unsaid = {curve: self._remark(curve) for curve in range(len(labels))}
        each_alone = [(label, [curve]) for curve, label in enumerate(labels)]
        groups = [("all curves", list(unsaid)), *self.styles.by_colour.items(), *each_alone]
        for label, curves in groups:
            remark = unsaid[curves[0]]
            if remark and all(unsaid[curve] == remark for curve in curves):
                unsaid |= dict.fromkeys(curves, "")  # so that no smaller group repeats it
                text = f"{remark} ({label})" if len(labels) > 1 else remark
                yield _entry({"color": "none", "linestyle": ""}, text)

    def _remark(self, curve: int) -> str:
        """Return "best rate ∞" if a curve's optimal η is infinite, "diverges", or no text."""
        result, lines = self.panels.result, self.select("theory", curves=[curve])
        if CHOSEN_RATE in result.table:
            rates = result.numbers(CHOSEN_RATE)
            if any(np.isinf(rates[line.rows]).any() for line in lines):
                return "best rate ∞"
        for names, (_, y_scale) in zip(self.panels.names, self.panels.scales, strict=True):
            for line in self.select("theory", names, [curve]):
                is_infinite = np.isinf(line.y[line.diverged]).any()
                has_left_panel = line.diverged.any() and not y_scale.holds(line.y).any()
                if is_infinite or has_left_panel:
                    return "diverges"
        return ""

    def _names_of_rank(self, rank: int) -> list[str]:
        return [panel[rank] for panel in self.panels.names if rank < len(panel)]

    def _symbols(self, names: Sequence[str]) -> str:
        """Join the observables' symbols, as in "R or q", or give "" if each panel has only one."""
        symbols = [wording.symbol(self.spec, name) for name in dict.fromkeys(names)]
        return " or ".join(symbols) if len(self.ranks) > 1 else ""

    def _name_of_lines(self) -> str:
        """Label the lines "theory" at N = ∞, and "exact mean" (over all runs) at a finite N."""
        if self.panels.x_name == "N":  # to tell them from the level line for N = ∞
            return "exact mean"
        if not (self.select("simulation") or self.select("data")):
            return ""  # there is nothing to tell them from
        if self.spec.model.requires_N:  # its theory is for a finite N
            return "exact mean"
        has_finite_N = (self.panels.result.rows(source="theory")["N"] < np.inf).any()
        return "theory or exact mean" if has_finite_N else "theory"
