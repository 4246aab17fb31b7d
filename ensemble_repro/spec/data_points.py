"""The points of a user's own rows: what a row leaves out is that of its curve."""

import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.formula import Formula
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.models import Point
from ensemble_repro.models.point_columns import column, select, unstack
from ensemble_repro.spec.parameter_formulas import changed, resolved, shown
from ensemble_repro.spec.points import Block, curves_of
from ensemble_repro.spec.spec import Curve, Spec

# A curve's value of 2/3 may be typed as 0.666667.
SAME = 1e-5


class DataBlock(NamedTuple):
    """Rows of one curve and one observable. What the file does not give is NaN."""

    block: Block
    observable: str
    value: Array
    stderr: Array
    runs: Array


def data_blocks(spec: Spec, table: Mapping[str, Array]) -> list[DataBlock]:
    """From a file's columns, in which a blank is NaN or None."""
    curves, found = list(curves_of(spec)), []
    blank = np.full(len(table["value"]), math.nan)
    for rows, observable, given in _alike(spec, table):
        for name in (*spec.x, *spec.y):
            if name not in given:
                raise InputError(f"every row needs a value of {name}, which is along an axis")
        owners = _owners(spec, curves, given, table.keys())
        for index in np.unique(owners).tolist():
            own = owners == index
            block = _block(spec, curves[index], select(given, own))
            numbers = (table.get(name, blank)[rows[own]] for name in DataBlock._fields[2:])
            place = index, spec.known.names.index(observable)
            found.append((place, DataBlock(block, observable, *numbers)))
    return [each for _, each in sorted(found, key=lambda pair: pair[0])]


def _alike(spec: Spec, table: Mapping[str, Array]) -> Iterator[tuple[Array, str, Point]]:
    """The rows that share an observable and their blanks, with the parameters that they give."""
    cells = {name: table[name].tolist() for name in spec.model.parameters if name in table}
    filled = ([each is not None and each == each for each in values] for values in cells.values())
    groups: dict[tuple[Any, ...], list[int]] = {}
    for row, key in enumerate(zip(table["observable"].tolist(), *filled, strict=True)):
        groups.setdefault(key, []).append(row)
    for (observable, *present), rows in groups.items():
        names = [name for name, is_there in zip(cells, present, strict=True) if is_there]
        yield np.array(rows), observable, {n: column([cells[n][r] for r in rows]) for n in names}


def _own(spec: Spec, curve: Curve) -> set[str]:
    """The names by which a row is on this curve or not."""
    return spec.curves.keys() - spec.left_open(curve)


def _block(spec: Spec, curve: Curve, given: Point) -> Block:
    free = {name: given[name] for name in given if name not in _own(spec, curve)}
    axes = {name: given[name] for name in (*spec.x, *spec.y)}
    asked = changed(spec.model, spec.given(curve) | axes, free)
    return Block(curve, asked, resolved(spec.model, asked))


def _owners(spec: Spec, curves: list[Curve], given: Point, columns: Collection[str]) -> Array:
    """Each row's curve. One that sets a value comes before one that leaves it open.

    A row that gives other values for all of a sweep's names adds its own to the `curves`.
    """
    owners = np.full(len(given[next(iter(spec.x))]), -1)
    for index in sorted(range(len(curves)), key=lambda each: len(spec.left_open(curves[each]))):
        on_it = _on_curve(spec, curves[index], given, columns)
        for other in np.unique(owners[on_it & (owners >= 0)]).tolist():
            ours, theirs = spec.given(curves[index]), spec.given(curves[other])
            for name in spec.curves:
                if name not in columns and ours.get(name) != theirs.get(name):
                    raise InputError(f"needs a column {name}, to say which curve a row is on")
        owners[on_it & (owners < 0)] = index
    while (owners < 0).any():
        row = int(owners.argmin())
        if not spec.listed and spec.curves.keys() <= given.keys() and len(curves) < limits.CURVES:
            [settings] = unstack(
                select({name: given[name] for name in spec.curves}, slice(row, row + 1))
            )
            owners[_on_curve(spec, Curve(settings), given, columns) & (owners < 0)] = len(curves)
            curves.append(Curve(settings))
            continue
        place = ", ".join(
            f"{name}={shown(given[name][row]) if name in given else 'blank'}"
            for name in spec.swept
            if name in columns
        )
        raise InputError(f"the row at {place} is on no curve; add one under curves, or remove it")
    return owners


def _on_curve(spec: Spec, curve: Curve, given: Point, columns: Collection[str]) -> Array:
    values = spec.given(curve)
    on_it = np.ones(len(given[next(iter(spec.x))]), dtype=bool)
    telling = [name for name in _own(spec, curve) if name in columns]
    # Formulas come last, since they need not have a value on other curves' rows.
    for name in sorted(telling, key=lambda name: isinstance(values.get(name), Formula)):
        due = values.get(name)
        if name not in given:
            on_it &= name not in curve.settings or (name == "N" and due == math.inf)
        elif on_it.any():
            if isinstance(due, Formula):
                due = _block(spec, curve, select(given, on_it)).points[name]
            on_it[on_it] = _same(given[name][on_it], due)
    return on_it


def _same(cells: Array, due: Any) -> Array:
    if not isinstance(due, int | float | np.ndarray):
        return np.array([each == due for each in cells.tolist()])
    numbers = [each if isinstance(each, int | float) else math.nan for each in cells.tolist()]
    return np.isclose(numbers, due, rtol=SAME, atol=0)
