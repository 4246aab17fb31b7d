from pathlib import Path

import numpy as np
import pytest

from ensemble_repro import Resources, run, simulate
from ensemble_repro.models import MODELS
from ensemble_repro.runner.execute import merged_jobs
from ensemble_repro.runner.experiment import Experiment
from ensemble_repro.simulation import trajectory
from ensemble_repro.spec import catalog
from ensemble_repro.spec.load import find

FRESH = Resources(cache=False)


def test_a_rerun_changes_no_byte_whatever_the_jobs(repro, write_spec):
    spec = write_spec("runs: 32", "runs: 3000")
    for jobs in 1, 3:
        repro("run", spec, "--jobs", jobs, "--no-cache", "--out", jobs, "--format", "png,pdf,svg")
    written = sorted(Path("1").iterdir())
    assert len(written) == 5
    assert [path.read_bytes() for path in written] == [
        Path("3", p.name).read_bytes() for p in written
    ]


@pytest.mark.parametrize("engine", ["overlap", "direct"])
@pytest.mark.parametrize(
    ("spec", "name", "values"),
    [
        ("time-domain/fig3", "eta", np.linspace(0.1, 1.5, 40).tolist()),
        ("time-domain/fig4", "t", [0.3, 1, 4]),
        ("ensemble-teachers/fig6", "K", [2, 5]),
    ],
)
def test_a_curve_does_not_depend_on_the_other_curves(spec, name, values, engine):
    given = {"N": 30, "runs": 5, "test_inputs": 20, "engine": engine, "resources": FRESH}
    among, alone = (run(spec, **given, **{name: each}) for each in (values, values[1]))
    ours, theirs = (each.rows(source="simulation", **{name: values[1]}) for each in (among, alone))
    assert len(ours["value"]) >= 5
    assert (ours["value"].tolist(), ours["stderr"].tolist()) == (
        theirs["value"].tolist(),
        theirs["stderr"].tolist(),
    )


def test_more_runs_extend_fewer_and_no_run_repeats():
    def errors(runs, seed=0):
        return simulate("time-domain", eta=1, t=1, N=10, runs=runs, seed=seed).values["eps_g"]

    assert errors(20_000)[:300].tolist() == errors(300).tolist()
    assert len({*errors(20_000), *errors(20_000, seed=1)}) == 40_000


@pytest.mark.parametrize(
    "given",
    [
        {"test_inputs": 5},
        {"rule": "perceptron"},
        {"rule": "perceptron", "test_inputs": 5},
        {"rule": "perceptron", "test_inputs": 5, "inputs": "binary", "engine": "direct"},
    ],
)
def test_more_runs_extend_fewer_where_errors_are_sampled(given):
    given = given | {"eta": 1, "t": 1, "dt": 1, "brothers": [3, 4], "K": 1, "R_B": 0.7, "N": 10}
    few, more = (simulate("ensemble-teachers", runs=runs, **given).values for runs in (2, 5))
    for name in "eps_g", "eps_B":
        assert few[name] == pytest.approx(more[name][:, :2], rel=1e-12)


def test_a_result_holds_the_mean_and_error_of_each_runs_values(write_spec):
    rows = run(write_spec(), runs=5000).rows(source="simulation", observable="q", eta=1)
    given = {"K": 2, "dt": 1, "sigma_B2": 0.2, "sigma_J2": 0.3, "N": 200}
    runs = simulate("time-domain", eta=1, t=rows["t"], runs=5000, **given).values["q"]
    assert rows["value"] == pytest.approx(runs.mean(axis=1), rel=1e-12)
    assert rows["stderr"] == pytest.approx(runs.std(axis=1, ddof=1) / 5000**0.5, rel=1e-9)


