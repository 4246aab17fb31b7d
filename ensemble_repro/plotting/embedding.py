"""A result on the caller's own axes. matplotlib loads only when something is drawn."""

from typing import TYPE_CHECKING

from ensemble_repro.kinds.typed import Word
from ensemble_repro.results.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw(result: Result, axes: "Axes", observable: str | None = None, legend: bool = True) -> None:
    """Draw one of the result's observables, or else its first panel, onto your own Axes."""
    from ensemble_repro.plotting.figure import painter

    paint, spec = painter(result), result.spec
    paint.draw(axes, [Word(spec.observables).read(observable)] if observable else spec.panels[0])
    if legend and (entries := paint.legend()):
        axes.legend(handles=entries)
