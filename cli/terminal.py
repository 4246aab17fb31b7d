"""Printing tables, JSON and progress."""

import json
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

UNSHOWN_SECONDS = 0.25  # work that ends within this time gets no bar, which would only flicker
PIPED_WIDTH = 100_000  # so that no row is wrapped


@contextmanager
def progress_bar() -> Iterator[Callable[[float], None] | None]:
    """Yield a function that shows the share done, in a bar that appears only on a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import console, progress

    bar = progress.Progress(
        "Computing",
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        "left",
        console=console.Console(stderr=True),
        transient=True,
    )
    task = bar.add_task("", total=1, start=False)

    def show(share: float) -> None:
        bar.start_task(task)  # its clock, if that is not running yet
        bar.update(task, completed=share)
        if share == 1:  # more work may follow, which then has a bar of its own
            bar.live.stop()
            bar.reset(task, start=False)
        elif (bar.tasks[0].elapsed or 0) > UNSHOWN_SECONDS:
            bar.start()

    try:
        yield show
    finally:
        bar.live.stop()


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a table whose widest columns wrap, if the terminal is too narrow for it."""
    from rich.console import Console
    from rich.table import Column, Table

    table = Table(*(Column(name, overflow="fold") for name in header), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    # Users' text is never markup.
    console = Console(markup=False, emoji=False, highlight=False, width=_width())
    with console.capture() as printed:  # on a closed pipe, rich itself would exit with 1
        console.print(table)
    click.echo(printed.get(), nl=False)


def print_in_parts(keys: list[list[str]], others: list[list[str]]) -> None:
    """Split columns of text over tables that fit the terminal. Each repeats the `keys` columns."""
    tables = [keys + others[:1]]
    for column in others[1:]:
        widths = [max(map(len, each)) for each in (*tables[-1], column)]
        if sum(widths) + 2 * (len(widths) - 1) <= _width():  # two spaces part the columns
            tables[-1].append(column)
        else:
            tables.append([*keys, column])
    for number, table in enumerate(tables):
        if number > 0:
            click.echo()
        header, *rows = zip(*table, strict=True)
        print_table(header, rows)


def _width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else PIPED_WIDTH


def print_json(value: object) -> None:
    from ensemble_repro.kinds.typed import json_ready

    click.echo(json.dumps(json_ready(value), indent=2, ensure_ascii=False))


def say_written(paths: Sequence[Path]) -> None:
    other_suffixes = "".join(f", {path.suffix}" for path in paths[1:])
    click.echo(f"wrote {paths[0]}{other_suffixes}")  # as in "wrote fig4.png, .pdf"
