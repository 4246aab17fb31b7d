"""Wrapping labels and spacing ticks to fit. Lengths are in points, and `size` is the font size."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

import numpy as np
from matplotlib import rcParams, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.plotting.latex import for_typesetter
from ensemble_repro.plotting.mathematics import scientific
from ensemble_repro.plotting.panels import Scale
from ensemble_repro.spec.labels import FORMULA

DOTS_PER_INCH, POINTS_PER_INCH = 200, 72
MOST_TICKS = 9
BETWEEN_LABELS = 0.8  # in font sizes
TICK_DIGITS = 13  # fewer than rounding errors reach
# What a line may end with, the best first.
LINE_ENDS = (
    "; ",
    r"(?<![=:])(?<! or) (?!= |or )",  # a space, unless it is within such as "t = 10 or 20"
    " ",
    rf"{FORMULA}|\\\$|.",  # a formula, or any character
)
_FIGURE = Figure(dpi=DOTS_PER_INCH)
_RENDERER = RendererAgg(1, 1, DOTS_PER_INCH)  # type: ignore[no-untyped-call]


def set_size(figure: Figure, width: float, height: float) -> None:
    """Size a figure, and give it the shared formula parser, whose cache speeds up measuring."""
    figure.set_size_inches(width / POINTS_PER_INCH, height / POINTS_PER_INCH)
    renderer = FigureCanvasAgg(figure).get_renderer()  # type: ignore[no-untyped-call]
    renderer.mathtext_parser = _RENDERER.mathtext_parser


def size_of(artist: Artist) -> tuple[float, float]:
    """Return the width and the height of a text, a legend or a panel."""
    box, points_per_dot = artist.get_window_extent(_RENDERER), POINTS_PER_INCH / DOTS_PER_INCH
    return box.width * points_per_dot, box.height * points_per_dot


def text_width(text: str, size: float) -> float:
    return size_of(Text(text=text, fontsize=size, figure=_FIGURE))[0]


def fit_label(label: Text, text: str, size: float, room: float) -> None:
    """Give a label this text in lines that fit the room, and shrink it if a formula is wider."""
    lines = []  # matplotlib wraps text only at the figure's edge, and would break a formula
    for rest in text.splitlines():
        while rest:
            lines.append(_first_line(rest, size, room))
            rest = rest.removeprefix(lines[-1]).lstrip()
    wrapped = "\n".join(lines)
    if (width := text_width(wrapped, size)) > room:
        size = max(1, 0.98 * size * room / width)
    label.set(text=wrapped, fontsize=size, linespacing=1.25 if len(lines) > 1 else "normal")


def _first_line(text: str, size: float, room: float) -> str:
    """Return the longest start of the text that fits the room and ends at a good place to break."""
    if text_width(text, size) <= room:
        return text
    for end in LINE_ENDS:  # patterns, the best first: a semicolon, a space, any character
        matches = re.finditer(f"(?P<end>{end})|{FORMULA}", text)  # never break inside a $formula$
        lines = [text[: match.end()].rstrip() for match in matches if match["end"]]
        if fitting := list(takewhile(lambda line: text_width(line, size) <= room, lines)):
            return fitting[-1]
    return lines[0]  # one formula that is too wide


def show_scales(axes: Axes, x: Scale, y: Scale) -> None:
    """Label a caller's axes, and widen their automatic limits to cover the ranges `x` and `y`."""
    if x.log:
        axes.set_xscale("log")
    if y.log:
        axes.set_yscale("log")
    axes.set(xlabel=for_typesetter(x.label), ylabel=for_typesetter(y.label))
    axes.update_datalim([(x.low, y.low), (x.high, y.high)])
    # The scales have their margins already. At a "sticky edge", matplotlib adds none of its own.
    sticky_edges = axes.add_artist(Artist()).sticky_edges
    sticky_edges.x[:], sticky_edges.y[:] = [x.low, x.high], [y.low, y.high]
    for axis, scale in (axes.xaxis, x), (axes.yaxis, y):
        locator = axis.get_major_locator()
        if scale.whole and isinstance(locator, ticker.MaxNLocator):
            locator.set_params(integer=True)
    if x.words:  # the ticks are words, such as the names of learning rules
        size = float(axes.get_xticklabels()[0].get_fontsize())
        _set_words(axes.xaxis, x.words, axes.bbox.width * POINTS_PER_INCH / axes.figure.dpi, size)


