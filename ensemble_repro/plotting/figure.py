"""A result's picture files."""

import io
import logging
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from ensemble_repro.plotting.composition import compose
from ensemble_repro.plotting.style import DOTS_PER_INCH, own_style
from ensemble_repro.plotting.text import measurer
from ensemble_repro.results.result import Result

# Without dates, a rerun changes no byte.
METADATA: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}

log = logging.getLogger(__name__)


def render(result: Result, formats: Sequence[str]) -> dict[str, bytes]:
    with own_style(result.spec), warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph")
        figure = compose(result)
        pictures = {kind: _picture(figure, kind) for kind in formats}
    messages = {str(warning.message) for warning in caught}
    glyphs = {message for message in messages if message.startswith("Glyph")}
    if glyphs:
        messages.add("no installed font has all of the characters in its text; try Noto Sans CJK")
    for message in sorted(messages - glyphs):
        log.warning("%s: %s", result.spec.name, message)
    return pictures


def _picture(figure: Figure, kind: str) -> bytes:
    file, canvas = io.BytesIO(), figure.canvas
    if kind == "png":
        renderer = canvas.get_renderer()  # type: ignore[attr-defined]
        renderer.mathtext_parser = measurer().mathtext_parser  # which has met these labels
        canvas.draw()
        # Without its alpha channel the file is smaller, even when it is packed in half the time.
        image = Image.fromarray(np.asarray(renderer.buffer_rgba())).convert("RGB")
        image.save(file, kind, compress_level=2, dpi=(DOTS_PER_INCH, DOTS_PER_INCH))
    else:
        figure.savefig(file, format=kind, metadata=METADATA[kind])
    return file.getvalue()
