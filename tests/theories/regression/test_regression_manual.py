"""The examples of docs/regression.md do what the page says."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

import ensemble_repro as er

PAGE = (Path(__file__).parents[3] / "docs" / "regression.md").read_text(encoding="utf-8")


def example(language):
    [code] = re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)
    return code


def test_the_spec_runs():
    Path("example.yaml").write_text(example("yaml"), encoding="utf-8")
    errors = er.run("example.yaml").rows(source="theory", observable="eps_g")["value"]
    assert len(errors) == 21 and (np.diff(errors) < 0).all()


def test_the_units_of_other_papers(repro):
    assert "0.117032" in repro(*shlex.split(example("sh"))[1:]).stdout


def test_the_recipe_predicts_real_sgd_on_a_data_set():
    rng, rows, runs = np.random.default_rng(0), 100_000, 2000
    # Correlated columns that are not centred, and of which only six are independent.
    X = 3 + rng.standard_normal((rows, 6)) @ (rng.standard_normal((6, 9)) / np.arange(1, 10))
    y = X @ rng.standard_normal(9) + 0.5 * rng.standard_normal(rows)
    names = {"X": X, "y": y}
    exec(example("python"), names)

    X, y, weights, velocity = names["X"], names["y"], np.zeros((runs, 9)), 0.0
    for _ in range(names["steps"]):
        drawn = rng.integers(rows, size=(runs, names["batch"]))
        misses = np.einsum("rbk,rk->rb", X[drawn], weights) - y[drawn]
        gradient = np.einsum("rbk,rb->rk", X[drawn], misses) / names["batch"]
        velocity = names["momentum"] * velocity + gradient + names["decay"] * weights
        weights -= names["lr"] * velocity
    errors = ((weights @ (X.T @ X) - 2 * y @ X) * weights).sum(axis=1) / rows + np.var(y)
    stderr = errors.std() / runs**0.5
    assert names["squared_error"] == pytest.approx(errors.mean(), abs=4 * stderr)
    assert names["squared_error"] - 0.5**2 > 20 * stderr
