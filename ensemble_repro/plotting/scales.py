"""What an axis or a colour bar spans, and how the spec and the values decide that."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.plotting import wording
from ensemble_repro.plotting.series import Series
from ensemble_repro.spec.appearance import AxisOptions
from ensemble_repro.spec.spec import Spec

# Values beyond these overflow on their way to pixels.
SMALLEST_DRAWN, LARGEST_DRAWN = 1e-280, 1e150
# In multiples of the usual size: what has diverged is cut if it passes the first, at the second.
LINEAR_CUT, LOG_CUT = (12, 3), (1e4, 100)
LONGEST_WORD = 40


@dataclass(frozen=True)
class Scale:
    """The label and the range of an axis or a colour bar."""

    label: str
    low: float
    high: float
    log: bool = False
    whole: bool = False  # whether only whole numbers get ticks
    words: Sequence[str] = ()  # they stand at 0, 1, 2 and so on

    def position(self, values: Array) -> Array:
        """Return how far along the axis the values are, from 0 to 1."""
        transform: Any = np.log if self.log else np.asarray
        with np.errstate(all="ignore"):
            places = transform(np.maximum(values, 0) if self.log else values)
            low, high = transform(self.low), transform(self.high)
            return np.asarray((places - low) / (high - low))

    def holds(self, values: Array) -> Array:
        """Return which values lie in the range, allowing for rounding at its ends."""
        return np.asarray(abs(self.position(values) - 0.5) <= 0.5 + 1e-10)


def drawable(values: Array) -> Array:
    return np.where(np.abs(values) < LARGEST_DRAWN, values, np.nan)


def parameter_scale(spec: Spec, name: str, values: Array, margin: float) -> Scale:
    options, number = spec.axis_options(name), spec.model.parameters[name].number
    limits = _padded(_extremes(values, options), options, margin)
    whole = number is not None and number.whole
    return Scale(wording.symbol(spec, name), *limits, bool(options.log), whole)


def word_scale(spec: Spec, name: str, values: Sequence[str]) -> Scale:
    """Return a scale on which words or lists stand side by side."""
    words = [_shortened(wording.value_label(text)) for text in values]
    return Scale(wording.symbol(spec, name), -0.5, len(words) - 0.5, words=words)


def _shortened(word: str) -> str:
    half = LONGEST_WORD // 2
    return word if len(word) <= LONGEST_WORD else f"{word[:half]}…{word[-half:]}"


def value_scale(spec: Spec, names: Sequence[str], series: Sequence[Series], margin: float) -> Scale:
    """Return a scale that holds all that has not diverged, and as much of the rest as it can."""
    options, held = spec.axis_options(names[0]), []
    reach = _reach_of_divergence(series, options)
    for each in series:
        error = drawable(each.error)
        with_bars = [each.y] if np.isnan(error).all() else [each.y, each.y - error, each.y + error]
        for values in with_bars:
            held += _extremes(values[~each.diverged], options)
            ends = _extremes(values[each.diverged], options)
            if ends and ends[0] < reach and ends[1] > -reach:
                held += np.clip(ends, -reach, reach).tolist()
    return Scale(wording.symbols(spec, names), *_padded(held, options, margin), bool(options.log))


def _reach_of_divergence(series: Sequence[Series], options: AxisOptions) -> float:
    """Return the size at which diverged values are cut, or inf if they flatten nothing."""
    bounded = []  # the greatest size of each series that never diverges
    feet = []  # the least and the greatest size of each other series, where it has not diverged
    peaks = []  # the greatest size of each series where it has
    for each in series:
        calm = np.abs(_extremes(each.y[~each.diverged], options))
        diverged = np.abs(_extremes(each.y[each.diverged], options))
        if len(diverged):
            peaks.append(diverged.max())
        if len(calm) and len(diverged):
            feet.append(calm)
        elif len(calm):
            bounded.append(calm.max())
    if not peaks or (options.log and all(map(_only_diverges, series))):
        return np.inf
    if bounded:  # these must not be flattened, and the others need only show where they start
        size = max(1, *bounded, *(each.min() for each in feet))
    elif feet:
        size = max(1, *(min(each.max(), 3 * each.min()) for each in feet))
    else:
        size = min(peaks)
    passing, cut = LOG_CUT if options.log else LINEAR_CUT
    return float(cut * size) if max(peaks) > passing * size else np.inf


def _only_diverges(series: Series) -> bool:
    """Return whether it rises throughout, so that a log axis can show all of it."""
    return bool(series.diverged.any() and (series.y[1:] >= series.y[:-1]).all())


def _extremes(values: Array, options: AxisOptions) -> list[float]:
    """Return the least and the greatest value that the axis can show, or nothing."""
    least = SMALLEST_DRAWN if options.log else -LARGEST_DRAWN
    shown = values[(values > least) & (values < LARGEST_DRAWN)]
    return [shown.min(), shown.max()] if len(shown) else []


def _padded(values: Sequence[float], options: AxisOptions, margin: float) -> tuple[float, float]:
    """Return limits around the values. The spec's own win, and the other end gives way to them."""
    low, high = min(values, default=1.0), max(values, default=1.0)
    size = max(abs(low), abs(high))
    is_level = high - low <= max(1e-9 * size, 0 if options.log else SMALLEST_DRAWN)
    if options.log:
        room = 0.05 if is_level else (np.log(high) - np.log(low)) * margin
        low, high = low / np.exp(room), high * np.exp(room)
    else:
        room = (high - low) * margin
        if is_level:
            room = 0.05 * size if size > SMALLEST_DRAWN else 0.05
        low, high = low - room, high + room
    if options.min is not None:
        low = options.min
        if high <= low:
            high = low + abs(low) + 1
    if options.max is not None:
        high = options.max
        if low >= high:
            low = high / 10 if options.log else high - abs(high) - 1
    return float(low), float(high)
