"""The names that a user may give to variables and to defined observables."""

import keyword
import re
from collections.abc import Iterable

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.formula import CONSTANTS, FUNCTIONS
from ensemble_repro.kinds.tuned import CHOSEN_PREFIX
from ensemble_repro.kinds.typed import spell

# The other columns of a table, and the other keys of `repro eval --json`.
OTHER_COLUMNS = (
    *("source", "observable", "value", "stderr", "runs", "has_diverged"),
    *("parameters", "exact_mean", "simulation", "R_matrix", "Q_matrix"),
)


def check_new_name(name: str, taken: Iterable[str], spared: Iterable[str] = ()) -> None:
    """Refuse a name that is malformed, or that means something already and is not `spared`."""
    if keyword.iskeyword(name):
        raise InputError(f"is a word that formulas cannot hold; try {name}_", name)
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name):
        raise InputError(
            "cannot be a name; use up to 40 Latin letters, digits and _, and give it "
            "any other symbol under axes",
            name,
        )
    taken = tuple(taken)
    chosen = (CHOSEN_PREFIX + each for each in (*taken, "weights"))
    known = *taken, *chosen, *FUNCTIONS, *CONSTANTS, *OTHER_COLUMNS
    ours = (each for each in known if each not in spared)
    if clash := spell(name, tuple(ours)):
        case = "" if clash == name else " (names take any letter case)"
        raise InputError(f"{clash} has a meaning already{case}; choose another name", name)
