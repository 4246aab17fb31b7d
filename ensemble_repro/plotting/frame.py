"""Setting the limits and labels of matplotlib's axes, which still choose their own ticks."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from ensemble_repro.plotting.latex import for_typesetter
from ensemble_repro.plotting.scales import Scale
from ensemble_repro.plotting.ticks import word_ticks


def set_scales(axes: Axes, x: Scale, y: Scale) -> None:
    if x.log:
        axes.set_xscale("log")
    if y.log:
        axes.set_yscale("log")
    axes.set(xlim=(x.low, x.high), xlabel=for_typesetter(x.label))
    axes.set(ylim=(y.low, y.high), ylabel=for_typesetter(y.label))
    for axis, scale in (axes.xaxis, x), (axes.yaxis, y):
        locator = axis.get_major_locator()
        if scale.whole and isinstance(locator, ticker.MaxNLocator):
            locator.set_params(integer=True)
    if x.words:
        size = float(axes.get_xticklabels()[0].get_fontsize())
        words = [for_typesetter(word) for word in x.words]
        word_ticks(words, axes.bbox.width * 72 / axes.figure.dpi, size).put_on(axes.xaxis)


@contextmanager
def sharing(axes: Axes, x: Scale, y: Scale) -> Iterator[None]:
    """Draw on the caller's axes, whose limits then hold these scales and all that was there.

    Limits that the caller has set are kept, and automatic ones stay automatic.
    """
    earlier, x_limits, y_limits = axes.dataLim.frozen(), axes.get_xlim(), axes.get_ylim()
    is_x_free, is_y_free = axes.get_autoscalex_on(), axes.get_autoscaley_on()
    yield
    axes.dataLim.set(earlier)  # since the lines may go far beyond their scale
    x_margin, y_margin = axes.margins() or (0, 0)
    axes.update_datalim(np.transpose([x.within(x_margin), y.within(y_margin)]))
    axes.set_xlim(None if is_x_free else x_limits, auto=is_x_free)
    axes.set_ylim(None if is_y_free else y_limits, auto=is_y_free)
    axes.autoscale_view()
