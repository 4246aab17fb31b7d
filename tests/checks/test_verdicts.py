"""`repro check` on any rule, on a user's points and on saved ones, and that each can fail."""

import csv
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import ensemble_repro as er
from ensemble_repro.simulation import engines

FRESH = er.Resources(cache=False)
NOISY = {"sigma_B2": 0.2, "sigma_J2": 0.2}
LEARNERS = {
    **{r: ("time-domain", {"rule": r, **NOISY}) for r in ("hebb", "perceptron", "adatron")},
    "committee": ("committee", {"K": 2, "M": 2, "R_0": 0.5, "sigma_B2": 0.1}),
}


def transient(model, parameters, **keys):
    spec = {"model": model, "parameters": {"eta": 1, **parameters}, "x": {"t": [0.5, 1, 2]}}
    return spec | {"panels": ["eps_g", "l"]} | keys


def outcomes(*specs, **changes):
    found = er.check(*specs, resources=FRESH, **changes).document()["specs"]
    return [(each["verdict"], each["reason"]) for each in found]


def verdicts(*specs, **changes):
    return [verdict for verdict, _ in outcomes(*specs, **changes)]


@pytest.mark.parametrize("learner", LEARNERS)
def test_any_rule_agrees_unless_eta_is_off_by_five_percent(monkeypatch, learner):
    spec, honest = transient(*LEARNERS[learner], simulation={"runs": 64}), engines._step_settings
    assert verdicts(spec) == ["agrees"]
    monkeypatch.setattr(
        engines,
        "_step_settings",
        lambda at, lanes, *rest: honest(at, [lanes[0]._replace(eta=1.05)], *rest),
    )
    assert verdicts(spec) == ["mismatch"]


def test_a_bias_of_many_standard_errors_is_no_mismatch():
    spec = transient(*LEARNERS["adatron"], simulation={"N": 25, "runs": 20_000})
    [found] = er.check(spec).document()["specs"]
    gaps = [p["gap_to_curve"]["l"] / p["overlaps"]["l"]["stderr"] for p in found["points"]]
    assert found["verdict"] == "agrees" and max(map(abs, gaps)) > 6


@pytest.mark.parametrize("N", [50, 200])
def test_runs_that_leave_a_plateau_cannot_be_judged(N):
    spec = transient("committee", {"K": 2, "M": 2, "eta": 1.5}, x={"t": list(range(5, 61, 5))})
    [found] = er.check(spec, N=N, runs=64).document()["specs"]
    assert found["verdict"] == "cannot judge" and "has not settled" in found["reason"]
    assert [point["judged"] for point in found["points"]][::11] == [True, False]


@pytest.mark.parametrize(("eta", "R_0"), [(10, 0.99), (1, 0.99999), (1, 1 - 1e-13)])
def test_runs_that_wait_for_their_first_mistakes_cannot_be_judged(eta, R_0):
    spec = transient("time-domain", {"rule": "perceptron", "eta": eta, "R_0": R_0})
    assert verdicts(spec, N=100, runs=4000, t=[0.2, 0.5]) == ["cannot judge"]


def test_a_committee_that_starts_without_chance_is_judged_from_the_start():
    spec = transient("committee", {"K": 2, "M": 2, "R_0": 1, "sigma_B2": 0.1}, simulation={})
    assert verdicts(spec, t=[0, 1]) == ["agrees"]


def test_runs_that_are_all_equal_are_no_mismatch():
    spec = {"model": "time-domain", "parameters": {"eta": 1, "inputs": "binary"}, "x": {"t": [10]}}
    [(verdict, reason)] = outcomes(spec, N=2, engine="direct")
    assert verdict == "cannot judge" and "same value" in reason


def test_the_gap_is_to_a_points_own_curve_of_N():
    spec = transient("time-domain", NOISY, curves={"N": [4, 400]}, panels=["eps_g"])
    points = er.check(spec, runs=20_000, t=[1, 2]).document()["specs"][0]["points"]
    assert all(
        abs(p["gap_to_curve"]["eps_g"]) < 3 * p["overlaps"]["error"]["stderr"] for p in points
    )


@pytest.mark.parametrize("command", ["check", "report"])
def test_a_spec_over_N_takes_one_value_of_its_curves(repro, command):
    given = "beyond/finite-size", "--set", "eta=1", "--set", "N=10,100", "--runs", 2000
    assert "Passed" in repro(command, *given).stdout


def write_data(learner, factor=1.0, columns=5):
    model, given = LEARNERS.get(learner, ("time-domain", NOISY))
    t = np.array([0.5, 1, 2])
    runs = er.simulate(model, eta=factor, t=t, N=300, runs=200, seed=5, **given)
    rows = np.column_stack([t, runs.mean("eps_g"), runs.stderr("eps_g"), [[300, 200]] * 3])
    header = " ".join(["t", "eps_g", "stderr", "N", "runs"][:columns])
    np.savetxt("mine.csv", rows[:, :columns], header=header)
    return transient(model, given)


@pytest.mark.parametrize("learner", ["gradient", "perceptron"])
@pytest.mark.parametrize(("factor", "verdict"), [(1, "agrees"), (0.7, "mismatch")])
def test_a_users_points_are_judged_without_a_simulation_of_the_spec(learner, factor, verdict):
    assert verdicts(write_data(learner, factor), data="mine.csv") == [verdict]


