"""A spec, which describes one figure, once its keys and types are known to be right.

A sweep is a list or a range of a parameter's values, as under `x` and `y`. Curves are `crossed`
(all combinations of some sweeps) or `listed` one by one, each with its own `settings`. A grid is an
entry of `simulation.at`, which says where to simulate. `origin` knows the file and each key's line.
"""

import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from ensemble_repro.errors import InputError, Location, suggestion, under_key
from ensemble_repro.kinds.columns import as_cell
from ensemble_repro.kinds.formula import Formula
from ensemble_repro.kinds.tuned import Tuned
from ensemble_repro.kinds.typed import json_ready, with_known_keys
from ensemble_repro.models import MODEL_NAME, MODELS, Model, Point
from ensemble_repro.simulation.trajectory import Sampling
from ensemble_repro.spec.appearance import AxisOptions, CurveLook, FigureOptions
from ensemble_repro.spec.defined_observables import Observables, read_definitions
from ensemble_repro.spec.schema import SECTIONS, spec_keys
from ensemble_repro.spec.values import Decays, Range, Sweep, as_tuple
from ensemble_repro.spec.variables import read_variables, with_variables
from ensemble_repro.spec.yaml_text import Origin

Sweeps: TypeAlias = Mapping[str, Sweep]
DEFAULT_PANELS = (("eps_g",),)


