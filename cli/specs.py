"""The commands that help to write specs."""

import click
from click.shell_completion import get_completion_class

from ensemble_repro.errors import InputError, suggestion
from ensemble_repro.spec import catalog

from . import options
from .terminal import print_json, print_table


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

    print_json(json_schema())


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


COMMANDS = list_specs, show, models, schema, completion
