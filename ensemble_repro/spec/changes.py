"""Changing a spec from outside, and naming its results after the change."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from ensemble_repro.errors import InputError, suggestion
from ensemble_repro.kinds.formula import Formula
from ensemble_repro.kinds.typed import fold, problems, spell
from ensemble_repro.models import Model, Parameter
from ensemble_repro.spec.appearance import LABEL, CurveLook
from ensemble_repro.spec.assignments import read_if_typed
from ensemble_repro.spec.grids import default_values, is_infinite
from ensemble_repro.spec.parameter_formulas import read_value, without_defaults
from ensemble_repro.spec.result_names import label, shortened
from ensemble_repro.spec.schema import COLUMN_NAMES, SETTINGS, Range, sweep_type
from ensemble_repro.spec.spec import Curve, Grid, SimulationSpec, Spec, Sweep, as_sweep
from ensemble_repro.spec.sweeps import SIMULATED, curves_of, values_of


def change_all(
    specs: Sequence[Spec],
    changes: Mapping[str, Any],
    theory_only: bool = False,
    data: Path | None = None,
) -> list[Spec]:
    """Apply each change to the specs that have its parameter, which at least one must."""
    spelled: list[dict[str, Any]] = [{} for _ in specs]
    for typed, value in changes.items():
        names = [_name_in(spec, typed) for spec in specs]
        if not any(names):
            known = (*SETTINGS, *(name for spec in specs for name in spec.model.parameters))
            meanings = {name: text for spec in specs for name, text in spec.model.meanings.items()}
            raise InputError(f"no such parameter; {suggestion(typed, known, meanings)}", typed)
        for own, name in zip(spelled, names, strict=True):
            if name in own:
                raise InputError("is given twice; keep one", typed)
            if name:
                own[name] = read_if_typed(name, value)
    if any("data_columns" in own for own in spelled) and not (data or any(s.data for s in specs)):
        raise InputError("--columns (data_columns) is for a data file; give one with --data")
    return [_change(*pair, theory_only, data) for pair in zip(specs, spelled, strict=True)]


def _name_in(spec: Spec, typed: str) -> str | None:
    """Return the setting or the parameter that was typed, by its name or by its symbol."""
    symbols = {n: axis.symbol or "" for n, axis in spec.axes.items() if n in spec.model.parameters}
    return spell(typed, (*SETTINGS, "data_columns")) or spec.model.parameter_named(typed, symbols)


def _with_data(spec: Spec, data: Path | None, columns: object) -> tuple[Spec, dict[str, str]]:
    """Give a spec other data, or other names for their columns. Also return what has changed."""
    labels = {}
    if data and not (spec.data and os.path.realpath(data) == os.path.realpath(spec.data)):
        # The spec's names are those of its own file, and might misread another.
        kept = () if spec.data else spec.data_columns
        spec = replace(spec, data=data, data_name=data.name, data_columns=kept)
        labels["data"] = f"data={label((data.stem,))}"
    if columns is None:
        return spec, labels
    try:
        names = COLUMN_NAMES.read(columns)
    except InputError as error:
        raise InputError(f"--columns (data_columns) {error.reason}") from None
    if spec.data and names != spec.data_columns:
        spec = replace(spec, data_columns=names)
        labels["data_columns"] = f"columns={label(names)}"
    return spec, labels


def _change(spec: Spec, changes: Mapping[str, Any], theory_only: bool, data: Path | None) -> Spec:
    changed, labels = spec, {}
    if not spec.simulation and not theory_only and changes.keys() & {"runs", "engine"}:
        changed, labels = replace(spec, simulation=SimulationSpec.of(spec.model)), {"": "simulated"}
    elif spec.simulation and theory_only:
        changed, labels = replace(spec, simulation=None), {"": "theory-only"}
    changed, data_labels = _with_data(changed, data, changes.get("data_columns"))
    labels |= data_labels
    # These come first, since they decide which other parameters have defaults.
    first = [each.name for each in spec.model.parameter_list if each.frees or each.replaces]
    for name in sorted(changes, key=lambda name: (name not in first, name)):
        before = changed
        if name in SETTINGS:
            value = read_setting(name, changes[name])
            changed = _with_setting(changed, name, value)
            sweep: Sweep = (value,)
        elif name in spec.model.parameters:
            is_swept = name in (*spec.x, *spec.y, *spec.crossed)
            sweep = read_sweep(spec.model, spec.model.parameters[name], changes[name], is_swept)
            changed = _with_sweep(changed, name, sweep)
        if changed != before:
            labels[name] = f"{name}={label(sweep)}"
    if not labels:
        return spec
    labels = dict(sorted(labels.items()))
    stale = {fold(name) for name in labels}
    lines = {place: line for place, line in spec.origin.lines.items() if stale.isdisjoint(place)}
    origin = replace(
        spec.origin,
        label=f"{spec.origin.label} (changed: {', '.join(filter(None, labels)) or 'simulation'})",
        lines=lines,
    )
    suffix = "_" + shortened("_".join(labels.values()))
    # Limits that suited the old values could hide the new ones.
    moved = {
        name for name in labels.keys() & spec.model.parameters if not _is_simulated_size(spec, name)
    }
    reset = {*labels, *(spec.observables if moved else ())}
    unlimited = {"min": None, "max": None}
    axes = {
        n: each.model_copy(update=unlimited) if n in reset else each
        for n, each in spec.axes.items()
    }
    if moved and "/" in spec.name:  # a bundled title describes the bundled values
        changed = replace(changed, title=f"A variation on {spec.name}")
    return replace(changed, axes=axes, name=spec.name + suffix, changes=suffix, origin=origin)


def read_setting(name: str, value: object) -> Any:
    try:
        return SETTINGS[name].read(value)
    except InputError as error:
        raise InputError(error.reason, name) from None


def read_sweep(model: Model, parameter: Parameter, value: Any, is_swept: bool = False) -> Sweep:
    """Read a changed value as a sweep, of one entry if it is a single value.

    An array is a sweep and a list is one value, unless the parameter allows only the other.
    """
    prefers_sweep = isinstance(value, np.ndarray) or is_swept
    value = value.tolist() if isinstance(value, np.ndarray) else value
    failures: list[InputError] = []
    for as_several in prefers_sweep, not prefers_sweep:
        try:
            if as_several:
                return as_sweep(TypeAdapter(sweep_type(model, parameter)).validate_python(value))
            return (read_value(model, parameter, value),)
        except ValidationError as error:
            failures.insert(0, InputError(problems(error)[0][1], parameter.name))
        except InputError as error:
            failures.append(error)
    raise failures[0]


def _with_setting(spec: Spec, name: str, value: Any) -> Spec:
    if not spec.simulation:
        return spec
    simulation = replace(spec.simulation, **{name: value})
    if name == "runs":
        simulation = replace(simulation, at=tuple(Grid(grid.sweeps) for grid in simulation.at))
    return replace(spec, simulation=simulation)


def _with_sweep(spec: Spec, name: str, sweep: Sweep) -> Spec:
    for section in "x", "y", "crossed":
        if name in (sweeps := getattr(spec, section)):
            moved: dict[str, Any] = {section: {**sweeps, name: sweep}}
            return spec if sweep == sweeps[name] else _moved_grids(replace(spec, **moved), name)
    lacks_simulation = _is_simulated_size(spec, name) and not spec.simulation
    if isinstance(sweep, Range) or len(sweep) > 1 or lacks_simulation:
        return _freed_grids(_with_curves(spec, name, sweep), name)
    changed = _with_value(spec, name, sweep[0])
    keeps_stand_ins = is_infinite(sweep[0]) and name not in spec.curves
    return changed if keeps_stand_ins else _freed_grids(changed, name)


def _is_simulated_size(spec: Spec, name: str) -> bool:
    """Tell whether a name is the N of a model whose curves do not depend on it."""
    return name == "N" and not spec.model.needs_size


def _with_value(spec: Spec, name: str, value: Any) -> Spec:
    """Give all the curves one value of a parameter."""
    changed = replace(spec, listed=_unset(spec, name, value))
    if not _is_simulated_size(spec, name):
        if name not in spec.curves and value == _value_in(spec, name):
            return spec
        return replace(changed, parameters={**_displaced(spec, name), name: value})
    if value == math.inf:
        raise InputError("cannot be infinite in a simulation; use --theory-only", name)
    if isinstance(value, Formula):
        raise InputError("takes a number here; a formula for it goes under simulation.at", name)
    return _with_setting(changed, name, value)


def _value_in(spec: Spec, name: str) -> Any:
    with suppress(InputError):  # another change may yet give what is missing
        return spec.fixed.get(name)
    return spec.parameters.get(name)


def _displaced(spec: Spec, name: str) -> dict[str, Any]:
    """Return the shared parameters that stay once this one changes.

    A result's JSON file lists defaults, which may then no longer apply.
    """
    kept = without_defaults(spec.model, {**spec.parameters, **spec.x, **spec.y, **spec.crossed})
    return {each: value for each, value in spec.parameters.items() if each in kept.keys() - {name}}


def _with_curves(spec: Spec, name: str, sweep: Sweep) -> Spec:
    """Turn each curve into one for each value of the sweep."""
    changed = replace(spec, parameters=_displaced(spec, name))
    if not spec.listed:
        crossed = {**spec.crossed, name: sweep}
        ordered = {each: crossed[each] for each in spec.model.parameters if each in crossed}
        return replace(changed, crossed=ordered)
    family = curves_of(replace(spec, crossed={name: sweep}, listed=()))
    values = [curve.settings[name] for curve in family]
    listed = (
        Curve({**settings, name: value}, words and _extended(words, name, value), _for_copies(look))
        for settings, words, look in _unset(spec, name)
        for value in values
    )
    return replace(changed, listed=tuple(listed))


def _for_copies(look: CurveLook) -> CurveLook:
    """Free the line of a coloured curve, so that it can tell the curve's copies apart."""
    return look._replace(line=None) if look.color else look


