"""What curves and heat maps share: a result's rows sorted into series, and scales to hold them."""

import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.plotting import wording
from ensemble_repro.results.result import SOURCES, Result
from ensemble_repro.spec.appearance import AxisOptions
from ensemble_repro.spec.spec import Spec

# Values beyond these overflow on their way to pixels.
SMALLEST_DRAWN, LARGEST_DRAWN = 1e-280, 1e150
MOST_DECADES = 15  # of an automatic log axis; a float has no more digits
DIVERGENCE_CUT = 3  # in multiples of the largest |y| of the curves that do not diverge
CROWD = 1000  # more points than this are thinned
SQUARES = 250  # along a side of a panel, so that a marker covers several


class Series(NamedTuple):
    """One observable of one curve, from the theory, the simulation or the data, sorted by x."""

    source: str
    name: str
    curve: int  # data that lie on no curve have the number after the last curve's
    rows: Array  # in the result's table
    x: Array
    y: Array
    error: Array
    diverged: Array


class Scale(NamedTuple):
    """The label and the range of an axis or a colour bar."""

    label: str
    low: float
    high: float
    log: bool = False
    whole: bool = False  # whether only whole numbers get ticks
    words: Sequence[str] = ()  # they stand at 0, 1, 2 and so on

    @np.errstate(all="ignore")
    def position(self, values: Array) -> Array:
        """Return how far along the axis the values are: 0 at its low end, and 1 at its high end."""
        low, high = self.low, self.high
        if self.log:
            values, low, high = np.log(np.maximum(values, 0)), np.log(low), np.log(high)
        return (values - low) / (high - low)

    def holds(self, values: Array) -> Array:
        """Return which values lie in the range, allowing for rounding at its ends."""
        return abs(self.position(values) - 0.5) <= 0.5 + 1e-10


class Panels:
    """A result's panels. `names` lists the observables of each, and `x` is each table row's x."""

    def __init__(self, result: Result, names: Sequence[Sequence[str]], x: Array) -> None:
        self.result, self.spec, self.names = result, result.spec, names
        self.series = []
        drawn = dict.fromkeys(name for panel in names for name in panel)
        for name, source in product(drawn, SOURCES):
            of_all_curves = np.flatnonzero(result.mask(source=source, observable=name))
            curves = result.curves[of_all_curves]
            for curve in np.unique(curves).tolist():
                rows = of_all_curves[curves == curve]
                rows = rows[np.argsort(x[rows], kind="stable")]
                y, error = result.table["value"][rows], result.table["stderr"][rows]
                series = Series(source, name, curve, rows, x[rows], y, error, result.diverged[rows])
                self.series.append(series)

    def select(
        self, source: str = "", names: Sequence[str] = (), curves: Sequence[int] = ()
    ) -> list[Series]:
        """Pick series by source (such as "theory"), observable and curve. Empty means any."""
        return [
            each
            for each in self.series
            if (not source or each.source == source)
            and (not names or each.name in names)
            and (not curves or each.curve in curves)
        ]

    def parameter_scale(self, name: str, margin: float) -> Scale:
        """Return an axis that spans a parameter's values, plus `margin` times their range."""
        options, number = self.spec.axis_options(name), self.spec.model.parameters[name].number
        low, high = _limits(_showable([self.result.numbers(name)], options), options, margin)
        whole = number is not None and number.whole  # the parameter is an integer, as K is
        return Scale(wording.symbol(self.spec, name), low, high, bool(options.log), whole)

    def value_scale(self, names: Sequence[str], margin: float) -> Scale:
        """Return an axis that spans these observables and error bars, cutting off divergences."""
        options, series = self.spec.axis_options(names[0]), self.select(names=names)
        cut, kept = _divergence_cut(self.spec, series, options), []
        for each in series:
            error = drawable(each.error)
            values = np.concatenate([each.y, each.y - error, each.y + error])
            kept.append(values[abs(values) <= cut] if each.diverged.any() else values)
        shown = _showable(kept, options)
        low, high = _limits(shown, options, margin)
        if options.log and options.min is None and high > low * 10**MOST_DECADES:
            # Show only the top decades, with the margin that suits so many.
            high = options.max or shown.max() * 10 ** (margin * MOST_DECADES)
            low = high / 10**MOST_DECADES
        return Scale(wording.symbols(self.spec, names), low, high, bool(options.log))


def drawable(values: Array | float) -> Array:
    return np.where(np.abs(values) < LARGEST_DRAWN, values, np.nan)  # matplotlib skips a NaN


def thinned(is_chosen: Array, across: Array, up: Array) -> Array:
    """Return the chosen points' indices. Of very many, keep one per small square of the panel."""
    chosen = np.flatnonzero(is_chosen)
    if len(chosen) <= CROWD:
        return chosen
    # `across` and `up` are all the points' positions in their panel, from 0 to 1.
    column, row = np.rint(across[chosen] * SQUARES), np.rint(up[chosen] * SQUARES)
    _, first_in_square = np.unique(column * (SQUARES + 1) + row, return_index=True)
    return chosen[first_in_square]


def _divergence_cut(spec: Spec, series: Sequence[Series], options: AxisOptions) -> float:
    """Return the |y| beyond which diverging curves leave the panel. It is at least 1."""
    stable = _showable([each.y for each in series if not each.diverged.any()], options)
    if len(stable):
        return DIVERGENCE_CUT * max(1, abs(stable).max())
    # All curves diverge, so use the values that they have before they do.
    early = _showable([each.y[~each.diverged] for each in series], options)
    if len(early) == 0:
        return np.inf
    if options.log and not spec.is_heat_map:  # show as much of the growth as the axis may span
        decades_inside_margins = MOST_DECADES - 2
        return max(1, early.max(), early.min() * 10.0**decades_inside_margins)
    return max(1, abs(early).max())


def _showable(arrays: Sequence[Array], options: AxisOptions) -> Array:
    """Join the arrays, without the values that the axis cannot show, such as ∞ or a log's 0."""
    values = np.concatenate([[], *arrays])
    least = SMALLEST_DRAWN if options.log else -LARGEST_DRAWN
    return values[(values > least) & (values < LARGEST_DRAWN)]


def _limits(values: Array, options: AxisOptions, margin: float) -> tuple[float, float]:
    """Return axis limits: the values' range plus a margin, unless the spec gives min or max."""
    extremes = [values.min(), values.max()] if len(values) else [1.0, 1.0]
    low, high = np.clip(extremes, options.min, options.max)  # the part that will be in view
    if math.isclose(low, high, abs_tol=SMALLEST_DRAWN):  # a constant gets 5% to each side
        is_zero = abs(high) < SMALLEST_DRAWN and not options.log
        pad = 0.05 if is_zero else 0.05 * abs(high)
        low, high = low - pad, high + pad
    elif options.log:
        factor = high**margin / low**margin
        low, high = low / factor, high * factor
    else:
        low, high = low - margin * (high - low), high + margin * (high - low)
    low = low if options.min is None else options.min
    high = high if options.max is None else options.max
    return float(low), float(high)
