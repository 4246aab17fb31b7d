"""Changing a spec from outside, as with `--set eta=0.5`, and naming its results after that.

A sweep is a list or a range of one parameter's values. A grid is an entry of `simulation.at`,
which says where to simulate. Each change adds a label, such as "eta=0.5", to the result's name.
"""

import math
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ensemble_repro.errors import InputError, under_key
from ensemble_repro.kinds.tuned import Tuned
from ensemble_repro.kinds.typed import by_name, find_name
from ensemble_repro.models import Model, Parameter
from ensemble_repro.spec.appearance import LABEL
from ensemble_repro.spec.assignments import read_if_typed
from ensemble_repro.spec.points.sweeps import crossed_curves, grid_values, is_infinite
from ensemble_repro.spec.result_names import label, shortened
from ensemble_repro.spec.schema import FINITE_SIZE, SETTINGS, read_column_names
from ensemble_repro.spec.spec import DEFAULT_PANELS, Curve, Grid, SimulationSpec, Spec
from ensemble_repro.spec.values import Range, Sweep, fits_list, read_value, several_values

# The key of the label for adding or dropping the simulation. It sorts before every name.
WHOLE_SIMULATION = ""


def change_all(
    specs: Sequence[Spec],
    changes: Mapping[str, Any],
    theory_only: bool = False,
    data: Path | None = None,
) -> list[Spec]:
    """Apply each change to the specs that have its parameter, which at least one must."""
    for typed in changes:
        if not any(_name_in(spec, typed) for spec in specs):
            known = {n: each.meaning for spec in specs for n, each in spec.model.parameters.items()}
            hint = specs[0].model.hint(typed, [*SETTINGS, *known], known)
            raise InputError(f"no such parameter; {hint}", typed)
    has_data = data or any(spec.data for spec in specs)
    changed = []
    for spec in specs:
        own = {typed: value for typed, value in changes.items() if _name_in(spec, typed)}
        named = by_name(own, partial(_name_in, spec))
        values = {name: read_if_typed(spec.model, name, named[name]) for name in named}
        if values.get("data_columns") is not None and not has_data:
            raise InputError("--columns (data_columns) is for a data file; give one with --data")
        changed.append(_change(spec, values, theory_only, data))
    return changed


def _name_in(spec: Spec, typed: str) -> str:
    """Return the setting or the parameter that was typed, by name or by symbol, or else ""."""
    symbols = {n: axis.symbol or "" for n, axis in spec.axes.items() if n in spec.model.parameters}
    setting = find_name(typed, (*SETTINGS, "data_columns"))
    return setting or spec.model.parameter_named(typed, symbols) or ""


def _change(spec: Spec, changes: Mapping[str, Any], theory_only: bool, data: Path | None) -> Spec:
    """Apply the changes to one spec. Each that has an effect adds a label to the spec's name."""
    changed, labels = _with_data(spec, data, changes.get("data_columns"))
    if not spec.simulation and not theory_only and changes.keys() & {"runs", "engine"}:
        changed = replace(changed, simulation=SimulationSpec.of(spec.model))
        labels[WHOLE_SIMULATION] = "simulated"
    elif spec.simulation and theory_only:
        changed = replace(changed, simulation=None)
        labels[WHOLE_SIMULATION] = "theory-only"
    names = sorted(changes.keys() - {"data_columns"})
    # Parameters that displace others, as t_end does dt, go first: they decide what has a default.
    displacing = {each.name for each in spec.model.parameter_list if each.frees or each.replaces}
    for name in [n for n in names if n in displacing] + [n for n in names if n not in displacing]:
        before = changed
        if name in SETTINGS:
            value = read_setting(name, changes[name])
            changed = _with_setting(changed, name, value)
            sweep: Sweep = (value,)
        else:
            sweep = read_sweep(spec.model, spec.model.parameters[name], changes[name])
            changed = _with_sweep(changed, name, sweep)
        if changed != before:
            labels[name] = f"{name}={label(sweep)}"
    return _as_variation(spec, changed, labels) if labels else spec


def _with_data(spec: Spec, data: Path | None, columns: object) -> tuple[Spec, dict[str, str]]:
    """Give a spec another data file or other column names. Also return the changes' labels."""
    labels = {}
    is_same_file = data and spec.data and os.path.realpath(data) == os.path.realpath(spec.data)
    if data and not is_same_file:
        names = () if spec.data else spec.data_columns  # the old file's might misread the new one
        spec = replace(spec, data=data, data_name=data.name, data_columns=names)
        labels["data"] = f"data={label((data.stem,))}"
    with under_key("--columns (data_columns)"):
        names = spec.data_columns if columns is None else read_column_names(columns)
    if spec.data and names != spec.data_columns:
        spec = replace(spec, data_columns=names)
        labels["data_columns"] = f"columns={label(names)}"
    return spec, labels


