"""What a model is: named parameters, named observables, and a way to the common ensemble."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

from pydantic import TypeAdapter, ValidationError

from ensemble_repro.errors import InputError, suggestion
from ensemble_repro.kinds.typed import Number, Word, either, problems, spell
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Observable

# Parameter values by name. A NumPy array among them holds one value for each of many points.
Point: TypeAlias = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Parameter:
    name: str
    symbol: str  # in mathtext; empty where the value speaks for itself
    meaning: str
    scalar: Number | Word | None
    other_shapes: Mapping[str, Any] | None = None  # the branches of `either`
    default: Any = None
    required: bool = False
    replaces: tuple[str, ...] = ()
    counts: Literal["brothers", "teachers"] | None = None  # whose arrays its value sizes
    teacher_axes: int = 0  # 1 if it may be a list over the teachers, 2 if a matrix

    @cached_property
    def type(self) -> Any:
        shapes = dict(self.other_shapes or {})
        return either(self.scalar.type if self.scalar else shapes.pop("sequence"), **shapes)

    @property
    def number(self) -> Number | None:
        return self.scalar if isinstance(self.scalar, Number) else None

    def read(self, value: object) -> Any:
        try:
            return self._adapter.validate_python(value)
        except ValidationError as error:
            raise InputError(problems(error)[0][1], self.name) from None

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.type)


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    parameter_list: tuple[Parameter, ...]
    observables: Mapping[str, tuple[str, Observable]]  # name: (symbol, observable)
    build: Callable[[Point], Ensemble]

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        return {parameter.name: parameter for parameter in self.parameter_list}

    def parameter(self, typed: str) -> Parameter:
        name = spell(typed, tuple(self.parameters))
        if name is None:
            hint = suggestion(typed, self.parameters)
            raise InputError(f"{self.name} has no such parameter; {hint}", typed)
        return self.parameters[name]

    def observable(self, name: str) -> Observable:
        return self.observables[name][1]

    def symbol(self, name: str) -> str:
        """The mathtext for an observable or, if there is none of that name, a parameter."""
        if name in self.observables:
            return self.observables[name][0]
        return self.parameters[name].symbol

    def defaults(self, given: Collection[str]) -> dict[str, Any]:
        """The values of the parameters that are not among the given ones."""
        replaced = {old: name for name in given for old in self.parameters[name].replaces}
        for name in given:
            if name in replaced:
                others = ", ".join(replaced)
                raise InputError(
                    f"takes the place of {others}, but {name} is given too; keep one",
                    replaced[name],
                )
        left = [p for p in self.parameter_list if p.name not in given and p.name not in replaced]
        for parameter in left:
            if parameter.required:
                raise InputError(f"is missing; give {parameter.meaning}", parameter.name)
        return {p.name: p.default for p in left if p.default is not None}
