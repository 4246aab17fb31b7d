"""A table's rows, sorted into the series that are drawn."""

from typing import NamedTuple

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.results.result import Result

MARKER_SOURCES = ("simulation", "data")  # the sources that are drawn as markers, and not as lines


class Series(NamedTuple):
    """One observable of one curve from one source, in the order of x."""

    x: Array
    y: Array
    error: Array
    diverged: Array


def series_of(result: Result, rows: Array, x: Array) -> Series:
    """Make a series of these rows, given the x of every row of the result."""
    rows = rows[np.argsort(x[rows], kind="stable")]
    value, error = result.table["value"], result.table["stderr"]
    return Series(x[rows], value[rows], error[rows], result.diverged[rows])


def rows_by_series(result: Result) -> dict[tuple[str, str, int], Array]:
    """Sort the rows that are drawn by source, observable and curve."""
    found = {}
    for source in ("theory", *MARKER_SOURCES):
        for name in result.spec.observables:
            rows = np.flatnonzero(result.mask(source=source, observable=name))
            curves = result.curves[rows]
            for curve in np.flatnonzero(np.bincount(curves)).tolist():
                found[source, name, curve] = rows[curves == curve]
    return found
