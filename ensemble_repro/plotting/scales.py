"""Axis limits that a divergence cannot flatten."""

from collections.abc import Sequence

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.spec.appearance import AxisOptions

# Larger values overflow on their way to pixels.
LARGEST_DRAWN = 1e100
RUNAWAY = 12


def drawable(values: Array) -> Array:
    return np.where(np.abs(values) < LARGEST_DRAWN, values, np.nan)


def value_limits(
    series: Sequence[Array], options: AxisOptions, margin: float
) -> tuple[float, float]:
    """The range of the series, each given from left to right, without what runs away upwards."""
    least = 0 if options.log else -LARGEST_DRAWN
    series = [kept for each in series if len(kept := each[(each > least) & (each < LARGEST_DRAWN)])]
    low = min((each.min() for each in series), default=1.0)
    high = max((each.max() for each in series), default=1.0)
    if series and not options.log:
        # Divergence grows to the right, so the left ends and the calmest series give the scale.
        usual = max(max(each[0] for each in series), min(np.median(each) for each in series))
        if high > RUNAWAY * usual > 0:
            calm = [each.max() for each in series if each.max() <= RUNAWAY * usual]
            high = max([RUNAWAY * usual / 3, *calm])
    return _padded(low, high, options, margin)


def full_limits(values: Array, options: AxisOptions, margin: float) -> tuple[float, float]:
    shown = values[np.isfinite(values) & ((values > 0) | (not options.log))]
    low, high = (shown.min(), shown.max()) if len(shown) else (1, 1)
    return _padded(low, high, options, margin)


def _padded(low: float, high: float, options: AxisOptions, margin: float) -> tuple[float, float]:
    """The spec's own limits win, and the other end gives way if it must."""
    if options.log:
        room = (np.log(high) - np.log(low)) * margin if high > low else 0.05
        low, high = low / np.exp(room), high * np.exp(room)
    else:
        room = (high - low) * margin if high - low > 1e-9 * abs(high) else 0.05 * abs(high) or 0.05
        low, high = low - room, high + room
    if options.min is not None:
        low, high = options.min, high if high > options.min else options.min + abs(options.min) + 1
    if options.max is not None:
        below = options.max / 10 if options.log else options.max - abs(options.max) - 1
        low, high = low if low < options.max else below, options.max
    return float(low), float(high)
