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
    x = {"t": [0.5, 1, 2, 4]}
    panels = ["eps_g", "l"]
    return {"model": model, "parameters": parameters, "x": x, "panels": panels, "simulation": {}}


SPECS = {rule: transient("time-domain", rule=rule, eta=1, **NOISY) for rule in SIGN_RULES}
SPECS["committee"] = transient("committee", K=2, M=2, eta=1, R_0=0.5, sigma_B2=0.1)
ESCAPE = transient("committee", K=2, M=2, eta=1.5) | {"x": {"t": [5, 10, 20, 30, 40, 60, 80]}}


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
    def row(name: str, specs: Sequence[Any], count: int, **changes: Any) -> None:
        found = verdicts(specs, count, **changes)
        cells = (f"{each:,}" for each in (count, found[AGREES], found[UNDECIDED], found[MISMATCH]))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)

    print(
        "| what is checked | seeds | agrees | cannot judge | false alarm |\n|---|---|---|---|---|"
    )
    some, few = math.ceil(seeds / 3), math.ceil(seeds / 6)  # for the rows that take longer
    for name, spec in SPECS.items():
        usual, precise = (seeds, seeds) if name in SIGN_RULES else (some, few)
        row(f"{name}, N = 2000, 32 runs", [spec], usual)
        row(f"{name}, N = 100, 10,000 runs", [spec], precise, N=100, runs=10_000)
    for N in 100, 1000:
        row(f"a committee leaving its plateau, N = {N}", [ESCAPE], few, N=N)
    for N in 200, 100, 50, 20:  # without noise, a smaller N makes the runs more skewed
        row(f"gradient rule without noise, N = {N}", ["time-domain/fig2"], seeds, N=N, eta=1)
    row("the eleven figures and the claims", [], some)


def catches(seeds: int) -> None:
    def row(name: str, specs: Sequence[Any], wrong: str, error: float, **changes: Any) -> None:
        counts = []
        for sign in 1, -1:
            factors: Mapping[str, float] = {wrong: 1 + sign * error}
            with simulating_with(**factors):
                counts.append(verdicts(specs, seeds, **changes)[MISMATCH])
        print(f"| {name} | {wrong} | {error:.1%} | {min(counts)} of {seeds} |", flush=True)

    print("\n| what is checked | wrong value | off by | caught on seeds |\n|---|---|---|---|")
    for name, spec in SPECS.items():
        row(f"{name}, N = 2000, 32 runs", [spec], "eta", 0.05)
        row(f"{name}, N = 100, 1,000 runs", [spec], "eta", 0.05, N=100, runs=1000)
    row("time-domain/fig4", ["time-domain/fig4"], "eta", 0.03)
    for wrong, error in ("eta", 0.003), ("sigma_J2", 0.05):
        row("the eleven figures", ["time-domain", "ensemble-teachers"], wrong, error)


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 300
    false_alarms(count)
    catches(math.ceil(count / 15))