def _as_variation(spec: Spec, changed: Spec, labels: Mapping[str, str]) -> Spec:
    """Name a changed spec after its changes, and drop what was true only of the original."""
    keys = sorted(labels)
    suffix = "_" + shortened("_".join(labels[key] for key in keys))
    origin = spec.origin.changed([key for key in keys if key != WHOLE_SIMULATION])
    changed = _without_stale_layout(changed, keys)
    # `data_spec` is the spec at whose values the data were taken, if that is not this one.
    if "data" in labels:
        changed = replace(changed, data_spec=None)
    elif spec.data and any(key in spec.model.parameters for key in keys):
        changed = replace(changed, data_spec=spec.data_spec or spec)
    return replace(changed, name=spec.name + suffix, changes=suffix, origin=origin)


def _without_stale_layout(spec: Spec, names: Sequence[str]) -> Spec:
    """Drop the axis limits, bundled title and panels that suited only these names' old values."""
    parameters = [name for name in names if name in spec.model.parameters]
    # The N of a simulation moves only its points, and not the theory's curves.
    curves_move = any(not spec.model.is_simulated_size(name) for name in parameters)
    stale = [*names, *spec.observables] if curves_move else names
    axes = {n: replace(a, min=None, max=None) if n in stale else a for n, a in spec.axes.items()}
    title = f"A variation on {spec.name}" if curves_move and spec.is_bundled else spec.title
    showable = spec.all_observables.names  # which lack a parameter that is no longer tuned
    panels = [tuple(name for name in panel if name in showable) for panel in spec.panels]
    not_empty = tuple(panel for panel in panels if panel)
    return replace(spec, axes=axes, title=title, panels=not_empty or DEFAULT_PANELS)


def read_setting(name: str, value: object) -> Any:
    with under_key(name):
        return SETTINGS[name].read(value)


def read_sweep(model: Model, parameter: Parameter, value: Any) -> Sweep:
    """Read a changed value as a sweep, of one entry if it is a single value.

    R_B=[0.5, 0.7] is one value, with an entry for each teacher, but a flat NumPy array is a sweep.
    """
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    is_array_of_values = isinstance(value, np.ndarray) and value.ndim == 1 and parameter.number
    if fits_list(parameter, value) and not is_array_of_values:
        return (read_value(model, parameter, value),)
    with under_key(parameter.name):
        return several_values(model, parameter, value)


def _with_setting(spec: Spec, name: str, value: Any) -> Spec:
    """Change a key of the simulation, if there is one. New `runs` override those of each grid."""
    if not spec.simulation:
        return spec
    simulation = replace(spec.simulation, **{name: value})
    if name == "runs":
        simulation = replace(simulation, at=tuple(Grid(grid.sweeps) for grid in simulation.at))
    return replace(spec, simulation=simulation)


def _with_sweep(spec: Spec, name: str, sweep: Sweep) -> Spec:
    """Give a parameter new values: in its sweep, as more curves, or as one value for all."""
    if name in {**spec.x, **spec.y, **spec.crossed}:
        return spec if sweep == spec.swept[name] else _with_sweep_replaced(spec, name, sweep)
    # Without a simulation, even one N makes a curve: its exact mean, drawn beside N = inf.
    is_N_without_simulation = spec.model.is_simulated_size(name) and not spec.simulation
    if isinstance(sweep, Range) or len(sweep) > 1 or is_N_without_simulation:
        return _dropped_from_grids(_with_curves(spec, name, sweep), name)
    changed = _with_value(spec, name, sweep[0])
    if is_infinite(sweep[0]) and name not in spec.curves:
        return changed  # inf cannot be simulated, so the grids keep their finite values
    return _dropped_from_grids(changed, name)


def _with_value(spec: Spec, name: str, value: Any) -> Spec:
    """Give all the curves one value of a parameter."""
    changed = replace(spec, listed=_curves_without(spec, name, value))
    if spec.model.is_simulated_size(name):  # an N that belongs under `simulation`
        if value == math.inf:
            raise InputError("cannot be infinite in a simulation; use --theory-only", name)
        with under_key(name):
            return _with_setting(changed, name, FINITE_SIZE.read(value))
    shared = spec.parameters
    with suppress(InputError):  # a parameter is missing, which another change may yet give
        shared = spec.fixed  # which has the defaults too
    if name not in spec.curves and value == shared.get(name):
        return spec
    return replace(changed, parameters={**_other_parameters(spec, name), name: value})


