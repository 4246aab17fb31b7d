"""The keys that say how a figure looks, and change no number."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import model_validator

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.typed import Number, Scalar, Section, Word, describe, spell
from ensemble_repro.spec.labels import check_drawable

INCHES = {"column": 3.375, "page": 7.0}
FONT_SIZE = 10.0
NARROWEST = 16  # in font sizes: a panel with its ticks and labels
OUTSIDE = ("right", "below", "above")
INSIDE = (
    "best",
    *(f"{row} {side}" for row in ("upper", "lower") for side in ("left", "center", "right")),
    "center left",
    "center right",
)

# What YAML makes of \eta, \tau or \nu between double quotes. Other tabs and line ends are meant.
_ESCAPED = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]|\r(?!\n)"
    r"|\t(?=au|heta|imes|ext|ilde|anh|o\b)|\n(?=(?:u|abla|eq?)(?![A-Za-z]))"
)


def as_typed(text: str) -> str:
    """With the backslashes back that YAML has turned into control characters."""
    letters = dict(zip("\0\a\b\t\n\v\f\r\x1b\x85", "0abtnvfreN", strict=True))
    return _ESCAPED.sub(lambda at: "\\" + letters.get(at[0], f"x{ord(at[0]):02x}"), text)


@dataclass(frozen=True)
class Text(Scalar):
    longest: int

    def read(self, value: object) -> str:
        if not isinstance(value, str) or len(value.strip()) > self.longest:
            raise InputError(
                f"needs text of at most {self.longest} characters, "
                "in single quotes if it starts with a symbol"
            )
        if found := _ESCAPED.search(value):
            raise InputError(
                f"has the control character {found[0]!r}, which is what a backslash makes "
                "between double quotes; use single quotes"
            )
        return value.strip()

    def __get_pydantic_json_schema__(self, schema: object, handler: object) -> dict[str, Any]:
        return {"type": ["string", "number"], "maxLength": self.longest}


class Label(Text):
    """Words and mathematics, on one line."""

    def read(self, value: object) -> str:
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        label = " ".join(super().read(str(value) if is_number else value).split())
        check_drawable(label)
        return label


class Width(Scalar):
    inches = Number(1, 30)

    def read(self, value: object) -> str | float:
        try:
            return spell(value, tuple(INCHES)) or self.inches.read(value)
        except InputError as error:
            raise InputError(f"{error.reason} (inches), or column or page") from None

    def __get_pydantic_json_schema__(self, schema: object, handler: object) -> dict[str, Any]:
        number = self.inches.__get_pydantic_json_schema__(schema, handler)
        return {"anyOf": [{"enum": list(INCHES)}, number]}


class Place(Scalar):
    words = Word(("auto", "none", *OUTSIDE, *INSIDE))

    def read(self, value: object) -> str:
        if not isinstance(value, str | bool):
            raise InputError(f"needs a place, such as below, or none, not {describe(value)}")
        typed = " ".join(re.split(r"[\s_-]+", str(value).strip().lower()))
        switches = dict.fromkeys(("false", "no", "off"), "none")
        switches |= dict.fromkeys(("true", "yes", "on"), "auto")
        return self.words.read(switches.get(typed, typed))

    def __get_pydantic_json_schema__(self, schema: object, handler: object) -> dict[str, Any]:
        return {"enum": [*self.words.choices, True, False]}


TITLE = Text(limits.TITLE_CHARACTERS)
LABEL = Label(100)


class AxisOptions(Section):
    """How a parameter or an observable is drawn."""

    min: Annotated[float, Number()] | None = None
    max: Annotated[float, Number()] | None = None
    log: bool | None = None
    symbol: Annotated[str, LABEL] | None = None


class FigureOptions(Section):
    """The size of the figure, and what is drawn around its panels."""

    width: Annotated[Any, Width()] | None = None
    font_size: Annotated[float, Number(4, 36)] | None = None
    legend: Annotated[str, Place()] | None = None
    title: bool | None = None
    conditions: bool | None = None
    data_label: Annotated[str, LABEL] | None = None

    @property
    def points_wide(self) -> float | None:
        return 72 * INCHES.get(self.width, self.width) if self.width else None

    @property
    def text_size(self) -> float:
        return self.font_size or FONT_SIZE

    @model_validator(mode="after")
    def _leave_room_for_a_panel(self) -> Self:
        if self.points_wide and self.points_wide < NARROWEST * self.text_size:
            raise InputError(
                f"{self.points_wide / 72:g} inches leave no room for a panel beside text of "
                f"{self.text_size:g} points; widen it, or give a font_size of at most "
                f"{self.points_wide // NARROWEST:g}",
                "width",
            )
        return self
