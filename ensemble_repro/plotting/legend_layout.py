"""A legend in as many columns as suit its room. Lengths are in points."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.offsetbox import HPacker, VPacker

from ensemble_repro.plotting.text_boxes import TextBox, fit, wrap

# In font sizes. A handle is the sample of a line or a marker, before an entry's text.
HANDLE = 2.2
HANDLE_GAP = 0.6
COLUMN_GAP = 1.3
ROW_GAP = 0.4
LONGEST_LINE = 15


class LegendLayout(NamedTuple):
    entries: Sequence[Line2D]
    labels: Sequence[TextBox]
    size: float
    columns: int

    def _labels_by_column(self) -> list[list[TextBox]]:
        parts = np.array_split(np.arange(len(self.labels)), self.columns)
        return [[self.labels[index] for index in part] for part in parts]

    @property
    def width(self) -> float:
        texts = sum(max(label.width for label in column) for column in self._labels_by_column())
        return texts + (self.columns * (HANDLE + HANDLE_GAP + COLUMN_GAP) - COLUMN_GAP) * self.size

    @property
    def height(self) -> float:
        gap = ROW_GAP * self.size
        heights = (
            sum(max(label.height, self.size) + gap for label in column)
            for column in self._labels_by_column()
        )
        return max(heights) - gap

    def add_to(self, owner: Any, **placing: Any) -> Legend:
        """Add the legend to a figure or to axes."""
        legend: Legend = owner.legend(
            self.entries,
            [label.text for label in self.labels],
            fontsize=self.size,
            ncols=self.columns,
            handlelength=HANDLE,
            handletextpad=HANDLE_GAP,
            columnspacing=COLUMN_GAP,
            labelspacing=ROW_GAP,
            **{"frameon": False, "borderpad": 0, "borderaxespad": 0} | placing,
        )
        for text, label in zip(legend.get_texts(), self.labels, strict=True):
            text.update(label.look)
        # matplotlib lines columns up by a baseline, which two lines in one label would lower.
        for row in legend.findobj(HPacker):
            if all(isinstance(column, VPacker) for column in row.get_children()):
                row.align = "top"
        return legend


def tall_legend(
    entries: Sequence[Line2D], size: float, width: float, height: float
) -> LegendLayout | None:
    """Lay out a legend for the side or the inside of a panel. Return None if it is too wide."""
    labels = [wrap(str(entry.get_label()), size, LONGEST_LINE * size) for entry in entries]
    legend = _in_columns(LegendLayout(entries, labels, size, 1), width, height)
    return legend if legend.width <= width else None


def wide_legend(entries: Sequence[Line2D], size: float, width: float) -> LegendLayout:
    """Lay out a legend for above or below the panels, in as few rows as the width allows."""
    room = width - (HANDLE + HANDLE_GAP) * size
    labels = [fit(str(entry.get_label()), size, room) for entry in entries]
    return _in_columns(LegendLayout(entries, labels, size, 1), width, 0)


def _in_columns(best: LegendLayout, width: float, height: float) -> LegendLayout:
    """Take the fewest columns within the width that meet the height, or else come closest."""
    for columns in range(2, len(best.entries) + 1):
        legend = best._replace(columns=columns)
        if best.height <= height or columns * HANDLE * best.size > width:
            break
        if legend.width <= width and legend.height < best.height - best.size / 2:
            best = legend
    return best
