"""What the arXiv texts get wrong. A Case is as printed: label, value, relation, target.

A Corrected is what the paper should say. NOISY sets σ_B² = σ_J² = 0.2, and S is their sum.
"""

from collections.abc import Iterator
from functools import partial
from math import exp, inf, log

import numpy as np

from ensemble_repro.checks.claims.cases import Case, Claim, Corrected, Quantity, Simulator
from ensemble_repro.checks.claims.ensemble_teachers import FIGURE_2, E
from ensemble_repro.checks.claims.time_domain import NOISY, R_to_go, S, T, simulated_R_to_go
from ensemble_repro.theories.papers import EnsembleTeachers, TimeDomain


def e_eq_40(paper: EnsembleTeachers, t: float) -> float:
    """Compute l² as Eq. 40 of the ensemble-teachers paper (E) prints it, with its wrong sign."""
    eta, q_bar, noise = paper.eta, paper.q_bar, paper.sigma_B2 + paper.sigma_J2
    settled = (2 * (1 - eta) * q_bar + eta * (1 + noise)) / (2 - eta)
    transient = 1 + (eta * (1 + noise) - 2 * q_bar) / (2 - eta)
    return settled + transient * exp(eta * (eta - 2) * t) - 2 * q_bar * exp(-eta * t)


def t_eq_40(eta: float, S: float) -> float:
    """Compute the time of l's turning point, by Eq. 40 of the time-domain paper (T)."""
    return log(2 - eta * (2 + S) / 2) / (eta * (1 - eta))


def t_eq_43(paper: TimeDomain, t: float, power: float = 1) -> float:
    """Compute R(∞) − R(t) as the time-domain paper's Eq. 43 prints it; power=-1.5 corrects it."""
    eta, sigma_bar2 = paper.eta, paper.sigma_bar2
    late = sigma_bar2 * exp(-eta * t) + (2 - sigma_bar2) / 2 * exp(eta * (eta - 2) * t)
    return float((1 + sigma_bar2) ** power * late)


def t_eq_44(paper: TimeDomain, t: float) -> float:
    """Compute ε_g for K = 1 as the time-domain paper's Eq. 44 prints it, without the term S/2."""
    return (paper.sigma_bar2 + (2 - paper.sigma_bar2) * exp(paper.eta * (paper.eta - 2) * t)) / 2


def _errata_in_formulas(simulator: Simulator) -> Iterator[Claim]:
    figure_2, paper = EnsembleTeachers(**FIGURE_2), TimeDomain(eta=1, **NOISY)
    l2_at_0, l2_at_1 = simulator.at_times(E, "l2", [0, 1], **FIGURE_2)
    yield Claim(
        "E Eq. 40",
        "in l², the coefficient of e^(η(η−2)t) is 1 + (η(1 + S) − 2q̄)/(2 − η)",
        Case("l²(0) in Fig. 2, q = 0.49", l2_at_0, "=", e_eq_40(figure_2, 0)),
        Case("l²(1)", l2_at_1, "=", e_eq_40(figure_2, 1)),
        Corrected("l²(1)", l2_at_1, "=", figure_2.l2(1)),
        correction="It is 1 − (η(1 + S) − 2q̄)/(2 − η).",
    )
    error = simulator.measure(T, "eps_g", t=10, eta=1, **NOISY)
    yield Claim(
        "T Eq. 44",
        "for K = 1, ε_g = (σ̄² + (2 − σ̄²)·e^(η(η−2)t))/2",
        Case("ε_g at η = 1, S = 0.4, t = 10", error, "=", t_eq_44(paper, 10)),
        Corrected("ε_g there", error, "=", t_eq_44(paper, 10) + S / 2),
        correction="The noise floor S/2 must be added, as in Eq. 51.",
    )
    late, early = Quantity(R_to_go(eta=1, t=10)), simulated_R_to_go(simulator, eta=1, t=3)
    yield Claim(
        "T Eq. 43",
        "at large t, R(∞) − R has the prefactor 1 + σ̄²",
        Case("R(∞) − R(10) at η = 1, S = 0.4", late, "=", t_eq_43(paper, 10), tolerance=1e-8),
        Case("R(∞) − R(3)", early, "=", t_eq_43(paper, 3), tolerance=2e-3),
        Corrected("R(∞) − R(10)", late, "=", t_eq_43(paper, 10, power=-1.5), tolerance=1e-8),
        correction="It is (1 + σ̄²)^(−3/2). Our machine-read copy may have lost the exponent.",
    )


