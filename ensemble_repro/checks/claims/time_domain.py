"""What the time-domain paper (T) claims."""

from collections.abc import Iterator
from math import inf, isinf, log, sqrt
from typing import Any

from ensemble_repro.checks.claims.findings import Case, Claim
from ensemble_repro.checks.claims.quantities import Quantity, Simulator
from ensemble_repro.theories.papers import TimeDomain

T, SPACE = "time-domain", "space-domain"
NOISY: dict[str, Any] = {"sigma_B2": 0.2, "sigma_J2": 0.2}
S = 0.4
# A slope at the start is taken over this time.
INSTANT = 1e-7


def steady(simulator: Simulator, name: str, **given: Any) -> Quantity:
    return simulator.measure(T, name, inf, {"t": 20}, **given)


def steady_error(simulator: Simulator, K: float, model: str = T, **given: Any) -> Quantity:
    """Take the error of K members, long after the start and, if brothers, far apart."""
    stand_ins: dict[str, float] = {"t": 20}
    if isinf(K):
        stand_ins["K"] = 20
    if model == T and K > 1:
        given["dt"], stand_ins["dt"] = inf, 5
    return simulator.measure(model, "eps_g", inf, stand_ins, K=K, **given)


def shortfall(eta: float, t: float) -> float:
    """Compute R(∞) − R(t)."""
    paper = TimeDomain(eta, **NOISY)
    return paper.R(inf) - paper.R(t)


def simulated_shortfall(simulator: Simulator, eta: float, t: float) -> Quantity:
    at_t = simulator.measure(T, "R", t, eta=eta, **NOISY)
    return steady(simulator, "R", eta=eta, **NOISY) - at_t


def claims(simulator: Simulator) -> Iterator[Claim]:
    yield from _of_one_student(simulator)
    yield from _of_its_speed(simulator)
    yield from _of_brothers(simulator)
    yield from _of_time_against_space(simulator)


def _of_one_student(simulator: Simulator) -> Iterator[Claim]:
    def length(eta: float, **noises: Any) -> Quantity:
        return steady(simulator, "l", eta=eta, **noises)

    R = steady(simulator, "R", eta=1.5, **NOISY)
    cases = (
        Case("l(∞) at η = 1, S = 0.4", length(1, **NOISY), "=", sqrt(1 + S)),
        Case("l(∞) at η = 1.5", length(1.5, **NOISY), "=", sqrt(1 + 3 * S)),
        Case("R(∞) at η = 1.5", R, "=", 1 / sqrt(1 + 3 * S)),
    )
    yield Claim("T Eqs. 36, 37", "l tends to √(1 + σ̄²), and R to its inverse", *cases)
    yield Claim(
        "T Sec. 5",
        "l diverges outside 0 < η < 2",
        Case("l(∞) at η = 2.1, S = 0", length(2.1), "=", inf),
        Case("l(∞) at η = −0.1, S = 0", length(-0.1), "=", inf),
        Case("l(∞) at η = 2, S = 0.4", length(2, **NOISY), "=", inf),
        Case("l(∞) at η = 2, S = 0", length(2), "=", inf, role="edge"),
        Case("l(∞) at η = 0, S = 0.4", length(0, **NOISY), "=", inf, role="edge"),
        condition="η ≠ 0, and at η = 2 there is noise",
    )


def _of_its_speed(simulator: Simulator) -> Iterator[Claim]:
    def slope_of_l2(eta: float) -> Quantity:
        return Quantity((TimeDomain(eta, **NOISY).l2(INSTANT) - 1) / INSTANT)

    def rise(name: str, eta: float, t: float) -> Quantity:
        start, soon = simulator.along(T, name, [0, t], eta=eta, **NOISY)
        return soon - start

    def rate_against_one(eta: float, t: float = 22) -> Quantity:
        # Just above η = 1 the two exponentials are close, and the slower wins only after t ≈ 17.
        rate, at_one = (log(shortfall(each, t) / shortfall(each, t + 1)) for each in (eta, 1))
        return Quantity(rate - at_one)

    yield Claim(
        "T Eqs. 38, 41",
        "l first falls or rises as η is below or above 2/(2 + S), and R first rises at the rate η",
        Case("dl²/dt at η = 0.8, S = 0.4", slope_of_l2(0.8), "<", 0),
        Case("dl²/dt at η = 5/6", slope_of_l2(2 / (2 + S)), "=", 0),
        Case("dl²/dt at η = 0.9", slope_of_l2(0.9), ">", 0),
        Case("l²(0.1) − l²(0) at η = 0.4", rise("l2", 0.4, 0.1), "<", 0),
        Case("l²(0.1) − l²(0) at η = 1.5", rise("l2", 1.5, 0.1), ">", 0),
        Case("dR/dt at η = 1.5", Quantity(TimeDomain(1.5).R(INSTANT) / INSTANT), "=", 1.5),
        Case("R(0.05) − R(0) at η = 0.4", rise("R", 0.4, 0.05), "=", 0.4 * 0.05, 0.001),
    )
    late_rate = "R's late rate at η = {:.3g}, less that at 1; S = 0.4"
    slower = [Case(late_rate.format(e), rate_against_one(e), "<", 0) for e in (0.5, 0.9, 1.1, 1.5)]
    lag = simulated_shortfall(simulator, 0.5, 3) - simulated_shortfall(simulator, 1, 3)
    faster = rate_against_one(5 / 3, t=12)  # any later, its shortfall is lost in rounding
    yield Claim(
        "T after Eq. 43",
        "R converges fastest at η = 1",
        *slower,
        Case("R(∞) − R(3) at η = 0.5, less that at 1", lag, ">", 0),
        Case(late_rate.format(5 / 3), faster, "<", 0, role="edge"),
        condition="η ≠ 4/(2 + S), where the slower term vanishes",
    )


