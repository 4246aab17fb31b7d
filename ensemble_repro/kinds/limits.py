"""The most that one request may ask for. docs/specs.md states those that a user could meet."""

from ensemble_repro.errors import InputError

SPEC_BYTES = 2_000_000
SPEC_DEPTH = 16
SPEC_VALUES = 300_000
TITLE_CHARACTERS = 300
FORMULA_CHARACTERS = 200
OWN_NAMES = 50  # under `variables`, and again under `define`
PANELS = 12
CURVES = 100
THEORY_ROWS = 5_000_000
THEORY_TERMS = 2_000_000_000
SIMULATED_POINTS = 100_000
DATA_ROWS = 100_000
EVALUATED_POINTS = 100_000
SNAPSHOTS = 5_000_000
BROTHERS = 1_000_000
OPTIMAL_BROTHERS = 500
MEMBERS = 256
UNITS = 32
ALL_UNITS = 1_024
TEACHERS = 5_000
UNEQUAL_TEACHERS = 200
KNOTS = 1_000
STEPPED_TERMS = 300_000_000
COMPONENT_STEPS = 1_000_000_000_000
BATCH_SIZE = 1_000_000
SPECTRUM_DIMENSION = 1_000_000
DIMENSION = 1_000_000_000
RUNS = 1_000_000_000
STEPS = 1_000_000_000_000
MEMORY_BYTES = 2_000_000_000


def require(amount: float, limit: int, what: str, fix: str, key: str | None = None) -> None:
    """Refuse an amount past its limit."""
    if amount > limit:
        shown = f"{amount:,.0f}" if amount < 1e15 else "over 10^15"
        raise InputError(f"{shown} {what} is past the limit of {limit:,}; {fix}", key)
