"""Changing a spec from outside, as with `--set eta=0.5`, and naming its results after that.

A sweep is a list or a range of one parameter's values. A grid is an entry of `simulation.at`,
which says where to simulate. Each change adds a label, such as "eta=0.5", to the result's name.
Curves are either "crossed" (all combinations of some sweeps) or "listed" one by one. A "setting" is
a key of the simulation, such as runs or seed. `is_simulated_size` means an N that only runs need.
"""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ensemble_repro.errors import InputError, under_key
from ensemble_repro.kinds.tuned import Tuned
from ensemble_repro.kinds.typed import by_name, find_name
from ensemble_repro.spec.appearance import LABEL
from ensemble_repro.spec.assignments import read_sweep
from ensemble_repro.spec.points.sweeps import crossed_curves, grid_values, is_infinite
from ensemble_repro.spec.result_names import label, shortened
from ensemble_repro.spec.schema import SETTINGS, read_column_names
from ensemble_repro.spec.spec import DEFAULT_PANELS, Curve, Grid, SimulationSpec, Spec
from ensemble_repro.spec.values import Range, Sweep, as_tuple

SIMULATION_SWITCH = ""  # the key of the labels "simulated" and "theory-only", which sorts first


def change_all(
    specs: Sequence[Spec],
    changes: Mapping[str, Any],
    theory_only: bool = False,
    data: str | os.PathLike[str] | None = None,
) -> list[Spec]:
    """Apply each change to the specs that have its parameter, which at least one must."""
    changes, data = dict(changes), Path(data) if data else None
    columns = changes.pop("data_columns", None)
    if columns is not None and not data and not any(spec.data for spec in specs):
        raise InputError("--columns (data_columns) is for a data file; give one with --data")
    meanings = {name: p.meaning for spec in specs for name, p in spec.model.parameters.items()}
    for typed in changes:
        if not any(_name_in(spec, typed) for spec in specs):
            hint = specs[0].model.hint(typed, [*SETTINGS, *meanings], meanings)
            raise InputError(f"no such parameter; {hint}", typed)
    return [_change(spec, changes, theory_only, data, columns) for spec in specs]


def _name_in(spec: Spec, typed: str) -> str:
    """Return the setting or the parameter that was typed, by name or by symbol, or else ""."""
    symbols = {n: axis.symbol or "" for n, axis in spec.axes.items() if n in spec.model.parameters}
    return find_name(typed, SETTINGS) or spec.model.parameter_named(typed, symbols) or ""


def _change(
    spec: Spec, changes: Mapping[str, Any], theory_only: bool, data: Path | None, columns: object
) -> Spec:
    """Apply the changes to one spec. Each that has an effect adds a label to the spec's name."""
    sweeps = _new_sweeps(spec, changes)
    changed, labels = _with_data(spec, data, columns)
    if spec.simulation and theory_only:
        changed = replace(changed, simulation=None)
        labels[SIMULATION_SWITCH] = "theory-only"
    if not spec.simulation and not theory_only and ("runs" in sweeps or "engine" in sweeps):
        changed = replace(changed, simulation=SimulationSpec.of(spec.model))
        labels[SIMULATION_SWITCH] = "simulated"
    for name, sweep in sweeps.items():
        before, changed = changed, _with_sweep(changed, name, sweep)
        if changed != before:
            labels[name] = f"{name}={label(sweep)}"
    return _as_variation(spec, changed, labels) if labels else spec


def _new_sweeps(spec: Spec, changes: Mapping[str, Any]) -> dict[str, Sweep]:
    """Read those changes that are for this spec, in the order in which to apply them."""
    its_changes = {typed: value for typed, value in changes.items() if _name_in(spec, typed)}
    values = by_name(its_changes, partial(_name_in, spec))
    # t_end and times go first, since they decide whether t and dt have defaults.
    first = [name for name in ("t_end", "times") if name in values]
    rest = sorted(values.keys() - first)
    return {name: read_sweep(spec.model, name, values[name]) for name in first + rest}


def _with_data(spec: Spec, data: Path | None, columns: object) -> tuple[Spec, dict[str, str]]:
    """Give a spec another data file or other column names. Also return the changes' labels."""
    labels = {}
    is_same_file = data and spec.data and os.path.realpath(data) == os.path.realpath(spec.data)
    if data and not is_same_file:
        names = () if spec.data else spec.data_columns  # old names may not suit the new file
        spec = replace(spec, data=data, data_name=data.name, data_columns=names, data_spec=None)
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
    origin = spec.origin.changed([key for key in keys if key != SIMULATION_SWITCH])
    changed = _without_stale_layout(changed, keys)
    if spec.data and "data" not in keys and any(key in spec.model.parameters for key in keys):
        # The user's data belong to the old parameter values, so remember the spec that has those.
        changed = replace(changed, data_spec=spec.data_spec or spec)
    return replace(changed, name=spec.name + suffix, changes=suffix, origin=origin)


