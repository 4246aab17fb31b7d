"""Colours, dashes, markers and fonts."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import matplotlib.style

from ensemble_repro.spec.labels import FONT, installed_fonts
from ensemble_repro.spec.spec import Spec

# Six of Okabe and Ito's colours and one of Tol's, which stay distinct under colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#882255")
MARKERS = "os^Dv<>ph*"
DATA_MARKERS = "x+1234"
FILLS = ("full", "full", "left", "right", "top", "bottom")
DASHES = ("-", "--", "-.", (0, (9, 2)))
LIMIT_DASHES = ":"
DOTS_PER_INCH = 200

SETTINGS = {
    "mathtext.fontset": "stix",
    "text.hinting": "none",  # so that text is as wide in the PDF as in the PNG
    "axes.linewidth": 0.7,
    "axes.titley": 1.0,  # else every panel is measured again to place a title
    "lines.linewidth": 1.2,
    "lines.markeredgewidth": 0.8,
    "xtick.direction": "in",
    "ytick.direction": "in",
    "xtick.top": True,
    "ytick.right": True,
    "ytick.alignment": "center",
    "pdf.fonttype": 42,
    "ps.fonttype": 42,  # else the PDF embeds each font twice, once for Latin and once for the rest
    "svg.hashsalt": "repro",  # else element ids are random
}


@contextmanager
def own_style(spec: Spec) -> Iterator[None]:
    """The same look whatever the user's own matplotlib settings are."""
    size, is_plain = spec.figure.text_size, repr(spec).isascii()
    own: Any = SETTINGS | {
        "font.family": [FONT] if is_plain else installed_fonts(),
        "font.size": size,
        "lines.markersize": 1.5 + size / 4,
    }
    with matplotlib.style.context(["default", own]):
        yield


def colours(count: int) -> list[Any]:
    if count <= len(PALETTE):
        return list(PALETTE[:count])
    return [matplotlib.colormaps["viridis"](0.9 * index / (count - 1)) for index in range(count)]


def neutral() -> Any:
    return matplotlib.rcParams["text.color"]


def dashes(index: int) -> Any:
    """After the usual patterns, a dash with more and more dots."""
    if index < len(DASHES):
        return DASHES[index]
    return 0, (5, 1.2, *(1, 1.2) * (index - len(DASHES) + 2))


def marker(source: str, shape: int, rank: int, colour: Any) -> dict[str, Any]:
    """`rank` is the observable's place in its panel. Past the first, markers are not filled."""
    size, paper = matplotlib.rcParams["lines.markersize"], matplotlib.rcParams["axes.facecolor"]
    if source == "data":
        sign = DATA_MARKERS[shape % len(DATA_MARKERS)]
        return {"marker": sign, "color": colour, "markersize": 1.4 * size}
    return {
        "marker": MARKERS[shape % len(MARKERS)],
        "color": colour,
        "markersize": 0.75 * size if rank else size,
        "fillstyle": FILLS[rank % len(FILLS)],
        "markerfacecolor": paper if rank else colour,
        "markerfacecoloralt": colour,
    }
