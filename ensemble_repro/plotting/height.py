"""Refusing a figure's `height` before any work, if the panels would have no room."""

import math

from matplotlib.lines import Line2D

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.columns import cell
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.plotting import style, wording
from ensemble_repro.plotting.curve_styles import CurveStyles
from ensemble_repro.plotting.layout import LEAST_HEIGHT, Contents, arrange, fitting_layout
from ensemble_repro.plotting.scales import Scale, parameter_scale, word_scale
from ensemble_repro.spec.appearance import LONGEST_SIDE, POINTS_IN
from ensemble_repro.spec.labels import as_text, mathtext
from ensemble_repro.spec.spec import Spec
from ensemble_repro.spec.sweeps import axis_values, curves_of

# In font sizes. The excess over the layout's own least is for what only the result will tell.
LEAST_PLANNED_HEIGHT = LEAST_HEIGHT + 1.5
STEP_MM = 5  # a height that is suggested is a multiple of this


def check_height(spec: Spec) -> None:
    """Refuse a height that only smaller text could meet, and name one that will do."""

    def fits(height: object) -> bool:
        options = spec.figure.model_copy(update={"height": height})
        return fitting_layout(contents, options, size, LEAST_PLANNED_HEIGHT) is not None

    given = spec.figure.points_high
    if given is None:
        return
    with style.own_style(spec):
        contents = _expected_contents(spec)
        # The width may already call for smaller text, which is no fault of the height.
        size = arrange(contents, spec.figure.model_copy(update={"height": None})).size
        if fits(spec.figure.height):
            return
        first = math.floor(given / POINTS_IN["mm"] / STEP_MM) + 1
        last = math.floor(LONGEST_SIDE / POINTS_IN["mm"] / STEP_MM)
        taller = (f"{STEP_MM * step}mm" for step in range(first, last + 1))
        enough = next(filter(fits, taller), None)
    mends = ["a smaller font_size", "a greater width", "false for title, conditions or legend"]
    if enough:
        mends.insert(0, f"at least {enough}")
    raise InputError(
        f"{given / POINTS_IN['mm']:.0f} mm leave the panels no room beside text of {size:.3g} "
        f"points; give {', or '.join(mends)}",
        "figure.height",
    )


def _expected_contents(spec: Spec) -> Contents:
    """Return what the figure will hold, as far as the spec tells it."""
    axes = [_parameter_axis(spec, name, values) for name, values in axis_values(spec).items()]
    # The values' range is not known yet, so take one whose ticks have long labels.
    scales = [(*axes, Scale(wording.symbols(spec, panel), 0, 0.01)) for panel in spec.panels]
    entries = [Line2D([], [], label=text) for text in _expected_legend(spec)]
    simulated = {}
    if spec.simulation:
        # Simulated points have some finite value in place of each inf.
        simulated = {name: [1000] for name, value in spec.fixed.items() if value == math.inf}
    return Contents(scales, entries, wording.title(spec), wording.conditions(spec, simulated, {}))


def _parameter_axis(spec: Spec, name: str, values: Array) -> Scale:
    if values.dtype != object:
        return parameter_scale(spec, name, values, 0)
    return word_scale(spec, name, [cell(value) for value in values])


def _expected_legend(spec: Spec) -> list[str]:
    """Return the legend's texts, with all that the result could call for."""
    ranks = max(map(len, spec.panels))
    styles = CurveStyles(spec, curves_of(spec), ranks, style.colours)
    kinds = [label for label in styles.by_line.labels if label]
    if spec.simulation:
        kinds.append("simulation")
    if spec.data_name:
        kinds.append(mathtext(spec.figure.data_label or "") or as_text(spec.data_name))
    has_more_than_lines = spec.simulation or spec.data_name or ranks > 1
    if spec.contour is not None or (has_more_than_lines and not spec.y):
        kinds.append("theory")
    if ranks > 1:
        names = [[each[rank] for each in spec.panels if rank < len(each)] for rank in range(ranks)]
        kinds = [f"{kind}, {wording.symbols(spec, each)}" for kind in kinds for each in names]
    [x_name] = spec.x
    if spec.model.is_simulated_size(x_name) or math.inf in axis_values(spec)[x_name].tolist():
        kinds.append(f"{wording.symbol(spec, x_name)} = ∞")
    return [*filter(None, styles.by_colour.labels), *kinds]
