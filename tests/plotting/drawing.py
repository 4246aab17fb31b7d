"""Small specs, and ways to draw them and to read what was drawn."""

from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure

import ensemble_repro as er
from ensemble_repro.plotting.composition import compose
from ensemble_repro.plotting.picture_files import own_style

BASE = {"model": "time-domain", "parameters": {"sigma_B2": 0.2}}
MAP = {
    "model": "ensemble-teachers",
    "parameters": {"t": "inf", "K": 3, "eta": 0.5},
    "x": {"R_B": {"from": 0, "to": 1}},
    "y": {"q": {"from": 0, "to": 1}},
}
OVER_TIME = BASE | {"x": {"t": {"from": 0, "to": 4, "points": 5}}}
FEW_RUNS = {"simulation": {"N": 50, "runs": 4}}


def drawn(spec, **changes):
    axes = Figure().subplots()
    er.draw(spec if isinstance(spec, er.Result) else er.run(spec, **changes), axes)
    return axes


def entries(axes):
    """Each label of the legend, with its colour, dashes, marker and the marker's face."""
    handles, labels = axes.get_legend_handles_labels()
    assert labels == [text.get_text() for text in axes.get_legend().get_texts()]
    looks = [
        (line.get_color(), line.get_linestyle(), line.get_marker(), line.get_markerfacecolor())
        for line, *_ in handles
    ]
    assert len(set(labels)) == len(set(looks)) == len(labels)
    return dict(zip(labels, looks, strict=True))


def marked(axes, marker):
    return [line for line in axes.lines if line.get_marker() == marker]


def with_data(result, **columns):
    """The result with rows of data, which are like its first row in all else."""
    count = len(columns["value"])
    added = {name: column[[0] * count] for name, column in result.table.items()}
    added |= {"source": np.full(count, "data", dtype=object)} | columns
    return replace(
        result, table={k: np.concatenate([v, added[k]]) for k, v in result.table.items()}
    )


def composed(spec, **changes):
    """The first panel of the figure that repro itself would write."""
    result = er.run(spec, **changes)
    with own_style(result.spec):
        return compose(result).axes[0]
