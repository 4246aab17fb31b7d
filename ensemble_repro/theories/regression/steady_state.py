"""A student at t = inf, on inputs with a spectrum. See "Inputs with a spectrum" in docs/theory.md.

δ = J − A is its difference from the teacher, p is its velocity, and a scatter is a variance over
runs. A step is p ← β·p − pull·δ + …, δ ← δ + η·p. Arrays begin with the group of components, which
has their variance, their number (`sizes`) and their part of the teacher's |A|² (`shares`).
"""

import math
from functools import cache

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.theories.regression.groups import Groups


class SteadyState:
    """The `mean` of δ, and its `covariances` with itself and with p, as [group, δ or p, 1]."""

    def __init__(self, one: Ensemble, groups: Groups) -> None:
        self.one, self.groups = one, groups
        self.eta = one.eta * one.schedule.factor(np.array(math.inf))  # 0 if the rate fades
        decay, beta = one.weight_decay / one.N, one.momentum
        self.pulls = pulls = groups.variances + decay
        self.mean = -decay / pulls * np.sqrt(groups.shares)  # where the mean step is 0
        scatter = self._scatter()
        with_velocity = scatter * pulls / (1 + beta)  # the Cov(δ, p) at which scatter stays put
        self.covariances = np.column_stack([scatter, with_velocity])[..., None]
        self._lost = lost = np.zeros((len(pulls), 2, 2))  # 1 − the matrix of one step of (δ, p)
        if np.isfinite(scatter).all() and one.eta > 0:
            lost[:, 0, 0], lost[:, 0, 1] = self.eta * pulls, -self.eta * beta
            lost[:, 1, 0], lost[:, 1, 1] = pulls, 1 - beta

    def _scatter(self) -> Array:
        """Find each group's variance of δ, at which a step takes away just as much as it adds."""
        one, sizes, beta = self.one, self.groups.sizes, self.one.momentum
        noise = one.teachers.mean_noise + one.student_noise
        # A step removes loss·scatter, and adds gain·(scatter + mean² + sizes·⟨(v − u)²⟩).
        loss = self.pulls * (1 - beta) * (2 - self.eta * self.pulls / (1 + beta))
        gain = self.eta * self.groups.variances**2 / one.batch_size
        response = gain / (loss - gain)  # so scatter = response·(mean² + sizes·⟨(v − u)²⟩)
        G = (sizes * response).sum()  # the share of ⟨(v − u)²⟩ that comes back to it as scatter
        if one.eta > 0 and (loss > gain).all() and G < 1:  # it is stable
            # ⟨(v − u)²⟩ = Σ (mean² + scatter) + noise = Σ (1 + response)·mean² + G·itself + noise.
            squared_error = (((1 + response) * self.mean**2).sum() + noise) / (1 - G)
            return response * (self.mean**2 + sizes * squared_error)
        starts_at_teacher = one.start.along() == 1 and one.start.scatter() == 0
        stays = starts_at_teacher and noise == 0 and one.weight_decay == 0  # or else it diverges
        return np.full(len(sizes), 0.0 if stays else math.inf)

    def lost(self, steps: float) -> Array:
        """Compute 1 − M^steps, where a step multiplies (δ, p) by M and `_lost` is 1 − M."""
        if steps == math.inf:
            return np.eye(2)
        if steps <= 1:
            return steps * self._lost
        half = self.lost(steps // 2)  # squaring M itself would lose the digits of a small 1 − M
        lost = 2 * half - half @ half  # 1 − (1 − half)²
        return lost + self._lost - lost @ self._lost if steps % 2 else lost  # odd: one step more

    def memory(self, steps: float) -> Array:
        """Compute the matrix by which so many steps multiply (δ, p), apart from the noise."""
        return np.eye(2) - self.lost(steps)

    def scatter_of_sum(self, weights: Array, gaps: Array) -> float:
        """Compute Var ΣC_k·δ_k. `gaps` are the steps from each brother to the next."""
        memory, variance = cache(self.memory), self.covariances[:, 0].sum()  # of one brother's δ
        # The sum so far has this scatter, and these covariances with the present (δ, p).
        scatter, with_present = weights[0] ** 2 * variance, weights[0] * self.covariances
        for weight, gap in zip(weights[1:], gaps, strict=True):
            with_present = memory(gap) @ with_present
            scatter += 2 * weight * with_present[:, 0].sum() + weight**2 * variance
            with_present += weight * self.covariances
        return float(scatter)

    def distance_of_average(self, ratio: float, gap: float) -> float:
        """Compute |V − A|² for the mean V of infinitely many brothers, `gap` steps apart."""
        # Each weight C_k is `ratio` times the next, so Var V = ΣC_k²·Σ_n ratio^|n|·Cov(δ_0, δ_n).
        scatter = self.covariances[:, 0].sum()
        if ratio < 1:  # with M = memory(gap), the geometric series Σ (ratio·M)ⁿ is (1 − ratio·M)⁻¹
            one_minus_ratio_M = (1 - ratio) * np.eye(2) + ratio * self.lost(gap)
            with_later = np.linalg.solve(one_minus_ratio_M, self.covariances)
            scatter = 2 * with_later[:, 0].sum() - scatter  # n ≥ 0 and n ≤ 0, but n = 0 only once
        squared_weights = (1 - ratio) / (1 + ratio)
        return float(np.square(self.mean).sum() + squared_weights * scatter)
