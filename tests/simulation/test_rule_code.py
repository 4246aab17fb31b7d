"""Any rule with either machine, and formulas of l and R, on both engines."""

import numpy as np
import pytest
from comparing import FRESH, LEAST_P, least_p

import ensemble_repro as er
from ensemble_repro import compiling, refusals

RUNS, N, STEPS, KAPPA = 10_000, 8, 12, 0.3
RULE = "sign(v)*(sign(v)*u < kappa)*l*(1 - R)"
ROOT = {"rule": "(v - u)*sqrt(1.2 - reach*l)", "output": "linear"}


def literal_students(students, own_examples, R_B=1.0, teachers=1):
    """Runs of RULE at η = 1, whose sign-flip teachers take turns.

    Returns A, and the students as [run, step, student, component], from their start.
    """
    rng = np.random.default_rng(1)
    A, J = rng.standard_normal((RUNS, 1, N)), rng.standard_normal((RUNS, students, N))
    B = A * np.where(rng.random((teachers, RUNS, 1, N)) < (1 + R_B) / 2, 1, -1)
    history = [J]
    for step in range(STEPS):
        x = rng.standard_normal((RUNS, students if own_examples else 1, N)) / np.sqrt(N)
        teacher, length = B[step % teachers], np.linalg.norm(J, axis=2)
        R = (teacher * J).sum(axis=2) / length / np.linalg.norm(teacher, axis=2)
        sign = np.sign((teacher * x).sum(axis=2))
        u = (J * x).sum(axis=2) + np.sqrt(0.2) * rng.standard_normal(length.shape)
        J = J + (sign * (sign * u < KAPPA) * length / np.sqrt(N) * (1 - R))[..., None] * x
        history.append(J)
    return A[:, 0], np.stack(history, axis=1)


def p_of(model, engine, A, J, **given):
    shared = {"rule": RULE, "output": "sign", "eta": 1, "t": STEPS / N, "N": N, "sigma_J2": 0.2}
    ours = er.simulate(
        model,
        engine=engine,
        runs=RUNS,
        resources=FRESH,
        **{"variables": {"kappa": KAPPA}} | shared | given,
    ).overlaps
    V = J.mean(axis=1)
    pairs = (ours.r, A * V), (ours.l2, V * V), (ours.Q, J[:, 0] * J[:, -1])
    return min(least_p(each, product.mean(axis=1)) for each, product in pairs)


@pytest.mark.parametrize("engine", ["overlap", "direct"])
@pytest.mark.parametrize("examples", ["own", "shared"])
def test_students_in_space_each_have_their_own_length_and_cosine(monkeypatch, engine, examples):
    # Students who share their examples have no theory under a formula.
    monkeypatch.setattr(refusals, "_check_ensemble", lambda ensemble: None)
    A, J = literal_students(2, examples == "own")
    given = {"K": 2, "examples": examples, "averaging": "weights"}
    assert p_of("space-domain", engine, A, J[:, -1], **given) > LEAST_P


@pytest.mark.parametrize("engine", ["overlap", "direct"])
def test_the_cosine_is_to_the_teacher_who_gives_the_example(engine):
    A, J = literal_students(1, False, R_B=0.5, teachers=3)
    given = {"K": 3, "R_B": 0.5, "q": "independent", "teachers": "sign-flip"}
    assert p_of("ensemble-teachers", engine, A, J[:, -1], **given) > LEAST_P
    given["variables"] = {"kappa": 0.6}
    assert p_of("ensemble-teachers", engine, A, J[:, -1], **given) < LEAST_P


@pytest.mark.parametrize("engine", ["overlap", "direct"])
def test_a_running_average_takes_in_every_step_of_a_formula(engine):
    A, J = literal_students(1, False)
    given = {"K": np.inf, "t": 4 / N, "t_end": STEPS / N, "averaging": "weights"}
    assert p_of("time-domain", engine, A, J[:, 4:, 0], **given) > LEAST_P
    assert p_of("time-domain", engine, A, J[:, 2:, 0], **given) < LEAST_P


def test_a_sweep_of_a_variable_compiles_once():
    def simulate(kappa):
        given = {"rule": RULE, "output": "sign", "eta": 1, "t": 1, "N": 20, "runs": 2}
        return er.simulate("time-domain", variables={"kappa": 0}, kappa=kappa, **given)

    alone = simulate(0.5).mean("eps_g")
    compiled = len(compiling._dispatchers)
    swept = simulate(np.array([0.1, 0.5, 2])).mean("eps_g")
    assert len(compiling._dispatchers) == compiled
    assert swept[1] == alone and len(set(swept)) == 3


@pytest.mark.parametrize(
    "given", [{"rule": "gradient", "output": "sign"}, {"rule": "adatron", "output": "linear"}]
)
def test_the_error_is_the_machines_under_any_rule(given):
    given = given | {"eta": 0.5, "t": 1, "K": 2, "dt": 0.5, "sigma_B2": 0.1, "sigma_J2": 0.2}
    runs = er.simulate("time-domain", N=400, runs=200, **given)
    gap = runs.mean("eps_g") - er.theory("time-domain", **given)["eps_g"]
    assert abs(gap) < 4 * runs.stderr("eps_g") < 0.02


def test_a_step_that_is_not_finite_stops_the_run():
    """The theory keeps l below 1.2, but at N = 4 some starts are longer."""
    with pytest.raises(er.InputError, match=r"rule: is not finite at v = .*, l = [12]"):
        er.simulate("time-domain", variables={"reach": 1}, eta=0.1, t=1, N=4, **ROOT)


def test_a_formula_that_diverges_has_an_infinite_error():
    runs = er.simulate("time-domain", variables={"reach": 0}, eta=4, t=400, N=20, runs=2, **ROOT)
    assert runs.mean("eps_g") == np.inf
