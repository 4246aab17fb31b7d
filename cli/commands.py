"""The commands, with their help. Each imports the library when it runs, so that --help is quick."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click
from click.shell_completion import get_completion_class

from ensemble_repro.errors import InputError, suggestion
from ensemble_repro.spec import catalog

from . import options
from .options import AS_JSON, FIGURE, FORCE, FORMATS, OUT, PAPER, RUNNING, THEORY_ONLY
from .terminal import print_json, print_table, say_written

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def write_figures(names: Iterable[str | Path], given: dict[str, Any]) -> None:
    """Run the named specs with the options in `given`, and write their figures and numbers."""
    from ensemble_repro.runner.publish import publish

    specs = options.changed_specs(names, given)
    with options.session(given):
        for paths in publish(specs, given["out"], given["formats"], given["force"]):
            say_written(paths)


def numbered_figure(number: int) -> click.Command:
    """Make a command such as `repro fig4`, with its help text."""

    def command(paper: str | None, **given: Any) -> None:
        names = catalog.of_papers(paper, f"fig{number}")
        if not names:
            raise click.UsageError(f"the {paper} paper has no Figure {number}; see `repro list`")
        write_figures(names, given)

    papers = [path.parent.name for path in catalog.of_papers(figure=f"fig{number}")]
    which = "both papers" if len(papers) > 1 else f"the {papers[0]} paper"
    text = f"""Write Figure {number} of {which}.

    \b
    Examples:
      repro fig{number}
      repro fig{number} --paper {papers[-1]} --set sigma_J2=0.5 --runs 100
    """
    return click.Command(f"fig{number}", callback=command, params=[PAPER, *FIGURE], help=text)


@click.command("all", params=[PAPER, *FIGURE])
def all_figures(paper: str | None, **given: Any) -> None:
    """Write the papers' eleven figures.

    \b
    Examples:
      repro all
      repro all --seed 7 --out elsewhere
    """
    write_figures(catalog.of_papers(paper), given)


@click.command(params=[*FIGURE])
@click.argument("specs", nargs=-1, required=True, shell_complete=options.complete_spec)
def run(specs: tuple[str, ...], **given: Any) -> None:
    """Write the figures of your own specs, or of bundled ones.

    A folder's name stands for every spec in it, and a result's JSON file runs that result again.

    \b
    Examples:
      repro run my.yaml
      repro run beyond/finite-size --set t=3
    """
    write_figures(specs, given)


@click.command(params=[options.OUT_OR_OWN, FORMATS, FORCE])
@click.argument("results", nargs=-1, required=True, type=click.Path(path_type=Path))
def plot(results: tuple[Path, ...], out: Path | None, formats: str, force: bool) -> None:
    """Draw saved results again, without computing them.

    \b
    Example:
      repro plot figures/time-domain/fig4.csv --format svg
    """
    from ensemble_repro.runner.publish import redraw

    for paths in redraw(results, out, formats, force):
        say_written(paths)


@click.command("list")
def list_specs() -> None:
    """List the bundled specs, with their titles."""
    from ensemble_repro.spec.load import find

    specs = find(catalog.bundled().values())
    print_table(("spec", "title"), ((spec.name, spec.title) for spec in specs))


@click.command()
@click.argument("name", shell_complete=options.complete_spec)
def show(name: str) -> None:
    """Print a bundled spec, to copy and edit.

    \b
    Example:
      repro show time-domain/fig4 > my.yaml
    """
    found = catalog.matching(name)
    if len(found) != 1:
        hint = suggestion(name, found or catalog.bundled())
        raise InputError(f"is not one bundled spec; {hint}", name)
    click.echo(catalog.bundled()[found[0]].read_bytes(), nl=False)


@click.command()
@click.argument("name", required=False, shell_complete=options.complete_model)
def models(name: str | None) -> None:
    """List the models, or one's parameters and observables.

    \b
    Examples:
      repro models
      repro models time-domain
    """
    from ensemble_repro.kinds.columns import full_text
    from ensemble_repro.models import MODEL_NAME, MODELS

    if name is None:
        print_table(("model", "meaning"), ((each.name, each.meaning) for each in MODELS.values()))
        click.echo("\n`repro models NAME` explains its parameters and observables.")
        return
    model, rows = MODELS[MODEL_NAME.read(name)], []
    for parameter in model.parameter_list:
        default = "required" if parameter.required else full_text(parameter.default)
        meaning = parameter.meaning
        if not all(word in meaning for word in parameter.words):
            meaning += f" ({', '.join(parameter.words)})"
        rows.append((parameter.name, default, meaning))
    click.echo(f"{model.name}: {model.meaning}\n")
    print_table(("parameter", "default", "meaning"), rows)
    click.echo()
    print_table(("observable", "meaning"), model.observables.items())


@click.command()
def schema() -> None:
    """Print the JSON Schema of specs, for editors.

    \b
    Example:
      repro schema > spec.schema.json
    and then, as the first line of a spec:
      # yaml-language-server: $schema=spec.schema.json
    """
    from ensemble_repro.spec.schema import json_schema

    # Without indents, which would triple its size.
    click.echo(json.dumps(json_schema(), separators=(",", ":"), ensure_ascii=False))


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print a script that lets a shell complete commands and names.

    \b
    Example, for ~/.bashrc:
      eval "$(repro completion bash)"
    """
    completer = get_completion_class(shell)
    assert completer  # click knows all three shells
    click.echo(completer(ctx.find_root().command, {}, "repro", "_REPRO_COMPLETE").source())


