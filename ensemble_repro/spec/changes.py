"""Changing a spec from outside, as with `--set eta=0.5`, and naming its results after that.

A sweep is a list or a range of one parameter's values. A grid is an entry of `simulation.at`,
which says where to simulate. Each change adds a label, such as "eta=0.5", to the result's name.
"""

import math
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ensemble_repro.errors import InputError, under_key
from ensemble_repro.kinds.formula import Formula
from ensemble_repro.kinds.tuned import Tuned
from ensemble_repro.kinds.typed import Number, find_name, simplified
from ensemble_repro.models import Model, Parameter
from ensemble_repro.spec.appearance import LABEL
from ensemble_repro.spec.assignments import read_if_typed
from ensemble_repro.spec.points.grids import default_values, is_infinite
from ensemble_repro.spec.points.sweeps import SIMULATED, curves_of, values_of
from ensemble_repro.spec.result_names import label, shortened
from ensemble_repro.spec.schema import SETTINGS, read_column_names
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
    changes_by_spec: list[dict[str, Any]] = [{} for _ in specs]
    for typed, value in changes.items():
        names = [_name_in(spec, typed) for spec in specs]
        if not any(names):
            known = {n: each.meaning for spec in specs for n, each in spec.model.parameters.items()}
            hint = specs[0].model.hint(typed, [*SETTINGS, *known], known)
            raise InputError(f"no such parameter; {hint}", typed)
        for spec, its_changes, name in zip(specs, changes_by_spec, names, strict=True):
            if name in its_changes:
                raise InputError("is given twice; keep one", typed)
            if name:
                its_changes[name] = read_if_typed(spec.model, name, value)
    has_data = data or any(spec.data for spec in specs)
    if any(each.get("data_columns") for each in changes_by_spec) and not has_data:
        raise InputError("--columns (data_columns) is for a data file; give one with --data")
    pairs = zip(specs, changes_by_spec, strict=True)
    return [_change(spec, its_changes, theory_only, data) for spec, its_changes in pairs]


def _name_in(spec: Spec, typed: str) -> str | None:
    """Return the setting or the parameter that was typed, by its name or by its symbol."""
    symbols = {n: axis.symbol or "" for n, axis in spec.axes.items() if n in spec.model.parameters}
    return find_name(typed, (*SETTINGS, "data_columns")) or spec.model.parameter_named(
        typed, symbols
    )


def _with_data(spec: Spec, data: Path | None, columns: object) -> tuple[Spec, dict[str, str]]:
    """Give a spec another data file or other column names. Also return the changes' labels."""
    labels = {}
    is_same_file = data and spec.data and os.path.realpath(data) == os.path.realpath(spec.data)
    if data and not is_same_file:
        names = () if spec.data else spec.data_columns  # the old file's might misread the new one
        spec = replace(spec, data=data, data_name=data.name, data_columns=names)
        labels["data"] = f"data={label((data.stem,))}"
    if columns is None:
        return spec, labels
    with under_key("--columns (data_columns)"):
        names = read_column_names(columns)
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
    # Parameters such as t_end and times come first, since they decide which others have defaults.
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
    # `data_spec` is the spec at whose values the data were taken, if that is not this one.
    if "data" in labels:
        changed = replace(changed, data_spec=None)
    elif spec.data and any(name in spec.model.parameters for name in labels):
        changed = replace(changed, data_spec=spec.data_spec or spec)
    return replace(changed, name=spec.name + suffix, changes=suffix, origin=origin)


def _changed_origin(origin: Origin, names: Sequence[str]) -> Origin:
    """Make errors say which keys were changed, and no longer point to those keys' lines."""
    stale = {simplified(name) for name in names}
    lines = {place: line for place, line in origin.lines.items() if stale.isdisjoint(place)}
    listed = ", ".join(names) or "simulation"
    return replace(origin, label=f"{origin.label} (changed: {listed})", lines=lines)


def _without_stale_looks(spec: Spec, names: Sequence[str]) -> Spec:
    """Drop the axis limits, bundled title and panels that suited only these names' old values."""
    theory_changed = any(
        name in spec.model.parameters and not spec.model.is_simulated_size(name) for name in names
    )
    stale = set(names)
    if theory_changed:
        stale.update(spec.observables)
    axes = dict(spec.axes)
    for name in stale & axes.keys():
        axes[name] = replace(axes[name], min=None, max=None)
    title = f"A variation on {spec.name}" if theory_changed and spec.is_bundled else spec.title
    known = spec.all_observables.names
    # A parameter that is no longer tuned can no longer be shown.
    trimmed = (tuple(name for name in panel if name in known) for panel in spec.panels)
    panels = tuple(panel for panel in trimmed if panel) or (("eps_g",),)
    return replace(spec, axes=axes, title=title, panels=panels)


def read_setting(name: str, value: object) -> Any:
    with under_key(name):
        return SETTINGS[name].read(value)


