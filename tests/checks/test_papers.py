"""The papers' closed forms solve the papers' differential equations, and guard the figures."""

import numpy as np
import pytest
from checking import outcomes
from scipy.integrate import solve_ivp

import ensemble_repro as er
from ensemble_repro.theories.papers import EnsembleTeachers, TimeDomain


def solved(rates, start, span):
    return solve_ivp(lambda t, y: rates(*y), span, start, rtol=1e-11, atol=1e-12).y[:, -1]


@pytest.mark.parametrize("eta", [0.3, 1, 1.7])
def test_the_time_domain_forms_solve_equations_21_to_27(eta):
    paper = TimeDomain(eta, sigma_B2=0.2, sigma_J2=0.3)

    def rates(r, l2):
        return eta * (1 - r), 2 * eta * (r - l2) + eta**2 * (1.5 + l2 - 2 * r)

    r, l2 = solved(rates, [0, 1], [0, 0.7])
    [Q] = solved(lambda Q: [eta * (r - Q)], [l2], [0.7, 2])
    assert (paper.r(0.7), paper.l2(0.7), paper.Q(0.7, 2)) == pytest.approx((r, l2, Q))
    assert paper.steady_eps_g(3) == pytest.approx(paper.eps_g([99, 199, 299], [1 / 3] * 3))


@pytest.mark.parametrize("eta", [0.3, 1, 1.7])
def test_the_ensemble_teachers_forms_solve_equations_29_to_35(eta):
    paper = EnsembleTeachers(eta, K=4, R_B=0.7, q=0.6, sigma_B2=0.1, sigma_J2=0.2)

    def rates(r_BJ, r_J, l2):
        of_l2 = 2 * eta * (r_BJ - l2) + eta**2 * (l2 - 2 * r_BJ + 1.3)
        return eta * ((1 + 3 * 0.6) / 4 - r_BJ), eta * (0.7 - r_J), of_l2

    found = paper.r_BJ(2), paper.r_J(2), paper.l2(2)
    assert found == pytest.approx(solved(rates, [0, 0, 1], [0, 2]))


def test_unequal_weights_and_a_noisy_truth_are_as_in_the_general_theory():
    noises = {"sigma_B2": 0.1, "sigma_J2": 0.2}
    general = er.theory(
        "time-domain", eta=0.6, times=[1, 1.5, 4], weights=[0.2, 0.5, 0.4], **noises
    )
    assert TimeDomain(0.6, **noises).eps_g([1, 1.5, 4], [0.2, 0.5, 0.4]) == pytest.approx(
        general["eps_g"]
    )
    given = {"eta": 0.6, "K": 3, "R_B": 0.7, "q": 0.6, "sigma_A2": 0.3, **noises}
    paper, general = EnsembleTeachers(**given), er.theory("ensemble-teachers", t=np.inf, **given)
    found = paper.eps_Jg(np.inf), paper.eps_Bg()
    assert found == pytest.approx((general["eps_g"], general["eps_B"]))


def test_a_figure_that_departs_from_the_paper_is_a_mismatch(monkeypatch):
    honest = TimeDomain.Q
    monkeypatch.setattr(TimeDomain, "Q", lambda *arguments: honest(*arguments) + 1e-7)
    [(verdict, reason)] = outcomes("time-domain/fig4", N=100)
    assert verdict == "mismatch" and "the paper's equation" in reason
    assert outcomes("time-domain/fig4", N=100, eta=0.9) == [("agrees", "")]
