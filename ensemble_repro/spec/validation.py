"""The checks that points pass before any work, whether a spec, `eval` or the API gave them."""

from collections.abc import Collection, Sequence

from ensemble_repro import predictions
from ensemble_repro.models import Points
from ensemble_repro.spec.defined_observables import Observables


def validate(
    observables: Observables, names: Collection[str], tables: Sequence[Points]
) -> list[Points]:
    """Refuse points at which these observables cannot be computed.

    Returns all the points at which that takes the theory: these, and those that calls lead to.
    """
    predictions.check(observables.model, tables)
    called = [there for points in tables for there in observables.called_points(names, points)]
    if called:  # the limit on the work holds for all of them together
        predictions.check(observables.model, [*tables, *called])
    return [*tables, *called]
