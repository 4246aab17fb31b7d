"""Rules that are typed as formulas, against closed forms and independent integrations."""

import pickle
from math import erf, exp, inf, pi, sqrt, tanh

import numpy as np
import pytest
from scipy.integrate import quad, solve_ivp
from scipy.optimize import brentq
from scipy.special import ndtr, owens_t

import ensemble_repro as er
from ensemble_repro import InputError, theory
from ensemble_repro.kinds.formula import read_formula
from ensemble_repro.learning.rules.from_formula import ARGUMENTS, rule_from

T, E, SPACE = "time-domain", "ensemble-teachers", "space-domain"
TYPED = {
    "gradient": {"rule": "-u + v", "output": "linear"},
    "hebb": {"rule": "sign(v)", "output": "sign"},
    "perceptron": {"rule": "sign(v) * (u*v <= 0)", "output": "sign"},
    "adatron": {"rule": "-u * (u*v < 0)", "output": "sign"},
}
MARGIN = {"rule": "sign(v) * (sign(v)*u < kappa)", "output": "sign"}
Z = "(-sign(v)*u*R/(l*sqrt(2 - 2*R^2)))"
BEST = {"rule": f"sign(v)*l*sqrt(2*(1 - R^2)/pi)/R*exp(-{Z}^2)/erfc({Z})", "output": "sign"}


def integrate(averages, eta, times, noise=0.0):
    """r and l² of a student from the papers' start, given α, β and γ from s_v, s_u and θ."""

    def rates(_, state):
        r, l2 = state
        s_v, s_u = sqrt(1 + noise), sqrt(l2)
        alpha, beta, gamma = averages(s_v, s_u, np.arccos(r / (s_v * s_u)))
        return eta * (alpha + beta * r), 2 * eta * (alpha * r + beta * l2) + eta**2 * gamma

    settings = {"method": "LSODA", "rtol": 1e-12, "atol": 1e-14, "t_eval": times}
    return solve_ivp(rates, (0, times[-1]), [0, 1], **settings).y


def of_difference(slope_and_square):
    """The averages of a rule of v − u alone, from two that depend on its deviation."""

    def averages(s_v, s_u, theta):
        slope, square = slope_and_square(sqrt(s_v**2 + s_u**2 - 2 * s_v * s_u * np.cos(theta)))
        return slope, -slope, square

    return averages


@pytest.mark.parametrize(
    ("name", "last"), [("gradient", 9), ("hebb", 2e7), ("perceptron", 3e10), ("adatron", 2e4)]
)
def test_a_named_rule_typed_as_a_formula_is_that_rule_down_to_small_errors(name, last):
    given = {"eta": 1, "t": np.geomspace(0.1, last, 7)}
    named = theory(T, rule=name, **given)
    assert 1e-5 < named["eps_g"][-1] < 1.3e-4
    for observable, values in theory(T, **TYPED[name], **given).items():
        assert values == pytest.approx(named[observable], rel=1e-6)


@pytest.mark.parametrize("name", TYPED)
@pytest.mark.parametrize(
    ("model", "given"),
    [
        (T, {"K": 3, "t": 1, "dt": 1, "schedule": "cosine", "tau": 4, "l_0": 0, "sigma_B2": 0.1}),
        (T, {"K": inf, "t_end": 6, "ema_time": 2, "averaging": "weights", "weight_decay": 0.1}),
        (T, {"t": inf, "sigma_B2": 0.3}),
        (E, {"K": 2, "R_B": [0.9, 0.5], "q": 0.4, "sigma_B2": [0, 1], "t": 3, "R_0": -1}),
        (SPACE, {"K": 3, "t": 2, "examples": "own", "R_0": 1}),
    ],
)
def test_a_formula_works_with_everything_that_a_named_rule_does(name, model, given):
    given = {"eta": 0.7, "sigma_J2": 0.2, **given}
    named = theory(model, rule=name, **given)
    assert theory(model, **TYPED[name], **given) == pytest.approx(named, rel=1e-5, abs=1e-9)


