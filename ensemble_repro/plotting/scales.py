"""What an axis or a colour bar spans, and how the spec and the values decide that."""

from collections.abc import Iterable, Sequence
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
MOST_DECADES = 15  # of an automatic log axis; a float has no more digits
DIVERGENCE_CUT = 3  # in multiples of the size of the curves that do not diverge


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

    def within(self, margin: float) -> Array:
        """Undo a margin: return the two values that, padded by this margin, give the range."""
        shares = np.array([margin, 1 + margin]) / (1 + 2 * margin)  # their positions, from 0 to 1
        if self.log:
            return np.asarray(self.low ** (1 - shares) * self.high**shares)
        return np.asarray(self.low + shares * (self.high - self.low))

    def holds(self, values: Array) -> Array:
        """Return which values lie in the range, allowing for rounding at its ends."""
        return np.asarray(abs(self.position(values) - 0.5) <= 0.5 + 1e-10)


def drawable(values: Array | float) -> Array:
    return np.where(np.abs(values) < LARGEST_DRAWN, values, np.nan)


def parameter_scale(spec: Spec, name: str, values: Array, margin: float) -> Scale:
    options, number = spec.axis_options(name), spec.model.parameters[name].number
    limits = _padded(_extremes(values, options), options, margin)
    whole = number is not None and number.whole
    return Scale(wording.symbol(spec, name), *limits, bool(options.log), whole)


def value_scale(spec: Spec, names: Sequence[str], series: Sequence[Series], margin: float) -> Scale:
    """Return a scale that holds all values and error bars, but for those that diverge too far."""
    options, ends = spec.axis_options(names[0]), []
    cut = _divergence_limit(
        series, options, is_log_curve=bool(options.log and not spec.is_heat_map)
    )
    for each in series:
        error = drawable(each.error)
        values = np.concatenate([each.y, each.y - error, each.y + error])
        ends += _extremes(values[abs(values) <= cut] if each.diverged.any() else values, options)
    low, high = _padded(ends, options, margin)
    if options.log and options.min is None and high > low * 10**MOST_DECADES:  # keep the top
        high = options.max or max(ends) * 10 ** (margin * MOST_DECADES)
        low = high / 10**MOST_DECADES
    return Scale(wording.symbols(spec, names), low, high, bool(options.log))


def _divergence_limit(series: Sequence[Series], options: AxisOptions, is_log_curve: bool) -> float:
    """Return the |y| beyond which diverging curves leave the panel. It is at least 1."""

    def sizes(parts: Iterable[Array]) -> list[float]:
        return [abs(end) for values in parts for end in _extremes(values, options)]

    of_stable_curves = sizes(each.y for each in series if not each.diverged.any())
    if of_stable_curves:
        return DIVERGENCE_CUT * max(1, *of_stable_curves)
    until_diverged = sizes(each.y[~each.diverged] for each in series)  # all curves diverge
    if not until_diverged:
        return np.inf
    if is_log_curve:  # a log axis can show the growth; two decades are left for the margins
        return max(1, *until_diverged, min(until_diverged) * 10.0 ** (MOST_DECADES - 2))
    return max(1, *until_diverged)


def _extremes(values: Array, options: AxisOptions) -> list[float]:
    """Return the least and the greatest value that the axis can show, or nothing."""
    least = SMALLEST_DRAWN if options.log else -LARGEST_DRAWN
    shown = values[(values > least) & (values < LARGEST_DRAWN)]
    return [shown.min(), shown.max()] if len(shown) else []


def _padded(values: Sequence[float], options: AxisOptions, margin: float) -> tuple[float, float]:
    """Return axis limits: the values' range plus a margin, unless the spec gives min or max."""
    low, high = min(values, default=1.0), max(values, default=1.0)
    low, high = np.clip([low, high], options.min, options.max)
    size = max(abs(low), abs(high))
    is_constant = high - low <= max(1e-9 * size, 0 if options.log else SMALLEST_DRAWN)
    if options.log:
        pad = 0.05 if is_constant else (np.log(high) - np.log(low)) * margin
        low, high = low / np.exp(pad), high * np.exp(pad)
    else:
        pad = (high - low) * margin
        if is_constant:
            pad = 0.05 * size if size > SMALLEST_DRAWN else 0.05
        low, high = low - pad, high + pad
    low = low if options.min is None else options.min
    high = high if options.max is None else options.max
    return float(low), float(high)
