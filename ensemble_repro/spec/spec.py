"""A spec whose keys and types are known to be right."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, TypeAlias

from pydantic import ValidationError

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.typed import Location, Section, plain, problems, spell
from ensemble_repro.models import MODEL_NAME, MODELS, Model
from ensemble_repro.simulation.trajectory import Sampling
from ensemble_repro.spec.appearance import AxisOptions, FigureOptions
from ensemble_repro.spec.reader import Origin
from ensemble_repro.spec.schema import Range, spec_class

Sweep: TypeAlias = Range | tuple[Any, ...]
Sweeps: TypeAlias = Mapping[str, Sweep]


@dataclass(frozen=True)
class Grid:
    sweeps: Sweeps = field(default_factory=dict)
    runs: int | None = None


@dataclass(frozen=True)
class SimulationSpec:
    N: int = 2000
    runs: int = 32
    seed: int = 0
    engine: str = "overlap"
    test_inputs: int | None = None
    at: tuple[Grid, ...] = (Grid(),)

    @property
    def sampling(self) -> Sampling:
        return Sampling(self.seed, self.engine, self.test_inputs)


@dataclass(frozen=True)
class Spec:
    name: str  # the path of its results in the output folder, without a suffix
    origin: Origin = field(compare=False)
    title: str
    model_name: str
    parameters: Mapping[str, Any]
    x: Sweeps
    y: Sweeps
    curves: Sweeps
    panels: tuple[tuple[str, ...], ...]
    contour: float | str | None
    axes: Mapping[str, AxisOptions]
    figure: FigureOptions
    simulation: SimulationSpec | None
    changes: str = ""  # what options have added to the name

    @property
    def model(self) -> Model:
        return MODELS[self.model_name]

    @property
    def swept(self) -> dict[str, Sweep]:
        return {**self.x, **self.y, **self.curves}

    @property
    def fixed(self) -> dict[str, Any]:
        """The parameters that are not swept, with their defaults."""
        known = {**self.parameters, **self.model.defaults([*self.parameters, *self.swept])}
        return {name: known[name] for name in self.model.parameters if name in known}

    @property
    def observables(self) -> tuple[str, ...]:
        drawn = [name for panel in self.panels for name in panel]
        marked = [self.contour] if isinstance(self.contour, str) else []
        return tuple(dict.fromkeys(drawn + marked))

    def symbol(self, name: str) -> str:
        """The mathtext for an observable or a parameter; empty where it has none."""
        return self.model.symbol(name)

    def document(self) -> dict[str, Any]:
        """The spec with every default filled in, as plain JSON that `parse` reads back."""
        simulation = None
        if self.simulation:
            grids = [_present({**grid.sweeps, "runs": grid.runs}) for grid in self.simulation.at]
            simulation = _present(vars(self.simulation) | {"at": grids})
        sections = {
            "title": self.title,
            "model": self.model_name,
            "parameters": {name: value for name, value in self.fixed.items() if name != "N"},
            "x": self.x,
            "y": self.y or None,
            "curves": self.curves or None,
            "panels": self.panels,
            "contour": self.contour,
            "axes": self.axes or None,
            "figure": plain(self.figure) or None,
            "simulation": simulation,
        }
        return dict(plain(_present(sections)))

    @contextmanager
    def locating(self, *likeliest: Location) -> Iterator[None]:
        """Adds the file and the line to an error that knows only its key."""
        try:
            yield
        except InputError as error:
            sections = [*likeliest, *((name,) for name in ("x", "y", "curves", "parameters"))]
            places = [(*section, error.key or "") for section in (*sections, ("simulation",))]
            given = (place for place in places if self.origin.has(place))
            location = next(given, tuple(error.key.split(".")) if error.key else ())
            raise InputError(self.origin.message(location, error.reason)) from None


def _present(mapping: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if value is not None}


def as_sweep(value: Any) -> Sweep:
    return value if isinstance(value, Range | tuple) else (value,)


def parse(document: object, name: str, origin: Origin) -> Spec:
    """Check the keys and types. Whether the values fit together is for `points` to find."""
    model = _model_of(document, origin)
    try:
        given = _given(spec_class(model).model_validate(document))
    except ValidationError as error:
        raise InputError("\n".join(origin.message(*each) for each in problems(error))) from None
    parameters, settings = _given(given.get("parameters")), _given(given.get("simulation"))
    if "inputs" in settings:
        inputs = settings.pop("inputs")
        if parameters.setdefault("inputs", inputs) != inputs:
            reason = "differs from parameters.inputs; keep one"
            raise InputError(origin.message(("simulation", "inputs"), reason))
    if "at" in settings:
        settings["at"] = tuple(Grid(_sweeps(grid), grid.runs) for grid in _several(settings["at"]))
    return Spec(
        name=name,
        origin=origin,
        title=given.get("title", ""),
        model_name=model.name,
        parameters=parameters,
        x=_sweeps(given["x"]),
        y=_sweeps(given.get("y")),
        curves=_sweeps(given.get("curves")),
        panels=tuple(_several(panel) for panel in _several(given.get("panels", "eps_g"))),
        contour=given.get("contour"),
        axes=_given(given.get("axes")),
        figure=given.get("figure", FigureOptions()),
        simulation=SimulationSpec(**settings) if "simulation" in given else None,
    )


def _model_of(document: object, origin: Origin) -> Model:
    if not isinstance(document, Mapping):
        reason = "is not a spec, which has keys such as model and x; `repro show` prints one"
        raise InputError(origin.message((), reason))
    named = [value for key, value in document.items() if spell(key, ("model",))]
    if not named:
        for key in get_close_matches("model", [str(key)[:80] for key in document], n=1):
            raise InputError(origin.message((key,), "unknown key; did you mean model?"))
        raise InputError(origin.message(("model",), f"is missing; give one of {', '.join(MODELS)}"))
    try:
        return MODELS[MODEL_NAME.read(named[0])]
    except InputError as error:
        raise InputError(origin.message(("model",), error.reason)) from None


def _given(section: Section | None) -> dict[str, Any]:
    return _present(dict(section or {}))


def _sweeps(section: Section | None) -> Sweeps:
    return {name: as_sweep(value) for name, value in _given(section).items() if name != "runs"}


def _several(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)
