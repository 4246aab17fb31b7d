"""A legend with wrapped labels, in as many columns as suit its room. Lengths are in points."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.offsetbox import HPacker, VPacker

from ensemble_repro.plotting.text_boxes import TextBox, fit, wrap

# In font sizes. A handle is the sample of a line or a marker, before an entry's text.
HANDLE, HANDLE_GAP, COLUMN_GAP, ROW_GAP = 2.2, 0.6, 1.3, 0.4
LONGEST_LINE = 15


class LegendBox(NamedTuple):
    entries: Sequence[Line2D]
    labels: Sequence[TextBox]
    size: float
    columns: int
    width: float
    height: float

    def add_to(self, owner: Any, **placing: Any) -> None:
        """Add the legend to a figure or to axes."""
        legend = owner.legend(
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


def tall_legend(entries: Sequence[Line2D], size: float, height: float) -> LegendBox:
    """Return the legend with the fewest columns that meets the height, or else a single row."""
    labels = [wrap(str(entry.get_label()), size, LONGEST_LINE * size) for entry in entries]
    boxes = _in_any_columns(entries, labels, size)
    return next((box for box in boxes if box.height <= height), boxes[-1])


def wide_legend(entries: Sequence[Line2D], size: float, width: float) -> LegendBox:
    """Return the legend with the fewest rows that meets the width."""
    room = width - (HANDLE + HANDLE_GAP) * size
    labels = [fit(str(entry.get_label()), size, room) for entry in entries]
    first, *others = _in_any_columns(entries, labels, size)
    fitting = [first, *(box for box in others if box.width <= width)]
    return min(fitting, key=lambda box: round(box.height / size))


def _in_any_columns(
    entries: Sequence[Line2D], labels: Sequence[TextBox], size: float
) -> list[LegendBox]:
    """Work out the legend's size for each number of columns, without building it each time."""
    widths = np.array([label.width for label in labels]) + (HANDLE + HANDLE_GAP + COLUMN_GAP) * size
    heights = np.array([max(label.height, size) for label in labels]) + ROW_GAP * size
    boxes = []
    for columns in range(1, len(labels) + 1):
        width = sum(map(max, np.array_split(widths, columns))) - COLUMN_GAP * size
        height = max(map(sum, np.array_split(heights, columns))) - ROW_GAP * size
        boxes.append(LegendBox(entries, labels, size, columns, width, height))
    return boxes
