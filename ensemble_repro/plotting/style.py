"""Colours, dashes and fonts."""

from collections.abc import Collection
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
import matplotlib.style

from ensemble_repro.spec.labels import FONT, installed_fonts
from ensemble_repro.spec.spec import Spec

# Six of Okabe and Ito's colours and one of Tol's, which stay distinct under colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#882255")
DASHES = ("-", "--", "-.", (0, (9, 2)))
DOTS_PER_INCH = 200

SETTINGS = {
    "mathtext.fontset": "stix",
    "text.hinting": "none",  # so that text is as wide in the PDF as in the PNG
    "axes.linewidth": 0.7,
    "axes.titlepad": 4,
    "axes.titley": 1.0,  # else every panel is measured again to place a title
    "legend.frameon": False,
    "legend.framealpha": 1,
    "legend.borderpad": 0.2,
    "legend.borderaxespad": 0.4,
    "legend.handlelength": 2.2,
    "legend.handletextpad": 0.6,
    "legend.columnspacing": 1.3,
    "legend.labelspacing": 0.4,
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


def own_style(spec: Spec) -> AbstractContextManager[None]:
    """Set the same look, whatever the user's own matplotlib settings are."""
    size = spec.figure.text_size
    is_plain = repr(spec).isascii()  # so none of its text can need a further font
    own: Any = SETTINGS | {
        "font.family": [FONT] if is_plain else installed_fonts(),
        "font.size": size,
        "lines.markersize": 1.5 + size / 4,
    }
    return matplotlib.style.context(["default", own])


def colours(count: int) -> list[Any]:
    if count <= len(PALETTE):
        return list(PALETTE[:count])
    return [matplotlib.colormaps["viridis"](0.9 * index / (count - 1)) for index in range(count)]


def neutral() -> Any:
    return matplotlib.rcParams["text.color"]


def dashes(index: int, taken: Collection[str]) -> Any:
    """Return a usual pattern that is not taken or, after those, a dash with more and more dots."""
    free = [each for each in DASHES if each not in taken]
    if index < len(free):
        return free[index]
    dash, dot = (5, 1.2), (1, 1.2)  # each a length of ink, and the gap after it
    dots = index - len(free) + 2
    return 0, dash + dot * dots
