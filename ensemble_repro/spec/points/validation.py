"""The checks that points pass before any work, whether a spec, `eval` or the API gave them."""

from collections.abc import Collection, Sequence

import numpy as np

from ensemble_repro import refusals
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.models import Model, Points
from ensemble_repro.spec.defined_observables import Observables


def validate(
    observables: Observables, names: Collection[str], tables: Sequence[Points]
) -> list[Points]:
    """Check the tables, and those that terms such as eps_g(t=2*t) lead to. Return them all."""
    refusals.check(observables.model, tables)
    called = [changed for points in tables for changed in observables.called_points(names, points)]
    if called:  # the limit on the work holds for all of them together
        refusals.check(observables.model, [*tables, *called])
    return [*tables, *called]


def can_be_simulated(model: Model, points: Points) -> Array:
    """Tell which points have finite counts, or brothers whose mean is a running average."""
    is_possible = np.ones(points.size, dtype=bool)
    is_infinite_count = [np.isinf(points.numbers(name)) for name in count_names(model)]
    if not np.any(is_infinite_count):
        return is_possible
    for rows, group in points.groupby(is_infinite_count):
        for rows_in_group, ensemble in model.ensembles(group):
            is_possible[rows[rows_in_group]] = ensemble.can_be_simulated
    return is_possible


def count_names(model: Model) -> list[str]:
    """List the parameters that count teachers, students, brothers or the like."""
    whole = (each.name for each in model.parameter_list if each.number and not each.is_real)
    return [name for name in whole if name != "N"]
