"""A result's picture files, and the matplotlib settings with which they are drawn."""

import io
import logging
import re
import warnings
import zlib
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import matplotlib.style

from ensemble_repro.errors import WARNINGS_LOCK
from ensemble_repro.plotting.composition import compose
from ensemble_repro.plotting.fitting import DOTS_PER_INCH
from ensemble_repro.results.result import Result
from ensemble_repro.spec.labels import installed_fonts
from ensemble_repro.spec.spec import Spec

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
    "pdf.fonttype": 42,  # TrueType
    "ps.fonttype": 42,
    "svg.hashsalt": "repro",  # else element ids are random
}
OPTIONS: dict[str, Any] = {
    "png": {"pil_kwargs": {"compress_level": 3}},  # a third quicker, and a twentieth larger
    "pdf": {"metadata": {"CreationDate": None}},  # without dates, a rerun changes no byte
    "svg": {"metadata": {"Date": None}},
    "eps": {},
}
RASTER_DOTS_PER_INCH = 300  # of a map inside a vector file; journals ask for no less
# matplotlib writes an EPS file's raster as this command, then six hexadecimal digits for each dot.
PLAIN_RASTER = rb"\{\ncurrentfile .*\n\} bind false 3 colorimage\n([0-9a-f\n]+)"
# The PostScript for "draw the raster whose zlib stream follows, in hexadecimal, up to the >".
PACKED_RASTER = b"""{ /Packed currentfile /ASCIIHexDecode filter def
Packed /FlateDecode filter false 3 colorimage Packed flushfile } exec
%b>
"""
NO_FONT = "no installed font has all of the characters in its text; try Noto Sans CJK"

log = logging.getLogger(__name__)


def own_style(spec: Spec) -> AbstractContextManager[None]:
    """Set the same look, whatever the user's own matplotlib settings are."""
    size = spec.figure.text_size
    own: Any = SETTINGS | {
        "font.family": installed_fonts(),
        "font.size": size,
        "lines.markersize": 1.5 + size / 4,
    }
    return matplotlib.style.context(["default", own])


def resolution(spec: Spec, kind: str) -> float:
    """Return the dots an inch of a PNG file, or of the rasters inside a vector file."""
    return spec.figure.dpi or (DOTS_PER_INCH if kind == "png" else RASTER_DOTS_PER_INCH)


def render(result: Result, formats: Sequence[str]) -> dict[str, bytes]:
    """Draw the figure, and return the bytes of its file in each format, such as "png"."""
    pictures = {}
    with WARNINGS_LOCK, own_style(result.spec), warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph")
        figure = compose(result)
        for kind in formats:
            file = io.BytesIO()
            figure.savefig(file, format=kind, dpi=resolution(result.spec, kind), **OPTIONS[kind])
            pictures[kind] = _compact_eps(file.getvalue()) if kind == "eps" else file.getvalue()
    # matplotlib warns of each missing character, where once is enough.
    messages = {re.sub(r"(?s)^Glyph.*", NO_FONT, str(warning.message)) for warning in caught}
    for message in sorted(messages):
        log.warning("%s: %s", result.spec.name, message)
    return pictures


def _compact_eps(eps: bytes) -> bytes:
    """Compress the rasters and leave out the date, for which matplotlib has no options."""
    for raster in re.finditer(PLAIN_RASTER, eps):
        compressed = zlib.compress(bytes.fromhex(raster[1].decode()))
        hex_lines = compressed.hex("\n", bytes_per_sep=64)
        eps = eps.replace(raster[0], PACKED_RASTER % hex_lines.encode())
    return re.sub(rb"%%CreationDate:.*\n", b"", eps, count=1)
