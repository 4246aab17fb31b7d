"""Which curves share a colour, and which a line and a marker."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ensemble_repro.plotting import wording
from ensemble_repro.spec.labels import mathtext
from ensemble_repro.spec.spec import Curve, Spec


class Family(NamedTuple):
    of_curve: list[int]
    labels: list[str]


def curve_labels(spec: Spec, curves: Sequence[Curve]) -> list[str]:
    made = wording.setting_labels(spec, [curve.settings for curve in curves])
    nameless = "defaults" if len(curves) > 1 else ""
    return [
        mathtext(curve.label) if curve.label else label or nameless
        for curve, label in zip(curves, made, strict=True)
    ]


def hues_and_strokes(spec: Spec, curves: Sequence[Curve]) -> tuple[Family, Family]:
    """In a product, the name with the most values sets the colour, and the others the stroke."""
    names = spec.crossed
    counts = {name: len({curve.settings[name] for curve in curves}) for name in names}
    if math.prod(counts.values()) == max(counts.values(), default=1):
        apart = Family(list(range(len(curves))), curve_labels(spec, curves))
        return apart, Family([0] * len(curves), [""])
    coloured = max(counts, key=counts.__getitem__)
    others = [name for name in counts if name != coloured]
    return _family(spec, curves, [coloured]), _family(spec, curves, others)


def _family(spec: Spec, curves: Sequence[Curve], names: Sequence[str]) -> Family:
    settings = [{name: curve.settings[name] for name in names} for curve in curves]
    distinct = [each for index, each in enumerate(settings) if settings.index(each) == index]
    return Family([*map(distinct.index, settings)], wording.setting_labels(spec, distinct))
