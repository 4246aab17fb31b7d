"""A number that is left to a search, and the columns that say what a search has chosen."""

from dataclasses import dataclass
from typing import Any

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.typed import Section, Word, find_name

CHOSEN_PREFIX = "chosen_"
CHOSEN_RATE, CHOSEN_WEIGHTS = "chosen_eta", "chosen_weights"


@dataclass(frozen=True)
class Tuned(Section):
    """The number of least ε_g in a range. Each end is a number or a formula."""

    optimal: tuple[Any, ...]


class ObservableName(Word):
    """An observable's name. For a column's name, such as chosen_eta, the error offers eta."""

    def read(self, value: object) -> str:
        if str(value).startswith(CHOSEN_PREFIX) and not find_name(value, self.choices):
            name = str(value).removeprefix(CHOSEN_PREFIX)
            raise InputError(f"{value} is a column of the results; did you mean {name}?")
        return super().read(value)


def is_tuned(name: str, value: object) -> bool:
    """Tell whether a parameter's value leaves its number to a search."""
    is_optimal = isinstance(value, str) and value == "optimal"
    return isinstance(value, Tuned) or (name == "eta" and is_optimal)
