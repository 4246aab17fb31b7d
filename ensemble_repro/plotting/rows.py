"""A table's rows, sorted into the series that are drawn."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from ensemble_repro.kinds.formula import Formula
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.results.result import Result
from ensemble_repro.spec.spec import Curve

POINTS = ("simulation", "data")


def rows_by_series(result: Result, curves: Sequence[Curve]) -> dict[tuple[str, str, int], Array]:
    """By source, observable and curve. Rows that lie on no curve count as one after the last."""
    starts = _run_starts(result, curves)
    lengths = np.diff(starts, append=len(result.table["value"]))
    firsts = replace(result, table={name: each[starts] for name, each in result.table.items()})
    on_curves = [firsts.on_curve(curve) for curve in curves]
    on_curves.append(~np.any(on_curves, axis=0))
    found = {}
    for source, name in product(("theory", *POINTS), result.spec.observables):
        wanted = (firsts.table["source"] == source) & (firsts.table["observable"] == name)
        for index, on_curve in enumerate(on_curves):
            if (runs := wanted & on_curve).any():
                before = np.cumsum(lengths[runs]) - lengths[runs]
                offsets = np.repeat(starts[runs] - before, lengths[runs])
                found[source, name, index] = offsets + np.arange(len(offsets))
    return found


def _run_starts(result: Result, curves: Sequence[Curve]) -> Array:
    """Like rows come in long runs, so it is enough to ask about the first of each."""
    spec, names = result.spec, {"source", "observable", *result.spec.curves}
    for curve, name in product(curves, spec.curves):
        if isinstance(value := spec.given(curve).get(name), Formula):
            names.update(value.names)
    is_first = np.arange(len(result.table["value"])) == 0
    for column in map(result.table.__getitem__, names):
        comparable = column if column.dtype == object else column.view(np.int64)  # blanks too
        is_first[1:] |= comparable[1:] != comparable[:-1]
    return np.flatnonzero(is_first)