def fit_frame(axes: Axes, scales: Sequence[Scale], width: float, height: float) -> None:
    """Choose the ticks and wrap the labels of a panel this large, and of its colour bar."""
    _fit_axis(axes.xaxis, scales[0], width)  # the scales are those of x, y and any colour bar
    _fit_axis(axes.yaxis, scales[1], height)
    for colour_bar in axes.child_axes:  # whose pointed ends may take a tenth of the height
        _fit_axis(colour_bar.yaxis, scales[2], 0.9 * height)


def _fit_axis(axis: Axis, scale: Scale, length: float) -> None:
    """Wrap an axis's label to its length, and take the densest ticks whose labels don't touch."""
    is_horizontal, size = axis is axis.axes.xaxis, rcParams["font.size"]
    fit_label(axis.label, scale.label, size, length)
    axis.set_tick_params(pad=(0.6 if is_horizontal else 0.35) * size)
    if scale.words:
        _set_words(axis, scale.words, length, size)
        return
    for places in _tick_choices(scale):
        labels = _number_labels(places, scale.log)
        widths = np.array([text_width(each, size) if is_horizontal else size for each in labels])
        gaps = np.diff(scale.position(places)) * length - (widths[1:] + widths[:-1]) / 2
        if (gaps >= BETWEEN_LABELS * size).all():
            break
    axis.set_major_locator(ticker.FixedLocator(places.tolist()))
    axis.set_major_formatter(ticker.FixedFormatter(labels))
    axis.set_minor_formatter(ticker.NullFormatter())


def rotated_depth(words: Sequence[str], length: float, size: float) -> float:
    """Return the height of tick words that must be rotated to fit an axis this long, or else 0."""
    widest = max((text_width(word, size) for word in words), default=0)
    return widest if len(words) * (widest + BETWEEN_LABELS * size) > length else 0


def _set_words(axis: Axis, words: Sequence[str], length: float, size: float) -> None:
    """Set words side by side or, if they are crowded, rotated. Of too many, skip some evenly."""
    words = [for_typesetter(word) for word in words]
    step = math.ceil(1.3 * size * len(words) / length)
    axis.set_ticks(range(0, len(words), step), words[::step])
    axis.set_tick_params(labelrotation=90 if rotated_depth(words, length, size) else 0)


def _tick_choices(scale: Scale) -> Iterator[Array]:
    """Yield possible sets of ticks at round numbers, from the densest to the sparsest."""
    locators: list[ticker.Locator] = []
    if scale.log:  # powers of ten, and first also 2 and 5 times each if the powers are few
        powers_of_ten = math.floor(math.log10(scale.high)) - math.ceil(math.log10(scale.low)) + 1
        if powers_of_ten < 3 and scale.high > 8 * scale.low:  # long enough to hold some
            locators.append(ticker.LogLocator(subs=(1, 2, 5), numticks=MOST_TICKS))
        locators += [ticker.LogLocator(numticks=count) for count in range(MOST_TICKS, 1, -1)]
    for gaps in range(MOST_TICKS - 1, 0, -1):  # even steps, which also suit a short log axis
        locators.append(ticker.MaxNLocator(gaps, steps=[1, 2, 5, 10], integer=scale.whole))
    for locator in locators:
        places = np.asarray(locator.tick_values(scale.low, scale.high))
        places = places[scale.holds(places)]
        if scale.whole:
            places = places[places == np.rint(places)]
        if len(places) > 1:
            yield places
    yield places[:1]  # as a last resort, one of the sparsest


def _number_labels(places: Array, log: bool) -> list[str]:
    """Write all the numbers in one notation, with the digits that tell them apart."""
    magnitudes = places if log else [abs(places).max(initial=0)]  # linear: the largest decides
    if any(0 < each < 0.999e-3 or each >= 1e5 for each in magnitudes):  # 0.999 allows for rounding
        return [f"${scientific(each, TICK_DIGITS)}$" for each in places]
    texts = [np.format_float_positional(x, TICK_DIGITS, fractional=False, trim="-") for x in places]
    if not log:  # all get the same decimals, as in 0.0, 0.5, 1.0
        decimals = max((len(text.partition(".")[2]) for text in texts), default=0)
        texts = [f"{each:.{decimals}f}" for each in places]
    return [text.replace("-", "−") for text in texts]
