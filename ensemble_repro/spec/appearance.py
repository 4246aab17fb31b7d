"""The keys that say how a figure looks, and change no number."""

import re
from dataclasses import dataclass
from typing import Annotated, Any

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.typed import Number, Scalar, Section


@dataclass(frozen=True)
class Text(Scalar):
    pattern: str
    expected: str

    def read(self, value: object) -> str:
        if not isinstance(value, str) or not re.fullmatch(self.pattern, value.strip()):
            raise InputError(f"needs {self.expected}")
        return value.strip()

    def __get_pydantic_json_schema__(self, schema: object, handler: object) -> dict[str, Any]:
        return {"type": ["string", "number"], "pattern": f"^{self.pattern}$"}


TITLE = Text(
    rf"[\s\S]{{0,{limits.TITLE_CHARACTERS}}}",
    f"text of at most {limits.TITLE_CHARACTERS} characters, in quotes if it starts with a symbol",
)
# Narrow enough that whatever matches is valid mathtext.
SYMBOL = Text(
    r"(?:[A-Za-z0-9α-ω](?:_[A-Za-z0-9])?|[ +,/()-]){1,40}",
    "letters and digits with one-character subscripts, as in t_2 - t_1",
)


class AxisOptions(Section):
    """How a parameter or an observable is drawn."""

    min: Annotated[float, Number()] | None = None
    max: Annotated[float, Number()] | None = None
    log: bool | None = None
    symbol: Annotated[str, SYMBOL] | None = None


class FigureOptions(Section):
    """The size of the figure, and what is drawn around its panels."""
