"""A user's data, as other programs save them."""

import csv
import math
import re
from pathlib import Path

import numpy as np
import pytest
from saving import SAVED_BY, THIRDS, assert_same, save_as

import ensemble_repro as er
from ensemble_repro.kinds import limits
from ensemble_repro.results.user_data import read_data
from ensemble_repro.spec.load import find


@pytest.fixture
def read(write_spec):
    [spec] = find([write_spec(*THIRDS, "panels", "define: {excess: eps_g - 0.1}\npanels")])

    def run(text=None, columns=""):
        if text is not None:
            Path("mine.csv").write_text(text, encoding="utf-8")
        return read_data(Path("mine.csv"), spec, columns.replace(",", " ").split())

    return run


MINE = [
    ["t", "eta", "eps_g", "stderr", "N"],
    ["0.5", "0.6666667", "1.125", "0.01", "2000"],
    ["1.25", "1", "0.75", "", "2000"],
]
READ = {
    "t": np.array([0.5, 1.25]),
    "eta": np.array([0.6666667, 1]),
    "observable": np.array(["eps_g"] * 2, dtype=object),
    "value": np.array([1.125, 0.75]),
    "stderr": np.array([0.01, math.nan]),
    "N": np.array([2000.0] * 2),
}


@pytest.mark.parametrize("program", SAVED_BY)
def test_data_are_the_same_whatever_saved_them(read, program):
    save_as("mine.csv", program, MINE)
    assert_same(read(), READ)


@pytest.mark.parametrize("delimiter", [" ", ",", "\t", ", "])
@pytest.mark.parametrize("header", ["t η ε_g stderr N", "made at eta 1\nt, eta, EPS_G, stderr, N"])
def test_data_may_come_from_numpy(read, header, delimiter):
    numbers = [[float(text or "nan") for text in row] for row in MINE[1:]]
    np.savetxt(
        "mine.csv", numbers, "%14.6e", delimiter, header=header, footer="end", encoding="utf8"
    )
    assert_same(read(), READ)


def test_data_may_have_several_observables_and_any_kind_of_value(read):
    found = read('t,weights,R,excess\n1,"[1, 3]",0.5,\ninf,Optimal,0.25,-1\n')
    assert found["observable"].tolist() == ["R", "R", "excess"]
    assert found["value"].tolist() == [0.5, 0.25, -1]
    assert found["t"].tolist() == [1, math.inf, math.inf]
    assert found["weights"].tolist() == [(1, 3), "optimal", "optimal"]


def test_letter_case_is_ignored_where_a_name_can_mean_nothing_else(read):
    found = read("t,n,runs,L_0,eps_g\n1,200,8,2,0.5")
    assert [found[name].tolist() for name in ("N", "runs", "l_0")] == [[200], [8], [2]]


