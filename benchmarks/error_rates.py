"""How often `repro check` raises a false alarm, and how small an error it catches.

Usage: python -m benchmarks.error_rates [SEEDS]
"""

import math
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from unittest import mock

import ensemble_repro as er
from ensemble_repro.checks.verdict import AGREES, MISMATCH, UNDECIDED
from ensemble_repro.simulation import engines
from ensemble_repro.simulation.trajectory import Lane, Trajectory

FRESH = er.Resources(cache=False)
SIGN_RULES = "hebb", "perceptron", "adatron"
NOISY = {"sigma_B2": 0.2, "sigma_J2": 0.2}


def transient(model: str, **parameters: Any) -> dict[str, Any]:
    """Make a spec of the error and the length at four early times."""
    x = {"t": [0.5, 1, 2, 4]}
    panels = ["eps_g", "l"]
    return {"model": model, "parameters": parameters, "x": x, "panels": panels, "simulation": {}}


SPECS = {rule: transient("time-domain", rule=rule, eta=1, **NOISY) for rule in SIGN_RULES}
SPECS["committee"] = transient("committee", K=2, M=2, eta=1, R_0=0.5, sigma_B2=0.1)
FORMULAS = {
    "the margin rule": ("sign(v) * (sign(v)*u < 0.5)", "sign"),
    "the sign-error rule": ("sign(v - u)", "linear"),
    "the clipped rule": ("max(-0.5, min(0.5, v - u))", "linear"),
}
for name, (rule, output) in FORMULAS.items():
    SPECS[name] = transient("time-domain", rule=rule, output=output, eta=1, **NOISY)
# At N = 40, about one run in 50 has a flipped component, and the others are all equal.
RARE_FLIPS = transient(
    "ensemble-teachers", eta=1, K=2, R_B=0.9995, q="independent", teachers="sign-flip"
) | {"panels": ["eps_B"]}
ESCAPE = transient("committee", K=2, M=2, eta=1.5) | {"x": {"t": [5, 10, 20, 30, 40, 60, 80]}}
STEEP = {"N": 50, "spectrum": 2, "eta": 0.5, "l_0": 0}
NOISES_ON_A_SPECTRUM = {"with noise": 0.25, "without noise": 0}


def regression(**parameters: Any) -> dict[str, Any]:
    """Make a spec with the last student and an average, whose error a few components carry."""
    spec = {"model": "regression", "parameters": STEEP | parameters, "x": {"t_end": [0.2, 1, 4]}}
    return spec | {"curves": [{"K": 1}, {"K": "inf"}, {"batch": 5}], "simulation": {}}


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


def verdicts(specs: Sequence[Any], seeds: int, **changes: Any) -> Counter[str]:
    """Count each seed's worst verdict. A claim that fails counts as a mismatch."""
    found: Counter[str] = Counter()
    for seed in range(seeds):
        audit = er.check(*specs, seed=seed, resources=FRESH, **changes)
        each = {verdict.outcome for verdict in audit.verdicts}
        if audit.has_mismatch:
            found[MISMATCH] += 1
        elif UNDECIDED in each:
            found[UNDECIDED] += 1
        else:
            found[AGREES] += 1
    return found


def false_alarms(seeds: int) -> None:
    """Print the verdicts on specs whose simulation and theory are both right."""

    def row(name: str, specs: Sequence[Any], count: int, **changes: Any) -> None:
        found = verdicts(specs, count, **changes)
        cells = (f"{each:,}" for each in (count, found[AGREES], found[UNDECIDED], found[MISMATCH]))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)

    print(
        "| what is checked | seeds | agrees | cannot judge | false alarm |\n|---|---|---|---|---|"
    )
    few = math.ceil(seeds / 6)  # for the rows that take longer
    for name, spec in SPECS.items():
        row(f"{name}, N = 2000, 32 runs", [spec], seeds)
        row(f"{name}, N = 100, 4,000 runs", [spec], few, N=100, runs=4000)
    row("teachers with rare flips, N = 40", [RARE_FLIPS], seeds, N=40)
    for N in 100, 1000:
        row(f"a committee leaving its plateau, N = {N}", [ESCAPE], few, N=N)
    for N in 200, 100, 50, 20:  # without noise, a smaller N makes the runs more skewed
        row(f"gradient rule without noise, N = {N}", ["time-domain/fig2"], seeds, N=N, eta=1)
    for name, noise in NOISES_ON_A_SPECTRUM.items():
        for runs in 32, 128, 512:
            row(
                f"regression {name}, {runs} runs",
                [regression(sigma_B2=noise)],
                10 * seeds,
                runs=runs,
            )
    row("the eleven figures and the claims", [], seeds)


def catches(seeds: int) -> None:
    """Print how often a wrong value in the simulation is caught, in the worse direction."""

    def row(name: str, specs: Sequence[Any], count: int, wrong: str, error: float) -> None:
        counts = []
        for sign in 1, -1:
            factors: Mapping[str, float] = {wrong: 1 + sign * error}
            with simulating_with(**factors):
                counts.append(verdicts(specs, count)[MISMATCH])
        print(f"| {name} | {wrong} | {error:.1%} | {min(counts)} of {count} |", flush=True)

    print("\n| what is checked | wrong value | off by | caught on seeds |\n|---|---|---|---|")
    for name, spec in SPECS.items():
        row(f"{name}, N = 2000, 32 runs", [spec], seeds, "eta", 0.05)
    noisy = regression(sigma_B2=0.25) | {"simulation": {"runs": 512}}
    row("regression with noise, 512 runs", [noisy], seeds, "eta", 0.2)
    row("time-domain/fig4", ["time-domain/fig4"], seeds, "eta", 0.03)
    papers = ["time-domain", "ensemble-teachers"]
    for wrong, error in ("eta", 0.003), ("sigma_J2", 0.05):
        row("the eleven figures", papers, math.ceil(seeds / 3), wrong, error)


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 300
    false_alarms(count)
    catches(math.ceil(count / 6))