def test_points_without_error_bars_get_their_gaps_and_no_verdict(repro, write_spec):
    Path("mine.csv").write_text("t,eta,eps_g\n1,1,0.75\n")
    spec = write_spec("simulation:\n  N: 200\n  runs: 32\n", "")
    printed = repro("check", spec, "--data", "mine.csv", code=1).stdout
    curve = er.theory("time-domain", eta=1, t=1, K=2, dt=1, sigma_B2=0.2, sigma_J2=0.3)["eps_g"]
    assert "cannot judge" in printed and f"{0.75 - curve:+.2g} in eps_g" in printed
    assert "no error bar" in er.report(spec, data="mine.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize("given", ["figures/my.csv", "figures/my.json"])
@pytest.mark.parametrize("source", ["theory", "simulation"])
def test_a_saved_table_is_judged_as_it_stands(write_spec, given, source):
    result = er.run(write_spec())
    table = er.save(result, formats=["png"])[1]
    assert set(verdicts(given)) == {"agrees"}
    value = float(result.rows(source=source, observable="eps_g")["value"][3])
    text = table.read_text(encoding="utf-8")
    assert text.count(repr(value)) == 1
    table.write_text(text.replace(repr(value), repr(1.2 * value)), encoding="utf-8")
    assert verdicts(given)[-1] == "mismatch"


def edit_table(path, column, change):
    with path.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | {column: change(row)} for row in rows)


def test_a_table_rounded_to_six_digits_agrees(write_spec):
    table = er.save(er.run(write_spec()), formats=["png"])[1]
    edit_table(table, "value", lambda row: f"{float(row['value']):.6g}")
    assert verdicts(table) == ["agrees"]


@pytest.mark.parametrize(("column", "wrong"), [("chosen_eta", 1.9), ("chosen_weights", "[9, 9]")])
def test_saved_choices_are_judged(column, wrong):
    given = {"eta": "optimal", "weights": "optimal", "K": 2, "dt": 1, **NOISY}
    table = er.save(er.run(transient("time-domain", given)), formats=["png"])[1]
    assert verdicts(table) == ["agrees"]
    edit_table(table, column, lambda row: wrong)
    assert verdicts(table) == ["mismatch"]


@pytest.mark.parametrize(("column", "wrong"), [("stderr", -0.1), ("value", "")])
def test_a_saved_point_without_meaning_is_refused(write_spec, column, wrong):
    table = er.save(er.run(write_spec()), formats=["png"])[1]
    edit_table(table, column, lambda row: wrong if row["runs"] else row[column])
    with pytest.raises(er.InputError, match=rf"my.csv:\d+: column {column}: is"):
        er.load(table)


@pytest.mark.parametrize("name", ["eps_g", "twice"])
@pytest.mark.parametrize("value", [5e-11, 0, -1e-11])
def test_a_tiny_error_is_judged_on_its_own_scale(name, value):
    Path("mine.csv").write_text(f"t,{name},stderr,N,runs\n30,{value},1e-15,1000,100\n")
    spec = transient("time-domain", {}, define={"twice": "2*eps_g"}, panels=[name])
    assert verdicts(spec, data="mine.csv") == ["mismatch"]


def test_rows_at_another_rate_have_their_gap_to_the_theory_there():
    Path("mine.csv").write_text(f"t,eta,eps_g\n2,0.5,{np.exp(-1.5)}\n")
    [point] = er.check(transient("time-domain", {}), data="mine.csv").document()["specs"][0][
        "points"
    ]
    assert point["gap_to_curve"]["eps_g"] == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("second", ["t,eps_g", "# t eps_g", "\n# a second block\nT;EPS_G"])
def test_no_row_above_a_repeated_header_is_lost(second):
    spec = transient("time-domain", {})
    Path("mine.csv").write_text(f"t,eps_g\n1,0.9\n2,0.8\n{second}\n5,0.1\n")
    assert er.run(spec, data="mine.csv").rows(source="data")["t"].tolist() == [1, 2, 5]
    for other in "# eps_g t", "t,eps_g,stderr":
        Path("mine.csv").write_text(f"t,eps_g\n1,0.9\n{other}\n0.1,5\n")
        with pytest.raises(er.InputError, match=r"mine.csv:3: starts a table with other columns"):
            er.run(spec, data="mine.csv")


def test_data_without_a_panel_are_named(caplog):
    Path("mine.csv").write_text('"t" "R"\n"3" 1 0.5\n')
    assert er.run(transient("time-domain", {}), data="mine.csv").rows(source="data")["t"] == [1]
    assert "R has no panel" in caplog.text


def test_the_legend_explains_every_kind_of_data():
    def entries(**keys):
        spec = transient("time-domain", {}, curves={"sigma_B2": [0, 1, 2], "K": [1, 3]}, **keys)
        er.draw(er.run(spec, data="mine.csv"), axes := Figure().subplots())
        return [text.get_text() for text in axes.get_legend().get_texts()][-3:-1]

    Path("mine.csv").write_text("t,K,sigma_B2,eta,eps_g\n1,1,0,0.5,0.9\n1,3,0,0.5,0.8\n")
    assert entries() == [rf"mine.csv ($\eta$ = 0.5), $K$ = {K}" for K in (1, 3)]
    assert entries(figure={"data_label": "Ref. [3]"})[0] == "Ref. [3], $K$ = 1"


def test_an_edited_json_file_is_not_replaced(repro, write_spec):
    repro("run", write_spec(), "--theory-only", "--format", "png")
    notes = Path("figures/my_theory-only.json")
    notes.write_text(notes.read_text().replace("A small one", "My own title"))
    assert "--force" in repro("run", "my.yaml", "--theory-only", code=2).stderr