class Curve(NamedTuple):
    settings: Point  # what sets it apart from the other curves
    label: str | None = None  # the user's own words for it
    look: CurveLook = CurveLook()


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

    @staticmethod
    def of(model: Model, **settings: Any) -> "SimulationSpec":
        """Make the settings, with the model's own engine unless they name one."""
        return replace(SimulationSpec(engine=model.engine), **settings)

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
    crossed: Sweeps  # `curves` as a mapping: a curve for each combination
    listed: tuple[Curve, ...]  # `curves` as a list
    define: Mapping[str, Formula]
    panels: tuple[tuple[str, ...], ...]
    contour: float | str | None
    axes: Mapping[str, AxisOptions]
    figure: FigureOptions
    simulation: SimulationSpec | None
    data: Path | None = None  # where the user's own points are read from
    data_name: str | None = None  # what a result calls that file, without any local path
    data_columns: tuple[str, ...] = ()  # that file's columns, in place of its header
    changes: str = ""  # what options have added to the name
    variables: Mapping[str, Any] = field(default_factory=dict)
    # The spec before its parameters were changed. Its own data keep the values that it gave them.
    data_spec: "Spec | None" = field(default=None, compare=False, repr=False)

    @property
    def model(self) -> Model:
        """The model, with a parameter for each of the spec's variables."""
        return with_variables(MODELS[self.model_name], self.variables)

    @property
    def is_heat_map(self) -> bool:
        return bool(self.y)

    @property
    def is_bundled(self) -> bool:
        return "/" in self.name  # only the specs that come with repro are named FOLDER/FIGURE

    @cached_property
    def curves(self) -> Sweeps:
        """The values that each parameter takes over the curves, as in {"K": (1, 3, 10)}."""
        if self.crossed:
            return self.crossed
        found = {}
        for name in self.model.parameters:
            values = tuple(each.settings[name] for each in self.listed if name in each.settings)
            if values:
                found[name] = tuple(dict.fromkeys(values))
        return found

    @property
    def swept(self) -> dict[str, Sweep]:
        return {**self.x, **self.y, **self.curves}

    @property
    def labels(self) -> list[str]:
        return [curve.label for curve in self.listed if curve.label]

    def label_named(self, typed: object) -> str:
        """Find the label that was typed, and refuse one that no curve has."""
        if (label := " ".join(as_cell(typed).split())) in self.labels:
            return label
        hint = suggestion(label, self.labels) if self.labels else "give one to a listed curve"
        raise InputError(f"no curve has the label {label!r}; {hint}", "label")

    def swept_on(self, curve: Curve) -> tuple[str, ...]:
        """Name the parameters that identify a point on this curve: the axes and its settings."""
        return *self.x, *self.y, *curve.settings

    @property
    def grids(self) -> tuple[Grid, ...]:
        return self.simulation.at if self.simulation else ()

    def given(self, curve: Curve) -> dict[str, Any]:
        """Return a curve's parameters with their defaults, apart from those along the axes."""
        typed = {**self.parameters, **curve.settings}
        values = typed | self.model.defaults_of_others([*typed, *self.x, *self.y, *self.crossed])
        return {name: values[name] for name in self.model.parameters if name in values}

    def needing_stand_ins(self, curve: Curve) -> set[str]:
        """Name the parameters that a listed curve sets to inf, for which runs need a number."""
        if not self.listed:
            return set()
        given = self.given(curve)
        infinite = {name for name in self.curves if given.get(name) == math.inf}
        return infinite - {"ema_time"}  # ema_time = inf is a plain average, which runs can take

    @property
    def fixed(self) -> dict[str, Any]:
        """The parameters that all curves share, with their defaults."""
        by_curve = [self.given(curve) for curve in self.listed or [Curve(settings={})]]
        shared = [name for name in by_curve[0] if all(name in each for each in by_curve)]
        return {name: by_curve[0][name] for name in shared if name not in self.curves}

    @property
    def all_observables(self) -> Observables:
        """Everything that the spec could show: built-in, defined or left to a search."""
        shared = {**self.variables, **self.parameters, **self.x, **self.y, **self.crossed}
        tuned = (
            name
            for name, values in (*shared.items(), *self.curves.items())
            if any(isinstance(each, Tuned) for each in as_tuple(values))
        )
        return Observables(self.model, self.define, tuple(dict.fromkeys(tuned)))

    @property
    def observables(self) -> tuple[str, ...]:
        """The observables that the figure shows, in its panels or as a contour line."""
        drawn = [name for panel in self.panels for name in panel]
        marked = [self.contour] if isinstance(self.contour, str) else []
        return tuple(dict.fromkeys(drawn + marked))

    def axis_options(self, name: str) -> AxisOptions:
        """Return how a name is drawn. A log range has a log axis, unless `axes` says otherwise."""
        options, sweep = self.axes.get(name, AxisOptions()), self.swept.get(name)
        if options.log is None and isinstance(sweep, Range):
            return replace(options, log=sweep.log)
        return options

    def symbol(self, name: str) -> str:
        """Return the mathtext for an observable or a parameter; empty where it has none."""
        if isinstance(self.swept.get(name), Decays):
            return r"\mathrm{EMA\ decay}"
        return "" if name in self.define else self.model.symbol(name)

    def document(self) -> dict[str, Any]:
        """Write the spec with every default filled in, as plain JSON that `parse` reads back."""
        simulation = None
        if self.simulation:
            grids = [_drop_none({**grid.sweeps, "runs": grid.runs}) for grid in self.simulation.at]
            simulation = _drop_none(vars(self.simulation) | {"at": grids})
            if self.model.requires_N:  # it has no limit N = ∞, so N is an ordinary parameter
                del simulation["N"]
        shared = {**self.fixed, **self.parameters}
        if not self.model.requires_N:  # then N belongs under `simulation`
            shared.pop("N", None)
        variables = {name: shared.pop(name, value) for name, value in self.variables.items()}
        listed = [
            _drop_none({**curve.settings, "label": curve.label, **curve.look._asdict()})
            for curve in self.listed
        ]
        sections = {
            "title": self.title,
            "model": self.model_name,
            "variables": variables or None,
            "parameters": {n: shared[n] for n in self.model.parameters if n in shared},
            "x": self.x,
            "y": self.y or None,
            "curves": self.crossed or listed or None,
            "define": self.define or None,
            "panels": self.panels,
            "contour": self.contour,
            "axes": self.axes or None,
            "figure": json_ready(self.figure) or None,
            "simulation": simulation,
            "data": self.data_name,
            "data_columns": self.data_columns or None,
        }
        return dict(json_ready(_drop_none(sections)))

    def located(self, key: str | None, reason: str, *likeliest: Location) -> str:
        """Put the file and the key's line before a message. Search `likeliest` sections first."""
        in_curves = [("curves", index) for index in range(len(self.listed))]
        names = "x", "y", "curves", "parameters", "variables", "define", "simulation"
        top_level = [(name,) for name in names]
        for section in [*likeliest, *in_curves, *top_level]:
            if key and self.origin.has((*section, key)):
                return self.origin.message((*section, key), reason)
        return self.origin.message(tuple(key.split(".")) if key else (), reason)

    @contextmanager
    def locating(self, *likeliest: Location) -> Iterator[None]:
        """Add the file and the line to an error that knows only its key."""
        try:
            yield
        except InputError as error:
            raise InputError(self.located(error.key, error.reason, *likeliest)) from None


