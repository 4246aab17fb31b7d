"""A number that is left to a search, and the columns that say what a search has chosen."""

from dataclasses import dataclass
from typing import Any

from ensemble_repro.kinds.typed import Section

CHOSEN_PREFIX = "chosen_"
CHOSEN_RATE, CHOSEN_WEIGHTS = "chosen_eta", "chosen_weights"


@dataclass(frozen=True)
class Tuned(Section):
    """Asks for the value in a range that minimises ε_g. Each end is a number or a formula."""

    optimal: tuple[Any, ...]


def is_tuned(name: str, value: object) -> bool:
    """Tell whether a parameter's value leaves its number to a search."""
    is_optimal = isinstance(value, str) and value == "optimal"
    return isinstance(value, Tuned) or (name == "eta" and is_optimal)
