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
    if scale.log:
        if len(_log_places(scale, (1,), 1)) < 3:  # too few decades to go by
            for multiples in (1, 2, 5), (1, 3):
                if 3 <= len(places := _log_places(scale, multiples, 1)) <= MOST_TICKS - 2:
                    yield places
        for stride in 1, 2, 3, 5, 10, 20, 50, 100, 200:
            if 2 <= len(places := _log_places(scale, (1,), stride)) <= MOST_TICKS:
                yield places
    for bins in range(MOST_TICKS - 1, 0, -1):
        locator = ticker.MaxNLocator(bins, steps=[1, 2, 5, 10], integer=scale.whole)
        places = _allowed(scale, np.asarray(locator.tick_values(scale.low, scale.high)))
        if len(places):
            yield places
    yield places[:1]  # as a last resort


def _log_places(scale: Scale, multiples: Sequence[int], stride: int) -> Array:
    """Return these multiples of every `stride`-th power of ten."""
    first = math.floor(math.log10(scale.low) / stride) * stride
    exponents = range(first, math.ceil(math.log10(scale.high)) + 1, stride)
    return _allowed(scale, np.array([float(f"{m}e{e}") for e in exponents for m in multiples]))


def _allowed(scale: Scale, places: Array) -> Array:
    if scale.whole:
        places = places[places == np.rint(places)]
    return np.asarray(places[scale.holds(places)])


def _number_labels(places: Array, log: bool) -> list[str]:
    """Write all the numbers in one notation, with the digits that tell them apart."""
    largest = max(map(abs, places), default=0)
    numbers = [float(each) for each in places]
    if log:
        is_small = min(numbers, default=1) < 0.999e-3
    else:
        numbers = [each if abs(each) > 1e-12 * largest else 0.0 for each in numbers]  # 1e-17 is 0
        is_small = 0 < largest < 0.999e-3
    if is_small or largest >= 1e5:
        return [f"${scientific(each, TICK_DIGITS)}$" for each in numbers]
    texts = [
        np.format_float_positional(each, TICK_DIGITS, fractional=False, trim="-")
        for each in numbers
    ]
    if not log:
        decimals = max((len(text.partition(".")[2]) for text in texts), default=0)
        texts = [f"{each:.{decimals}f}" for each in numbers]
    return [text.replace("-", "−") for text in texts]