def test_the_standard_error_of_tiny_errors_does_not_underflow():
    spec = {"model": "time-domain", "x": {"t": [450]}, "simulation": {"N": 500}}
    point = run(spec, eta=1).rows(source="simulation")
    runs = simulate("time-domain", eta=1, t=450, N=500).values["eps_g"] * 1e200
    assert point["stderr"] * 1e200 == pytest.approx(runs.std(ddof=1) / 32**0.5)


def planned(*names):
    plans = [Experiment(spec).requests for spec in find(names)]
    return merged_jobs(plans)


@pytest.mark.parametrize("number", [2, 4, 6])
def test_figures_that_share_a_simulation_run_it_once(number):
    one, other = (f"ensemble-teachers/fig{each}" for each in (number, number + 1))
    together, alone = (
        [task.key for job in jobs for task in job.tasks(each_run=False)]
        for jobs in (planned(one, other), planned(one))
    )
    assert together == alone


def test_one_trajectory_serves_every_time_and_rate():
    [batch] = planned("time-domain/fig2")
    assert (len(batch.lanes), len(batch.trajectory.steps)) == (5, 11)


def test_the_papers_figures_have_the_papers_settings():
    specs = find(catalog.of_papers())
    assert len(specs) == 11
    for spec in specs:
        assert (spec.simulation.N, spec.simulation.test_inputs, spec.simulation.runs) == (
            2000,
            1e4,
            32,
        )
        assert spec.fixed.get("teachers", "sign-flip") == "sign-flip"


BUSY = {"eta": 0.8, "t": 0.5, "dt": 0.3, "K": 2, "M": 2, "brothers": 2, "R_B": 0.7, "q": 0.6}
BUSY |= {"schedule": "power", "tau": 1, "sigma_J2": 0.1, "R_0": 0.2, "domain": "space", "N": 12}
OTHERS = {"eta": 0.4, "t": 0.2, "dt": 0.6, "t_end": 2, "K": 3, "M": 1, "brothers": 3, "N": 15}
OTHERS |= {"sigma_A2": 0.1, "sigma_B2": 0.3, "sigma_J2": 0.4, "R_B": 0.5, "q": 0.8, "R_0": 0.6}
OTHERS |= {"schedule": "cosine", "tau": 3, "power": 2, "weight_decay": 0.2, "l_0": 0.5}
OTHERS |= {"weights": {"ema": 0.5}, "averaging": "weights", "inputs": "binary"}
OTHERS |= {"order": "random", "teachers": "sign-flip", "examples": "own", "domain": "time"}
OTHERS |= {"spectrum": 1.5, "teacher_spectrum": 1, "batch": 2, "ema_time": 0.4, "output": "sign"}
OTHERS |= {"momentum": 0.5, "rule": "perceptron"}
WITHOUT_DEFAULT = {"t_end": 1, "output": "linear"}


@pytest.mark.parametrize("model", MODELS)
def test_sweeping_any_parameter_equals_its_points_one_by_one(monkeypatch, model):
    """With a stream for each run, the direct engine's draws do not depend on the snapshots."""
    monkeypatch.setattr(trajectory, "MOST_RUNS_PER_STREAM", 1)
    known = MODELS[model].parameters
    for name in known.keys() - {"times"}:
        fixed = {n: v for n, v in BUSY.items() if n in known and (name, n) != ("t_end", "dt")}
        both = [fixed.pop(name, WITHOUT_DEFAULT.get(name, known[name].default)), OTHERS[name]]
        spec = {
            "model": model,
            "parameters": fixed,
        }
        spec["simulation"] = {"engine": "direct", "runs": 2, "N": fixed.pop("N", None)}
        if name == "N":
            del spec["simulation"]["N"]
        swept, *alone = (
            run(spec | {"x": {name: each}}, resources=FRESH) for each in (both, both[:1], both[1:])
        )
        for source in ["simulation"] + ["theory"] * (name != "N"):
            wanted = [each.rows(source=source)["value"][0] for each in alone]
            found = swept.rows(source=source)["value"][:2]
            assert found == pytest.approx(wanted, rel=1e-9), (name, source)
