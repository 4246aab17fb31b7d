"""The yardsticks: the papers' algorithm, and an exact mean, as anyone would first write them."""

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


def seconds_a_step_of_the_mean(steps: int = 20_000, N: int = 1000, eta: float = 0.5) -> float:
    """Time the recursion for the exact mean of `regression`, under a linear decay."""
    variances = 1 / np.arange(1, N + 1)
    variances /= variances.mean()
    w, noise = np.full(N, 2.0), 0.4
    start = time.perf_counter()
    for step in range(steps):
        rate = eta * (1 - step / steps)
        h = rate / N * variances
        w = w * (1 - 2 * h + 2 * h * h) + h * (rate * (variances @ w / N + noise))
    return (time.perf_counter() - start) / steps
