"""The floors of valleys, against a look at every place."""

import numpy as np
import pytest

from ensemble_repro.tuning.valleys import valley_floors

STEP = 81
SHAPES = {
    "smooth": lambda x: 1 + np.exp(-x / 90) + x / 90,
    "a corner": lambda x: 1 + np.maximum(x, -5 * x) / 100,
    "beside a wall": lambda x: np.where(x > 9, np.inf, 1 + (x / 100) ** 2),
    "a flat floor": lambda x: 1 + (x / 50) ** 6,
}


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
@pytest.mark.parametrize("roughness", [0, 1e-3])
@np.errstate(all="ignore")
def test_it_finds_the_least_place(shape, roughness):
    rng = np.random.default_rng(0)
    floors = rng.uniform(-STEP, STEP, 300)
    scanned = shape(STEP * np.arange(-2, 3) - floors[:, None])
    scanned *= 1 + roughness * rng.uniform(-1, 1, scanned.shape)
    is_valley = scanned.argmin(axis=1) == 2
    floors, scanned, asked = floors[is_valley], scanned[is_valley], []

    def value_at(valleys, offsets):
        asked.extend(valleys)
        return shape(offsets - floors[valleys])

    is_rough = np.full(scanned.shape, roughness > 0)
    offsets, _, (_, least, _) = valley_floors(scanned, is_rough, STEP, value_at)
    every = shape(np.arange(-STEP, STEP + 1) - floors[:, None])
    assert least.tolist() == every.min(axis=1).tolist()
    assert abs(offsets - floors).max() < (0.01 if shape is SHAPES["smooth"] else 1)
    assert len(asked) / len(floors) < (7 if shape is SHAPES["smooth"] else 25)
