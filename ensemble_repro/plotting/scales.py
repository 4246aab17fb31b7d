"""Axis limits that hold all that is bounded, and that a divergence cannot flatten."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.plotting import wording
from ensemble_repro.plotting.rulers import Ruler
from ensemble_repro.results.result import Result
from ensemble_repro.spec.appearance import AxisOptions
from ensemble_repro.spec.consistency import axis_options
from ensemble_repro.spec.spec import Spec

# Values beyond these overflow on their way to pixels.
SMALLEST_DRAWN, LARGEST_DRAWN = 1e-280, 1e150
# In multiples of all that is bounded: what diverges is cut if it passes the first, at the second.
RUNAWAY = {"linear": (12, 3), "log": (1e4, 100)}
NEAR_THE_POLE = 0.9


class Series(NamedTuple):
    x: Array
    y: Array
    error: Array
    diverging: Array


def drawable(values: Array) -> Array:
    return np.where(np.abs(values) < LARGEST_DRAWN, values, np.nan)


def instability(result: Result) -> Array:
    """Each row's rate, as a share of the rate past which the student grows exponentially.

    No shape tells a divergence from a wide range, so the rate must. Only a step that is
    proportional to the student has such a rate, and only a constant one is sure to stay past it.
    """
    table, eta = result.table, result.numbers("eta")
    if "rule" not in table:
        return np.zeros(len(eta))
    critical = 2 * (1 + table["weight_decay"])
    share = np.where(eta < 0, np.inf, eta * (1 + np.nan_to_num(2 / table["N"])) / critical)
    proportional = result.mask(rule="gradient") | result.mask(rule="adatron")
    return np.where(proportional & result.mask(schedule="constant"), share, 0)


def diverging(share: Array) -> Array:
    """Rows past the critical rate and, where the rate is swept up to it, those on its pole."""
    return share > (NEAR_THE_POLE if (share < NEAR_THE_POLE).any() else 1)


def value_ruler(spec: Spec, names: Sequence[str], series: Sequence[Series], margin: float) -> Ruler:
    options = axis_options(spec, names[0])
    calm, wild, peaks = [], [], []
    for each in series:
        error = drawable(each.error)
        for values in (
            [each.y] if np.isnan(error).all() else [each.y, each.y - error, each.y + error]
        ):
            calm += _ends(values[~each.diverging], options)
            wild.append(_ends(values[each.diverging], options))
        if ends := _ends(each.y[each.diverging], options):
            peaks.append(max(map(abs, ends)))
    if peaks:
        usual = max(map(abs, calm), default=0) or min(peaks)
        passing, cut = RUNAWAY["log" if options.log else "linear"]
        if max(peaks) > max(passing * usual, 1):  # a cosine is bounded, whatever the rate
            reach = cut * usual
            seen = [ends for ends in wild if ends and ends[0] < reach and ends[1] > -reach]
            wild = np.clip(seen, -reach, reach).tolist()
    limits = _padded([*calm, *chain(*wild)], options, margin)
    return Ruler(wording.symbols(spec, names), *limits, bool(options.log))


def parameter_ruler(spec: Spec, name: str, places: Sequence[Array], margin: float) -> Ruler:
    options, number = axis_options(spec, name), spec.model.parameters[name].number
    limits = _padded([end for each in places for end in _ends(each, options)], options, margin)
    whole = bool(number and number.whole)
    return Ruler(wording.symbol(spec, name), *limits, bool(options.log), whole)


def _ends(values: Array, options: AxisOptions) -> list[float]:
    least = SMALLEST_DRAWN if options.log else -LARGEST_DRAWN
    shown = values[(values > least) & (values < LARGEST_DRAWN)]
    return [shown.min(), shown.max()] if len(shown) else []


def _padded(values: Sequence[float], options: AxisOptions, margin: float) -> tuple[float, float]:
    """The spec's own limits win, and the other end gives way if it must."""
    low, high = min(values, default=1.0), max(values, default=1.0)
    size = max(abs(low), abs(high))
    is_level = high - low <= max(1e-9 * size, 0 if options.log else SMALLEST_DRAWN)
    if options.log:
        room = 0.05 if is_level else (np.log(high) - np.log(low)) * margin
        low, high = low / np.exp(room), high * np.exp(room)
    else:
        room = 0.05 * (size if size > SMALLEST_DRAWN else 1) if is_level else (high - low) * margin
        low, high = low - room, high + room
    if options.min is not None:
        low, high = options.min, high if high > options.min else options.min + abs(options.min) + 1
    if options.max is not None:
        below = options.max / 10 if options.log else options.max - abs(options.max) - 1
        low, high = low if low < options.max else below, options.max
    return float(low), float(high)
