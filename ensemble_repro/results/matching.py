"""Holding a table that may have been rounded, sorted or cut against the rows of its spec."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.typed import describe
from ensemble_repro.models.point_columns import objects, select, unstack
from ensemble_repro.results.result import SOURCES, cell, tabulate
from ensemble_repro.results.text_table import TextTable
from ensemble_repro.spec.grids import simulated_curves
from ensemble_repro.spec.points import Block, theory_blocks
from ensemble_repro.spec.spec import Spec

ROUNDING = 1e-5  # six digits are the fewest that programs save by default
MEND = "undo what was changed in either, or run the spec again with --force"


def distinct(column: Array) -> tuple[Array, Array]:
    """A column's values, and which of them each row has."""
    if column.strides == (0,):
        return column[:1], np.broadcast_to(0, len(column))
    if column.dtype != object:
        return np.unique(column, return_inverse=True)
    cells = column.tolist()
    places = {value: place for place, value in enumerate(dict.fromkeys(cells))}
    return objects(list(places)), np.fromiter(map(places.__getitem__, cells), int, len(cells))


def _number(value: Any) -> float:
    with suppress(ValueError, TypeError):
        return float(value)
    return np.nan


@np.errstate(invalid="ignore")
def nearest(known: Array, found: Array) -> Array:
    """For each value found, the place of the known one that it is up to rounding, or else −1."""
    ours, theirs = (
        np.array(list(map(_number, each))) if each.dtype == object else each
        for each in (known, found)
    )
    order = np.argsort(ours)
    above = np.searchsorted(ours[order], theirs).clip(0, len(order) - 1)
    above, below = order[above], order[(above - 1).clip(0)]
    is_above = (ours[above] == theirs) | (ours[above] - theirs < theirs - ours[below])
    places: Array = np.where(is_above, above, below)
    places[~np.isclose(theirs, ours[places], rtol=ROUNDING, atol=0)] = -1
    words = {cell(known[place]): place for place in np.flatnonzero(np.isnan(ours))}
    for index in np.flatnonzero(np.isnan(theirs)):
        places[index] = words.get(cell(found[index]), -1)
    return places


def matched(table: TextTable, columns: Mapping[str, Array], spec: Spec) -> dict[str, Array]:
    """The columns with the spec's own values and order of rows. The user's data come last."""
    is_theory, is_simulated, is_data = (columns["source"] == source for source in SOURCES)
    # A panel may have been taken out of the JSON file, to draw fewer.
    saved = [n for n in distinct(columns["observable"][~is_data])[0] if n in spec.known.names]
    parts = _parts(spec, tuple(dict.fromkeys([*spec.observables, *saved])))
    due = tabulate(spec.model, [_rows(*part) for part in parts])
    size, restored = len(due["value"]), dict(columns)
    keys = np.zeros(size + len(is_data), dtype=int)  # of the rows due, then of those found
    for name in [each for each in due if each in columns and each not in ("value", "stderr")]:
        (known, ours), (found, which) = distinct(due[name]), distinct(columns[name])
        places = nearest(known, found)
        if len(known) == len(found) == 1 and places[0] == 0:
            restored[name] = np.broadcast_to(known, len(is_data))
            continue
        theirs = places[which]
        for row in np.flatnonzero((theirs < 0) & ~is_data)[:1]:
            raise table.error(row, name, _mismatch(columns[name][row], known))
        is_free = is_data if name in (*spec.x, *spec.y) else theirs < 0
        restored[name] = np.where(is_free, columns[name], known[theirs])
        if keys.max() > 2**32:  # number them afresh, before they overflow
            keys = np.unique(keys, return_inverse=True)[1]
        keys = keys * len(known) + np.concatenate([ours, theirs.clip(0)])
    # Release 1.0 also simulated some points that are now left to the theory. They are kept.
    is_extra = is_data | (is_simulated & ~np.isin(keys[size:], keys[:size]))
    is_emptied = is_theory & np.isnan(columns["value"])
    rows = np.flatnonzero(~is_extra & ~is_emptied)
    places = _paired(keys[:size], keys[size:][rows])
    for row in rows[places < 0][:1]:
        raise InputError(
            f"{table.path}:{table.lines[row]}: repeats a row, or is at a point that the JSON file "
            f"does not give; {MEND}"
        )
    _require_all(table, spec, parts, present=np.bincount(places, minlength=size) > 0)
    order = np.concatenate([rows[np.argsort(places)], np.flatnonzero(is_extra)])
    return table.only(order, restored)


def _mismatch(found: Any, known: Array) -> str:
    shown = [cell(each) or "a blank" for each in known[:6]] + ["…"] * (len(known) > 6)
    return f"has {describe(cell(found))}, but the JSON file gives {', '.join(shown)}; {MEND}"


def _parts(spec: Spec, observables: tuple[str, ...]) -> list[tuple[Block, str]]:
    with spec.locating():
        parts = [(block, name) for block in theory_blocks(spec) for name in observables]
        curves = simulated_curves(spec, spec.simulation) if spec.simulation else []
    return parts + [(block, n) for n in observables for curve in curves for block in curve.blocks]


def _rows(block: Block, observable: str) -> dict[str, Any]:
    kind = {"source": "simulation", "runs": block.runs} if block.runs else {"source": "theory"}
    return {**block.points, **kind, "observable": observable, "value": np.zeros(block.size)}


def _paired(due: Array, found: Array) -> Array:
    """For each key found, its place among those due, or −1. Equal keys pair off in turn."""
    ours, theirs = np.argsort(due, kind="stable"), np.argsort(found, kind="stable")
    keys = found[theirs]
    turn = np.arange(len(keys)) - np.searchsorted(keys, keys)
    at = np.searchsorted(due[ours], keys) + turn
    candidates = ours[at.clip(0, len(due) - 1)]
    places = np.empty_like(theirs)
    places[theirs] = np.where((at < len(due)) & (due[candidates] == keys), candidates, -1)
    return places


def _require_all(
    table: TextTable, spec: Spec, parts: list[tuple[Block, str]], present: Array
) -> None:
    """A row may be absent only where the theory has no value."""
    ends = np.cumsum([block.size for block, _ in parts])
    for (block, name), found in zip(parts, np.split(present, ends[:-1]), strict=True):
        if found.all():
            continue
        lacking = block.only(~found)
        if not block.runs:
            lacking = lacking.only(~np.isnan(spec.known.theory([name], lacking.asked)[name]))
        if lacking.size:
            swept = (each for each in spec.swept if each in lacking.points)
            point = unstack(select(lacking.points, slice(1)))[0]
            raise InputError(
                f"{table.path}: lacks the {'simulation' if block.runs else 'theory'} of {name} at "
                f"{', '.join(f'{each}={cell(point[each])}' for each in swept)}, which the JSON "
                f"file gives, so it may be cut short; {MEND}"
            )
