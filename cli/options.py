"""The commands' options, and their Tab completion in a shell. `typed` is the word so far."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from click import Choice, Context, IntRange, Option, Parameter
from click import Path as PathType
from click.shell_completion import CompletionItem

from ensemble_repro.spec import catalog

from .terminal import progress_bar

if TYPE_CHECKING:
    from ensemble_repro.spec.spec import Spec


def _starting_with(typed: str, names: Iterable[str]) -> list[CompletionItem]:
    return [CompletionItem(name) for name in names if name.startswith(typed)]


def complete_spec(ctx: Context, param: Parameter, typed: str) -> list[CompletionItem]:
    """Offer the bundled specs that match, and files too if none does or nothing is typed yet."""
    names = _starting_with(typed, catalog.bundled())
    return names if typed and names else [*names, CompletionItem(typed, type="file")]


def complete_model(ctx: Context, param: Parameter, typed: str) -> list[CompletionItem]:
    from ensemble_repro.models import MODELS

    return _starting_with(typed, MODELS)


def complete_model_or_spec(ctx: Context, param: Parameter, typed: str) -> list[CompletionItem]:
    models = complete_model(ctx, param, typed)
    return models if typed and models else models + complete_spec(ctx, param, typed)


def complete_name(ctx: Context, param: Parameter, typed: str) -> list[CompletionItem]:
    from ensemble_repro.models import MODELS

    model_name = ctx.params.get("model")  # offer "eta=" and so on for this model, or else for all
    models = [MODELS[model_name]] if model_name in MODELS else MODELS.values()
    return _starting_with(typed, sorted({f"{n}=" for model in models for n in model.parameters}))


DIR = PathType(path_type=Path, file_okay=False)
OUT = Option(["--out"], type=DIR, default="figures", help="Where to write.  [default: figures]")
OUT_OR_OWN = Option(["--out"], type=DIR, help="Where to write.  [default: beside each result]")
FORMATS = Option(
    ["--format", "formats"],
    default="png,pdf",
    metavar="LIST",
    help="Any of png, pdf, svg and eps.  [default: png,pdf]",
)
FORCE = Option(
    ["--force"], is_flag=True, help="Overwrite files that were edited, or written for another spec."
)
THEORY_ONLY = Option(["--theory-only"], is_flag=True, help="Leave out the simulation.")
AS_JSON = Option(["--json", "as_json"], is_flag=True, help="Print JSON instead of a table.")
PAPER = Option(
    ["--paper"],
    type=Choice(catalog.PAPERS, case_sensitive=False),
    help="Only this paper's figures.",
)
FAIL_ON = Option(
    ["--fail-on"],
    type=Choice(["any", "mismatch"], case_sensitive=False),
    default="any",
    help='With mismatch, "cannot judge" is printed and exits 0.  [default: any]',
)
# What every command that runs a spec takes.
RUNNING = (
    Option(
        ["--set", "assignments"],
        multiple=True,
        metavar="NAME=VALUE",
        shell_complete=complete_name,
        help="Change a parameter, by its name or symbol; q=0.5,0.9 is a sweep. May be repeated.",
    ),
    Option(
        ["--data"],
        type=PathType(path_type=Path),
        metavar="FILE",
        help="A table of your own points, to show beside the theory.",
    ),
    Option(
        ["--columns"],
        metavar="LIST",
        help="Names for that table's columns, in order, as in _,t,eps_g; _ skips a column.",
    ),
    Option(["--runs"], metavar="COUNT", help="Independent runs for each point."),
    Option(["--seed"], metavar="NUMBER", help="The seed of the random numbers."),
    Option(
        ["--engine"],
        metavar="NAME",
        shell_complete=lambda ctx, param, typed: _starting_with(typed, ["overlap", "direct"]),
        help="overlap (fast and exact) or direct (the papers' algorithm, on whole vectors).",
    ),
    Option(["--jobs"], type=IntRange(1, 4096), help="Cores to use.  [default: all]"),
    Option(["--scheduler"], metavar="ADDRESS", help="Compute on this Dask cluster."),
    Option(["--no-cache"], is_flag=True, help="Do not reuse or save finished work."),
)
FIGURE = OUT, FORMATS, FORCE, THEORY_ONLY, *RUNNING
EVALUATING = (
    Option(["--define"], multiple=True, metavar="NAME=FORMULA", help="Add an observable."),
    Option(["--let"], multiple=True, metavar="NAME=VALUE", help="Add a variable for formulas."),
    Option(["--only"], default="", metavar="LIST", help="Print just these observables."),
    Option(
        ["--table"],
        type=Choice(["csv", "markdown", "latex"], case_sensitive=False),
        help="Print a table of this kind, with a row for each point.",
    ),
)


def changes(options: Mapping[str, Any]) -> dict[str, Any]:
    """Collect the options that change a spec: `--set K=2 --runs 8` gives K and runs."""
    from ensemble_repro.spec.assignments import read_assignments

    given = (name for name in ("runs", "seed", "engine") if options[name] is not None)
    named = [f"{name}={options[name]}" for name in given]
    found = read_assignments([*options["assignments"], *named])  # "assignments" is --set
    if options["columns"] is not None:
        found["data_columns"] = options["columns"]
    return found


def changed_specs(names: Iterable[str | Path], options: Mapping[str, Any]) -> "list[Spec]":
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