def _extended(words: str, name: str, value: Any) -> str | None:
    """Add a value to a curve's label, or drop the label if it could then not be drawn."""
    with suppress(InputError):
        return LABEL.read(f"{words}, {name} = {label((value,))}")
    return None


def _unset(spec: Spec, name: str, value: Any = None) -> tuple[Curve, ...]:
    """Take a parameter out of the listed curves, and drop the labels that become untrue."""
    curves: list[Curve] = []
    for settings, words, look in spec.listed:
        others = {each: settings[each] for each in settings if each != name}
        if others not in (curve.settings for curve in curves):
            is_true = settings.get(name, value) == value
            curves.append(Curve(others, words if is_true else None, look))
    return tuple(curves)


def _freed_grids(spec: Spec, name: str) -> Spec:
    """Take a parameter out of every grid, so that all points follow the spec."""
    return _with_grids(spec, name, lambda grid: None)


def _moved_grids(spec: Spec, name: str) -> Spec:
    """Make the grids follow a changed sweep.

    A grid keeps the values that are still swept, and new ones join each curve's first grid.
    """
    swept = default_values(spec, name, spec.swept[name]).tolist()

    def held(grid: Grid) -> set[Any]:
        return set(values_of(grid.sweeps[name], spec.model.parameters[name], SIMULATED).tolist())

    def curves(grid: Grid) -> tuple[Sweep | None, ...]:
        return tuple(grid.sweeps.get(each) for each in spec.curves if each != name)

    new: dict[tuple[Sweep | None, ...], set[Any]] = {}
    grids = spec.simulation.at if spec.simulation else ()
    for grid in grids:
        if name in grid.sweeps:
            new.setdefault(curves(grid), set(swept)).difference_update(held(grid))

    def moved(grid: Grid) -> tuple[Any, ...]:
        own = held(grid) | new.pop(curves(grid), set())
        return tuple(value for value in swept if value in own)

    return _with_grids(spec, name, moved)


def _with_grids(spec: Spec, name: str, values: Callable[[Grid], Sweep | None]) -> Spec:
    """Give new values to the grids that name the parameter, and drop any left with none."""
    if not spec.simulation:
        return spec
    grids = []
    for grid in spec.simulation.at:
        sweeps = {**grid.sweeps, name: values(grid)} if name in grid.sweeps else grid.sweeps
        if () not in sweeps.values():
            grids.append(replace(grid, sweeps={n: s for n, s in sweeps.items() if s is not None}))
    return replace(spec, simulation=replace(spec.simulation, at=tuple(grids)))