def test_a_results_table_is_data_too(write_spec):
    weights = f"K: 30\n  weights: {[0.125] * 30}"  # so long that the table has only its hash
    result = er.run(write_spec("K: 2", weights))
    er.save(result, ".", formats=[], name="mine")
    simulated = result.rows(source="simulation")
    filled = {name for name, column in simulated.items() if str(column[0]) != "nan"}
    found = read_data(Path("mine.csv"), result.spec)
    assert set(found.pop("weights")) == {(0.125,) * 30}
    assert_same(found, {name: simulated[name] for name in filled - {"source", "weights"}})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t,epsg\n1,2", "the column 'epsg' matches nothing; did you mean eps_g?"),
        ("X,Y\n1,2", "the column 'X' matches nothing"),
        ("0.5, 0.25\n1, 2e-1", "has no column names"),
        ("", "has no column names"),
        ("PK\3\4\0", "is not a text file"),
        ("t,eps_g\n", "has no rows"),
        ("t,how,eps_g\n# eps_g vs t\n1,good,2", "lines 1 and 2 could each be the column names"),
        ("t,eps_g\neps_g,t\n1,2", "mine.csv:2: starts a table with other columns"),
        ("1,2\nt,eps_g\n3,4", "has numbers above the column names"),
        ("t,eps_g\n1,", "has no number under eps_g"),
        ("t,eta\n1,2", "needs a column named after an observable"),
        ("t,T,eps_g\n1,2,3", "two columns named t"),
        ("t,eps_g,,R\n1,2,3,4", "the column 'unnamed 3' matches nothing"),
        ("t,eps_g,R,stderr\n1,2,3,4", "stderr could belong to eps_g or R"),
        ("t,eps_g,note\n1,0,55,good", "has 4 cells under 3 columns"),
        ("t,eps_g\n1,0,5", "mine.csv:2: has 3 cells under 2 columns; write decimals with a point"),
        ("t\teps_g\n1,000\t0.5", "mine.csv:2: column t: '1,000' is not a number"),
        ("t;eps_g\n1.000;0,5", "mine.csv:2: column t: '1.000'"),
        ("t,eps_g\n\n1,2\n-1,2", "mine.csv:4: column t: -1.0 is out of range"),
        ('t,note,eps_g\n1,"a\nb",2\n-1,c,2', "mine.csv:4: column t: -1.0 is out of range"),
        ("t,K,eps_g\n1,1,2\n1,1.5,2\n1,2,2", "mine.csv:3: column K: 1.5 is not whole"),
        ("t,eps_g,stderr\n1,2,-1", "column stderr: -1.0 is out of range"),
        ("t,eps_g\n1,2\n#DIV/0!,2", "mine.csv:3: column t: '#DIV/0!' is not a number"),
        ("t,eps_g\n#N/A,2\n1,2", "mine.csv:2: column t: is blank"),
        ("t,eps_g\n1,2 ± 1", "column eps_g: '2 ± 1' is not a number"),
        ("t,observable,value\n1,eps,2", "column observable: 'eps' is not known; did you mean"),
        ("t,eps_g\n" + "1,2\n" * 11, "past the limit of 10"),
    ],
)
def test_unclear_data_get_a_message(read, monkeypatch, text, message):
    monkeypatch.setattr(limits, "DATA_ROWS", 10)
    with pytest.raises(er.InputError, match=re.escape(message)):
        read(text)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *(
            (each, 0.5512)
            for each in ("5.512D-01", ".5512d0", "5.512Q-1", "5.512f-1", "5512/10000")
        ),
        *((each, 0.5512) for each in ("5.512*^-1", "0.5512`20.", "5.512`*^-1", "5.512*10^-1")),
        *((each, 0.5512) for each in ("0.5512 # a, b", "0.5512# a", "0.5512 % one", "0.5512 ! a")),
        *((each, 0.5512) for each in ("0.5512 // a", "0.5512 (* a *)", '0.5512 # "a')),
        ("0.5512-100", 0.5512e-100),
        ("0x1.8p-1", 0.75),
        ("3//4", 0.75),
        *((each, math.inf) for each in ("1.#INF00", "+Infinity", "Inf32", "∞")),
        *((each, None) for each in ("-nan(ind)", "-1.#IND", "1.#QNAN0", "missing", "nothing", "?")),
        *((each, None) for each in ("Indeterminate", "Missing[]", "NaN32", "-nan")),
    ],
)
@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
def test_numbers_blanks_and_comments_of_other_languages(read, text, value, delimiter):
    found = read(f"t|eps_g\n1|{text}\n2|0.25\n".replace("|", delimiter))
    assert found["value"].tolist() == ([0.25] if value is None else [value, 0.25])


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("t,eps_g\n1,5; 0,5512\n2; 0,25", ""),
        ("t,eps_g\n1,5 0,5512\n2 0,25", ""),
        ("% t eps_g\n1.5 0.5512\n% later\n2 0.25", ""),
        ("(* t, eps_g *)\n1.5, 0.5512\n// later\n2., 0.25,", ""),
        ("t eps_g ! as measured\n1.5\t\t0.5512\n2\t\t0.25", ""),
        ("t eps_g note\n1.5 0.5512 run 3 of 5\n2 0.25", ""),
        ('t,Bemerkung,eps_g\n1.5,"good,\nreally",0.5512\n2,no #2,0.25', ""),
        (",0,1\n0,1.5,0.5512\n1,2,0.25", "_,t,eps_g"),
        ("# eps_g vs t\n# t eps_g\n# eps_g of t\n1.5 0.5512\n2 0.25", ""),
        ("eps_g vs t\nt,eps_g,Note\n1.5,0.5512,a; b\n2,0.25,c", ""),
        ("t,\teps_g # eta = 1\n1.5,\t0.5512\n2,\t0.25", ""),
        ('t eps_g note\n"1.5" ,0.5512,a\n2,0.25,"b" c', "t,eps_g"),
        ("# t eps_g note\n1.5,0.5512,a\n2,0.25,b", ""),
        ("t\t\teps_g\n1.5\t0.5512\n# elapsed = 3\n2\t0.25", ""),
        ("Run 3\nstep time loss Q\n3 1.5 0.5512 1\nstep time loss Q\n4 2 0.25 1 !", "_,t,eps_g"),
        ("epoch 1.5 loss 0.5512\nepoch 2 loss 0.25 (best)", "_,t,_,eps_g"),
        ('# Curve title: "a"\n# x y type\n 1.5 0.5512 i\n 2 0.25 i\n\n', "t,eps_g"),
        ("15e-1,5512e-4,7\n2,25e-2,7", "t,eps_g"),
        ("eps_g,t,eta\n1.5,0.5512,7\n2,0.25,7", "T,ε_g"),
    ],
)
def test_logs_are_read_by_their_header_or_by_given_columns(read, text, columns):
    found = read(text, columns)
    assert found.keys() == {"t", "observable", "value"}
    assert found["t"].tolist() == [1.5, 2] and found["value"].tolist() == [0.5512, 0.25]


