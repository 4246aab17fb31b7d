"""Whether the parts of a spec fit together as a figure."""

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.models.formulas import has_formula
from ensemble_repro.spec.points.sweeps import axis_values
from ensemble_repro.spec.spec import Spec
from ensemble_repro.spec.values import Range


def check_layout(spec: Spec) -> None:
    """Refuse a spec whose axes, curves and panels make no figure."""
    if len(spec.x) != 1:
        raise InputError("needs exactly one parameter; put the others under curves", "x")
    if "N" in spec.parameters and not spec.model.requires_N:
        raise InputError("belongs under simulation, x, y or curves", "parameters.N")
    first_section: dict[str, str] = {}
    for section in "x", "y", "curves", "parameters":
        for name in getattr(spec, section):
            first = first_section.setdefault(name, section)
            curve_overrides_it = spec.listed and first == "curves" and section == "parameters"
            if first != section and not curve_overrides_it:
                raise InputError(f"is under {first} too; keep one", f"{section}.{name}")
    for name, sweep in {**spec.x, **spec.y}.items():
        if not isinstance(sweep, Range) and has_formula(sweep):
            raise InputError("is along an axis, which takes values and no formulas", name)
    limits.require(len(spec.listed), limits.CURVES, "curves", "use fewer", "curves")
    _refuse_equal_curves(spec)
    limits.require(len(spec.panels), limits.PANELS, "panels", "use fewer", "panels")
    for name in spec.observables:
        if name not in spec.all_observables.names:
            choices = ", ".join(spec.all_observables.names)
            raise InputError(f"{name} is a parameter that is not tuned; show {choices}", "panels")
    for name in spec.axes:
        options = spec.axis_options(name)
        bounds = [bound for bound in (options.min, options.max) if bound is not None]
        if options.log and min(bounds, default=1) <= 0:
            raise InputError("a log axis needs limits above 0", f"axes.{name}")
        if len(bounds) == 2 and bounds[0] >= bounds[1]:
            raise InputError("min must be below max", f"axes.{name}")
    if spec.is_heat_map:
        _check_map(spec)
    elif spec.contour is not None:
        raise InputError("is for maps; add y, or remove it", "contour")


def _refuse_equal_curves(spec: Spec) -> None:
    given = [spec.given(curve) for curve in spec.listed]
    for index, each in enumerate(given):
        if (first := given.index(each)) < index:
            reason = f"curves {first + 1} and {index + 1} have the same values; keep one"
            raise InputError(reason, "curves")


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
