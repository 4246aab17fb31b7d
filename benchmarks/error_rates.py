"""How often `repro check` raises a false alarm, and how small an error it catches.

Usage: python -m benchmarks.error_rates [WORD…]

It prints the table in docs/checks.md, or the rows whose names hold one of the words.
"""

import logging
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple
from unittest import mock

import ensemble_repro as er
from ensemble_repro.checks.verdict import AGREES, CANNOT_JUDGE, MISMATCH
from ensemble_repro.simulation import engines
from ensemble_repro.simulation.trajectory import Lane, Trajectory

FRESH = er.Resources(cache=False, jobs=1)
SIGN_RULES = "hebb", "perceptron", "adatron"
NOISY = {"sigma_B2": 0.2, "sigma_J2": 0.2}


def transient(model: str, **parameters: Any) -> dict[str, Any]:
    """Make a spec of the error and the length at four early times."""
    x = {"t": [0.5, 1, 2, 4]}
    panels = ["eps_g", "l"]
    return {"model": model, "parameters": parameters, "x": x, "panels": panels, "simulation": {}}


NAMED = [transient("time-domain", rule=rule, eta=1, **NOISY) for rule in SIGN_RULES]
NAMED.append(transient("committee", K=2, M=2, eta=1, R_0=0.5, sigma_B2=0.1))
FORMULAS = {
    "sign(v) * (sign(v)*u < 0.5)": "sign",
    "sign(v - u)": "linear",
    "max(-0.5, min(0.5, v - u))": "linear",
}
TYPED = [
    transient("time-domain", rule=rule, output=output, eta=1, **NOISY)
    for rule, output in FORMULAS.items()
]
# At N = 40, about one run in 50 has a flipped component, and the others are all equal.
RARE_FLIPS = transient(
    "ensemble-teachers", eta=1, K=2, R_B=0.9995, q="independent", teachers="sign-flip"
) | {"panels": ["eps_B"]}
ESCAPE = transient("committee", K=2, M=2, eta=1.5) | {"x": {"t": [5, 10, 20, 30, 40, 60, 80]}}
SADDLE = transient("time-domain", rule="v*sign(u*v) - u", output="linear", eta=0.5) | {
    "x": {"t": [2, 10, 30]}
}
AVERAGES = {
    "model": "time-domain",
    "parameters": {"eta": 1, "K": "inf", "averaging": "weights", **NOISY},
    "x": {"t_end": [1, 4]},
    "curves": {"rule": ["gradient", "hebb"]},
    "simulation": {},
}
# A few components carry the error of these, so their runs are skewed.
STEEP = {
    "model": "regression",
    "parameters": {"N": 50, "spectrum": 2, "eta": 0.5, "l_0": 0, "sigma_B2": 0.25},
    "x": {"t_end": [0.2, 1, 4]},
    "curves": [{"K": 1}, {"K": "inf"}, {"batch": 5}],
    "simulation": {"runs": 512},
}
ANNEALED = {
    "model": "regression",
    "parameters": {"N": 100, "spectrum": 1.5, "l_0": 0, "sigma_B2": 0.1}
    | {"schedule": "cosine", "tau": "t"},
    "x": {"t": [1, 2, 5]},
    "simulation": {},
}
PAPERS = "time-domain", "ensemble-teachers"


class Row(NamedTuple):
    name: str
    commands: Sequence[Sequence[Any]]  # the specs of each check; none stands for `repro check`
    seeds: int  # for each of the commands
    changes: Mapping[str, Any] = {}
    wrong: str = ""  # the value that the simulation is given too high, and then too low
    error: float = 0.0


EACH_NAMED, EACH_TYPED = [[each] for each in NAMED], [[each] for each in TYPED]
ROWS = (
    Row("the eleven figures and the claims", [[]], 40),
    Row("named rules", EACH_NAMED, 120),
    Row("named rules, N = 100, 4,000 runs", EACH_NAMED, 20, {"N": 100, "runs": 4000}),
    Row("typed rules", EACH_TYPED, 10),
    Row("running averages", [[AVERAGES]], 60),
    Row("a committee leaving its plateau, N = 1000", [[ESCAPE]], 20, {"N": 1000}),
    Row("phase retrieval on its saddle, N = 200", [[SADDLE]], 5, {"N": 200}),
    Row("teachers with rare flips, N = 40", [[RARE_FLIPS]], 120, {"N": 40}),
    Row("no noise, N = 100", [["time-domain/fig2"]], 120, {"N": 100, "eta": 1}),
    Row("regression, 128 runs", [[STEEP]], 200, {"runs": 128}),
    Row("annealed regression, η = 1", [[ANNEALED]], 200, {"eta": 1}),
    Row("annealed regression, η = 1.5", [[ANNEALED]], 200, {"eta": 1.5}),
    Row("the eleven figures", [PAPERS], 7, {}, "eta", 0.003),
    Row("the eleven figures", [PAPERS], 7, {}, "sigma_J2", 0.05),
    Row("named rules", EACH_NAMED, 20, {}, "eta", 0.05),
    Row("typed rules", EACH_TYPED, 4, {}, "eta", 0.05),
    Row("running averages", [[AVERAGES]], 20, {}, "eta", 0.05),
    Row("regression, 512 runs", [[STEEP]], 20, {}, "eta", 0.2),
    Row("annealed regression, η = 1", [[ANNEALED]], 40, {"eta": 1}, "eta", 0.3),
)


@contextmanager
def simulating_with(eta: float = 1.0, sigma_J2: float = 1.0) -> Iterator[None]:
    """Give the engines these multiples of the values that the theory has."""
    honest = engines.simulate

    def misled_lane(lane: Lane) -> Lane:
        on_outputs = tuple(each * sigma_J2 for each in lane.member_noise)
        return lane._replace(eta=lane.eta * eta, member_noise=on_outputs)

    def misled(trajectory: Trajectory, lanes: Sequence[Lane], *rest: Any) -> Any:
        noise = trajectory.learning.student_noise * sigma_J2
        trajectory = replace(trajectory, learning=replace(trajectory.learning, student_noise=noise))
        return honest(trajectory, [*map(misled_lane, lanes)], *rest)

    with mock.patch.object(engines, "simulate", misled):
        yield


def verdicts(row: Row) -> Counter[str]:
    """Count each check's worst verdict. A claim that fails counts as a mismatch."""
    found: Counter[str] = Counter()
    for specs in row.commands:
        for seed in range(row.seeds):
            audit = er.check(*specs, seed=seed, resources=FRESH, **row.changes)
            if audit.has_mismatch:
                found[MISMATCH] += 1
            else:
                found[AGREES if audit.passed else CANNOT_JUDGE] += 1
    return found


def with_wrong_value(row: Row) -> Counter[str]:
    """Count the verdicts in the direction in which the error is caught less often."""
    found = []
    for factor in 1 + row.error, 1 - row.error:
        with simulating_with(**{row.wrong: factor}):
            found.append(verdicts(row))
    return min(found, key=lambda counts: counts[MISMATCH])


def main(words: Sequence[str]) -> None:
    logging.disable()
    print("| what is checked | planted error | seeds | agrees | cannot judge | MISMATCH |")
    print("|---|---|---|---|---|---|")
    for row in ROWS:
        if words and not any(word in row.name for word in words):
            continue
        found = with_wrong_value(row) if row.wrong else verdicts(row)
        error = f"`{row.wrong}` by {100 * row.error:g}%" if row.wrong else "none"
        counts = (found[each] for each in (AGREES, CANNOT_JUDGE, MISMATCH))
        print("|", " | ".join(map(str, (row.name, error, row.seeds, *counts))), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
