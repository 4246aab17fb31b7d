"""Finding the parameters that the user gave and that change nothing."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ensemble_repro.models import Model, Point
from ensemble_repro.spec.derived import Observables
from ensemble_repro.spec.parameter_formulas import formulas_in
from ensemble_repro.spec.schema import several


def idle_parameters(
    known: Observables, given: Iterable[Mapping[str, Any]], points: Collection[Point]
) -> Iterator[tuple[str, str]]:
    """Each with what to tell the user. `given` has values, sweeps or columns by name."""
    model, unusual = known.model, set()
    used = {name for formula in known.defined.values() for name in formula.names}
    for name, value in (item for each in given for item in each.items()):
        used.update(n for each in several(value) for f in formulas_in(each) for n in f.names)
        if model.parameters[name].idle and not _is_default(model, name, value):
            unusual.add(name)
    suspects = sorted(unusual - used)
    found = [model.idle(each) for each in points] if suspects else []
    for name in suspects:
        reasons = [idle.get(name) for idle, each in zip(found, points, strict=True) if name in each]
        if reasons and all(reasons):
            yield name, f"has no effect at any point: {reasons[0]}"


def _is_default(model: Model, name: str, value: Any) -> bool:
    default = model.parameters[name].default
    if isinstance(value, np.ndarray):
        return bool(np.all(value == default))
    return all(each == default for each in several(value))
