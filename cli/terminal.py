"""Printing tables, JSON and progress."""

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

# Work that ends within this time gets no bar, which would only flicker.
UNSHOWN_SECONDS = 0.25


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
    task = bar.add_task("", total=1)
    began: float | None = None

    def show(share: float) -> None:
        nonlocal began
        if began is None:
            began = time.monotonic()
        if share == 1:  # more work may follow, which then has a bar of its own
            began = None
            bar.reset(task)
            if bar.live.is_started:
                bar.stop()
        elif time.monotonic() - began > UNSHOWN_SECONDS:
            bar.update(task, completed=share)
            bar.start()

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
