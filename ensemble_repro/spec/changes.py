"""Changing a spec from outside, and naming its results after the change."""

import math
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ensemble_repro.errors import InputError, under
from ensemble_repro.kinds.formula import Formula
from ensemble_repro.kinds.typed import Number, fold, spell
from ensemble_repro.models import Model, Parameter
from ensemble_repro.spec.appearance import LABEL
from ensemble_repro.spec.assignments import read_if_typed
from ensemble_repro.spec.points.grids import default_values, is_infinite
from ensemble_repro.spec.points.sweeps import SIMULATED, curves_of, values_of
from ensemble_repro.spec.result_names import label, shortened
from ensemble_repro.spec.schema import COLUMN_NAMES, SETTINGS
from ensemble_repro.spec.spec import Curve, Grid, SimulationSpec, Spec
from ensemble_repro.spec.values import Range, Sweep, fits_list, read_value, several_values
from ensemble_repro.spec.yaml_text import Origin

# The key of the label for adding or dropping the simulation. It sorts before every name.
WHOLE_SIMULATION = ""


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
            known = {n: each.meaning for spec in specs for n, each in spec.model.parameters.items()}
            hint = specs[0].model.hint(typed, [*SETTINGS, *known], known)
            raise InputError(f"no such parameter; {hint}", typed)
        for spec, own, name in zip(specs, spelled, names, strict=True):
            if name in own:
                raise InputError("is given twice; keep one", typed)
            if name:
                own[name] = read_if_typed(spec.model, name, value)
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
    with under("--columns (data_columns)"):
        names = COLUMN_NAMES.read(columns)
    if spec.data and names != spec.data_columns:
        spec = replace(spec, data_columns=names)
        labels["data_columns"] = f"columns={label(names)}"
    return spec, labels


def _change(spec: Spec, changes: Mapping[str, Any], theory_only: bool, data: Path | None) -> Spec:
    """Apply the changes to one spec. Each that has an effect adds a label to the spec's name."""
    changed, labels = spec, {}
    if not spec.simulation and not theory_only and changes.keys() & {"runs", "engine"}:
        changed = replace(spec, simulation=SimulationSpec.of(spec.model))
        labels[WHOLE_SIMULATION] = "simulated"
    elif spec.simulation and theory_only:
        changed = replace(spec, simulation=None)
        labels[WHOLE_SIMULATION] = "theory-only"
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
            sweep = read_sweep(spec.model, spec.model.parameters[name], changes[name])
            changed = _with_sweep(changed, name, sweep)
        if changed != before:
            labels[name] = f"{name}={label(sweep)}"
    return _as_variation(spec, changed, labels) if labels else spec


def _as_variation(spec: Spec, changed: Spec, labels: Mapping[str, str]) -> Spec:
    """Name a changed spec after its changes, and drop what was true only of the original."""
    names = sorted(labels)
    suffix = "_" + shortened("_".join(labels[name] for name in names))
    origin = _changed_origin(spec.origin, [name for name in names if name != WHOLE_SIMULATION])
    changed = _without_stale_looks(changed, names)
    if "data" in labels:  # other data are taken to be at the changed values
        changed = replace(changed, data_spec=None)
    elif spec.data and any(name in spec.model.parameters for name in labels):
        changed = replace(changed, data_spec=spec.data_spec or spec)
    return replace(changed, name=spec.name + suffix, changes=suffix, origin=origin)


def _changed_origin(origin: Origin, names: Sequence[str]) -> Origin:
    """Make errors say which keys were changed, and no longer point to those keys' lines."""
    stale = {fold(name) for name in names}
    lines = {place: line for place, line in origin.lines.items() if stale.isdisjoint(place)}
    listed = ", ".join(names) or "simulation"
    return replace(origin, label=f"{origin.label} (changed: {listed})", lines=lines)


def _without_stale_looks(spec: Spec, names: Sequence[str]) -> Spec:
    """Drop what suited these names' old values.

    That is axis limits, a bundled spec's title, and the panel of a number that was tuned.
    """
    has_other_theory = any(
        name in spec.model.parameters and not spec.model.is_simulated_size(name) for name in names
    )
    stale = set(names)
    if has_other_theory:
        stale.update(spec.observables)
    axes = dict(spec.axes)
    for name in stale & axes.keys():
        axes[name] = replace(axes[name], min=None, max=None)
    title = f"A variation on {spec.name}" if has_other_theory and spec.is_bundled else spec.title
    known = spec.all_observables.names
    kept = (tuple(name for name in panel if name in known) for panel in spec.panels)
    panels = tuple(panel for panel in kept if panel) or (("eps_g",),)
    return replace(spec, axes=axes, title=title, panels=panels)


def read_setting(name: str, value: object) -> Any:
    with under(name):
        return SETTINGS[name].read(value)


def read_sweep(model: Model, parameter: Parameter, value: Any) -> Sweep:
    """Read a changed value as a sweep, of one entry if it is a single value.

    Entries that are nested as the parameter's list is are that one list. Only an array of numbers
    is still a sweep, for a parameter that takes a number too.
    """
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    is_flat = parameter.listed is not None and isinstance(parameter.listed.entry, Number)
    is_swept_number = isinstance(value, np.ndarray) and parameter.number and is_flat
    if fits_list(parameter, value) and not is_swept_number:
        return (read_value(model, parameter, value),)
    with under(parameter.name):
        return several_values(model, parameter, value)


