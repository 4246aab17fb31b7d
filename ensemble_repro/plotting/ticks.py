"""Ticks whose labels have room. Lengths are in points."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib import ticker
from matplotlib.axis import Axis

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.plotting.mathematics import scientific
from ensemble_repro.plotting.scales import Scale
from ensemble_repro.plotting.text_boxes import measure

MOST_TICKS = 9
BETWEEN_LABELS = 0.8  # in font sizes
TICK_DIGITS = 13  # fewer than rounding errors reach


class Ticks(NamedTuple):
    places: Sequence[float]
    labels: Sequence[str]
    depth: float = 0  # how far the labels reach from the axis, if they stand upright

    def put_on(self, axis: Axis) -> None:
        axis.set_major_locator(ticker.FixedLocator(self.places))
        axis.set_major_formatter(ticker.FixedFormatter(self.labels))
        axis.set_minor_formatter(ticker.NullFormatter())
        axis.set_tick_params(labelrotation=90 if self.depth else 0)


def choose_ticks(scale: Scale, length: float, size: float, horizontal: bool) -> Ticks:
    """Return the densest ticks whose labels do not meet. matplotlib's own ignore their length."""
    if scale.words:
        return word_ticks(scale.words, length, size)
    for places in _candidates(scale):
        labels = _number_labels(places, scale.log)
        widths = np.array([measure(each, size).width if horizontal else size for each in labels])
        gaps = np.diff(scale.position(places)) * length - (widths[1:] + widths[:-1]) / 2
        if (gaps >= BETWEEN_LABELS * size).all():
            break
    return Ticks(places.tolist(), labels)


def word_ticks(words: Sequence[str], length: float, size: float) -> Ticks:
    """Set words side by side or, if they are crowded, upright. Of too many, skip some evenly."""
    pitch = length / len(words)
    places = range(0, len(words), math.ceil(1.3 * size / pitch))
    labels = words[:: places.step]
    widest = max(measure(label, size).width for label in labels)
    is_crowded = widest + BETWEEN_LABELS * size > pitch
    return Ticks(places, labels, widest if is_crowded else 0)


def _candidates(scale: Scale) -> Iterator[Array]:
    """Yield sets of round places, from dense to sparse."""

    def places_of(locator: ticker.Locator) -> Array:
        places = np.asarray(locator.tick_values(scale.low, scale.high))
        is_allowed = places == np.rint(places) if scale.whole else True
        return np.asarray(places[scale.holds(places) & is_allowed])

    if scale.log:
        decades = [places_of(ticker.LogLocator(numticks=most)) for most in range(MOST_TICKS, 1, -1)]
        finer = places_of(ticker.LogLocator(subs=(1, 2, 5), numticks=MOST_TICKS))
        if len(decades[0]) < 3 <= len(finer):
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
    if 0 < smallest < 0.999e-3 or largest >= 1e5:
        return [f"${scientific(each, TICK_DIGITS)}$" for each in places]
    texts = [np.format_float_positional(x, TICK_DIGITS, fractional=False, trim="-") for x in places]
    if not log:
        decimals = max((len(text.partition(".")[2]) for text in texts), default=0)
        texts = [f"{each:.{decimals}f}" for each in places]
    return [text.replace("-", "−") for text in texts]
