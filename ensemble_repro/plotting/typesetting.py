"""Mathematics that is parsed once, and not again for each picture and format."""

from functools import lru_cache
from typing import Any

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.mathtext import MathTextParser

from ensemble_repro.plotting.style import DOTS_PER_INCH


class _Typesetter:
    """Stands in for a renderer's own parser. Without hinting, a layout scales with the dots."""

    def parse(self, text: str, dpi: float, font: FontProperties, **_: Any) -> Any:
        return typeset(text, dpi, font.copy())


@lru_cache(2048)
def typeset(text: str, dpi: float, font: FontProperties) -> Any:
    if dpi == DOTS_PER_INCH:
        return MathTextParser("path").parse(text, DOTS_PER_INCH, font)
    fine, scale = typeset(text, DOTS_PER_INCH, font), dpi / DOTS_PER_INCH
    return fine._replace(
        **{name: scale * getattr(fine, name) for name in ("width", "height", "depth")},
        glyphs=[(*glyph, scale * x, scale * y) for *glyph, x, y in fine.glyphs],
        rects=[tuple(scale * each for each in rectangle) for rectangle in fine.rects],
    )


def share_typesetting(renderer: Any) -> None:
    # The renderers of PDF and SVG keep their parser in a helper.
    for holder in renderer, getattr(renderer, "_text2path", renderer):
        holder.mathtext_parser = _Typesetter()


class TypesetFigure(Figure):
    def draw(self, renderer: Any) -> None:
        share_typesetting(renderer)
        super().draw(renderer)
