"""A legend with wrapped labels, in as many columns as suit its room. Lengths are in points."""

import math
from collections.abc import Sequence
from statistics import fmean

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.offsetbox import HPacker, VPacker

from ensemble_repro.plotting.wrapping import fit, size_of, text_width

# In font sizes: what a label has beside it, and a tall legend's line.
HANDLE, LONGEST_LINE = 3.2, 15


def tall_legend(
    owner: Figure | Axes, entries: Sequence[Line2D], size: float, height: float
) -> Legend:
    """Add a legend with about as many columns as it takes to meet the height."""
    legend = _legend(owner, entries, columns=1, size=size, line=LONGEST_LINE * size)
    columns = math.ceil(size_of(legend)[1] / height)
    if columns == 1:
        return legend
    legend.remove()
    return _legend(owner, entries, columns, size, LONGEST_LINE * size)


def wide_legend(figure: Figure, entries: Sequence[Line2D], size: float, width: float) -> Legend:
    """Add the legend with the fewest rows that meets the width."""
    mean_width = fmean(text_width(str(entry.get_label()), size) for entry in entries)
    columns = max(1, int(width / (mean_width + HANDLE * size)))  # at most
    while True:
        rows = math.ceil(len(entries) / columns)
        columns = math.ceil(len(entries) / rows)  # the fewest for so many rows
        legend = _legend(figure, entries, columns, size, width - HANDLE * size)
        if columns == 1 or size_of(legend)[0] <= width:
            return legend
        legend.remove()
        columns -= 1


def _legend(
    owner: Figure | Axes, entries: Sequence[Line2D], columns: int, size: float, line: float
) -> Legend:
    legend = owner.legend(handles=entries, ncols=columns)
    for label in legend.get_texts():
        fit(label, label.get_text(), size, line)
    # matplotlib lines columns up by a baseline, which two lines in one label would lower.
    for row in legend.findobj(HPacker):
        if all(isinstance(column, VPacker) for column in row.get_children()):
            row.align = "top"
    return legend
