"""Setting the limits and labels of matplotlib's axes, which still choose their own ticks."""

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
        size = float(axes.xaxis.majorTicks[0].label1.get_fontsize())
        words = [for_typesetter(word) for word in x.words]
        ticks = word_ticks(words, axes.bbox.width * 72 / axes.figure.dpi, size)
        axes.set_xticks(ticks.places, ticks.labels, rotation=ticks.rotation)
