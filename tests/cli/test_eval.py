"""`repro eval` over sweeps, and its tables."""

import csv
import json
import re
from math import inf, nan

import numpy as np
import pytest
from ensemble_repro.cli import terminal
from ensemble_repro.cli.cells import mean_cells, value_cells, with_error

import ensemble_repro as er

POINT = "eval", "time-domain", "eta=1", "dt=1", "sigma_B2=0.2"
GIVEN = {"eta": 1, "dt": 1, "sigma_B2": 0.2}


def test_sweeps_give_every_combination_with_the_apis_numbers(repro):
    typed = "K=1,4", "t={from: 1, to: 2, points: 2}", "N=20", "--runs", 50
    found = json.loads(repro(*POINT, *typed, "--define", "twice=2*eps_g", "--json").stdout)
    K, t = ([each["parameters"][name] for each in found] for name in ("K", "t"))
    assert (K, t) == ([1, 1, 4, 4], [1, 2, 1, 2])
    given = GIVEN | {"K": K, "t": t}
    assert [each["R"] for each in found] == pytest.approx(er.theory("time-domain", **given)["R"])
    exact = er.theory("time-domain", N=20, **given)["eps_g"]
    assert [each["exact_mean"]["twice"] for each in found] == pytest.approx(2 * exact)
    runs = er.simulate("time-domain", N=20, runs=50, **given)
    errors = [each["simulation"]["twice"]["stderr"] for each in found]
    assert errors == pytest.approx(2 * runs.stderr("eps_g"))


def test_a_csv_table_has_a_number_in_each_cell(repro):
    typed = "t=8/K", "K=1,4", "N=20", "--runs", 50, "--only", "eps_g", "--table", "csv"
    header, *rows = csv.reader(repro(*POINT, *typed).stdout.splitlines())
    assert header == ["K", "t", "eps_g", "eps_g_exact_mean", "eps_g_simulation", "eps_g_stderr"]
    K, t, theory, _, mean, error = np.array(rows, dtype=float).T
    assert t.tolist() == [8, 2]
    assert theory == pytest.approx(er.theory("time-domain", K=K, t=t, **GIVEN)["eps_g"], rel=1e-9)
    runs = er.simulate("time-domain", K=K, t=t, N=20, runs=50, **GIVEN)
    assert (abs(mean - runs.mean("eps_g")) < 0.05 * error).all()
    assert error == pytest.approx(runs.stderr("eps_g"), rel=0.05)


def test_text_stays_text_in_markdown_and_latex(repro):
    typed = "K=2", "weights=[1,3],{ema:0.5}", "t=1e-7,inf", "--define", "a_b=t", "--only", "a_b"
    latex = "".join(repro(*POINT, *typed, "--table", "latex").stdout.split())
    assert r"weights&$t$&a\_b\\" in latex
    assert r"{[$1$,$3$]}&$1\times10^{-7}$&" in latex and r"\{ema:0.5\}&$\infty$&" in latex
    markdown = repro(*POINT, *typed, "--table", "markdown").stdout.replace(" ", "").splitlines()
    assert (markdown[0], markdown[-1]) == ("|weights|t|a_b|", "|{ema:0.5}|inf|inf|")


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (0.123456, 0.00123, "0.1235 ± 0.0012"),
        (0.5, 0.0996, "0.50 ± 0.10"),
        (-0.00001, 0.012, "0.000 ± 0.012"),
        (12345.6, 234, "12350 ± 230"),
        (1.23456e-9, 2.34e-11, "(1.235 ± 0.023)e-9"),
        (3e200, 1e200, "(3.0 ± 1.0)e200"),
        (1.0, 4e-17, "1 ± 0"),
        (0.25, nan, "0.25"),
        (inf, nan, "inf"),
    ],
)
def test_an_error_has_two_digits_and_its_value_ends_there(value, error, text):
    assert with_error(value, error) == text


@pytest.mark.parametrize(
    ("values", "cells"),
    [
        ([0.5, 0.123456789, 0, inf, nan], ["0.500000", "0.123457", "0.000000", "inf", ""]),
        ([1, 2.5, 10, "optimal"], ["1.0", "2.5", "10.0", "optimal"]),
        ([1.001, 1.002, 10000], ["1.001", "1.002", "10000.000"]),
        ([0.5, 1.25e-12], ["5.00e-01", "1.25e-12"]),
    ],
)
def test_a_column_for_a_paper_has_one_number_of_digits(values, cells):
    assert value_cells(values, "markdown") == cells


def test_a_column_of_means_for_a_paper_ends_at_one_place():
    means, errors = [0.123456, 1.5, 0.25, nan], [0.00123, 0.0996, nan, nan]
    cells = ["0.1235 ± 0.0012", "1.5000 ± 0.0996", "0.2500", ""]
    assert mean_cells(means, errors, "markdown") == cells


def test_a_narrow_terminal_gets_the_table_in_parts_with_whole_numbers(repro, monkeypatch):
    typed = *POINT, "K=2,4", "t=1", "N=20", "--runs", 50
    whole = repro(*typed).stdout
    monkeypatch.setattr(terminal, "PIPED_WIDTH", 80)
    narrow = repro(*typed).stdout
    assert max(map(len, narrow.splitlines())) <= 80 < max(map(len, whole.splitlines()))
    numbers = r"\d\.\d+(?: ± \S+)?"
    assert sorted(re.findall(numbers, narrow)) == sorted(re.findall(numbers, whole))
    assert all(part.startswith("K ") for part in narrow.split("\n\n"))


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        (["t=1", "--table", "csv", "--json"], "not both"),
        (["t=1", "--only", "epsg"], "did you mean eps_g"),
        (["t=1", "--define", "eps_g/2"], "NAME=FORMULA"),
        (["t=0,5*dt"], "a comma could be part of a number"),
        (["t={from: 0, to: 1, points: 1e6}"], "points is past the limit"),
    ],
)
def test_unclear_requests_are_refused(repro, typed, message):
    assert message in repro(*POINT, *typed, code=2).stderr


@pytest.mark.parametrize(
    ("typed", "spaced"),
    [
        ("schedule=[[0,1],[t_end/2,1],[t_end,0]]", "schedule=[[0, 1], [2, 1], [4, 0]]"),
        ("weights=[1,2*t_end]", "weights=[1, 8]"),
        ("ema_time=1,5", "ema_time=1.0,5.0"),
    ],
)
def test_commas_in_a_list_or_between_times_are_not_decimal(repro, typed, spaced):
    point = "eval", "time-domain", "eta=1", "t_end=4", "K=2", "--table", "csv"
    assert repro(*point, typed).stdout == repro(*point, spaced).stdout


def test_latex_writes_a_mean_and_its_error_as_one_formula():
    cells = mean_cells([1.23456e-9, 0.5, nan], [2.34e-11, 0.0996, nan], "latex")
    assert cells == [r"$(1.235 \pm 0.023) \times 10^{-9}$", r"$0.50 \pm 0.10$", ""]
