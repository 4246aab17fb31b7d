"""What the time-domain paper (T) claims. A Case reads: label, value, relation, target.

An ExpectedToFail lies outside the claim's `condition`. NOISY sets σ_B² = σ_J² = 0.2; S is the sum.
"""

from collections.abc import Iterator
from functools import partial
from math import inf, log, sqrt
from typing import Any

from ensemble_repro.checks.claims.cases import Case, Claim, ExpectedToFail, Quantity, Simulator
from ensemble_repro.theories.papers import TimeDomain

T, SPACE = "time-domain", "space-domain"
NOISY: dict[str, Any] = {"sigma_B2": 0.2, "sigma_J2": 0.2}
S = 0.4  # the total noise σ_B² + σ_J² of NOISY
INSTANT = 1e-7  # a slope at the start is taken over this time


def steady_error(simulator: Simulator, model: str, K: float, **given: Any) -> Quantity:
    """Measure ε_g of K students at t = ∞. In the time domain, their spacing dt is ∞ too."""
    spacing = {"dt": inf} if model == T and K > 1 else {}
    return simulator.measure(model, "eps_g", t=inf, K=K, **spacing, **given)


def R_to_go(eta: float, t: float) -> float:
    """Compute R(∞) − R(t)."""
    paper = TimeDomain(eta, **NOISY)
    return paper.R(inf) - paper.R(t)


def simulated_R_to_go(simulator: Simulator, eta: float, t: float) -> Quantity:
    steady = simulator.measure(T, "R", t=inf, eta=eta, **NOISY)  # R(∞); the result is R(∞) − R(t)
    return steady - simulator.measure(T, "R", t=t, eta=eta, **NOISY)


def _limit_claims(simulator: Simulator) -> Iterator[Claim]:
    length = partial(simulator.measure, T, "l", t=inf)
    R = simulator.measure(T, "R", t=inf, eta=1.5, **NOISY)
    yield Claim(
        "T Eqs. 36, 37",
        "l tends to √(1 + σ̄²), and R to its inverse",  # σ̄² = S·η/(2 − η)
        Case("l(∞) at η = 1, S = 0.4", length(eta=1, **NOISY), "=", sqrt(1 + S)),
        Case("l(∞) at η = 1.5", length(eta=1.5, **NOISY), "=", sqrt(1 + 3 * S)),
        Case("R(∞) at η = 1.5", R, "=", 1 / sqrt(1 + 3 * S)),
    )
    yield Claim(
        "T Sec. 5",
        "l diverges outside 0 < η < 2",
        Case("l(∞) at η = 2.1, S = 0", length(eta=2.1), "=", inf),
        Case("l(∞) at η = −0.1, S = 0", length(eta=-0.1), "=", inf),
        Case("l(∞) at η = 2, S = 0.4", length(eta=2, **NOISY), "=", inf),
        ExpectedToFail("l(∞) at η = 2, S = 0", length(eta=2), "=", inf),
        ExpectedToFail("l(∞) at η = 0, S = 0.4", length(eta=0, **NOISY), "=", inf),
        condition="η ≠ 0, and at η = 2 there is noise",
    )


def _start_claims(simulator: Simulator) -> Iterator[Claim]:
    def slope_of_l2(eta: float) -> Quantity:  # at t = 0, where l² = 1; INSTANT is a tiny time
        return Quantity((TimeDomain(eta, **NOISY).l2(INSTANT) - 1) / INSTANT)

    def rise(name: str, eta: float, t: float) -> Quantity:
        start, soon = simulator.at_times(T, name, [0, t], eta=eta, **NOISY)
        return soon - start

    early_R = rise("R", eta=0.4, t=0.05)
    yield Claim(
        "T Eqs. 38, 41",
        "l first falls or rises as η is below or above 2/(2 + S), and R first rises at the rate η",
        Case("dl²/dt at η = 0.8, S = 0.4", slope_of_l2(eta=0.8), "<", 0),
        Case("dl²/dt at η = 5/6", slope_of_l2(eta=2 / (2 + S)), "=", 0),
        Case("dl²/dt at η = 0.9", slope_of_l2(eta=0.9), ">", 0),
        Case("l²(0.1) − l²(0) at η = 0.4", rise("l2", eta=0.4, t=0.1), "<", 0),
        Case("l²(0.1) − l²(0) at η = 1.5", rise("l2", eta=1.5, t=0.1), ">", 0),
        Case("dR/dt at η = 1.5", Quantity(TimeDomain(1.5).R(INSTANT) / INSTANT), "=", 1.5),
        Case("R(0.05) − R(0) at η = 0.4", early_R, "=", 0.4 * 0.05, tolerance=0.001),
    )


