"""What the arXiv texts get wrong. The printed formulas live here and nowhere else."""

from math import exp, log

import numpy as np

from ensemble_repro.checks.claims.ensemble_teachers import FIGURE_2, E
from ensemble_repro.checks.claims.findings import Case, Claim
from ensemble_repro.checks.claims.quantities import Quantity, along, calculated, measured, theory
from ensemble_repro.checks.claims.time_domain import NOISY, S, T, shortfall, steady


def e_eq_40(eta: float, t: float, mean_q: float, S: float, sign: int = 1) -> float:
    """Compute l² as printed; `sign=-1` mends it."""
    settled = (2 * (1 - eta) * mean_q + eta * (1 + S)) / (2 - eta)
    transient = 1 + sign * (eta * (1 + S) - 2 * mean_q) / (2 - eta)
    return float(settled + transient * np.exp(eta * (eta - 2) * t) - 2 * mean_q * np.exp(-eta * t))


def t_eq_40(eta: float, S: float) -> float:
    """Compute the time of l's turning point."""
    return log(2 - eta * (2 + S) / 2) / (eta * (1 - eta))


def t_eq_43(eta: float, t: float, power: float = 1) -> float:
    """Compute R(∞) − R(t) as printed; `power=-1.5` mends it."""
    spread = eta * S / (2 - eta)
    late = spread * exp(-eta * t) + (2 - spread) / 2 * exp(eta * (eta - 2) * t)
    return float((1 + spread) ** power * late)


def t_eq_44(eta: float, t: float) -> float:
    """Compute ε_g for K = 1 as printed."""
    spread = eta * S / (2 - eta)
    return (spread + (2 - spread) * exp(eta * (eta - 2) * t)) / 2


def turning_points(eta: float) -> Quantity:
    def count() -> float:
        rises = np.diff(theory(T, eta=eta, t=np.linspace(0, 15, 1501), **NOISY)["l"]) > 0
        return float(np.count_nonzero(rises[1:] != rises[:-1]))

    return calculated(count)


def change_in_error(first: tuple[float, float], second: tuple[float, float]) -> Quantity:
    """Take ε_g's change between two pairs (t₁, t₂ − t₁), at the η that T Eq. 46 calls constant."""
    before, after = (
        measured(T, "eps_g", t, dt=dt, K=2, eta=4 / (2 + S), **NOISY) for t, dt in (first, second)
    )
    return after - before


_l2_at_0, _l2_at_1 = along(E, "l2", [0, 1], {}, **FIGURE_2)
_figure_2 = {"eta": 0.3, "mean_q": 0.49 + 0.51 / 3, "S": 0.3}
_error = measured(T, "eps_g", 10, eta=1, **NOISY)
_dip, _peak = (measured(T, "l", t_eq_40(eta, 0), eta=eta) for eta in (0.5, 1.5))
_l_at_0, _l_at_2 = along(T, "l", [0, 2], {}, eta=0.9, **NOISY)

CLAIMS = (
    Claim(
        "E Eq. 40",
        "in l², the coefficient of e^(η(η−2)t) is 1 + (η(1 + S) − 2q̄)/(2 − η)",
        (
            Case("l²(0) in Fig. 2, q = 0.49", _l2_at_0, "=", e_eq_40(t=0, sign=1, **_figure_2)),
            Case("l²(1)", _l2_at_1, "=", e_eq_40(t=1, sign=1, **_figure_2)),
            Case("l²(1)", _l2_at_1, "=", e_eq_40(t=1, sign=-1, **_figure_2), role="correction"),
        ),
        correction="It is 1 − (η(1 + S) − 2q̄)/(2 − η).",
    ),
    Claim(
        "T Eq. 44",
        "for K = 1, ε_g = (σ̄² + (2 − σ̄²)·e^(η(η−2)t))/2",
        (
            Case("ε_g at η = 1, S = 0.4, t = 10", _error, "=", t_eq_44(1, 10)),
            Case("ε_g there", _error, "=", t_eq_44(1, 10) + S / 2, role="correction"),
        ),
        correction="The noise floor S/2 must be added, as in Eq. 51.",
    ),
    Claim(
        "T after Eq. 40",
        "without noise, l overshoots 1 for η < 1 and dips below 1 for η > 1",
        (
            Case("l at its turning point, η = 0.5", _dip, ">", 1),
            Case("l at its turning point, η = 1.5", _peak, "<", 1),
            Case("l at its turning point, η = 0.5", _dip, "<", 1, role="correction"),
            Case("l at its turning point, η = 1.5", _peak, ">", 1, role="correction"),
        ),
        correction="It is the other way round.",
    ),
    Claim(
        "T Eq. 40",
        "l has one turning point for every η below 4/(2 + S), apart from 1",
        (
            Case("turning points at η = 0.9, S = 0.4", turning_points(0.9), "=", 1),
            Case("the time that Eq. 40 gives there", calculated(lambda: t_eq_40(0.9, S)), ">", 0),
            Case("l(2) − l(0) there", _l_at_2 - _l_at_0, ">", 0, role="correction"),
            Case("turning points at η = 0.8", turning_points(0.8), "=", 1, role="correction"),
            Case("turning points at η = 1.5", turning_points(1.5), "=", 1, role="correction"),
        ),
        correction="It has one only for η < 2/(2 + S) and for 1 < η < 4/(2 + S).",
    ),
    Claim(
        "T Eq. 43",
        "at large t, R(∞) − R has the prefactor 1 + σ̄²",
        (
            Case("R(∞) − R(10) at η = 1, S = 0.4", shortfall(10, 1), "=", t_eq_43(1, 10), 1e-8),
            Case("R(∞) − R(3)", shortfall(3, 1, simulated=True), "=", t_eq_43(1, 3), 0.002),
            Case(
                "R(∞) − R(10)", shortfall(10, 1), "=", t_eq_43(1, 10, -1.5), 1e-8, role="correction"
            ),
        ),
        correction="It is (1 + σ̄²)^(−3/2). Our machine-read copy may have lost the exponent.",
    ),
    Claim(
        "T Eqs. 45–47",
        "for K > 1, ε_g is constant along t₂ − t₁ at η = 4/(2 + S), and rises above that",
        (
            Case(
                "ε_g's change as t₂ − t₁ goes from 0 to 1; t₁ = 0",
                change_in_error((0, 0), (0, 1)),
                "=",
                0,
            ),
            Case("its change from 1 to 20", change_in_error((0, 1), (0, 20)), "=", 0),
            Case(
                "its change as t₁ goes from 0 to 5; t₂ − t₁ = 1",
                change_in_error((0, 1), (5, 1)),
                "=",
                0,
                role="correction",
            ),
        ),
        correction="The three cases describe ε_g along t₁, at fixed spacing and with ΣC = 1.",
    ),
    Claim(
        "T Fig. 3, caption",
        "Fig. 3, where the text finds l(∞) > 1, has σ_B² = σ_J² = 0.0",
        (
            Case("l(∞) at η = 1 with noises 0.0", steady("l", eta=1), ">", 1),
            Case("l(∞) with noises 0.2", steady("l", eta=1, **NOISY), ">", 1, role="correction"),
        ),
        correction="The noises are 0.2, as the text says.",
    ),
)
