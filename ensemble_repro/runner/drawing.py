"""Drawing figures side by side, on the cores of this machine."""

from collections.abc import Callable, Sequence
from functools import partial

from ensemble_repro.execution.session import current_session
from ensemble_repro.results.result import Result

MOST_ROWS_SENT = 50_000  # a larger table takes longer to send to a worker than to draw


def expect_figures(count: int) -> None:
    """Let workers load matplotlib meanwhile, if there will be more than one figure."""
    if count > 1:
        modules = "ensemble_repro.plotting.picture_files", "matplotlib.backends.backend_pdf"
        current_session().pool.start_workers(__name__, *modules)


def draw_soon(result: Result, formats: Sequence[str]) -> Callable[[], dict[str, bytes]]:
    """Begin to draw a result. Return a function that finishes, and gives each format's bytes."""
    if len(result.table["value"]) > MOST_ROWS_SENT:
        return partial(render, result, formats)  # too large to send, so it is drawn here, later
    return current_session().pool.submit(render, result, formats).result


def render(result: Result, formats: Sequence[str]) -> dict[str, bytes]:
    """Draw a result in each format. matplotlib is slow to load, so that is left until now."""
    from ensemble_repro.plotting import picture_files

    return picture_files.render(result, formats)
