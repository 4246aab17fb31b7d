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
    """Refuse points at which these observables cannot be computed.

    Returns all the points at which that takes the theory: these, and those that calls lead to.
    """
    refusals.check(observables.model, tables)
    called = [there for points in tables for there in observables.called_points(names, points)]
    if called:  # the limit on the work holds for all of them together
        refusals.check(observables.model, [*tables, *called])
    return [*tables, *called]


def can_be_simulated(model: Model, points: Points) -> Array:
    """Tell which points have finite counts, or brothers whose mean is a running average."""
    is_possible = np.ones(points.size, dtype=bool)
    endless = [np.isinf(points.numbers(name)) for name in count_names(model)]
    if not np.any(endless):
        return is_possible
    for rows, group in points.groupby(endless):
        for own_rows, ensemble in model.ensembles(group):
            is_possible[rows[own_rows]] = ensemble.can_be_simulated
    return is_possible


def count_names(model: Model) -> list[str]:
    """List the parameters that count teachers, students, brothers or the like."""
    whole = (each.name for each in model.parameter_list if each.number and not each.is_real)
    return [name for name in whole if name != "N"]
