"""What the ensemble-teachers paper (E) claims. A Case reads: label, value, relation, target."""

from collections.abc import Iterator
from math import inf, sqrt
from typing import Any, Literal

from ensemble_repro.checks.claims.cases import Case, Claim, ExpectedToFail, Quantity, Simulator
from ensemble_repro.learning.teachers import range_of_q
from ensemble_repro.theories.papers import EnsembleTeachers

E = "ensemble-teachers"
THREE_TEACHERS: dict[str, Any] = {"K": 3, "R_B": 0.7, "q": 0.49}
FIGURE_2: dict[str, Any] = THREE_TEACHERS | {"eta": 0.3, "sigma_B2": 0.1, "sigma_J2": 0.2}


def _overtaking_time(q: float) -> Quantity:
    """Find the time in Fig. 2 at which the student's error falls to a teacher's."""
    from scipy.optimize import brentq

    paper = EnsembleTeachers(**FIGURE_2 | {"q": q})
    return Quantity(brentq(lambda t: paper.eps_Jg(t) - paper.eps_Bg(), 0, 20))


def _error_claims(simulator: Simulator) -> Iterator[Claim]:
    def against_less_variety(eta: float, relation: Literal["=", "<", ">"]) -> Iterator[Case]:
        """Compare the error under three teachers with that under more similar ones, or two."""
        times = [1, 10]
        errors = simulator.at_times(E, "eps_g", times, eta=eta, **THREE_TEACHERS)
        for name, value in ("q", 0.8), ("K", 2):
            changed: dict[str, Any] = THREE_TEACHERS | {name: value}
            other_errors = simulator.at_times(E, "eps_g", times, eta=eta, **changed)
            for t, error, other in zip(times, errors, other_errors, strict=True):
                what = f"ε_g at K = 3, q = 0.49 minus that at {name} = {value}; η = {eta}, t = {t}"
                yield Case(what, error - other, relation, 0)

    yield Claim(
        "E after Eq. 51",
        "more, or more varied, teachers help for η < 1, hurt for η > 1 and do nothing at η = 1",
        *against_less_variety(eta=0.5, relation="<"),
        *against_less_variety(eta=1, relation="="),
        *against_less_variety(eta=1.5, relation=">"),
        remark="The paper says so of the steady state; it is so at every t > 0.",
    )
    student = simulator.at_times(E, "eps_g", [4, 7], **FIGURE_2)
    teacher = simulator.at_times(E, "eps_B", [4, 7], **FIGURE_2)
    yield Claim(
        "E Fig. 2",
        "at q = 0.49 and q = 0.6, the student beats a teacher after t ≈ 5",
        Case("the time at q = 0.49", _overtaking_time(0.49), "=", 5, tolerance=1),
        Case("the time at q = 0.6", _overtaking_time(0.6), "=", 5, tolerance=1),
        Case("ε_Jg − ε_Bg at q = 0.49, t = 4", student[0] - teacher[0], ">", 0),
        Case("ε_Jg − ε_Bg at q = 0.49, t = 7", student[1] - teacher[1], "<", 0),
    )


def _limit_claims(simulator: Simulator) -> Iterator[Claim]:
    def in_the_limit(name: str, q: float) -> Quantity:
        finite = {"eta": 0.1, "K": 10, "t": 50, "N": 300}  # the runs' values, short of the limit
        return simulator.measure(E, name, t=inf, simulated_at=finite, eta=1e-9, K=inf, R_B=0.7, q=q)

    error = simulator.measure(E, "eps_g", t=inf, eta=2, **THREE_TEACHERS)
    R_J = simulator.measure(E, "R_J", t=inf, eta=2, **THREE_TEACHERS)
    identical = {"K": 3, "R_B": 0.7, "q": 1, "eta": 2 - 1e-9}  # three copies of one teacher
    R_J_q1 = simulator.measure(E, "R_J", t=inf, simulated_at={"eta": 1.8}, **identical)
    yield Claim(
        "E Figs. 4–7",
        "ε_g diverges and R_J falls to 0 as η reaches 2",
        Case("ε_g(∞) at η = 2, K = 3, q = 0.49", error, "=", inf),
        Case("R_J(∞) there", R_J, "=", 0),
        ExpectedToFail("R_J(∞) at η = 2 − 10⁻⁹, q = 1, S = 0", R_J_q1, "=", 0, tolerance=0.001),
        condition="the teachers differ or there is noise",
    )
    yield Claim(
        "E after Eq. 51",
        "as η → 0 and K → ∞, R_J tends to R_B/√q, which is 1 for q = R_B²",
        Case("R_J at R_B = 0.7, q = 0.49", in_the_limit("R_J", q=0.49), "=", 1),
        Case("R_J at q = 0.8", in_the_limit("R_J", q=0.8), "=", 0.7 / sqrt(0.8)),
        Case("l at q = 0.49", in_the_limit("l", q=0.49), "=", 0.7),
        remark="The error stays above 0 all the same, because the student's length is only R_B.",
    )


def _teacher_claims(simulator: Simulator) -> Iterator[Claim]:
    def order_ratio(K: int, N: int) -> Quantity:
        # ε_g with teachers in turn over ε_g with random ones, which differ only at a finite N.
        given: dict[str, Any] = THREE_TEACHERS | {"K": K, "N": N, "eta": 0.5}
        in_turn = simulator.measure(E, "eps_g", t=10, **given)
        return in_turn / simulator.measure(E, "eps_g", t=10, order="random", **given)

    def learnt_q_bar(**given: Any) -> Quantity:
        # The student's overlap with the teachers, r_B, tends to their mean overlap q̄ (E Eq. 48).
        return simulator.measure(E, "r_B", t=inf, eta=1, K=3, R_B=0.7, **given)

    what = "ε_g in turn over that at random"
    yield Claim(
        "E after Eq. 31",
        "teachers in turn and at random give the same curves",
        Case(f"{what}, N = 1000, K = 3", order_ratio(K=3, N=1000), "=", 1, tolerance=0.001),
        ExpectedToFail(f"{what}, N = 30, K = 20", order_ratio(K=20, N=30), "=", 1, tolerance=0.001),
        condition="N ≫ K, as the paper assumes",
    )
    q_bar = EnsembleTeachers(eta=1, **THREE_TEACHERS).q_bar  # at q = R_B²
    independent = learnt_q_bar(q="independent", teachers="sign-flip")
    case = Case("q̄ of three teachers at R_B = 0.7", independent, "=", q_bar)
    yield Claim("E appendix", "independent teachers have q = R_B²", case)
    least_q = {K: Quantity(float(min(range_of_q(K, 0.7)))) for K in (3, inf)}  # at R_B = 0.7
    # q̄ grows with q. So if R_B² were the least q, no teachers could have a q̄ below q_bar.
    yield Claim(
        "E Sec. 4",
        "R_B² is the least that q can be",
        Case("the least q at R_B = 0.7, K = ∞", least_q[inf], "=", 0.49),
        ExpectedToFail("the least q at K = 3", least_q[3], "=", 0.49),
        ExpectedToFail("q̄ of three built with q = 0.3", learnt_q_bar(q=0.3), ">", q_bar),
        condition="K = ∞",
        remark="The paper calls it the minimum of its plotted values; that can read as a bound.",
    )


CLAIM_GROUPS = _error_claims, _limit_claims, _teacher_claims