@pytest.mark.parametrize(
    "heading", ["# eta = {}", "% seed=1, η: {}", '"eta={}"', "eta = {}\nt eps_g"]
)
def test_headings_give_their_rows_a_parameter(read, heading):
    first, second = (heading.format(eta) for eta in (0.5, 1.0))
    found = read(f"t eps_g\n{first}\n1 0.1\n2 0.2\n\n\n{second}\n1 0.3\n")
    assert found["eta"].tolist() == [0.5, 0.5, 1] and "N" not in found


def test_repeats_of_one_experiment_share_a_curve(read, caplog):
    found = read("# K = 2\n# seed 1\n1 0.1\n2 0.2\n# seed 2\n1 0.3\n# run = 3\n1 0.4", "t,eps_g")
    assert found["t"].tolist() == [1, 2, 1, 1] and not caplog.text


def test_a_lone_heading_gives_the_size(read):
    assert read("# N = 20\nt eps_g\n1 0.1\n2 0.2")["N"].tolist() == [20, 20]


def test_prose_gives_no_parameter(read, caplog):
    text = "t eps_g\n# Euler integrator, dt = 0.01\n1 0.1\n# step halved, dt = 0.005\n{} 0.2"
    assert "dt" not in read(text.format(2)) and not caplog.text
    assert "dt" not in read(text.format(1)) and "mine.csv:4: is no heading" in caplog.text


@pytest.mark.parametrize("heading", ["sigma_B2 = 0.9", "N = 20, rule = hebb", "l_0: 2"])
def test_a_heading_may_not_contradict_the_spec(read, heading):
    with pytest.raises(er.InputError, match=r"mine.csv:2: says .*, but the spec has"):
        read(f"t eps_g\n# {heading}\n1 0.1")