def _speed_claims(simulator: Simulator) -> Iterator[Claim]:
    def decay_rate(eta: float, t: float) -> Quantity:  # R(∞) − R(t) falls as e^(−rate·t)
        return Quantity(log(R_to_go(eta, t) / R_to_go(eta, t + 1)))

    what = "R's late rate at η = {:.3g}, minus that at 1; S = 0.4"
    # Just above η = 1 the two exponentials are close, and the slower wins only after t ≈ 17.
    changes = {eta: decay_rate(eta, t=22) - decay_rate(1, t=22) for eta in (0.5, 0.9, 1.1, 1.5)}
    exception = decay_rate(5 / 3, t=12) - decay_rate(1, t=12)  # any later, it is lost in rounding
    lag = simulated_R_to_go(simulator, eta=0.5, t=3) - simulated_R_to_go(simulator, eta=1, t=3)
    yield Claim(
        "T after Eq. 43",
        "R converges fastest at η = 1",
        *(Case(what.format(eta), change, "<", 0) for eta, change in changes.items()),
        Case("R(∞) − R(3) at η = 0.5, minus that at 1", lag, ">", 0),
        ExpectedToFail(what.format(5 / 3), exception, "<", 0),
        condition="η ≠ 4/(2 + S), where the slower term vanishes",
    )


def _brother_claims(simulator: Simulator) -> Iterator[Claim]:
    error = partial(steady_error, simulator, T, **NOISY)
    q_far = simulator.measure(T, "q", t=0, dt=inf, simulated_at={"dt": 20}, K=2, eta=1, **NOISY)
    case = Case("q(0, ∞) at η = 1, S = 0.4", q_far, "=", 0)
    yield Claim("T Fig. 4", "the student ends up orthogonal to its start", case)
    noiseless = TimeDomain(eta=1)
    noisy_q = simulator.measure(T, "q", t=inf, K=2, dt=1, eta=1, **NOISY)
    yield Claim(
        "T Fig. 5",
        "the student keeps moving in the steady state",
        Case("steady q, 1 apart, at η = 1, S = 0.4", noisy_q, "<", 1),
        ExpectedToFail("q(50, 51) at S = 0", Quantity(noiseless.q(50, 51)), "<", 1),
        condition="there is noise",
    )
    of_three = error(K=3, eta=1)
    change_without_noise = Quantity(noiseless.steady_eps_g(K=3) - noiseless.steady_eps_g(K=1))
    yield Claim(
        "T Eqs. 49–55",
        "the steady ε_g falls as η falls and as K grows, to σ_B²/2",
        Case("ε_g at η = 0.5, minus that at 1; K = 3", error(K=3, eta=0.5) - of_three, "<", 0),
        Case("ε_g at K = 3, minus that at 1; η = 1", of_three - error(K=1, eta=1), "<", 0),
        Case("ε_g at K = ∞, noises 0.2", error(K=inf, eta=1), "=", 0.1),
        ExpectedToFail("ε_g at K = 3, minus that at 1; S = 0", change_without_noise, "<", 0),
        condition="there is noise",
    )


def _time_vs_space_claims(simulator: Simulator) -> Iterator[Claim]:
    error = partial(steady_error, simulator, eta=1, sigma_B2=0.5, sigma_J2=0.5)  # unless changed
    in_time, in_space = error(T, K=inf), error(SPACE, K=inf)
    quiet_time, quiet_space = error(T, K=inf, sigma_B2=0.1), error(SPACE, K=inf, sigma_B2=0.1)
    ratio_at_half = error(SPACE, K=inf, eta=0.5) / error(T, K=inf, eta=0.5)
    yield Claim(
        "T after Eq. 57",
        "time is twice as effective as space: at K = ∞, space leaves twice the error",
        Case("space over time at η = 1, noises 0.5", in_space / in_time, "=", 2),
        Case("the same at σ_B² = 0.1", quiet_space / quiet_time, "=", 2),
        ExpectedToFail("space over time at η = 0.5", ratio_at_half, "=", 2),
        condition="η = 1",
        remark=(
            "The paper's derivation has that condition, and its abstract does not. In general the "
            "ratio is 2/(2 − η). The ensemble in time also sees K times the examples."
        ),
    )
    left_if_quiet = quiet_time / error(T, K=1, sigma_B2=0.1)
    yield Claim(
        "T Eq. 57",
        "at η = 1, K = ∞ leaves ¼ of the error in time, and ½ in space",
        Case("the share left in time; noises 0.5", in_time / error(T, K=1), "=", 1 / 4),
        Case("the share left in space", in_space / error(SPACE, K=1), "=", 1 / 2),
        ExpectedToFail("the share left in time at σ_B² = 0.1", left_if_quiet, "=", 1 / 4),
        condition="the noises are equal, as the paper assumes",
    )


CLAIM_GROUPS = _limit_claims, _start_claims, _speed_claims, _brother_claims, _time_vs_space_claims
