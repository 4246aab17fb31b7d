"""A legend in as many columns as suit its room. Lengths are in points."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.legend import Legend
from matplotlib.lines import Line2D

from ensemble_repro.plotting.text import Block, fit, wrap

# In font sizes.
HANDLE, HANDLE_GAP, COLUMN_GAP, ROW_GAP, LONGEST_LINE = 2.2, 0.6, 1.3, 0.4, 15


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


def upright(entries: Sequence[Line2D], size: float, width: float, height: float) -> Table | None:
    """For the side or the inside of a panel. None if that would squeeze its labels."""
    labels = [wrap(label_of(entry), size, LONGEST_LINE * size) for entry in entries]
    table = _in_columns(Table(entries, labels, size, 1), width, height)
    return table if table.width <= width else None


def flat(entries: Sequence[Line2D], size: float, width: float) -> Table:
    room = width - (HANDLE + HANDLE_GAP) * size
    labels = [fit(label_of(entry), size, room) for entry in entries]
    return _in_columns(Table(entries, labels, size, 1), width, 0)


def _in_columns(best: Table, width: float, height: float) -> Table:
    """Within the width, the fewest columns that meet the height or, failing that, come closest."""
    for columns in range(2, len(best.entries) + 1):
        table = best._replace(columns=columns)
        if best.height <= height or columns * HANDLE * best.size > width:
            break
        if table.width <= width and table.height < best.height - best.size / 2:
            best = table
    return best


def label_of(entry: Line2D) -> str:
    """matplotlib leaves out a label that starts with an underscore."""
    label = str(entry.get_label())
    return " " * label.startswith("_") + label