def _of_brothers(simulator: Simulator) -> Iterator[Claim]:
    def error(K: float, eta: float) -> Quantity:
        return steady_error(simulator, K, eta=eta, **NOISY)

    with_start = simulator.measure(T, "q", 0, {"dt": 20}, dt=inf, K=2, eta=1, **NOISY)
    case = Case("q(0, ∞) at η = 1, S = 0.4", with_start, "=", 0)
    yield Claim("T Fig. 4", "the student ends up orthogonal to its start", case)
    noiseless, noisy_q = TimeDomain(eta=1), steady(simulator, "q", K=2, dt=1, eta=1, **NOISY)
    yield Claim(
        "T Fig. 5",
        "the student keeps moving in the steady state",
        Case("steady q, 1 apart, at η = 1, S = 0.4", noisy_q, "<", 1),
        Case("q(50, 51) at S = 0", Quantity(noiseless.q(50, 51)), "<", 1, role="edge"),
        condition="there is noise",
    )
    of_three, gain = error(3, 1), Quantity(noiseless.steady_eps_g(3) - noiseless.steady_eps_g(1))
    yield Claim(
        "T Eqs. 49–55",
        "the steady ε_g falls as η falls and as K grows, to σ_B²/2",
        Case("ε_g at η = 0.5, less that at 1; K = 3", error(3, 0.5) - of_three, "<", 0),
        Case("ε_g at K = 3, less that at 1; η = 1", of_three - error(1, 1), "<", 0),
        Case("ε_g at K = ∞, noises 0.2", error(inf, 1), "=", 0.1),
        Case("ε_g at K = 3, less that at 1; S = 0", gain, "<", 0, role="edge"),
        condition="there is noise",
    )


def _of_time_against_space(simulator: Simulator) -> Iterator[Claim]:
    def error(model: str, K: float, eta: float = 1, sigma_B2: float = 0.5) -> Quantity:
        return steady_error(simulator, K, model, eta=eta, sigma_B2=sigma_B2, sigma_J2=0.5)

    in_time, in_space, quieter = error(T, inf), error(SPACE, inf), error(T, inf, sigma_B2=0.1)
    at_half = error(SPACE, inf, eta=0.5) / error(T, inf, eta=0.5)
    yield Claim(
        "T after Eq. 57",
        "time is twice as effective as space: at K = ∞, space leaves twice the error",
        Case("space over time at η = 1, noises 0.5", in_space / in_time, "=", 2),
        Case("the same at σ_B² = 0.1", error(SPACE, inf, sigma_B2=0.1) / quieter, "=", 2),
        Case("space over time at η = 0.5", at_half, "=", 2, role="edge"),
        condition="η = 1",
        remark=(
            "The paper's derivation has that condition, and its abstract does not. In general the "
            "ratio is 2/(2 − η). The ensemble in time also sees K times the examples."
        ),
    )
    left_if_quieter = quieter / error(T, 1, sigma_B2=0.1)
    yield Claim(
        "T Eq. 57",
        "at η = 1, K = ∞ leaves ¼ of the error in time, and ½ in space",
        Case("the share left in time; noises 0.5", in_time / error(T, 1), "=", 1 / 4),
        Case("the share left in space", in_space / error(SPACE, 1), "=", 1 / 2),
        Case("the share left in time at σ_B² = 0.1", left_if_quieter, "=", 1 / 4, role="edge"),
        condition="the noises are equal, as the paper assumes",
    )
