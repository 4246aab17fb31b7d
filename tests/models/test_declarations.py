"""What the models declare, where saved results and users' own names depend on it."""

import pytest

import ensemble_repro as er
from ensemble_repro.models import MODELS

LEARNING = "schedule tau power weight_decay l_0 R_0 t_end"
COLUMNS = {
    "time-domain": "eta t K dt times sigma_B2 sigma_J2 weights ema_time averaging "
    f"inputs rule output {LEARNING} N",
    "ensemble-teachers": "eta t K R_B q sigma_A2 sigma_B2 sigma_J2 order teachers brothers dt "
    f"weights ema_time averaging inputs rule output {LEARNING} N",
    "space-domain": f"eta t K sigma_B2 sigma_J2 averaging inputs rule output {LEARNING} examples N",
    "either-domain": "domain eta t K dt sigma_B2 sigma_J2 averaging "
    f"inputs rule output {LEARNING} examples N",
    "committee": "eta t K M sigma_B2 sigma_J2 brothers dt weights ema_time averaging "
    f"inputs {LEARNING} N",
    "regression": "eta t K dt times sigma_B2 sigma_J2 weights ema_time averaging "
    f"{LEARNING} spectrum teacher_spectrum batch momentum N",
}


@pytest.mark.parametrize("model", MODELS)
def test_the_parameters_keep_the_order_of_a_results_columns(model):
    assert list(MODELS[model].parameters) == COLUMNS[model].split()


def test_a_models_own_version_of_a_shared_parameter_is_used():
    assert MODELS["committee"].parameters["R_0"].listed
    assert "optimal" not in MODELS["regression"].parameters["schedule"].words


def test_a_variable_is_not_taken_for_another_models_parameter():
    given = {"eta": 0.5, "t": 1, "sigma_B2": 0.2}
    found = er.theory("time-domain", variables={"sigma_A2": 5}, **given)
    assert found["eps_g"] == er.theory("time-domain", **given)["eps_g"]


def test_greek_names_work_in_formulas_and_calls():
    given = {"eta": 0.5, "t": 1, "K": 2, "dt": 3, "sigma_B2": 0.2}
    define = {"sum": "η² + Δt + σ_B²", "quiet": "eps_g(σ_B²=0, Δt=2*η)"}
    found = er.theory("time-domain", define=define, **given)
    assert found["sum"] == pytest.approx(3.45)
    assert found["quiet"] == er.theory("time-domain", **given | {"sigma_B2": 0, "dt": 1})["eps_g"]
