"""Printing tables, JSON and progress."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click


@contextmanager
def progress_bar() -> Iterator[Callable[[float], None] | None]:
    """Yield a function that shows the share done, in a bar that appears only on a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import console, progress

    bar = progress.Progress(
        "Simulating",
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        "left",
        console=console.Console(stderr=True),
        transient=True,
    )
    task = bar.add_task("", total=1)

    def show(share: float) -> None:
        bar.start()
        bar.update(task, completed=share)

    try:
        yield show
    finally:
        if bar.live.is_started:
            bar.stop()


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    for name in header:
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(*row)
    # Users' text is never markup, and piped rows are never wrapped.
    width = None if sys.stdout.isatty() else 1000
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)


def print_json(value: object) -> None:
    from ensemble_repro.kinds.typed import plain

    click.echo(json.dumps(plain(value), indent=2, ensure_ascii=False))


def say_written(paths: Sequence[Path]) -> None:
    others = "".join(f", {path.suffix}" for path in paths[1:])
    click.echo(f"wrote {paths[0]}{others}")