def read_sweep(model: Model, parameter: Parameter, value: Any) -> Sweep:
    """Read a changed value as a sweep, of one entry if it is a single value.

    Where one value can be a list, R_B=[0.5, 0.7] is one value, but a NumPy array is a sweep.
    """
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    takes_flat_list = parameter.listed is not None and isinstance(parameter.listed.entry, Number)
    is_swept_number = isinstance(value, np.ndarray) and parameter.number and takes_flat_list
    if fits_list(parameter, value) and not is_swept_number:
        return (read_value(model, parameter, value),)
    with under_key(parameter.name):
        return several_values(model, parameter, value)


def _with_setting(spec: Spec, name: str, value: Any) -> Spec:
    """Change a setting of the simulation. New `runs` also override those of each grid."""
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
    is_theory_at_finite_N = spec.model.is_simulated_size(name) and not spec.simulation
    if isinstance(sweep, Range) or len(sweep) > 1 or is_theory_at_finite_N:
        return _dropped_from_grids(_with_curves(spec, name, sweep), name)
    changed = _with_value(spec, name, sweep[0])
    if is_infinite(sweep[0]) and name not in spec.curves:
        return changed  # inf cannot be simulated, so the grids keep their finite values
    return _dropped_from_grids(changed, name)


def _with_value(spec: Spec, name: str, value: Any) -> Spec:
    """Give all the curves one value of a parameter."""
    changed = replace(spec, listed=_curves_without(spec, name, value))
    if not spec.model.is_simulated_size(name):  # any parameter but the simulation's N
        if name not in spec.curves and value == _shared_value(spec, name):
            return spec
        return replace(changed, parameters={**_other_parameters(spec, name), name: value})
    if value == math.inf:
        raise InputError("cannot be infinite in a simulation; use --theory-only", name)
    if isinstance(value, Formula):
        raise InputError("takes a number here; a formula for it goes under simulation.at", name)
    return _with_setting(changed, name, value)


def _shared_value(spec: Spec, name: str) -> Any:
    with suppress(InputError):  # another change may yet give what is missing
        return spec.fixed.get(name)
    return spec.parameters.get(name)


def _other_parameters(spec: Spec, name: str) -> dict[str, Any]:
    """Return the shared parameters, less this one and less defaults, which its change may void."""
    typed = {**spec.parameters, **spec.x, **spec.y, **spec.crossed}
    staying = spec.model.without_defaults(typed).keys() - {name}
    return {each: value for each, value in spec.parameters.items() if each in staying}


def _with_curves(spec: Spec, name: str, sweep: Sweep) -> Spec:
    """Turn each curve into one for each value of the sweep."""
    changed = replace(spec, parameters=_other_parameters(spec, name))
    if not spec.listed:  # the curves are all combinations of some sweeps, so this is one more
        crossed = {**spec.crossed, name: sweep}
        ordered = {each: crossed[each] for each in spec.model.parameters if each in crossed}
        return replace(changed, crossed=ordered)
    one_for_each_value = curves_of(replace(spec, crossed={name: sweep}, listed=()))
    values = [curve.settings[name] for curve in one_for_each_value]
    listed = []
    for settings, old_label, look in _curves_without(spec, name):
        if look.color:  # the copies share that colour, so their lines must be free to differ
            look = look._replace(line=None)
        for value in values:
            new_label = _label_with_value(old_label, name, value) if old_label else None
            listed.append(Curve({**settings, name: value}, new_label, look))
    return replace(changed, listed=tuple(listed))


def _label_with_value(old_label: str, name: str, value: Any) -> str | None:
    """Add a value to a curve's label, or drop the label if it could then not be drawn."""
    with suppress(InputError):
        return LABEL.read(f"{old_label}, {name} = {label((value,))}")
    return None


def _curves_without(spec: Spec, name: str, new_value: Any = None) -> tuple[Curve, ...]:
    """Take a parameter out of the listed curves, and merge those that become equal."""
    curves: list[Curve] = []
    for settings, old_label, look in spec.listed:
        others = {each: settings[each] for each in settings if each != name}
        if others not in (curve.settings for curve in curves):
            old_value = settings.get(name, new_value)
            label_still_holds = old_value == new_value or isinstance(old_value, Tuned)
            curves.append(Curve(others, old_label if label_still_holds else None, look))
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
    """Make the grids simulate exactly the values of a changed sweep. Empty grids are dropped."""
    swept = default_values(spec, name).tolist()
    if not spec.simulation:
        return spec

    def values_in(grid: Grid) -> set[Any]:
        return set(values_of(grid.sweeps[name], spec.model.parameters[name], SIMULATED).tolist())

    def curves_in(grid: Grid) -> tuple[Sweep | None, ...]:
        return tuple(grid.sweeps.get(each) for each in spec.curves if each != name)

    with_name = [grid for grid in spec.simulation.at if name in grid.sweeps]
    grids = []
    for grid in spec.simulation.at:
        if name not in grid.sweeps:
            grids.append(grid)
            continue
        wanted = values_in(grid)
        on_same_curves = [other for other in with_name if curves_in(other) == curves_in(grid)]
        if grid is on_same_curves[0]:  # the first grid also takes the values that none has yet
            wanted |= set(swept).difference(*map(values_in, on_same_curves))
        values = tuple(value for value in swept if value in wanted)
        if values:
            grids.append(replace(grid, sweeps={**grid.sweeps, name: values}))
    return replace(spec, simulation=replace(spec.simulation, at=tuple(grids)))
