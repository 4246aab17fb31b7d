"""Finding a parameter by the symbol that a figure shows for it, such as t_1 or λ."""

import re
import unicodedata
from collections.abc import Mapping

from ensemble_repro.errors import InputError


def name_of_symbol(typed: str, symbols: Mapping[str, str]) -> str | None:
    """Return the name whose symbol was typed, given each name's symbol in TeX or in words."""
    names = [name for name, symbol in symbols.items() if symbol and _bare(symbol) == _bare(typed)]
    if len(names) > 1:
        raise InputError(f"is the symbol of {' and '.join(names)}; give one of those names", typed)
    return names[0] if names else None


def _bare(symbol: str) -> str:
    r"""Reduce a symbol to its letters, digits and signs, so that \sigma_B^2 is σ_B²."""
    plain = unicodedata.normalize("NFKC", symbol).replace("−", "-").lower()
    spelled = re.sub("[α-ω]", lambda found: unicodedata.name(found[0]).split()[-1].lower(), plain)
    # Unicode spells the name of λ without a b.
    return re.sub(r"\\mathrm|[\s$\\{}^_]", "", spelled.replace("lamda", "lambda"))
