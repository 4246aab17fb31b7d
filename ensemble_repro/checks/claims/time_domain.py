"""What the time-domain paper (T) claims."""

from math import inf, isinf, sqrt
from typing import Any

import numpy as np

from ensemble_repro.checks.claims.findings import Case, Claim
from ensemble_repro.checks.claims.quantities import Quantity, along, measured, theoretical

T = "time-domain"
NOISY: dict[str, Any] = {"sigma_B2": 0.2, "sigma_J2": 0.2}
S = 0.4


def steady(name: str, **given: Any) -> Quantity:
    return measured(T, name, inf, at={"t": 20}, **given)


def steady_ensemble(K: float, model: str = T, **given: Any) -> Quantity:
    """Take the error of K members, long after the start and, if brothers, far apart."""
    stand_ins: dict[str, float] = {"t": 20}
    if isinf(K):
        stand_ins["K"] = 20
    if model == T and K > 1:
        given["dt"], stand_ins["dt"] = inf, 5
    return measured(model, "eps_g", inf, at=stand_ins, K=K, **given)


def left_by_many(model: str, eta: float, sigma_B2: float = 0.5) -> Quantity:
    given: dict[str, Any] = {"model": model, "eta": eta, "sigma_B2": sigma_B2, "sigma_J2": 0.5}
    return steady_ensemble(inf, **given) / steady_ensemble(1, **given)


def space_over_time(eta: float, sigma_B2: float = 0.5) -> Quantity:
    given: dict[str, Any] = {"eta": eta, "sigma_B2": sigma_B2, "sigma_J2": 0.5}
    return steady_ensemble(inf, "space-domain", **given) / steady_ensemble(inf, **given)


def slope_at_start(name: str, eta: float, step: float) -> Quantity:
    """Take the slope over a first step. Only a long one stands out from a run's scatter."""
    start, soon = along(T, name, [0, step], {} if step > 0.01 else None, eta=eta, **NOISY)
    return (soon - start).apply(lambda rise: rise / step)


def shortfall(t: float, eta: float, simulated: bool = False) -> Quantity:
    """Take R(∞) − R(t)."""
    if simulated:
        return steady("R", eta=eta, **NOISY) - measured(T, "R", t, eta=eta, **NOISY)
    return theoretical(T, "R", inf, eta=eta, **NOISY) - theoretical(T, "R", t, eta=eta, **NOISY)


def rate_against_one(eta: float, t: float = 22) -> Quantity:
    """Find how much faster than at η = 1 the shortfall decays, between t and t + 1.

    Just above η = 1 its two exponentials are close, and the slower wins only after t ≈ 17.
    """
    rate, at_one = (
        (shortfall(t, each) / shortfall(t + 1, each)).apply(np.log) for each in (eta, 1)
    )
    return rate - at_one


