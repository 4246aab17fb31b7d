"""Colours, markers, fonts and labels."""

import math
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.typing import ColorType

from ensemble_repro.results.result import cell
from ensemble_repro.spec.labels import mathtext
from ensemble_repro.spec.layout import axis_options
from ensemble_repro.spec.points import Curve
from ensemble_repro.spec.spec import Spec

# Okabe and Ito's palette, which stays distinct under colour blindness, less its faint yellow.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
MARKERS = "os^Dv<>ph*"
DASHES = ("-", "--", "-.", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 2)))
LIMIT_DASHES = ":"
NEUTRAL = "#222222"

# For titles in scripts that the bundled fonts lack, where the machine has one of these.
WIDER_FONTS = ("DejaVu Sans", "Noto Sans CJK JP", "Hiragino Sans", "Yu Gothic", "Microsoft YaHei")

SETTINGS: Any = {
    "font.family": "STIXGeneral",
    "mathtext.fontset": "stix",
    "font.size": 10,
    "axes.labelsize": 12,
    "axes.formatter.limits": (-3, 4),  # longer tick labels would not fit the margin
    "axes.linewidth": 0.7,
    "lines.linewidth": 1.2,
    "xtick.direction": "in",
    "ytick.direction": "in",
    "xtick.top": True,
    "ytick.right": True,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "svg.hashsalt": "repro",  # else element ids are random
}


def title_fonts() -> list[str]:
    installed = set(font_manager.get_font_names())
    return [SETTINGS["font.family"], *(name for name in WIDER_FONTS if name in installed)]


def colour(index: int, count: int) -> ColorType:
    if count <= len(PALETTE):
        return PALETTE[index]
    return matplotlib.colormaps["viridis"](0.9 * index / (count - 1))


def symbol(spec: Spec, name: str) -> str:
    """Mathtext with its dollar signs, or the plain name of a parameter that has no symbol."""
    if label := axis_options(spec, name).symbol:
        return mathtext(label)
    return f"${spec.symbol(name)}$" if spec.symbol(name) else name


def value_label(value: Any) -> str:
    if isinstance(value, int | float):
        return "∞" if value == math.inf else f"{value:.7g}".replace("-", "−", value < 0)
    return cell(value).strip("{}").replace(":", "")


def equation(spec: Spec, name: str, value: str) -> str:
    return f"{symbol(spec, name)}{' =' if spec.symbol(name) else ':'} {value}"


def curve_label(spec: Spec, curve: Curve) -> str:
    equations = (equation(spec, name, value_label(each)) for name, each in curve.settings.items())
    return curve.label or ", ".join(equations)
