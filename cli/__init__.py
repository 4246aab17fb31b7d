"""The `repro` command. It turns what can go wrong into a message and an exit code."""

import atexit
import gc
import logging
import os
import sys
import traceback
from concurrent.futures import BrokenExecutor
from typing import Any

import click

from ensemble_repro import ClusterError, InputError, __version__

from .commands import COMMANDS

BAD_INPUT, MACHINE_FAILED, OUR_FAULT, INTERRUPTED, PIPE_CLOSED = 2, 3, 4, 130, 141
PRINTED_WARNINGS: set[str] = set()


class Repro(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in our order, where click would sort them

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)  # which prints --help
        except BrokenPipeError:
            os._exit(PIPE_CLOSED)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (InputError, ClusterError) as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(BAD_INPUT)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except BrokenPipeError:  # as in `repro list | head`
            os._exit(PIPE_CLOSED)  # a normal exit would write to the pipe again
        except (OSError, MemoryError, BrokenExecutor) as error:
            cause = str(error) or "out of memory"
            click.echo(f"Error: {cause}. Fix that, and run the same command to go on.", err=True)
            ctx.exit(MACHINE_FAILED)
        except KeyboardInterrupt:
            click.echo("\nInterrupted. Run the same command to go on from here.", err=True)
            os._exit(INTERRUPTED)  # a normal exit would wait for threads that compile or draw
        except Exception:  # Python and click would exit 1, which here is a verdict
            click.echo(traceback.format_exc(), err=True)
            click.echo("Error: this is a fault in repro. Please report the above.", err=True)
            ctx.exit(OUR_FAULT)


@click.group(cls=Repro, commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="repro")
def repro() -> None:
    """Theory, simulation and figures for on-line ensemble learning.

    \b
    Examples:
      repro fig4                                   Figure 4 of both papers
      repro fig4 --paper ensemble-teachers --set q=0.5,0.9
      repro show time-domain/fig4 > my.yaml        a spec to edit
      repro run my.yaml
      repro eval time-domain eta=1 K=2 t=5 dt=1
      repro models time-domain                     what its parameters mean
      repro check                                  a verdict on the reproduction
    """


def is_new(warning: logging.LogRecord) -> bool:
    """Let each warning through only once, though a command may open one file twice."""
    was_printed = warning.getMessage() in PRINTED_WARNINGS
    PRINTED_WARNINGS.add(warning.getMessage())
    return not was_printed


def main() -> None:
    assert logging.lastResort  # Python's own handler, which prints our warnings
    logging.lastResort.addFilter(is_new)
    # The work is spread over the cores already, and idle BLAS threads would spin beside it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A notebook's backend may not be installed here, and files need none.
    os.environ.pop("MPLBACKEND", None)
    # Importing makes many objects and no garbage, so frequent collections only slow it down.
    gc.set_threshold(200_000)
    for stream in sys.stdout, sys.stderr:
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    atexit.register(gc.freeze)  # so that Python does not collect garbage on its way out
    repro()