@pytest.mark.parametrize(("kappa", "noise"), [(0.5, 0), (0.01, 0), (3, 0.2), (-0.2, 0.1)])
def test_the_margin_rule_is_its_closed_form(kappa, noise):
    def averages(s_v, s_u, theta):
        h, cot, density = kappa / s_u, 1 / np.tan(theta), sqrt(2 / pi)
        beta = -density * exp(-h * h / 2) * ndtr(h * cot) / s_u
        return density * ndtr(h / np.sin(theta)) / s_v, beta, ndtr(h) - 2 * owens_t(h, cot)

    times = [0.5, 5, 500]
    r, l2 = integrate(averages, 0.8, times, noise)
    found = theory(T, eta=0.8, t=times, sigma_B2=noise, variables={"kappa": kappa}, **MARGIN)
    assert found["eps_g"] == pytest.approx(np.arccos(r / np.sqrt(l2 * (1 + noise))) / pi, rel=1e-6)


def clipped(deviation):
    h = 0.3 / deviation
    inside = erf(h / sqrt(2))
    return inside, deviation**2 * (inside - sqrt(2 / pi) * h * exp(-h * h / 2)) + 0.09 * (
        1 - inside
    )


def steep(deviation):
    widened = 1 + 2 * (40 * deviation) ** 2
    return 80 / sqrt(pi * widened), 2 / pi * np.arcsin(1 - 1 / widened)


@pytest.mark.parametrize("noise", [0, 0.3])
@pytest.mark.parametrize(
    ("rule", "slope_and_square"),
    [
        ("sign(v - u)", lambda deviation: (sqrt(2 / pi) / deviation, 1)),
        ("max(-0.3, min(0.3, v - u))", clipped),
        ("erf(40*(v - u))", steep),
    ],
)
def test_rules_of_the_difference_give_a_squared_error(rule, slope_and_square, noise):
    times = [1, 10, 60]
    r, l2 = integrate(of_difference(slope_and_square), 0.4, times, noise)
    found = theory(T, rule=rule, output="linear", eta=0.4, t=times, sigma_B2=noise)
    assert found["eps_g"] == pytest.approx((1 - 2 * r + l2 + noise) / 2, rel=1e-5, abs=1e-11)


@pytest.mark.parametrize("sigma", [0.3765, 0.378, 0.3794])
def test_two_coarse_sums_that_agree_by_chance_are_not_taken_for_settled(sigma):
    """A steady deviation σ of v − u needs η·γ = 2α·(σ² − noise)."""

    def mean(of):
        def weighted(a):
            return of(a, tanh(13.285 * (sigma * a - 1.3588))) * exp(-a * a / 2) / sqrt(2 * pi)

        return quad(weighted, -9, 9, points=[1.3588 / sigma], epsabs=1e-12, epsrel=1e-12)[0]

    alpha, gamma = mean(lambda a, f: f * a / sigma), mean(lambda a, f: f * f)
    given = {"eta": 2 * alpha * (sigma**2 - 0.01) / gamma, "sigma_B2": 0.01, "R_0": 0.9, "t": inf}
    found = theory(T, rule="tanh(13.285*(v - u - 1.3588))", output="linear", **given)
    assert found["eps_g"] == pytest.approx(sigma**2 / 2, rel=1e-6)


def test_the_error_is_the_machines_and_not_the_rules():
    errors = theory(T, rule="sign(v - u)", output=["linear", "sign"], eta=0.5, t=1)["eps_g"]
    assert errors[0] == pytest.approx(0.621, abs=5e-4)
    cosine = theory(T, eta=0.5, t=1)["R"]
    assert theory(T, output="sign", eta=0.5, t=1)["eps_g"] == pytest.approx(np.arccos(cosine) / pi)


def test_a_smooth_rule_matches_gauss_hermite():
    nodes, weights = np.polynomial.hermite_e.hermegauss(120)
    a, b, weight = *np.meshgrid(nodes, nodes), np.outer(weights, weights) / (2 * pi)

    def averages(s_v, s_u, theta):
        v, u = s_v * a, s_u * (a * np.cos(theta) + b * np.sin(theta))
        error, slope = np.tanh(v) - np.tanh(u), 1 - np.tanh(u) ** 2
        alpha, beta = (1 - np.tanh(v) ** 2) * slope, -(slope**2) - 2 * error * slope * np.tanh(u)
        return [(weight * each).sum() for each in (alpha, beta, (error * slope) ** 2)]

    r, l2 = integrate(averages, 1.5, [2, 20], 0.1)
    rule = "(tanh(v) - tanh(u)) / cosh(u)^2"
    found = theory(T, rule=rule, output="linear", eta=1.5, t=[2, 20], sigma_B2=0.1)
    assert found["eps_g"] == pytest.approx((1.1 - 2 * r + l2) / 2, rel=1e-6)


