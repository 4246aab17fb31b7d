"""What the ensemble-teachers paper (E) claims."""

from collections.abc import Iterator
from math import inf, sqrt
from typing import Any, Literal

from ensemble_repro.checks.claims.findings import Case, Claim
from ensemble_repro.checks.claims.quantities import Quantity, Simulator
from ensemble_repro.learning.teachers import range_of_q
from ensemble_repro.theories.papers import EnsembleTeachers

E = "ensemble-teachers"
VARIED: dict[str, Any] = {"K": 3, "R_B": 0.7, "q": 0.49}
FIGURE_2: dict[str, Any] = VARIED | {"eta": 0.3, "sigma_B2": 0.1, "sigma_J2": 0.2}


def claims(simulator: Simulator) -> Iterator[Claim]:
    yield from _of_the_error(simulator)
    yield from _of_the_limits(simulator)
    yield from _of_the_teachers(simulator)


def _overtaking_time(q: float) -> Quantity:
    from scipy.optimize import brentq

    paper = EnsembleTeachers(**FIGURE_2 | {"q": q})
    return Quantity(brentq(lambda t: paper.eps_Jg(t) - paper.eps_Bg(), 0, 20))


def _of_the_error(simulator: Simulator) -> Iterator[Claim]:
    def against_rivals(eta: float, relation: Literal["=", "<", ">"]) -> Iterator[Case]:
        times = 1, 10
        varied = simulator.along(E, "eps_g", times, eta=eta, **VARIED)
        for name, value in ("q", 0.8), ("K", 2):
            rival = simulator.along(E, "eps_g", times, None, eta=eta, **VARIED | {name: value})
            for t, ours, theirs in zip(times, varied, rival, strict=True):
                what = f"ε_g at K = 3, q = 0.49, less that at {name} = {value}; η = {eta}, t = {t}"
                yield Case(what, ours - theirs, relation, 0)

    yield Claim(
        "E after Eq. 51",
        "more, or more varied, teachers help for η < 1, hurt for η > 1 and do nothing at η = 1",
        *against_rivals(0.5, "<"),
        *against_rivals(1, "="),
        *against_rivals(1.5, ">"),
        remark="The paper says so of the steady state; it is so at every t > 0.",
    )
    student, teacher = (simulator.along(E, n, [4, 7], **FIGURE_2) for n in ("eps_g", "eps_B"))
    yield Claim(
        "E Fig. 2",
        "at q = 0.49 and q = 0.6, the student beats a teacher after t ≈ 5",
        Case("the time at q = 0.49", _overtaking_time(0.49), "=", 5, 1),
        Case("the time at q = 0.6", _overtaking_time(0.6), "=", 5, 1),
        Case("ε_Jg − ε_Bg at q = 0.49, t = 4", student[0] - teacher[0], ">", 0),
        Case("ε_Jg − ε_Bg at q = 0.49, t = 7", student[1] - teacher[1], "<", 0),
    )


def _of_the_limits(simulator: Simulator) -> Iterator[Claim]:
    def slow_and_many(name: str, q: float) -> Quantity:
        stand_ins = {"eta": 0.1, "K": 10, "t": 50, "N": 300}
        return simulator.measure(E, name, inf, stand_ins, eta=1e-9, K=inf, R_B=0.7, q=q)

    error, R_J = (
        simulator.measure(E, n, inf, {"t": 20}, eta=2, **VARIED) for n in ("eps_g", "R_J")
    )
    stand_ins = {"t": 20, "eta": 1.8}
    R_J_if_alike = simulator.measure(E, "R_J", inf, stand_ins, eta=2 - 1e-9, K=3, R_B=0.7, q=1)
    yield Claim(
        "E Figs. 4–7",
        "ε_g diverges and R_J falls to 0 as η reaches 2",
        Case("ε_g(∞) at η = 2, K = 3, q = 0.49", error, "=", inf),
        Case("R_J(∞) there", R_J, "=", 0),
        Case("R_J(∞) at η = 2 − 10⁻⁹, q = 1, S = 0", R_J_if_alike, "=", 0, 0.001, role="edge"),
        condition="the teachers differ or there is noise",
    )
    yield Claim(
        "E after Eq. 51",
        "as η → 0 and K → ∞, R_J tends to R_B/√q, which is 1 for q = R_B²",
        Case("R_J at R_B = 0.7, q = 0.49", slow_and_many("R_J", 0.49), "=", 1),
        Case("R_J at q = 0.8", slow_and_many("R_J", 0.8), "=", 0.7 / sqrt(0.8)),
        Case("l at q = 0.49", slow_and_many("l", 0.49), "=", 0.7),
        remark="The error stays above 0 all the same, because the student's length is only R_B.",
    )


def _of_the_teachers(simulator: Simulator) -> Iterator[Claim]:
    def of_orders(K: int, N: int) -> Quantity:
        # The theory has no order in it, so this compares the exact means at a finite N.
        given: dict[str, Any] = VARIED | {"K": K, "N": N, "eta": 0.5}
        in_turn = simulator.measure(E, "eps_g", 10, **given)
        return in_turn / simulator.measure(E, "eps_g", 10, order="random", **given)

    def learnt_q_bar(**given: Any) -> Quantity:
        # The student shows which overlaps the drawn teachers have: r_BJ tends to q̄ (E Eq. 48).
        return simulator.measure(E, "r_B", inf, {"t": 20}, eta=1, K=3, R_B=0.7, **given)

    def least_q(K: float) -> Quantity:
        return Quantity(float(range_of_q(K, 0.7)[0]))

    ratio = "ε_g in turn over that at random"
    yield Claim(
        "E after Eq. 31",
        "teachers in turn and at random give the same curves",
        Case(f"{ratio}, N = 1000, K = 3", of_orders(3, 1000), "=", 1, 0.001),
        Case(f"{ratio}, N = 30, K = 20", of_orders(20, 30), "=", 1, 0.001, role="edge"),
        condition="N ≫ K, as the paper assumes",
    )
    q_bar = EnsembleTeachers(eta=1, **VARIED).q_bar  # at q = R_B²
    independent = learnt_q_bar(q="independent", teachers="sign-flip")
    case = Case("q̄ of three teachers at R_B = 0.7", independent, "=", q_bar)
    yield Claim("E appendix", "independent teachers have q = R_B²", case)
    yield Claim(
        "E Sec. 4",
        "R_B² is the least that q can be",
        Case("the least q at R_B = 0.7, K = ∞", least_q(inf), "=", 0.49),
        Case("the least q at K = 3", least_q(3), "=", 0.49, role="edge"),
        Case("q̄ of three built with q = 0.3", learnt_q_bar(q=0.3), ">", q_bar, role="edge"),
        condition="K = ∞",
        remark="The paper calls it the minimum of its plotted values; that can read as a bound.",
    )