def _turning_points(eta: float) -> Quantity:
    """Count how often l changes between rising and falling, up to t = 15."""
    paper = TimeDomain(eta, **NOISY)
    rises = np.diff([paper.l2(t) for t in np.linspace(0, 15, 1501)]) > 0
    return Quantity(float(np.count_nonzero(rises[1:] != rises[:-1])))


def _errata_in_the_text(simulator: Simulator) -> Iterator[Claim]:
    dip = simulator.measure(T, "l", t=t_eq_40(eta=0.5, S=0), eta=0.5)
    peak = simulator.measure(T, "l", t=t_eq_40(eta=1.5, S=0), eta=1.5)
    yield Claim(
        "T after Eq. 40",
        "without noise, l overshoots 1 for η < 1 and dips below 1 for η > 1",
        Case("l at its turning point, η = 0.5", dip, ">", 1),
        Case("l at its turning point, η = 1.5", peak, "<", 1),
        Corrected("l at its turning point, η = 0.5", dip, "<", 1),
        Corrected("l at its turning point, η = 1.5", peak, ">", 1),
        correction="It is the other way round.",
    )
    l_at_0, l_at_2 = simulator.at_times(T, "l", [0, 2], eta=0.9, **NOISY)
    yield Claim(
        "T Eq. 40",
        "l has one turning point for every η below 4/(2 + S), apart from 1",
        Case("turning points at η = 0.9, S = 0.4", _turning_points(0.9), "=", 1),
        Case("the time that Eq. 40 gives there", Quantity(t_eq_40(0.9, S)), ">", 0),
        Corrected("l(2) − l(0) there", l_at_2 - l_at_0, ">", 0),
        Corrected("turning points at η = 0.8", _turning_points(0.8), "=", 1),
        Corrected("turning points at η = 1.5", _turning_points(1.5), "=", 1),
        correction="It has one only for η < 2/(2 + S) and for 1 < η < 4/(2 + S).",
    )
    together = TimeDomain(eta=4 / (2 + S), **NOISY).eps_g([0, 0], C=[0.5, 0.5])  # t₁ = t₂ = 0
    error = partial(simulator.measure, T, "eps_g", K=2, eta=4 / (2 + S), **NOISY)
    one_apart, far_apart = error(t=0, dt=1), error(t=0, dt=20)
    along_t = error(t=5, dt=1) - one_apart
    yield Claim(
        "T Eqs. 45–47",
        "for K > 1, ε_g is constant along t₂ − t₁ at η = 4/(2 + S), and rises above that",
        Case("ε_g's change from t₂ − t₁ = 1 to 20; t₁ = 0", far_apart - one_apart, "=", 0),
        Case("its change from 0 to 1", Quantity(one_apart.theory - together), "=", 0),
        Corrected("its change from t₁ = 0 to 5; t₂ − t₁ = 1", along_t, "=", 0),
        correction="The three cases describe ε_g along t₁, at fixed spacing and with ΣC = 1.",
    )
    noiseless = simulator.measure(T, "l", t=inf, eta=1)
    noisy = simulator.measure(T, "l", t=inf, eta=1, **NOISY)
    yield Claim(
        "T Fig. 3, caption",
        "Fig. 3, where the text finds l(∞) > 1, has σ_B² = σ_J² = 0.0",
        Case("l(∞) at η = 1 with noises 0.0", noiseless, ">", 1),
        Corrected("l(∞) with noises 0.2", noisy, ">", 1),
        correction="The noises are 0.2, as the text says.",
    )


CLAIM_GROUPS = _errata_in_formulas, _errata_in_the_text
