"""Drawing figures side by side, while the simulation goes on."""

from collections.abc import Sequence
from concurrent.futures import Future

from ensemble_repro.execution.session import current_session
from ensemble_repro.results.result import Result

MOST_ROWS_SENT = 50_000  # a larger table takes longer to send to a worker than to draw


def expect_figures(count: int) -> None:
    """Let workers load matplotlib meanwhile, if there will be more than one figure."""
    if count > 1:
        modules = "ensemble_repro.plotting.picture_files", "matplotlib.backends.backend_pdf"
        current_session().pool.start_workers(__name__, *modules)


def draw_soon(result: Result, formats: Sequence[str]) -> Future[dict[str, bytes]]:
    """Begin to draw a result in each format. A large one is drawn here and now."""
    pool = current_session().pool
    if len(result.table["value"]) <= MOST_ROWS_SENT:
        return pool.submit(_render, result, formats)
    drawn: Future[dict[str, bytes]] = Future()
    drawn.set_result(pool.call_here(_render, result, formats))
    return drawn


def _render(result: Result, formats: Sequence[str]) -> dict[str, bytes]:
    from ensemble_repro.plotting.picture_files import render

    return render(result, formats)