def _with_setting(spec: Spec, name: str, value: Any) -> Spec:
    if not spec.simulation:
        return spec
    simulation = replace(spec.simulation, **{name: value})
    if name == "runs":
        simulation = replace(simulation, at=tuple(Grid(grid.sweeps) for grid in simulation.at))
    return replace(spec, simulation=simulation)


def _with_sweep(spec: Spec, name: str, sweep: Sweep) -> Spec:
    """Give a parameter new values: in its sweep, as more curves, or as one value for all."""
    for section, sweeps in {"x": spec.x, "y": spec.y, "crossed": spec.crossed}.items():
        if name not in sweeps:
            continue
        if sweep == sweeps[name]:
            return spec
        new_section: dict[str, Any] = {section: {**sweeps, name: sweep}}
        return _with_grids_on_sweep(replace(spec, **new_section), name)
    lacks_simulation = spec.model.is_simulated_size(name) and not spec.simulation
    if isinstance(sweep, Range) or len(sweep) > 1 or lacks_simulation:
        return _dropped_from_grids(_with_curves(spec, name, sweep), name)
    changed = _with_value(spec, name, sweep[0])
    keeps_stand_ins = is_infinite(sweep[0]) and name not in spec.curves
    return changed if keeps_stand_ins else _dropped_from_grids(changed, name)


def _with_value(spec: Spec, name: str, value: Any) -> Spec:
    """Give all the curves one value of a parameter."""
    changed = replace(spec, listed=_unset(spec, name, value))
    if not spec.model.is_simulated_size(name):
        if name not in spec.curves and value == _value_in(spec, name):
            return spec
        return replace(changed, parameters={**_other_parameters(spec, name), name: value})
    if value == math.inf:
        raise InputError("cannot be infinite in a simulation; use --theory-only", name)
    if isinstance(value, Formula):
        raise InputError("takes a number here; a formula for it goes under simulation.at", name)
    return _with_setting(changed, name, value)


def _value_in(spec: Spec, name: str) -> Any:
    with suppress(InputError):  # another change may yet give what is missing
        return spec.fixed.get(name)
    return spec.parameters.get(name)


def _other_parameters(spec: Spec, name: str) -> dict[str, Any]:
    """Return the shared parameters that stay once this one changes.

    A result's JSON file lists defaults, which may then no longer apply.
    """
    kept = spec.model.without_defaults({**spec.parameters, **spec.x, **spec.y, **spec.crossed})
    return {each: value for each, value in spec.parameters.items() if each in kept and each != name}


def _with_curves(spec: Spec, name: str, sweep: Sweep) -> Spec:
    """Turn each curve into one for each value of the sweep."""
    changed = replace(spec, parameters=_other_parameters(spec, name))
    if not spec.listed:
        crossed = {**spec.crossed, name: sweep}
        ordered = {each: crossed[each] for each in spec.model.parameters if each in crossed}
        return replace(changed, crossed=ordered)
    family = curves_of(replace(spec, crossed={name: sweep}, listed=()))
    values = [curve.settings[name] for curve in family]
    listed = []
    for settings, words, look in _unset(spec, name):
        if look.color:  # the copies share that colour, so their lines must be free to differ
            look = look._replace(line=None)
        for value in values:
            own_words = _extended(words, name, value) if words else None
            listed.append(Curve({**settings, name: value}, own_words, look))
    return replace(changed, listed=tuple(listed))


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


def _dropped_from_grids(spec: Spec, name: str) -> Spec:
    """Take a parameter out of every grid, so that all points follow the spec."""
    if not spec.simulation:
        return spec
    grids = tuple(
        replace(grid, sweeps={each: sweep for each, sweep in grid.sweeps.items() if each != name})
        for grid in spec.simulation.at
    )
    return replace(spec, simulation=replace(spec.simulation, at=grids))


def _with_grids_on_sweep(spec: Spec, name: str) -> Spec:
    """Make the grids follow a changed sweep.

    A grid keeps the values that are still swept, and new ones join each curve's first grid. A
    grid that is left with none is dropped.
    """
    swept = default_values(spec, name, spec.swept[name]).tolist()
    if not spec.simulation:
        return spec

    def values_in(grid: Grid) -> set[Any]:
        return set(values_of(grid.sweeps[name], spec.model.parameters[name], SIMULATED).tolist())

    def curves_in(grid: Grid) -> tuple[Sweep | None, ...]:
        return tuple(grid.sweeps.get(each) for each in spec.curves if each != name)

    naming = [grid for grid in spec.simulation.at if name in grid.sweeps]
    grids = []
    for grid in spec.simulation.at:
        if name not in grid.sweeps:
            grids.append(grid)
            continue
        own = values_in(grid)
        on_same_curves = [other for other in naming if curves_in(other) == curves_in(grid)]
        if grid is on_same_curves[0]:
            own |= set(swept).difference(*map(values_in, on_same_curves))
        if kept := tuple(value for value in swept if value in own):
            grids.append(replace(grid, sweeps={**grid.sweeps, name: kept}))
    return replace(spec, simulation=replace(spec.simulation, at=tuple(grids)))