@pytest.mark.parametrize(
    ("text", "columns", "cause"),
    [
        ("t,Q\n1,2", "", "Q could be an overlap"),
        ("t,q,Q\n1,2,3", "", "two columns named q; keep one, or rename Q"),
        ("t,r\n1,2", "", "r could be an overlap"),
        ("t,eps_g,n\n1,2,20", "", "n could be a count"),
        ("step,loss\n1,2", "", "'step' matches nothing"),
        ("1 2", "", "has no column names"),
        ("1 2", "t,loss", "'loss' matches nothing"),
        ("eta,eps_g\n1,2", "", "needs a column t"),
        ("t,eps_g,rules\n1,2,hebb", "", "did you mean rule?"),
        ("t,eps_g,method\n1,2,hebb\n1,3,adatron", "", "'method' is no parameter"),
        ("t eps_g\n1 2 3", "", "has 3 cells"),
        ("a,,b,\nX,Y,X,Y\n1,2,1,3", "", "stack them"),
        ("t,eps_g,,t,eps_g\n1,2,,1,3", "", "stack them"),
        ("t,eps_g,t.1,eps_g.1\n1,2,1,3", "", "stack them"),
        ("t,eps_g (eta=0.5),eps_g (eta=1)\n1,2,3", "", "stack them"),
        ("t,eta=0.5,eta=1\n1,2,3", "", "stack them"),
        ("t,0.5,1\n1,2,3", "", "stack them"),
        ("1,2,1,3", "t,eps_g,t,eps_g", "stack them"),
    ],
)
def test_a_refused_header_gives_the_cause_and_names_the_option(read, text, columns, cause):
    with pytest.raises(er.InputError, match=re.escape(cause)) as refusal:
        read(text, columns)
    assert "--columns" in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# lr = 0.5\n1 2\n3 2\n# lr = 1\n2 3", "would land on one curve"),
        ("1,5, 0,5512\n2,0, 0,25", "write decimals with a point"),
        ("1 2\n# eta = 0.5\n1 3\n# eta = 1", "the rows above it have none"),
        ("1 *****\n2 3", "mine.csv:1: column eps_g: '*****' is not a number"),
        ("***** 1\n2 3", "mine.csv:1: column t"),
        ("  1.0e+03 *\n\n1 2", "scales the numbers"),
        ('1,2,"a\n2,3,b\n3,4,c', "does not close"),
        ('1,2,"\n2,3,"\n3,4,c', "does not close"),  # ditto marks
        ('1 2 "\n2 3 "\n3 4 c', "does not close"),
        ("1 2\n3", "cut short"),
        ("1000 32 7\n1 0.5\n2 0.4", "line 1 has numbers, but is unlike the rows"),
        ("1,5,0,55\n2,5,0,43", "write decimals with a point"),
        ("1\n2", "no row of numbers for the columns t,eps_g"),
    ],
)
def test_no_row_is_lost_or_misplaced_under_given_columns(read, text, cause):
    with pytest.raises(er.InputError, match=re.escape(cause)):
        read(text, "t,eps_g")


def test_a_result_with_data_outlives_their_file(repro, write_spec):
    Path("mine.csv").write_text("t,eta,eps_g,R\n0.3,0.666667,0.9,\n1.5,1,0.5,0.7\n")
    er.save(result := er.run(write_spec(*THIRDS, "panels", "data: mine.csv\npanels")), formats=[])
    assert result.rows(source="data", eta=0.666667)["value"].tolist() == [0.9]
    assert str(Path.cwd()) not in Path("figures/my.json").read_text()
    with pytest.raises(er.InputError, match="would overwrite"):
        er.save(result, ".", formats=[], name="mine", force=True)
    Path("mine.csv").unlink()
    Path("figures").rename("moved")
    repro("run", "moved/my.json", "--out", "moved", "--format", "svg", "--jobs", 1)
    rows = list(csv.reader(Path("moved/my.csv").read_text().splitlines()))
    save_as("moved/my.csv", "nine digits", rows)
    for again in er.load("moved/my.csv"), er.run("moved/my.json"):
        assert_same(again.table, result.table)
    save_as("moved/my.csv", "nine digits", rows[:-1])
    with pytest.raises(er.InputError, match="was saved with"):
        er.load("moved/my.csv")


def test_a_heading_is_held_against_a_parameter_that_is_a_formula():
    parameters = {"eta": 0.5, "sigma_B2": "0.4*eta"}
    spec = {"model": "time-domain", "x": {"t": [1, 2]}, "parameters": parameters}
    Path("noisy.dat").write_text("# sigma_B2 = 0.2\nt eps_g\n1 0.6\n")
    assert er.run(spec, data="noisy.dat").rows(source="data")["sigma_B2"] == [0.2]
    with pytest.raises(er.InputError, match=r"the spec has 0.4\*eta"):
        er.run(spec, data="noisy.dat", eta=1)
