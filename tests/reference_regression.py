"""The model `regression` as it is defined, in plain NumPy. It shares no code with the library."""

from dataclasses import dataclass, field

import numpy as np


@dataclass
class Regression:
    N: int
    eta: float
    spectrum: float | list = 0.0
    teacher_spectrum: float | list = 0.0
    batch: int = 1
    momentum: float = 0.0
    sigma_B2: float = 0.0
    sigma_J2: float = 0.0
    weight_decay: float = 0.0
    l_0: float = 1.0
    R_0: float = 0.0
    factor: object = field(default=lambda t: 1.0, repr=False)

    def parameters(self):
        return {name: value for name, value in vars(self).items() if name != "factor"}

    def variances_and_teacher(self):
        variances, squares = (
            np.array(each, float) if isinstance(each, list) else np.arange(1.0, self.N + 1) ** -each
            for each in (self.spectrum, self.teacher_spectrum)
        )
        variances /= variances.mean()
        return variances, np.sqrt(squares / (variances * squares).mean())

    def rate(self, step):
        return self.eta * self.factor(step * self.batch / self.N)


def literal_errors(setup, steps, weights, runs, seed=0):
    """Each run's ε_g, for brothers at these steps whose outputs are combined."""
    rng, N = np.random.default_rng(seed), setup.N
    variances, B = setup.variances_and_teacher()
    J = setup.l_0 * (setup.R_0 * B + np.sqrt(1 - setup.R_0**2) * rng.standard_normal((runs, N)))
    history, p = [J], 0.0
    for step in range(max(steps)):
        x = rng.standard_normal((setup.batch, runs, N)) * np.sqrt(variances / N)
        v = x @ B + np.sqrt(setup.sigma_B2) * rng.standard_normal((setup.batch, runs))
        u = (x * J).sum(axis=2) + np.sqrt(setup.sigma_J2) * rng.standard_normal(v.shape)
        g = ((v - u)[..., None] * x).mean(axis=0) - setup.weight_decay * J / N
        p = setup.momentum * p + g
        J = J + setup.rate(step) * p
        history.append(J)
    V = sum(weight * history[step] for step, weight in zip(steps, weights, strict=True))
    noise = setup.sigma_B2 + np.square(weights).sum() * setup.sigma_J2
    return ((variances * (V - B) ** 2).mean(axis=1) + noise) / 2


def mean_error(setup, steps, weights):
    """The mean of that, from the 2N × 2N covariances of (J, p) at every pair of the steps."""
    variances, B = setup.variances_and_teacher()
    N, H, one = setup.N, np.diag(variances / setup.N), np.eye(setup.N)
    mean = np.append(setup.l_0 * setup.R_0 * B, np.zeros(N))
    covariance = np.kron([[1, 0], [0, 0]], setup.l_0**2 * (1 - setup.R_0**2) * one)
    means, covariances, maps = [mean[:N]], [covariance], []
    to_velocity = np.block(
        [[one, 0 * one], [-H - setup.weight_decay / N * one, setup.momentum * one]]
    )
    for step in range(max(steps)):
        missed = covariance[:N, :N] + np.outer(mean[:N] - B, mean[:N] - B)
        move = np.kron([[1, setup.rate(step)], [0, 1]], one)
        kept, pushed = move @ to_velocity, move[:, N:]
        # By Wick's theorem, this is the covariance of one example's step.
        of_step = H @ missed @ H + H * (np.trace(H @ missed) + setup.sigma_B2 + setup.sigma_J2)
        mean = kept @ mean + pushed @ H @ B
        covariance = kept @ covariance @ kept.T + pushed @ of_step @ pushed.T / setup.batch
        means.append(mean[:N])
        covariances.append(covariance)
        maps.append(kept)
    residual = sum(weight * means[step] for step, weight in zip(steps, weights, strict=True)) - B
    total = residual @ H @ residual + setup.sigma_B2 + np.square(weights).sum() * setup.sigma_J2
    for j, first in enumerate(steps):
        carried, now = covariances[first], first
        for k in range(j, len(steps)):
            for step in range(now, steps[k]):
                carried = maps[step] @ carried
            now = steps[k]
            total += (1 if k == j else 2) * weights[j] * weights[k] * np.trace(H @ carried[:N, :N])
    return total / 2


def every_step(first, last, ratio=1.0):
    """The steps and the weights of a brother after every step."""
    steps = np.arange(first, last + 1)
    weights = ratio ** (last - steps).astype(float)
    return steps.tolist(), weights / weights.sum()
