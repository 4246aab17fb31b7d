"""The few sentences that explain each of the papers' figures."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml

from ensemble_repro.spec.load import find
from ensemble_repro.spec.spec import Spec

# A caption speaks of the theory's curves, which these keys of a spec leave as they are.
HARMLESS_KEYS = ("title", "axes", "figure", "simulation", "data", "data_columns")


@cache
def captions() -> dict[str, str]:
    """Return the captions by the names of the bundled specs."""
    return dict(yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes()))


def caption_of(spec: Spec) -> str:
    """Return the caption of the paper's figure whose curves the spec has, or nothing."""
    curves = _curves_in(spec)
    return next((text for its_curves, text in _captioned() if its_curves == curves), "")


@cache
def _captioned() -> list[tuple[dict[str, Any], str]]:
    return [(_curves_in(spec), captions()[spec.name]) for spec in find(list(captions()))]


def _curves_in(spec: Spec) -> dict[str, Any]:
    """Return the parts of a spec that decide its theory's curves."""
    return {key: value for key, value in spec.document().items() if key not in HARMLESS_KEYS}