def test_kinouchi_and_catichas_rule_reaches_their_bound():
    t = np.array([1, 1e4])
    scaled = t * theory(T, eta=1, R_0=0.1, t=t, **BEST)["eps_g"]
    assert scaled == pytest.approx([0.2697, 0.88], abs=5e-3)
    assert scaled[0] == pytest.approx(0.2697, abs=5e-5)


def test_two_breaks_that_lie_close_together_are_both_found():
    """The bump passes its threshold only for u within about 0.02 of 1/√2."""
    first = "u*exp(-u*u) > 0.4285"
    edges = [brentq(lambda u: u * exp(-u * u) - 0.4285, *ends) for ends in ((0, 0.7), (0.71, 2))]
    second = f"{edges[0]} < u < {edges[1]}"
    given = {"output": "sign", "eta": 5, "t": 0.2}
    hidden, plain = (theory(T, rule=f"sign(v)*({each})", **given) for each in (first, second))
    assert hidden["R"] > 0.005 and hidden == pytest.approx(plain, rel=1e-5)


def test_a_swept_variable_and_an_optimal_rate_reach_the_rule():
    given = {"t": 3, "sigma_B2": 0.1, **MARGIN}
    swept = theory(T, eta="optimal", variables={"kappa": 1}, kappa=np.array([0.0, 1.0]), **given)
    named = theory(T, eta="optimal", **given | {"rule": "perceptron"})
    assert swept["eta"][0] == pytest.approx(named["eta"], rel=1e-3)
    assert swept["eps_g"][1] < swept["eps_g"][0] == pytest.approx(named["eps_g"], rel=1e-6)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"rule": "percepton"}, "did you mean perceptron"),
        ({"rule": "ada-tron"}, "did you mean adatron"),
        ({"rule": "log(u)"}, "not finite at u = -1"),
        ({"rule": "sqrt(2 - l)*sign(v)"}, r"not finite at v = \S+, l = 2"),
        ({"rule": "1/(u - 0.77)"}, r"not finite at u = 0.77|largest near u = 0.77"),
        ({"rule": "sign(v)*(log(u) < 1)"}, "not finite"),
        ({"rule": "floor(v - u)"}, "endlessly many places"),
        ({"rule": "sign(sin(9*u))"}, "endlessly many places"),
        ({"rule": "u^3*sin(1e4*u)", "l_0": 2}, "cannot be averaged accurately"),
        ({"rule": "sin(1e4*u)"}, "cannot be averaged accurately"),
        ({"rule": "(v - u)/(1 + t)"}, "does not run"),
        ({"rule": "v - u*tau"}, "needs tau, which has no value"),
        ({"rule": "__import__(v)"}, "not a known function"),
        ({"rule": "v.real"}, "not a number or a formula"),
        ({"rule": "(lambda: v)()"}, "not a number or a formula"),
        ({"rule": "v - constants"}, "not a known name, or one declared as a variable"),
    ],
)
def test_a_formula_that_has_no_theory_is_refused_with_the_cause(given, message):
    with pytest.raises(InputError, match=message):
        theory(T, **{"output": "sign", "eta": 1, "t": 10} | given)


def test_a_formula_needs_its_output_and_students_their_own_examples():
    with pytest.raises(InputError, match="output: is missing"):
        theory(T, rule="v - u", eta=1, t=1)
    with pytest.raises(InputError, match="use examples: own"):
        theory(SPACE, eta=1, t=1, K=2, **TYPED["hebb"])


def test_a_rule_is_the_same_one_after_a_journey_to_a_cluster():
    rule = rule_from(read_formula("-u*(u*v < 0)", ARGUMENTS))
    assert pickle.loads(pickle.dumps(rule)) is rule and rule.scale_free
    assert not rule_from(read_formula("-u*(u*v < -1)", ARGUMENTS)).scale_free


def test_a_formula_is_saved_with_its_result_and_stays_text_in_a_spreadsheet(tmp_path):
    spec = {"model": T, "variables": {"kappa": 0.5}, "parameters": {"eta": 1, "output": "sign"}}
    spec |= {"x": {"t": [1, 2]}, "curves": {"rule": ["-u * (u*v < 0)", MARGIN["rule"], "hebb"]}}
    result = er.run(spec)
    table = next(path for path in er.save(result, tmp_path, ["png"]) if path.suffix == ".csv")
    assert ",-u" not in table.read_text(encoding="utf-8")
    for again in er.load(table), er.run(table.with_suffix(".json")):
        for rule in spec["curves"]["rule"]:
            assert (
                again.rows(rule=rule)["value"].tolist() == result.rows(rule=rule)["value"].tolist()
            )
    assert len(set(result.table["value"])) == 6


