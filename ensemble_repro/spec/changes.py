"""Changing a spec from outside, and naming its results after the change."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from ensemble_repro.errors import InputError, suggestion
from ensemble_repro.kinds.typed import fold, problems, spell
from ensemble_repro.models import Parameter
from ensemble_repro.spec.naming import label, shortened
from ensemble_repro.spec.points import SIMULATED, values_of
from ensemble_repro.spec.schema import SETTINGS, Range, sweep_type
from ensemble_repro.spec.spec import Grid, SimulationSpec, Spec, Sweep, as_sweep


def change_all(
    specs: Sequence[Spec], changes: Mapping[str, Any], theory_only: bool = False
) -> list[Spec]:
    """A parameter applies to those specs whose model has it, and at least one must."""
    names = (*SETTINGS, *(name for spec in specs for name in spec.model.parameters))
    spelled: dict[str, Any] = {}
    for typed, value in changes.items():
        name = spell(typed, names)
        if name is None:
            raise InputError(f"no such parameter; {suggestion(typed, names)}", typed)
        if name in spelled:
            raise InputError("is given twice; keep one", typed)
        spelled[name] = value
    return [_change(spec, spelled, theory_only) for spec in specs]


def _change(spec: Spec, changes: Mapping[str, Any], theory_only: bool) -> Spec:
    changed, labels = spec, {}
    if not spec.simulation and not theory_only and changes.keys() & {"runs", "engine"}:
        changed, labels = replace(spec, simulation=SimulationSpec()), {"": "simulated"}
    elif spec.simulation and theory_only:
        changed, labels = replace(spec, simulation=None), {"": "theory-only"}
    for name in sorted(changes):
        before = changed
        if name in SETTINGS:
            value = read_setting(name, changes[name])
            changed = _with_setting(changed, name, value)
            sweep: Sweep = (value,)
        elif name in spec.model.parameters:
            sweep = _read_sweep(spec.model.parameters[name], changes[name], name in spec.swept)
            changed = _with_sweep(changed, name, sweep)
        if changed != before:
            labels[name] = f"{name}={label(sweep)}"
    if not labels:
        return spec
    stale = {fold(name) for name in labels}
    lines = {place: line for place, line in spec.origin.lines.items() if stale.isdisjoint(place)}
    origin = replace(
        spec.origin,
        label=f"{spec.origin.label} (changed: {', '.join(filter(None, labels)) or 'simulation'})",
        lines=lines,
    )
    suffix = "_" + shortened("_".join(labels.values()))
    # Limits that suited the old values could hide the new ones.
    moved = labels.keys() & spec.model.parameters.keys() - {"N"}
    reset = {*moved, *spec.observables} if moved else set()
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


def _read_sweep(parameter: Parameter, value: Any, is_swept: bool) -> Sweep:
    """An array is a sweep and a list is one value, unless the parameter allows only the other."""
    prefers_sweep = isinstance(value, np.ndarray) or is_swept
    value = value.tolist() if isinstance(value, np.ndarray) else value
    failures: list[InputError] = []
    for as_several in prefers_sweep, not prefers_sweep:
        try:
            if as_several:
                return as_sweep(TypeAdapter(sweep_type(parameter)).validate_python(value))
            return (parameter.read(value),)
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
    if name in spec.swept:
        if sweep == spec.swept[name]:
            return spec
        section = next(each for each in ("x", "y", "curves") if name in getattr(spec, each))
        moved: dict[str, Any] = {section: {**getattr(spec, section), name: sweep}}
        return _regridded(replace(spec, **moved), name, sweep, was_swept=True)
    if isinstance(sweep, Range) or len(sweep) > 1 or (name == "N" and not spec.simulation):
        curves = {**spec.curves, name: sweep}
        curves = {each: curves[each] for each in spec.model.parameters if each in curves}
        parameters = {each: value for each, value in spec.parameters.items() if each != name}
        return _regridded(replace(spec, parameters=parameters, curves=curves), name, sweep)
    if name == "N":
        if sweep[0] == math.inf:
            raise InputError("cannot be infinite in a simulation; use --theory-only", name)
        return _with_setting(spec, name, sweep[0])
    if sweep[0] == spec.parameters.get(name, spec.model.parameters[name].default):
        return spec
    return _regridded(replace(spec, parameters={**spec.parameters, name: sweep[0]}), name, sweep)


def _regridded(spec: Spec, name: str, sweep: Sweep, was_swept: bool = False) -> Spec:
    """Move the simulated points to the new values. An infinite one keeps its finite stand-ins."""
    if not spec.simulation or sweep == (math.inf,):
        return spec
    grids = list(spec.simulation.at)
    naming = [index for index, grid in enumerate(grids) if name in grid.sweeps]
    # None leaves the values to the spec, and an empty tuple leaves the grid without points.
    values: dict[int, tuple[Any, ...] | None] = dict.fromkeys(naming)
    if isinstance(sweep, Range):
        values |= dict.fromkeys(naming[1:] if was_swept else [], ())
    elif was_swept:  # a value stays in its grid, and new ones join the first
        left = [value for value in sweep if value != math.inf]
        for index in reversed(naming):
            had = values_of(
                grids[index].sweeps[name], spec.model.parameters[name], SIMULATED
            ).tolist()
            mine = tuple(value for value in left if value in had or index == naming[0])
            values[index], left = mine, [value for value in left if value not in mine]
    elif math.inf in sweep:
        values = dict.fromkeys(naming, tuple(value for value in sweep if value != math.inf))
    for index, chosen in values.items():
        sweeps = {**grids[index].sweeps, name: chosen}
        grids[index] = replace(
            grids[index], sweeps={n: s for n, s in sweeps.items() if s is not None}
        )
    kept = tuple(grid for grid in grids if () not in grid.sweeps.values())
    return replace(spec, simulation=replace(spec.simulation, at=kept))
