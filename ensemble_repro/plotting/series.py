"""A table's rows, sorted into the series that are drawn."""

from itertools import product
from typing import NamedTuple

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.results.result import Result

MARKER_SOURCES = ("simulation", "data")  # the sources that are drawn as markers, and not as lines


class Series(NamedTuple):
    """One observable of one curve from one source, in the order of x."""

    rows: Array  # in the result's table
    x: Array
    y: Array
    error: Array
    diverged: Array


def all_series(result: Result, x: Array) -> dict[tuple[str, str, int], Series]:
    """Sort the rows by source, observable and curve, given the x of each."""
    value, error = result.table["value"], result.table["stderr"]
    found = {}
    for source, name in product(("theory", *MARKER_SOURCES), result.spec.observables):
        of_all_curves = np.flatnonzero(result.mask(source=source, observable=name))
        curves = result.curves[of_all_curves]
        for curve in np.unique(curves).tolist():
            rows = of_all_curves[curves == curve]
            rows = rows[np.argsort(x[rows], kind="stable")]
            columns = x[rows], value[rows], error[rows], result.diverged[rows]
            found[source, name, curve] = Series(rows, *columns)
    return found
