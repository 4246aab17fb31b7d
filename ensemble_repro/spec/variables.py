"""Variables: numbers with names of the user's own, which act as parameters of the model."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.typed import Number, describe, is_list
from ensemble_repro.models import Model, Parameter
from ensemble_repro.spec.labels import GREEK
from ensemble_repro.spec.user_names import check_new_name
from ensemble_repro.spec.values import asks_for_tuning, read_value

# The names in a rule's formula, and the keys and keywords that stand beside parameters.
TAKEN = (
    *("u", "v", "l", "R"),
    *("label", "color", "line", "marker", "seed", "engine", "test_inputs"),
    *("define", "variables", "resources", "theory_only", "data", "data_columns", "folder", "force"),
)


def read_variables(model: Model, given: object) -> dict[str, Any]:
    """Read a mapping of new names to numbers or formulas. An error's key is the name."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise InputError(f"needs numbers by name, as in {{kappa: 0.5}}, not {describe(given)}")
    limits.require(len(given), limits.VARIABLES, "variables", "use fewer")
    values: dict[str, Any] = {}
    for key, value in given.items():
        others = (str(other) for other in given if other != key)
        check_new_name(str(key), (*model.parameters, *model.observables, *TAKEN, *others))
        if (is_list(value) or isinstance(value, Mapping)) and not asks_for_tuning(value):
            mend = "sweep it as you would a parameter"
            raise InputError(f"needs one number here, not {describe(value)}; {mend}", str(key))
        values[str(key)] = value
    named = with_variables(model, dict.fromkeys(values))
    return {name: read_value(named, named.parameters[name], values[name]) for name in values}


def with_variables(model: Model, variables: Mapping[str, Any]) -> Model:
    """Give the model a parameter for each variable, whose default is the variable's value."""
    return _extended(model, tuple(variables.items())) if variables else model


@lru_cache(64)
def _extended(model: Model, variables: tuple[tuple[str, Any], ...]) -> Model:
    """Add the parameters. It is the same model each time, since points remember their model."""
    kind = Number(infinite=True)
    further = (
        Parameter(name, _symbol(name), "a variable", kind, default=value, is_variable=True)
        for name, value in variables
    )
    return model.with_parameters(*further)


def _symbol(name: str) -> str:
    """Draw kappa as κ, and lambda_ as λ. Other names are drawn as they are typed."""
    letter = name.removesuffix("_")
    return f"\\{letter}" if re.fullmatch(GREEK, letter) else ""