def _drop_none(mapping: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if value is not None}


def parse(document: object, name: str, origin: Origin) -> Spec:
    """Turn a YAML document into a Spec. An error gets the file's name and line from `origin`."""
    try:
        return _build_spec(_read_sections(document), name, origin)
    except InputError as error:
        raise InputError(origin.message(error.location, error.reason)) from None


def _read_sections(document: object) -> dict[str, Any]:
    """Check each section's keys and types, and return the values that they hold."""
    if not isinstance(document, Mapping):
        fix = "`repro show` prints one"
        raise InputError(f"is not a spec, which has keys such as model and x; {fix}")
    # The model and the user's new names come first, since they decide what the rest may hold.
    typed = with_known_keys(document, SECTIONS)
    with under_key("model"):
        if "model" not in typed:
            raise InputError(f"is missing; give one of {', '.join(MODELS)}")
        model = MODELS[MODEL_NAME.read(typed["model"])]
    with under_key("variables"):
        variables = read_variables(model, typed.get("variables"))
    model = with_variables(model, variables)
    with under_key("define"):
        define = read_definitions(model, typed.get("define")).defined
    return spec_keys(model, tuple(define)).read(typed) | {"variables": variables, "define": define}


def _build_spec(given: dict[str, Any], name: str, origin: Origin) -> Spec:
    """Build the Spec from its `given` sections, with defaults for the others."""
    model = MODELS[given["model"]]
    parameters, settings = given.get("parameters", {}), given.get("simulation", {})
    key = "N" if model.requires_N else "inputs"  # a parameter that may be typed under `simulation`
    if key in settings:
        if key in parameters and parameters[key] != settings[key]:
            raise InputError(f"differs from parameters.{key}; keep one", "simulation", key)
        parameters[key] = settings.pop(key)
    if "at" in settings:
        grids = as_tuple(settings["at"])
        settings["at"] = tuple(Grid(runs=each.pop("runs", None), sweeps=each) for each in grids)
    with under_key("figure"):
        figure = FigureOptions(**given.get("figure", {}))
    curves, data = given.get("curves", {}), given.get("data")
    is_list = isinstance(curves, tuple)
    folder = origin.file.parent if origin.file else Path()
    return Spec(
        name=name,
        origin=origin,
        title=given.get("title", ""),
        model_name=model.name,
        parameters=parameters,
        x=given["x"],
        y=given.get("y", {}),
        crossed={} if is_list else curves,
        listed=tuple(map(_listed_curve, curves)) if is_list else (),
        define=given["define"],
        panels=tuple(map(as_tuple, as_tuple(given.get("panels", DEFAULT_PANELS)))),
        contour=given.get("contour"),
        axes={key: AxisOptions(**options) for key, options in given.get("axes", {}).items()},
        figure=figure,
        simulation=SimulationSpec.of(model, **settings) if "simulation" in given else None,
        data=folder / os.path.expanduser(data) if data else None,  # noqa: PTH111 (it never raises)
        data_name=Path(data).name if data else None,
        data_columns=given.get("data_columns", ()),
        variables=given["variables"],
    )


def _listed_curve(settings: dict[str, Any]) -> Curve:
    label = settings.pop("label", None)
    look = CurveLook(*(settings.pop(key, None) for key in CurveLook._fields))
    return Curve(settings, label or None, look)
