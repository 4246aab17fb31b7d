"""The commands that write figures."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from ensemble_repro.spec import catalog

from . import options
from .terminal import say_written

figure_options = options.together(
    options.out,
    options.formats,
    options.force,
    options.assignments,
    options.data,
    options.theory_only,
    options.simulating,
)


def write_figures(names: Iterable[str | Path], given: dict[str, Any]) -> None:
    from ensemble_repro.runner.publish import publish

    specs, formats = options.changed_specs(names, given), given["formats"]
    written: list[list[Path]] = []
    try:
        with options.session(given):
            for paths in publish(specs, given["out"], formats, given["force"]):
                written.append(paths)
    finally:
        for paths in sorted(written):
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
    return click.command(f"fig{number}", help=text)(options.paper(figure_options(command)))


@click.command("all")
@options.paper
@figure_options
def all_figures(paper: str | None, **given: Any) -> None:
    """Write the papers' eleven figures.

    \b
    Examples:
      repro all
      repro all --seed 7 --out elsewhere
    """
    write_figures(catalog.of_papers(paper), given)


@click.command()
@click.argument("specs", nargs=-1, required=True, shell_complete=options.complete_spec)
@figure_options
def run(specs: tuple[str, ...], **given: Any) -> None:
    """Write the figures of your own specs, or of bundled ones.

    A folder's name stands for every spec in it, and a result's JSON file runs that result again.

    \b
    Examples:
      repro run my.yaml
      repro run beyond/finite-size --set t=3
    """
    write_figures(specs, given)


@click.command()
@click.argument("results", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--out",
    type=click.Path(path_type=Path, file_okay=False),
    metavar="DIR",
    help="The folder to write to.  [default: each result's own]",
)
@options.formats
@options.force
def plot(results: tuple[Path, ...], out: Path | None, formats: str, force: bool) -> None:
    """Draw saved results again, without computing them.

    \b
    Example:
      repro plot figures/time-domain/fig4.csv --format svg
    """
    from ensemble_repro.runner.publish import redraw

    for paths in redraw(results, out, formats, force):
        say_written(paths)


COMMANDS = (*map(numbered_figure, range(2, 8)), all_figures, run, plot)
