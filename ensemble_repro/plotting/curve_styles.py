"""The colour, dashes and markers of each curve.

A panel may show several observables, such as R and q. Their "ranks" are 0, 1 and so on, and each
rank has its own dashes and markers. The user's own data points are drawn as crosses.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import cycle
from typing import Any, NamedTuple

from matplotlib import colormaps, rcParams
from matplotlib.colors import same_color, to_hex

from ensemble_repro.plotting import wording
from ensemble_repro.spec.appearance import LINES, MARKERS
from ensemble_repro.spec.points.sweeps import curves_of
from ensemble_repro.spec.spec import Curve, Spec

Palette = Callable[[int], list[Any]]  # gives so many colours
Groups = dict[str, list[int]]  # each label, with the numbers of the curves that it stands for
# Six of Okabe and Ito's colours and one of Tol's, which stay distinct under colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#882255")
DASHES = ("-", "--", "-.", (0, (9, 2)))
CROSSES = "x+1234"
FILLS = ("full", "left", "right", "top", "bottom")


class Pen(NamedTuple):
    """How a curve is drawn. The defaults suit what belongs to no curve in particular."""

    colour: Any
    shape: str = "circle"
    line_number: int = 0  # curves of one colour have different ones, and so different dashes
    cross_number: int = 0  # likewise, for the crosses of the user's data
    chosen_line: str | None = None  # the user's, which holds for rank 0


class CurveStyles:
    """A pen for each curve.

    If several parameters vary, the one with the most values sets the colour, and the others the
    dashes. `by_colour` and `by_line` then map labels such as "K = 2" to lists of curve numbers.
    """

    def __init__(self, spec: Spec, rank_count: int, palette: Palette) -> None:
        curves, black = curves_of(spec), rcParams["text.color"]
        self.labels = wording.curve_labels(spec, curves)
        self.by_colour, self.by_line = _colour_and_line_groups(spec, curves)
        self.pens = self._group_pens(palette) if self.by_line else _own_pens(curves, palette)
        self.line_count = 1 + max(pen.line_number for pen in self.pens.values())
        # Dashes that the user has chosen for one curve are given to nothing else.
        self.taken_dashes = {LINES[curve.look.line] for curve in curves if curve.look.line} - {"-"}
        # The pen for what all curves share is black, or grey if black already has a meaning.
        is_black_taken = any(same_color(pen.colour, black) for pen in self.pens.values())
        self.neutral = Pen("#909090" if is_black_taken or self.by_line else black)
        # Data that lie on no curve count as one more curve, with the first unused cross.
        self.no_curve = len(curves)
        self.pens[self.no_curve] = Pen(black, cross_number=rank_count * self.line_count)

    def _group_pens(self, palette: Palette) -> dict[int, Pen]:
        """Give each curve its colour group's colour, and its line group's dashes and markers."""
        pens, colours = {}, palette(len(self.by_colour))
        for colour, curves in zip(colours, self.by_colour.values(), strict=True):
            # A colour has one curve of each line group, in their order.
            for number, (curve, shape) in enumerate(zip(curves, cycle(MARKERS))):
                pens[curve] = Pen(colour, shape, line_number=number, cross_number=number)
        return pens

    def look(self, source: str, pen: Pen, rank: int) -> dict[str, Any]:
        """Return matplotlib's options for a line of theory, a data cross or a simulated marker."""
        if source == "theory":
            return {"color": pen.colour, "linestyle": self._dashes(pen, rank)}
        look, size = {"color": pen.colour, "linestyle": ""}, rcParams["lines.markersize"]
        if source == "data":
            number = rank * self.line_count + pen.cross_number  # each rank has its own block
            return look | {"marker": CROSSES[number % len(CROSSES)], "markersize": 1.4 * size}
        look |= {"marker": MARKERS[pen.shape], "markerfacecolor": pen.colour}
        if rank > 0:  # smaller, and open or half open
            look |= {"markerfacecolor": rcParams["axes.facecolor"], "markersize": 0.75 * size}
            look |= {"fillstyle": FILLS[(rank - 1) % len(FILLS)], "markerfacecoloralt": pen.colour}
        return look

    def _dashes(self, pen: Pen, rank: int) -> Any:
        """Return the user's line style, or one of DASHES, or after those a dash with dots."""
        if pen.chosen_line and rank == 0:
            return LINES[pen.chosen_line]
        number = rank * self.line_count + pen.line_number  # each rank has its own block of them
        free = [each for each in DASHES if each not in self.taken_dashes]
        dash, dot = (5, 1.2), (1, 1.2)  # each a length of ink, and the gap after it
        return free[number] if number < len(free) else (0, dash + dot * (number - len(free) + 2))


def own_colours(count: int) -> list[Any]:
    if count <= len(PALETTE):
        return list(PALETTE[:count])
    return [colormaps["viridis"](0.9 * index / (count - 1)) for index in range(count)]


def _own_pens(curves: Sequence[Curve], palette: Palette) -> dict[int, Pen]:
    """Give each curve the colour and marker that the user chose, or else the next free ones."""
    looks = [curve.look for curve in curves]
    free_colours = iter(palette(len([look for look in looks if not look.color])))
    colours = [look.color or next(free_colours) for look in looks]
    chosen_shapes = {look.marker for look in looks}
    free_shapes = cycle([shape for shape in MARKERS if shape not in chosen_shapes] or MARKERS)
    # A colour's first line is solid, so curves set to "solid" go first, then those with no setting.
    priority = [{"solid": 0, None: 1}.get(look.line, 2) for look in looks]
    pens, lines_so_far = {}, Counter[str]()  # of each colour
    for curve in sorted(range(len(looks)), key=lambda each: priority[each]):
        look, code = looks[curve], to_hex(colours[curve])
        shape = look.marker or next(free_shapes)
        pens[curve] = Pen(colours[curve], shape, lines_so_far[code], chosen_line=look.line)
        lines_so_far[code] += 1
    return pens


def _colour_and_line_groups(spec: Spec, curves: Sequence[Curve]) -> tuple[Groups, Groups]:
    """If several parameters vary, group the curves by the one with most values, and by the rest."""
    counts = {name: len({curve.settings[name] for curve in curves}) for name in spec.crossed}
    varying = [name for name in counts if counts[name] > 1]
    if len(varying) < 2:
        return {}, {}
    coloured = max(varying, key=lambda name: counts[name])
    others = [name for name in counts if name != coloured]
    return _grouped(spec, curves, [coloured]), _grouped(spec, curves, others)


def _grouped(spec: Spec, curves: Sequence[Curve], names: Sequence[str]) -> Groups:
    """Group the curves by their values of these names, as in {"K = 1": [0, 2], "K = 2": [1, 3]}."""
    settings = [{name: curve.settings[name] for name in names} for curve in curves]
    groups: Groups = {}
    for curve, label in enumerate(wording.setting_labels(spec, settings)):
        groups.setdefault(label, []).append(curve)
    return groups
