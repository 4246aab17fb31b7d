"""The options that several commands share, and what they mean."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.shell_completion import CompletionItem

from ensemble_repro.spec import catalog

from .terminal import progress_bar

if TYPE_CHECKING:
    from ensemble_repro.spec.spec import Spec

Decorator = Callable[[Callable[..., None]], Callable[..., None]]


def together(*decorators: Decorator) -> Decorator:
    """Combine several of click's options into one decorator."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def complete_spec(ctx: click.Context, param: click.Parameter, typed: str) -> list[CompletionItem]:
    names = [CompletionItem(name) for name in catalog.bundled() if name.startswith(typed)]
    return names if typed and names else [*names, CompletionItem(typed, type="file")]


def complete_model(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    from ensemble_repro.models import MODELS

    return [name for name in MODELS if name.startswith(typed)]


def complete_name(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    from ensemble_repro.models import MODELS

    named = ctx.params.get("model")
    models = [MODELS[named]] if named in MODELS else MODELS.values()
    names = dict.fromkeys(f"{name}=" for model in models for name in model.parameters)
    return [name for name in names if name.startswith(typed)]


def complete_engine(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    from ensemble_repro.simulation.trajectory import ENGINES

    return [name for name in ENGINES if name.startswith(typed)]


out = click.option(
    "--out",
    type=click.Path(path_type=Path, file_okay=False),
    default="figures",
    show_default=True,
    metavar="DIR",
    help="The folder to write to.",
)
formats = click.option(
    "--format",
    "formats",
    default="png,pdf",
    show_default=True,
    metavar="LIST",
    help="Any of png, pdf, svg and eps.",
)
force = click.option(
    "--force", is_flag=True, help="Overwrite files that were edited, or written for another spec."
)
data = together(
    click.option(
        "--data",
        type=click.Path(path_type=Path),
        metavar="FILE",
        help="A table of your own points, to show beside the theory.",
    ),
    click.option(
        "--columns",
        metavar="LIST",
        help="Names for that table's columns, in order, as in _,t,eps_g; _ skips a column.",
    ),
)
theory_only = click.option("--theory-only", is_flag=True, help="Leave out the simulation.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
paper = click.option(
    "--paper",
    type=click.Choice(catalog.PAPERS, case_sensitive=False),
    help="Only this paper's figures.",
)
assignments = click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="NAME=VALUE",
    shell_complete=complete_name,
    help="Change a parameter, by its name or symbol; q=0.5,0.9 is a sweep. May be repeated.",
)
simulating = together(
    click.option("--runs", metavar="COUNT", help="Independent runs for each point."),
    click.option("--seed", metavar="NUMBER", help="The seed of the random numbers."),
    click.option(
        "--engine",
        metavar="NAME",
        shell_complete=complete_engine,
        help="overlap (fast and exact) or direct (the papers' algorithm, on whole vectors).",
    ),
    click.option("--jobs", type=click.IntRange(1, 4096), help="Cores to use.  [default: all]"),
    click.option("--scheduler", metavar="ADDRESS", help="Compute on this Dask cluster."),
    click.option("--no-cache", is_flag=True, help="Do not reuse or save finished work."),
)


def changes(options: Mapping[str, Any]) -> dict[str, Any]:
    """Collect the options that change a spec: `--set K=2 --runs 8` gives K and runs."""
    from ensemble_repro.spec.assignments import read_assignments

    given = (name for name in ("runs", "seed", "engine") if options[name] is not None)
    named = [f"{name}={options[name]}" for name in given]
    found = read_assignments([*options["assignments"], *named])
    if options["columns"] is not None:
        found["data_columns"] = options["columns"]
    return found


def changed_specs(names: Iterable[str | Path], options: Mapping[str, Any]) -> list[Spec]:
    from ensemble_repro.spec.changes import change_all
    from ensemble_repro.spec.load import find

    return change_all(find(names), changes(options), options["theory_only"], options["data"])


@contextmanager
def session(options: Mapping[str, Any]) -> Iterator[None]:
    """Within this block, work is done where the options say, with a progress bar."""
    from ensemble_repro.execution.session import Resources, session_with

    with progress_bar() as progress:
        given = Resources(options["jobs"], options["scheduler"], not options["no_cache"], progress)
        with session_with(given):
            yield
