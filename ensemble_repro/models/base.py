"""What a model is: named parameters, named observables, and a way to the common ensemble."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from pydantic import TypeAdapter, ValidationError

from ensemble_repro.errors import InputError, suggestion
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.typed import Number, Section, Word, either, problems, spell
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Observable
from ensemble_repro.models import point_columns

Point: TypeAlias = point_columns.Point


class Idle(NamedTuple):
    """Where a parameter has no effect, and why."""

    where: Callable[[Ensemble], Any]
    reason: str
    beside: str | None = None  # another parameter that must be given for that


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
    frees: tuple[str, ...] = ()  # which beside it are neither required nor given a default
    counts: Literal["brothers", "teachers", "units"] | None = None  # whose arrays its value sizes
    teacher_axes: int = 0  # 1 if it may be a list over the teachers, 2 if a matrix
    idle: Idle | None = None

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

    def groups(self, points: Point) -> Iterator[tuple[Array, Point]]:
        """Split the points until those together differ only in numbers that size no array."""
        size, finite = point_columns.size_of(points), np.isfinite(points["N"])
        sizing = ("brothers", "units", *["teachers"] * bool(finite.any()))
        keys = {
            name: value if self.parameters[name].counts in sizing else _kinds(value)
            for name, value in points.items()
            if isinstance(value, np.ndarray)
            and (value.dtype == object or self.parameters[name].counts in sizing)
        }
        if not keys and (finite.all() or not finite.any()):
            yield np.arange(size), points
            return
        for rows in batches.partition([finite, *keys.values()], size):
            group = point_columns.select(points, rows)
            for name in keys:
                first = group[name][0]
                if self.parameters[name].counts in sizing:
                    group[name] = float(first)
                elif isinstance(first, int | float):
                    group[name] = group[name].astype(float)
                elif not isinstance(first, Section):
                    group[name] = first
            yield rows, group

    def idle(self, points: Point) -> dict[str, str]:
        """The parameters that have no effect at any of these points, each with the reason."""
        built = [self.build(group) for _, group in self.groups(points)]
        return {
            name: idle.reason
            for name in points
            if (idle := self.parameters[name].idle)
            and (idle.beside or name) in points
            and all(np.all(idle.where(each)) for each in built)
        }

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
        settled = {*given, *replaced, *(n for name in given for n in self.parameters[name].frees)}
        left = [parameter for parameter in self.parameter_list if parameter.name not in settled]
        for parameter in left:
            if parameter.required:
                raise InputError(f"is missing; give {parameter.meaning}", parameter.name)
        return {p.name: p.default for p in left if p.default is not None}


def _kinds(values: Array) -> Array:
    """A code for each value. Numbers share one, and so do mappings, which hold a number."""
    codes: dict[Any, int] = {}
    kinds = (
        float if isinstance(each, int | float) else Section if isinstance(each, Section) else each
        for each in values.tolist()
    )
    return np.array([codes.setdefault(kind, len(codes)) for kind in kinds])