def _without_stale_layout(spec: Spec, names: Sequence[str]) -> Spec:
    """Drop the axis limits, built-in title and panels that no longer fit once `names` change."""
    # A setting or a simulation's N moves only the points. Any other parameter moves the theory.
    theory_moves = any(
        name in spec.model.parameters and not spec.model.is_simulated_size(name) for name in names
    )
    title = f"A variation on {spec.name}" if theory_moves and spec.is_bundled else spec.title
    axes = dict(spec.axes)
    for name in axes:
        if name in names or (theory_moves and name in spec.observables):
            axes[name] = replace(axes[name], min=None, max=None)
    panels = []
    for panel in spec.panels:  # a panel can show a parameter only while a search chooses it
        if shown := tuple(name for name in panel if name in spec.all_observables.names):
            panels.append(shown)
    return replace(spec, title=title, axes=axes, panels=tuple(panels) or DEFAULT_PANELS)


def _with_setting(spec: Spec, name: str, value: Any) -> Spec:
    """Change a key of the simulation, if there is one. New `runs` override those of each grid."""
    if not spec.simulation:
        return spec
    simulation = replace(spec.simulation, **{name: value})
    if name == "runs":
        simulation = replace(simulation, at=tuple(Grid(grid.sweeps) for grid in simulation.at))
    return replace(spec, simulation=simulation)


def _with_sweep(spec: Spec, name: str, sweep: Sweep) -> Spec:
    """Give a name new values: replace its sweep, or add curves, or set one value on all curves."""
    if name in SETTINGS:  # which has one value
        return _with_setting(spec, name, as_tuple(sweep)[0])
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
        if value == math.inf or isinstance(value, str):
            fix = "use --theory-only for inf, and simulation.at for a formula"
            raise InputError(f"cannot be infinite or a formula in a simulation; {fix}", name)
        return _with_setting(changed, name, value)
    try:
        old_value = spec.fixed.get(name)  # which may be its default
    except InputError:  # some parameter is missing, which a later change may yet give
        old_value = spec.parameters.get(name)
    if value == old_value and name not in spec.curves:
        return spec
    return replace(changed, parameters={**_other_parameters(spec, name), name: value})


def _other_parameters(spec: Spec, name: str) -> dict[str, Any]:
    """Return the shared parameters without `name`, and without those that are at their defaults."""
    # A saved spec lists its defaults, such as dt = 0, which would clash with a new t_end.
    swept = {**spec.x, **spec.y, **spec.crossed}  # these names decide what has a default, too
    kept = spec.model.without_defaults({**spec.parameters, **swept})
    return {each: value for each, value in spec.parameters.items() if each in kept and each != name}


def _with_curves(spec: Spec, name: str, sweep: Sweep) -> Spec:
    """Turn each curve into one for each value of the sweep."""
    changed = replace(spec, parameters=_other_parameters(spec, name))
    if spec.listed:
        values = [curve.settings[name] for curve in crossed_curves(spec.model, {name: sweep})]
        curves = _curves_without(spec, name)
        return replace(changed, listed=tuple(_copy(c, name, v) for c in curves for v in values))
    crossed = {**spec.crossed, name: sweep}
    in_model_order = {each: crossed[each] for each in spec.model.parameters if each in crossed}
    return replace(changed, crossed=in_model_order)


def _copy(curve: Curve, name: str, value: Any) -> Curve:
    """Copy a curve with one more value, which its label then states too."""
    try:
        text = LABEL.read(f"{curve.label}, {name} = {label((value,))}") if curve.label else None
    except InputError:  # the longer label cannot be drawn
        text = None
    # Copies of one colour need different lines.
    look = curve.look._replace(line=None) if curve.look.color else curve.look
    return Curve({**curve.settings, name: value}, text, look)


def _curves_without(spec: Spec, name: str, new_value: Any = None) -> tuple[Curve, ...]:
    """Take a parameter out of the listed curves, and merge those that become equal."""
    curves: list[Curve] = []
    for settings, old_label, look in spec.listed:
        others = {each: settings[each] for each in settings if each != name}
        # A label may state the curve's own value, so drop it unless that is the `new_value`.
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
        elif values := _values_for_grid(spec, grid, name):  # a grid that is left empty goes
            grids.append(Grid({**grid.sweeps, name: values}, grid.runs))
    return _with_setting(spec, "at", tuple(grids))


def _values_for_grid(spec: Spec, grid: Grid, name: str) -> tuple[Any, ...]:
    """Pick the swept values that this grid has. The first grid also gets those that none has."""
    siblings = []  # all the grids that sweep `name` on the same curves, including this one
    for other in spec.grids:
        differing = [key for key in spec.curves if other.sweeps.get(key) != grid.sweeps.get(key)]
        if name in other.sweeps and differing in ([], [name]):  # they differ at most in `name`
            siblings.append(other)
    own = set(grid_values(spec, grid, name).tolist())
    covered = {value for each in siblings for value in grid_values(spec, each, name).tolist()}
    is_first = grid is siblings[0]
    swept = grid_values(spec, Grid(), name).tolist()  # a blank grid has the sweep's own values
    return tuple(value for value in swept if value in own or (is_first and value not in covered))
