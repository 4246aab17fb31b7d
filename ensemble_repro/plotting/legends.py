"""A legend in as many columns as suit its room. Lengths are in points."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.legend import Legend
from matplotlib.lines import Line2D

from ensemble_repro.plotting.text import Block, fit

# In font sizes.
HANDLE, HANDLE_GAP, COLUMN_GAP, ROW_GAP = 2.2, 0.6, 1.3, 0.4


class Table(NamedTuple):
    entries: Sequence[Line2D]
    labels: Sequence[Block]
    size: float
    columns: int

    def _split(self) -> list[list[Block]]:
        parts = np.array_split(np.arange(len(self.labels)), self.columns)
        return [[self.labels[index] for index in part] for part in parts]

    @property
    def width(self) -> float:
        texts = sum(max(label.width for label in column) for column in self._split())
        return texts + (self.columns * (HANDLE + HANDLE_GAP + COLUMN_GAP) - COLUMN_GAP) * self.size

    @property
    def height(self) -> float:
        gap = ROW_GAP * self.size
        rows = ([max(each.height, self.size) + gap for each in part] for part in self._split())
        return max(map(sum, rows)) - gap

    def add_to(self, owner: Any, **placing: Any) -> Legend:
        """To a figure or to axes."""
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
        return legend


def tabulate(
    entries: Sequence[Line2D], size: float, width: float, height: float = 0, column: float = np.inf
) -> Table:
    """Within the width, the fewest columns that meet the height or, failing that, come closest."""
    room = min(width, column) - (HANDLE + HANDLE_GAP) * size
    labels = [fit(label_of(entry), size, room) for entry in entries]
    best = Table(entries, labels, size, 1)
    for columns in range(2, len(entries) + 1):
        table = best._replace(columns=columns)
        if best.height <= height or columns * HANDLE * size > width:
            break
        if table.width <= width and table.height < best.height - size / 2:
            best = table
    return best


def label_of(entry: Line2D) -> str:
    """matplotlib leaves out a label that starts with an underscore."""
    label = str(entry.get_label())
    return " " * label.startswith("_") + label