def _other_parameters(spec: Spec, name: str) -> dict[str, Any]:
    """Return the shared parameters without `name`, and without those that are at their defaults.

    A saved spec lists its defaults, such as dt = 0, which would clash with a new t_end.
    """
    swept = {**spec.x, **spec.y, **spec.crossed}  # these names decide what has a default, too
    kept = spec.model.without_defaults({**spec.parameters, **swept})
    return {each: value for each, value in spec.parameters.items() if each in kept and each != name}


def _with_curves(spec: Spec, name: str, sweep: Sweep) -> Spec:
    """Turn each curve into one for each value of the sweep."""
    changed = replace(spec, parameters=_other_parameters(spec, name))
    if not spec.listed:  # the curves are all combinations of some sweeps, so this is one more
        crossed = {**spec.crossed, name: sweep}
        ordered = {each: crossed[each] for each in spec.model.parameters if each in crossed}
        return replace(changed, crossed=ordered)
    values = [curve.settings[name] for curve in crossed_curves(spec.model, {name: sweep})]
    listed = []
    for settings, old_label, look in _curves_without(spec, name):
        if look.color:  # the copies share that colour, so their lines must be free to differ
            look = look._replace(line=None)
        for value in values:
            new_label = None
            with suppress(InputError):  # a label that could no longer be drawn is dropped
                new_label = old_label and LABEL.read(f"{old_label}, {name} = {label((value,))}")
            listed.append(Curve({**settings, name: value}, new_label, look))
    return replace(changed, listed=tuple(listed))


def _curves_without(spec: Spec, name: str, new_value: Any = None) -> tuple[Curve, ...]:
    """Take a parameter out of the listed curves, and merge those that become equal.

    A curve's label may describe its own fixed value, so it goes unless that is the `new_value`.
    """
    curves: list[Curve] = []
    for settings, old_label, look in spec.listed:
        others = {each: settings[each] for each in settings if each != name}
        has_own_value = name in settings and not isinstance(settings[name], Tuned)
        is_label_stale = has_own_value and settings[name] != new_value
        if others not in (curve.settings for curve in curves):
            curves.append(Curve(others, None if is_label_stale else old_label, look))
    return tuple(curves)


def _dropped_from_grids(spec: Spec, name: str) -> Spec:
    """Take a parameter out of every grid, so that all points follow the spec."""
    grids = [Grid({n: s for n, s in g.sweeps.items() if n != name}, g.runs) for g in spec.grids]
    return _with_setting(spec, "at", tuple(grids))


def _with_sweep_replaced(spec: Spec, name: str, sweep: Sweep) -> Spec:
    """Replace a sweep under x, y or curves, and make the grids simulate exactly its values.

    A value stays in the grid that has it, and a new one joins the first grid of each curve:
    eta=0.2,0.5 turns the grids eta: [0.6, 1] and eta: [0.2] into eta: [0.5] and eta: [0.2].
    """
    section = next(each for each in ("x", "y", "crossed") if name in getattr(spec, each))
    replaced: dict[str, Any] = {section: {**getattr(spec, section), name: sweep}}
    spec = replace(spec, **replaced)
    grids = []
    for grid in spec.grids:
        if name not in grid.sweeps:
            grids.append(grid)
        elif values := _share_of(spec, grid, name):  # a grid that is left empty goes
            grids.append(Grid({**grid.sweeps, name: values}, grid.runs))
    return _with_setting(spec, "at", tuple(grids))


def _share_of(spec: Spec, grid: Grid, name: str) -> tuple[Any, ...]:
    """Pick a sweep's values that a grid has, and the new ones if it is its curves' first grid."""
    swept = grid_values(spec, Grid(), name).tolist()  # an empty grid takes them from the sweep
    on_same_curves = [other for other in spec.grids if name in other.sweeps]
    for key in spec.curves.keys() - {name}:
        on_same_curves = [g for g in on_same_curves if g.sweeps.get(key) == grid.sweeps.get(key)]
    wanted = set(grid_values(spec, grid, name).tolist())
    if grid is on_same_curves[0]:
        covered = {value for g in on_same_curves for value in grid_values(spec, g, name).tolist()}
        wanted |= set(swept) - covered
    return tuple(value for value in swept if value in wanted)
