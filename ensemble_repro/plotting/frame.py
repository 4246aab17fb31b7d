"""The limits, labels and ticks of a panel. Lengths are in points."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.plotting.latex import for_typesetter
from ensemble_repro.plotting.mathematics import scientific
from ensemble_repro.plotting.scales import Scale
from ensemble_repro.plotting.wrapping import fit, text_width

MOST_TICKS = 9
BETWEEN_LABELS = 0.8  # in font sizes
TICK_DIGITS = 13  # fewer than rounding errors reach


def set_scales(axes: Axes, x: Scale, y: Scale) -> None:
    """Set the limits and the labels, and leave matplotlib to choose the ticks of numbers."""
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
        _set_words(axes.xaxis, x.words, axes.bbox.width * 72 / axes.figure.dpi, size)


def fit_axis(axis: Axis, scale: Scale, length: float, size: float) -> None:
    """Wrap an axis's label to its length, and take the densest ticks whose labels don't touch."""
    is_horizontal = axis is axis.axes.xaxis
    fit(axis.label, scale.label, size, length)
    axis.set_tick_params(labelsize=size, pad=(0.6 if is_horizontal else 0.35) * size)
    if scale.words:
        _set_words(axis, scale.words, length, size)
        return
    for places in _tick_choices(scale):
        labels = _number_labels(places, scale.log)
        widths = np.array([text_width(each, size) if is_horizontal else size for each in labels])
        gaps = np.diff(scale.position(places)) * length - (widths[1:] + widths[:-1]) / 2
        if (gaps >= BETWEEN_LABELS * size).all():
            break
    axis.set_major_locator(ticker.FixedLocator(places.tolist()))
    axis.set_major_formatter(ticker.FixedFormatter(labels))
    axis.set_minor_formatter(ticker.NullFormatter())


def upright_depth(words: Sequence[str], length: float, size: float) -> float:
    """Return how far words reach from their axis if they must stand upright, and otherwise 0."""
    widest = max((text_width(word, size) for word in words), default=0)
    return widest if len(words) * (widest + BETWEEN_LABELS * size) > length else 0


def _set_words(axis: Axis, words: Sequence[str], length: float, size: float) -> None:
    """Set words side by side or, if they are crowded, upright. Of too many, skip some evenly."""
    words = [for_typesetter(word) for word in words]
    step = math.ceil(1.3 * size * len(words) / length)
    axis.set_ticks(range(0, len(words), step), words[::step])
    axis.set_tick_params(labelrotation=90 if upright_depth(words, length, size) else 0)


def _tick_choices(scale: Scale) -> Iterator[Array]:
    """Yield possible sets of ticks at round numbers, from the densest to the sparsest."""

    def places_of(locator: ticker.Locator) -> Array:
        places = np.asarray(locator.tick_values(scale.low, scale.high))
        is_allowed = places == np.rint(places) if scale.whole else True
        return np.asarray(places[scale.holds(places) & is_allowed])

    if scale.log:
        decades = [places_of(ticker.LogLocator(numticks=most)) for most in range(MOST_TICKS, 1, -1)]
        finer = places_of(ticker.LogLocator(subs=(1, 2, 5), numticks=MOST_TICKS))
        if len(decades[0]) < 3 and len(finer) >= 3:  # too few powers of ten, so add 2 and 5
            yield finer
        yield from (places for places in decades if len(places) > 1)
    for bins in range(MOST_TICKS - 1, 0, -1):
        locator = ticker.MaxNLocator(bins, steps=[1, 2, 5, 10], integer=scale.whole)
        if len(places := places_of(locator)):
            yield places
    yield places[:1]  # as a last resort


def _number_labels(places: Array, log: bool) -> list[str]:
    """Write all the numbers in one notation, with the digits that tell them apart."""
    largest = abs(places).max(initial=0)
    if not log:
        places = np.where(abs(places) > 1e-12 * largest, places, 0)  # 1e-17 is a rounded 0
    smallest = places.min(initial=1) if log else largest
    if 0 < smallest < 0.999e-3 or largest >= 1e5:  # below 0.001, allowing for rounding
        return [f"${scientific(each, TICK_DIGITS)}$" for each in places]
    texts = [np.format_float_positional(x, TICK_DIGITS, fractional=False, trim="-") for x in places]
    if not log:  # all get the same decimals, as in 0.0, 0.5, 1.0
        decimals = max((len(text.partition(".")[2]) for text in texts), default=0)
        texts = [f"{each:.{decimals}f}" for each in places]
    return [text.replace("-", "−") for text in texts]