CLAIMS = (
    Claim(
        "T Eqs. 36, 37",
        "l tends to √(1 + σ̄²), and R to its inverse",
        (
            Case("l(∞) at η = 1, S = 0.4", steady("l", eta=1, **NOISY), "=", sqrt(1 + S)),
            Case("l(∞) at η = 1.5", steady("l", eta=1.5, **NOISY), "=", sqrt(1 + 3 * S)),
            Case("R(∞) at η = 1.5", steady("R", eta=1.5, **NOISY), "=", 1 / sqrt(1 + 3 * S)),
        ),
    ),
    Claim(
        "T Sec. 5",
        "l diverges outside 0 < η < 2",
        (
            Case("l(∞) at η = 2.1, S = 0", steady("l", eta=2.1), "=", inf),
            Case("l(∞) at η = −0.1, S = 0", steady("l", eta=-0.1), "=", inf),
            Case("l(∞) at η = 2, S = 0.4", steady("l", eta=2, **NOISY), "=", inf),
            Case("l(∞) at η = 2, S = 0", steady("l", eta=2), "=", inf, role="edge"),
            Case("l(∞) at η = 0, S = 0.4", steady("l", eta=0, **NOISY), "=", inf, role="edge"),
        ),
        condition="η ≠ 0, and at η = 2 there is noise",
    ),
    Claim(
        "T Eqs. 38, 41",
        "l first falls or rises as η is below or above 2/(2 + S), and R first rises at the rate η",
        (
            Case("dl²/dt at η = 0.8, S = 0.4", slope_at_start("l2", 0.8, 1e-7), "<", 0),
            Case("dl²/dt at η = 5/6", slope_at_start("l2", 2 / (2 + S), 1e-7), "=", 0),
            Case("dl²/dt at η = 0.9", slope_at_start("l2", 0.9, 1e-7), ">", 0),
            Case("l²'s slope up to t = 0.1, η = 0.4", slope_at_start("l2", 0.4, 0.1), "<", 0),
            Case("l²'s slope up to t = 0.1, η = 1.5", slope_at_start("l2", 1.5, 0.1), ">", 0),
            Case("dR/dt at η = 1.5", slope_at_start("R", 1.5, 1e-7), "=", 1.5),
            Case(
                "R's slope up to t = 0.05, η = 0.4", slope_at_start("R", 0.4, 0.05), "=", 0.4, 0.01
            ),
        ),
    ),
    Claim(
        "T after Eq. 43",
        "R converges fastest at η = 1",
        (
            *(
                Case(
                    f"R's late rate at η = {eta}, less that at 1; S = 0.4",
                    rate_against_one(eta),
                    "<",
                    0,
                )
                for eta in (0.5, 0.9, 1.1, 1.5)
            ),
            Case(
                "R(∞) − R(3) at η = 0.5, less that at 1",
                shortfall(3, 0.5, simulated=True) - shortfall(3, 1, simulated=True),
                ">",
                0,
            ),
            Case(
                "R's late rate at η = 5/3, less that at 1",
                rate_against_one(5 / 3, t=12),  # any later, its shortfall is lost in rounding
                "<",
                0,
                role="edge",
            ),
        ),
        condition="η ≠ 4/(2 + S), where the slower term vanishes",
    ),
    Claim(
        "T Fig. 4",
        "the student ends up orthogonal to its start",
        (
            Case(
                "q(0, ∞) at η = 1, S = 0.4",
                measured(T, "q", 0, at={"dt": 20}, dt=inf, K=2, eta=1, **NOISY),
                "=",
                0,
            ),
        ),
    ),
    Claim(
        "T Fig. 5",
        "the student keeps moving in the steady state",
        (
            Case(
                "steady q, 1 apart, at η = 1, S = 0.4",
                steady("q", K=2, dt=1, eta=1, **NOISY),
                "<",
                1,
            ),
            Case(
                "steady q, 1 apart, at S = 0",
                theoretical(T, "q", inf, K=2, dt=1, eta=1),
                "<",
                1,
                role="edge",
            ),
        ),
        condition="there is noise",
    ),
    Claim(
        "T Eqs. 49–55",
        "the steady ε_g falls as η falls and as K grows, to σ_B²/2",
        (
            Case(
                "ε_g at η = 0.5, less that at 1; K = 3, noises 0.2",
                steady_ensemble(3, eta=0.5, **NOISY) - steady_ensemble(3, eta=1, **NOISY),
                "<",
                0,
            ),
            Case(
                "ε_g at K = 3, less that at 1; η = 1",
                steady_ensemble(3, eta=1, **NOISY) - steady_ensemble(1, eta=1, **NOISY),
                "<",
                0,
            ),
            Case("ε_g at K = ∞", steady_ensemble(inf, eta=1, **NOISY), "=", 0.1),
            Case(
                "ε_g at K = 3, less that at 1; S = 0",
                theoretical(T, "eps_g", inf, K=3, dt=inf, eta=1)
                - theoretical(T, "eps_g", inf, eta=1),
                "<",
                0,
                role="edge",
            ),
        ),
        condition="there is noise",
    ),
    Claim(
        "T after Eq. 57",
        "time is twice as effective as space: at K = ∞, space leaves twice the error",
        (
            Case("space over time at η = 1, noises 0.5", space_over_time(1), "=", 2),
            Case("the same at σ_B² = 0.1", space_over_time(1, 0.1), "=", 2),
            Case("space over time at η = 0.5", space_over_time(0.5), "=", 2, role="edge"),
        ),
        condition="η = 1",
        remark=(
            "The paper's derivation has that condition, and its abstract does not. In general the "
            "ratio is 2/(2 − η). The ensemble in time also sees K times the examples."
        ),
    ),
    Claim(
        "T Eq. 57",
        "at η = 1, K = ∞ leaves ¼ of the error in time, and ½ in space",
        (
            Case("the share left in time; noises 0.5", left_by_many(T, 1), "=", 1 / 4),
            Case("the share left in space", left_by_many("space-domain", 1), "=", 1 / 2),
            Case(
                "the share left in time at σ_B² = 0.1",
                left_by_many(T, 1, 0.1),
                "=",
                1 / 4,
                role="edge",
            ),
        ),
        condition="the noises are equal, as the paper assumes",
    ),
)
