"""The yardstick: the papers' algorithm as anyone would first write it."""

import time

import numpy as np


def seconds_a_step(steps: int = 10_000, N: int = 2000, eta: float = 1, noise: float = 0.2) -> float:
    rng = np.random.default_rng(0)
    B, J = rng.standard_normal(N), rng.standard_normal(N)
    scale, deviation = N**-0.5, noise**0.5
    start = time.perf_counter()
    for _ in range(steps):
        x = scale * rng.standard_normal(N)
        teacher = B @ x + deviation * rng.standard_normal()
        student = J @ x + deviation * rng.standard_normal()
        J += eta * (teacher - student) * x
    return (time.perf_counter() - start) / steps
