"""A result's picture files."""

import io
import logging
import re
import warnings
import zlib
from collections.abc import Sequence
from typing import Any

from ensemble_repro.errors import WARNINGS_LOCK
from ensemble_repro.plotting.composition import compose
from ensemble_repro.plotting.style import DOTS_PER_INCH, own_style
from ensemble_repro.results.result import Result
from ensemble_repro.spec.spec import Spec

OPTIONS: dict[str, Any] = {
    "png": {"pil_kwargs": {"compress_level": 3}},  # a third quicker, and a twentieth larger
    "pdf": {"metadata": {"CreationDate": None}},  # without dates, a rerun changes no byte
    "svg": {"metadata": {"Date": None}},
    "eps": {},
}
RASTER_DOTS_PER_INCH = 300  # of a map inside a vector file; journals ask for no less
# matplotlib writes an EPS file's rasters uncompressed, at six bytes a dot.
PLAIN_RASTER = rb"\{\ncurrentfile .*\n\} bind false 3 colorimage\n([0-9a-f\n]+)"
PACKED_RASTER = b"""{ /Packed currentfile /ASCIIHexDecode filter def
Packed /FlateDecode filter false 3 colorimage Packed flushfile } exec
%b>
"""
NO_FONT = "no installed font has all of the characters in its text; try Noto Sans CJK"

log = logging.getLogger(__name__)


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
            pictures[kind] = file.getvalue()
    if "eps" in pictures:
        pictures["eps"] = _compact_eps(pictures["eps"])
    # matplotlib warns of each missing character, where once is enough.
    messages = {re.sub(r"(?s)^Glyph.*", NO_FONT, str(warning.message)) for warning in caught}
    for message in sorted(messages):
        log.warning("%s: %s", result.spec.name, message)
    return pictures


def _compact_eps(eps: bytes) -> bytes:
    """Compress the rasters and leave out the date, for which matplotlib has no options."""

    def packed(raster: re.Match[bytes]) -> bytes:
        dots = bytes.fromhex(raster[1].decode())
        return PACKED_RASTER % zlib.compress(dots).hex("\n", -64).encode()

    return re.sub(PLAIN_RASTER, packed, re.sub(rb"%%CreationDate:.*\n", b"", eps, count=1))
