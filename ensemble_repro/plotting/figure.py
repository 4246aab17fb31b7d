"""A result's picture files."""

import io
import logging
import warnings
from collections.abc import Sequence
from typing import Any

from ensemble_repro.plotting.composition import compose
from ensemble_repro.plotting.style import own_style
from ensemble_repro.results.result import Result

OPTIONS: dict[str, Any] = {
    "png": {"pil_kwargs": {"compress_level": 3}},  # a third quicker, and a twentieth larger
    "pdf": {"metadata": {"CreationDate": None}},  # without dates, a rerun changes no byte
    "svg": {"metadata": {"Date": None}},
}

log = logging.getLogger(__name__)


def render(result: Result, formats: Sequence[str]) -> dict[str, bytes]:
    pictures = {}
    with own_style(result.spec), warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph")
        figure = compose(result)
        for kind in formats:
            file = io.BytesIO()
            figure.savefig(file, format=kind, **OPTIONS[kind])
            pictures[kind] = file.getvalue()
    messages = {str(warning.message) for warning in caught}
    glyphs = {message for message in messages if message.startswith("Glyph")}
    if glyphs:
        messages.add("no installed font has all of the characters in its text; try Noto Sans CJK")
    for message in sorted(messages - glyphs):
        log.warning("%s: %s", result.spec.name, message)
    return pictures
