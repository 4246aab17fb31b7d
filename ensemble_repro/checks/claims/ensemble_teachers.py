"""What the ensemble-teachers paper (E) claims."""

from math import inf, sqrt
from typing import Any, Literal

from ensemble_repro.checks.claims.findings import Case, Claim
from ensemble_repro.checks.claims.quantities import Quantity, along, calculated, measured, theory
from ensemble_repro.learning.teacher_overlaps import range_of_q

E = "ensemble-teachers"
VARIED: dict[str, Any] = {"K": 3, "R_B": 0.7, "q": 0.49}
FIGURE_2: dict[str, Any] = VARIED | {"eta": 0.3, "sigma_B2": 0.1, "sigma_J2": 0.2}


def variety_cases(eta: float, relation: Literal["=", "<", ">"]) -> list[Case]:
    times = 1, 10
    varied = along(E, "eps_g", times, {}, eta=eta, **VARIED)
    rivals = {"q = 0.8": VARIED | {"q": 0.8}, "K = 2": VARIED | {"K": 2}}
    return [
        Case(
            f"ε_g at K = 3, q = 0.49, less that at {name}; η = {eta}, t = {t}",
            ours - theirs,
            relation,
            0,
        )
        for name, rival in rivals.items()
        for t, ours, theirs in zip(
            times, varied, along(E, "eps_g", times, {}, eta=eta, **rival), strict=True
        )
    ]


def overtaking_time(q: float) -> float:
    from scipy.optimize import brentq

    def lag(t: float) -> float:
        errors = theory(E, t=t, **FIGURE_2 | {"q": q})
        return float(errors["eps_g"] - errors["eps_B"])

    return float(brentq(lag, 0, 20)) if lag(0) > 0 > lag(20) else inf


def lag_behind_teacher(t: float) -> Quantity:
    return measured(E, "eps_g", t, **FIGURE_2) - measured(E, "eps_B", t, **FIGURE_2)


def slow_and_many(name: str, q: float) -> Quantity:
    stand_ins = {"eta": 0.1, "K": 10, "t": 50, "N": 300}
    return measured(E, name, inf, at=stand_ins, eta=1e-9, K=inf, R_B=0.7, q=q)


def effect_of_order(K: int, N: int) -> Quantity:
    """Compare the two orders' exact means at finite N, since the theory has no order in it."""
    given: dict[str, Any] = VARIED | {"K": K, "N": N, "eta": 0.5}
    return measured(E, "eps_g", 10, **given) / measured(E, "eps_g", 10, order="random", **given)


def learnt_q(**given: Any) -> Quantity:
    """Read the q of three drawn teachers off the student: r_BJ tends to q + (1 − q)/3."""
    overlap = measured(E, "r_B", inf, at={"t": 20}, eta=1, K=3, R_B=0.7, **given)
    return overlap.apply(lambda mean_q: (3 * mean_q - 1) / 2)


def least_q(K: float) -> Quantity:
    return calculated(lambda: float(range_of_q(K, 0.7)[0]))


CLAIMS = (
    Claim(
        "E after Eq. 51",
        "more, or more varied, teachers help for η < 1, hurt for η > 1 and do nothing at η = 1",
        (*variety_cases(0.5, "<"), *variety_cases(1, "="), *variety_cases(1.5, ">")),
        remark="The paper says so of the steady state; it is so at every t > 0.",
    ),
    Claim(
        "E Fig. 2",
        "at q = 0.49 and q = 0.6, the student beats a teacher after t ≈ 5",
        (
            Case("the time at q = 0.49", calculated(lambda: overtaking_time(0.49)), "=", 5, 1),
            Case("the time at q = 0.6", calculated(lambda: overtaking_time(0.6)), "=", 5, 1),
            Case("ε_Jg − ε_Bg at q = 0.49, t = 4", lag_behind_teacher(4), ">", 0),
            Case("ε_Jg − ε_Bg at q = 0.49, t = 7", lag_behind_teacher(7), "<", 0),
        ),
    ),
    Claim(
        "E Figs. 4–7",
        "ε_g diverges and R_J falls to 0 as η reaches 2",
        (
            Case(
                "ε_g(∞) at η = 2, K = 3, q = 0.49",
                measured(E, "eps_g", inf, {"t": 20}, eta=2, **VARIED),
                "=",
                inf,
            ),
            Case("R_J(∞) there", measured(E, "R_J", inf, {"t": 20}, eta=2, **VARIED), "=", 0),
            Case(
                "R_J(∞) at η = 2 − 10⁻⁹, q = 1, S = 0",
                measured(E, "R_J", inf, {"t": 20, "eta": 1.8}, eta=2 - 1e-9, **VARIED | {"q": 1}),
                "=",
                0,
                0.001,
                role="edge",
            ),
        ),
        condition="the teachers differ or there is noise",
    ),
    Claim(
        "E after Eq. 51",
        "as η → 0 and K → ∞, R_J tends to R_B/√q, which is 1 for q = R_B²",
        (
            Case("R_J at R_B = 0.7, q = 0.49", slow_and_many("R_J", 0.49), "=", 1),
            Case("R_J at q = 0.8", slow_and_many("R_J", 0.8), "=", 0.7 / sqrt(0.8)),
            Case("l at q = 0.49", slow_and_many("l", 0.49), "=", 0.7),
        ),
        remark="The error stays above 0 all the same, because the student's length is only R_B.",
    ),
    Claim(
        "E after Eq. 31",
        "teachers in turn and at random give the same curves",
        (
            Case(
                "ε_g in turn over that at random, N = 1000, K = 3",
                effect_of_order(3, 1000),
                "=",
                1,
                0.001,
            ),
            Case(
                "ε_g in turn over that at random, N = 30, K = 20",
                effect_of_order(20, 30),
                "=",
                1,
                0.001,
                role="edge",
            ),
        ),
        condition="N ≫ K, as the paper assumes",
    ),
    Claim(
        "E appendix",
        "independent teachers have q = R_B²",
        (Case("q at R_B = 0.7", learnt_q(q="independent", teachers="sign-flip"), "=", 0.49),),
    ),
    Claim(
        "E Sec. 4",
        "R_B² is the least that q can be",
        (
            Case("the least q at R_B = 0.7, K = ∞", least_q(inf), "=", 0.49),
            Case("the least q at K = 3", least_q(3), "=", 0.49, role="edge"),
            Case("q of three teachers built with q = 0.3", learnt_q(q=0.3), ">", 0.49, role="edge"),
        ),
        condition="K = ∞",
        remark="The paper calls it the minimum of its plotted values; that can read as a bound.",
    ),
)
