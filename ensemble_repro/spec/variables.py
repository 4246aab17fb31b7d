"""The user's own names, and variables: numbers with such names, which act as parameters."""

import keyword
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.formula import CONSTANTS, FUNCTIONS
from ensemble_repro.kinds.tuned import CHOSEN_PREFIX
from ensemble_repro.kinds.typed import Number, describe, find_name, is_list
from ensemble_repro.models import Model, Parameter
from ensemble_repro.spec.labels import GREEK
from ensemble_repro.spec.values import asks_for_tuning, read_value

# The names in a rule's formula, the parameters that any model reads if they are there, and the keys
# and keywords that may stand beside parameters.
RESERVED_NAMES = (
    *("u", "v", "l", "R", "times", "output", "weights", "ema_time"),
    *("label", "color", "line", "marker", "seed", "engine", "test_inputs"),
    *("define", "variables", "resources", "theory_only", "data", "data_columns", "folder", "force"),
)
# The other columns of a table, and the other keys of `repro eval --json`.
OTHER_COLUMNS = (
    *("source", "observable", "value", "stderr", "runs", "has_diverged"),
    *("parameters", "exact_mean", "simulation", "R_matrix", "Q_matrix"),
)


def with_new_names(given: object, ours: Sequence[str], free: Sequence[str] = ()) -> dict[str, Any]:
    """Check the names that a user makes up. Built-in ones (`ours`) are refused, unless `free`."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise InputError(f"needs names with values, as in {{kappa: 0.5}}, not {describe(given)}")
    limits.require(len(given), limits.OWN_NAMES, "names of your own", "use fewer")
    names = [str(name) for name in given]
    chosen_columns = [CHOSEN_PREFIX + each for each in (*ours, *names, "weights")]
    built_in = *ours, *chosen_columns, *FUNCTIONS, *CONSTANTS, *OTHER_COLUMNS
    taken = [each for each in built_in if each not in free]
    for name in names:
        if keyword.iskeyword(name):
            raise InputError(f"is a word that formulas cannot hold; try {name}_", name)
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name):
            fix = "use up to 40 Latin letters, digits and _, and give any other symbol under axes"
            raise InputError(f"cannot be a name; {fix}", name)
        if clash := find_name(name, taken):
            case = "" if clash == name else " (names take any letter case)"
            raise InputError(f"{clash} has a meaning already{case}; choose another name", name)
        taken.append(name)
    return dict(zip(names, given.values(), strict=True))


def read_variables(model: Model, given: object) -> dict[str, Any]:
    """Read a mapping of new names to numbers or formulas. An error's key is the name."""
    typed = with_new_names(given, [*model.parameters, *model.observables, *RESERVED_NAMES])
    for name, value in typed.items():
        if (is_list(value) or isinstance(value, Mapping)) and not asks_for_tuning(value):
            fix = "sweep it as you would a parameter"
            raise InputError(f"needs one number here, not {describe(value)}; {fix}", name)
    extended = with_variables(model, dict.fromkeys(typed))  # so that their formulas can use others
    return {name: read_value(extended, extended.parameters[name], typed[name]) for name in typed}


def with_variables(model: Model, variables: Mapping[str, Any]) -> Model:
    """Give the model a parameter for each variable, whose default is the variable's value."""
    return _extended(model, tuple(variables.items())) if variables else model


@lru_cache(64)
def _extended(model: Model, variables: tuple[tuple[str, Any], ...]) -> Model:
    """Add a parameter for each (name, value). Cached, since the model is a key in other caches."""
    any_number = Number(infinite=True)
    further = (
        Parameter(name, _symbol(name), "a variable", any_number, default=value, is_variable=True)
        for name, value in variables
    )
    return model.with_parameters(*further)


def _symbol(name: str) -> str:
    """Draw kappa as κ, and lambda_ as λ. Other names are drawn as they are typed."""
    letter = name.removesuffix("_")
    return f"\\{letter}" if re.fullmatch(GREEK, letter) else ""
