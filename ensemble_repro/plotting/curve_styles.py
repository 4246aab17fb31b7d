"""The colour, dashes and marker of each curve."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from matplotlib import rcParams
from matplotlib.colors import same_color

from ensemble_repro.plotting import style, wording
from ensemble_repro.spec.appearance import LINES, MARKERS, CurveLook
from ensemble_repro.spec.labels import mathtext
from ensemble_repro.spec.spec import Curve, Spec

Palette = Callable[[int], list[Any]]
CROSSES = "x+1234"
FILLS = ("full", "left", "right", "top", "bottom")
SPARSE_DOTS = 0, (1, 4)


class CurveGroups(NamedTuple):
    """Curves sorted into groups, each with its words in the legend."""

    of_curve: list[int]
    labels: list[str]

    def members(self, group: int) -> list[int]:
        return [curve for curve, its_group in enumerate(self.of_curve) if its_group == group]


class CurveStyles:
    """Each curve is in a group of one colour, and in a group of one line and marker.

    Where `curves` crosses several names, the one with the most values sets the colour, and the
    others the line. Otherwise each curve has a colour of its own, and there is one line group.
    A colour group of None means black. A rank is an observable's place in its panel.
    """

    def __init__(self, spec: Spec, curves: Sequence[Curve], ranks: int, palette: Palette) -> None:
        self.ranks, self.labels = ranks, _curve_labels(spec, curves)
        counts = {name: len({curve.settings[name] for curve in curves}) for name in spec.crossed}
        self.is_crossed = len([name for name in counts if counts[name] > 1]) > 1
        if self.is_crossed:
            coloured = max(counts, key=counts.__getitem__)
            self.by_colour = _grouped(spec, curves, [coloured])
            self.by_line = _grouped(spec, curves, [name for name in counts if name != coloured])
        else:
            self.by_colour = CurveGroups(list(range(len(curves))), self.labels)
            self.by_line = CurveGroups([0] * len(curves), [""])
        count = len(self.by_colour.labels)
        self._looks = [CurveLook()] * count if self.is_crossed else [each.look for each in curves]
        automatic = iter(palette(sum(1 for look in self._looks if not look.color)))
        self._colours = [look.color or next(automatic) for look in self._looks]
        # What the user has chosen for one curve is given to nothing else, but for a solid line.
        self._taken_dashes = {LINES[look.line] for look in self._looks if look.line} - {"-"}
        taken = {look.marker for look in self._looks}
        self._shapes = [name for name in MARKERS if name not in taken] or list(MARKERS)

    def groups_of(self, curve: int) -> tuple[int | None, int]:
        """Return a curve's colour group and line group. Data on no curve get a spare line group."""
        if curve == len(self.labels):
            return None, self.ranks * len(self.by_line.labels)
        return self.by_colour.of_curve[curve], self.by_line.of_curve[curve]

    def colour(self, colour_group: int | None) -> Any:
        return style.neutral() if colour_group is None else self._colours[colour_group]

    def line(self, colour_group: int | None, line_group: int, rank: int) -> dict[str, Any]:
        colour, chosen = self.colour(colour_group), self._look(colour_group).line
        if chosen and rank == 0:
            return {"color": colour, "linestyle": LINES[chosen]}
        repeats = 0 if colour_group is None else self._earlier_of_same_colour(colour_group, rank)
        # Number the combinations of these three, so that each gets dashes of its own.
        index = (repeats * self.ranks + rank) * len(self.by_line.labels) + line_group
        return {"color": colour, "linestyle": style.dashes(index, self._taken_dashes)}

    def _look(self, colour_group: int | None) -> CurveLook:
        return CurveLook() if colour_group is None else self._looks[colour_group]

    def _earlier_of_same_colour(self, group: int, rank: int) -> int:
        """Count the groups of this colour that take dashes before it, so that its own differ."""
        alike = [
            (other, look.line)
            for other, look in enumerate(self._looks)
            if same_color(self._colours[other], self._colours[group])
        ]
        if rank > 0:  # a user's choice of line holds only for rank 0, where "solid" comes first
            return sum(1 for other, _ in alike if other < group)
        return sum(1 for other, line in alike if line == "solid" or (other < group and not line))

    def limit(self, colour_group: int | None) -> dict[str, Any]:
        """Return the style of the level line that stands for x = ∞."""
        dots = SPARSE_DOTS if ":" in self._taken_dashes else ":"
        return {"color": self.colour(colour_group), "linestyle": dots}

    def marker(
        self, source: str, colour_group: int | None, line_group: int, rank: int
    ) -> dict[str, Any]:
        """Return a marker's style: a cross for data; for simulation, filled only at rank 0."""
        colour, size = self.colour(colour_group), rcParams["lines.markersize"]
        if source == "data":
            cross = CROSSES[(rank * len(self.by_line.labels) + line_group) % len(CROSSES)]
            return {"marker": cross, "color": colour, "markersize": 1.4 * size}
        index = line_group if self.is_crossed else (colour_group or 0)
        shape = self._look(colour_group).marker or self._shapes[index % len(self._shapes)]
        look = {"marker": MARKERS[shape], "color": colour}
        if rank == 0:
            return look | {"markerfacecolor": colour}
        return look | {
            "markersize": 0.75 * size,
            "fillstyle": FILLS[(rank - 1) % len(FILLS)],
            "markerfacecolor": rcParams["axes.facecolor"],
            "markerfacecoloralt": colour,
        }


def _curve_labels(spec: Spec, curves: Sequence[Curve]) -> list[str]:
    """Give each curve the user's label, or else one made of its settings, such as "K = 2"."""
    made = wording.setting_labels(spec, [curve.settings for curve in curves])
    nameless = "defaults" if len(curves) > 1 else ""
    pairs = zip(curves, made, strict=True)
    return [mathtext(curve.label) if curve.label else label or nameless for curve, label in pairs]


def _grouped(spec: Spec, curves: Sequence[Curve], names: Sequence[str]) -> CurveGroups:
    """Group the curves by their values of these names."""
    settings = [{name: curve.settings[name] for name in names} for curve in curves]
    distinct = [each for index, each in enumerate(settings) if settings.index(each) == index]
    return CurveGroups([*map(distinct.index, settings)], wording.setting_labels(spec, distinct))
