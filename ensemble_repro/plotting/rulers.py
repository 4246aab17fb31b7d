"""An axis's range, and ticks whose labels have room. Lengths are in points."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.plotting import wording
from ensemble_repro.plotting.text import measure

MOST_TICKS = 9
GAP = 0.8  # between labels, in font sizes
DIGITS = 13  # fewer than rounding errors reach


class Ticks(NamedTuple):
    places: Sequence[float]
    labels: Sequence[str]
    depth: float  # how far the labels reach from the axis
    rotation: float = 0

    def pin(self, axis: Axis) -> None:
        axis.set_major_locator(ticker.FixedLocator(self.places))
        axis.set_major_formatter(ticker.FixedFormatter(self.labels))
        if self.rotation:
            axis.set_tick_params(labelrotation=self.rotation)


@dataclass(frozen=True)
class Ruler:
    label: str
    low: float
    high: float
    log: bool = False
    whole: bool = False
    words: Sequence[str] = ()  # they stand at 0, 1, 2 and so on

    def share(self, values: Array) -> Array:
        """How far along the axis the values are, from 0 to 1."""
        scale: Any = np.log if self.log else np.asarray
        with np.errstate(all="ignore"):
            places = scale(np.maximum(values, 0) if self.log else values)
            return np.asarray((places - scale(self.low)) / (scale(self.high) - scale(self.low)))

    def span(self, axes: Axes, letter: str) -> None:
        """Makes this the x or the y axis."""
        if self.log:
            getattr(axes, f"set_{letter}scale")("log")
        getattr(axes, f"set_{letter}lim")(self.low, self.high)
        self.attach(getattr(axes, f"{letter}axis"))

    def attach(self, axis: Axis) -> None:
        """Numbered ticks follow later changes to the axis's limits and length."""
        axis.set_label_text(self.label)
        if self.words:
            self.ticks(*_room(axis)).pin(axis)
            return
        axis.set_major_locator(_Locator(self))
        axis.set_major_formatter(_Formatter(self.log))
        axis.set_minor_formatter(ticker.NullFormatter())

    def ticks(self, length: float, size: float, across: bool, overhang: float = math.inf) -> Ticks:
        """The densest whose labels neither meet, nor pass an end by more than `overhang`."""
        if self.words:
            return self._worded(length, size)
        for places in self._candidates():
            blocks = [measure(label, size) for label in number_labels(places, self.log)]
            along = np.array([each.width if across else each.height for each in blocks]) / 2
            at = self.share(places) * length
            kept = np.flatnonzero((at - along >= -2 * overhang) & (at + along <= length + overhang))
            gaps = np.diff(at[kept]) - along[kept][1:] - along[kept][:-1]
            if len(kept) >= min(2, len(places)) and (gaps >= GAP * size).all():
                break
        depth = max((each.height if across else each.width for each in blocks), default=0)
        return Ticks(places[kept].tolist(), [blocks[index].text for index in kept], depth)

    def _candidates(self) -> Iterator[Array]:
        if self.log:
            for multiples in (1, 2, 5), (1, 3):
                if 3 <= len(places := self._multiples(multiples, 1)) <= MOST_TICKS - 2:
                    yield places
            for stride in 1, 2, 3, 5, 10, 20, 50, 100, 200:
                if 2 <= len(places := self._multiples((1,), stride)) <= MOST_TICKS:
                    yield places
        for bins in range(MOST_TICKS - 1, 0, -1):
            locator = ticker.MaxNLocator(bins, steps=[1, 2, 5, 10], integer=self.whole)
            places = self._inside(np.asarray(locator.tick_values(self.low, self.high)))
            if len(places):
                yield places
        yield places[:: max(1, len(places) - 1)]
        yield places[:1]

    def _multiples(self, multiples: Sequence[int], stride: int) -> Array:
        first = math.floor(math.log10(self.low) / stride) * stride
        exponents = range(first, math.ceil(math.log10(self.high)) + 1, stride)
        return self._inside(np.array([float(f"{m}e{e}") for e in exponents for m in multiples]))

    def _inside(self, places: Array) -> Array:
        kept = abs(self.share(places) - 0.5) <= 0.5 + 1e-11
        return np.compress(kept & ((places == np.rint(places)) | (not self.whole)), places)

    def _worded(self, length: float, size: float) -> Ticks:
        """Side by side or, if crowded, upright. Of too many, evenly chosen ones."""
        pitch = length / len(self.words)
        places = range(0, len(self.words), math.ceil(1.3 * size / pitch))
        labels = self.words[:: places.step]
        blocks = [measure(label, size) for label in labels]
        widest, tallest = max(each.width for each in blocks), max(each.height for each in blocks)
        if widest + GAP * size <= pitch:
            return Ticks(places, labels, tallest)
        return Ticks(places, labels, widest, 90)


def number_labels(places: Sequence[float] | Array, log: bool) -> list[str]:
    """All in one notation, and with the digits that tell them apart."""
    largest = max(map(abs, places), default=0)
    numbers = [each if log or abs(each) > 1e-12 * largest else 0.0 for each in map(float, places)]
    smallest = min(numbers, default=1) if log else largest or 1
    if smallest < 0.999e-3 or largest >= 1e5:
        return [wording.scientific(each, DIGITS) for each in numbers]
    texts = [
        np.format_float_positional(each, DIGITS, fractional=False, trim="-") for each in numbers
    ]
    if not log:
        decimals = max((len(text.partition(".")[2]) for text in texts), default=0)
        texts = [f"{each:.{decimals}f}" for each in numbers]
    return [text.replace("-", "−") for text in texts]


def _room(axis: Any) -> tuple[float, float, bool]:
    """The axis's length, the size of its labels, and whether it is horizontal."""
    across = axis.axis_name == "x"
    pixels = axis.axes.bbox.width if across else axis.axes.bbox.height
    return pixels * 72 / axis.figure.dpi, axis.majorTicks[0].label1.get_fontsize(), across


class _Locator(ticker.Locator):
    def __init__(self, ruler: Ruler) -> None:
        self.ruler = ruler

    def __call__(self) -> Sequence[float]:
        assert self.axis
        low, high = sorted(self.axis.get_view_interval())
        return replace(self.ruler, low=low, high=high).ticks(*_room(self.axis)).places


class _Formatter(ticker.Formatter):
    def __init__(self, log: bool) -> None:
        self.log = log

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        return number_labels(values, self.log)

    def __call__(self, x: float, pos: int | None = None) -> str:
        return wording.value_label(float(x))
