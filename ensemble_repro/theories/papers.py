"""The two papers' own equations, in their own symbols, for plain numbers.

T is Miyoshi, Uezu and Okada, "Statistical Mechanics of Time Domain Ensemble Learning",
arXiv:cond-mat/0605176. E is Miyoshi and Okada, "Statistical Mechanics of Online Learning for
Ensemble Teachers", arXiv:physics/0601162. docs/errata.md lists their misprints.

The figures are drawn from the general forms in linear/thermodynamic.py, and `repro check` holds
them against these. A steady state needs 0 < η < 2.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import exp, sqrt


@dataclass(frozen=True)
class TimeDomain:
    """A student J learns from a teacher B, and its copies at several times are combined."""

    eta: float
    sigma_B2: float = 0.0
    sigma_J2: float = 0.0

    @property
    def sigma_bar2(self) -> float:
        """T Eq. 35: σ̄²."""
        return self.eta / (2 - self.eta) * (self.sigma_B2 + self.sigma_J2)

    def r(self, t: float) -> float:
        """T Eq. 31: the student's overlap with the teacher."""
        return 1 - exp(-self.eta * t)

    def l2(self, t: float) -> float:
        """T Eq. 32: the student's squared length."""
        eta, sigma_bar2 = self.eta, self.sigma_bar2
        return 1 + sigma_bar2 - 2 * exp(-eta * t) + (2 - sigma_bar2) * exp(eta * (eta - 2) * t)

    def Q(self, t: float, t_later: float) -> float:
        """T Eq. 33: the overlap of two brothers."""
        eta = self.eta
        return (
            1 - exp(-eta * t) + exp(-eta * t_later) + (self.l2(t) - 1) * exp(-eta * (t_later - t))
        )

    def R(self, t: float) -> float:
        """T Eq. 19: the cosine between the student and the teacher."""
        return self.r(t) / sqrt(self.l2(t))

    def q(self, t: float, t_later: float) -> float:
        """T Eq. 20: the cosine between two brothers."""
        return self.Q(t, t_later) / sqrt(self.l2(t) * self.l2(t_later))

    def eps_g(self, t: Sequence[float], C: Sequence[float]) -> float:
        """T Eq. 34: the error of brothers at the rising times t_k, with the weights C_k."""
        K = len(t)
        pairs = [(k, later) for k in range(K) for later in range(k + 1, K)]
        return 0.5 * (
            1
            - 2 * sum(C[k] * self.r(t[k]) for k in range(K))
            + 2 * sum(C[k] * C[later] * self.Q(t[k], t[later]) for k, later in pairs)
            + sum(C[k] ** 2 * self.l2(t[k]) for k in range(K))
            + self.sigma_B2
            + sum(C[k] ** 2 * self.sigma_J2 for k in range(K))
        )

    def steady_eps_g(self, K: float) -> float:
        """T Eq. 50: the error of K brothers of equal weight, late and far apart."""
        return self.sigma_bar2 / (2 * K) + (self.sigma_B2 + self.sigma_J2 / K) / 2


@dataclass(frozen=True)
class EnsembleTeachers:
    """A student J learns from K teachers B_k around a true teacher A.

    The teachers are alike (E Eqs. 43–45). With t = inf, these are the steady states, Eqs. 48–51.
    """

    eta: float
    K: float
    R_B: float
    q: float
    sigma_A2: float = 0.0
    sigma_B2: float = 0.0
    sigma_J2: float = 0.0

    @property
    def q_bar(self) -> float:
        """E Eq. 46: q̄."""
        return self.q + (1 - self.q) / self.K

    def r_BJ(self, t: float) -> float:
        """E Eq. 38: the student's overlap with a teacher."""
        return self.q_bar * (1 - exp(-self.eta * t))

    def r_J(self, t: float) -> float:
        """E Eq. 39: the student's overlap with the true teacher."""
        return self.R_B * (1 - exp(-self.eta * t))

    def l2(self, t: float) -> float:
        """E Eq. 40: the student's squared length. Its second line is printed with 1 + for 1 −."""
        eta, q_bar, noise = self.eta, self.q_bar, self.sigma_B2 + self.sigma_J2
        return (
            (2 * (1 - eta) * q_bar + eta * (1 + noise)) / (2 - eta)
            + (1 - (eta * (1 + noise) - 2 * q_bar) / (2 - eta)) * exp(eta * (eta - 2) * t)
            - 2 * q_bar * exp(-eta * t)
        )

    def R_J(self, t: float) -> float:
        """E Eq. 27: the cosine between the student and the true teacher."""
        return self.r_J(t) / sqrt(self.l2(t))

    def eps_Bg(self) -> float:
        """E Eq. 23: a teacher's error."""
        return 0.5 * (-2 * self.R_B + 2 + self.sigma_A2 + self.sigma_B2)

    def eps_Jg(self, t: float) -> float:
        """E Eq. 26: the student's error."""
        return 0.5 * (-2 * self.r_J(t) + self.l2(t) + 1 + self.sigma_A2 + self.sigma_J2)