def test_a_small_factor_in_a_formula_is_not_taken_for_rest():
    slow = theory(T, rule="c*(v - u)", output="linear", variables={"c": 1e-10}, eta=1, t=1e10)
    assert slow["eps_g"] == pytest.approx(exp(-2), rel=1e-5)


@pytest.mark.parametrize(("name", "R_0"), [("hebb", 0), ("perceptron", -0.5)])
def test_a_formula_whose_error_falls_for_ever_has_an_infinite_best_rate(name, R_0):
    given = {"eta": "optimal", "t": np.array([0.5, 1, 2]), "R_0": R_0}
    typed, named = theory(T, **given, **TYPED[name]), theory(T, **given, rule=name)
    assert typed["eta"].tolist() == [inf, inf, inf]
    assert typed["eps_g"] == pytest.approx(named["eps_g"], rel=1e-6)


@pytest.mark.parametrize(("name", "t"), [("gradient", 1e6), ("gradient", inf), ("adatron", inf)])
def test_a_formula_is_followed_to_the_end_of_a_decaying_rate(name, t):
    given = {"eta": 1, "t": t, "schedule": "power", "tau": 1, "power": 0.5, "sigma_B2": 0.1}
    named = theory(T, **given, rule=name)["eps_g"]
    assert theory(T, **given, **TYPED[name])["eps_g"] == pytest.approx(named, rel=1e-6)


def test_a_narrow_peak_at_the_zero_of_a_logarithm_is_found():
    """At the start, dR/dt is the mean of the peaks at u = ±1, each of area √(π/4e6)."""
    found = theory(T, rule="v*exp(-1e6*log(u*u)^2)", output="linear", eta=1, t=1e-3)
    assert found["R"] == pytest.approx(1e-3 * exp(-1 / 2) / sqrt(2e6), rel=1e-3)


def test_narrow_peaks_at_the_zeros_of_a_wave_are_found():
    """Each has the area √(π/1e6), and those at u = ±π/2 and ±3π/2 have all the weight."""
    found = theory(T, rule="v*exp(-1e6*cos(u)^2)", output="linear", eta=1, t=1e-3)
    weight = exp(-(pi**2) / 8) + exp(-9 * pi**2 / 8)
    assert found["R"] == pytest.approx(1e-3 * weight * sqrt(2 / 1e6), rel=1e-3)


IN_PLANE = " + 0*v"  # which hides a formula's form


@pytest.mark.parametrize("hidden", ["", " + 0*l", IN_PLANE])
@pytest.mark.parametrize("eta", [0.01, 0.5])
def test_a_rate_that_fades_slowly_leaves_only_the_noise(eta, hidden):
    given = {"output": "linear", "sigma_B2": 0.1, "schedule": "power", "tau": 1, "power": 0.5}
    found = theory(T, rule="sign(v - u)" + hidden, eta=eta, t=inf, **given)
    assert found["eps_g"] == pytest.approx(0.05, rel=1e-7)


@pytest.mark.parametrize("hidden", ["", IN_PLANE])
def test_the_sign_of_the_error_follows_a_falling_rate_without_noise(hidden):
    """Its steady deviation is η·√(π/8), from 2η·√(2/π)·σ = η²."""
    given = {"output": "linear", "eta": 1, "schedule": "power", "tau": 1, "power": 1, "t": 1e4}
    found = theory(T, rule="sign(v - u)" + hidden, **given)
    assert found["eps_g"] == pytest.approx(pi / 16 * 1e-8, rel=1e-3)


def test_a_student_that_has_reached_its_teacher_has_its_limit_while_its_direction_still_drifts():
    given = {"output": "linear", "eta": 0.1, "schedule": "power", "tau": 1, "power": 0.5, "t": inf}
    assert theory(T, rule="max(-0.3, min(0.3, v - u))", **given)["eps_g"] == 0


