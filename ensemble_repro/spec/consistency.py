"""Whether the parts of a spec fit together as a figure."""

from itertools import combinations

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.models.formulas import has_formula
from ensemble_repro.spec.points.sweeps import axis_values
from ensemble_repro.spec.spec import Spec


def check_layout(spec: Spec) -> None:
    """Refuse a spec whose axes, curves and panels make no figure."""
    if len(spec.x) != 1:
        raise InputError("needs exactly one parameter; put the others under curves", "x")
    if "N" in spec.parameters and not spec.model.requires_N:
        raise InputError("belongs under simulation, x, y or curves", "parameters.N")
    limits.require(len(spec.listed), limits.CURVES, "curves", "use fewer", "curves")
    limits.require(len(spec.panels), limits.PANELS, "panels", "use fewer", "panels")
    _refuse_repeats(spec)
    _check_axes(spec)
    for name in spec.observables:
        if name not in spec.all_observables.names:
            choices = ", ".join(spec.all_observables.names)
            raise InputError(f"{name} is a parameter that is not tuned; show {choices}", "panels")
    if spec.is_heat_map:
        _check_map(spec)
    elif spec.contour is not None:
        raise InputError("is for maps; add y, or remove it", "contour")


def _refuse_repeats(spec: Spec) -> None:
    """Refuse a name that is in two sections, and two curves with the same values."""
    for first, second in combinations(["x", "y", "curves", "parameters"], 2):
        may_override = first == "curves" and spec.listed  # a listed curve overrides `parameters`
        for name in getattr(spec, second):
            if name in getattr(spec, first) and not may_override:
                raise InputError(f"is under {first} too; keep one", f"{second}.{name}")
    values = [spec.given(curve) for curve in spec.listed]
    for i, j in combinations(range(len(values)), 2):
        if values[i] == values[j]:
            raise InputError(f"curves {i + 1} and {j + 1} have the same values; keep one", "curves")


def _check_axes(spec: Spec) -> None:
    """Refuse formulas along x or y, and limits that an axis cannot have."""
    for name, sweep in {**spec.x, **spec.y}.items():
        if has_formula(sweep):
            raise InputError("is along an axis, which takes values and no formulas", name)
    for name in spec.axes:
        options = spec.axis_options(name)
        bounds = [bound for bound in (options.min, options.max) if bound is not None]
        if options.log and any(bound <= 0 for bound in bounds):
            raise InputError("a log axis needs limits above 0", f"axes.{name}")
        if len(bounds) == 2 and bounds[0] >= bounds[1]:
            raise InputError("min must be below max", f"axes.{name}")


def _check_map(spec: Spec) -> None:
    """Refuse what a colour map over x and y cannot show."""
    if len(spec.y) != 1:
        raise InputError("needs exactly one parameter", "y")
    if spec.curves or spec.listed:
        raise InputError("a map has no curves; give each other parameter one value", "curves")
    if any(len(panel) > 1 for panel in spec.panels):
        raise InputError("a map shows one observable a panel; remove the inner brackets", "panels")
    for name, values in axis_values(spec).items():
        if values.dtype == object or len(values) < 2 or not np.isfinite(values).all():
            raise InputError("a map's axis needs two or more finite numbers", name)
