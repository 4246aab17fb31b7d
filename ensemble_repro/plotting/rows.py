"""A table's rows, sorted into the series that are drawn."""

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.results.result import Result

POINTS = ("simulation", "data")


def rows_by_series(result: Result) -> dict[tuple[str, str, int], Array]:
    """Sort the rows that are drawn by source, observable and curve."""
    found = {}
    for source in ("theory", *POINTS):
        for name in result.spec.observables:
            rows = np.flatnonzero(result.mask(source=source, observable=name))
            curves = result.curves[rows]
            for curve in np.flatnonzero(np.bincount(curves)).tolist():
                found[source, name, curve] = rows[curves == curve]
    return found