def test_a_long_average_from_no_length_has_polyak_and_rupperts_error():
    given = {"eta": 0.1, "t": 1e3, "t_end": 1e5, "K": inf, "l_0": 0, "sigma_B2": 0.1}
    found = theory(T, rule="sign(v - u)", output="linear", **given)["eps_g"]
    variance = brentq(lambda s2: 2 * sqrt(2 / pi / s2) * (s2 - 0.1) - 0.1, 0.1, 1)  # of v − u
    assert found - 0.05 == pytest.approx(pi / 4 * variance / 99e3, rel=1e-3)


@pytest.mark.parametrize("hidden", ["", IN_PLANE])
def test_a_rule_that_takes_no_step_at_its_start_stays_there(hidden):
    given = {"eta": 1, "t": [5, inf]}
    strict = theory(T, rule="sign(v)*(sign(v)*u < 0)" + hidden, output="sign", l_0=0, **given)
    assert strict["eps_g"].tolist() == [0.5, 0.5]
    taught = theory(T, rule="sign(v - u)" + hidden, output="linear", R_0=1, **given)
    assert not taught["eps_g"].any()


@pytest.mark.parametrize("l_0", [1, 0.3])
def test_hebbs_rule_moves_a_student_off_its_teacher(l_0):
    given = {"eta": 1, "t": 2, "R_0": 1, "l_0": l_0}
    named = theory(T, rule="hebb", **given)
    for rule in "sign(v)", "sign(v)" + IN_PLANE:
        assert theory(T, rule=rule, output="sign", **given) == pytest.approx(named, rel=1e-6)


@pytest.mark.parametrize("rule", ["-u + v", "v - u" + IN_PLANE, "2*(2/(1 + exp(u - v)) - 1)"])
def test_a_tiny_error_is_right_or_0(rule):
    errors = theory(T, rule=rule, output="linear", eta=1, t=[30, 40, 60, 1e3])["eps_g"]
    assert errors[1] / errors[0] == pytest.approx(exp(-10), rel=1e-4)
    assert errors[2:].tolist() == [0, 0]


def test_a_tiny_angle_is_right_or_0():
    errors = theory(T, rule="-u + v", output="sign", eta=1, t=[30, 60, 1e3])["eps_g"]
    assert errors[0] == pytest.approx(sqrt(2) * exp(-15) / pi, rel=1e-5) and not errors[1:].any()


def test_the_cube_of_the_error_diverges_when_its_equation_does():
    """The variance of v − u follows dw/dt = −6η·w² + 15η²·w³, from w = 2."""
    a, b = 6 * 0.3, 15 * 0.3**2
    end = b / a**2 * np.log(2 * b / (2 * b - a)) - 1 / (2 * a)
    given = {"rule": "(v - u)^3", "output": "linear", "t": [0, 0.9999 * end, 1.0001 * end, inf]}
    stable, wild = theory(T, eta=np.array([[0.1], [0.3]]), **given)["eps_g"]
    assert np.isfinite(stable).all() and stable[-1] == 0
    assert wild[0] == pytest.approx(1) and 10 < wild[1] < 1e3 and wild[2:].tolist() == [inf, inf]


@pytest.mark.parametrize(
    "given",
    [
        {"t": 10},
        {"t": 0, "dt": 5, "K": 3},
        {"t": 0, "t_end": 10, "K": inf},
        {"t": 5, "t_end": 10, "K": inf},
        {"t": inf, "schedule": "power", "tau": 9, "power": 2},
    ],
)
def test_a_student_that_has_diverged_makes_its_ensemble_diverge(given):
    assert theory(T, rule="(v - u)^3", output="linear", eta=1, **given)["eps_g"] == inf


def test_fast_growth_is_no_divergence_if_the_steps_are_bounded():
    found = theory(T, rule="max(-1e3, min(1e3, (v - u)^3))", output="linear", eta=1e4, t=1e3)
    assert found["eps_g"] == pytest.approx(pi / 16 * 1e14, rel=1e-4)


def test_the_far_tail_of_an_exponential_loss_counts():
    """At the start, d(l²)/dt is η²·γ = η²·exp(2·l²), less 2η·l²·exp(l²/2)."""
    given = {"rule": "sign(v)*exp(-sign(v)*u)", "output": "sign", "l_0": 4}
    early, late = theory(T, eta=1e-6, t=[1e-7, 1], **given)["l"]
    rate = 1e-12 * exp(32) - 2e-6 * 16 * exp(8)
    assert early**2 - 16 == pytest.approx(rate * 1e-7, rel=1e-3) and late == inf