@click.command("eval", params=[*options.EVALUATING, AS_JSON, THEORY_ONLY, *RUNNING])
@click.argument("model", metavar="MODEL|SPEC", shell_complete=options.complete_model_or_spec)
@click.argument("values", nargs=-1, metavar="NAME=VALUE...", shell_complete=options.complete_name)
def evaluate(model: str, values: tuple[str, ...], **given: Any) -> None:
    """Print the observables at one point, over sweeps, or along a spec's curves.

    `repro models` lists each MODEL. Giving N adds the exact mean at that size, and any of --runs,
    --seed and --engine adds a simulation. A SPEC is run; a result's CSV file is printed as it is.
    --define and --let may be repeated.

    \b
    Examples:
      repro eval time-domain eta=1 K=2 t=5 dt=1
      repro eval ensemble-teachers eta=0.3 t=inf K=3 R_B=0.7 q=0.49 --json
      repro eval space-domain eta=1 t=10 K=5 sigma_J2=0.2 N=100 --runs 1000
      repro eval time-domain eta=1 t=5 dt=1 K=1,2,4 --runs 100 --table latex
      repro eval time-domain/fig4 dt=1,2,5 --only eps_g --theory-only --table latex
      repro eval figures/my.csv --table csv
    """
    from .tables import print_numbers

    print_numbers(model, given | {"assignments": values + given["assignments"]})


@click.command(params=[options.FAIL_ON, AS_JSON, *RUNNING])
@click.argument("specs", nargs=-1, shell_complete=options.complete_spec)
def check(specs: tuple[str, ...], fail_on: str, as_json: bool, **given: Any) -> None:
    """Test points against the theory; exit 1 unless they agree.

    Without SPECS, this tests the eleven figures and the papers' claims. A result's CSV file stands
    for its saved numbers.

    \b
    Examples:
      repro check
      repro check my.yaml --runs 200 --json
      repro check my.yaml --data mine.csv
      repro check figures/my.csv
      repro check specs/ --fail-on mismatch
    """
    from ensemble_repro.checks.audit import audit
    from ensemble_repro.checks.inputs import read_inputs

    from .verdicts import print_audit

    with options.session(given):
        inputs = read_inputs(specs, options.changes(given), given["data"])
        found = audit(inputs, with_claims=not specs)
    is_accepted = found.passed or (fail_on == "mismatch" and not found.has_mismatch)
    if as_json:
        print_json(found.document())
    else:
        print_audit(found, is_accepted)
    raise click.exceptions.Exit(0 if is_accepted else 1)


@click.command(params=[OUT, FORCE, *RUNNING])
@click.argument("specs", nargs=-1, shell_complete=options.complete_spec)
def report(specs: tuple[str, ...], out: Path, force: bool, **given: Any) -> None:
    """Write figures, verdicts and errata as one HTML page.

    Without SPECS, it covers the eleven figures and the papers' claims.

    \b
    Examples:
      repro report
      repro report my.yaml --data mine.csv --out results
    """
    from ensemble_repro.checks.inputs import read_inputs
    from ensemble_repro.reports.page import write_report

    with options.session(given):
        inputs = read_inputs(specs, options.changes(given), given["data"])
        found, path = write_report(inputs, with_claims=not specs, folder=out, force=force)
    click.echo(found)
    say_written([path])


@click.command()
@click.argument("new", type=FOLDER)
@click.argument("reference", type=FOLDER)
def compare(new: Path, reference: Path) -> None:
    """Compare two folders' numbers; exit 1 if they differ.

    Every result in NEW must be in REFERENCE too, and the same up to rounding.

    \b
    Example:
      repro all --no-cache --out fresh && repro compare fresh figures
    """
    from ensemble_repro.results.compare import differences, tables_in

    names = tables_in(new)
    found = [line for name in names for line in differences(new / name, reference / name)]
    click.echo("\n".join(found) or f"All {len(names)} results match those in {reference}.")
    raise click.exceptions.Exit(1 if found else 0)


COMMANDS = [*map(numbered_figure, range(2, 8)), all_figures, run, plot]  # figures
COMMANDS += [list_specs, show, models, schema, completion]  # help with specs
COMMANDS += [evaluate, check, report, compare]  # numbers and verdicts
